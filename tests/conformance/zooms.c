/* Tests of crops and pads whose size is live.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "check.h"
#include "reference/reference.h"

#define WIDTH 150
#define HEIGHT 62

static Frame *run_with (FkKernel *kernel, FkDevice *device, const Frame *input, const double *v)
{
  g_autoptr (FkParams) params = fk_params_new ();
  g_autoptr (GError) error = NULL;

  for (guint i = 0; v && i < 4; i++)
    fk_params_set (params, (const char[]){ (char) ('a' + i), 0 }, &v[i], 1);
  fk_kernel_set_params (kernel, params, &error);
  g_assert_no_error (error);
  return run_on (kernel, device, input, ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
}

static void draw_rectangle (double v[4], gint32 parts)
{
  for (guint axis = 0; axis < 2; axis++) {
    gint32 whole = (axis ? HEIGHT : WIDTH) * parts;
    gint32 length = g_test_rand_int_range (parts, whole + 1);
    v[axis] = (double) g_test_rand_int_range (0, whole - length + 1) / parts;
    v[2 + axis] = (double) length / parts;
  }
}

static guint64 count_kernels (FkDevice *device)
{
  FkStats stats;

  fk_device_get_stats (device, &stats);
  return stats.compiles + stats.cache_hits + stats.disk_hits;
}

static void check_whole_values (
    FkDevice *device, const char *op, const Case *row, FkSchedule *schedule)
{
  gboolean is_crop = g_str_equal (op, "crop");
  g_autofree char *chain = g_strdup_printf ("%s:@a,@b,@c,@d%s", op, row->chain);
  const Case live = CASE (chain, row->input, row->output);
  g_autoptr (FkKernel) kernel = make_kernel (device, &live, schedule);
  g_autoptr (Frame) input = make_input (row->input, ALIGNED);

  for (guint round = 0; kernel && round < 8; round++) {
    double v[] = { 0, 0, is_crop ? WIDTH : 0, is_crop ? HEIGHT : 0 };
    if (round > 0)
      draw_rectangle (v, 1);
    guint64 n_kernels = count_kernels (device);
    g_autoptr (Frame) got = run_with (kernel, device, input, v);
    /* A letterbox may have nothing to pad, and a filter's border may be wider than the picture. */
    if (is_crop && !schedule && !strstr (chain, "letterbox") && !strstr (chain, "blur") &&
        count_kernels (device) > n_kernels)
      fail_case (&live, "the rectangle %g,%g,%g,%g has taken other code", v[0], v[1], v[2], v[3]);

    g_autofree char *fixed =
        g_strdup_printf ("%s:%g,%g,%g,%g%s", op, v[0], v[1], v[2], v[3], row->chain);
    g_autoptr (FkKernel) constant =
        make_kernel (get_portable_device (), &(Case) CASE (fixed, row->input, row->output), NULL);
    g_autoptr (Frame) expected = run_with (constant, get_portable_device (), input, NULL);
    if (!have_same_bytes (got, expected))
      fail_case (&live, "the pixels are not those of \"%s\"", fixed);
    for (guint i = 0; i < 9; i++) {
      g_assert_cmpfloat_with_epsilon (fk_kernel_get_result (kernel, 0)->to_source[i],
          fk_kernel_get_result (constant, 0)->to_source[i], 1e-9);
    }
  }
}

/* No rectangle has these results' size, at which a constant chain would have no resize. */
static void test_whole_values (FkDevice *device, gconstpointer data)
{
  static const Case crops[] = {
    CASE ("|resize:160x24", "NV12 150x62 mpeg2", NULL),
    CASE ("|resize:40x64,bicubic|write:chw", "I420 150x62 jpeg", NULL),
    CASE ("|resize:lanczos", "RGBA 150x62", "RGBA 30x70"),
    CASE ("|gamma:2|blur:3|resize:33x65,area", "RGB 150x62", NULL),
    CASE ("|resize:200x9,nearest|flip:h", "YUY2 150x62", NULL),
    CASE ("|letterbox:320x320|div:255|write:chw", "NV12 150x62", NULL),
  };
  static const Case pads[] = {
    CASE (",fill=(9,99,199)|resize:90x40", "NV12 150x62", NULL),
    CASE (",border=reflect|resize:90x40|write:hwc", "RGB 150x62", NULL),
  };

  for (guint i = 0; i < G_N_ELEMENTS (crops); i++)
    check_whole_values (device, "crop", &crops[i], NULL);
  for (guint i = 0; i < G_N_ELEMENTS (pads); i++)
    check_whole_values (device, "pad", &pads[i], NULL);
  /* This is what a GPU's interpreter runs until the general kernel is ready. */
  if (device == get_portable_device () || is_gpu (device))
    check_whole_values (
        device, "crop", crops, &(FkSchedule){ FK_TARGET_GPU, .is_quick = TRUE, .is_plain = TRUE });
}

