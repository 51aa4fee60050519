/* The earlier input frames that the items of `history` refer to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

typedef struct {
  guint64 number;
  GstClockTime pts;
  GstBuffer *buffer; /* It is NULL without keep-source. */
} FkLoggedFrame;

/* A log of zero bytes is empty. Its oldest frame comes first. */
typedef struct {
  GQueue frames;
  guint64 n_added;
} FkFrameLog;

void fk_frame_log_clear (FkFrameLog *log);
void fk_frame_log_add (FkFrameLog *log, GstBuffer *buffer, gboolean keeps_buffer);

/* Returns: the frame of @age frames ago, whose buffer still belongs to the log */
FkLoggedFrame fk_frame_log_look_up (const FkFrameLog *log, guint age);

/* Forgets the frames that no later result can show, given the @items of the latest one. */
void fk_frame_log_trim (FkFrameLog *log, const FkItem *items, guint count);

/* These replace one buffer, which may be NULL, or all buffers of a log by copies, so that their
 * pool gets them back. */
void fk_buffer_detach (GstBuffer **buffer);
void fk_frame_log_detach (FkFrameLog *log);
