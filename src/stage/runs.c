/* The runs of a strip have a core in common. Each adds a suffix of the samples before the core and
 * a prefix of those after it, which it shares with its neighbours, so it takes three operations
 * (van Herk, 1992; Gil and Werman, 1993). A long core is made of the totals of aligned blocks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/runs.h"

#include <math.h>
#include <string.h>

#include "plan/costs.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/scanned.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/sliding-sums.h"
#include "stage/steps.h"

/* The samples of a block. Where a run is longer, a sum that rounds always has strips of as many, so
 * that its order follows from its position and from no schedule. */
#define BLOCK 8
/* Along y, a core of more blocks than this is itself a run, over the blocks, and is kept. That
 * changes the order of sums, so it is the same on all targets. */
#define MAX_CORE_BLOCKS 7

/* The core of a strip as long as a block has `count` whole ones, from its sample `head` on. */
typedef struct {
  gint32 length, head, count;
  gboolean are_kept;
} Blocks;

typedef struct {
  FkStage stage;
  FkAxis axis;
  gint32 length;
  FkCombine combine;
  /* If the run is longer than a block, a core takes `n_parts` samples of `parts`: the totals of its
   * blocks, or one total of them all. */
  FkStage *parts;
  gint32 n_parts;
  Blocks blocks;
  FkStage *steps; /* If given, it serves sums that round. */
  gboolean is_examined, has_any_order;
  FkElement element; /* This describes the samples of a sum that has been examined. */
} Run;

static FkPixel get_neutral (FkBuilder *b, const Run *self)
{
  FkPixel pixel = { 0 };

  for (guint c = 0; c < self->stage.picture.channels; c++)
    pixel.v[c] = fk_ir_float (b, fk_combine_get_neutral (self->combine));
  return pixel;
}

/* Some samples of a stage, from `first` on along the run's axis. */
typedef struct {
  FkStage *stage;
  FkPoint first;
  FkValue count;
  gint32 direction; /* 1 or -1 */
} Stretch;

/* Returns: @total combined with @count samples of @stretch from number @first on */
static FkPixel add_samples (FkLowering *lowering, const Run *self, FkPixel total,
    const Stretch *stretch, FkValue first, gint32 count)
{
  FkBuilder *b = lowering->b;
  FkPoint point = stretch->first;
  FkValue last = fk_ir_affine (
      b, fk_stage_count_samples (lowering, stretch->stage, FK_GROUP_MAIN, self->axis), 1, -1);

  point.at[self->axis] =
      fk_ir_iadd (b, point.at[self->axis], fk_ir_affine (b, first, stretch->direction, 0));
  for (gint32 k = 0; k < count; k++) {
    FkPoint at = fk_point_move (b, point, self->axis, k * stretch->direction);
    /* Only what no result needs can lie past the end. */
    at.at[self->axis] = fk_ir_imin (b, at.at[self->axis], last);
    FkPixel sample = fk_stage_sample (lowering, stretch->stage, FK_GROUP_MAIN, at);
    FkPixel more = fk_pixel_combine (b, self->combine, total, sample);
    FkValue is_inside = fk_ir_ilt (b, fk_ir_affine (b, first, 1, k), stretch->count);
    for (guint c = 0; c < self->stage.picture.channels; c++)
      total.v[c] = fk_ir_select (b, is_inside, more.v[c], total.v[c]);
  }
  return total;
}

/* Returns: @total combined with each sample of @stretch in turn */
static FkPixel fold (
    FkLowering *lowering, const Run *self, FkPixel total, Stretch stretch, gboolean loops)
{
  FkBuilder *b = lowering->b;
  gsize channels = self->stage.picture.channels;
  gint32 most = (gint32) fk_builder_get_facts (b, stretch.count)->high, done = 0;
  gint32 step = fk_stage_is_for_gpu (&self->stage) ? fk_taps_choose_step (most) : 1;

  if (loops && most >= 2 * step) {
    FkLoop loop;

    fk_ir_begin_loop (b, &loop, fk_ir_int (b, most / step), total.v, (guint) channels);
    memcpy (total.v, loop.values, channels * sizeof (FkValue));
    total =
        add_samples (lowering, self, total, &stretch, fk_ir_affine (b, loop.index, step, 0), step);
    memcpy (loop.values, total.v, channels * sizeof (FkValue));
    fk_ir_end_loop (b, &loop);
    memcpy (total.v, loop.values, channels * sizeof (FkValue));
    done = most - most % step;
  }
  return add_samples (lowering, self, total, &stretch, fk_ir_int (b, done), most - done);
}

