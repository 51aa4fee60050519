/* Tests of the rough power: its error, its range, and that no target or live value changes a bit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/power.h"

#include <math.h>

#include "harness.h"

#define WIDTH 8192
#define MOST_ERROR_LEVELS 0.05
/* The grain that a power states rests on this. */
#define LEAST_POSITIVE_RESULT (255 * 0x1p-15)

enum {
  FOR_CPU,
  FOR_GPU,
  LIVE,
  N_FORMS
};

static FkPass *build_pass (float exponent, double from)
{
  FkBuilder *b = begin_row (WIDTH);
  FkValue x = load_word (b, 0, FK_IR_F32);

  for (guint form = 0; form < N_FORMS; form++) {
    const FkPower power = { form == LIVE ? fk_ir_param (b, FK_IR_F32, 0)
                                         : fk_ir_float (b, exponent),
      from, 255, FK_PRECISION_ROUGH, form == FOR_GPU ? FK_TARGET_GPU : FK_TARGET_CPU };
    store_word (b, form, fk_ir_quick_power (b, x, power));
  }
  return finish_row (b);
}

/* Half the numbers are evenly spaced, and half span the octaves. Some end a segment. */
static void choose_numbers (float x[WIDTH], float from)
{
  static const float others[] = { -1, -0.0f, NAN, -INFINITY, 0 };

  for (guint i = 0; i < WIDTH / 2; i++) {
    x[i] = from * (float) (i + 1) / (WIDTH / 2.0f);
    x[WIDTH / 2 + i] = from * exp2f (-(float) i / 44);
    if (i % 8 == 1)
      x[i] = float_of ((bits_of (x[i]) & 0xfff80000u) - 1);
  }
  memcpy (x + WIDTH - G_N_ELEMENTS (others), others, sizeof others);
}

static void check_power (float exponent, float from)
{
  g_autoptr (FkPass) pass = build_pass (exponent, from);
  static float x[WIDTH], out[N_FORMS][WIDTH];
  const Rows slots[] = { { 0 }, { x, sizeof x, 1 }, { out, sizeof x, N_FORMS } };

  choose_numbers (x, from);
  run_pass (get_portable_device (), pass, slots, (guint32[2]){ bits_of (exponent) });
  for (guint i = 0; i < WIDTH; i++) {
    double truth = x[i] > 0 ? 255 * pow ((double) x[i] / from, exponent) : 0;
    float result = out[FOR_CPU][i];

    if (!(fabs (result - truth) <= MOST_ERROR_LEVELS) || signbit (result) || result > 255 ||
        (result > 0 && result < LEAST_POSITIVE_RESULT && from >= 1) ||
        bits_of (out[FOR_GPU][i]) != bits_of (result) ||
        bits_of (out[LIVE][i]) != bits_of (result)) {
      g_test_fail_printf ("(%.9g / %g)^%g is %.9g, for a GPU %.9g and if live %.9g, not %.9g", x[i],
          from, exponent, result, out[FOR_GPU][i], out[LIVE][i], truth);
      return;
    }
  }
}

static void test_rough_power (void)
{
  static const float exponents[] = { 0.01f, 0.125f, 0.25f, 1 / 2.4f, 0.5f, 1 / 1.4f, 1, 1.125f,
    1.126f, 1.5f, 2, 2.2f, 2.4f, 3, 10, 100 };
  static const float froms[] = { 1, 255, 203, 1 / 3.0f, 65535 };

  for (guint i = 0; i < G_N_ELEMENTS (exponents); i++)
    for (guint k = 0; k < G_N_ELEMENTS (froms); k++)
      check_power (exponents[i], froms[k]);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/power/rough", test_rough_power);
  return g_test_run ();
}
