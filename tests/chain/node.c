/* Tests of values: their trees, and what constant ones come to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/node.h"

#include <glib/gstdio.h>
#include <locale.h>

static FkNode *parse (const char *text, GError **error)
{
  const FkSyntaxArg arg = { .text = (char *) text, .position = { 0, 1 } };
  return fk_node_parse (&arg, error);
}

static void print_tree (const FkNode *node, GString *out)
{
  static const char *const marks[FK_NODE_CALL + 1] = {
    [FK_NODE_SIZE] = "size", [FK_NODE_TEXT] = "'", [FK_NODE_LIVE] = "@", [FK_NODE_LIST] = "list"
  };
  gboolean is_leaf = node->n_children == 0 && node->kind < FK_NODE_LIST;

  g_string_append_printf (out, "%s%s%s", is_leaf ? "" : "(",
      marks[node->kind] ? marks[node->kind] : "", node->text ? node->text : "");
  if (node->kind == FK_NODE_NUMBER)
    g_string_append_printf (out, "%g", node->number);
  for (guint i = 0; i < node->n_children; i++)
    print_tree (node->children[i], g_string_append_c (out, ' '));
  g_string_append (out, is_leaf ? "" : ")");
}

static void test_trees (void)
{
  static const char *const cases[][2] = {
    { "640x360", "(size 640 360)" },
    { "640 X 360", "(size 640 360)" },
    { "0x10", "(size 0 10)" },
    { "In1.A", "in1.a" },
    { "'A b'", "'A b" },
    { "@Gain_2", "@Gain_2" },
    { "(1)", "1" },
    { "(1,)", "(list 1)" },
    { "[1]", "(list 1)" },
    { "[]", "(list)" },
    { "(MIN (1,2))", "(min 1 2)" },
    { "((1,2),[3,4,],(5))", "(list (list 1 2) (list 3 4) 5)" },
    { "a-b-c", "(- (- a b) c)" },
    { "a+b*c%d", "(+ a (% (* b c) d))" },
    { "-a^b^-c*d", "(* (neg (^ a (^ b (neg c)))) d)" },
    { "a*-+b", "(* a (neg b))" },
    { "a OR b and not c<d+e", "(or a (and b (not (< c (+ d e)))))" },
    { "not a and b", "(and (not a) b)" },
    { "notice or order", "(or notice order)" },
    { "a<b<=c!=d", "(and (and (< a b) (<= b c)) (!= c d))" },
    { "(a<b)<c", "(< (< a b) c)" },
    { "a or b?c?d:e:f?g:h+i", "(?: (or a b) (?: c d e) (?: f g (+ h i)))" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (FkNode) node = parse (cases[i][0], &error);
    g_autoptr (GString) tree = g_string_new (NULL);

    g_assert_no_error (error);
    print_tree (node, tree);
    g_assert_cmpstr (tree->str, ==, cases[i][1]);
  }
}

static double evaluate (const char *text, GError **error)
{
  g_autoptr (FkNode) node = parse (text, error);
  double value = 0;

  if (node)
    fk_node_evaluate (node, &value, error);
  return value;
}

static void test_constants (void)
{
  static const struct {
    const char *text;
    double value;
  } cases[] = { { "1/255", 1 / 255.0 }, { "-1e-3", -0.001 }, { ".5+2.+1E+2", 102.5 },
    { "010-1", 9 }, { "-2^2", -4 }, { "2^3^2", 512 }, { "-7%3", 2 }, { "7%-3", -2 },
    { "PI*2", 2 * G_PI }, { "(1<2)+(2<=2)*2+(2>2)*4+(2>=3)*8+(1==1)*16+(1!=1)*32", 19 },
    { "3>2>1", 1 }, { "(2 and 3)+(0 or 4)*2+(not 5)*4+(1 and 0)*8", 3 }, { "0?1/0:7", 7 },
    { "min(3,2,1,4)", 1 }, { "max(1,2)", 2 }, { "clamp(5,0,3)+clamp(-1,1,3)", 4 },
    { "mix(10,20,0.25)", 12.5 }, { "abs(-2)", 2 }, { "floor(-1.5)", -2 }, { "ceil(1.2)", 2 },
    { "round(2.5)+round(3.5)", 6 }, { "sqrt(2)", G_SQRT2 }, { "pow(2,10)", 1024 },
    { "exp(1)", G_E }, { "log(2)", G_LN2 }, { "sin(pi/6)", 0.5 }, { "cos(pi)", -1 },
    { "atan2(1,0)", G_PI_2 }, { "hypot(3,4)", 5 }, { "step(2,2)+step(2,1)*2", 1 },
    { "smoothstep(0,4,1)", 0.15625 } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    double value = evaluate (cases[i].text, &error);

    g_assert_no_error (error);
    g_assert_cmpfloat_with_epsilon (value, cases[i].value, 1e-15);
  }
}

static void run_script (const char *folder, const char *script)
{
  const char *command[] = { "/bin/sh", "-c", script, NULL };

  g_spawn_sync (folder, (char **) command, NULL,
      G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

/* Few machines have a locale with a decimal comma installed, so this compiles one. */
static void test_numbers_ignore_the_locale (void)
{
  g_autofree char *folder = g_dir_make_tmp ("fkfuse-XXXXXX", NULL);

  g_assert_nonnull (folder);
  run_script (folder,
      "printf 'CHARMAP\\n<U002C> \\\\x2c\\nEND CHARMAP\\n' > ASCII;"
      "printf 'LC_NUMERIC\\ndecimal_point \",\"\\nthousands_sep \"\"\\ngrouping -1\\n"
      "END LC_NUMERIC\\n' | localedef -c -f ./ASCII ./comma");
  g_setenv ("LOCPATH", folder, TRUE);
  if (setlocale (LC_NUMERIC, "comma") && *localeconv ()->decimal_point == ',')
    g_assert_cmpfloat (evaluate ("max(0.5,0,25e-2)", NULL), ==, 0.5);
  else
    g_test_skip ("localedef cannot make a locale with a decimal comma");
  setlocale (LC_NUMERIC, "C");
  run_script (folder, "rm -rf ASCII comma");
  g_rmdir (folder);
}

