/* Tests of how a chain is split into ops and arguments.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "chain/node.h"

#define BOM "\xef\xbb\xbf"

/* Returns: the ops as name{key=value}{value}, parted by spaces */
static char *split (const char *text)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkSyntax) syntax = fk_syntax_parse (text, -1, &error);
  GString *out = g_string_new (NULL);

  g_assert_no_error (error);
  for (guint i = 0; i < syntax->n_ops; i++) {
    const FkSyntaxOp *op = &syntax->ops[i];

    g_string_append_printf (out, "%s%s", i > 0 ? " " : "", op->name);
    for (guint j = 0; j < op->n_args; j++) {
      const char *key = op->args[j].key;
      g_string_append_printf (out, "{%s%s%s}", key ? key : "", key ? "~" : "", op->args[j].text);
    }
  }
  return g_string_free (out, FALSE);
}

static void test_splits (void)
{
  static const char *const cases[][2] = {
    { "read:uchar4|cvt:float4|mul:2|write", "read{uchar4} cvt{float4} mul{2} write" },
    { "READ : UChar3 | Mul : 1/4 | add:( 1, 2, 3 ) |", "read{UChar3} mul{1/4} add{( 1, 2, 3 )}" },
    { NULL, "" },
    { " \n# nothing\n", "" },
    { "|", "" },
    { "''", "" },
    { BOM "mul:2\r\n|add:1\r\n", "mul{2} add{1}" },
    { "mul:2 # twice | or, 'so (\n| add:1 # \xe9t\xe9", "mul{2} add{1}" },
    { "# old line ends\rmul:2", "mul{2}" },
    { "add:(1, #\u00e9\n2)", "add{(1,   \n2)}" },
    { "lut:'a|b,#(\"\\'|gray", "lut{'a|b,#(\"\\'} gray" },
    { "lut:\"it's\u00a0\u201cx\"", "lut{\"it's\u00a0\u201cx\"}" },
    { "'mul:2|add:1'", "mul{2} add{1}" },
    { " \"lut:'A.cube'\"\n", "lut{'A.cube'}" },
    { "'lut:'A#.cube''", "lut{'A#.cube'}" },
    { "# first\n'mul:2' # it's last", "mul{2}" },
    { "mul:\u00a02\u200b|\u2003gray", "mul{2} gray" },
    { "tap:a,(gray|mul:1,2),[3,(4|5)]", "tap{a}{(gray|mul:1,2)}{[3,(4|5)]}" },
    { "resize:2x2,nearest-floor,AntiAlias = No", "resize{2x2}{nearest-floor}{antialias~No}" },
    { "read:colorimetry=1:4:0:0|swizzle:0gb", "read{colorimetry~1:4:0:0} swizzle{0gb}" },
    { "expr:r==1,g<=2,b!=3,e=a==4,(k=1)", "expr{r==1}{g<=2}{b!=3}{e~a==4}{(k=1)}" },
    { "rois:type=Caf\u00e9", "rois{type~Caf\u00e9}" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *ops = split (cases[i][0]);
    g_assert_cmpstr (ops, ==, cases[i][1]);
  }
}

static void assert_position (FkPosition position, const char *expected)
{
  g_autofree char *text = fk_position_describe (position);
  g_assert_cmpstr (text, ==, expected);
}

static void test_positions_count_characters (void)
{
  g_autoptr (FkSyntax) line = fk_syntax_parse (BOM "lut:'\u00e9'|mul: k= 2\n", -1, NULL);
  assert_position (line->ops[1].position, "column 9");
  assert_position (line->ops[1].args[0].position, "column 17");

  g_autoptr (FkSyntax) lines = fk_syntax_parse ("gray| # \u00e9\r\n  add:(1,\r\n 2)", -1, NULL);
  assert_position (lines->ops[0].position, "line 1, column 1");
  assert_position (lines->ops[1].position, "line 2, column 3");
  g_autoptr (FkNode) list = fk_node_parse (&lines->ops[1].args[0], NULL);
  assert_position (list->children[1]->position, "line 3, column 2");
}

static void assert_refused (const char *text, gssize length, FkError code, const char *pattern)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (fk_syntax_parse (text, length, &error));
  g_assert_error (error, FK_ERROR, (gint) code);
  if (!g_pattern_match_simple (pattern, error->message))
    g_test_fail_printf ("%s does not match %s", error->message, pattern);
}

