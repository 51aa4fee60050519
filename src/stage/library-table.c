/* Pads, moves and packs a library's weights.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/library-table.h"

#include <string.h>

#include "ir/integers.h"

/* Floats beyond an edge are all zero, so they too can be added as integers. */
static void fold_inside (const FkLibraryTable *self, gint32 *first, FkWeight *column, gsize pitch)
{
  gint32 moved = CLAMP (*first, 0, self->filter.in - self->taps), shift = *first - moved;

  /* The weights are taken in the order in which none lands on one that has yet to move. */
  for (gint32 n = 0; shift != 0 && n < self->taps; n++) {
    gint32 k = shift < 0 ? n : self->taps - 1 - n, weight = column[k * pitch].whole;
    column[k * pitch].whole = 0;
    column[CLAMP (k + shift, 0, self->taps - 1) * pitch].whole += weight;
  }
  *first = moved;
}

static inline guint32 join_halves (gint32 low, gint32 high)
{
  return ((guint32) low & 0xffff) | (guint32) high << 16;
}

static void pack_pair (
    FkPacking packing, const FkWeight *restrict pair, guint32 *restrict words, gsize pitch)
{
  for (gsize i = 0; packing == FK_PACKING_HALVES && i < pitch; i++)
    words[i] = join_halves (pair[i].whole, pair[pitch + i].whole);
  for (gsize i = 0; packing == FK_PACKING_SPLIT && i < pitch; i++) {
    words[i] = join_halves (pair[i].whole >> 8, pair[pitch + i].whole >> 8);
    words[pitch + i] = join_halves (pair[i].whole & 0xff, pair[pitch + i].whole & 0xff);
  }
}

static gint32 count_rows_of_weights (const FkLibraryTable *self)
{
  return self->packing == FK_PACKING_HALVES || self->taps == 1 ? self->taps / 2 : self->taps;
}

static void fill (gconstpointer table, gpointer content)
{
  const FkLibraryTable *self = table;
  gsize pitch = (gsize) self->row_units * FK_WEIGHT_LANES;
  guint16 *biased_firsts = (guint16 *) content + FK_LIBRARY_HEADER_BYTES / 2;
  guint32 *words = (guint32 *) content + FK_LIBRARY_HEADER_BYTES / 4 + pitch;
  g_autofree FkWeight *weights = g_new0 (FkWeight, pitch * self->taps);
  g_autofree gint32 *firsts = g_new (gint32, pitch);

  memset (content, 0, FK_LIBRARY_HEADER_BYTES + pitch * sizeof *firsts);
  *(gint32 *) content = fk_library_filter_tabulate (&self->filter, firsts, weights, pitch);
  for (gint32 i = 0; self->is_inside && i < self->filter.out && firsts[i] < 0; i++)
    fold_inside (self, &firsts[i], weights + i, pitch);
  for (gint32 i = self->filter.out;
       self->is_inside && i-- > 0 && firsts[i] + self->taps >= self->filter.in;)
    fold_inside (self, &firsts[i], weights + i, pitch);
  for (gsize i = (gsize) self->filter.out; i < pitch; i++)
    firsts[i] = firsts[i - 1];
  for (gsize i = 0; i < pitch; i++)
    biased_firsts[i] = (guint16) (firsts[i] + FK_LIBRARY_FIRST_BIAS);

  if (self->packing == FK_PACKING_WORDS)
    memcpy (words, weights, count_rows_of_weights (self) * pitch * sizeof *words);
  for (gint32 k = 0; self->packing != FK_PACKING_WORDS && k < self->taps; k += 2) {
    gint32 row = self->packing == FK_PACKING_HALVES ? k / 2 : k;
    pack_pair (self->packing, weights + k * pitch, words + row * pitch, pitch);
  }
}

void fk_library_table_init (FkLibraryTable *self, const FkLibraryFilter *filter, FkPacking packing,
    gint32 multiple, gboolean may_fold)
{
  gint32 taps = (gint32) fk_ceil_div (fk_library_filter_count_taps (filter), multiple) * multiple;

  *self = (FkLibraryTable){ .table.fill = fill,
    .filter = *filter,
    .packing = packing,
    .taps = taps,
    .row_units = (gint32) fk_ceil_div (filter->out, FK_WEIGHT_LANES),
    .is_inside = may_fold && taps <= filter->in };
  self->table.bytes = FK_LIBRARY_HEADER_BYTES +
      (gsize) (1 + count_rows_of_weights (self)) * self->row_units * FK_WEIGHT_LANES * 4;
}
