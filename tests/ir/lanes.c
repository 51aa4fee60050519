/* Tests that scale sinking, rerolling, narrow lanes and sums change no byte. Random programs on
 * small numbers are built once for each of several neighbouring samples, and run compiled and
 * interpreted. SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "emit/llvm-strands.h"
#include "emit/llvm-sums.h"
#include "harness.h"
#include "ir/fixed-point.h"
#include "ir/optimise.h"

#define WIDTH 277
#define MOST_COPIES 4
#define MOST_TAPS 5
#define INPUT_ROWS 3
#define ROW_BYTES ((WIDTH + 2 * MOST_TAPS) * MOST_COPIES * 4)
#define MOST_VALUES 32

typedef struct {
  guint copies, input_bytes, output_bytes;
  gboolean mixes; /* Whether each copy reads any channel of pixels that have four. */
  guint32 seed;
} Layout;

/* One copy. All draw the same numbers, and differ only where they look at `copy`. */
typedef struct {
  const Layout *layout;
  FkBuilder *b;
  GRand *random;
  guint copy;
  FkValue values[MOST_VALUES]; /* Floats. */
  guint n_values;
} Program;

static gint32 draw (Program *p, guint n)
{
  return g_rand_int_range (p->random, 0, (gint) n);
}

static FkValue load_sample (Program *p, FkValue tap)
{
  const Layout *layout = p->layout;
  FkBuilder *b = p->b;
  gint32 bytes = (gint32) layout->input_bytes;
  FkValue x = fk_ir_iadd (b, fk_ir_coord (b, FK_AXIS_X), tap);
  FkValue column = layout->mixes
      ? fk_ir_affine (b, x, 4 * bytes, bytes * draw (p, 4))
      : fk_ir_affine (b, x, bytes * (gint32) layout->copies, bytes * (gint32) p->copy);
  FkValue code =
      fk_ir_load (b, SLOT_IN, fk_ir_int (b, draw (p, INPUT_ROWS)), column, (guint) bytes);

  if (bytes == 2 && draw (p, 4))
    code = fk_ir_field (b, code, 6 * (guint) draw (p, 2), 10);
  return fk_ir_to_float (b, code);
}

static FkValue draw_constant (Program *p)
{
  static const double numbers[] = { 0, 1, 2, 3, -1, -2, 0.5, 0.25, 0.375, -0.125, 1 / 256.0, 16,
    100, 128, 255, 257, -128, 32767, 0.3, 0.299072265625, -0.5870361328125 };
  guint index = (guint) draw (p, G_N_ELEMENTS (numbers));

  index += draw (p, 5) == 0 ? p->copy : 0;
  return fk_ir_float (p->b, numbers[index % G_N_ELEMENTS (numbers)]);
}

static FkValue draw_operand (Program *p)
{
  gint32 kind = draw (p, 12);

  if (kind == 0)
    return fk_ir_to_float (p->b, fk_ir_field (p->b, fk_ir_param (p->b, FK_IR_I32, 0), 0, 3));
  if (kind < 4 || p->n_values == 0)
    return load_sample (p, fk_ir_int (p->b, draw (p, MOST_TAPS)));
  return p->values[p->n_values - 1 - (guint) draw (p, MIN (p->n_values, 3))];
}

static FkValue compute_on_integers (Program *p, FkValue x, FkValue y)
{
  static const FkOpcode binary[] = { FK_OP_IADD, FK_OP_IMUL, FK_OP_IMIN, FK_OP_IMAX, FK_OP_AND,
    FK_OP_OR, FK_OP_XOR };
  FkBuilder *b = p->b;
  gint32 kind = draw (p, G_N_ELEMENTS (binary) + 4), number = 1 + draw (p, 9);

  switch (kind) {
    case 0:
      return fk_ir_sar (b, x, fk_ir_int (b, number));
    case 1:
      return fk_ir_field (b, x, (guint) number - 1, 1 + (guint) draw (p, 12));
    case 2:
      return fk_ir_op (b, FK_OP_UDIV, x, 0, 0, number);
    case 3:
      return fk_ir_deposit (b, x, y, (guint) number);
    default:
      return fk_ir_op (b, binary[kind - 4], x, y, 0, 0);
  }
}

