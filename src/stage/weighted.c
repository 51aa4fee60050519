/* Weighted sums, a patch of neighbouring ones at a time: each sample is loaded once, and goes into
 * all the sums that need it. In a loop, the samples that the next taps need stay in its variables.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/weighted.h"

#include <math.h>
#include <string.h>

#include "plan/costs.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/taps.h"
#include "stage/window.h"

/* A trial unrolls up to this many taps, since a loop would hide the range of their sum. */
#define MAX_TRIAL_TAPS 81
#define BYTE_LINES_PER_ITERATION 6
#define MAX_HALF                                                                   \
  0x7f00 /* A word with this in its upper half is still a finite float in a table. \
          */

typedef struct {
  FkStage stage;
  gint32 size[2];
  FkAxis axis; /* The one that a loop walks along. */
  const FkScalar *weights;
  gboolean has_table;
  FkTable table;
  gboolean is_examined, sums_bytes;
  GBytes *pairs;
  gint32 least; /* If it sums bytes, each sample is a byte plus this. */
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

/* A line is a row or a column that lies across the stage's axis. The patch's sums have `lines` of
 * them, each of `breadth` pixels. */
typedef struct {
  FkLowering *lowering;
  Weighted *self;
  FkPoint corner;
  gint32 lines, breadth, channels;
  gint32 held_lines; /* Those of the source that are at hand when the next taps begin. */
  FkValue values[FK_MAX_CARRIES]; /* The sums and then the held samples, line by line. */
} Patch;

static FkValue *get_values (Patch *patch, gint32 line, gint32 i)
{
  return &patch->values[(gsize) ((line * patch->breadth + i) * patch->channels)];
}

static guint count_values (const Patch *patch)
{
  return (guint) ((patch->lines + patch->held_lines) * patch->breadth * patch->channels);
}

static FkPoint locate (const Patch *patch, FkValue line, gint32 i)
{
  FkBuilder *b = patch->lowering->b;
  FkAxis axis = patch->self->axis;
  FkPoint point = fk_point_move (b, patch->corner, 1 - axis, i);

  point.at[axis] = fk_ir_iadd (b, point.at[axis], line);
  return point;
}

static FkPixel load (const Patch *patch, FkValue line, gint32 i)
{
  return fk_stage_sample (
      patch->lowering, patch->self->stage.source, FK_GROUP_MAIN, locate (patch, line, i));
}

static void hold (Patch *patch, gint32 line, gint32 i, const FkPixel *pixel)
{
  memcpy (get_values (patch, patch->lines + line, i), pixel->v,
      (gsize) patch->channels * sizeof (FkValue));
}

/* Adds @pixel, which is number @i of its line, to the sums of @line that read it. They have reached
 * line @k of the weights. */
static void add_pixel (Patch *patch, const FkPixel *pixel, gint32 i, gint32 line, FkValue k)
{
  FkBuilder *b = patch->lowering->b;
  gint32 taps = patch->self->size[1 - patch->self->axis];

  for (gint32 at = MAX (i + 1 - taps, 0); at <= MIN (i, patch->breadth - 1); at++) {
    FkValue weight = get_weight (patch->lowering, patch->self, fk_ir_affine (b, k, taps, i - at));
    FkValue *sums = get_values (patch, line, at);
    for (gint32 c = 0; c < patch->channels; c++)
      sums[c] = fk_ir_fma (b, pixel->v[c], weight, sums[c]);
  }
}

/* Adds @count lines of taps from number @first on. */
static void add_taps (Patch *patch, FkValue first, gint32 count)
{
  FkBuilder *b = patch->lowering->b;
  gint32 pixels = patch->breadth + patch->self->size[1 - patch->self->axis] - 1;

  for (gint32 read = 0; count > 0 && read < count + patch->lines - 1; read++) {
    for (gint32 i = 0; i < pixels; i++) {
      FkPixel pixel = { 0 };

      if (read < patch->held_lines)
        memcpy (pixel.v, get_values (patch, patch->lines + read, i),
            (gsize) patch->channels * sizeof (FkValue));
      else
        pixel = load (patch, fk_ir_affine (b, first, 1, read), i);
      for (gint32 line = MAX (read + 1 - count, 0); line <= MIN (read, patch->lines - 1); line++)
        add_pixel (patch, &pixel, i, line, fk_ir_affine (b, first, 1, read - line));
      if (patch->held_lines > 0 && read >= count)
        hold (patch, read - count, i, &pixel);
    }
  }
}

static gboolean is_gpu (const Weighted *self)
{
  return self->stage.graph->schedule.target == FK_TARGET_GPU;
}

static gboolean is_one_line (const Weighted *self)
{
  return self->size[1 - self->axis] == 1;
}

/* Returns: the sum of the weights' sizes if each is a whole number of 16 bits; else infinity */
static double measure_whole_weights (const Weighted *self)
{
  double total = 0;

  for (const FkScalar *w = self->weights; w < self->weights + self->size[0] * self->size[1]; w++)
    total += w->lower || fmod (w->value, 1) != 0 || fabs (w->value) > MAX_HALF ? INFINITY
                                                                               : fabs (w->value);
  return total;
}

/* Their sums over bytes then fit 16 bits, of which an instruction serves two. */
static gboolean has_small_weights (const Weighted *self)
{
  return measure_whole_weights (self) * G_MAXUINT8 <= G_MAXUINT16;
}

/* Returns: the lines of taps that an iteration takes, or zero if there is to be no loop */
static gint32 choose_step (const Patch *patch)
{
  const Weighted *self = patch->self;
  const FkLowering *lowering = patch->lowering;
  FkChoice loops = self->stage.graph->schedule.loops;
  gint32 taps = self->size[0] * self->size[1], pixels = patch->lines * patch->breadth;
  gint32 step = !is_one_line (self) ? 1
      : pixels > 1                  ? CLAMP (patch->lines, 4, 8)
      : is_gpu (self)               ? fk_taps_choose_step (taps)
                                    : 1;
  gboolean is_rare = lowering->prefers_loops || (is_gpu (self) && pixels == 1);
  gint32 products = taps * pixels * patch->channels / (has_small_weights (self) ? 2 : 1);

  if (lowering->trial_depth > 0)
    return taps > MAX_TRIAL_TAPS;
  if (loops == FK_CHOICE_NEVER && products <= FK_MOST_FORCED_PRODUCTS)
    return 0;
  if (self->size[self->axis] < 2 * step)
    return loops == FK_CHOICE_ALWAYS && taps > 1;
  if (loops == FK_CHOICE_ALWAYS || products > FK_MOST_UNROLLED_PRODUCTS)
    return step;
  return is_rare && taps > FK_MOST_RARE_TAPS ? step : 0;
}

static void begin_loop (Patch *patch, FkLoop *loop, gint32 count)
{
  FkBuilder *b = patch->lowering->b;

  fk_ir_begin_loop (b, loop, fk_ir_int (b, count), patch->values, count_values (patch));
  memcpy (patch->values, loop->values, count_values (patch) * sizeof (FkValue));
}

static void end_loop (Patch *patch, FkLoop *loop)
{
  memcpy (loop->values, patch->values, count_values (patch) * sizeof (FkValue));
  fk_ir_end_loop (patch->lowering->b, loop);
  memcpy (patch->values, loop->values, count_values (patch) * sizeof (FkValue));
}

static void add_taps_in_loop (Patch *patch, gint32 step)
{
  FkBuilder *b = patch->lowering->b;
  gint32 count = patch->self->size[patch->self->axis];
  FkLoop loop;

  /* The neighbours along a row are a CPU's other lanes, for which a load is cheaper. */
  if (is_one_line (patch->self) && (is_gpu (patch->self) || patch->self->axis == FK_AXIS_Y))
    patch->held_lines = patch->lines - 1;
  for (gint32 k = 0; k < patch->held_lines * patch->breadth; k++) {
    FkPixel pixel = load (patch, fk_ir_int (b, k / patch->breadth), k % patch->breadth);
    hold (patch, k / patch->breadth, k % patch->breadth, &pixel);
  }

  begin_loop (patch, &loop, count / step);
  add_taps (patch, fk_ir_affine (b, loop.index, step, 0), step);
  end_loop (patch, &loop);
  add_taps (patch, fk_ir_int (b, count - count % step), count % step);
}

/* Returns: whether the sums along y are over bytes and exact, but too large for 16 bits */
static gboolean sums_bytes (FkLowering *lowering, Weighted *self)
{
  if (!self->is_examined && self->axis == FK_AXIS_Y && is_one_line (self) &&
      !has_small_weights (self) && measure_whole_weights (self) * G_MAXUINT8 < 0x1p24) {
    FkFacts facts = fk_element_choose (lowering, self->stage.source, FK_GROUP_MAIN).facts;
    self->sums_bytes = !facts.may_be_nan && facts.grain == 0 && facts.low >= -G_MAXUINT8 &&
        facts.high <= MIN (facts.low, 0) + G_MAXUINT8;
    self->least = self->sums_bytes ? (gint32) MIN (facts.low, 0) : 0;
  }
  self->is_examined = TRUE;
  return self->sums_bytes;
}

/* Returns: weights @k and @k + 1 as the halves of a word, with zeros beyond the ends */
static guint32 pair_weights (const Weighted *self, gint32 k)
{
  guint32 word = 0;

  for (gint32 half = 0; half < 2; half++)
    if (k + half >= 0 && k + half < self->size[FK_AXIS_Y])
      word |= (guint32) (guint16) (gint16) self->weights[k + half].value << 16 * half;
  return word;
}

static FkValue get_weight_pair (FkLowering *lowering, Weighted *self, FkValue k)
{
  FkBuilder *b = lowering->b;
  gint32 index, count = self->size[FK_AXIS_Y] + 2 * FK_MAX_STRIP;

  if (fk_ir_get_int (b, k, &index))
    return fk_ir_int (b, (gint32) pair_weights (self, index));
  if (!self->pairs) {
    guint32 *words = g_new (guint32, count);
    for (gint32 i = 0; i < count; i++)
      words[i] = pair_weights (self, i + 1 - FK_MAX_STRIP);
    self->pairs = fk_graph_keep_bytes (
        self->stage.graph, g_bytes_new_take (words, (gsize) count * sizeof *words));
  }
  FkTable table = fk_tables_add_data (
      lowering->tables, self->pairs, FK_IR_F32, sizeof (guint32), (guint) count);
  return fk_ir_to_bits (
      b, fk_table_read (b, &table, fk_ir_affine (b, k, 1, FK_MAX_STRIP - 1), fk_ir_int (b, 0)));
}

/* Adds @count lines of the source from number @first on, two at a time, to sums that are integers.
 */
static void add_byte_pairs (Patch *patch, FkValue first, gint32 count)
{
  FkBuilder *b = patch->lowering->b;

  for (gint32 k = 0; k < count / 2 * patch->breadth; k++) {
    gint32 read = k / patch->breadth * 2, i = k % patch->breadth;
    const FkPixel pixels[] = { load (patch, fk_ir_affine (b, first, 1, read), i),
      load (patch, fk_ir_affine (b, first, 1, read + 1), i) };

    for (gint32 c = 0; c < patch->channels; c++) {
      FkValue upper = fk_ir_affine (b, fk_ir_to_int (b, pixels[0].v[c]), 1, -patch->self->least);
      FkValue lower = fk_ir_affine (b, fk_ir_to_int (b, pixels[1].v[c]), 1, -patch->self->least);
      FkValue bytes = fk_ir_deposit (b, upper, lower, 8);

      for (gint32 line = 0; line < patch->lines; line++) {
        FkValue weights =
            get_weight_pair (patch->lowering, patch->self, fk_ir_affine (b, first, 1, read - line));
        FkValue *sum = &get_values (patch, line, i)[c];
        if (weights != fk_ir_int (b, 0))
          *sum = fk_ir_op (b, FK_OP_DOT_LOW, bytes, weights, *sum, 0);
      }
    }
  }
}

/* One instruction multiplies and adds two bytes. The patch has an even number of lines. */
static void sum_bytes (Patch *patch, gboolean loops)
{
  const Weighted *self = patch->self;
  FkBuilder *b = patch->lowering->b;
  gint32 reads = self->size[FK_AXIS_Y] + patch->lines - 1, done = 0, total = 0;

  for (gint32 k = 0; k < self->size[FK_AXIS_Y]; k++)
    total += (gint32) self->weights[k].value * self->least;
  for (guint i = 0; i < count_values (patch); i++)
    patch->values[i] = fk_ir_int (b, total);
  if (loops) {
    FkLoop loop;
    done = reads - reads % BYTE_LINES_PER_ITERATION;
    begin_loop (patch, &loop, reads / BYTE_LINES_PER_ITERATION);
    add_byte_pairs (
        patch, fk_ir_affine (b, loop.index, BYTE_LINES_PER_ITERATION, 0), BYTE_LINES_PER_ITERATION);
    end_loop (patch, &loop);
  }
  add_byte_pairs (patch, fk_ir_int (b, done), reads - done);
  for (guint i = 0; i < count_values (patch); i++)
    patch->values[i] = fk_ir_to_float (b, patch->values[i]);
}

static void sum_floats (Patch *patch, gint32 step)
{
  FkBuilder *b = patch->lowering->b;

  /* Adding -0 changes no number, so the first fma is a plain multiply. */
  for (guint i = 0; i < count_values (patch); i++)
    patch->values[i] = fk_ir_float (b, -0.0);
  if (step > 0)
    add_taps_in_loop (patch, step);
  else
    add_taps (patch, fk_ir_int (b, 0), patch->self->size[patch->self->axis]);
}

/* Returns: the patch around @point, as large as the cell and a loop's variables allow */
static Patch find_patch (FkLowering *lowering, Weighted *self, FkPoint point)
{
  Patch patch = { lowering, self, point, .channels = (gint32) self->stage.picture.channels };
  FkAxis axis = self->axis;
  FkStrip along = fk_strip_find (lowering->b, point.at[axis], axis == FK_AXIS_X ? FK_MAX_STRIP : 8);
  FkStrip across = fk_strip_find (lowering->b, point.at[1 - axis], FK_MAX_STRIP);

  while ((2 * along.count - 1) * across.count * patch.channels > FK_MAX_CARRIES)
    *(across.count > 4 || (across.count > 1 && axis == FK_AXIS_X) ? &across.count : &along.count) /=
        2;
  patch.lines = along.count;
  patch.breadth = across.count;
  patch.corner = fk_point_move (lowering->b, patch.corner, axis, -(along.phase % along.count));
  patch.corner =
      fk_point_move (lowering->b, patch.corner, 1 - axis, -(across.phase % across.count));
  return patch;
}

static FkPixel sample_weighted (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Weighted *self = (Weighted *) stage;
  FkBuilder *b = lowering->b;
  Patch patch = find_patch (lowering, self, point);
  gint32 step = choose_step (&patch);

  if (patch.lines > 1 && lowering->trial_depth == 0 && sums_bytes (lowering, self))
    sum_bytes (&patch, step > 0 && self->size[FK_AXIS_Y] > FK_MOST_UNROLLED_BYTE_TAPS);
  else
    sum_floats (&patch, step);

  FkPixel asked = { 0 };
  for (gint32 k = 0; k < patch.lines * patch.breadth; k++) {
    FkPoint at = locate (&patch, fk_ir_int (b, k / patch.breadth), k % patch.breadth);
    FkPixel pixel = { 0 };

    memcpy (pixel.v, get_values (&patch, 0, k), (gsize) patch.channels * sizeof (FkValue));
    if (memcmp (&at, &point, sizeof at) == 0)
      asked = pixel;
    else
      fk_lowering_remember (lowering, stage, group, at, pixel);
  }
  return asked;
}

static void ask_for_cell (Weighted *self)
{
  guint channels = self->stage.picture.channels;
  gint32 taps = self->size[0] * self->size[1];

  if (!is_gpu (self)) {
    /* Along x, the other rows fill the time that each long sum waits for itself. */
    if (self->axis == FK_AXIS_Y || taps > 9)
      fk_stage_ask_for_cell (&self->stage, 0, taps <= 7 ? 8 : 4);
  } else if (self->size[FK_AXIS_Y] == 1) {
    fk_stage_ask_for_cell (&self->stage, channels == 1 ? 16 : 8, 1);
  } else if (is_one_line (self)) {
    fk_stage_ask_for_cell (&self->stage, channels % 2 ? 4 : 2, channels > 2 || taps <= 5 ? 4 : 8);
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
