/* Narrow values as LLVM IR. One term has the lanes of all the vectors of an iteration.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-load.h"
#include "ir/eval.h"
#include "ir/fixed-point.h"

static FkTerm get_type (const FkLanes *l, guint bits)
{
  return (FkTerm){ fk_lanes_get_integer (bits / 8), l->lanes * l->n_vectors };
}

static FkTerm multiply_by_power (FkWriter *w, FkTerm floats, int exponent)
{
  return exponent ? fk_writer_with_constant (w, "fmul", floats, fk_as_bits (ldexpf (1, exponent)))
                  : floats;
}

/* Returns: the number of grains in the wide or uniform @v, as words */
static FkTerm count_grains (const FkLanes *l, FkValue v)
{
  FkTerm x = l->types[v].slope == 0 ? fk_lanes_at (l, v)->term : fk_lanes_get_vector (l, v);
  int grain = fk_lane_get_grain (l->ir, v);

  if (x.element != FK_LLVM_FLOAT)
    return x;
  if (grain == 0 && fk_lanes_at (l, v)->whole.name)
    return fk_lanes_at (l, v)->whole;
  return fk_writer_convert (l->w, "fptosi", multiply_by_power (l->w, x, -grain), FK_LLVM_I32);
}

static FkTerm pack_wide (const FkLanes *l, FkValue v, FkTerm like)
{
  const FkFacts *facts = &l->ir->facts[v];
  double high = ldexp (facts->high, -fk_lane_get_grain (l->ir, v));
  gboolean fits =
      facts->low >= 0 && high <= (like.element == FK_LLVM_I8 ? G_MAXUINT8 : G_MAXUINT16);
  gboolean saturates = fits && fk_lanes_can_saturate (l);
  FkTerm words[FK_LLVM_MAX_VECTORS];
  FkLanes one = *l;

  for (one.vector = 0; one.vector < l->n_vectors; one.vector++) {
    words[one.vector] = saturates && l->ir->code[v].type == FK_IR_I32
        ? fk_lanes_get_unsaturated (&one, v, like.element)
        : count_grains (&one, v);
  }
  if (saturates)
    return fk_lanes_saturate (l, words, like.element);
  return fk_writer_convert (
      l->w, "trunc", fk_writer_join (l->w, words, l->n_vectors), like.element);
}

/* Returns: the low @bits of @v, as a number of two to the @grain, which is no coarser than its own
 */
static FkTerm get_number (const FkLanes *l, FkValue v, guint bits, int grain)
{
  FkTerm like = get_type (l, bits), x = l->narrow[v];
  int own = fk_lane_get_grain (l->ir, v);
  FkWriter *w = l->w;

  if (l->ir->code[v].op == FK_OP_CONST)
    return fk_writer_constant (w, like, (gint64) ldexp (l->ir->facts[v].low, -grain));
  if (l->types[v].period)
    return fk_lanes_get_pattern (l, v, like, grain);
  if (l->types[v].slope == 0) {
    x = fk_writer_convert (w, "trunc", count_grains (l, v), like.element);
    x = fk_writer_splat (w, x, like.lanes);
  } else if (!l->types[v].bits) {
    x = pack_wide (l, v, like);
  }
  x = fk_writer_convert (w, x.element < like.element ? "zext" : "trunc", x, like.element);
  if (own - grain >= (int) bits)
    return fk_writer_constant (w, like, 0);
  return own > grain ? fk_writer_with_constant (w, "shl", x, own - grain) : x;
}

static FkTerm get_mask (const FkLanes *l, FkValue v)
{
  FkTerm masks[FK_LLVM_MAX_VECTORS], like = { FK_LLVM_I1, l->lanes * l->n_vectors };
  FkLanes one = *l;

  if (l->types[v].bits)
    return l->narrow[v];
  if (l->types[v].period)
    return fk_lanes_get_pattern (l, v, like, 0);
  if (l->types[v].slope == 0) {
    FkTerm all = fk_writer_convert (l->w, "sext", fk_lanes_at (l, v)->term, FK_LLVM_I8);
    all = fk_writer_splat (l->w, all, like.lanes);
    return fk_writer_compare (l->w, "icmp slt", all, fk_writer_constant (l->w, all, 0));
  }
  for (one.vector = 0; one.vector < l->n_vectors; one.vector++)
    masks[one.vector] = fk_lanes_get_vector (&one, v);
  return fk_writer_join (l->w, masks, l->n_vectors);
}

