/* Neighbourhoods: small ones as any function, large ones as a sum or an extreme.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/window.h"

#include "stage/scratch.h"

/* The side of the cell in which neighbours are taken to share their samples. */
#define SHARING_CELL 4
/* Two stages of many taps are fused only up to this many reads. */
#define MAX_FUSED_READS 36

static double get_reuse (const gint32 size[2])
{
  return (double) (size[0] - 1 + SHARING_CELL) * (size[1] - 1 + SHARING_CELL) /
      (SHARING_CELL * SHARING_CELL);
}

FkStage *fk_stage_share_window (FkStage *source, const gint32 size[2])
{
  guint taps = (guint) (size[0] * size[1]);
  gboolean multiplies = source->work.reads > 1 && source->work.reads * taps > MAX_FUSED_READS;

  if (taps == 1)
    return source;
  if (multiplies && source->graph->schedule.scratch != FK_CHOICE_NEVER)
    return fk_stage_keep (source);
  return fk_stage_share (source, taps, get_reuse (size));
}

void fk_stage_count_window (FkStage *stage, const gint32 size[2])
{
  gint32 taps = size[0] * size[1];
  guint cost = stage->work.cost;

  fk_stage_count_taps (stage, taps);
  if (!fk_taps_are_looped (
          &(FkTaps){ .count = taps, .source = stage->source, .are_shared = TRUE })) {
    stage->work.cost = (guint) (cost * get_reuse (size)) + 4 * (guint) taps;
    stage->work.shares_rows |= size[FK_AXIS_Y] > 1;
  }
}

static guint get_channel_mask (const FkStage *stage)
{
  return (1u << stage->picture.channels) - 1;
}

static FkPixel sample_neighbour (FkLowering *lowering, const FkStage *stage, const FkBorder *border,
    const gint32 size[2], FkPoint point, FkValue k)
{
  FkBuilder *b = lowering->b;
  FkValue offsets[] = { k, fk_ir_int (b, 0) };

  if (size[FK_AXIS_Y] > 1) {
    offsets[FK_AXIS_X] = fk_ir_floor_mod (b, k, size[FK_AXIS_X]);
    offsets[FK_AXIS_Y] = fk_ir_floor_div (b, k, size[FK_AXIS_X]);
  }
  for (FkAxis axis = 0; axis < 2; axis++)
    point.at[axis] =
        fk_ir_affine (b, fk_ir_iadd (b, point.at[axis], offsets[axis]), 1, -(size[axis] / 2));
  return fk_border_sample (lowering, border, stage->source, FK_GROUP_MAIN, point);
}

typedef struct {
  FkStage stage;
  gint32 size[2];
  FkBorder border;
  FkWindowFunc *func;
  gconstpointer data;
} Window;

static FkPixel sample_window (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Window *self = (const Window *) stage;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkValue samples[4][FK_MAX_WINDOW_SIDE * FK_MAX_WINDOW_SIDE];

  for (gint32 k = 0; k < self->size[0] * self->size[1]; k++) {
    FkPixel neighbour = sample_neighbour (
        lowering, stage, &self->border, self->size, point, fk_ir_int (lowering->b, k));
    for (guint c = 0; c < 4; c++)
      samples[c][k] = neighbour.v[c];
  }
  FK_FOR_EACH_PLACE (c, get_channel_mask (stage))
    pixel.v[c] = self->func (lowering, c, samples[c], self->data);
  return pixel;
}

FkStage *fk_stage_window (FkStage *source, gint32 side, const FkBorder *border, FkWindowFunc *func,
    gconstpointer data, guint cost)
{
  const gint32 size[] = { side, side };
  Window *self =
      fk_stage_new (fk_stage_share_window (source, size), sizeof *self, sample_window, 0);

  *self = (Window){ self->stage, { side, side }, *border, func, data };
  fk_stage_count_window (&self->stage, size);
  self->stage.work.cost += cost * source->picture.channels;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}

typedef struct {
  FkStage stage;
  gint32 size[2];
  FkBorder border;
  FkCombine combine;
  const FkScalar *weights;
  gboolean has_table;
  FkTable table;
} Convolution;

typedef struct {
  Convolution *self;
  FkPoint point;
} Centre;

static FkTable tabulate_weights (FkLowering *lowering, const Convolution *self)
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

static FkValue get_weight (FkLowering *lowering, Convolution *self, FkValue k)
{
  gint32 index;

  if (!self->weights)
    return fk_ir_float (lowering->b, 1);
  if (fk_ir_get_int (lowering->b, k, &index))
    return fk_scalar_lower (lowering, &self->weights[index]);
  if (!self->has_table)
    self->table = tabulate_weights (lowering, self);
  self->has_table = TRUE;
  return fk_table_read (lowering->b, &self->table, k, fk_ir_int (lowering->b, 0));
}

static FkPixel sample_tap (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  const Centre *centre = data;
  Convolution *self = centre->self;

  *weight = get_weight (lowering, self, k);
  return sample_neighbour (lowering, &self->stage, &self->border, self->size, centre->point, k);
}

static FkPixel sample_convolution (
    FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Centre centre = { (Convolution *) stage, point };
  const Convolution *self = centre.self;
  const FkTaps taps = { self->combine, self->size[0] * self->size[1], get_channel_mask (stage),
    stage->source, TRUE };
  gboolean is_mean = self->combine == FK_COMBINE_SUM && !self->weights;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkPixel combined = fk_taps_combine (lowering, &taps, sample_tap, &centre);

  FK_FOR_EACH_PLACE (c, taps.mask)
    pixel.v[c] = fk_ir_scale (lowering->b, combined.v[c], is_mean ? 1.0 / taps.count : 1);
  return pixel;
}

static FkStage *build_convolution (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *weights)
{
  Convolution *self = fk_stage_new (source, sizeof *self, sample_convolution, 0);

  *self = (Convolution){ self->stage, { size[0], size[1] }, *border, combine, weights };
  fk_stage_count_window (&self->stage, size);
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}

FkStage *fk_stage_convolve (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *weights)
{
  return build_convolution (fk_stage_share_window (source, size), size, border, combine, weights);
}

/* The rows beyond a constant border have the fill's colour after the first step too, as long as its
 * weights add up to one. */
FkStage *fk_stage_convolve_apart (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *const weights[2])
{
  const gint32 across[] = { size[FK_AXIS_X], 1 }, down[] = { 1, size[FK_AXIS_Y] };
  FkStage *stage = build_convolution (
      fk_stage_share_window (source, size), across, border, combine, weights[FK_AXIS_X]);

  if (size[FK_AXIS_Y] > 1)
    stage = fk_stage_share (stage, (guint) size[FK_AXIS_Y], get_reuse (down));
  return build_convolution (stage, down, border, combine, weights[FK_AXIS_Y]);
}
