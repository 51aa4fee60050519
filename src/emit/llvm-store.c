/* Stores as LLVM IR. None leaves a byte changed that the IR does not write.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"

typedef struct {
  const FkLanes *l;
  const FkInstruction *in;
  guint n_words;
  FkTerm words[4];
} Store;

static void store_at (const Store *store, FkTerm x, guint lane, guint skip)
{
  gint64 offset;
  FkTerm pointer = fk_lanes_locate (store->l, store->in, lane, &offset);
  fk_writer_store (store->l->w, x, pointer, offset + skip);
}

static FkTerm narrow (const Store *store, FkTerm words)
{
  return fk_writer_convert (store->l->w, "trunc", words, fk_lanes_get_integer (store->in->bytes));
}

/* Returns: @count words from the first of @lane on, where lanes follow each other word by word */
static FkTerm interleave (const Store *store, guint lane, guint count)
{
  const FkLanes *l = store->l;
  guint group = lane / 4 * 4;

  if (store->n_words > 2)
    return fk_writer_slice (l->w, fk_lanes_transpose (l, store->words, lane % 4), group, count);
  FkTerm pairs = fk_lanes_zip (l, store->words[0], store->words[1], lane % 4 >= 2);
  return fk_writer_slice (l->w, pairs, group + lane % 2 * 2, count);
}

static void store_lane (const Store *store, guint lane)
{
  if (store->n_words > 1 && store->l->lanes > 1) {
    store_at (store, interleave (store, lane, store->n_words), lane, 0);
    return;
  }
  for (guint i = 0; i < store->n_words; i++)
    store_at (
        store, narrow (store, fk_writer_extract (store->l->w, store->words[i], lane)), lane, 4 * i);
}

/* Returns: whole vector number @index of the words as they follow each other in memory */
static FkTerm interleave_across (const Store *store, guint index)
{
  guint lanes = store->l->lanes, n_words = store->n_words;
  int picks[FK_LLVM_MAX_LANES], from_both[FK_LLVM_MAX_LANES];
  FkTerm parts[2];

  /* Four words take their pairs from half a vector, which then serves two results. */
  guint first_lane = n_words == 4 ? index / 2 * lanes / 2 : index * lanes / n_words;
  for (guint i = 0; i < lanes; i++) {
    guint lane = (index * lanes + i) / n_words, word = (index * lanes + i) % n_words;
    picks[i] = (int) (i % 2 * lanes + MIN (first_lane + i / 2, lanes - 1));
    from_both[i] = (int) (word / 2 * lanes +
        (n_words == 3 && word == 2 ? lane : 2 * (lane - first_lane) + word % 2));
  }
  parts[0] = fk_writer_shuffle (store->l->w, store->words[0], store->words[1], picks, lanes);
  parts[1] = n_words < 4
      ? store->words[2]
      : fk_writer_shuffle (store->l->w, store->words[2], store->words[3], picks, lanes);
  return n_words == 2 ? parts[0]
                      : fk_writer_shuffle (store->l->w, parts[0], parts[1], from_both, lanes);
}

/* AVX-512 takes any words from two registers in one instruction. Elsewhere a lane of three words
 * takes a fourth along, which the next lane overwrites. */
static void store_contiguous (const Store *store)
{
  guint lanes = store->l->lanes;

  if (store->n_words > 1 && lanes == 16) {
    for (guint i = 0; i < store->n_words; i++)
      store_at (store, interleave_across (store, i), 0, 4 * lanes * i);
    return;
  }
  if (store->n_words == 1) {
    store_at (store, narrow (store, store->words[0]), 0, 0);
    return;
  }
  for (guint lane = 0; lane < lanes; lane += store->n_words == 2 ? 2 : 1) {
    guint words_left = (lanes - lane) * store->n_words;
    store_at (store, interleave (store, lane, MIN (words_left, 4)), lane, 0);
  }
}

static void store_lane_if (const Store *store, FkValue v, guint lane)
{
  const FkLanes *l = store->l;
  FkWriter *w = l->w;
  const char *yes = fk_writer_print (w, "store%u.%u.%u", v, l->vector, lane);
  const char *after = fk_writer_print (w, "%s.end", yes);

  fk_writer_put (w, "br i1 %s, label %%%s, label %%%s",
      fk_lanes_get_lane (l, store->in->args[2], lane).name, yes, after);
  fk_writer_start_block (w, yes);
  fk_writer_open_scope (w);
  store_lane (store, lane);
  fk_writer_close_scope (w);
  fk_writer_put (w, "br label %%%s", after);
  fk_writer_start_block (w, after);
}

static gboolean is_part_of_triple (const FkLanes *l, const FkInstruction *in)
{
  return in->op == FK_OP_STORE && in->bytes < 3 && l->ir->facts[in->args[2]].low > 0;
}

/* Pixels of three bytes are stored as two and one. Returns: the other part of @v, or zero */
static FkValue find_other_part (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];

  if (l->lanes == 1 || !is_part_of_triple (l, in) || !fk_lanes_is_uniform (l, in->args[0]) ||
      fk_lanes_at (l, in->args[1])->slope != 3)
    return 0;
  for (const FkInstruction *other = l->ir->code; other < l->ir->code + l->ir->length; other++) {
    if (is_part_of_triple (l, other) && other->slot == in->slot && other->args[0] == in->args[0] &&
        other->args[1] == in->args[1] && other->bytes + in->bytes == 3 &&
        other->imm - in->imm == (in->bytes == 2 ? 2 : -2))
      return (FkValue) (other - l->ir->code);
  }
  return 0;
}