FkTerm fk_lanes_get_narrow_operand (const FkLanes *l, FkValue v, guint i)
{
  FkValue x = l->ir->code[v].args[i];
  return l->ir->code[x].type == FK_IR_BOOL ? get_mask (l, x)
                                           : get_number (l, x, l->types[v].bits, l->types[v].grain);
}

static FkTerm shift_right (const FkLanes *l, FkValue v, FkTerm x, int shift)
{
  return shift ? fk_writer_with_constant (l->w, l->types[v].is_signed ? "ashr" : "lshr", x, shift)
               : x;
}

static FkTerm take_extreme (const FkLanes *l, FkValue v, gboolean is_min, FkTerm x, FkTerm y)
{
  static const char *const names[2][2] = { { "umax", "umin" }, { "smax", "smin" } };
  return fk_writer_call_generic (l->w, names[l->types[v].is_signed][is_min], (FkTerm[]){ x, y }, 2);
}

/* Ties go to the even number. */
static FkTerm round_to_whole (const FkLanes *l, FkValue v, FkTerm x)
{
  int shift = -l->types[v].grain;
  FkWriter *w = l->w;
  if (shift == 0)
    return x;

  x = fk_writer_binary (w, "add", x, fk_writer_field (w, x, (guint) shift, 1));
  return shift_right (l, v, fk_writer_with_constant (w, "add", x, (1 << (shift - 1)) - 1), shift);
}

static FkTerm to_unsigned (const FkLanes *l, FkValue v, FkTerm x)
{
  const FkInstruction *in = &l->ir->code[v];
  const FkFacts *facts = &l->ir->facts[in->args[0]];
  gint32 top = (1 << in->imm) - 1;

  x = round_to_whole (l, v, x);
  /* LLVM knows both signed limits together as the saturation of a pack to bytes. */
  if (in->imm == 8 && facts->high > top && ldexp (facts->high, -l->types[v].grain) <= G_MAXINT16) {
    x = fk_writer_call_generic (l->w, "smax", (FkTerm[]){ x, fk_writer_constant (l->w, x, 0) }, 2);
    return fk_writer_call_generic (
        l->w, "smin", (FkTerm[]){ x, fk_writer_constant (l->w, x, top) }, 2);
  }
  if (facts->low < 0)
    x = take_extreme (l, v, FALSE, x, fk_writer_constant (l->w, x, 0));
  if (facts->high > top)
    x = take_extreme (l, v, TRUE, x, fk_writer_constant (l->w, x, top));
  return x;
}

/* The first factor keeps its own grain, and the second has the rest of the result's. */
static FkTerm multiply (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  int grain = fk_lane_get_grain (l->ir, v), first = fk_lane_get_grain (l->ir, in->args[0]);
  FkTerm product = fk_writer_binary (l->w, "mul", get_number (l, in->args[0], 16, first),
      get_number (l, in->args[1], 16, grain - first));

  if (in->op != FK_OP_FMA)
    return product;
  return fk_writer_binary (l->w, "add", product, get_number (l, in->args[2], 16, grain));
}

/* The FSUB @v takes the lift from a product. */
static FkTerm multiply_and_round (const FkLanes *l, FkValue v)
{
  FkValue x = l->ir->code[l->ir->code[v].args[0]].args[0];
  gint32 weight;
  int shift;

  fk_ir_is_rounded_product (l->ir, v, &shift, &weight);
  return fk_lanes_multiply_and_round (
      l, get_number (l, x, 16, fk_lane_get_grain (l->ir, x) - shift), weight);
}

/* Returns: signed 16-bit numbers that saturate to the byte @v; or no name */
static FkTerm get_unsaturated (const FkLanes *l, FkValue v, gboolean *saturates)
{
  const FkInstruction *in = &l->ir->code[v];
  const FkFacts *byte = &l->ir->facts[v], *number = &l->ir->facts[in->args[0]];

  if (byte->low < 0 || byte->high > G_MAXUINT8)
    return (FkTerm){ 0 };
  if (in->op != FK_OP_TO_UNSIGNED || in->imm != 8 || l->types[v].bits != 16 ||
      number->high > G_MAXINT16)
    return get_number (l, v, 16, 0);
  *saturates |= number->low < 0 || number->high > G_MAXUINT8;
  return round_to_whole (l, v, fk_lanes_get_narrow_operand (l, v, 0));
}

