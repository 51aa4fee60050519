/* Tests that files of the wrong kind are named as such, and that messages are safe to print.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "library.h"
#include "temp-dir.h"

#define DIRT "\x1b[2J\r\n\x7f\xc2\x9b"

static void assert_clean (GError *taken, const char *part)
{
  g_autoptr (GError) error = taken;

  g_assert_nonnull (error);
  g_assert_true (g_utf8_validate (error->message, -1, NULL));
  for (const char *p = error->message; *p; p = g_utf8_next_char (p))
    g_assert_false (g_unichar_iscntrl (g_utf8_get_char (p)));
  if (!strstr (error->message, part))
    g_test_fail_printf ("\"%s\" is not in: %s", part, error->message);
}

static GError *refuse_chain (const char *text)
{
  GError *error = NULL;
  g_assert_null (fk_chain_new (text, &error));
  return error;
}

static void test_control_bytes (void)
{
  static const char *const chains[] = { "\x1b[0m", "mul:\x1b", "mul:'" DIRT "'", "write:'" DIRT "'",
    "resize:4x4,filter='" DIRT "'", "lut:'" DIRT "'", "tap:'" DIRT "'", "swizzle:'" DIRT "'" };
  g_autoptr (FkParams) params = fk_params_new ();
  g_autoptr (FkChain) chain = fk_chain_new ("", NULL);
  g_autoptr (FkChainBuilder) builder = fk_chain_builder_new ();
  FkShape shape = parse_shape ("RGB:4x4");
  GError *errors[8] = { NULL };

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++)
    assert_clean (refuse_chain (chains[i]), "\\x1b");

  fk_params_parse (params, "a=\x1b", &errors[0]);
  fk_shape_parse ("RGB:4x4,a" DIRT "\xff", &shape, &errors[1]);
  fk_op_find (DIRT "\xff", &errors[2]);
  fk_chain_new_from_file (DIRT "\xff", &errors[3]);
  fk_device_new (&(FkDeviceOptions){ .backend = DIRT "\xff" }, &errors[4]);
  fk_chain_emit (chain, &shape, 1, NULL, 1, &(FkEmitOptions){ .target = DIRT "\xff" }, &errors[5]);
  fk_chain_emit (chain, &shape, 1, NULL, 1,
      &(FkEmitOptions){ .target = "llvm", .architecture = DIRT "\xff" }, &errors[6]);
  fk_chain_builder_add_op (builder, "mul");
  fk_chain_builder_add_live (builder, NULL, DIRT "\xff");
  fk_chain_builder_build (builder, &errors[7]);
  for (guint i = 0; i < G_N_ELEMENTS (errors); i++)
    assert_clean (errors[i], "\\x1b");
}

static void test_empty_chain_files (void)
{
  static const char *const contents[] = { "", "\n \r\n", "\xef\xbb\xbf", "# redact\n", "read" };
  g_autoptr (TempDir) dir = temp_dir_new ();
  const char *path = temp_dir_find (dir, "a.chain");

  for (guint i = 0; i < G_N_ELEMENTS (contents); i++) {
    GError *error = NULL;
    temp_dir_write (dir, "a.chain", contents[i], -1);
    g_autoptr (FkChain) chain = fk_chain_new_from_file (path, &error);
    if (g_str_equal (contents[i], "read"))
      g_assert_nonnull (chain);
    else
      assert_clean (error, "a.chain\": it is empty");
  }
}

static void test_calibration_files (void)
{
  assert_clean (refuse_chain ("undistort:'camera.yaml'"), "a YAML calibration file");
  assert_clean (refuse_chain ("fisheye:data/LEFT.YML,bicubic"), "give fx,fy,cx,cy");
  assert_clean (refuse_chain ("undistort:9,9,4,3,'coefficients.npy'"), "a calibration file");
}

void add_message_tests (void)
{
  g_test_add_func ("/messages/have-no-control-bytes", test_control_bytes);
  g_test_add_func ("/messages/empty-chain-files", test_empty_chain_files);
  g_test_add_func ("/messages/calibration-files", test_calibration_files);
}
