/* Translates placed IR into the interpreter's byte code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interpreter/bytecode.h"

#include "interpreter/interpreter.h"
#include "ir/optimise.h"
#include "ir/reroll.h"

/* Steps name values until the workspace is laid out. A scalar that a step needs as a register has a
 * second name for that, one IR length further on. */
typedef struct {
  const FkIr *ir;
  FkAxis axis;       /* The lanes lie along this axis. */
  gboolean may_lend; /* No store changes what is loaded. */
  gboolean *is_scalar;
  gboolean *is_merged; /* A MERGE reads it even in a chunk that has skipped it. */
  gint32 *slope;       /* Of a scalar: what it grows by from lane to lane. */
  guint8 *section;     /* FkSection */
  guint *n_users;
  guint *n_readers; /* The steps that read a name, once those are linked. */
  FkValue *alias;   /* The value whose words hold this one. */
  GArray *steps[FK_N_SECTIONS];
} Translator;

static gboolean is_uniform (const Translator *t, FkValue v)
{
  return t->is_scalar[v] && t->slope[v] == 0;
}

static void classify (Translator *t, FkValue v)
{
  const FkInstruction *in = &t->ir->code[v];
  guint8 rate = t->ir->facts[v].rate;
  guint8 lane_rate = t->axis == FK_AXIS_X ? FK_RATE_COLUMN : FK_RATE_ROW;
  FkValue x = in->args[0], y = in->args[1];

  t->section[v] = rate & (lane_rate | FK_RATE_STEP) ? FK_SECTION_CHUNK
      : rate & ~FK_RATE_FRAME                       ? FK_SECTION_LINE
                                                    : FK_SECTION_FRAME;
  t->alias[v] = in->op == FK_OP_TO_BITS || in->op == FK_OP_FROM_BITS ? t->alias[x] : v;
  t->is_scalar[v] = TRUE;
  if (in->op == FK_OP_COORD && in->imm == (gint32) t->axis)
    t->slope[v] = 1;
  else if (in->op == FK_OP_IADD && t->is_scalar[x] && t->is_scalar[y])
    t->slope[v] = (gint32) ((guint32) t->slope[x] + (guint32) t->slope[y]);
  else if (in->op == FK_OP_IMUL && t->is_scalar[x] && t->ir->code[y].op == FK_OP_CONST)
    t->slope[v] = (gint32) ((guint32) t->slope[x] * (guint32) t->ir->code[y].imm);
  else if (t->alias[v] != v && t->is_scalar[x])
    t->slope[v] = t->slope[x];
  else
    t->is_scalar[v] = !(rate & lane_rate);
}

static void add_step (Translator *t, FkSection section, FkStep step)
{
  g_array_append_val (t->steps[section], step);
}

static FkValue as_register (const Translator *t, FkValue v)
{
  return t->alias[v] + (t->is_scalar[v] ? t->ir->length : 0);
}

static FkValue as_either (const Translator *t, FkValue v, FkStep *step, FkStepKind flag)
{
  if (v && !is_uniform (t, v))
    return as_register (t, v);
  step->kind |= v ? flag : 0;
  return t->alias[v];
}

/* Returns: the instruction of @v if that is an @op in registers which nothing else uses */
static const FkInstruction *fusable (const Translator *t, FkValue v, FkOpcode op)
{
  const FkInstruction *in = &t->ir->code[v];
  return in->op == op && t->n_users[v] == 1 && !t->is_scalar[v] ? in : NULL;
}

