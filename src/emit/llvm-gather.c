/* Loads whose lanes have addresses of their own. Scalar loads beat the gather instructions, and
 * siblings that lie close are fetched together, a span for each lane, and then transposed.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "emit/llvm-load.h"
#include "ir/reroll.h"

#define PREFETCHED_ROWS 6

/* Where the lanes read. One that would read past the row's end starts `excess` bits earlier. */
typedef struct {
  const FkLoad *load;
  FkTerm columns, excess; /* They have names only if that can happen. */
} Addresses;

/* Lanes of 64 bits leave a vector fastest through the stack. */
static FkTerm take_lane (FkWriter *w, FkTerm vector, guint lane)
{
  const char *slot = fk_writer_print (w, "%%vstack.%s", vector.name + 1);
  const char *line = fk_writer_print (w, "  %s = alloca i8, i32 64, align 64\n", slot);
  gsize length = w->loop->len;
  FkTerm pointer =
      fk_writer_define (w, (FkTerm){ FK_LLVM_POINTER, 1 }, "bitcast i8* %s to i8*", slot);

  if (!strstr (w->prologue->str, line))
    g_string_append (w->prologue, line);
  if (w->loop->len > length)
    fk_writer_store (w, vector, pointer, 0);

  gboolean may_alias = w->may_alias;
  w->may_alias = TRUE;
  FkTerm scalar = fk_writer_load (w, (FkTerm){ vector.element, 1 }, pointer, 8 * (gint64) lane);
  w->may_alias = may_alias;
  return scalar;
}

/* Returns: the even or odd lanes of @words, which are not negative, in 64 bits */
static FkTerm widen_half (FkWriter *w, FkTerm words, guint parity)
{
  return fk_writer_field (w, fk_writer_reinterpret (w, words, FK_LLVM_I64), 32 * parity, 32);
}

/* A plane of several rows has a stride below 2^32, so one multiply serves several lanes. */
static FkTerm get_plane_offset (const FkLoad *load, FkTerm rows, FkTerm columns, guint lane)
{
  FkWriter *w = load->l->w;
  FkTerm strides =
      fk_writer_field (w, fk_writer_splat (w, fk_load_get_stride (load), rows.lanes / 2), 0, 32);
  FkTerm starts = fk_writer_binary (w, "mul", widen_half (w, rows, lane % 2), strides);
  return take_lane (
      w, fk_writer_binary (w, "add", starts, widen_half (w, columns, lane % 2)), lane / 2);
}

FkValue fk_lanes_find_top_row (const FkLanes *l, FkValue row, gint32 *distance)
{
  const FkInstruction *in = &l->ir->code[row];
  gboolean is_below = in->op == FK_OP_IADD && l->ir->code[in->args[1]].op == FK_OP_CONST &&
      l->ir->facts[in->args[0]].low >= 0 && fk_lanes_at (l, in->args[0])->term.name;

  *distance = is_below ? l->ir->code[in->args[1]].imm : 0;
  return is_below ? in->args[0] : row;
}

static void prefetch (FkWriter *w, FkTerm base, FkTerm offset)
{
  static const char declaration[] = "declare void @llvm.prefetch.p0i8(i8*, i32, i32, i32)\n";
  gsize length = w->loop->len;
  FkTerm pointer = fk_writer_advance (w, base, offset);

  if (!strstr (w->declarations->str, declaration))
    g_string_append (w->declarations, declaration);
  if (w->loop->len > length)
    fk_writer_put (w, "call void @llvm.prefetch.p0i8(i8* %s, i32 0, i32 2, i32 1)", pointer.name);
}

void fk_load_prefetch_down (const FkLoad *load, FkTerm pointer)
{
  FkWriter *w = load->l->w;
  prefetch (
      w, pointer, fk_writer_with_constant (w, "mul", fk_load_get_stride (load), PREFETCHED_ROWS));
}

void fk_load_prefetch_below (const FkLoad *load, FkTerm pointer, gint64 offset)
{
  FkWriter *w = load->l->w;

  if (!load->l->slots[load->in->slot].row_bytes_offset)
    return;
  FkTerm below = fk_writer_with_constant (w, "mul", fk_load_get_stride (load), PREFETCHED_ROWS);
  prefetch (w, pointer, fk_writer_with_constant (w, "add", below, offset));
}

/* An index that is a byte in memory is loaded again, which is cheaper than to take it from a
 * vector. Returns: lane @lane of @column, in 64 bits; or no name if it is no multiple of such an
 * index */
