/* No chain has a general plan yet, so nothing can be bound.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/binding.h"

guint64 fk_applied_get_variant (const FkApplied *applied)
{
  return 0;
}

FkBinding *fk_binding_new (const FkPlan *plan, const FkApplied *applied)
{
  return NULL;
}

void fk_binding_free (FkBinding *binding)
{
  g_free (binding);
}