static void store_triples (const FkLanes *l, const FkInstruction *pair, const FkInstruction *third)
{
  const Store store = { l, pair };
  FkTerm bytes = fk_lanes_pack_triples (l, pair->args[FK_STORE_WORDS], third->args[FK_STORE_WORDS]);
  int picks[FK_LLVM_MAX_ELEMENTS];

  /* Bytes move within each four lanes, and then words move across. */
  for (guint i = 0; i < bytes.lanes; i++)
    picks[i] = i % 16 < 12 ? (int) (i / 16 * 16 + i % 16 / 3 * 4 + i % 16 % 3) : FK_LLVM_ANY;
  FkTerm words = fk_writer_reinterpret (
      l->w, fk_writer_shuffle (l->w, bytes, bytes, picks, bytes.lanes), FK_LLVM_I32);
  for (guint i = 0; i < l->lanes; i++)
    picks[i] = i < l->lanes / 4 * 3 ? (int) (i / 3 * 4 + i % 3) : FK_LLVM_ANY;
  words = fk_writer_shuffle (l->w, words, words, picks, l->lanes);
  store_at (&store, fk_writer_slice (l->w, words, 0, l->lanes / 2), 0, 0);
  store_at (&store, fk_writer_slice (l->w, words, l->lanes / 2, l->lanes / 4), 0, 2 * l->lanes);
}

void fk_lanes_store (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  Store store = { l, in, (in->bytes + 3u) / 4 };
  gboolean is_certain = l->ir->facts[in->args[2]].low > 0;
  FkValue other = find_other_part (l, v);

  if (other) {
    if (other < v)
      store_triples (
          l, &l->ir->code[in->bytes == 2 ? v : other], &l->ir->code[in->bytes == 2 ? other : v]);
    return;
  }
  for (guint i = 0; i < 4; i++)
    store.words[i] = fk_lanes_get_vector (l, in->args[FK_STORE_WORDS + MIN (i, store.n_words - 1)]);
  if (is_certain && fk_lanes_is_uniform (l, in->args[0]) &&
      fk_lanes_at (l, in->args[1])->slope == in->bytes) {
    store_contiguous (&store);
    return;
  }
  for (guint lane = 0; lane < l->lanes; lane++) {
    if (is_certain)
      store_lane (&store, lane);
    else
      store_lane_if (&store, v, lane);
  }
}

/* The writer would take two loads of one counter for the same, so these have names of their own. */
static void count_lane (const FkLanes *l, FkValue v, guint lane, FkTerm step)
{
  FkWriter *w = l->w;
  const char *name = fk_writer_print (w, "%%v%u.count%u.%u", v, l->vector, lane);
  gint64 offset;
  FkTerm pointer = fk_lanes_locate (l, &l->ir->code[v], lane, &offset);

  pointer =
      fk_writer_advance (w, pointer, fk_writer_constant (w, (FkTerm){ FK_LLVM_I64, 1 }, offset));
  pointer = fk_writer_define (w, pointer, "bitcast i8* %s to i32*", pointer.name);
  fk_writer_put (w, "%s.old = load i32, i32* %s, align 4", name, pointer.name);
  fk_writer_put (w, "%s.new = add i32 %s.old, %s", name, name, step.name);
  fk_writer_put (w, "store i32 %s.new, i32* %s, align 4", name, pointer.name);
}

/* A vector is skipped if no lane counts. Otherwise a lane that does not count adds zero. */
void fk_lanes_count (const FkLanes *l, FkValue v)
{
  FkWriter *w = l->w;
  FkValue condition = l->ir->code[v].args[2];

  if (l->ir->facts[condition].low > 0) {
    for (guint lane = 0; lane < l->lanes; lane++)
      count_lane (l, v, lane, fk_writer_constant (w, (FkTerm){ FK_LLVM_I32, 1 }, 1));
    return;
  }

  const char *yes = fk_writer_print (w, "count%u.%u", v, l->vector);
  const char *after = fk_writer_print (w, "%s.end", yes);
  FkTerm mask = fk_lanes_get_vector (l, condition), any = mask;
  FkTerm steps = fk_writer_convert (w, "zext", mask, FK_LLVM_I32);
  if (mask.lanes > 1) {
    any = fk_writer_call (w, (FkTerm){ FK_LLVM_I1, 1 },
        fk_writer_print (w, "vector.reduce.or.v%ui1", mask.lanes), &mask, 1);
  }
  fk_writer_put (w, "br i1 %s, label %%%s, label %%%s", any.name, yes, after);
  fk_writer_start_block (w, yes);
  fk_writer_open_scope (w);
  for (guint lane = 0; lane < l->lanes; lane++)
    count_lane (l, v, lane, fk_writer_extract (w, steps, lane));
  fk_writer_close_scope (w);
  fk_writer_put (w, "br label %%%s", after);
  fk_writer_start_block (w, after);
}
