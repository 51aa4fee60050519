/* Loads whose lanes lie close together, as in a resize or a small table: the span that holds them
 * all is loaded into registers, and each sibling is a permutation of those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "emit/llvm-load.h"
#include "ir/integers.h"
#include "ir/tables.h"

#define MAX_CHANNELS 4
#define MAX_DEPTH 16
#define FAR G_MAXINT32

/* The most registers to pick from. Those of a span that never moves are loaded once in a row. */
#define MOST_MOVING 4
#define MOST_FIXED 16
#define MOST_FIXED_WITH_AVX2 4

/* How far a value's other lanes can be from its first, and to which sides. */
typedef struct {
  gint64 distance;
  gboolean rises, falls;
} Spread;

/* If the column is a multiple of whole words, the span is split into a plane for each of those. */
typedef struct {
  const FkLoad *load;
  Spread spread;
  gboolean is_fixed;
  gint32 slide;  /* Where registers are few, each sibling loads its own, up to this much later. */
  gint64 unit;   /* Columns are multiples of it, and so is the span's column. */
  gint32 origin; /* From that column to the span's first byte. */
  gint64 bytes;
  gint64 last_column;
  guint n_planes, n_registers; /* The latter of each plane. */
} Span;

static Spread find_spread (const FkLanes *l, FkValue v, guint depth)
{
  static const Spread unknown = { FAR, TRUE, TRUE };
  const FkInstruction *in = &l->ir->code[v], *second = &l->ir->code[in->args[1]];
  const FkFacts *facts = &l->ir->facts[v];

  if (!(facts->rate & FK_RATE_COLUMN))
    return (Spread){ 0 };
  if (in->op == FK_OP_COORD)
    return (Spread){ l->lanes - 1, .rises = TRUE };
  if (in->op == FK_OP_LOAD && in->args[2] && depth < MAX_DEPTH) {
    Spread bytes = find_spread (l, in->args[1], depth + 1);
    gint64 sixteenths = bytes.distance / in->bytes * l->ir->code[in->args[2]].imm;
    return bytes.distance < FAR ? (Spread){ fk_ceil_div (sixteenths, 16), bytes.rises, bytes.falls }
                                : unknown;
  }
  /* An unbounded value may have wrapped around. */
  if (in->type != FK_IR_I32 || depth == MAX_DEPTH || facts->low <= G_MININT32 ||
      facts->high >= G_MAXINT32 || !fk_opcode_is_arithmetic (in->op))
    return unknown;

  Spread x = find_spread (l, in->args[0], depth + 1);
  if (x.distance >= FAR)
    return unknown;
  if (in->op == FK_OP_UDIV && l->ir->facts[in->args[0]].low >= 0)
    return (Spread){ fk_ceil_div (x.distance, MAX (in->imm, 1)), x.rises, x.falls };
  if (in->op == FK_OP_SAR && second->op == FK_OP_CONST)
    return (Spread){ fk_ceil_div (x.distance, (gint64) 1 << (second->imm & 31)), x.rises, x.falls };
  if (in->op == FK_OP_IMUL && second->op == FK_OP_CONST) {
    return second->imm < 0 ? (Spread){ -x.distance * second->imm, x.falls, x.rises }
                           : (Spread){ x.distance * second->imm, x.rises, x.falls };
  }
  if (in->op != FK_OP_IADD && in->op != FK_OP_IMIN && in->op != FK_OP_IMAX)
    return unknown;

  Spread y = find_spread (l, in->args[1], depth + 1);
  return (Spread){ in->op == FK_OP_IADD ? x.distance + y.distance : MAX (x.distance, y.distance),
    x.rises || y.rises, x.falls || y.falls };
}

gint64 fk_ir_find_column_unit (const FkIr *ir, FkValue column)
{
  const FkInstruction *in = &ir->code[column], *factor = &ir->code[in->args[1]];
  return in->op == FK_OP_IMUL && factor->op == FK_OP_CONST && factor->imm
      ? ABS ((gint64) factor->imm)
      : 1;
}

