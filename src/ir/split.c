/* Splits wide accesses into those of single samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/builder.h"
#include "ir/optimise.h"
#include "ir/reroll.h"
#include "ir/tables.h"

/* A word has at most four parts, each of which may have come as a field. */
#define MAX_DEPTH 8

typedef struct {
  const FkIr *ir;
  FkBuilder *b;
  FkValue *map;
} Splitter;

static gboolean is_marker (const FkIr *ir, const FkInstruction *in)
{
  return in->op == FK_OP_IF || (in->op == FK_OP_END && ir->code[in->args[0]].op == FK_OP_IF);
}

static gboolean is_loaded (const FkInstruction *in)
{
  return in->op == FK_OP_LOAD || in->op == FK_OP_WORD;
}

/* Returns: a field of the LOAD or WORD @v, from the narrowest load that has it */
static FkValue load_field (const Splitter *s, FkValue v, guint shift, guint bits)
{
  const FkInstruction *word = &s->ir->code[v];
  FkInstruction load = word->op == FK_OP_WORD ? s->ir->code[word->args[0]] : *word;
  guint word_bits = 8 * MIN (load.bytes, 4u), unit = 8;

  if (shift >= word_bits)
    return fk_ir_int (s->b, 0);
  bits = MIN (bits, word_bits - shift);
  while (shift / unit != (shift + bits - 1) / unit)
    unit *= 2;
  load.imm += (word->op == FK_OP_WORD ? 4 * word->imm : 0) + (gint32) (shift / unit * unit / 8);
  load.bytes = (guint8) (unit / 8);
  for (guint i = 0; i < 2; i++)
    load.args[i] = s->map[load.args[i]];
  return fk_ir_field (s->b, fk_ir_emit (s->b, load), shift % unit, bits);
}

/* Returns: the dot product @in of two permuted bytes, with each of those loaded by itself */
static FkValue split_dot (const Splitter *s, const FkInstruction *in)
{
  const FkInstruction *permute = &s->ir->code[in->args[0]];
  FkValue bytes[2];

  for (guint i = 0; i < 2; i++) {
    guint pick = (guint) permute->imm >> 4 * (i + (in->op == FK_OP_DOT_HIGH ? 2 : 0)) & 7;
    FkValue word = permute->args[pick / 4];
    bytes[i] = is_loaded (&s->ir->code[word]) ? load_field (s, word, pick % 4 * 8, 8)
                                              : fk_ir_field (s->b, s->map[word], pick % 4 * 8, 8);
  }
  return fk_ir_op (s->b, FK_OP_DOT_LOW, fk_ir_deposit (s->b, bytes[0], bytes[1], 8),
      s->map[in->args[1]], s->map[in->args[2]], 0);
}

static gboolean fits (const FkFacts *facts, int bits)
{
  return facts->low >= 0 && facts->high < ldexp (1, bits);
}

/* Returns: the sample of @bits that was put into the word @v at @shift; or zero if none was */
static FkValue take_sample (const Splitter *s, FkValue v, guint shift, guint bits, guint depth)
{
  const FkInstruction *in = &s->ir->code[v];
  const FkFacts *facts = &s->ir->facts[v];

  if (bits == 32 || (shift == 0 && fits (facts, (int) bits)))
    return s->map[v];
  if (fits (facts, (int) shift))
    return fk_ir_int (s->b, 0);
  if (in->op == FK_OP_CONST)
    return fk_ir_field (s->b, s->map[v], shift, bits);
  if (is_loaded (in))
    return load_field (s, v, shift, bits);
  if (in->op == FK_OP_FIELD && is_loaded (&s->ir->code[in->args[0]])) {
    return load_field (s, in->args[0], FK_FIELD_SHIFT (in->imm) + shift,
        MIN (bits, FK_FIELD_BITS (in->imm) - shift));
  }
  if ((in->op != FK_OP_DEPOSIT && in->op != FK_OP_OR) || depth > MAX_DEPTH)
    return 0;

  guint place = (guint) in->imm;
  FkValue low = take_sample (s, in->args[0], shift, bits, depth + 1), high = in->args[1];
  if (!low || place >= shift + bits || fits (&s->ir->facts[high], (int) (shift - place)))
    return low;
  if (place > shift) {
    gboolean is_inside = fits (&s->ir->facts[high], (int) (shift + bits - place));
    return is_inside ? fk_ir_deposit (s->b, low, s->map[high], place - shift) : 0;
  }
  high = place % bits == 0 ? take_sample (s, high, shift - place, bits, depth + 1) : 0;
  return high ? fk_ir_or (s->b, low, high) : 0;
}

