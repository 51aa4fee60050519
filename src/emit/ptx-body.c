/* One body's instructions as a block of PTX: its registers and regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx-body.h"

#include "emit/forms.h"
#include "emit/ptx-access.h"
#include "emit/regions.h"

static void put_range (FkPtxWriter *w, FkValue first, FkValue end);

/* Writes a region's instructions, whose addresses do not hold outside it. */
static void put_inside (FkPtxWriter *w, FkValue opening, FkValue end)
{
  guint n_addresses = w->addresses->len;

  put_range (w, opening + 1, end);
  g_array_set_size (w->addresses, n_addresses);
}

/* A MERGE takes its other operand, which is ready, before the region, and is overwritten in it. */
static void put_if (FkPtxWriter *w, FkValue opening, FkValue end)
{
  guint label = w->n_labels++;

  for (FkValue v = end; v < w->ir->length; v++)
    if (w->choices[v].is_used && fk_ir_is_result (w->ir, v, opening, end))
      fk_ptx_put_pattern (w, v, "mov.$t $d, $2");
  fk_ptx_put (w, opening, "@!$0 bra skip_%u", label);

  w->indent++;
  put_inside (w, opening, end);
  for (FkValue v = end; v < w->ir->length; v++)
    if (w->choices[v].is_used && fk_ir_is_result (w->ir, v, opening, end))
      fk_ptx_put_pattern (w, v, "mov.$t $d, $1");
  w->indent--;
  fk_ptx_put_label (w, "skip", label);
}

static gboolean is_set_by_region (const FkPtxWriter *w, FkValue merge)
{
  for (FkValue v = w->ir->code[merge].args[1]; v < merge; v++)
    if (w->ir->code[v].op == FK_OP_END && fk_ir_is_result (w->ir, merge, w->ir->code[v].args[0], v))
      return TRUE;
  return FALSE;
}

/* Runs @iterations iterations at a time for as long as that many are left. */
static void put_iterations (
    FkPtxWriter *w, FkValue loop, FkValue end, int iterations, gboolean may_skip)
{
  guint label = w->n_labels++;
  int outer_iteration = w->iteration;
  g_autofree char *test = iterations == 1
      ? g_strdup ("setp.lt.s32 %q, $d, $0")
      : g_strdup_printf ("add.s32 %%t, $d, %d\nsetp.lt.s32 %%q, %%t, $0", iterations - 1);

  if (may_skip)
    fk_ptx_put (w, loop, "%s\n@!%%q bra done_%u", test, label);
  fk_ptx_put_label (w, "loop", label);
  w->indent++;
  fk_ptx_put_pattern (w, loop, ".pragma \"nounroll\"");
  for (w->iteration = 0; w->iteration < iterations; w->iteration++) {
    put_inside (w, loop, end);
    fk_ptx_put_pattern (w, loop, "add.s32 $d, $d, 1");
  }
  w->iteration = outer_iteration;
  fk_ptx_put (w, loop, "%s\n@%%q bra loop_%u", test, label);
  w->indent--;
  if (may_skip)
    fk_ptx_put_label (w, "done", label);
}

static void put_loop (FkPtxWriter *w, FkValue loop, FkValue end)
{
  const FkFacts *count = &w->ir->facts[w->ir->code[loop].args[0]];
  int iterations = fk_form_choose_unrolling (w->body->pass, count);

  fk_ptx_put_pattern (w, loop, "mov.b32 $d, 0");
  if (count->high >= iterations)
    put_iterations (w, loop, end, iterations, count->low < iterations);
  if (iterations > 1 && (count->low != count->high || (gint32) count->low % iterations != 0))
    put_iterations (w, loop, end, 1, count->low != count->high || count->low < 1);
}

static char *list_words (const FkPtxWriter *w, FkValue v)
{
  gint32 imm = w->ir->code[v].imm;

  return w->ir->code[v].op == FK_OP_PRODUCT
      ? g_strdup_printf ("%%w%u_0, %%w%u_1, %%w%u_2, %%w%u_3", v, v, v, v)
      : g_strdup_printf ("%d, %d, %d, %d", imm, imm, imm, imm);
}

static void put_product (FkPtxWriter *w, FkValue v)
{
  g_autofree char *result = list_words (w, v);
  g_autofree char *sum = list_words (w, w->ir->code[v].args[FK_PRODUCT_SUM]);

  fk_ptx_put (w, v,
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%s}, {$0, $1, $2, $3}, {$4, $5}, {%s}",
      result, sum);
}

