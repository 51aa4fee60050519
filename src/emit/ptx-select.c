/* Which PTX instructions compute a value.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx-select.h"

#include "emit/forms.h"
#include "emit/ptx.h"
#include "ir/eval.h"

#define MAX_STEP_BYTES (1 << 20)
#define INSTRUCTIONS_PER_CONVERSION 16

/* Without .rn, the assembler could fuse a multiply and an add. */
static const char *const patterns[FK_N_OPCODES] = {
  [FK_OP_IADD] = "add.s32 $d, $0, $1",
  [FK_OP_IMUL] = "mul.lo.s32 $d, $0, $1",
  [FK_OP_UDIV] = "div.u32 $d, $0, $i",
  [FK_OP_IMIN] = "min.s32 $d, $0, $1",
  [FK_OP_IMAX] = "max.s32 $d, $0, $1",
  [FK_OP_AND] = "and.b32 $d, $0, $1",
  [FK_OP_OR] = "or.b32 $d, $0, $1",
  [FK_OP_XOR] = "xor.b32 $d, $0, $1",
  [FK_OP_DEPOSIT] = "shl.b32 %t, $1, $i\nor.b32 $d, $0, %t",
  [FK_OP_PERMUTE] = "prmt.b32 $d, $0, $1, $i",
  [FK_OP_DOT_HALVES] = ("bfe.s32 %t, $0, 0, 16\nbfe.s32 %u, $1, 0, 16\nmad.lo.s32 $d, %t, %u, $2\n"
                        "shr.s32 %t, $0, 16\nshr.s32 %u, $1, 16\nmad.lo.s32 $d, %t, %u, $d"),
  [FK_OP_FADD] = "add.rn.f32 $d, $0, $1",
  [FK_OP_FSUB] = "sub.rn.f32 $d, $0, $1",
  [FK_OP_FMUL] = "mul.rn.f32 $d, $0, $1",
  [FK_OP_FDIV] = "div.rn.f32 $d, $0, $1",
  [FK_OP_FMA] = "fma.rn.f32 $d, $0, $1, $2",
  [FK_OP_FMIN] = "setp.lt.f32 %q, $0, $1\nselp.f32 $d, $0, $1, %q",
  [FK_OP_FMAX] = "setp.gt.f32 %q, $0, $1\nselp.f32 $d, $0, $1, %q",
  [FK_OP_FABS] = "abs.f32 $d, $0",
  [FK_OP_FSQRT] = "sqrt.rn.f32 $d, $0",
  [FK_OP_FFLOOR] = "cvt.rmi.f32.f32 $d, $0",
  [FK_OP_FROUND] = "cvt.rni.f32.f32 $d, $0",
  [FK_OP_TO_FLOAT] = "cvt.rn.f32.s32 $d, $0",
  [FK_OP_TO_INT] = "cvt.rni.s32.f32 $d, $0",
  [FK_OP_TO_HALF] = "cvt.rn.f16.f32 %h, $0\ncvt.u32.u16 $d, %h",
  [FK_OP_FROM_HALF] = "cvt.u16.u32 %h, $0\ncvt.f32.f16 $d, %h",
  [FK_OP_TO_BITS] = "mov.b32 $d, $0",
  [FK_OP_FROM_BITS] = "mov.b32 $d, $0",
  [FK_OP_ILT] = "setp.lt.s32 $d, $0, $1",
  [FK_OP_IEQ] = "setp.eq.s32 $d, $0, $1",
  [FK_OP_FLT] = "setp.lt.f32 $d, $0, $1",
  [FK_OP_FLE] = "setp.le.f32 $d, $0, $1",
  [FK_OP_FEQ] = "setp.eq.f32 $d, $0, $1",
  [FK_OP_BOTH] = "and.pred $d, $0, $1",
  [FK_OP_EITHER] = "or.pred $d, $0, $1",
  [FK_OP_NOT] = "not.pred $d, $0",
  [FK_OP_SELECT] = "selp.$t $d, $1, $2, $0",
  [FK_OP_MERGE] = "selp.$t $d, $1, $2, $0",
  [FK_OP_LANE] = "mov.b32 $d, %warp_lane",
  [FK_OP_HAS_CELL] = "setp.ne.s32 $d, %has_cell, 0",
  [FK_OP_CARRY] = "mov.$t $d, $0",
  [FK_OP_CURRENT] = "mov.$t $d, $0",
};

