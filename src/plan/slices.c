/* Follows a slice of rows back through the passes that feed it, and chooses its height.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/slices.h"

#include <string.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "plan/group.h"
#include "plan/placement.h"

#define N_COPIES 2 /* Even and odd slices each have one of the scratch memory. */
#define NO_ROWS ((FkSpan){ 0, -1 })

typedef struct {
  FkPass *pass;
  FkTiling *tiling; /* A pass without tiles has a thread block's cells as its tile here. */
  FkBounds *edge[FK_MAX_PHASES], *fast[FK_MAX_PHASES];
  /* For each plane of its target, the rows that the first row of tiles stores, if that is whole. */
  FkSpan stored[FK_MAX_PLANES];
  double row_cost; /* A row of its tiles takes so many instructions. */
} Member;

/* The first member is the pass that is cut. Each later one feeds only earlier ones. */
typedef struct {
  FkPlan *plan;
  Member members[FK_MAX_PHASES];
  guint n_members;
  gsize all_bytes, largest_bytes; /* The buffers between them would take so much if whole. */
} Slicer;

/* For each member, the rows of tiles that it runs, and the rows that its target must hold. */
typedef struct {
  FkSpan tiles[FK_MAX_PHASES], held[FK_MAX_PHASES][FK_MAX_PLANES];
} Slice;

static gint32 count_in (FkSpan span)
{
  return span.last + 1 - span.first;
}

static FkSpan unite (FkSpan x, FkSpan y)
{
  return count_in (x) <= 0 ? y
      : count_in (y) <= 0  ? x
                           : (FkSpan){ MIN (x.first, y.first), MAX (x.last, y.last) };
}

static FkBuffer *get_target (const Slicer *self, guint member)
{
  return &g_array_index (self->plan->buffers, FkBuffer, self->members[member].pass->target);
}

/* Returns: the member that writes @buffer for earlier ones, or zero */
static guint find_writer (const Slicer *self, guint buffer)
{
  guint member = self->n_members - 1;

  while (member > 0 && self->members[member].pass->target != buffer)
    member--;
  return member;
}

static void note_stores (Member *member)
{
  const FkPass *pass = member->pass;
  gint32 blocks = (gint32) (member->tiling->size[FK_AXIS_Y] * fk_pass_get_cell (pass, FK_AXIS_Y));
  FkSpan stored[FK_MAX_SLOTS][2];

  fk_bounds_empty (stored);
  fk_bounds_extend (
      member->edge[member->tiling->n_phases - 1], FK_OP_STORE, (const FkSpan[2]){ 0 }, stored);
  for (guint s = 0; s < pass->n_slots; s++) {
    FkSpan rows = stored[s][FK_AXIS_Y];
    if (pass->slots[s].buffer == pass->target && count_in (rows) > 0)
      member->stored[pass->slots[s].plane] =
          (FkSpan){ rows.first, rows.first + count_in (rows) * blocks - 1 };
  }
}

static FkTiling *tile_by_thread_blocks (const FkPlan *plan, FkPass *pass)
{
  FkPassGroup alone;

  fk_pass_group_init (&alone, plan->buffers, pass);
  FkTiling *tiling =
      fk_pass_group_make_tiling (&alone, (const guint[]){ pass->threads_x, pass->threads_y });
  fk_pass_group_clear (&alone);
  return tiling;
}

