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

void fk_frame_log_add (FkFrameLog *log, GstBuffer *buffer, gboolean keeps_buffer)
{
  FkLoggedFrame frame = { ++log->n_added, GST_BUFFER_PTS (buffer),
    keeps_buffer ? gst_buffer_ref (buffer) : NULL };
  g_queue_push_tail (&log->frames, g_memdup2 (&frame, sizeof frame));
}

FkLoggedFrame fk_frame_log_look_up (const FkFrameLog *log, guint age)
{
  for (const GList *link = log->frames.head; link; link = link->next) {
    const FkLoggedFrame *frame = link->data;
    if (log->n_added - frame->number == age)
      return *frame;
  }
  return (FkLoggedFrame){ .pts = GST_CLOCK_TIME_NONE };
}

void fk_frame_log_trim (FkFrameLog *log, const FkItem *items, guint count)
{
  /* Both lists run from the oldest to the newest. */
  const FkItem *item = items, *end = items + count;
  for (GList *link = log->frames.head, *next; link; link = next) {
    next = link->next;
    guint64 age = log->n_added - ((FkLoggedFrame *) link->data)->number;
    while (item < end && item->age > age)
      item++;
    if (item == end)
      return;
    if (item->age != age) {
      free_frame (link->data);
      g_queue_delete_link (&log->frames, link);
    }
  }
}

void fk_buffer_detach (GstBuffer **buffer)
{
  /* Pools of CUDA memory have no limit, and libgstcuda cannot copy a tensor. */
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