static gboolean is_in_words (const Span *span)
{
  return span->unit % 4 == 0;
}

static gboolean has_overlapping_registers (const Span *span)
{
  return span->slide > 0 && span->load->l->lanes < 16;
}

/* Fits @span around lanes whose columns are up to @spread apart. Returns: whether there is room */
static gboolean fit (Span *span, gint64 spread)
{
  const FkLoad *load = span->load;
  const FkLanes *l = load->l;
  const FkFacts *column = &l->ir->facts[load->in->args[1]];
  gint64 register_bytes = 4 * (gint64) l->lanes, row_bytes = fk_load_get_row_bytes (load);
  gint64 needed = spread + load->end - span->origin - span->slide;

  /* A table's size is not known, but its indices are clamped to it. */
  gboolean is_whole_table = load->in->slot == FK_SLOT_TABLES && span->is_fixed;
  if (is_whole_table)
    row_bytes = (gint64) column->high + load->end;
  /* The span must be able to end where a row of whole pixels does. */
  gint64 multiple =
      span->n_planes == 3 || has_overlapping_registers (span) ? span->unit : register_bytes;
  span->bytes = fk_ceil_div (MAX (needed, register_bytes), multiple) * multiple;
  /* Nothing need follow a table, so its last register is only filled in part. */
  if (is_whole_table && span->n_planes == 1 && is_in_words (span))
    span->bytes = fk_ceil_div (needed, 4) * 4;
  span->n_registers = (guint) fk_ceil_div (span->bytes, register_bytes * span->n_planes);
  span->last_column =
      fk_floor_div (row_bytes - span->origin - span->slide - span->bytes, span->unit) * span->unit;

  /* Only AVX-512 picks from two registers at once. */
  guint most = span->is_fixed ? MOST_FIXED : MOST_MOVING;
  if (l->lanes < 16)
    most = span->is_fixed ? MOST_FIXED_WITH_AVX2 : 1 + (span->slide > 0);
  gint64 highest =
      MIN (fk_floor_div (row_bytes - load->end, span->unit) * span->unit, (gint64) column->high);
  return span->n_registers <= most && span->last_column + span->origin >= 0 &&
      highest + load->end <= span->last_column + span->origin + span->slide + span->bytes &&
      (!span->is_fixed || column->low + span->origin >= 0);
}

/* Returns: register number @index of plane @plane, out of the span at @pointer */
static FkTerm load_register (const Span *span, FkTerm pointer, guint plane, guint index)
{
  const FkLanes *l = span->load->l;
  FkTerm result = { FK_LLVM_I32, l->lanes, "undef" };
  gint64 lanes = l->lanes, n_words = span->bytes / 4, first = lanes * index * span->n_planes;

  if (span->n_planes == 1 && first + lanes > n_words) {
    FkTerm rest = { FK_LLVM_I32, (guint) (n_words - first) };
    rest = fk_writer_load (l->w, rest, pointer, span->origin + 4 * first);
    return rest.lanes > 1 ? fk_writer_slice (l->w, rest, 0, l->lanes)
                          : fk_writer_splat (l->w, rest, l->lanes);
  }
  /* The last load steps back into the span. */
  for (gint64 at = first; at < MIN (first + lanes * span->n_planes, n_words); at += lanes) {
    gint64 start = MIN (at, n_words - lanes);
    FkTerm words = fk_writer_load (l->w, result, pointer, span->origin + 4 * start);
    int picks[FK_LLVM_MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
      gint64 word = first + (gint64) lane * span->n_planes + plane;
      picks[lane] = word >= at && word < start + lanes ? (int) (lanes + word - start) : lane;
    }
    result = span->n_planes == 1 ? words : fk_writer_shuffle (l->w, result, words, picks, l->lanes);
  }
  return result;
}

