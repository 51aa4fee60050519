/* Range facts tell which instructions can be narrow. Those that feed each other make a group, which
 * is narrow if that saves more than it costs to pack its inputs and to widen its results.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-types.h"

#include <math.h>
#include <string.h>

#include "emit/llvm-sums.h"
#include "ir/fixed-point.h"
#include "ir/integers.h"
#include "ir/reroll.h"
#include "ir/tables.h"
#include "plan/costs.h"

#define FINEST_GRAIN (-15)

static const double lookup_costs[] = { [FK_LOOKUP_AVX2] = FK_CPU_COST_OF_AVX2_LOOKUP,
  [FK_LOOKUP_VBMI] = FK_CPU_COST_OF_VBMI_LOOKUP,
  [FK_LOOKUP_NEON] = FK_CPU_COST_OF_NEON_LOOKUP };

/* Whole numbers, as counts of a grain. */
typedef struct {
  double low, high;
} Range;

static Range get_range (const FkIr *ir, FkValue v, int grain)
{
  const FkFacts *facts = &ir->facts[v];
  if (facts->may_be_nan || grain < FINEST_GRAIN)
    return (Range){ -INFINITY, INFINITY };
  return (Range){ ldexp (facts->low, -grain), ldexp (facts->high, -grain) };
}

static Range join (Range x, Range y)
{
  return (Range){ MIN (x.low, y.low), MAX (x.high, y.high) };
}

static guint8 count_bits (Range range)
{
  if (range.low >= 0)
    return range.high <= G_MAXUINT8 ? 8 : range.high <= G_MAXUINT16 ? 16 : 0;
  return range.low >= G_MININT16 && range.high <= G_MAXINT16 ? 16 : 0;
}

static gboolean fits (const FkIr *ir, FkValue v)
{
  return count_bits (get_range (ir, v, fk_lane_get_grain (ir, v))) > 0;
}

static gboolean is_loaded_byte (const FkInstruction *in)
{
  return in->op == FK_OP_LOAD && in->bytes == 1;
}

/* Returns: the operands of @in that are narrow if it is, as bits */
static guint list_narrow_operands (const FkIr *ir, const FkInstruction *in)
{
  switch (in->op) {
    case FK_OP_LOAD:
      return in->bytes == 1 &&
              (in->slot == FK_SLOT_TABLES || is_loaded_byte (&ir->code[in->args[1]]))
          ? 2
          : 0;
    case FK_OP_STORE:
      return 1u << FK_STORE_WORDS;
    case FK_OP_CURRENT:
    case FK_OP_SAR:
      return 1;
    case FK_OP_NEXT:
      return 3;
    default:
      return (1u << fk_opcodes[in->op].n_args) - 1;
  }
}

#define FOR_EACH_NARROW_OPERAND(i, ir, in)    \
  for (guint i = 0; i < FK_MAX_OPERANDS; i++) \
    if (list_narrow_operands (ir, in) >> i & 1)

/* For an instruction whose operands and result must all fit one type. */
static FkLaneType fit_together (const FkIr *ir, FkValue v, double headroom)
{
  const FkInstruction *in = &ir->code[v];
  int grain = fk_lane_get_grain (ir, v);
  Range range = get_range (ir, v, grain);

  FOR_EACH_NARROW_OPERAND (i, ir, in)
  grain = MIN (grain, fk_lane_get_grain (ir, in->args[i]));
  FOR_EACH_NARROW_OPERAND (i, ir, in)
  {
    Range operand = get_range (ir, in->args[i], grain);
    operand.high += headroom;
    range = join (range, operand);
  }
  return (
      FkLaneType){ .bits = count_bits (range), .grain = (gint8) grain, .is_signed = range.low < 0 };
}

