/* Tests that the builder's rewrites and the optimiser are exact, and that the facts are true.
 * Random programs are worked out step by step, and also built, optimised and run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "formulas.h"
#include "harness.h"
#include "ir/optimise.h"

#define WIDTH 40
#define MAX_STEPS 64
#define MAX_LOOP_DEPTH 2
/* Each column has this much of the input row, and of the output row. */
#define CELL_BYTES 32
#define ROW_BYTES (WIDTH * CELL_BYTES)

typedef enum {
  STEP_CONSTANT,
  STEP_COLUMN,
  STEP_PARAM,
  STEP_LOAD, /* Of the cell of another column, clamped to the row. */
  STEP_PRIMITIVE,
  STEP_LOOP,     /* Takes the count, modulo 4, and the variable's first value. Gives the index. */
  STEP_VARIABLE, /* Follows its STEP_LOOP. */
  STEP_END,      /* Takes the variable's next value. Gives its last. */
} Kind;

typedef struct {
  Kind kind;
  FkIrType type;
  const Primitive *primitive;
  guint args[3];
  guint32 number; /* A constant's bits, a param's index, or a load's offset in its cell. */
  guint bytes;
  guint partner; /* A loop's end, and the reverse. */
  FkFacts facts;
} Step;

typedef struct {
  guint step, condition; /* Without a condition, that is zero. */
  guint offset, bytes;
} Store;

typedef struct {
  GRand *random;
  Step steps[MAX_STEPS + 2 * MAX_LOOP_DEPTH + 4];
  guint n_steps;
  guint usable[MAX_STEPS + 2 * MAX_LOOP_DEPTH + 4], n_usable;
  Store stores[CELL_BYTES];
  guint n_stores;
  guint32 params[2];
  guint8 input[ROW_BYTES];
} Program;

static guint draw (Program *p, guint n)
{
  return (guint) g_rand_int_range (p->random, 0, (gint) n);
}

static guint add_step (Program *p, Step step)
{
  p->steps[p->n_steps] = step;
  p->usable[p->n_usable++] = p->n_steps;
  return p->n_steps++;
}

static guint32 draw_value (Program *p, FkIrType type)
{
  return get_edge_value (type, draw (p, draw (p, 2) ? 12 : count_edge_values (type)));
}

/* Recent steps are the likeliest, so that programs grow deep. */
static guint draw_operand (Program *p, FkIrType type)
{
  for (guint i = p->n_usable; i > 0; i--) {
    if (p->steps[p->usable[i - 1]].type == type && draw (p, 2))
      return p->usable[i - 1];
  }
  return type - FK_IR_I32;
}

static void add_primitive (Program *p)
{
  /* Index arithmetic comes first in the table, and has the most rewrites. */
  const Primitive *primitive = &primitives[draw (p, draw (p, 4) ? n_primitives : 4)];
  Step step = { STEP_PRIMITIVE, primitive->result, .primitive = primitive };
  guint n_operands = fk_opcodes[primitive->op].n_args;

  for (guint i = 0; i < n_operands; i++) {
    FkIrType type = primitive->operands[i];

    if (n_operands > 1 && draw (p, i == 0 ? 10 : 2) == 0) {
      step.args[i] = add_step (p, (Step){ STEP_CONSTANT, type, .number = draw_value (p, type) });
      p->n_usable--;
    } else {
      step.args[i] = draw_operand (p, type);
    }
  }
  add_step (p, step);
}

static void add_steps (Program *p, guint n, guint depth);

static void add_loop (Program *p, guint depth)
{
  FkIrType type = draw (p, 2) ? FK_IR_F32 : FK_IR_I32;
  guint n_usable = p->n_usable;
  Step loop = { STEP_LOOP, FK_IR_I32, .args = { draw (p, 2) ? 0 : draw_operand (p, FK_IR_I32) } };

  loop.args[1] = draw_operand (p, type);
  guint start = add_step (p, loop);
  add_step (p, (Step){ STEP_VARIABLE, type, .partner = start });
  add_steps (p, 1 + draw (p, 6), depth + 1);

  Step end = { STEP_END, type, .args = { draw_operand (p, type) }, .partner = start };
  p->n_usable = n_usable;
  p->steps[start].partner = add_step (p, end);
}

