/* Tomasi and Manduchi's bilateral filter, over a disc.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/bilateral.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/scratch.h"
#include "stage/taps.h"

/* A large disc has runs of so many neighbours in a row, which share their address. */
#define RUN_TAPS 4
/* A smaller disc has too few runs. This decides the order of its sums. */
#define MOST_SINGLES 28
/* A smaller sigma lets nothing but equal colours count, as this one does. */
#define LEAST_SIGMA 1e-15

/* A neighbour's place in the window. */
typedef struct {
  gint32 at[2];
  float squares[RUN_TAPS]; /* Its squared distance from the centre, and those of the next in its
                              row. */
} Tap;

/* The starts of runs of neighbours in a row, all of one length. */
typedef struct {
  gint32 radius, length;
  gint32 longer; /* Runs of this length have taken their neighbours already, unless it is zero. */
  gint32 count;
} Runs;

typedef struct {
  FkStage stage;
  FkBilateral filter;
  gint32 n_taps;
  Runs runs, singles;
} Bilateral;

static Tap make_tap (gint32 radius, gint32 x, gint32 y)
{
  Tap tap = { { radius + x, radius + y } };

  for (gint32 k = 0; k < RUN_TAPS; k++)
    tap.squares[k] = (float) ((x + k) * (x + k) + y * y);
  return tap;
}

/* Lists the starts row by row, unless @taps is NULL. Returns: how many they are */
static gint32 list_taps (const Runs *runs, Tap *taps)
{
  gint32 radius = runs->radius, count = 0;

  for (gint32 y = -radius; y <= radius; y++) {
    gint32 half = (gint32) sqrt (radius * radius - y * y);
    /* The centre parts its row in two. */
    const gint32 spans[][2] = { { -half, y == 0 ? 0 : half + 1 }, { 1, y == 0 ? half + 1 : 1 } };
    for (guint i = 0; i < G_N_ELEMENTS (spans); i++) {
      gint32 x = spans[i][0], end = spans[i][1];
      if (runs->longer)
        x = end - (end - x) % runs->longer;
      for (; x + runs->length <= end; x += runs->length, count++)
        if (taps)
          taps[count] = make_tap (radius, x, y);
    }
  }
  return count;
}

static Runs find_runs (gint32 radius, gint32 length, gint32 longer)
{
  Runs runs = { radius, length, longer };
  runs.count = list_taps (&runs, NULL);
  return runs;
}

static void fill_taps (gconstpointer owner, gpointer content)
{
  list_taps (owner, content);
}

/* Returns: what a square is multiplied by, for the power of two that is its Gaussian weight */
static FkValue get_factor (FkLowering *lowering, const FkScalar *sigma)
{
  FkBuilder *b = lowering->b;
  FkValue width = fk_ir_clamp (b, fk_scalar_lower (lowering, sigma), LEAST_SIGMA, 1 / LEAST_SIGMA);
  return fk_ir_div (b, fk_ir_float (b, -0.5 / G_LN2), fk_ir_mul (b, width, width));
}

typedef struct {
  const Bilateral *self;
  FkPoint corner;
  FkPixel centre;
  FkValue by_colour, by_space;
} Window;

/* @sums has the weighted differences from the centre, which keep a flat picture exact, and after
 * them the total weight. */
static void add_tap (
    FkLowering *lowering, const Window *window, const FkValue at[2], FkValue square, FkValue *sums)
{
  const FkStage *stage = &window->self->stage;
  FkBuilder *b = lowering->b;
  guint channels = stage->picture.channels;
  FkPoint point = window->corner;
  FkValue distance = 0;

  for (FkAxis axis = 2; axis-- > 0;)
    point.at[axis] = fk_ir_iadd (b, point.at[axis], at[axis]);
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);
  for (guint c = 0; c < channels; c++) {
    pixel.v[c] = fk_ir_sub (b, pixel.v[c], window->centre.v[c]);
    FkValue size = fk_ir_abs (b, pixel.v[c]);
    distance = distance ? fk_ir_add (b, distance, size) : size;
  }

  FkValue power = fk_ir_fma (b, fk_ir_mul (b, distance, distance), window->by_colour,
      fk_ir_mul (b, square, window->by_space));
  FkValue weight = fk_ir_quick_exp2 (b, power, window->self->filter.precision);
  for (guint c = 0; c < channels; c++)
    sums[c] = fk_ir_fma (b, pixel.v[c], weight, sums[c]);
  sums[channels] = fk_ir_add (b, sums[channels], weight);
}