static gboolean fuse_unpacking (const Translator *t, const FkInstruction *in, FkStep *step)
{
  FkValue factor = in->op == FK_OP_FMUL && is_uniform (t, in->args[1]) ? in->args[1] : 0;
  const FkInstruction *number = factor ? fusable (t, in->args[0], FK_OP_TO_FLOAT) : in;
  if (!number || number->op != FK_OP_TO_FLOAT)
    return FALSE;

  const FkInstruction *sum = fusable (t, number->args[0], FK_OP_IADD);
  if (sum && t->ir->code[sum->args[1]].op != FK_OP_CONST)
    sum = NULL;
  FkValue bits = sum ? sum->args[0] : number->args[0];
  const FkInstruction *field = fusable (t, bits, FK_OP_FIELD);
  if (!field && t->ir->facts[bits].low < 0)
    return FALSE;

  step->kind = FK_STEP_UNPACK;
  step->imm = field ? field->imm : FK_FIELD (0, 31);
  step->extra = sum ? t->ir->code[sum->args[1]].imm : 0;
  step->args[0] = as_register (t, field ? field->args[0] : bits);
  step->args[1] = t->alias[factor];
  return TRUE;
}

static gboolean fuse_bytes (const Translator *t, const FkInstruction *in, FkStep *step)
{
  FkStep fused = { FK_STEP_PACK_BYTES, .result = step->result };
  if (in->op != FK_OP_DEPOSIT || (in->imm != 16 && in->imm != 24))
    return FALSE;

  for (gint32 i = in->imm / 8; i >= 0; i--) {
    if (!in || (i > 0 && in->imm != 8 * i))
      return FALSE;
    const FkInstruction *byte = fusable (t, in->args[i > 0], FK_OP_TO_UNSIGNED);
    if (!byte || byte->imm != 8)
      return FALSE;
    fused.args[i] = as_register (t, byte->args[0]);
    fused.extra |= t->ir->facts[byte->args[0]].high >= 0x1p31;
    if (i > 1)
      in = fusable (t, in->args[0], FK_OP_DEPOSIT);
  }
  *step = fused;
  return TRUE;
}

/* Returns: the scalar that *@v is an @op of, whose other operand *@v then becomes; or zero */
static FkValue take_scalar (const Translator *t, FkValue *v, FkOpcode op)
{
  const FkInstruction *in = fusable (t, *v, op);
  if (!in || is_uniform (t, in->args[0]) == is_uniform (t, in->args[1]))
    return 0;

  guint which = is_uniform (t, in->args[1]);
  *v = in->args[!which];
  return t->alias[in->args[which]];
}

/* Adds @v to the FK_STEP_SCALE_BYTES @step as its byte number @i. Returns: whether it fits */
static gboolean add_scaled_byte (const Translator *t, FkValue v, gint32 i, FkStep *step)
{
  const FkInstruction *rounded = fusable (t, v, FK_OP_TO_UNSIGNED);

  if (rounded) {
    v = rounded->args[0];
    if (rounded->imm != 8)
      return FALSE;
    step->extra |= t->ir->facts[v].high >= 0x1p31;
    FkValue addend = take_scalar (t, &v, FK_OP_FADD);
    if (addend && step->args[5] && addend != step->args[5])
      return FALSE;
    step->args[5] = addend ?: step->args[5];
    step->imm |= (addend != 0) << i;
    step->args[1 + i] = take_scalar (t, &v, FK_OP_FMUL);
    if (t->ir->code[v].op != FK_OP_TO_FLOAT)
      return FALSE;
    v = t->ir->code[v].args[0];
  }

  const FkInstruction *field = &t->ir->code[v];
  if (field->op != FK_OP_FIELD || field->imm != FK_FIELD (8 * i, 8) ||
      (step->args[0] && step->args[0] != as_register (t, field->args[0])))
    return FALSE;
  step->args[0] = as_register (t, field->args[0]);
  return TRUE;
}

static gboolean fuse_scaling (const Translator *t, const FkInstruction *in, FkStep *step)
{
  FkStep fused = { FK_STEP_SCALE_BYTES, .result = step->result };

  for (gint32 i = 3; i > 0; i--) {
    if (!in || in->op != FK_OP_DEPOSIT || in->imm != 8 * i ||
        !add_scaled_byte (t, in->args[1], i, &fused) ||
        (i == 1 && !add_scaled_byte (t, in->args[0], 0, &fused)))
      return FALSE;
    in = fusable (t, in->args[0], FK_OP_DEPOSIT);
  }
  *step = fused;
  return TRUE;
}

