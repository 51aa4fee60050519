/* The first and the last stage of every neighbourhood filter.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/extension.h"

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/convolve.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/taps.h"

typedef struct {
  FkStage stage;
  FkBorder border;
  gint32 margins[2]; /* On the left and at the top. */
  double nan;
  gboolean has_margins; /* The source has the border at its sides. */
} Extended;

static FkPixel sample_extended (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Extended *self = (const Extended *) stage;
  FkBuilder *b = lowering->b;

  for (FkAxis axis = 0; axis < 2; axis++)
    point = fk_point_move (b, point, axis, -self->margins[axis]);
  if (self->has_margins) {
    point.at[FK_AXIS_Y] = fk_border_confine (b, &self->border, point.at[FK_AXIS_Y],
        fk_ir_int (b, stage->source->picture.size[FK_AXIS_Y]));
  }

  FkPixel pixel = self->has_margins
      ? fk_stage_sample (lowering, stage->source, group, point)
      : fk_border_sample (lowering, &self->border, stage->source, group, point);
  for (guint c = 0; self->nan != 0 && c < stage->picture.channels; c++) {
    pixel.v[c] = fk_ir_op (b, self->nan > 0 ? FK_OP_FMIN : FK_OP_FMAX,
        fk_ir_add (b, pixel.v[c], fk_ir_float (b, 0)), fk_ir_float (b, self->nan), 0, 0);
  }
  return pixel;
}

/* Returns: how often a stage that is not kept computes each of its samples for such windows. Along
 * a row, a CPU's lanes share nothing. */
static double get_reuse (const FkStage *stage, const gint32 size[2])
{
  gint32 columns = stage->graph->costs->sharing_columns;

  return (double) (size[FK_AXIS_X] - 1 + columns) * (size[FK_AXIS_Y] - 1 + FK_SHARING_CELL) /
      (columns * FK_SHARING_CELL);
}

/* Returns: @source ready for a stage that reads a rectangle of @size around each pixel */
static FkStage *share_window (FkStage *source, const gint32 size[2])
{
  guint taps = (guint) (size[0] * size[1]);

  if (taps == 1)
    return source;
  gboolean is_costly =
      (source->work.reads > 1 || !source->work.is_linear || source->work.cost > FK_CHEAP_SOURCE) &&
      source->graph->schedule.scratch != FK_CHOICE_NEVER;
  return fk_stage_keep_if (source, taps,
      is_costly || fk_stage_is_worth_keeping (source, taps, get_reuse (source, size)));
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

static gint32 round_up (gint32 count)
{
  return (gint32) fk_ceil_div (count, FK_MAX_STRIP) * FK_MAX_STRIP;
}

static gboolean has_riding_alpha (const FkStage *stage)
{
  return stage->picture.has_alpha && stage->picture.channels < 4;
}

/* Returns: whether a row of @source is computed from a row of samples that lie side by side */
static gboolean follows_memory (const FkStage *source)
{
  const FkStage *root = source;

  while (root->source && !fk_stage_is_kept (root))
    root = root->source;
  if (root->picture.space == FK_SPACE_YUV)
    return source->picture.channels < 3 && root->work.slots > 1;
  return source->picture.channels == root->picture.channels;
}

/* A CPU computes the columns whose window reaches past the edge one by one. With a copy, all that
 * it does one by one is to copy the border. A copy also spares each tap its unpacking and its ops.
 */
static gboolean is_worth_copying (const FkStage *source, const gint32 size[2])
{
  const FkSchedule *schedule = &source->graph->schedule;
  return schedule->target == FK_TARGET_CPU && schedule->scratch == FK_CHOICE_AUTO &&
      (size[FK_AXIS_X] >= FK_NARROWEST_COPIED_WINDOW ||
          (size[FK_AXIS_X] > 1 &&
              (!follows_memory (source) || source->work.cost > FK_COSTLIEST_UNCOPIED_SOURCE)));
}

/* A kept picture needs no copy, and leaves the filter no edges, if it is kept with its border. A
 * small window has no loop over its rows, which would then pay for the border above and below.
 * Returns: whether *@source, which may be kept for this, has @columns of it on either side */
static gboolean give_margins (
    FkStage **source, const gint32 size[2], FkBorderKind border, gint32 columns)
{
  gboolean is_small = MAX (size[FK_AXIS_X], size[FK_AXIS_Y]) <= FK_MAX_SMALL_SIDE;

  if (size[FK_AXIS_X] == 1 || border == FK_BORDER_CONSTANT || border == FK_BORDER_WRAP ||
      !fk_stage_may_finish_rows (*source) ||
      !(fk_stage_is_kept (*source) || (is_small && is_worth_copying (*source, size))))
    return FALSE;

  FkStage *kept = *source;
  if (!fk_stage_is_kept (kept)) {
    kept = fk_stage_skip (kept, FK_AXIS_X, 0);
    kept->picture.has_alpha &= !has_riding_alpha (kept);
    kept = fk_stage_keep (kept);
  }
  if (!fk_stage_add_margins (
          kept, columns, border == FK_BORDER_REFLECT101, border != FK_BORDER_REPLICATE))
    return FALSE;
  *source = kept;
  return TRUE;
}

FkExtension fk_extension_open (
    FkStage *source, const gint32 size[2], const FkBorder *border, double nan)
{
  gint32 left = round_up (size[FK_AXIS_X] / 2);

  FkStage *original = source = share_window (source, size);
  gboolean has_margins = give_margins (&source, size, border->kind, left + FK_MAX_STRIP);
  Extended *self = fk_stage_new (source, sizeof *self, sample_extended, 0);
  FkPicture *picture = &self->stage.picture;
  *self = (Extended){ self->stage, *border, { left, size[FK_AXIS_Y] / 2 }, nan, has_margins };
  fk_border_set_reach (&self->border, source, (const gint32[]){ size[0] / 2, size[1] / 2 });
  picture->has_alpha &= !has_riding_alpha (source);
  picture->size[FK_AXIS_X] = round_up (picture->size[FK_AXIS_X]) + 2 * left;
  picture->size[FK_AXIS_Y] = round_up (picture->size[FK_AXIS_Y]) + round_up (size[FK_AXIS_Y] - 1);

  return (FkExtension){ original,
    !has_margins && is_worth_copying (source, size) ? fk_stage_keep (&self->stage) : &self->stage,
    left - size[FK_AXIS_X] / 2 };
}

typedef struct {
  FkStage stage;
  FkAxis axis;
  gint32 count;
} Skipped;

static FkPixel sample_skipped (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Skipped *self = (const Skipped *) stage;
  return fk_stage_sample (
      lowering, stage->source, group, fk_point_move (lowering->b, point, self->axis, self->count));
}

FkStage *fk_stage_skip (FkStage *source, FkAxis axis, gint32 count)
{
  Skipped *self = fk_stage_new (source, sizeof *self, sample_skipped, 0);

  *self = (Skipped){ self->stage, axis, count };
  self->stage.picture.size[axis] -= count;
  return &self->stage;
}

FkStage *fk_extension_trim (const FkExtension *extension, FkStage *stage)
{
  return fk_stage_skip (stage, FK_AXIS_X, extension->spare_columns);
}

typedef struct {
  FkStage stage;
  FkStage *original;
  double factor;
} Closed;

static FkPixel sample_closed (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Closed *self = (const Closed *) stage;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);

  for (guint c = 0; c < stage->picture.channels; c++)
    pixel.v[c] = fk_ir_scale (lowering->b, pixel.v[c], self->factor);
  if (has_riding_alpha (stage))
    pixel.v[FK_ALPHA] = fk_stage_sample (lowering, self->original, group, point).v[FK_ALPHA];
  return pixel;
}

