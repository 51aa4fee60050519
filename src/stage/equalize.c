/* Makes tables of cumulative histograms, and looks each pixel's luma up in them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/equalize.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/histogram.h"
#include "stage/scratch.h"
#include "stage/sizes.h"

/* Three levels of totals serve 65,536 bins. */
#define MOST_DEPTH 3
#define GROUP_BITS 4
G_STATIC_ASSERT (FK_GROUPED_BINS == 1 << GROUP_BITS);

/* OpenCV's weights of luma in YCrCb. A steep table would show it if another luma were a level off.
 */
static const double luma_weights[] = { 4899 / 16384.0, 9617 / 16384.0, 1868 / 16384.0 };

typedef struct {
  FkStage *source;
  FkLevels levels;
  gint32 top; /* White has this level. */
  gboolean has_tiles;
  gint32 tiles[2], tile_size[2];
  double tiles_per_pixel[2];
  FkScalar clip;
  FkScalar limit;        /* This lowers to the most that a bin counts for. */
  gint32 limit_parts[2]; /* For a constant clip, these are its lower 15 bits and the others. */
  FkWordGrid *counts, *totals[MOST_DEPTH], *table;
  guint depth;
} Equalizer;

typedef struct {
  FkWordGrid grid;
  const Equalizer *equalizer;
} Table;

typedef struct {
  FkStage stage;
  const Equalizer *equalizer;
} Equalized;

static gboolean is_rgb (const FkPicture *picture)
{
  return picture->space != FK_SPACE_YUV && picture->channels >= 3;
}

static FkValue find_level (FkBuilder *b, const Equalizer *self, const FkPixel *pixel)
{
  double unit = self->top / self->levels.full;

  if (!is_rgb (&self->source->picture)) {
    FkValue place = fk_ir_mul (b, pixel->v[0], fk_ir_float (b, unit));
    return fk_ir_imin (
        b, fk_ir_to_unsigned (b, place, self->levels.bits), fk_ir_int (b, self->top));
  }
  /* Half a step of the weights makes ties round up. */
  FkValue place = fk_ir_float (b, 0.5 / 16384);
  for (guint c = 0; c < 3; c++)
    place = fk_ir_fma (b, pixel->v[c], fk_ir_float (b, luma_weights[c] * unit), place);
  return fk_ir_to_unsigned (b, place, self->levels.bits);
}

static void vote (FkLowering *lowering, gconstpointer data, FkPoint point, FkVote votes[4])
{
  const Equalizer *self = data;
  FkPixel pixel = fk_stage_sample (lowering, self->source, FK_GROUP_MAIN, point);

  votes[0] = (FkVote){ find_level (lowering->b, self, &pixel), fk_ir_bool (lowering->b, TRUE) };
}

static FkValue count_tile_pixels (FkLowering *lowering, const Equalizer *self)
{
  FkValue width = fk_size_get_count (lowering, &self->tile_size[FK_AXIS_X]);
  return fk_ir_imul (lowering->b, width, fk_size_get_count (lowering, &self->tile_size[FK_AXIS_Y]));
}

static FkValue lower_limit (FkLowering *lowering, const FkScalar *scalar)
{
  const Equalizer *self = scalar->data;
  FkBuilder *b = lowering->b;

  if (!self->clip.lower) {
    FkValue low = fk_size_get_count (lowering, &self->limit_parts[0]);
    return fk_ir_deposit (b, low, fk_size_get_count (lowering, &self->limit_parts[1]), 15);
  }
  FkValue n_pixels = count_tile_pixels (lowering, self),
          clip = fk_scalar_lower (lowering, &self->clip);
  FkValue mean = fk_ir_mul (
      b, fk_ir_to_float (b, n_pixels), fk_ir_float (b, ldexp (1, -(int) self->levels.bits)));
  FkValue limit = fk_ir_to_int (b, fk_ir_floor (b, fk_ir_mul (b, mean, clip)));
  return fk_ir_select (
      b, fk_ir_lt (b, fk_ir_float (b, 0), clip), fk_ir_imax (b, limit, fk_ir_int (b, 1)), n_pixels);
}

/* What the totals say of a group of bins, and of the histogram that it belongs to. */
typedef struct {
  FkValue before, total, first;
} Summary;