/* Unpacking and packing are most of a simple chain, so each gets a step of its own. The steps that
 * these replace are dropped later, having no user. */
static gboolean fuse (const Translator *t, const FkInstruction *in, FkStep *step)
{
  if (fuse_unpacking (t, in, step) || fuse_scaling (t, in, step) || fuse_bytes (t, in, step))
    return TRUE;

  const FkInstruction *rounding = fusable (t, in->args[1], FK_OP_TO_UNSIGNED);
  if (in->op != FK_OP_DEPOSIT || !rounding)
    return FALSE;
  step->kind = FK_STEP_PACK;
  step->extra = rounding->imm;
  step->args[0] = as_register (t, in->args[0]);
  step->args[1] = as_register (t, rounding->args[0]);
  return TRUE;
}

static void translate_arithmetic (const Translator *t, FkValue v, FkStep *step)
{
  FkInstruction in = t->ir->code[v];

  if (t->is_scalar[v]) {
    step->kind = FK_STEP_SCALAR;
    step->extra = in.op;
    for (guint i = 0; i < 3; i++)
      step->args[i] = t->alias[in.args[i]];
  } else if (!fuse (t, &in, step)) {
    gboolean swap = fk_opcode_is_commutative (in.op) && is_uniform (t, in.args[0]);
    step->kind = (guint16) (in.op * 4);
    step->args[0] = as_register (t, in.args[swap]);
    step->args[1] = as_either (t, in.args[!swap], step, FK_STEP_SCALAR_B);
    step->args[2] = as_either (t, in.args[2], step, FK_STEP_SCALAR_C);
  }
}

static void translate_load (const Translator *t, FkValue v, FkStep *step)
{
  const FkInstruction *load = &t->ir->code[v];

  /* Each word of a wide load is fetched by itself. */
  if (load->op == FK_OP_WORD) {
    step->imm *= 4;
    load = &t->ir->code[load->args[0]];
    step->imm += load->imm;
  }
  FkValue row = load->args[0], column = load->args[1];
  step->slot = load->slot;
  step->bytes = MIN (load->bytes, 4);
  step->extra = t->slope[column];
  step->kind = t->is_scalar[v] ? FK_STEP_LOAD_SCALAR
      : !is_uniform (t, row)   ? FK_STEP_LOAD_ANYWHERE
      : t->is_scalar[column]   ? FK_STEP_LOAD_STRIDED
                               : FK_STEP_LOAD_COLUMNS;
  step->args[0] = step->kind == FK_STEP_LOAD_ANYWHERE ? as_register (t, row) : t->alias[row];
  step->args[1] = step->kind >= FK_STEP_LOAD_COLUMNS ? as_register (t, column) : t->alias[column];
  if (step->kind == FK_STEP_LOAD_STRIDED && step->bytes == 4 && step->extra == 4 && t->may_lend &&
      !t->is_merged[v])
    step->kind = FK_STEP_LEND;
}

static void translate_store (const Translator *t, const FkInstruction *in, FkStep *step)
{
  gboolean is_strided =
      is_uniform (t, in->args[0]) && t->is_scalar[in->args[1]] && is_uniform (t, in->args[2]);

  step->kind = is_strided ? FK_STEP_STORE_STRIDED : FK_STEP_STORE_ANYWHERE;
  step->extra = t->slope[in->args[1]];
  step->result = 0;
  for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++) {
    step->args[i] =
        is_strided && i < FK_STORE_WORDS ? t->alias[in->args[i]] : as_register (t, in->args[i]);
  }
}

