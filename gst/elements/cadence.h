/* The evenly spaced frames of a composition whose rate downstream has chosen.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "elements/timeline.h"

/* Zero bytes are one that has not begun. */
typedef struct {
  gint rate_n, rate_d;
  GstClockTime origin; /* This is the running time of frame 0. */
  guint64 n_frames;
} FkCadence;

/* Gives @step the times of the next frame at @rate_n / @rate_d a second, which is above zero.
 * Returns: FALSE, and stays where it is, if that frame begins after @round, which has a start */
gboolean fk_cadence_next (
    FkCadence *self, gint rate_n, gint rate_d, const FkRound *round, FkRound *step);
