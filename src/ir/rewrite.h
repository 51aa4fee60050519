/* The parts of the builder that know about values: range analysis and exact rewrites.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

/* Returns: the facts of @in, which is about to become value @self of @ir */
FkFacts fk_derive_facts (const FkIr *ir, const FkInstruction *in, FkValue self);

/* Returns: whether an integer's range is narrower than all of them, which shows that it has not
 * wrapped */
gboolean fk_facts_are_bounded (const FkFacts *facts);

/* Widens @range to hold @other too. Returns: whether it has grown */
gboolean fk_facts_include (FkFacts *range, const FkFacts *other);

/* Each returns a simpler value that equals @in bit for bit (NaN payloads aside), or zero. A
 * constant operand of a commutative instruction is its second. */
FkValue fk_rewrite_integer (FkBuilder *b, const FkInstruction *in);
FkValue fk_rewrite_float (FkBuilder *b, const FkInstruction *in);
FkValue fk_rewrite_logic (FkBuilder *b, const FkInstruction *in);

/* Does what fk_ir_emit() does with no rewrite, for an instruction that is known to be in its
 * simplest form. */
FkValue fk_ir_intern (FkBuilder *b, FkInstruction in);