static void assert_refused (const char *text, FkError code, const char *pattern)
{
  g_autoptr (GError) error = NULL;

  evaluate (text, &error);
  g_assert_error (error, FK_ERROR, (gint) code);
  if (!g_pattern_match_simple (pattern, error->message))
    g_test_fail_printf ("%s does not match %s", error->message, pattern);
}

static void test_syntax_errors (void)
{
  static const char *const cases[][2] = {
    { "2 add:1", "\"add\" at column 3 *\"|\" between ops" },
    { "1+", "the value breaks off at column 3; *" },
    { "()", "\")\" at column 2 *" },
    { "(1 2)", "\"2\" at column 4 *; put \",\"*" },
    { "[1,,2]", "\",\" at column 4 *" },
    { "2**3", "\"**\" at column 2 *\"^\"*" },
    { "1&&2", "*; write \"and\"" },
    { "(1||2)", "*; write \"or\"" },
    { "(r=1)", "*\"==\"*" },
    { "1+not 2", "\"not\" at column 3 *brackets*" },
    { "1?2", "*condition ? a : b" },
    { "1.2.3", "\"1.2.3\" at column 1 is neither*" },
    { "0xff", "\"0xff\" *" },
    { "640x", "\"640x\" *" },
    { "1x2x3", "\"1x2x3\" *" },
    { "640\u00d7360", "*write \"x\" in a size*" },
    { "\u22121", "*plain \"-\"" },
    { "1e999", "*too large*" },
    { "@1", "*@gain" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (cases[i][0], FK_ERROR_SYNTAX, cases[i][1]);
}

static void test_says_why_a_value_is_no_constant (void)
{
  static const char *const cases[][2] = {
    { "1+two", "the word \"two\" at column 3 is not a constant number; *" },
    { "1?2:@gain", "the live value \"@gain\" at column 5 *" },
    { "2*(1,2)", "the list at column 3 *" },
    { "2x2", "the size *" },
    { "'2'", "the text \"2\" *" },
    { "sqr(2)", "*\"sqr\"*did you mean \"sqrt\"?" },
    { "sqrt(1,2,3,4)", "*has 4 values; give it 1" },
    { "min(1)", "*has 1 value; give it 2 or more" },
    { "1/0", "*no finite value; *" },
    { "sqrt(-1)", "*no finite value; *" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (cases[i][0], FK_ERROR_ARGUMENT, cases[i][1]);
}

static char *repeat (const char *before, const char *after, guint n)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < n; i++)
    g_string_append (text, before);
  g_string_append_c (text, '1');
  for (guint i = 0; i < n; i++)
    g_string_append (text, after);
  return g_string_free (text, FALSE);
}

static void test_long_runs_meet_a_limit (void)
{
  static const char *const runs[] = { "1+", "-", "+", "1^", "not ", "1?1:", "1?", "1<", "(" };

  for (guint i = 0; i < G_N_ELEMENTS (runs); i++) {
    g_autofree char *text = repeat (runs[i], "", 16000);
    assert_refused (text, FK_ERROR_LIMIT, "*limit of 1024 *");
  }

  g_autofree char *doubling = repeat ("0<(", ")<2", 60);
  assert_refused (doubling, FK_ERROR_LIMIT, "*a < b < c*limit*");

  g_autofree char *longest = repeat ("1+", "", FK_MAX_NODE_DEPTH - 1);
  g_assert_cmpfloat (evaluate (longest, NULL), ==, FK_MAX_NODE_DEPTH);

  g_autofree char *items = repeat ("2,", "", 30000);
  g_autofree char *widest = g_strdup_printf ("min(%s)", items);
  g_assert_cmpfloat (evaluate (widest, NULL), ==, 1);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/node/trees", test_trees);
  g_test_add_func ("/node/constants", test_constants);
  g_test_add_func ("/node/numbers-ignore-the-locale", test_numbers_ignore_the_locale);
  g_test_add_func ("/node/syntax-errors", test_syntax_errors);
  g_test_add_func ("/node/says-why-a-value-is-no-constant", test_says_why_a_value_is_no_constant);
  g_test_add_func ("/node/long-runs-meet-a-limit", test_long_runs_meet_a_limit);
  return g_test_run ();
}