/* The END of an IF becomes a step of kind zero, which only marks the place. */
static void translate_control (const Translator *t, FkValue v, FkStep *step)
{
  const FkInstruction *in = &t->ir->code[v];
  FkValue x = in->args[0];

  step->result = 0;
  if (in->op == FK_OP_IF) {
    step->kind = is_uniform (t, x) ? FK_STEP_SKIP_UNLESS : FK_STEP_SKIP_UNLESS_ANY;
    step->args[0] = is_uniform (t, x) ? t->alias[x] : as_register (t, x);
  } else if (in->op == FK_OP_LOOP) {
    step->kind = FK_STEP_LOOP;
    step->result = v;
    step->args[0] = t->alias[x];
  } else if (t->ir->code[x].op == FK_OP_LOOP) {
    step->kind = FK_STEP_REPEAT;
    step->args[0] = t->alias[t->ir->code[x].args[0]];
    step->args[1] = x;
  }
}

static void translate (Translator *t, FkValue v)
{
  const FkInstruction *in = &t->ir->code[v];
  FkStep step = { .slot = in->slot, .bytes = in->bytes, .imm = in->imm, .result = v };
  FkSection section = t->section[v];

  switch (in->op) {
    case FK_OP_TO_BITS:
    case FK_OP_FROM_BITS:
      return;
    case FK_OP_LOAD:
    case FK_OP_WORD:
      translate_load (t, v, &step);
      break;
    case FK_OP_STORE:
      translate_store (t, in, &step);
      section = FK_SECTION_CHUNK;
      break;
    case FK_OP_COUNT:
      step = (FkStep){ FK_STEP_COUNT, in->slot,
        .args = {
            t->alias[in->args[0]], as_register (t, in->args[1]), as_register (t, in->args[2]) } };
      section = FK_SECTION_CHUNK;
      break;
    case FK_OP_CARRY:
    case FK_OP_CURRENT:
    case FK_OP_NEXT:
      step.kind = FK_STEP_COPY;
      step.result = in->op == FK_OP_NEXT ? in->args[0] : v;
      step.args[0] = as_register (t, in->args[in->op == FK_OP_NEXT]);
      break;
    case FK_OP_IF:
    case FK_OP_LOOP:
    case FK_OP_END:
      translate_control (t, v, &step);
      section = FK_SECTION_CHUNK;
      break;
    default:
      translate_arithmetic (t, v, &step);
  }
  add_step (t, section, step);
  if (t->is_scalar[v] && step.result == v) {
    add_step (t, section,
        (FkStep){ .kind = FK_STEP_SPREAD,
            .imm = t->slope[v],
            .result = as_register (t, v),
            .args = { v } });
  }
}

/* Lets @last, which comes right before @step, write to memory if that only stores its words. */
static void let_store (const Translator *t, FkStep *last, const FkStep *step)
{
  gboolean computes = last->kind < FK_STEP_SCALAR ||
      (last->kind >= FK_STEP_UNPACK && last->kind <= FK_STEP_SCALE_BYTES);

  if (t->may_lend && computes && step->kind == FK_STEP_STORE_STRIDED && step->bytes == 4 &&
      step->extra == 4 && step->args[FK_STORE_WORDS] == last->result &&
      t->n_readers[last->result] == 1)
    last->bytes = step->bytes;
}

