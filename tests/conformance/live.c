/* Tests of live values: they give what constants give, and change without compiling.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "check.h"
#include "reference/reference.h"

/* A number is written {first/second}. Returns: @pattern with number @which of each, or with names
 * if @values is given, to which those numbers are then added */
static char *fill_in (const char *pattern, guint which, GString *values)
{
  g_auto (GStrv) parts = g_strsplit_set (pattern, "{/}", -1);
  GString *chain = g_string_new (parts[0]);

  for (guint i = 1; parts[i]; i += 3) {
    if (values) {
      g_string_append_printf (chain, "@v%u", i);
      g_string_append_printf (values, "v%u=%s,", i, parts[i + which]);
    } else {
      g_string_append (chain, parts[i + which]);
    }
    g_string_append (chain, parts[i + 2]);
  }
  return g_string_free (chain, FALSE);
}

static guint64 count_kernels (FkDevice *device)
{
  FkStats stats;

  fk_device_get_stats (device, &stats);
  return stats.compiles + stats.cache_hits + stats.disk_hits;
}

static Frame *run (FkKernel *kernel, FkDevice *device, const Frame *input)
{
  return run_on (kernel, device, input, ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
}

static gboolean are_near (const Frame *a, const Frame *b, double tolerance)
{
  const FkShape *shape = &a->shape;

  if (tolerance == 0)
    return have_same_bytes (a, b);
  for (guint i = 0; i < shape->width * shape->height * shape->channels; i++) {
    guint c = i % shape->channels, x = i / shape->channels % shape->width;
    guint y = i / shape->channels / shape->width;

    if (!(fabs (tensor_get (a, c, x, y) - tensor_get (b, c, x, y)) <= tolerance))
      return FALSE;
  }
  return TRUE;
}

static gboolean have_same_geometry (const FkResult *a, const FkResult *b)
{
  for (guint i = 0; a->is_projective && i < 9; i++) {
    if (!(fabs (a->to_source[i] - b->to_source[i]) <= 1e-6))
      return FALSE;
  }
  return a->is_projective == b->is_projective;
}

/* One kernel takes both sets of numbers in turn. */
static void test_equals_constants (FkDevice *device, gconstpointer data)
{
  for (const Case *row = data; row->chain; row++) {
    g_autoptr (Frame) input = make_input (row->input, ALIGNED);
    g_autoptr (FkKernel) kernel = NULL;

    for (guint which = 0; which < 2; which++) {
      g_autoptr (GString) values = g_string_new (NULL);
      g_autofree char *named = fill_in (row->chain, which, values);
      g_autofree char *fixed = fill_in (row->chain, which, NULL);
      const Case live = CASE (named, row->input, row->output);
      g_autoptr (FkKernel) constant =
          make_kernel (get_portable_device (), &(Case) CASE (fixed, row->input, row->output), NULL);

      kernel = kernel ? kernel : make_kernel (device, &live, NULL);
      if (!kernel || !constant)
        break;
      guint64 n_kernels = count_kernels (device);
      g_assert_true (set_params (kernel, values->str, NULL));
      g_autoptr (Frame) got = run (kernel, device, input);
      g_assert_cmpuint (count_kernels (device), ==, n_kernels);

      g_autoptr (Frame) expected = run (constant, get_portable_device (), input);
      if (!are_near (got, expected, row->tolerance))
        fail_case (&live, "the pixels are not those of \"%s\"", fixed);
      if (!have_same_geometry (
              fk_kernel_get_result (kernel, 0), fk_kernel_get_result (constant, 0)))
        fail_case (&live, "to_source is not that of \"%s\"", fixed);
    }
  }
}

#define SAME(ops) CASE (ops "|write:chw", "RGB 70x9", NULL)
/* A constant is prepared in double precision, and a live value in single. */
#define NEAR(ops, levels)                      \
  {                                            \
    ops "|write:chw", "RGB 70x9", NULL, levels \
  }

static const Case values[] = {
  SAME ("add:{1.5/-3}|sub:{(1,2,3)/9}|mul:{0/0.3},{1/2},4|div:{4/0.3}"),
  SAME ("min:{200/(1,99,3)}|max:{9/0}|absdiff:{100/7}"),
  SAME ("mul:2*{1.5/3}-1"),
  SAME ("pow:{0.9/(1.1,0.3,-1.5)}"),
  NEAR ("div:255|pow:{2/0.5}", 1e-6),
  SAME ("clamp:{10/(1,2,3)},{200/99}|threshold:{50/2.5},{7/(1,2,3)}"),
  SAME ("matrix:(({1/0},2,{0/3}),(0,{-1/1},0.5)),offset={4/(5,6)}"),
  NEAR ("normalize:mean={(0.4,0.5,0.6)/0},std={0.25/(1,0.5,0.3)}", 1e-5),
  NEAR ("normalize:mean={100/0},std=50,scale={1/0.5}", 1e-5),
  SAME ("expr:v*{3/0.5} + at({1/-2},0) + sample(x*{0.5/2},y)"),
  SAME ("expr:r > {99/200} ? b : {0/1}, sin(g*{0.1/0.2})"),
  CASE ("read:uchar4|pow:{(1,0.9,0.8,0.7)/1.01}", "RGBA 320x200", NULL),
  { 0 },
};

static const Case filters[] = {
  SAME ("blur:5,{1.3/0}"),
  SAME ("blur:41x3,{0/7.5}"),
  SAME ("conv:({1/0},2,3, 0,{-1/0.5},0, 1,0,{0/1})"),
  SAME ("conv:(1,2,3,4,5,6,7,8,9,10,11, 0,0,0,0,0,{-99/1},0,0,0,0,0, 1,2,3,4,5,6,7,8,9,10,11),"
        "size=11x3"),
  SAME ("sharpen:{1/(0,0.5,2)}"),
  SAME ("box:3,border=constant,fill={9/(1,2,3)}|median:3,border=constant,fill={0/200}"),
  { 0 },
};

static const Case geometry[] = {
  SAME ("pad:1,2,3,4,fill={7.5/(1,2,3)}|letterbox:40x40,fill={0/114}"),
  { "pad:1,2,3,4,fill={7.5/(255,0,3)}|write:chw", "NV12 70x8", NULL, 1e-3 },
  SAME ("rotate:{30/-100.5}"),
  SAME ("crop:2,1,60,7|rotate:{1/359},bicubic,fill={0/9}|flip:h"),
  SAME ("warp:({1/0.5},0.25,{-3/2}, 0,{1/2},1),inverse=true"),
  NEAR ("warp:({1.1/0.7},0.3,{-3/2}, 0.1,{0.9/2},1)", WARP_TOLERANCE),
  NEAR ("warp:(1,0.1,0, 0,1,0, {0/0.003},0.01,{1/2})", WARP_TOLERANCE),
  SAME ("undistort:{40/60},{35/50},{30/9},4,{0.1/0},{0/0.1},{0/0.01},0,{0/0.1}"),
  SAME ("fisheye:{40/60},35,30,{4/5},{0.1/0},k4={0/0.1}"),
  SAME ("crop:{3/30},{0/2},40,7|resize:20x5"),
  CASE ("crop:{3/8},{1/2},40,6|write:chw", "NV12 70x12 mpeg2", NULL),
  CASE ("crop:{4/8},{0/2},40,6", "NV12 70x12 mpeg2", NULL),
  CASE ("crop:{3/9},{1/2},40,6", "I420 70x12 jpeg", NULL),
  CASE ("crop:{3/8},{1/2},41,5", "YUY2 70x12", "Y444"),
  CASE ("crop:{3/8},{1/2},40,6", "YUY2 70x12", "NV12"),
  CASE ("crop:{3/8},1,40,6", "Y444 70x12 jpeg", "I420"),
  CASE ("demosaic|crop:{3/8},1,40,6", "rggb 70x12", "RGB"),
  { 0 },
};

/* A crop is rounded and moved inside, and a list in an expression goes by the channel. */
static void test_values_without_a_constant_form (FkDevice *device, gconstpointer data)
{
  static const char *const rows[][3] = { { "crop:@x,@y,9,5", "crop:0,4,9,5", "x=-5,y=1e30" },
    { "crop:@x,@y,9,5", "crop:3,1,9,5", "x=2.6,y=1.4" },
    { "crop:@x,@y,9,5", "crop:61,0,9,5", "x=62,y=-1e30" },
    { "expr:v*@k", "mul:1,0.5,2", "k=(1,0.5,2)" } };
  g_autoptr (Frame) input = make_input ("RGB 70x9", ALIGNED);

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    const Case c = { rows[i][0], "RGB 70x9", .params = rows[i][2] };
    g_autoptr (FkKernel) live = make_kernel (device, &c, NULL);
    g_autoptr (FkKernel) constant = make_kernel (device, &(Case){ rows[i][1], c.input }, NULL);
    g_autoptr (Frame) got = run (live, device, input), expected = run (constant, device, input);

    g_assert_true (have_same_bytes (got, expected));
    g_assert_true (
        have_same_geometry (fk_kernel_get_result (live, 0), fk_kernel_get_result (constant, 0)));
  }
}

