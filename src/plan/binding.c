/* Tells variants apart, and works out a general plan's buffers and grids for one frame's sizes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/binding.h"

#include <string.h>

#include "ir/integers.h"
#include "ir/sized-grid.h"
#include "plan/costs.h"
#include "plan/general.h"
#include "plan/sized-tiles.h"
#include "stage/sizes.h"

static void hash_shape (guint64 *hash, const FkShape *shape)
{
  const gint64 facts[] = { (gint64) (guintptr) shape->format, shape->layout, shape->type,
    shape->channels, shape->frames, shape->colorimetry.range, shape->colorimetry.matrix,
    shape->colorimetry.transfer, shape->colorimetry.primaries, shape->chroma_site, shape->peak_nits,
    shape->interlaced, shape->orientation, fk_shape_has_one_field (shape) };

  for (guint i = 0; i < G_N_ELEMENTS (facts); i++)
    *hash = fk_hash_add (*hash, (guint64) facts[i]);
}

static guint64 pack_siting (const FkPicture *picture)
{
  const FkGridAxis *axes = picture->yuv.chroma.axes;
  return picture->space == FK_SPACE_YUV ? (guint64) axes[0].origin << 32 ^ (guint32) axes[1].origin
                                        : 0;
}

static void hash_stage (guint64 *hash, const FkStage *stage)
{
  const FkPicture *p = &stage->picture;
  const FkGridAxis *axes = p->yuv.chroma.axes;
  const FkColorimetry *tags = &p->colorimetry;

  *hash = fk_hash_add (*hash, (guintptr) stage->sample);
  *hash = fk_hash_add (*hash,
      p->space | p->channels << 2 | p->interlaced << 5 | p->fields.bottom_first << 6 |
          (p->space == FK_SPACE_MOSAIC ? p->red[0] << 7 | p->red[1] << 8 : 0) |
          (p->space == FK_SPACE_YUV ? axes[0].step << 9 | axes[1].step << 12 : 0) |
          tags->matrix << 16 | tags->primaries << 21 | tags->transfer << 26 |
          (guint64) (fk_stage_has_sized_items (stage) ? 0 : p->items) << 32);
  if (!stage->ignores_siting) {
    *hash = fk_hash_add (*hash, pack_siting (p));
    *hash = fk_hash_add (*hash, stage->source ? pack_siting (&stage->source->picture) : 0);
  }
}

guint64 fk_applied_get_variant (const FkApplied *applied)
{
  const FkGraph *graph = applied->context.graph;
  guint64 hash = fk_hash_add (graph->choices, graph->n_blocks);

  for (guint i = 0; i < applied->n_inputs; i++)
    hash_shape (&hash, &applied->inputs[i]);
  for (guint i = 0; i < applied->n_outputs; i++)
    hash_shape (&hash, &applied->outputs[i].result.shape);
  for (guint i = 0; i < graph->stages->len; i++)
    hash_stage (&hash, graph->stages->pdata[i]);
  return hash;
}

typedef struct {
  const FkPlan *plan;
  const FkApplied *applied;
  FkBinding *binding;
  gsize record_bytes, room_bytes;
} Binder;

static gint64 multiply (const Binder *self, FkPlacedExtent extent)
{
  const gint32 *count = fk_graph_get_twin (self->applied->context.graph, extent.count);
  return (gint64) *count * extent.times;
}

static gint64 measure (const Binder *self, FkPlacedExtent extent, gint64 otherwise)
{
  return extent.per ? fk_ceil_div (multiply (self, extent), extent.per) : otherwise;
}

/* Returns: whether the scratch memory is within its limit */
static gboolean size_buffers (const Binder *self)
{
  const FkApplied *applied = self->applied;
  gsize scratch_bytes = 0;

  for (guint i = 0; i < self->plan->buffers->len; i++) {
    const FkBuffer *buffer = fk_plan_get_buffer (self->plan, i);
    FkPlaneSize *planes = self->binding->planes[i];

    memcpy (planes, buffer->planes, sizeof buffer->planes);
    if (buffer->role == FK_BUFFER_INPUT)
      fk_shape_get_planes (&applied->inputs[i], planes);
    else if (buffer->role == FK_BUFFER_OUTPUT)
      fk_shape_get_planes (&applied->outputs[i - applied->n_inputs].result.shape, planes);
    else if (buffer->role == FK_BUFFER_FEED)
      planes->row_bytes =
          ((FkFeed *) applied->context.graph->feeds->pdata[buffer->feed->number])->most_bytes;

    for (guint p = 0; p < buffer->n_planes; p++) {
      const FkGeneralPlane *sized = &self->plan->general->planes[i][p];
      if (sized->columns.per)
        planes[p].row_bytes =
            (gsize) (measure (self, sized->columns, 0) + FK_WIDEST_ACCESS - 1) & -FK_WIDEST_ACCESS;
      if (sized->rows.per)
        planes[p].rows = (gsize) (measure (self, sized->rows, 0) * measure (self, sized->items, 1));
      if (buffer->role == FK_BUFFER_SCRATCH || buffer->role == FK_BUFFER_STATE)
        scratch_bytes += planes[p].row_bytes * planes[p].rows;
    }
  }
  return scratch_bytes <= FK_MOST_GENERAL_SCRATCH_BYTES;
}

