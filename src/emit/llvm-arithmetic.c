/* The arithmetic primitives as LLVM IR, each with the bits of its definition in "ir/eval.h".
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/forms.h"
#include "emit/llvm-lanes.h"
#include "ir/eval.h"

typedef enum {
  OTHER,
  BINARY,
  SHIFT,
  INTRINSIC,
  COMPARISON,
  EXTREME,
  CONVERSION,
} Kind;

static const struct {
  Kind kind;
  const char *name;
} spellings[FK_N_OPCODES] = {
  [FK_OP_IADD] = { BINARY, "add" },
  [FK_OP_IMUL] = { BINARY, "mul" },
  [FK_OP_IMIN] = { INTRINSIC, "smin" },
  [FK_OP_IMAX] = { INTRINSIC, "smax" },
  [FK_OP_AND] = { BINARY, "and" },
  [FK_OP_OR] = { BINARY, "or" },
  [FK_OP_XOR] = { BINARY, "xor" },
  [FK_OP_SHL] = { SHIFT, "shl" },
  [FK_OP_SHR] = { SHIFT, "lshr" },
  [FK_OP_SAR] = { SHIFT, "ashr" },
  [FK_OP_FADD] = { BINARY, "fadd" },
  [FK_OP_FSUB] = { BINARY, "fsub" },
  [FK_OP_FMUL] = { BINARY, "fmul" },
  [FK_OP_FMA] = { INTRINSIC, "fma" },
  [FK_OP_FMIN] = { EXTREME, "fcmp olt" },
  [FK_OP_FMAX] = { EXTREME, "fcmp ogt" },
  [FK_OP_FABS] = { INTRINSIC, "fabs" },
  [FK_OP_FSQRT] = { INTRINSIC, "sqrt" },
  [FK_OP_FFLOOR] = { INTRINSIC, "floor" },
  [FK_OP_FROUND] = { INTRINSIC, "rint" },
  [FK_OP_TO_FLOAT] = { CONVERSION, "sitofp" },
  [FK_OP_TO_BITS] = { CONVERSION, "bitcast" },
  [FK_OP_FROM_BITS] = { CONVERSION, "bitcast" },
  [FK_OP_ILT] = { COMPARISON, "icmp slt" },
  [FK_OP_IEQ] = { COMPARISON, "icmp eq" },
  [FK_OP_FLT] = { COMPARISON, "fcmp olt" },
  [FK_OP_FLE] = { COMPARISON, "fcmp ole" },
  [FK_OP_FEQ] = { COMPARISON, "fcmp oeq" },
  [FK_OP_BOTH] = { BINARY, "and" },
  [FK_OP_EITHER] = { BINARY, "or" },
};

static FkTerm number (FkWriter *w, FkTerm like, float value)
{
  return fk_writer_constant (w, like, fk_as_bits (value));
}

/* LLVM makes x86's minimum of a choice between floats, which is exact, but also AArch64's, which
 * differs for zeros and signalling NaNs. It leaves a choice between their bits alone. */
static FkTerm extreme (const FkLanes *l, FkOpcode op, FkTerm x, FkTerm y)
{
  FkLlvmElement element = g_str_has_prefix (l->target->triple, "x86") ? FK_LLVM_FLOAT : FK_LLVM_I32;
  FkWriter *w = l->w;
  FkTerm is_first = fk_writer_compare (w, spellings[op].name, x, y);
  FkTerm first = fk_writer_reinterpret (w, x, element),
         second = fk_writer_reinterpret (w, y, element);
  return fk_writer_reinterpret (w, fk_writer_select (w, is_first, first, second), FK_LLVM_FLOAT);
}

FkTerm fk_lanes_round (const FkLanes *l, FkTerm x)
{
  FkTerm words = { FK_LLVM_I32, x.lanes };
  FkWriter *w = l->w;

  if (l->target->has_avx2 && x.lanes == 8)
    return fk_writer_call (w, words, "x86.avx.cvt.ps2dq.256", &x, 1);
  if (l->target->has_avx2 && x.lanes == 16) {
    const FkTerm args[] = { x, fk_writer_constant (w, words, 0), { FK_LLVM_I16, 1, "-1" },
      { FK_LLVM_I32, 1, "4" } /* The thread's rounding mode. */ };
    return fk_writer_call (w, words, "x86.avx512.mask.cvtps2dq.512", args, G_N_ELEMENTS (args));
  }
  return fk_writer_convert (w, "fptosi", fk_writer_call_generic (w, "rint", &x, 1), FK_LLVM_I32);
}

