/* Finds the pads that do not fit, by adding each in turn to those that are known to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/leave-out.h"

#include "run/bind.h"
#include "run/negotiate.h"

static FkSetup *try_draft (const FkSetup *draft, FkKernelCache *cache, GError **error)
{
  g_autoptr (FkSetup) setup = fk_setup_copy (draft);
  return fk_setup_bind (setup, error) && fk_setup_negotiate (setup, cache, error)
      ? g_steal_pointer (&setup)
      : NULL;
}

/* Returns: whether @input has fitted as it is now */
static gboolean is_proven (const FkSetupInput *input, const FkSetup *running)
{
  const FkSetupInput *before = fk_setup_find_input (running, input->pad);
  return before && gst_caps_is_equal (before->caps, input->caps) &&
      before->view.orientation == input->view.orientation &&
      before->view.has_geometry == input->view.has_geometry &&
      before->view.crop.width == input->view.crop.width &&
      before->view.crop.height == input->view.crop.height;
}

FkSetup *fk_setup_leave_out (
    FkSetup *draft, const FkSetup *running, FkKernelCache *cache, FkReporter *reporter)
{
  for (guint i = 0; i < draft->inputs->len; i++) {
    FkSetupInput *input = fk_setup_get_input (draft, i);
    input->is_left_out = input->caps && !is_proven (input, running);
  }
  g_autoptr (FkSetup) setup = try_draft (draft, cache, NULL);
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; setup && i < draft->inputs->len; i++) {
    FkSetupInput *input = fk_setup_get_input (draft, i);
    if (!input->is_left_out)
      continue;
    g_autoptr (GError) error = NULL;
    input->is_left_out = FALSE;
    FkSetup *larger = try_draft (draft, cache, &error);
    if (larger) {
      fk_setup_free (setup);
      setup = larger;
      continue;
    }
    if (!g_atomic_int_get (&input->pad->is_live) && !(running && running->compiled))
      return NULL;
    input->is_left_out = TRUE;
    g_ptr_array_add (warnings,
        g_strdup_printf ("%s (%s is left out until its caps change)", error->message,
            GST_PAD_NAME (input->pad->pad)));
  }
  if (!setup || warnings->len == draft->inputs->len)
    return NULL;
  for (guint i = 0; i < warnings->len; i++)
    fk_reporter_warn (reporter, warnings->pdata[i]);
  return g_steal_pointer (&setup);
}