static void write_row_lengths (const Binder *self)
{
  for (guint i = 0; i < self->plan->n_inputs; i++) {
    const guint *offsets = fk_plan_get_buffer (self->plan, i)->row_bytes_offsets;
    for (guint p = 0; p < FK_MAX_PLANES && offsets[p]; p++)
      *(guint32 *) (gpointer) (self->binding->record + offsets[p]) =
          (guint32) self->binding->planes[i][p].row_bytes;
  }
}

static FkRecordView view_record (const Binder *self)
{
  return (FkRecordView){ self->binding->record, self->record_bytes };
}

static FkSizedPhase size_phase (const Binder *self, const FkPass *pass)
{
  const FkGeneralPass *sized = g_hash_table_lookup (self->plan->general->passes, pass);
  gint64 blocks[] = { 0, 0 }, whole[] = { G_MAXINT32, G_MAXINT32 };

  for (FkAxis axis = 0; axis < 2; axis++) {
    for (const FkPlacedExtent *e = sized->extents[axis]; e < sized->extents[axis] + FK_N_GROUPS;
         e++) {
      blocks[axis] = MAX (blocks[axis], measure (self, *e, 0));
      whole[axis] = e->per ? MIN (whole[axis], multiply (self, *e) / e->per) : whole[axis];
    }
  }

  FkSizedPhase phase = { (guint32) blocks[FK_AXIS_X], (guint32) blocks[FK_AXIS_Y] };
  if (!pass->fast.ir)
    return phase;
  FkSpan cells[2];
  for (FkAxis axis = 0; axis < 2; axis++) {
    cells[axis] = fk_reach_find_interior (sized->fast, view_record (self), axis,
        (FkSpan){ 0, (gint32) (whole[axis] / fk_pass_get_cell (pass, axis)) - 1 });
    if (cells[axis].first > cells[axis].last)
      return phase;
  }
  phase.first_cell_x = (guint32) cells[FK_AXIS_X].first;
  phase.end_cell_x = (guint32) cells[FK_AXIS_X].last + 1;
  phase.end_cell_y = (guint32) cells[FK_AXIS_Y].last + 1;
  return phase;
}

static void count_thread_blocks (const FkPass *pass, FkSizedGrid *grid)
{
  FkPass sized = *pass;

  sized.width = grid->phases->width;
  sized.height = grid->phases->height;
  sized.first_cell_x = grid->phases->first_cell_x;
  sized.end_cell_x = grid->phases->end_cell_x;
  sized.end_cell_y = grid->phases->end_cell_y;
  FkCover cells = fk_pass_cover_cells (&sized);
  grid->columns = fk_divisor_new (cells.columns);
  grid->block_columns = fk_divisor_new (fk_pass_cover_blocks (&sized).columns);
  for (gboolean aligned = FALSE; aligned <= TRUE; aligned++)
    grid->thread_blocks[aligned] = fk_pass_count_thread_blocks (&sized, aligned);
  grid->n_edge_thread_blocks = grid->thread_blocks[TRUE] - cells.count;
}

