/* Tests of the .cube reader.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/cube.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>

#include "sample.h"

#define SEVEN "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n"
#define EIGHT SEVEN "1 1 1\n"

static FkCube *load (const char *text, gssize bytes)
{
  g_autoptr (GError) error = NULL;
  FkCube *cube = fk_cube_load (write_sample (text, bytes), &error);
  g_assert_no_error (error);
  return cube;
}

static void expect_two_points (const char *text, gssize bytes)
{
  static const float entries[] = { 0, -0.25f, 0.5f, 0, 1, 0.001f, 12, 0 };
  g_autoptr (FkCube) cube = load (text, bytes);

  g_assert_cmpuint (cube->curves.points, ==, 2);
  g_assert_cmpuint (cube->grid.points, ==, 0);
  g_assert_cmpmem (
      cube->entries->data, cube->entries->len * sizeof (float[4]), entries, sizeof entries);
}

static void test_spellings (void)
{
  static const char *const spellings[] = {
    "LUT_1D_SIZE 2\n0 -0.25 0.5\n1 0.001 12\n",
    "LUT_1D_SIZE 2\r\n\r\n0 -0.25 0.5\r\r\n1 0.001 12",
    "LUT_1D_SIZE 2\r0 -0.25 0.5\r1 0.001 12\r\x1a",
    "\xef\xbb\xbflut_1d_size\t2 \n\t0.000000\t-.25  +0.5 \n1. 1E-03 1.2e+1\n\n\n",
    ("# Cr\xe9\xe9 par 1 2 3\nTitle \"a # b \xe2\x80\x94 1 2 3\"\nLut_1D_Size 2 # points\n"
     "0 -0.25 0.5# first\n  #between\n1\xc2\xa0"
     "0.001 12\n# end"),
    "TITLE\"\"\nDOMAIN_MAX 1 1 1\nLUT_1D_SIZE 2.0\n0 -0.25 0.5\n1 0.001 12\nDOMAIN_MIN 0 0 0",
  };

  for (guint i = 0; i < G_N_ELEMENTS (spellings); i++)
    expect_two_points (spellings[i], -1);

  g_autofree char *filler = g_strnfill (100000, 'x');
  g_autofree char *wordy = g_strdup_printf ("TITLE %s\n#%s\n%s", filler, filler, spellings[0]);
  expect_two_points (wordy, -1);

  for (guint i = 0; i < 2; i++) {
    gsize bytes;
    g_autofree char *wide =
        g_convert (spellings[3], -1, i ? "UTF-16BE" : "UTF-16LE", "UTF-8", NULL, &bytes, NULL);
    expect_two_points (wide, (gssize) bytes);
  }

  /* In one of these, a pair of surrogates lies across the end of each piece that is read. */
  for (guint shift = 0; shift < 2; shift++) {
    g_autoptr (GString) text = g_string_new (shift ? "# " : "#");
    gsize bytes;
    for (guint i = 0; i < 40000; i++)
      g_string_append (text, "\U0001f3a5");
    g_string_append_printf (text, "\n%s", spellings[0]);
    g_autofree char *wide = g_convert (text->str, -1, "UTF-16", "UTF-8", NULL, &bytes, NULL);
    expect_two_points (wide, (gssize) bytes);
  }
}

static void test_domains (void)
{
  g_autoptr (FkCube) adobe =
      load ("LUT_3D_SIZE 2\nDOMAIN_MIN 0 -1 1\nDOMAIN_MAX 2 3 4\n" EIGHT, -1);
  g_assert_cmpfloat (adobe->grid.low[1], ==, -1);
  g_assert_cmpfloat (adobe->grid.high[2], ==, 4);

  g_autoptr (FkCube) shaped = load ("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 16\nLUT_3D_SIZE 2\n"
                                    "LUT_3D_INPUT_RANGE 0.25 0.5\n0 0 0\n5 5 5\n" EIGHT,
      -1);
  g_assert_cmpfloat (shaped->curves.high[1], ==, 16);
  g_assert_cmpfloat (shaped->grid.low[2], ==, 0.25);
  g_assert_cmpuint (shaped->grid.first, ==, 2);
  g_assert_cmpuint (shaped->entries->len, ==, 10);

  g_autoptr (FkCube) video =
      load ("LUT_3D_SIZE 2\nLUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE\n" EIGHT, -1);
  g_assert_cmpfloat_with_epsilon (video->grid.low[0], -64.0 / 876, 1e-9);
  g_assert_cmpfloat_with_epsilon (video->grid.high[0], 959.0 / 876, 1e-9);
  g_assert_cmpfloat_with_epsilon (g_array_index (video->entries, float, 4), 959.0 / 876, 1e-6);
}

