/* IR instructions as CUDA C statements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/c-body.h"

#include "emit/forms.h"
#include "ir/eval.h"

const char fk_cuda_prelude[] =
    "#define FK_INLINE static __device__ __forceinline__\n"
    "FK_INLINE int to_unsigned (float v, float top)\n"
    "{\n"
    "  return __float_as_int (fminf (fmaxf (v, 0.0f), top) + 8388608.0f) & 0xffff;\n"
    "}\n"
    "FK_INLINE int to_byte (float v)\n"
    "{\n"
    "  int byte;\n"
    "  asm (\"cvt.rni.sat.u8.f32 %0, %1;\" : \"=r\"(byte) : \"f\"(v));\n"
    "  return byte;\n"
    "}\n"
    "FK_INLINE int to_bytes (float first, float second, int rest)\n"
    "{\n"
    "#if __CUDA_ARCH__ >= 750\n"
    "  asm (\"cvt.pack.sat.u8.s32.b32 %0, %2, %1, %0;\"\n"
    "      : \"+r\"(rest) : \"r\"(__float2int_rn (first)), \"r\"(__float2int_rn (second)));\n"
    "  return rest;\n"
    "#else\n"
    "  return to_byte (first) | to_byte (second) << 8 | (unsigned) rest << 16;\n"
    "#endif\n"
    "}\n"
    "FK_INLINE float unpack (int word, int selector)\n"
    "{\n"
    "  return __int_as_float (__byte_perm (word, 0x4b000000, selector));\n"
    "}\n"
    "FK_INLINE float divide (float x, float d, float r)\n"
    "{\n"
    "  return fmaf (fmaf (x * r, d, -x), -r, x * r);\n"
    "}\n"
    "FK_INLINE char *in_row (char *column, int row, unsigned stride)\n"
    "{\n"
    "  asm (\"mad.wide.u32 %0, %1, %2, %0;\" : \"+l\"(column) : \"r\"(row), \"r\"(stride));\n"
    "  __builtin_assume (__isGlobal (column));\n"
    "  return column;\n"
    "}\n"
    "FK_INLINE int to_half (float v)\n"
    "{\n"
    "  unsigned short half;\n"
    "  asm (\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(half) : \"f\"(v));\n"
    "  return half;\n"
    "}\n"
    "FK_INLINE float from_half (int half)\n"
    "{\n"
    "  float v;\n"
    "  asm (\"cvt.f32.f16 %0, %1;\" : \"=f\"(v) : \"h\"((unsigned short) half));\n"
    "  return v;\n"
    "}\n"
    "#define AT(type, slot, row, column, offset) \\\n"
    "  ((type *) (in_row (args.slots[first + slot].data + (column), row, \\\n"
    "      args.slots[first + slot].stride) + \\\n"
    "      (offset)))\n";

/* $0 to $2 are the operands, and $i is imm. Signed overflow is undefined in C, so whatever may wrap
 * is done unsigned. */
static const char *const expressions[FK_N_OPCODES] = {
  [FK_OP_IADD] = "(unsigned) $0 + $1",
  [FK_OP_IMUL] = "(unsigned) $0 * $1",
  [FK_OP_UDIV] = "(unsigned) $0 / $iu",
  [FK_OP_IMIN] = "min ($0, $1)",
  [FK_OP_IMAX] = "max ($0, $1)",
  [FK_OP_AND] = "$0 & $1",
  [FK_OP_OR] = "$0 | $1",
  [FK_OP_XOR] = "$0 ^ $1",
  [FK_OP_SHL] = "(unsigned) $0 << ($1 & 31)",
  [FK_OP_SHR] = "(unsigned) $0 >> ($1 & 31)",
  [FK_OP_SAR] = "$0 >> ($1 & 31)",
  [FK_OP_DEPOSIT] = "$0 | (unsigned) $1 << $i",
  [FK_OP_FADD] = "$0 + $1",
  [FK_OP_FSUB] = "$0 - $1",
  [FK_OP_FMUL] = "$0 * $1",
  [FK_OP_FDIV] = "$0 / $1",
  [FK_OP_FMA] = "fmaf ($0, $1, $2)",
  [FK_OP_FMIN] = "$0 < $1 ? $0 : $1",
  [FK_OP_FMAX] = "$0 > $1 ? $0 : $1",
  [FK_OP_FABS] = "fabsf ($0)",
  [FK_OP_FSQRT] = "sqrtf ($0)",
  [FK_OP_FFLOOR] = "floorf ($0)",
  [FK_OP_FROUND] = "rintf ($0)",
  [FK_OP_TO_FLOAT] = "(float) $0",
  [FK_OP_TO_INT] = "__float2int_rn ($0)",
  [FK_OP_TO_UNSIGNED] = "to_unsigned ($0, (1 << $i) - 1)",
  [FK_OP_TO_HALF] = "to_half ($0)",
  [FK_OP_FROM_HALF] = "from_half ($0)",
  [FK_OP_TO_BITS] = "__float_as_int ($0)",
  [FK_OP_FROM_BITS] = "__int_as_float ($0)",
  [FK_OP_ILT] = "$0 < $1",
  [FK_OP_IEQ] = "$0 == $1",
  [FK_OP_FLT] = "$0 < $1",
  [FK_OP_FLE] = "$0 <= $1",
  [FK_OP_FEQ] = "$0 == $1",
  [FK_OP_BOTH] = "$0 && $1",
  [FK_OP_EITHER] = "$0 || $1",
  [FK_OP_NOT] = "!$0",
  [FK_OP_SELECT] = "$0 ? $1 : $2",
  [FK_OP_MERGE] = "$0 ? $1 : $2",
  [FK_OP_CARRY] = "$0",
  [FK_OP_CURRENT] = "$0",
};

