/* Keeps each thread's request open until GObject announces its properties.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/requests.h"

FkRequest *fk_request_new (void)
{
  FkRequest *request = g_new (FkRequest, 1);
  *request = (FkRequest){ .params = fk_params_new (), .thread = g_thread_self () };
  return request;
}

void fk_request_free (FkRequest *request)
{
  g_free (request->source.text);
  fk_params_free (request->params);
  g_clear_error (&request->error);
  g_free (request);
}

void fk_requests_clear (FkRequests *self)
{
  g_queue_clear_full (&self->open, (GDestroyNotify) fk_request_free);
  g_mutex_clear (&self->lock);
}

static gboolean is_syncing (FkRequests *self)
{
  return g_atomic_pointer_get (&self->syncing) == g_thread_self ();
}

static void enter (FkRequests *self)
{
  if (!is_syncing (self))
    g_mutex_lock (&self->lock);
}

static void leave (FkRequests *self)
{
  if (!is_syncing (self))
    g_mutex_unlock (&self->lock);
}

static FkRequest *find_own (FkRequests *self)
{
  for (GList *link = self->open.head; link; link = link->next) {
    if (((FkRequest *) link->data)->thread == g_thread_self ())
      return link->data;
  }
  return NULL;
}

static void add_property (FkRequest *request, guint id, const GValue *value)
{
  if (id == FK_PROP_PARAMS) {
    request->has_text = TRUE;
    if (!request->error)
      fk_params_parse (request->params, g_value_get_string (value) ?: "", &request->error);
  } else if (id >= FK_PROP_P0) {
    fk_params_set (request->params, fk_knob_get_name (id - FK_PROP_P0),
        &(double){ g_value_get_double (value) }, 1);
  } else {
    fk_chain_source_set (&request->source, id, g_value_get_string (value));
  }
  request->awaited |= 1u << id;
}

void fk_requests_add (FkRequests *self, guint id, const GValue *value)
{
  enter (self);
  FkRequest *request = find_own (self);
  if (!request) {
    request = fk_request_new ();
    g_queue_push_tail (&self->open, request);
  }
  add_property (request, id, value);
  leave (self);
}

FkRequest *fk_requests_take_own (FkRequests *self)
{
  enter (self);
  FkRequest *request = find_own (self);
  g_queue_remove (&self->open, request);
  leave (self);
  return request;
}

GList *fk_requests_take_announced (FkRequests *self, GObject *object, guint n, GParamSpec **specs)
{
  guint32 announced = 0;
  for (guint i = 0; i < n; i++) {
    if (specs[i]->owner_type == G_OBJECT_TYPE (object))
      announced |= 1u << specs[i]->param_id;
  }

  GList *finished = NULL;
  enter (self);
  for (GList *link = self->open.tail, *previous; link; link = previous) {
    FkRequest *request = link->data;
    previous = link->prev;
    request->awaited &= ~announced;
    if (request->awaited == 0) {
      finished = g_list_prepend (finished, request);
      g_queue_delete_link (&self->open, link);
    }
  }
  /* The application's handlers come next, and may wait for a thread that sets a property. */
  g_atomic_pointer_set (&self->syncing, NULL);
  g_mutex_unlock (&self->lock);
  return finished;
}

/* Under the lock, no other thread can begin a request that the controllers' notifications would
 * then seem to end. */
void fk_requests_sync (FkRequests *self, GstObject *object, GstClockTime stream_time)
{
  g_mutex_lock (&self->lock);
  g_atomic_pointer_set (&self->syncing, g_thread_self ());
  gst_object_sync_values (object, stream_time);
  if (is_syncing (self)) {
    g_atomic_pointer_set (&self->syncing, NULL);
    g_mutex_unlock (&self->lock);
  }
}