static FkTerm to_int (const FkLanes *l, FkTerm x, const FkFacts *facts)
{
  FkWriter *w = l->w;

  if (facts->may_be_nan)
    x = fk_writer_select (w, fk_writer_compare (w, "fcmp ord", x, x), x, number (w, x, 0));
  if (facts->low < -0x1p31)
    x = extreme (l, FK_OP_FMAX, x, number (w, x, -0x1p31f));

  FkTerm rounded = fk_lanes_round (l, x);
  if (facts->high < 0x1p31)
    return rounded;
  return fk_writer_select (w, fk_writer_compare (w, "fcmp olt", x, number (w, x, 0x1p31f)), rounded,
      fk_writer_constant (w, rounded, G_MAXINT32));
}

static FkTerm to_unsigned (const FkLanes *l, FkTerm x, const FkFacts *facts, gint32 bits)
{
  float top = (float) ((1 << bits) - 1);

  if (facts->may_be_nan || facts->low < -0.5)
    x = extreme (l, FK_OP_FMAX, x, number (l->w, x, 0));
  if (facts->high >= top + 0.5)
    x = extreme (l, FK_OP_FMIN, x, number (l->w, x, top));
  return fk_lanes_round (l, x);
}

static FkTerm saturate (FkWriter *w, FkTerm x, const FkFacts *facts, gint32 bits)
{
  gint32 top = (1 << bits) - 1;

  if (facts->low < 0)
    x = fk_writer_call_generic (w, "smax", (FkTerm[]){ x, fk_writer_constant (w, x, 0) }, 2);
  if (facts->high > top)
    x = fk_writer_call_generic (w, "smin", (FkTerm[]){ x, fk_writer_constant (w, x, top) }, 2);
  return x;
}

static FkTerm to_half (FkWriter *w, FkTerm x, const FkFacts *facts)
{
  FkTerm half = fk_writer_convert (w, "fptrunc", x, FK_LLVM_HALF);
  FkTerm word =
      fk_writer_convert (w, "zext", fk_writer_reinterpret (w, half, FK_LLVM_I16), FK_LLVM_I32);

  if (!facts->may_be_nan)
    return word;
  return fk_writer_select (
      w, fk_writer_compare (w, "fcmp ord", x, x), word, fk_writer_constant (w, word, 0x7fff));
}

static FkTerm from_half (FkWriter *w, FkTerm x)
{
  FkTerm half =
      fk_writer_reinterpret (w, fk_writer_convert (w, "trunc", x, FK_LLVM_I16), FK_LLVM_HALF);
  return fk_writer_convert (w, "fpext", half, FK_LLVM_FLOAT);
}

static FkTerm divide (const FkLanes *l, const FkInstruction *in, FkTerm x, FkTerm y)
{
  FkWriter *w = l->w;
  if (x.lanes == 1 || !fk_form_can_divide_by_reciprocal (l->ir, in))
    return fk_writer_binary (w, "fdiv", x, y);

  float reciprocal = 1 / fk_as_float ((guint32) l->ir->code[in->args[1]].imm);
  FkTerm guess = fk_writer_binary (w, "fmul", x, number (w, x, reciprocal));
  FkTerm negated = fk_writer_define (w, x, "fneg %s", fk_writer_spell (w, x));
  FkTerm excess = fk_writer_call_generic (w, "fma", (FkTerm[]){ guess, y, negated }, 3);
  return fk_writer_call_generic (
      w, "fma", (FkTerm[]){ excess, number (w, x, -reciprocal), guess }, 3);
}

