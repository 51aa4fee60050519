/* Reads caps into shapes and kinds of memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/parse.h"

#include <string.h>

#include "memory/registry.h"

#define MAX_RANK 16
#define MAX_SD_LINES 576

gboolean fk_dimensions_parse (const char *text, FkShape *shape)
{
  g_auto (GStrv) parts = g_strsplit (text, ":", MAX_RANK + 1);
  gboolean is_clip = shape->layout == FK_LAYOUT_CTHW,
           has_patches = shape->layout == FK_LAYOUT_PATCHES;
  guint sizes[5] = { 1, 1, 1, 1, 1 }, rank = is_clip ? 5 : has_patches ? 3 : 4;
  for (guint i = 0; parts[i]; i++) {
    /* NNStreamer writes the unused ranks as 1 or as 0. */
    gboolean is_used = i < rank;
    guint64 size;
    if (!g_ascii_string_to_unsigned (
            g_strstrip (parts[i]), 10, is_used, is_used ? G_MAXINT : 1, &size, NULL))
      return FALSE;
    if (is_used)
      sizes[i] = (guint) size;
  }
  shape->items = sizes[rank - 1];
  if (has_patches) {
    shape->patch_values = sizes[0];
    shape->patches = sizes[1];
    return parts[0] != NULL;
  }
  gboolean is_hwc = shape->layout == FK_LAYOUT_HWC;
  shape->width = sizes[is_hwc ? 1 : 0];
  shape->height = sizes[is_hwc ? 2 : 1];
  shape->frames = is_clip ? sizes[2] : 0;
  shape->channels = sizes[is_hwc ? 0 : rank - 2];
  return parts[0] != NULL;
}

char *fk_dimensions_print (const FkShape *shape)
{
  guint dimensions[FK_MAX_DIMENSIONS];
  GString *text = g_string_new (NULL);

  for (guint i = fk_shape_get_dimensions (shape, dimensions); i-- > 0;)
    g_string_append_printf (text, "%u%s", dimensions[i], i > 0 ? ":" : "");
  return g_string_free (text, FALSE);
}

static gboolean check_limit (const char *what, guint64 value, guint64 limit, GError **error)
{
  if (value > limit) {
    g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
        "the caps give %s of %" G_GUINT64_FORMAT ", above the limit of %" G_GUINT64_FORMAT
        "; use smaller frames",
        what, value, limit);
  }
  return value <= limit;
}

static gboolean check_sides (const FkShape *shape, GError **error)
{
  return check_limit ("a side", MAX (shape->width, shape->height), FK_MAX_SIDE, error);
}

static gboolean read_tensor (FkMedia *media, const GstStructure *fields, GError **error)
{
  FkShape *shape = &media->shape;
  const char *type = gst_structure_get_string (fields, "types") ?: "";
  const char *dimensions = gst_structure_get_string (fields, "dimensions") ?: "";
  if (shape->layout == FK_LAYOUT_VIDEO) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the input is a tensor, but the chain reads video; start it with read:chw or read:hwc");
    return FALSE;
  }
  if (!fk_type_find (type, &shape->type)) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the tensor's caps have types=\"%s\"; use uint8, int8, uint16, int16, int32, int64, "
        "float16, bfloat16 or float32",
        type);
    return FALSE;
  }
  if (!fk_dimensions_parse (dimensions, shape)) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the tensor's caps have dimensions=\"%s\"; give a string of up to four positive numbers, "
        "W:H:C:N for chw or C:W:H:N for hwc",
        dimensions);
    return FALSE;
  }
  if (!check_sides (shape, error) ||
      !check_limit ("a number of channels", shape->channels, FK_MAX_TENSOR_CHANNELS, error) ||
      !check_limit ("a batch", shape->items, FK_MAX_ITEMS, error))
    return FALSE;

  media->planes = fk_planes_measure (shape);
  media->info.stride[0] = (gint) media->planes.sizes[0].row_bytes;
  media->info.size = fk_shape_get_bytes (shape);
  return check_limit ("a size in bytes", media->info.size, FK_MAX_BUFFER_BYTES, error);
}

