/* Reduces patches of pixels to partial results, and folds those down and across until one is left.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/reduce.h"

#include <math.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/sizes.h"

/* These decide bytes. A patch has a word of each row of bytes, which suits a GPU's thread and a
 * CPU's lane alike. */
#define PATCH_WIDTH 4
#define PATCH_HEIGHT 8
#define PATCH_PIXELS (PATCH_WIDTH * PATCH_HEIGHT)
#define FOLDED_ROWS 8
#define FOLDED_COLUMNS 16
/* The square of a larger pivot would overflow. */
#define LARGEST_PIVOT 1e18
/* A smaller share of the sum of squares is what rounding leaves of a flat picture. */
#define LEAST_VARIANCE_SHARE 0x1p-42

/* What a partial result holds for a term. The first two are pairs, and take two words each. */
typedef enum {
  PART_SUM,
  PART_SQUARES,
  PART_MINIMUM,
  PART_MAXIMUM,
  N_PARTS,
} Part;

#define MOST_TERM_WORDS 6

/* Every term has room for the parts that any has, so that one body can fold whichever. */
typedef struct {
  FkReduction reduction;
  guint statistics; /* This has a bit for each that any term wants. */
  guint term_words;
  guint offsets[N_PARTS]; /* Each part starts at this word of a term. */
  guint patch_cost;       /* A pixel costs so much. */
} Layout;

static gboolean needs_part (guint statistics, Part part)
{
  static const guint8 users[N_PARTS] = {
    [PART_SUM] = 1 << FK_STATISTIC_MEAN | 1 << FK_STATISTIC_STD | 1 << FK_STATISTIC_SUM,
    [PART_SQUARES] = 1 << FK_STATISTIC_STD,
    [PART_MINIMUM] = 1 << FK_STATISTIC_MINIMUM,
    [PART_MAXIMUM] = 1 << FK_STATISTIC_MAXIMUM,
  };
  return (statistics & users[part]) != 0;
}

#define FOR_EACH_PART(part, statistics)       \
  for (Part part = 0; part < N_PARTS; part++) \
    if (needs_part (statistics, part))

/* A point of the patches has the words of all terms. A fold has a row of points for each term of
 * each of its rows, since one thread would take long over them all. */
typedef struct Level {
  FkWordGrid grid;
  const Layout *layout;
  gint32 size[2];
  struct Level *below; /* A fold reads this. */
  FkAxis axis;
  gint32 fan_in; /* This is zero if the fold takes the whole axis. */
} Level;

/* A number with twice a float's precision, which is the sum of the two. */
typedef struct {
  FkValue high, low;
} Pair;

static FkValue negate (FkBuilder *b, FkValue x)
{
  return fk_ir_mul (b, x, fk_ir_float (b, -1));
}

/* This is Knuth's two-sum. */
static Pair add_exactly (FkBuilder *b, FkValue x, FkValue y)
{
  FkValue sum = fk_ir_add (b, x, y), from_y = fk_ir_sub (b, sum, x);
  FkValue rest_of_x = fk_ir_sub (b, x, fk_ir_sub (b, sum, from_y));
  return (Pair){ sum, fk_ir_add (b, rest_of_x, fk_ir_sub (b, y, from_y)) };
}

static Pair multiply_exactly (FkBuilder *b, FkValue x, FkValue y)
{
  FkValue product = fk_ir_mul (b, x, y);
  return (Pair){ product, fk_ir_fma (b, x, y, negate (b, product)) };
}

static Pair add_float (FkBuilder *b, Pair x, FkValue y)
{
  Pair sum = add_exactly (b, x.high, y);
  return (Pair){ sum.high, fk_ir_add (b, sum.low, x.low) };
}

static Pair get_pair (const FkValue *words)
{
  return (Pair){ words[0], words[1] };
}

static void set_pair (FkValue *words, Pair pair)
{
  words[0] = pair.high;
  words[1] = pair.low;
}

