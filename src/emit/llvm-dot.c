/* Weighted sums of bytes as LLVM IR: dot products of 16-bit pairs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"
#include "ir/eval.h"

static FkTerm get_pair (const FkLanes *l, const FkPair *pair)
{
  FkTerm halves = fk_writer_reinterpret (l->w, fk_lanes_get_vector (l, pair->word), FK_LLVM_I16);
  return fk_writer_field (l->w, halves, pair->is_odd ? 8 : 0, 8);
}

/* Adds up the group that starts at *@next, and moves that on to the group after it. */
static FkTerm add_group (const FkLanes *l, const FkPair **next, const FkPair *end)
{
  FkTerm total = { 0 }, alike = get_pair (l, (*next)++);

  for (gint32 multiple = 1;; (*next)++) {
    gint32 own = *next < end ? (*next)->multiple : 0;
    if (own != multiple) {
      total = fk_writer_add_to (l->w, total,
          multiple > 1 ? fk_writer_with_constant (l->w, "mul", alike, multiple) : alike);
      alike.name = NULL;
      multiple = own;
    }
    if (own == 0)
      return total;
    alike = fk_writer_add_to (l->w, alike, get_pair (l, *next));
  }
}

/* Each word of both has two signed halves. */
static FkTerm multiply_and_add (const FkLanes *l, FkTerm pairs, FkTerm weights)
{
  FkTerm words[2], sum = { 0 };
  FkWriter *w = l->w;

  for (guint i = 0; i < 2; i++)
    words[i] = fk_writer_reinterpret (w, i ? weights : pairs, FK_LLVM_I32);
  if (l->target->has_avx2 && words->lanes >= 8) {
    const FkTerm args[] = { fk_writer_reinterpret (w, pairs, FK_LLVM_I16),
      fk_writer_reinterpret (w, weights, FK_LLVM_I16) };
    return fk_writer_call (
        w, words[0], words->lanes == 16 ? "x86.avx512.pmaddw.d.512" : "x86.avx2.pmadd.wd", args, 2);
  }
  for (guint half = 0; half < 2; half++) {
    FkTerm factors[2];
    for (guint i = 0; i < 2; i++) {
      factors[i] = half ? words[i] : fk_writer_with_constant (w, "shl", words[i], 16);
      factors[i] = fk_writer_with_constant (w, "ashr", factors[i], 16);
    }
    sum = fk_writer_add_to (w, sum, fk_writer_binary (w, "mul", factors[0], factors[1]));
  }
  return sum;
}

/* Returns: two bytes of each @word, from byte @first on, as its halves */
static FkTerm spread_bytes (FkWriter *w, FkTerm word, guint first)
{
  FkTerm bytes = fk_writer_reinterpret (w, word, FK_LLVM_I8);
  int picks[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < bytes.lanes; i++)
    picks[i] = (int) (i % 2 ? bytes.lanes : i / 4 * 4 + first + i % 4 / 2);
  return fk_writer_shuffle (w, bytes, fk_writer_constant (w, bytes, 0), picks, bytes.lanes);
}

static gboolean is_contiguous (const FkLanes *l, FkValue load)
{
  const FkValue *args = l->ir->code[load].args;
  return l->types[args[0]].slope == 0 && l->types[args[1]].slope == 1;
}

/* Returns: the bytes of @load for this vector and its neighbour */
static FkTerm load_two_vectors (const FkLanes *l, FkValue load)
{
  FkLanes even = *l;
  gint64 offset;

  even.vector -= even.vector % 2;
  FkTerm pointer = fk_lanes_locate (&even, &l->ir->code[load], 0, &offset);
  return fk_writer_load (l->w, (FkTerm){ FK_LLVM_I8, 2 * l->lanes }, pointer, offset);
}

