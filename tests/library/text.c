/* Canonical text of chains, and shapes as text.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>
#include <string.h>

#include "library.h"
#include "plan/chain.h"

static char *canonise (const char *text)
{
  g_autoptr (FkChain) chain = parse_chain (text);
  return fk_chain_print (chain);
}

static void assert_same_node (const FkNode *x, const FkNode *y)
{
  g_assert_cmpint (x->kind, ==, y->kind);
  g_assert_cmpstr (x->text, ==, y->text);
  g_assert_cmpfloat (x->number, ==, y->number);
  g_assert_cmpuint (x->n_children, ==, y->n_children);
  for (guint i = 0; i < x->n_children; i++)
    assert_same_node (x->children[i], y->children[i]);
}

static void assert_same_arg (const FkArg *x, const FkArg *y)
{
  g_assert_true (x->param == y->param && x->is_given == y->is_given && x->rows == y->rows);
  g_assert_true (x->integer == y->integer && x->type == y->type && x->channels == y->channels);
  g_assert_cmpfloat (x->number, ==, y->number);
  g_assert_cmpmem (x->size, sizeof x->size, y->size, sizeof y->size);
  g_assert_cmpstr (x->path, ==, y->path);
  if (x->is_given && x->param->kind == FK_PARAM_WORD)
    g_assert_cmpint (
        (x->param->flags & FK_PARAM_LITERAL ? strcmp : g_ascii_strcasecmp) (x->text, y->text), ==,
        0);
  g_assert_cmpuint (x->leaves ? x->leaves->len : 0, ==, y->leaves ? y->leaves->len : 0);
  for (guint i = 0; x->leaves && y->leaves && i < x->leaves->len; i++)
    assert_same_node (x->leaves->pdata[i], y->leaves->pdata[i]);
}

static void assert_same_branch (const FkBranch *x, const FkBranch *y)
{
  g_assert_cmpuint (x->calls->len, ==, y->calls->len);
  for (guint i = 0; i < x->calls->len; i++) {
    const FkCall *first = fk_branch_get_call (x, i), *second = fk_branch_get_call (y, i);
    g_assert_true (first->op == second->op);
    for (guint k = 0; k < (fk_call_is_tap (first) ? 1 : first->n_args); k++)
      assert_same_arg (&first->args[k], &second->args[k]);
  }
}

/* Returns: @text in capitals and with spaces and comments, or NULL if it has something literal */
static char *respell (const char *text)
{
  if (strpbrk (text, "'\"@#") || strstr (text, "tap") || strstr (text, "attach") ||
      strstr (text, "measure") || strstr (text, "type="))
    return NULL;

  g_autofree char *upper = g_ascii_strup (text, -1);
  GString *other = g_string_new (upper);
  g_string_replace (other, ",", " ,\t", 0);
  g_string_replace (other, "|", " # a comment, with a |\r\n | ", 0);
  return g_string_free (other, FALSE);
}

static void check_round_trip (const FkChain *chain, const char *text)
{
  g_autofree char *canonical = fk_chain_print (chain), *respelt = respell (text);
  g_autoptr (FkChain) again = parse_chain (canonical);
  g_autofree char *twice = fk_chain_print (again);

  g_assert_cmpstr (twice, ==, canonical);
  g_assert_cmpuint (again->n_outputs, ==, chain->n_outputs);
  for (guint i = 0; i < chain->n_outputs; i++)
    assert_same_branch (chain->outputs[i], again->outputs[i]);

  g_autofree char *other = canonise (respelt ? respelt : text);
  g_assert_cmpstr (other, ==, canonical);
}

static void test_examples (void)
{
  const FkOpDescription *op;

  for (guint i = 0; (op = fk_op_get (i)); i++) {
    g_autoptr (FkChain) chain = parse_chain (op->example);
    check_round_trip (chain, op->example);
  }
}

