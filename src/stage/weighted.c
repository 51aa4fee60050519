/* Weighted sums as floats, a patch at a time. In a loop, the samples that the next taps need stay
 * in its variables. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/weighted.h"

#include <math.h>
#include <string.h>

#include "plan/costs.h"
#include "stage/byte-products.h"
#include "stage/byte-sums.h"
#include "stage/extension.h"
#include "stage/scratch.h"
#include "stage/taps.h"

typedef struct {
  FkStage stage;
  gint32 size[2];
  FkAxis axis; /* The one that a loop walks along. */
  const FkScalar *weights;
  gboolean has_table;
  FkTable table;
  gboolean is_examined;
  const FkByteSums *byte_sums;
} Weighted;

static FkTable tabulate_weights (FkLowering *lowering, const Weighted *self)
{
  guint count = (guint) (self->size[0] * self->size[1]);
  g_autofree float *numbers = g_new (float, count);
  gboolean is_live = FALSE;

  for (guint k = 0; k < count; k++) {
    numbers[k] = (float) self->weights[k].value;
    is_live |= self->weights[k].lower != NULL;
  }
  if (!is_live) {
    GBytes *data =
        fk_graph_keep_bytes (self->stage.graph, g_bytes_new (numbers, count * sizeof *numbers));
    return fk_tables_add_data (lowering->tables, data, FK_IR_F32, sizeof *numbers, count);
  }

  FkLowering inner = fk_lowering_begin_table (lowering, count);
  FkBuilder *b = inner.b;
  FkValue entry = fk_ir_float (b, 0), index = fk_ir_coord (b, FK_AXIS_X);
  for (guint k = 0; k < count; k++) {
    FkValue is_this = fk_ir_ieq (b, index, fk_ir_int (b, (gint32) k));
    entry = fk_ir_select (b, is_this, fk_scalar_lower (&inner, &self->weights[k]), entry);
  }
  return fk_table_finish (lowering->tables, b, entry);
}

static FkValue get_weight (FkLowering *lowering, Weighted *self, FkValue k)
{
  gint32 index;

  if (fk_ir_get_int (lowering->b, k, &index))
    return fk_scalar_lower (lowering, &self->weights[index]);
  if (!self->has_table)
    self->table = tabulate_weights (lowering, self);
  self->has_table = TRUE;
  return fk_table_read (lowering->b, &self->table, k, fk_ir_int (lowering->b, 0));
}

static Weighted *get_stage (const FkPatch *patch)
{
  return (Weighted *) patch->stage;
}

static void hold (FkPatch *patch, gint32 line, gint32 i, const FkPixel *pixel)
{
  memcpy (fk_patch_get_values (patch, patch->lines + line, i), pixel->v,
      (gsize) patch->channels * sizeof (FkValue));
}

/* Adds @pixel, which is number @i of its line, to the sums of @line that read it. They have reached
 * line @k of the weights. */
static void add_pixel (FkPatch *patch, const FkPixel *pixel, gint32 i, gint32 line, FkValue k)
{
  FkBuilder *b = patch->lowering->b;
  gint32 taps = get_stage (patch)->size[1 - patch->axis];

  for (gint32 at = MAX (i + 1 - taps, 0); at <= MIN (i, patch->breadth - 1); at++) {
    FkValue weight =
        get_weight (patch->lowering, get_stage (patch), fk_ir_affine (b, k, taps, i - at));
    FkValue *sums = fk_patch_get_values (patch, line, at);
    for (gint32 c = 0; c < patch->channels; c++)
      sums[c] = fk_ir_fma (b, pixel->v[c], weight, sums[c]);
  }
}

/* Adds @count lines of taps from number @first on. */
static void add_taps (FkPatch *patch, FkValue first, gint32 count)
{
  FkBuilder *b = patch->lowering->b;
  gint32 pixels = patch->breadth + get_stage (patch)->size[1 - patch->axis] - 1;

  for (gint32 read = 0; count > 0 && read < count + patch->lines - 1; read++) {
    for (gint32 i = 0; i < pixels; i++) {
      FkPixel pixel = { 0 };

      if (read < patch->held_lines)
        memcpy (pixel.v, fk_patch_get_values (patch, patch->lines + read, i),
            (gsize) patch->channels * sizeof (FkValue));
      else
        pixel = fk_patch_load (patch, fk_ir_affine (b, first, 1, read), i);
      for (gint32 line = MAX (read + 1 - count, 0); line <= MIN (read, patch->lines - 1); line++)
        add_pixel (patch, &pixel, i, line, fk_ir_affine (b, first, 1, read - line));
      if (patch->held_lines > 0 && read >= count)
        hold (patch, read - count, i, &pixel);
    }
  }
}

