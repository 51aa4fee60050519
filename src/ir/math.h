/* Elementary functions written in IR, so that every back end computes the same bits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

/* None of these functions branches. All give C's answers at zeros, infinities, NaN and outside
 * their domain, take and give denormals, and are within 2 units in the last place. */

FkValue fk_ir_exp (FkBuilder *b, FkValue x);
FkValue fk_ir_log (FkBuilder *b, FkValue x);

/* A result that a float can hold comes out exactly. */
FkValue fk_ir_pow (FkBuilder *b, FkValue x, FkValue y);

/* The bound on the error holds up to |@x| = 2^22, where floats are half a radian apart. Beyond it
 * the error is below 2^-23 + |@x| / 2^44, and the result stays within -1 and 1. */
FkValue fk_ir_sin (FkBuilder *b, FkValue x);
FkValue fk_ir_cos (FkBuilder *b, FkValue x);

FkValue fk_ir_atan2 (FkBuilder *b, FkValue y, FkValue x);

/* These two are for normal, positive numbers alone. They neither divide nor take a square root,
 * each of which costs a GPU a dozen instructions and a branch. */
FkValue fk_ir_inverse_sqrt (FkBuilder *b, FkValue x);
/* Returns: the arc tangent of @x, given 1 / @x as well */
FkValue fk_ir_atan_with_inverse (FkBuilder *b, FkValue x, FkValue inverse);