static void test_cases (void)
{
  g_autoptr (GKeyFile) cases = g_key_file_new ();
  g_assert_true (g_key_file_load_from_file (cases, "tests/element/cases.ini", 0, NULL));
  g_auto (GStrv) names = g_key_file_get_groups (cases, NULL);
  guint count = 0;

  for (char **name = names; *name; name++) {
    g_autofree char *text = g_key_file_get_string (cases, *name, "ops", NULL);
    g_autoptr (GString) complete = g_string_new (text);
    g_string_replace (complete, "{file}", "pipelines/data/look.cube", 0);
    g_autoptr (FkChain) chain = fk_chain_new (complete->str, NULL);
    g_assert_true (chain || g_key_file_has_key (cases, *name, "error", NULL));
    if (chain)
      check_round_trip (chain, complete->str);
    count += chain != NULL;
  }
  g_assert_cmpuint (count, >, 30);
}

static void test_spellings (void)
{
  static const char *const rows[][2] = {
    { "\xef\xbb\xbf 'READ | write |' ", "" },
    { "Read:UINT8 | CVT:Float4|mul:+2.0|write:format=nv12",
        "read:uchar|cvt:float4|mul:2|write:NV12" },
    { "write:float16,layout=CHW", "write:chw,half" },
    { "mul:1,5e-1,2", "mul:(1,0.5,2)" },
    { "mul:[0.1]|add:0.30000000000000004", "mul:0.1|add:0.30000000000000004" },
    { "resize:antialias=no,'Bicubic',size=64 X 48", "resize:64x48,bicubic,antialias=false" },
    { "blur:5x5,1/2|box:3x1", "blur:5,sigma=1/2|box:3x1" },
    { "history:1+2|write:chw", "history:3|write:chw" },
    { "matrix:[[1,2,3]]", "matrix:((1,2,3),)" },
    { "gray|matrix:[[1],[2],[3]]", "gray|matrix:((1,),(2,),(3,))" },
    { "expr:(R,((g)),1<b<3)", "expr:r,g,1<b and b<3" },
    { "expr:(v-(x-@Gain))*(-y)^(2^c)", "expr:(v-(x-@Gain))*(-y)^2^c" },
    { "colorspace:'1:3:5:1'|swizzle:BGR", "colorspace:'1:3:5:1'|swizzle:bgr" },
    { "redact:type=\"Face\"|redact:type=\"it's | odd\"",
        "redact:type=Face|redact:type=\"it's | odd\"" },
    { "redact:type=a'\"'b", "redact:type=a'\"'b" },
    { "tap:chain=[ GRAY|write ],name=Small|tap:b,()", "tap:Small,(gray)|tap:b" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (FkChain) chain = parse_chain (rows[i][0]);
    g_autofree char *text = fk_chain_print (chain);
    g_assert_cmpstr (text, ==, rows[i][1]);
    check_round_trip (chain, text);
  }
}

/* Every operand is in brackets. */
static void invent_expression (GRand *random, guint depth, GString *text)
{
  static const char *const leaves[] = { "v", "x", "2", "1e-7", "@k" };
  static const char *const forms[] = { "_+_", "_-_", "_*_", "_/_", "_%_", "_^_", "-_", "_<_",
    "_==_", "_<=_!=_", "_ and _", "_ or _", "not _", "_?_:_", "min(_,_)", "neg(_)" };

  if (depth == 0 || g_rand_int_range (random, 0, 5) == 0) {
    g_string_append (text, leaves[g_rand_int_range (random, 0, G_N_ELEMENTS (leaves))]);
    return;
  }
  for (const char *p = forms[g_rand_int_range (random, 0, G_N_ELEMENTS (forms))]; *p; p++) {
    g_string_append_c (text, *p == '_' ? '(' : *p);
    if (*p == '_') {
      invent_expression (random, depth - 1, text);
      g_string_append_c (text, ')');
    }
  }
}

static void test_precedence (void)
{
  for (guint round = 0; round < count_rounds (2000); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    g_autoptr (GString) text = g_string_new ("expr:");
    invent_expression (random, 4, text);
    g_autoptr (FkChain) chain = parse_chain (text->str);
    check_round_trip (chain, text->str);
  }
}

static void test_derived_chains (void)
{
  g_autoptr (FkChain) tapped = parse_chain ("tap:a,(gray)|invert|tap:b");
  g_autoptr (FkChain) kept = fk_chain_keep_taps (tapped, (const char *[]){ "b", NULL });
  g_autofree char *text = fk_chain_print (kept);
  g_assert_cmpstr (text, ==, "invert|tap:b");

  g_autoptr (FkChain) sum = parse_chain ("EXPR: in3 + 1");
  g_autoptr (FkChain) mix = fk_chain_new_mix (sum, &kept, &(guint){ 3 }, 1, NULL, NULL);
  g_assert_null (mix);
  g_autoptr (FkChain) input = parse_chain ("gray");
  mix = fk_chain_new_mix (sum, &input, &(guint){ 3 }, 1, NULL, NULL);
  g_autofree char *mixed = fk_chain_print (mix);
  guint number = 0;
  g_assert_cmpstr (mixed, ==, "expr:in3+1");
  g_assert_true (fk_chain_get_mixed_input (mix, 0, &number) == input && number == 3);
  g_assert_null (fk_chain_get_mixed_input (mix, 1, NULL));
}

static void test_relative_path (void)
{
  g_autofree char *folder = g_dir_make_tmp ("fkfuse-XXXXXX", NULL);
  g_autofree char *path = g_build_filename (folder, "chain", NULL);
  g_autofree char *cube = g_build_filename (folder, "a b.cube", NULL);
  g_file_set_contents (path, "lut:\"a b.cube\"", -1, NULL);
  g_file_set_contents (cube, "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n", -1, NULL);

  g_autoptr (FkChain) chain = fk_chain_new_from_file (path, NULL);
  g_autofree char *wanted = g_strdup_printf ("lut:'%s'", cube);
  check_round_trip (chain, wanted);
  g_remove (cube);
  g_remove (path);
  g_rmdir (folder);
}

static void test_shapes (void)
{
  static const char *const texts[] = { "NV12:1920x1080", "RGBA", "640x360", "rggb12le:8x6",
    "P010_10LE:4x2,colorimetry=bt2100-pq,chroma-site=cosited,par=4/3,peak=4000,interlaced",
    "I420:2x2,colorimetry=1:4:0:0", "hwc:5x3,uint8,channels=21,items=8" };
  static const char *const faults[][2] = { { "", "no format" }, { "NV13:2x2", "no format" },
    { "NV12:0x2", "no size" }, { "NV12:2", "no size" }, { "RGB:2x2,half", "no tag of video" },
    { "RGB:2x2,par=1/0", "no tag" }, { "chw:2x2,float5", "no tag of a tensor" } };
  GError *error = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (texts); i++) {
    FkShape shape = parse_shape (texts[i]);
    g_autofree char *text = fk_shape_print (&shape);
    g_assert_cmpstr (text, ==, texts[i]);
  }
  FkShape hdr = parse_shape (texts[4]), tensor = parse_shape ("CHW:7X5, half2");
  g_assert_true (hdr.colorimetry.transfer == FK_TRANSFER_PQ && hdr.par_n == 4 && hdr.interlaced);
  g_assert_cmpuint (fk_shape_get_bytes (&tensor), ==, 7 * 5 * 2 * 2);
  g_assert_cmpint (parse_shape ("RGB:2x2,colorimetry=bt709").colorimetry.range, ==, FK_RANGE_FULL);
  for (guint i = 0; i < G_N_ELEMENTS (faults); i++) {
    g_assert_false (fk_shape_parse (faults[i][0], &hdr, &error));
    take_error (&error, FK_ERROR_SHAPE, faults[i][1]);
  }
}

void add_text_tests (void)
{
  g_test_add_func ("/text/each-example-round-trips", test_examples);
  g_test_add_func ("/text/each-element-case-round-trips", test_cases);
  g_test_add_func ("/text/spelling-does-not-show", test_spellings);
  g_test_add_func ("/text/expressions-keep-their-trees", test_precedence);
  g_test_add_func ("/text/kept-taps-and-mixes", test_derived_chains);
  g_test_add_func ("/text/paths-start-at-the-working-directory", test_relative_path);
  g_test_add_func ("/text/shapes", test_shapes);
}
