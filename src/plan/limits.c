/* Estimates a chain's whole cost, and refuses what is too much.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/limits.h"

#include "chain/message.h"
#include "plan/costs.h"
#include "plan/placement.h"
#include "stage/scratch.h"
#include "stage/word-grid.h"

/* That leaves 256 MiB to the compiler. */
#define MAX_OWN_BYTES (G_GUINT64_CONSTANT (1792) << 20)

/* A chain that is slow to plan is taken to need so many blocks of floats for its largest picture.
 */
#define LIKELY_BLOCKS 3

/* A table lies in its file's image, in the plan and on the device. */
#define COPIES_OF_A_TABLE 3

static gboolean check_bytes (guint64 bytes, GError **error)
{
  if (bytes <= MAX_OWN_BYTES)
    return TRUE;
  return fk_fail (error, FK_ERROR_LIMIT,
      "the chain would need up to %u MiB for the pictures between its ops, its history and its "
      "files, "
      "which is past the limit of %u MiB; make those smaller, or shrink the picture sooner",
      (guint) MIN (bytes >> 20, G_MAXUINT), (guint) (MAX_OWN_BYTES >> 20));
}

static void add_stage (FkEffort *effort, const FkStage *stage)
{
  const FkPicture *picture = &stage->picture;
  const FkStage *source = stage->source;
  const FkWordGrid *grid = fk_stage_as_word_grid (stage);

  effort->instructions += FK_PLANNING_STAGE_COST;
  if (fk_stage_is_kept (stage)) {
    guint64 samples = (guint64) picture->size[0] * (guint64) picture->size[1] *
        (guint64) picture->items * MIN (picture->channels + picture->has_alpha, 4);
    effort->instructions +=
        FK_PLANNING_PASS_COST + MIN (source->work.cost, FK_PLANNING_LONGEST_BODY);
    effort->largest_kept_bytes = MAX (effort->largest_kept_bytes, samples * sizeof (float));
  }
  if (grid) {
    effort->instructions +=
        FK_PLANNING_PASS_COST + MIN (stage->work.cost, FK_PLANNING_LONGEST_BODY);
    if (grid->counting)
      effort->instructions += FK_PLANNING_PASS_COST + FK_PLANNING_LONGEST_BODY / 2;
    return;
  }
  /* A filter that changes the size has its own weights for each pixel along that axis. */
  for (guint axis = 0; source && stage->work.reads > source->work.reads && axis < 2; axis++) {
    if (picture->size[axis] != source->picture.size[axis])
      effort->instructions += (guint) MAX (picture->size[axis], source->picture.size[axis]) /
          FK_PLANNING_WEIGHTS_PER_INSTRUCTION;
  }
}

gboolean fk_effort_add_stages (FkEffort *effort, const FkGraph *graph, GError **error)
{
  for (; effort->n_stages < graph->stages->len; effort->n_stages++)
    add_stage (effort, graph->stages->pdata[effort->n_stages]);

  if (effort->instructions > FK_PLANNING_BUDGET) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the ops up to here are past the limit of %d instructions for a chain; use fewer "
        "or smaller filters, or split the chain over several elements",
        FK_PLANNING_BUDGET);
  }
  return effort->instructions <= FK_QUICK_PLANNING ||
      check_bytes (LIKELY_BLOCKS * effort->largest_kept_bytes, error);
}

gboolean fk_effort_check_largest (const FkEffort *effort, GError **error)
{
  return effort->largest_kept_bytes / sizeof (float) <= MAX_OWN_BYTES ||
      check_bytes (effort->largest_kept_bytes, error);
}

static guint64 count_code_bytes (const FkIr *ir)
{
  return ir ? ir->length * (sizeof *ir->code + sizeof *ir->facts) : 0;
}

static guint64 count_own_bytes (const FkPlan *plan)
{
  g_autofree guint *homes = g_new (guint, plan->buffers->len);
  g_autofree gsize *block_bytes = g_new (gsize, plan->buffers->len);
  guint64 bytes = 0;

  for (guint block = fk_plan_share_scratch (plan, homes, block_bytes); block-- > 0;)
    bytes += block_bytes[block];
  for (guint i = 0; i < plan->buffers->len; i++) {
    const FkBuffer *buffer = fk_plan_get_buffer (plan, i);
    if (buffer->role == FK_BUFFER_TABLE)
      bytes += COPIES_OF_A_TABLE * (guint64) fk_buffer_lay_out (buffer, NULL, NULL);
    else if (buffer->role == FK_BUFFER_STATE || buffer->role == FK_BUFFER_FEED)
      bytes += fk_buffer_lay_out (buffer, NULL, NULL);
  }
  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    bytes += count_code_bytes (pass->edge.ir) + count_code_bytes (pass->fast.ir);
  }
  return bytes;
}

gboolean fk_plan_check_memory (const FkPlan *plan, GError **error)
{
  return check_bytes (count_own_bytes (plan), error);
}