/* At each level, the totals that count are those before the group's own among their siblings. */
static Summary summarise (FkLowering *lowering, const Equalizer *self, FkPoint group)
{
  FkBuilder *b = lowering->b;
  FkValue zero = fk_ir_int (b, 0);
  Summary summary = { zero };

  for (guint level = 0; level < self->depth; level++) {
    gint32 siblings = 1 << MIN (self->levels.bits - GROUP_BITS * (level + 1), GROUP_BITS);
    FkValue index = fk_ir_floor_div (b, group.at[FK_AXIS_X], 1 << GROUP_BITS * level);
    FkValue parent = fk_ir_floor_div (b, index, siblings),
            own = fk_ir_floor_mod (b, index, siblings);
    FkPoint at = group;

    summary.total = summary.first = zero;
    for (gint32 i = siblings; i-- > 0;) {
      at.at[FK_AXIS_X] = fk_ir_affine (b, parent, siblings, i);
      FkValue count = fk_word_grid_read (lowering, self->totals[level], at, FK_TOTAL_COUNT);
      FkValue first = fk_word_grid_read (lowering, self->totals[level], at, FK_TOTAL_FIRST);
      FkValue is_before = fk_ir_ilt (b, fk_ir_int (b, i), own);
      summary.before = fk_ir_iadd (b, summary.before, fk_ir_select (b, is_before, count, zero));
      summary.total = fk_ir_iadd (b, summary.total, count);
      summary.first = fk_ir_select (b, fk_ir_ieq (b, first, zero), summary.first, first);
    }
  }
  return summary;
}

/* Returns: the level of word @i of the table's point @group */
static FkValue get_level (FkBuilder *b, const Equalizer *self, FkPoint group, guint i)
{
  FkValue own = fk_ir_floor_mod (b, group.at[FK_AXIS_X], 1 << (self->levels.bits - GROUP_BITS));
  return fk_ir_affine (b, own, FK_GROUPED_BINS, (gint32) i);
}

/* Returns: the factor that takes the count @full to the top level */
static FkValue find_scale (FkBuilder *b, const Equalizer *self, FkValue full)
{
  return fk_ir_div (b, fk_ir_float (b, self->top), fk_ir_to_float (b, full));
}

/* The darkest level that occurs becomes black. A flat picture stays as it is. */
static void fill_table (FkLowering *lowering, FkWordGrid *grid, FkPoint group, FkValue *words)
{
  const Equalizer *self = ((const Table *) grid)->equalizer;
  FkBuilder *b = lowering->b;
  Summary summary = summarise (lowering, self, group);
  FkValue is_flat = fk_ir_ieq (b, summary.total, summary.first);
  FkValue scale = find_scale (b, self, fk_ir_isub (b, summary.total, summary.first));
  FkValue sum = fk_ir_isub (b, summary.before, summary.first);

  for (guint i = 0; i < FK_GROUPED_BINS; i++) {
    sum = fk_ir_iadd (b, sum, fk_word_grid_read (lowering, self->counts, group, i));
    FkValue level =
        fk_ir_to_unsigned (b, fk_ir_mul (b, fk_ir_to_float (b, sum), scale), self->levels.bits);
    words[i] = fk_ir_select (b, is_flat, get_level (b, self, group, i), level);
  }
}

/* Returns: @x / @divisor rounded down, for an @x below 2^17 */
static FkValue divide_down (FkBuilder *b, FkValue x, FkValue divisor)
{
  FkValue centre = fk_ir_add (b, fk_ir_to_float (b, x), fk_ir_float (b, 0.5));
  FkValue unit = fk_ir_div (b, fk_ir_float (b, 1), fk_ir_to_float (b, divisor));
  return fk_ir_to_int (b, fk_ir_floor (b, fk_ir_mul (b, centre, unit)));
}

/* What the limit has cut off is dealt out evenly, and its remainder to bins at equal steps. */
static void fill_tile_table (FkLowering *lowering, FkWordGrid *grid, FkPoint group, FkValue *words)
{
  const Equalizer *self = ((const Table *) grid)->equalizer;
  FkBuilder *b = lowering->b;
  gint32 n_bins = 1 << self->levels.bits;
  Summary summary = summarise (lowering, self, group);
  FkValue n_pixels = count_tile_pixels (lowering, self), scale = find_scale (b, self, n_pixels);
  FkValue excess = fk_ir_isub (b, n_pixels, summary.total), sum = summary.before;
  FkValue share = fk_ir_floor_div (b, excess, n_bins), rest = fk_ir_floor_mod (b, excess, n_bins);
  FkValue step = divide_down (b, fk_ir_int (b, n_bins), fk_ir_imax (b, rest, fk_ir_int (b, 1)));

  for (guint i = 0; i < FK_GROUPED_BINS; i++) {
    FkValue level = get_level (b, self, group, i);
    FkValue count = fk_word_grid_read (lowering, self->counts, group, i);
    sum = fk_ir_iadd (b, sum, fk_ir_imin (b, count, fk_scalar_lower (lowering, &self->limit)));
    FkValue dealt = fk_ir_imin (b, fk_ir_affine (b, divide_down (b, level, step), 1, 1), rest);
    dealt = fk_ir_iadd (b, dealt, fk_ir_imul (b, share, fk_ir_affine (b, level, 1, 1)));
    FkValue total = fk_ir_to_float (b, fk_ir_iadd (b, sum, dealt));
    words[i] = fk_ir_to_unsigned (b, fk_ir_mul (b, total, scale), self->levels.bits);
  }
}

