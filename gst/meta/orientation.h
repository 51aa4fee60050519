/* The image-orientation tag of a stream.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

/* This is what the tags on a sink pad have said so far. It starts from zero bytes. */
typedef struct {
  FkOrientation value;
  gboolean is_of_stream; /* A stream's own tag goes before a global one. */
} FkStreamOrientation;

/* Follows any @event. A tag holds until another gives a value, or a new stream starts.
 * Returns: whether @event is a tag that gives one */
gboolean fk_stream_orientation_follow (FkStreamOrientation *stream, GstEvent *event);

/* Returns: a tag event like @model, which may be NULL, with @name as its orientation, or for NULL
 * without any */
GstEvent *fk_tag_event_with_orientation (GstEvent *model, const char *name);
