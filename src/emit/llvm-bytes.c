/* Cheaper forms for floats that are whole numbers, and for bytes that share a word. Each is written
 * beside the plain form, and whichever nothing uses is dropped.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"
#include "ir/eval.h"

/* Returns: @v as integers; or no name */
static FkTerm get_whole (const FkLanes *l, FkValue v)
{
  const FkFacts *facts = &l->ir->facts[v];

  if (l->ir->code[v].op == FK_OP_CONST && facts->grain == 0 && fabs (facts->low) < 0x1p24)
    return fk_writer_constant (l->w, (FkTerm){ FK_LLVM_I32, l->lanes }, (gint32) facts->low);
  return fk_lanes_at (l, v)->whole;
}

static FkTerm find_whole (const FkLanes *l, const FkInstruction *in)
{
  if (in->op == FK_OP_TO_FLOAT)
    return fk_lanes_get_vector (l, in->args[0]);

  const FkTerm args[] = { get_whole (l, in->args[0]), get_whole (l, in->args[1]) };
  const FkFacts *factor = &l->ir->facts[in->args[1]];
  int exponent;
  if (!args[0].name || !args[1].name)
    return (FkTerm){ 0 };

  switch (in->op) {
    case FK_OP_FADD:
    case FK_OP_FSUB:
      return fk_writer_binary (l->w, in->op == FK_OP_FADD ? "add" : "sub", args[0], args[1]);
    case FK_OP_FMIN:
    case FK_OP_FMAX:
      return fk_writer_call_generic (l->w, in->op == FK_OP_FMIN ? "smin" : "smax", args, 2);
    case FK_OP_FMUL:
      /* Other products are faster as floats. */
      if (factor->low == factor->high && frexp (factor->low, &exponent) == 0.5)
        return fk_writer_with_constant (l->w, "shl", args[0], exponent - 1);
      return (FkTerm){ 0 };
    default:
      return (FkTerm){ 0 };
  }
}

/* One instruction then serves all the channels. */
static void take_extreme_of_words (const FkLanes *l, const FkInstruction *in, FkLaneValue *result)
{
  const FkLaneValue *x = fk_lanes_at (l, in->args[0]), *y = fk_lanes_at (l, in->args[1]);
  FkWriter *w = l->w;
  if (!x->word.name || !y->word.name || x->shift != y->shift)
    return;

  const FkTerm args[] = { fk_writer_reinterpret (w, x->word, FK_LLVM_I8),
    fk_writer_reinterpret (w, y->word, FK_LLVM_I8) };
  FkTerm bytes = fk_writer_call_generic (w, in->op == FK_OP_FMIN ? "umin" : "umax", args, 2);
  result->word = fk_writer_reinterpret (w, bytes, FK_LLVM_I32);
  result->shift = x->shift;
  result->whole = fk_writer_field (w, result->word, x->shift, 8);
  result->term = fk_writer_convert (w, "sitofp", result->whole, FK_LLVM_FLOAT);
}

/* Returns: whether the float @v costs a conversion that only one instruction needs */
static gboolean is_converted_for_one (const FkLanes *l, FkValue v)
{
  return fk_lanes_at (l, v)->is_converted && l->types[v].n_users == 1;
}

void fk_lanes_find_forms (const FkLanes *l, FkValue v, FkLaneValue *result)
{
  const FkInstruction *in = &l->ir->code[v];
  const FkFacts *facts = &l->ir->facts[v];
  const FkLaneValue *x = fk_lanes_at (l, in->args[0]);

  if (in->type == FK_IR_F32 && facts->low > -0x1p24 && facts->high < 0x1p24)
    result->whole = find_whole (l, in);
  result->is_converted = result->whole.name && !facts->may_be_minus_zero &&
      (in->op == FK_OP_TO_FLOAT ||
          (is_converted_for_one (l, in->args[0]) && is_converted_for_one (l, in->args[1])));
  if (result->is_converted)
    result->term = fk_writer_convert (l->w, "sitofp", result->whole, FK_LLVM_FLOAT);
  if (in->op == FK_OP_FIELD && FK_FIELD_BITS (in->imm) == 8 && FK_FIELD_SHIFT (in->imm) % 8 == 0) {
    result->word = fk_lanes_get_vector (l, in->args[0]);
    result->shift = FK_FIELD_SHIFT (in->imm);
  } else if (in->op == FK_OP_TO_FLOAT) {
    result->word = x->word;
    result->shift = x->shift;
  } else if (in->op == FK_OP_FMIN || in->op == FK_OP_FMAX) {
    take_extreme_of_words (l, in, result);
  }
}

