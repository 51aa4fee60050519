/* Tries a change on a setup of its own, and hands it to the streaming thread in one step.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/changes.h"

#include "log.h"
#include "run/bind.h"
#include "run/layers.h"
#include "run/negotiate.h"

/* This is a request, with what was made to try it while the element is started. */
typedef struct {
  const FkRequest *request;
  FkChain *chain;
  FkKernelCache *kernels;
} Change;

void fk_changes_clear (FkChanges *self)
{
  fk_requests_clear (&self->requests);
  g_mutex_clear (&self->grant_lock);
  g_clear_error (&self->early_refusal);
}

/* Returns: (nullable): the chain that the properties would give after @change, which may be zero */
static FkChain *read_chain (FkSettings *settings, const FkChainSource *change, GError **error)
{
  GST_OBJECT_LOCK (settings->element);
  FkChainSource source = { settings->source.property, g_strdup (settings->source.text) };
  GST_OBJECT_UNLOCK (settings->element);
  if (change->property)
    fk_chain_source_set (&source, change->property, change->text);
  g_autofree char *text = source.text;
  return text && source.property == FK_PROP_OPS_FILE ? fk_chain_new_from_file (text, error)
                                                     : fk_chain_new (text, error);
}

static void replace_chain (FkChain **chain, FkChain *other)
{
  g_clear_pointer (chain, fk_chain_unref);
  *chain = other ? fk_chain_ref (other) : NULL;
}

/* Returns: (nullable): the setup that @change would leave, or NULL if the element has stopped */
static FkSetup *draft_setup (FkSettings *settings, const Change *change)
{
  GST_OBJECT_LOCK (settings->element);
  FkSetup *setup = settings->chain && settings->device
      ? fk_setup_new (settings, change->chain, change->request->pad, FK_SETUP_TO_TRY)
      : NULL;
  GST_OBJECT_UNLOCK (settings->element);
  return setup;
}

/* The caller holds the object lock. */
static gboolean read_pad_chains (FkSettings *settings, const FkParams *params, GError **error)
{
  g_autoptr (GPtrArray) pads = fk_input_pads_list (settings->element);
  for (guint i = 0; settings->kind == FK_ELEMENT_MIX && i < pads->len; i++) {
    FkInputPad *pad = pads->pdata[i];
    g_autoptr (FkChain) chain = fk_chain_new (pad->ops, error);
    if (!chain || !fk_chain_check_params (chain, params, error))
      return fk_blame_pad (pad->pad, error);
    replace_chain (&pad->chain, chain);
  }
  return TRUE;
}

/* @refusal, which may be NULL, says why values that were set before the start were refused. */
static gboolean start_chain (FkSettings *settings, const GError *refusal, GError **error)
{
  g_autoptr (FkChain) chain = read_chain (settings, &(FkChainSource){ 0 }, error);
  if (!chain)
    return FALSE;
  GST_OBJECT_LOCK (settings->element);
  g_autoptr (FkParams) params = fk_settings_copy_params (settings);
  gboolean has_values =
      fk_chain_check_params (chain, params, error) && read_pad_chains (settings, params, error);
  g_autoptr (FkSetup) setup = fk_setup_new (settings, chain, NULL, FK_SETUP_TO_START);
  GST_OBJECT_UNLOCK (settings->element);
  /* That is the likely cause, and gst-launch-1.0 shows no warning of a pipeline that fails. */
  if (!has_values && refusal)
    g_prefix_error (error, "%s; so ", refusal->message);
  if (!has_values || !fk_setup_bind (setup, error))
    return FALSE;
  GST_OBJECT_LOCK (settings->element);
  settings->chain = g_steal_pointer (&chain);
  settings->has_new_params = TRUE;
  GST_OBJECT_UNLOCK (settings->element);
  return TRUE;
}

/* Posts why a change does not take effect. gst_parse_launch() sets properties before there is a
 * bus, and then the refusal waits for the start. */
static void refuse (FkChanges *self, const GError *error, gboolean is_of_chain)
{
  GstElement *element = self->settings->element;
  GST_OBJECT_LOCK (element);
  gboolean has_bus = GST_ELEMENT_BUS (element) != NULL;
  if (!has_bus && !self->early_refusal)
    self->early_refusal = g_error_copy (error);
  GST_OBJECT_UNLOCK (element);
  g_autofree char *cause = fk_message_escape (error->message, TRUE);
  if (has_bus) {
    GST_ELEMENT_WARNING (element, LIBRARY, SETTINGS,
        ("%s (%s)", cause, is_of_chain ? "the old chain runs on" : "the old values stay"), (NULL));
  }
}

gboolean fk_changes_start (FkChanges *self, GError **error)
{
  GST_OBJECT_LOCK (self->settings->element);
  g_autoptr (GError) refusal = g_steal_pointer (&self->early_refusal);
  GST_OBJECT_UNLOCK (self->settings->element);
  if (refusal)
    refuse (self, refusal, FALSE);
  g_mutex_lock (&self->grant_lock);
  gboolean is_started = start_chain (self->settings, refusal, error);
  g_mutex_unlock (&self->grant_lock);
  return is_started;
}

