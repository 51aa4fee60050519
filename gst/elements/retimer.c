/* Tells a jump of a stream's timestamps from mere lateness, and makes up for it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/retimer.h"

/* A stream's first frame may be this far from the clock, besides the latency. */
#define FAR ((GstClockTimeDiff) GST_SECOND)
/* A later frame may gain this much on the clock, or else four frames' time. */
#define MAX_GAIN ((GstClockTimeDiff) (250 * GST_MSECOND))
/* A jump that lasts for this many frames is there to stay. */
#define LASTING_FRAMES 3

/* Frames that follow each other fit however late they are, since it may be we who held them up. */
static gboolean fits (const FkRetimer *self, const FkArrival *arrival, GstClockTimeDiff offset)
{
  GstClockTimeDiff time = arrival->time + offset, lead = time - arrival->now;
  if (!self->has_begun)
    return lead <= FAR && -lead <= arrival->latency + FAR;
  return time >= MIN (self->last - 2 * arrival->period, self->before_last + 1) &&
      lead <= MAX (-self->lateness, 0) + MAX (MAX_GAIN, 4 * arrival->period);
}

/* Returns: the time that the clock suggests, a whole number of frames after the last one */
static GstClockTimeDiff estimate (const FkRetimer *self, const FkArrival *arrival)
{
  if (!self->has_begun)
    return arrival->now;
  GstClockTimeDiff passed = arrival->now - MIN (self->lateness, arrival->latency) - self->last;
  return self->last + MAX ((passed + arrival->period / 2) / arrival->period, 1) * arrival->period;
}

GstClockTimeDiff fk_retimer_place (FkRetimer *self, FkArrival arrival, GstClockTimeDiff *jump)
{
  *jump = 0;
  if (fits (self, &arrival, 0) && (self->offset == 0 || !fits (self, &arrival, self->offset))) {
    /* A stream that comes back to the clock gets its own times back. */
    self->offset = self->candidate = self->n_jumped = 0;
  } else if (fits (self, &arrival, self->offset)) {
    self->candidate = self->offset;
    self->n_jumped = 0;
  } else {
    if (self->n_jumped == 0 || !fits (self, &arrival, self->candidate))
      self->candidate = estimate (self, &arrival) - arrival.time;
    if (++self->n_jumped == LASTING_FRAMES) {
      *jump = self->offset - self->candidate;
      self->offset = self->candidate;
    }
  }
  /* If a jump began with a burst, the stream would else stay that far ahead of the clock. */
  GstClockTimeDiff latest = MAX (arrival.now, self->last);
  if (self->candidate != 0 && self->n_jumped != 1 && arrival.time + self->candidate > latest) {
    self->offset = self->offset == self->candidate ? latest - arrival.time : self->offset;
    self->candidate = latest - arrival.time;
  }
  GstClockTimeDiff time = arrival.time + self->candidate;
  self->before_last = self->has_begun ? self->last : time;
  self->last = time;
  self->lateness = arrival.now - time;
  self->has_begun = TRUE;
  return time;
}