static void read_bayer (FkMedia *media, const GstStructure *fields)
{
  FkShape *shape = &media->shape;
  gint par_n = 1, par_d = 1;
  gst_structure_get_fraction (fields, "pixel-aspect-ratio", &par_n, &par_d);
  shape->par_n = MAX (par_n, 0);
  shape->par_d = par_n > 0 ? par_d : 0;

  /* GStreamer's own Bayer elements pad each row to four samples. */
  guint sample_bytes = fk_format_get_depth (shape->format) > 8 ? 2 : 1;
  media->info.stride[0] = (gint) (GST_ROUND_UP_4 (shape->width) * sample_bytes);
  media->info.size = (gsize) media->info.stride[0] * shape->height;
}

static guint read_peak_nits (const GstCaps *caps)
{
  GstVideoContentLightLevel light;
  GstVideoMasteringDisplayInfo display;
  if (gst_video_content_light_level_from_caps (&light, caps) && light.max_content_light_level)
    return light.max_content_light_level;
  if (gst_video_mastering_display_info_from_caps (&display, caps))
    return display.max_display_mastering_luminance / 10000;
  return 0;
}

/* gst_video_info_from_caps() overwrites the caps' siting where they have no colorimetry. */
static FkChromaSite read_chroma_site (const GstCaps *caps, guint height)
{
  const char *name = gst_structure_get_string (gst_caps_get_structure (caps, 0), "chroma-site");
  FkChromaSite site = (FkChromaSite) (name ? gst_video_chroma_site_from_string (name) : 0);
  return site ?: height <= MAX_SD_LINES ? FK_CHROMA_SITE_JPEG : FK_CHROMA_SITE_H_COSITED;
}

/* gst_video_info_from_caps() replaces all four tags by its defaults where one does not suit the
 * format, as an unknown matrix does not suit YUV. This puts back those that the caps state. */
static void restore_stated_tags (const GstCaps *caps, GstVideoColorimetry *tags)
{
  const char *name = gst_structure_get_string (gst_caps_get_structure (caps, 0), "colorimetry");
  GstVideoColorimetry stated = { 0 };
  if (!name || !gst_video_colorimetry_from_string (&stated, name))
    return;
  tags->range = stated.range ?: tags->range;
  tags->transfer = stated.transfer ?: tags->transfer;
  tags->primaries = stated.primaries ?: tags->primaries;
  /* Its defaults are those of SDR, and BT.2100 has only one matrix and gamut. */
  if (!fk_shape_is_hdr (&(FkShape){ .colorimetry.transfer = (FkTransfer) stated.transfer }))
    return;
  tags->primaries = stated.primaries ?: GST_VIDEO_COLOR_PRIMARIES_BT2020;
  if (!stated.matrix && tags->matrix != GST_VIDEO_COLOR_MATRIX_RGB)
    tags->matrix = GST_VIDEO_COLOR_MATRIX_BT2020;
}

static gboolean read_raw_video (FkMedia *media, const GstCaps *caps, GError **error)
{
  FkShape *shape = &media->shape;
  const GstVideoInfo *info = &media->info;
  if (!gst_video_info_from_caps (&media->info, caps)) {
    g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
        "GStreamer cannot describe %ux%u %s video with these caps; a frame must stay below the "
        "limit of 4 GiB",
        shape->width, shape->height, fk_format_get_name (shape->format));
    return FALSE;
  }
  if (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "interlace-mode=fields is not supported; have upstream send interleaved or alternate "
        "fields");
    return FALSE;
  }
  restore_stated_tags (caps, &media->info.colorimetry);
  shape->colorimetry =
      (FkColorimetry){ (FkRange) info->colorimetry.range, (FkMatrix) info->colorimetry.matrix,
        (FkTransfer) info->colorimetry.transfer, (FkPrimaries) info->colorimetry.primaries };
  if (GST_VIDEO_INFO_IS_YUV (info))
    shape->chroma_site = read_chroma_site (caps, shape->height);
  shape->par_n = info->par_n > 0 ? info->par_n : 1;
  shape->par_d = info->par_n > 0 ? info->par_d : 1;
  shape->interlaced = GST_VIDEO_INFO_IS_INTERLACED (info);
  shape->bottom_first = shape->interlaced &&
      GST_VIDEO_INFO_FIELD_ORDER (info) == GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
  shape->one_field = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
  shape->peak_nits = read_peak_nits (caps);
  return TRUE;
}

