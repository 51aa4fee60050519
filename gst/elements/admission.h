/* What happens on upstream's thread before data joins the queue of an aggregator's pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/base/gstaggregator.h>

#include "elements/retimer.h"
#include "memory/media.h"

/* It keeps the queue short, and keeps one live source's faults from the other pads. */
typedef struct {
  GstAggregatorPad *pad;
  gint n_queued; /* This counts buffers and gaps, atomically. */

  /* These belong to upstream's thread. */
  GstSegment segment;
  GstClockTime period, latency;
  FkRetimer retimer;
  FkMedia media;
  gboolean has_media, has_unreadable_caps, has_warned, knows_liveness;
  gint is_taking_caps; /* While this is set, the pad accepts any caps. Any thread reads it. */

  /* The marker stands in the queue for the query that waits. The lock guards that one. */
  GstQuery *marker, *waiting;
  gboolean answer;
  GMutex query_lock;
} FkAdmission;

void fk_admission_init (FkAdmission *self, GstAggregatorPad *pad);
void fk_admission_clear (FkAdmission *self);

/* Forgets the stream so far, after a flush or a stop. */
void fk_admission_restart (FkAdmission *self);

/* Returns: whether @buffer stands for a gap event, as the base class passes those on */
static inline gboolean fk_buffer_is_gap (GstBuffer *buffer)
{
  return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0;
}

/* Waits until the streaming thread has come to the serialized @query, and has given it to
 * fk_admission_answer(). With NULL it only waits. Returns: the answer, or FALSE in a flush */
gboolean fk_admission_queue_query (FkAdmission *self, GstAggregator *aggregator, GstQuery *query);

/* The streaming thread calls this for the marker, with the function that answers serialized
 * queries. */
gboolean fk_admission_answer (FkAdmission *self, GstAggregator *aggregator,
    gboolean (*answer) (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query));