/* For one that is right in wrapping arithmetic, where each number need only fit by itself. */
static FkLaneType fit_apart (const FkIr *ir, FkValue v, gboolean suits_bytes)
{
  const FkInstruction *in = &ir->code[v];
  FkLaneType type = fit_together (ir, v, 0);

  type.bits = !fits (ir, v) ? 0 : suits_bytes && type.bits == 8 ? 8 : 16;
  FOR_EACH_NARROW_OPERAND (i, ir, in)
  type.bits = fits (ir, in->args[i]) ? type.bits : 0;
  return type;
}

static FkLaneType fit_shift (const FkIr *ir, FkValue v, int shift, double headroom)
{
  FkLaneType type = fit_together (ir, v, headroom);
  type.bits = !type.bits || shift >= 16 ? 0 : shift > 0 ? 16 : type.bits;
  return type;
}

static gboolean is_contiguous (const FkLaneType *types, const FkInstruction *in)
{
  return types[in->args[0]].slope == 0 && types[in->args[1]].slope == in->bytes;
}

gboolean fk_lane_joins_bytes (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *joined = &ir->code[in->args[0]];

  return in->op == FK_OP_DOT_LOW && joined->op == FK_OP_DEPOSIT && joined->imm == 8 &&
      is_loaded_byte (&ir->code[joined->args[0]]) && is_loaded_byte (&ir->code[joined->args[1]]);
}

gboolean fk_lane_is_dot_of_rows (const FkIr *ir, const FkLaneType *types, const FkInstruction *in)
{
  const FkValue *rows = ir->code[in->args[0]].args;

  return fk_lane_joins_bytes (ir, in) && types[in->args[1]].slope == 0 &&
      is_contiguous (types, &ir->code[rows[0]]) && is_contiguous (types, &ir->code[rows[1]]);
}

static gboolean has_loaded_halves (const FkIr *ir, const FkLaneType *types, FkValue v)
{
  const FkInstruction *in = &ir->code[v];

  if (in->op == FK_OP_FIELD && in->imm == FK_FIELD (0, 16))
    return has_loaded_halves (ir, types, in->args[0]);
  if (in->op == FK_OP_IADD)
    return has_loaded_halves (ir, types, in->args[0]) && has_loaded_halves (ir, types, in->args[1]);
  return in->op == FK_OP_LOAD && in->bytes == 2 && is_contiguous (types, in);
}

gboolean fk_lane_is_dot_of_halves (const FkIr *ir, const FkLaneType *types, const FkInstruction *in)
{
  const FkInstruction *joined = &ir->code[in->args[0]];

  return in->op == FK_OP_DOT_HALVES && types[in->args[1]].slope == 0 &&
      joined->op == FK_OP_DEPOSIT && joined->imm == 16 &&
      ir->facts[joined->args[0]].high <= G_MAXUINT16 &&
      has_loaded_halves (ir, types, joined->args[0]) &&
      has_loaded_halves (ir, types, joined->args[1]);
}

/* Windows count from the last byte, and the first of them steps forward. */
gboolean fk_lane_find_window (
    const FkIr *ir, const FkLaneType *types, const FkInstruction *load, gint32 *start)
{
  gint32 slope = types[load->args[1]].slope, first = load->imm, end = load->imm;

  if (load->bytes != 2 || slope < 4 || slope > 2 * FK_MOST_DEINTERLEAVED || slope % 2 != 0)
    return FALSE;
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (fk_instruction_is_sibling (in, load) && in->bytes == 2 && (in->imm - load->imm) % 2 == 0) {
      first = MIN (first, in->imm);
      end = MAX (end, in->imm + 2);
    }
  }
  *start = MAX (end - (gint32) fk_ceil_div (end - load->imm, slope) * slope, first);
  return end - first >= slope;
}

static gboolean can_load_narrow (const FkIr *ir, const FkLaneType *types, const FkInstruction *in)
{
  gint32 slope = types[in->args[1]].slope, start;

  return in->bytes <= 2 && types[in->args[0]].slope == 0 &&
      (slope == in->bytes || slope == -in->bytes || fk_lane_find_window (ir, types, in, &start));
}

