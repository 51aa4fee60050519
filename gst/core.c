/* Takes an element through its states, with the engine that its properties ask for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core.h"

#include "caps.h"
#include "log.h"

void fk_core_init (FkCore *core, GstElement *element, const FkCoreClass *klass)
{
  *core = (FkCore){
    .element = element,
    .klass = klass,
    .params = fk_params_new (),
    .backend = g_strdup ("auto"),
    .gpu_id = -1,
    .backend_in_use = "none",
  };
  fk_requests_init (&core->requests);
  g_mutex_init (&core->grant_lock);
}

void fk_core_clear (FkCore *core)
{
  g_clear_pointer (&core->engine, fk_engine_unref);
  g_free (core->ops);
  g_free (core->ops_file);
  fk_params_free (core->params);
  g_clear_error (&core->early_refusal);
  g_free (core->backend);
  g_free (core->cache_dir);
  g_free (core->kernel_file);
  fk_requests_clear (&core->requests);
  g_mutex_clear (&core->grant_lock);
}

/* Takes the reference to @engine, which may be NULL. */
static void replace_engine (FkCore *core, FkEngine *engine)
{
  GST_OBJECT_LOCK (core->element);
  FkEngine *old = core->engine;
  core->retired = fk_core_sum_stats (core);
  core->engine = engine;
  if (engine)
    core->backend_in_use = fk_device_get_backend (engine->device);
  GST_OBJECT_UNLOCK (core->element);
  if (old)
    fk_engine_unref (old);
}

/* With @context, the new engine has the back end of the present one. */
static gboolean open_engine (FkCore *core, FkCudaContext *context, GError **error)
{
  GST_OBJECT_LOCK (core->element);
  g_autofree char *backend = g_strdup (context ? core->backend_in_use : core->backend);
  g_autofree char *cache_dir = g_strdup (core->cache_dir);
  g_autofree char *kernel_file = g_strdup (core->kernel_file);
  FkDeviceOptions options = {
    .backend = backend, .n_threads = core->n_threads, .cache_dir = cache_dir
  };
  gint gpu_id = core->gpu_id;
  core->is_outdated = core->is_outdated && context;
  GST_OBJECT_UNLOCK (core->element);

  FkEngine *engine = context ? fk_engine_new_in_context (context, &options, error)
                             : fk_engine_new (core->element, &options, gpu_id, error);
  if (!engine)
    return FALSE;
  if (kernel_file && *kernel_file)
    engine->kernel_file = g_steal_pointer (&kernel_file);
  replace_engine (core, engine);
  return TRUE;
}

/* Makes the engine that the properties ask for, unless it is there. */
static gboolean ensure_engine (FkCore *core, GError **error)
{
  GST_OBJECT_LOCK (core->element);
  gboolean is_open = core->engine && !core->is_outdated;
  GST_OBJECT_UNLOCK (core->element);
  if (is_open)
    return TRUE;
  replace_engine (core, NULL);
  return open_engine (core, NULL, error);
}

GstStateChangeReturn fk_core_change_state (
    FkCore *core, GstElementClass *parent_class, GstStateChange transition)
{
  /* A decoder upstream looks for a CUDA context in this same step, just after us, and makes a
   * private one if there is none. A failure is reported at the start, which tries again. */
  if (transition == GST_STATE_CHANGE_NULL_TO_READY)
    ensure_engine (core, NULL);
  GstStateChangeReturn result = parent_class->change_state (core->element, transition);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    replace_engine (core, NULL);
  return result;
}

/* Makes the chain that the properties give the running one. @refusal may be NULL. */
static gboolean start_chain (FkCore *core, const GError *refusal, GError **error)
{
  GST_OBJECT_LOCK (core->element);
  g_autoptr (FkParams) params = fk_core_copy_params (core);
  core->has_new_params = TRUE;
  GST_OBJECT_UNLOCK (core->element);
  g_autoptr (FkChain) chain = fk_core_new_chain (core, 0, NULL, error);
  if (!chain)
    return FALSE;
  if (!fk_chain_check_params (chain, params, error)) {
    /* The likely cause, and gst-launch-1.0 shows no warning of a pipeline that fails to start. */
    if (refusal)
      g_prefix_error (error, "%s; so ", refusal->message);
    return FALSE;
  }
  if (!core->klass->check_start (core->element, chain, error))
    return FALSE;
  GST_OBJECT_LOCK (core->element);
  core->chain = g_steal_pointer (&chain);
  GST_OBJECT_UNLOCK (core->element);
  return TRUE;
}

