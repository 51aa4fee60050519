/* Words the errors for caps that do not fit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/refusal.h"

#include <string.h>

#include "caps/parse.h"

#define MAX_QUOTED_BYTES 300

char *fk_caps_quote (const GstCaps *caps)
{
  g_autofree char *text = gst_caps_to_string (caps);
  return g_strdup_printf (
      "%.*s%s", MAX_QUOTED_BYTES, text, strlen (text) > MAX_QUOTED_BYTES ? "..." : "");
}

static char *suggest_conversion (const GstCaps *caps)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  const GstCapsFeatures *features = gst_caps_get_features (caps, 0);
  if (fk_caps_name_feature (caps, FK_CUDA_FEATURE)) {
    return g_strdup_printf ("CUDA memory needs %s, and a format that libgstcuda has; or put "
                            "cudadownload in front",
        fk_cuda_get_lack () ?: "backend=cuda or ptx");
  }
  if (fk_caps_name_feature (caps, FK_NVMM_FEATURE)) {
    return g_strdup ("NVMM needs backend=cuda or ptx, and a format that gst-inspect-1.0 lists for "
                     "it; or put \"nvvideoconvert ! video/x-raw\" in front");
  }
  if (fk_caps_name_feature (caps, GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION))
    return g_strdup ("the frames come with overlays; start the chain with \"burn\" to show them");
  if (!gst_caps_features_is_equal (features, GST_CAPS_FEATURES_MEMORY_SYSTEM_MEMORY))
    return g_strdup ("put an element in front that gives plain system memory, such as gldownload");
  if (g_str_has_prefix (gst_structure_get_name (fields), "other/tensor"))
    return g_strdup ("give one tensor, as other/tensors,format=static,num_tensors=1");
  if (gst_structure_has_name (fields, FK_CAPS_VIDEO) ||
      gst_structure_has_name (fields, FK_CAPS_BAYER)) {
    return g_strdup ("check the fields against gst-inspect-1.0, letter case included, or put "
                     "videoconvert in front of a tiled or paletted format");
  }
  return g_strdup ("it is neither raw video nor a tensor; put a decoder in front");
}

GError *fk_caps_explain_unreadable (const GstCaps *caps, GstPad *pad)
{
  g_autofree char *quoted = fk_caps_quote (caps);
  g_autofree char *remedy = suggest_conversion (caps);
  return g_error_new (FK_ERROR, FK_ERROR_SHAPE, "the pad %s cannot read %s; %s", GST_PAD_NAME (pad),
      quoted, remedy);
}

/* Returns: (nullable): the first of @taken that would fit @offered but for the fields @names, with
 * only those fields */
static char *describe_clash (GstCaps *offered, GstCaps *taken, const char *const *names)
{
  g_autoptr (GstCaps) relaxed = gst_caps_copy (offered);
  for (guint i = 0; i < gst_caps_get_size (relaxed); i++) {
    for (const char *const *name = names; *name; name++)
      gst_structure_remove_field (gst_caps_get_structure (relaxed, i), *name);
  }
  g_autoptr (GstCaps) near = gst_caps_intersect_full (taken, relaxed, GST_CAPS_INTERSECT_FIRST);
  if (gst_caps_is_empty (near))
    return NULL;

  GString *text = g_string_new (NULL);
  for (guint side = 0; side < 2; side++) {
    g_string_append (text, side ? ", but downstream asks for" : "the chain gives");
    const GstStructure *fields = gst_caps_get_structure (side ? near : offered, 0);
    for (const char *const *name = names; *name; name++) {
      const GValue *value = gst_structure_get_value (fields, *name);
      g_autofree char *shown = value ? gst_value_serialize (value) : NULL;
      if (shown)
        g_string_append_printf (text, " %s=%.*s", *name, MAX_QUOTED_BYTES, shown);
    }
  }
  return g_string_free (text, FALSE);
}

static char *suggest_remedy (const FkCapsPath *path, const FkShape *natural, GstCaps *taken)
{
  gboolean writes_video = natural->layout == FK_LAYOUT_VIDEO;
  const char *kind =
      gst_caps_get_size (taken) ? gst_structure_get_name (gst_caps_get_structure (taken, 0)) : "";
  if (writes_video && g_str_equal (kind, FK_CAPS_TENSORS))
    return g_strdup ("end the chain with write:chw or write:hwc");
  if (!writes_video && g_str_equal (kind, FK_CAPS_VIDEO))
    return g_strdup ("end the chain with a plain write");
  if (natural->one_field && !fk_caps_name_feature (taken, GST_CAPS_FEATURE_FORMAT_INTERLACED))
    return g_strdup ("each buffer is one field, so add \"deinterlace\" to the chain");
  if (writes_video && path->items > 1 && !fk_caps_name_feature (taken, FK_NVMM_FEATURE))
    return g_strdup (
        "only NVMM and tensors hold a batch of surfaces, so put nvstreamdemux in front");
  if (fk_caps_name_feature (taken, FK_NVMM_FEATURE) && !path->kinds[1])
    return g_strdup ("NVMM needs backend=cuda or ptx");
  if (fk_caps_name_feature (taken, FK_CUDA_FEATURE) &&
      (!path->kinds[1] || path->kinds[1]->surfaces))
    return g_strconcat ("CUDA memory needs ", fk_cuda_get_lack () ?: "backend=cuda or ptx", NULL);
  return g_strdup ("change the chain's write, or the caps downstream");
}

void fk_caps_explain_clash (const FkCapsPath *path, const FkShape *natural, GstCaps *offered,
    GstCaps *taken, GError **error)
{
  static const struct {
    const char *names[4];
    const char *remedy;
  } clashes[] = {
    { { "width", "height", "pixel-aspect-ratio" },
        "add \"resize\" with no size to the chain, or change the caps downstream" },
    { { "types" }, "name that type in write, as in write:chw,half" },
    { { "framerate" }, "add a videorate element" },
    { { "interlace-mode" }, "add \"deinterlace\" to the chain, or an interlace element" },
    { { "field-order" }, "a flip:v, or a crop or pad by an odd number of rows, swaps the fields" },
  };
  for (guint i = 0; i < G_N_ELEMENTS (clashes); i++) {
    g_autofree char *clash = describe_clash (offered, taken, clashes[i].names);
    if (clash) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE, "%s; %s", clash, clashes[i].remedy);
      return;
    }
  }

  g_autofree char *quoted = fk_caps_quote (taken);
  g_autofree char *remedy = suggest_remedy (path, natural, taken);
  g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
      "the chain gives %ux%u %s, but downstream takes only %s; %s", natural->width, natural->height,
      natural->format ? fk_format_get_name (natural->format) : "tensors", quoted, remedy);
}
