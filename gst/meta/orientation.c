/* Reads and rewrites the image-orientation tag.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/orientation.h"

gboolean fk_stream_orientation_follow (FkStreamOrientation *stream, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    *stream = (FkStreamOrientation){ 0 };
  if (GST_EVENT_TYPE (event) != GST_EVENT_TAG)
    return FALSE;

  GstTagList *tags;
  const char *name;
  FkOrientation value;
  gst_event_parse_tag (event, &tags);
  if (!gst_tag_list_peek_string_index (tags, GST_TAG_IMAGE_ORIENTATION, 0, &name) ||
      !fk_orientation_find (name, &value))
    return FALSE;
  gboolean is_of_stream = gst_tag_list_get_scope (tags) == GST_TAG_SCOPE_STREAM;
  if (is_of_stream || !stream->is_of_stream)
    *stream = (FkStreamOrientation){ value, is_of_stream };
  return TRUE;
}

GstEvent *fk_tag_event_with_orientation (GstEvent *model, const char *name)
{
  GstTagList *given = NULL;
  if (model)
    gst_event_parse_tag (model, &given);

  GstTagList *tags = given ? gst_tag_list_copy (given) : gst_tag_list_new_empty ();
  if (name)
    gst_tag_list_add (tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, name, NULL);
  else
    gst_tag_list_remove_tag (tags, GST_TAG_IMAGE_ORIENTATION);
  return gst_event_new_tag (tags);
}
