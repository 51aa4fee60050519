/* Range analysis through loops, whose variables the builder knows nothing of.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* Narrows the facts of the variables in the placed @ir, and of all that follows from them. */
void fk_ir_bound_carries (FkIr *ir);