static void prepare_member (const FkPlan *plan, Member *member)
{
  const FkTiling *tiling = member->tiling =
      member->pass->tiling ?: tile_by_thread_blocks (plan, member->pass);

  for (guint p = 0; p < tiling->n_phases; p++) {
    const FkPass *phase = tiling->passes[p];
    const guint *cells = tiling->phases[p].most_cells;
    guint32 scratch = 0;

    for (guint s = 0; s < phase->n_slots; s++)
      scratch |=
          (guint32) (fk_plan_get_buffer (plan, phase->slots[s].buffer)->role == FK_BUFFER_SCRATCH)
          << s;
    member->edge[p] = fk_bounds_new (phase->edge.ir, scratch);
    member->fast[p] = phase->fast.ir ? fk_bounds_new (phase->fast.ir, scratch) : NULL;
    member->row_cost += fk_ir_count_executed (phase->fast.ir ?: phase->edge.ir) * cells[FK_AXIS_X] *
        cells[FK_AXIS_Y] * tiling->counts[FK_AXIS_X];
  }
  for (guint plane = 0; plane < FK_MAX_PLANES; plane++)
    member->stored[plane] = NO_ROWS;
  note_stores (member);
}

static void clear_member (Member *member)
{
  for (guint p = 0; p < FK_MAX_PHASES; p++) {
    g_clear_pointer (&member->edge[p], fk_bounds_free);
    g_clear_pointer (&member->fast[p], fk_bounds_free);
  }
  if (member->tiling != member->pass->tiling)
    fk_pass_group_discard_tiling (member->tiling);
}

/* Adds what member number @reader loads for its tiles to what the later ones must hold. */
static void add_loads (const Slicer *self, guint reader, Slice *slice)
{
  const Member *member = &self->members[reader];

  for (guint p = 0; p < member->tiling->n_phases; p++) {
    const FkPass *phase = member->tiling->passes[p];
    const FkCellRange cells[] = { { 0, (guint16) fk_pass_count_cells (phase, FK_AXIS_X) },
      fk_tiling_find_rows (member->tiling, p, slice->tiles[reader]) };
    FkSpan loaded[FK_MAX_SLOTS][2];

    fk_bounds_empty (loaded);
    fk_pass_extend_loads (phase, member->edge[p], member->fast[p], cells, loaded);
    for (guint s = 0; s < phase->n_slots; s++) {
      guint writer = find_writer (self, phase->slots[s].buffer);
      FkSpan *held = &slice->held[writer][phase->slots[s].plane];
      if (writer > reader)
        *held = unite (*held, loaded[s][FK_AXIS_Y]);
    }
  }
}

/* Gives member number @writer the tiles that store what it must hold, and at least one row. */
static void cover (const Slicer *self, guint writer, Slice *slice)
{
  const Member *member = &self->members[writer];
  const FkBuffer *target = get_target (self, writer);
  gint32 count = (gint32) member->tiling->counts[FK_AXIS_Y];
  gint64 first = count - 1, last = 0;

  for (guint plane = 0; plane < target->n_planes; plane++) {
    FkSpan held = slice->held[writer][plane], stored = member->stored[plane];
    if (count_in (held) <= 0 || count_in (stored) <= 0)
      continue;
    first = MIN (first, fk_floor_div (held.first - stored.first, count_in (stored)));
    last = MAX (last, fk_floor_div (held.last - stored.first, count_in (stored)));
  }
  last = MIN (last, count - 1);

  FkSpan tiles = slice->tiles[writer] = (FkSpan){ (gint32) CLAMP (first, 0, last), (gint32) last };
  for (guint plane = 0; plane < target->n_planes; plane++) {
    FkSpan *held = &slice->held[writer][plane], stored = member->stored[plane];
    *held = unite (*held,
        (FkSpan){ stored.first + tiles.first * count_in (stored),
            stored.last + tiles.last * count_in (stored) });
    *held =
        (FkSpan){ MAX (held->first, 0), MIN (held->last, (gint32) target->planes[plane].rows - 1) };
  }
}

/* Returns: slice number @index, where each has @height rows of the first member's tiles */
static Slice find_slice (const Slicer *self, guint height, guint index)
{
  guint end = MIN ((index + 1) * height, self->members[0].tiling->counts[FK_AXIS_Y]);
  Slice slice = { .tiles[0] = { (gint32) (index * height), (gint32) end - 1 } };

  for (guint i = 0; i < self->n_members; i++)
    for (guint plane = 0; plane < FK_MAX_PLANES; plane++)
      slice.held[i][plane] = NO_ROWS;
  for (guint i = 1; i < self->n_members; i++) {
    add_loads (self, i - 1, &slice);
    cover (self, i, &slice);
  }
  return slice;
}