/* Fills the @words of @n_terms. */
static void set_neutral (FkBuilder *b, const Layout *layout, guint n_terms, FkValue *words)
{
  for (guint term = 0; term < n_terms; term++) {
    FOR_EACH_PART (part, layout->statistics) {
      if (part < PART_MINIMUM)
        *words++ = fk_ir_float (b, 0);
      *words++ = fk_ir_float (b,
          part == PART_MINIMUM       ? INFINITY
              : part == PART_MAXIMUM ? -INFINITY
                                     : 0);
    }
  }
}

/* The total is the second operand, so that it skips NaN. */
static FkValue take_extreme (FkBuilder *b, Part part, FkValue value, FkValue total)
{
  return part == PART_MINIMUM ? fk_ir_min (b, value, total) : fk_ir_max (b, value, total);
}

/* A patch adds up its terms less those of its first pixel. So a flat picture has its own value as
 * its mean, and a large mean costs the deviation no precision. */
typedef struct {
  FkLowering *lowering;
  const Layout *layout;
  FkValue size[2];
  FkValue pivots[FK_MAX_TERMS];
  gboolean is_inside_row; /* All of its columns lie inside the picture. */
} Patch;

/* A pixel outside the picture adds nothing to a sum. It stands for one of the patch that is inside,
 * which does an extreme no harm. */
static void add_pixel (const Patch *patch, FkPoint point, FkValue *totals)
{
  const Layout *layout = patch->layout;
  FkBuilder *b = patch->lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE), terms[FK_MAX_TERMS];

  for (FkAxis axis = patch->is_inside_row ? FK_AXIS_Y : FK_AXIS_X; axis < 2; axis++) {
    is_inside = fk_ir_both (b, is_inside, fk_ir_ilt (b, point.at[axis], patch->size[axis]));
    point.at[axis] = fk_ir_confine (b, point.at[axis], patch->size[axis]);
  }
  layout->reduction.lower (patch->lowering, layout->reduction.data, point, terms);
  for (guint term = 0; term < layout->reduction.n_terms; term++, totals += layout->term_words) {
    FkValue change = fk_ir_sub (b, terms[term], patch->pivots[term]);
    change = fk_ir_select (b, is_inside, change, fk_ir_float (b, 0));
    FOR_EACH_PART (part, layout->reduction.wanted[term]) {
      FkValue *total = &totals[layout->offsets[part]];
      *total = part == PART_SUM  ? fk_ir_add (b, change, *total)
          : part == PART_SQUARES ? fk_ir_fma (b, change, change, *total)
                                 : take_extreme (b, part, terms[term], *total);
    }
  }
}

/* Adds run number @run of the patch at @at, whose pixels go row by row in runs of @length. */
static void add_run (const Patch *patch, FkPoint at, FkValue run, gint32 length, FkValue *totals)
{
  FkBuilder *b = patch->lowering->b;
  gint32 rows = MAX (length / PATCH_WIDTH, 1), runs_in_row = MAX (PATCH_WIDTH / length, 1);
  FkValue left = fk_ir_iadd (
      b, fk_ir_affine (b, at.at[FK_AXIS_X], PATCH_WIDTH, 0), fk_ir_floor_mod (b, run, runs_in_row));
  FkValue band = fk_ir_iadd (b, fk_ir_affine (b, at.at[FK_AXIS_Y], PATCH_HEIGHT / rows, 0),
      fk_ir_floor_div (b, run, runs_in_row));

  for (gint32 i = 0; i < length; i++) {
    at.at[FK_AXIS_X] = fk_ir_affine (b, left, 1, i % PATCH_WIDTH);
    at.at[FK_AXIS_Y] = fk_ir_affine (b, band, rows, i / PATCH_WIDTH);
    add_pixel (patch, at, totals);
  }
}

