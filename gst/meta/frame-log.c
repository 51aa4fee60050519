/* Keeps the times and buffers of earlier frames for as long as a result may show them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/frame-log.h"

static void free_frame (gpointer data)
{
  gst_clear_buffer (&((FkLoggedFrame *) data)->buffer);
  g_free (data);
}

void fk_frame_log_clear (FkFrameLog *log)
{
  g_queue_clear_full (&log->frames, free_frame);
}

void fk_frame_log_add (FkFrameLog *log, GstBuffer *buffer, gboolean keeps_pixels, guint length)
{
  FkLoggedFrame frame = { log->n_seen, keeps_pixels ? gst_buffer_ref (buffer) : gst_buffer_new (),
    keeps_pixels };
  if (!keeps_pixels)
    gst_buffer_copy_into (frame.buffer, buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  g_queue_push_head (&log->frames, g_memdup2 (&frame, sizeof frame));
  while (log->frames.length > length)
    free_frame (g_queue_pop_tail (&log->frames));
}

const FkLoggedFrame *fk_frame_log_look_up (const FkFrameLog *log, guint age)
{
  for (const GList *link = log->frames.head; link; link = link->next) {
    if (log->n_seen - ((const FkLoggedFrame *) link->data)->number == age)
      return link->data;
  }
  return NULL;
}

void fk_buffer_detach (GstBuffer **buffer)
{
  /* Pools of CUDA memory have no limit, so their buffers need not go back. */
  if (!*buffer || !(*buffer)->pool ||
      gst_memory_is_type (gst_buffer_peek_memory (*buffer, 0), "gst.cuda.memory"))
    return;
  GstBuffer *copy = gst_buffer_copy_deep (*buffer);
  if (copy) {
    gst_buffer_unref (*buffer);
    *buffer = copy;
  }
}

void fk_frame_log_detach (FkFrameLog *log)
{
  for (const GList *link = log->frames.head; link; link = link->next)
    fk_buffer_detach (&((FkLoggedFrame *) link->data)->buffer);
}
