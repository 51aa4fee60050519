/* Gathers what one call of g_object_set() asks of the chain and its live values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/settings.h"

/* A request is granted or refused as a whole. */
typedef struct {
  FkChainSource source; /* Its property is zero if the chain stays. */
  GstPad *pad;          /* If it is set, the chain is this pad's. The request holds no reference. */
  FkParams *params;     /* It has only the names that change. */
  gboolean has_text; /* `params` was set, whose values may not fit. Those of p0 to p7 always do. */
  GError *error;     /* It says why the request is refused. */

  GThread *thread;
  guint32 awaited; /* It has a bit for each property that GObject is yet to announce. */
} FkRequest;

FkRequest *fk_request_new (void);
void fk_request_free (FkRequest *request);

/* GObject holds back its notifications until a call's last property is set, which tells where a
 * request ends. It holds them back for all threads at once, though, so one thread may be told of
 * the end of another's. This starts from zero bytes, and is safe from any thread. */
typedef struct {
  GMutex lock;
  GQueue open;      /* It has at most one request for each thread. */
  GThread *syncing; /* This thread holds the lock while controllers set properties. */
} FkRequests;

void fk_requests_clear (FkRequests *self);

/* Adds the property @id, which is about the chain or its values, to the calling thread's request.
 */
void fk_requests_add (FkRequests *self, guint id, const GValue *value);

/* Returns: (nullable): the calling thread's request as far as it has come */
FkRequest *fk_requests_take_own (FkRequests *self);

/* Call it from dispatch_properties_changed(). Returns: (transfer full): the finished requests */
GList *fk_requests_take_announced (FkRequests *self, GObject *object, guint n, GParamSpec **specs);

/* Lets the controllers of @object set its properties for @stream_time. */
void fk_requests_sync (FkRequests *self, GstObject *object, GstClockTime stream_time);
