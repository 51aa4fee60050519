/* Builds open caps for templates and queries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps.h"

#include <string.h>

#include "cuda-api.h"
#include "media.h"

/* Returns: whether libgstcuda's pool can allocate @name, which it cannot be asked */
static gboolean is_cuda_format (const char *name)
{
  static const char *const names[] = { "I420", "YV12", "NV12", "NV21", "P010_10LE", "P012_LE",
    "P016_LE", "I420_10LE", "I420_12LE", "Y444", "Y444_10LE", "Y444_12LE", "Y444_16LE", "BGRA",
    "RGBA", "RGBx", "BGRx", "ARGB", "ABGR", "RGB", "BGR", "BGR10A2_LE", "RGB10A2_LE", "Y42B",
    "I422_10LE", "I422_12LE", "YUY2", "UYVY", "RGBP", "BGRP", "GBR", "GBR_10LE", "GBR_12LE",
    "GBR_16LE", "GBRA", NULL };
  guint major, minor, micro, nano;
  gst_version (&major, &minor, &micro, &nano);
  return g_strv_contains (names, name) || (minor >= 26 && g_str_equal (name, "VUYA"));
}

static gboolean suits_traits (const FkFormat *format, const FkTraits *traits)
{
  if (!traits)
    return TRUE;
  if (traits->format)
    return format == traits->format;
  return traits->depth == 0 || (traits->depth > 8) == (fk_format_get_depth (format) > 8);
}

static void append (GstCaps *caps, GstStructure *fields, gboolean is_cuda)
{
  gst_structure_set (fields, "framerate", GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT, 1, NULL);
  gst_caps_append_structure_full (
      caps, fields, is_cuda ? gst_caps_features_new (FK_CUDA_FEATURE, NULL) : NULL);
}

static void append_video (GstCaps *caps, const char *kind, const FkTraits *traits, gboolean is_cuda)
{
  gboolean is_bayer = g_str_equal (kind, FK_CAPS_BAYER);
  g_auto (GValue) list = G_VALUE_INIT;
  g_value_init (&list, GST_TYPE_LIST);
  const FkFormat *format;
  for (guint i = 0; (format = fk_format_get (i)); i++) {
    const char *name = fk_format_get_name (format);
    gboolean is_known = is_bayer ? fk_format_get_model (format) == FK_MODEL_BAYER
                                 : gst_video_format_from_string (name) != GST_VIDEO_FORMAT_UNKNOWN;
    if (!is_known || !suits_traits (format, traits) || (is_cuda && !is_cuda_format (name)))
      continue;
    GValue value = G_VALUE_INIT;
    g_value_set_static_string (g_value_init (&value, G_TYPE_STRING), name);
    gst_value_list_append_and_take_value (&list, &value);
  }
  guint n_formats = gst_value_list_get_size (&list);
  if (n_formats == 0)
    return;

  GstStructure *fields = gst_structure_new_empty (kind);
  gst_structure_set_value (
      fields, "format", n_formats > 1 ? &list : gst_value_list_get_value (&list, 0));
  /* Sides beyond the limit are let in, so that they get an error that names it. */
  gst_structure_set (fields, "width", GST_TYPE_INT_RANGE, 1, G_MAXINT, "height", GST_TYPE_INT_RANGE,
      1, G_MAXINT, NULL);
  append (caps, fields, is_cuda);
}

static GstCaps *new_video_caps (
    GstPadDirection direction, const FkTraits *traits, gboolean with_cuda)
{
  GstCaps *caps = gst_caps_new_empty ();
  append_video (caps, FK_CAPS_VIDEO, traits, FALSE);
  if (with_cuda)
    append_video (caps, FK_CAPS_VIDEO, traits, TRUE);
  if (direction == GST_PAD_SINK)
    append_video (caps, FK_CAPS_BAYER, NULL, FALSE);
  return caps;
}

static GstCaps *new_tensor_caps (gboolean with_cuda)
{
  GstCaps *caps = gst_caps_new_empty ();
  GstStructure *fields = gst_structure_new (
      FK_CAPS_TENSORS, "format", G_TYPE_STRING, "static", "num_tensors", G_TYPE_INT, 1, NULL);
  append (caps, fields, FALSE);
  if (with_cuda)
    append (caps, gst_structure_copy (fields), TRUE);
  return caps;
}

GstCaps *fk_caps_new_template (GstPadDirection direction, gboolean with_cuda)
{
  GstCaps *caps = new_video_caps (direction, NULL, with_cuda);
  gst_caps_append (caps, new_tensor_caps (with_cuda));
  return caps;
}