/* Returns: how many pixels an iteration takes. Two rows share their chroma. */
static gint32 choose_run (const Patch *patch)
{
  const FkReduction *reduction = &patch->layout->reduction;
  guint cost = patch->layout->patch_cost;
  gboolean unrolls = patch->is_inside_row && !patch->lowering->prefers_loops &&
      cost * PATCH_PIXELS <= FK_COSTLIEST_UNROLLED_PATCH;

  if (!fk_choose (reduction->domain->graph->schedule.loops, !unrolls) && cost <= FK_LONG_BODY / 8)
    return PATCH_PIXELS;
  return cost * 2 * PATCH_WIDTH <= FK_TAPS_BUDGET ? 2 * PATCH_WIDTH : 1;
}

static void choose_pivots (Patch *patch, FkPoint corner)
{
  const FkReduction *reduction = &patch->layout->reduction;
  FkBuilder *b = patch->lowering->b;

  reduction->lower (patch->lowering, reduction->data, corner, patch->pivots);
  for (FkValue *pivot = patch->pivots; pivot < patch->pivots + reduction->n_terms; pivot++) {
    FkValue is_fit = fk_ir_lt (b, fk_ir_abs (b, *pivot), fk_ir_float (b, LARGEST_PIVOT));
    *pivot = fk_ir_select (b, is_fit, *pivot, fk_ir_float (b, 0));
  }
}

/* With n pixels, the pivot p, and the sums s of the changes and q of their squares, the sum is
 * n p + s, and that of the squares is (n p + 2 s) p + q. */
static void restore_pivots (const Patch *patch, FkValue n_pixels, FkValue *totals)
{
  const Layout *layout = patch->layout;
  FkBuilder *b = patch->lowering->b;
  const guint *words = layout->offsets;

  for (guint term = 0; term < layout->reduction.n_terms; term++, totals += layout->term_words) {
    if (!needs_part (layout->reduction.wanted[term], PART_SUM))
      continue;
    FkValue pivot = patch->pivots[term], changes = totals[words[PART_SUM]];
    Pair base = multiply_exactly (b, n_pixels, pivot);
    set_pair (&totals[words[PART_SUM]], add_float (b, base, changes));
    if (!needs_part (layout->reduction.wanted[term], PART_SQUARES))
      continue;
    Pair factor = add_float (b, base, fk_ir_add (b, changes, changes));
    Pair product = multiply_exactly (b, factor.high, pivot);
    product.low = fk_ir_fma (b, factor.low, pivot, product.low);
    set_pair (&totals[words[PART_SQUARES]], add_float (b, product, totals[words[PART_SQUARES]]));
  }
}

static void reduce_patch (FkLowering *lowering, FkWordGrid *grid, FkPoint at, FkValue *words)
{
  static const gint32 sides[] = { PATCH_WIDTH, PATCH_HEIGHT };
  const Layout *layout = ((const Level *) grid)->layout;
  FkBuilder *b = lowering->b;
  Patch patch = { lowering, layout };
  FkPoint corner = at;

  for (FkAxis axis = 0; axis < 2; axis++) {
    patch.size[axis] =
        fk_stage_count_samples (lowering, layout->reduction.domain, FK_GROUP_MAIN, axis);
    corner.at[axis] = fk_ir_affine (b, at.at[axis], sides[axis], 0);
  }
  patch.is_inside_row = fk_lowering_keep_inside (lowering, FK_AXIS_X,
      fk_ir_affine (b, corner.at[FK_AXIS_X], 1, PATCH_WIDTH - 1), patch.size[FK_AXIS_X]);
  choose_pivots (&patch, corner);
  set_neutral (b, layout, layout->reduction.n_terms, words);

  gint32 length = choose_run (&patch);
  if (length == PATCH_PIXELS) {
    add_run (&patch, at, fk_ir_int (b, 0), length, words);
  } else {
    FkLoop loop;
    fk_ir_begin_loop (b, &loop, fk_ir_int (b, PATCH_PIXELS / length), words, grid->n_words);
    add_run (&patch, at, loop.index, length, loop.values);
    fk_ir_end_loop (b, &loop);
    memcpy (words, loop.values, grid->n_words * sizeof *words);
  }

  FkValue n_pixels = fk_ir_int (b, 1);
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue left = fk_ir_isub (b, patch.size[axis], corner.at[axis]);
    n_pixels = fk_ir_imul (b, n_pixels, fk_ir_imin (b, left, fk_ir_int (b, sides[axis])));
  }
  restore_pivots (&patch, fk_ir_to_float (b, n_pixels), words);
  for (guint i = 0; i < grid->n_words; i++)
    words[i] = fk_ir_to_bits (b, words[i]);
}