/* Returns: the DEPOSIT or OR @v of two bytes by a pack, if that saturates one of them; or no name
 */
static FkTerm pack_pair (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v], *second = &l->ir->code[in->args[1]];
  gboolean saturates = FALSE;
  FkTerm high = { 0 };

  if (l->types[v].bits != 16)
    return high;
  if (in->op == FK_OP_DEPOSIT && in->imm == 8)
    high = get_unsaturated (l, in->args[1], &saturates);
  else if (in->op == FK_OP_OR && second->op == FK_OP_CONST && (second->imm & ~0xff00) == 0)
    high = fk_writer_constant (l->w, get_type (l, 16), second->imm >> 8);

  FkTerm low = get_unsaturated (l, in->args[0], &saturates);
  return saturates && low.name && high.name ? fk_lanes_pack_pairs (l, low, high) : (FkTerm){ 0 };
}

static FkTerm compare (const FkLanes *l, FkValue v, const char *order, FkTerm x, FkTerm y)
{
  return fk_writer_compare (
      l->w, fk_writer_print (l->w, "icmp %c%s", l->types[v].is_signed ? 's' : 'u', order), x, y);
}

static FkTerm compute_binary (const FkLanes *l, FkValue v, FkTerm x, FkTerm y)
{
  const FkInstruction *in = &l->ir->code[v];
  FkWriter *w = l->w;

  switch (in->op) {
    case FK_OP_IADD:
    case FK_OP_FADD:
      return fk_writer_binary (w, "add", x, y);
    case FK_OP_FSUB:
      return fk_writer_binary (w, "sub", x, y);
    case FK_OP_AND:
    case FK_OP_BOTH:
      return fk_writer_binary (w, "and", x, y);
    case FK_OP_OR:
    case FK_OP_EITHER:
      return fk_writer_binary (w, "or", x, y);
    case FK_OP_XOR:
      return fk_writer_binary (w, "xor", x, y);
    case FK_OP_DEPOSIT:
      return fk_writer_binary (w, "or", x, fk_writer_with_constant (w, "shl", y, in->imm));
    case FK_OP_IMIN:
    case FK_OP_FMIN:
      return take_extreme (l, v, TRUE, x, y);
    case FK_OP_IMAX:
    case FK_OP_FMAX:
      return take_extreme (l, v, FALSE, x, y);
    case FK_OP_ILT:
    case FK_OP_FLT:
      return compare (l, v, "lt", x, y);
    case FK_OP_FLE:
      return compare (l, v, "le", x, y);
    case FK_OP_IEQ:
    case FK_OP_FEQ:
      return fk_writer_compare (w, "icmp eq", x, y);
    default:
      g_assert (in->op == FK_OP_SELECT);
      return fk_writer_select (w, x, y, fk_lanes_get_narrow_operand (l, v, 2));
  }
}

static FkTerm compute (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  FkTerm x = fk_lanes_get_narrow_operand (l, v, 0);
  FkWriter *w = l->w;

  switch (in->op) {
    case FK_OP_TO_FLOAT:
    case FK_OP_CARRY:
      return x;
    case FK_OP_NOT:
      return fk_writer_with_constant (w, "xor", x, TRUE);
    case FK_OP_FABS:
      if (!l->types[v].is_signed)
        return x;
      return take_extreme (
          l, v, FALSE, x, fk_writer_binary (w, "sub", fk_writer_constant (w, x, 0), x));
    case FK_OP_UDIV:
      return fk_writer_with_constant (w, "udiv", x, MAX (in->imm, 1));
    case FK_OP_FIELD:
      return fk_writer_field (w, x, FK_FIELD_SHIFT (in->imm), FK_FIELD_BITS (in->imm));
    case FK_OP_SAR:
      return shift_right (l, v, x, l->ir->code[in->args[1]].imm & 31);
    case FK_OP_FFLOOR:
      return shift_right (l, v, x, -l->types[v].grain);
    case FK_OP_FROUND:
    case FK_OP_TO_INT:
      return round_to_whole (l, v, x);
    case FK_OP_TO_UNSIGNED:
      return to_unsigned (l, v, x);
    default:
      return compute_binary (l, v, x, fk_lanes_get_narrow_operand (l, v, 1));
  }
}

