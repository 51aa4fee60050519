/* Bodies with PRODUCTs, whose threads work in quads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* Returns: the bit of the axis along which @ir has PRODUCTs, or zero */
guint fk_ir_find_quad_axes (const FkIr *ir);

/* A compiler keeps PRODUCTs in their order, and would hold the words of all until it uses any.
 * Returns: (transfer full): @ir, which is not placed, with the arithmetic on those words as early
 * as it can be */
FkIr *fk_ir_drain_products (const FkIr *ir);

/* Returns: (transfer full): @ir, which is not placed, with HAS_CELL in the condition of each STORE
 */
FkIr *fk_ir_guard_stores (const FkIr *ir);