typedef struct {
  FkStage stage;
  FkStage *kept;
} Offer;

static FkPixel sample_offer (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  lowering->has_filter = TRUE;
  return fk_stage_sample (
      lowering, lowering->keeps_filters ? ((Offer *) stage)->kept : stage->source, group, point);
}

/* Whether a CPU should keep a filter's result depends on the rest of the pass. One that is kept and
 * never read costs nothing. */
static FkStage *offer_to_keep (FkStage *filter)
{
  const FkSchedule *schedule = &filter->graph->schedule;
  if (schedule->target != FK_TARGET_CPU || schedule->scratch != FK_CHOICE_AUTO)
    return filter;

  FkStage *kept = fk_stage_keep (filter);
  Offer *self = fk_stage_new (filter, sizeof *self, sample_offer, 0);
  self->kept = kept;
  return &self->stage;
}

FkStage *fk_extension_close (const FkExtension *extension, FkStage *stage, double factor)
{
  const FkWork *original = &extension->source->work;
  gboolean is_free = stage->work.cost == original->cost;
  Closed *self = fk_stage_new (is_free ? stage : offer_to_keep (stage), sizeof *self, sample_closed,
      is_free ? FK_LEAST_FILTER_COST : 0);

  self->original = extension->source;
  self->factor = factor;
  self->stage.picture = extension->source->picture;
  self->stage.picture.values.changes_colours = TRUE;
  if (has_riding_alpha (&self->stage)) {
    self->stage.work.cost += original->cost / 4;
    self->stage.work.slots += original->slots;
  }
  return self->stage.work.slots > FK_MAX_READ_SLOTS ? fk_stage_keep (&self->stage) : &self->stage;
}

gpointer fk_stage_new_inner (
    FkStage *source, gsize bytes, FkSampleFunc *sample, const gint32 size[2])
{
  FkStage *stage = fk_stage_new (source, bytes, sample, 0);

  for (FkAxis axis = 0; axis < 2; axis++)
    stage->picture.size[axis] -= size[axis] - 1;
  return stage;
}

FkStage *fk_stage_keep_step (FkStage *source, gint32 taps)
{
  if (source->graph->schedule.scratch == FK_CHOICE_NEVER)
    return fk_stage_share (source, (guint) taps, taps);
  return fk_stage_keep_if (source, (guint) taps, TRUE);
}

FkStrip fk_strip_find (const FkBuilder *b, FkValue position, gint32 most)
{
  const FkFacts *facts = fk_builder_get_facts (b, position);
  gint32 count = (gint32) fk_alignment_of ((guint32) facts->scale, (guint) most);

  return (FkStrip){ count, facts->offset & (count - 1) };
}
