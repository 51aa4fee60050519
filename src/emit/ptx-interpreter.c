/* The kernel that interprets thread code, in PTX.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx-interpreter.h"

#include "emit/c.h"
#include "emit/pattern.h"
#include "emit/ptx-select.h"
#include "interpreter/thread-code.h"

/* Sets %at to the address of a LOAD or a STORE, and %t to its bytes. */
#define ADDRESS                        \
  "bfe.u32 %t, %third, 16, 8\n"        \
  "mad.wide.u32 %at, %t, 16, %slots\n" \
  "ld.param.b32 %t, [%at+8]\n"         \
  "ld.param.b64 %at, [%at]\n"          \
  "cvta.to.global.u64 %at, %at\n"      \
  "mad.wide.u32 %at, $0, %t, %at\n"    \
  "cvt.s64.s32 %wide, $1\n"            \
  "add.s64 %at, %at, %wide\n"          \
  "cvt.s64.s32 %wide, %imm\n"          \
  "add.s64 %at, %at, %wide\n"          \
  "shr.u32 %t, %third, 24\n"
#define IF_BYTES(n, instruction) "setp.eq.u32 %q, %t, " #n "\n@%q " instruction

/* Where they are not those of compiled code. */
static const char *const patterns[FK_N_OPCODES] = {
  [FK_OP_UDIV] = "div.u32 $d, $0, $1",
  [FK_OP_SHL] = "and.b32 %t, $1, 31\nshl.b32 $d, $0, %t",
  [FK_OP_SHR] = "and.b32 %t, $1, 31\nshr.u32 $d, $0, %t",
  [FK_OP_SAR] = "and.b32 %t, $1, 31\nshr.s32 $d, $0, %t",
  [FK_OP_SELECT] = "setp.ne.u32 %q, $0, 0\nselp.b32 $d, $1, $2, %q",
  [FK_OP_PARAM] = "mad.wide.u32 %at, $0, 4, %values\nld.param.b32 $d, [%at]",
  [FK_OP_LOAD] = ADDRESS IF_BYTES (1, "ld.global.u8 $d, [%at]\n")
      IF_BYTES (2, "ld.global.u16 $d, [%at]\n") IF_BYTES (4, "ld.global.b32 $d, [%at]"),
  [FK_OP_STORE] = ADDRESS IF_BYTES (1, "st.global.u8 [%at], $2\n")
      IF_BYTES (2, "st.global.u16 [%at], $2\n") IF_BYTES (4, "st.global.b32 [%at], $2"),
  [FK_OP_CURRENT] = "mov.b32 $d, $0",
  [FK_OP_IF] = "setp.eq.u32 %q, $0, 0\nselp.b32 %next, %imm, %next, %q",
  [FK_OP_END] = "ret",
  [FK_OP_COUNT] = ADDRESS "setp.ne.u32 %q, $2, 0\n@%q red.global.add.u32 [%at], 1",
};

static void put_case (GString *out, FkOpcode op)
{
  gboolean gives_bool = fk_opcodes[op].type == FK_IR_BOOL;
  g_autoptr (GString) lines = g_string_new (patterns[op] ?: fk_ptx_get_pattern (op));

  g_string_replace (lines, "\n", ";\n  ", 0);
  g_string_append_printf (out, "  // %s\n  ", fk_opcodes[op].name);
  const char *rest = lines->str;
  for (char name; (name = fk_pattern_next (out, &rest));)
    g_string_append_printf (out, "%%%c", name != 'd' ? "abc"[name - '0'] : gives_bool ? 'q' : 'd');
  g_string_append_printf (
      out, ";\n%s  bra done;\n", gives_bool ? "  selp.b32 %d, 1, 0, %q;\n" : "");
}

/* The oldest PTX has no indexed branch, so this halves the @count opcodes until one is left. */
static void put_cases (GString *out, const FkOpcode *ops, guint count)
{
  guint half = count / 2;

  if (count == 1) {
    put_case (out, ops[0]);
    return;
  }
  g_string_append_printf (
      out, "  setp.ge.u32 %%q, %%op, %d;\n  @%%q bra from_%d;\n", ops[half], ops[half]);
  put_cases (out, ops, half);
  g_string_append_printf (out, "from_%d:\n", ops[half]);
  put_cases (out, ops + half, count - half);
}