/* Appends the steps whose result is used to @steps, and sets the targets of their jumps. */
static FkAreaProgram link_steps (const Translator *t, GArray *steps)
{
  guint *n_readers = t->n_readers;
  g_autoptr (GArray) open = g_array_new (FALSE, FALSE, sizeof (guint));
  FkAreaProgram program = { .axis = t->axis };

  n_readers[0] = 1;
  for (FkValue v = 1; v < t->ir->length; v++)
    n_readers[v] = t->ir->code[v].op == FK_OP_CARRY || t->ir->code[v].op == FK_OP_LOOP;
  for (guint s = FK_N_SECTIONS; s-- > 0;) {
    for (guint i = t->steps[s]->len; i-- > 0;) {
      const FkStep *step = &g_array_index (t->steps[s], FkStep, i);
      for (guint k = 0; n_readers[step->result] && k < FK_MAX_OPERANDS; k++)
        n_readers[step->args[k]]++;
    }
  }

  for (guint s = 0; s < FK_N_SECTIONS; s++) {
    program.starts[s] = steps->len;
    for (guint i = 0; i < t->steps[s]->len; i++) {
      FkStep step = g_array_index (t->steps[s], FkStep, i);
      gboolean closes = step.kind == 0 || step.kind == FK_STEP_REPEAT;
      if (closes) {
        guint opening = g_array_index (open, guint, open->len - 1);
        g_array_set_size (open, open->len - 1);
        step.imm = (gint32) opening + 1;
        g_array_index (steps, FkStep, opening).imm = (gint32) steps->len + (step.kind != 0);
      } else if (step.kind >= FK_STEP_SKIP_UNLESS) {
        g_array_append_val (open, steps->len);
      }
      if (step.kind == 0 || !n_readers[step.result])
        continue;
      if (steps->len > program.starts[s])
        let_store (t, &g_array_index (steps, FkStep, steps->len - 1), &step);
      g_array_append_val (steps, step);
    }
  }
  program.starts[FK_N_SECTIONS] = steps->len;
  return program;
}

/* Byte code in the making. */
typedef struct {
  const FkPass *pass;
  GArray *steps;
  FkBytecode *head;
} Code;

static FkAreaProgram translate_body (const Code *c, const FkIr *ir, FkAxis axis)
{
  g_autofree gboolean *is_scalar = g_new0 (gboolean, 2 * (gsize) ir->length);
  g_autofree gboolean *is_merged = g_new0 (gboolean, ir->length);
  g_autofree gint32 *slope = g_new0 (gint32, ir->length);
  g_autofree guint8 *section = g_new0 (guint8, ir->length);
  g_autofree guint *n_users = g_new0 (guint, ir->length);
  g_autofree guint *n_readers = g_new0 (guint, 2 * (gsize) ir->length);
  g_autofree FkValue *alias = g_new0 (FkValue, ir->length);
  Translator t = { .ir = ir,
    .axis = axis,
    .may_lend = !c->pass->works_in_place,
    .is_scalar = is_scalar,
    .is_merged = is_merged,
    .slope = slope,
    .section = section,
    .n_users = n_users,
    .n_readers = n_readers,
    .alias = alias };

  for (FkValue v = 1; v < ir->length; v++) {
    classify (&t, v);
    is_merged[alias[ir->code[v].args[1]]] |= ir->code[v].op == FK_OP_MERGE;
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      n_users[ir->code[v].args[i]]++;
  }
  for (guint s = 0; s < FK_N_SECTIONS; s++)
    t.steps[s] = g_array_new (FALSE, FALSE, sizeof (FkStep));
  for (FkValue v = 1; v < ir->length; v++)
    translate (&t, v);
  FkAreaProgram program = link_steps (&t, c->steps);
  for (guint s = 0; s < FK_N_SECTIONS; s++)
    g_array_unref (t.steps[s]);

  guint32 words =
      fk_allocate_registers ((gpointer) c->steps->data, &program, is_scalar, 2 * ir->length);
  c->head->workspace_words = MAX (c->head->workspace_words, words);
  return program;
}

/* All lanes take a loop's iterations together. */
static gboolean counts_by_row (const FkIr *ir)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_LOOP && (ir->facts[in->args[0]].rate & FK_RATE_ROW))
      return TRUE;
  return FALSE;
}

static void add_area (
    FkBytecode *head, FkAreaProgram program, guint left, guint right, guint top, guint bottom)
{
  if (left < right) {
    head->areas[head->n_areas++] = (FkArea){ program,
      { { (gint32) left, (gint32) right - 1 }, { (gint32) top, (gint32) bottom - 1 } }, 1 };
  }
}

/* The planner counts on rerolling for a filter on pixels of three channels.
 * Returns: (nullable): @ir with a column for each of those channels */