/* Returns: the two bytes that the DEPOSIT @in joins, as the halves of a word */
static FkTerm zip_rows (const FkLanes *l, const FkInstruction *in)
{
  int picks[2 * FK_LLVM_MAX_LANES];
  FkWriter *w = l->w;
  FkTerm rows[2];

  /* Widening loads take half the shuffles of AVX-512. */
  if (l->lanes == 16) {
    FkTerm high = fk_writer_with_constant (w, "shl", fk_lanes_get_vector (l, in->args[1]), 16);
    return fk_writer_binary (w, "or", fk_lanes_get_vector (l, in->args[0]), high);
  }

  /* Half as many loads serve two vectors of eight lanes. */
  gboolean shares = l->lanes == 8 && l->n_vectors > 1 && is_contiguous (l, in->args[0]) &&
      is_contiguous (l, in->args[1]);
  guint first = shares ? l->vector % 2 * l->lanes : 0;

  for (guint i = 0; i < 2; i++) {
    rows[i] = shares
        ? load_two_vectors (l, in->args[i])
        : fk_writer_convert (w, "trunc", fk_lanes_get_vector (l, in->args[i]), FK_LLVM_I8);
  }
  for (guint i = 0; i < 2 * l->lanes; i++)
    picks[i] = (int) (i % 2 * rows->lanes + first + i / 2);
  return fk_writer_convert (
      w, "zext", fk_writer_shuffle (w, rows[0], rows[1], picks, 2 * l->lanes), FK_LLVM_I16);
}

/* Returns: byte @place of each word of @x and @y, as the halves of a word. Neighbouring places
 * share all but the last instruction. */
static FkTerm pair_words (FkWriter *w, FkTerm x, FkTerm y, guint place)
{
  FkTerm halves[] = { place < 2 ? x
                                : fk_writer_freeze (w, fk_writer_with_constant (w, "lshr", x, 16)),
    place < 2 ? fk_writer_freeze (w, fk_writer_with_constant (w, "shl", y, 16)) : y };
  guint lanes = 2 * x.lanes;
  int picks[2 * FK_LLVM_MAX_LANES];

  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (i % 2 * lanes + i);
  for (guint i = 0; i < 2; i++)
    halves[i] = fk_writer_reinterpret (w, halves[i], FK_LLVM_I16);
  return fk_writer_field (w,
      fk_writer_freeze (w, fk_writer_shuffle (w, halves[0], halves[1], picks, lanes)),
      place % 2 * 8, 8);
}

/* Returns: the two bytes that the dot product @in takes of @word, as the halves of a word */
static FkTerm get_bytes (const FkLanes *l, const FkInstruction *in, FkTerm word)
{
  const FkInstruction *joined = &l->ir->code[in->args[0]];
  guint first = in->op == FK_OP_DOT_HIGH ? 2 : 0, picks = (guint) joined->imm >> 4 * first;

  if (word.lanes == 1 || !fk_lanes_is_wide (l, in->args[0]))
    return spread_bytes (l->w, word, first);
  if (joined->op == FK_OP_PERMUTE && (picks & 3) == (picks >> 4 & 3)) {
    return pair_words (l->w, fk_lanes_get_vector (l, joined->args[picks >> 2 & 1]),
        fk_lanes_get_vector (l, joined->args[picks >> 6 & 1]), picks & 3);
  }
  return fk_lane_joins_bytes (l->ir, in) ? zip_rows (l, joined) : spread_bytes (l->w, word, first);
}

/* Returns: the lower or upper half of each 16 bytes of @x and @y, alternately */
static FkTerm unpack (FkWriter *w, FkTerm x, FkTerm y, gboolean upper)
{
  int picks[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < x.lanes; i++)
    picks[i] = (int) (i % 2 * x.lanes + i / 16 * 16 + (upper ? 8 : 0) + i % 16 / 2);
  return fk_writer_freeze (w, fk_writer_shuffle (w, x, y, picks, x.lanes));
}