static FkValue choose (Program *p, FkValue x, FkValue y)
{
  static const FkOpcode comparisons[] = { FK_OP_FLT, FK_OP_FLE, FK_OP_FEQ };
  FkBuilder *b = p->b;
  FkValue condition = fk_ir_op (b, comparisons[draw (p, 3)], draw_operand (p), y, 0, 0);

  if (draw (p, 3) == 0)
    condition = fk_ir_both (b, fk_ir_not (b, condition), fk_ir_lt (b, y, x));
  return draw (p, 5) ? fk_ir_select (b, condition, x, y) : fk_ir_merge (b, condition, x, y);
}

static FkValue add_taps (Program *p, FkValue first)
{
  static const FkOpcode combinations[] = { FK_OP_FADD, FK_OP_FSUB, FK_OP_FMIN, FK_OP_FMAX };
  FkBuilder *b = p->b;
  FkLoop loop;

  fk_ir_begin_loop (b, &loop, fk_ir_int (b, 1 + draw (p, MOST_TAPS)), &first, 1);
  FkValue sample = load_sample (p, loop.index);
  if (draw (p, 4) == 0)
    loop.values[0] = fk_ir_mul (b, loop.values[0], draw_constant (p));
  loop.values[0] = fk_ir_op (b, combinations[draw (p, 4)], loop.values[0], sample, 0, 0);
  fk_ir_end_loop (b, &loop);
  return loop.values[0];
}

/* As a colour matrix does, with the same weights for two rows. */
static FkValue weigh_pixels (Program *p)
{
  FkBuilder *b = p->b;
  FkValue sum = draw_constant (p), weights[4];
  FkValue pixel = fk_ir_affine (b, fk_ir_coord (b, FK_AXIS_X), 4, 0);

  for (guint c = 0; c < 4; c++)
    weights[c] = draw_constant (p);
  for (gint32 row = 0; row < 2; row++) {
    FkValue share = fk_ir_float (b, 1 + draw (p, 3));
    for (gint32 c = 0; c < 4; c++) {
      FkValue byte = fk_ir_load (b, SLOT_IN, fk_ir_int (b, row), fk_ir_affine (b, pixel, 1, c), 1);
      sum = fk_ir_fma (b, fk_ir_mul (b, fk_ir_to_float (b, byte), share), weights[c], sum);
    }
  }
  return sum;
}

/* As a sample is rounded and kept in 16 bits. */
static FkValue count_grains (Program *p, FkValue x)
{
  FkBuilder *b = p->b;
  gint32 grains = 1 << draw (p, 10);
  FkValue lift = fk_ir_float (b, 0x1.8p23 / grains);

  x = fk_ir_sub (b, fk_ir_add (b, fk_ir_mul (b, x, draw_constant (p)), lift), lift);
  return fk_ir_to_float (b, fk_ir_to_unsigned (b, fk_ir_mul (b, x, fk_ir_float (b, grains)), 16));
}

/* As a conversion between YUV and RGB does. */
static FkValue weigh_in_fixed_point (Program *p)
{
  FkBuilder *b = p->b;
  FkValue sum = fk_fixed_begin (b, draw (p, 257) / 2.0);

  for (gint32 left = 1 + draw (p, 3); left > 0; left--) {
    FkValue x =
        fk_ir_sub (b, load_sample (p, fk_ir_int (b, draw (p, MOST_TAPS))), fk_ir_float (b, 128));
    if (draw (p, 2))
      x = fk_ir_mul (b, fk_ir_add (b, x, load_sample (p, fk_ir_int (b, 0))), fk_ir_float (b, 0.25));
    sum = fk_fixed_add_product (b, sum, x, (draw (p, 45) - 22) / 10.0);
  }
  return draw (p, 3) ? fk_ir_to_float (b, fk_fixed_floor_to_byte (b, sum))
                     : fk_fixed_clamp (b, sum, 255);
}

