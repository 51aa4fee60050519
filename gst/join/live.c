/* Grants or refuses changes of a joining element's chains and live values, in the caller's thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "join.h"

/* A change, and what was made to try it. */
typedef struct {
  const FkRequest *request;
  GstFkJoinPad *pad; /* With @pad_ops, a pad whose chain changes. */
  const char *pad_ops;
  FkChain *chain, *pad_chain;
  FkSetup *setup;
} Change;

static void clear_change (Change *change)
{
  g_clear_pointer (&change->chain, fk_chain_unref);
  g_clear_pointer (&change->pad_chain, fk_chain_unref);
  g_clear_pointer (&change->setup, fk_setup_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Change, clear_change)

static gboolean is_started (GstFkJoin *self)
{
  GST_OBJECT_LOCK (self);
  gboolean has_chain = self->chain != NULL;
  GST_OBJECT_UNLOCK (self);
  return has_chain;
}

/* Tries the new chain on the running streams and compiles it, without disturbing them. */
static gboolean prepare (GstFkJoin *self, Change *change, GError **error)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (FkSetup) running = self->setup ? fk_setup_ref (self->setup) : NULL;
  if (running && self->core.engine)
    change->setup = fk_join_draft (self, change->chain ?: self->chain);
  GST_OBJECT_UNLOCK (self);
  if (!change->setup)
    return TRUE;

  FkSource *source = change->pad ? fk_setup_find_source (change->setup, change->pad->number) : NULL;
  if (source) {
    fk_chain_unref (source->chain);
    source->chain = fk_chain_ref (change->pad_chain);
  }
  return fk_join_inherit (change->setup, running, error) &&
      GST_FK_JOIN_GET_CLASS (self)->plan (self, change->setup, NULL, error);
}

/* Checks the values that @change would leave against the chains that it would leave. */
static gboolean check_values (GstFkJoin *self, const Change *change, GError **error)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (FkParams) params = fk_core_copy_params (&self->core);
  FkSetup *latest = change->setup ?: self->pending ?: self->setup;
  g_autoptr (FkSetup) setup = latest ? fk_setup_ref (latest) : NULL;
  GST_OBJECT_UNLOCK (self);
  if (change->request)
    fk_params_update (params, change->request->params);
  FkChain *chain = change->chain ?: change->pad_chain;
  return (!chain || fk_chain_check_params (chain, params, error)) &&
      (!setup || fk_setup_fit_params (setup, params, error));
}

static void swap_chains (FkChain **a, FkChain **b)
{
  FkChain *first = *a;
  *a = *b;
  *b = first;
}

/* Hands all of @change to the streaming thread in one step, and leaves in it what that replaces. */
static void commit (GstFkJoin *self, Change *change)
{
  const FkRequest *request = change->request;
  GST_OBJECT_LOCK (self);
  if (request)
    fk_core_commit (&self->core, request);
  if (change->pad) {
    g_free (change->pad->ops);
    change->pad->ops = g_strdup (change->pad_ops);
  }
  self->is_stale |= change->chain || change->pad_chain;
  if (change->pad && change->pad_chain)
    swap_chains (&change->pad->chain, &change->pad_chain);
  if (change->chain && self->chain)
    swap_chains (&self->chain, &change->chain);
  if (change->setup && self->chain) {
    FkSetup *unused = self->pending;
    self->pending = change->setup;
    change->setup = unused;
  }
  GST_OBJECT_UNLOCK (self);
}

static gboolean grant (GstFkJoin *self, Change *change, GError **error)
{
  const FkRequest *request = change->request;
  if (!is_started (self) || (request && !request->chain_id && !request->has_text)) {
    commit (self, change);
    return TRUE;
  }
  if (change->pad && !(change->pad_chain = fk_chain_new (change->pad_ops, error))) {
    g_prefix_error (error, "sink_%u: ", change->pad->number);
    return FALSE;
  }
  if (request && request->chain_id) {
    change->chain = fk_core_new_chain (&self->core, request->chain_id, request->chain_text, error);
    if (!change->chain || !GST_FK_JOIN_GET_CLASS (self)->check_chain (change->chain, error))
      return FALSE;
  }
  if ((change->chain || change->pad_chain) && !prepare (self, change, error))
    return FALSE;

  g_mutex_lock (&self->grant_lock);
  gboolean fits = check_values (self, change, error);
  if (fits)
    commit (self, change);
  g_mutex_unlock (&self->grant_lock);
  return fits;
}

void fk_join_answer_request (GstFkJoin *self, FkRequest *request)
{
  g_autoptr (FkRequest) owned = request;
  if (!owned)
    return;
  g_auto (Change) change = { .request = owned };
  g_autoptr (GError) error = g_steal_pointer (&owned->error);
  if (error || !grant (self, &change, &error))
    fk_core_refuse (&self->core, error, owned->chain_id != 0);
}

void fk_join_set_pad_ops (GstFkJoin *self, GstFkJoinPad *pad, const char *ops)
{
  g_auto (Change) change = { .pad = pad, .pad_ops = ops };
  g_autoptr (GError) error = NULL;
  if (!grant (self, &change, &error))
    fk_report_refusal (GST_ELEMENT (self), error, TRUE);
}
