/* Drops the frames that the sink says would come too late.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* It starts from zero bytes, also after a flush. The element's object lock guards it. */
typedef struct {
  GstClockTime earliest; /* A frame before this running time is too late. */
  double proportion;
  guint64 n_processed, n_dropped;
} FkQos;

/* Notes what the QoS event @event says. */
void fk_qos_update (FkQos *qos, GstElement *element, GstEvent *event);

/* Returns: whether @buffer is too late, in which case a QoS message has been posted */
gboolean fk_qos_drops (
    FkQos *qos, GstElement *element, const GstSegment *segment, GstBuffer *buffer);