/* Only as many bits of @indices count as the registers need. */
static FkTerm pick (FkWriter *w, const FkTerm *registers, guint count, FkTerm indices)
{
  if (count == 1) {
    const char *name = indices.lanes == 16 ? "x86.avx512.permvar.si.512" : "x86.avx2.permd";
    return fk_writer_call (w, indices, name, (FkTerm[]){ registers[0], indices }, 2);
  }
  if (count == 2 && indices.lanes == 16) {
    return fk_writer_call (w, indices, "x86.avx512.vpermi2var.d.512",
        (FkTerm[]){ registers[0], indices, registers[1] }, 3);
  }
  guint half = 1u << (g_bit_storage (count - 1) - 1);
  FkTerm sign = fk_writer_with_constant (
      w, "shl", indices, 32 - g_bit_storage ((gulong) half * indices.lanes));
  FkTerm is_upper = fk_writer_compare (w, "icmp slt", sign, fk_writer_constant (w, sign, 0));
  FkTerm upper = pick (w, registers + half, count - half, indices);
  return fk_writer_select (w, is_upper, upper, pick (w, registers, half, indices));
}

static FkTerm add_constant (FkWriter *w, FkTerm x, gint64 constant)
{
  return constant ? fk_writer_with_constant (w, "add", x, constant) : x;
}

/* @distances are the lanes' bytes from the span's column. */
static FkTerm pick_words (const Span *span, const FkTerm *registers, FkTerm distances, guint offset)
{
  FkWriter *w = span->load->l->w;
  FkTerm indices = fk_writer_with_constant (
      w, "lshr", distances, span->n_planes == 3 ? 2 : g_bit_storage (span->n_planes) + 1);

  /* This divides multiples of three. */
  if (span->n_planes == 3)
    indices = fk_writer_with_constant (w, "mul", indices, 0xaaaaaaab);
  indices = add_constant (w, indices, offset / 4 / span->n_planes);
  return fk_load_take_from_word (
      span->load, pick (w, registers, span->n_registers, indices), offset);
}

/* Returns: whether four words hold @bytes at each of four lanes, if those start @skip bytes after
 * their columns */
static gboolean fits_fours (const Span *span, guint skip, guint bytes)
{
  FkLanes four = *span->load->l;
  guint slack = span->unit % 2 == 0 && skip % 2 == 0 ? 2 : 3;

  four.lanes = 4;
  Spread spread = find_spread (&four, span->load->in->args[1], 0);
  return !spread.falls && slack + spread.distance + bytes <= 16;
}

/* Each four lanes take the four words from their first's on, and shuffle the bytes of those.
 * Returns: the words that start at @distances, with anything in the bytes that lie past the four */
static FkTerm pick_in_fours (const Span *span, const FkTerm *registers, FkTerm distances)
{
  const FkLanes *l = span->load->l;
  FkWriter *w = l->w;
  gint64 steps[FK_LLVM_MAX_LANES];
  FkTerm starts = fk_writer_with_constant (
      w, "and", fk_lanes_shuffle_fours (l, distances, distances, (guint[]){ 0, 0, 0, 0 }), -4);

  for (guint i = 0; i < l->lanes; i++)
    steps[i] = i % 4;
  FkTerm indices = fk_writer_binary (w, "add", fk_writer_with_constant (w, "lshr", starts, 2),
      fk_writer_constants (w, starts, steps));
  FkTerm first = fk_writer_binary (w, "sub", distances, starts);
  FkTerm picks =
      add_constant (w, fk_writer_with_constant (w, "mul", first, 0x01010101), 0x03020100);
  const FkTerm args[] = { fk_writer_reinterpret (
                              w, pick (w, registers, span->n_registers, indices), FK_LLVM_I8),
    fk_writer_reinterpret (w, picks, FK_LLVM_I8) };
  const char *name = l->lanes == 16 ? "x86.avx512.pshuf.b.512" : "x86.avx2.pshuf.b";
  return fk_writer_reinterpret (w, fk_writer_call (w, args[0], name, args, 2), FK_LLVM_I32);
}

