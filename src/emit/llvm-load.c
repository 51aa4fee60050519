/* Loads as LLVM IR: uniform, contiguous, strided, permuted or gathered. None reads a byte outside
 * the row, and one with regular steps none that is not between two that the IR reads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-load.h"

#include "ir/integers.h"
#include "ir/reroll.h"
#include "ir/tables.h"
#include "plan/costs.h"

#define CHUNK_BYTES 16
#define TYPICAL_ROW_BYTES (3 << 10)

FkTerm fk_load_get_stride (const FkLoad *load)
{
  return fk_lanes_get_argument (
      load->l, FK_LLVM_I64, fk_lanes_locate_slot (load->in->slot) + sizeof (guint64));
}

FkTerm fk_load_locate_row (const FkLoad *load, gint32 row)
{
  const FkLanes *l = load->l;
  FkValue own = load->in->args[0];
  FkTerm rows = fk_lanes_is_uniform (l, own)
      ? fk_writer_convert (l->w, "sext", fk_lanes_get_lane (l, own, 0), FK_LLVM_I64)
      : fk_writer_constant (l->w, (FkTerm){ FK_LLVM_I64, 1 }, row);
  return fk_writer_advance (l->w,
      fk_lanes_get_argument (l, FK_LLVM_POINTER, fk_lanes_locate_slot (load->in->slot)),
      fk_writer_binary (l->w, "mul", rows, fk_load_get_stride (load)));
}

gint64 fk_load_get_row_bytes (const FkLoad *load)
{
  const FkSlot *slot = &load->l->slots[load->in->slot];
  return slot->row_bytes_offset ? TYPICAL_ROW_BYTES : slot->row_bytes;
}

FkTerm fk_load_move_to_end (const FkLoad *load, gint64 column, gint64 least, guint unit)
{
  const FkLanes *l = load->l;
  guint slot = load->in->slot, offset = l->slots[slot].row_bytes_offset;
  const FkTerm word = { FK_LLVM_I32, 1 };

  if (!offset)
    return fk_writer_constant (l->w, word, column);
  typeof (l->needs->rows[0]) *row = &l->needs->rows[slot];
  row->least_bytes = (guint) MAX (row->least_bytes, TYPICAL_ROW_BYTES - column + least);
  row->multiple = fk_lcm (MAX (row->multiple, 1), unit);

  FkTerm record = fk_lanes_get_argument (l, FK_LLVM_POINTER, fk_lanes_locate_slot (FK_SLOT_RECORD));
  return fk_writer_with_constant (
      l->w, "add", fk_writer_load (l->w, word, record, offset), column - TYPICAL_ROW_BYTES);
}

static FkTerm load_lanes (const FkLoad *load, guint lane, guint count)
{
  gint64 offset;
  FkTerm pointer = fk_lanes_locate (load->l, load->in, lane, &offset);
  return fk_writer_load (load->l->w, (FkTerm){ fk_lanes_get_integer (load->bytes), count }, pointer,
      offset - load->in->imm + load->offset);
}

static FkTerm load_backwards (const FkLoad *load)
{
  guint lanes = load->l->lanes;
  FkTerm vector = load_lanes (load, lanes - 1, lanes);
  int picks[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (lanes - 1 - i);
  return fk_writer_shuffle (load->l->w, vector, vector, picks, lanes);
}

void fk_load_find_extent (FkLoad *load)
{
  const FkIr *ir = load->l->ir;

  load->start = load->end = load->in->imm;
  for (const FkInstruction *other = ir->code; other < ir->code + ir->length; other++) {
    if (fk_instruction_is_sibling (other, load->in)) {
      load->start = MIN (load->start, other->imm);
      load->end = MAX (load->end, other->imm + other->bytes);
    }
  }
}

/* Strided loads take chunks of a row, one or more for every four lanes, and shuffle those. All
 * offsets count from the first lane's column. */
typedef struct {
  const FkLoad *load;
  FkTerm pointer;
  gint64 end;   /* Of what may be read. */
  gint64 phase; /* Of the load in its cell. The loads of one cell share their chunks. */
  guint chunk_bytes;
} Strided;

