/* fkc ops: the op table, for a terminal or as the manual's page.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdio.h>

#include "command.h"

static gboolean wants_markdown, wants_examples;

static const char introduction[] =
    "# Op reference\n\n"
    "`fkc ops --markdown` prints this page. The [gallery](gallery.md) shows what the ops do.\n\n"
    "Each op has an example and then its parameters. Any can be given as `name=value`, and one "
    "shown "
    "as\n`name=` only so. Otherwise an argument goes to the first free parameter that it fits. One "
    "marked "
    "*live*\nalso takes an `@name`, whose value can change while playing. A default choice is "
    "bold.\n\n";

/* @tick goes around what is written as it stands. */
static void print_form (const FkOpParameter *parameter, const char *tick)
{
  if (!parameter->choices)
    printf ("%s", parameter->form);
  for (guint i = 0; parameter->choices && parameter->choices[i]; i++) {
    const char *bold =
        *tick && g_strcmp0 (parameter->choices[i], parameter->fallback) == 0 ? "**" : "";
    printf ("%s%s%s%s%s%s", i ? ", " : "", bold, tick, parameter->choices[i], tick, bold);
  }
  if (parameter->choices && !g_str_equal (parameter->form, "choice"))
    printf (", or %s", parameter->form);
  if (parameter->least < parameter->most)
    printf (", %.10g to %.10g", parameter->least, parameter->most);
}

static void print_section (const FkOpDescription *op)
{
  FkOpParameter parameter;

  printf ("\n## %s\n\n%s: `%s`\n", op->name, op->summary, op->example);
  for (guint i = 0; fk_op_get_parameter (op, i, &parameter); i++) {
    printf ("%s- `%s%s`: ", i ? "" : "\n", parameter.name, parameter.needs_name ? "=" : "");
    print_form (&parameter, "`");
    if (parameter.fallback && !parameter.choices)
      printf ("; default `%s`", parameter.fallback);
    printf ("%s%s\n", parameter.is_required ? "; required" : "",
        parameter.can_be_live ? "; *live*" : "");
  }
}

static void print_help (const FkOpDescription *op)
{
  FkOpParameter parameter;

  printf ("%s: %s.\n\nExample: %s\n", op->name, op->summary, op->example);
  for (guint i = 0; fk_op_get_parameter (op, i, &parameter); i++) {
    g_autofree char *name = g_strconcat (parameter.name, parameter.needs_name ? "=" : "", NULL);

    printf ("%s  %-14s", i ? "" : "\nParameters (those with = must be named):\n", name);
    print_form (&parameter, "");
    if (parameter.fallback)
      printf ("; default %s", parameter.fallback);
    printf ("%s%s\n", parameter.is_required ? "; required" : "",
        parameter.can_be_live ? "; may be @live" : "");
  }
}

static void print_page (void)
{
  const FkOpDescription *op;

  printf ("%s", introduction);
  for (guint i = 0; (op = fk_op_get (i)); i++)
    printf ("[`%s`](#%s)\n", op->name, op->name);
  for (guint i = 0; (op = fk_op_get (i)); i++)
    print_section (op);
}

static gboolean list_ops (char **words, GError **error)
{
  const FkOpDescription *op;

  if (words[0]) {
    if (!(op = fk_op_find (words[0], error)))
      return FALSE;
    (wants_markdown ? print_section : print_help) (op);
  } else if (wants_markdown) {
    print_page ();
  } else {
    for (guint i = 0; (op = fk_op_get (i)); i++)
      printf ("%-13s%s\n", op->name, wants_examples ? op->example : op->summary);
  }
  return TRUE;
}

static const GOptionEntry entries[] = {
  { "examples", 0, 0, G_OPTION_ARG_NONE, &wants_examples, "List examples, not summaries" },
  { "markdown", 0, 0, G_OPTION_ARG_NONE, &wants_markdown, "Print the reference in Markdown" },
  { NULL },
};

const FkcCommand fkc_ops = { "ops", "[NAME]", "List the ops, or show the parameters of one", 0, 1,
  { entries }, list_ops };