static void add_steps (Program *p, guint n, guint depth)
{
  for (; n > 0 && p->n_steps < MAX_STEPS; n--) {
    guint choice = draw (p, 24), bytes = 1u << draw (p, 3) * draw (p, 2);

    if (choice < 2)
      add_step (p, (Step){ STEP_COLUMN, .type = FK_IR_I32 });
    else if (choice < 6)
      add_step (p,
          (Step){ STEP_LOAD, FK_IR_I32, .args = { draw (p, 2) ? 0 : draw_operand (p, FK_IR_I32) },
              .number = bytes * draw (p, 16 / bytes), .bytes = bytes });
    else if (choice == 6)
      add_step (p, (Step){ STEP_PARAM, FK_IR_I32, .number = 0 });
    else if (choice == 7 && depth < MAX_LOOP_DEPTH)
      add_loop (p, depth);
    else
      add_primitive (p);
  }
}

static Program *program_new (guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  Program *p = g_new0 (Program, 1);

  p->random = random;
  p->params[0] = draw_value (p, FK_IR_I32);
  p->params[1] = draw_value (p, FK_IR_F32);
  for (guint i = 0; i < ROW_BYTES; i += 4) {
    guint32 word = draw (p, 2) ? g_rand_int (random) : draw_value (p, FK_IR_I32 + draw (p, 2));
    memcpy (p->input + i, &word, 4);
  }

  /* One of each type, for draw_operand() to fall back on. */
  add_step (p, (Step){ STEP_COLUMN, .type = FK_IR_I32 });
  add_step (p, (Step){ STEP_PARAM, FK_IR_F32, .number = 1 });
  add_step (p, (Step){ STEP_CONSTANT, FK_IR_BOOL, .number = 1 });
  add_steps (p, 8 + draw (p, 32), 0);

  for (guint offset = 0, n = p->n_usable; offset < CELL_BYTES && n > 0;) {
    guint step = p->usable[--n];
    guint bytes = p->steps[step].type == FK_IR_F32 || draw (p, 2) ? 4 : 1 + draw (p, 2);

    offset = (offset + bytes - 1) / bytes * bytes;
    if (offset < CELL_BYTES)
      p->stores[p->n_stores++] =
          (Store){ step, draw (p, 8) ? 0 : draw_operand (p, FK_IR_BOOL), offset, bytes };
    offset += bytes;
  }
  p->random = NULL;
  return p;
}

static FkValue build_step (FkBuilder *b, const Step *step, const FkValue args[3], FkLoop **loop)
{
  switch (step->kind) {
    case STEP_CONSTANT:
      return fk_ir_emit (
          b, (FkInstruction){ FK_OP_CONST, (guint8) step->type, .imm = (gint32) step->number });
    case STEP_COLUMN:
      return fk_ir_coord (b, FK_AXIS_X);
    case STEP_PARAM:
      return fk_ir_param (b, step->type, step->number);
    case STEP_LOAD: {
      FkValue cell = fk_ir_iclamp (b, args[0], 0, WIDTH - 1);
      FkValue column = fk_ir_affine (b, cell, CELL_BYTES, (gint32) step->number);
      return fk_ir_load (b, SLOT_IN, fk_ir_int (b, 0), column, step->bytes);
    }
    case STEP_LOOP:
      fk_ir_begin_loop (b, ++*loop, fk_ir_field (b, args[0], 0, 2), &args[1], 1);
      return (*loop)->index;
    case STEP_VARIABLE:
      return (*loop)->values[0];
    case STEP_END:
      (*loop)->values[0] = args[0];
      fk_ir_end_loop (b, *loop);
      --*loop;
      return (*loop)[1].values[0];
    default: {
      guint n = fk_opcodes[step->primitive->op].n_args;
      return fk_ir_op (b, step->primitive->op, args[0], n > 1 ? args[1] : 0, n > 2 ? args[2] : 0,
          step->primitive->imm);
    }
  }
}