static gboolean is_beside (const FkInstruction *in, const FkInstruction *store)
{
  return in->op == FK_OP_STORE && in->slot == store->slot &&
      memcmp (in->args, store->args, FK_STORE_WORDS * sizeof *in->args) == 0;
}

guint fk_lane_list_interleaved (
    const FkIr *ir, const FkLaneType *types, FkValue v, FkValue stores[FK_MOST_INTERLEAVED])
{
  const FkInstruction *store = &ir->code[v];
  gint32 slope = types[store->args[1]].slope, first = store->imm;
  guint count = 0;

  if (store->bytes != 2 || types[store->args[0]].slope != 0 || ir->facts[store->args[2]].low == 0 ||
      (slope != 4 && slope != 6 && slope != 8 && slope != 12 && slope != 16))
    return 0;
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    first = is_beside (in, store) ? MIN (first, in->imm) : first;
  memset (stores, 0, FK_MOST_INTERLEAVED * sizeof *stores);
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    gint32 offset = in->imm - first;
    if (!is_beside (in, store))
      continue;
    if (in->bytes != 2 || offset % 2 != 0 || offset >= slope || stores[offset / 2])
      return 0;
    stores[offset / 2] = (FkValue) (in - ir->code);
    count++;
  }
  return 2 * (gint32) count == slope ? count : 0;
}

static gboolean can_store_narrow (const FkIr *ir, const FkLaneType *types, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  FkValue stores[FK_MOST_INTERLEAVED];

  return (in->bytes <= 2 && is_contiguous (types, in) && ir->facts[in->args[2]].low > 0) ||
      fk_lane_list_interleaved (ir, types, v, stores) > 0;
}

/* An index that is a sample may be any byte, so its table has all 256 entries. */
static FkLaneType fit_table_load (const FkIr *ir, const FkInstruction *in, FkLookup lookup)
{
  FkOpcode op = ir->code[in->args[1]].op;
  const FkFacts *index = &ir->facts[in->args[1]];
  gboolean is_sample = op == FK_OP_TO_INT || op == FK_OP_TO_UNSIGNED ||
      (op == FK_OP_LOAD && ir->code[in->args[1]].slot != FK_SLOT_TABLES);
  gboolean fits = lookup && is_sample && index->low == 0 && index->high == G_MAXUINT8 &&
      !(ir->facts[in->args[0]].rate & (FK_RATE_COLUMN | FK_RATE_STEP));
  return fits ? (FkLaneType){ .bits = 8, .lookup = (guint8) lookup } : (FkLaneType){ 0 };
}