void fk_element_class_add_template (
    GstElementClass *klass, const char *name, GstCaps *caps, GType pad_type)
{
  GstPadDirection direction = g_str_has_prefix (name, "src") ? GST_PAD_SRC : GST_PAD_SINK;
  GstPadPresence presence = strchr (name, '%') ? GST_PAD_REQUEST : GST_PAD_ALWAYS;
  g_autoptr (GstCaps) owned = caps ?: fk_caps_new_template (direction, !fk_cuda_get_lack ());
  GST_MINI_OBJECT_FLAG_SET (owned, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype (name, direction, presence, owned, pad_type));
}

gboolean fk_caps_is_cuda (const GstCaps *caps, guint index)
{
  const GstCapsFeatures *features = gst_caps_get_features (caps, index);
  return !gst_caps_features_is_any (features) &&
      gst_caps_features_contains (features, FK_CUDA_FEATURE);
}

gboolean fk_caps_ask_for_cuda (const GstCaps *caps)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (fk_caps_is_cuda (caps, i))
      return TRUE;
  }
  return FALSE;
}

char *fk_caps_quote (const GstCaps *caps)
{
  g_autofree char *text = gst_caps_to_string (caps);
  return g_strdup_printf (
      "%.*s%s", FK_MAX_QUOTED_BYTES, text, strlen (text) > FK_MAX_QUOTED_BYTES ? "..." : "");
}

gboolean fk_route_query (const FkRoute *route, const FkShape *input, const FkShape *wish,
    FkResult *result, GError **error)
{
  FkShape wishes[FK_MAX_OUTPUTS] = { 0 };
  FkResult results[FK_MAX_OUTPUTS];
  for (guint i = 0; route->chosen && i < route->output; i++)
    wishes[i] = route->chosen[i];
  if (wish)
    wishes[route->output] = *wish;
  if (!fk_chain_query (route->chain, route->inputs ?: input, MAX (route->n_inputs, 1), wishes,
          results, 1 + route->n_taps, error))
    return FALSE;
  *result = results[route->output];
  result->shape.items = route->items ?: result->shape.items;
  return TRUE;
}

static FkLayout get_layout (const FkRoute *route, GstPadDirection direction)
{
  if (direction == GST_PAD_SINK && route->inputs)
    return route->inputs[route->input].layout;
  return direction == GST_PAD_SINK ? fk_chain_get_input_layout (route->chain, route->input)
                                   : fk_chain_get_traits (route->chain, route->output)->layout;
}

static GstPadDirection opposite (GstPadDirection direction)
{
  return direction == GST_PAD_SINK ? GST_PAD_SRC : GST_PAD_SINK;
}

GstCaps *fk_route_get_caps (const FkRoute *route, GstPadDirection direction)
{
  if (get_layout (route, direction) != FK_LAYOUT_VIDEO)
    return new_tensor_caps (route->with_cuda);
  const FkTraits *traits = fk_chain_get_traits (route->chain, route->output);
  return new_video_caps (direction, direction == GST_PAD_SRC ? traits : NULL, route->with_cuda);
}

/* How much may differ between the two pads. Each includes those before it. */
typedef enum {
  CHANGE_NOTHING, /* But what the chain always changes. */
  CHANGE_SIZE,    /* Which a lone `resize` changes only if it must. */
  CHANGE_FORMAT,  /* With the colour tags. Every chain can do this. */
  CHANGE_ALL,     /* What only some ops change, which shows once the input is known. */
} Change;

/* Returns: the fields of @fields that hold on the pad of @direction too, under a neutral name */
static GstStructure *carry_fields (
    const FkRoute *route, GstPadDirection direction, const GstStructure *fields, Change change)
{
  const FkTraits *traits = fk_chain_get_traits (route->chain, route->output);
  gboolean may_pass = traits->is_identity && route->n_taps == 0;
  gboolean keeps_size = traits->sizing == FK_SIZING_SAME || (may_pass && change < CHANGE_SIZE);
  gboolean to_video = get_layout (route, direction) == FK_LAYOUT_VIDEO;
  FkShape from = { .layout = get_layout (route, opposite (direction)) };

  if (to_video && from.layout == FK_LAYOUT_VIDEO) {
    GstStructure *carried = gst_structure_copy (fields);
    gst_structure_set_name (carried, "carried");
    if (change >= CHANGE_FORMAT)
      gst_structure_remove_fields (carried, "format", "colorimetry", "chroma-site", NULL);
    if (change >= CHANGE_ALL || traits->deinterlaces)
      gst_structure_remove_fields (carried, "interlace-mode", "field-order", NULL);
    if (change >= CHANGE_ALL)
      gst_structure_remove_fields (carried, FK_CAPS_HDR_FIELDS, NULL);
    if (!keeps_size)
      gst_structure_remove_fields (carried, "width", "height", "pixel-aspect-ratio", NULL);
    return carried;
  }

  GstStructure *carried = gst_structure_new_empty ("carried");
  if (gst_structure_has_field (fields, "framerate"))
    gst_structure_set_value (carried, "framerate", gst_structure_get_value (fields, "framerate"));
  const char *dimensions = gst_structure_get_string (fields, "dimensions");
  if (to_video && keeps_size && dimensions && fk_dimensions_parse (dimensions, &from)) {
    gst_structure_set (
        carried, "width", G_TYPE_INT, from.width, "height", G_TYPE_INT, from.height, NULL);
  }
  return carried;
}

