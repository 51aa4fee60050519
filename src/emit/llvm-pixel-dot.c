/* The terms of a sum of interleaved bytes, as x86's shuffles and products of bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-load.h"

#define MOST_CHUNKS (FK_LLVM_MAX_LANES / 4)
#define NO_BYTE 0x80

/* One register of a pick. All offsets count from the column of the iteration's first lane. */
typedef struct {
  FkLoad load;
  const FkPick *pick;
  FkTerm pointer;
  gint64 start, end; /* These bound what may be read. */
  guint first_lane, lanes_in_chunk, n_chunks;
  gint64 starts[MOST_CHUNKS]; /* Those of the chunks, once they are loaded. */
} Register;

static gint64 get_growth (const Register *r, guint chunk, guint lane)
{
  return fk_lanes_get_growth (
      r->load.l, r->load.in->args[1], r->first_lane + chunk * r->lanes_in_chunk + lane);
}

/* Returns: the offsets that chunk number @chunk must hold */
static FkSpan find_needed (const Register *r, guint chunk)
{
  gint64 first = get_growth (r, chunk, 0), last = get_growth (r, chunk, r->lanes_in_chunk - 1);
  return (FkSpan){ (gint32) MIN (first, last) + r->pick->chunk.first,
    (gint32) MAX (first, last) + r->pick->chunk.last };
}

/* Returns: the chunks as words of one load; or no name if they are not */
static FkTerm permute_chunks (Register *r)
{
  FkWriter *w = r->load.l->w;
  gint64 lanes = r->load.l->lanes;
  gint64 first = MIN (find_needed (r, 0).first, find_needed (r, r->n_chunks - 1).first);
  gint64 start = MIN (first, r->end - 4 * lanes);
  int picks[FK_LLVM_MAX_LANES];

  for (guint chunk = 0; chunk < r->n_chunks; chunk++) {
    FkSpan needed = find_needed (r, chunk);
    gint64 word = MIN ((needed.first - start) / 4, lanes - 4);

    r->starts[chunk] = start + 4 * word;
    if (start < r->start || needed.last >= r->starts[chunk] + FK_CHUNK_BYTES)
      return (FkTerm){ 0 };
    for (guint i = 0; i < 4; i++)
      picks[4 * chunk + i] = (int) (word + i);
  }
  FkTerm words = fk_writer_load (w, (FkTerm){ FK_LLVM_I32, (guint) lanes }, r->pointer, start);
  return fk_writer_reinterpret (
      w, fk_writer_freeze (w, fk_writer_shuffle (w, words, words, picks, words.lanes)), FK_LLVM_I8);
}

static FkTerm join_chunks (Register *r)
{
  FkTerm chunks[MOST_CHUNKS];

  for (guint chunk = 0; chunk < r->n_chunks; chunk++) {
    r->starts[chunk] = MIN (find_needed (r, chunk).first, r->end - FK_CHUNK_BYTES);
    chunks[chunk] = fk_writer_load (
        r->load.l->w, (FkTerm){ FK_LLVM_I8, FK_CHUNK_BYTES }, r->pointer, r->starts[chunk]);
  }
  return fk_writer_join (r->load.l->w, chunks, r->n_chunks);
}

static Register open_register (const FkLanes *l, const FkPick *pick)
{
  Register r = { { l, &l->ir->code[pick->load] }, pick, .n_chunks = l->lanes / 4 };
  gint32 slope = l->types[r.load.in->args[1]].slope;
  gint64 reach = (gint64) slope * (l->n_vectors * l->lanes - 1), offset;

  fk_load_find_extent (&r.load);
  r.load.slope = slope;
  r.pointer = fk_lanes_locate (l, r.load.in, 0, &offset);
  r.start = r.load.start + MIN (reach, 0);
  r.end = r.load.end + MAX (reach, 0);
  r.lanes_in_chunk = fk_pick_is_sparse (slope) ? 2 : 4;
  return r;
}

static FkTerm weigh_bytes (const FkLanes *l, FkTerm bytes, gint64 *places, const gint64 *weights)
{
  for (guint i = 0; i < bytes.lanes; i++)
    places[i] = weights[i] ? places[i] : NO_BYTE;
  bytes = fk_lanes_call_x86 (
      l, "pshuf.b", "pshuf.b", FK_LLVM_I8, bytes, fk_writer_constants (l->w, bytes, places));
  return fk_lanes_call_x86 (l, "pmadd.ub.sw", "pmaddubs.w", FK_LLVM_I16, bytes,
      fk_writer_constants (l->w, bytes, weights));
}

