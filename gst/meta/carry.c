/* Copies, maps or drops each meta, by what its tags say that it depends on.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/carry.h"

#include <math.h>
#include <string.h>

#include "log.h"
#include "meta/analytics.h"
#include "meta/fields.h"
#include "meta/geometry.h"
#include "meta/regions.h"

/* Two matrices are the same if their entries differ by no more than this. */
#define MATRIX_SLACK 1e-6

typedef struct {
  GstBuffer *output;
  const FkFrameOrigin *origin;
  gboolean moves;
  gboolean has_matrix;
  double to_result[9]; /* It starts from the whole input, with what a crop meta hides. */
} Carrier;

static void find_matrix (Carrier *carrier)
{
  const FkResult *result = carrier->origin->result;
  const FkRect *window = &carrier->origin->shape->window;
  double to_buffer[9];
  memcpy (to_buffer, result->to_source, sizeof to_buffer);
  for (guint column = 0; column < 3; column++) {
    to_buffer[column] += window->x * to_buffer[6 + column];
    to_buffer[3 + column] += window->y * to_buffer[6 + column];
  }
  carrier->has_matrix = result->is_projective && fk_matrix_invert (to_buffer, carrier->to_result);
}

static void copy_meta (const Carrier *carrier, GstMeta *meta)
{
  GstMetaTransformCopy whole = { .region = FALSE, .offset = 0, .size = (gsize) -1 };
  meta->info->transform_func (
      carrier->output, meta, carrier->origin->buffer, _gst_meta_transform_copy, &whole);
}

/* Returns: whether the whole input is stretched over the whole result */
static gboolean is_plain_scale (
    const Carrier *carrier, const GstVideoInfo *from, const GstVideoInfo *to)
{
  const double scale[9] = { (double) to->width / from->width, 0, 0, 0,
    (double) to->height / from->height, 0, 0, 0, 1 };
  for (guint i = 0; i < 9; i++) {
    if (fabs (carrier->to_result[i] - scale[i]) > MATRIX_SLACK)
      return FALSE;
  }
  return TRUE;
}

static GstVideoInfo describe (const GstVideoInfo *by_caps, const FkShape *shape)
{
  GstVideoInfo info = *by_caps;
  info.width = (gint) shape->width;
  info.height = (gint) shape->height;
  return info;
}

/* Lets a meta of any other kind map itself. Returns: whether it could */
static gboolean map_meta (const Carrier *carrier, GstMeta *meta)
{
  if (!carrier->has_matrix)
    return FALSE;
  const FkFrameOrigin *origin = carrier->origin;
  GstVideoInfo from = describe (origin->from, origin->shape);
  GstVideoInfo to = describe (origin->to, &origin->result->shape);
  GstMetaTransformFunction transform = meta->info->transform_func;

  GstVideoMetaTransform scale = { &from, &to };
  if (is_plain_scale (carrier, &from, &to) &&
      transform (carrier->output, meta, origin->buffer, gst_video_meta_transform_scale_get_quark (),
          &scale))
    return TRUE;
#if GST_CHECK_VERSION(1, 28, 0)
  GstVideoMetaTransformMatrix matrix = {
    .in_info = &from,
    .in_rectangle = { 0, 0, from.width, from.height },
    .out_info = &to,
    .out_rectangle = { 0, 0, to.width, to.height },
  };
  for (guint i = 0; i < 9; i++)
    matrix.matrix[i / 3][i % 3] = (float) carrier->to_result[i];
  return transform (
      carrier->output, meta, origin->buffer, gst_video_meta_transform_matrix_get_quark (), &matrix);
#else
  return FALSE;
#endif
}

/* Only GStreamer can move masks, and it does so only if nothing turns. Elsewhere
 * those are given up, so that the detections survive. */
static void map_analytics (const Carrier *carrier, GstMeta *meta)
{
  if (fk_analytics_is_plain (meta) || carrier->origin->result->turns || !map_meta (carrier, meta))
    fk_analytics_map (carrier->output, meta, carrier->origin);
}

typedef enum {
  FATE_COPY,
  FATE_MAP,
  FATE_DROP,
} Fate;