static Stretch get_stretch (FkBuilder *b, const Run *self, FkPoint point, gint32 from, gint32 count)
{
  return (Stretch){ self->stage.source, fk_point_move (b, point, self->axis, from),
    fk_ir_int (b, count), 1 };
}

static gboolean has_any_order (FkLowering *lowering, Run *self)
{
  if (!self->is_examined && self->combine == FK_COMBINE_SUM) {
    self->element = fk_element_choose (lowering, self->stage.source, FK_GROUP_MAIN);
    FkFacts facts = self->element.facts;
    self->has_any_order = !facts.may_be_nan &&
        ldexp (MAX (-facts.low, facts.high) * self->length, -facts.grain) <= 0x1p24;
  }
  self->is_examined = TRUE;
  return self->has_any_order || self->combine != FK_COMBINE_SUM;
}

/* A sample that is missing would spoil the sums after its window too. Sums that fit 16 bits do
 * better in pairs. */
static gboolean may_slide (FkLowering *lowering, Run *self)
{
  const FkFacts *facts = &self->element.facts;

  return self->axis == FK_AXIS_X && self->combine == FK_COMBINE_SUM && lowering->trial_depth == 0 &&
      has_any_order (lowering, self) && !facts->may_be_minus_zero &&
      !fk_stage_has_gaps (self->stage.source) &&
      (self->blocks.are_kept ||
          ldexp ((facts->high - facts->low) * self->length, -facts->grain) > G_MAXUINT16);
}

static FkPixel slide (FkLowering *lowering, const Run *self, FkPoint point, FkStrip strip)
{
  const FkSlidingSums sums = { self->stage.source, self->element, self->length,
    self->blocks.are_kept ? self->parts : NULL };

  return fk_sliding_sums_compute (&sums, lowering, point, strip);
}

static FkPixel sample_block (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Run *self = (Run *) stage;
  FkBuilder *b = lowering->b;

  point.at[self->axis] = fk_ir_affine (b, point.at[self->axis], self->length, 0);
  if (may_slide (lowering, self))
    return slide (lowering, self, point, (FkStrip){ self->length });
  return fold (
      lowering, self, get_neutral (b, self), get_stretch (b, self, point, 0, self->length), FALSE);
}

/* Returns: the total of what all runs of the strip of @count from @first on have */
static FkPixel find_core (
    FkLowering *lowering, const Run *self, FkPoint first, gint32 count, gboolean loops)
{
  FkBuilder *b = lowering->b;
  FkPixel core = get_neutral (b, self);
  gint32 done = count - 1;

  if (self->parts && count == self->blocks.length) {
    gint32 head = self->blocks.head;
    Stretch blocks = { self->parts, first, fk_ir_int (b, self->n_parts), 1 };
    blocks.first.at[self->axis] =
        fk_ir_affine (b, fk_ir_floor_div (b, first.at[self->axis], count), 1, head / count);
    core = fold (lowering, self, core, get_stretch (b, self, first, done, head - done), FALSE);
    core = fold (lowering, self, core, blocks, loops);
    done = head + self->blocks.count * count;
  }
  return fold (
      lowering, self, core, get_stretch (b, self, first, done, self->length - done), loops);
}

/* Returns: how many runs, of which the one at @position is one, are to share their core */
static gint32 choose_count (FkLowering *lowering, Run *self, FkValue position)
{
  if (!has_any_order (lowering, self))
    return self->parts ? BLOCK : 1;
  if (self->blocks.are_kept)
    return self->blocks.length;

  gint32 most = self->length > 3 ? BLOCK / 2 : BLOCK / 4;
  return fk_strip_find (lowering->b, position, self->parts ? BLOCK : most).count;
}

