/* Reads the order of a buffer's fields, and passes on what a kernel has made of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/fields.h"

/* This is how gst_video_frame_map() reads them, but for fields that come alone. */
gboolean fk_fields_is_top_first (const GstVideoInfo *info, gboolean has_flag)
{
  return has_flag ||
      (GST_VIDEO_INFO_FIELD_ORDER (info) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST &&
          GST_VIDEO_INFO_INTERLACE_MODE (info) != GST_VIDEO_INTERLACE_MODE_ALTERNATE);
}

static gboolean swaps_fields (const FkShape *input, const FkResult *result)
{
  return result->shape.bottom_first != input->bottom_first;
}

void fk_fields_correct_caps (GstStructure *fields, const FkShape *input, const FkResult *result)
{
  const char *name = gst_structure_get_string (fields, "field-order");
  GstVideoFieldOrder order = gst_video_field_order_from_string (name ?: "unknown");

  /* With live geometry, only each buffer's flag can tell. */
  if (!result->shape.interlaced || result->moves_live) {
    gst_structure_remove_field (fields, "field-order");
  } else if (order != GST_VIDEO_FIELD_ORDER_UNKNOWN && swaps_fields (input, result)) {
    order = order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST
        ? GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST
        : GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
    gst_structure_set (
        fields, "field-order", G_TYPE_STRING, gst_video_field_order_to_string (order), NULL);
  }
}

void fk_fields_correct_flags (GstBuffer *output, const FkFrameOrigin *origin)
{
  if (!GST_VIDEO_INFO_IS_INTERLACED (origin->from))
    return;
  if (!GST_VIDEO_INFO_IS_INTERLACED (origin->to)) {
    GST_BUFFER_FLAG_UNSET (output,
        GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF | GST_VIDEO_BUFFER_FLAG_RFF |
            GST_VIDEO_BUFFER_FLAG_ONEFIELD);
    return;
  }

  gboolean was_top_first = fk_fields_is_top_first (
      origin->from, GST_BUFFER_FLAG_IS_SET (output, GST_VIDEO_BUFFER_FLAG_TFF));
  if (was_top_first != swaps_fields (origin->shape, origin->result))
    GST_BUFFER_FLAG_SET (output, GST_VIDEO_BUFFER_FLAG_TFF);
  else
    GST_BUFFER_FLAG_UNSET (output, GST_VIDEO_BUFFER_FLAG_TFF);
}