/* This is Pillow's triangle over the pixels that the rectangle touches. */
static double weigh (double start, double length, guint count, guint result, gint32 pixel)
{
  double scale = length / count, centre = start + (result + 0.5) * scale;
  gboolean is_touched = pixel >= floor (start) && pixel < start + length;
  return is_touched ? fmax (1 - fabs (pixel + 0.5 - centre) / fmax (scale, 1), 0) : 0;
}

static double get_padded (const Frame *input, gint32 x, gint32 y)
{
  gboolean is_inside = x >= 0 && y >= 0 && x < WIDTH && y < HEIGHT;
  return is_inside ? frame_get_sample (input, 0, (guint) x, (guint) y) : 0;
}

static double find_worst_error (const Frame *input, const Frame *got, const double box[4])
{
  double worst = 0;

  for (guint i = 0; i < got->shape.width * got->shape.height; i++) {
    guint x = i % got->shape.width, y = i / got->shape.width;
    double sum = 0, total = 0;
    for (gint32 row = (gint32) floor (box[1]); row < box[1] + box[3]; row++) {
      double down = weigh (box[1], box[3], got->shape.height, y, row);
      for (gint32 column = (gint32) floor (box[0]); down > 0 && column < box[0] + box[2];
           column++) {
        double weight = down * weigh (box[0], box[2], got->shape.width, x, column);
        sum += weight * get_padded (input, column, row);
        total += weight;
      }
    }
    worst = fmax (worst, fabs (tensor_get (got, 0, x, y) - sum / total));
  }
  return worst;
}

static void test_fractions (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("crop:@a,@b,@c,@d|resize:48x20|write:chw", "GRAY8 150x62 full", NULL),
    CASE ("pad:@a,@b,@c,@d|resize:48x20|write:chw", "GRAY8 150x62 full", NULL),
  };

  for (guint is_pad = 0; is_pad < 2; is_pad++) {
    g_autoptr (FkKernel) kernel = make_kernel (device, &cases[is_pad], NULL);
    g_autoptr (Frame) input = make_input (cases[is_pad].input, ALIGNED);

    for (guint round = 0; kernel && round < 20; round++) {
      double v[4];
      draw_rectangle (v, 256);
      const double padded[] = { -v[0], -v[1], v[0] + WIDTH + v[2], v[1] + HEIGHT + v[3] };
      const double *box = is_pad ? padded : v;
      g_autoptr (Frame) got = run_with (kernel, device, input, v);
      const double *to_source = fk_kernel_get_result (kernel, 0)->to_source;

      /* The weights down a column may be in fixed point. */
      g_assert_cmpfloat (find_worst_error (input, got, box), <, 0.05);
      g_assert_cmpfloat_with_epsilon (to_source[2], box[0], 1e-9);
      g_assert_cmpfloat_with_epsilon (to_source[4], box[3] / 20, 1e-9);
    }
  }
}

static void test_kept_inside (FkDevice *device, gconstpointer data)
{
  static const double rows[][2][4] = {
    { { -9, 1e30, 50, 20 }, { 0, HEIGHT - 20, 50, 20 } },
    { { 30, 7, 1e30, -4 }, { 0, 7, WIDTH, 1 } },
  };
  const Case c = CASE ("crop:@a,@b,@c,@d|resize:48x20", "NV12 150x62", NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, ALIGNED);

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (Frame) got = run_with (kernel, device, input, rows[i][0]);
    g_autoptr (Frame) expected = run_with (kernel, device, input, rows[i][1]);
    g_assert_true (have_same_bytes (got, expected));
  }
}

static void test_refusals (void)
{
  static const char *const tails[] = { "", "|resize:short=20", "|resize:scale=2",
    "|resize:9x9,fit=inside", "|resize:9x9,like=pillow", "|letterbox:64x64,stride=8",
    "|flip:h|resize:9x9", "|rotate:5|resize:9x9", "|crop:4x4", "|tap:early|resize:9x9",
    "|expr:v-last|resize:9x9", "|tiles:8x8|write:chw", "|history:2|resize:9x9|write:chw" };
  const FkShape input = parse_shape ("RGB 150x62");

  for (guint i = 0; i < 2 * G_N_ELEMENTS (tails); i++) {
    g_autofree char *text =
        g_strconcat (i % 2 ? "pad:@a,0,0,0" : "crop:0,0,@a,9", tails[i / 2], NULL);
    g_autoptr (GError) error = NULL;
    g_autoptr (FkChain) chain = fk_chain_new (text, &error);
    FkResult results[2];

    if (chain)
      fk_chain_query (chain, &input, 1, NULL, results, fk_chain_count_outputs (chain), &error);
    check_refusal_message (
        &(Case){ text, "RGB" }, error, "*the size is live after op 1*resize:WxH*");
  }
}

void add_zoom_tests (void)
{
  add_device_test ("/zooms/whole-values", test_whole_values, NULL);
  add_device_test ("/zooms/fractions", test_fractions, NULL);
  add_device_test ("/zooms/kept-inside", test_kept_inside, NULL);
  g_test_add_func ("/zooms/refusals", test_refusals);
}