static const char *const type_names[] = {
  [FK_IR_I32] = "int", [FK_IR_F32] = "float", [FK_IR_BOOL] = "bool"
};

static const char *const access_types[] = {
  [1] = "unsigned char", [2] = "unsigned short", [4] = "int", [8] = "int2", [16] = "int4"
};

typedef struct {
  GString *out;
  const FkIr *ir;
  guint indent;
  gboolean *is_declared;
} Writer;

static void put_float (GString *out, guint32 bits)
{
  float value = fk_as_float (bits);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (!isnormal (value) && bits != 0) {
    g_string_append_printf (out, "__int_as_float (0x%08x)", bits);
    return;
  }
  g_ascii_formatd (digits, sizeof digits, "%.9g", value);
  g_string_append_printf (out, "%s%sf", digits, strpbrk (digits, ".e") ? "" : ".0");
}

static void put_value (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  if (in->op != FK_OP_CONST)
    g_string_append_printf (w->out, "v%u", v);
  else if (in->type == FK_IR_F32)
    put_float (w->out, (guint32) in->imm);
  else if (in->imm == G_MININT32)
    g_string_append (w->out, "(int) 0x80000000");
  else
    g_string_append_printf (w->out, "%d", in->imm);
}

static void put_pattern (Writer *w, const FkInstruction *in, const char *pattern)
{
  for (; *pattern; pattern++) {
    if (*pattern != '$')
      g_string_append_c (w->out, *pattern);
    else if (*++pattern == 'i')
      g_string_append_printf (w->out, "%d", in->imm);
    else
      put_value (w, in->args[*pattern - '0']);
  }
}

static void start_line (Writer *w)
{
  g_string_append_printf (w->out, "%*s", (int) (2 * w->indent), "");
}

static void put_address (Writer *w, const FkInstruction *in)
{
  g_string_append_printf (w->out, "AT (%s, %u, ", access_types[in->bytes], in->slot);
  gboolean is_positive = w->ir->facts[in->args[1]].low >= 0;
  put_pattern (w, in, is_positive ? "$0, (unsigned) $1, $i)" : "$0, $1, $i)");
}

/* One instruction rounds, saturates and packs two bytes. */
static void put_rounded_bytes (Writer *w, const FkValue floats[4], guint count)
{
  static const char *const patterns[] = { NULL, "to_byte ($0)", "to_bytes ($0, $1, 0)",
    "to_bytes ($0, $1, to_byte ($2))", "to_bytes ($0, $1, to_bytes ($2, $3, 0))" };
  const FkInstruction call = { .args = { floats[0], floats[1], floats[2], floats[3] } };
  put_pattern (w, &call, patterns[count]);
}

