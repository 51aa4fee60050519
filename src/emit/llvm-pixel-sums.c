/* Splits a weighted sum of interleaved bytes into two terms whose weights fit a signed byte, and a
 * factor of 16 bits for each. x86 then takes two multiplications for any four bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "emit/llvm-sums.h"
#include "ir/reroll.h"

#define MOST_TERMS 3
#define MOST_BYTES (8 * FK_MOST_PICKS)
#define LEAST_SLOPE 3
#define MOST_SLOPE (FK_CHUNK_BYTES / 2)

typedef struct {
  FkValue load; /* The first that has its row and column. */
  gint32 offset;
  guint term;
  gint32 weight;
} Byte;

typedef struct {
  const FkIr *ir;
  const gint32 *slopes;
  FkByteForm *const *forms;
  int grain;
  gint32 slope;

  /* The sum is that of these short forms, each times its factor. */
  FkValue terms[MOST_TERMS];
  double factors[MOST_TERMS];
  guint n_terms;

  Byte bytes[MOST_BYTES];
  guint n_bytes;
} Splitter;

static gboolean is_interleaved (gint32 slope)
{
  return slope != FK_NO_SLOPE && ABS (slope) >= LEAST_SLOPE && ABS (slope) <= MOST_SLOPE;
}

/* Adds @factor times @v to the terms. Returns: whether they are few enough */
static gboolean add_terms (Splitter *s, FkValue v, double factor, guint depth)
{
  const FkInstruction *in = &s->ir->code[v];

  if (!v || in->op == FK_OP_CONST)
    return TRUE;
  if (fk_byte_form_is_short (s->forms[v]) && in->op != FK_OP_FMUL) {
    guint at = 0;
    while (at < s->n_terms && s->terms[at] != v)
      at++;
    if (at == MOST_TERMS)
      return FALSE;
    s->terms[at] = v;
    s->factors[at] += ldexp (factor, s->forms[v]->grain - s->grain);
    s->n_terms = MAX (s->n_terms, at + 1);
    return TRUE;
  }
  if (depth > 2 * MOST_TERMS)
    return FALSE;
  if (in->op == FK_OP_IMUL || in->op == FK_OP_FMUL || in->op == FK_OP_FMA) {
    return add_terms (s, in->args[0], factor * s->ir->facts[in->args[1]].low, depth + 1) &&
        add_terms (s, in->args[2], factor, depth + 1);
  }
  return add_terms (s, in->args[0], factor, depth + 1) &&
      add_terms (s, in->args[1], in->op == FK_OP_FSUB ? -factor : factor, depth + 1);
}

static FkValue find_first_sibling (const FkIr *ir, FkValue load)
{
  FkValue v = 1;

  while (!fk_instruction_is_sibling (&ir->code[v], &ir->code[load]))
    v++;
  return v;
}

/* Returns: whether the bytes of term number @term all lie at the sum's step in their rows */
static gboolean list_bytes (Splitter *s, guint term)
{
  const FkByteForm *form = s->forms[s->terms[term]];

  for (guint i = 0; i < 4 * form->n_words; i++) {
    const FkInstruction *in = &s->ir->code[form->words[i / 4]];
    gint32 weight = (gint32) ldexp (form->weights[i / 4][i % 4], -form->grain);
    if (weight == 0)
      continue;
    if (in->op != FK_OP_LOAD || i % 4 >= in->bytes || s->slopes[in->args[0]] != 0 ||
        s->slopes[in->args[1]] != s->slope || s->n_bytes == MOST_BYTES)
      return FALSE;
    s->bytes[s->n_bytes++] = (Byte){ find_first_sibling (s->ir, form->words[i / 4]),
      in->imm + (gint32) (i % 4), term, weight };
  }
  return TRUE;
}

static gboolean is_short_pair (gint32 first, gint32 second)
{
  return first + MAX (second, 0) <= G_MAXINT8 && second >= -G_MAXINT8;
}

