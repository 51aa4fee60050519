/* The planner's part that differs where sizes are given at run time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/general.h"

#include <string.h>

#include "ir/integers.h"
#include "ir/sized-grid.h"
#include "plan/costs.h"
#include "stage/sizes.h"

static void free_general_pass (gpointer data)
{
  FkGeneralPass *pass = data;

  g_clear_pointer (&pass->edge, fk_reach_free);
  g_clear_pointer (&pass->fast, fk_reach_free);
  g_free (pass);
}

FkGeneral *fk_general_new (const FkGraph *graph, GArray *buffers)
{
  /* Its length is open, and a unit of it has room for any load. */
  const FkBuffer record = { .role = FK_BUFFER_RECORD,
    .n_planes = 1,
    .planes = { { FK_RECORD_UNIT, 1 } },
    .alignment = FK_WIDEST_ACCESS };
  FkGeneral *general = g_new (FkGeneral, 1);

  *general = (FkGeneral){ graph, fk_record_new (graph, buffers->len),
    g_hash_table_new_full (NULL, NULL, NULL, free_general_pass) };
  /* No length lies at offset zero, which stands for none. */
  fk_record_reserve (general->record, sizeof (guint32));
  for (guint i = 0; graph->schedule.target == FK_TARGET_CPU && i < buffers->len; i++) {
    FkBuffer *buffer = &g_array_index (buffers, FkBuffer, i);
    for (guint p = 0; buffer->role == FK_BUFFER_INPUT && p < buffer->n_planes; p++)
      buffer->row_bytes_offsets[p] = fk_record_reserve (general->record, sizeof (guint32));
  }
  g_array_append_val (buffers, record);
  return general;
}

void fk_general_free (FkGeneral *general)
{
  fk_record_free (general->record);
  g_hash_table_unref (general->passes);
  g_free (general->planes);
  g_free (general);
}

static FkPlacedExtent place (const FkGeneral *general, FkExtent extent)
{
  if (!extent.count)
    return (FkPlacedExtent){ 0 };
  return (FkPlacedExtent){ fk_graph_find_place (general->graph, extent.count), extent.times,
    extent.per };
}

void fk_sink_make_typical (FkSink *sink)
{
  static const guint size[] = { FK_TYPICAL_WIDTH, FK_TYPICAL_HEIGHT };

  for (FkAxis axis = 0; axis < 2; axis++) {
    if (!sink->extents[axis][0].count)
      sink->extents[axis][0] =
          (FkExtent){ &sink->stage->picture.size[axis], 1, (gint32) sink->block[axis] };
    sink->blocks[axis] = sink->whole[axis] = size[axis] / sink->block[axis];
  }
  if (fk_stage_has_sized_items (sink->stage)) {
    sink->items = FK_TYPICAL_ITEMS;
    if (!sink->item_extent.count)
      sink->item_extent = (FkExtent){ &sink->stage->picture.items, 1, 1 };
  }
}

FkGeneralPass *fk_general_add_pass (FkGeneral *general, FkPass *pass, const FkSink *sink)
{
  FkGeneralPass *sized = g_new0 (FkGeneralPass, 1);

  for (FkAxis axis = 0; axis < 2; axis++)
    for (guint i = 0; i < FK_N_GROUPS; i++)
      sized->extents[axis][i] = place (general, sink->extents[axis][i]);
  sized->items = place (general, sink->item_extent);
  if (sink->item_extent.count)
    pass->items = FK_MAX_ITEMS;
  pass->is_general = TRUE;
  g_hash_table_insert (general->passes, pass, sized);
  return sized;
}

/* Returns: how many different rows one block of @pass loads from @slot */
static double count_loaded_rows (const FkPass *pass, guint slot)
{
  const FkIr *ir = pass->edge.ir;
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  double rows = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (in->op == FK_OP_LOAD && in->slot == slot) {
      rows += repeats[in->args[0]];
      repeats[in->args[0]] = 0;
    }
  }
  return rows;
}

/* A GPU's tile computes its halo for itself, which does not pay if that has many rows. */
static gboolean reads_nearby (
    const FkPlan *plan, const FkMember *reader, const FkTileMemory *memory)
{
  const FkGeneralPass *sized = g_hash_table_lookup (plan->general->passes, reader->pass);

  for (guint s = 0; s < reader->pass->n_slots; s++) {
    if (reader->slots[s] != memory->slot)
      continue;
    if (!fk_reach_is_local (sized->edge, s) || (sized->fast && !fk_reach_is_local (sized->fast, s)))
      return FALSE;
    if (plan->schedule->target == FK_TARGET_GPU &&
        count_loaded_rows (reader->pass, s) > FK_GPU_MOST_GENERAL_ROWS * memory->cell[FK_AXIS_Y])
      return FALSE;
  }
  return TRUE;
}

gboolean fk_choose_general_tiles (
    const FkPlan *plan, const FkPassGroup *group, FkTileChoice *choice)
{
  guint writer = group->n_members - 1;

  if (group->members[0].pass->items > 1)
    return FALSE;
  for (const FkTileMemory *m = group->memories; m < group->memories + group->n_memories; m++) {
    for (guint i = 0; m->writer == writer && i < writer; i++)
      if (!reads_nearby (plan, &group->members[i], m))
        return FALSE;
  }
  fk_tile_choice_set (choice, fk_pass_group_start_tiling (group));
  return TRUE;
}

static void lay_out_phases (FkPass *pass)
{
  FkTiling *tiling = pass->tiling;

  pass->threads_x = FK_GPU_GENERAL_TILE_THREADS;
  pass->threads_y = 1;
  tiling->resident_blocks = FK_GPU_GENERAL_RESIDENT_BLOCKS;
  for (guint i = 0; i < tiling->n_memories; i++)
    tiling->memories[i].row_bytes = 0;
  for (guint p = 0, since = 0; p < tiling->n_phases; p++) {
    FkPhase *phase = &tiling->phases[p];
    /* A long body needs more registers than so many thread blocks would leave it. */
    if (tiling->passes[p]->fast.ir && tiling->passes[p]->fast.ir->length > FK_GPU_BUSY_BODY)
      tiling->resident_blocks = 0;
    for (guint s = 0; s < phase->n_slots; s++) {
      const FkTileMemory *memory = fk_tiling_find_memory (tiling, phase->slots[s]);
      phase->needs_barrier |= memory && memory->writer >= since && memory->writer < p;
    }
    since = phase->needs_barrier ? p : since;
  }
}

void fk_general_finish (FkPlan *plan)
{
  FkGeneral *general = plan->general;

  for (guint i = plan->n_setup_passes; i < plan->passes->len; i++) {
    FkPass *pass = plan->passes->pdata[i];
    if (pass->tiling)
      lay_out_phases (pass);
    pass->grid_offset_bytes = fk_record_reserve (general->record,
        fk_sized_grid_locate_memory (pass, pass->tiling ? pass->tiling->n_memories : 0));
  }
  general->planes = g_malloc0_n (plan->buffers->len, sizeof *general->planes);
  for (guint i = 0; i < plan->buffers->len; i++) {
    const FkBuffer *buffer = fk_plan_get_buffer (plan, i);
    for (guint p = 0; p < buffer->n_planes; p++) {
      const FkPlaneExtents *extents = &buffer->extents[p];
      general->planes[i][p] = (FkGeneralPlane){ place (general, extents->columns),
        place (general, extents->rows), place (general, (FkExtent){ extents->items, 1, 1 }) };
    }
  }
}