/* Returns: how @v could be narrow */
static FkLaneType fit (const FkIr *ir, const FkLaneType *types, FkValue v, FkLookup lookup)
{
  const FkInstruction *in = &ir->code[v], *second = &ir->code[in->args[1]];
  int shift = -fk_lane_get_grain (ir, in->args[0]);
  const FkLaneType wide = { 0 }, accessed = { .bits = (guint8) (8 * in->bytes) };

  switch (in->op) {
    case FK_OP_LOAD:
      if (list_narrow_operands (ir, in))
        return fit_table_load (ir, in, lookup);
      return can_load_narrow (ir, types, in) ? accessed : wide;
    case FK_OP_STORE:
      return can_store_narrow (ir, types, v) ? accessed : wide;
    case FK_OP_IADD:
    case FK_OP_FADD:
    case FK_OP_FSUB:
    case FK_OP_AND:
    case FK_OP_OR:
    case FK_OP_XOR:
    case FK_OP_TO_FLOAT:
    case FK_OP_SELECT:
      return in->type == FK_IR_BOOL ? wide : fit_apart (ir, v, TRUE);
    case FK_OP_IMUL:
    case FK_OP_FMUL:
    case FK_OP_FMA:
    case FK_OP_DEPOSIT:
      return in->imm < 16 ? fit_apart (ir, v, FALSE) : wide;
    case FK_OP_IMIN:
    case FK_OP_IMAX:
    case FK_OP_FMIN:
    case FK_OP_FMAX:
    case FK_OP_FABS:
    case FK_OP_ILT:
    case FK_OP_IEQ:
    case FK_OP_FLT:
    case FK_OP_FLE:
    case FK_OP_FEQ:
    case FK_OP_BOTH:
    case FK_OP_EITHER:
    case FK_OP_NOT:
      return fit_together (ir, v, 0);
    case FK_OP_CARRY:
      return in->type == FK_IR_BOOL ? wide : fit_together (ir, v, 0);
    case FK_OP_CURRENT:
    case FK_OP_NEXT:
      return types[in->args[0]];
    case FK_OP_SAR:
      return second->op == FK_OP_CONST ? fit_shift (ir, v, second->imm & 31, 0) : wide;
    case FK_OP_FIELD:
      return ir->facts[in->args[0]].low >= 0 ? fit_shift (ir, v, FK_FIELD_SHIFT (in->imm), 0)
                                             : wide;
    case FK_OP_UDIV:
      return ir->facts[in->args[0]].low >= 0 && in->imm <= G_MAXUINT16 ? fit_shift (ir, v, 1, 0)
                                                                       : wide;
    case FK_OP_FFLOOR:
      return fit_shift (ir, v, shift, 0);
    case FK_OP_FROUND:
    case FK_OP_TO_INT:
    case FK_OP_TO_UNSIGNED:
      return fit_shift (ir, v, shift, floor (ldexp (0.5, shift)));
    default:
      return wide;
  }
}

/* Returns: the divisor if @in is the column modulo a constant, as the builder writes that */
static gint32 find_phase (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *x = &ir->code[in->args[0]], *product = &ir->code[in->args[1]];
  const FkInstruction *quotient = &ir->code[product->args[0]],
                      *factor = &ir->code[product->args[1]];

  if (x->op != FK_OP_COORD || x->imm != FK_AXIS_X)
    return 0;
  if (in->op == FK_OP_FIELD && FK_FIELD_SHIFT (in->imm) == 0)
    return 1 << MIN (FK_FIELD_BITS (in->imm), 30);
  return in->op == FK_OP_IADD && product->op == FK_OP_IMUL && quotient->op == FK_OP_UDIV &&
          quotient->args[0] == in->args[0] && factor->op == FK_OP_CONST &&
          factor->imm == -quotient->imm
      ? quotient->imm
      : 0;
}

static guint8 find_period (const FkIr *ir, const FkLaneType *types, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  guint period = (guint) find_phase (ir, in);

  if (period == 0 && fk_opcode_is_arithmetic (in->op)) {
    period = 1;
    for (guint i = 0; i < fk_opcodes[in->op].n_args; i++)
      if (ir->code[in->args[i]].op != FK_OP_CONST)
        period = fk_lcm (period, types[in->args[i]].period);
  }
  return period <= FK_LONGEST_PATTERN ? (guint8) period : 0;
}

static void mark_wide_needs (const FkIr *ir, FkLaneType *types)
{
  for (FkValue v = 1; v < ir->length; v++)
    types[v].is_needed_wide = FALSE;
  for (FkValue v = ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &ir->code[v];
    gboolean is_wide =
        !types[v].bits || (fk_lane_is_repeated (in, &types[v]) && types[v].is_needed_wide);
    for (guint i = 0; i < FK_MAX_OPERANDS && !types[v].period; i++)
      types[in->args[i]].is_needed_wide |= is_wide || !(list_narrow_operands (ir, in) >> i & 1);
  }
}

static FkValue find_group (FkValue *groups, FkValue v)
{
  while (groups[v] != v)
    v = groups[v] = groups[groups[v]];
  return v;
}

static double count_runs (const FkIr *ir, const FkInstruction *in, double runs)
{
  gboolean ends = in->op == FK_OP_END && ir->code[in->args[0]].op == FK_OP_LOOP;
  if (in->op != FK_OP_LOOP && !ends)
    return runs;

  double count = ir->facts[ends ? ir->code[in->args[0]].args[0] : in->args[0]].high;
  count = CLAMP (count, 1, FK_CPU_USUAL_ITERATIONS);
  return ends ? runs / count : runs * count;
}

