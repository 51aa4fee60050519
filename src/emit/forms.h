/* Runs of instructions that a GPU has a cheaper form for, with the same bits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* Returns: how many floats, each rounded to a byte, make up @v from its lowest byte on; or zero */
guint fk_form_find_rounded_bytes (const FkIr *ir, FkValue v, FkValue floats[4]);

/* A float that is one or two whole bytes of a word, plus a constant. Moving those bytes under the
 * exponent of 2^23 and subtracting takes two instructions in place of up to four. */
typedef struct {
  FkValue word;
  guint selector; /* This selects the bytes in a permutation of the word and 0x4b000000. */
  /* Without a selector, these take some other bits of a mantissa and put an exponent above them. */
  guint32 mask, upper_bits;
  float excess;
} FkUnpacking;

gboolean fk_form_find_unpacking (const FkIr *ir, FkValue v, FkUnpacking *unpacking);

/* Returns: whether the operand of the TO_UNSIGNED @in is known to need no clamp */
gboolean fk_form_rounds_within_range (const FkIr *ir, const FkInstruction *in);

/* Returns: whether the FMIN or FMAX @in may be the hardware's, which differs from it only if the
 * second operand is NaN or the two are zeros of unlike sign */
gboolean fk_form_has_native_extreme (const FkIr *ir, const FkInstruction *in);

/* Returns: the float that @v clamps to the range from 0 to 1, with NaN as 0; or zero. A GPU does
 * that in the instruction which computes the float. */
FkValue fk_form_find_saturation (const FkIr *ir, FkValue v);

/* Returns: the number that @v clamps to the range from zero to its second operand; or zero. The
 * bits of a float that is not NaN clamp like an integer, which may take one instruction. */
FkValue fk_form_find_clamp (const FkIr *ir, FkValue v);

/* The lower word of two that are shifted to the right together, by 0 to 31 bits. */
typedef struct {
  FkValue low, high, distance;
} FkFunnel;

gboolean fk_form_find_funnel (const FkIr *ir, FkValue v, FkFunnel *funnel);

/* With r the rounded 1 / d and q the rounded x * r, one correction q - (q * d - x) * r in two fmas
 * is the rounded x / d, as long as nothing overflows or underflows (Brisebarre, Muller and Raina,
 * 2004). Returns: whether that holds for the FDIV @in, whose divisor is then a constant */
gboolean fk_form_can_divide_by_reciprocal (const FkIr *ir, const FkInstruction *in);

/* NVIDIA's division refines the hardware's reciprocal with five fmas, after a test that sends
 * extreme operands down a slower path. Returns: whether the FDIV @in can do without that test */
gboolean fk_form_has_moderate_quotient (const FkIr *ir, const FkInstruction *in);

/* Tells whether the range is moderate for a cheap form of the FSQRT @in, which refines the
 * hardware's reciprocal root. Zero is allowed. */
gboolean fk_form_has_moderate_root (const FkIr *ir, const FkInstruction *in);

/* A float made of the low bits of a word under constant ones takes one logic instruction. */
typedef struct {
  FkValue word;
  guint32 mask, upper_bits;
} FkMasking;

gboolean fk_form_find_masking (const FkIr *ir, FkValue v, FkMasking *masking);

/* Returns: whether the column of the LOAD @in is an IMUL of an index into a table and a constant,
 * so that one wide multiply-add gives its address */
gboolean fk_form_reads_entry (const FkIr *ir, const FkInstruction *in);

/* A general pass's record is one row. Returns: the value that the column of its LOAD @in is a
 * multiple of, by *@factor; or zero if @in is another access */
FkValue fk_form_find_record_index (
    const FkPass *pass, const FkIr *ir, const FkInstruction *in, gint32 *factor);

/* Returns: how many iterations of a loop of @count iterations to write out in a row. A loop whose
 * count is a constant has several taps in each iteration already. */
int fk_form_choose_unrolling (const FkPass *pass, const FkFacts *count);

/* Rows a constant distance below another take their address from that one's, in one instruction.
 * Returns: that distance, or zero; @row is then the other row */
gint32 fk_form_split_row (const FkIr *ir, FkValue *row);
