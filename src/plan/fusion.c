/* Grows groups of passes from the last to the first, for as long as each addition pays.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/fusion.h"

#include <string.h>

#include "plan/costs.h"
#include "plan/cpu-tiles.h"
#include "plan/general.h"
#include "plan/gpu-tiles.h"

typedef struct {
  FkPlan *plan;
  FkTables *tables;
  guint *n_readers; /* For each buffer, the passes that read it. */
} Fuser;

static gboolean reads (const FkPass *pass, guint buffer)
{
  for (guint s = 0; buffer != pass->target && s < pass->n_slots; s++)
    if (pass->slots[s].buffer == buffer)
      return TRUE;
  return FALSE;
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
  return target->role == FK_BUFFER_SCRATCH && !target->is_whole && n_readers > 0 &&
      n_readers == self->n_readers[pass->target];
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
  if (plan->general)
    return;
  tiling->table_offset_bytes = fk_tables_add_bytes (
      self->tables, tiling->ranges->data, tiling->ranges->len * sizeof (FkCellRange));
}

/* Returns: the new index of pass number @index, which moves down by the phases that it takes */
static guint fuse_into (Fuser *self, guint index)
{
  const FkPlan *plan = self->plan;
  gboolean is_gpu = plan->schedule->target == FK_TARGET_GPU;
  FkTileChoice chosen = { 0 };
  FkPassGroup group, larger;

  fk_pass_group_init (&group, plan->buffers, plan->passes->pdata[index]);
  for (guint i = index; i-- > 0;) {
    FkPass *pass = plan->passes->pdata[i];
    if (!feeds_only (self, pass, &group) || !fk_pass_group_add (&group, pass, &larger))
      continue;
    if (plan->general ? fk_choose_general_tiles (plan, &larger, &chosen)
                      : (is_gpu ? fk_choose_gpu_tiles : fk_choose_cpu_tiles) (
                            &larger, plan->schedule, &chosen))
      group = larger;
    else
      fk_pass_group_drop_last (&larger);
  }
  if (chosen.tiling) {
    if (is_gpu && !plan->general)
      fk_lay_out_gpu_tiles (&group, &chosen);
    adopt (self, &group, chosen.tiling);
    index -= group.n_members - 1;
  }
  fk_pass_group_clear (&group);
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

void fk_plan_fuse_passes (FkPlan *plan, FkTables *tables)
{
  if (plan->schedule->tiles == FK_CHOICE_NEVER || plan->passes->len < 2 || !is_quick_to_try (plan))
    return;

  g_autofree guint *n_readers = count_readers (plan);
  Fuser self = { plan, tables, n_readers };
  for (guint i = plan->passes->len; i-- > 1;)
    if (((const FkPass *) plan->passes->pdata[i])->n_counters == 0)
      i = fuse_into (&self, i);
}