/* Returns: the float that the table of @tile has for @level */
static FkValue look_up (FkLowering *lowering, const Equalizer *self, FkPoint tile, FkValue level)
{
  FkBuilder *b = lowering->b;
  FkValue first = fk_ir_affine (b, tile.at[FK_AXIS_X], 1 << self->levels.bits, 0);

  tile.at[FK_AXIS_X] = fk_ir_iadd (b, first, level);
  return fk_ir_to_float (b, fk_word_grid_look_up (lowering, self->table, tile));
}

/* The two tiles whose centres lie on either side of a pixel, and their weights. */
typedef struct {
  FkValue tiles[2], weights[2];
} Neighbours;

static Neighbours find_neighbours (
    FkLowering *lowering, const Equalizer *self, FkAxis axis, FkValue i)
{
  FkBuilder *b = lowering->b;
  FkValue scale = fk_size_get_float (lowering, &self->tiles_per_pixel[axis]);
  FkValue place = fk_ir_sub (b, fk_ir_mul (b, fk_ir_to_float (b, i), scale), fk_ir_float (b, 0.5));
  FkValue first = fk_ir_floor (b, place);
  Neighbours neighbours = { .weights[1] = fk_ir_sub (b, place, first) };

  neighbours.weights[0] = fk_ir_sub (b, fk_ir_float (b, 1), neighbours.weights[1]);
  for (gint32 k = 0; k < 2; k++) {
    neighbours.tiles[k] =
        fk_ir_iclamp (b, fk_ir_affine (b, fk_ir_to_int (b, first), 1, k), 0, self->tiles[axis] - 1);
  }
  return neighbours;
}

static FkValue blend (FkBuilder *b, const Neighbours *neighbours, const FkValue values[2])
{
  FkValue first = fk_ir_mul (b, values[0], neighbours->weights[0]);
  return fk_ir_add (b, first, fk_ir_mul (b, values[1], neighbours->weights[1]));
}

static FkValue blend_tables (
    FkLowering *lowering, const Equalizer *self, FkPoint point, FkValue level)
{
  FkBuilder *b = lowering->b;
  Neighbours across = find_neighbours (lowering, self, FK_AXIS_X, point.at[FK_AXIS_X]);
  Neighbours down = find_neighbours (lowering, self, FK_AXIS_Y, point.at[FK_AXIS_Y]);
  FkValue rows[2], corners[2];

  for (guint y = 0; y < 2; y++) {
    for (guint x = 0; x < 2; x++) {
      const FkPoint tile = { { across.tiles[x], down.tiles[y], point.at[FK_AXIS_ITEM] } };
      corners[x] = look_up (lowering, self, tile, level);
    }
    rows[y] = blend (b, &across, corners);
  }
  return blend (b, &down, rows);
}

/* Adding the same to each channel of RGB leaves its chroma as it is. */
static FkPixel sample_equalized (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Equalizer *self = ((const Equalized *) stage)->equalizer;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  if (group != FK_GROUP_MAIN)
    return pixel;

  FkValue level = find_level (b, self, &pixel), zero = fk_ir_int (b, 0);
  FkValue result = self->has_tiles
      ? blend_tables (lowering, self, point, level)
      : look_up (lowering, self, (FkPoint){ { zero, zero, point.at[FK_AXIS_ITEM] } }, level);
  FkValue unit = fk_ir_float (b, self->levels.full / self->top);
  if (!is_rgb (&stage->picture)) {
    pixel.v[0] = stage->picture.space == FK_SPACE_YUV
        ? fk_ir_mul (b, result, unit)
        : fk_levels_get_sample (b, self->levels, result);
    return pixel;
  }
  if (self->has_tiles)
    result = fk_ir_to_float (b, fk_ir_to_unsigned (b, result, self->levels.bits));
  FkValue change = fk_ir_sub (b, result, fk_ir_to_float (b, level));
  for (guint c = 0; c < 3; c++)
    pixel.v[c] = fk_ir_clamp (b, fk_ir_fma (b, change, unit, pixel.v[c]), 0, self->levels.full);
  return pixel;
}

