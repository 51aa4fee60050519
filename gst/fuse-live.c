/* Grants or refuses changes of the fkfuse element's chain and live values, in the caller's thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fuse-private.h"

/* Returns: (nullable): the running chain */
static FkChain *preview (GstFkFuse *self, const FkRequest *request, FkParams **params)
{
  GST_OBJECT_LOCK (self);
  FkChain *chain = self->chain ? fk_chain_ref (self->chain) : NULL;
  *params = fk_core_copy_params (&self->core);
  GST_OBJECT_UNLOCK (self);
  fk_params_update (*params, request->params);
  return chain;
}

/* Checks the values that @request would leave against @chain, or else against the running one. */
static gboolean check_values (
    GstFkFuse *self, const FkRequest *request, const FkChain *chain, GError **error)
{
  g_autoptr (FkParams) params = NULL;
  g_autoptr (FkChain) running = preview (self, request, &params);
  chain = chain ?: running;
  if (!chain || !fk_chain_get_live_names (chain)[0])
    return TRUE;

  FkShape input;
  return fk_fuse_get_input (self, chain, &input)
      ? fk_chain_fit_params (chain, &input, 1, params, error)
      : fk_chain_check_params (chain, params, error);
}

/* Hands @program, which may be NULL, and the values to the streaming thread in one step.
 * Leaves in @program one that will never run, or NULL. */
static void commit (GstFkFuse *self, const FkRequest *request, FkProgram **program)
{
  GST_OBJECT_LOCK (self);
  fk_core_commit (&self->core, request);
  if (program && *program && self->chain) {
    FkProgram *unused = self->pending;
    fk_chain_unref (self->chain);
    self->chain = fk_chain_ref (fk_program_get_whole_chain (*program));
    self->pending = *program;
    *program = unused;
  }
  GST_OBJECT_UNLOCK (self);
}

static gboolean grant (GstFkFuse *self, FkRequest *request, GError **error)
{
  if (request->error) {
    g_propagate_error (error, g_steal_pointer (&request->error));
    return FALSE;
  }
  g_autoptr (FkChain) running = fk_fuse_get_chain (self);
  if (!running || (!request->chain_id && !request->has_text)) {
    commit (self, request, NULL);
    return TRUE;
  }

  g_autoptr (FkChain) chain = NULL;
  g_autoptr (FkProgram) program = NULL;
  if (request->chain_id) {
    chain = fk_core_new_chain (&self->core, request->chain_id, request->chain_text, error);
    program = chain ? fk_fuse_prepare_program (self, chain, error) : NULL;
    if (!program)
      return FALSE;
  }

  /* Only now, since another thread may have changed the values during the compile. */
  g_mutex_lock (&self->grant_lock);
  gboolean fits = check_values (self, request, chain, error);
  if (fits)
    commit (self, request, &program);
  g_mutex_unlock (&self->grant_lock);
  return fits;
}

void fk_fuse_answer_request (GstFkFuse *self, FkRequest *request)
{
  g_autoptr (FkRequest) owned = request;
  g_autoptr (GError) error = NULL;
  if (owned && !grant (self, owned, &error))
    fk_core_refuse (&self->core, error, owned->chain_id != 0);
}
