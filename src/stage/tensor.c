/* Tensors as the start and as the end of a pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/type.h"
#include "stage/sink.h"
#include "stage/sizes.h"
#include "stage/source.h"
#include "stage/words.h"

typedef struct {
  FkStage stage;
  FkShape shape;
  guint buffer;
} TensorSource;

typedef struct {
  FkSink sink;
  FkShape shape;
} TensorSink;

typedef struct {
  FkValue row, index;
} Address;

static Address locate (FkLowering *lowering, const FkShape *shape, FkPoint point, FkValue channel)
{
  FkBuilder *b = lowering->b;
  FkValue height = fk_size_get_count (lowering, (const gint32 *) &shape->height);
  FkValue layer = point.at[FK_AXIS_ITEM], index = point.at[FK_AXIS_X];
  FkValue *holds_channel = shape->layout == FK_LAYOUT_CHW ? &layer : &index;

  if (shape->layout == FK_LAYOUT_CTHW)
    layer = fk_ir_iadd (b, fk_ir_affine (b, channel, (gint32) shape->frames, 0), layer);
  else
    *holds_channel =
        fk_ir_iadd (b, fk_ir_affine (b, *holds_channel, (gint32) shape->channels, 0), channel);
  FkValue row = fk_ir_iadd (b, fk_ir_imul (b, layer, height), point.at[FK_AXIS_Y]);
  return (Address){ row, index };
}

static double get_pixel_bytes (const FkShape *shape)
{
  return fk_type_get_bytes (shape->type) * (shape->layout == FK_LAYOUT_HWC ? shape->channels : 1);
}

static FkPixel sample_tensor (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const TensorSource *self = (const TensorSource *) stage;
  FkBuilder *b = lowering->b;
  guint slot = fk_lowering_get_slot (lowering, self->buffer, 0);
  FkPixel pixel = { 0 };

  FkValue layer = fk_ir_floor_mod (b, point.at[FK_AXIS_ITEM], stage->picture.layers);
  point.at[FK_AXIS_ITEM] = fk_ir_floor_div (b, point.at[FK_AXIS_ITEM], stage->picture.layers);
  for (guint c = 0; c < stage->picture.channels; c++) {
    Address at = locate (lowering, &self->shape, point, fk_ir_affine (b, layer, 1, (gint32) c));
    pixel.v[c] = fk_type_load (b, self->shape.type, slot, at.row, at.index);
  }
  return pixel;
}

FkStage *fk_stage_new_tensor (FkGraph *graph, const FkShape *shape, guint buffer, double white)
{
  TensorSource *self = fk_stage_new_root (graph, sizeof *self, sample_tensor);

  self->shape = *shape;
  self->buffer = buffer;
  guint layers = shape->channels > 4 ? shape->channels : 1;
  fk_stage_describe_input (&self->stage, shape, shape->channels / layers, white);
  self->stage.picture.layers = (gint32) layers;
  self->stage.picture.items = (gint32) (shape->items * layers);
  self->stage.picture.has_alpha = self->stage.picture.made_alpha = shape->channels == 4;
  self->stage.work.pixel_bytes = get_pixel_bytes (shape);
  return &self->stage;
}

static void store_tensor (FkLowering *lowering, const FkSink *sink, FkPoint point)
{
  const FkShape *shape = &((const TensorSink *) sink)->shape;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, sink->stage, FK_GROUP_MAIN, point);
  guint slot = fk_lowering_get_slot (lowering, sink->buffer, 0);
  FkValue is_valid = fk_ir_bool (b, TRUE);

  if (sink->stage->picture.has_valid_count)
    is_valid =
        fk_ir_ilt (b, point.at[FK_AXIS_ITEM], fk_ir_param (b, FK_IR_I32, FK_WORD_VALID_ITEMS));

  for (guint c = 0; c < shape->channels; c++) {
    Address at = locate (lowering, shape, point, fk_ir_int (b, (gint32) c));
    fk_type_store (b, shape->type, slot, at.row, at.index, pixel.v[c], is_valid);
  }
}

FkSink *fk_sink_new_tensor (FkStage *stage, const FkShape *shape, guint buffer)
{
  TensorSink *self = fk_graph_alloc (stage->graph, sizeof *self);

  self->shape = *shape;
  self->sink = (FkSink){ .stage = stage,
    .buffer = buffer,
    .blocks = { shape->width, shape->height },
    .whole = { shape->width, shape->height },
    .block = { 1, 1 },
    .pixel_bytes = get_pixel_bytes (shape),
    .store = store_tensor };
  fk_sink_weigh (&self->sink, 1);
  return &self->sink;
}