static FkPixel sample_run (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Run *self = (Run *) stage;
  FkBuilder *b = lowering->b;

  /* A trial wants the range of the result, which a loop would hide. */
  if (lowering->trial_depth > 0) {
    return fold (lowering, self, get_neutral (b, self),
        get_stretch (b, self, point, 0, self->length), FALSE);
  }
  if (self->steps && !has_any_order (lowering, self))
    return fk_stage_sample (lowering, self->steps, group, point);

  FkStrip strip = fk_strip_find (b, point.at[self->axis], FK_MAX_STRIP);
  if (strip.count >= BLOCK && may_slide (lowering, self))
    return slide (lowering, self, point, strip);

  gint32 count = choose_count (lowering, self, point.at[self->axis]);
  FkPoint first = point;
  first.at[self->axis] =
      fk_ir_affine (b, fk_ir_floor_div (b, point.at[self->axis], count), count, 0);

  /* A cell's runs share their work only where it is written out. */
  FkValue phase = fk_ir_floor_mod (b, point.at[self->axis], count);
  gboolean is_alone = count == 1 || !fk_ir_is_const (b, phase);
  gboolean loops = is_alone &&
      fk_choose (stage->graph->schedule.loops, self->length > BLOCK || lowering->prefers_loops);

  Stretch suffix = get_stretch (b, self, first, count - 2, 0);
  Stretch prefix = get_stretch (b, self, first, self->length, 0);
  suffix.count = fk_ir_affine (b, phase, -1, count - 1);
  suffix.direction = -1;
  prefix.count = phase;

  FkPixel total = find_core (lowering, self, first, count, loops);
  total = fold (lowering, self, total, suffix, loops);
  return fk_pixel_combine (
      b, self->combine, total, fold (lowering, self, get_neutral (b, self), prefix, loops));
}

static Run *new_run (
    FkStage *source, FkSampleFunc *sample, FkAxis axis, gint32 length, FkCombine combine)
{
  gint32 size[] = { 1, 1 };

  size[axis] = length;
  Run *self = fk_stage_new_inner (source, sizeof *self, sample, size);
  *self = (Run){ self->stage, axis, length, combine };
  fk_stage_count_taps (&self->stage, MIN (length, 2 * BLOCK));
  return self;
}

/* Two strips of bytes fit a thread's registers, and then share the rows of their cores. */
static gboolean has_two_strips (const FkStage *source, gint32 length, FkCombine combine)
{
  guint channels = source->picture.channels;
  gint32 longest = channels == 1                   ? FK_GPU_LONGEST_DIRECT_RUN
      : channels <= 3 && combine != FK_COMBINE_SUM ? FK_LONGEST_DIRECT_RUN
                                                   : 0;

  return fk_stage_is_for_gpu (source) && fk_stage_seems_bytes (source) &&
      length >= FK_GPU_SHORTEST_DOUBLED_RUN && length <= longest;
}

/* The blocks start where the core does, but those of sliding sums where the strip does. */
static Blocks choose_blocks (const FkStage *source, FkAxis axis, gint32 length, FkCombine combine)
{
  gboolean slides = axis == FK_AXIS_X && combine == FK_COMBINE_SUM;
  gboolean goes_far = axis == FK_AXIS_X ? slides : has_two_strips (source, length, combine);
  gint32 count = (length - (BLOCK - 1)) / BLOCK;
  gboolean are_kept = count > MAX_CORE_BLOCKS ||
      length > (goes_far ? FK_GPU_LONGEST_DIRECT_RUN : FK_LONGEST_DIRECT_RUN);

  return slides && are_kept
      ? (Blocks){ FK_SLIDING_BLOCK, FK_SLIDING_BLOCK, length / FK_SLIDING_BLOCK - 1, TRUE }
      : (Blocks){ BLOCK, BLOCK - 1, count, are_kept };
}

static gboolean has_one_part (FkAxis axis, Blocks blocks)
{
  return axis == FK_AXIS_Y && blocks.count > MAX_CORE_BLOCKS;
}

/* Each of a GPU's tiles would compute a whole window's worth of rows that it shares with others. */
static FkStage *keep_rows (FkStage *parts, Blocks blocks)
{
  FkStage *kept = fk_stage_keep (parts);

  if (fk_stage_is_for_gpu (parts) && blocks.count > FK_GPU_MOST_TILED_BLOCKS)
    fk_stage_shun_tiles (kept);
  return kept;
}