gboolean fk_media_from_caps (FkMedia *media, const GstCaps *caps, FkLayout layout, GError **error)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  FkShape *shape = &media->shape;
  memset (media, 0, sizeof *media);
  gst_video_info_init (&media->info);
  media->kind = fk_caps_get_memory_kind (caps, 0);
  media->n_surfaces = 1;
  if (media->kind->surfaces)
    media->kind->surfaces->parse_caps (media, fields);

  if (gst_structure_has_name (fields, FK_CAPS_TENSORS)) {
    shape->layout = layout;
    return read_tensor (media, fields, error);
  }

  gint width = 0, height = 0;
  gst_structure_get_int (fields, "width", &width);
  gst_structure_get_int (fields, "height", &height);
  shape->format = fk_format_find (gst_structure_get_string (fields, "format") ?: "");
  if (!shape->format || width < 1 || height < 1) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the video's caps lack a format, a width or a height; give all three");
    return FALSE;
  }
  shape->width = width;
  shape->height = height;
  if (!check_sides (shape, error))
    return FALSE;
  if (gst_structure_has_name (fields, FK_CAPS_BAYER))
    read_bayer (media, fields);
  else if (!read_raw_video (media, caps, error))
    return FALSE;
  media->planes = fk_planes_measure (shape);
  return TRUE;
}

static gint count_buffers_per_frame (const GstStructure *fields)
{
  return g_strcmp0 (gst_structure_get_string (fields, "interlace-mode"), "alternate") == 0 ? 2 : 1;
}

gboolean fk_caps_get_buffer_rate (const GstCaps *caps, gint *n, gint *d)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  return gst_structure_get_fraction (fields, "framerate", n, d) &&
      gst_util_fraction_multiply (*n, *d, count_buffers_per_frame (fields), 1, n, d);
}

void fk_caps_set_buffer_rate (GstCaps *caps, gint n, gint d)
{
  gst_util_fraction_multiply (
      n, d, 1, count_buffers_per_frame (gst_caps_get_structure (caps, 0)), &n, &d);
  gst_caps_set_simple (caps, "framerate", GST_TYPE_FRACTION, n, d, NULL);
}

static gboolean has_feature (const GstCaps *caps, guint index, const char *feature)
{
  const GstCapsFeatures *features = gst_caps_get_features (caps, index);
  return feature && !gst_caps_features_is_any (features) &&
      gst_caps_features_contains (features, feature);
}

const FkMemoryKind *fk_caps_get_memory_kind (const GstCaps *caps, guint index)
{
  for (FkMemoryKinds kind = fk_memory_get_kinds (NULL); *kind; kind++) {
    if (has_feature (caps, index, (*kind)->feature))
      return *kind;
  }
  return &fk_system_memory;
}

gboolean fk_caps_name_feature (const GstCaps *caps, const char *feature)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (has_feature (caps, i, feature))
      return TRUE;
  }
  return FALSE;
}

FkShape fk_media_get_constraint (const FkMedia *media)
{
  FkShape shape = media->shape;
  if (shape.layout == FK_LAYOUT_VIDEO) {
    shape.colorimetry.transfer = shape.colorimetry.transfer ?: FK_TRANSFER_SRGB;
    shape.colorimetry.primaries = shape.colorimetry.primaries ?: FK_PRIMARIES_BT709;
  }
  return shape;
}

gboolean fk_shape_is_hdr (const FkShape *shape)
{
  return shape->colorimetry.transfer == FK_TRANSFER_PQ ||
      shape->colorimetry.transfer == FK_TRANSFER_HLG;
}

gboolean fk_shape_equal (const FkShape *a, const FkShape *b)
{
  return a->layout == b->layout && a->width == b->width && a->height == b->height &&
      a->format == b->format &&
      memcmp (&a->colorimetry, &b->colorimetry, sizeof a->colorimetry) == 0 &&
      a->chroma_site == b->chroma_site && memcmp (&a->window, &b->window, sizeof a->window) == 0 &&
      a->par_n == b->par_n && a->par_d == b->par_d && a->interlaced == b->interlaced &&
      a->bottom_first == b->bottom_first && a->one_field == b->one_field &&
      a->peak_nits == b->peak_nits && a->type == b->type && a->channels == b->channels &&
      a->items == b->items && a->frames == b->frames && a->patches == b->patches &&
      a->patch_values == b->patch_values && a->has_geometry == b->has_geometry &&
      a->orientation == b->orientation;
}
