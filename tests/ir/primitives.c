/* Tests of every arithmetic primitive at its edge values, on every back end.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "emit/forms.h"
#include "emit/ptx-select.h"
#include "emit/ptx.h"
#include "formulas.h"
#include "harness.h"
#include "interpreter/thread-code.h"

/* Columns run through all pairs of edge values several times, with other third operands. The rest
 * hold random bits. */
#define EDGE_VALUES 80
#define EDGE_COLUMNS (EDGE_VALUES * EDGE_VALUES * 4)
#define WIDTH (EDGE_COLUMNS + 4099)

/* There is an input row for each operand and type. */
#define INPUT_ROW(operand, type) (3 * (operand) + (type) -FK_IR_I32)
#define N_INPUT_ROWS 9

static FkPass *build_pass (void)
{
  FkBuilder *b = begin_row (WIDTH);

  for (guint p = 0; p < n_primitives; p++) {
    FkValue args[3] = { 0 };

    for (guint i = 0; i < 3 && primitives[p].operands[i]; i++)
      args[i] = load_word (b, INPUT_ROW (i, primitives[p].operands[i]), primitives[p].operands[i]);
    store_word (b, p, fk_ir_op (b, primitives[p].op, args[0], args[1], args[2], primitives[p].imm));
  }
  return finish_row (b);
}

static guint32 *make_inputs (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));
  guint32 *rows = g_new (guint32, N_INPUT_ROWS * WIDTH);

  for (guint x = 0; x < WIDTH; x++) {
    const guint indices[] = { x % EDGE_VALUES, x / EDGE_VALUES % EDGE_VALUES, g_rand_int (random) };

    for (guint i = 0; i < 3; i++) {
      for (FkIrType type = FK_IR_I32; type <= FK_IR_BOOL; type++) {
        guint32 value = get_edge_value (type, indices[i]) << (type == FK_IR_BOOL ? 31 : 0);
        rows[INPUT_ROW (i, type) * WIDTH + x] = x < EDGE_COLUMNS ? value : g_rand_int (random);
      }
    }
  }
  return rows;
}

static void check_primitive (const Primitive *primitive, const guint32 *in, const guint32 *out)
{
  for (guint x = 0; x < WIDTH; x++) {
    guint32 operands[3] = { 0 };

    for (guint i = 0; i < 3 && primitive->operands[i]; i++) {
      FkIrType type = primitive->operands[i];
      operands[i] = in[INPUT_ROW (i, type) * WIDTH + x] >> (type == FK_IR_BOOL ? 31 : 0);
    }
    guint32 expected = apply_formula (primitive, operands);
    if (!are_same (
            primitive->op == FK_OP_TO_BITS ? FK_IR_F32 : primitive->result, out[x], expected)) {
      g_test_message ("%s with imm %d of %#x, %#x, %#x is %#x, not %#x",
          fk_opcodes[primitive->op].name, primitive->imm, operands[0], operands[1], operands[2],
          out[x], expected);
      g_test_fail ();
      return;
    }
  }
}

/* Returns: the code that a GPU then interprets in place of compiling @pass */
static Rows interpret (FkPass *pass)
{
  Rows code = { .rows = 1 };

  code.data = g_bytes_unref_to_data (
      fk_thread_code_new (pass, &pass->interpreter_registers), &code.row_bytes);
  pass->threads_x = FK_INTERPRETED_THREADS_X;
  pass->threads_y = FK_INTERPRETED_THREADS_Y;
  return code;
}

static void check_edge_values (FkDevice *device, FkPass *pass, Rows first_slot)
{
  g_autofree guint32 *in = make_inputs ();
  g_autofree guint32 *out = g_new0 (guint32, (gsize) n_primitives * WIDTH);
  const Rows slots[] = { first_slot, { in, 4 * WIDTH, N_INPUT_ROWS },
    { out, 4 * WIDTH, n_primitives } };

  g_assert_cmpuint (count_edge_values (FK_IR_F32), <=, EDGE_VALUES);
  g_assert_cmpuint (count_edge_values (FK_IR_I32), <=, EDGE_VALUES);
  run_pass (device, pass, slots, NULL);
  for (guint p = 0; p < n_primitives; p++)
    check_primitive (&primitives[p], in, out + p * WIDTH);
}

static void test_edge_values (FkDevice *device, gconstpointer data)
{
  g_autoptr (FkPass) pass = build_pass ();

  check_edge_values (device, pass, (Rows){ 0 });
  if (is_gpu (device)) {
    Rows code = interpret (pass);
    check_edge_values (device, pass, code);
    g_free (code.data);
  }
}

/* By an odd divisor, back ends multiply and correct even where the quotient is denormal. An even
 * one has ties there, which that way would round wrongly. */