static void put_expression (Writer *w, FkValue v)
{
  static const char *const axes[FK_N_AXES] = { "x", "y", "item" };
  const FkInstruction *in = &w->ir->code[v];
  FkValue floats[4] = { 0 };
  FkUnpacking unpacking;
  guint n_bytes = fk_form_find_rounded_bytes (w->ir, v, floats);

  if (in->op == FK_OP_COORD) {
    g_string_append (w->out, axes[in->imm]);
  } else if (in->op == FK_OP_PARAM) {
    put_pattern (
        w, in, in->type == FK_IR_F32 ? "__int_as_float (args.values[$i])" : "args.values[$i]");
  } else if (in->op == FK_OP_FIELD) {
    put_pattern (w, in, "(unsigned) $0");
    g_string_append_printf (
        w->out, " >> %d & 0x%x", FK_FIELD_SHIFT (in->imm), (1u << FK_FIELD_BITS (in->imm)) - 1);
  } else if (in->op == FK_OP_WORD || (in->op == FK_OP_LOAD && in->bytes > 4)) {
    gboolean is_word = in->op == FK_OP_WORD;
    g_string_append_printf (
        w->out, "w%u.%c", is_word ? in->args[0] : v, "xyzw"[is_word ? in->imm : 0]);
  } else if (in->op == FK_OP_LOAD) {
    g_string_append (w->out, "__ldg (");
    put_address (w, in);
    g_string_append_c (w->out, ')');
  } else if (fk_form_find_unpacking (w->ir, v, &unpacking)) {
    g_string_append_printf (w->out, "unpack (v%u, 0x%x) - ", unpacking.word, unpacking.selector);
    put_float (w->out, fk_as_bits (unpacking.excess));
  } else if (in->op == FK_OP_FDIV && fk_form_can_divide_by_reciprocal (w->ir, in)) {
    put_pattern (w, in, "divide ($0, $1, 1.0f / $1)");
  } else if (n_bytes > 0) {
    put_rounded_bytes (w, floats, n_bytes);
  } else if ((in->op == FK_OP_FMIN || in->op == FK_OP_FMAX) &&
      fk_form_has_native_extreme (w->ir, in)) {
    put_pattern (w, in, in->op == FK_OP_FMIN ? "fminf ($0, $1)" : "fmaxf ($0, $1)");
  } else {
    put_pattern (w, in, expressions[in->op]);
  }
}

static void put_definition (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  if (in->op == FK_OP_LOAD && in->bytes > 4) {
    g_string_append_printf (w->out, "%s w%u = __ldg (", access_types[in->bytes], v);
    put_address (w, in);
    g_string_append (w->out, ");\n");
    start_line (w);
  }
  if (!w->is_declared[v])
    g_string_append_printf (w->out, "%s ", type_names[in->type]);
  g_string_append_printf (w->out, "v%u = ", v);
  put_expression (w, v);
  g_string_append (w->out, ";\n");
}

static void put_store (Writer *w, const FkInstruction *in)
{
  if (w->ir->code[in->args[2]].op != FK_OP_CONST)
    put_pattern (w, in, "if ($2) ");
  g_string_append_c (w->out, '*');
  put_address (w, in);
  put_pattern (w, in,
      in->bytes == 16      ? " = make_int4 ($3, $4, $5, $6);\n"
          : in->bytes == 8 ? " = make_int2 ($3, $4);\n"
                           : " = $3;\n");
}

/* Declares, ahead of the region that @opening starts, the values that MERGEs take out of it. */
static void declare_results (Writer *w, FkValue opening)
{
  FkValue end = opening;
  while (w->ir->code[end].op != FK_OP_END || w->ir->code[end].args[0] != opening)
    end++;

  for (FkValue v = end; v < w->ir->length; v++) {
    FkValue result = w->ir->code[v].args[1];
    if (w->ir->code[v].op == FK_OP_MERGE && result > opening && result < end &&
        !w->is_declared[result]) {
      w->is_declared[result] = TRUE;
      g_string_append_printf (
          w->out, "%s v%u = 0;\n", type_names[w->ir->code[result].type], result);
      start_line (w);
    }
  }
}

/* A factor that divides the count leaves no second copy of the body for the rest. */
static int choose_unrolling (const FkFacts *count)
{
  for (int factor = 5; count->low == count->high && factor > 2; factor--)
    if ((gint32) count->low % factor == 0)
      return factor;
  return 4;
}

static void put_statement (Writer *w, FkValue v)
{
  const FkInstruction *in = &w->ir->code[v];

  w->indent -= in->op == FK_OP_END;
  start_line (w);
  switch (in->op) {
    case FK_OP_IF:
      declare_results (w, v);
      put_pattern (w, in, "if ($0) {\n");
      break;
    case FK_OP_LOOP:
      g_string_append_printf (
          w->out, "#pragma unroll %d\n", choose_unrolling (&w->ir->facts[in->args[0]]));
      start_line (w);
      g_string_append_printf (w->out, "for (int v%u = 0; v%u < ", v, v);
      put_value (w, in->args[0]);
      g_string_append_printf (w->out, "; v%u++) {\n", v);
      break;
    case FK_OP_END:
      g_string_append (w->out, "}\n");
      break;
    case FK_OP_NEXT:
      put_pattern (w, in, "$0 = $1;\n");
      break;
    case FK_OP_STORE:
      put_store (w, in);
      break;
    default:
      put_definition (w, v);
  }
  w->indent += in->op == FK_OP_IF || in->op == FK_OP_LOOP;
}

void fk_emit_c_body (GString *out, const FkIr *ir, guint indent)
{
  g_autofree gboolean *is_declared = g_new0 (gboolean, ir->length);
  Writer w = { out, ir, indent, is_declared };

  for (FkValue v = 1; v < ir->length; v++)
    if (ir->code[v].op != FK_OP_CONST)
      put_statement (&w, v);
}