static void expect_refusal (const char *path, FkError code, const char *words)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (fk_cube_load (path, &error));
  expect_error (error, code, path, words);
}

static void test_broken (void)
{
  static const char *const cases[][2] = {
    { "", "without a LUT_3D_SIZE" },
    { "TITLE \"x\"\n" EIGHT, "line 2: entries start before a size" },
    { "LUT_3D_SIZE 2\r\n" SEVEN, "line 8: it ends after 7 of 8 entries" },
    { "LUT_3D_SIZE 256\n" EIGHT, "8 of 16777216 entries" },
    { "LUT_1D_SIZE 2\nLUT_3D_SIZE 2\n" EIGHT, "8 of 10 entries" },
    { "LUT_3D_SIZE 2\n" EIGHT "1 1 1", "line 10: there are more than the 8 entries" },
    { "LUT_3D_SIZE 2\r\r" SEVEN "1 1", "line 10: an entry needs 3 numbers, not 2" },
    { "LUT_3D_SIZE 2\n0 0 0 1 1 1\n", "line 2: an entry needs 3 numbers, not 6" },
    { "LUT_3D_SIZE 2\r\n\r\n0,5 0 0\n", "line 3: \"0,5\" is not a finite number; write fractions" },
    { "LUT_3D_SIZE 2\nnan 0 0\n", "line 2: \"nan\" is not" },
    { "LUT_3D_SIZE 2\n0 1e39 0\n", "\"1e39\" is not" },
    { "LUT_3D_SIZE 2\n0 0 1\xff\n", "is not a finite number" },
    { "LUT_3D_SIZE\n", "line 1: LUT_3D_SIZE needs 1 number, not 0" },
    { "LUT_3D_SIZE 1\n0 0 0\n", "cannot be 1" },
    { "LUT_3D_SIZE -2\n", "cannot be -2" },
    { "LUT_3D_SIZE 2.5\n", "cannot be 2.5" },
    { "LUT_3D_SIZE 2\nLUT_3D_SIZE 2\n", "line 2: LUT_3D_SIZE is given twice" },
    { "LUT_3D_SIZE 2\n" EIGHT "LUT_1D_SIZE 2\n", "follows entries" },
    { "LUT_3D_SIZE 2\nDOMAIN_MX 2 2 2\n" EIGHT, "line 2: \"DOMAIN_MX\" is no keyword" },
    { "LUT_3D_SIZE 2\nDOMAIN_MIN 0 1 0\n" EIGHT, "line 2: the domain is empty" },
    { "\x89PNG\r\n\x1a\n", "Hald CLUT; convert it to a .cube file" },
    { "# By Flame\n0 256 512 768 1023\n0 0 0\n", "a .3dl table" },
    { "3DMESH\nMesh 4 12\n", "a .3dl table" },
    { "\x7f\xc2\x9b\xe9 0 0\n", "\"\\x7f\\xc2\\x9b\\xe9\" is not" },
    { "LUT_3D_INPUT_RANGE 1 0\n", "line 1: the domain is empty" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    expect_refusal (write_sample (cases[i][0], -1), FK_ERROR_FILE, cases[i][1]);
  expect_refusal (write_sample ("LUT_3D_SIZE 257", -1), FK_ERROR_LIMIT, "limit of 256");
  expect_refusal (write_sample ("LUT_1D_SIZE 4294967298", -1), FK_ERROR_LIMIT, "limit of 65536");
}

static void test_no_tables (void)
{
  g_autofree char *lines = g_strnfill (5 << 20, '\n');
  g_autofree char *digits = g_strnfill (1000, '1');

  expect_refusal (write_sample (lines, -1), FK_ERROR_FILE, "without entries");
  expect_refusal (write_sample (digits, -1), FK_ERROR_FILE, "longer than");
  expect_refusal ("/dev/zero", FK_ERROR_FILE, "not text");
  expect_refusal (g_get_tmp_dir (), FK_ERROR_FILE, "cannot read");

  g_autofree char *pipe = g_strconcat (write_sample ("", 0), ".pipe", NULL);
  expect_refusal (pipe, FK_ERROR_FILE, "cannot read");
  g_assert_cmpint (mkfifo (pipe, 0600), ==, 0);
  expect_refusal (pipe, FK_ERROR_FILE, "nothing in time");
  g_unlink (pipe);
}

void add_cube_tests (void)
{
  g_test_add_func ("/cube/all-spellings-read-alike", test_spellings);
  g_test_add_func ("/cube/domains-go-to-their-tables", test_domains);
  g_test_add_func ("/cube/errors-give-line-and-cause", test_broken);
  g_test_add_func ("/cube/endless-and-unreadable-files-are-refused", test_no_tables);
}