/* What each byte of a word is made of: a value, or else a part of `constant`. */
typedef struct {
  FkValue values[4];
  guint32 constant;
  gboolean lacks_wide_terms; /* Whether some are joined by a narrow instruction. */
} Bytes;

static gboolean is_wide (const FkLanes *l, FkValue v, FkOpcode op)
{
  return l->ir->code[v].op == op && fk_lanes_is_wide (l, v);
}

static gboolean find_bytes (const FkLanes *l, FkValue v, guint shift, guint depth, Bytes *bytes)
{
  const FkIr *ir = l->ir;
  const FkInstruction *in = &ir->code[v];

  if (shift % 8 != 0 || shift >= 32 || depth > 4)
    return FALSE;
  if (in->op == FK_OP_CONST) {
    bytes->constant |= (guint32) in->imm << shift;
    return TRUE;
  }
  if (ir->facts[v].low >= 0 && ir->facts[v].high <= G_MAXUINT8 && !bytes->values[shift / 8]) {
    bytes->values[shift / 8] = v;
    return TRUE;
  }
  bytes->lacks_wide_terms |= !fk_lanes_is_wide (l, v);
  return (in->op == FK_OP_DEPOSIT || in->op == FK_OP_OR) &&
      find_bytes (l, in->args[0], shift, depth + 1, bytes) &&
      find_bytes (l, in->args[1], shift + (guint) in->imm, depth + 1, bytes);
}

static FkValue skip_clamp (const FkLanes *l, FkValue v, FkOpcode op, gint32 limit)
{
  const FkInstruction *in = &l->ir->code[v], *other = &l->ir->code[in->args[1]];
  return is_wide (l, v, op) && other->op == FK_OP_CONST && other->imm == limit ? in->args[0] : v;
}

FkTerm fk_lanes_get_unsaturated (const FkLanes *l, FkValue v, FkLlvmElement element)
{
  const FkInstruction *in = &l->ir->code[v];
  gint32 bits = element == FK_LLVM_I8 ? 8 : 16, most = (1 << bits) - 1;

  if (!is_wide (l, v, FK_OP_TO_UNSIGNED) || in->imm != bits)
    return fk_lanes_get_vector (
        l, skip_clamp (l, skip_clamp (l, v, FK_OP_IMIN, most), FK_OP_IMAX, 0));

  FkTerm rounded = fk_lanes_get_rounded (l, in->args[0]);
  if (rounded.name)
    return rounded;

  /* NaN stays, and becomes the least integer. */
  FkTerm x = fk_lanes_get_vector (l, in->args[0]);
  if (l->ir->facts[in->args[0]].high >= 0x1p31) {
    FkTerm top = fk_writer_constant (l->w, x, fk_as_bits ((float) most));
    x = fk_writer_select (l->w, fk_writer_compare (l->w, "fcmp olt", top, x), top, x);
  }
  return fk_lanes_round (l, x);
}

static FkTerm pack (const FkLanes *l, const char *name, FkLlvmElement element, FkTerm x, FkTerm y)
{
  return fk_lanes_call_x86 (l, name, name, element, x, y);
}

gboolean fk_lanes_can_saturate (const FkLanes *l)
{
  return l->target->has_avx2 && l->lanes >= 8 && l->n_vectors > 1;
}

/* A pack takes each 16 bytes of its result from the same 16 bytes of its @n_sources operands.
 * Returns: @packed with the parts of each source side by side */
static FkTerm sort_parts (const FkLanes *l, FkTerm packed, guint n_sources)
{
  FkTerm parts = fk_writer_reinterpret (l->w, packed, n_sources == 4 ? FK_LLVM_I32 : FK_LLVM_I64);
  guint per_source = parts.lanes / n_sources;
  int picks[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < parts.lanes; i++)
    picks[i] = (int) (i % per_source * n_sources + i / per_source);
  return fk_writer_reinterpret (
      l->w, fk_writer_shuffle (l->w, parts, parts, picks, parts.lanes), packed.element);
}

