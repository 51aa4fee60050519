/* Fills in patterns of PTX with registers and constants.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx-writer.h"

#include "emit/pattern.h"
#include "ir/eval.h"

#define COMMENT_COLUMN 56

static const struct {
  char prefix;
  const char *name;
} types[] = {
  [FK_IR_I32] = { 'r', "b32" }, [FK_IR_F32] = { 'f', "f32" }, [FK_IR_BOOL] = { 'p', "pred" }
};

const char *fk_ptx_name_type (FkIrType type)
{
  return types[type].name;
}

/* Appends the register or the constant that holds @v. */
static void put_value (FkPtxWriter *w, FkValue v)
{
  static const char *const axes[FK_N_AXES] = { "%x", "%y", "%item" };
  const FkInstruction *in = &w->ir->code[v];

  if (in->op == FK_OP_CONST && in->type == FK_IR_F32)
    g_string_append_printf (w->out, "0f%08X", (guint32) in->imm);
  else if (in->op == FK_OP_CONST && in->type == FK_IR_I32)
    g_string_append_printf (w->out, "%d", in->imm);
  else if (in->op == FK_OP_COORD)
    g_string_append (w->out, axes[in->imm]);
  else if (in->op == FK_OP_WORD)
    g_string_append_printf (w->out, "%%w%u_%d", in->args[0], in->imm);
  else if (fk_instruction_has_words (in))
    g_string_append_printf (w->out, "%%w%u_0", v);
  else
    g_string_append_printf (w->out, "%%%c%u", types[in->type].prefix, v);
}

/* Floats are written as their bits, which no locale misreads, and again in a comment. */
static void end_line (FkPtxWriter *w, gsize start)
{
  const char *separator = "//";
  gsize end = w->out->len;

  g_string_append_c (w->out, ';');
  for (gsize i = start; i + 3 < end; i++) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (memcmp (w->out->str + i, " 0f", 3) != 0)
      continue;

    guint32 bits = (guint32) g_ascii_strtoull (w->out->str + i + 3, NULL, 16);
    int padding = *separator == '/' ? MAX (COMMENT_COLUMN - (int) (w->out->len - start), 1) : 0;
    g_string_append_printf (w->out, "%*s%s %s", padding, "", separator,
        g_ascii_formatd (digits, sizeof digits, "%.9g", fk_as_float (bits)));
    separator = ",";
  }
  g_string_append_c (w->out, '\n');
}

static void put_placeholder (FkPtxWriter *w, FkValue v, char name)
{
  if (name == 'd')
    put_value (w, v);
  else if (name == 't')
    g_string_append (w->out, types[w->ir->code[v].type].name);
  else if (name == 'i')
    g_string_append_printf (w->out, "%d", w->ir->code[v].imm);
  else
    put_value (w, w->choices[v].args[name - '0']);
}

void fk_ptx_put_pattern (FkPtxWriter *w, FkValue v, const char *pattern)
{
  g_auto (GStrv) lines = g_strsplit (pattern, "\n", 0);

  for (char **line = lines; *line && **line; line++) {
    const char *rest = *line;
    gsize start = w->out->len;
    g_string_append_printf (w->out, "%*s", (int) (2 * w->indent), "");
    for (char name; (name = fk_pattern_next (w->out, &rest));)
      put_placeholder (w, v, name);
    end_line (w, start);
  }
}

void fk_ptx_put (FkPtxWriter *w, FkValue v, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *pattern = g_strdup_vprintf (format, args);
  va_end (args);
  fk_ptx_put_pattern (w, v, pattern);
}

void fk_ptx_put_label (FkPtxWriter *w, const char *name, guint number)
{
  g_string_append_printf (w->out, "%*s%s_%u:\n", (int) (2 * w->indent), "", name, number);
}
