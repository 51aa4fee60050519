/* Tests that a plan grows in step with its chain, however long or odd that is.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "check.h"
#include "ir/tiling.h"

typedef struct {
  const char *ops;
  guint times;
  const char *input;
} Row;

typedef struct {
  guint passes; /* Each phase counts as one. */
  guint instructions, longest;
} Extent;

static char *repeat (const char *text, guint times)
{
  GString *all = g_string_new (NULL);

  while (times-- > 0)
    g_string_append (all, text);
  return g_string_free (all, FALSE);
}

static Extent measure (const Case *c, FkTarget target)
{
  gint64 start = g_get_monotonic_time ();
  g_autoptr (FkPlan) plan = make_plan (c, &(FkSchedule){ .target = target });
  Extent extent = { 0 };

  for (guint i = 0; plan && i < plan->passes->len; i++) {
    const FkTiling *tiling = ((const FkPass *) plan->passes->pdata[i])->tiling;

    for (guint p = 0; p < (tiling ? tiling->n_phases : 1); p++) {
      const FkPass *pass = tiling ? tiling->passes[p] : plan->passes->pdata[i];
      guint length = pass->edge.ir->length + (pass->fast.ir ? pass->fast.ir->length : 0);

      extent.passes += i >= plan->n_setup_passes;
      extent.instructions += length;
      extent.longest = MAX (extent.longest, length);
    }
  }
  g_test_message ("%.30s for target %u: %u passes, %u instructions, at most %u, in %.2f s",
      c->chain, target, extent.passes, extent.instructions, extent.longest,
      (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC);
  return extent;
}

/* What a GPU's compiler gets through in some seconds. */
#define LONGEST_PASS 60000

static void test_stacked_filters_take_a_pass_each (void)
{
  static const Row rows[] = { { "blur:5|", 30 }, { "blur:31|", 16 }, { "rotate:3|", 20 },
    { "warp:(1,0.1,0, 0,1,0, 1e-4,0,1),bicubic|", 20 }, { "rotate:@a,lanczos|", 8 },
    { "fisheye:900,900,960,540,0.1|", 20 }, { "median:5|", 8 }, { "sobel|", 20 },
    { "expr:at(1,0)+at(-1,0)|", 30 }, { "pixelate:4|", 20 } };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (rows); i++) {
    const Row *row = &rows[i / 2];
    g_autofree char *chain = repeat (row->ops, row->times);
    g_autofree char *half = repeat (row->ops, row->times / 2);
    const Case c = CASE (chain, "NV12 1920x1080", NULL);
    Extent extent = measure (&c, i % 2);

    /* A linear filter may take a pass for its border and one along each axis, in each plane. */
    if (extent.passes < row->times / 6 || extent.passes > 6 * row->times + 2)
      fail_case (&c, "there are %u passes", extent.passes);
    if (extent.longest > LONGEST_PASS ||
        extent.instructions > 3 * measure (&(Case) CASE (half, c.input, NULL), i % 2).instructions)
      fail_case (&c, "there are %u instructions", extent.instructions);
  }
}

static void check_plans_and_runs (const char *chain, const char *input)
{
  const Case c = { chain, input ? input : "RGB 9x7", .params = "a=1" };

  if (measure (&c, FK_TARGET_GPU).longest > LONGEST_PASS)
    fail_case (&c, "a pass is too long");
  g_autoptr (FkKernel) kernel = make_kernel (get_portable_device (), &c, NULL);
  g_autoptr (Frame) frame = make_input (c.input, TIGHT);
  if (kernel)
    frame_free (
        run_on (kernel, get_portable_device (), frame, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST));
}

static void test_row (gconstpointer data)
{
  const Row *row = data;
  g_autofree char *chain = repeat (row->ops, row->times);

  check_plans_and_runs (chain, row->input);
}