/* Sets %at to the register whose number is the half of @word from bit @shift on. */
static void put_place (GString *out, const char *word, guint shift)
{
  g_string_append_printf (out,
      "  bfe.u32 %%t, %%%s, %u, 16;\n  mad.wide.u32 %%at, %%t, 4, %%registers;\n", word, shift);
}

static void put_start (GString *out)
{
  g_string_append_printf (out,
      "  mov.u64 %%slots, args;\n"
      "  add.s64 %%values, %%slots, %d;\n"
      "  add.s64 %%slots, %%slots, %d;\n"
      "  ld.param.b64 %%code, [%%slots];\n"
      "  cvta.to.global.u64 %%code, %%code;\n"
      "  ld.global.nc.v4.b32 {%%width, %%height, %%columns, %%n_slots}, [%%code];\n"
      "  mov.u32 %%t, %%ctaid.z;\n"
      "  mul.lo.s32 %%t, %%t, %%n_slots;\n"
      "  mad.wide.u32 %%slots, %%t, 16, %%slots;\n"
      "  mov.u32 %%t, %%ctaid.x;\n"
      "  rem.u32 %%a, %%t, %%columns;\n"
      "  div.u32 %%b, %%t, %%columns;\n"
      "  mov.u32 %%t, %%tid.x;\n"
      "  mad.lo.s32 %%a, %%a, %d, %%t;\n"
      "  mov.u32 %%t, %%tid.y;\n"
      "  mad.lo.s32 %%b, %%b, %d, %%t;\n"
      "  setp.ge.u32 %%q, %%a, %%width;\n"
      "  setp.ge.or.u32 %%q, %%b, %%height, %%q;\n"
      "  @%%q ret;\n",
      (int) offsetof (FkArguments, values), (int) offsetof (FkArguments, slots),
      FK_INTERPRETED_THREADS_X, FK_INTERPRETED_THREADS_Y);
  g_string_append_printf (out,
      "  mov.u64 %%registers, file;\n"
      "  mov.u32 %%c, %%ctaid.y;\n"
      "  mov.b32 %%d, 0;\n"
      "  st.local.b32 [%%registers+%d], %%a;\n"
      "  st.local.b32 [%%registers+%d], %%b;\n"
      "  st.local.b32 [%%registers+%d], %%c;\n"
      "  st.local.b32 [%%registers+%d], %%d;\n"
      "  mov.b32 %%next, 1;\n",
      4 * FK_REGISTER_X, 4 * FK_REGISTER_Y, 4 * FK_REGISTER_ITEM, 4 * FK_REGISTER_ZERO);
}

void fk_emit_ptx_interpreter (GString *out, guint n_registers, guint kernel)
{
  g_string_append_printf (out,
      "\n.visible .entry " FK_KERNEL_NAME " (.param .align 8 .b8 args[%d])\n"
      "{\n"
      "  .local .align 4 .b8 file[%u];\n"
      "  .reg .pred %%q;\n"
      "  .reg .b16 %%h;\n"
      "  .reg .b32 %%width, %%height, %%columns, %%n_slots, %%next, %%op, %%t;\n"
      "  .reg .b32 %%first, %%second, %%third, %%imm, %%a, %%b, %%c, %%d;\n"
      "  .reg .b64 %%slots, %%values, %%code, %%registers, %%at, %%wide;\n\n",
      kernel, (int) sizeof (FkArguments), 4 * n_registers);
  put_start (out);

  g_string_append_printf (out,
      "step:\n"
      "  mad.wide.u32 %%at, %%next, 16, %%code;\n"
      "  ld.global.nc.v4.b32 {%%first, %%second, %%third, %%imm}, [%%at];\n"
      "  add.s32 %%next, %%next, 1;\n"
      "  st.local.b32 [%%registers+%d], %%imm;\n"
      "  and.b32 %%op, %%first, 0xffff;\n",
      4 * FK_REGISTER_IMM);
  for (guint i = 0; i < 3; i++) {
    put_place (out, i < 2 ? "second" : "third", i % 2 * 16);
    g_string_append_printf (out, "  ld.local.b32 %%%c, [%%at];\n", "abc"[i]);
  }
  put_cases (out, fk_thread_opcodes, fk_n_thread_opcodes);
  g_string_append (out, "done:\n");
  put_place (out, "first", 16);
  g_string_append (out, "  st.local.b32 [%at], %d;\n  bra step;\n}\n");
}