/* A range of rates is not worth the sums: it is left open. */
static void scale_rate (const FkRoute *route, GstPadDirection direction, GstStructure *fields)
{
  guint frames = fk_chain_get_traits (route->chain, route->output)->frames_per_result;
  if (frames <= 1)
    return;
  gint n, d, factor = (gint) MIN (frames, G_MAXINT);
  gboolean is_sink = direction == GST_PAD_SINK;
  if (gst_structure_get_fraction (fields, "framerate", &n, &d) &&
      gst_util_fraction_multiply (n, d, is_sink ? factor : 1, is_sink ? 1 : factor, &n, &d))
    gst_structure_set (fields, "framerate", GST_TYPE_FRACTION, n, d, NULL);
  else
    gst_structure_remove_field (fields, "framerate");
}

static GstCaps *cross (
    const FkRoute *route, GstPadDirection direction, GstCaps *caps, Change change)
{
  g_autoptr (GstCaps) from = fk_route_get_caps (route, opposite (direction));
  g_autoptr (GstCaps) to = fk_route_get_caps (route, direction);
  g_autoptr (GstCaps) usable = gst_caps_intersect_full (caps, from, GST_CAPS_INTERSECT_FIRST);

  /* Most structures differ only in what is not carried, so merging first keeps the result short. */
  g_autoptr (GstCaps) carried = gst_caps_new_empty ();
  for (guint i = 0; i < gst_caps_get_size (usable); i++) {
    GstStructure *fields =
        carry_fields (route, direction, gst_caps_get_structure (usable, i), change);
    scale_rate (route, direction, fields);
    carried = gst_caps_merge_structure (carried, fields);
  }

  GstCaps *result = gst_caps_new_empty ();
  for (guint i = 0; i < gst_caps_get_size (carried); i++) {
    for (guint j = 0; j < gst_caps_get_size (to); j++) {
      const GstStructure *kind = gst_caps_get_structure (to, j);
      GstStructure *fields = gst_caps_get_structure (carried, i);
      gst_structure_set_name (fields, gst_structure_get_name (kind));
      GstStructure *both = gst_structure_intersect (fields, kind);
      if (both) {
        gst_caps_append_structure_full (
            result, both, gst_caps_features_copy (gst_caps_get_features (to, j)));
      }
    }
  }
  return result;
}

GstCaps *fk_route_cross (const FkRoute *route, GstPadDirection direction, GstCaps *caps)
{
  return cross (route, direction, caps, CHANGE_FORMAT);
}

GstCaps *fk_route_query_caps (const FkRoute *route, GstPad *pad, GstPad *other_pad, GstCaps *filter)
{
  GstPadDirection direction = GST_PAD_DIRECTION (pad);
  g_autoptr (GstCaps) peer_filter =
      filter ? cross (route, opposite (direction), filter, CHANGE_ALL) : NULL;
  g_autoptr (GstCaps) peer_caps = gst_pad_peer_query_caps (other_pad, peer_filter);

  GstCaps *fitting = cross (route, direction, peer_caps, CHANGE_NOTHING);
  for (Change change = CHANGE_SIZE; change < CHANGE_ALL; change++)
    fitting = gst_caps_merge (fitting, cross (route, direction, peer_caps, change));
  g_autoptr (GstCaps) possible = cross (route, direction, peer_caps, CHANGE_ALL);
  if (!filter) {
    fitting = gst_caps_merge (fitting, g_steal_pointer (&possible));
    return gst_caps_merge (fitting, fk_route_get_caps (route, direction));
  }

  g_autoptr (GstCaps) result = gst_caps_intersect_full (filter, fitting, GST_CAPS_INTERSECT_FIRST);
  gst_caps_unref (fitting);
  if (gst_caps_is_empty (result))
    gst_caps_take (&result, gst_caps_intersect_full (filter, possible, GST_CAPS_INTERSECT_FIRST));
  if (!gst_caps_is_empty (result))
    return g_steal_pointer (&result);
  g_autoptr (GstCaps) anything = fk_caps_new_template (direction, route->with_cuda);
  return gst_caps_intersect_full (filter, anything, GST_CAPS_INTERSECT_FIRST);
}
