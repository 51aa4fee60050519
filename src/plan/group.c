/* Follows a tile back through a group's passes, to the cells that each must compute for it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/group.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "ir/skew.h"
#include "ir/tables.h"
#include "plan/overlay.h"
#include "stage/buffer.h"

static const FkBuffer *get_buffer (const FkPassGroup *group, FkSlot slot)
{
  return &g_array_index (group->buffers, FkBuffer, slot.buffer);
}

/* Returns: FALSE if the group has no slots left for it */
static gboolean add_member (FkPassGroup *group, FkPass *pass)
{
  FkMember member = { pass };
  guint32 scratch = 0;

  for (guint s = 0; s < pass->n_slots; s++) {
    guint shared = 0;
    while (shared < group->n_slots &&
        (group->slots[shared].buffer != pass->slots[s].buffer ||
            group->slots[shared].plane != pass->slots[s].plane))
      shared++;
    if (shared == FK_MAX_SLOTS)
      return FALSE;
    if (shared == group->n_slots)
      group->slots[group->n_slots++] = pass->slots[s];
    member.slots[s] = (guint8) shared;
    scratch |= (guint32) (get_buffer (group, pass->slots[s])->role == FK_BUFFER_SCRATCH) << s;
  }
  member.edge = fk_bounds_new (pass->edge.ir, scratch);
  member.fast = pass->fast.ir ? fk_bounds_new (pass->fast.ir, scratch) : NULL;
  group->members[group->n_members++] = member;
  return TRUE;
}

void fk_pass_group_init (FkPassGroup *group, const GArray *buffers, FkPass *pass)
{
  *group = (FkPassGroup){ buffers };
  add_member (group, pass);
}

void fk_pass_group_drop_last (FkPassGroup *larger)
{
  FkMember *member = &larger->members[--larger->n_members];

  fk_bounds_free (member->edge);
  g_clear_pointer (&member->fast, fk_bounds_free);
}

void fk_pass_group_clear (FkPassGroup *group)
{
  while (group->n_members > 0)
    fk_pass_group_drop_last (group);
}

static gboolean follows_items (const FkPassGroup *group, const FkTileMemory *memory)
{
  for (const FkMember *m = group->members; m < group->members + group->n_members; m++) {
    for (guint s = 0; m->pass->items > 1 && s < m->pass->n_slots; s++) {
      if (m->slots[s] == memory->slot &&
          !(fk_ir_follows_items (m->pass->edge.ir, s, memory->item_rows) &&
              (!m->fast || fk_ir_follows_items (m->pass->fast.ir, s, memory->item_rows))))
        return FALSE;
    }
  }
  return TRUE;
}

