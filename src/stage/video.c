/* Video frames as the start and as the end of a pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/access.h"
#include "ir/integers.h"
#include "stage/alpha.h"
#include "stage/channels.h"
#include "stage/dither.h"
#include "stage/fields.h"
#include "stage/remap.h"
#include "stage/resample.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/source.h"
#include "stage/yuv.h"

typedef struct {
  gint32 size[2], row_bytes[FK_MAX_PLANES], rows[FK_MAX_PLANES];
} FrameSizes;

typedef struct {
  FkStage stage;
  FkShape shape;
  FrameSizes sizes;
  guint buffer;
  FkReading reading;
} VideoSource;

typedef struct {
  FkSink sink;
  FkShape shape;
  gboolean dithers;
  FrameSizes sizes;
} VideoSink;

static FrameSizes measure_frame (const FkShape *shape)
{
  FrameSizes sizes = { { (gint32) shape->width, (gint32) shape->height } };
  FkPlaneSize planes[FK_MAX_PLANES];

  for (guint p = fk_shape_get_planes (shape, planes); p-- > 0;) {
    sizes.row_bytes[p] = (gint32) planes[p].row_bytes;
    sizes.rows[p] = (gint32) planes[p].rows;
  }
  return sizes;
}

static FkFrameSlots get_slots (
    FkLowering *lowering, const FkShape *shape, const FrameSizes *sizes, guint buffer)
{
  FkFrameSlots frame = { .shape = shape, .has_whole_blocks = lowering->has_whole_blocks };

  for (FkAxis axis = 0; axis < 2; axis++)
    frame.size[axis] = fk_size_get_count (lowering, &sizes->size[axis]);
  for (guint p = 0; p < shape->format->n_planes; p++) {
    frame.slots[p] = fk_lowering_get_slot (lowering, buffer, p);
    frame.row_bytes[p] = fk_size_get_offset (lowering, &sizes->row_bytes[p]);
    frame.rows[p] = fk_size_get_count (lowering, &sizes->rows[p]);
  }
  return frame;
}

static guint get_depth (const VideoSource *self, guint component)
{
  guint depth = self->shape.format->components[component].depth;
  return self->reading.bits ? MIN (self->reading.bits, depth) : depth;
}

static FkCoding get_coding (const VideoSource *self, guint component)
{
  return fk_coding_get (
      self->shape.format, component, get_depth (self, component), self->shape.colorimetry.range);
}

static FkValue decode (FkBuilder *b, const VideoSource *self, guint component, FkValue code)
{
  FkCoding coding = get_coding (self, component);
  gint32 whole = (gint32) coding.zero;

  code = fk_ir_affine (b, fk_ir_field (b, code, 0, get_depth (self, component)), 1, -whole);
  FkValue value = fk_ir_sub (b, fk_ir_to_float (b, code), fk_ir_float (b, coding.zero - whole));
  if (self->shape.format->model == FK_MODEL_YUV && component != FK_ALPHA)
    return value;
  value = fk_ir_scale (b, value, self->reading.white / coding.span);
  return self->reading.keeps_headroom ? value : fk_ir_clamp (b, value, 0, self->reading.white);
}

static FkPixel sample_video (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const VideoSource *self = (const VideoSource *) stage;
  FkFrameSlots frame = get_slots (lowering, &self->shape, &self->sizes, self->buffer);
  FkPixel pixel = { 0 };

  if (fk_shape_has_one_field (&self->shape))
    point.at[FK_AXIS_Y] = fk_ir_floor_div (lowering->b, point.at[FK_AXIS_Y], 2);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    FkValue code =
        fk_format_load (lowering->b, &frame, c, point.at[FK_AXIS_X], point.at[FK_AXIS_Y]);
    pixel.v[c] = decode (lowering->b, self, c, code);
  }
  return pixel;
}

/* Positions count from the window's corner. */
static FkStage *apply_window (FkStage *frame, const FkRect *window)
{
  if (window->width == 0)
    return frame;
  const gint32 corner[] = { (gint32) window->x, (gint32) window->y };
  const gint32 size[] = { (gint32) window->width, (gint32) window->height };
  frame->picture.mapping.to_source[2] = -corner[0];
  frame->picture.mapping.to_source[5] = -corner[1];
  return fk_stage_crop (frame, corner, size);
}

