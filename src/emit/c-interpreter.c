/* The kernel that interprets thread code, in CUDA C or HIP.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c-interpreter.h"

#include "emit/pattern.h"
#include "interpreter/thread-code.h"

static gboolean takes_floats (FkOpcode op)
{
  return (op >= FK_OP_FADD && op <= FK_OP_FROUND) || op == FK_OP_TO_INT || op == FK_OP_TO_HALF ||
      (op >= FK_OP_FLT && op <= FK_OP_FEQ);
}

/* @pattern is a dialect's. */
static void put_pattern (GString *out, const char *pattern, gboolean are_floats)
{
  for (char name; (name = fk_pattern_next (out, &pattern));) {
    if (name == 'c')
      g_string_append (out, "(b & 31)");
    else if (name == 'a')
      g_string_append (out, "FK_AT (slot, a, b, step.imm)");
    else
      g_string_append_printf (out, "%s%c", are_floats ? "f" : "", "abcc"[name - '0']);
  }
}

static void put_access (GString *out, const FkDialectInfo *dialect, gboolean is_load)
{
  for (guint bytes = 1; bytes <= 4; bytes *= 2) {
    g_string_append_printf (out, "if (step.c >> 24 == %u) %s", bytes, is_load ? "d = " : "");
    put_pattern (out, is_load ? dialect->accesses[bytes].load : dialect->accesses[bytes].store, 0);
    g_string_append (out, bytes < 4 ? ";\n      else " : "");
  }
}

static void put_case (GString *out, const FkDialectInfo *dialect, FkOpcode op)
{
  static const char *const statements[FK_N_OPCODES] = {
    [FK_OP_UDIV] = "d = (unsigned) a / (unsigned) b",
    [FK_OP_PARAM] = "d = args.values[a]",
    [FK_OP_IF] = "next = a ? next : step.imm",
    [FK_OP_END] = "return",
    [FK_OP_COUNT] = "if (c) atomicAdd ((unsigned *) FK_AT (slot, a, b, 0), 1u)",
  };

  g_string_append_printf (out, "    case %d: /* %s */\n      ", op, fk_opcodes[op].name);
  if (statements[op]) {
    g_string_append (out, statements[op]);
  } else if (op == FK_OP_LOAD || op == FK_OP_STORE) {
    put_access (out, dialect, op == FK_OP_LOAD);
  } else {
    gboolean gives_float = fk_opcodes[op].type == FK_IR_F32;
    g_string_append (out, gives_float ? "fa = " : "d = ");
    put_pattern (out, fk_dialect_get_expression (dialect, op), takes_floats (op));
    if (gives_float) {
      g_string_append (out, ", d = ");
      put_pattern (out, fk_dialect_get_expression (dialect, FK_OP_TO_BITS), TRUE);
    }
  }
  g_string_append (out, ";\n      break;\n");
}

void fk_emit_c_interpreter (
    GString *out, guint n_registers, const FkDialectInfo *dialect, const char *name)
{
  g_string_append_printf (out,
      "\nextern \"C\" __global__ void __launch_bounds__ (%d) %s (const FkArguments args)\n"
      "{\n"
      "  struct Head { unsigned width, height, columns, n_slots; };\n"
      "  struct alignas (16) Step { unsigned op, ab, c; int imm; };\n"
      "  const Head head = *(const Head *) args.slots[0].data;\n"
      "  unsigned x = blockIdx.x %% head.columns * %d + threadIdx.x;\n"
      "  unsigned y = blockIdx.x / head.columns * %d + threadIdx.y;\n"
      "  int first = blockIdx.z * head.n_slots, r[%u];\n"
      "  if (x >= head.width || y >= head.height)\n"
      "    return;\n",
      FK_INTERPRETED_THREADS_X * FK_INTERPRETED_THREADS_Y, name, FK_INTERPRETED_THREADS_X,
      FK_INTERPRETED_THREADS_Y, n_registers);
  g_string_append_printf (out,
      "  r[%d] = x, r[%d] = y, r[%d] = blockIdx.y, r[%d] = 0;\n"
      "  for (int next = 1;;) {\n"
      "    const Step step = ((const Step *) args.slots[0].data)[next++];\n"
      "    r[%d] = step.imm;\n"
      "    int a = r[step.ab & 0xffff], b = r[step.ab >> 16], c = r[step.c & 0xffff], d = 0;\n"
      "    int slot = step.c >> 16 & 0xff;\n"
      "    float fa = %s (a), fb = %s (b), fc = %s (c);\n"
      "    switch (step.op & 0xffff) {\n",
      FK_REGISTER_X, FK_REGISTER_Y, FK_REGISTER_ITEM, FK_REGISTER_ZERO, FK_REGISTER_IMM,
      dialect->as_float, dialect->as_float, dialect->as_float);
  for (guint i = 0; i < fk_n_thread_opcodes; i++)
    put_case (out, dialect, fk_thread_opcodes[i]);
  g_string_append (out, "    }\n    r[step.op >> 16] = d;\n  }\n}\n");
}