/* Siblings share the word that starts at a multiple of 4 from their column. */
static FkTerm pick_bytes (const Span *span, const FkTerm *registers, FkTerm distances, guint offset)
{
  const FkLoad *load = span->load;
  FkWriter *w = load->l->w;
  gboolean is_alone =
      load->end - load->start <= MIN (span->unit, 2) && span->unit % load->bytes == 0;
  guint skip = offset % 4 + load->bytes > 4 ? offset % 4 : 0;

  distances = add_constant (w, distances, skip);
  if (!is_alone && fits_fours (span, skip, (offset - skip) % 4 + load->bytes)) {
    FkTerm word = pick_in_fours (span, registers, add_constant (w, distances, offset & ~3u));
    return fk_load_take_from_word (load, word, offset - skip);
  }

  FkTerm indices = fk_writer_with_constant (w, "lshr", distances, 2);
  FkTerm bits = fk_writer_with_constant (w, "shl", fk_writer_field (w, distances, 0, 2), 3);
  FkTerm low = pick (w, registers, span->n_registers, add_constant (w, indices, offset / 4));
  FkTerm word = fk_writer_binary (w, "lshr", low, bits);

  if (!is_alone) {
    FkTerm high = pick (w, registers, span->n_registers, add_constant (w, indices, offset / 4 + 1));
    high = fk_writer_binary (w, "shl", fk_writer_with_constant (w, "shl", high, 1),
        fk_writer_with_constant (w, "xor", bits, 31));
    word = fk_writer_binary (w, "or", word, high);
  }
  return fk_load_take_from_word (load, word, offset - skip);
}

/* The second of two registers ends where the span does. It is then the first of a later sibling,
 * and both take the same permutation of it. */
static FkTerm pick_overlapping (const Span *span, FkTerm pointer, FkTerm distances, guint offset)
{
  FkWriter *w = span->load->l->w;
  gint64 lanes = distances.lanes, step = span->bytes / 4 - lanes;
  FkTerm indices = fk_writer_with_constant (w, "lshr", distances, 2), picked[2];
  FkTerm is_second =
      fk_writer_compare (w, "icmp sgt", indices, fk_writer_constant (w, indices, lanes - 1));

  indices = fk_writer_select (w, is_second, add_constant (w, indices, -step), indices);
  for (guint i = 0; i < 2; i++) {
    FkTerm words = fk_writer_load (w, indices, pointer, span->origin + 4 * step * i);
    picked[i] = pick (w, &words, 1, indices);
  }
  return fk_load_take_from_word (
      span->load, fk_writer_select (w, is_second, picked[1], picked[0]), offset);
}

/* A permutation heeds only the low bits of an index, so one that is a field needs no mask.
 * Returns: the indices of a fixed span's words, if the column counts them from its start; or no
 * name
 */
static FkTerm find_plain_indices (const Span *span)
{
  const FkLanes *l = span->load->l;
  const FkInstruction *column = &l->ir->code[span->load->in->args[1]];
  const FkInstruction *index = &l->ir->code[column->args[0]];

  if (!span->is_fixed || span->unit != 4 || !fk_lanes_is_wide (l, span->load->in->args[1]) ||
      span->load->offset != span->origin || l->ir->facts[span->load->in->args[1]].low != 0 ||
      span->last_column < 0 || l->ir->code[column->args[1]].imm != 4)
    return (FkTerm){ 0 };
  if (index->op != FK_OP_FIELD || !fk_lanes_is_wide (l, column->args[0]) ||
      (gint64) 1 << FK_FIELD_BITS (index->imm) < (gint64) span->n_registers * l->lanes)
    return fk_lanes_get_vector (l, column->args[0]);
  return fk_writer_with_constant (
      l->w, "lshr", fk_lanes_get_vector (l, index->args[0]), FK_FIELD_SHIFT (index->imm));
}

