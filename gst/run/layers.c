/* Follows compositor's rules for the size of a pad and of the canvas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/layers.h"

#include "caps/parse.h"

gboolean fk_layers_prepare (FkSetup *setup, GError **error)
{
  const FkTraits *traits = fk_chain_get_traits (setup->given, 0);
  const char *fault = NULL;
  if (traits->uses_regions || traits->burns_overlays || fk_chain_count_outputs (setup->given) > 1) {
    fault = "a composition has no regions, overlays or attached tensors of its own; "
            "put that op in an fkfuse before or after it";
  } else if (setup->device->kernel_file) {
    fault = "a composition takes several kernels; unset the property \"kernel\"";
  } else if (setup->inputs->len > FK_MAX_LAYERS) {
    g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
        "%u pads are past the limit of %d for a composition; compose them in two steps",
        setup->inputs->len, FK_MAX_LAYERS);
    return FALSE;
  }
  if (fault)
    g_set_error_literal (error, FK_ERROR, FK_ERROR_ARGUMENT, fault);
  for (guint i = 0; !fault && i < setup->inputs->len; i++) {
    FkSetupInput *input = fk_setup_get_input (setup, i);
    FkChain *layer = fk_chain_new_layer (input->part, error);
    if (!layer)
      return fk_blame_pad (input->pad->pad, error);
    fk_chain_unref (input->part);
    input->part = layer;
  }
  return !fault;
}

static FkShape get_read_shape (const FkSetupInput *input)
{
  FkShape shape = fk_crop_get_kernel_shape (&input->shape);
  shape.has_geometry = FALSE;
  return shape;
}

gboolean fk_layers_bind (FkSetup *setup, GError **error)
{
  for (guint i = 0; i < setup->inputs->len; i++) {
    FkSetupInput *input = fk_setup_get_input (setup, i);
    const FkShape shape = get_read_shape (input);
    FkResult result;
    if (input->n_surfaces > 1) {
      g_set_error_literal (error, FK_ERROR, FK_ERROR_SHAPE,
          "each buffer is a batch of surfaces, which cannot be composed; put nvstreamdemux in "
          "front");
    }
    if (input->n_surfaces > 1 || !fk_chain_query (input->part, &shape, 1, NULL, &result, 1, error))
      return fk_blame_pad (input->pad->pad, error);
    input->own = result.shape;
  }
  fk_layers_follow_pads (setup);
  return TRUE;
}

/* The canvas has square pixels. A stretch that the pad's chain made of such ones is meant. */
static guint get_shown_width (const FkSetupInput *input)
{
  const FkShape *own = &input->own;
  if (input->shape.par_n == input->shape.par_d || !own->par_n || !own->par_d)
    return own->width;
  return (guint) CLAMP (
      gst_util_uint64_scale_round (own->width, own->par_n, own->par_d), 1, FK_MAX_SIDE);
}

FkLayer fk_setup_input_get_layer (const FkSetupInput *input)
{
  const FkPlacement *at = &input->placement;
  return (FkLayer){ (guint64) input->pad->n_flushes << 32 | input->pad->id, input->part,
    get_read_shape (input), .x = at->x, at->y,
    at->width > 0 ? (guint) at->width : get_shown_width (input),
    at->height > 0 ? (guint) at->height : input->own.height, at->alpha };
}

gboolean fk_layers_follow_pads (FkSetup *setup)
{
  gint64 reach[] = { 1, 1 };
  for (guint i = 0; i < setup->inputs->len; i++) {
    FkSetupInput *input = fk_setup_get_input (setup, i);
    const FkPlacement *at = &input->placement;
    input->placement = fk_input_pad_get_placement (input->pad);
    gint64 width = at->width > 0 ? at->width : (gint64) get_shown_width (input);
    gint64 height = at->height > 0 ? at->height : (gint64) input->own.height;
    reach[0] = MAX (reach[0], MAX (at->x, 0) + width);
    reach[1] = MAX (reach[1], MAX (at->y, 0) + height);
  }

  gboolean has_changed = FALSE;
  for (guint axis = 0; axis < 2; axis++) {
    guint side = (guint) MIN (reach[axis], FK_MAX_SIDE);
    has_changed |= setup->canvas.wanted[axis] != side;
    setup->canvas.wanted[axis] = side;
  }
  return has_changed;
}

