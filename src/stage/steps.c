/* A run of 255 is seven runs of 35 and two of 5; one of 35 is seven of 5. Neighbours along a row
 * share nothing within a step, which suits a CPU, whose lanes they are.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/steps.h"

#include "plan/costs.h"
#include "stage/extension.h"
#include "stage/scratch.h"

#define MAX_LEVELS 3
#define MAX_RADIX 8

/* Level 0 is the source, whose runs have one sample. Each further length is a multiple of the one
 * before. */
typedef struct {
  guint count;
  gint32 lengths[MAX_LEVELS];
  FkStage *stages[MAX_LEVELS];
} Levels;

/* Sets how many runs of each level make up one of @length. The runs of a minimum or a maximum may
 * overlap, so it needs only the longest. Returns: how many there are in all */
static gint32 count_parts (
    const Levels *levels, gint32 length, FkCombine combine, gint32 parts[MAX_LEVELS])
{
  gint32 total = 0;

  for (guint i = levels->count; i-- > 0;) {
    gint32 part = levels->lengths[i];
    parts[i] = combine == FK_COMBINE_SUM ? length / part : (length + part - 1) / part;
    length = MAX (length - parts[i] * part, 0);
    total += parts[i];
  }
  return total;
}

static Levels choose_levels (gint32 length, FkCombine combine)
{
  Levels best = { 1, { 1 } };
  gint32 least = length, parts[MAX_LEVELS];

  for (gint32 first = 2; first <= MAX_RADIX; first++) {
    for (gint32 second = 1; second <= MAX_RADIX && first * second < length; second++) {
      const Levels levels = { second > 1 ? 3 : 2, { 1, first, first * second } };
      gint32 cost = count_parts (&levels, length, combine, parts) + first + FK_STEP_LEVEL_COST +
          (second > 1 ? second + FK_STEP_LEVEL_COST : 0);
      if (cost < least) {
        least = cost;
        best = levels;
      }
    }
  }
  return best;
}

typedef struct {
  FkStage stage;
  Levels levels;
  gint32 length;
  FkCombine combine;
} Step;

static FkPixel sample_step (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Step *self = (const Step *) stage;
  FkBuilder *b = lowering->b;
  gint32 parts[MAX_LEVELS], done = 0;
  FkPixel total = { 0 };

  count_parts (&self->levels, self->length, self->combine, parts);
  for (guint i = self->levels.count; i-- > 0;) {
    for (gint32 k = 0; k < parts[i]; k++, done += self->levels.lengths[i]) {
      gint32 start = MIN (done, self->length - self->levels.lengths[i]);
      FkPixel part = fk_stage_sample (
          lowering, self->levels.stages[i], group, fk_point_move (b, point, FK_AXIS_X, start));
      total = fk_pixel_combine (b, self->combine, total, part);
    }
  }
  return total;
}

static FkStage *add_step (const Levels *levels, gint32 length, FkCombine combine)
{
  guint top = levels->count - 1;
  const gint32 size[] = { length - levels->lengths[top] + 1, 1 };
  Step *self = fk_stage_new_inner (levels->stages[top], sizeof *self, sample_step, size);
  gint32 parts[MAX_LEVELS];

  *self = (Step){ self->stage, *levels, length, combine };
  self->levels.stages[top] = self->stage.source;
  fk_stage_count_taps (&self->stage, count_parts (levels, length, combine, parts));
  for (guint i = 0; i < top; i++)
    self->stage.work.slots += parts[i] > 0 ? levels->stages[i]->work.slots : 0;
  return &self->stage;
}

FkStage *fk_stage_run_in_steps (FkStage *source, gint32 length, FkCombine combine)
{
  Levels levels = choose_levels (length, combine);
  guint count = levels.count;

  /* The last step may read every level, which must leave it enough slots. */
  levels.stages[0] = count > 1 && source->work.slots > FK_MAX_READ_SLOTS / MAX_LEVELS
      ? fk_stage_keep (source)
      : source;
  for (levels.count = 1; levels.count < count; levels.count++) {
    FkStage *step = add_step (&levels, levels.lengths[levels.count], combine);
    levels.stages[levels.count] = fk_stage_keep_step (step, MAX_RADIX);
  }
  return add_step (&levels, length, combine);
}
