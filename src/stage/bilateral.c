/* Tomasi and Manduchi's bilateral filter, over a disc.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/bilateral.h"

#include <math.h>

#include "stage/extension.h"
#include "stage/taps.h"

/* A disc of 9 pixels across has 48 neighbours. Each takes so many instructions that a loop costs a
 * larger one little. */
#define MOST_UNROLLED 48
#define TAP_COST 22
/* A smaller sigma lets nothing but equal colours count, as this one does. */
#define LEAST_SIGMA 1e-15

/* A neighbour's place in the window, and the square of its distance from the centre. */
typedef struct {
  gint32 at[2];
  float square;
} Tap;

typedef struct {
  FkStage stage;
  FkBilateral filter;
  gint32 n_taps;
} Bilateral;

/* Lists the neighbours row by row, unless @taps is NULL. Returns: how many they are */
static gint32 list_taps (const FkBilateral *filter, Tap *taps)
{
  gint32 radius = filter->radius, count = 0;

  for (gint32 y = -radius; y <= radius; y++) {
    gint32 half = (gint32) sqrt (radius * radius - y * y);
    for (gint32 x = -half; taps && x <= half; x++)
      if (x != 0 || y != 0)
        *taps++ = (Tap){ { radius + x, radius + y }, (float) (x * x + y * y) };
    count += 2 * half + (y != 0);
  }
  return count;
}

static void fill_taps (gconstpointer owner, gpointer content)
{
  list_taps (&((const Bilateral *) owner)->filter, content);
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

  for (FkAxis axis = 0; axis < 2; axis++)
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

static void add_looped_taps (FkLowering *lowering, const Window *window, FkValue *sums)
{
  const Bilateral *self = window->self;
  FkBuilder *b = lowering->b;
  guint count = self->stage.picture.channels + 1;
  guint start =
      fk_tables_add_filled (lowering->tables, self, (gsize) self->n_taps * sizeof (Tap), fill_taps);
  FkValue words[3];
  FkLoop loop;

  fk_ir_begin_loop (b, &loop, fk_ir_int (b, self->n_taps), sums, count);
  for (guint i = 0; i < G_N_ELEMENTS (words); i++) {
    words[i] = fk_ir_load (b, FK_SLOT_TABLES, fk_ir_int (b, 0),
        fk_ir_affine (b, loop.index, sizeof (Tap), (gint32) (start + 4 * i)), 4);
  }
  for (FkAxis axis = 0; axis < 2; axis++)
    words[axis] = fk_ir_iclamp (b, words[axis], 0, 2 * self->filter.radius);
  add_tap (lowering, window, words, fk_ir_from_bits (b, words[2]), loop.values);
  fk_ir_end_loop (b, &loop);
  for (guint i = 0; i < count; i++)
    sums[i] = loop.values[i];
}

static gboolean is_looped (const Bilateral *self)
{
  return self->n_taps > MOST_UNROLLED || self->stage.graph->schedule.loops == FK_CHOICE_ALWAYS;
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
  FkValue sums[5];

  window.by_colour = get_factor (lowering, &self->filter.sigma_colour);
  window.by_space = get_factor (lowering, &self->filter.sigma_space);
  for (guint c = 0; c <= channels; c++)
    sums[c] = fk_ir_float (b, c == channels);
  if (is_looped (self) || lowering->prefers_loops) {
    add_looped_taps (lowering, &window, sums);
  } else {
    Tap taps[MOST_UNROLLED];
    gint32 count = list_taps (&self->filter, taps);
    for (const Tap *tap = taps; tap < taps + count; tap++) {
      const FkValue at[] = { fk_ir_int (b, tap->at[0]), fk_ir_int (b, tap->at[1]) };
      add_tap (lowering, &window, at, fk_ir_float (b, tap->square), sums);
    }
  }

  FkValue share = fk_ir_div (b, fk_ir_float (b, 1), sums[channels]);
  for (guint c = 0; c < channels; c++)
    window.centre.v[c] = fk_ir_fma (b, sums[c], share, window.centre.v[c]);
  return window.centre;
}

FkStage *fk_stage_bilateral (FkStage *source, const FkBilateral *filter, const FkBorder *border)
{
  const gint32 size[] = { 2 * filter->radius + 1, 2 * filter->radius + 1 };
  FkExtension extension = fk_extension_open (source, size, border, 0);
  Bilateral *self = fk_stage_new_inner (
      fk_extension_trim (&extension, extension.stage), sizeof *self, sample_bilateral, size);

  self->filter = *filter;
  self->n_taps = list_taps (filter, NULL);
  fk_stage_count_window (&self->stage, size);
  /* Rows would share only their loads, which cost a CPU less than the registers to hold them. */
  self->stage.work.shares_rows &= fk_stage_is_for_gpu (source);
  self->stage.work.cost += TAP_COST * (guint) (is_looped (self) ? 1 : self->n_taps);
  return fk_extension_close (&extension, &self->stage, 1);
}
