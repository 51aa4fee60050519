/* One run of an element's kernels, from the input buffers to finished output buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"
#include "run/update.h"

/* This is the time of one step of the stream, in the output's segment. */
typedef struct {
  guint64 number; /* Expressions know it as `n`. */
  const GstSegment *segment;
  GstClockTime pts, duration;
  GstClockTime position; /* A gap event gets this time. If it is none, no gap is sent. */
  double period_seconds; /* Without a timestamp, `t` is the number times this. */
} FkFrameTime;

/* A launch reads some frames, and fills at most one buffer for each output that its options do not
 * skip. A frame may take several launches, which use this one after the other. */
typedef struct {
  FkRunner *runner;
  const FkSetup *setup;
  const FkFrameTime *time;
  FkRunOptions options;
  /* It only drains histories. Its frames come from their logs, and are not read. */
  gboolean is_last;
  FkInputFrame **frames;
  guint n_frames;
  /* These frames give the outputs their metas. In a batch each gives an item too, while a frame
   * that only feeds its history is left out. In a mix they are those of the first pad. */
  FkInputFrame **shown;
  guint n_shown;

  GstBuffer *finished[FK_MAX_OUTPUTS]; /* These wait to be pushed. */
  GPtrArray *attached[FK_MAX_OUTPUTS]; /* These have a GstSample for each tensor, or are NULL. */
  GPtrArray *measured; /* This has the FkMeasuredFrame of the last launch, or is NULL. */
} FkFrameLaunch;

/* Drops the buffers and the tensors that @launch still has. */
void fk_launch_clear (FkFrameLaunch *launch);

static inline FkKernel *fk_input_frame_get_kernel (const FkInputFrame *frame)
{
  return frame->input->kernel->kernel;
}

/* Gives the kernel of @frame its regions, if it reads them.
 * Returns: how many launches they take, or 0 on error */
guint fk_launch_set_regions (
    const FkFrameLaunch *launch, const FkInputFrame *frame, GError **error);

/* Runs as many of the first @count frames as one launch can, and leaves that number in n_frames.
 * Sets @error on any failure but a flush. */
GstFlowReturn fk_launch_run (FkFrameLaunch *launch, guint count, GError **error);

/* Returns: what the last launch made of @frame for output number @index */
FkFrameOrigin fk_launch_get_origin (
    const FkFrameLaunch *launch, const FkInputFrame *frame, guint index);
