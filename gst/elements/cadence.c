/* Counts frames from the first round on, so that no rounding adds up.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/cadence.h"

/* A frame that begins within this fraction of a frame before a round's end is the next round's. */
#define SLACK_DIVISOR 8

static GstClockTime get_start (const FkCadence *self, guint64 frame)
{
  return self->origin + gst_util_uint64_scale (frame, GST_SECOND * self->rate_d, self->rate_n);
}

gboolean fk_cadence_next (
    FkCadence *self, gint rate_n, gint rate_d, const FkRound *round, FkRound *step)
{
  GstClockTime period = gst_util_uint64_scale_int (GST_SECOND, rate_d, rate_n);
  GstClockTime length = round->duration < GST_CLOCK_TIME_NONE - round->start ? round->duration : 0;
  GstClockTime next = self->rate_n > 0 ? get_start (self, self->n_frames) : round->start;

  /* Jitter leaves small holes between rounds, which are filled. A long one is passed over. */
  if (next < round->start && round->start - next > MAX (period, length))
    *self = (FkCadence){ rate_n, rate_d, next = round->start };
  else if (self->rate_n != rate_n || self->rate_d != rate_d)
    *self = (FkCadence){ rate_n, rate_d, next };
  if (next > round->start && next - round->start + MIN (period, length) / SLACK_DIVISOR >= length)
    return FALSE;
  *step = (FkRound){ NULL, next, get_start (self, ++self->n_frames) - next };
  return TRUE;
}
