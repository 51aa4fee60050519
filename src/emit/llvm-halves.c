/* Narrow instructions that LLVM makes poor code of unless they are spelt register by register:
 * rounded products, saturated pairs of bytes, and accesses to interleaved values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "emit/llvm-lanes.h"

#define HALVES_IN_CHUNK 8 /* Processors shuffle fastest within 16 bytes. */

static guint count_register_halves (const FkLanes *l)
{
  return 2 * l->target->lanes;
}

static gboolean fills_registers (const FkLanes *l, FkTerm x)
{
  return x.lanes >= count_register_halves (l);
}

/* Returns: the intrinsic @name of each register of @x and @y, whose results have @element */
static FkTerm call_on_registers (
    const FkLanes *l, const char *name, FkLlvmElement element, FkTerm x, FkTerm y)
{
  guint lanes = count_register_halves (l), count = x.lanes / lanes;
  FkTerm like = { element, element == FK_LLVM_I8 ? 2 * lanes : lanes }, parts[FK_LLVM_MAX_VECTORS];

  for (guint i = 0; i < count; i++) {
    const FkTerm args[] = { fk_writer_slice (l->w, x, i * lanes, lanes),
      fk_writer_slice (l->w, y, i * lanes, lanes) };
    parts[i] = fk_writer_call (l->w, like, name, args, 2);
    if (element == FK_LLVM_I8) {
      int picks[FK_LLVM_MAX_ELEMENTS];
      for (guint k = 0; k < like.lanes; k++)
        picks[k] = (int) (k / 16 * 16 + k % 2 * HALVES_IN_CHUNK + k % 16 / 2);
      parts[i] = fk_writer_reinterpret (
          l->w, fk_writer_shuffle (l->w, parts[i], parts[i], picks, like.lanes), FK_LLVM_I16);
    }
  }
  return fk_writer_join (l->w, parts, count);
}

static const char *name_on_x86 (const FkLanes *l, const char *name)
{
  return fk_writer_print (l->w, l->target->lanes == 16 ? "x86.avx512.%s.512" : "x86.avx2.%s", name);
}

FkTerm fk_lanes_multiply_and_round (const FkLanes *l, FkTerm x, gint32 weight)
{
  FkWriter *w = l->w;
  FkTerm fraction = fk_writer_constant (w, x, weight % (1 << 15)), product;

  if (fills_registers (l, x) && l->target->has_avx2) {
    product = call_on_registers (l, name_on_x86 (l, "pmul.hr.sw"), FK_LLVM_I16, x, fraction);
  } else if (fills_registers (l, x) && g_str_has_prefix (l->target->triple, "aarch64")) {
    product = call_on_registers (l, "aarch64.neon.sqrdmulh.v8i16", FK_LLVM_I16, x, fraction);
  } else {
    product = fk_writer_with_constant (
        w, "mul", fk_writer_convert (w, "sext", x, FK_LLVM_I32), weight % (1 << 15));
    product = fk_writer_with_constant (w, "add", product, 1 << 14);
    product =
        fk_writer_convert (w, "trunc", fk_writer_with_constant (w, "ashr", product, 15), x.element);
  }
  if (weight / (1 << 15) == 0)
    return product;
  return fk_writer_binary (
      w, "add", product, fk_writer_with_constant (w, "mul", x, weight / (1 << 15)));
}

FkTerm fk_lanes_pack_pairs (const FkLanes *l, FkTerm low, FkTerm high)
{
  if (!l->target->has_avx2 || !fills_registers (l, low))
    return (FkTerm){ 0 };
  return call_on_registers (l, name_on_x86 (l, "packuswb"), FK_LLVM_I8, low, high);
}

/* Returns: of each chunk, the lower or upper elements of @x and @y alternately, as elements of
 * @halves each */
static FkTerm zip_chunks (FkWriter *w, FkTerm x, FkTerm y, guint halves, gboolean upper)
{
  int picks[FK_LLVM_MAX_ELEMENTS];

  for (guint i = 0; i < x.lanes; i++) {
    guint element = i % HALVES_IN_CHUNK / halves;
    picks[i] = (int) (element % 2 * x.lanes + i / HALVES_IN_CHUNK * HALVES_IN_CHUNK +
        upper * HALVES_IN_CHUNK / 2 + element / 2 * halves + i % halves);
  }
  return fk_writer_shuffle (w, x, y, picks, x.lanes);
}

/* The freeze keeps LLVM from joining this shuffle with the next, for each of its users anew. */
static FkTerm shuffle_once (FkWriter *w, FkTerm x, const int *picks)
{
  return fk_writer_freeze (w, fk_writer_shuffle (w, x, x, picks, x.lanes));
}

/* Each value's elements fall on different places of the three results. So one shuffle of each puts
 * them all in their places, and the results only choose among the values. */
