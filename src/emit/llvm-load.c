/* Loads as LLVM IR: uniform, contiguous, strided or gathered. None reads a byte that is not between
 * two that the IR reads from the same row.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"

#define CHUNK_BYTES 16

typedef struct {
  const FkLanes *l;
  const FkInstruction *in;
  guint bytes;
  gint32 skip; /* To a later word of a wide load. */
  gint32 slope;
  gint32 start, end; /* Of its siblings, the loads that differ from it in their offset alone. */
} Load;

static FkTerm load_lanes (const Load *load, guint lane, guint count)
{
  gint64 offset;
  FkTerm pointer = fk_lanes_locate (load->l, load->in, lane, &offset);
  return fk_writer_load (load->l->w, (FkTerm){ fk_lanes_get_integer (load->bytes), count }, pointer,
      offset + load->skip);
}

static FkTerm load_one_by_one (const Load *load)
{
  FkTerm scalars[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < load->l->lanes; i++)
    scalars[i] = load_lanes (load, i, 1);
  return fk_writer_assemble (load->l->w, scalars, load->l->lanes);
}

static FkTerm load_backwards (const Load *load)
{
  guint lanes = load->l->lanes;
  FkTerm vector = load_lanes (load, lanes - 1, lanes);
  int picks[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (lanes - 1 - i);
  return fk_writer_shuffle (load->l->w, vector, vector, picks, lanes);
}

static gboolean is_sibling (const Load *load, const FkInstruction *other)
{
  const FkInstruction *in = load->in;
  return other->op == FK_OP_LOAD && other->slot == in->slot && other->args[0] == in->args[0] &&
      other->args[1] == in->args[1];
}

static void find_extent (Load *load)
{
  const FkIr *ir = load->l->ir;

  load->start = load->end = load->in->imm;
  for (const FkInstruction *other = ir->code; other < ir->code + ir->length; other++) {
    if (is_sibling (load, other)) {
      load->start = MIN (load->start, other->imm);
      load->end = MAX (load->end, other->imm + other->bytes);
    }
  }
}

/* Siblings that lie close are fetched together, a span for each lane, and then transposed.
 * Returns: whether a span of @bytes, from *@start on, serves the load and enough others */
static gboolean find_span (const Load *load, gint32 bytes, gint32 *start)
{
  const FkIr *ir = load->l->ir;
  gint32 own = load->in->imm + load->skip;
  guint words = 0;

  *start = MIN (own - (own - load->start) % bytes, load->end - bytes);
  if (*start < load->start || (own - *start) % 4 + load->bytes > 4)
    return FALSE;
  for (const FkInstruction *other = ir->code; other < ir->code + ir->length; other++)
    for (gint32 at = other->imm; is_sibling (load, other) && at < other->imm + other->bytes;
         at += 4)
      words |= at >= *start && at < *start + bytes ? 1u << (at - *start) / 4 : 0;
  return __builtin_popcount (words) > bytes / 8;
}

static FkTerm load_span (const Load *load, guint lane, gint32 start, FkTerm like)
{
  gint64 offset;
  FkTerm pointer = fk_lanes_locate (load->l, load->in, lane, &offset);
  return fk_writer_load (load->l->w, like, pointer, offset - load->in->imm + start);
}

static FkTerm take_from_word (const Load *load, FkTerm word, guint offset)
{
  return fk_writer_field (load->l->w, word, offset % 4 * 8, 8 * load->bytes);
}

static FkTerm load_quadruples (const Load *load, gint32 start)
{
  const FkLanes *l = load->l;
  guint offset = (guint) (load->in->imm + load->skip - start);
  FkTerm rows[4], parts[FK_LLVM_MAX_LANES / 4];

  for (guint i = 0; i < 4; i++) {
    for (guint group = 0; group < l->lanes / 4; group++)
      parts[group] = load_span (load, 4 * group + i, start, (FkTerm){ FK_LLVM_I32, 4 });
    rows[i] = fk_writer_join (l->w, parts, l->lanes / 4);
  }
  return take_from_word (load, fk_lanes_transpose (l, rows, offset / 4), offset);
}

static FkTerm load_pairs (const Load *load, gint32 start)
{
  const FkLanes *l = load->l;
  guint offset = (guint) (load->in->imm + load->skip - start), word = offset / 4;
  FkTerm halves[2], pairs[FK_LLVM_MAX_LANES / 2];

  for (guint half = 0; half < 2; half++) {
    for (guint i = 0; i < l->lanes / 2; i++)
      pairs[i] = load_span (load, i / 2 * 4 + 2 * half + i % 2, start, (FkTerm){ FK_LLVM_I64, 1 });
    halves[half] =
        fk_writer_reinterpret (l->w, fk_writer_assemble (l->w, pairs, l->lanes / 2), FK_LLVM_I32);
  }
  const guint picks[] = { word, word + 2, word + 4, word + 6 };
  return take_from_word (load, fk_lanes_shuffle_fours (l, halves[0], halves[1], picks), offset);
}

static FkTerm load_scattered (const Load *load)
{
  gint32 start;

  if (find_span (load, 16, &start))
    return load_quadruples (load, start);
  if (find_span (load, 8, &start))
    return load_pairs (load, start);
  return load_one_by_one (load);
}

/* Strided loads take chunks of a row, one or more for every four lanes, and shuffle those. All
 * offsets count from the first lane's column. */
typedef struct {
  const Load *load;
  FkTerm pointer;
  gint64 end;   /* Of what may be read. */
  gint64 phase; /* Of the load in its cell. The loads of one cell share their chunks. */
  guint chunk_bytes;
} Strided;

static Strided survey (const Load *load)
{
  const FkLanes *l = load->l;
  gint64 offset, reach = (gint64) load->slope * (l->n_vectors * l->lanes - 1);
  gint64 span = load->end - load->start + ABS (reach);

  return (Strided){ load, fk_lanes_locate (l, load->in, 0, &offset), load->end + MAX (reach, 0),
    (load->in->imm + load->skip - load->start) % ABS (load->slope),
    MIN (CHUNK_BYTES, 1u << (g_bit_storage ((gulong) span) - 1)) };
}

static gint64 get_offset (const Load *load, guint lane)
{
  return load->in->imm + load->skip + fk_lanes_get_growth (load->l, load->in->args[1], lane);
}

static gint64 get_group_start (const Strided *s, guint group)
{
  return get_offset (s->load, 4 * group + (s->load->slope < 0 ? 3 : 0)) - s->phase;
}

static gint64 get_chunk_start (const Strided *s, guint group, guint chunk)
{
  return MIN (
      get_group_start (s, group) + (gint64) chunk * s->chunk_bytes, s->end - s->chunk_bytes);
}

/* Returns: chunk number @chunk of every group, side by side */
static FkTerm load_chunks (const Strided *s, guint chunk)
{
  const FkLanes *l = s->load->l;
  FkTerm parts[FK_LLVM_MAX_LANES / 4];

  for (guint group = 0; group < l->lanes / 4; group++) {
    FkTerm part = fk_writer_load (l->w, (FkTerm){ FK_LLVM_I8, s->chunk_bytes }, s->pointer,
        get_chunk_start (s, group, chunk));
    parts[group] = fk_writer_slice (l->w, part, 0, CHUNK_BYTES);
  }
  return fk_writer_join (l->w, parts, l->lanes / 4);
}

/* Returns: @words, with the bytes that @chunk has for them */
static FkTerm add_chunk (const Strided *s, guint chunk, FkTerm words)
{
  int picks[FK_LLVM_MAX_ELEMENTS];
  gboolean is_needed = FALSE;

  for (guint i = 0; i < words.lanes; i++) {
    guint group = i / CHUNK_BYTES;
    gint64 offset = get_offset (s->load, i / 4) + i % 4;
    gboolean has_byte =
        i % 4 < s->load->bytes && (offset - get_group_start (s, group)) / s->chunk_bytes == chunk;
    picks[i] = has_byte
        ? (int) (words.lanes + group * CHUNK_BYTES + offset - get_chunk_start (s, group, chunk))
        : (int) i;
    is_needed |= has_byte;
  }
  return is_needed
      ? fk_writer_shuffle (s->load->l->w, words, load_chunks (s, chunk), picks, words.lanes)
      : words;
}

static FkTerm load_strided (const Load *load)
{
  const FkLanes *l = load->l;
  Strided s = survey (load);
  FkTerm words = { FK_LLVM_I8, 4 * l->lanes, load->bytes == 4 ? "undef" : "zeroinitializer" };

  for (guint chunk = 0; chunk * s.chunk_bytes < 4 * (guint) ABS (load->slope) + load->bytes;
       chunk++)
    words = add_chunk (&s, chunk, words);
  return fk_writer_reinterpret (l->w, words, FK_LLVM_I32);
}

static FkTerm load_narrow (Load *load)
{
  const FkLanes *l = load->l;
  FkValue row = load->in->args[0], column = load->in->args[1];
  gboolean is_linear = fk_lanes_is_uniform (l, row) && fk_lanes_is_scalar (l, column);
  gint32 start;

  if (is_linear && load->slope == 0)
    return load_lanes (load, 0, 1);
  if (is_linear && load->slope == (gint32) load->bytes)
    return load_lanes (load, 0, l->lanes);
  if (is_linear && load->slope == -(gint32) load->bytes)
    return load_backwards (load);

  find_extent (load);
  if (!is_linear || load->slope < -CHUNK_BYTES || load->slope > CHUNK_BYTES)
    return load_scattered (load);
  if (ABS (load->slope) > CHUNK_BYTES / 2 && find_span (load, CHUNK_BYTES, &start))
    return load_quadruples (load, start);
  return load_strided (load);
}

FkTerm fk_lanes_load (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  Load load = { l, in };

  /* Each word of a wide load is fetched by itself. */
  if (in->op == FK_OP_WORD) {
    load.in = &l->ir->code[in->args[0]];
    load.skip = 4 * in->imm;
  }
  load.bytes = MIN (load.in->bytes, 4);
  load.slope = fk_lanes_at (l, load.in->args[1])->slope;
  return fk_writer_convert (l->w, "zext", load_narrow (&load), FK_LLVM_I32);
}
