/* Tests that `draw` and `burn` show what they are given, and change no other sample.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "runner.h"

#define WIDTH 70
#define HEIGHT 38
#define SIZE G_STRINGIFY (WIDTH) "x" G_STRINGIFY (HEIGHT)

/* The premultiplied R, G and B, and the share that is covered, of each pixel. */
typedef struct {
  double pixels[HEIGHT][WIDTH][4];
} Layer;

static void cover (Layer *layer, gint x, gint y, guint32 argb)
{
  double share = (argb >> 24) / 255.0;

  for (guint c = 0; x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT && c < 4; c++) {
    double *under = &layer->pixels[y][x][c];
    *under = *under * (1 - share) + share * (c < 3 ? argb >> (16 - 8 * c) & 255 : 1);
  }
}

/* Returns: whether @layer touches a pixel that this sample stands for */
static gboolean is_touched (const Layer *layer, const FkFormat *format, guint c, guint x, guint y)
{
  guint step_x = format_get_step_x (format, c), step_y = format_get_step_y (format, c);
  gboolean has_any = FALSE;

  for (guint row = y * step_y; row < MIN ((y + 1) * step_y, HEIGHT); row++)
    for (guint column = x * step_x; column < MIN ((x + 1) * step_x, WIDTH); column++)
      has_any |= layer->pixels[row][column][3] > 0;
  return has_any;
}

/* Returns: the premultiplied code that @pixel has in component @c, by BT.601 in YUV */
static double encode (const FkFormat *format, guint c, const double pixel[4])
{
  double gray = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
  const double yuv[] = { 16 * pixel[3] + gray * 219 / 255,
    128 * pixel[3] + (pixel[2] - gray) / 1.772 * 224 / 255,
    128 * pixel[3] + (pixel[0] - gray) / 1.402 * 224 / 255 };

  if (format->model == FK_MODEL_YUV)
    return yuv[c] * (1 << (format->components[c].depth - 8));
  return format->model == FK_MODEL_GRAY ? gray : pixel[c];
}

/* Subsampled chroma that is touched is held to a formula by the tests of `overlay`. */
static void check_layer (Runner *runner, const Layer *layer, double tolerance)
{
  const FkFormat *format = runner->inputs[0]->shape.format;

  runner_run (runner);
  for (guint c = 0; c < 3 && format->components[c].depth > 0; c++) {
    guint step_x = format_get_step_x (format, c), step_y = format_get_step_y (format, c);
    guint columns = (WIDTH - 1) / step_x + 1;
    for (guint i = 0; i < columns * ((HEIGHT - 1) / step_y + 1); i++) {
      guint x = i % columns, y = i / columns, got = frame_get_sample (runner->outputs[0], c, x, y);
      gboolean touches = is_touched (layer, format, c, x, y);
      double want = frame_get_sample (runner->inputs[0], c, x, y);

      if (touches && step_x * step_y > 1)
        continue;
      if (touches)
        want = want * (1 - layer->pixels[y][x][3]) + encode (format, c, layer->pixels[y][x]);
      if (fabs (got - want) >
          (touches ? tolerance * (1 << (format->components[c].depth - 8)) : 0)) {
        fail_case (&runner->as_case, "component %u at %u,%u is %u, not %g", c, x, y, got, want);
        return;
      }
    }
  }
}

static Runner *start (FkDevice *device, GRand *random, const char *chain, const char *format)
{
  g_autofree char *input = g_strconcat (format, " " SIZE, NULL);
  FkSchedule schedule = draw_any_schedule (random, device);
  return runner_new (device, &(Setup){ chain, { g_intern_string (input) }, { format } },
      g_rand_boolean (random) ? &schedule : NULL);
}

/* A pixel belongs to the outline if its centre lies inside the box, and not further than 2. */
static void outline (Layer *layer, const FkRegion *region, guint32 colour)
{
  double radians = region->detail->angle_degrees * G_PI / 180;
  double width = (double) region->width, height = (double) region->height;

  for (gint i = 0; i < WIDTH * HEIGHT; i++) {
    gint column = i % WIDTH, row = i / WIDTH;
    double x = column + 0.5 - (double) region->x - width / 2;
    double y = row + 0.5 - (double) region->y - height / 2;
    double depth = fmin (width / 2 - fabs (x * cos (radians) + y * sin (radians)),
        height / 2 - fabs (y * cos (radians) - x * sin (radians)));
    const double *point = region->detail->points;
    if ((depth > 0 && depth < 2) || hypot (column + 0.5 - point[0], row + 0.5 - point[1]) < 3)
      cover (layer, column, row, colour);
  }
}