static FkTerm load (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  gboolean is_backwards = l->types[in->args[1]].slope < 0;
  FkTerm like = get_type (l, l->types[v].bits);
  int picks[FK_LLVM_MAX_ELEMENTS];
  gint64 offset;

  if (l->types[in->args[1]].slope > in->bytes)
    return fk_lanes_load_interleaved (l, v);

  FkTerm shifted = is_backwards ? (FkTerm){ 0 } : fk_load_shift_bytes (&(FkLoad){ l, in }, like);
  if (shifted.name)
    return shifted;

  FkTerm pointer = fk_lanes_locate (l, in, is_backwards ? like.lanes - 1 : 0, &offset);
  FkTerm x = fk_writer_load (l->w, like, pointer, offset);
  for (guint i = 0; i < like.lanes; i++)
    picks[i] = (int) (like.lanes - 1 - i);
  return is_backwards ? fk_writer_shuffle (l->w, x, x, picks, like.lanes) : x;
}

FkTerm fk_lanes_join_narrow_bytes (const FkLanes *l, const FkValue bytes[4], guint32 constant)
{
  int picks[2 * FK_LLVM_MAX_LANES];
  FkWriter *w = l->w;
  FkTerm halves[2];

  for (guint half = 0; half < 2; half++) {
    halves[half] = fk_writer_constant (w, get_type (l, 16), constant >> 16 * half);
    for (guint i = 0; i < 2; i++) {
      FkValue byte = bytes[2 * half + i];
      if (byte)
        halves[half] =
            fk_writer_binary (w, "or", halves[half], get_number (l, byte, 16, -8 * (int) i));
    }
  }
  for (guint i = 0; i < 2 * l->lanes; i++)
    picks[i] = (int) (i % 2 * halves->lanes + l->vector * l->lanes + i / 2);
  return fk_writer_reinterpret (
      w, fk_writer_shuffle (w, halves[0], halves[1], picks, 2 * l->lanes), FK_LLVM_I32);
}

void fk_lanes_write_narrow (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  FkTerm pointer;
  gint64 offset;

  switch (in->op) {
    case FK_OP_LOAD:
      l->narrow[v] = l->types[v].lookup ? fk_lanes_look_up (l, v) : load (l, v);
      break;
    case FK_OP_STORE:
      if (l->types[in->args[1]].slope != in->bytes) {
        fk_lanes_store_interleaved (l, v);
        break;
      }
      pointer = fk_lanes_locate (l, in, 0, &offset);
      fk_writer_store (l->w, fk_lanes_get_narrow_operand (l, v, FK_STORE_WORDS), pointer, offset);
      break;
    case FK_OP_CURRENT:
      /* After its loop a variable may be known to have a coarser grain. */
      l->narrow[v] = shift_right (
          l, v, l->narrow[in->args[0]], fk_lane_get_grain (l->ir, v) - l->types[v].grain);
      break;
    case FK_OP_IMUL:
    case FK_OP_FMUL:
    case FK_OP_FMA:
      if (!l->types[v].is_lifted)
        l->narrow[v] = multiply (l, v);
      break;
    case FK_OP_FSUB:
      l->narrow[v] = l->types[in->args[0]].is_lifted ? multiply_and_round (l, v) : compute (l, v);
      break;
    case FK_OP_DEPOSIT:
    case FK_OP_OR:
      l->narrow[v] = pack_pair (l, v);
      if (!l->narrow[v].name)
        l->narrow[v] = compute (l, v);
      break;
    default:
      l->narrow[v] = compute (l, v);
  }
}

FkLaneValue fk_lanes_widen (const FkLanes *l, FkValue v)
{
  const FkFacts *facts = &l->ir->facts[v];
  int grain = fk_lane_get_grain (l->ir, v);
  FkTerm x = fk_writer_slice (l->w, l->narrow[v], l->vector * l->lanes, l->lanes);

  if (x.element != FK_LLVM_I1)
    x = fk_writer_convert (l->w, facts->low < 0 ? "sext" : "zext", x, FK_LLVM_I32);
  if (l->ir->code[v].type != FK_IR_F32)
    return (FkLaneValue){ x };
  return (FkLaneValue){
    multiply_by_power (l->w, fk_writer_convert (l->w, "sitofp", x, FK_LLVM_FLOAT), grain),
    .whole = grain == 0 ? x : (FkTerm){ 0 },
    .is_converted = grain == 0,
  };
}