static FkTerm permute (FkWriter *w, const FkTerm args[2], gint32 selector)
{
  int picks[FK_LLVM_MAX_ELEMENTS];
  guint bytes = 4 * args[0].lanes;

  for (guint i = 0; i < bytes; i++) {
    guint source = (guint) selector >> 4 * (i % 4) & 7;
    picks[i] = (int) (source / 4 * bytes + i / 4 * 4 + source % 4);
  }
  FkTerm first = fk_writer_reinterpret (w, args[0], FK_LLVM_I8);
  FkTerm second = fk_writer_reinterpret (w, args[1], FK_LLVM_I8);
  return fk_writer_reinterpret (w, fk_writer_shuffle (w, first, second, picks, bytes), FK_LLVM_I32);
}

/* Only a plan for a GPU has these. */
static FkTerm compare_halves (FkWriter *w, const char *name, const FkTerm args[2])
{
  const FkTerm halves[] = { fk_writer_reinterpret (w, args[0], FK_LLVM_I16),
    fk_writer_reinterpret (w, args[1], FK_LLVM_I16) };
  return fk_writer_reinterpret (w, fk_writer_call_generic (w, name, halves, 2), FK_LLVM_I32);
}

static FkTerm compute_other (const FkLanes *l, FkValue v, const FkTerm args[3])
{
  const FkInstruction *in = &l->ir->code[v];
  const FkFacts *facts = &l->ir->facts[in->args[0]];
  FkTerm x = args[0], rounded;
  FkWriter *w = l->w;

  switch (in->op) {
    case FK_OP_UDIV:
      return fk_writer_with_constant (w, "udiv", x, MAX (in->imm, 1));
    case FK_OP_FIELD:
      return fk_writer_field (w, x, FK_FIELD_SHIFT (in->imm), FK_FIELD_BITS (in->imm));
    case FK_OP_DEPOSIT:
      return fk_writer_binary (w, "or", x, fk_writer_with_constant (w, "shl", args[1], in->imm));
    case FK_OP_PERMUTE:
      return permute (w, args, in->imm);
    case FK_OP_PAIR_MIN:
    case FK_OP_PAIR_MAX:
      return compare_halves (w, in->op == FK_OP_PAIR_MIN ? "umin" : "umax", args);
    case FK_OP_DOT_LOW:
    case FK_OP_DOT_HIGH:
    case FK_OP_DOT_HALVES:
      return fk_lanes_write_dot (l, in, args);
    case FK_OP_FDIV:
      return divide (l, in, x, args[1]);
    case FK_OP_TO_INT:
      return to_int (l, x, facts);
    case FK_OP_TO_UNSIGNED:
      rounded = fk_lanes_get_rounded (l, in->args[0]);
      return rounded.name ? saturate (w, rounded, facts, in->imm)
                          : to_unsigned (l, x, facts, in->imm);
    case FK_OP_TO_HALF:
      return to_half (w, x, facts);
    case FK_OP_FROM_HALF:
      return from_half (w, x);
    case FK_OP_NOT:
      return fk_writer_with_constant (w, "xor", x, TRUE);
    default:
      g_assert (in->op == FK_OP_SELECT || in->op == FK_OP_MERGE);
      return fk_writer_select (w, x, args[1], args[2]);
  }
}

static FkTerm compute (const FkLanes *l, FkValue v, const FkTerm args[3])
{
  const FkInstruction *in = &l->ir->code[v];
  const char *name = spellings[in->op].name;
  FkWriter *w = l->w;

  switch (spellings[in->op].kind) {
    case BINARY:
      return fk_writer_binary (w, name, args[0], args[1]);
    case SHIFT:
      if (l->ir->code[in->args[1]].op == FK_OP_CONST)
        return fk_writer_with_constant (w, name, args[0], l->ir->code[in->args[1]].imm & 31);
      return fk_writer_binary (w, name, args[0], fk_writer_with_constant (w, "and", args[1], 31));
    case INTRINSIC:
      return fk_writer_call_generic (w, name, args, fk_opcodes[in->op].n_args);
    case COMPARISON:
      return fk_writer_compare (w, name, args[0], args[1]);
    case EXTREME:
      return extreme (l, in->op, args[0], args[1]);
    case CONVERSION:
      return fk_writer_convert (w, name, args[0], fk_lanes_get_element (in->type));
    default:
      return compute_other (l, v, args);
  }
}

