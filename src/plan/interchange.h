/* General plans of two variants that have come out alike, as for video with other colour tags.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

/* Both plans are general, of one chain, and have the same code.
 * Returns: whether either can be bound to the sizes of the other's variant, and run them */
gboolean fk_plans_are_interchangeable (const FkPlan *a, const FkPlan *b);