/* Returns: this vector's part of the dot product @in of whole registers of two rows; or no name */
static FkTerm write_unpacked_dot (const FkLanes *l, const FkInstruction *in, FkTerm weights)
{
  const FkInstruction *joined = &l->ir->code[in->args[0]];
  FkTerm sum = l->types[in->args[2]].slope == 0 ? fk_lanes_get_vector (l, in->args[2])
                                                : fk_lanes_at (l, in->args[2])->unpacked;
  FkLanes first = *l;
  FkWriter *w = l->w;
  FkTerm rows[2];

  if (l->n_vectors < 4 || !sum.name || !fk_lane_is_dot_of_rows (l->ir, l->types, in))
    return (FkTerm){ 0 };
  first.vector = 0;
  for (guint i = 0; i < 2; i++) {
    gint64 offset;
    FkTerm pointer = fk_lanes_locate (&first, &l->ir->code[joined->args[i]], 0, &offset);
    rows[i] = fk_writer_load (w, (FkTerm){ FK_LLVM_I8, 4 * l->lanes }, pointer, offset);
  }
  FkTerm bytes = unpack (w, rows[0], rows[1], l->vector / 2 > 0);
  FkTerm pairs = unpack (w, bytes, fk_writer_constant (w, bytes, 0), l->vector % 2 > 0);
  return fk_writer_add_to (w, sum, multiply_and_add (l, pairs, weights));
}

/* Returns: vector number @index of the columns in their order, from the @unpacked sums */
static FkTerm sort_columns (FkWriter *w, const FkTerm unpacked[4], guint index)
{
  guint lanes = unpacked->lanes;
  int picks[FK_LLVM_MAX_LANES];
  FkTerm halves[2];

  if (lanes == 4)
    return unpacked[index];
  /* Each round takes every other group of four from two vectors. */
  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (i / 4 * 8 + index / 2 * 4 + i % 4);
  if (lanes == 8)
    return fk_writer_shuffle (
        w, unpacked[index % 2 * 2], unpacked[index % 2 * 2 + 1], picks, lanes);
  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (i / 8 * lanes + index / 2 * 8 + i % 8);
  for (gsize i = 0; i < 2; i++)
    halves[i] = fk_writer_shuffle (w, unpacked[2 * i], unpacked[2 * i + 1], picks, lanes);
  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (i / 4 * 8 + index % 2 * 4 + i % 4);
  return fk_writer_shuffle (w, halves[0], halves[1], picks, lanes);
}

FkTerm fk_lanes_write_dot (const FkLanes *l, const FkInstruction *in, const FkTerm args[3])
{
  FkTerm pairs = in->op == FK_OP_DOT_HALVES ? args[0] : get_bytes (l, in, args[0]);
  return fk_writer_add_to (l->w, args[2], multiply_and_add (l, pairs, args[1]));
}

/* Returns: the load or the sum of loads @v, as halves for this vector and the next */
static FkTerm load_halves (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  gint64 offset;

  if (in->op == FK_OP_FIELD)
    return load_halves (l, in->args[0]);
  if (in->op == FK_OP_IADD)
    return fk_writer_add_to (l->w, load_halves (l, in->args[0]), load_halves (l, in->args[1]));
  FkTerm pointer = fk_lanes_locate (l, in, 0, &offset);
  return fk_writer_load (l->w, (FkTerm){ FK_LLVM_I16, 2 * l->lanes }, pointer, offset);
}

/* Writes the DOT_HALVES @v for this vector and the next. Unpacking gives the one the first four of
 * each eight columns, and the other the rest. Only the last of a chain has to be sorted. */
static void write_dot_of_halves (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  const FkValue *joined = l->ir->code[in->args[0]].args;
  FkTerm x = load_halves (l, joined[0]), y = load_halves (l, joined[1]), unpacked[2];
  int picks[2 * FK_LLVM_MAX_LANES];
  FkLanes one = *l;

  for (guint k = 0; k < 2; k++, one.vector++) {
    FkTerm sum = l->types[in->args[2]].slope == 0 ? fk_lanes_get_vector (&one, in->args[2])
                                                  : fk_lanes_at (&one, in->args[2])->unpacked;
    for (guint i = 0; i < x.lanes; i++)
      picks[i] = (int) (i % 2 * x.lanes + i / 8 * 8 + k * 4 + i % 8 / 2);
    unpacked[k] = fk_writer_add_to (l->w, sum,
        multiply_and_add (l, fk_writer_shuffle (l->w, x, y, picks, x.lanes),
            fk_lanes_get_vector (&one, in->args[1])));
  }
  one = *l;
  for (guint k = 0; k < 2; k++, one.vector++) {
    for (guint i = 0, column = k * l->lanes; i < l->lanes; i++, column++)
      picks[i] = (int) (column / 4 % 2 * l->lanes + column / 8 * 4 + column % 4);
    *fk_lanes_at (&one, v) =
        (FkLaneValue){ fk_writer_shuffle (l->w, unpacked[0], unpacked[1], picks, l->lanes),
          .unpacked = unpacked[k] };
  }
}