static FkValue compute (Program *p)
{
  static const FkOpcode binary[] = { FK_OP_FADD, FK_OP_FSUB, FK_OP_FMUL, FK_OP_FMIN, FK_OP_FMAX };
  static const FkOpcode unary[] = { FK_OP_FABS, FK_OP_FFLOOR, FK_OP_FROUND };
  FkBuilder *b = p->b;
  FkValue x = draw_operand (p), y = draw (p, 3) ? draw_operand (p) : draw_constant (p);

  if (p->layout->seed % 7 < 2 && draw (p, 3))
    return weigh_in_fixed_point (p);
  if (p->layout->mixes && draw (p, 3) == 0)
    return weigh_pixels (p);
  switch (draw (p, 13)) {
    case 12:
      return count_grains (p, x);
    case 0:
      return fk_ir_op (b, unary[draw (p, 3)], x, 0, 0, 0);
    case 1:
      x = fk_ir_to_int (b, x);
      return fk_ir_to_float (b, compute_on_integers (p, x, fk_ir_to_int (b, y)));
    case 2:
      return choose (p, x, y);
    case 3:
      return add_taps (p, x);
    case 4:
      return fk_ir_to_float (b, fk_ir_to_unsigned (b, x, 1 + (guint) draw (p, 16)));
    case 5:
    case 6:
      return fk_ir_fma (b, x, draw_constant (p), y);
    default:
      return fk_ir_op (b, binary[draw (p, 5)], x, y, 0, 0);
  }
}

static void build_copy (const Layout *layout, FkBuilder *b, guint copy)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (layout->seed);
  Program p = { layout, b, random, copy };
  gint32 bytes = (gint32) layout->output_bytes;

  for (gint32 row = 0; row < 2; row++) {
    for (gint32 left = 1 + draw (&p, MOST_VALUES / 4); left > 0; left--) {
      FkValue value = compute (&p);
      p.values[p.n_values++] = value;
    }
    /* As alpha may be, the last copy is sometimes only passed through. */
    FkValue plain = load_sample (&p, fk_ir_int (b, 1));
    FkValue result =
        draw (&p, 4) == 0 && copy == layout->copies - 1 ? plain : p.values[p.n_values - 1];
    FkValue column = fk_ir_affine (
        b, fk_ir_coord (b, FK_AXIS_X), bytes * (gint32) layout->copies, bytes * (gint32) copy);
    fk_ir_store (b, SLOT_OUT, fk_ir_int (b, row), column, (guint) bytes, fk_ir_bool (b, TRUE),
        bytes == 4 ? fk_ir_to_bits (b, result) : fk_ir_to_unsigned (b, result, 8 * (guint) bytes));
  }
}

static FkPass *draw_pass (guint32 seed, gboolean sinks_scales)
{
  static const guint output_bytes[] = { 1, 1, 2, 4 };
  const Layout layout = { 1 + seed % MOST_COPIES, seed / 4 % 3 ? 1 : 2, output_bytes[seed / 12 % 4],
    seed % 5 == 0, seed };
  const FkSlotLimits limits[FK_MAX_SLOTS] = {
    [SLOT_IN] = { ROW_BYTES }, [SLOT_OUT] = { ROW_BYTES }
  };
  FkBuilder *b = begin_row (WIDTH);

  for (guint copy = 0; copy < layout.copies; copy++)
    build_copy (&layout, b, copy);
  g_autoptr (FkIr) ir = fk_builder_finish (b);
  g_autoptr (FkIr) widened = fk_ir_widen (ir, limits);
  g_autoptr (FkIr) sunk = sinks_scales ? fk_ir_sink_scales (widened) : NULL;
  FkPass *pass = make_pass (ir);

  pass->fast.ir = fk_ir_place (sunk ?: widened);
  pass->end_cell_x = WIDTH;
  pass->end_cell_y = 1;
  pass->slots[SLOT_IN].row_bytes = pass->slots[SLOT_OUT].row_bytes = ROW_BYTES;
  return pass;
}

