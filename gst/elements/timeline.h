/* Decides which frames of several streams belong together.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "elements/aggregator-pad.h"
#include "run/update.h"

/* A round is the frames that go into one output. Its times are running times, or none. */
typedef struct {
  GArray *frames; /* It has an FkInputFrame for each pad that takes part, and may be empty. */
  GstClockTime start, duration;
} FkRound;

void fk_round_clear (FkRound *round);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkRound, fk_round_clear)

/* Gives @to, which has no frames, references to those of @from. There they are no longer new, so
 * they lose their discontinuity. */
void fk_round_share_frames (const FkRound *from, FkRound *to);

/* It belongs to the streaming thread. */
typedef struct {
  guint64 n_rounds;        /* It counts the rounds that had a frame that was on time. */
  GstClockTime start, end; /* Frames that begin between these belonged to the last of them. */
} FkTimeline;

/* Call it at the start and after a flush, when running times begin anew. */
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