static Equalizer *new_equalizer (FkStage *source, FkLevels levels)
{
  Equalizer *self = fk_graph_alloc (source->graph, sizeof *self);

  self->source = fk_stage_share_twice (source);
  self->levels = levels;
  self->top = fk_levels_get_top (levels);
  if (source->picture.space == FK_SPACE_YUV)
    self->levels.full = source->picture.yuv.luma_span;
  for (FkAxis axis = 0; axis < 2; axis++) {
    self->tiles[axis] = 1;
    self->tile_size[axis] = source->picture.size[axis];
  }
  return self;
}

static FkStage *add_stages (Equalizer *self, FkWordsFunc *fill, guint cost)
{
  const FkHistogram histogram = { self->source, 8, vote, self, 1, 1 << self->levels.bits,
    { self->tiles[0], self->tiles[1] }, { self->tile_size[0], self->tile_size[1] } };

  self->counts = fk_histogram_count (&histogram);
  self->totals[0] = fk_histogram_add_up (self->counts, self->has_tiles ? &self->limit : NULL);
  for (self->depth = 1; self->levels.bits > GROUP_BITS * (self->depth + 1); self->depth++)
    self->totals[self->depth] = fk_totals_add_up (self->totals[self->depth - 1]);

  const FkPicture *groups = &self->counts->stage.picture;
  const gint32 size[] = { groups->size[FK_AXIS_X], groups->size[FK_AXIS_Y], groups->items };
  Table *table = fk_word_grid_new (self->source->graph, sizeof *table, fill, size, FK_GROUPED_BINS);
  table->equalizer = self;
  table->grid.word_bytes = self->levels.bits > 8 ? 2 : 1;
  table->grid.is_table = table->grid.is_whole = TRUE;
  table->grid.stage.work.cost = (16 + 6 * self->depth) * FK_GROUPED_BINS;
  table->grid.stage.work.slots += self->depth;
  self->table = &table->grid;

  Equalized *result = fk_stage_new (self->source, sizeof *result, sample_equalized,
      cost + (fk_stage_is_for_gpu (self->source) ? 0 : (guint) FK_CPU_COST_OF_GATHER));
  result->equalizer = self;
  result->stage.work.slots++;
  result->stage.picture.values.changes_colours = TRUE;
  result->stage.picture.yuv.is_resampled = FALSE;
  return &result->stage;
}

/* Only the order of the levels counts here, so limited range can keep its own codes as levels. */
FkStage *fk_stage_equalize (FkStage *source, FkLevels levels)
{
  Equalizer *self = new_equalizer (source, levels);

  if (source->picture.space == FK_SPACE_YUV && self->levels.full == 219 << (levels.bits - 8))
    self->top = (gint32) self->levels.full;
  return add_stages (self, fill_table, 12);
}

/* If the tiles divide only one side, OpenCV still adds a pixel to each tile along that one. */
FkStage *fk_stage_equalize_tiles (
    FkStage *source, FkLevels levels, FkScalar clip, const gint32 tiles[2])
{
  Equalizer *self = new_equalizer (source, levels);
  const gint32 *size = source->picture.size;
  gboolean is_padded = size[0] % tiles[0] != 0 || size[1] % tiles[1] != 0;

  for (FkAxis axis = 0; axis < 2; axis++) {
    self->tiles[axis] = tiles[axis];
    self->tile_size[axis] = size[axis] / tiles[axis] + is_padded;
    self->tiles_per_pixel[axis] = 1.0 / self->tile_size[axis];
  }
  double n_pixels = (double) self->tile_size[0] * self->tile_size[1];
  double limit = clip.value > 0 ? ldexp (clip.value * n_pixels, -(int) levels.bits) : n_pixels;
  self->limit_parts[0] = (gint32) CLAMP (limit, 1, n_pixels) & G_MAXINT16;
  self->limit_parts[1] = (gint32) CLAMP (limit, 1, n_pixels) >> 15;
  self->has_tiles = TRUE;
  self->clip = clip;
  self->limit = (FkScalar){ .lower = lower_limit, .data = self };
  return add_stages (self, fill_tile_table, 40);
}
