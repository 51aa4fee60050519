/* A joining element's part in a change of its chains or its live values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "join.h"

static gboolean parse_pad_ops (GstFkJoin *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (FkParams) params = fk_core_copy_params (&self->core);
  g_autoptr (GPtrArray) pads = fk_join_list_pads (GST_ELEMENT (self));
  gboolean is_good = TRUE;
  for (guint i = 0; is_good && i < pads->len; i++) {
    GstFkJoinPad *pad = pads->pdata[i];
    if (!pad->chain)
      continue;
    g_autoptr (FkChain) chain = fk_chain_new (pad->ops, error);
    is_good = chain && fk_chain_check_params (chain, params, error);
    if (is_good) {
      fk_chain_unref (pad->chain);
      pad->chain = g_steal_pointer (&chain);
    } else {
      g_prefix_error (error, "sink_%u: ", pad->number);
    }
  }
  GST_OBJECT_UNLOCK (self);
  return is_good;
}

static gboolean check_start (GstElement *element, const FkChain *chain, GError **error)
{
  return GST_FK_JOIN_GET_CLASS (element)->check_chain (chain, error) &&
      parse_pad_ops (GST_FK_JOIN (element), error);
}

static gboolean prepare (GstElement *element, FkChange *change, GError **error)
{
  GstFkJoin *self = GST_FK_JOIN (element);
  const GstFkJoinClass *klass = GST_FK_JOIN_GET_CLASS (self);
  const GstFkJoinPad *pad = GST_FK_JOIN_PAD (change->request->pad);
  if (!pad && !klass->check_chain (change->chain, error))
    return FALSE;

  GST_OBJECT_LOCK (self);
  g_autoptr (FkSetup) running = self->setup && self->core.chain ? fk_setup_ref (self->setup) : NULL;
  FkSetup *draft = running ? fk_join_draft (self, pad ? self->core.chain : change->chain) : NULL;
  GST_OBJECT_UNLOCK (self);
  if (!draft)
    return TRUE;

  change->prepared = draft;
  FkSource *source = pad ? fk_setup_find_source (draft, pad->number) : NULL;
  if (source) {
    fk_chain_unref (source->chain);
    source->chain = fk_chain_ref (change->chain);
  }
  return fk_join_inherit (draft, running, error) && klass->plan (self, draft, NULL, error);
}

static gboolean fit_params (
    GstElement *element, const FkChange *change, const FkParams *params, GError **error)
{
  GstFkJoin *self = GST_FK_JOIN (element);
  GST_OBJECT_LOCK (self);
  FkSetup *latest = change->prepared ?: self->core.pending ?: self->setup;
  g_autoptr (FkSetup) setup = latest ? fk_setup_ref (latest) : NULL;
  GST_OBJECT_UNLOCK (self);
  return !setup || fk_setup_fit_params (setup, params, error);
}

static void commit (GstElement *element, const FkChange *change)
{
  GstFkJoinPad *pad = GST_FK_JOIN_PAD (change->request->pad);
  GST_FK_JOIN (element)->is_stale |= change->chain != NULL;
  if (!pad)
    return;
  g_free (pad->ops);
  pad->ops = g_strdup (change->request->chain_text);
  if (change->chain) {
    fk_chain_unref (pad->chain);
    pad->chain = fk_chain_ref (change->chain);
  }
}

const FkCoreClass fk_join_core_class = {
  .check_start = check_start,
  .prepare = prepare,
  .free_prepared = (GDestroyNotify) fk_setup_unref,
  .fit_params = fit_params,
  .commit = commit,
};
