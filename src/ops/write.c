/* The write op: the output's shape, and the sink that fills it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops/geometry.h"
#include "ops/goal.h"
#include "ops/orient.h"
#include "ops/table.h"
#include "ops/tensors.h"
#include "stage/channels.h"
#include "stage/dither.h"

static gboolean check_format (const FkArg *name, FkTraits *traits, GError **error)
{
  traits->format = fk_format_find (name->text);
  if (traits->format && traits->format->model == FK_MODEL_BAYER) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a Bayer format cannot be written; write a gray or a colour format");
  }
  if (traits->format)
    return TRUE;

  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_ptr_array_add (names, "chw");
  g_ptr_array_add (names, "hwc");
  g_ptr_array_add (names, "cthw");
  g_ptr_array_add (names, "patches");
  for (guint i = 0; fk_format_get (i); i++)
    if (fk_format_get (i)->model != FK_MODEL_BAYER)
      g_ptr_array_add (names, (gpointer) fk_format_get (i)->name);
  g_ptr_array_add (names, NULL);
  g_autofree char *remedy = fk_suggest (name->text, (const char *const *) names->pdata);
  return fk_fail (error, FK_ERROR_ARGUMENT, "unknown format \"%s\"; %s", name->text, remedy);
}

static gboolean check_write (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *layout = fk_call_get (call, "layout"), *type = fk_call_get (call, "type");
  const FkArg *format = fk_call_get (call, "format");

  if (format->is_given && layout->is_given && !fk_format_find (format->text)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "unknown type \"%s\"; use one of uchar, char, ushort, short, int, long, half, bfloat or "
        "float",
        format->text);
  }
  if (format->is_given && !check_format (format, traits, error))
    return FALSE;
  if (format->is_given && (layout->is_given || type->is_given)) {
    return fk_fail (error, FK_ERROR_ARGUMENT, "the format %s says all; remove the other argument",
        traits->format->name);
  }
  if (layout->is_given) {
    traits->layout = FK_LAYOUT_CHW + (FkLayout) layout->integer;
    traits->deinterlaces = TRUE;
  } else if (type->is_given && type->type != FK_TYPE_UCHAR && type->type != FK_TYPE_USHORT) {
    return fk_fail (error, FK_ERROR_ARGUMENT, "video cannot hold %s; for a tensor, write:hwc,%s",
        type->text, type->text);
  } else if (type->is_given) {
    traits->depth = 8 * fk_type_get_bytes (type->type);
  }
  traits->is_identity = !type->channels;
  if (traits->layout == FK_LAYOUT_CTHW && traits->batching != FK_BATCHING_HISTORY)
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a clip needs frames; put \"history\" before it, as in history:16|write:cthw");
  if (traits->layout == FK_LAYOUT_VIDEO && traits->batching != FK_BATCHING_NONE)
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "video cannot hold a batch; end the chain with write:chw or write:hwc, for a tensor");
  return fk_tensor_check_write (call, traits, error);
}

static gboolean has_depth (const FkFormat *format, guint depth)
{
  return depth == 0 || (fk_format_get_depth (format) > 8) == (depth > 8);
}

/* Returns: the usual format that is most like @model, and has more than 8 bits if it @is_deep */
static const FkFormat *find_similar_format (const FkFormat *model, gboolean is_deep)
{
  static const char *const names[] = { "GRAY8", "RGB", "RGBA", "GBR", "GBRA", "NV12", "I420",
    "A420", "YUY2", "NV16", "Y42B", "AYUV", "NV24", "Y444", "GRAY16_LE", "RGBA64_LE", "GBR_10LE",
    "P010_10LE", "I420_10LE", "A420_10LE", "I422_10LE", "A444_10LE", "Y444_10LE" };
  const FkFormat *best = model;
  guint best_score = 0;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    const FkFormat *format = fk_format_find (names[i]);
    guint score = 8 * (format->has_alpha == model->has_alpha) +
        2 * (format->chroma_step_x == model->chroma_step_x) +
        2 * (format->chroma_step_y == model->chroma_step_y) + (format->n_planes == model->n_planes);
    if (format->model == model->model && has_depth (format, is_deep ? 16 : 8) &&
        score > best_score) {
      best = format;
      best_score = score;
    }
  }
  return best;
}