FkStage *fk_stage_new_video (
    FkGraph *graph, const FkShape *shape, guint buffer, const FkReading *reading)
{
  const FkFormat *format = shape->format;
  VideoSource *self = fk_stage_new_root (graph, sizeof *self, sample_video);
  FkPicture *picture = &self->stage.picture;
  gboolean has_colour = format->model == FK_MODEL_RGB || format->model == FK_MODEL_YUV;

  self->shape = *shape;
  self->sizes = measure_frame (shape);
  self->buffer = buffer;
  self->reading = *reading;
  fk_stage_describe_input (&self->stage, shape, has_colour ? 3 : 1, reading->white);
  picture->has_alpha = format->has_alpha;
  picture->values.keeps_headroom = reading->keeps_headroom;
  picture->values.has_unpacked_input = format->model != FK_MODEL_RGB || format->n_planes > 1;
  if (format->model == FK_MODEL_YUV) {
    picture->space = FK_SPACE_YUV;
    picture->yuv.chroma = fk_grid_of_chroma (format, shape->chroma_site, picture->size);
    picture->yuv.repeats_chroma = reading->repeats_chroma;
    picture->yuv.luma_span = get_coding (self, 0).span;
    picture->yuv.chroma_span = get_coding (self, 1).span;
  } else if (format->model == FK_MODEL_BAYER) {
    picture->space = FK_SPACE_MOSAIC;
    picture->red[FK_AXIS_X] = format->red_x;
    picture->red[FK_AXIS_Y] = format->red_y;
  }

  self->stage.work.slots = format->n_planes;
  self->stage.work.pixel_bytes = fk_format_get_pixel_bytes (format);
  for (FkAxis axis = 0; axis < 2; axis++)
    self->stage.work.period[axis] = fk_format_get_block (format, axis);
  return apply_window (&self->stage, &shape->window);
}

typedef struct {
  FkLowering *lowering;
  const VideoSink *sink;
  FkValue item;
} Encoder;

static FkValue encode (guint component, FkValue x, FkValue y, gpointer data)
{
  const Encoder *encoder = data;
  const FkShape *shape = &encoder->sink->shape;
  FkStage *stage = encoder->sink->sink.stage;
  const FkPicture *picture = &stage->picture;
  FkBuilder *b = encoder->lowering->b;
  guint depth = shape->format->components[component].depth;
  FkCoding coding = fk_coding_get (shape->format, component, depth, shape->colorimetry.range);
  gboolean is_yuv = picture->space == FK_SPACE_YUV;
  gboolean is_chroma = is_yuv && (component == 1 || component == 2);

  if (component == FK_ALPHA && !picture->has_alpha)
    return fk_ir_int (b, (gint32) coding.span);
  double span = component == FK_ALPHA ? picture->alpha_white
      : is_chroma                     ? picture->yuv.chroma_span
      : is_yuv                        ? picture->yuv.luma_span
                                      : picture->white;
  FkPixel pixel = fk_stage_sample (encoder->lowering, stage,
      is_chroma ? FK_GROUP_CHROMA : FK_GROUP_MAIN, (FkPoint){ { x, y, encoder->item } });
  FkValue code = fk_ir_scale (b, pixel.v[component], coding.span / span);
  if (coding.zero != 0) {
    if (!is_yuv && !picture->values.keeps_headroom)
      code = fk_ir_clamp (b, code, 0, coding.span);
    code = fk_ir_add (b, code, fk_ir_float (b, coding.zero));
  }
  if (encoder->sink->dithers && component != FK_ALPHA)
    code = fk_ir_dither (b, code, x, y);
  return fk_ir_to_unsigned (b, code, depth);
}