static FkValue read_part (
    FkLowering *lowering, Level *level, FkPoint point, FkValue term, guint word)
{
  const Layout *layout = level->layout;
  FkBuilder *b = lowering->b;
  FkValue index = fk_ir_int (b, (gint32) word);

  if (level->below) {
    point.at[FK_AXIS_Y] = fk_ir_iadd (
        b, fk_ir_affine (b, point.at[FK_AXIS_Y], (gint32) layout->reduction.n_terms, 0), term);
  } else {
    index = fk_ir_affine (b, term, (gint32) layout->term_words, (gint32) word);
  }
  return fk_ir_from_bits (b, fk_word_grid_pick (lowering, &level->grid, point, index));
}

/* Adds the partial result at @point of the level below, unless that has no such point. */
static void add_point (
    FkLowering *lowering, const Level *level, FkPoint point, FkValue term, FkValue *totals)
{
  FkBuilder *b = lowering->b;
  FkValue count = fk_size_get_count (lowering, &level->below->size[level->axis]);
  FkValue is_inside = fk_ir_ilt (b, point.at[level->axis], count), zero = fk_ir_float (b, 0);

  point.at[level->axis] = fk_ir_confine (b, point.at[level->axis], count);
  FOR_EACH_PART (part, level->layout->statistics) {
    guint word = level->layout->offsets[part];
    FkValue value = read_part (lowering, level->below, point, term, word);
    if (part >= PART_MINIMUM) {
      totals[word] = take_extreme (b, part, value, totals[word]);
      continue;
    }
    FkValue low = read_part (lowering, level->below, point, term, word + 1);
    Pair sum = add_float (b, get_pair (&totals[word]), fk_ir_select (b, is_inside, value, zero));
    sum.low = fk_ir_add (b, sum.low, fk_ir_select (b, is_inside, low, zero));
    set_pair (&totals[word], sum);
  }
}

/* Returns: how many of @count points an iteration takes. That divides a fan-in. */
static gint32 choose_step (const FkBuilder *b, const Layout *layout, FkValue count)
{
  gint32 most = MIN (FK_FOLDED_WORDS_PER_ITERATION / (gint32) layout->term_words,
      FK_MOST_FOLDED_POINTS_PER_ITERATION);
  gint32 known;

  /* A GPU's compiler unrolls a loop by itself if its count is not known. */
  return fk_ir_get_int (b, count, &known) ? (gint32) fk_ceil_div (known, fk_ceil_div (known, most))
                                          : most / 4;
}

/* Fills @totals with floats. Points that are missing add zero, so their number changes no bit. */
static void fold (FkLowering *lowering, const Level *level, FkPoint point, FkValue *totals)
{
  const Layout *layout = level->layout;
  FkBuilder *b = lowering->b;
  gint32 n_terms = (gint32) layout->reduction.n_terms;
  FkValue term = fk_ir_floor_mod (b, point.at[FK_AXIS_Y], n_terms);
  FkValue count = level->fan_in > 0
      ? fk_ir_int (b, level->fan_in)
      : fk_size_get_count (lowering, &level->below->size[level->axis]);
  gint32 step = choose_step (b, layout, count);
  FkLoop loop;

  point.at[FK_AXIS_Y] = fk_ir_floor_div (b, point.at[FK_AXIS_Y], n_terms);
  FkValue first = fk_ir_affine (b, point.at[level->axis], level->fan_in / step, 0);
  set_neutral (b, layout, 1, totals);
  fk_ir_begin_loop (b, &loop, fk_ir_floor_div (b, fk_ir_affine (b, count, 1, step - 1), step),
      totals, layout->term_words);
  for (gint32 i = 0; i < step; i++) {
    point.at[level->axis] = fk_ir_affine (b, fk_ir_iadd (b, first, loop.index), step, i);
    add_point (lowering, level, point, term, loop.values);
  }
  fk_ir_end_loop (b, &loop);
  memcpy (totals, loop.values, layout->term_words * sizeof *totals);
}

