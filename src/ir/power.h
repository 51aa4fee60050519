/* Powers and logarithms for the curves of pictures. They cost a fraction of those in "ir/math.h",
 * because they spend nothing on the last bits, on negative numbers or on NaN.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"
#include "ir/schedule.h"

/* The chain and the formats alone decide the precision, so that no schedule changes a byte. */
typedef enum {
  FK_PRECISION_FINE,  /* A result is within about a millionth of itself. */
  FK_PRECISION_ROUGH, /* It is within 0.05 levels of 255, which is enough to round it to 8 bits. */
} FkPrecision;

/* @x is positive, or zero, which gives -127. */
FkValue fk_ir_quick_log2 (FkBuilder *b, FkValue x, FkPrecision precision);
/* @x is held to the range of normal floats. */
FkValue fk_ir_quick_exp2 (FkBuilder *b, FkValue x, FkPrecision precision);

/* This is the curve @to * (x / @from)^@exponent. */
typedef struct {
  FkValue exponent;
  double from, to;
  FkPrecision precision;
  FkTarget target; /* It changes no result. */
} FkPower;

/* Returns: @power at @x, which counts as zero unless it is above zero, or for a rough
 * power above 2^-96 of its full range */
FkValue fk_ir_quick_power (FkBuilder *b, FkValue x, FkPower power);

/* Returns: whether @condition can turn out as @truth */
gboolean fk_ir_may_be (const FkBuilder *b, FkValue condition, gboolean truth);
/* Builds a select that computes only the operand which it takes. One that fk_ir_may_be() rules out
 * may be left at zero. */
FkValue fk_ir_branch (FkBuilder *b, FkValue condition, FkValue if_true, FkValue if_false);