static void add_looped_taps (
    FkLowering *lowering, const Window *window, const Runs *runs, FkValue *sums)
{
  FkBuilder *b = lowering->b;
  guint count = window->self->stage.picture.channels + 1;
  const FkFacts squares = { .high = runs->radius * runs->radius };
  FkValue first[2];
  FkLoop loop;

  if (runs->count == 0)
    return;
  guint start =
      fk_tables_add_filled (lowering->tables, runs, (gsize) runs->count * sizeof (Tap), fill_taps);
  fk_ir_begin_loop (b, &loop, fk_ir_int (b, runs->count), sums, count);
  FkValue row = fk_ir_int (b, 0),
          column = fk_ir_affine (b, loop.index, sizeof (Tap), (gint32) start);
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue word = fk_ir_load (b, FK_SLOT_TABLES, row, fk_ir_affine (b, column, 1, 4 * axis), 4);
    first[axis] =
        fk_ir_iclamp (b, word, 0, 2 * runs->radius - (axis == FK_AXIS_X ? runs->length - 1 : 0));
  }
  for (gint32 k = 0; k < runs->length; k++) {
    const FkValue at[] = { fk_ir_affine (b, first[FK_AXIS_X], 1, k), first[FK_AXIS_Y] };
    FkValue word = fk_ir_load (b, FK_SLOT_TABLES, row,
        fk_ir_affine (b, column, 1, G_STRUCT_OFFSET (Tap, squares) + 4 * k), 4);
    add_tap (lowering, window, at, fk_element_state_facts (b, fk_ir_from_bits (b, word), &squares),
        loop.values);
  }
  fk_ir_end_loop (b, &loop);
  for (guint i = 0; i < count; i++)
    sums[i] = loop.values[i];
}

static void add_unrolled_taps (
    FkLowering *lowering, const Window *window, const Runs *runs, FkValue *sums)
{
  FkBuilder *b = lowering->b;
  Tap taps[FK_MOST_UNROLLED_NEIGHBOURS];
  gint32 count = runs->count ? list_taps (runs, taps) : 0;

  for (const Tap *tap = taps; tap < taps + count; tap++) {
    for (gint32 k = 0; k < runs->length; k++) {
      const FkValue at[] = { fk_ir_int (b, tap->at[0] + k), fk_ir_int (b, tap->at[1]) };
      add_tap (lowering, window, at, fk_ir_float (b, tap->squares[k]), sums);
    }
  }
}

static gboolean is_looped (const Bilateral *self)
{
  /* A CPU's loop is as fast, and compiles in a third of the time. */
  return self->n_taps > self->stage.graph->costs->most_unrolled_neighbours ||
      self->stage.graph->schedule.loops == FK_CHOICE_ALWAYS;
}

static FkPixel sample_bilateral (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Bilateral *self = (const Bilateral *) stage;
  gint32 radius = self->filter.radius;
  FkBuilder *b = lowering->b;
  guint channels = stage->picture.channels;
  FkPoint middle =
      fk_point_move (b, fk_point_move (b, point, FK_AXIS_X, radius), FK_AXIS_Y, radius);
  Window window = { self, point, fk_stage_sample (lowering, stage->source, group, middle) };
  FkValue sums[5] = { 0 };

  window.by_colour = get_factor (lowering, &self->filter.sigma_colour);
  window.by_space = get_factor (lowering, &self->filter.sigma_space);
  for (guint c = 0; c <= channels; c++)
    sums[c] = fk_ir_float (b, c == channels);
  typeof (add_looped_taps) *add_taps =
      is_looped (self) || lowering->prefers_loops ? add_looped_taps : add_unrolled_taps;
  add_taps (lowering, &window, &self->runs, sums);
  add_taps (lowering, &window, &self->singles, sums);

  FkValue share = fk_ir_div (b, fk_ir_float (b, 1), sums[channels]);
  for (guint c = 0; c < channels; c++)
    window.centre.v[c] = fk_ir_fma (b, sums[c], share, window.centre.v[c]);
  return window.centre;
}

FkStage *fk_stage_bilateral (FkStage *source, const FkBilateral *filter, const FkBorder *border)
{
  const gint32 size[] = { 2 * filter->radius + 1, 2 * filter->radius + 1 };
  FkExtension extension = fk_extension_open (source, size, border, 0);
  gboolean unpacks = !fk_stage_is_for_gpu (source) && filter->radius > 1 &&
      source->graph->schedule.scratch == FK_CHOICE_AUTO;
  FkStage *samples = unpacks ? fk_stage_keep_in_float_planes (extension.stage) : extension.stage;
  Bilateral *self = fk_stage_new_inner (
      fk_extension_trim (&extension, samples), sizeof *self, sample_bilateral, size);

  self->filter = *filter;
  self->singles = find_runs (filter->radius, 1, 0);
  self->n_taps = self->singles.count;
  if (self->n_taps > MOST_SINGLES) {
    self->runs = find_runs (filter->radius, RUN_TAPS, 0);
    self->singles = find_runs (filter->radius, 1, RUN_TAPS);
  }
  fk_stage_count_window (&self->stage, size);
  /* Rows would share only their loads, which cost a CPU less than the registers to hold them. */
  self->stage.work.shares_rows &= fk_stage_is_for_gpu (source);
  self->stage.work.cost += FK_NEIGHBOUR_COST * (guint) (is_looped (self) ? 1 : self->n_taps);
  return fk_extension_close (&extension, &self->stage, 1);
}