static void store_video (FkLowering *lowering, const FkSink *sink, FkPoint point)
{
  Encoder encoder = { lowering, (const VideoSink *) sink, point.at[FK_AXIS_ITEM] };
  FkFrameSlots frame =
      get_slots (lowering, &encoder.sink->shape, &encoder.sink->sizes, sink->buffer);
  fk_format_store (lowering->b, &frame, point.at[FK_AXIS_X], point.at[FK_AXIS_Y], encode, &encoder);
}

static FkStage *resample_chroma (FkStage *source, const FkBorder *border, gpointer grid)
{
  return fk_stage_resample_chroma (source, grid);
}

/* The black of transparent pixels must not drain the colour of the others in their block. */
static FkStage *subsample (FkStage *stage, const FkFormat *format, FkGrid *grid)
{
  const FkPicture *picture = &stage->picture;
  const FkGridAxis *have = picture->yuv.chroma.axes, *want = grid->axes;

  if (!format->has_alpha || !picture->values.has_void_colours || picture->channels == 4 ||
      want[0].step * want[1].step <= have[0].step * have[1].step)
    return fk_stage_regrid (stage, grid);
  FkStage *converted = fk_stage_ask_to_convert (stage, grid);
  return converted ? converted
                   : fk_stage_weigh_by_alpha (stage, &(FkResampling){ resample_chroma, grid });
}

FkStage *fk_stage_convert_for_video (FkStage *stage, const FkShape *shape, gboolean dithers)
{
  const FkFormat *format = shape->format;
  gboolean is_yuv = stage->picture.space == FK_SPACE_YUV;

  if (format->model == FK_MODEL_GRAY)
    return is_yuv ? fk_stage_take_luma (stage)
                  : fk_stage_to_gray_codes (stage, format->components[0].depth);
  if (format->model == FK_MODEL_RGB)
    return fk_stage_to_colour (stage);

  if (!is_yuv || stage->picture.colorimetry.matrix != shape->colorimetry.matrix) {
    guint depth = format->components[0].depth;
    guint block = fk_format_get_block (format, FK_AXIS_X) * fk_format_get_block (format, FK_AXIS_Y);
    stage = fk_stage_bound (fk_stage_to_colour (stage), block);
    stage = (dithers ? fk_stage_to_yuv : fk_stage_to_yuv_codes) (stage, shape->colorimetry.matrix,
        fk_coding_get (format, 0, depth, shape->colorimetry.range).span,
        fk_coding_get (format, 1, depth, shape->colorimetry.range).span);
  }
  FkGrid grid = fk_grid_of_chroma (format, shape->chroma_site, stage->picture.size);
  return subsample (stage, format, &grid);
}

FkSink *fk_sink_new_video (FkStage *stage, const FkShape *shape, guint buffer, gboolean dithers)
{
  VideoSink *self = fk_graph_alloc (stage->graph, sizeof *self);

  stage = fk_stage_convert_for_video (stage, shape, dithers);
  if (fk_shape_has_one_field (shape))
    stage = fk_stage_take_single_field (stage);
  self->shape = *shape;
  self->dithers = dithers;
  self->sizes = measure_frame (shape);
  self->sink = (FkSink){ .stage = stage,
    .buffer = buffer,
    .pixel_bytes = fk_format_get_pixel_bytes (shape->format),
    .store = store_video };
  fk_sink_weigh (&self->sink, shape->format->n_planes);
  for (FkAxis axis = 0; axis < 2; axis++) {
    guint block = fk_format_get_block (shape->format, axis);
    self->sink.block[axis] = block;
    self->sink.blocks[axis] = (guint) fk_ceil_div (stage->picture.size[axis], block);
    self->sink.whole[axis] = (guint) stage->picture.size[axis] / block;
  }
  return &self->sink;
}
