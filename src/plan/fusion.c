/* Grows groups of passes from the last to the first, for as long as each addition pays.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/fusion.h"

#include <string.h>

#include "plan/costs.h"
#include "plan/cpu-tiles.h"
#include "plan/general.h"
#include "plan/gpu-tiles.h"
#include "plan/lower.h"

typedef struct {
  FkPlan *plan;
  FkTables *tables;
  guint *n_readers;          /* For each buffer, the passes that read it. */
  FkGpuEstimator *estimator; /* Only a GPU's plan for one size has this. */
} Fuser;

static gboolean reads (const FkPass *pass, guint buffer)
{
  return buffer != pass->target && fk_pass_uses (pass, buffer);
}

static guint *count_readers (const FkPlan *plan)
{
  guint *counts = g_new0 (guint, plan->buffers->len);

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    for (guint buffer = 0; buffer < plan->buffers->len; buffer++)
      counts[buffer] += reads (pass, buffer);
  }
  return counts;
}

static gboolean feeds_only (const Fuser *self, const FkPass *pass, const FkPassGroup *group)
{
  const FkBuffer *target = fk_plan_get_buffer (self->plan, pass->target);
  guint n_readers = 0;

  for (guint i = 0; i < group->n_members; i++)
    n_readers += reads (group->members[i].pass, pass->target);
  return target->role == FK_BUFFER_SCRATCH && !target->is_whole && !target->shuns_tiles &&
      n_readers > 0 && n_readers == self->n_readers[pass->target];
}

/* Rather than a tile's threads, the launch then checks the alignment for all phases. */
static void merge_alignments (FkPass *tiled, const FkMember *member)
{
  for (guint s = 0; s < member->pass->n_slots; s++) {
    guint8 *edge = &tiled->edge.alignment[member->slots[s]];
    guint8 *fast = &tiled->fast.alignment[member->slots[s]];
    *edge = MAX (*edge, member->pass->edge.alignment[s]);
    *fast = MAX (*fast, member->pass->fast.alignment[s]);
  }
}

static void adopt (Fuser *self, const FkPassGroup *group, FkTiling *tiling)
{
  FkPlan *plan = self->plan;
  FkPass *tiled = group->members[0].pass;

  for (guint i = 1; i < group->n_members; i++) {
    FkPass *phase = group->members[i].pass;
    guint index = 0;
    g_ptr_array_find (plan->passes, phase, &index);
    g_ptr_array_steal_index (plan->passes, index);
    g_array_index (plan->buffers, FkBuffer, phase->target).role = FK_BUFFER_TILE;
    merge_alignments (tiled, &group->members[i]);
  }
  memcpy (tiled->slots, group->slots, sizeof tiled->slots);
  tiled->n_slots = group->n_slots;
  tiled->tiling = tiling;
  fk_pass_note_loose_slots (tiled, plan->buffers);
  if (plan->general)
    return;
  tiling->table_offset_bytes = fk_tables_add_bytes (
      self->tables, tiling->ranges->data, tiling->ranges->len * sizeof (FkCellRange));
}

/* A group, with what it would take to stop after each of its members. */
typedef struct {
  FkPassGroup group;
  FkTileChoice chosen;
  double times[FK_MAX_PHASES];
} Growth;

static void clear_growth (Growth *growth)
{
  fk_tile_choice_set (&growth->chosen, NULL);
  fk_pass_group_clear (&growth->group);
}

static gboolean choose_tiles (const Fuser *self, const FkPassGroup *group, FkTileChoice *chosen)
{
  const FkSchedule *schedule = self->plan->schedule;

  if (self->plan->general)
    return fk_choose_general_tiles (self->plan, group, chosen);
  return self->estimator ? fk_choose_gpu_tiles (group, schedule, self->estimator, chosen)
                         : fk_choose_cpu_tiles (group, schedule, chosen);
}

static void note_member (const Fuser *self, Growth *growth)
{
  const FkPassGroup *group = &growth->group;

  if (!self->estimator)
    return;
  growth->times[group->n_members - 1] = group->n_members > 1
      ? growth->chosen.time
      : fk_estimate_gpu_pass (group->buffers, group->members[0].pass, self->estimator);
}

/* Adds to pass number @index what feeds it, for as long as that pays, up to @most members. */
static void grow (const Fuser *self, guint index, guint most, Growth *growth)
{
  const FkPlan *plan = self->plan;
  FkPassGroup *group = &growth->group, larger;

  growth->chosen = (FkTileChoice){ 0 };
  fk_pass_group_init (group, plan->buffers, plan->passes->pdata[index]);
  group->has_whole_rows = plan->schedule->target == FK_TARGET_CPU;
  note_member (self, growth);
  most = group->members[0].pass->n_counters > 0 ? 1 : most;
  for (guint i = index; i-- > 0 && group->n_members < most;) {
    FkPass *pass = plan->passes->pdata[i];
    if (!feeds_only (self, pass, group) || !fk_pass_group_add (group, pass, &larger))
      continue;
    if (choose_tiles (self, &larger, &growth->chosen)) {
      *group = larger;
      note_member (self, growth);
    } else {
      fk_pass_group_drop_last (&larger);
    }
  }
}

