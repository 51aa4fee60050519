/* Explanations, against sizes worked out by hand.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "library.h"

static FkExplanation *explain (const char *text, const char *input, const char *output)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = parse_chain (text);
  const FkShape shape = parse_shape (input);
  const FkShape constraints[FK_MAX_OUTPUTS] = { output ? parse_shape (output) : (FkShape){ 0 } };
  FkExplanation *explanation = fk_chain_explain (
      chain, &shape, 1, constraints, fk_chain_count_outputs (chain), FK_EXPLAIN_DEFAULT, &error);
  g_assert_no_error (error);
  return explanation;
}

static void test_bytes (void)
{
  static const struct {
    const char *chain, *input;
    guint64 fused, unfused;
  } rows[] = {
    { "read:uchar4|cvt:float4|mul:2|write", "RGBA:100x10", 1000 * (4 + 4),
        1000 * (8 + 20 + 32 + 20) },
    { "", "NV12:100x10", 1500 + 1500, 1500 + 1500 },
    { "crop:20x5|write:chw,half", "RGB:100x10", 100 * (3 + 6), 100 * (15 + 18) },
    { "read:chw|tap:a,(write:hwc,uchar)|write:hwc", "chw:10x10,float1", 100 * (4 + 4 + 1),
        100 * (8 + 5) },
    /* An alpha that rides along is moved too. */
    { "invert", "RGBA:100x10", 1000 * (4 + 4), 1000 * (20 + 20) },
    { "history:3|write:chw", "GRAY8:100x10", 1000 * (1 + 4 + 12 + 12),
        1000 * ((1 + 4 + 12 + 12) + (12 + 12)) },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (FkExplanation) explanation = explain (rows[i].chain, rows[i].input, NULL);
    g_assert_cmpuint (fk_explanation_get_fused_bytes (explanation), ==, rows[i].fused);
    g_assert_cmpuint (fk_explanation_get_unfused_bytes (explanation), ==, rows[i].unfused);
  }
}

/* The free size is found by trying, which must leave no trace. */
static void test_ops (void)
{
  static const char *const wanted[] = { "read 64x48x3 RGB", "resize 20x28x3 float32",
    "transpose 28x20x3 float32", "pad:left=2 30x20x3 float32", "cvt:uchar1 30x20x1 uint8",
    "write 30x20x1 GRAY8" };
  g_autoptr (FkExplanation) explanation =
      explain ("resize|transpose|pad:left=2|cvt:uchar1", "RGB:64x48", "GRAY8:30x20");

  for (guint i = 0; i < G_N_ELEMENTS (wanted); i++) {
    const FkOpReport *op = fk_explanation_get_op (explanation, i);
    g_autofree char *text =
        g_strdup_printf ("%s %ux%ux%u %s", op->text, op->width, op->height, op->channels, op->type);
    g_assert_cmpstr (text, ==, wanted[i]);
  }
  g_assert_null (fk_explanation_get_op (explanation, G_N_ELEMENTS (wanted)));
}

/* The vertical filter's result never leaves its tile, so only the frames and the weights move. */
static void test_phases (void)
{
  g_autoptr (FkExplanation) explanation = explain ("resize:200x100,lanczos", "GRAY8:640x480", NULL);
  const FkPassReport *first = fk_explanation_get_pass (explanation, 0);
  const FkPassReport *second = fk_explanation_get_pass (explanation, 1);
  guint64 frames = 640 * 480 + 200 * 100, rows = sizeof (float) * 640 * 100;

  g_assert_cmpstr (first->writes, ==, "tile 0");
  g_assert_cmpstr (first->storage, ==, "tile");
  g_assert_cmpstr (first->ops, ==, "read, resize");
  g_assert_cmpstr (second->ops, ==, "resize, write");
  g_assert_cmpstr (first->type, ==, "float32");
  g_assert_cmpuint (first->tile_width, >=, second->tile_width * 640 / 200);
  g_assert_cmpuint (first->tile_height, ==, second->tile_height);
  g_assert_nonnull (g_strrstr (second->reads, "tile 0"));
  g_assert_cmpstr (second->writes, ==, "output 0");
  g_assert_cmpstr (second->storage, ==, "frame");
  g_assert_cmpstr (second->type, ==, "GRAY8");
  g_assert_null (fk_explanation_get_pass (explanation, 2));
  g_assert_cmpuint (fk_explanation_get_fused_bytes (explanation), >, frames);
  g_assert_cmpuint (fk_explanation_get_fused_bytes (explanation), <, frames + rows / 4);
  g_assert_cmpuint (fk_explanation_get_unfused_bytes (explanation), >, frames + 2 * rows);
}

