/* The table of opcodes, and IR as a listing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/ir.h"

#include "ir/eval.h"

const FkOpcodeInfo fk_opcodes[FK_N_OPCODES] = {
#define X(name, type, n_args) [FK_OP_##name] = { #name, FK_IR_##type, n_args },
  FK_ARITHMETIC_OPCODES (X) FK_OTHER_OPCODES (X)
#undef X
};

FkIr *fk_ir_duplicate (const FkIr *ir)
{
  FkIr *copy = g_memdup2 (ir, sizeof *ir);

  copy->code = g_memdup2 (ir->code, ir->length * sizeof *ir->code);
  copy->facts = g_memdup2 (ir->facts, ir->length * sizeof *ir->facts);
  return copy;
}

void fk_ir_free (FkIr *ir)
{
  if (!ir)
    return;
  g_free (ir->code);
  g_free (ir->facts);
  g_free (ir);
}

char *fk_ir_print (const FkIr *ir)
{
  GString *text = g_string_new (NULL);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  int depth = 0;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    depth -= in->op == FK_OP_END;
    g_string_append_printf (text, "%*sv%u = %s", 2 * depth, "", v, fk_opcodes[in->op].name);
    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++)
      g_string_append_printf (text, " v%u", in->args[i]);
    if (in->bytes)
      g_string_append_printf (text, " slot=%u bytes=%u", in->slot, in->bytes);
    if (in->op == FK_OP_CONST && in->type == FK_IR_F32)
      g_string_append_printf (text, " %s",
          g_ascii_formatd (digits, sizeof digits, "%.9g", fk_as_float ((guint32) in->imm)));
    else if (in->imm || in->op == FK_OP_CONST)
      g_string_append_printf (text, " %d", in->imm);
    g_string_append_c (text, '\n');
    depth += in->op == FK_OP_LOOP || in->op == FK_OP_IF;
  }
  return g_string_free (text, FALSE);
}

gboolean fk_ir_follow_origin (const FkIr *ir, FkValue v, FkSourceOp *current)
{
  FkSourceOp origin = ir->facts[v].origin;
  FkOpcode op = ir->code[v].op;

  /* The first two are every op's, and the last only closes what has been named. */
  if (op == FK_OP_CONST || op == FK_OP_COORD || op == FK_OP_END || !origin.op ||
      (origin.op == current->op && origin.number == current->number))
    return FALSE;
  *current = origin;
  return TRUE;
}

void fk_origin_describe (FkSourceOp origin, GString *text)
{
  if (origin.number > 0)
    g_string_append_printf (text, "op %u: %s", origin.number, origin.op);
  else
    g_string_append_printf (text, "implied: %s", origin.op);
}

void fk_ir_hash (const FkIr *ir, GChecksum *checksum)
{
  g_checksum_update (checksum, (const guchar *) &ir->length, sizeof ir->length);
  g_checksum_update (checksum, (const guchar *) ir->code, (gssize) (ir->length * sizeof *ir->code));
  /* An emitter may rely on the facts, which follow from the code and the spans. */
  g_checksum_update (checksum, (const guchar *) ir->spans, sizeof ir->spans);
}

gboolean fk_opcode_is_commutative (FkOpcode op)
{
  switch (op) {
    case FK_OP_IADD:
    case FK_OP_IMUL:
    case FK_OP_IMIN:
    case FK_OP_IMAX:
    case FK_OP_PAIR_MIN:
    case FK_OP_PAIR_MAX:
    case FK_OP_AND:
    case FK_OP_OR:
    case FK_OP_XOR:
    case FK_OP_FADD:
    case FK_OP_FMUL:
    case FK_OP_FMA:
    case FK_OP_IEQ:
    case FK_OP_FEQ:
    case FK_OP_BOTH:
    case FK_OP_EITHER:
      return TRUE;
    default:
      return FALSE;
  }
}

FkIr *fk_ir_reorder (const FkIr *ir, const FkValue *order, guint count)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkIr *result = g_memdup2 (ir, sizeof *ir);

  result->length = count + 1;
  result->code = g_new0 (FkInstruction, result->length);
  result->facts = g_new0 (FkFacts, result->length);
  for (FkValue v = 1; v <= count; v++) {
    FkValue old = order[v - 1];
    map[old] = v;
    result->code[v] = ir->code[old];
    result->facts[v] = ir->facts[old];
    result->facts[v].base = map[ir->facts[old].base];
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      result->code[v].args[i] = map[ir->code[old].args[i]];
  }
  return result;
}

gboolean fk_ir_loads_on (const FkIr *ir, const FkInstruction *load)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (fk_instruction_is_sibling (in, load) && in->imm == load->imm + load->bytes &&
        in->bytes >= 4)
      return TRUE;
  }
  return FALSE;
}
