/* The comments in emitted code, which name the op that each statement is for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "check.h"
#include "emit/c.h"

static FkPlan *plan (const char *chain, const char *input, FkChoice tables)
{
  const FkSchedule schedule = { .target = FK_TARGET_GPU, .cell_width = 4, .tables = tables };
  FkPlan *made = make_plan (&(Case) CASE (chain, input, NULL), &schedule);

  g_assert_nonnull (made);
  return made;
}

/* Asserts that there are statements with @text, and that all stand under the comment @op. */
static void check_under (const char *source, const char *text, const char *op)
{
  g_auto (GStrv) lines = g_strsplit (strstr (source, "/* A grid of"), "\n", -1);
  const char *comment = "";
  guint count = 0;

  for (char **line = lines; *line; line++) {
    if (g_str_has_prefix (g_strchug (*line), "/*")) {
      comment = *line;
    } else if (strstr (*line, text)) {
      g_assert_cmpstr (comment, ==, op);
      count++;
    }
  }
  g_assert_cmpuint (count, >, 0);
}

static void test_each_dialect (void)
{
  g_autoptr (FkPlan) made = plan ("mul:1.75|sqrt|add:3.25|write:hwc", "RGBA 64x4", FK_CHOICE_NEVER);

  for (FkDialect dialect = FK_DIALECT_CUDA; dialect <= FK_DIALECT_C; dialect++) {
    g_autofree char *source = fk_emit_c (made->passes, dialect, NULL);
    check_under (source, "FK_AT (1,", "/* implied: read */");
    check_under (source, "1.75f", "/* op 1: mul */");
    check_under (source, "3.25f", "/* op 3: add */");
    check_under (source, "FK_AT (2,", "/* op 4: write */");
  }
}

static void test_table (void)
{
  g_autoptr (FkPlan) made = plan ("read|pow:0.3|write:hwc", "GRAY8 64x4", FK_CHOICE_ALWAYS);
  g_autofree char *source = fk_emit_c (made->passes, FK_DIALECT_C, NULL);

  check_under (source, "FK_AT (0,", "/* op 2: pow */");
}

/* The resize is made again for RGB when `write` asks. */
static void test_converted (void)
{
  g_autoptr (FkPlan) made = plan ("resize:20x10|write:RGB", "NV12 64x32", FK_CHOICE_ALWAYS);
  g_autofree char *source = fk_emit_c (made->passes, FK_DIALECT_C, NULL);

  g_assert_nonnull (strstr (source, "/* op 1: resize */"));
}

static void test_no_text_of_the_user (void)
{
  g_autoptr (FkPlan) made = plan ("MUL:@secret", "RGBA 64x4", FK_CHOICE_AUTO);
  g_autofree char *source = fk_emit_c (made->passes, FK_DIALECT_C, NULL);

  g_assert_nonnull (strstr (source, "/* op 1: mul */"));
  g_assert_null (strstr (source, "MUL"));
  g_assert_null (strstr (source, "secret"));
}

static char *hash (const char *chain)
{
  g_autoptr (FkPlan) made = plan (chain, "RGBA 64x4", FK_CHOICE_NEVER);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  fk_pass_hash (made->passes->pdata[0], checksum);
  return g_strdup (g_checksum_get_string (checksum));
}

static void test_outside_the_hash (void)
{
  g_autofree char *first = hash ("mul:1.75"), *second = hash ("read|mul:1.75|write");
  g_assert_cmpstr (first, ==, second);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/comments/name-the-op-in-each-dialect", test_each_dialect);
  g_test_add_func ("/comments/a-table-is-its-op's", test_table);
  g_test_add_func ("/comments/a-converted-stage-keeps-its-op", test_converted);
  g_test_add_func ("/comments/hold-no-text-of-the-user", test_no_text_of_the_user);
  g_test_add_func ("/comments/are-outside-the-hash", test_outside_the_hash);
  return g_test_run ();
}