static gboolean is_one_line (const Weighted *self)
{
  return self->size[1 - self->axis] == 1;
}

/* Returns: whether sums over bytes fit 16 bits, of which an instruction serves two */
static gboolean has_small_weights (const Weighted *self)
{
  double total = 0;

  for (const FkScalar *w = self->weights; w < self->weights + (gsize) self->size[0] * self->size[1];
       w++)
    total += w->lower || fmod (w->value, 1) != 0 ? INFINITY : fabs (w->value);
  return total * G_MAXUINT8 <= G_MAXUINT16;
}

static gint32 count_lines_per_iteration (const FkPatch *patch)
{
  const Weighted *self = get_stage (patch);

  if (!is_one_line (self))
    return 1;
  if (patch->lines * patch->breadth > 1)
    return CLAMP (patch->lines, 4, 8);
  return fk_stage_is_for_gpu (&self->stage) ? fk_taps_choose_step (self->size[self->axis]) : 1;
}

/* Returns: the lines of taps that an iteration takes, or zero if there is to be no loop */
static gint32 choose_step (const FkPatch *patch)
{
  const Weighted *self = get_stage (patch);
  const FkLowering *lowering = patch->lowering;
  FkChoice loops = self->stage.graph->schedule.loops;
  gint32 taps = self->size[0] * self->size[1], pixels = patch->lines * patch->breadth;
  gint32 step = count_lines_per_iteration (patch);
  gboolean is_rare = lowering->prefers_loops || (fk_stage_is_for_gpu (&self->stage) && pixels == 1);
  gint32 products = taps * pixels * patch->channels / (has_small_weights (self) ? 2 : 1);

  if (lowering->trial_depth > 0)
    return taps > FK_MOST_TRIAL_TAPS;
  if (loops == FK_CHOICE_NEVER && products <= FK_MOST_FORCED_PRODUCTS)
    return 0;
  if (self->size[self->axis] < 2 * step)
    return loops == FK_CHOICE_ALWAYS && taps > 1;
  /* Two iterations and what they leave over are hardly shorter than no loop. */
  if (loops == FK_CHOICE_ALWAYS ||
      (products > FK_MOST_UNROLLED_PRODUCTS && self->size[self->axis] >= 3 * step))
    return step;
  return is_rare && taps > FK_MOST_RARE_TAPS ? step : 0;
}

static void add_taps_in_loop (FkPatch *patch, gint32 step)
{
  FkBuilder *b = patch->lowering->b;
  gint32 count = get_stage (patch)->size[patch->axis];

  /* The neighbours along a row are a CPU's other lanes, for which a load is cheaper. */
  if (is_one_line (get_stage (patch)) &&
      (fk_stage_is_for_gpu (patch->stage) || patch->axis == FK_AXIS_Y))
    patch->held_lines = patch->lines - 1;
  for (gint32 k = 0; k < patch->held_lines * patch->breadth; k++) {
    FkPixel pixel = fk_patch_load (patch, fk_ir_int (b, k / patch->breadth), k % patch->breadth);
    hold (patch, k / patch->breadth, k % patch->breadth, &pixel);
  }

  fk_patch_begin_loop (patch, count / step);
  add_taps (patch, fk_ir_affine (b, patch->loop.index, step, 0), step);
  fk_ir_end_loop (b, &patch->loop);
  add_taps (patch, fk_ir_int (b, count - count % step), count % step);
}

static void sum_floats (FkPatch *patch, gint32 step)
{
  FkBuilder *b = patch->lowering->b;

  /* Adding -0 changes no number, so the first fma is a plain multiply. */
  for (guint i = 0; i < fk_patch_count_values (patch); i++)
    patch->loop.values[i] = fk_ir_float (b, -0.0);
  if (step > 0)
    add_taps_in_loop (patch, step);
  else
    add_taps (patch, fk_ir_int (b, 0), get_stage (patch)->size[patch->axis]);
}