/* SDR that was HDR needs no more than 8 bits, and HDR keeps more. */
static const FkFormat *choose_format (
    const FkFormat *input, const FkPicture *picture, guint depth, guint channels)
{
  gboolean needs_alpha = channels ? channels == 4 : picture->made_alpha;
  gboolean needs_colour = channels ? channels > 1 : picture->channels > 1;
  gboolean was_deep = input && fk_format_get_depth (input) > 8;

  if (was_deep && picture->values.is_tone_mapped && depth <= 8)
    input = find_similar_format (input, FALSE);
  else if (was_deep && fk_transfer_is_hdr (picture->colorimetry.transfer) && depth == 0)
    depth = 16;
  if (input && input->model != FK_MODEL_BAYER && has_depth (input, depth) &&
      (input->has_alpha || !needs_alpha) &&
      (input->model == FK_MODEL_GRAY ? !needs_colour : channels != 1))
    return input;
  if (depth && !needs_colour && !needs_alpha)
    return fk_format_find (depth > 8 ? "GRAY16_LE" : "GRAY8");
  if (depth > 8)
    return fk_format_find ("RGBA64_LE");
  return fk_format_find (needs_alpha || (depth && picture->has_alpha) ? "RGBA" : "RGB");
}

/* Returns: (nullable): the input's format; or a deeper one, if the output makes HDR of SDR */
static const FkFormat *get_model_format (const FkContext *context)
{
  const FkShape *input = context->input;
  gboolean becomes_hdr = fk_transfer_is_hdr (context->goal.transfer) &&
      !fk_transfer_is_hdr (input->colorimetry.transfer);

  if (becomes_hdr && input->format && fk_format_get_depth (input->format) <= 8)
    return find_similar_format (input->format, TRUE);
  return input->format;
}

static gboolean check_constrained_format (
    const FkFormat *required, const FkFormat *named, guint depth, GError **error)
{
  if (required->model == FK_MODEL_BAYER) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the output is to be %s, but Bayer formats cannot be written; ask for another",
        required->name);
  }
  if (named && required != named) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain writes %s, but the output is to be %s; make the two agree", named->name,
        required->name);
  }
  if (!has_depth (required, depth)) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "the chain writes %u bits, but the output is to be %s; make the two agree", depth,
        required->name);
  }
  return TRUE;
}

/* Where the output states no tags, YUV keeps the input's, and RGB that becomes YUV gets those that
 * players assume for its size. */
static void choose_colour (const FkContext *context, const FkPicture *picture, FkShape *shape)
{
  const FkFormat *input = context->input->format;
  const FkColorimetry *have = &picture->colorimetry,
                      *constraint = &context->constraint->colorimetry;
  gboolean is_yuv = shape->format->model == FK_MODEL_YUV;
  gboolean was_yuv = input && input->model == FK_MODEL_YUV;
  gboolean is_srgb = have->transfer == FK_TRANSFER_SRGB && have->primaries == FK_PRIMARIES_BT709;

  if (is_yuv == was_yuv) {
    shape->colorimetry = *have;
    shape->chroma_site = picture->chroma_site;
  } else if (!is_yuv || !is_srgb) {
    shape->colorimetry.transfer = have->transfer;
    shape->colorimetry.primaries = have->primaries;
    if (have->matrix > FK_MATRIX_RGB)
      shape->colorimetry.matrix = have->matrix;
    else if (have->primaries == FK_PRIMARIES_BT2020)
      shape->colorimetry.matrix = FK_MATRIX_BT2020;
  }
  if (context->goal.transfer)
    shape->colorimetry.transfer = context->goal.transfer;
  if (context->goal.primaries)
    shape->colorimetry.primaries = context->goal.primaries;
  if (constraint->range)
    shape->colorimetry.range = constraint->range;
  if (constraint->matrix > FK_MATRIX_RGB)
    shape->colorimetry.matrix = constraint->matrix;
  if (context->constraint->chroma_site)
    shape->chroma_site = context->constraint->chroma_site;
  fk_shape_complete_colour (shape);
}