/* Returns: whether the result of @in is a scalar, whose slope is then in @slope */
static gboolean find_slope (const FkLanes *l, const FkInstruction *in, gint32 *slope)
{
  FkValue x = in->args[0], y = in->args[1];
  guint32 x_slope = (guint32) fk_lanes_at (l, x)->slope;

  if (in->op == FK_OP_IADD && fk_lanes_is_scalar (l, x) && fk_lanes_is_scalar (l, y)) {
    *slope = (gint32) (x_slope + (guint32) fk_lanes_at (l, y)->slope);
    return TRUE;
  }
  if (in->op == FK_OP_IMUL && fk_lanes_is_scalar (l, x) && l->ir->code[y].op == FK_OP_CONST) {
    *slope = (gint32) (x_slope * (guint32) l->ir->code[y].imm);
    return TRUE;
  }
  return fk_lanes_is_uniform (l, x) && fk_lanes_is_uniform (l, y) &&
      fk_lanes_is_uniform (l, in->args[2]);
}

/* Short of registers, LLVM would finish one chain of instructions before it starts the next. It
 * moves nothing across this empty statement that the statement depends on, or that depends on it.
 */
static FkTerm pin (const FkLanes *l, FkTerm x)
{
  return fk_writer_define (l->w, x, "call %s asm sideeffect \"\", \"=%c,0\"(%s)",
      fk_writer_type (l->w, x), l->target->register_class, fk_writer_spell (l->w, x));
}

/* (x + c) * k is x * k + c * k in one fma, if floats hold x and c * k. The sum is exact, and with a
 * positive k even its zero has the same sign. Returns: the FMUL @in that way; or no name */
static FkTerm fold_offset (const FkLanes *l, const FkInstruction *in)
{
  const FkIr *ir = l->ir;
  const FkInstruction *converted = &ir->code[in->args[0]], *sum = &ir->code[converted->args[0]];
  const FkFacts *x = &ir->facts[sum->args[0]], *c = &ir->facts[sum->args[1]];
  double k = ir->facts[in->args[1]].low;

  if (converted->op != FK_OP_TO_FLOAT || sum->op != FK_OP_IADD ||
      !fk_lanes_is_wide (l, converted->args[0]) || ir->code[sum->args[1]].op != FK_OP_CONST ||
      ir->code[in->args[1]].op != FK_OP_CONST || x->low < 0 || x->high > G_MAXUINT16 ||
      fabs (c->low) > G_MAXUINT16 || !(k > 0) || isinf (k) || (float) (c->low * k) != c->low * k)
    return (FkTerm){ 0 };

  FkTerm floats =
      fk_writer_convert (l->w, "sitofp", fk_lanes_get_vector (l, sum->args[0]), FK_LLVM_FLOAT);
  const FkTerm args[] = { floats, number (l->w, floats, (float) k),
    number (l->w, floats, (float) (c->low * k)) };
  return fk_writer_call_generic (l->w, "fma", args, 3);
}

FkLaneValue fk_lanes_compute (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  FkLaneValue result = { 0 };
  FkTerm args[3] = { 0 };
  gboolean is_scalar = find_slope (l, in, &result.slope);

  for (guint i = 0; i < 3 && in->args[i]; i++)
    args[i] = is_scalar ? fk_lanes_at (l, in->args[i])->term : fk_lanes_get_vector (l, in->args[i]);
  if (!is_scalar && (in->op == FK_OP_DEPOSIT || in->op == FK_OP_OR))
    result.term = fk_lanes_pack_bytes (l, v);
  if (!is_scalar && in->op == FK_OP_FMUL)
    result.term = fold_offset (l, in);
  if (!result.term.name)
    result.term = compute (l, v, args);
  if (!is_scalar && in->op == FK_OP_FMA && l->keeps_order)
    result.term = pin (l, result.term);
  if (!is_scalar)
    fk_lanes_find_forms (l, v, &result);
  return result;
}