static void test_large_arguments (void)
{
  static const struct {
    const char *start, *opening, *middle, *closing;
    guint times;
  } rows[] = { { "expr:", "sin(", "v", ")", 60 }, { "expr:", "v*x+", "v", "", 1000 },
    { "expr:", "at(1,", "v", ")", 60 }, { "expr:", "sample(x,", "y", ")", 60 },
    { "expr:", "pow(v,x)+", "v", "", 50 }, { "mul:", "@a+", "1", "", 1000 },
    { "conv:", "1,", "1", "", 175 * 175 - 1 }, { "conv:", "@a,", "1", "", 15 * 15 - 1 },
    { "blur:255|erode:255|box:255|pixelate:255", "", "", "", 0 } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *before = repeat (rows[i].opening, rows[i].times);
    g_autofree char *after = repeat (rows[i].closing, rows[i].times);
    g_autofree char *chain = g_strconcat (rows[i].start, before, rows[i].middle, after, NULL);

    check_plans_and_runs (chain, NULL);
  }
}

static void test_fast_body_takes_default_strides (void)
{
  static const char *const formats[] = { "RGB", "RGBA", "NV12", "YUY2" };

  for (guint i = 0; i < 4 * G_N_ELEMENTS (formats); i++) {
    g_autofree char *input = g_strdup_printf ("%s %ux1080", formats[i / 4], 1915 + i % 4);
    g_autoptr (FkPlan) plan =
        make_plan (&(Case) CASE ("mul:2", input, NULL), &(FkSchedule){ .target = FK_TARGET_GPU });
    const FkPass *pass = plan->passes->pdata[0];

    g_assert_nonnull (pass->fast.ir);
    for (guint s = 1; s < pass->n_slots; s++) { /* The first holds the tables. */
      const FkBuffer *frame = fk_plan_get_buffer (plan, pass->slots[s].buffer);
      gsize stride = (frame->planes[pass->slots[s].plane].row_bytes + 3) / 4 * 4;
      g_assert_cmpuint (stride % pass->fast.alignment[s], ==, 0);
    }
  }
}

/* A general kernel knows other ranges, so a bound that is too tight would show in its bytes. */
static void test_filters_get_short_samples (void)
{
  static const Case cases[] = {
    CASE ("resize:150x90|dilate:15|blur:3", "GRAY8 211x140", NULL),
    CASE ("resize:150x90,bicubic|erode:9", "RGB 211x140", "NV12"),
    CASE ("threshold:127|resize:330x210,lanczos|dilate:9|resize:100x60", "GRAY8 211x140", NULL),
    CASE ("gamma:0.8|erode:9|resize:150x90", "RGB 211x140", NULL),
  };
  FkDevice *device = get_portable_device ();

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (FkPlan) plan = make_plan (c, &(FkSchedule){ FK_TARGET_CPU });
    gboolean has_shorts = FALSE;
    for (guint i = 0; i < plan->buffers->len; i++)
      has_shorts |= fk_plan_get_buffer (plan, i)->element_bytes == 2;
    if (!has_shorts)
      fail_case (c, "no stage is kept in 16 bits");

    g_autoptr (FkKernel) kernel = make_kernel (device, c, NULL);
    g_autoptr (Frame) input = make_input (c->input, TIGHT);
    g_autoptr (Frame) output =
        run_on (kernel, device, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
    check_general (device, c, FK_TARGET_CPU, output);
  }
}

void add_planner_tests (void)
{
  /* Those that cost a pass or many instructions each come less often, to keep the test short. */
  static const Row rows[] = { { "box:1|", 4000 }, { "rotate:3,nearest|", 3000 },
    { "expr:v+x|", 4000 }, { "expr:at(1,0)|", 4000 }, { "argmax|", 4000 }, { "colormap|", 4000 },
    { "crop:@a,0,8,6|", 4000, "NV12 8x6" }, { "resize:8x4|", 4000, "NV12 8x6" },
    { "blur:3,@a|", 300 }, { "sobel|", 300 }, { "rotate:3|", 300, "NV12 8x6" },
    { "pixelate:2|", 300 }, { "pow:@a|", 100 }, { "gamma:1.1|", 300 } };

  g_test_add_func (
      "/planner/stacked-filters-take-a-pass-each", test_stacked_filters_take_a_pass_each);
  g_test_add_func (
      "/planner/fast-body-takes-default-strides", test_fast_body_takes_default_strides);
  g_test_add_func ("/planner/filters-get-short-samples", test_filters_get_short_samples);
  g_test_add_func ("/planner/large-arguments", test_large_arguments);
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *path = g_strdup_printf ("/planner/long-chains/%u", i);
    g_test_add_data_func (path, &rows[i], test_row);
  }
}