static void test_outlines (FkDevice *device, gconstpointer data)
{
  static const char *const formats[] = { "NV12", "BGRx", "Y444", "I420_10LE", "YUY2", "RGB" };
  static const char *const labels[] = { "car", "dog", "tree" };

  for (guint round = 0; round < (is_compiled (device) ? 3 : G_N_ELEMENTS (formats)); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    g_autoptr (Runner) runner = start (
        device, random, "draw:type=(car,dog),color=((250,30,0),(10,200,90))", formats[round]);

    for (guint count = 5; runner && count-- > 0;) {
      g_autofree Layer *layer = g_new0 (Layer, 1);
      FkRegion regions[4];
      FkRegionDetail details[4];
      double points[4][4];

      for (guint i = 0; i < count; i++) {
        memcpy (points[i],
            (const double[]){ g_rand_double_range (random, -4, WIDTH + 4),
                g_rand_double_range (random, -4, HEIGHT + 4), NAN, NAN },
            sizeof points[i]);
        details[i] =
            (FkRegionDetail){ points[i], 2, i % 2 ? g_rand_double_range (random, -360, 360) : 0 };
        regions[i] = draw_region (random, WIDTH, HEIGHT);
        regions[i].label = labels[i % 3];
        regions[i].detail = &details[i];
        if (i % 3 < 2)
          outline (layer, &regions[i], i % 3 ? 0xff0ac85a : 0xfffa1e00);
      }
      fk_kernel_set_regions (runner->kernel, regions, count);
      check_layer (runner, layer, 0.6);
    }
  }
}

static guint32 get_colour (const Frame *frame, guint x, guint y)
{
  return frame_get_sample (frame, 0, x, y) << 16 | frame_get_sample (frame, 1, x, y) << 8 |
      frame_get_sample (frame, 2, x, y);
}

static void test_each_label_has_its_colour (void)
{
  static const FkRegion regions[] = { { 0, 0, 5, 5, "person" }, { 8, 0, 5, 5, "car" },
    { 16, 0, 5, 5, "face" }, { 24, 0, 5, 5, "dog" }, { 32, 0, 5, 5, NULL },
    { 40, 0, 5, 5, "person" } };
  g_autoptr (Runner) runner =
      runner_new (get_portable_device (), &(Setup){ "draw", { "RGB " SIZE } }, NULL);
  if (!runner)
    return;

  fk_kernel_set_regions (runner->kernel, regions, G_N_ELEMENTS (regions));
  runner_run (runner);
  for (guint i = 0; i < G_N_ELEMENTS (regions); i++) {
    for (guint k = 0; k < i; k++) {
      gboolean is_same =
          get_colour (runner->outputs[0], 8 * i, 0) == get_colour (runner->outputs[0], 8 * k, 4);
      g_assert_cmpint (is_same, ==, g_strcmp0 (regions[i].label, regions[k].label) == 0);
    }
  }
}

/* Lines keep their thickness, wherever the geometry before takes the region. */
static void test_outlines_follow_geometry (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ "crop:@x,0,60,38|resize:30x19|flip:h|draw:1,color=200", { "RGB " SIZE } }, NULL);

  for (guint x = 0; runner && x <= 10; x += 10) {
    g_autofree char *params = g_strdup_printf ("x=%u", x);
    g_autofree char *plain = g_strdup_printf (
        "crop:%u,0,60,38|resize:30x19|flip:h|expr:max(abs(x-%u)-4,abs(y-5)-3)==0 ? 200 : v", x,
        15 + x / 2);
    g_autoptr (Frame) expected = run_plainly (plain, runner->inputs[0], NULL, NULL);

    g_assert_true (set_params (runner->kernel, params, NULL));
    fk_kernel_set_regions (runner->kernel, &(FkRegion){ 20, 4, 18, 14 }, 1);
    runner_run (runner);
    for (guint i = 0; expected && i < 30 * 19 * 3 && !g_test_failed (); i++) {
      gint got = (gint) frame_get_sample (runner->outputs[0], i % 3, i / 3 % 30, i / 90);
      g_assert_cmpint (
          ABS (got - (gint) frame_get_sample (expected, i % 3, i / 3 % 30, i / 90)), <=, 1);
    }
  }
}

/* Returns: an overlay of noise with holes, whose rows are padded by a word */
static FkOverlay draw_overlay (GRand *random, guint32 *pixels, Layer *layer)
{
  FkRegion box = draw_region (random, WIDTH, HEIGHT);
  guint width = (guint) box.width, height = (guint) box.height;

  for (guint i = 0; i < (width + 1) * height; i++) {
    pixels[i] = g_rand_int (random) & (i / 40 % 3 ? G_MAXUINT32 : 0xffffff);
    if (i % (width + 1) < width)
      cover (layer, (gint) (box.x + i % (width + 1)), (gint) (box.y + i / (width + 1)), pixels[i]);
  }
  return (FkOverlay){ (gint) box.x, (gint) box.y, width, height, pixels, 4 * (gsize) width + 4 };
}