static gboolean is_free (FkOpcode op)
{
  return op == FK_OP_CARRY || op == FK_OP_CURRENT || op == FK_OP_NEXT || op == FK_OP_END ||
      op == FK_OP_TO_BITS || op == FK_OP_FROM_BITS;
}

static double weigh_wide (const FkIr *ir, const FkLaneType *types, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  gint32 slope = types[in->args[1]].slope;
  double words = ceil (in->bytes / 4.0);

  if (types[v].slope != FK_NO_SLOPE || types[v].period || types[v].is_unused || is_free (in->op))
    return 0;
  if (types[v].pixel_sum_cost)
    return types[v].pixel_sum_cost;
  if (in->op == FK_OP_DOT_LOW || in->op == FK_OP_DOT_HIGH)
    return ir->code[in->args[0]].op == FK_OP_DEPOSIT ? 1 : 4;
  if (in->op == FK_OP_PERMUTE)
    return 3;
  if (in->op == FK_OP_TO_UNSIGNED)
    return 2;
  if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
    return 1;
  if (types[in->args[0]].slope != 0 || slope == FK_NO_SLOPE || ABS (slope) > 64)
    return FK_CPU_COST_OF_GATHER;
  if (in->op == FK_OP_STORE && slope != in->bytes)
    return FK_CPU_COST_OF_GATHER;
  if (in->op == FK_OP_STORE)
    return in->bytes == 4 ? 1 : words * (1 + FK_CPU_COST_OF_STRIDE);
  return slope == in->bytes ? 1 : FK_CPU_COST_OF_STRIDE + ABS (slope) / 4.0;
}

static double weigh (const FkIr *ir, const FkLaneType *types, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  gboolean is_repeated = fk_lane_is_repeated (in, &types[v]);
  double cost = is_free (in->op) || in->op == FK_OP_TO_FLOAT ? 0 : types[v].bits / 32.0;

  if (!types[v].bits)
    return weigh_wide (ir, types, v);
  cost += lookup_costs[types[v].lookup];
  if (in->bytes && !types[v].lookup && types[in->args[1]].slope > in->bytes)
    cost += FK_CPU_COST_OF_INTERLEAVING;
  if (types[v].is_needed_wide && in->op != FK_OP_CARRY)
    cost += is_repeated ? 1 : FK_CPU_COST_OF_WIDENING + (in->type == FK_IR_F32);
  FOR_EACH_NARROW_OPERAND (i, ir, in)
  {
    const FkLaneType *operand = &types[in->args[i]];
    /* A store packs its value as a rule, and saturates it on the way. */
    if (in->op == FK_OP_STORE && !operand->bits)
      return 1;
    cost += !operand->bits && !operand->period && operand->slope != 0 ? FK_CPU_COST_OF_PACKING : 0;
  }
  return cost;
}

/* A narrow float has lost the sign of its zero, and a variable cannot take a finer grain. */
static gboolean is_exact (const FkIr *ir, const FkLaneType *types, FkValue v)
{
  const FkInstruction *in = &ir->code[v];

  if (in->op == FK_OP_NEXT)
    return fk_lane_get_grain (ir, in->args[1]) >= types[v].grain;
  return !types[v].is_needed_wide || !ir->facts[v].may_be_minus_zero;
}