const char *fk_ptx_get_pattern (FkOpcode op)
{
  return patterns[op];
}

G_GNUC_PRINTF (2, 3) static void append (FkPtxChoice *choice, const char *format, ...)
{
  gsize length = strlen (choice->pattern);
  va_list args;

  va_start (args, format);
  g_vsnprintf (choice->pattern + length, sizeof choice->pattern - length, format, args);
  va_end (args);
}

/* The assembler leaves a div as it is, even by a constant. The product with 2^n / divisor, rounded
 * up, is too large by the dividend times that rounding, which does no harm below 1 / divisor. */
char *fk_ptx_divide (const char *quotient, const char *dividend, guint32 divisor, gint32 most)
{
  if ((divisor & (divisor - 1)) == 0)
    return g_strdup_printf ("shr.u32 %s, %s, %d", quotient, dividend, __builtin_ctz (divisor));

  guint64 power = G_GUINT64_CONSTANT (1) << 32;
  while ((divisor - power % divisor) * (guint64) most >= power)
    power *= 2;

  int shift = __builtin_ctzll (power) - 32;
  GString *lines = g_string_new (NULL);
  g_string_printf (
      lines, "mul.hi.u32 %s, %s, %u", quotient, dividend, (guint) (power / divisor + 1));
  if (shift > 0)
    g_string_append_printf (lines, "\nshr.u32 %s, %s, %d", quotient, quotient, shift);
  return g_string_free (lines, FALSE);
}

/* PTX clamps the distance, where the IR takes its low bits. */
static void choose_shift (FkPtxChoice *choice, const FkIr *ir, const FkInstruction *in)
{
  const char *name = in->op == FK_OP_SHL ? "shl.b32" : in->op == FK_OP_SHR ? "shr.u32" : "shr.s32";
  const FkFacts *distance = &ir->facts[in->args[1]];

  if (distance->low >= 0 && distance->high <= 31)
    append (choice, "%s $d, $0, $1", name);
  else
    append (choice, "and.b32 %%t, $1, 31\n%s $d, $0, %%t", name);
}

static void choose_field (FkPtxChoice *choice, int shift, int bits)
{
  if (shift == 0)
    append (choice, "and.b32 $d, $0, 0x%x", (1u << bits) - 1);
  else if (shift + bits >= 32)
    append (choice, "shr.u32 $d, $0, %d", shift);
  else
    append (choice, "bfe.u32 $d, $0, %d, %d", shift, bits);
}

/* The maximum turns NaN into zero, and adding 2^23 leaves the rounded number in the low bits. */
static void choose_rounding (FkPtxChoice *choice, int bits)
{
  append (choice,
      "max.f32 %%t, $0, 0f00000000\n"
      "min.f32 %%t, %%t, 0f%08X\n"
      "add.rn.f32 %%t, %%t, 0f4B000000\n"
      "and.b32 $d, %%t, 0xffff",
      fk_as_bits ((float) ((1 << bits) - 1)));
}

/* From the highest byte down, each step shifts what there is and puts one or two below it. */
static void choose_rounded_bytes (FkPtxChoice *choice, guint count, guint architecture)
{
  gboolean can_pack = architecture >= FK_PTX_PACKING_ARCHITECTURE;
  const char *rest = "0";

  if (count % 2 == 1 || !can_pack) {
    append (choice, "cvt.rni.sat.u8.f32 $d, $%u\n", --count);
    rest = "$d";
  }
  for (; count > 0 && can_pack; count -= 2, rest = "$d") {
    append (choice,
        "cvt.rni.s32.f32 %%t, $%u\ncvt.rni.s32.f32 %%u, $%u\n"
        "cvt.pack.sat.u8.s32.b32 $d, %%u, %%t, %s\n",
        count - 2, count - 1, rest);
  }
  while (count > 0)
    append (choice, "cvt.rni.sat.u8.f32 %%t, $%u\nprmt.b32 $d, %%t, $d, 0x6540\n", --count);
}

