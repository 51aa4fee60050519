/* Inside the fake of the driver: its objects, and the work that waits in its streams.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fake-work.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Kind kind;
  guint8 *data;
  gsize bytes;
  gpointer context;
} Object;

struct Queue {
  GQueue waiting;
  guint n_done;
};

static GList *objects, *queues;

GQueue *get_context_stack (void)
{
  static _Thread_local GQueue stack;
  return &stack;
}

gpointer get_context (void)
{
  gpointer context = g_queue_peek_head (get_context_stack ());
  g_assert_nonnull (context);
  return context;
}

gpointer object_new (Kind kind, gsize bytes)
{
  Object *object = g_new (Object, 1);
  *object = (Object){ kind, NULL, bytes, kind == CONTEXT ? NULL : get_context () };
  g_assert_cmpuint (bytes, >, 0);
  g_assert_true (posix_memalign ((void **) &object->data, 256, bytes) == 0);
  memset (object->data, kind == DEVICE_BLOCK || kind == PINNED_BLOCK ? 0xcd : 0, bytes);

  objects = g_list_prepend (objects, object);
  fake_cuda.n_objects++;
  return object->data;
}

static Object *find (gconstpointer data, gsize bytes, Kind kind)
{
  for (GList *link = objects; link; link = link->next) {
    Object *object = link->data;
    gsize offset = GPOINTER_TO_SIZE (data) - GPOINTER_TO_SIZE (object->data);
    if (object->kind == kind && offset < object->bytes && bytes <= object->bytes - offset)
      return kind == CONTEXT || kind == PINNED_BLOCK || object->context == get_context () ? object
                                                                                          : NULL;
  }
  return NULL;
}

gpointer object_check (gpointer handle, Kind kind)
{
  const Object *object = find (handle, 1, kind);
  g_assert_true (object && object->data == handle);
  return handle;
}

void object_free (gpointer handle, Kind kind)
{
  Object *object = find (object_check (handle, kind), 1, kind);
  objects = g_list_remove (objects, object);
  fake_cuda.n_objects--;
  free (handle);
  g_free (object);
}

gboolean is_in_block (gconstpointer data, gsize bytes, Kind kind)
{
  return find (data, bytes, kind) != NULL;
}

gboolean context_has_objects (gconstpointer context)
{
  for (GList *link = objects; link; link = link->next) {
    if (((Object *) link->data)->context == context)
      return TRUE;
  }
  return FALSE;
}

gsize count_bytes (Kind kind)
{
  gsize bytes = 0;
  for (GList *link = objects; link; link = link->next) {
    const Object *object = link->data;
    bytes += object->kind == kind ? object->bytes : 0;
  }
  return bytes;
}

Queue *queue_new (void)
{
  queues = g_list_prepend (queues, g_new0 (Queue, 1));
  return queues->data;
}

void queue_add (Queue *queue, const Work *work)
{
  g_queue_push_tail (&queue->waiting, g_memdup2 (work, sizeof *work));
}

Mark queue_get_end (Queue *queue)
{
  return (Mark){ queue, queue->n_done + queue->waiting.length };
}

gboolean is_reached (Mark mark)
{
  return !mark.queue || mark.queue->n_done >= mark.position;
}

/* Returns: whether @queue had work that could be done now */
static gboolean step (Queue *queue)
{
  const Work *next = g_queue_peek_head (&queue->waiting);
  if (!next || !is_reached (next->after))
    return FALSE;

  g_autofree Work *work = g_queue_pop_head (&queue->waiting);
  const FkCuCopy *copy = &work->copy;
  if (work->pass)
    fake_cuda.run_pass (work->pass, &work->arguments, work->frames);
  for (gsize y = 0; y < copy->rows; y++) {
    memcpy ((guint8 *) copy->to.device + y * copy->to.pitch,
        (const guint8 *) copy->from.device + y * copy->from.pitch, copy->row_bytes);
  }
  queue->n_done++;
  return TRUE;
}

void finish_until (Mark mark)
{
  while (!is_reached (mark)) {
    if (!step (mark.queue))
      finish_until (((Work *) g_queue_peek_head (&mark.queue->waiting))->after);
  }
}

void finish_all (void)
{
  for (gboolean has_moved = TRUE; has_moved;) {
    has_moved = FALSE;
    for (GList *link = queues; link; link = link->next)
      has_moved |= step (link->data);
  }
}
