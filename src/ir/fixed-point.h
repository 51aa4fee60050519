/* Sums of products that are each rounded to a 64th, and so fit 16 bits. They are built as floats
 * on top of a lift, whose last bit is worth a 64th, so each term is one FMA.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

#define FK_FIXED_LIFT 0x1.8p17
#define FK_FIXED_GRAIN (-6)

/* Returns: a sum that so far is @start, a multiple of a 64th. It must stay between -1024 and 1024.
 */
FkValue fk_fixed_begin (FkBuilder *b, double start);

/* @weight is off by at most 2^-15, and the product by a further 2^-7. */
FkValue fk_fixed_add_product (FkBuilder *b, FkValue sum, FkValue x, double weight);

/* Returns: the number that @sum stands for, clamped to the range from 0 to @high */
FkValue fk_fixed_clamp (FkBuilder *b, FkValue sum, double high);
/* Returns: the whole part of that number, as an integer that is saturated to a byte */
FkValue fk_fixed_floor_to_byte (FkBuilder *b, FkValue sum);

/* Returns: whether @v is a rounded product by itself, that is FMA (x, weight, lift) - lift, which
 * 16-bit arithmetic can compute. Its 64ths are then (x / grain << *@shift) * *@weight / 2^15,
 * rounded to the nearest, and never a tie. */
gboolean fk_ir_is_rounded_product (const FkIr *ir, FkValue v, int *shift, gint32 *weight);

gboolean fk_ir_has_fixed_sums (const FkIr *ir);

/* Turns such sums into exact sums of rounded products, which take more instructions but narrower
 * ones. Returns: IR that is not placed */
FkIr *fk_ir_split_fixed_sums (const FkIr *ir);
