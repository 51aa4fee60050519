/* Grants or refuses changes of an element's chains and live values, in the caller's thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core.h"

/* Hands all of @change to the streaming thread in one step, and leaves in it what that replaces. */
static void commit (FkCore *core, FkChange *change)
{
  GST_OBJECT_LOCK (core->element);
  fk_core_store_request (core, change->request);
  if (core->klass->commit)
    core->klass->commit (core->element, change);
  if (change->chain && core->chain) {
    gpointer unused = core->pending;
    core->pending = change->prepared;
    change->prepared = unused;
    if (!change->request->pad) {
      fk_chain_unref (core->chain);
      core->chain = fk_chain_ref (change->chain);
    }
  }
  GST_OBJECT_UNLOCK (core->element);
}

/* The start makes its own checks. Returns: FALSE if it is too late for that */
static gboolean commit_before_start (FkCore *core, FkChange *change)
{
  g_mutex_lock (&core->grant_lock);
  g_autoptr (FkChain) running = fk_core_get_chain (core);
  if (!running)
    commit (core, change);
  g_mutex_unlock (&core->grant_lock);
  return !running;
}

static FkChain *new_chain (FkCore *core, const FkRequest *request, GError **error)
{
  if (!request->pad)
    return fk_core_new_chain (core, request->chain_id, request->chain_text, error);
  FkChain *chain = fk_chain_new (request->chain_text, error);
  if (!chain)
    g_prefix_error (error, "%s: ", GST_PAD_NAME (request->pad));
  return chain;
}

/* Checks the values that @change would leave against the chains that it would leave. */
static gboolean check_values (FkCore *core, const FkChange *change, GError **error)
{
  GST_OBJECT_LOCK (core->element);
  g_autoptr (FkParams) params = fk_core_copy_params (core);
  GST_OBJECT_UNLOCK (core->element);
  fk_params_update (params, change->request->params);
  return (!change->chain || fk_chain_check_params (change->chain, params, error)) &&
      core->klass->fit_params (core->element, change, params, error);
}

static gboolean grant (FkCore *core, FkChange *change, GError **error)
{
  const FkRequest *request = change->request;
  if (!request->chain_id && !request->has_text) {
    commit (core, change);
    return TRUE;
  }
  if (commit_before_start (core, change))
    return TRUE;
  if (request->chain_id) {
    change->chain = new_chain (core, request, error);
    if (!change->chain || !core->klass->prepare (core->element, change, error))
      return FALSE;
  }

  /* Only now, since another thread may have changed the values during the compile. */
  g_mutex_lock (&core->grant_lock);
  gboolean fits = check_values (core, change, error);
  if (fits)
    commit (core, change);
  g_mutex_unlock (&core->grant_lock);
  return fits;
}

/* Posts why a change does not take effect, at the start if there is no bus yet. */
static void refuse (FkCore *core, const GError *error, gboolean is_of_chain)
{
  GST_OBJECT_LOCK (core->element);
  /* gst_parse_launch() sets properties before there is a bus. */
  gboolean has_bus = GST_ELEMENT_BUS (core->element) != NULL;
  if (!has_bus && !core->early_refusal)
    core->early_refusal = g_error_copy (error);
  GST_OBJECT_UNLOCK (core->element);
  if (has_bus)
    fk_report_refusal (core->element, error, is_of_chain);
}

void fk_core_answer_request (FkCore *core, FkRequest *request)
{
  if (!request)
    return;
  FkChange change = { request };
  if (request->error || !grant (core, &change, &request->error))
    refuse (core, request->error, request->chain_id != 0);
  if (change.prepared)
    core->klass->free_prepared (change.prepared);
  g_clear_pointer (&change.chain, fk_chain_unref);
  fk_request_free (request);
}

void fk_core_answer_announced (FkCore *core, guint n_specs, GParamSpec **specs)
{
  g_autoptr (GList) finished =
      fk_requests_take_announced (&core->requests, G_OBJECT (core->element), n_specs, specs);
  for (GList *link = finished; link; link = link->next)
    fk_core_answer_request (core, link->data);
}

void fk_core_sync_controllers (FkCore *core, GstClockTime stream_time)
{
  GstObject *object = GST_OBJECT_CAST (core->element);
  if (!GST_CLOCK_TIME_IS_VALID (stream_time) || !gst_object_has_active_control_bindings (object))
    return;
  fk_requests_sync (&core->requests, object, stream_time);
  /* It is still open if another thread holds the notifications back. */
  fk_core_answer_request (core, fk_requests_take_own (&core->requests));
}