/* Returns: the offset of a copy of @data at the record's end */
static guint32 append (Binder *self, gconstpointer data, gsize bytes)
{
  gsize offset = self->record_bytes;

  self->record_bytes += bytes;
  if (self->record_bytes > self->room_bytes) {
    self->room_bytes = 2 * self->record_bytes;
    self->binding->record = g_realloc (self->binding->record, self->room_bytes);
  }
  memcpy (self->binding->record + offset, data, bytes);
  return (guint32) offset;
}

static gboolean cut_into_tiles (Binder *self, const FkPass *pass, FkSizedGrid *grid)
{
  const FkTiling *tiling = pass->tiling;
  FkSizedMemory *memories = (FkSizedMemory *) (grid->phases + tiling->n_phases);
  g_autofree FkCellRange *columns = NULL, *rows = NULL;

  for (guint i = 0; i < tiling->n_memories; i++) {
    FkSlot slot = pass->slots[tiling->memories[i].slot];
    memories[i].row_bytes = (guint32) self->binding->planes[slot.buffer][slot.plane].row_bytes;
  }
  if (!fk_size_tiles (self->plan, tiling, view_record (self), grid, &columns, &rows))
    return FALSE;
  for (gsize p = 0, n = grid->columns.value, m = grid->tile_rows; p < tiling->n_phases; p++) {
    grid->phases[p].ranges[FK_AXIS_X] = append (self, columns + p * n, n * sizeof *columns);
    grid->phases[p].ranges[FK_AXIS_Y] = append (self, rows + p * m, m * sizeof *rows);
  }
  return TRUE;
}

static gboolean size_grid (Binder *self, const FkPass *pass)
{
  const FkGeneralPass *sized = g_hash_table_lookup (self->plan->general->passes, pass);
  gsize bytes = fk_sized_grid_locate_memory (pass, pass->tiling ? pass->tiling->n_memories : 0);
  FkSizedGrid *grid = g_alloca0 (bytes);

  grid->items = (guint32) measure (self, sized->items, pass->items);
  for (guint p = 0; p < fk_pass_count_phases (pass); p++)
    grid->phases[p] = size_phase (self, fk_pass_get_phase (pass, p));
  if (pass->tiling && !cut_into_tiles (self, pass, grid))
    return FALSE;
  if (!pass->tiling && self->plan->schedule->target == FK_TARGET_GPU)
    count_thread_blocks (pass, grid);
  memcpy (self->binding->record + pass->grid_offset_bytes, grid, bytes);
  return (guint64) MAX (grid->thread_blocks[0], grid->thread_blocks[1]) *
      MAX (grid->columns.value, grid->block_columns.value) <=
      G_MAXINT32;
}

FkBinding *fk_binding_new (const FkPlan *plan, const FkApplied *applied)
{
  const FkRecord *layout = plan->general->record;
  g_autoptr (FkBinding) binding =
      g_malloc0 (sizeof *binding + plan->buffers->len * sizeof *binding->planes);
  Binder self = { plan, applied, binding, fk_record_measure (layout, applied->context.graph) };

  if (self.record_bytes > FK_MAX_RECORD_BYTES || !size_buffers (&self))
    return NULL;
  self.room_bytes = self.record_bytes + FK_USUAL_RANGE_BYTES;
  binding->record = g_malloc (self.room_bytes);
  if (!fk_record_write (layout, applied->context.graph, binding->record))
    return NULL;
  write_row_lengths (&self);
  for (guint i = plan->n_setup_passes; i < plan->passes->len; i++)
    if (!size_grid (&self, plan->passes->pdata[i]))
      return NULL;

  static const guint8 zeros[FK_WIDEST_ACCESS];
  append (&self, zeros, -self.record_bytes % FK_WIDEST_ACCESS);
  binding->planes[fk_record_get_buffer (layout)][0].row_bytes = self.record_bytes;
  return g_steal_pointer (&binding);
}

void fk_binding_free (FkBinding *binding)
{
  g_free (binding->record);
  g_free (binding);
}
