/* Keeps the times and buffers of earlier frames for as long as a result may show them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "past.h"

#include "cuda-api.h"

typedef struct {
  guint64 number; /* From 1. */
  GstClockTime pts;
  GstBuffer *buffer;
} Frame;

static void free_frame (gpointer data)
{
  gst_clear_buffer (&((Frame *) data)->buffer);
  g_free (data);
}

void fk_past_clear (FkPast *past)
{
  g_queue_clear_full (&past->frames, free_frame);
}

void fk_past_add (FkPast *past, GstBuffer *buffer, gboolean keeps_buffer)
{
  Frame frame = { ++past->n_added, GST_BUFFER_PTS (buffer),
    keeps_buffer ? gst_buffer_ref (buffer) : NULL };
  g_queue_push_tail (&past->frames, g_memdup2 (&frame, sizeof frame));
}

void fk_past_look_up (const FkPast *past, guint age, FkItemSource *source)
{
  source->pts = GST_CLOCK_TIME_NONE;
  source->buffer = NULL;
  for (const GList *link = past->frames.head; link; link = link->next) {
    const Frame *frame = link->data;
    if (past->n_added - frame->number == age) {
      source->pts = frame->pts;
      source->buffer = frame->buffer;
      return;
    }
  }
}

void fk_past_trim (FkPast *past, const FkItem *items, guint count)
{
  /* Both run from the oldest to the newest. */
  const FkItem *item = items, *end = items + count;
  for (GList *link = past->frames.head, *next; link; link = next) {
    next = link->next;
    guint64 age = past->n_added - ((Frame *) link->data)->number;
    while (item < end && item->age > age)
      item++;
    if (item == end)
      return;
    if (item->age != age) {
      free_frame (link->data);
      g_queue_delete_link (&past->frames, link);
    }
  }
}

void fk_buffer_detach (GstBuffer **buffer)
{
  /* Pools of CUDA memory have no limit, and libgstcuda cannot copy a tensor. */
  if (!*buffer || !(*buffer)->pool ||
      gst_memory_is_type (gst_buffer_peek_memory (*buffer, 0), FK_CUDA_MEMORY_TYPE))
    return;
  GstBuffer *copy = gst_buffer_copy_deep (*buffer);
  if (copy) {
    gst_buffer_unref (*buffer);
    *buffer = copy;
  }
}

void fk_past_detach (FkPast *past)
{
  for (const GList *link = past->frames.head; link; link = link->next)
    fk_buffer_detach (&((Frame *) link->data)->buffer);
}