static FkIr *reroll_triples (const FkPass *pass, const FkIr *ir)
{
  guint32 slots = fk_ir_list_slots (ir, FK_OP_STORE);
  if (pass->works_in_place || pass->cell_width > 1 || !fk_ir_keeps_channels_apart (ir))
    return NULL;

  g_autoptr (FkIr) split = fk_ir_split_accesses (ir);
  for (guint slot = 0; slot < FK_MAX_SLOTS; slot++)
    if (slots >> slot & 1 && fk_ir_count_copies (split, slot) != 3)
      return NULL;
  g_autoptr (FkIr) rerolled = fk_ir_reroll (split, pass, slots, 3);
  return rerolled ? fk_ir_place (rerolled) : NULL;
}

/* Adds an area of all the columns of @ir. */
static void add_rows (const Code *c, const FkIr *ir, guint top, guint bottom)
{
  g_autoptr (FkIr) rerolled = reroll_triples (c->pass, ir);
  const FkSpan *columns = &(rerolled ?: ir)->spans[FK_AXIS_X];

  add_area (c->head, translate_body (c, rerolled ?: ir, FK_AXIS_X), (guint) columns->first,
      (guint) columns->last + 1, top, bottom);
}

/* The areas' columns say only into how many a column of their body is rerolled. */
static void add_general_areas (const Code *c, gboolean has_cells)
{
  const FkIr *edge = c->pass->edge.ir, *bodies[] = { edge, c->pass->fast.ir };

  for (guint is_fast = 0; is_fast <= (guint) has_cells; is_fast++) {
    g_autoptr (FkIr) rerolled = reroll_triples (c->pass, bodies[is_fast]);
    c->head->areas[is_fast] = (FkArea){ translate_body (c, rerolled ?: bodies[is_fast], FK_AXIS_X),
      { { 0, rerolled ? 2 : 0 } } };
  }
  c->head->areas[FK_NARROW_AREA] =
      counts_by_row (edge) ? c->head->areas[0] : (FkArea){ translate_body (c, edge, FK_AXIS_Y) };
}

static void add_areas (const Code *c, gboolean has_cells)
{
  const FkPass *pass = c->pass;
  const FkIr *edge = pass->edge.ir;
  FkBytecode *head = c->head;
  guint left = pass->first_cell_x * pass->cell_width, right = pass->end_cell_x * pass->cell_width;
  guint rows = pass->end_cell_y * pass->cell_height, columns = left + pass->width - right;

  if (has_cells) {
    add_rows (c, pass->fast.ir, 0, pass->end_cell_y);
    head->areas[0].cell_height = pass->cell_height;
  }
  if (rows > 0 && columns > 0) {
    gboolean goes_down = columns <= MIN (FK_NARROW_SIDES, rows) && !counts_by_row (edge);
    FkAreaProgram side = translate_body (c, edge, goes_down ? FK_AXIS_Y : FK_AXIS_X);
    add_area (head, side, 0, left, 0, pass->height);
    add_area (head, side, right, pass->width, 0, pass->height);
  }
  if (rows < pass->height) {
    g_autoptr (FkIr) bottom = rows > 0 ? fk_pass_make_bottom_body (pass) : NULL;
    add_rows (c, bottom ?: edge, rows, pass->height);
  }
}

static GBytes *compile (const FkPass *pass, gboolean has_cells)
{
  g_autoptr (GArray) steps = g_array_new (FALSE, FALSE, sizeof (FkStep));
  FkBytecode head = { .items = pass->items, .workspace_words = FK_VECTOR_LANES };
  const Code c = { pass, steps, &head };

  (pass->is_general ? add_general_areas : add_areas) (&c, has_cells);
  GByteArray *code = g_byte_array_append (g_byte_array_new (), (guint8 *) &head, sizeof head);
  g_byte_array_append (code, (guint8 *) steps->data, steps->len * sizeof (FkStep));
  return g_byte_array_free_to_bytes (code);
}

GBytes *fk_interpreter_compile (const FkPass *pass)
{
  return compile (pass, pass->fast.ir != NULL);
}

GBytes *fk_interpreter_compile_edges (const FkPass *pass)
{
  return compile (pass, FALSE);
}