/* Also notes each step's facts. */
static FkIr *build (Program *p, FkSpan columns)
{
  FkBuilder *b = fk_builder_new ((FkSpan[FK_N_AXES]){ columns });
  FkValue values[G_N_ELEMENTS (p->steps)] = { 0 };
  FkLoop loops[MAX_LOOP_DEPTH + 1] = { 0 }, *loop = loops;

  for (guint i = 0; i < p->n_steps; i++) {
    Step *step = &p->steps[i];
    const FkValue args[] = { values[step->args[0]], values[step->args[1]], values[step->args[2]] };

    values[i] = build_step (b, step, args, &loop);
    step->facts = *fk_builder_get_facts (b, values[i]);
  }
  for (const Store *store = p->stores; store < p->stores + p->n_stores; store++) {
    FkValue column = fk_ir_affine (b, values[0], CELL_BYTES, (gint32) store->offset);
    FkValue word = as_word (b, values[store->step]);

    fk_ir_store (b, SLOT_OUT, fk_ir_int (b, 0), column, store->bytes,
        store->condition ? values[store->condition] : fk_ir_bool (b, TRUE), word);
  }
  return fk_builder_finish (b);
}

static gboolean facts_hold (const Step *step, guint32 bits)
{
  double value = step->type == FK_IR_F32 ? (double) float_of (bits) : (gint32) bits;

  if (isnan (value))
    return step->facts.may_be_nan;
  return value >= step->facts.low && value <= step->facts.high &&
      (value != 0 || !signbit (value) || step->facts.may_be_minus_zero);
}

/* Works out the steps from @from up to @to. Returns: FALSE if the bits of a NaN are looked at,
 * which differ between back ends */
static gboolean evaluate (const Program *p, guint from, guint to, guint x, guint32 *values)
{
  for (guint i = from; i < to; i++) {
    const Step *step = &p->steps[i];
    const guint32 args[] = { values[step->args[0]], values[step->args[1]], values[step->args[2]] };

    if (step->kind == STEP_LOOP) {
      values[i + 1] = args[1];
      for (values[i] = 0; values[i] < args[0] % 4; values[i]++) {
        if (!evaluate (p, i + 2, step->partner, x, values))
          return FALSE;
        values[i + 1] = values[p->steps[step->partner].args[0]];
      }
      values[step->partner] = values[i + 1];
      i = step->partner;
    } else if (step->kind == STEP_LOAD) {
      values[i] = 0;
      memcpy (&values[i],
          p->input + CLAMP ((gint32) args[0], 0, WIDTH - 1) * CELL_BYTES + step->number,
          step->bytes);
    } else if (step->kind == STEP_PRIMITIVE) {
      if (step->primitive->op == FK_OP_TO_BITS && isnan (float_of (args[0])))
        return FALSE;
      values[i] = apply_formula (step->primitive, args);
    } else {
      values[i] = step->kind == STEP_COLUMN ? x
          : step->kind == STEP_PARAM        ? p->params[step->number]
                                            : step->number;
    }
    if (!g_test_failed () && !facts_hold (&p->steps[i], values[i]))
      g_test_fail_printf ("step %u is %#x in column %u, against its facts", i, values[i], x);
  }
  return TRUE;
}

static void check_output (const Program *p, const guint8 *output)
{
  for (guint x = 0; x < WIDTH; x++) {
    guint32 values[G_N_ELEMENTS (p->steps)] = { 0 };
    if (!evaluate (p, 0, p->n_steps, x, values))
      continue;

    for (const Store *store = p->stores; store < p->stores + p->n_stores; store++) {
      guint32 expected = 0, got = 0;

      if (!store->condition || values[store->condition])
        memcpy (&expected, &values[store->step], store->bytes);
      memcpy (&got, output + x * CELL_BYTES + store->offset, store->bytes);
      if (!g_test_failed () && !are_same (p->steps[store->step].type, got, expected))
        g_test_fail_printf ("step %u is %#x in column %u, not %#x", store->step, got, x, expected);
    }
  }
}

