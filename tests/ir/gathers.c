/* Tests that loads at irregular steps fetch the right bytes, whichever form they take: permuted,
 * gathered in spans, or as aligned words.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "harness.h"
#include "ir/integers.h"
#include "ir/optimise.h"

#define WIDTH 83
#define ROWS 5
#define MOST_ROW_BYTES 8192
#define MIXER 1021

/* Column x reads a run of samples that starts at pixel (slope * x + start) / divisor, clamped. */
typedef struct {
  gint32 slope, start, divisor;
  gint32 sample_bytes, pixel_bytes, n_samples, first_sample;
  gint32 last_pixel, row_bytes;
  gboolean is_scrambled, is_mirrored, leaves_rows;
  gint32 row_run; /* Where the lanes leave their row, so many in turn have the same. */
} Gather;

static Gather draw_gather (guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  gboolean is_regular = seed % 6 == 2; /* No clamp is needed, so the lanes have a stride. */
  Gather g = { .divisor = is_regular ? 1 : g_rand_int_range (random, 1, 40),
    .is_scrambled = seed % 5 == 0,
    .is_mirrored = seed % 7 < 2,
    .leaves_rows = seed % 4 == 1,
    .row_run = seed % 8 == 1 ? 1 : 13 };

  g.slope = g_rand_int_range (random, 1, (seed % 3 + 1) * g.divisor + 1);
  g.sample_bytes = 1 << g_rand_int_range (random, 0, 3);
  g.pixel_bytes = g.sample_bytes * g_rand_int_range (random, 1, 5);
  g.n_samples = g_rand_int_range (random, 1, seed % 2 ? 7 : 20);
  g.first_sample = g_rand_int_range (random, 0, 4) / 3;
  g.last_pixel = MAX (g.slope * (WIDTH - is_regular) / g.divisor - 2 * !is_regular, 1);
  g.start = is_regular ? 0 : -g.divisor;
  if (g_rand_boolean (random)) {
    g.start += g.slope * (WIDTH - is_regular);
    g.slope = -g.slope;
  }
  g.row_bytes = g.last_pixel * g.pixel_bytes + (g.first_sample + g.n_samples) * g.sample_bytes;
  if (g_rand_boolean (random))
    g.row_bytes = (gint32) fk_ceil_div (g.row_bytes, 4) * 4;
  return g;
}

static guint32 compute (const Gather *g, const guint8 *input, gint32 x)
{
  gint32 pixel = (gint32) fk_floor_div (g->slope * x + g->start, g->divisor);
  pixel = g->is_mirrored ? ABS (pixel - g->last_pixel / 3) : pixel;
  pixel = CLAMP (g->is_scrambled ? pixel ^ 21 : pixel, 0, g->last_pixel);
  gint32 at = (g->leaves_rows ? x / g->row_run % ROWS : 1) * g->row_bytes + pixel * g->pixel_bytes;
  guint32 sum = 0;

  for (gint32 i = g->first_sample; i < g->first_sample + g->n_samples; i++) {
    guint32 sample = 0;
    memcpy (&sample, &input[at + i * g->sample_bytes], (gsize) g->sample_bytes);
    sum = sum * MIXER ^ sample;
  }
  return sum;
}

static FkIr *build (const Gather *g)
{
  FkBuilder *b = begin_row (WIDTH);
  FkValue x = fk_ir_coord (b, FK_AXIS_X), sum = fk_ir_int (b, 0);
  FkValue pixel = fk_ir_floor_div (b, fk_ir_affine (b, x, g->slope, g->start), g->divisor);
  FkValue row = g->leaves_rows ? fk_ir_floor_mod (b, fk_ir_floor_div (b, x, g->row_run), ROWS)
                               : fk_ir_int (b, 1);

  if (g->is_mirrored) {
    pixel = fk_ir_affine (b, pixel, 1, -g->last_pixel / 3);
    pixel = fk_ir_imax (b, pixel, fk_ir_affine (b, pixel, -1, 0));
  }
  pixel = fk_ir_xor (b, pixel, fk_ir_int (b, g->is_scrambled ? 21 : 0));
  pixel = fk_ir_iclamp (b, pixel, 0, g->last_pixel);
  for (gint32 i = g->first_sample; i < g->first_sample + g->n_samples; i++) {
    FkValue column = fk_ir_affine (b, pixel, g->pixel_bytes, i * g->sample_bytes);
    FkValue sample = fk_ir_load (b, SLOT_IN, row, column, (guint) g->sample_bytes);
    sum = fk_ir_xor (b, fk_ir_affine (b, sum, MIXER, 0), sample);
  }
  store_word (b, 0, sum);
  return fk_builder_finish (b);
}

static void check (FkDevice *device, const FkIr *ir, guint32 seed)
{
  static guint8 input[ROWS * MOST_ROW_BYTES];
  const Gather g = draw_gather (seed);
  g_autoptr (FkPass) pass = make_pass (ir);
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  guint32 output[WIDTH] = { 0 };

  for (gint32 i = 0; i < ROWS * g.row_bytes; i++)
    input[i] = (guint8) g_rand_int (random);
  pass->slots[SLOT_IN].row_bytes = (guint) g.row_bytes;
  run_pass (device, pass,
      (Rows[]){ { 0 }, { input, (gsize) g.row_bytes, ROWS }, { output, sizeof output, 1 } }, NULL);
  for (gint32 x = 0; x < WIDTH && !g_test_failed (); x++)
    if (output[x] != compute (&g, input, x))
      g_test_fail_printf ("column %d is wrong with FK_TEST_SEED=%u", x, seed);
}

static void test_compiled (void)
{
  g_autoptr (FkDevice) cpu = fk_device_new (&(FkDeviceOptions){ .backend = "cpu" }, NULL);

  for (guint round = 0; round < count_rounds (100) && !g_test_failed (); round++) {
    const Gather g = draw_gather (get_seed (round));
    const FkSlotLimits limits[FK_MAX_SLOTS] = { [SLOT_IN] = { (gsize) g.row_bytes } };
    g_autoptr (FkIr) ir = build (&g);
    g_autoptr (FkIr) widened = fk_ir_widen (ir, limits);
    check (cpu, widened, get_seed (round));
  }
}

static void test_realigned (void)
{
  guint n_realigned = 0;

  for (guint32 seed = 0; seed < 400 && !g_test_failed (); seed++) {
    const Gather g = draw_gather (seed);
    const FkSlotLimits limits[FK_MAX_SLOTS] = { [SLOT_IN] = { (gsize) g.row_bytes, 4 } };
    g_autoptr (FkIr) ir = build (&g);
    g_autoptr (FkIr) realigned = fk_ir_realign (ir, limits);
    if (!realigned)
      continue;

    n_realigned++;
    check (get_portable_device (), realigned, seed);
    for (const FkInstruction *in = realigned->code; in < realigned->code + realigned->length;
         in++) {
      if (in->op == FK_OP_LOAD) {
        g_assert_cmpint (realigned->facts[in->args[1]].scale % 4, ==, 0);
        g_assert_cmpint (in->imm % 4, ==, 0);
        g_assert_cmpfloat (realigned->facts[in->args[1]].high + in->imm + 4, <=, g.row_bytes);
      }
    }
  }
  g_assert_cmpuint (n_realigned, >, 20);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/gathers/compiled-loads-fetch-their-bytes", test_compiled);
  g_test_add_func ("/gathers/realigned-loads-are-whole-words-of-the-row", test_realigned);
  return g_test_run ();
}
