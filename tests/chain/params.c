/* Tests of the text form of live values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/params.h>
#include <string.h>

static void assert_holds (const FkParams *params, const char *expected)
{
  g_autofree char *text = fk_params_print (params);
  g_assert_cmpstr (text, ==, expected);
}

static void test_text_is_read_and_printed (void)
{
  static const char *const rows[][2] = { { "", "" }, { " \n", "" },
    { "gain=1.5,mean=(0.4,0.5,0.6)", "gain=1.5,mean=(0.4,0.5,0.6)" },
    { " b = [1, 2] ,\r\n@a=-1e-3, # why\n", "a=-0.001,b=(1,2)" }, { "a=1,A=2,a=3", "A=2,a=3" },
    { "k_1=1/4,m=max(1,2),p=(1+2)", "k_1=0.25,m=2,p=3" }, { "a=1/3", "a=0.3333333333333333" } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    for (guint form = 0; form < 2; form++) {
      g_autoptr (FkParams) params = fk_params_new ();

      g_assert_true (fk_params_parse (params, rows[i][form], NULL));
      assert_holds (params, rows[i][1]);
    }
  }
}

static void test_later_text_changes_only_its_names (void)
{
  g_autoptr (FkParams) params = fk_params_new ();
  double numbers[4];

  g_assert_true (fk_params_parse (params, "a=1,b=(2,3,4)", NULL));
  g_autoptr (FkParams) copy = fk_params_copy (params);
  g_assert_true (fk_params_parse (params, "b=5,c=6", NULL));
  assert_holds (params, "a=1,b=5,c=6");
  g_assert_cmpuint (fk_params_get (copy, "b", numbers), ==, 3);
  g_assert_cmpfloat (numbers[2], ==, 4);
  g_assert_cmpuint (fk_params_get (copy, "c", numbers), ==, 0);
}

static void test_wrong_text_is_refused_whole (void)
{
  static const char *const ends[] = { "b", "b=", "=1", ",b=1", "b=word", "b=@a", "b='1'", "b=2x2",
    "b=(1,2,3,4,5)", "b=[]", "b=((1,2),(3,4))", "b=(1,2", "b=1)", "b=1/0", "b=1e999", "b=1,5",
    "b=1 c=2", "b-c=1", "b=\xff" };
  g_autoptr (FkParams) params = fk_params_new ();

  fk_params_set (params, "a", (const double[]){ 1 }, 1);
  for (guint i = 0; i < G_N_ELEMENTS (ends); i++) {
    g_autofree char *text = g_strconcat ("a=2,", ends[i], NULL);
    g_autoptr (GError) error = NULL;

    if (fk_params_parse (params, text, &error) || !strstr (error->message, "; "))
      g_test_fail_printf ("%s: %s", text, error ? error->message : "is accepted");
    assert_holds (params, "a=1");
  }
}

static void test_chain_lists_its_names (void)
{
  g_autoptr (FkChain) chain = fk_chain_new ("mul:@Gain|expr:v*@p0+@Gain", NULL);
  const char *const *names = fk_chain_get_live_names (chain);
  g_autoptr (FkParams) params = fk_params_new ();
  g_autoptr (GError) error = NULL;

  g_assert_cmpuint (g_strv_length ((GStrv) names), ==, 2);
  g_assert_true (g_strv_contains (names, "Gain") && g_strv_contains (names, "p0"));
  g_assert_true (fk_params_parse (params, "gain=1,p0=1", NULL));
  g_assert_false (fk_chain_check_params (chain, params, &error));
  g_assert_nonnull (strstr (error->message, "@Gain"));
  g_assert_true (fk_params_parse (params, "Gain=1", NULL));
  g_assert_true (fk_chain_check_params (chain, params, NULL));
}

static void test_sizes_cannot_be_live (void)
{
  static const char *const chains[] = { "blur:@n", "resize:scale=@s", "pad:multiple=@m",
    "pixelate:@n", "resize:short=2*@n" };

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (FkChain) chain = fk_chain_new (chains[i], &error);

    if (chain || !strstr (error->message, "live"))
      g_test_fail_printf ("%s: %s", chains[i], error ? error->message : "is accepted");
  }
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_set_nonfatal_assertions ();
  g_test_add_func ("/params/text-is-read-and-printed", test_text_is_read_and_printed);
  g_test_add_func (
      "/params/later-text-changes-only-its-names", test_later_text_changes_only_its_names);
  g_test_add_func ("/params/wrong-text-is-refused-whole", test_wrong_text_is_refused_whole);
  g_test_add_func ("/params/chain-lists-its-names", test_chain_lists_its_names);
  g_test_add_func ("/params/sizes-cannot-be-live", test_sizes_cannot_be_live);
  return g_test_run ();
}
