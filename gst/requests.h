/* Gathers what one call of g_object_set() asks of the chain and its live values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

#define FK_N_KNOBS 8 /* The properties p0 to p7. */

enum {
  FK_PROP_OPS = 1,
  FK_PROP_OPS_FILE,
  FK_PROP_BACKEND,
  FK_PROP_CUDA_DEVICE_ID,
  FK_PROP_N_THREADS,
  FK_PROP_CACHE_DIR,
  FK_PROP_KERNEL,
  FK_PROP_KEEP_SOURCE,
  FK_PROP_STATS,
  FK_PROP_PARAMS,
  FK_PROP_P0,
  FK_N_PROPS = FK_PROP_P0 + FK_N_KNOBS,
};

const char *fk_knob_get_name (guint index);

/* It is granted or refused as a whole. */
typedef struct {
  guint chain_id;    /* FK_PROP_OPS or FK_PROP_OPS_FILE, or zero if the chain stays. */
  char *chain_text;  /* That property's value. */
  GstPad *pad;       /* If set, the chain is this pad's. Not a reference. */
  FkParams *params;  /* Only the names that change. */
  gboolean has_text; /* That `params` was set, whose values may not fit. p0 to p7 always do. */
  GError *error;     /* Why it did not parse. */

  GThread *thread;
  guint32 awaited; /* A bit for each property that GObject is yet to announce. */
} FkRequest;

FkRequest *fk_request_new (void);
void fk_request_free (FkRequest *request);

/**
 * FkRequests:
 *
 * GObject holds back its notifications until a call's last property is set, which tells where a
 * request ends. It holds them back for all threads at once, though, so one thread may be told of
 * the end of another's. Safe from any thread.
 */
typedef struct {
  GMutex lock;
  GQueue open;      /* At most one for each thread. */
  GThread *syncing; /* The thread that holds the lock while controllers set properties. */
} FkRequests;

void fk_requests_init (FkRequests *self);
void fk_requests_clear (FkRequests *self);

/* Adds a property to the calling thread's request. Returns: whether @id is one that belongs there
 */
gboolean fk_requests_add (FkRequests *self, guint id, const GValue *value);

/* Returns: (nullable): the calling thread's request as far as it has come */
FkRequest *fk_requests_take_own (FkRequests *self);

/* Call it from dispatch_properties_changed(). Returns: (transfer full): the finished requests */
GList *fk_requests_take_announced (FkRequests *self, GObject *object, guint n, GParamSpec **specs);

/* Lets the controllers of @object set its properties for @stream_time. */
void fk_requests_sync (FkRequests *self, GstObject *object, GstClockTime stream_time);