static void interleave_three (FkWriter *w, const FkTerm values[3], guint halves, FkTerm results[3])
{
  guint per_chunk = HALVES_IN_CHUNK / halves, lanes = values->lanes;
  int picks[FK_LLVM_MAX_ELEMENTS];
  FkTerm placed[3];

  for (guint k = 0; k < 3; k++) {
    for (guint i = 0; i < lanes; i++) {
      guint place = (i % HALVES_IN_CHUNK / halves * 3 + k) % per_chunk;
      picks[i / HALVES_IN_CHUNK * HALVES_IN_CHUNK + place * halves + i % halves] = (int) i;
    }
    placed[k] = shuffle_once (w, values[k], picks);
  }
  for (guint r = 0; r < 3; r++) {
    results[r] = placed[0];
    for (guint k = 1; k < 3; k++) {
      for (guint i = 0; i < lanes; i++)
        picks[i] = (int) ((r * per_chunk + i % HALVES_IN_CHUNK / halves) % 3 == k ? lanes + i : i);
      results[r] = fk_writer_shuffle (w, results[r], placed[k], picks, lanes);
    }
  }
}

/* Interleaves @count values whose elements have @halves each. A chunk of the values then lies in
 * that chunk of the first result, of the second, and so on. */
static void interleave (
    FkWriter *w, const FkTerm *values, guint count, guint halves, FkTerm *results)
{
  FkTerm zipped[FK_MOST_INTERLEAVED / 2];

  if (count == 1)
    results[0] = values[0];
  if (count == 3)
    interleave_three (w, values, halves, results);
  for (guint upper = 0; count % 2 == 0 && upper < 2; upper++) {
    for (gsize i = 0; i < count / 2; i++)
      zipped[i] = zip_chunks (w, values[2 * i], values[2 * i + 1], halves, upper);
    interleave (w, zipped, count / 2, 2 * halves, results + upper * count / 2);
  }
}

/* Returns: value @index of the three that are interleaved in the chunks of @sources */
static FkTerm take_one_of_three (FkWriter *w, const FkTerm sources[3], guint index)
{
  int picks[FK_LLVM_MAX_ELEMENTS];
  FkTerm placed = sources[0];

  for (guint k = 1; k < 3; k++) {
    for (guint i = 0; i < placed.lanes; i++)
      picks[i] =
          (int) ((k * HALVES_IN_CHUNK + i % HALVES_IN_CHUNK) % 3 == index ? placed.lanes + i : i);
    placed = fk_writer_shuffle (w, placed, sources[k], picks, placed.lanes);
  }
  placed = fk_writer_freeze (w, placed);
  for (guint i = 0; i < placed.lanes; i++)
    picks[i] = (int) (i / HALVES_IN_CHUNK * HALVES_IN_CHUNK + (3 * i + index) % HALVES_IN_CHUNK);
  return fk_writer_shuffle (w, placed, placed, picks, placed.lanes);
}

/* The same for two or four. Each source has its values put side by side, and is then transposed. */
static FkTerm take_one_of_even (FkWriter *w, const FkTerm *sources, guint count, guint index)
{
  FkTerm sorted[FK_MOST_INTERLEAVED], values[FK_MOST_INTERLEAVED];
  int picks[FK_LLVM_MAX_ELEMENTS];

  g_assert (count == 2 || count == 4);
  guint run = HALVES_IN_CHUNK / count;
  for (guint i = 0; i < sources->lanes; i++)
    picks[i] =
        (int) (i / HALVES_IN_CHUNK * HALVES_IN_CHUNK + i % run * count + i % HALVES_IN_CHUNK / run);
  for (guint k = 0; k < count; k++)
    sorted[k] = shuffle_once (w, sources[k], picks);
  interleave (w, sorted, count, run, values);
  return values[index];
}

/* Returns: every @count-th half of @sources, from number @index on */
static FkTerm take_across (FkWriter *w, const FkTerm *sources, guint count, guint index)
{
  guint lanes = sources->lanes;
  int picks[FK_LLVM_MAX_ELEMENTS];
  FkTerm pairs[2];

  for (guint k = 0; k < count; k += 2) {
    for (guint i = 0; i < lanes; i++) {
      guint at = i * count + index;
      picks[i] = at / (2 * lanes) == k / 2 ? (int) (at - k * lanes) : FK_LLVM_ANY;
    }
    pairs[k / 2] = fk_writer_shuffle (w, sources[k], sources[MIN (k + 1, count - 1)], picks, lanes);
  }
  for (guint i = 0; i < lanes; i++)
    picks[i] = (int) (i * count + index < 2 * lanes ? i : lanes + i);
  return count > 2 ? fk_writer_shuffle (w, pairs[0], pairs[1], picks, lanes) : pairs[0];
}