static void fold_to_parts (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  fold (lowering, (const Level *) grid, point, words);
  for (guint i = 0; i < grid->n_words; i++)
    words[i] = fk_ir_to_bits (lowering->b, words[i]);
}

/* Where a sum is not finite, its low part is NaN and means nothing. */
static FkValue round_pair (FkBuilder *b, Pair x)
{
  FkValue is_finite = fk_ir_lt (b, fk_ir_abs (b, x.high), fk_ir_float (b, INFINITY));
  return fk_ir_select (b, is_finite, fk_ir_add (b, x.high, x.low), x.high);
}

static Pair divide (FkBuilder *b, Pair x, Pair divisor)
{
  FkValue quotient = fk_ir_div (b, x.high, divisor.high), opposite = negate (b, quotient);
  FkValue rest = fk_ir_add (b, fk_ir_fma (b, opposite, divisor.high, x.high), x.low);
  return (
      Pair){ quotient, fk_ir_div (b, fk_ir_fma (b, opposite, divisor.low, rest), divisor.high) };
}

static FkValue find_deviation (FkBuilder *b, Pair sum, Pair squares, Pair n_pixels)
{
  Pair mean = divide (b, sum, n_pixels), product = multiply_exactly (b, sum.high, mean.high);

  product.low = fk_ir_fma (b, sum.high, mean.low, product.low);
  product.low = fk_ir_fma (b, sum.low, mean.high, product.low);
  FkValue high = fk_ir_sub (b, squares.high, product.high);
  FkValue spread = fk_ir_add (b, high, fk_ir_sub (b, squares.low, product.low));
  FkValue least = fk_ir_mul (b, squares.high, fk_ir_float (b, LEAST_VARIANCE_SHARE));
  spread = fk_ir_select (b, fk_ir_lt (b, spread, least), fk_ir_float (b, 0), spread);
  return fk_ir_sqrt (b, fk_ir_div (b, spread, n_pixels.high));
}

static FkValue finish (
    FkBuilder *b, FkStatistic statistic, const guint *words, const FkValue *totals, Pair n_pixels)
{
  if (statistic == FK_STATISTIC_MINIMUM || statistic == FK_STATISTIC_MAXIMUM)
    return totals[words[statistic == FK_STATISTIC_MINIMUM ? PART_MINIMUM : PART_MAXIMUM]];

  Pair sum = get_pair (&totals[words[PART_SUM]]);
  if (statistic == FK_STATISTIC_STD)
    return find_deviation (b, sum, get_pair (&totals[words[PART_SQUARES]]), n_pixels);
  return round_pair (b, statistic == FK_STATISTIC_MEAN ? divide (b, sum, n_pixels) : sum);
}

/* Returns: how many results of a term come before that of @statistic */
static guint find_result (const Layout *layout, FkStatistic statistic)
{
  return (guint) __builtin_popcount (layout->statistics & ((1u << statistic) - 1));
}

static void fold_to_results (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  const Layout *layout = ((const Level *) grid)->layout;
  const FkReduction *reduction = &layout->reduction;
  FkBuilder *b = lowering->b;
  FkValue totals[MOST_TERM_WORDS], size[2];

  fold (lowering, (const Level *) grid, point, totals);
  for (FkAxis axis = 0; axis < 2; axis++) {
    size[axis] = fk_ir_to_float (
        b, fk_stage_count_samples (lowering, reduction->domain, FK_GROUP_MAIN, axis));
  }
  Pair n_pixels = multiply_exactly (b, size[FK_AXIS_X], size[FK_AXIS_Y]);
  for (FkStatistic statistic = 0; statistic < FK_N_STATISTICS; statistic++)
    if (layout->statistics >> statistic & 1)
      *words++ = fk_ir_to_bits (b, finish (b, statistic, layout->offsets, totals, n_pixels));
}