/* Runs @pass compiled and @plain interpreted, on the same random bytes. */
static void compare_runs (FkDevice *compiler, FkPass *pass, FkPass *plain, guint32 seed)
{
  static guint8 input[INPUT_ROWS * ROW_BYTES];
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  guint8 outputs[2][2 * ROW_BYTES] = { 0 };
  const guint32 values[] = { g_rand_int (random), 0 };

  /* Every other byte is an extreme, so that sums reach the ends of their ranges. */
  for (guint i = 0; i < sizeof input; i++)
    input[i] = (guint8) CLAMP (g_rand_int (random) % 512, 128, 383) - 128;
  for (guint i = 0; i < 2; i++) {
    const Rows slots[] = { { 0 }, { input, ROW_BYTES, INPUT_ROWS }, { outputs[i], ROW_BYTES, 2 } };
    run_pass (i ? get_portable_device () : compiler, i ? plain : pass, slots, values);
  }
  if (memcmp (outputs[0], outputs[1], sizeof outputs[0]) != 0) {
    g_autofree char *listing = fk_ir_print (pass->fast.ir ?: pass->edge.ir);
    g_test_fail_printf ("FK_TEST_SEED=%u starts with this program:\n%s", seed, listing);
  }
}

static void test_random_programs (void)
{
  g_autoptr (FkDevice) compiler = fk_device_new (&(FkDeviceOptions){ .backend = "cpu" }, NULL);

  for (guint round = 0; round < count_rounds (100) && !g_test_failed (); round++) {
    g_autoptr (FkPass) pass = draw_pass (get_seed (round), round % 3 > 0);
    g_autoptr (FkPass) plain = draw_pass (get_seed (round), FALSE);

    /* A pass that works in place is never rerolled. */
    plain->works_in_place = TRUE;
    compare_runs (compiler, pass, plain, get_seed (round));
  }
}

/* Otherwise the test above would say little. */
static void test_programs_take_the_forms (void)
{
  const FkLlvmTarget *target = fk_llvm_target_find ("avx2", NULL);
  guint n_rerolled = 0, n_narrow = 0, n_summed = 0, n_rounded = 0;

  for (guint32 seed = 0; seed < 100; seed++) {
    g_autoptr (FkPass) pass = draw_pass (seed, FALSE);
    g_autoptr (GArray) strands = fk_pass_find_strands (pass, pass->fast.ir, target);
    const FkStrand *strand = &g_array_index (strands, FkStrand, 0);
    g_autofree FkLaneType *types = fk_lane_types_choose (strand->ir, target);
    g_autoptr (GPtrArray) sums = fk_find_sums (strand->ir, types, TRUE);
    gboolean is_narrow = FALSE, is_summed = FALSE, is_rounded = FALSE;

    for (FkValue v = 1; v < strand->ir->length; v++) {
      is_narrow |= types[v].bits && fk_opcode_is_arithmetic (strand->ir->code[v].op);
      is_rounded |= types[v].bits && types[v].is_lifted;
      is_summed |= sums->pdata[v] != NULL;
    }
    n_rerolled += strand->copies > 1;
    n_narrow += is_narrow;
    n_rounded += is_rounded;
    n_summed += is_summed;
  }
  g_assert_cmpuint (n_rerolled, >, 40);
  g_assert_cmpuint (n_narrow, >, 40);
  g_assert_cmpuint (n_rounded, >, 2);
  g_assert_cmpuint (n_summed, >, 4);
}