/* AVX-512 picks any halves from two registers at once. Others work chunk by chunk. */
static FkTerm take_from_window (const FkLanes *l, const FkInstruction *in)
{
  guint count = (guint) l->types[in->args[1]].slope / 2, all = l->lanes * l->n_vectors;
  guint lanes = MIN (all, count_register_halves (l));
  gboolean goes_across = l->target->lanes == 16 || lanes < HALVES_IN_CHUNK;
  guint chunk = goes_across ? lanes : HALVES_IN_CHUNK;
  FkTerm sources[FK_MOST_INTERLEAVED] = { 0 }, parts[FK_LLVM_MAX_VECTORS], chunks[2];
  gint32 start;
  gint64 offset;

  g_assert (lanes > 0);
  fk_lane_find_window (l->ir, l->types, in, &start);
  guint index = (guint) (in->imm - start) / 2;
  FkTerm pointer = fk_lanes_locate (l, in, 0, &offset);
  for (guint first = 0; first < all; first += lanes) {
    for (guint k = 0; k < count; k++) {
      for (guint c = 0; c < lanes / chunk; c++) {
        chunks[c] = fk_writer_load (l->w, (FkTerm){ FK_LLVM_I16, chunk }, pointer,
            offset + 2 * ((gint64) first * count + (gint64) (c * count + k) * chunk - index));
      }
      sources[k] = fk_writer_join (l->w, chunks, lanes / chunk);
    }
    parts[first / lanes] = goes_across ? take_across (l->w, sources, count, index)
        : count == 3                   ? take_one_of_three (l->w, sources, index)
                                       : take_one_of_even (l->w, sources, count, index);
  }
  return fk_writer_join (l->w, parts, all / lanes);
}

/* Returns: (nullable): the load that takes in each column what @load takes in the next */
static const FkInstruction *find_next (const FkLanes *l, const FkInstruction *load)
{
  FkInstruction next = *load;

  next.imm += l->types[load->args[1]].slope;
  for (const FkInstruction *in = l->ir->code; in < l->ir->code + l->ir->length; in++)
    if (memcmp (in, &next, sizeof next) == 0 && l->types[in - l->ir->code].bits)
      return in;
  return NULL;
}

/* Where a column also reads its neighbour's pixel, moving that one's lanes on by one is cheaper
 * than to take another window apart. */
FkTerm fk_lanes_load_interleaved (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v], *next = find_next (l, in);
  int picks[FK_LLVM_MAX_ELEMENTS];
  gint64 offset;

  if (!next)
    return take_from_window (l, in);
  FkTerm later = fk_lanes_load_interleaved (l, (FkValue) (next - l->ir->code));
  FkTerm pointer = fk_lanes_locate (l, in, 0, &offset);
  FkTerm first = fk_writer_load (l->w, (FkTerm){ FK_LLVM_I16, 1 }, pointer, offset);
  for (guint i = 0; i < later.lanes; i++)
    picks[i] = (int) (later.lanes - 1 + i);
  return fk_writer_shuffle (l->w,
      fk_writer_freeze (l->w, fk_writer_splat (l->w, first, later.lanes)),
      fk_writer_freeze (l->w, later), picks, later.lanes);
}

void fk_lanes_store_interleaved (const FkLanes *l, FkValue v)
{
  FkValue stores[FK_MOST_INTERLEAVED];
  guint count = fk_lane_list_interleaved (l->ir, l->types, v, stores);
  guint all = l->lanes * l->n_vectors, lanes = MIN (all, count_register_halves (l));
  FkTerm values[FK_MOST_INTERLEAVED] = { 0 }, results[FK_MOST_INTERLEAVED] = { 0 };
  gint64 offset;

  /* The last of the stores has all the values. */
  for (guint i = 0; i < count; i++)
    if (stores[i] > v)
      return;

  FkTerm pointer = fk_lanes_locate (l, &l->ir->code[stores[0]], 0, &offset);
  for (guint first = 0; first < all; first += lanes) {
    for (guint i = 0; i < count; i++) {
      FkTerm value = fk_lanes_get_narrow_operand (l, stores[i], FK_STORE_WORDS);
      values[i] = fk_writer_slice (l->w, value, first, MAX (lanes, HALVES_IN_CHUNK));
    }
    interleave (l->w, values, count, 1, results);
    for (guint done = 0; done < lanes * count; done += HALVES_IN_CHUNK) {
      guint chunk = done / HALVES_IN_CHUNK;
      FkTerm part = fk_writer_slice (l->w, results[chunk % count], chunk / count * HALVES_IN_CHUNK,
          MIN (lanes * count - done, HALVES_IN_CHUNK));
      fk_writer_store (l->w, part, pointer, offset + 2 * (gint64) (first * count + done));
    }
  }
}