static void test_errors_name_cause_and_remedy (void)
{
  static const char *const cases[][2] = {
    { "read:uchar4|mul 2", "op 2 \"mul\" at column 13: *; write \"mul:2\"" },
    { "mul=2|gray", "op 1 \"mul\" at column 1: *; write \"mul:2\"" },
    { "mul(1,2) ", "*; write \"mul:1,2\"" },
    { "gray\ninvert", "op 1 \"gray\" at line 1, column 1: *\"|\" between two ops" },
    { "gray ! invert", "*\"!\" at column 6 *; put \"|\"*" },
    { "ops=gray", "*\"ops=\"*; remove it" },
    { "expr:r||g", "op 2 at column 8: *\"or\"*" },
    { "|gray", "op 1 at column 1: there is no op*" },
    { "gray||", "op 2 at column 6: there is no op*" },
    { "mul:", "*\":\" at column 4 has no argument*" },
    { "mul:1,,2", "*\",\" at column 6 has no argument*" },
    { "mul:1,|gray", "*\",\" at column 6 has no argument*" },
    { "pad:fill=", "*\"=\" at column 9 has no value*" },
    { "add:(1,2|gray", "*\"(\" at column 5 is never closed; *" },
    { "add:1)", "*\")\" at column 6 closes no bracket; *" },
    { "add:(1,2]", "*\"]\" at column 9 *other kind; *" },
    { "lut:'a.cube", "*\"'\" at column 5 is never closed; *" },
    { "'mul:2", "op 1 at column 1: *pair around the whole chain; *" },
    { "lut:\u2018a\u2019", "*column 5 is a typographic quote; *" },
    { "\u201cmul:2\u201d", "*column 1 is a typographic quote; *" },
    { "gray|2", "op 2 at column 6: *cannot start an op; *" },
    { "mul:\xff", "*not UTF-8 at column 5; *" },
    { "gray|\nlut:'\xc3", "*not UTF-8 at line 2, column 6; *" },
    { "\xff\xfem", "*not UTF-8 at column 1; *" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (cases[i][0], -1, FK_ERROR_SYNTAX, cases[i][1]);
  assert_refused ("mul:2\0|gray", 11, FK_ERROR_SYNTAX, "*NUL byte at column 6; *");
}

static void test_limits_are_exact (void)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < FK_MAX_OPS; i++)
    g_string_append (text, "abs|");
  while (text->len < FK_MAX_CHAIN_BYTES)
    g_string_append_c (text, ' ');
  g_autoptr (FkSyntax) most = fk_syntax_parse (text->str, -1, NULL);
  g_assert_cmpuint (most->n_ops, ==, FK_MAX_OPS);
  text->str[text->len - 1] = 'a';
  assert_refused (text->str, -1, FK_ERROR_LIMIT, "op 4097 *4096 ops*");
  g_string_append_c (text, ' ');
  assert_refused (text->str, -1, FK_ERROR_LIMIT, "*64 KiB*");

  g_string_assign (text, "mul:1");
  for (guint i = 0; i < FK_MAX_BRACKET_DEPTH; i++)
    g_string_append_c (g_string_insert_c (text, 4, '('), ')');
  g_autoptr (FkSyntax) deepest = fk_syntax_parse (text->str, -1, NULL);
  g_autoptr (FkNode) node = fk_node_parse (&deepest->ops[0].args[0], NULL);
  g_assert_cmpfloat (node->number, ==, 1);
  g_string_append_c (g_string_insert_c (text, 4, '['), ']');
  assert_refused (text->str, -1, FK_ERROR_LIMIT, "*64 deep*");
}

static void test_suggestions (void)
{
  static const char *const choices[] = { "min", "mul", "normalize", "gray", NULL };
  static const char *const cases[][2] = {
    { "mull", "did you mean \"mul\"?" },
    { "MLU", "did you mean \"mul\"?" },
    { "grey", "did you mean \"gray\"?" },
    { "normalise", "did you mean \"normalize\"?" },
    { "multiply", "did you mean \"mul\"?" },
    { "norm", "did you mean \"normalize\"?" },
    { "x", "use one of min, mul, normalize or gray" },
    { "", "use one of min, mul, normalize or gray" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *remedy = fk_suggest (cases[i][0], choices);
    g_assert_cmpstr (remedy, ==, cases[i][1]);
  }
  g_autofree char *long_word = g_strnfill (60000, 'g');
  g_autofree char *remedy = fk_suggest (long_word, choices + 3);
  g_assert_cmpstr (remedy, ==, "use gray");
}

static void assert_fit_to_show (const GError *error)
{
  g_assert_nonnull (error);
  g_assert_true (g_utf8_validate (error->message, -1, NULL));
  g_assert_nonnull (strstr (error->message, "; "));
}

static void check_value (const FkSyntaxArg *arg)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkNode) node = fk_node_parse (arg, &error);
  double value;

  g_assert_cmpstr (arg->text, !=, "");
  if (node && fk_node_evaluate (node, &value, &error))
    g_assert_no_error (error);
  else
    assert_fit_to_show (error);
}

static void test_any_text_parses_or_explains (void)
{
  static const char *const pieces[] = { "|", ":", ",", "(", ")", "[", "]", "'", "\"", "#", "\n",
    "\r", " ", "=", "<", "?", "-", "^", "*", "@", ".", "x", "e", "1", "2", "0", "min(", " not ",
    " and ", "pi", "\u00a0", "\u00e9", "\u201c", "\xe2", BOM };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint i = 0; i < 50000; i++) {
    g_autoptr (GString) text = g_string_new (i % 4 ? "op:" : "");
    g_autoptr (GError) error = NULL;

    for (gint n = g_rand_int_range (random, 1, 10); n > 0; n--)
      g_string_append (text, pieces[g_rand_int_range (random, 0, G_N_ELEMENTS (pieces))]);
    g_autoptr (FkSyntax) syntax = fk_syntax_parse (text->str, -1, &error);
    if (!syntax)
      assert_fit_to_show (error);
    for (guint op = 0; syntax && op < syntax->n_ops; op++) {
      for (guint arg = 0; arg < syntax->ops[op].n_args; arg++)
        check_value (&syntax->ops[op].args[arg]);
    }
  }
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/syntax/splits", test_splits);
  g_test_add_func ("/syntax/positions-count-characters", test_positions_count_characters);
  g_test_add_func ("/syntax/errors-name-cause-and-remedy", test_errors_name_cause_and_remedy);
  g_test_add_func ("/syntax/limits-are-exact", test_limits_are_exact);
  g_test_add_func ("/syntax/suggestions", test_suggestions);
  g_test_add_func ("/syntax/any-text-parses-or-explains", test_any_text_parses_or_explains);
  return g_test_run ();
}
