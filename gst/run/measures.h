/* Takes what `measure` finds to a buffer's meta and to the bus, and waits for none of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "measured-run.h"
#include "memory/device.h"

/* It is a counted box, which keeps the context alive that its numbers are written in. */
typedef struct {
  FkMeasuredRun run;
  FkSharedDevice *device;
  GstClockTime pts; /* This is the input frame's. */
} FkMeasuredFrame;

void fk_measures_register_meta (void);

/* Returns: (transfer full): a copy of @model with references of its own */
FkMeasuredFrame *fk_measured_frame_new (const FkMeasuredFrame *model);
void fk_measured_frame_unref (gpointer frame);

/* Adds @frames, which may be NULL, to those that the writable @buffer has from upstream. */
void fk_measures_add_meta (GstBuffer *buffer, const GPtrArray *frames);

/* Takes frames from the head of @queue, and posts a message for each of their measurements. Unless
 * it @waits, it stops at the first frame that the GPU has not finished. */
void fk_measures_post (GQueue *queue, GstElement *element, gboolean waits);