static gboolean choose_span (Span *span)
{
  const FkLoad *load = span->load;
  const FkLanes *l = load->l;
  const FkFacts *column = &l->ir->facts[load->in->args[1]];
  gint64 unit = fk_ir_find_column_unit (l->ir, load->in->args[1]);
  gboolean has_words = unit % 4 == 0 && (load->offset & 3) + load->bytes <= 4;

  span->unit = has_words ? unit : 2 - unit % 2;
  span->n_planes = has_words ? (guint) (unit / 4) : 1;
  span->origin = has_words ? (gint32) (fk_floor_div (load->start, unit) * unit) : load->start;
  if (span->n_planes > MAX_CHANNELS)
    return FALSE;

  span->spread = find_spread (l, load->in->args[1], 0);
  gint64 apart =
      MIN (span->spread.distance, FAR) * (span->spread.rises && span->spread.falls ? 2 : 1);
  if (apart < FAR && fit (span, apart))
    return TRUE;
  span->slide = unit == 4 && has_words ? (load->end - 1 - span->origin) / 4 * 4 : 0;
  if (apart < FAR && span->slide > 0 && fit (span, apart))
    return TRUE;
  span->slide = 0;
  span->is_fixed = TRUE;
  return !l->slots[load->in->slot].row_bytes_offset &&
      fmod (column->low, (double) span->unit) == 0 &&
      fit (span, (gint64) (column->high - column->low));
}

/* Returns: the span's column, which is at most that of any lane */
static FkTerm place (const Span *span, FkTerm columns)
{
  const FkLanes *l = span->load->l;
  const Spread *spread = &span->spread;
  FkWriter *w = l->w;
  FkTerm first = fk_writer_extract (w, columns, spread->rises ? 0 : l->lanes - 1);

  if (span->is_fixed) {
    gint64 low = (gint64) l->ir->facts[span->load->in->args[1]].low;
    return fk_writer_constant (w, first, MIN (low, span->last_column));
  }
  if (spread->rises && spread->falls) {
    gint64 lowest = fk_ceil_div (-span->origin, span->unit) * span->unit;
    first = fk_writer_call_generic (w, "smax",
        (FkTerm[]){
            add_constant (w, first, -spread->distance), fk_writer_constant (w, first, lowest) },
        2);
  }
  FkTerm last =
      fk_load_move_to_end (span->load, span->last_column, -span->origin, (guint) span->unit);
  return fk_writer_call_generic (w, "smin", (FkTerm[]){ first, last }, 2);
}

FkTerm fk_load_permute (const FkLoad *load)
{
  const FkLanes *l = load->l;
  FkWriter *w = l->w;
  Span span = { load };

  if (!l->target->has_avx2 || l->lanes != l->target->lanes ||
      !fk_lanes_is_uniform (l, load->in->args[0]) || !choose_span (&span))
    return (FkTerm){ 0 };

  FkTerm columns = fk_lanes_get_vector (l, load->in->args[1]), first = place (&span, columns);
  FkTerm pointer = fk_writer_advance (
      w, fk_load_locate_row (load, 0), fk_writer_convert (w, "sext", first, FK_LLVM_I64));
  FkTerm registers[MOST_FIXED];
  for (gint64 at = 0; !span.is_fixed && at < span.bytes; at += 64)
    fk_load_prefetch_below (load, pointer, at);
  guint offset = (guint) (load->offset - span.origin);
  if (span.slide > 0) {
    span.origin += (gint32) (offset / 4 * 4);
    offset %= 4;
  }
  FkTerm distances = fk_writer_binary (w, "sub", columns, fk_writer_splat (w, first, l->lanes));
  if (has_overlapping_registers (&span) && span.n_registers == 2)
    return pick_overlapping (&span, pointer, distances, offset);
  for (guint i = 0; i < span.n_registers; i++)
    registers[i] = load_register (&span, pointer, offset / 4 % span.n_planes, i);

  FkTerm indices = find_plain_indices (&span);
  if (indices.name)
    return fk_load_take_from_word (load, pick (w, registers, span.n_registers, indices), 0);
  return (is_in_words (&span) ? pick_words : pick_bytes) (&span, registers, distances, offset);
}