static FkStage *make_parts (FkStage *source, FkAxis axis, Blocks blocks, FkCombine combine)
{
  source = fk_stage_skip (source, axis, blocks.head % blocks.length);
  FkStage *totals = &new_run (source, sample_block, axis, blocks.length, combine)->stage;

  totals->picture.size[axis] = source->picture.size[axis] / blocks.length;
  if (fk_stage_is_for_gpu (source))
    fk_stage_ask_for_cell (totals, axis == FK_AXIS_X ? 1 : 4, 1);
  if (blocks.are_kept)
    totals = axis == FK_AXIS_X ? fk_stage_keep_in_words (totals) : keep_rows (totals, blocks);
  return has_one_part (axis, blocks)
      ? keep_rows (fk_stage_run (totals, axis, blocks.count, combine), blocks)
      : totals;
}

/* On a GPU a cell has an even number of runs of each phase, so that they pair up. */
static void ask_for_cell (Run *self)
{
  guint channels = self->stage.picture.channels, rows = self->length > 3 ? BLOCK : BLOCK / 2;

  self->stage.work.needs_cell |= self->axis == FK_AXIS_Y && self->parts;
  if (self->axis == FK_AXIS_X)
    fk_stage_ask_for_cell (&self->stage, self->parts ? 2 * BLOCK : BLOCK, channels == 3 ? 1 : 2);
  else if (has_two_strips (self->stage.source, self->length, self->combine))
    fk_stage_ask_for_cell (&self->stage, 4, 2 * BLOCK);
  else if (fk_stage_is_for_gpu (&self->stage))
    fk_stage_ask_for_cell (&self->stage, channels == 1 ? 8 : 4, rows);
  else
    fk_stage_ask_for_cell (&self->stage, 0, rows);
}

FkStage *fk_stage_run (FkStage *source, FkAxis axis, gint32 length, FkCombine combine)
{
  if (axis == FK_AXIS_X && !fk_stage_is_for_gpu (source)) {
    FkStage *run = fk_stage_run_in_steps (source, length, combine);
    return combine == FK_COMBINE_SUM ? fk_stage_run_by_scan (run, source, length) : run;
  }

  /* The stages that a stage reads come before it in the graph. */
  Blocks blocks = choose_blocks (source, axis, length, combine);
  FkStage *parts = length > BLOCK ? make_parts (source, axis, blocks, combine) : NULL;
  FkStage *steps = axis == FK_AXIS_X && combine == FK_COMBINE_SUM && length > BLOCK
      ? fk_stage_run_in_steps (source, length, combine)
      : NULL;
  Run *self = new_run (source, sample_run, axis, length, combine);

  self->parts = parts;
  self->blocks = blocks;
  self->n_parts = has_one_part (axis, blocks) ? 1 : blocks.count;
  self->steps = steps;
  self->stage.work.slots = MAX (self->stage.work.slots + 1, steps ? steps->work.slots : 0);
  self->stage.work.shares_rows |= axis == FK_AXIS_Y;
  ask_for_cell (self);
  return &self->stage;
}

typedef struct {
  FkStage stage; /* Its source is the run between the ends. */
  FkStage *samples;
  FkAxis axis;
  gint32 length;
  double inner, end;
} Ends;

static FkPixel sample_ends (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Ends *self = (const Ends *) stage;
  FkBuilder *b = lowering->b;
  FkPixel total = fk_stage_sample (lowering, stage->source, group, point);
  FkPixel first = fk_stage_sample (lowering, self->samples, group, point);
  FkPixel last = fk_stage_sample (
      lowering, self->samples, group, fk_point_move (b, point, self->axis, self->length - 1));

  for (guint c = 0; c < stage->picture.channels; c++) {
    FkValue ends = fk_ir_mul (b, fk_ir_add (b, first.v[c], last.v[c]), fk_ir_float (b, self->end));
    total.v[c] = fk_ir_fma (b, total.v[c], fk_ir_float (b, self->inner), ends);
  }
  return total;
}

FkStage *fk_stage_run_with_ends (
    FkStage *source, FkAxis axis, gint32 length, double inner, double end)
{
  if (source->work.slots > FK_MAX_READ_SLOTS / 4)
    source = fk_stage_keep (source);

  FkStage *run = fk_stage_run (fk_stage_skip (source, axis, 1), axis, length - 2, FK_COMBINE_SUM);
  Ends *self = fk_stage_new (run, sizeof *self, sample_ends, 2 * source->work.cost);
  *self = (Ends){ self->stage, source, axis, length, inner, end };
  self->stage.picture.size[axis]--;
  self->stage.work.slots += source->work.slots;
  return &self->stage;
}
