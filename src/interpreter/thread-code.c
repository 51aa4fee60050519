/* Translates placed IR into the code that a GPU's threads interpret.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interpreter/thread-code.h"

#include "interpreter/bytecode.h"
#include "ir/eval.h"
#include "ir/integers.h"
#include "ir/tables.h"

G_STATIC_ASSERT (sizeof (FkThreadStep) == 16 && sizeof (FkThreadHead) == 16);

const FkOpcode fk_thread_opcodes[] = { FK_OP_IADD, FK_OP_IMUL, FK_OP_UDIV, FK_OP_IMIN, FK_OP_IMAX,
  FK_OP_AND, FK_OP_OR, FK_OP_XOR, FK_OP_SHL, FK_OP_SHR, FK_OP_SAR, FK_OP_FADD, FK_OP_FSUB,
  FK_OP_FMUL, FK_OP_FDIV, FK_OP_FMA, FK_OP_FMIN, FK_OP_FMAX, FK_OP_FABS, FK_OP_FSQRT, FK_OP_FFLOOR,
  FK_OP_FROUND, FK_OP_TO_FLOAT, FK_OP_TO_INT, FK_OP_TO_HALF, FK_OP_FROM_HALF, FK_OP_ILT, FK_OP_IEQ,
  FK_OP_FLT, FK_OP_FLE, FK_OP_FEQ, FK_OP_SELECT, FK_OP_PARAM, FK_OP_LOAD, FK_OP_STORE,
  FK_OP_CURRENT, FK_OP_IF, FK_OP_END, FK_OP_COUNT };
const guint fk_n_thread_opcodes = G_N_ELEMENTS (fk_thread_opcodes);

/* These last from one step of an instruction to the next. */
enum {
  TEMPORARY = FK_REGISTER_ZERO + 1,
  PARTIAL_RESULT,
  FIRST_CONSTANT,
  N_FIXED_REGISTERS = FIRST_CONSTANT + 3,
};

/* The number of a register, or a constant. */
typedef guint64 Operand;
#define CONSTANT(bits) (G_GUINT64_CONSTANT (1) << 32 | (guint32) (bits))

typedef struct {
  const FkPass *pass;
  const FkStep *places; /* The registers of each instruction. */
  guint *jumps;         /* The step that leaves each region. */
  GArray *steps;
} Translator;

/* A constant travels in imm, or in that of a step before if the step's own @has_imm. */
static void add_step (Translator *t, FkThreadStep step, gboolean has_imm, const Operand args[3])
{
  for (guint i = 0; i < 3; i++) {
    if (args[i] < CONSTANT (0)) {
      step.args[i] = (guint16) args[i];
    } else if (args[i] == CONSTANT (0)) {
      step.args[i] = FK_REGISTER_ZERO;
    } else if (!has_imm) {
      step.imm = (guint32) args[i];
      has_imm = TRUE;
    } else {
      step.args[i] = (guint16) (FIRST_CONSTANT + i);
      const FkThreadStep copy = { FK_OP_CURRENT, step.args[i], .imm = (guint32) args[i] };
      g_array_append_val (t->steps, copy);
    }
  }
  g_array_append_val (t->steps, step);
}

static void compute (Translator *t, FkOpcode op, guint result, Operand a, Operand b)
{
  add_step (t, (FkThreadStep){ op, (guint16) result }, FALSE, (Operand[3]){ a, b });
}

/* Returns: the number of the step */
static guint jump_unless (Translator *t, Operand condition, guint target)
{
  add_step (t, (FkThreadStep){ FK_OP_IF, .imm = target }, TRUE, (Operand[3]){ condition });
  return t->steps->len - 1;
}

static void land (Translator *t, guint jump)
{
  g_array_index (t->steps, FkThreadStep, jump).imm = t->steps->len;
}

/* Returns: the instruction whose operands @v reads. Each word of a wide load is fetched alone. */
static const FkInstruction *get_reader (const FkIr *ir, FkValue v)
{
  return &ir->code[ir->code[v].op == FK_OP_WORD ? ir->code[v].args[0] : v];
}

static Operand get_operand (const Translator *t, FkValue v, guint index)
{
  const FkIr *ir = t->pass->edge.ir;
  const FkInstruction *arg = &ir->code[get_reader (ir, v)->args[index]];
  return arg->op == FK_OP_CONST ? CONSTANT (arg->imm) : t->places[v].args[index];
}

static void access_word (Translator *t, FkValue v, gint32 word, Operand stored)
{
  const FkInstruction *in = get_reader (t->pass->edge.ir, v);
  const FkThreadStep step = { in->op, (guint16) t->places[v].result,
    .slot = (guint8) (in->slot == FK_SLOT_TABLES ? t->pass->n_slots : in->slot),
    .bytes = MIN (in->bytes, 4), .imm = (guint32) (in->imm + 4 * word) };

  add_step (t, step, TRUE, (Operand[3]){ get_operand (t, v, 0), get_operand (t, v, 1), stored });
}

