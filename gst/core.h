/* What the plugin's elements share: their properties, their engine, and changes while playing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "launcher.h"
#include "reporter.h"
#include "requests.h"

/* A request, and what was made to try it. */
typedef struct {
  const FkRequest *request;
  FkChain *chain;    /* The new one, if the request has one and the element is started. */
  gpointer prepared; /* The element's kernels for it, or NULL. */
} FkChange;

/* An element's own part in that. All are called in the thread that sets the property or state. */
typedef struct {
  /* Refuses a first chain that the element cannot run. */
  gboolean (*check_start) (GstElement *element, const FkChain *chain, GError **error);
  /* Tries the new chain on the running streams and compiles it, without disturbing them. */
  gboolean (*prepare) (GstElement *element, FkChange *change, GError **error);
  GDestroyNotify free_prepared;
  /* Returns: whether the kernels that @change would leave would take @params */
  gboolean (*fit_params) (
      GstElement *element, const FkChange *change, const FkParams *params, GError **error);
  /* May be NULL. Called under the object lock as @change takes effect. */
  void (*commit) (GstElement *element, const FkChange *change);
} FkCoreClass;

/* The functions take the element's object lock unless they say not. */
typedef struct {
  GstElement *element;
  const FkCoreClass *klass;
  FkRequests requests;
  /* Held from checking a request, or the first chain, to granting it. It comes before the object
   * lock, and nothing is posted under it. */
  GMutex grant_lock;

  /* The streaming thread's, while started. */
  FkLauncher *launcher;
  FkReporter reporter;

  /* The object lock guards the rest. */
  char *ops, *ops_file;    /* At most one is set. */
  FkChain *chain;          /* The latest; NULL unless started. */
  gpointer pending;        /* What was prepared while playing, for the streaming thread to take. */
  FkParams *params;        /* The names that were set. */
  gboolean has_new_params; /* For the streaming thread to take. */
  GError *early_refusal;   /* Of values that were set while there was no bus to tell. */
  char *backend, *cache_dir, *kernel_file;
  gint gpu_id;
  guint n_threads;
  gboolean keep_source;

  /* It changes only in a change of state or on the streaming thread, which may read it freely. */
  FkEngine *engine;
  gboolean is_outdated; /* A property has changed since the engine was made. */

  const char *backend_in_use;
  FkStats retired; /* The sums of earlier engines. */
  guint64 frames;
  guint passes;
} FkCore;

void fk_core_init (FkCore *core, GstElement *element, const FkCoreClass *klass);
void fk_core_clear (FkCore *core);

/* Has @parent_class make @transition, with an engine from READY on. */
GstStateChangeReturn fk_core_change_state (
    FkCore *core, GstElementClass *parent_class, GstStateChange transition);

/* Makes the chain and the launcher, or posts why not. */
gboolean fk_core_start (FkCore *core);
void fk_core_stop (FkCore *core);

/* For other threads. Returns: (nullable): a reference */
FkChain *fk_core_get_chain (FkCore *core);
FkEngine *fk_core_get_engine (FkCore *core);

/* Replaces the engine and the launcher if @buffer is CUDA memory of another context on a GPU that
 * may be used. */
gboolean fk_core_follow_buffer (FkCore *core, GstBuffer *buffer, GError **error);

/* Answers a query on @pad for the CUDA context, or for caps. Any caps that a chain could read are
 * let in, so that the element can say what is wrong with them. Returns: whether it has answered */
gboolean fk_core_answer_query (FkCore *core, GstPad *pad, GstQuery *query);

/* properties.c */

void fk_core_install_properties (GObjectClass *klass);
void fk_core_set_property (FkCore *core, guint id, const GValue *value, GParamSpec *spec);
void fk_core_get_property (FkCore *core, guint id, GValue *value, GParamSpec *spec);

/* The caller holds the lock for these three. */
void fk_core_store_request (FkCore *core, const FkRequest *request);
FkStats fk_core_sum_stats (const FkCore *core);
/* Returns: all live values, with the knobs that were never set */
FkParams *fk_core_copy_params (const FkCore *core);

/* Returns: (nullable): the chain that the properties give. If @id is FK_PROP_OPS or
 * FK_PROP_OPS_FILE, the chain that they would give after that one was set to @text. */
FkChain *fk_core_new_chain (FkCore *core, guint id, const char *text, GError **error);

/* live.c */

/* Takes @request, which may be NULL, and grants it or posts why not. */
void fk_core_answer_request (FkCore *core, FkRequest *request);
/* Does that for the requests that end with @specs. Call it from dispatch_properties_changed(). */
void fk_core_answer_announced (FkCore *core, guint n_specs, GParamSpec **specs);
/* Sets the controlled values for @stream_time, unless that is none. */
void fk_core_sync_controllers (FkCore *core, GstClockTime stream_time);
