/* Brings a runner up to date for its next frames: the device, the caps, the kernels, the values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/runner.h"

/* This is what one sink pad brings to a step of the stream. */
typedef struct {
  FkInputPad *pad;
  GstBuffer *buffer; /* It is NULL for a gap, or for caps alone. */
  GstCaps *caps;     /* They are NULL if upstream has sent none. */
  gboolean is_discont;
  FkOrientation orientation;
  /* A repeated frame of a stream that has ended lasts until this running time. Else it is none. */
  GstClockTime end;
  gboolean has_ended;  /* The step lies beyond that time. */
  gboolean is_early;   /* It is its stream's first frame, and the step lies before it. */
  FkSetupInput *input; /* The update sets it, to NULL for a pad that was released meanwhile. */
  guint surface;       /* It is zero until a buffer of several is split. */
} FkInputFrame;

/* Takes the changes that other threads have made, and follows those that @frames show. Afterwards
 * the runner has a setup, whose caps are sent. Only the streaming thread calls it. */
GstFlowReturn fk_runner_update (FkRunner *self, FkInputFrame *frames, guint count, GError **error);

/* Notes the tier and the passes of the running kernels for `stats`, and posts their warnings. */
void fk_runner_report_kernels (FkRunner *self);

/* Sends the caps of @output, unless they have been sent. */
void fk_runner_announce (FkRunner *self, FkOutputPad *output);

/* Posts @error, which may be NULL, unless a flush has caused it. Returns: the flow for upstream */
GstFlowReturn fk_runner_report (FkRunner *self, GstFlowReturn flow, const GError *error);