/* Returns: whether @in puts a whole byte of some word where its first operand has zeros */
static gboolean moves_byte (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *lower = &ir->facts[in->args[0]];
  const FkInstruction *field = &ir->code[in->args[1]];

  return in->op == FK_OP_DEPOSIT && in->imm > 0 && in->imm % 8 == 0 && lower->low >= 0 &&
      lower->high < (1 << in->imm) && field->op == FK_OP_FIELD && FK_FIELD_BITS (field->imm) == 8 &&
      FK_FIELD_SHIFT (field->imm) % 8 == 0;
}

static void choose_byte_move (FkPtxChoice *choice, const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *field = &ir->code[in->args[1]];
  int place = in->imm / 2, source = 4 + FK_FIELD_SHIFT (field->imm) / 8;

  choice->args[1] = field->args[0];
  append (choice, "prmt.b32 $d, $0, $1, 0x%x", (0x3210 & ~(0xf << place)) | source << place);
}

/* Returns: whether @in joins the lower halves of two words */
static gboolean joins_halves (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *low = &ir->code[in->args[0]], *high = &ir->code[in->args[1]];

  return in->op == FK_OP_DEPOSIT && in->imm == 16 && low->op == FK_OP_FIELD &&
      high->op == FK_OP_FIELD && low->imm == FK_FIELD (0, 16) && high->imm == low->imm;
}

static void choose_reciprocal (FkPtxChoice *choice, float divisor)
{
  append (choice,
      "mul.rn.f32 %%t, $0, 0f%08X\n"
      "neg.f32 %%u, $0\n"
      "fma.rn.f32 %%u, %%t, $1, %%u\n"
      "fma.rn.f32 $d, %%u, 0f%08X, %%t",
      fk_as_bits (1 / divisor), fk_as_bits (-1 / divisor));
}

/* Without an instruction for it, a comparison of the whole words decides between the upper halves.
 */
static void choose_pair_extreme (
    FkPtxChoice *choice, const FkIr *ir, const FkInstruction *in, guint architecture)
{
  const char *name = in->op == FK_OP_PAIR_MIN ? "min" : "max";
  const char *type = architecture >= FK_PTX_PAIRING_ARCHITECTURE    ? "u16x2"
      : architecture >= FK_PTX_HALF_PAIRING_ARCHITECTURE && in->imm ? "f16x2"
                                                                    : NULL;
  gboolean has_constant =
      ir->code[in->args[0]].op == FK_OP_CONST || ir->code[in->args[1]].op == FK_OP_CONST;

  if (type && has_constant) {
    append (choice, "mov.b32 %%t, $0\nmov.b32 %%u, $1\n%s.%s $d, %%t, %%u", name, type);
  } else if (type) {
    append (choice, "%s.%s $d, $0, $1", name, type);
  } else {
    append (choice,
        "and.b32 %%t, $0, 0xffff\nand.b32 %%u, $1, 0xffff\n%s.u32 %%t, %%t, %%u\n"
        "%s.u32 %%u, $0, $1\nand.b32 %%u, %%u, 0xffff0000\nor.b32 $d, %%t, %%u",
        name, name);
  }
}

static void choose_dot (FkPtxChoice *choice, gboolean is_high, guint architecture)
{
  if (architecture >= FK_PTX_PACKING_ARCHITECTURE) {
    append (choice, "dp2a.%s.s32.u32 $d, $1, $0, $2", is_high ? "hi" : "lo");
    return;
  }
  for (guint i = 0; i < 2; i++) {
    append (choice,
        "%sbfe.u32 %%t, $0, %u, 8\nbfe.s32 %%u, $1, %u, 16\nmad.lo.s32 $d, %%t, %%u, %s",
        i ? "\n" : "", 16 * is_high + 8 * i, 16 * i, i ? "$d" : "$2");
  }
}

/* Returns: whether @in adds a small multiple of one half of a word. A dot product does that without
 * unpacking the half. */
