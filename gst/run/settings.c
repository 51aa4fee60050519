/* Reads and changes an element's settings.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/settings.h"

void fk_chain_source_set (FkChainSource *source, guint property, const char *text)
{
  if (!text && source->text && source->property != property)
    return;
  g_free (source->text);
  *source = (FkChainSource){ property, g_strdup (text) };
}

const char *fk_knob_get_name (guint index)
{
  static const char *const names[FK_N_KNOBS] = { "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7" };
  return names[index];
}

FkParams *fk_settings_copy_params (const FkSettings *settings)
{
  FkParams *params = fk_params_new ();
  for (guint i = 0; i < FK_N_KNOBS; i++)
    fk_params_set (params, fk_knob_get_name (i), &(double){ 0 }, 1);
  fk_params_update (params, settings->params);
  return params;
}

FkChain *fk_settings_get_chain (FkSettings *settings)
{
  GST_OBJECT_LOCK (settings->element);
  FkChain *chain = settings->chain ? fk_chain_ref (settings->chain) : NULL;
  GST_OBJECT_UNLOCK (settings->element);
  return chain;
}

FkSharedDevice *fk_settings_get_device (FkSettings *settings)
{
  GST_OBJECT_LOCK (settings->element);
  FkSharedDevice *device = settings->device ? fk_shared_device_ref (settings->device) : NULL;
  GST_OBJECT_UNLOCK (settings->element);
  return device;
}

void fk_settings_mark_stale (FkSettings *settings)
{
  GST_OBJECT_LOCK (settings->element);
  settings->needs_setup = TRUE;
  GST_OBJECT_UNLOCK (settings->element);
}