gboolean fk_core_start (FkCore *core)
{
  GST_OBJECT_LOCK (core->element);
  g_autoptr (GError) refusal = g_steal_pointer (&core->early_refusal);
  GST_OBJECT_UNLOCK (core->element);
  if (refusal)
    fk_report_refusal (core->element, refusal, FALSE);

  g_autoptr (GError) error = NULL;
  gboolean has_engine = ensure_engine (core, &error);
  g_mutex_lock (&core->grant_lock);
  gboolean is_started = has_engine && start_chain (core, refusal, &error);
  g_mutex_unlock (&core->grant_lock);

  fk_reporter_init (&core->reporter, core->element);
  if (is_started) {
    core->launcher = fk_launcher_new (core->engine);
  } else {
    fk_reporter_fail (&core->reporter, error);
    fk_reporter_clear (&core->reporter);
  }
  return is_started;
}

void fk_core_stop (FkCore *core)
{
  GST_OBJECT_LOCK (core->element);
  g_clear_pointer (&core->chain, fk_chain_unref);
  gpointer pending = g_steal_pointer (&core->pending);
  GST_OBJECT_UNLOCK (core->element);
  if (pending)
    core->klass->free_prepared (pending);
  g_clear_pointer (&core->launcher, fk_launcher_free);
  fk_reporter_clear (&core->reporter);
}

FkChain *fk_core_get_chain (FkCore *core)
{
  GST_OBJECT_LOCK (core->element);
  FkChain *chain = core->chain ? fk_chain_ref (core->chain) : NULL;
  GST_OBJECT_UNLOCK (core->element);
  return chain;
}

FkEngine *fk_core_get_engine (FkCore *core)
{
  GST_OBJECT_LOCK (core->element);
  FkEngine *engine = core->engine ? fk_engine_ref (core->engine) : NULL;
  GST_OBJECT_UNLOCK (core->element);
  return engine;
}

gboolean fk_core_follow_buffer (FkCore *core, GstBuffer *buffer, GError **error)
{
  FkCudaMemory memory;
  if (!fk_engine_describe_buffer (core->engine, buffer, &memory) ||
      fk_engine_runs_in (core->engine, memory.context))
    return TRUE;
  GST_OBJECT_LOCK (core->element);
  gint gpu_id = core->gpu_id;
  GST_OBJECT_UNLOCK (core->element);
  if (!fk_context_is_on_gpu (memory.context, gpu_id))
    return TRUE;
  GST_INFO_OBJECT (core->element, "moving to the input's %" GST_PTR_FORMAT, memory.context);
  if (!open_engine (core, memory.context, error))
    return FALSE;
  fk_launcher_free (core->launcher);
  core->launcher = fk_launcher_new (core->engine);
  return TRUE;
}

static GstCaps *get_template (const FkEngine *engine, GstPad *pad)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (pad);
  if (!engine || engine->cuda || fk_cuda_get_lack ())
    return g_steal_pointer (&all);
  g_autoptr (GstCaps) usable = fk_caps_new_template (GST_PAD_DIRECTION (pad), FALSE);
  return gst_caps_intersect_full (usable, all, GST_CAPS_INTERSECT_FIRST);
}

gboolean fk_core_answer_query (FkCore *core, GstPad *pad, GstQuery *query)
{
  GstQueryType type = GST_QUERY_TYPE (query);
  if (type != GST_QUERY_CONTEXT && type != GST_QUERY_CAPS && type != GST_QUERY_ACCEPT_CAPS)
    return FALSE;
  g_autoptr (FkEngine) engine = fk_core_get_engine (core);
  if (type == GST_QUERY_CONTEXT)
    return engine && fk_engine_answer_query (engine, query);

  g_autoptr (GstCaps) template = get_template (engine, pad);
  GstCaps *given;
  if (type == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &given);
    gst_query_set_accept_caps_result (query, gst_caps_can_intersect (given, template));
  } else {
    gst_query_parse_caps (query, &given);
    g_autoptr (GstCaps) caps =
        gst_caps_intersect_full (given ?: template, template, GST_CAPS_INTERSECT_FIRST);
    gst_query_set_caps_result (query, caps);
  }
  return TRUE;
}
