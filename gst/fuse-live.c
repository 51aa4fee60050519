/* The fkfuse element's part in a change of its chain or its live values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fuse-private.h"

static gboolean check_start (GstElement *element, const FkChain *chain, GError **error)
{
  return fk_fuse_check_taps (GST_FK_FUSE (element), chain, error);
}

static gboolean prepare (GstElement *element, FkChange *change, GError **error)
{
  change->prepared = fk_fuse_prepare_program (GST_FK_FUSE (element), change->chain, error);
  return change->prepared != NULL;
}

static gboolean fit_params (
    GstElement *element, const FkChange *change, const FkParams *params, GError **error)
{
  GstFkFuse *self = GST_FK_FUSE (element);
  g_autoptr (FkChain) running = fk_core_get_chain (&self->core);
  const FkChain *chain = change->chain ?: running;
  FkShape input;
  return !chain || !fk_chain_get_live_names (chain)[0] ||
      !fk_fuse_get_input (self, chain, &input) ||
      fk_chain_fit_params (chain, &input, 1, params, error);
}

const FkCoreClass fk_fuse_core_class = {
  .check_start = check_start,
  .prepare = prepare,
  .free_prepared = (GDestroyNotify) fk_program_free,
  .fit_params = fit_params,
};