static void test_refusals_change_nothing (FkDevice *device, gconstpointer data)
{
  static const char *const rows[][2] = { { "x=9", "\"@gain\" is not set" },
    { "x=9,gain=(1,2)", "2 numbers for 3 channels" }, { "gain=3,x=(1,2,3)", "needs one" },
    { "x=9,gain=1e39", "too large" } };
  const Case c = CASE ("crop:@x,0,9,5|mul:@gain", "RGB 70x9", NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, ALIGNED);
  g_autoptr (Frame) unset = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);
  g_autoptr (GError) error = NULL;

  g_assert_false (fk_kernel_run (kernel, &input->frame, &unset->frame, NULL, &error));
  g_assert_error (error, FK_ERROR, FK_ERROR_ARGUMENT);
  g_assert_true (set_params (kernel, "x=4,gain=0.5,unused=(1,2)", NULL));
  g_autoptr (Frame) before = run (kernel, device, input);

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_clear_error (&error);
    g_assert_false (set_params (kernel, rows[i][0], &error));
    g_assert_true (error && strstr (error->message, rows[i][1]));
    g_autoptr (Frame) after = run (kernel, device, input);
    g_assert_true (have_same_bytes (before, after));
    g_assert_cmpfloat (fk_kernel_get_result (kernel, 0)->to_source[2], ==, 4);
  }
}