static guint count_slices (const Slicer *self, guint height)
{
  return (guint) fk_ceil_div (self->members[0].tiling->counts[FK_AXIS_Y], height);
}

typedef struct {
  guint height;
  double cost; /* These are the instructions of all slices. */
  gsize bytes;
  gsize held_rows[FK_MAX_PHASES][FK_MAX_PLANES];
} Trial;

static Trial try_height (const Slicer *self, guint height)
{
  Trial trial = { height };

  for (guint index = 0; index < count_slices (self, height); index++) {
    Slice slice = find_slice (self, height, index);
    for (guint i = 0; i < self->n_members; i++) {
      trial.cost += self->members[i].row_cost * count_in (slice.tiles[i]);
      for (guint plane = 0; plane < FK_MAX_PLANES; plane++) {
        gsize *rows = &trial.held_rows[i][plane];
        *rows = MAX (*rows, N_COPIES * (gsize) MAX (count_in (slice.held[i][plane]), 1));
      }
    }
  }
  for (guint i = 1; i < self->n_members; i++) {
    FkBuffer target = *get_target (self, i);
    memcpy (target.held_rows, trial.held_rows[i], sizeof target.held_rows);
    trial.bytes += fk_buffer_lay_out (&target, NULL, NULL);
  }
  return trial;
}

/* Of the fewest slices that fit, those are best whose ends meet the ends of other members' tiles.
 * Returns: a trial that is past @most_bytes if none fits */
static Trial fit (const Slicer *self, const Trial *whole, gsize most_bytes)
{
  Trial best = *whole;

  for (guint n = 0; n < FK_SLICE_TRIALS && best.bytes > most_bytes && best.height > 1; n++) {
    guint lower = (guint) MAX ((double) best.height * (double) most_bytes / (double) best.bytes, 1);
    guint count = MIN (count_slices (self, lower), FK_MOST_SLICES);
    best = try_height (self, (guint) fk_ceil_div (whole->height, count));
  }

  guint first = best.height, count = count_slices (self, first);
  for (guint height = first + 1; best.bytes <= most_bytes && height < first + FK_SLICE_TRIALS &&
       count_slices (self, height) == count;
       height++) {
    Trial other = try_height (self, height);
    best = other.bytes <= most_bytes && other.cost < best.cost ? other : best;
  }
  return best;
}

static FkSlice describe (const Slicer *self, guint index, const Slice *slice, guint copy)
{
  const Member *member = &self->members[index];
  FkSlice described = { slice->tiles[index] };

  for (guint s = 0; s < member->pass->n_slots; s++) {
    FkSlot slot = member->pass->slots[s];
    guint writer = find_writer (self, slot.buffer);
    if (writer == 0)
      continue;
    gsize skipped = get_target (self, writer)->held_rows[slot.plane] / N_COPIES * copy;
    described.first_rows[s] = slice->held[writer][slot.plane].first - (gint32) skipped;
  }
  return described;
}

static void adopt (Slicer *self, const Trial *trial)
{
  GPtrArray *passes = self->plan->passes;
  guint count = count_slices (self, trial->height), end = 0;

  g_ptr_array_find (passes, self->members[0].pass, &end);
  for (guint i = 0; i < self->n_members; i++) {
    FkPass *pass = self->members[i].pass;
    guint index = 0;

    pass->slices = g_new (FkSlice, count);
    pass->n_slices = count;
    pass->n_later_passes = i;
    if (i > 0)
      memcpy (get_target (self, i)->held_rows, trial->held_rows[i], sizeof trial->held_rows[i]);
    g_ptr_array_find (passes, pass, &index);
    g_ptr_array_insert (passes, (gint) (end - i), g_ptr_array_steal_index (passes, index));
  }
  for (guint index = 0; index < count; index++) {
    Slice slice = find_slice (self, trial->height, index);
    for (guint i = 0; i < self->n_members; i++)
      self->members[i].pass->slices[index] = describe (self, i, &slice, index % N_COPIES);
  }
}