FkTerm fk_lanes_saturate (const FkLanes *l, const FkTerm *words, FkLlvmElement element)
{
  FkTerm halves[2];

  for (guint i = 0; i < 2; i++) {
    const FkTerm *pair = &words[2 * i % l->n_vectors];
    halves[i] =
        pack (l, element == FK_LLVM_I8 ? "packssdw" : "packusdw", FK_LLVM_I16, pair[0], pair[1]);
    if (element == FK_LLVM_I16)
      halves[i] = sort_parts (l, halves[i], 2);
  }
  if (element == FK_LLVM_I16)
    return fk_writer_join (l->w, halves, l->n_vectors / 2);

  FkTerm bytes = sort_parts (l, pack (l, "packuswb", FK_LLVM_I8, halves[0], halves[1]), 4);
  return fk_writer_slice (l->w, bytes, 0, l->lanes * l->n_vectors);
}

static gboolean are_narrow (const FkLanes *l, const Bytes *bytes)
{
  guint count = 0;

  for (guint i = 0; i < 4; i++) {
    if (bytes->values[i] && !l->types[bytes->values[i]].bits)
      return FALSE;
    count += bytes->values[i] != 0;
  }
  return count > 1 && l->n_vectors > 1;
}

static FkTerm pack_found (const FkLanes *l, Bytes bytes)
{
  FkTerm words[4];
  guint n_saturated = 0, n_rounded = 0;
  int picks[FK_LLVM_MAX_ELEMENTS];

  if (are_narrow (l, &bytes))
    return fk_lanes_join_narrow_bytes (l, bytes.values, bytes.constant);
  if (!l->target->has_avx2 || l->lanes < 8 || bytes.lacks_wide_terms)
    return (FkTerm){ 0 };
  for (guint i = 0; i < 4; i++) {
    FkValue byte = bytes.values[i];
    guint constant = bytes.constant >> 8 * i & G_MAXUINT8;
    if (byte && constant)
      return (FkTerm){ 0 };
    words[i] = byte ? fk_lanes_get_unsaturated (l, byte, FK_LLVM_I8)
                    : fk_writer_constant (l->w, (FkTerm){ FK_LLVM_I32, l->lanes }, constant);
    n_saturated += byte && words[i].name != fk_lanes_get_vector (l, byte).name;
    n_rounded += is_wide (l, byte, FK_OP_TO_UNSIGNED);
  }
  if (n_saturated < 2 && n_rounded < 3)
    return (FkTerm){ 0 };

  FkTerm packed =
      pack (l, "packuswb", FK_LLVM_I8, pack (l, "packssdw", FK_LLVM_I16, words[0], words[1]),
          pack (l, "packssdw", FK_LLVM_I16, words[2], words[3]));
  for (guint i = 0; i < packed.lanes; i++)
    picks[i] = (int) (i / 16 * 16 + i % 4 * 4 + i % 16 / 4);
  packed = fk_writer_shuffle (l->w, packed, packed, picks, packed.lanes);
  return fk_writer_reinterpret (l->w, packed, FK_LLVM_I32);
}

FkTerm fk_lanes_pack_bytes (const FkLanes *l, FkValue v)
{
  Bytes bytes = { 0 };
  return find_bytes (l, v, 0, 0, &bytes) ? pack_found (l, bytes) : (FkTerm){ 0 };
}

FkTerm fk_lanes_pack_triples (const FkLanes *l, FkValue pair, FkValue third)
{
  FkWriter *w = l->w;
  Bytes bytes = { 0 };
  FkTerm words = { 0 };

  if (l->ir->facts[pair].low >= 0 && l->ir->facts[pair].high <= G_MAXUINT16 &&
      find_bytes (l, pair, 0, 0, &bytes) && find_bytes (l, third, 16, 0, &bytes))
    words = pack_found (l, bytes);
  if (!words.name) {
    words = fk_writer_binary (w, "or", fk_writer_field (w, fk_lanes_get_vector (l, pair), 0, 16),
        fk_writer_with_constant (w, "shl", fk_lanes_get_vector (l, third), 16));
  }
  return fk_writer_reinterpret (w, words, FK_LLVM_I8);
}