static Fate judge_tag (const Carrier *carrier, const char *tag)
{
  const FkResult *result = carrier->origin->result;
  if (g_str_equal (tag, GST_META_TAG_VIDEO_SIZE_STR))
    return carrier->moves ? FATE_MAP : FATE_COPY;
  if (g_str_equal (tag, GST_META_TAG_VIDEO_ORIENTATION_STR))
    return result->turns ? FATE_MAP : FATE_COPY;
  if (g_str_equal (tag, GST_META_TAG_VIDEO_COLORSPACE_STR)) {
    const FkFrameOrigin *origin = carrier->origin;
    gboolean is_same = !result->changes_colours && origin->shape->format == result->shape.format &&
        gst_video_colorimetry_is_equal (&origin->from->colorimetry, &origin->to->colorimetry);
    return is_same ? FATE_COPY : FATE_DROP;
  }
  /* DeepStream's elements stop without their meta. The other tags name the memory, or something
   * that we cannot vouch for. */
  return g_str_equal (tag, GST_META_TAG_VIDEO_STR) || g_str_equal (tag, "nvdsmeta") ? FATE_COPY
                                                                                    : FATE_DROP;
}

static Fate judge (const Carrier *carrier, const GstMetaInfo *info)
{
  /* The crop is applied, and the other two are about the input's memory. */
  if (!info->transform_func || info->api == GST_VIDEO_META_API_TYPE ||
      info->api == GST_VIDEO_CROP_META_API_TYPE || info->api == GST_PARENT_BUFFER_META_API_TYPE)
    return FATE_DROP;
  if (info->api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE && carrier->origin->has_burnt)
    return FATE_DROP;
  Fate fate = FATE_COPY;
  for (const char *const *tag = gst_meta_api_type_get_tags (info->api); tag && *tag; tag++) {
    Fate by_tag = judge_tag (carrier, *tag);
    fate = MAX (fate, by_tag);
  }
  return fate;
}

void fk_metas_carry_regions (GstBuffer *canvas, const FkFrameOrigin *layer)
{
  gpointer state = NULL;
  GstMeta *meta;

  while ((meta = gst_buffer_iterate_meta (layer->buffer, &state))) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
      fk_region_meta_map (canvas, (GstVideoRegionOfInterestMeta *) meta, layer);
    else if (fk_meta_is_analytics (meta))
      fk_analytics_map (canvas, meta, layer);
  }
}

void fk_metas_carry (GstBuffer *output, const FkFrameOrigin *origin)
{
  const FkResult *result = origin->result;
  gst_buffer_copy_into (
      output, origin->buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  /* A gap promises neutral content, which the chain may have changed. */
  GST_BUFFER_FLAG_UNSET (output, GST_BUFFER_FLAG_GAP);
  fk_fields_correct_flags (output, origin);

  /* The items of such a batch show different parts of the input, so no one matrix holds. */
  gboolean has_parts =
      origin->batching == FK_BATCHING_REGIONS || origin->batching == FK_BATCHING_FIXED;
  Carrier carrier = { output, origin,
    .moves = result->moves_pixels || has_parts || origin->shape->window.width };
  if (carrier.moves && !has_parts)
    find_matrix (&carrier);

  gpointer state = NULL;
  GstMeta *meta;
  while ((meta = gst_buffer_iterate_meta (origin->buffer, &state))) {
    Fate fate = judge (&carrier, meta->info);
    if (fk_result_needs_geometry (result) &&
        g_str_equal (g_type_name (meta->info->type), FK_GEOMETRY_META))
      continue;
    if (fate == FATE_COPY)
      copy_meta (&carrier, meta);
    else if (fate == FATE_DROP || has_parts)
      continue;
    else if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
      fk_region_meta_map (output, (GstVideoRegionOfInterestMeta *) meta, origin);
    else if (fk_meta_is_analytics (meta))
      map_analytics (&carrier, meta);
    else if (!map_meta (&carrier, meta))
      GST_DEBUG ("dropped a %s, which cannot follow the geometry", g_type_name (meta->info->type));
  }
}
