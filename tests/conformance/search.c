/* Tests of the search for a GPU's schedule. Its decisions are held to their bytes in random.c.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"
#include "ir/tiling.h"
#include "stage/decisions.h"

static const FkSchedule searched = { FK_TARGET_GPU };

static FkPlan *plan_by_rule (const Case *c)
{
  g_autoptr (FkDecisions) none = fk_decisions_new ();
  return make_plan (c, &(FkSchedule){ FK_TARGET_GPU, .decisions = none });
}

static gboolean have_same_passes (const FkPlan *x, const FkPlan *y)
{
  g_autofree char *first = hash_passes (x), *second = hash_passes (y);
  return g_str_equal (first, second);
}

/* Returns: the instructions that all cells of all passes and phases run, without their halos */
static double count_instructions (const FkPlan *plan)
{
  double count = 0;

  for (guint i = 0; i < plan->passes->len; i++) {
    FkPass *pass = plan->passes->pdata[i];
    for (guint p = 0; p < fk_pass_count_phases (pass); p++) {
      const FkPass *phase = fk_pass_get_phase (pass, p);
      count += fk_ir_count_executed (phase->fast.ir ?: phase->edge.ir) *
          fk_pass_count_cells (phase, FK_AXIS_X) * fk_pass_count_cells (phase, FK_AXIS_Y);
    }
  }
  return count;
}

/* The rule for a letterbox cannot see that its branch for the bars still costs a median. */
static void test_finds_less_work (void)
{
  const Case c = CASE ("median:3|letterbox:1248x1248|div:255|write:hwc", "BGR 2160x3840", NULL);
  g_autoptr (FkPlan) by_rule = plan_by_rule (&c);
  g_autoptr (FkPlan) found = make_plan (&c, &searched);
  g_autoptr (FkPlan) again = make_plan (&c, &searched);

  g_assert_cmpfloat (count_instructions (found), <, 0.8 * count_instructions (by_rule));
  g_assert_true (have_same_passes (found, again));
  g_assert_null (found->schedule->decisions);
}

/* Each of the four taps of a pixel is then one word in shared memory. */
static void test_stages_a_warps_source (void)
{
  g_autoptr (FkPlan) plan =
      make_plan (&(Case) CASE ("rotate:20", "RGB 3840x2160", NULL), &searched);
  const FkPass *pass = plan->passes->pdata[0];
  guint n_loads = 0;

  g_assert_cmpuint (plan->passes->len, ==, 1);
  g_assert_nonnull (pass->tiling);
  for (FkValue v = 1; v < pass->fast.ir->length; v++)
    n_loads += pass->fast.ir->code[v].op == FK_OP_LOAD;
  g_assert_cmpuint (n_loads, ==, 4 * pass->cell_width * pass->cell_height);
}

static void test_leaves_quick_plans_alone (void)
{
  static const Case cases[] = {
    CASE ("blur:3|rotate:20|resize:100x60", "NV12 320x240", NULL),
    CASE ("resize:1920x1080,lanczos", "NV12 3840x2160", NULL),
    CASE ("mul:1.2|gamma:1.4|write:I420", "NV12 3840x2160", NULL),
  };

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (FkPlan) by_rule = plan_by_rule (c);
    g_autoptr (FkPlan) found = make_plan (c, &searched);
    if (!have_same_passes (by_rule, found))
      fail_case (c, "the plan is not that of the rules");
  }
}

/* These are large enough to be searched. The second kind of frame gets a search of its own. */
static void test_same_bytes (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("rotate:11|write:RGB", "NV12 1282x722", NULL),
    CASE ("sharpen|rotate:90|resize:500x900,bicubic|write:I420", "BGR 1366x768", NULL),
  };
  FkDevice *portable = get_portable_device ();

  for (guint i = 0; (device == portable || is_gpu (device)) && i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FkKernel) kernel = make_kernel (portable, &cases[i], NULL);
    g_autoptr (Frame) input = make_input (cases[i].input, TIGHT);
    g_autoptr (Frame) expected =
        run_on (kernel, portable, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
    g_autoptr (FkPlan) by_rule = plan_by_rule (&cases[i]);
    g_autoptr (FkPlan) found = make_plan (&cases[i], &searched);

    g_assert_false (have_same_passes (by_rule, found));
    check_bytes (device, &cases[i], &searched, expected);
  }
}

void add_search_tests (void)
{
  g_test_add_func ("/search/finds-less-work-than-the-rules", test_finds_less_work);
  g_test_add_func ("/search/stages-a-warps-source", test_stages_a_warps_source);
  g_test_add_func ("/search/leaves-quick-plans-alone", test_leaves_quick_plans_alone);
  add_device_test ("/search/gives-the-same-bytes", test_same_bytes, NULL);
}