/* Nothing waits between the runs, and each of them fills the same tables and scratch memory. */
static void test_queued_work_keeps_its_values (FkDevice *device, gconstpointer data)
{
  static const char *const sets[] = { "g=0.9,s=1", "g=1.1,s=4", "g=0.5,s=2", "g=1,s=9" };
  const Case c = CASE ("pow:@g|blur:15,@s", "GRAY8 640x200", NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, TIGHT);
  gsize bytes = fk_shape_get_bytes (&input->shape);
  FkFrame in = { FK_MEMORY_DEVICE,
    { send_to_device (device, FK_MEMORY_DEVICE, input->frame.data[0], bytes) } };
  FkFrame outs[G_N_ELEMENTS (sets)];

  for (guint i = 0; i < G_N_ELEMENTS (sets); i++)
    outs[i] =
        (FkFrame){ FK_MEMORY_DEVICE, { fk_device_alloc (device, FK_MEMORY_DEVICE, bytes, NULL) } };
  for (guint i = 0; i < G_N_ELEMENTS (sets); i++) {
    g_assert_true (set_params (kernel, sets[i], NULL));
    g_assert_true (fk_kernel_run (kernel, &in, &outs[i], NULL, NULL));
  }
  for (guint i = 0; i < G_N_ELEMENTS (sets); i++) {
    g_autoptr (FkKernel) fresh =
        make_kernel (get_portable_device (), &(Case){ c.chain, c.input, .params = sets[i] }, NULL);
    g_autoptr (Frame) expected = run (fresh, get_portable_device (), input);
    g_autoptr (Frame) got = frame_new (&expected->shape, TIGHT);

    fetch_from_device (device, FK_MEMORY_DEVICE, outs[i].data[0], got->frame.data[0], bytes);
    g_assert_true (have_same_bytes (got, expected));
  }
  fetch_from_device (device, FK_MEMORY_DEVICE, in.data[0], NULL, 0);
}

