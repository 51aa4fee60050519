/* Packs a grid's three channels into two words, or into one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/packed-grid.h"

#include <math.h>

/* A grid that spans more whites would lose too much in 16 bits. */
#define MOST_SPAN 4
/* A code under these bits is the float 2^23 + code. The bias cancels, since the total of the
 * weights is known. */
#define CODE_BIAS_BITS 0x4b000000
#define CODE_BIAS 0x1p23

/* One word is a signed fraction with three digits in this base, whose cube is just below 2^32.
 * Multiplying by the base drops the first digit, and the later ones serve as a code's fine part. */
#define BASE 1625
#define WORD_RANGE 0x1p32
/* Rounding must not take a code past either end, where it would wrap. */
#define USED_SHARE (1 - 1.01 / BASE)
#define MOST_COARSE_ERROR (0.08 / 255)
/* A smaller grid fits the cache in two words, which are quicker to take apart. */
#define FEWEST_COARSE_POINTS 24

typedef struct {
  const float *numbers;
  gsize points, count;
} Entries;

/* Returns: channel @c of entry @i, less @slope for each point along that channel's axis */
static double get_rest (const Entries *entries, gsize i, guint c, double slope)
{
  const gsize steps[] = { 1, entries->points, entries->points * entries->points };
  return entries->numbers[i * FK_CUBE_ENTRY_FLOATS + c] -
      slope * (double) (i / steps[c] % entries->points);
}

typedef struct {
  double low, high;
} Range;

static Range find_range (const Entries *entries, guint c, double slope, Range range)
{
  for (gsize i = 0; i < entries->count; i++) {
    double rest = get_rest (entries, i, c, slope);
    range = (Range){ fmin (range.low, rest), fmax (range.high, rest) };
  }
  return range;
}

static FkPackedGrid pack_in_halves (FkGraph *graph, const Entries *entries)
{
  FkPackedGrid grid = { .entry_words = 2 };
  Range range = { 0, 1 };

  for (guint c = 0; c < 3; c++)
    range = find_range (entries, c, 0, range);
  if (range.high - range.low > MOST_SPAN)
    return grid;

  double step = (range.high - range.low) / G_MAXUINT16;
  guint16 *codes = g_new0 (guint16, 4 * entries->count);
  for (guint c = 0; c < 3; c++) {
    grid.low[c] = range.low;
    grid.step[c] = step;
    for (gsize i = 0; i < entries->count; i++)
      codes[4 * i + c] = (guint16) lrint ((get_rest (entries, i, c, 0) - range.low) / step);
  }
  grid.words =
      fk_graph_keep_bytes (graph, g_bytes_new_take (codes, 4 * entries->count * sizeof *codes));
  return grid;
}

/* Most grids change colours by less than their whole range, so that change is what is coded.
 * Returns: whether the codes of channel @c are fine enough */
static gboolean fit_channel (FkPackedGrid *grid, const Entries *entries, guint c)
{
  static const Range none = { INFINITY, -INFINITY };
  double slope = 1.0 / (double) (entries->points - 1);
  Range range = find_range (entries, c, 0, none), change = find_range (entries, c, slope, none);

  if (change.high - change.low < range.high - range.low) {
    range = change;
    grid->slope[c] = slope;
  }
  grid->low[c] = (range.low + range.high) / 2;
  grid->step[c] = (range.high - range.low) / USED_SHARE / WORD_RANGE;
  return grid->step[c] * WORD_RANGE / BASE / 2 <= MOST_COARSE_ERROR;
}

static FkPackedGrid pack_in_digits (FkGraph *graph, const Entries *entries)
{
  FkPackedGrid grid = { .entry_words = 1 };

  for (guint c = 0; c < 3; c++)
    if (!fit_channel (&grid, entries, c))
      return grid;

  gint32 *words = g_new (gint32, entries->count);
  for (gsize i = 0; i < entries->count; i++) {
    double fraction = 0;
    for (guint c = 3; c-- > 0;) {
      double rest = get_rest (entries, i, c, grid.slope[c]) - grid.low[c];
      double wanted = grid.step[c] > 0 ? rest / grid.step[c] / WORD_RANGE : 0;
      fraction = c == 2 ? wanted : (nearbyint (wanted * BASE - fraction) + fraction) / BASE;
    }
    words[i] = (gint32) llrint (fraction * WORD_RANGE);
  }
  grid.words =
      fk_graph_keep_bytes (graph, g_bytes_new_take (words, entries->count * sizeof *words));
  return grid;
}

FkPackedGrid fk_packed_grid_new (FkGraph *graph, const FkCube *cube, gboolean may_be_coarse)
{
  gsize points = cube->grid.points;
  const Entries entries = { (const float *) (gconstpointer) cube->entries->data +
        (gsize) cube->grid.first * FK_CUBE_ENTRY_FLOATS,
    points, points * points * points };
  FkPackedGrid grid = { NULL };

  if (may_be_coarse && points >= FEWEST_COARSE_POINTS)
    grid = pack_in_digits (graph, &entries);
  return grid.words ? grid : pack_in_halves (graph, &entries);
}

FkValue fk_packed_grid_read (FkLowering *lowering, const FkPackedGrid *grid, FkValue index, guint c)
{
  static const gint32 factors[] = { 1, BASE, BASE * BASE };
  FkBuilder *b = lowering->b;
  FkTable table =
      fk_tables_add_data (lowering->tables, grid->words, FK_IR_F32, 4, grid->entry_words);
  FkValue place = fk_ir_int (b, (gint32) (c / 2 % grid->entry_words));
  FkValue word = fk_ir_to_bits (b, fk_table_read (b, &table, place, index));

  if (grid->entry_words == 1)
    return fk_ir_to_float (b, fk_ir_affine (b, word, factors[c], 0));
  return fk_ir_from_bits (
      b, fk_ir_affine (b, fk_ir_field (b, word, c % 2 * 16, 16), 1, CODE_BIAS_BITS));
}

FkValue fk_packed_grid_decode (
    FkBuilder *b, const FkPackedGrid *grid, guint c, const FkGridSum *sum, double white)
{
  float factor = (float) (grid->step[c] * white);
  FkValue base = fk_ir_float (b,
      (grid->low[c] - grid->slope[c] * sum->lift) * white -
          (grid->entry_words == 2 ? CODE_BIAS * factor : 0));

  if (grid->slope[c] != 0)
    base = fk_ir_fma (b, sum->place, fk_ir_float (b, grid->slope[c] * white), base);
  return fk_ir_fma (b, sum->codes, fk_ir_float (b, factor / sum->total), base);
}
