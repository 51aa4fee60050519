/* What it costs to read a window around each pixel, and stages that are any function of a small
 * one. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/window.h"

#include "plan/costs.h"
#include "stage/extension.h"
#include "stage/scratch.h"
#include "stage/taps.h"

/* Returns: how often a stage that is not kept computes each of its samples for such windows. Along
 * a row, a CPU's lanes share nothing. */
static double get_reuse (const FkStage *stage, const gint32 size[2])
{
  gint32 columns = stage->graph->schedule.target == FK_TARGET_GPU ? FK_SHARING_CELL : 1;

  return (double) (size[FK_AXIS_X] - 1 + columns) * (size[FK_AXIS_Y] - 1 + FK_SHARING_CELL) /
      (columns * FK_SHARING_CELL);
}

FkStage *fk_stage_share_window (FkStage *source, const gint32 size[2])
{
  guint taps = (guint) (size[0] * size[1]);

  if (taps == 1)
    return source;
  if ((source->work.reads > 1 || !source->work.is_linear || source->work.cost > FK_CHEAP_SOURCE) &&
      source->graph->schedule.scratch != FK_CHOICE_NEVER)
    return fk_stage_keep (source);
  return fk_stage_share (source, taps, get_reuse (source, size));
}

void fk_stage_count_window (FkStage *stage, const gint32 size[2])
{
  gint32 taps = size[0] * size[1];
  guint cost = stage->work.cost;

  fk_stage_count_taps (stage, taps);
  if (!fk_taps_are_looped (&(FkTaps){ .count = taps, .source = stage->source, .are_shared = TRUE }))
    stage->work.cost =
        MIN (stage->work.cost, (guint) (cost * get_reuse (stage, size)) + 4 * (guint) taps);
  stage->work.shares_rows |= size[FK_AXIS_Y] > 1;
}

typedef struct {
  FkStage stage;
  gint32 side;
  FkWindowFunc *func;
  gconstpointer data;
} Window;

static FkPixel sample_window (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Window *self = (const Window *) stage;
  FkValue samples[4][FK_MAX_WINDOW_SIDE * FK_MAX_WINDOW_SIDE];
  FkPixel pixel = { 0 };

  for (gint32 k = 0; k < self->side * self->side; k++) {
    FkPoint at = fk_point_move (lowering->b, point, FK_AXIS_X, k % self->side);
    FkPixel neighbour = fk_stage_sample (
        lowering, stage->source, group, fk_point_move (lowering->b, at, FK_AXIS_Y, k / self->side));
    for (guint c = 0; c < 4; c++)
      samples[c][k] = neighbour.v[c];
  }
  for (guint c = 0; c < stage->picture.channels; c++)
    pixel.v[c] = self->func (lowering, c, samples[c], self->data);
  return pixel;
}

FkStage *fk_stage_window (FkStage *source, gint32 side, const FkBorder *border, FkWindowFunc *func,
    gconstpointer data, guint cost)
{
  const gint32 size[] = { side, side };
  FkExtension extension = fk_extension_open (source, size, border, 0);
  Window *self = fk_stage_new_inner (
      fk_extension_trim (&extension, extension.stage), sizeof *self, sample_window, size);

  *self = (Window){ self->stage, side, func, data };
  fk_stage_count_window (&self->stage, size);
  self->stage.work.cost += cost * source->picture.channels;
  if (source->graph->schedule.target == FK_TARGET_GPU)
    fk_stage_ask_for_cell (&self->stage, source->picture.channels == 1 ? 16 : 8, 4);
  return fk_extension_close (&extension, &self->stage, 1);
}