/* Looks for `parts` such that parts[0] * x + parts[1] * y = total. */
static gboolean share_out (
    gint32 total, const gint32 own[2], const gint32 factors[2], gint32 parts[2])
{
  for (parts[0] = -G_MAXINT8; is_short_pair (own[0], parts[0]); parts[0]++) {
    gint32 rest = total - parts[0] * factors[0];
    parts[1] = rest / factors[1];
    if (rest % factors[1] == 0 && is_short_pair (own[1], parts[1]))
      return TRUE;
  }
  return FALSE;
}

/* Returns: the next divisor of @weight after @last that leaves a factor of 16 bits; or zero */
static gint32 find_divisor (gint32 weight, gint32 last)
{
  for (gint32 divisor = last + 1; divisor <= G_MAXINT8; divisor++)
    if (weight % divisor == 0 && ABS (weight / divisor) <= G_MAXINT16)
      return divisor;
  return 0;
}

/* Of three bytes, two keep a term each, with a divisor of their weight. The third, which is number
 * @shared, is in both terms. There are so many choices that nearly all weights have one. */
static gboolean share_byte (Splitter *s, guint shared)
{
  gint32 weights[3], own[2], factors[2], parts[2];
  Byte bytes[3];

  for (guint i = 0; i < 3; i++) {
    bytes[i] = s->bytes[(shared + 1 + i) % 3];
    weights[i] = (gint32) s->factors[bytes[i].term] * bytes[i].weight;
  }
  for (own[0] = 0; weights[0] && weights[1] && (own[0] = find_divisor (weights[0], own[0]));) {
    for (own[1] = 0; (own[1] = find_divisor (weights[1], own[1]));) {
      for (guint i = 0; i < 2; i++)
        factors[i] = weights[i] / own[i];
      if (!share_out (weights[2], own, factors, parts))
        continue;
      for (guint i = 0; i < 2; i++) {
        s->factors[i] = factors[i];
        s->bytes[i] = (Byte){ bytes[i].load, bytes[i].offset, i, own[i] };
        s->bytes[2 + i] = (Byte){ bytes[2].load, bytes[2].offset, i, parts[i] };
      }
      s->n_bytes = 4;
      return TRUE;
    }
  }
  return FALSE;
}

/* Bytes go from the right, since chroma that is sited on the left then takes whole blocks first. */
static int compare_bytes (const void *left, const void *right)
{
  const Byte *x = left, *y = right;
  if (x->load != y->load)
    return (int) x->load - (int) y->load;
  return x->offset != y->offset ? y->offset - x->offset : (int) x->term - (int) y->term;
}

/* Moves as many bytes as one chunk has room for into a pick, from number @first on. */
static FkPick take_pick (Splitter *s, guint first)
{
  guint places = fk_pick_is_sparse (s->slope) ? 4 : 2, counts[2] = { 0 };
  gint32 room = FK_CHUNK_BYTES - (gint32) (8 / places - 1) * ABS (s->slope);
  FkPick pick = { s->bytes[first].load, .chunk = { G_MAXINT32, s->bytes[first].offset } };
  FkSpan row = { G_MAXINT32, G_MININT32 };

  for (Byte *byte = s->bytes; byte < s->bytes + s->n_bytes; byte++) {
    guint *count = &counts[byte->term], place = *count / 2 * 4 + 2 * byte->term + *count % 2;
    if (byte->load != pick.load)
      continue;
    row = (FkSpan){ MIN (row.first, byte->offset), MAX (row.last, byte->offset) };
    if (byte->weight == 0 || *count == places || pick.chunk.last - byte->offset >= room)
      continue;
    pick.chunk.first = pick.offsets[place] = byte->offset;
    pick.weights[place] = byte->weight;
    byte->weight = 0;
    ++*count;
  }
  /* The picks of a row then share their loads. */
  if (row.last - row.first < room)
    pick.chunk = row;
  return pick;
}

