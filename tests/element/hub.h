/* An fkbatch or fkmix, with a pad of the test's in front of each of its inputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "rig.h"

#define HUB_N_FEEDS 20
#define FRAME_TIME (40 * GST_MSECOND)
#define GRAY(width, height) "video/x-raw,format=GRAY8,width=" #width ",height=" #height
#define AT_25 ",framerate=25/1"

typedef struct {
  Rig rig; /* Its harness has only the output. */
  GstPad *feeds[HUB_N_FEEDS];
  gboolean is_live;
} Hub;

/* A live hub's clock moves only in hub_time_out(). No push waits for room. */
Hub *hub_new_stopped (const char *factory, const char *ops, gboolean is_live);
/* Returns: whether the element started. @output is caps, or NULL for any. */
gboolean hub_start (Hub *hub, const char *output);
/* Returns: a started hub that is not live, with a pad for each of the caps that follow, up to NULL
 */
Hub *hub_new (const char *factory, const char *ops, ...) G_GNUC_NULL_TERMINATED;
void hub_free (Hub *hub);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Hub, hub_free)

/* Adds the pad sink_@number. With @caps NULL, it gets no event at all. */
void hub_add (Hub *hub, guint number, const char *caps);
void hub_remove (Hub *hub, guint number);
void hub_set_caps (Hub *hub, guint number, const char *caps);
void hub_send (Hub *hub, guint number, GstEvent *event);

/* Takes @buffer, and pushes it as the frame at @index times FRAME_TIME, or without a time at -1. */
void hub_push (Hub *hub, guint number, double index, GstBuffer *buffer);
/* The same for a frame of video all of whose bytes are @value. */
void hub_push_flat (Hub *hub, guint number, double index, guint8 value);
/* Moves the clock to the end of the element's wait. */
void hub_time_out (Hub *hub);
/* Seeks from downstream, with a flush, to the frame at @index. */
void hub_seek (Hub *hub, guint index);

GstBuffer *hub_pull (Hub *hub);
/* Returns: the next event of @type */
GstEvent *hub_await_event (Hub *hub, GstEventType type);
/* Ends every input, and asserts that the output ends with no further buffer and no error. */
void hub_finish (Hub *hub);
/* Waits for an error, and asserts that it contains each of the texts that follow, up to NULL. */
void hub_assert_error (Hub *hub, ...) G_GNUC_NULL_TERMINATED;