static FkValue take_stored (const Splitter *s, const FkInstruction *store, guint at, guint bytes)
{
  FkValue word = store->args[FK_STORE_WORDS + at / 4];

  /* A word with nothing in its upper half is one small sample. */
  if (store->bytes >= 4 && bytes < 4 && s->ir->code[word].op != FK_OP_CONST &&
      fits (&s->ir->facts[word], 16))
    return 0;
  return store->bytes == bytes ? s->map[word] : take_sample (s, word, at % 4 * 8, 8 * bytes, 0);
}

static gboolean has_samples_of (const Splitter *s, guint slot, guint bytes)
{
  for (const FkInstruction *in = s->ir->code; in < s->ir->code + s->ir->length; in++)
    for (guint at = 0; in->op == FK_OP_STORE && in->slot == slot && at < in->bytes; at += bytes)
      if (in->bytes >= bytes && !take_stored (s, in, at, bytes))
        return FALSE;
  return TRUE;
}

static void split_store (const Splitter *s, const FkInstruction *in, guint bytes)
{
  FkValue column = s->map[in->args[1]];

  for (guint at = 0; at < in->bytes; at += bytes) {
    fk_ir_emit (s->b,
        (FkInstruction){ .op = FK_OP_STORE,
            .slot = in->slot,
            .bytes = (guint8) bytes,
            .imm = in->imm + (gint32) at,
            .args = { s->map[in->args[0]], column, s->map[in->args[2]],
                take_stored (s, in, at, bytes) } });
  }
}

FkIr *fk_ir_split_accesses (const FkIr *ir)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  const Splitter s = { ir, fk_builder_new (ir->spans), map };
  guint sample_bytes[FK_MAX_SLOTS] = { 0 };

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    fk_builder_set_origin (s.b, ir->facts[v].origin);
    if (is_loaded (in))
      map[v] = load_field (&s, v, 0, 32);
    else if (in->op == FK_OP_FIELD && is_loaded (&ir->code[in->args[0]]))
      map[v] = load_field (&s, in->args[0], FK_FIELD_SHIFT (in->imm), FK_FIELD_BITS (in->imm));
    else if ((in->op == FK_OP_DOT_LOW || in->op == FK_OP_DOT_HIGH) &&
        ir->code[in->args[0]].op == FK_OP_PERMUTE)
      map[v] = split_dot (&s, in);
    else if (in->op != FK_OP_STORE && !is_marker (ir, in))
      map[v] = fk_ir_copy (s.b, ir, v, map);
  }
  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    guint *bytes = &sample_bytes[in->slot];
    if (in->op != FK_OP_STORE)
      continue;
    fk_builder_set_origin (s.b, ir->facts[v].origin);
    if (*bytes == 0)
      for (*bytes = 1; !has_samples_of (&s, in->slot, *bytes);)
        *bytes *= 2;
    split_store (&s, in, MIN (*bytes, in->bytes));
  }
  return fk_builder_finish (s.b);
}

gboolean fk_ir_keeps_channels_apart (const FkIr *ir)
{
  g_autoptr (FkIr) split = fk_ir_split_accesses (ir);
  g_autofree guint8 *sources = g_new0 (guint8, split->length); /* A bit for each channel. */
  gint32 n_channels = 0;

  for (FkValue v = 1; v < split->length; v++) {
    const FkInstruction *in = &split->code[v];
    gint32 step = split->facts[in->args[1]].scale;

    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      sources[v] |= sources[in->args[i]];
    if (in->op == FK_OP_NEXT)
      sources[in->args[0]] = sources[v];
    if (!in->bytes || in->slot == FK_SLOT_TABLES || !(split->facts[v].rate & FK_RATE_COLUMN))
      continue;
    n_channels = n_channels ? n_channels : step / in->bytes;
    if (n_channels < 2 || n_channels > 4 || step != n_channels * in->bytes)
      return FALSE;
    sources[v] |= 1 << (in->imm % step + step) % step / in->bytes;
    if (sources[v] & (sources[v] - 1))
      return FALSE;
  }
  return TRUE;
}

guint32 fk_ir_list_slots (const FkIr *ir, FkOpcode op)
{
  guint32 slots = 0;
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    slots |= (guint32) (in->op == op) << in->slot;
  return slots;
}

FkIr *fk_ir_keep_stores (const FkIr *ir, guint32 slots)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (in->op == FK_OP_STORE ? slots >> in->slot & 1 : !is_marker (ir, in))
      map[v] = fk_ir_copy (b, ir, v, map);
  }
  return fk_builder_finish (b);
}

FkIr *fk_pass_make_bottom_body (const FkPass *pass)
{
  FkIr cut = *pass->edge.ir;

  cut.spans[FK_AXIS_X] = (FkSpan){ (gint32) (pass->first_cell_x * pass->cell_width),
    (gint32) (pass->end_cell_x * pass->cell_width) - 1 };
  g_autoptr (FkIr) narrowed = fk_ir_keep_stores (&cut, G_MAXUINT32);
  return fk_ir_place (narrowed);
}
