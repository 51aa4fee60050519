/* The type, the quantisation and the layout of a tensor that is written.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/tensors.h"

#include "format/type.h"
#include "stage/channels.h"
#include "stage/patchify.h"

typedef struct {
  double scale, zero;
} Quantisation;

gboolean fk_call_quantises (const FkCall *call)
{
  return fk_call_get (call, "scale")->is_given || fk_call_get (call, "zero")->is_given;
}

/* These two round as ONNX's QuantizeLinear and DequantizeLinear do. */
static void quantise (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Quantisation *self = map->data;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue steps = fk_ir_round (b, fk_ir_div (b, pixel->v[c], fk_ir_float (b, self->scale)));
    pixel->v[c] = fk_ir_add (b, steps, fk_ir_float (b, self->zero));
  }
}

static void dequantise (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Quantisation *self = map->data;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue steps = fk_ir_sub (b, pixel->v[c], fk_ir_float (b, self->zero));
    pixel->v[c] = fk_ir_mul (b, steps, fk_ir_float (b, self->scale));
  }
}

static FkStage *map_quantised (const FkCall *call, FkStage *stage, FkMapFunc *func)
{
  if (!fk_call_quantises (call))
    return stage;

  Quantisation *self = fk_graph_alloc (stage->graph, sizeof *self);
  *self =
      (Quantisation){ fk_call_get (call, "scale")->number, fk_call_get (call, "zero")->integer };
  return fk_stage_map (stage, func, self, 4 * stage->picture.channels);
}

FkStage *fk_tensor_dequantise (const FkCall *call, FkStage *stage)
{
  return map_quantised (call, stage, dequantise);
}

static FkType choose_type (const FkCall *call)
{
  const FkArg *type = fk_call_get (call, "type");

  if (!type->is_given && call->previous && fk_call_is (call->previous, "cvt"))
    type = fk_call_get (call->previous, "type");
  return type->is_given ? type->type : FK_TYPE_FLOAT;
}

static gboolean check_quantisation (const FkCall *call, const FkTraits *traits, GError **error)
{
  const FkArg *type = fk_call_get (call, "type");
  gint32 zero = fk_call_get (call, "zero")->integer;

  if (traits->layout == FK_LAYOUT_VIDEO || !type->is_given || !fk_type_is_integer (type->type)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "scale= and zero= are for a tensor of integers; name one, as in "
        "write:chw,int8,scale=0.02,zero=-14");
  }
  double span = 1 << 8 * MIN (fk_type_get_bytes (type->type), 3);
  double least = type->type == FK_TYPE_UCHAR || type->type == FK_TYPE_USHORT ? 0 : -span / 2;
  if (zero < least || zero >= least + span) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "%s cannot hold the zero point %d; give one from %.0f to %.0f, or another type",
        fk_type_get_name (type->type), zero, least, least + span - 1);
  }
  return TRUE;
}

gboolean fk_tensor_check_write (const FkCall *call, const FkTraits *traits, GError **error)
{
  static const char *const for_patches[] = { "size", "merge", "frames", "order", "max" };
  gboolean has_patches = traits->layout == FK_LAYOUT_PATCHES;

  for (guint i = 0; !has_patches && i < G_N_ELEMENTS (for_patches); i++) {
    if (fk_call_get (call, for_patches[i])->is_given) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "only patches take \"%s\"; remove it, or write patches, as in write:patches,size=16",
          for_patches[i]);
    }
  }
  if (has_patches && !fk_call_get (call, "size")->is_given)
    return fk_fail (error, FK_ERROR_ARGUMENT, "patches need a size; write:patches,size=16");
  gint32 merge = fk_call_get (call, "merge")->integer;
  if (fk_call_get (call, "max")->integer % (merge * merge) != 0) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "max= would cut through merged patches; give a multiple of %d", merge * merge);
  }
  if (fk_call_get (call, "dither")->integer && traits->layout != FK_LAYOUT_VIDEO &&
      (fk_call_quantises (call) || !fk_type_is_integer (choose_type (call)))) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "\"dither\" is for video, or for integers without scale= and zero=; remove it, or name "
        "such a type, as in write:hwc,uchar");
  }
  return !fk_call_quantises (call) || check_quantisation (call, traits, error);
}

static gboolean follows_history (const FkCall *call)
{
  while (call && !fk_call_is (call, "history"))
    call = call->previous;
  return call != NULL;
}

static gboolean count_patches (
    const FkCall *call, const FkPatching *patching, FkShape *shape, GError **error)
{
  const FkArg *most = fk_call_get (call, "max");
  guint size = (guint) patching->size, multiple = size * (guint) patching->merge;

  if (shape->width % multiple != 0 || shape->height % multiple != 0) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the sides of the frame of %ux%u are not both multiples of %u; put resize:multiple=%u or "
        "pad:multiple=%u before it",
        shape->width, shape->height, multiple, multiple, multiple);
  }
  gint32 limit =
      most->is_given ? most->integer : FK_MAX_PATCH_GROUPS * patching->merge * patching->merge;
  shape->patches = shape->width / size * (shape->height / size);
  if (shape->patches > (guint) limit) {
    return fk_fail (error, most->is_given ? FK_ERROR_ARGUMENT : FK_ERROR_LIMIT,
        "the frame of %ux%u has %u patches, past the limit of %d; \"resize\" it first",
        shape->width, shape->height, shape->patches, limit);
  }
  shape->patches = most->is_given ? (guint) most->integer : shape->patches;
  return TRUE;
}

static FkSink *write_patches (
    FkContext *context, const FkCall *call, FkStage *stage, GError **error)
{
  FkShape *shape = &context->output.result.shape;
  const FkPatching patching = { fk_call_get (call, "size")->integer,
    fk_call_get (call, "merge")->integer, fk_call_get (call, "frames")->integer,
    follows_history (call), fk_call_get (call, "order")->integer,
    fk_call_get (call, "max")->is_given };

  if (!count_patches (call, &patching, shape, error))
    return NULL;
  shape->frames = (guint) patching.frames;
  shape->items = (guint) fk_patching_count_items (&patching, &stage->picture);
  shape->patch_values = shape->channels * shape->frames * (guint) (patching.size * patching.size);
  return fk_sink_new_patches (stage, &patching, shape, context->output_buffer);
}

FkStage *fk_tensor_write (FkContext *context, const FkCall *call, FkStage *stage, GError **error)
{
  guint channels = fk_call_get (call, "type")->channels;
  FkAppliedOutput *output = &context->output;
  FkShape *shape = &output->result.shape;

  if (channels)
    stage = fk_stage_with_channels (stage, channels);
  stage = map_quantised (call, fk_stage_to_channels (stage), quantise);
  /* A fine scale shows errors that whole levels would hide. */
  output->picture.white /= fk_call_get (call, "scale")->number;

  shape->layout = FK_LAYOUT_CHW + (FkLayout) fk_call_get (call, "layout")->integer;
  shape->type = choose_type (call);
  shape->channels = stage->picture.channels;
  shape->frames = shape->layout == FK_LAYOUT_CTHW ? (guint) stage->picture.items : 0;
  shape->items = shape->frames ? 1 : (guint) stage->picture.items;
  output->sink = shape->layout == FK_LAYOUT_PATCHES
      ? write_patches (context, call, stage, error)
      : fk_sink_new_tensor (stage, shape, context->output_buffer);
  return output->sink ? stage : NULL;
}