static gboolean describe_video (
    FkContext *context, const FkCall *call, const FkPicture *picture, GError **error)
{
  const FkArg *type = fk_call_get (call, "type"), *name = fk_call_get (call, "format");
  const FkFormat *named = name->is_given ? fk_format_find (name->text) : NULL;
  guint depth = type->is_given ? 8 * fk_type_get_bytes (type->type) : 0;
  FkShape *shape = &context->output.result.shape;

  if (picture->items > 1) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "video cannot hold a batch of %d; end the chain with write:chw or write:hwc",
        picture->items);
  }
  shape->format = context->constraint->format;
  if (shape->format && !check_constrained_format (shape->format, named, depth, error))
    return FALSE;
  if (!shape->format) {
    shape->format =
        named ? named : choose_format (get_model_format (context), picture, depth, type->channels);
  }

  choose_colour (context, picture, shape);
  shape->par_n = (guint) picture->par_n;
  shape->par_d = (guint) picture->par_d;
  shape->interlaced = picture->interlaced;
  shape->bottom_first = picture->interlaced && picture->fields.bottom_first;
  shape->one_field = picture->interlaced && picture->fields.is_single;
  shape->peak_nits = picture->peak_nits;
  return TRUE;
}

static void describe_result (FkContext *context, const FkPicture *picture)
{
  const FkShape *input = context->input;
  FkResult *result = &context->output.result;

  result->shape.width = (guint) picture->size[0];
  result->shape.height = (guint) picture->size[1];
  result->shape.orientation = fk_picture_get_orientation (picture, input);
  result->is_gray = picture->channels == 1 && picture->space != FK_SPACE_MOSAIC;
  result->has_alpha = picture->made_alpha || (input->format && input->format->has_alpha);
  result->turns = picture->mapping.turns;
  result->changes_colours = picture->values.changes_colours;
  result->moves_live = picture->mapping.moves_live;
  context->output.picture = *picture;
  result->is_projective = picture->mapping.is_projective;
  result->moves_pixels =
      !fk_picture_lies_as (picture, input, FK_ORIENTATION_ROTATE_0) || picture->is_batch;
  memcpy (result->to_source, picture->mapping.to_source, sizeof result->to_source);
}

/* Returns: whether the output is the input as it came, but for what ops such as `overlay` cover */
static gboolean is_only_patched (const FkContext *context, const FkCall *call)
{
  const FkShape *output = &context->output.result.shape;
  FkShape input = *context->input;

  if (output->format != input.format)
    return FALSE;
  fk_shape_complete_colour (&input);
  if (memcmp (&output->colorimetry, &input.colorimetry, sizeof input.colorimetry) != 0)
    return FALSE;
  for (call = call->previous; !fk_call_is (call, "read"); call = call->previous)
    if (!fk_call_has_any (call, FK_EFFECT_PATCHES))
      return FALSE;
  return !fk_call_has_arguments (call);
}

static FkStage *apply_write (FkContext *context, const FkCall *call, FkStage *stage, GError **error)
{
  gboolean dithers = fk_call_get (call, "dither")->integer;

  if (fk_call_get (call, "layout")->is_given) {
    stage = fk_geometry_drop_fields (context, stage);
    stage = dithers ? fk_stage_dither (fk_stage_to_channels (stage)) : stage;
    describe_result (context, &stage->picture);
    context->output.is_only_patched = FALSE;
    return fk_tensor_write (context, call, stage, error);
  }

  stage = fk_goal_convert_output (context, stage);
  describe_result (context, &stage->picture);
  if (!describe_video (context, call, &stage->picture, error))
    return NULL;
  context->output.is_only_patched = is_only_patched (context, call);
  context->output.sink =
      fk_sink_new_video (stage, &context->output.result.shape, context->output_buffer, dithers);
  return stage;
}

#define COUNT(name, fallback, most_count)                                              \
  {                                                                                    \
    name, FK_PARAM_INTEGER, FK_PARAM_NAMED, fallback, .least = 1, .most = (most_count) \
  }

const FkOp fk_write_ops[] = {
  { { "write", "Write video, or a tensor if a layout is given", "write:NV12" },
      FK_PARAMS ({ "layout", FK_PARAM_CHOICE, FK_PARAM_OPTIONAL,
                     .choices = FK_CHOICES ("chw", "hwc", "cthw", "patches") },
          { "type", FK_PARAM_TYPE }, { "format", FK_PARAM_WORD }, FK_QUANTISING_PARAMS,
          COUNT ("size", NULL, FK_MAX_PATCH_SIDE), COUNT ("merge", "1", FK_MAX_MERGE),
          COUNT ("frames", "1", FK_MAX_PATCH_FRAMES),
          { "order", FK_PARAM_CHOICE, FK_PARAM_NAMED, .choices = FK_CHOICES ("chw", "hwc") },
          COUNT ("max", NULL, FK_MAX_PATCH_GROUPS),
          { "dither", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "false" }),
      check_write, apply_write, .effects = FK_EFFECT_STABLE },
  { { NULL } },
};