static gboolean choose_added_half (FkPtxChoice *choice, const FkIr *ir, const FkInstruction *in)
{
  for (guint side = 2; in->op == FK_OP_IADD && side-- > 0;) {
    const FkFacts *term = &ir->facts[in->args[side]];
    const FkInstruction *half = &ir->code[term->base];

    if (half->op != FK_OP_FIELD || (half->imm & ~16) != FK_FIELD (0, 16) || term->offset != 0 ||
        term->scale != (gint8) term->scale || ir->code[in->args[1]].op == FK_OP_CONST)
      continue;
    choice->args[0] = half->args[0];
    choice->args[1] = in->args[1 - side];
    append (choice, "dp2a.lo.u32.s32 $d, $0, 0x%x, $1",
        (guint8) term->scale << FK_FIELD_SHIFT (half->imm) / 2);
    return TRUE;
  }
  return FALSE;
}

/* %t is the reciprocal root, and $d the root, which is corrected once. */
static const char moderate_root[] = "max.f32 %t, $0, 0f0C000000\n"
                                    "rsqrt.approx.ftz.f32 %t, %t\n"
                                    "mul.rn.f32 $d, $0, %t\n"
                                    "mul.rn.f32 %t, %t, 0f3F000000\n"
                                    "neg.f32 %u, $d\n"
                                    "fma.rn.f32 %u, %u, $d, $0\n"
                                    "fma.rn.f32 $d, %u, %t, $d";

/* %t is the reciprocal, and $d the quotient. Each is corrected once. */
static const char moderate_quotient[] = "rcp.approx.ftz.f32 %t, $1\n"
                                        "neg.f32 %u, $1\n"
                                        "fma.rn.f32 $d, %u, %t, 0f3F800000\n"
                                        "fma.rn.f32 %t, %t, $d, %t\n"
                                        "mul.rn.f32 $d, $0, %t\n"
                                        "fma.rn.f32 %u, %u, $d, $0\n"
                                        "fma.rn.f32 $d, %u, %t, $d";

static void choose_unpacking (FkPtxChoice *choice, const FkUnpacking *unpacking, guint architecture)
{
  choice->args[0] = unpacking->word;
  if (unpacking->selector)
    append (choice, "prmt.b32 %%t, $0, %%lift, 0x%x\n", unpacking->selector);
  else if (architecture >= FK_PTX_PACKING_ARCHITECTURE)
    append (choice, "lop3.b32 %%t, $0, 0x%x, 0x%x, 0xea\n", unpacking->mask, unpacking->upper_bits);
  else
    append (choice, "and.b32 %%t, $0, 0x%x\nor.b32 %%t, %%t, 0x%x\n", unpacking->mask,
        unpacking->upper_bits);
  append (choice, "sub.rn.f32 $d, %%t, 0f%08X", fk_as_bits (unpacking->excess));
}

