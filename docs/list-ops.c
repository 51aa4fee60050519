/* Prints the op table: as the page ops.md, or with --examples as each op's name and example.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdio.h>

#include "ops/table.h"

static const char introduction[] =
    "# Op reference\n\n"
    "[`docs/generate`](generate) writes this page from the op table. The [gallery](gallery.md) "
    "shows what the ops do.\n\n"
    "Any parameter can be given as `name=value`, and one shown as `name=` only so. Otherwise an "
    "argument\ngoes to the first free parameter that it fits. A live parameter also takes an "
    "`@name`, whose value\ncan change while the video plays. Ranges are checked for constants.\n\n";

static const char *name_kind (const FkParam *param)
{
  static const char *const names[] = { [FK_PARAM_NUMBER] = "number",
    [FK_PARAM_NUMBERS] = "number or list",
    [FK_PARAM_EXPRESSIONS] = "1 to 4 expressions",
    [FK_PARAM_CONSTANT] = "number",
    [FK_PARAM_INTEGER] = "whole number",
    [FK_PARAM_SIZE] = "`WxH`",
    [FK_PARAM_BOOLEAN] = "`true`, `false`",
    [FK_PARAM_CHOICE] = "",
    [FK_PARAM_TYPE] = "type, such as `uchar` or `float4`",
    [FK_PARAM_WORD] = "word",
    [FK_PARAM_FILE] = "`'FILE'`" };

  if (param->flags & FK_PARAM_ODD)
    return "odd `N` or `WxH`, up to " G_STRINGIFY (FK_MAX_NEIGHBOURHOOD);
  if (param->flags & FK_PARAM_COLOURS)
    return "list of `(r,g,b)` or `(r,g,b,a)`";
  return param->flags & FK_PARAM_OR_FILE ? "number, list or `'FILE'`" : names[param->kind];
}

static void print_param (const FkParam *param)
{
  printf (
      "| `%s%s` | %s", param->name, param->flags & FK_PARAM_NAMED ? "=" : "", name_kind (param));
  for (guint i = 0; param->choices && param->choices[i]; i++)
    printf ("%s`%s`", i ? ", " : "", param->choices[i]);
  if (param->least != 0 || param->most != 0)
    printf (", %.10g to %.10g", param->least, param->most);

  /* A choice that only counts when it is given has no default. */
  gboolean is_optional = g_str_equal (param->name, "layout") || g_str_equal (param->name, "preset");
  const char *usual = param->choices && !is_optional ? param->choices[0] : NULL;
  if (param->flags & FK_PARAM_REQUIRED)
    printf (" | required");
  else if (param->fallback || usual)
    printf (" | `%s`", param->fallback ? param->fallback : usual);
  else
    printf (" |");
  printf (" | %s |\n", param->kind <= FK_PARAM_EXPRESSIONS ? "yes" : "no");
}

static void print_op (const FkOp *op)
{
  const FkOpDescription *text = &op->description;

  printf ("\n## %s\n\n%s.\n\n```\n%s\n```\n", text->name, text->summary, text->example);
  if (op->params)
    printf ("\n| parameter | takes | default | live |\n|---|---|---|---|\n");
  for (const FkParam *param = op->params; param && param->name; param++)
    print_param (param);
}

int main (int argc, char **argv)
{
  const FkOp *op;

  if (argc > 1 && g_str_equal (argv[1], "--examples")) {
    for (guint i = 0; (op = fk_op_table_get (i)); i++)
      printf ("%s %s\n", op->description.name, op->description.example);
    return 0;
  }
  printf ("%s", introduction);
  for (guint i = 0; (op = fk_op_table_get (i)); i++)
    printf ("[`%s`](#%s)\n", op->description.name, op->description.name);
  for (guint i = 0; (op = fk_op_table_get (i)); i++)
    print_op (op);
  return 0;
}