/* A costly function of a byte becomes a table, which must follow the clock too. */
static void test_clock_reaches_expressions (FkDevice *device, gconstpointer data)
{
  const Case c = CASE ("expr:pow(v, t) + n|write:chw", "GRAY8 70x3", NULL);
  const FkSchedule schedule = { is_gpu (device) ? FK_TARGET_GPU : FK_TARGET_CPU,
    .tables = FK_CHOICE_ALWAYS };
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, &schedule);
  g_autoptr (Frame) input = make_input (c.input, TIGHT);
  g_autoptr (Frame) output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);

  for (guint n = 0; n < 3; n++) {
    const FkRunOptions options = { .frame_number = 100 * n, .time_seconds = 0.25 + n * 0.5 };

    g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, &options, NULL));
    for (guint x = 0; x < 70; x++)
      g_assert_cmpfloat_with_epsilon (tensor_get (output, 0, x, 1),
          pow (frame_get_sample (input, 0, x, 1), options.time_seconds) + 100 * n, 1e-3);
  }
}

static double find_term (guint row, double t, double n, double x)
{
  const double terms[] = { fmod (t, 1), fmod (n, 2), sin (2 * G_PI * t), t - 31557600,
    fmod (t * 0.75 + 70, 3), sin (x / 9 - t * 5), cos (2 * G_PI * (x / 70 + t)), fmod (x + n, 70),
    pow (2, fmod (t, 1)), 1 };
  return terms[row];
}

/* After a year, a float holds the time only to 2 seconds and the frame's number to 64. */
static void test_clock_keeps_its_precision (FkDevice *device, gconstpointer data)
{
  static const char *const terms[] = { "t%1", "n%2", "sin(2*pi*t)", "t-31557600", "(t*@k+w)%h",
    "sin(x/9-t*5)", "cos(2*pi*(x/w+t))", "(x+n)%w", "pow(2+min(v,0),t%1)", "2^24+1-2^24" };
  const FkSchedule schedule = { is_gpu (device) ? FK_TARGET_GPU : FK_TARGET_CPU,
    .tables = FK_CHOICE_ALWAYS };

  for (guint row = 0; row < G_N_ELEMENTS (terms); row++) {
    g_autofree char *chain = g_strdup_printf ("expr:%s|write:chw", terms[row]);
    const Case c = { chain, "GRAY8 70x3", .params = "k=0.75" };
    g_autoptr (FkKernel) kernel = make_kernel (device, &c, &schedule);
    g_autoptr (Frame) input = make_input (c.input, TIGHT);
    g_autoptr (Frame) output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);

    for (guint64 n = 946728001; n < 946728004; n++) {
      const FkRunOptions options = { .frame_number = n, .time_seconds = n / 30.0 };

      g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, &options, NULL));
      for (guint x = 0; x < 70; x += 23) {
        double expected = find_term (row, options.time_seconds, n, x);
        if (!(fabs (tensor_get (output, 0, x, 1) - expected) < 1e-5))
          fail_case (&c, "column %u is %g, not %g", x, tensor_get (output, 0, x, 1), expected);
      }
    }
  }
}

void add_live_tests (void)
{
  add_device_test ("/live/equals-constants/values", test_equals_constants, values);
  add_device_test ("/live/equals-constants/filters", test_equals_constants, filters);
  add_device_test ("/live/equals-constants/geometry", test_equals_constants, geometry);
  add_device_test (
      "/live/values-without-a-constant-form", test_values_without_a_constant_form, NULL);
  add_device_test ("/live/refusals-change-nothing", test_refusals_change_nothing, NULL);
  add_device_test ("/live/queued-work-keeps-its-values", test_queued_work_keeps_its_values, NULL);
  add_device_test ("/live/clock-reaches-expressions", test_clock_reaches_expressions, NULL);
  add_device_test ("/live/clock-keeps-its-precision", test_clock_keeps_its_precision, NULL);
}
