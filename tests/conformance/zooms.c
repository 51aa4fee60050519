/* Tests of crops and pads whose size is live.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "check.h"
#include "reference/reference.h"
#include "runner.h"

#define WIDTH 150
#define HEIGHT 62
/* In a smaller rectangle, a filter's border may be wider than a plane, which takes other code. */
#define LEAST_USUAL_SIDE 12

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

/* Runs the kernel of the chain OP:@a,@b,@c,@dTAIL with the whole values @v. */
static void compare_with_constant (
    FkDevice *device, const Case *live, FkKernel *kernel, const Frame *input, const double v[4])
{
  const char *colon = strchr (live->chain, '@'), *tail = strstr (live->chain, "@d") + 2;
  g_autofree char *fixed = g_strdup_printf (
      "%.*s%g,%g,%g,%g%s", (int) (colon - live->chain), live->chain, v[0], v[1], v[2], v[3], tail);
  g_autoptr (Frame) got = run_with (kernel, device, input, v);
  g_autoptr (FkKernel) constant =
      make_kernel (get_portable_device (), &(Case) CASE (fixed, live->input, live->output),
          &(FkSchedule){ FK_TARGET_CPU, .is_quick = TRUE, .is_plain = TRUE });
  g_autoptr (Frame) expected = run_with (constant, get_portable_device (), input, NULL);

  if (!have_same_bytes (got, expected))
    fail_case (live, "the pixels are not those of \"%s\"", fixed);
  for (guint i = 0; i < 9; i++) {
    g_assert_cmpfloat_with_epsilon (fk_kernel_get_result (kernel, 0)->to_source[i],
        fk_kernel_get_result (constant, 0)->to_source[i], 1e-9);
  }
}

/* These do change the code: a pad that splits blocks of chroma, and a library's choice among its
 * methods. */
static gboolean has_one_kernel (const Case *c)
{
  gboolean pads = strstr (c->chain, "letterbox") || strstr (c->chain, "pad");
  return !strstr (c->chain, "like") &&
      !(pads && fk_format_get_model (parse_shape (c->input).format) == FK_MODEL_YUV);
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
    compare_with_constant (device, &live, kernel, input, v);
  }
}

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

/* Returns: a side that is most often @result, or in a simple ratio to it, or next to it */
static gint32 draw_side (GRand *random, gint32 result, gint32 least, gint32 most)
{
  const gint32 sides[] = { result, result, result, 2 * result, result / 2, result + 1, result - 1,
    least, most, g_rand_int_range (random, least, most + 1) };
  gint32 side = sides[g_rand_int_range (random, 0, G_N_ELEMENTS (sides))];
  return CLAMP (side, least, most);
}

static char *draw_zoom (GRand *random, gboolean is_crop, const gint32 result[2])
{
  const char *border =
      is_crop ? "" : DRAW (random, "", ",fill=99", ",border=reflect", ",border=replicate");
  const char *between = DRAW (random, "", "", "", "", "|mul:0.9", "|gray", "|blur:3", "|gamma:2",
      "|balance:saturation=1.2", "|sharpen");
  const char *op = DRAW (random, "resize", "resize", "letterbox");
  const char *filter = DRAW (random, "", "", ",bicubic", ",lanczos", ",area", ",nearest",
      ",nearest-floor", ",antialias=false", ",bicubic,antialias=false", ",like=pillow",
      ",like=opencv", ",bicubic,like=torch");
  const char *after = DRAW (random, "", "", "|write:RGB", "|write:RGBA", "|write:NV12",
      "|write:chw", "|flip:h", "|gamma:2.2", "|invert|write:I420");

  return g_strdup_printf ("%s:@a,@b,@c,@d%s%s|%s:%dx%d%s%s", is_crop ? "crop" : "pad", border,
      between, op, result[0], result[1], filter, after);
}

