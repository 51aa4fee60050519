/* An fkbatch or fkmix, with a pad of the test's in front of each of its inputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "fixture.h"

#define MAX_FEEDS 20
#define FRAME_TIME (40 * GST_MSECOND)
#define GRAY(width, height) "video/x-raw,format=GRAY8,width=" #width ",height=" #height
#define AT_25 ",framerate=25/1"

typedef struct {
  Fixture fixture; /* Its harness has only the output. */
  GstPad *feeds[MAX_FEEDS];
  gboolean is_live;
} AggregatorFixture;

/* A live fixture's clock moves only in aggregator_time_out(). No push waits for room. */
AggregatorFixture *aggregator_new_stopped (const char *factory, const char *ops, gboolean is_live);
/* Returns: whether the element started. @output is caps, or NULL for any. */
gboolean aggregator_start (AggregatorFixture *agg, const char *output);
/* Returns: a started fixture that is not live, with a pad for each of the caps that follow, up to
 * NULL
 */
AggregatorFixture *aggregator_new (
    const char *factory, const char *ops, ...) G_GNUC_NULL_TERMINATED;
void aggregator_free (AggregatorFixture *agg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AggregatorFixture, aggregator_free)

/* Adds the pad sink_@number. With @caps NULL, it gets no event at all. */
void aggregator_add (AggregatorFixture *agg, guint number, const char *caps);
void aggregator_remove (AggregatorFixture *agg, guint number);
void aggregator_set_caps (AggregatorFixture *agg, guint number, const char *caps);
void aggregator_send (AggregatorFixture *agg, guint number, GstEvent *event);

/* Takes @buffer, and pushes it as the frame at @index times FRAME_TIME, or without a time at -1. */
void aggregator_push (AggregatorFixture *agg, guint number, double index, GstBuffer *buffer);
/* The same for a frame of video all of whose bytes are @value. */
void aggregator_push_flat (AggregatorFixture *agg, guint number, double index, guint8 value);
/* Moves the clock to the end of the element's wait. */
void aggregator_time_out (AggregatorFixture *agg);
/* Seeks from downstream, with a flush, to the frame at @index. */
void aggregator_seek (AggregatorFixture *agg, guint index);

GstBuffer *aggregator_pull (AggregatorFixture *agg);
/* Returns: the next event of @type */
GstEvent *aggregator_await_event (AggregatorFixture *agg, GstEventType type);
/* Ends every input, and asserts that the output ends with no further buffer and no error. */
void aggregator_finish (AggregatorFixture *agg);
/* Waits for an error, and asserts that it contains each of the texts that follow, up to NULL. */
void aggregator_assert_error (AggregatorFixture *agg, ...) G_GNUC_NULL_TERMINATED;