static void test_tiny_quotients (FkDevice *device, gconstpointer data)
{
  static const guint32 divisors[] = { 3, 7, 255, 65535, (1 << 20) - 1, 6, 14, 510, 65534 };
  const guint n_divisors = G_N_ELEMENTS (divisors);
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));
  g_autofree guint32 *in = g_new (guint32, n_divisors * WIDTH);
  g_autofree guint32 *out = g_new0 (guint32, n_divisors * WIDTH);
  FkBuilder *b = begin_row (WIDTH);

  for (guint d = 0; d < n_divisors; d++) {
    FkValue bounded = fk_ir_clamp (b, load_word (b, d, FK_IR_F32), -1, 1);
    store_word (b, d, fk_ir_div (b, bounded, fk_ir_float (b, divisors[d])));
    /* Half of them are as near to a tie as can be, and the rest any number below 2^-95. */
    for (guint x = 0; x < WIDTH; x++) {
      guint32 any = g_rand_int (random) >> g_rand_int_range (random, 4, 32);
      guint32 near = any % (1 << 24) / divisors[d] * divisors[d] + (divisors[d] + x / 2 % 2) / 2;
      in[d * WIDTH + x] = (x % 2 ? any : near) | (x / 4 % 2) << 31;
    }
  }
  g_autoptr (FkPass) pass = finish_row (b);
  const FkIr *ir = pass->edge.ir;
  for (const FkInstruction *step = ir->code; step < ir->code + ir->length; step++)
    if (step->op == FK_OP_FDIV && fmod (ir->facts[step->args[1]].low, 2) == 1)
      g_assert_true (fk_form_can_divide_by_reciprocal (ir, step));

  run_pass (device, pass,
      (const Rows[]){ { 0 }, { in, 4 * WIDTH, n_divisors }, { out, 4 * WIDTH, n_divisors } }, NULL);
  for (guint d = 0; d < n_divisors; d++)
    for (guint i = d * WIDTH; i < (d + 1) * WIDTH; i++)
      g_assert_cmphex (out[i], ==, bits_of (float_of (in[i]) / (float) divisors[d]));
}

static void test_none_is_left_out (void)
{
  for (FkOpcode op = FK_OP_NONE + 1; fk_opcode_is_arithmetic (op); op++) {
    guint p = 0;
    while (p < n_primitives && primitives[p].op != op)
      p++;
    if (p == n_primitives)
      g_test_fail_printf ("%s has no formula", fk_opcodes[op].name);
  }
}

static void test_compile_for_gpu (void)
{
  g_autoptr (FkPass) pass = build_pass ();
  g_autoptr (GPtrArray) passes = g_ptr_array_new ();

  g_ptr_array_add (passes, pass);
  compile_for_gpu (passes);
}

/* The assembler may fuse, flush or approximate only where the text lets it. */
static void test_ptx_rounds_every_step (void)
{
  g_autoptr (FkPass) pass = build_pass ();
  g_autoptr (GPtrArray) passes = g_ptr_array_new ();

  g_ptr_array_add (passes, pass);
  g_autofree char *ptx = fk_emit_ptx (passes, 90);
  g_assert_nonnull (strstr (ptx, "add.rn.f32"));
  g_assert_false (g_regex_match_simple (
      "\\b(add|sub|mul|mad|fma|div|sqrt)\\.f32|\\.(ftz|approx|full)\\b", ptx, 0, 0));
}

static guint32 divide_as_ptx (const char *lines, guint32 x)
{
  const char *product = strstr (lines, "mul.hi.u32 q, x, "), *shift = strstr (lines, "shr.u32 q, ");

  if (product)
    x = (guint32) (x * g_ascii_strtoull (product + strlen ("mul.hi.u32 q, x, "), NULL, 10) >> 32);
  return shift ? x >> g_ascii_strtoull (strrchr (shift, ' '), NULL, 10) : x;
}

/* The error is largest at the last dividend before a quotient grows. */
static void test_ptx_divides_exactly (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (guint round = 0; round < count_rounds (20000); round++) {
    guint32 divisor = 1 + (g_rand_int (random) >> g_rand_int_range (random, 2, 32));
    guint32 most = round % 2 ? G_MAXINT32 : g_rand_int (random) >> g_rand_int_range (random, 1, 32);
    guint32 whole = most - most % divisor;
    const guint32 dividends[] = { 0, most, whole, MAX (whole, 1) - 1, MIN (divisor, most) };
    g_autofree char *lines = fk_ptx_divide ("q", "x", divisor, (gint32) most);

    for (guint i = 0; i < G_N_ELEMENTS (dividends); i++)
      g_assert_cmpuint (divide_as_ptx (lines, dividends[i]), ==, dividends[i] / divisor);
  }
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/primitives/none-is-left-out", test_none_is_left_out);
  g_test_add_func ("/primitives/compile-for-gpu", test_compile_for_gpu);
  g_test_add_func ("/primitives/ptx-rounds-every-step", test_ptx_rounds_every_step);
  g_test_add_func ("/primitives/ptx-divides-exactly", test_ptx_divides_exactly);
  add_device_test ("/primitives/edge-values", test_edge_values, NULL);
  add_device_test ("/primitives/tiny-quotients-round-correctly", test_tiny_quotients, NULL);
  return g_test_run ();
}