static void translate_store (Translator *t, FkValue v)
{
  Operand condition = get_operand (t, v, 2);
  guint jump = condition == CONSTANT (TRUE) ? 0 : jump_unless (t, condition, 0);

  for (gint32 word = 0; 4 * word < t->pass->edge.ir->code[v].bytes; word++)
    access_word (t, v, word, get_operand (t, v, FK_STORE_WORDS + (guint) word));
  if (jump)
    land (t, jump);
}

/* A loop's test is the one step before its jump. */
static void translate_end (Translator *t, FkValue opening)
{
  guint counter = t->places[opening].result;

  if (t->pass->edge.ir->code[opening].op == FK_OP_LOOP) {
    compute (t, FK_OP_IADD, counter, counter, CONSTANT (1));
    jump_unless (t, FK_REGISTER_ZERO, t->jumps[opening] - 1);
  }
  land (t, t->jumps[opening]);
}

/* The register of a result may be that of an operand, so these two write it once both are read. */
static void compose_permutation (Translator *t, gint32 selector, guint result, Operand a, Operand b)
{
  for (gint32 i = 0; i < 4; i++, selector >>= 4) {
    compute (t, FK_OP_SHR, TEMPORARY, selector & 4 ? b : a, CONSTANT (8 * (selector & 3)));
    compute (t, FK_OP_AND, TEMPORARY, TEMPORARY, CONSTANT (0xff));
    compute (t, FK_OP_SHL, TEMPORARY, TEMPORARY, CONSTANT (8 * i));
    compute (t, FK_OP_OR, i == 3 ? result : PARTIAL_RESULT, TEMPORARY,
        i == 0 ? FK_REGISTER_ZERO : PARTIAL_RESULT);
  }
}

static void compose_pair (Translator *t, FkOpcode extreme, guint result, Operand a, Operand b)
{
  compute (t, FK_OP_AND, PARTIAL_RESULT, a, CONSTANT (0xffff));
  compute (t, FK_OP_AND, TEMPORARY, b, CONSTANT (0xffff));
  compute (t, extreme, PARTIAL_RESULT, PARTIAL_RESULT, TEMPORARY);
  compute (t, FK_OP_SHR, TEMPORARY, a, CONSTANT (16));
  compute (t, FK_OP_SHR, result, b, CONSTANT (16));
  compute (t, extreme, result, result, TEMPORARY);
  compute (t, FK_OP_SHL, result, result, CONSTANT (16));
  compute (t, FK_OP_OR, result, result, PARTIAL_RESULT);
}

/* Sets TEMPORARY to factor @i of the first operand of the dot product @op, which is @word. */
static void take_factor (Translator *t, FkOpcode op, Operand word, gint32 i)
{
  gboolean is_half = op == FK_OP_DOT_HALVES;
  gint32 bits = is_half ? 16 : 8, shift = (op == FK_OP_DOT_HIGH ? 16 : 0) + i * bits;

  compute (t, FK_OP_SHL, TEMPORARY, word, CONSTANT (32 - bits - shift));
  compute (t, is_half ? FK_OP_SAR : FK_OP_SHR, TEMPORARY, TEMPORARY, CONSTANT (32 - bits));
}

static void compose_dot (Translator *t, FkOpcode op, guint result, const Operand args[3])
{
  take_factor (t, op, args[0], 0);
  compute (t, FK_OP_SHL, PARTIAL_RESULT, args[1], CONSTANT (16));
  compute (t, FK_OP_SAR, PARTIAL_RESULT, PARTIAL_RESULT, CONSTANT (16));
  compute (t, FK_OP_IMUL, PARTIAL_RESULT, PARTIAL_RESULT, TEMPORARY);
  compute (t, FK_OP_IADD, PARTIAL_RESULT, PARTIAL_RESULT, args[2]);
  take_factor (t, op, args[0], 1);
  compute (t, FK_OP_SAR, result, args[1], CONSTANT (16));
  compute (t, FK_OP_IMUL, result, result, TEMPORARY);
  compute (t, FK_OP_IADD, result, result, PARTIAL_RESULT);
}

/* Returns: whether @in is one of the primitives that steps make of others */
static gboolean compose (Translator *t, const FkInstruction *in, guint result, Operand a, Operand b)
{
  if (in->op == FK_OP_UDIV) {
    compute (t, FK_OP_UDIV, result, a, CONSTANT (in->imm));
  } else if (in->op == FK_OP_FIELD) {
    compute (t, FK_OP_SHR, TEMPORARY, a, CONSTANT (FK_FIELD_SHIFT (in->imm)));
    compute (t, FK_OP_AND, result, TEMPORARY, CONSTANT ((1u << FK_FIELD_BITS (in->imm)) - 1));
  } else if (in->op == FK_OP_DEPOSIT) {
    compute (t, FK_OP_SHL, TEMPORARY, b, CONSTANT (in->imm));
    compute (t, FK_OP_OR, result, a, TEMPORARY);
  } else if (in->op == FK_OP_PERMUTE) {
    compose_permutation (t, in->imm, result, a, b);
  } else if (in->op == FK_OP_PAIR_MIN || in->op == FK_OP_PAIR_MAX) {
    compose_pair (t, in->op == FK_OP_PAIR_MIN ? FK_OP_IMIN : FK_OP_IMAX, result, a, b);
  } else if (in->op == FK_OP_TO_UNSIGNED) {
    compute (t, FK_OP_TO_INT, TEMPORARY, a, 0);
    compute (t, FK_OP_IMAX, TEMPORARY, TEMPORARY, FK_REGISTER_ZERO);
    compute (t, FK_OP_IMIN, result, TEMPORARY, CONSTANT ((1 << in->imm) - 1));
  } else if (in->op == FK_OP_NOT) {
    compute (t, FK_OP_XOR, result, a, CONSTANT (TRUE));
  } else {
    return FALSE;
  }
  return TRUE;
}

