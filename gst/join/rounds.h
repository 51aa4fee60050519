/* Decides which frames of several streams belong together.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "pad.h"

/* What one pad brings to a round. Times are running times, or none. */
typedef struct {
  GstFkJoinPad *pad;
  guint stream_id;
  GstBuffer *buffer; /* NULL for a gap. */
  GstCaps *caps;     /* NULL if upstream sent none. */
  GstClockTime start, duration;
  gboolean is_late;   /* Its round is over, or it has no time. */
  gboolean is_repeat; /* It was in an earlier round. */
} FkArrival;

typedef struct {
  GArray *arrivals; /* By their pads' numbers. Empty if there is nothing to send. */
  GstClockTime start, duration;
  gboolean is_gap; /* No pad brought a frame. */
} FkRound;

void fk_round_clear (FkRound *round);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkRound, fk_round_clear)

/* Used by the streaming thread. */
typedef struct {
  guint64 n_rounds;        /* Those that had a frame that was on time. */
  GstClockTime start, end; /* Frames that begin between these belonged to the last of them. */
} FkTimeline;

/* For the start and after a flush, when running times begin anew. */
void fk_timeline_reset (FkTimeline *timeline, GstAggregator *aggregator);

/* Returns: the running time of the first frame that waits on a pad, or none */
GstClockTime fk_timeline_get_next_time (GstAggregator *aggregator);

/**
 * fk_timeline_take:
 * @timeout: as the base class gives it
 * @repeats: that a pad without a new frame brings its last one, and that a late frame only takes
 *   the place of that one. Otherwise each frame is in exactly one round.
 *
 * Returns: %FALSE if all pads have ended
 */
gboolean fk_timeline_take (FkTimeline *timeline, GstAggregator *aggregator, gboolean timeout,
    gboolean repeats, FkRound *round);
