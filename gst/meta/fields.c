/* Tells from a result's matrix whether the top field has become the bottom one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/fields.h"

#include <math.h>

/* Geometry that does not move whole rows mixes the fields, and then no order is right. */
static gboolean swaps_fields (const FkShape *input, const FkResult *result)
{
  const double *m = result->to_source;
  if (!result->is_projective || m[3] != 0 || m[6] != 0 || m[7] != 0 ||
      fabs (fabs (m[4] / m[8]) - 1) > 1e-9)
    return FALSE;
  double first_row = floor ((m[4] * 0.5 + m[5]) / m[8]) + input->window.y;
  return fmod (first_row, 2) != 0;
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

  /* Either the flag or the caps can say so, as in gst_video_frame_map(). */
  gboolean was_top_first = GST_BUFFER_FLAG_IS_SET (output, GST_VIDEO_BUFFER_FLAG_TFF) ||
      GST_VIDEO_INFO_FIELD_ORDER (origin->from) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
  if (was_top_first != swaps_fields (origin->shape, origin->result))
    GST_BUFFER_FLAG_SET (output, GST_VIDEO_BUFFER_FLAG_TFF);
  else
    GST_BUFFER_FLAG_UNSET (output, GST_VIDEO_BUFFER_FLAG_TFF);
}