static void sum_bytes (FkPatch *patch, gint32 step)
{
  fk_byte_sums_compute (get_stage (patch)->byte_sums, patch, 0, step > 0);
  for (guint i = 0; i < fk_patch_count_values (patch); i++)
    patch->loop.values[i] = fk_ir_to_float (patch->lowering->b, patch->loop.values[i]);
}

static FkPixel sample_weighted (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Weighted *self = (Weighted *) stage;
  FkPatch patch = fk_patch_find (lowering, stage, self->axis, point);
  gint32 step = choose_step (&patch), count = self->size[FK_AXIS_Y];
  /* A trial wants the range of the sums, which only floats show. */
  gboolean may_pair_rows = patch.lines > 1 && lowering->trial_depth == 0;

  if (may_pair_rows && !self->is_examined && self->axis == FK_AXIS_Y && is_one_line (self) &&
      !has_small_weights (self))
    self->byte_sums = fk_byte_sums_new (lowering, stage->source, self->weights, count, 0x1p24);
  self->is_examined |= may_pair_rows;
  if (may_pair_rows && self->byte_sums)
    sum_bytes (&patch, step);
  else
    sum_floats (&patch, step);
  return fk_patch_finish (&patch, point);
}

static gboolean expects_products (const Weighted *self)
{
  return fk_stage_may_multiply_bytes (&self->stage) && fk_stage_seems_bytes (self->stage.source) &&
      !self->weights->lower && fmod (self->weights->value, 1) == 0;
}

void fk_stage_ask_for_columns (FkStage *stage, gint32 taps, gboolean multiplies)
{
  guint channels = stage->picture.channels;

  if (!fk_stage_is_for_gpu (stage)) {
    fk_stage_ask_for_cell (stage, 0, taps <= 7 ? 8 : 4);
  } else if (multiplies && taps >= FK_GPU_FEWEST_PRODUCT_TAPS) {
    /* Samples of two bytes have twice the sums. */
    guint width = channels == 1 ? 8 : channels == 4 ? 2 : 4;
    fk_stage_ask_for_cell (stage, fk_stage_seems_bytes (stage->source) ? width : width / 2, 4);
    stage->work.needs_cell = TRUE;
  } else {
    fk_stage_ask_for_cell (stage, channels % 2 ? 4 : 2, channels > 2 || taps <= 5 ? 4 : 8);
  }
}

static void ask_for_cell (Weighted *self)
{
  guint channels = self->stage.picture.channels;
  gint32 taps = self->size[0] * self->size[1];

  if (self->axis == FK_AXIS_Y && is_one_line (self)) {
    fk_stage_ask_for_columns (&self->stage, taps, expects_products (self));
  } else if (!fk_stage_is_for_gpu (&self->stage)) {
    /* Along x, the other rows fill the time that each long sum waits for itself. */
    if (self->axis == FK_AXIS_Y || taps > 9)
      fk_stage_ask_for_cell (&self->stage, 0, taps <= 7 ? 8 : 4);
  } else if (self->size[FK_AXIS_Y] == 1) {
    /* A longer cell unpacks fewer pixels twice, and holds more sums in registers. */
    gboolean is_long = channels == 1 || (channels == 3 && taps >= 13);
    fk_stage_ask_for_cell (&self->stage, is_long ? 16 : 8, 1);
  } else {
    fk_stage_ask_for_cell (&self->stage, channels == 1 ? 8 : 4, taps <= 25 ? 4 : 2);
  }
}

FkStage *fk_stage_weigh (FkStage *source, const gint32 size[2], const FkScalar *weights)
{
  Weighted *self = fk_stage_new_inner (source, sizeof *self, sample_weighted, size);

  *self = (Weighted){ self->stage, { size[0], size[1] },
    size[FK_AXIS_Y] > 1 ? FK_AXIS_Y : FK_AXIS_X, weights };
  fk_stage_count_window (&self->stage, size);
  ask_for_cell (self);
  return &self->stage;
}