static void translate (Translator *t, FkValue v)
{
  static const FkOpcode equals[FK_N_OPCODES] = { [FK_OP_TO_BITS] = FK_OP_CURRENT,
    [FK_OP_FROM_BITS] = FK_OP_CURRENT,
    [FK_OP_CARRY] = FK_OP_CURRENT,
    [FK_OP_BOTH] = FK_OP_AND,
    [FK_OP_EITHER] = FK_OP_OR,
    [FK_OP_MERGE] = FK_OP_SELECT };
  const FkInstruction *in = &t->pass->edge.ir->code[v];
  const Operand args[] = { get_operand (t, v, 0), get_operand (t, v, 1), get_operand (t, v, 2) };
  guint result = t->places[v].result;

  switch (in->op) {
    case FK_OP_CONST:
      break;
    case FK_OP_DOT_LOW:
    case FK_OP_DOT_HIGH:
    case FK_OP_DOT_HALVES:
      compose_dot (t, in->op, result, args);
      break;
    case FK_OP_COORD:
      compute (t, FK_OP_CURRENT, result, FK_REGISTER_X + (guint) in->imm, 0);
      break;
    case FK_OP_PARAM:
      compute (t, FK_OP_PARAM, result, CONSTANT (in->imm), 0);
      break;
    case FK_OP_LOAD:
    case FK_OP_WORD:
      access_word (t, v, in->op == FK_OP_WORD ? in->imm : 0, 0);
      break;
    case FK_OP_STORE:
      translate_store (t, v);
      break;
    case FK_OP_COUNT:
      access_word (t, v, 0, args[2]);
      break;
    case FK_OP_NEXT:
      compute (t, FK_OP_CURRENT, (guint) args[0], args[1], 0);
      break;
    case FK_OP_LOOP:
      compute (t, FK_OP_CURRENT, result, FK_REGISTER_ZERO, 0);
      compute (t, FK_OP_ILT, TEMPORARY, result, args[0]);
      t->jumps[v] = jump_unless (t, TEMPORARY, 0);
      break;
    case FK_OP_IF:
      t->jumps[v] = jump_unless (t, args[0], 0);
      break;
    case FK_OP_END:
      translate_end (t, in->args[0]);
      break;
    default:
      if (!compose (t, in, result, args[0], args[1]))
        add_step (t, (FkThreadStep){ equals[in->op] ?: in->op, (guint16) result }, FALSE, args);
  }
}

/* The CPU's interpreter lays its registers out in the same way, with more lanes.
 * Returns: a step of its byte code for each instruction, of which only the registers count */
static FkStep *choose_registers (const FkIr *ir, guint *n_registers)
{
  FkStep *steps = g_new0 (FkStep, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = get_reader (ir, v);
    if (in->op != FK_OP_CONST && in->type != FK_IR_VOID)
      steps[v].result = v;
    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++)
      steps[v].args[i] = steps[in->args[i]].result;

    if (in->op == FK_OP_END && ir->code[in->args[0]].op == FK_OP_LOOP) {
      FkStep *loop = &steps[in->args[0]];
      loop->kind = FK_STEP_LOOP;
      loop->imm = (gint32) v + 1;
      steps[v].kind = FK_STEP_REPEAT;
    }
  }
  *n_registers = fk_allocate_words (steps, ir->length, N_FIXED_REGISTERS);
  return steps;
}

GBytes *fk_thread_code_new (const FkPass *pass, guint *n_registers)
{
  const FkIr *ir = pass->edge.ir;
  g_autofree FkStep *places = choose_registers (ir, n_registers);
  if (pass->n_slots == FK_MAX_SLOTS || *n_registers > G_MAXUINT16)
    return NULL;

  const FkThreadHead head = { pass->width, pass->height,
    (guint32) fk_ceil_div (pass->width, FK_INTERPRETED_THREADS_X), pass->n_slots + 1 };
  g_autofree guint *jumps = g_new (guint, ir->length);
  Translator t = { pass, places, jumps, g_array_new (FALSE, FALSE, sizeof (FkThreadStep)) };

  g_array_append_val (t.steps, head);
  for (FkValue v = 1; v < ir->length; v++)
    translate (&t, v);
  compute (&t, FK_OP_END, 0, 0, 0);

  gsize bytes = t.steps->len * sizeof (FkThreadStep);
  return g_bytes_new_take (g_realloc (g_array_free (t.steps, FALSE), bytes), bytes);
}