/* Returns: a byte of a column's pixels, or a sum of several with small weights */
static FkValue draw_term (FkBuilder *b, GRand *random, FkValue column, gint32 reach, guint count)
{
  FkValue sum = fk_ir_float (b, -0.0);

  for (guint i = 0; i < count; i++) {
    FkValue row = fk_ir_int (b, count > 1 ? g_rand_int_range (random, 0, 2) : 0);
    FkValue at = fk_ir_affine (b, column, 1, g_rand_int_range (random, 0, reach));
    double weight = count > 1 ? g_rand_int_range (random, -9, 10) : 1;
    sum = fk_ir_fma (
        b, fk_ir_to_float (b, fk_ir_load (b, SLOT_IN, row, at, 1)), fk_ir_float (b, weight), sum);
  }
  return sum;
}

/* Two sums like those of a colour matrix, of pixels that lie 3 to 8 bytes apart in either order. */
static FkPass *draw_pixel_sums (guint32 seed)
{
  const FkSlotLimits limits[FK_MAX_SLOTS] = { [SLOT_IN] = { ROW_BYTES } };
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  gint32 step = 3 + (gint32) (seed % 6), reach = g_rand_int_range (random, 3, 2 * step);
  FkBuilder *b = begin_row (WIDTH);
  FkValue x = fk_ir_coord (b, FK_AXIS_X);
  FkValue column =
      seed % 5 ? fk_ir_affine (b, x, step, 0) : fk_ir_affine (b, x, -step, (WIDTH - 1) * step);

  for (gint32 row = 0; row < 2; row++) {
    guint n_terms = g_rand_int_range (random, 2, 4);
    gint32 most = n_terms == 2 ? 700 : 14000;
    FkValue sum = fk_ir_float (b, ldexp (g_rand_int_range (random, 0, 1 << 22), -16));

    for (guint i = 0; i < n_terms; i++) {
      FkValue term =
          draw_term (b, random, column, reach, n_terms == 2 ? g_rand_int_range (random, 1, 6) : 1);
      double weight = ldexp (g_rand_int_range (random, -most / 2, most), -15);
      sum = fk_ir_fma (b, term, fk_ir_float (b, weight), sum);
    }
    fk_ir_store (b, SLOT_OUT, fk_ir_int (b, row), fk_ir_affine (b, x, 1 + 3 * row, 0), 1 + 3 * row,
        fk_ir_bool (b, TRUE), row ? fk_ir_to_bits (b, sum) : fk_ir_to_unsigned (b, sum, 8));
  }
  g_autoptr (FkIr) ir = fk_builder_finish (b);
  g_autoptr (FkIr) widened = fk_ir_widen (ir, limits);
  FkPass *pass = make_pass (widened);

  pass->slots[SLOT_IN].row_bytes = pass->slots[SLOT_OUT].row_bytes = ROW_BYTES;
  return pass;
}

static void test_pixel_sums (void)
{
  g_autoptr (FkDevice) compiler = fk_device_new (&(FkDeviceOptions){ .backend = "cpu" }, NULL);
  guint n_picked = 0, rounds = count_rounds (60);

  for (guint round = 0; round < rounds && !g_test_failed (); round++) {
    g_autoptr (FkPass) pass = draw_pixel_sums (get_seed (round));
    g_autofree FkLaneType *types =
        fk_lane_types_choose (pass->edge.ir, fk_llvm_target_find ("avx2", NULL));

    for (FkValue v = 1; v < pass->edge.ir->length; v++)
      n_picked += types[v].pixel_sum_cost > 0;
    compare_runs (compiler, pass, pass, get_seed (round));
  }
  g_assert_cmpuint (n_picked, >, rounds / 2);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/lanes/random-programs-have-the-interpreters-bytes", test_random_programs);
  g_test_add_func ("/lanes/random-programs-take-every-form", test_programs_take_the_forms);
  g_test_add_func ("/lanes/sums-of-pixels-have-the-interpreters-bytes", test_pixel_sums);
  return g_test_run ();
}