static gboolean can_unpack_halves (const FkLanes *l, const FkInstruction *in)
{
  return l->n_vectors > 1 && l->lanes >= 4 && fk_lane_is_dot_of_halves (l->ir, l->types, in) &&
      (l->types[in->args[2]].slope == 0 ||
          (l->ir->code[in->args[2]].op == in->op && fk_lanes_at (l, in->args[2])->unpacked.name));
}

gboolean fk_lanes_write_dot_of_rows (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  FkTerm unpacked[FK_LLVM_MAX_VECTORS] = { 0 };
  FkLanes one = *l;

  if (can_unpack_halves (l, in)) {
    for (one.vector = 0; one.vector < l->n_vectors; one.vector += 2)
      write_dot_of_halves (&one, v);
    return TRUE;
  }
  if (in->op != FK_OP_DOT_LOW)
    return FALSE;
  for (one.vector = 0; one.vector < l->n_vectors; one.vector++)
    unpacked[one.vector] = write_unpacked_dot (&one, in, fk_lanes_get_vector (l, in->args[1]));
  for (one.vector = 0; unpacked->name && one.vector < l->n_vectors; one.vector++) {
    *fk_lanes_at (&one, v) = (FkLaneValue){ sort_columns (l->w, unpacked, one.vector),
      .unpacked = unpacked[one.vector] };
  }
  return unpacked->name != NULL;
}

static FkTerm weigh_halves (const FkLanes *l, FkTerm pairs, const gint32 weights[2])
{
  return multiply_and_add (l, pairs,
      fk_writer_constant (l->w, (FkTerm){ FK_LLVM_I32, l->lanes },
          (guint16) weights[0] | (guint32) weights[1] << 16));
}

/* Returns: the grains of @sum, without its constant */
static FkTerm count_grains (const FkLanes *l, const FkSum *sum)
{
  const FkPair *next = sum->pairs, *end = next + sum->n_pairs;
  FkTerm total = { 0 };

  if (sum->n_picks > 0)
    return weigh_halves (l, fk_lanes_write_terms (l, sum), sum->factors);
  while (next < end) {
    const gint32 *weights = next->weights;
    total = fk_writer_add_to (l->w, total, weigh_halves (l, add_group (l, &next, end), weights));
  }
  return total;
}

/* Neither the product nor the sum rounds. */
FkTerm fk_lanes_write_sum (const FkLanes *l, const FkSum *sum)
{
  FkWriter *w = l->w;
  FkTerm x = fk_writer_convert (w, "sitofp", count_grains (l, sum), FK_LLVM_FLOAT);
  const FkTerm args[] = { x, fk_writer_constant (w, x, fk_as_bits (ldexpf (1, sum->grain))),
    fk_writer_constant (w, x, fk_as_bits ((float) sum->constant)) };

  if (sum->constant != 0 && l->target->has_avx2)
    return fk_writer_call_generic (w, "fma", args, 3);
  if (sum->grain != 0)
    x = fk_writer_binary (w, "fmul", x, args[1]);
  return sum->constant != 0 ? fk_writer_binary (w, "fadd", x, args[2]) : x;
}

/* A sum whose constant lies between its grains is never a tie. */
FkTerm fk_lanes_get_rounded (const FkLanes *l, FkValue v)
{
  const FkSum *sum = l->sums[v];
  double lift = sum ? ldexp (sum->constant + 0.5, -sum->grain) : 0;

  if (!sum || lift == floor (lift) || fabs (lift) > 0x1p30)
    return fk_lanes_at (l, v)->whole;
  return fk_writer_with_constant (l->w, "ashr",
      fk_writer_with_constant (l->w, "add", count_grains (l, sum), (gint64) floor (lift)),
      -sum->grain);
}