void fk_changes_stop (FkChanges *self)
{
  GST_OBJECT_LOCK (self->settings->element);
  replace_chain (&self->settings->chain, NULL);
  FkKernelCache *unused = g_steal_pointer (&self->prepared);
  GST_OBJECT_UNLOCK (self->settings->element);
  g_clear_pointer (&unused, g_ptr_array_unref);
}

/* Hands all of @change to the streaming thread, and leaves in it the kernels that it replaces. */
static void commit (FkChanges *self, Change *change)
{
  FkSettings *settings = self->settings;
  const FkRequest *request = change->request;
  FkInputPad *pad = request->pad ? fk_input_pad_get (request->pad) : NULL;
  GST_OBJECT_LOCK (settings->element);
  if (pad) {
    g_free (pad->ops);
    pad->ops = g_strdup (request->source.text);
  } else if (request->source.property) {
    fk_chain_source_set (&settings->source, request->source.property, request->source.text);
  }
  fk_params_update (settings->params, request->params);
  settings->has_new_params = TRUE;
  if (change->chain && settings->chain) {
    replace_chain (pad ? &pad->chain : &settings->chain, change->chain);
    settings->needs_setup = TRUE;
    FkKernelCache *unused = self->prepared;
    self->prepared = change->kernels;
    change->kernels = unused;
  }
  GST_OBJECT_UNLOCK (settings->element);
}

/* Reads the new chain, and tries it on the running streams without disturbing them. */
static gboolean prepare (FkSettings *settings, Change *change, GError **error)
{
  const FkRequest *request = change->request;
  change->chain = request->pad ? fk_chain_new (request->source.text, error)
                               : read_chain (settings, &request->source, error);
  if (!change->chain)
    return request->pad && fk_blame_pad (request->pad, error);
  change->kernels = fk_kernel_cache_new ();
  g_autoptr (FkSetup) setup = draft_setup (settings, change);
  return !setup ||
      (fk_setup_bind (setup, error) && fk_setup_negotiate (setup, change->kernels, error) &&
          fk_setup_find_kernels (setup, change->kernels, error));
}

/* Checks the values that @change would leave against the chains that it would leave. */
static gboolean check_values (FkSettings *settings, const Change *change, GError **error)
{
  GST_OBJECT_LOCK (settings->element);
  g_autoptr (FkParams) params = fk_settings_copy_params (settings);
  GST_OBJECT_UNLOCK (settings->element);
  fk_params_update (params, change->request->params);
  g_autoptr (FkSetup) setup = draft_setup (settings, change);
  return (!change->chain || fk_chain_check_params (change->chain, params, error)) &&
      (!setup || !fk_setup_bind (setup, NULL) ||
          (setup->compiled && setup->composes ? fk_layers_fit_params : fk_setup_fit_params) (
              setup, params, error));
}

static gboolean grant (FkChanges *self, Change *change, GError **error)
{
  const FkRequest *request = change->request;
  if (!request->source.property && !request->has_text) {
    commit (self, change);
    return TRUE;
  }
  /* Before the start nothing is checked, because the start makes its own checks. */
  g_mutex_lock (&self->grant_lock);
  g_autoptr (FkChain) running = fk_settings_get_chain (self->settings);
  if (!running)
    commit (self, change);
  g_mutex_unlock (&self->grant_lock);
  if (!running)
    return TRUE;
  if (request->source.property && !prepare (self->settings, change, error))
    return FALSE;

  /* The values are checked only now, since another thread may have set some meanwhile. */
  g_mutex_lock (&self->grant_lock);
  gboolean fits = check_values (self->settings, change, error);
  if (fits)
    commit (self, change);
  g_mutex_unlock (&self->grant_lock);
  return fits;
}

void fk_changes_answer (FkChanges *self, FkRequest *request)
{
  if (!request)
    return;
  Change change = { request };
  if (request->error || !grant (self, &change, &request->error))
    refuse (self, request->error, request->source.property != 0);
  g_clear_pointer (&change.kernels, g_ptr_array_unref);
  g_clear_pointer (&change.chain, fk_chain_unref);
  fk_request_free (request);
}

static gboolean sync_pad (GstElement *element, GstPad *pad, gpointer stream_time)
{
  gst_object_sync_values (GST_OBJECT (pad), *(GstClockTime *) stream_time);
  return TRUE;
}

void fk_changes_sync_controllers (FkChanges *self, GstClockTime stream_time)
{
  GstObject *object = GST_OBJECT_CAST (self->settings->element);
  if (self->settings->kind == FK_ELEMENT_MIX)
    gst_element_foreach_sink_pad (self->settings->element, sync_pad, &stream_time);
  if (!gst_object_has_active_control_bindings (object))
    return;
  fk_requests_sync (&self->requests, object, stream_time);
  /* The controllers' request is still open if another thread holds the notifications back. */
  fk_changes_answer (self, fk_requests_take_own (&self->requests));
}