/* A live warp may read any part of its source, which is therefore a whole frame. */
static void test_passes (void)
{
  g_autoptr (FkExplanation) explanation = explain ("median:5|rotate:@a", "GRAY8:640x480", NULL);
  const FkPassReport *first = NULL;
  guint i = 0;

  for (; fk_explanation_get_pass (explanation, i + 1); i++)
    first = fk_explanation_get_pass (explanation, i);
  const FkPassReport *last = fk_explanation_get_pass (explanation, i);
  g_assert_nonnull (first);
  g_assert_cmpstr (first->writes, ==, "scratch 0");
  g_assert_cmpstr (first->type, ==, "uint8");
  g_assert_cmpuint (first->written_bytes, ==, 640 * 480);
  g_assert_nonnull (g_strrstr (last->reads, "scratch 0"));
  g_assert_cmpstr (last->writes, ==, "output 0");
}

static void test_fusing_saves (void)
{
  static const char *const chains[] = {
    "resize:short=224,bicubic|crop:224x224|normalize:clip|write:chw", "resize:224x224,bicubic",
    "blur:31", "redact:blur"
  };

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_autoptr (FkExplanation) explanation = explain (chains[i], "NV12:1920x1080", NULL);
    g_assert_cmpuint (fk_explanation_get_unfused_bytes (explanation), >,
        fk_explanation_get_fused_bytes (explanation));
  }
}

static void test_examples (void)
{
  const FkOpDescription *op;

  for (guint i = 0; (op = fk_op_get (i)); i++) {
    g_autofree char *input =
        g_strconcat (op->example_format ? op->example_format : "RGBA", ":64x48", NULL);
    g_autoptr (FkExplanation) explanation = explain (op->example, input, NULL);
    gsize written = fk_shape_get_bytes (fk_explanation_get_output (explanation, 0));
    g_assert_cmpuint (fk_explanation_get_fused_bytes (explanation), >, written);
    g_assert_cmpuint (fk_explanation_get_unfused_bytes (explanation), >=,
        fk_explanation_get_fused_bytes (explanation));
  }
}

static void test_live_size (void)
{
  g_autoptr (FkExplanation) explanation = explain ("crop:0,0,@w,@h|resize:8x2", "RGB:64x48", NULL);

  g_assert_nonnull (g_strrstr (fk_explanation_get_pass (explanation, 0)->reads, "sizes 0"));
}

static void test_live_values (void)
{
  g_autoptr (FkChain) chain = fk_chain_new ("crop:0,0,@w,@h|resize:200x100", NULL);
  g_autoptr (FkParams) params = fk_params_new ();
  g_autoptr (GError) error = NULL;
  const FkShape input = { .format = fk_format_find ("GRAY8"), .width = 640, .height = 480 };

  g_assert_true (fk_params_parse (params, "w=320", NULL));
  g_assert_null (fk_chain_explain_with_params (chain, &input, 1, NULL, 1, params, 0, &error));
  g_assert_nonnull (strstr (error->message, "@h"));
  g_assert_true (fk_params_parse (params, "h=240", NULL));
  g_autoptr (FkExplanation) explanation =
      fk_chain_explain_with_params (chain, &input, 1, NULL, 1, params, 0, NULL);
  const FkPassReport *rows = fk_explanation_get_pass (explanation, 0);
  const FkPassReport *columns = fk_explanation_get_pass (explanation, 1);

  g_assert_null (*fk_explanation_get_warnings (explanation));
  g_assert_cmpuint (fk_explanation_get_op (explanation, 1)->height, ==, 240);
  g_assert_cmpuint (rows->width, ==, 320);
  g_assert_cmpuint (rows->height, ==, 100);
  g_assert_cmpfloat_with_epsilon (rows->read_bytes, 320 * 240, 20000);
  g_assert_cmpuint (rows->tile_width, >, 0);
  g_assert_cmpuint (columns->width, ==, 200);
}

void add_explain_tests (void)
{
  g_test_add_func ("/explain/names-the-sizes-of-a-zoom", test_live_size);
  g_test_add_func ("/explain/takes-the-values-of-a-zoom", test_live_values);
  g_test_add_func ("/explain/counts-bytes", test_bytes);
  g_test_add_func ("/explain/gives-each-ops-result", test_ops);
  g_test_add_func ("/explain/follows-scratch-between-passes", test_passes);
  g_test_add_func ("/explain/follows-tiles-between-phases", test_phases);
  g_test_add_func ("/explain/counts-a-filters-own-passes-on-both-sides", test_fusing_saves);
  g_test_add_func ("/explain/knows-every-op", test_examples);
}
