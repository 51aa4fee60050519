/* The earlier input frames that the items of `history` refer to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

typedef struct {
  guint64 number;
  GstBuffer *buffer; /* Without keep-source it has the frame's times and metas, but no pixels. */
  gboolean has_pixels;
} FkLoggedFrame;

/* A log of zero bytes is empty. Its newest frame comes first. */
typedef struct {
  GQueue frames;
  guint64 n_seen; /* Its user counts all frames here, also those that it does not add. */
} FkFrameLog;

void fk_frame_log_clear (FkFrameLog *log);

/* Adds @buffer as the frame that was counted last, and drops all but the newest @length. */
void fk_frame_log_add (FkFrameLog *log, GstBuffer *buffer, gboolean keeps_pixels, guint length);

/* Returns: (nullable): the frame that came @age frames before the one that was counted last */
const FkLoggedFrame *fk_frame_log_look_up (const FkFrameLog *log, guint age);

/* These replace one buffer, which may be NULL, or all buffers of a log by copies, so that their
 * pool gets them back. */
void fk_buffer_detach (GstBuffer **buffer);
void fk_frame_log_detach (FkFrameLog *log);