/* A constant chain leaves out what its sizes have no use for, and a live one cannot. */
static void check_coincidences (FkDevice *device, guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  gboolean is_crop = g_rand_int_range (random, 0, 4) > 0;
  gint32 whole[2], result[2];

  for (guint axis = 0; axis < 2; axis++) {
    whole[axis] = 2 * g_rand_int_range (random, 8, 24) + (g_rand_int_range (random, 0, 6) == 0);
    gint32 change = g_rand_int_range (random, 0, 4) ? g_rand_int_range (random, 0, 14) : 0;
    result[axis] = whole[axis] + (is_crop ? -change : change);
  }
  g_autofree char *chain = draw_zoom (random, is_crop, result);
  g_autofree char *shape = g_strdup_printf ("%s %dx%d",
      DRAW (random, "NV12 mpeg2", "I420 jpeg", "YUY2", "Y444", "Y41B", "P010_10LE", "A420", "AYUV",
          "RGB", "RGBA", "GRAY8"),
      whole[0], whole[1]);
  const Case live = CASE (chain, shape, NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &live, NULL);
  g_autoptr (Frame) input = make_input (shape, ALIGNED);
  gboolean keeps_code = has_one_kernel (&live);

  for (guint round = 0; kernel && round < 6; round++) {
    double v[4];
    for (guint axis = 0; axis < 2; axis++) {
      gint32 side = round == 0 ? result[axis]
          : is_crop            ? draw_side (random, result[axis], 1, whole[axis])
                               : draw_side (random, result[axis], whole[axis], 3 * whole[axis]);
      gint32 spare = ABS (side - whole[axis]), start = g_rand_int_range (random, 0, spare + 1);
      v[axis] = start;
      v[2 + axis] = is_crop ? side : spare - start;
    }
    guint64 n_kernels = count_kernels (device);
    frame_free (run_with (kernel, device, input, v));
    keeps_code &= !is_crop || MIN (v[2], v[3]) >= LEAST_USUAL_SIDE;
    if (keeps_code && count_kernels (device) > n_kernels)
      fail_case (&live, "the values %g,%g,%g,%g have taken other code", v[0], v[1], v[2], v[3]);
    compare_with_constant (device, &live, kernel, input, v);
  }
}

static void test_coincidences (FkDevice *device, gconstpointer data)
{
  guint count = device == get_portable_device () ? 80 : 4;

  for (guint i = 0; i < count; i++)
    check_coincidences (device, g_test_rand_int ());
}

/* The rectangle itself is the result, even where it is transparent. */
static void test_copy (FkDevice *device, gconstpointer data)
{
  static const char *const shapes[] = { "RGBA 150x62", "NV12 150x62 mpeg2", "A420 150x62" };
  static const double v[] = { 10, 4, 120, 50 };

  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++) {
    const Case c = CASE ("crop:@a,@b,@c,@d|resize:120x50,bicubic", shapes[i], NULL);
    g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
    g_autoptr (Frame) input = make_input (c.input, ALIGNED);
    g_autoptr (Frame) got = run_with (kernel, device, input, v);
    g_autoptr (Frame) expected = run_plainly ("crop:10,4,120,50", input, NULL, NULL);
    g_assert_true (have_same_bytes (got, expected));
  }
}

/* A step of 1/256 pixel moves no sample by more than that share of the steepest slope. */
static void test_smooth_at_own_size (FkDevice *device, gconstpointer data)
{
  const Case c = CASE ("crop:@a,@b,@c,@d|resize:120x50|write:chw", "NV12 150x62 mpeg2", NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, ALIGNED);
  g_autoptr (Frame) at = run_with (kernel, device, input, (const double[]){ 10, 4, 120, 50 });
  g_autoptr (Frame) near =
      run_with (kernel, device, input, (const double[]){ 10, 4, 120 - 1 / 256., 50 });

  for (guint i = 0; i < 3 * 120 * 50; i++) {
    guint plane = i / (120 * 50), x = i % 120, y = i / 120 % 50;
    g_assert_cmpfloat_with_epsilon (
        tensor_get (at, plane, x, y), tensor_get (near, plane, x, y), 2.5);
  }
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
    "|resize:9x9,fit=inside", "|letterbox:64x64,stride=8", "|flip:h|resize:9x9",
    "|rotate:5|resize:9x9", "|crop:4x4", "|tap:early|resize:9x9", "|expr:v-last|resize:9x9",
    "|tiles:8x8|write:chw", "|history:2|resize:9x9|write:chw" };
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
  add_device_test ("/zooms/coincidences", test_coincidences, NULL);
  add_device_test ("/zooms/copy", test_copy, NULL);
  add_device_test ("/zooms/smooth-at-own-size", test_smooth_at_own_size, NULL);
  add_device_test ("/zooms/fractions", test_fractions, NULL);
  add_device_test ("/zooms/kept-inside", test_kept_inside, NULL);
  g_test_add_func ("/zooms/refusals", test_refusals);
}