/* Returns: both terms of the pick in each word. A chunk of a sparse pick has the first four bytes
 * of its two lanes, and then the other four. Its lanes take two registers, of which this is @part.
 */
static FkTerm weigh_pick (Register r, guint part)
{
  gint64 places[FK_LLVM_MAX_ELEMENTS], weights[FK_LLVM_MAX_ELEMENTS];

  r.first_lane = part * r.load.l->lanes / 2;
  FkTerm bytes = permute_chunks (&r);
  if (!bytes.name)
    bytes = join_chunks (&r);
  for (guint i = 0; i < bytes.lanes; i++) {
    guint chunk = i / FK_CHUNK_BYTES, word = i % FK_CHUNK_BYTES / 4;
    guint place = word / r.lanes_in_chunk * 4 + i % 4;
    weights[i] = r.pick->weights[place];
    places[i] =
        get_growth (&r, chunk, word % r.lanes_in_chunk) + r.pick->offsets[place] - r.starts[chunk];
  }
  return weigh_bytes (r.load.l, bytes, places, weights);
}

/* Returns: whether the bytes of a pick are those of every other word of two registers */
static gboolean takes_even_words (const Register *r)
{
  const FkPick *pick = r->pick;
  return r->load.slope == 8 && fk_pick_is_half_empty (pick) &&
      pick->chunk.last - pick->chunk.first < 4 && pick->chunk.first + 8 <= r->load.end;
}

/* Returns: the terms of such a pick, in the order that unpack() gives */
static FkTerm weigh_even_words (const Register *r)
{
  const FkLanes *l = r->load.l;
  gint64 places[FK_LLVM_MAX_ELEMENTS] = { 0 }, weights[FK_LLVM_MAX_ELEMENTS] = { 0 };
  FkTerm parts[2];

  for (guint i = 0; i < 2; i++) {
    parts[i] = fk_writer_load (l->w, (FkTerm){ FK_LLVM_I32, l->lanes }, r->pointer,
        get_growth (r, 0, i * l->lanes / 2) + r->pick->chunk.first);
  }
  FkTerm words = fk_lanes_shuffle_fours (l, parts[0], parts[1], (const guint[]){ 0, 2, 4, 6 });
  for (guint i = 0; i < 4 * l->lanes; i++) {
    weights[i] = r->pick->weights[i % 4];
    places[i] = i % FK_CHUNK_BYTES / 4 * 4 + r->pick->offsets[i % 4] - r->pick->chunk.first;
  }
  return weigh_bytes (
      l, fk_writer_reinterpret (l->w, fk_writer_freeze (l->w, words), FK_LLVM_I8), places, weights);
}

/* Returns: the lower or @upper half of each chunk of both @parts, alternately */
static FkTerm unpack (FkWriter *w, const FkTerm parts[2], guint upper)
{
  FkTerm first = fk_writer_reinterpret (w, parts[0], FK_LLVM_I64);
  FkTerm second = fk_writer_reinterpret (w, parts[1], FK_LLVM_I64);
  int picks[FK_LLVM_MAX_LANES / 2];

  for (guint i = 0; i < first.lanes; i++)
    picks[i] = (int) (i % 2 * first.lanes + i / 2 * 2 + upper);
  return fk_writer_reinterpret (
      w, fk_writer_shuffle (w, first, second, picks, first.lanes), FK_LLVM_I16);
}

FkTerm fk_lanes_write_terms (const FkLanes *l, const FkSum *sum)
{
  FkTerm parts[2] = { 0 }, total = { 0 };
  int picks[FK_LLVM_MAX_LANES / 2];
  FkWriter *w = l->w;

  for (const FkPick *pick = sum->picks; pick < sum->picks + sum->n_picks; pick++) {
    const Register r = open_register (l, pick);
    if (takes_even_words (&r)) {
      total = fk_writer_add_to (w, total, weigh_even_words (&r));
      continue;
    }
    for (guint i = 0; i < 4 / r.lanes_in_chunk; i++)
      parts[i] = fk_writer_add_to (w, parts[i], weigh_pick (r, i));
  }
  if (!total.name && !parts[1].name)
    return parts[0];

  for (guint half = 0; parts[1].name && half < 2; half++)
    if (sum->halves >> half & 1)
      total = fk_writer_add_to (w, total, unpack (w, parts, half));
  total = fk_writer_reinterpret (w, fk_writer_freeze (w, total), FK_LLVM_I64);
  for (guint i = 0; i < total.lanes; i++)
    picks[i] = (int) (2 * i % total.lanes + 2 * i / total.lanes);
  return fk_writer_shuffle (w, total, total, picks, total.lanes);
}