gboolean fk_find_pixel_sum (
    const FkIr *ir, const gint32 *slopes, const GPtrArray *forms, FkValue v, FkSum *sum)
{
  const FkByteForm *form = forms->pdata[v];
  Splitter s = { ir, slopes, (FkByteForm *const *) forms->pdata, form->grain,
    slopes[ir->code[form->words[0]].args[1]] };

  if (!is_interleaved (s.slope) || !add_terms (&s, v, 1, 0) || s.n_terms < 2)
    return FALSE;
  for (guint i = 0; i < s.n_terms; i++)
    if (s.factors[i] != rint (s.factors[i]) || fabs (s.factors[i]) > 0x1p24 || !list_bytes (&s, i))
      return FALSE;
  if (s.n_terms > 2 &&
      (s.n_bytes != 3 || !(share_byte (&s, 0) || share_byte (&s, 1) || share_byte (&s, 2))))
    return FALSE;
  if (MAX (fabs (s.factors[0]), fabs (s.factors[1])) > G_MAXINT16)
    return FALSE;

  *sum = (FkSum){ .factors = { (gint32) s.factors[0], (gint32) s.factors[1] },
    .grain = form->grain,
    .constant = form->constant };
  qsort (s.bytes, s.n_bytes, sizeof *s.bytes, compare_bytes);
  for (guint i = 0; i < s.n_bytes; i++) {
    if (s.bytes[i].weight == 0)
      continue;
    if (sum->n_picks == FK_MOST_PICKS)
      return FALSE;
    sum->picks[sum->n_picks++] = take_pick (&s, i);
    sum->halves |= fk_pick_is_half_empty (&sum->picks[sum->n_picks - 1]) ? 1 : 3;
  }
  return sum->n_picks > 0;
}

void fk_share_pick (FkSum *sum, FkSum *other, gint32 slope)
{
  FkPick *pick = sum->picks, *second = other->picks;
  FkSpan chunk = { MIN (pick->chunk.first, second->chunk.first),
    MAX (pick->chunk.last, second->chunk.last) };

  if (!fk_pick_is_sparse (slope) || sum->n_picks != 1 || other->n_picks != 1 ||
      !fk_pick_is_half_empty (pick) || !fk_pick_is_half_empty (second) ||
      pick->load != second->load || chunk.last - chunk.first >= FK_CHUNK_BYTES - ABS (slope) ||
      memcmp (pick, second, sizeof *pick) == 0)
    return;
  memcpy (&pick->offsets[4], second->offsets, 4 * sizeof *pick->offsets);
  memcpy (&pick->weights[4], second->weights, 4 * sizeof *pick->weights);
  pick->chunk = chunk;
  *second = *pick;
  other->halves = 2;
}

static gboolean has_interleaved_loads (const FkIr *ir, const gint32 *slopes)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_LOAD && is_interleaved (slopes[in->args[1]]))
      return TRUE;
  return FALSE;
}

/* A sum that only differs from the one before in its factors shares the terms of that. */
static guint8 weigh_sum (const FkSum *sum, const FkSum *before, gint32 slope)
{
  if (sum->n_picks == before->n_picks &&
      memcmp (sum->picks, before->picks, sum->n_picks * sizeof *sum->picks) == 0)
    return 2;
  if (!fk_pick_is_sparse (slope))
    return (guint8) (3 * sum->n_picks + 1);
  return (guint8) (6 * sum->n_picks + (sum->halves == 1 ? 0 : 4));
}

void fk_mark_pixel_sums (const FkIr *ir, const gint32 *slopes, FkLaneType *types)
{
  if (!has_interleaved_loads (ir, slopes))
    return;

  g_autoptr (GPtrArray) forms = fk_ir_find_byte_forms (ir);
  g_autofree gboolean *is_used = g_new0 (gboolean, ir->length);
  g_autofree gboolean *is_summed = g_new0 (gboolean, ir->length);
  FkSum sum, before = { 0 };

  for (FkValue v = ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &ir->code[v];
    const FkByteForm *form = forms->pdata[v];

    types[v].is_unused = is_summed[v] && !is_used[v];
    if (!types[v].is_unused && form && in->type == FK_IR_F32 && !ir->facts[v].may_be_minus_zero &&
        !fk_byte_form_is_short (form) && fk_find_pixel_sum (ir, slopes, forms, v, &sum)) {
      types[v].pixel_sum_cost = weigh_sum (&sum, &before, slopes[ir->code[form->words[0]].args[1]]);
      before = sum;
    }
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      (types[v].is_unused || types[v].pixel_sum_cost ? is_summed : is_used)[in->args[i]] = TRUE;
  }
}
