/* Tests of the tables that a GPU's thread blocks copy into shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/shared-tables.h"

#include "check.h"
#include "ir/tiling.h"
#include "temp-dir.h"

#define POINTS 33

static const FkGpuLimits large_gpu = { 132, 232448 }, small_gpu = { 20, 65536 };

static const FkPass *get_last_pass (const FkPlan *plan)
{
  return plan->passes->pdata[plan->passes->len - 1];
}

/* Returns: a chain that looks colours up in a grid of noise */
static char *write_grid (TempDir *folder)
{
  g_autoptr (GString) text = g_string_new ("LUT_3D_SIZE " G_STRINGIFY (POINTS) "\n");

  for (guint i = 0; i < 3 * POINTS * POINTS * POINTS; i++)
    g_string_append_printf (
        text, "0.%03u%c", (i * 2654435761u >> 12) % 1000, i % 3 < 2 ? ' ' : '\n');
  return g_strdup_printf ("lut:'%s'", temp_dir_write (folder, "noise.cube", text->str, -1));
}

/* These have entries of every size, tables of live values, tiles, and threads that have no cell. */
static const Case small_cases[] = {
  CASE ("tonemap", "P010_10LE 134x38 pq", "NV12"),
  CASE ("gamma:0.7", "NV12 70x22", NULL),
  { "gamma:@g", "I420 70x22", NULL, .params = "g=2.2" },
  CASE ("gamma:1.4", "RGB 261x9", NULL),
  CASE ("gamma:1.4|write:chw", "RGB 67x9", NULL),
  CASE ("tonemap|resize:56x40", "P010_10LE 100x64 pq", "RGB"),
  CASE ("blur:9|gamma:2", "GRAY8 61x43", NULL),
};
static const FkSchedule usual = { FK_TARGET_GPU };
static const FkSchedule forced = { FK_TARGET_GPU, .tables = FK_CHOICE_ALWAYS };

static void test_small_tables (FkDevice *device, gconstpointer data)
{
  for (const Case *c = small_cases; c < small_cases + G_N_ELEMENTS (small_cases); c++)
    check_against_cpu (device, c, c == small_cases ? &usual : &forced);
}

static void test_small_tables_compile (void)
{
  guint sizes = 0;

  for (const Case *c = small_cases; c < small_cases + G_N_ELEMENTS (small_cases); c++) {
    g_autoptr (FkPlan) plan = make_plan (c, c == small_cases ? &usual : &forced);
    const FkPass *pass = get_last_pass (plan);

    g_assert_cmpuint (pass->n_shared_tables, >, 0);
    for (guint i = 0; i < pass->n_shared_tables; i++)
      sizes |= pass->shared_tables[i].entry_bytes ?: 1;
    compile_for_gpu (plan->passes);
  }
  g_assert_cmpuint (sizes, ==, 1 | 4 | 8 | 16);
}

/* Each pixel looks up three cubics, the line of its gain, and three slopes. */
static void test_tone_mapping_never_waits_for_the_cache (void)
{
  const Case c = CASE ("tonemap", "P010_10LE 3840x2160 pq", "NV12");
  g_autoptr (FkPlan) plan = make_plan (&c, &usual);
  const FkPass *pass = get_last_pass (plan);
  const FkIr *ir = pass->fast.ir;
  guint by_size[17] = { 0 };

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    FkSharedLookup lookup;
    if (in->op != FK_OP_LOAD || in->slot != 0)
      continue;
    g_assert_true (fk_pass_find_shared_lookup (pass, ir, in, &lookup));
    by_size[in->bytes]++;
    g_assert_true (in->bytes < 16 || lookup.entry_bytes == 16);
  }
  g_assert_cmpuint (by_size[8], >, 0);
  g_assert_cmpuint (by_size[16], ==, 3 * by_size[8]);
  g_assert_cmpuint (by_size[4], ==, 3 * by_size[8]);
}

static void test_overlay_is_no_lookup (void)
{
  const Case c = { "overlay:'pipelines/data/logo.png',x=@x", "RGBA 3840x2160", .params = "x=9" };
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_GPU, .limits = large_gpu });

  g_assert_cmpuint (get_last_pass (plan)->n_shared_tables, ==, 0);
}

static guint count_persistent_blocks (const char *chain, const char *input, FkGpuLimits limits)
{
  const Case c = CASE (chain, input, NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_GPU, .limits = limits });
  const FkPass *pass = get_last_pass (plan);

  g_assert_cmpuint (fk_pass_count_shared_table_bytes (pass), <=,
      pass->persistent_blocks > 0 ? limits.most_shared_bytes : FK_MAX_SHARED_BYTES);
  if (pass->persistent_blocks > 0)
    compile_for_gpu (plan->passes);
  return pass->persistent_blocks;
}

static void test_large_table_needs_room_and_pixels (void)
{
  g_autoptr (TempDir) folder = temp_dir_new ();
  g_autofree char *chain = write_grid (folder);
  g_autofree char *after_median = g_strconcat ("median:5|", chain, NULL); /* That would spill. */

  g_assert_cmpuint (count_persistent_blocks (chain, "RGBA 3840x2160", large_gpu), ==, 132);
  g_assert_cmpuint (count_persistent_blocks (chain, "RGBA 1280x720", large_gpu), >, 0);
  g_assert_cmpuint (count_persistent_blocks (after_median, "RGBA 3840x2160", large_gpu), ==, 0);
  g_assert_cmpuint (count_persistent_blocks (chain, "RGBA 640x360", large_gpu), ==, 0);
  g_assert_cmpuint (count_persistent_blocks (chain, "RGBA 3840x2160", small_gpu), ==, 0);
  g_assert_cmpuint (count_persistent_blocks (chain, "RGBA 3840x2160", (FkGpuLimits){ 0 }), ==, 0);
}

/* Small thread blocks have several turns each, at cells and at the blocks beside those. */
static void test_large_table (FkDevice *device, gconstpointer data)
{
  const FkSchedule schedule = { FK_TARGET_GPU, 4, 1, 32, 4, .tables = FK_CHOICE_ALWAYS };
  g_autoptr (TempDir) folder = temp_dir_new ();
  g_autofree char *chain = write_grid (folder);

  check_against_cpu (device, &(Case) CASE (chain, "RGB 1030x150", NULL), &schedule);
  check_against_cpu (device, &(Case) CASE (chain, "NV12 134x38", NULL), &forced);
}

void add_shared_table_tests (void)
{
  add_device_test ("/shared-tables/small", test_small_tables, NULL);
  g_test_add_func ("/shared-tables/small-compile", test_small_tables_compile);
  g_test_add_func ("/shared-tables/tone-mapping-never-waits-for-the-cache",
      test_tone_mapping_never_waits_for_the_cache);
  g_test_add_func (
      "/shared-tables/large-needs-room-and-pixels", test_large_table_needs_room_and_pixels);
  g_test_add_func ("/shared-tables/overlay-is-no-lookup", test_overlay_is_no_lookup);
  add_device_test ("/shared-tables/large", test_large_table, NULL);
}
