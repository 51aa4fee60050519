/* Writes formulas as C, one step to a line.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/clock.h"

#include "stage/words.h"

static void put_leaf (GString *out, const FkNode *node)
{
  guint word = node->kind == FK_NODE_LIVE ? fk_clock_find_word (node->text) : 0;
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (node->kind == FK_NODE_NUMBER)
    g_string_append (out, g_ascii_formatd (digits, sizeof digits, "%.17e", node->number));
  else if (word == FK_WORD_FRAME_NUMBER || word == FK_WORD_TIME)
    g_string_append_c (out, word == FK_WORD_TIME ? 't' : 'n');
  else
    g_string_append_printf (out, "words[%u]", word);
}

static void put_step (GString *out, const FkNode *call, guint place, guint n_operands)
{
  g_string_append (out, " ");
  for (guint i = 0; i < n_operands; i++)
    g_string_append_printf (out, " %c = stack[%u];", 'a' + i, place + i);
  g_string_append_printf (out, " stack[%u] = (%s);\n", place, fk_function_get_source (call->text));
}

/* Leaves the value of @node at @place of the stack. Returns: how many places that takes */
static guint put_node (GString *out, const FkNode *node, guint place)
{
  gboolean takes_pairs = node->kind == FK_NODE_CALL &&
      (g_str_equal (node->text, "min") || g_str_equal (node->text, "max"));
  guint places = place + 1;

  for (guint i = 0; i < node->n_children; i++) {
    guint needed = put_node (out, node->children[i], place + (takes_pairs ? MIN (i, 1) : i));
    places = MAX (places, needed);
    if (takes_pairs ? i > 0 : i + 1 == node->n_children)
      put_step (out, node, place, takes_pairs ? 2 : node->n_children);
  }
  if (node->kind != FK_NODE_CALL) {
    g_string_append_printf (out, "  stack[%u] = ", place);
    put_leaf (out, node);
    g_string_append (out, ";\n");
  }
  return places;
}

void fk_export_put_clock (GString *out, const FkClockTerm *terms, guint count)
{
  g_autoptr (GString) steps = g_string_new (NULL);
  guint places = 1;

  for (guint i = 0; i < count; i++) {
    guint needed = put_node (steps, terms[i].formula, 0);
    places = MAX (places, needed);
    g_string_append_printf (steps, "  words[%u] = (float) stack[0];\n", terms[i].word);
  }
  g_string_append_printf (out,
      "\n#include <math.h>\n"
      "\n/* The stack is volatile so that no compiler fuses two steps, or rounds another way. */\n"
      "static void fk_set_clock (float *words, double n, double t)\n"
      "{\n"
      "  volatile double stack[%u];\n"
      "  double a = 0, b = 0, c = 0;\n\n"
      "  (void) (n + t + a + b + c);\n"
      "%s"
      "}\n",
      places, steps->str);
}