static gboolean choose_form (FkPtxChoice *choice, const FkIr *ir, FkValue v, guint architecture)
{
  const FkInstruction *in = &ir->code[v];
  FkValue floats[4] = { 0 };
  FkUnpacking unpacking;
  FkMasking masking;
  FkFunnel funnel;
  guint n_bytes = fk_form_find_rounded_bytes (ir, v, floats);

  if (architecture >= FK_PTX_PACKING_ARCHITECTURE && choose_added_half (choice, ir, in))
    return TRUE;
  if (n_bytes > 0) {
    memcpy (choice->args, floats, sizeof floats);
    choose_rounded_bytes (choice, n_bytes, architecture);
  } else if (fk_form_rounds_within_range (ir, in)) {
    append (choice, "add.rn.f32 %%t, $0, 0f4B000000\nand.b32 $d, %%t, 0xffff");
  } else if (in->op == FK_OP_TO_INT && ir->code[in->args[0]].op == FK_OP_FFLOOR) {
    choice->args[0] = ir->code[in->args[0]].args[0];
    append (choice, "cvt.rmi.s32.f32 $d, $0");
  } else if (fk_form_find_unpacking (ir, v, &unpacking)) {
    choose_unpacking (choice, &unpacking, architecture);
  } else if (in->op == FK_OP_DOT_LOW || in->op == FK_OP_DOT_HIGH) {
    choose_dot (choice, in->op == FK_OP_DOT_HIGH, architecture);
  } else if (in->op == FK_OP_PAIR_MIN || in->op == FK_OP_PAIR_MAX) {
    choose_pair_extreme (choice, ir, in, architecture);
  } else if (architecture >= FK_PTX_PACKING_ARCHITECTURE &&
      fk_form_find_masking (ir, v, &masking)) {
    choice->args[0] = masking.word;
    append (choice, "lop3.b32 %%t, $0, 0x%x, 0x%x, 0xea\nmov.b32 $d, %%t", masking.mask,
        masking.upper_bits);
  } else if (joins_halves (ir, in)) {
    for (guint i = 0; i < 2; i++)
      choice->args[i] = ir->code[in->args[i]].args[0];
    append (choice, "prmt.b32 $d, $0, $1, 0x5410");
  } else if (moves_byte (ir, in)) {
    choose_byte_move (choice, ir, in);
  } else if (in->op == FK_OP_UDIV && ir->facts[in->args[0]].low >= 0) {
    g_autofree char *lines = fk_ptx_divide (
        "$d", "$0", (guint32) MAX (in->imm, 1), (gint32) ir->facts[in->args[0]].high);
    append (choice, "%s", lines);
  } else if (in->op == FK_OP_FDIV && fk_form_can_divide_by_reciprocal (ir, in)) {
    choose_reciprocal (choice, fk_as_float ((guint32) ir->code[in->args[1]].imm));
  } else if (fk_form_has_moderate_root (ir, in)) {
    append (choice, "%s", moderate_root);
  } else if (fk_form_has_moderate_quotient (ir, in)) {
    append (choice, "%s", moderate_quotient);
  } else if (fk_form_find_saturation (ir, v)) {
    choice->args[0] = fk_form_find_saturation (ir, v);
    choice->args[1] = 0;
    append (choice, "cvt.sat.f32.f32 $d, $0");
  } else if (fk_form_find_clamp (ir, v)) {
    choice->args[0] = fk_form_find_clamp (ir, v);
    append (choice, "mov.b32 %%t, $0\nmin.s32 %%t, %%t, %d\nmax.s32 %%t, %%t, 0\nmov.b32 $d, %%t",
        ir->code[in->args[1]].imm);
  } else if (fk_form_find_funnel (ir, v, &funnel)) {
    choice->args[0] = funnel.low;
    choice->args[1] = funnel.high;
    choice->args[2] = funnel.distance;
    append (choice, "shf.r.wrap.b32 $d, $0, $1, $2");
  } else if ((in->op == FK_OP_FMIN || in->op == FK_OP_FMAX) &&
      fk_form_has_native_extreme (ir, in)) {
    append (choice, "%s.f32 $d, $0, $1", in->op == FK_OP_FMIN ? "min" : "max");
  }
  return *choice->pattern != '\0';
}

static void choose_plainly (FkPtxChoice *choice, const FkIr *ir, const FkInstruction *in)
{
  if (in->op == FK_OP_SHL || in->op == FK_OP_SHR || in->op == FK_OP_SAR)
    choose_shift (choice, ir, in);
  else if (in->op == FK_OP_FIELD)
    choose_field (choice, FK_FIELD_SHIFT (in->imm), FK_FIELD_BITS (in->imm));
  else if (in->op == FK_OP_TO_UNSIGNED)
    choose_rounding (choice, in->imm);
  else if ((in->op == FK_OP_SELECT || in->op == FK_OP_MERGE) && in->type == FK_IR_BOOL)
    append (choice, "mov.pred $d, $2\n@$0 mov.pred $d, $1");
  else if (patterns[in->op])
    append (choice, "%s", patterns[in->op]);
}

/* How a value changes from one iteration of its innermost loop to the next. */
typedef struct {
  FkValue loop;
  gboolean is_steady;
  guint32 step; /* In wrapping arithmetic, if it is steady. */
} Progress;

/* Placed IR computes all that a loop does not vary before it. */
static Progress get_progress (const Progress *all, FkValue v, FkValue loop)
{
  return v < loop ? (Progress){ .is_steady = TRUE } : all[v];
}

