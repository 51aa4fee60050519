/* Medians as networks of minima and maxima. Each row of a window is sorted once, for all the
 * windows above and below that have it, and two windows that lie one above the other rank the rows
 * that they share once (as in Adams, "Fast median filters using separable sorting networks", 2021).
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/median.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/extension.h"

#define MAX_SIDE 5

typedef struct {
  FkStage stage;
  gint32 side;
} Median;

/* Values in ascending order. */
typedef struct {
  gint32 count;
  FkValue v[MAX_SIDE * (MAX_SIDE - 1)];
} Sorted;

static Sorted take_alternate (const Sorted *list, gint32 first)
{
  Sorted half = { 0 };

  for (gint32 i = first; i < list->count; i += 2)
    half.v[half.count++] = list->v[i];
  return half;
}

/* Batcher's odd-even merge. The comparisons that only unused ranks need are dead code. */
static Sorted merge (FkBuilder *b, Sorted x, Sorted y)
{
  if (x.count == 0 || y.count == 0)
    return x.count ? x : y;
  if (x.count == 1 && y.count == 1)
    return (Sorted){ 2, { fk_ir_min (b, x.v[0], y.v[0]), fk_ir_max (b, x.v[0], y.v[0]) } };

  Sorted even = merge (b, take_alternate (&x, 0), take_alternate (&y, 0));
  Sorted odd = merge (b, take_alternate (&x, 1), take_alternate (&y, 1));
  Sorted all = { 1, { even.v[0] } };
  for (gint32 i = 0; all.count < x.count + y.count; i++) {
    if (i < odd.count && i + 1 < even.count) {
      all.v[all.count++] = fk_ir_min (b, odd.v[i], even.v[i + 1]);
      all.v[all.count++] = fk_ir_max (b, odd.v[i], even.v[i + 1]);
    } else {
      all.v[all.count++] = i < odd.count ? odd.v[i] : even.v[i + 1];
    }
  }
  return all;
}

/* Two neighbouring windows have all lines but one in common: the first window's from 1 on, and the
 * second's from 0 on. A window that has no such neighbour counts as a second one. */
typedef struct {
  gint32 shared, own; /* The first shared line, and the other one. */
} Lines;

static Lines find_lines (const FkBuilder *b, FkValue position, gint32 side, gboolean may_share)
{
  FkStrip strip = fk_strip_find (b, position, may_share ? 2 : 1);
  return strip.count == 2 && strip.phase == 0 ? (Lines){ 1, 0 } : (Lines){ 0, side - 1 };
}

/* Returns: the 2 or 4 lists from @lines on, merged two by two as the next windows do it too */
static Sorted merge_shared (FkBuilder *b, const Sorted *lines, gint32 count)
{
  Sorted pair = merge (b, lines[0], lines[1]);
  return count == 2 ? pair : merge (b, pair, merge (b, lines[2], lines[3]));
}

static FkValue get_middle (FkBuilder *b, FkValue x, FkValue y, FkValue z)
{
  return fk_ir_max (b, fk_ir_min (b, x, y), fk_ir_min (b, fk_ir_max (b, x, y), z));
}

/* The median of nine is the middle of the largest least, the middle middle and the least largest.
 */
static FkValue rank_three (FkBuilder *b, const Sorted shared[2], const Sorted *own)
{
  FkValue low = fk_ir_max (b, fk_ir_max (b, shared[0].v[0], shared[1].v[0]), own->v[0]);
  FkValue middle = get_middle (b, shared[0].v[1], shared[1].v[1], own->v[1]);
  FkValue high = fk_ir_min (b, fk_ir_min (b, shared[0].v[2], shared[1].v[2]), own->v[2]);
  return get_middle (b, low, middle, high);
}

/* The lowest 13 of 25 are some i of the own row and 13 - i of the others. Each such choice has a
 * largest sample, and the median is the least of those. */
static FkValue rank_five (FkBuilder *b, const Sorted shared[4], const Sorted *own)
{
  Sorted others = merge_shared (b, shared, 4);
  FkValue median = others.v[12];

  for (gint32 i = 1; i <= own->count; i++)
    median = fk_ir_min (b, median, fk_ir_max (b, others.v[12 - i], own->v[i - 1]));
  return median;
}

static FkPixel sample_median (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  gint32 side = ((const Median *) stage)->side;
  FkBuilder *b = lowering->b;
  /* Neighbours along a row are a CPU's lanes, which must all do the same. */
  Lines columns = find_lines (b, point.at[FK_AXIS_X], side, fk_stage_is_for_gpu (stage));
  Lines rows = find_lines (b, point.at[FK_AXIS_Y], side, TRUE);
  FkPixel pixel = { 0 };

  for (guint c = 0; c < stage->picture.channels; c++) {
    Sorted sorted[MAX_SIDE], samples[MAX_SIDE];

    for (gint32 y = 0; y < side; y++) {
      for (gint32 x = 0; x < side; x++) {
        FkPoint at = fk_point_move (b, fk_point_move (b, point, FK_AXIS_X, x), FK_AXIS_Y, y);
        samples[x] = (Sorted){ 1, { fk_stage_sample (lowering, stage->source, group, at).v[c] } };
      }
      sorted[y] =
          merge (b, merge_shared (b, &samples[columns.shared], side - 1), samples[columns.own]);
    }
    pixel.v[c] = (side == 3 ? rank_three : rank_five) (b, &sorted[rows.shared], &sorted[rows.own]);
  }
  return pixel;
}

FkStage *fk_stage_median (FkStage *source, gint32 side, const FkBorder *border)
{
  const gint32 size[] = { side, side };

  /* A network that is so long should start from plain loads, which pair up and stay narrow. */
  if (side == MAX_SIDE && source->work.cost > FK_CHEAP_SOURCE / 2)
    source = fk_stage_keep_step (source, side * side);
  FkExtension extension = fk_extension_open (source, size, border, INFINITY);
  Median *self = fk_stage_new_inner (
      fk_extension_trim (&extension, extension.stage), sizeof *self, sample_median, size);
  guint channels = source->picture.channels;

  self->side = side;
  fk_stage_count_window (&self->stage, size);
  self->stage.work.cost += (side == 3 ? 20 : 100) * channels;
  if (fk_stage_is_for_gpu (source))
    fk_stage_ask_for_cell (&self->stage, channels == 1 ? 8 : 4, side == 3 ? 8 : 4);
  else
    fk_stage_ask_for_cell (&self->stage, 0, 8);
  return fk_extension_close (&extension, &self->stage, 1);
}