static void take_members (GPtrArray *taken, const FkPassGroup *group, guint count)
{
  for (guint i = 0; i < count; i++)
    g_ptr_array_add (taken, group->members[i].pass);
}

/* Returns: the time of all passes up to number @index, if @growth stops after @count members */
static double estimate_all (const Fuser *self, guint index, const Growth *growth, guint count)
{
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();
  g_autofree Growth *next = g_new (Growth, 1);
  double time = growth->times[count - 1];

  take_members (taken, &growth->group, count);
  while (index-- > 0) {
    if (g_ptr_array_find (taken, self->plan->passes->pdata[index], NULL))
      continue;
    grow (self, index, FK_MAX_PHASES, next);
    time += next->times[next->group.n_members - 1];
    take_members (taken, &next->group, next->group.n_members);
    clear_growth (next);
  }
  return time;
}

/* A group may do better to stop early, where the picture is small or the passes before make a good
 * group of their own. Returns: the members that @growth should keep, with the @time of all passes
 * up to number @index if it keeps those */
static guint choose_cut (const Fuser *self, guint index, const Growth *growth, double *time)
{
  guint best = growth->group.n_members;

  *time = estimate_all (self, index, growth, best);
  for (guint count = best - 1; count > 0; count--) {
    double shorter = estimate_all (self, index, growth, count);
    if (shorter * FK_GPU_PRICE_OF_FRAME < *time) {
      best = count;
      *time = shorter * FK_GPU_PRICE_OF_FRAME;
    }
  }
  return best;
}

static guint count_members (const Fuser *self, guint index, const Growth *growth)
{
  double time;

  return index > FK_MOST_RECUT_PASSES || self->plan->schedule->tiles != FK_CHOICE_AUTO ||
          growth->group.n_members == 1
      ? growth->group.n_members
      : choose_cut (self, index, growth, &time);
}

/* Returns: the new index of pass number @index, which moves down by the phases that it takes */
static guint fuse_into (Fuser *self, guint index)
{
  g_autofree Growth *growth = g_new (Growth, 1);
  const FkPassGroup *group = &growth->group;

  grow (self, index, FK_MAX_PHASES, growth);
  for (guint count = self->estimator ? count_members (self, index, growth) : 0; count > 0;
       count = group->n_members - 1) {
    if (count < group->n_members) {
      clear_growth (growth);
      grow (self, index, count, growth);
    }
    if (group->n_members == 1 ||
        fk_lay_out_gpu_tiles (group, self->plan->schedule, self->estimator, &growth->chosen))
      break;
  }
  if (growth->chosen.tiling) {
    adopt (self, group, g_steal_pointer (&growth->chosen.tiling));
    index -= group->n_members - 1;
  }
  clear_growth (growth);
  return index;
}

/* Trying a tile works out a body's ranges anew for each row of tiles. */
static gboolean is_quick_to_try (const FkPlan *plan)
{
  double instructions = 0;

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    instructions += (double) pass->edge.ir->length * pass->height;
  }
  return plan->passes->len <= FK_MOST_FUSED_PASSES && instructions <= FK_FUSION_BUDGET;
}

double fk_plan_estimate_gpu_time (FkPlan *plan, FkGpuEstimator *estimator)
{
  g_autofree guint *n_readers = count_readers (plan);
  g_autofree Growth *growth = g_new (Growth, 1);
  const Fuser self = { plan, NULL, n_readers, estimator };
  guint last = plan->passes->len - 1;
  double time;

  grow (&self, last, FK_MAX_PHASES, growth);
  choose_cut (&self, last, growth, &time);
  clear_growth (growth);
  return time;
}

void fk_plan_fuse_passes (FkPlan *plan, FkTables *tables)
{
  if (plan->schedule->tiles == FK_CHOICE_NEVER || plan->passes->len < 2 || !is_quick_to_try (plan))
    return;

  g_autofree guint *n_readers = count_readers (plan);
  g_autoptr (FkGpuEstimator) estimator = plan->schedule->target == FK_TARGET_GPU && !plan->general
      ? fk_gpu_estimator_new (&plan->schedule->limits)
      : NULL;
  Fuser self = { plan, tables, n_readers, estimator };
  for (guint i = plan->passes->len; i-- > 1;)
    i = fuse_into (&self, i);
}
