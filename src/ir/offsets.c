/* Adds the constants that samples carry to the results of their sums, where those are exact. Codes
 * of YUV then stay unsigned, and the sums of bytes fit 16 bits as they do in RGB.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/builder.h"
#include "ir/optimise.h"

/* A float is `rest` plus `offset`. */
typedef struct {
  FkValue rest;
  double offset;
} Parts;

/* A larger result may owe its grain to rounding. */
static gboolean is_exact (const FkFacts *facts, double offset)
{
  return !facts->may_be_nan &&
      ldexp (MAX (-facts->low, facts->high) + fabs (offset), -facts->grain) < 0x1p23;
}

static Parts split_conversion (FkBuilder *b, const FkInstruction *in, FkValue number)
{
  gint32 offset = fk_builder_get_facts (b, number)->offset;
  FkValue rest = fk_ir_affine (b, number, 1, -offset);

  if (offset >= 0 || offset < -G_MAXUINT16 || fk_builder_get_facts (b, rest)->low < 0)
    return (Parts){ 0 };
  return (Parts){ fk_ir_op (b, FK_OP_TO_FLOAT, rest, 0, 0, in->imm > 0 ? in->imm - offset : 0),
    offset };
}

/* Returns: the parts of @in from those of its operands; or no rest if it is not linear in them */
static Parts split (FkBuilder *b, const FkInstruction *in, const Parts args[3])
{
  Parts x = args[0], y = args[1], z = args[2];
  float number;
  gboolean is_constant = fk_ir_get_float (b, y.rest, &number);

  if (x.offset == 0 && y.offset == 0 && z.offset == 0)
    return (Parts){ 0 };
  if (in->op == FK_OP_FADD && is_constant)
    return (Parts){ x.rest, x.offset + number };
  if (in->op == FK_OP_FADD)
    return (Parts){ fk_ir_add (b, x.rest, y.rest), x.offset + y.offset };
  if (in->op == FK_OP_FSUB)
    return (Parts){ fk_ir_sub (b, x.rest, y.rest), x.offset - y.offset };
  if (in->op == FK_OP_FMUL && is_constant)
    return (Parts){ fk_ir_mul (b, x.rest, y.rest), x.offset * number };
  if (in->op == FK_OP_FMA && is_constant)
    return (Parts){ fk_ir_fma (b, x.rest, y.rest, z.rest), x.offset * number + z.offset };
  return (Parts){ 0 };
}

FkIr *fk_ir_defer_offsets (const FkIr *ir)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autofree Parts *parts = g_new0 (Parts, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);

  /* Both forms are built, and what nothing uses is dropped. */
  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    const Parts args[] = { parts[in->args[0]], parts[in->args[1]], parts[in->args[2]] };

    map[v] = fk_ir_copy (b, ir, v, map);
    Parts found =
        in->op == FK_OP_TO_FLOAT ? split_conversion (b, in, map[in->args[0]]) : split (b, in, args);
    if (!found.rest || !is_exact (&ir->facts[v], found.offset)) {
      parts[v] = (Parts){ map[v] };
      continue;
    }
    parts[v] = found;
    if (in->op != FK_OP_TO_FLOAT && !ir->facts[v].may_be_minus_zero)
      map[v] = fk_ir_add (b, found.rest, fk_ir_float (b, found.offset));
  }
  return fk_builder_finish (b);
}
