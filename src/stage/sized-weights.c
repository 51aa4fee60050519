/* Lays out, fills and reads a filter's table.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * The table has a float that rounded weights are scaled by, each result's first tap, its count of
 * leading padding taps, the weights as floats, and then in 16 bits. */
#include "stage/sized-weights.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "stage/filter-table.h"
#include "stage/fixed-weights.h"

#define UNIT 256 /* The bytes that the parts of the table are aligned to. */
#define FIRSTS_START 16
#define PITCH_FLOATS 4

typedef struct {
  guint16 samples[2];
  float second_weight;
} Entry;

static gpointer find_part (guint8 *content, gint32 start)
{
  return content + (gsize) start * UNIT;
}

static gsize count_row_floats (const FkSizedWeights *self)
{
  return (gsize) self->pitch * PITCH_FLOATS;
}

static void pad_columns (
    const FkSizedWeights *self, gint32 *firsts, guint8 *padding, float *weights, gsize pitch)
{
  const FkFilter *f = &self->filter;

  memset (weights + f->taps * pitch, 0, (self->taps - f->taps) * pitch * sizeof *weights);
  memset (padding, 0, (gsize) f->out_count);
  for (gint32 i = f->out_count;
       self->is_moved_inside && i-- > 0 && firsts[i] + self->taps > f->in_count;) {
    gint32 shift = firsts[i] + self->taps - f->in_count;
    for (gint32 k = f->taps + shift; k-- > 0;)
      weights[k * pitch + i] = k < shift ? 0 : weights[(k - shift) * pitch + i];
    firsts[i] -= shift;
    padding[i] = (guint8) shift;
  }
}

static void fill_columns (const FkSizedWeights *self, gint32 *firsts, guint8 *content)
{
  gboolean has_pairs = self->layout == FK_WEIGHTS_IN_COLUMN_PAIRS;
  gsize pitch = count_row_floats (self) / (has_pairs ? 2 : 1), count = self->filter.out_count;
  g_autofree float *apart = has_pairs ? g_new (float, pitch * self->taps) : NULL;
  float *weights = find_part (content, self->floats_start);

  fk_filter_tabulate (&self->filter, firsts, apart ?: weights, pitch);
  pad_columns (self, firsts, find_part (content, self->padding_start), apart ?: weights, pitch);
  for (gsize k = 0; apart && k < (gsize) self->taps; k += 2) {
    for (gsize i = 0; i < count; i++) {
      weights[k * pitch + 2 * i] = apart[k * pitch + i];
      weights[k * pitch + 2 * i + 1] = apart[(k + 1) * pitch + i];
    }
  }
}

static void fill_rows (const FkSizedWeights *self, gint32 *firsts, guint8 *content)
{
  const FkFilter *f = &self->filter;
  gsize count = (gsize) f->out_count, pitch = count_row_floats (self);
  g_autofree float *by_tap = g_new (float, count * f->taps);

  fk_filter_tabulate (f, firsts, by_tap, count);
  gint bits = fk_weights_make_rows (by_tap, (guint) f->taps, (guint) count, (guint) pitch,
      find_part (content, self->floats_start),
      self->is_rounded ? find_part (content, self->halves_start) : NULL);
  *(float *) find_part (content, 0) = ldexpf (1, -bits);
}

/* A second tap that is only padding repeats the first, so that no other sample is fetched. */
static void fill_entries (const FkSizedWeights *self, gint32 *firsts, Entry *entries)
{
  const FkFilter *f = &self->filter;
  gsize count = (gsize) f->out_count;
  g_autofree float *by_tap = g_new0 (float, 2 * count);

  fk_filter_tabulate (f, firsts, by_tap, count);
  for (gsize i = 0; i < count; i++) {
    entries[i] = (Entry){ { (guint16) CLAMP (firsts[i], 0, f->in_count - 1),
                              (guint16) CLAMP (firsts[i] + f->taps - 1, 0, f->in_count - 1) },
      by_tap[count + i] };
  }
}

static void fill (gconstpointer table, gpointer data)
{
  const FkSizedWeights *self = table;
  g_autofree gint32 *firsts = g_new (gint32, self->filter.out_count);

  if (self->layout == FK_WEIGHTS_IN_ENTRIES) {
    fill_entries (self, firsts, data);
    return;
  }
  (self->layout == FK_WEIGHTS_IN_ROWS ? fill_rows : fill_columns) (self, firsts, data);
  guint16 *biased = (guint16 *) data + FIRSTS_START / sizeof *biased;
  for (gint32 i = 0; i < self->filter.out_count; i++)
    biased[i] = (guint16) (MAX (firsts[i], -FK_FIRST_TAP_BIAS) + FK_FIRST_TAP_BIAS);
}

static gint32 count_units (gint64 bytes)
{
  return (gint32) MIN (fk_ceil_div (bytes, UNIT), G_MAXINT32 / 4);
}