static void test_overlays (FkDevice *device, gconstpointer data)
{
  static const char *const formats[] = { "NV12", "RGBx", "GRAY8", "P010_10LE", "Y444", "Y41B" };
  const gsize most_pixels = (gsize) (WIDTH + 3) * (WIDTH + 2);

  for (guint round = 0; round < (is_compiled (device) ? 3 : G_N_ELEMENTS (formats)); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    g_autoptr (Runner) runner = start (device, random, "burn", formats[round]);

    for (guint count = 4; runner && count-- > 0;) {
      g_autofree Layer *layer = g_new0 (Layer, 1);
      g_autofree guint32 *pixels = g_new (guint32, 3 * most_pixels);
      FkOverlay overlays[3];

      for (guint i = 0; i < count; i++)
        overlays[i] = draw_overlay (random, pixels + i * most_pixels, layer);
      fk_kernel_set_overlays (runner->kernel, overlays, count);
      /* Where overlays overlap, their colour and their alpha are each rounded once more. */
      check_layer (runner, layer, 0.6 + MAX (count, 1) - 1);
    }
  }
}

static void test_serials_spare_the_work (void)
{
  g_autoptr (Runner) runner =
      runner_new (get_portable_device (), &(Setup){ "burn", { "RGB " SIZE } }, NULL);
  static const struct {
    gint x;
    guint32 serial, given, shown;
  } frames[] = { { 3, 7, 1, 1 }, { 3, 7, 2, 1 }, { 4, 7, 2, 2 }, { 4, 8, 3, 3 }, { 4, 0, 4, 4 },
    { 4, 0, 5, 5 } };

  for (guint i = 0; runner && i < G_N_ELEMENTS (frames); i++) {
    const guint32 pixel = 0xff000000 | frames[i].given;
    fk_kernel_set_overlays (
        runner->kernel, &(FkOverlay){ frames[i].x, 2, 1, 1, &pixel, 0, frames[i].serial }, 1);
    runner_run (runner);
    g_assert_cmpuint (get_colour (runner->outputs[0], (guint) frames[i].x, 2), ==, frames[i].shown);
  }
}

static void test_overlays_turn_upright (void)
{
  static const guint32 pixels[] = { 0xff102030, 0xff405060, 0x80708090, 0, 0xffd0e0f0, 0xff010203 };
  g_autoptr (FkChain) turning = fk_chain_new ("read:orient=true|burn", NULL);
  FkDevice *device = get_portable_device ();
  g_autoptr (Runner) runner = runner_new (device, &(Setup){ "burn", { "RGB 20x10" } }, NULL);
  const FkOverlay overlay = { 15, 7, 3, 2, pixels };
  if (!runner)
    return;

  fk_kernel_set_overlays (runner->kernel, &overlay, 1);
  runner_run (runner);
  for (FkShape *shape = &runner->outputs[0]->shape; fk_orientation_get_name (shape->orientation);
       shape->orientation++) {
    g_autoptr (FkKernel) kernel = fk_kernel_new (turning, device, shape, 1, NULL, 1, NULL);
    g_autoptr (Frame) expected = run_plainly ("read:orient=true", runner->outputs[0], NULL, NULL);

    fk_kernel_set_overlays (kernel, &overlay, 1);
    g_autoptr (Frame) got =
        run_on (kernel, device, runner->inputs[0], TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
    g_assert_true (expected && frame_has_same_rows (got, expected));
  }
}

static void test_misuse_is_refused (void)
{
  static const char *const rows[][2] = {
    { "flip:h|burn", "op 2 \"burn\"*input's coordinates*" },
    { "rois:4x4|draw|write:chw", "op 2 \"draw\"*batch*" },
    { "draw:color=(1,2)", "*2 numbers*" },
    { "draw:color=((1,2,3),(4,5,6)),type=car", "*each needs its label*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 8x6" } }, rows[i][1]);
}

void add_canvas_tests (void)
{
  add_device_test ("/canvases/outlines", test_outlines, NULL);
  g_test_add_func ("/canvases/each-label-has-its-colour", test_each_label_has_its_colour);
  add_device_test ("/canvases/outlines-follow-geometry", test_outlines_follow_geometry, NULL);
  add_device_test ("/canvases/overlays", test_overlays, NULL);
  g_test_add_func ("/canvases/serials-spare-the-work", test_serials_spare_the_work);
  g_test_add_func ("/canvases/overlays-turn-upright", test_overlays_turn_upright);
  g_test_add_func ("/canvases/misuse-is-refused", test_misuse_is_refused);
}