static void put_instruction (FkPtxWriter *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  if (in->op == FK_OP_LOAD) {
    fk_ptx_put_load (w, v);
  } else if (in->op == FK_OP_STORE) {
    fk_ptx_put_store (w, v);
  } else if (in->op == FK_OP_PRODUCT) {
    put_product (w, v);
  } else if (in->op == FK_OP_COUNT) {
    fk_ptx_put_count (w, v);
  } else if (in->op == FK_OP_PARAM) {
    fk_ptx_put (
        w, v, "ld.param.$t $d, [args+%d]", (int) offsetof (FkArguments, values) + 4 * in->imm);
  } else if (in->op == FK_OP_CONST && in->type == FK_IR_BOOL) {
    fk_ptx_put_pattern (w, v, "setp.ne.s32 $d, $i, 0");
  } else if (in->op == FK_OP_NEXT) {
    fk_ptx_put (w, v, "mov.%s $0, $1", fk_ptx_name_type (w->ir->code[in->args[0]].type));
  } else if (in->op != FK_OP_MERGE || !is_set_by_region (w, v)) {
    fk_ptx_put_pattern (w, v, w->choices[v].pattern);
  }
}

static void put_origin (FkPtxWriter *w, FkValue v)
{
  if (w->ir->code[v].op == FK_OP_WORD || !fk_ir_follow_origin (w->ir, v, &w->origin))
    return;
  g_string_append_printf (w->out, "%*s// ", (int) (2 * w->indent), "");
  fk_origin_describe (w->origin, w->out);
  g_string_append_c (w->out, '\n');
}

static void put_range (FkPtxWriter *w, FkValue first, FkValue end)
{
  for (FkValue v = first; v < end; v++) {
    FkOpcode op = w->ir->code[v].op;

    if (op == FK_OP_IF || op == FK_OP_LOOP) {
      FkValue opening = v;
      put_origin (w, v);
      v = fk_ir_find_end (w->ir, opening);
      (op == FK_OP_IF ? put_if : put_loop) (w, opening, v);
    } else if (w->iteration == 0 ? w->choices[v].is_used : w->choices[v].is_repeated) {
      put_origin (w, v);
      put_instruction (w, v);
    }
  }
}

/* A register has the number of its value in the IR. */
static void put_registers (FkPtxWriter *w)
{
  guint n = w->ir->length;

  fk_ptx_put (w, 0, ".reg .pred %%p<%u>\n.reg .b32 %%r<%u>\n.reg .f32 %%f<%u>", n, n, n);
  fk_ptx_put (w, 0, ".reg .b64 %%a<%u>, %%c<%u>\n.reg .b32 %%s<%u>", n, n, n);
  fk_ptx_put (w, 0, ".reg .b64 %%data<%d>\n.reg .b32 %%stride<%d>", FK_MAX_SLOTS, FK_MAX_SLOTS);
  for (FkValue v = 1; v < n; v++)
    if (w->choices[v].is_used && fk_instruction_has_words (&w->ir->code[v]))
      fk_ptx_put (w, v, ".reg .b32 %%w%u_<%d>", v, w->ir->code[v].bytes / 4 ?: 4);
}

void fk_emit_ptx_body (GString *out, const FkGridBody *body, guint indent, guint architecture)
{
  const FkIr *ir = body->ir;
  g_autofree FkPtxChoice *choices = fk_ptx_select (ir, architecture);
  g_autoptr (GArray) addresses = g_array_new (FALSE, FALSE, sizeof (FkPtxAddress));
  g_autofree FkValue *holders = g_new0 (FkValue, ir->length);
  FkPtxWriter w = { out, ir, choices, addresses, holders, .indent = indent + 1, .body = body };

  g_string_append_printf (out, "%*s{\n", (int) (2 * indent), "");
  put_registers (&w);
  /* A block is one thread deep. That keeps 2^23 in a register, so that selectors need none. */
  fk_ptx_put_pattern (
      &w, 0, ".reg .b32 %lift\nmov.u32 %lift, %ntid.z\nmul.lo.s32 %lift, %lift, 0x4b000000");
  if (body->staging_bytes > 0 || body->loose_slots)
    fk_ptx_put_pattern (&w, 0, ".reg .b32 %piece<5>\n.reg .b64 %target, %start");
  if (body->staging_bytes > 0)
    fk_ptx_put_staging (&w, body->pass, body->staging_bytes);
  g_string_append_c (out, '\n');
  put_range (&w, 1, ir->length);
  g_string_append_printf (out, "%*s}\n", (int) (2 * indent), "");
}
