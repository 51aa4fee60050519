/* Plans a chain for a device, and gets the module of that plan.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/code.h"

#include "plan/budget.h"

FkCode *fk_code_new_from_plan (FkDevice *device, FkPlan *plan)
{
  FkCode *code = g_atomic_rc_box_new (FkCode);
  *code = (FkCode){ fk_device_ref (device), plan, .tier = FK_TIER_SPECIALISED };
  return code;
}

FkCode *fk_code_new (const FkChain *chain, FkDevice *device, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error)
{
  FkSchedule fitted = *schedule;
  fitted.limits = device->facts.limits;
  /* Any device runs such code, if slowly, so a test may ask for it. */
  fitted.limits.compares_halves |= schedule->limits.compares_halves;
  if (device->facts.runs_exported_code)
    fitted.tiles = FK_CHOICE_NEVER;
  FkPlan *plan =
      fk_plan_new_sized (chain, inputs, n_inputs, constraints, n_outputs, &fitted, params, error);
  if (!plan)
    return NULL;
  if (device->gpu && !plan->general)
    plan = fk_plan_keep_to_budget (plan);

  schedule = plan->schedule;
  g_autoptr (FkCode) code = fk_code_new_from_plan (device, plan);
  if (device->gpu && schedule->is_general && !fk_plan_is_within_budget (plan)) {
    return fk_fail_null (error, FK_ERROR_LIMIT,
        "a general kernel of the chain would take a GPU's compiler too long; use a specialised "
        "one, with no live size");
  }
  if (schedule->is_quick) {
    code->tier = FK_TIER_INTERPRETED;
    code->module = fk_module_acquire_interpreted (device, plan->passes, error);
  } else {
    code->tier = schedule->is_general ? FK_TIER_GENERAL : FK_TIER_SPECIALISED;
    code->module = fk_module_acquire (device, plan->passes, error);
  }
  return code->module ? g_steal_pointer (&code) : NULL;
}

gboolean fk_code_launch (const FkCode *code, const FkLaunch *launch, GError **error)
{
  const FkModule *module = code->module;
  return module->backend->launch (code->device->handle, module->handle, launch, error);
}

const char *fk_tier_get_name (FkTier tier)
{
  static const char *const names[] = { "interpreted", "general", "specialised" };

  g_return_val_if_fail (tier < G_N_ELEMENTS (names), NULL);
  return names[tier];
}

FkCode *fk_code_ref (FkCode *code)
{
  return g_atomic_rc_box_acquire (code);
}

static void clear_code (gpointer data)
{
  FkCode *code = data;

  if (code->module)
    fk_module_release (code->device, code->module);
  fk_plan_free (code->plan);
  fk_device_unref (code->device);
}

void fk_code_unref (FkCode *code)
{
  g_atomic_rc_box_release_full (code, clear_code);
}
