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
#define MOST_COARSE_ERROR (0.08 / 255)
/* Fields of so many bits are quicker to take apart than digits, but the first is coarser. */
static const guint field_bits[] = { 10, 11, 11 };
#define LEAST_FLOAT 0x1p-149
/* A smaller grid fits the cache in two words, which are quicker to take apart. */
#define FEWEST_COARSE_POINTS 24

typedef struct {
  const float *numbers;
  gsize points, count;
  gsize room; /* This counts the zeros after them too. */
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
  guint16 *codes = g_new0 (guint16, 4 * entries->room);
  for (guint c = 0; c < 3; c++) {
    grid.low[c] = range.low;
    grid.step[c] = step;
    for (gsize i = 0; i < entries->count; i++)
      codes[4 * i + c] = (guint16) lrint ((get_rest (entries, i, c, 0) - range.low) / step);
  }
  grid.words =
      fk_graph_keep_bytes (graph, g_bytes_new_take (codes, 4 * entries->room * sizeof *codes));
  return grid;
}

/* Most grids change colours by less than their whole range, so that change is what is coded.
 * Returns: the range of channel @c that is left */
static Range choose_slope (FkPackedGrid *grid, const Entries *entries, guint c)
{
  static const Range none = { INFINITY, -INFINITY };
  double slope = 1.0 / (double) (entries->points - 1);
  Range range = find_range (entries, c, 0, none), change = find_range (entries, c, slope, none);

  if (change.high - change.low >= range.high - range.low)
    return range;
  grid->slope[c] = slope;
  return change;
}

/* Fits codes from @first on, of which there are @count, to the @range of channel @c. Rounding takes
 * a code to one of so many @levels, and never past either end, where it would wrap.
 * Returns: whether those are fine enough */
static gboolean fit_channel (
    FkPackedGrid *grid, guint c, Range range, double first, double count, double levels)
{
  grid->step[c] = (range.high - range.low) / (1 - 2.01 / levels) / count;
  grid->low[c] = (range.low + range.high) / 2 - grid->step[c] * (first + count / 2);
  return grid->step[c] * count / levels / 2 <= MOST_COARSE_ERROR;
}

static double find_code (const FkPackedGrid *grid, const Entries *entries, gsize i, guint c)
{
  double rest = get_rest (entries, i, c, grid->slope[c]) - grid->low[c];
  return grid->step[c] > 0 ? rest / grid->step[c] : 0;
}

/* The channel with the least range takes the first field. The last one has the word's sign. */
static FkPackedGrid pack_in_fields (
    FkGraph *graph, const Entries *entries, FkPackedGrid grid, const Range ranges[3])
{
  guint first = 0, bits = 0;

  for (guint c = 1; c < 3; c++)
    first = ranges[c].high - ranges[c].low < ranges[first].high - ranges[first].low ? c : first;
  for (guint k = 0, c = first; k < 3; k++, c = (c + 1) % 3) {
    grid.bits[c] = bits += field_bits[k];
    if (!fit_channel (&grid, c, ranges[c], k == 2 ? -WORD_RANGE / 2 : 0, ldexp (1, (int) bits),
            1 << field_bits[k]))
      return (FkPackedGrid){ NULL };
  }

  gint32 *words = g_new0 (gint32, entries->room);
  for (gsize i = 0; i < entries->count; i++) {
    double word = 0;
    for (guint k = 0, c = first; k < 3; k++, c = (c + 1) % 3) {
      double unit = ldexp (1, (int) (grid.bits[c] - field_bits[k]));
      word += unit *
          fmax (
              nearbyint ((find_code (&grid, entries, i, c) - word) / unit), k < 2 ? 0 : -INFINITY);
    }
    words[i] = (gint32) word;
  }
  grid.words = fk_graph_keep_bytes (graph, g_bytes_new_take (words, entries->room * sizeof *words));
  return grid;
}

static FkPackedGrid pack_in_digits (
    FkGraph *graph, const Entries *entries, FkPackedGrid grid, const Range ranges[3])
{
  for (guint c = 0; c < 3; c++)
    if (!fit_channel (&grid, c, ranges[c], -WORD_RANGE / 2, WORD_RANGE, BASE))
      return grid;

  gint32 *words = g_new0 (gint32, entries->room);
  for (gsize i = 0; i < entries->count; i++) {
    double fraction = 0;
    for (guint c = 3; c-- > 0;) {
      double wanted = find_code (&grid, entries, i, c) / WORD_RANGE;
      fraction = c == 2 ? wanted : (nearbyint (wanted * BASE - fraction) + fraction) / BASE;
    }
    words[i] = (gint32) llrint (fraction * WORD_RANGE);
  }
  grid.words = fk_graph_keep_bytes (graph, g_bytes_new_take (words, entries->room * sizeof *words));
  return grid;
}

static FkPackedGrid pack_in_one_word (FkGraph *graph, const Entries *entries)
{
  FkPackedGrid grid = { .entry_words = 1 };
  Range ranges[3];

  for (guint c = 0; c < 3; c++)
    ranges[c] = choose_slope (&grid, entries, c);

  FkPackedGrid fields = pack_in_fields (graph, entries, grid, ranges);
  return fields.words ? fields : pack_in_digits (graph, entries, grid, ranges);
}

FkPackedGrid fk_packed_grid_new (
    FkGraph *graph, const FkCube *cube, gboolean may_be_coarse, gboolean has_whole_weights)
{
  gsize points = cube->grid.points;
  const Entries entries = { (const float *) (gconstpointer) cube->entries->data +
        (gsize) cube->grid.first * FK_CUBE_ENTRY_FLOATS,
    points, points * points * points, ((points + 1) * points + 1) * points + 1 };
  FkPackedGrid grid = { NULL };

  if (may_be_coarse && points >= FEWEST_COARSE_POINTS)
    grid = pack_in_one_word (graph, &entries);
  /* They save a conversion and change no result. They need a known GPU: a CPU may be slow with
   * them, and a user's build of exported code may flush them, which would lose two channels. */
  grid.has_dot_products = graph->schedule.target == FK_TARGET_GPU;
  grid.has_denormals = has_whole_weights && graph->schedule.limits.n_multiprocessors > 0;
  return grid.words ? grid : pack_in_halves (graph, &entries);
}

static gboolean is_denormal (const FkPackedGrid *grid, guint c)
{
  return grid->has_denormals && grid->bits[c] > 0 && grid->bits[c] < 32;
}

FkValue fk_packed_grid_read (FkLowering *lowering, const FkPackedGrid *grid, FkValue place, guint c)
{
  static const gint32 factors[] = { 1, BASE, BASE * BASE };
  FkBuilder *b = lowering->b;
  FkTable table =
      fk_tables_add_data (lowering->tables, grid->words, FK_IR_F32, 4, grid->entry_words);
  guint start = table.offset_bytes + 4 * (c / 2 % grid->entry_words);
  FkValue column = fk_ir_affine (
      b, place, (gint32) (4 * grid->entry_words / fk_packed_grid_get_unit (grid)), (gint32) start);
  FkValue word = fk_ir_load (b, FK_SLOT_TABLES, fk_ir_int (b, 0), column, 4);

  if (grid->bits[c] > 0) {
    FkValue code = grid->bits[c] < 32 ? fk_ir_field (b, word, 0, grid->bits[c]) : word;
    return is_denormal (grid, c) ? fk_ir_from_bits (b, code) : fk_ir_to_float (b, code);
  }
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
  return fk_ir_fma (b, sum->codes,
      fk_ir_float (b, factor / sum->total / (is_denormal (grid, c) ? LEAST_FLOAT : 1)), base);
}