static const Layout *lay_out (const FkReduction *reduction)
{
  Layout *layout = fk_graph_alloc (reduction->domain->graph, sizeof *layout);

  layout->reduction = *reduction;
  layout->patch_cost = reduction->cost;
  for (guint term = 0; term < reduction->n_terms; term++) {
    layout->statistics |= reduction->wanted[term];
    FOR_EACH_PART (part, reduction->wanted[term])
      layout->patch_cost += part < PART_MINIMUM ? 4 : 2;
  }
  FOR_EACH_PART (part, layout->statistics) {
    layout->offsets[part] = layout->term_words;
    layout->term_words += part < PART_MINIMUM ? 2 : 1;
  }
  return layout;
}

static Level *add_patches (const Layout *layout)
{
  const FkReduction *reduction = &layout->reduction;
  const gint32 *pixels = reduction->domain->picture.size;
  const gint32 size[] = { (gint32) fk_ceil_div (pixels[FK_AXIS_X], PATCH_WIDTH),
    (gint32) fk_ceil_div (pixels[FK_AXIS_Y], PATCH_HEIGHT), reduction->items };
  Level *level = fk_word_grid_new (reduction->domain->graph, sizeof *level, reduce_patch, size,
      reduction->n_terms * layout->term_words);

  level->layout = layout;
  memcpy (level->size, size, sizeof level->size);
  level->grid.whole[FK_AXIS_X] = pixels[FK_AXIS_X] / PATCH_WIDTH;
  level->grid.whole[FK_AXIS_Y] = pixels[FK_AXIS_Y] / PATCH_HEIGHT;
  level->grid.stage.work.cost = (2 * PATCH_WIDTH + 1) * layout->patch_cost;
  level->grid.stage.work.slots = reduction->slots;
  return level;
}

static Level *add_fold (Level *below, FkAxis axis, gint32 fan_in)
{
  const Layout *layout = below->layout;
  gint32 size[] = { below->size[FK_AXIS_X], below->size[FK_AXIS_Y] };

  size[axis] = fan_in > 0 ? (gint32) fk_ceil_div (size[axis], fan_in) : 1;
  const gint32 points[] = { size[FK_AXIS_X], size[FK_AXIS_Y] * (gint32) layout->reduction.n_terms,
    layout->reduction.items };
  Level *level = fk_word_grid_new (
      below->grid.stage.graph, sizeof *level, fold_to_parts, points, layout->term_words);
  level->layout = layout;
  memcpy (level->size, size, sizeof level->size);
  level->below = below;
  level->axis = axis;
  level->fan_in = fan_in;
  level->grid.stage.source = &below->grid.stage;
  level->grid.stage.work.cost = 6 * FK_FOLDED_WORDS_PER_ITERATION;
  return level;
}

/* The first three levels can share a tile, and so can the last two. */
FkWordGrid *fk_reduce (const FkReduction *reduction)
{
  Level *level = add_patches (lay_out (reduction));

  level = add_fold (add_fold (level, FK_AXIS_Y, FOLDED_ROWS), FK_AXIS_X, FOLDED_COLUMNS);
  level = add_fold (add_fold (level, FK_AXIS_Y, 0), FK_AXIS_X, 0);
  level->grid.compute = fold_to_results;
  level->grid.n_words = find_result (level->layout, FK_N_STATISTICS);
  level->grid.is_whole = TRUE;
  return &level->grid;
}

FkValue fk_reduction_read (
    FkLowering *lowering, FkWordGrid *results, guint term, FkStatistic statistic, FkValue item)
{
  FkBuilder *b = lowering->b;
  const FkPoint point = { { fk_ir_int (b, 0), fk_ir_int (b, (gint32) term), item } };
  guint word = find_result (((const Level *) results)->layout, statistic);

  return fk_ir_from_bits (b, fk_word_grid_read (lowering, results, point, word));
}