/* What the first block stores tells where all do, since a sink's blocks lie side by side. */
static gboolean add_memories (FkPassGroup *group)
{
  static const FkSpan first_block[2] = { { 0, 0 }, { 0, 0 } };
  const FkMember *writer = &group->members[group->n_members - 1];
  const FkPass *pass = writer->pass;
  FkSpan stored[FK_MAX_SLOTS][2];

  fk_bounds_empty (stored);
  fk_bounds_extend (writer->edge, FK_OP_STORE, first_block, stored);
  for (guint s = 0; s < pass->n_slots; s++) {
    if (pass->slots[s].buffer != pass->target)
      continue;
    const FkPlaneSize *plane = &get_buffer (group, pass->slots[s])->planes[pass->slots[s].plane];
    FkTileMemory *memory = &group->memories[group->n_memories++];

    *memory = (FkTileMemory){ writer->slots[s], group->n_members - 1,
      .item_rows = pass->items > 1 ? (gint32) (plane->rows / pass->items) : 0,
      .row_bytes = (guint) plane->row_bytes };
    for (FkAxis axis = 0; axis < 2; axis++) {
      memory->origin[axis] = stored[s][axis].first;
      memory->cell[axis] = (stored[s][axis].last + 1 - stored[s][axis].first) *
          (gint32) fk_pass_get_cell (pass, axis);
    }
    if (!follows_items (group, memory))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_pass_group_add (const FkPassGroup *group, FkPass *writer, FkPassGroup *larger)
{
  const FkPass *tiled = group->members[0].pass;

  *larger = *group;
  if (group->n_members == FK_MAX_PHASES || writer->items != tiled->items ||
      MAX (MAX (writer->width, writer->height), MAX (tiled->width, tiled->height)) > G_MAXUINT16 ||
      !add_member (larger, writer))
    return FALSE;
  if (add_memories (larger))
    return TRUE;
  fk_pass_group_drop_last (larger);
  return FALSE;
}

guint fk_pass_group_count_tiles (const FkPassGroup *group, const guint size[2], FkAxis axis)
{
  return (guint) fk_ceil_div (fk_pass_count_cells (group->members[0].pass, axis), size[axis]);
}

/* The fast body is taken at the nearest cells that it serves, so that neither axis depends on the
 * other. */
void fk_pass_extend_loads (const FkPass *pass, FkBounds *edge, FkBounds *fast,
    const FkCellRange cells[2], FkSpan rectangles[FK_MAX_SLOTS][2])
{
  FkSpan blocks[2], served[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 cell = (gint32) fk_pass_get_cell (pass, axis);
    FkSpan span = fast ? pass->fast.ir->spans[axis] : (FkSpan){ 0 };
    blocks[axis] = (FkSpan){ cells[axis].first * cell,
      MIN (cells[axis].end * cell - 1, pass->edge.ir->spans[axis].last) };
    served[axis] = (FkSpan){ CLAMP (cells[axis].first, span.first, span.last),
      CLAMP (cells[axis].end - 1, span.first, span.last) };
  }
  fk_bounds_extend (edge, FK_OP_LOAD, blocks, rectangles);
  if (fast)
    fk_bounds_extend (fast, FK_OP_LOAD, served, rectangles);
}

/* Adds what a member loads for @cells to the rectangles of the group's slots. */
static void add_loads (
    const FkMember *member, const FkCellRange cells[2], FkSpan needed[FK_MAX_SLOTS][2])
{
  const FkPass *pass = member->pass;
  FkSpan loaded[FK_MAX_SLOTS][2];

  for (guint s = 0; s < pass->n_slots; s++)
    memcpy (loaded[s], needed[member->slots[s]], sizeof loaded[s]);
  fk_pass_extend_loads (pass, member->edge, member->fast, cells, loaded);
  for (guint s = 0; s < pass->n_slots; s++)
    memcpy (needed[member->slots[s]], loaded[s], sizeof loaded[s]);
}

/* Returns: the cells of member number @writer that store what is @needed, and at least one */
static FkCellRange cover (
    const FkPassGroup *group, guint writer, FkAxis axis, FkSpan needed[FK_MAX_SLOTS][2])
{
  gint64 count = fk_pass_count_cells (group->members[writer].pass, axis);
  gint64 first = count - 1, last = 0;

  for (const FkTileMemory *m = group->memories; m < group->memories + group->n_memories; m++) {
    FkSpan span = needed[m->slot][axis];
    if (m->writer != writer || span.first > span.last)
      continue;
    first = MIN (first, fk_floor_div (span.first - m->origin[axis], m->cell[axis]));
    last = MAX (last, fk_floor_div (span.last - m->origin[axis], m->cell[axis]));
  }
  gint64 quad = fk_pass_get_quad (group->members[writer].pass, axis);
  last = MIN (last | (quad - 1), count - 1);
  return (FkCellRange){ (guint16) (CLAMP (first, 0, last) & -quad), (guint16) (last + 1) };
}

FkTileRanges fk_pass_group_find_ranges (
    const FkPassGroup *group, const guint size[2], guint tile_x, guint tile_y)
{
  const guint tile[] = { tile_x, tile_y };
  FkTileRanges ranges = { 0 };
  FkSpan needed[FK_MAX_SLOTS][2];

  fk_bounds_empty (needed);
  for (FkAxis axis = 0; axis < 2; axis++) {
    guint count = fk_pass_count_cells (group->members[0].pass, axis);
    ranges.cells[0][axis] = (FkCellRange){ (guint16) (tile[axis] * size[axis]),
      (guint16) MIN ((tile[axis] + 1) * size[axis], count) };
  }
  for (guint i = 1; i < group->n_members; i++) {
    add_loads (&group->members[i - 1], ranges.cells[i - 1], needed);
    for (FkAxis axis = 0; axis < 2; axis++)
      ranges.cells[i][axis] = cover (group, i, axis, needed);
    if (group->has_whole_rows && i + 1 < group->n_members) {
      guint columns = fk_pass_count_cells (group->members[i].pass, FK_AXIS_X);
      ranges.cells[i][FK_AXIS_X] = (FkCellRange){ 0, (guint16) columns };
    }
  }
  return ranges;
}

/* Fills @follows with a bit for each axis of the tiles that a member's range varies with. */
static void find_dependences (const FkPassGroup *group, guint follows[FK_MAX_PHASES][2])
{
  follows[0][FK_AXIS_X] = 1 << FK_AXIS_X;
  follows[0][FK_AXIS_Y] = 1 << FK_AXIS_Y;
  for (const FkTileMemory *m = group->memories; m < group->memories + group->n_memories; m++) {
    for (guint i = 0; i < m->writer; i++) {
      const FkMember *reader = &group->members[i];
      const guint8 *slot = memchr (reader->slots, (int) m->slot, reader->pass->n_slots);
      for (FkAxis axis = 0; slot && axis < 2; axis++) {
        guint s = (guint) (slot - reader->slots);
        guint rate = fk_ir_get_address_rate (reader->pass->edge.ir, s, axis) |
            (reader->fast ? fk_ir_get_address_rate (reader->pass->fast.ir, s, axis) : 0);
        follows[m->writer][axis] |= (rate & FK_RATE_COLUMN ? follows[i][FK_AXIS_X] : 0) |
            (rate & FK_RATE_ROW ? follows[i][FK_AXIS_Y] : 0);
      }
    }
  }
}

/* Returns: whether each range follows at most one axis of the tiles */
static gboolean index_ranges (const FkPassGroup *group, FkTiling *tiling)
{
  guint follows[FK_MAX_PHASES][2] = { { 0 } }, n_ranges = 0;
  gboolean is_separable = TRUE;

  find_dependences (group, follows);
  for (guint i = 0; i < 2 * group->n_members; i++) {
    FkRangeIndex *index = &tiling->phases[group->n_members - 1 - i / 2].ranges[i % 2];
    guint axes = follows[i / 2][i % 2], count = 1;

    index->start = n_ranges;
    for (FkAxis axis = 0; axis < 2; axis++) {
      if (axes >> axis & 1 && tiling->counts[axis] > 1) {
        index->steps[axis] = count;
        count *= tiling->counts[axis];
      }
    }
    is_separable &= index->steps[FK_AXIS_X] == 0 || index->steps[FK_AXIS_Y] == 0;
    n_ranges += count;
  }
  g_array_set_size (tiling->ranges, n_ranges);
  return is_separable;
}

static void note_tile (const FkPassGroup *group, FkTiling *tiling, guint x, guint y)
{
  FkTileRanges ranges = fk_pass_group_find_ranges (group, tiling->size, x, y);

  for (guint i = 0; i < group->n_members; i++) {
    FkPhase *phase = &tiling->phases[group->n_members - 1 - i];
    for (FkAxis axis = 0; axis < 2; axis++) {
      const FkRangeIndex *index = &phase->ranges[axis];
      FkCellRange range = ranges.cells[i][axis];
      g_array_index (tiling->ranges, FkCellRange,
          index->start + x * index->steps[FK_AXIS_X] + y * index->steps[FK_AXIS_Y]) = range;
      phase->most_cells[axis] = MAX (phase->most_cells[axis], (guint) (range.end - range.first));
    }
  }
}

/* An odd multiple of the widest access puts neighbouring rows in different banks. */
guint fk_tile_memory_choose_pitch (const FkTileMemory *memory, guint n_cells)
{
  gint64 bytes = (gint64) n_cells * memory->cell[FK_AXIS_X] +
      (memory->is_skewed ? FK_SKEW_GAP_BYTES : 0) + FK_TILE_ALIGNMENT -
      fk_alignment_of (
          (guint) (memory->cell[FK_AXIS_X] | memory->origin[FK_AXIS_X]), FK_TILE_ALIGNMENT);
  return (guint) (fk_ceil_div (bytes, FK_TILE_ALIGNMENT) | 1) * FK_TILE_ALIGNMENT;
}

static gboolean is_in_tile (const FkPassGroup *group, guint slot)
{
  for (guint i = 0; i < group->n_memories; i++)
    if (group->memories[i].slot == slot)
      return TRUE;
  return FALSE;
}

/* Returns: the bytes of the rectangle that @member accesses in its slot @s */
static double measure_accesses (const FkPassGroup *group, const FkMember *member, guint s)
{
  const FkIr *ir = member->pass->edge.ir;
  FkSlot slot = member->pass->slots[s];
  const FkPlaneSize *plane = &get_buffer (group, slot)->planes[slot.plane];
  double top = INFINITY, bottom = 0, left = INFINITY, right = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if ((in->op != FK_OP_LOAD && in->op != FK_OP_STORE) || in->slot != s)
      continue;
    top = fmin (top, ir->facts[in->args[0]].low);
    bottom = fmax (bottom, ir->facts[in->args[0]].high + 1);
    left = fmin (left, ir->facts[in->args[1]].low);
    right = fmax (right, ir->facts[in->args[1]].high + in->bytes);
  }
  return fmin (fdim (bottom, top), (double) plane->rows) *
      fmin (fdim (right, left), (double) plane->row_bytes);
}

double fk_pass_group_count_bytes (const FkPassGroup *group, gboolean is_scratch)
{
  double bytes[FK_MAX_SLOTS] = { 0 }, total = 0;

  for (const FkMember *m = group->members; m < group->members + group->n_members; m++) {
    for (guint s = FK_SLOT_TABLES + 1; s < m->pass->n_slots; s++) {
      FkSlot slot = m->pass->slots[s];
      if (!is_in_tile (group, m->slots[s]) &&
          (get_buffer (group, slot)->role == FK_BUFFER_SCRATCH) == is_scratch)
        bytes[m->slots[s]] = fmax (bytes[m->slots[s]], measure_accesses (group, m, s));
    }
  }
  for (guint s = 0; s < group->n_slots; s++)
    total += bytes[s];
  return total;
}

static gboolean uses (const FkMember *member, const FkTileMemory *memory)
{
  return memchr (member->slots, (int) memory->slot, member->pass->n_slots) != NULL;
}

guint fk_pass_group_find_lifetimes (const FkPassGroup *group, FkLifetime lifetimes[FK_MAX_SLOTS])
{
  guint period = 0, barriers = 0;

  for (guint i = group->n_members; i-- > 0;) {
    for (guint m = 0; m < group->n_memories; m++) {
      const FkTileMemory *memory = &group->memories[m];
      if (memory->writer > i && uses (&group->members[i], memory) && lifetimes[m].first == period) {
        barriers |= 1u << i;
        period++;
      }
    }
    for (guint m = 0; m < group->n_memories; m++) {
      if (group->memories[m].writer == i)
        lifetimes[m].first = period;
      if (uses (&group->members[i], &group->memories[m]))
        lifetimes[m].last = period;
    }
  }
  return barriers;
}

void fk_tiling_place_memories (FkTiling *tiling)
{
  guint64 sizes[FK_MAX_SLOTS] = { 0 }, offsets[FK_MAX_SLOTS];
  FkLifetime lifetimes[FK_MAX_SLOTS] = { 0 };

  for (guint i = 0; i < tiling->n_memories; i++) {
    FkTileMemory *m = &tiling->memories[i];
    const guint *most = tiling->phases[m->writer].most_cells;
    m->pitch_bytes = fk_tile_memory_choose_pitch (m, most[FK_AXIS_X]);
    sizes[i] = (guint64) m->pitch_bytes * most[FK_AXIS_Y] * m->cell[FK_AXIS_Y];
    lifetimes[i] = m->lifetime;
  }
  guint64 bytes = fk_overlay (sizes, lifetimes, tiling->n_memories, offsets);
  tiling->shared_bytes = (guint) MIN (bytes, G_MAXUINT);
  for (guint i = 0; i < tiling->n_memories; i++)
    tiling->memories[i].offset_bytes = (guint) offsets[i];
}

FkTiling *fk_pass_group_start_tiling (const FkPassGroup *group)
{
  FkTiling *tiling = g_new0 (FkTiling, 1);
  FkLifetime lifetimes[FK_MAX_SLOTS] = { 0 };
  guint barriers = fk_pass_group_find_lifetimes (group, lifetimes);

  tiling->ranges = g_array_new (FALSE, TRUE, sizeof (FkCellRange));
  tiling->n_phases = group->n_members;
  tiling->n_memories = group->n_memories;
  for (guint i = 0; i < group->n_members; i++) {
    const FkMember *member = &group->members[group->n_members - 1 - i];
    tiling->passes[i] = member->pass;
    tiling->phases[i].lane_rows = 1;
    tiling->phases[i].needs_barrier = barriers >> (group->n_members - 1 - i) & 1;
    tiling->phases[i].n_slots = member->pass->n_slots;
    memcpy (tiling->phases[i].slots, member->slots, sizeof member->slots);
  }
  for (guint i = 0; i < group->n_memories; i++) {
    tiling->memories[i] = group->memories[group->n_memories - 1 - i];
    tiling->memories[i].writer = group->n_members - 1 - tiling->memories[i].writer;
    tiling->memories[i].lifetime = lifetimes[group->n_memories - 1 - i];
  }
  return tiling;
}

FkTiling *fk_pass_group_make_tiling (const FkPassGroup *group, const guint size[2])
{
  FkTiling *tiling = fk_pass_group_start_tiling (group);
  guint *counts = tiling->counts;

  for (FkAxis axis = 0; axis < 2; axis++) {
    tiling->size[axis] = size[axis];
    counts[axis] = fk_pass_group_count_tiles (group, size, axis);
  }
  if (index_ranges (group, tiling)) {
    for (guint t = 0; t < MAX (counts[0], counts[1]); t++)
      note_tile (group, tiling, MIN (t, counts[0] - 1), MIN (t, counts[1] - 1));
  } else {
    for (guint t = 0; t < counts[0] * counts[1]; t++)
      note_tile (group, tiling, t % counts[0], t / counts[0]);
  }
  fk_tiling_place_memories (tiling);
  return tiling;
}

void fk_pass_group_discard_tiling (FkTiling *tiling)
{
  tiling->n_phases = 0;
  fk_tiling_free (tiling);
}

void fk_tile_choice_set (FkTileChoice *choice, FkTiling *tiling)
{
  if (choice->tiling)
    fk_pass_group_discard_tiling (choice->tiling);
  choice->tiling = tiling;
}