/* Where the chain keeps the size, downstream may cut the canvas or extend it. */
static void ask_for_size (const FkSetup *setup, gint size[2])
{
  static const char *const names[] = { "width", "height" };
  const FkOutputPad *output = fk_setup_get_output (setup, 0);
  if (output->traits->sizing != FK_SIZING_SAME || output->traits->layout != FK_LAYOUT_VIDEO)
    return;

  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (output->pad, NULL);
  gint64 least = G_MAXINT64;
  const gint wanted[] = { size[0], size[1] };
  for (guint i = 0; i < gst_caps_get_size (taken); i++) {
    g_autoptr (GstStructure) fields = gst_structure_copy (gst_caps_get_structure (taken, i));
    gint near[] = { wanted[0], wanted[1] };
    for (guint axis = 0; axis < 2 && gst_structure_has_name (fields, FK_CAPS_VIDEO); axis++) {
      if (gst_structure_has_field (fields, names[axis]))
        gst_structure_fixate_field_nearest_int (fields, names[axis], wanted[axis]);
      gst_structure_get_int (fields, names[axis], &near[axis]);
    }
    gint64 distance = ABS ((gint64) near[0] - wanted[0]) + ABS ((gint64) near[1] - wanted[1]);
    if (distance < least && gst_structure_has_name (fields, FK_CAPS_VIDEO)) {
      least = distance;
      size[0] = near[0];
      size[1] = near[1];
    }
  }
}

/* Returns: the first pad that has colour, else the first */
static const FkSetupInput *find_model (const FkSetup *setup)
{
  for (guint i = 0; i < setup->inputs->len; i++)
    if (fk_format_get_model (fk_setup_get_input (setup, i)->own.format) != FK_MODEL_GRAY)
      return fk_setup_get_input (setup, i);
  return fk_setup_get_input (setup, 0);
}

static void describe_canvas (const FkSetup *setup, const FkShape *model, GstVideoInfo *info)
{
  const char *format = fk_format_get_name (model->format);
  gboolean is_yuv = fk_format_get_model (model->format) == FK_MODEL_YUV;
  gboolean lacks_alpha =
      setup->canvas.background == FK_BACKGROUND_TRANSPARENT && !fk_format_has_alpha (model->format);
  gint size[] = { (gint) setup->canvas.wanted[0], (gint) setup->canvas.wanted[1] };

  if (lacks_alpha && fk_format_get_depth (model->format) > 8)
    format = is_yuv ? "A444_10LE" : "RGBA64_LE";
  else if (lacks_alpha)
    format = is_yuv ? "AYUV" : "RGBA";
  ask_for_size (setup, size);
  gst_video_info_set_format (
      info, gst_video_format_from_string (format), (guint) size[0], (guint) size[1]);
  info->colorimetry.transfer = (GstVideoTransferFunction) model->colorimetry.transfer;
  info->colorimetry.primaries = (GstVideoColorPrimaries) model->colorimetry.primaries;
  if (is_yuv || !lacks_alpha) {
    info->colorimetry.range = (GstVideoColorRange) model->colorimetry.range;
    info->colorimetry.matrix = (GstVideoColorMatrix) model->colorimetry.matrix;
  }
}

GstCaps *fk_layers_choose_canvas (FkSetup *setup, GError **error)
{
  static const char *const kept_fields[] = { "chroma-site", FK_CAPS_HDR_FIELDS };
  const FkSetupInput *model = find_model (setup);
  FkMedia media;

  describe_canvas (setup, &model->own, &media.info);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&media.info);
  for (guint i = 0; i < G_N_ELEMENTS (kept_fields); i++) {
    const GValue *value =
        gst_structure_get_value (gst_caps_get_structure (model->caps, 0), kept_fields[i]);
    if (value && (i == 0 || fk_shape_is_hdr (&model->own)))
      gst_caps_set_value (caps, kept_fields[i], value);
  }
  /* The composition stays on the GPU if any pad is there. */
  for (guint i = setup->inputs->len; i-- > 0;) {
    const FkMemoryKind *kind = fk_setup_get_input (setup, i)->media.kind;
    if (kind->feature)
      gst_caps_set_features (caps, 0, gst_caps_features_new_single (kind->feature));
  }
  if (!fk_media_from_caps (&media, caps, FK_LAYOUT_VIDEO, error))
    return NULL;
  setup->canvas.shape = media.shape;
  setup->canvas.info = media.info;
  return g_steal_pointer (&caps);
}

gboolean fk_layers_fit_params (const FkSetup *setup, const FkParams *params, GError **error)
{
  for (guint i = 0; i < setup->inputs->len; i++) {
    const FkSetupInput *input = fk_setup_get_input (setup, i);
    const FkShape shape = get_read_shape (input);
    if (fk_chain_get_live_names (input->part)[0] &&
        !fk_chain_fit_params (input->part, &shape, 1, params, error))
      return fk_blame_pad (input->pad->pad, error);
  }

  const FkSetupInput *model = find_model (setup);
  FkShape canvas = model->own;
  canvas.width = setup->canvas.wanted[0];
  canvas.height = setup->canvas.wanted[1];
  return !fk_chain_get_live_names (setup->compiled)[0] ||
      !fk_chain_query (setup->compiled, &canvas, 1, NULL, &(FkResult){ 0 }, 1, NULL) ||
      fk_chain_fit_params (setup->compiled, &canvas, 1, params, error);
}