static Strided survey (const FkLoad *load)
{
  const FkLanes *l = load->l;
  gint64 offset, reach = (gint64) load->slope * (l->n_vectors * l->lanes - 1);
  gint64 span = load->end - load->start + ABS (reach);

  return (Strided){ load, fk_lanes_locate (l, load->in, 0, &offset), load->end + MAX (reach, 0),
    (load->offset - load->start) % ABS (load->slope),
    MIN (CHUNK_BYTES, 1u << (g_bit_storage ((gulong) span) - 1)) };
}

static gint64 get_offset (const FkLoad *load, guint lane)
{
  return load->offset + fk_lanes_get_growth (load->l, load->in->args[1], lane);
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

/* AVX-512 picks the words of four chunks from two whole vectors in one instruction.
 * Returns: what load_chunks() does; or no name */
static FkTerm pick_chunks (const Strided *s, guint chunk)
{
  const FkLoad *load = s->load;
  gint64 width = 4 * (gint64) load->l->lanes, first = get_chunk_start (s, 0, 0), starts[2];
  int picks[FK_LLVM_MAX_LANES];
  FkTerm vectors[2];

  if (load->l->lanes < 16 || load->slope < 0 || s->end - width < load->start)
    return (FkTerm){ 0 };
  for (guint i = 0; i < 2; i++) {
    starts[i] = MIN (first + i * width, s->end - width);
    vectors[i] = fk_writer_load (load->l->w, (FkTerm){ FK_LLVM_I32, 16 }, s->pointer, starts[i]);
  }
  for (guint i = 0; i < 16; i++) {
    gint64 at = get_chunk_start (s, i / 4, chunk) + i % 4 * 4;
    guint which = at + 4 > starts[0] + width;
    if ((at - starts[which]) % 4 != 0 || at < starts[which] || at + 4 > starts[which] + width)
      return (FkTerm){ 0 };
    picks[i] = (int) (16 * which + (at - starts[which]) / 4);
  }
  return fk_writer_reinterpret (
      load->l->w, fk_writer_shuffle (load->l->w, vectors[0], vectors[1], picks, 16), FK_LLVM_I8);
}

/* Returns: chunk number @chunk of every group, side by side */
static FkTerm load_chunks (const Strided *s, guint chunk)
{
  const FkLanes *l = s->load->l;
  FkTerm parts[FK_LLVM_MAX_LANES / 4], picked = pick_chunks (s, chunk);

  if (picked.name)
    return picked;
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

static FkTerm load_strided (const FkLoad *load)
{
  const FkLanes *l = load->l;
  Strided s = survey (load);
  FkTerm words = { FK_LLVM_I8, 4 * l->lanes, load->bytes == 4 ? "undef" : "zeroinitializer" };

  for (guint chunk = 0; chunk * s.chunk_bytes < 4 * (guint) ABS (load->slope) + load->bytes;
       chunk++)
    words = add_chunk (&s, chunk, words);
  return fk_writer_reinterpret (l->w, words, FK_LLVM_I32);
}

/* AVX-512 adds the words or halves of one more register to a vector with each instruction. The
 * loads of a cell share those registers. Returns: no name unless the lanes lie a few of them apart
 */
static FkTerm permute_strided (const FkLoad *load)
{
  const FkLanes *l = load->l;
  gint32 sizes =
      (gint32) load->bytes | load->slope | (load->offset - load->start) | (load->end - load->start);
  gint64 unit = sizes % 4 == 0 ? 4 : 2, width = 4 * (gint64) l->lanes;
  gint64 count = fk_ceil_div (ABS (load->slope), 4);
  const FkTerm like = { fk_lanes_get_integer ((guint) unit), (guint) (width / unit) };

  if (l->lanes < 16 || sizes % 2 != 0 || ABS (load->slope) < (unit == 4 ? 8 : 6) ||
      count > FK_CPU_MOST_PERMUTED_REGISTERS)
    return (FkTerm){ 0 };

  Strided s = survey (load);
  gint64 first = get_offset (load, load->slope < 0 ? l->lanes - 1 : 0) - s.phase;
  gint64 end = get_offset (load, load->slope < 0 ? 0 : l->lanes - 1) + load->bytes;
  FkTerm result = { 0 };
  for (gint64 from = first; from < end; from += width) {
    gint64 start = MIN (from, s.end - width);
    FkTerm parts = fk_writer_load (l->w, like, s.pointer, start);
    int picks[2 * FK_LLVM_MAX_LANES];

    for (guint i = 0; i < like.lanes; i++) {
      gint64 within = i * unit % 4, at = get_offset (load, (guint) (i * unit / 4)) + within;
      picks[i] = at >= from ? (int) (like.lanes + (at - start) / unit) : (int) i;
      picks[i] = picks[i] < 2 * (int) like.lanes && within < load->bytes ? picks[i] : FK_LLVM_ANY;
    }
    result = fk_writer_shuffle (l->w, result.name ? result : parts, parts, picks, like.lanes);
  }
  result = fk_writer_reinterpret (l->w, result, FK_LLVM_I32);
  return load->bytes == 4 ? result : fk_writer_field (l->w, fk_writer_freeze (l->w, result), 0, 16);
}

/* Returns: how many rows are loaded from between the first and the last of the siblings */
static guint count_open_rows (const FkLoad *load)
{
  const FkIr *ir = load->l->ir;
  g_autofree gboolean *is_seen = g_new0 (gboolean, ir->length);
  guint seen = 0, count = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    gboolean is_sibling = fk_instruction_is_sibling (in, load->in);
    if (is_sibling || (seen > 0 && in->op == FK_OP_LOAD && in->slot == load->in->slot)) {
      seen += !is_seen[in->args[0]];
      is_seen[in->args[0]] = TRUE;
    }
    count = is_sibling ? seen : count;
  }
  return count;
}

/* Returns: the words of @x and then @y, from byte @skip on */
static FkTerm shift (FkWriter *w, FkTerm x, FkTerm y, gint64 skip)
{
  int picks[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < x.lanes; i++)
    picks[i] = (int) (skip / 4 + i);
  return fk_writer_shuffle (w, x, y, picks, x.lanes);
}

/* A vector of AVX-512 that is not aligned always lies in two lines of the cache, which halves the
 * rate of loads. Returns: the words, from the registers that they share with the siblings which lie
 * less than a vector away; or no name if those are few */
static FkTerm shift_contiguous (const FkLoad *load)
{
  const FkLanes *l = load->l;
  gint64 width = 4 * (gint64) l->lanes;
  guint n_near = 0;

  for (const FkInstruction *in = l->ir->code; in < l->ir->code + l->ir->length; in++) {
    if (!fk_instruction_is_sibling (in, load->in))
      continue;
    if (in->bytes != 4 || (in->imm - load->start) % 4 != 0)
      return (FkTerm){ 0 };
    n_near += (in->imm - load->start) / width == (load->offset - load->start) / width;
  }
  if (n_near < FK_CPU_FEWEST_SHIFTED_LOADS ||
      count_open_rows (load) * (l->n_vectors + 1) > FK_CPU_MOST_SHIFTED_REGISTERS)
    return (FkTerm){ 0 };

  Strided s = survey (load);
  gint64 at = get_offset (load, 0), first = at - (at - load->start) % width;
  const gint64 starts[] = { first, MIN (first + width, s.end - width) };
  FkTerm words[2];

  for (guint i = 0; i < 2; i++)
    words[i] = fk_writer_load (l->w, (FkTerm){ FK_LLVM_I32, l->lanes }, s.pointer, starts[i]);
  if (at == starts[0] || at == starts[1])
    return words[at != starts[0]];
  /* With the second register in its place, every shift is a constant and needs no indices. */
  words[1] = fk_writer_freeze (l->w, words[1]);
  if (starts[1] < first + width)
    words[1] = fk_writer_freeze (l->w, shift (l->w, words[1], words[1], first + width - starts[1]));
  return shift (l->w, fk_writer_freeze (l->w, words[0]), words[1], at - first);
}

/* Returns: whether the body has nothing wider than bytes, and little to do but to load them */
static gboolean is_bound_by_loads (const FkLanes *l)
{
  guint n_loads = 0, n_others = 0;

  for (FkValue v = 1; v < l->ir->length; v++) {
    FkOpcode op = l->ir->code[v].op;
    if (l->types[v].slope == FK_NO_SLOPE && l->types[v].bits != 8)
      return FALSE;
    n_loads += l->types[v].bits && op == FK_OP_LOAD;
    n_others += l->types[v].bits && (op == FK_OP_FMIN || op == FK_OP_FMAX || op == FK_OP_FADD);
  }
  return n_others <= FK_CPU_MOST_WORK_PER_SHIFTED_LOAD * n_loads;
}

/* The same goes for bytes that fill a register. */
FkTerm fk_load_shift_bytes (FkLoad *load, FkTerm like)
{
  const FkLanes *l = load->l;
  int picks[FK_LLVM_MAX_ELEMENTS];
  FkTerm ends[2];
  gint64 offset;

  if (fk_llvm_target_get_lookup (l->target) != FK_LOOKUP_VBMI ||
      like.lanes != 4 * l->target->lanes || !is_bound_by_loads (l))
    return (FkTerm){ 0 };
  fk_load_find_extent (load);

  guint skip = (guint) (load->in->imm - load->start), last = (guint) (load->end - load->start) - 1;
  if (skip == 0 || skip == last || last > like.lanes)
    return (FkTerm){ 0 };

  FkTerm pointer = fk_lanes_locate (l, load->in, 0, &offset);
  for (guint i = 0; i < 2; i++) {
    ends[i] = fk_writer_freeze (
        l->w, fk_writer_load (l->w, like, pointer, load->start + (gint64) i * last));
  }
  for (guint i = 0; i < like.lanes; i++)
    picks[i] = (int) (i + skip < like.lanes ? i + skip : like.lanes + i + skip - last);
  return fk_writer_shuffle (l->w, ends[0], ends[1], picks, like.lanes);
}

static FkTerm load_narrow (FkLoad *load)
{
  const FkLanes *l = load->l;
  FkValue row = load->in->args[0], column = load->in->args[1];
  gboolean is_linear = fk_lanes_is_uniform (l, row) && fk_lanes_is_scalar (l, column);

  if (is_linear && load->slope == 0)
    return load_lanes (load, 0, 1);
  if (is_linear && load->slope == (gint32) load->bytes && (load->bytes < 4 || l->lanes < 16))
    return load_lanes (load, 0, l->lanes);
  if (is_linear && load->slope == -(gint32) load->bytes)
    return load_backwards (load);

  fk_load_find_extent (load);
  if (!is_linear) {
    FkTerm permuted = fk_load_look_up_words (load);
    if (!permuted.name)
      permuted = fk_load_permute (load);
    return permuted.name ? permuted : fk_load_gather (load);
  }
  if (load->slope == (gint32) load->bytes) {
    FkTerm shifted = shift_contiguous (load);
    return shifted.name ? shifted : load_lanes (load, 0, l->lanes);
  }

  FkTerm permuted = permute_strided (load);
  if (permuted.name)
    return permuted;
  if (load->slope < -CHUNK_BYTES || load->slope > CHUNK_BYTES ||
      (ABS (load->slope) > CHUNK_BYTES / 2 && fk_load_gathers_quadruples (load)))
    return fk_load_gather (load);
  return load_strided (load);
}

FkTerm fk_lanes_load (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  FkLoad load = { l, in };

  if (in->op == FK_OP_WORD)
    load.in = &l->ir->code[in->args[0]];
  load.offset = load.in->imm + (in->op == FK_OP_WORD ? 4 * in->imm : 0);
  load.bytes = MIN (load.in->bytes, 4);
  load.slope = fk_lanes_at (l, load.in->args[1])->slope;
  return fk_writer_convert (l->w, "zext", load_narrow (&load), FK_LLVM_I32);
}