static gsize get_budget (const Slicer *self)
{
  double share = (double) self->all_bytes / (double) MAX (self->largest_bytes, 1);
  return self->plan->schedule->slice_bytes ?: (gsize) (FK_GPU_SLICE_BYTES * share);
}

/* Neighbouring slices both compute their halo, so a tall halo gets more memory.
 * Returns: whether the members are now sliced */
static gboolean slice_members (Slicer *self)
{
  gboolean is_forced = self->plan->schedule->slice_bytes > 0;
  const Trial whole = try_height (self, self->members[0].tiling->counts[FK_AXIS_Y]);

  for (gsize most = get_budget (self); most < self->largest_bytes; most *= 2) {
    Trial trial = fit (self, &whole, most);
    if (trial.bytes <= most && trial.height < whole.height &&
        (is_forced || trial.cost <= whole.cost * (1 + FK_GPU_SLICE_HALO_SHARE))) {
      adopt (self, &trial);
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean can_be_sliced (const FkPass *pass)
{
  return pass->items == 1 && pass->n_counters == 0 && pass->persistent_blocks == 0 &&
      MAX (pass->width, pass->height) <= G_MAXUINT16;
}

static gboolean feeds_only_members (const Slicer *self, const FkPass *writer)
{
  const FkBuffer *target = fk_plan_get_buffer (self->plan, writer->target);
  guint n_users = 0, n_members = 0;

  if (target->role != FK_BUFFER_SCRATCH || target->is_whole)
    return FALSE;
  for (guint i = 0; i < self->plan->passes->len; i++)
    n_users += fk_pass_uses (self->plan->passes->pdata[i], writer->target);
  for (guint i = 0; i < self->n_members; i++)
    n_members += fk_pass_uses (self->members[i].pass, writer->target);
  return n_members > 0 && n_users == n_members + 1;
}

/* Returns: how many passes now take turns and end at number @index, which may be that one alone */
static guint slice_into (FkPlan *plan, guint index)
{
  if (!can_be_sliced (plan->passes->pdata[index]))
    return 1;

  g_autofree Slicer *self = g_new (Slicer, 1);

  *self = (Slicer){ plan, { { plan->passes->pdata[index] } }, 1 };
  for (guint i = index; i-- > 0 && self->n_members < FK_MAX_PHASES;) {
    FkPass *pass = plan->passes->pdata[i];
    if (!can_be_sliced (pass) || !feeds_only_members (self, pass))
      continue;
    gsize bytes = fk_buffer_lay_out (fk_plan_get_buffer (plan, pass->target), NULL, NULL);
    self->all_bytes += bytes;
    self->largest_bytes = MAX (self->largest_bytes, bytes);
    self->members[self->n_members++].pass = pass;
  }
  if (self->largest_bytes <= get_budget (self))
    return 1;

  for (guint i = 0; i < self->n_members; i++)
    prepare_member (plan, &self->members[i]);
  gboolean is_sliced = slice_members (self);
  for (guint i = 0; i < self->n_members; i++)
    clear_member (&self->members[i]);
  return is_sliced ? self->n_members : 1;
}

void fk_plan_slice_passes (FkPlan *plan)
{
  if (plan->schedule->target != FK_TARGET_GPU || plan->general ||
      plan->passes->len > FK_MOST_SLICED_PASSES)
    return;
  for (guint end = plan->passes->len; end > 1;)
    end -= slice_into (plan, end - 1);
}
