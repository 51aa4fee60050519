/* Keeps the times of a live stream near the clock's when its own timestamps jump.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* It starts from zero bytes. All times are running times, and may be negative. */
typedef struct {
  gboolean has_begun;
  GstClockTimeDiff last, before_last; /* The latest two frames were given these times. */
  GstClockTimeDiff lateness;          /* The latest one came this long after its time. */
  GstClockTimeDiff offset;            /* This is added to the stream's own times. */
  GstClockTimeDiff candidate;         /* This offset was needed for the last few frames. */
  guint n_jumped;                     /* It counts those frames. */
} FkRetimer;

typedef struct {
  GstClockTimeDiff time, now;
  GstClockTimeDiff period;  /* This is the time from one frame to the next. */
  GstClockTimeDiff latency; /* The stream's first frame may be this late. */
} FkArrival;

/* Returns: the time for the frame of @arrival. Sets @jump if the stream is resynchronised with this
 * frame, to how far its own times have jumped, and else to zero. */
GstClockTimeDiff fk_retimer_place (FkRetimer *self, FkArrival arrival, GstClockTimeDiff *jump);