void fk_sized_weights_init (FkSizedWeights *self, const FkFilter *filter, FkWeightLayout layout,
    gint32 padded_taps, gboolean is_rounded)
{
  gboolean has_rows = layout == FK_WEIGHTS_IN_ROWS;
  gint64 count = filter->out_count, group = layout == FK_WEIGHTS_IN_COLUMN_PAIRS ? 2 : 1;

  *self = (FkSizedWeights){ { (gsize) count * sizeof (Entry), fill }, *filter, layout, padded_taps,
    .is_rounded = is_rounded };
  if (layout == FK_WEIGHTS_IN_ENTRIES)
    return;
  self->is_moved_inside = !has_rows && filter->is_cut && padded_taps <= filter->in_count;
  self->pitch = (gint32) fk_ceil_div (has_rows ? padded_taps : count * group, PITCH_FLOATS);

  gint64 n_weights = (gint64) count_row_floats (self) * (has_rows ? count : padded_taps / group);
  self->padding_start = count_units (FIRSTS_START + 2 * count);
  self->floats_start = self->padding_start + (has_rows ? 0 : count_units (count));
  self->halves_start = self->floats_start + count_units (4 * n_weights);
  self->table.bytes =
      (gsize) (self->halves_start + (is_rounded ? count_units (2 * n_weights) : 0)) * UNIT;
}

/* Returns: entry number @index of the part at *@start, where each has so many @bytes */
static FkValue read_part (FkLowering *lowering, const FkSizedWeights *self, const gint32 *start,
    FkValue index, guint bytes)
{
  FkBuilder *b = lowering->b;
  FkValue offset = fk_ir_iadd (b, fk_ir_affine (b, fk_size_get_count (lowering, start), UNIT, 0),
      fk_ir_affine (b, index, (gint32) bytes, 0));
  return fk_sized_table_read (lowering, &self->table, offset, bytes);
}

/* Returns: the place of weight @within in @row, with the row's alignment in plain sight */
static FkValue locate (
    FkLowering *lowering, const FkSizedWeights *self, FkValue row, FkValue within)
{
  FkBuilder *b = lowering->b;
  FkValue start = fk_ir_imul (b, row, fk_size_get_count (lowering, &self->pitch));
  return fk_ir_iadd (b, fk_ir_affine (b, start, PITCH_FLOATS, 0), within);
}

FkValue fk_sized_weights_read_first (FkLowering *lowering, const FkSizedWeights *self, FkValue i)
{
  return fk_sized_table_read (
      lowering, &self->table, fk_ir_affine (lowering->b, i, 2, FIRSTS_START), 2);
}

FkValue fk_sized_weights_read (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, FkValue k)
{
  FkBuilder *b = lowering->b;
  gint32 group = self->layout == FK_WEIGHTS_IN_COLUMN_PAIRS ? 2 : 1;
  FkValue index = self->layout == FK_WEIGHTS_IN_ROWS
      ? locate (lowering, self, i, k)
      : locate (lowering, self, fk_ir_floor_div (b, k, group),
            fk_ir_iadd (b, fk_ir_affine (b, i, group, 0), fk_ir_floor_mod (b, k, group)));
  return fk_ir_from_bits (b, read_part (lowering, self, &self->floats_start, index, 4));
}

FkValue fk_sized_weights_is_real (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, FkValue k)
{
  FkBuilder *b = lowering->b;

  if (self->layout == FK_WEIGHTS_IN_COLUMNS || self->layout == FK_WEIGHTS_IN_COLUMN_PAIRS)
    k = fk_ir_isub (b, k, read_part (lowering, self, &self->padding_start, i, 1));
  return fk_ir_both (b, fk_ir_ilt (b, fk_ir_int (b, -1), k),
      fk_ir_ilt (b, k, fk_size_get_count (lowering, &self->filter.taps)));
}

FkValue fk_sized_weights_read_halves (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, FkValue k)
{
  FkBuilder *b = lowering->b;
  FkValue row = fk_ir_imul (b, i, fk_size_get_count (lowering, &self->pitch));
  FkValue index =
      fk_ir_iadd (b, fk_ir_affine (b, row, PITCH_FLOATS / 2, 0), fk_ir_floor_div (b, k, 2));
  return read_part (lowering, self, &self->halves_start, index, 4);
}

FkValue fk_sized_weights_read_scale (FkLowering *lowering, const FkSizedWeights *self)
{
  FkBuilder *b = lowering->b;
  return fk_ir_from_bits (b, fk_sized_table_read (lowering, &self->table, fk_ir_int (b, 0), 4));
}

static FkValue read_in_entry (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, gsize offset, guint bytes)
{
  return fk_sized_table_read (lowering, &self->table,
      fk_ir_affine (lowering->b, i, sizeof (Entry), (gint32) offset), bytes);
}

FkTapPair fk_sized_weights_read_entry (FkLowering *lowering, const FkSizedWeights *self, FkValue i)
{
  FkBuilder *b = lowering->b;
  FkValue second =
      fk_ir_from_bits (b, read_in_entry (lowering, self, i, offsetof (Entry, second_weight), 4));
  FkTapPair pair = { .weights = { fk_ir_sub (b, fk_ir_float (b, 1), second), second } };

  for (gsize k = 0; k < 2; k++)
    pair.samples[k] = read_in_entry (lowering, self, i, k * sizeof (guint16), sizeof (guint16));
  return pair;
}