static void keep_groups_that_pay (const FkIr *ir, FkLaneType *types)
{
  g_autofree FkValue *groups = g_new (FkValue, ir->length);
  g_autofree double *gains = g_new0 (double, ir->length);
  double runs = 1;

  for (FkValue v = 0; v < ir->length; v++) {
    groups[v] = v;
    FOR_EACH_NARROW_OPERAND (i, ir, &ir->code[v])
    {
      if (types[v].bits && types[ir->code[v].args[i]].bits)
        groups[find_group (groups, ir->code[v].args[i])] = v;
    }
  }
  for (FkValue v = 1; v < ir->length; v++) {
    double *gain = &gains[find_group (groups, v)];
    runs = count_runs (ir, &ir->code[v], runs);
    *gain += runs * (weigh_wide (ir, types, v) - weigh (ir, types, v));
    if (!is_exact (ir, types, v))
      *gain = -INFINITY;
  }
  for (FkValue v = 1; v < ir->length; v++)
    if (gains[find_group (groups, v)] <= 0 && ir->code[v].op != FK_OP_STORE)
      types[v].bits = 0;
}

/* The lift is a multiple of 2^16 grains, so it is lost in 16 bits, and taking it away is free. */
static void fit_rounded_product (const FkIr *ir, FkLaneType *types, FkValue v)
{
  FkValue lifted = ir->code[v].args[0];
  gint32 weight;
  int shift;

  if (types[v].slope != FK_NO_SLOPE || types[v].period || types[lifted].n_users > 1 ||
      !fk_ir_is_rounded_product (ir, v, &shift, &weight) || !fits (ir, v))
    return;
  types[v].bits = types[lifted].bits = 16;
  types[v].grain = FK_FIXED_GRAIN;
  types[lifted].is_lifted = TRUE;
}

FkLaneType *fk_lane_types_choose (const FkIr *ir, const FkLlvmTarget *target)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  FkLaneType *types = g_new0 (FkLaneType, ir->length);
  FkLookup lookup = target ? fk_llvm_target_get_lookup (target) : FK_LOOKUP_NONE;

  if (target && target->has_avx2)
    fk_mark_pixel_sums (ir, slopes, types);
  for (FkValue v = 1; v < ir->length && target; v++) {
    guint8 period = slopes[v] == FK_NO_SLOPE ? find_period (ir, types, v) : 0;
    if (slopes[v] == FK_NO_SLOPE && !period && !types[v].is_unused && !types[v].pixel_sum_cost)
      types[v] = fit (ir, types, v, lookup);
    types[v].slope = slopes[v];
    types[v].period = period;
    /* A dot product takes its two bytes straight from where they were before they were joined. */
    if (ir->code[v].op == FK_OP_DOT_LOW && ir->code[ir->code[v].args[0]].op == FK_OP_DEPOSIT)
      types[ir->code[v].args[0]].bits = 0;
  }
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++)
      types[in->args[i]].n_users = MIN (types[in->args[i]].n_users + 1, 2);
  for (FkValue v = 1; v < ir->length && target; v++)
    fit_rounded_product (ir, types, v);
  mark_wide_needs (ir, types);
  keep_groups_that_pay (ir, types);
  mark_wide_needs (ir, types);
  return types;
}

FkLaneWork fk_lane_types_weigh (const FkIr *ir, const FkLaneType *types)
{
  FkLaneWork work = { .narrowest_bits = 32 };
  guint n_of_width[3] = { 0 }; /* The values that are wide, bytes and halves. */
  double runs = 1;

  for (FkValue v = 1; v < ir->length; v++) {
    double cost = weigh (ir, types, v);
    runs = count_runs (ir, &ir->code[v], runs);
    work.cost += runs * cost;
    work.length += cost;
    work.narrow_length +=
        types[v].bits && ir->code[v].op != FK_OP_STORE && !types[v].is_needed_wide ? cost : 0;
    n_of_width[types[v].bits / 8]++;
    work.adds_rows |= fk_lane_is_dot_of_rows (ir, types, &ir->code[v]);
    work.adds_halves |= fk_lane_is_dot_of_halves (ir, types, &ir->code[v]);
  }
  /* A few bytes among halves are not worth the registers of twice as many vectors. */
  if (n_of_width[1] + n_of_width[2] > 0)
    work.narrowest_bits = 2 * n_of_width[1] > n_of_width[2] ? 8 : 16;
  return work;
}