/* @better is NULL if a step has found nothing to do. */
static void replace (FkIr **ir, FkIr *better)
{
  if (!better)
    return;
  fk_ir_free (*ir);
  *ir = better;
}

/* The low bits of @seed choose among the optimiser's steps. */
static FkPass *make_optimised_pass (Program *p, guint32 seed, gboolean for_gpu, FkTables *tables)
{
  FkSlotLimits limits[FK_MAX_SLOTS] = { 0 };
  const FkSpan all = { 0, WIDTH - 1 }, some = { for_gpu ? 0 : 3, WIDTH - 6 };
  g_autoptr (FkIr) ir = build (p, seed & 4 ? some : all);
  g_autoptr (FkIr) edge = build (p, all);
  FkPass *pass = make_pass (edge);

  limits[SLOT_IN] = limits[SLOT_OUT] = (FkSlotLimits){ ROW_BYTES, for_gpu || seed & 2 ? 16 : 0 };
  if (seed & 96)
    replace (&ir, fk_ir_fuse_loops (ir));
  if (seed & 1)
    replace (&ir, fk_ir_tabulate (ir, tables, 2, TRUE));
  if (seed & 24)
    replace (&ir, fk_ir_widen (ir, limits));

  pass->fast.ir = fk_ir_place (ir);
  pass->first_cell_x = ir->spans[FK_AXIS_X].first;
  pass->end_cell_x = ir->spans[FK_AXIS_X].last + 1;
  pass->end_cell_y = 1;
  return pass;
}

static void print_program (const Program *p)
{
  static const char *const kinds[] = { "constant", "column", "param", "load", NULL, "loop",
    "variable", "end" };

  for (guint i = 0; i < p->n_steps; i++) {
    const Step *step = &p->steps[i];

    g_test_message ("%u: %s %u %u %u, %#x; from %g to %g", i,
        step->primitive ? fk_opcodes[step->primitive->op].name : kinds[step->kind], step->args[0],
        step->args[1], step->args[2],
        step->primitive ? (guint32) step->primitive->imm : step->number, step->facts.low,
        step->facts.high);
  }
}

static void test_random_programs (FkDevice *device, gconstpointer data)
{
  for (guint round = 0; round < count_rounds (is_compiled (device) ? 150 : 4000); round++) {
    g_autofree Program *p = program_new (get_seed (round));
    g_autoptr (FkTables) tables = fk_tables_new ();
    g_autoptr (FkPass) pass = make_optimised_pass (p, get_seed (round), is_gpu (device), tables);
    g_autoptr (GPtrArray) setup = fk_tables_steal_passes (tables);
    gsize table_bytes;
    g_autofree guint8 *content =
        g_bytes_unref_to_data (fk_tables_steal_content (tables), &table_bytes);
    guint8 output[ROW_BYTES] = { 0 };
    const Rows slots[] = { { content, table_bytes, 1 }, { p->input, ROW_BYTES, 1 },
      { output, ROW_BYTES, 1 } };

    /* These fill the tables that depend on parameters. */
    for (guint i = 0; i < setup->len; i++) {
      FkPass *filler = setup->pdata[i];

      filler->n_slots = filler->threads_y = 1;
      filler->threads_x = 64;
      run_pass (device, filler, slots, p->params);
    }
    run_pass (device, pass, slots, p->params);
    check_output (p, output);
    if (g_test_failed ()) {
      g_test_message ("FK_TEST_SEED=%u starts with this program:", get_seed (round));
      print_program (p);
      return;
    }
  }
}

static void test_compile_for_gpu (void)
{
  g_autoptr (GPtrArray) passes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_pass_free);
  g_autoptr (FkTables) tables = fk_tables_new ();

  for (guint round = 0; round < count_rounds (40); round++) {
    g_autofree Program *p = program_new (get_seed (round));

    g_ptr_array_add (passes, make_optimised_pass (p, get_seed (round), TRUE, tables));
  }
  compile_for_gpu (passes);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_device_test ("/optimiser/random-programs", test_random_programs, NULL);
  g_test_add_func ("/optimiser/compile-for-gpu", test_compile_for_gpu);
  return g_test_run ();
}