static FkTerm reload_index (const FkLanes *l, FkValue column, guint lane)
{
  const FkInstruction *code = l->ir->code, *index = &code[code[column].args[0]];
  gboolean is_field = index->op == FK_OP_FIELD && FK_FIELD_BITS (index->imm) == 8 &&
      FK_FIELD_SHIFT (index->imm) % 8 == 0;
  const FkInstruction *source = is_field ? &code[index->args[0]] : index;
  guint byte = is_field ? FK_FIELD_SHIFT (index->imm) / 8 : 0;
  gint64 unit = fk_ir_find_column_unit (l->ir, column), offset;

  if (unit == 1 || source->op != FK_OP_LOAD ||
      (is_field ? byte >= source->bytes : source->bytes > 1) ||
      l->types[source->args[0]].slope != 0 || l->types[source->args[1]].slope == FK_NO_SLOPE ||
      l->w->may_alias)
    return (FkTerm){ 0 };

  FkTerm pointer = fk_lanes_locate (l, source, lane, &offset);
  FkTerm number = fk_writer_load (l->w, (FkTerm){ FK_LLVM_I8, 1 }, pointer, offset + byte);
  return fk_writer_with_constant (
      l->w, "mul", fk_writer_convert (l->w, "zext", number, FK_LLVM_I64), unit);
}

/* Returns: the pointer to the column of lane @lane, once *@offset is added to it */
static FkTerm locate (const Addresses *a, guint lane, gint64 *offset)
{
  const FkLanes *l = a->load->l;
  const FkInstruction *in = a->load->in;
  FkValue row = in->args[0], column = in->args[1];
  FkWriter *w = l->w;

  *offset = 0;
  if (!a->columns.name &&
      (l->lanes == 1 || l->ir->facts[column].low < 0 || l->ir->facts[row].low < 0 ||
          (fk_lanes_is_scalar (l, row) && fk_lanes_is_scalar (l, column)))) {
    FkTerm pointer = fk_lanes_locate (l, in, lane, offset);
    *offset -= in->imm;
    return pointer;
  }

  FkTerm columns = a->columns.name ? a->columns : fk_lanes_get_vector (l, column), within;
  gint32 distance = 0;
  if (fk_lanes_is_uniform (l, row)) {
    within = a->columns.name ? (FkTerm){ 0 } : reload_index (l, column, lane);
    if (!within.name)
      within = fk_lanes_take_word (w, columns, lane);
  } else {
    FkTerm tops = fk_lanes_get_vector (l, fk_lanes_find_top_row (l, row, &distance));
    within = get_plane_offset (a->load, tops, columns, lane);
    /* A processor foresees no walk across rows. The result's next rows mostly read further down. */
    if (lane == 0)
      prefetch (w, fk_load_locate_row (a->load, PREFETCHED_ROWS), within);
  }

  FkTerm pointer = fk_writer_advance (w, fk_load_locate_row (a->load, distance), within);
  if (fk_lanes_is_uniform (l, row) && lane % 4 == 0)
    fk_load_prefetch_below (a->load, pointer, 0);
  return pointer;
}

static FkTerm load_span (const Addresses *a, guint lane, gint32 start, FkTerm like)
{
  gint64 offset;
  FkTerm pointer = locate (a, lane, &offset);
  return fk_writer_load (a->load->l->w, like, pointer, offset + start);
}

static FkTerm load_singles (const Addresses *a, gint32 start, guint bytes)
{
  const FkLanes *l = a->load->l;
  FkTerm scalars[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < l->lanes; i++)
    scalars[i] = load_span (a, i, start, (FkTerm){ fk_lanes_get_integer (bytes), 1 });
  FkTerm vector = fk_writer_assemble (l->w, scalars, l->lanes);
  return a->excess.name ? fk_writer_binary (l->w, "lshr", vector, a->excess) : vector;
}

