/* Tests of expr and argmax.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"
#include "reference/reference.h"

#define EXPR(text) CASE ("expr:" text "|write:chw", "RGBA 37x9", NULL)

static const Case functions[] = {
  EXPR ("r + g*b - a/7, -v^2, 2^-c"),
  EXPR ("(r-128) % 7, r % -5.5, x % w + y*h"),
  EXPR ("(r < g) + 2*(x <= y) + 4*(r > b), (x >= 3) + 2*(x == y) + 4*(x != 2), 50 < r < 200"),
  EXPR ("x and y, x or y, not x, x > 9 ? r : y ? g : b"),
  EXPR ("min(r, g), max(r, g, b), clamp(v, 50, g), mix(r, g, a/256)"),
  EXPR ("abs(r - g), floor((r-99)/4), ceil((r-99)/4), round((r-99)/4)"),
  EXPR ("sqrt(r - 20), pow(g/255, b/64), exp(r/50), log(y)"),
  EXPR ("99*sin(r), 99*cos(x*pi/8), 99*atan2(y-4, x-9), hypot(r, g)"),
  EXPR ("step(x, y), 255*smoothstep(50, 200, v), n + t"),
  EXPR ("at(1,0) - at(-1,0), at(0,-100), at(0.4,1.6), at(r%5-2, g%5-2)"),
  EXPR ("sample(x/2 + 0.25, y - 0.5), sample(r/4 - 9, g/16 - 3), sample(w, -h)"),
  { 0 },
};

static const Case channels[] = {
  CASE ("expr:255 - v", "RGBA 37x9", NULL),
  CASE ("read:uchar4|expr:v/2 + c", "RGBA 37x9", NULL),
  CASE ("expr:b, a, r", "RGBA 37x9", NULL),
  CASE ("expr:r, g, b, x*7", "RGB 37x9", "RGBA"),
  CASE ("read:uchar4|expr:a, g, r", "RGBA 37x9", "RGBA"),
  CASE ("expr:a - r", "RGB 37x9", NULL),
  CASE ("expr:v, g/2, at(1,1)", "GRAY8 37x9", "RGB"),
  CASE ("expr:r, b|write:hwc", "NV12 38x10", NULL),
  CASE ("expr:at(1,1) + sample(0.5,7)/2", "GRAY8 1x1", NULL),
  CASE ("crop:3,2,20,5|flip:h|expr:x + w + at(-3,2)|pad:1,1,1,1|write:chw", "RGB 37x9", NULL),
  CASE ("blur:3|expr:at(2,0) - v|expr:at(0,1) + v|write:chw", "RGB 37x9", NULL),
  CASE ("argmax", "RGBA 37x9", "RGBA"),
  CASE ("read:uchar4|argmax", "RGBA 37x9", "RGBA"),
  CASE ("threshold:128|argmax|write:chw,uchar", "RGB 37x9", NULL),
  CASE ("argmax", "GRAY8 37x9", NULL),
  { 0 },
};

/* Bytes tie often, and then the first must win. */
static void test_argmax_of_many_channels (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("read:chw|crop:1,0,8,3|flip:h|argmax|write:chw", "chw float 9x3x5", NULL),
    CASE ("read:hwc|crop:1,0,8,3|flip:h|argmax|write:chw", "hwc half 9x3x21", NULL),
    CASE ("read:chw|crop:1,0,8,3|flip:h|argmax|write:hwc,int", "chw uchar 9x3x1024", NULL),
    CASE ("read:hwc|warp:(-1,0,8, 0,1,0),size=8x3|argmax|write:chw", "hwc char 9x3x150", NULL),
    CASE ("read:chw|resize:18x6,nearest|resize:9x3,area|crop:1,0,8,3|flip:h|argmax|write:chw",
        "chw uchar 9x3x80", NULL),
  };

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (FkKernel) kernel = make_kernel (device, c, NULL);
    if (!kernel)
      continue;
    g_autoptr (Frame) input = make_input (c->input, TIGHT);
    g_autoptr (Frame) output =
        run_on (kernel, device, input, TIGHT, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);

    g_assert_cmpuint (output->shape.channels * output->shape.items, ==, 1);
    for (guint i = 0; i < 8 * 3; i++) {
      guint x = i % 8, y = i / 8, best = 0;

      for (guint k = 1; k < input->shape.channels; k++)
        best = tensor_get (input, k, 8 - x, y) > tensor_get (input, best, 8 - x, y) ? k : best;
      if (tensor_get (output, 0, x, y) != best)
        fail_case (c, "%u,%u is %g, not %u", x, y, tensor_get (output, 0, x, y), best);
    }
    check_bytes (device, c, &(FkSchedule){ FK_TARGET_GPU, .scratch = FK_CHOICE_ALWAYS }, output);
  }
}

void add_expression_tests (void)
{
  add_cases ("/expressions/functions", functions);
  add_cases ("/expressions/channels", channels);
  add_device_test ("/expressions/argmax-of-many-channels", test_argmax_of_many_channels, NULL);
}