static Progress *find_progress (const FkIr *ir)
{
  Progress *all = g_new0 (Progress, ir->length);
  g_autofree FkValue *loops = fk_ir_find_loops (ir);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v], *factor = &ir->code[in->args[1]];
    FkValue loop = loops[v];
    Progress a = get_progress (all, in->args[0], loop), b = get_progress (all, in->args[1], loop);

    if (in->op == FK_OP_LOOP) {
      all[v] = (Progress){ loop, TRUE, 1 };
    } else if (in->op == FK_OP_IADD) {
      all[v] = (Progress){ loop, a.is_steady && b.is_steady, a.step + b.step };
    } else if (in->op == FK_OP_IMUL && factor->op == FK_OP_CONST) {
      all[v] = (Progress){ loop, a.is_steady, a.step * (guint32) factor->imm };
    } else {
      all[v].loop = loop;
    }
  }
  return all;
}

/* Two columns that are not negative differ by less than 2^31, so the step cannot have wrapped. */
static gint32 find_step_bytes (const FkIr *ir, const Progress *all, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  FkValue loop = all[v].loop;
  gint32 step = (gint32) all[in->args[1]].step;

  if (in->op != FK_OP_LOAD || in->args[0] >= loop || in->args[1] < loop ||
      !all[in->args[1]].is_steady || ir->facts[in->args[1]].low < 0)
    return 0;
  return step > -MAX_STEP_BYTES && step < MAX_STEP_BYTES ? step : 0;
}

/* Returns: whether the choice for @v converts a whole byte or half of a word, with no offset */
static gboolean unpacks_plainly (const FkIr *ir, FkValue v)
{
  FkUnpacking unpacking;
  return fk_form_find_unpacking (ir, v, &unpacking) && unpacking.selector &&
      unpacking.excess == 0x1p23;
}

static gboolean is_slow (FkOpcode op)
{
  return op == FK_OP_FFLOOR || op == FK_OP_FROUND || op == FK_OP_TO_INT || op == FK_OP_FDIV ||
      op == FK_OP_FSQRT || op == FK_OP_TO_HALF;
}

/* One instruction converts a part of a word, where unpacking takes two. But its unit is slow, so it
 * gets only as many as leave that half idle. */
static void convert_directly (FkPtxChoice *choices, const FkIr *ir)
{
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  double room = 0, wanted = 0, credit = 0.5;

  for (FkValue v = 1; v < ir->length; v++) {
    FkOpcode op = ir->code[v].op;
    if (!choices[v].is_used || op == FK_OP_CONST || op == FK_OP_TO_BITS || op == FK_OP_FROM_BITS)
      continue;
    room += repeats[v] * (1.0 / INSTRUCTIONS_PER_CONVERSION - is_slow (op));
    wanted += unpacks_plainly (ir, v) ? repeats[v] : 0;
  }
  for (FkValue v = 1; v < ir->length; v++) {
    if (!choices[v].is_used || !unpacks_plainly (ir, v) || (credit += room / wanted) < 1)
      continue;
    gint32 field = ir->code[ir->code[v].args[0]].imm;
    credit--;
    *choices[v].pattern = '\0';
    append (&choices[v], "bfe.u32 %%t, $0, %d, %d\ncvt.rn.f32.u32 $d, %%t", FK_FIELD_SHIFT (field),
        FK_FIELD_BITS (field));
  }
}

FkPtxChoice *fk_ptx_select (const FkIr *ir, guint architecture)
{
  FkPtxChoice *choices = g_new0 (FkPtxChoice, ir->length);
  g_autofree Progress *progress = find_progress (ir);

  for (FkValue v = ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &ir->code[v];
    FkPtxChoice *choice = &choices[v];

    gboolean writes = in->op == FK_OP_STORE || in->op == FK_OP_COUNT;
    if (writes || in->op == FK_OP_NEXT || in->op == FK_OP_END)
      choice->is_used = choice->is_repeated = TRUE;
    if (!choice->is_used)
      continue;

    memcpy (choice->args, in->args, sizeof in->args);
    if (!choose_form (choice, ir, v, architecture))
      choose_plainly (choice, ir, in);
    if (writes && ir->facts[in->args[2]].low > 0)
      choice->args[2] = 0;
    choice->step_bytes = find_step_bytes (ir, progress, v);

    for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
      FkValue arg = choice->args[i];
      choices[arg].is_used = TRUE;
      choices[arg].is_repeated |=
          progress[arg].loop != progress[v].loop || (choice->is_repeated && !choice->step_bytes);
    }
  }
  convert_directly (choices, ir);
  return choices;
}
