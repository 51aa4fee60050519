/* Measures the functions written in IR against the C library's in double precision.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/math.h"

#include <math.h>

#include "formulas.h"
#include "harness.h"

#define WIDTH 200000

typedef struct {
  const char *name;
  FkValue (*build_one) (FkBuilder *b, FkValue x);
  double (*one) (double x);
  FkValue (*build_two) (FkBuilder *b, FkValue x, FkValue y);
  double (*two) (double x, double y);
  double most_ulp;
  float constant; /* The second operand, unless this is zero. */
} Function;

static const Function functions[] = {
  { "exp", fk_ir_exp, exp, .most_ulp = 0.85 },
  { "log", fk_ir_log, log, .most_ulp = 1 },
  { "sin", fk_ir_sin, sin, .most_ulp = 1.5 },
  { "cos", fk_ir_cos, cos, .most_ulp = 1.5 },
  { "atan2", NULL, NULL, fk_ir_atan2, atan2, .most_ulp = 2 },
  { "pow", NULL, NULL, fk_ir_pow, pow, .most_ulp = 1 },
  { "pow-1", NULL, NULL, fk_ir_pow, pow, 0, 1 },
  { "pow-2", NULL, NULL, fk_ir_pow, pow, 0.5, 2 },
  { "pow-3", NULL, NULL, fk_ir_pow, pow, 1.5, 3 },
  { "pow-4", NULL, NULL, fk_ir_pow, pow, 2, 4 },
  { "pow-5", NULL, NULL, fk_ir_pow, pow, 1, 5 },
  { "pow-half", NULL, NULL, fk_ir_pow, pow, 0.5, 0.5f },
  { "pow-minus-1", NULL, NULL, fk_ir_pow, pow, 0.5, -1 },
  { "pow-gamma", NULL, NULL, fk_ir_pow, pow, 1, 2.4f },
};

static FkPass *build_pass (const Function *function)
{
  FkBuilder *b = begin_row (WIDTH);
  FkValue x = load_word (b, 0, FK_IR_F32);
  FkValue y =
      function->constant != 0 ? fk_ir_float (b, function->constant) : load_word (b, 1, FK_IR_F32);

  store_word (b, 0, function->one ? function->build_one (b, x) : function->build_two (b, x, y));
  return finish_row (b);
}

static void choose_operands (GRand *random, guint column, float *x, float *y)
{
  guint n_edges = count_edge_values (FK_IR_F32);
  double unit = g_rand_double_range (random, -1, 1);

  *y = (float) g_rand_double_range (random, -8, 8);
  if (column < n_edges * n_edges) {
    *x = float_of (get_edge_value (FK_IR_F32, column));
    *y = float_of (get_edge_value (FK_IR_F32, column / n_edges));
  } else if (column % 5 == 0) {
    *x = float_of (g_rand_int (random));
    *y = float_of (g_rand_int (random));
  } else if (column % 5 == 1) {
    *x = (float) ldexp (unit, g_rand_int_range (random, -2, 9));
  } else if (column % 5 == 2) {
    /* Powers from the smallest to the largest, of bases near 1 and far from it. */
    *x = (float) exp2 (ldexp (unit, g_rand_int_range (random, -20, 8)));
    *y = (float) (g_rand_double_range (random, -152, 130) / log2 ((double) *x));
  } else if (column % 5 == 3) {
    /* The zeros of sin and cos. */
    *x = (float) (G_PI_2 * round (ldexp (unit, g_rand_int_range (random, 1, 23))));
  } else {
    /* Powers that a float may hold exactly. */
    double root = round (ldexp (unit, g_rand_int_range (random, 1, 9))) / 4;
    *x = (float) (column % 2 ? root : root * root);
    *y = (float) g_rand_int_range (random, -24, 25) / 2;
  }
}

/* Returns: the error in units of the last place; infinity if a special or exact result is missed */
static double measure_error (const Function *function, float x, float y, float result)
{
  double truth = function->one ? function->one (x) : function->two (x, y);
  gboolean is_wave = function->one == sin || function->one == cos;

  if (are_same (FK_IR_F32, bits_of (result), bits_of ((float) truth)))
    return 0;
  if (!isfinite (truth) || isnan (result) || !signbit (result) != !signbit (truth) ||
      (function->two == pow && (float) truth == truth) || truth == 0 || truth == 1) {
    if (!is_wave || isnan (truth) || fabsf (x) <= 0x1p22f)
      return INFINITY;
  }
  if (is_wave && fabsf (x) > 0x1p22f)
    return fabsf (result) <= 1 && fabs (result - truth) < 0x1p-23 + 0x1p-44 * fabsf (x) ? 0
                                                                                        : INFINITY;

  double size = isinf (result) ? 0x1p128 : fabsf (result);
  return fabs (size - fabs (truth)) / ldexp (1, MAX (ilogb (truth), -126) - 23);
}

static void test_accuracy (FkDevice *device, gconstpointer data)
{
  const Function *function = data;
  g_autoptr (FkPass) pass = build_pass (function);
  static float in[2 * WIDTH], out[WIDTH], defined[WIDTH];
  double worst = 0;

  for (guint round = 0; round < count_rounds (1); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    Rows slots[] = { { 0 }, { in, 4 * WIDTH, 2 }, { out, 4 * WIDTH, 1 } };

    for (guint i = 0; i < WIDTH; i++)
      choose_operands (random, i, &in[i], &in[WIDTH + i]);
    run_pass (device, pass, slots, NULL);
    slots[SLOT_OUT].data = defined;
    run_pass (get_portable_device (), pass, slots, NULL);

    for (guint i = 0; i < WIDTH; i++) {
      float x = in[i], y = function->constant != 0 ? function->constant : in[WIDTH + i];
      double error = measure_error (function, x, y, out[i]);

      if (error > function->most_ulp ||
          !are_same (FK_IR_F32, bits_of (out[i]), bits_of (defined[i]))) {
        g_test_fail_printf ("at %.9g, %.9g it is %.9g, off by %g ulp; the interpreter has %.9g", x,
            y, out[i], error, defined[i]);
        return;
      }
      worst = MAX (worst, error);
    }
  }
  g_test_message ("%s: at worst %.2f ulp", function->name, worst);
}

static void test_compile_for_gpu (void)
{
  g_autoptr (GPtrArray) passes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_pass_free);

  for (guint i = 0; i < G_N_ELEMENTS (functions); i++)
    g_ptr_array_add (passes, build_pass (&functions[i]));
  compile_for_gpu (passes);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (functions); i++) {
    g_autofree char *path = g_strconcat ("/math/", functions[i].name, NULL);
    add_device_test (path, test_accuracy, &functions[i]);
  }
  g_test_add_func ("/math/compile-for-gpu", test_compile_for_gpu);
  return g_test_run ();
}