static FkTerm load_pairs (const Addresses *a, gint32 start, guint word)
{
  const FkLanes *l = a->load->l;
  FkWriter *w = l->w;
  FkTerm halves[2], pairs[FK_LLVM_MAX_LANES / 2];

  for (guint half = 0; half < 2; half++) {
    for (guint i = 0; i < l->lanes / 2; i++)
      pairs[i] = load_span (a, i / 2 * 4 + 2 * half + i % 2, start, (FkTerm){ FK_LLVM_I64, 1 });
    halves[half] = fk_writer_assemble (w, pairs, l->lanes / 2);
    if (a->excess.name) {
      FkTerm bits = fk_lanes_zip (l, a->excess, fk_writer_constant (w, a->excess, 0), half == 1);
      halves[half] =
          fk_writer_binary (w, "lshr", halves[half], fk_writer_reinterpret (w, bits, FK_LLVM_I64));
    }
    halves[half] = fk_writer_reinterpret (w, halves[half], FK_LLVM_I32);
  }
  const guint picks[] = { word, word + 2, word + 4, word + 6 };
  return fk_lanes_shuffle_fours (l, halves[0], halves[1], picks);
}

static FkTerm load_quadruples (const Addresses *a, gint32 start, guint word)
{
  const FkLanes *l = a->load->l;
  FkTerm rows[4], parts[FK_LLVM_MAX_LANES / 4];

  for (guint i = 0; i < 4; i++) {
    for (guint group = 0; group < l->lanes / 4; group++)
      parts[group] = load_span (a, 4 * group + i, start, (FkTerm){ FK_LLVM_I32, 4 });
    rows[i] = fk_writer_join (l->w, parts, l->lanes / 4);
  }
  return fk_lanes_transpose (l, rows, word);
}

static gboolean lies_in_one_word (const FkLoad *load, gint32 start)
{
  return (load->offset - start) % 4 + load->bytes <= 4;
}

/* Returns: whether a span of @bytes, from *@start on, serves the load and enough others */
static gboolean find_span (const FkLoad *load, gint32 bytes, gint32 *start)
{
  const FkIr *ir = load->l->ir;
  guint words = 0;

  *start = MIN (load->offset - (load->offset - load->start) % bytes, load->end - bytes);
  if (*start < load->start || !lies_in_one_word (load, *start))
    return FALSE;
  for (const FkInstruction *other = ir->code; other < ir->code + ir->length; other++)
    for (gint32 at = other->imm;
         fk_instruction_is_sibling (other, load->in) && at < other->imm + other->bytes; at += 4)
      words |= at >= *start && at < *start + bytes ? 1u << (at - *start) / 4 : 0;
  return __builtin_popcount (words) > bytes / 8;
}

/* Siblings of 3 or of 5 to 7 bytes in all, such as one or two RGB pixels, take one load too.
 * Returns: its bytes, or zero */
static gint32 round_span_up (Addresses *a)
{
  const FkLoad *load = a->load;
  const FkLanes *l = load->l;
  const FkFacts *column = &l->ir->facts[load->in->args[1]];
  gint32 covered = load->end - load->start, bytes = covered < 4 ? 4 : 8;
  gint64 last = fk_load_get_row_bytes (load) - load->start - bytes;

  if (l->lanes == 1 || covered < 3 || covered >= bytes || covered == 4 ||
      !lies_in_one_word (load, load->start) || last < MAX (-load->start, 0) || column->low < 0 ||
      l->ir->facts[load->in->args[0]].low < 0)
    return 0;
  if (column->high > (double) last) {
    FkTerm columns = fk_lanes_get_vector (l, load->in->args[1]);
    FkTerm limit = fk_load_move_to_end (load, last, MAX (-load->start, 0), 1);
    a->columns = fk_writer_call_generic (
        l->w, "smin", (FkTerm[]){ columns, fk_writer_splat (l->w, limit, l->lanes) }, 2);
    a->excess = fk_writer_with_constant (
        l->w, "shl", fk_writer_binary (l->w, "sub", columns, a->columns), 3);
  }
  return bytes;
}

gboolean fk_load_gathers_quadruples (const FkLoad *load)
{
  gint32 start;
  return find_span (load, 16, &start);
}

FkTerm fk_load_gather (const FkLoad *load)
{
  Addresses a = { load };
  gint32 start = load->start, bytes = round_span_up (&a);

  if (bytes == 0)
    bytes = find_span (load, 16, &start) ? 16 : find_span (load, 8, &start) ? 8 : 0;
  if (bytes == 0)
    return load_singles (&a, load->offset, load->bytes);

  guint offset = (guint) (load->offset - start);
  FkTerm word = bytes == 16 ? load_quadruples (&a, start, offset / 4)
      : bytes == 8          ? load_pairs (&a, start, offset / 4)
                            : load_singles (&a, start, 4);
  return fk_load_take_from_word (load, word, offset);
}
