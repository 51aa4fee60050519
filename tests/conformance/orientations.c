/* Tests that tensors obey the input's orientation, and that video keeps it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "reference/reference.h"
#include "runner.h"

/* EXIF's table: the sides of the upright picture at which the stored first row and first column
 * lie. Beside it are the ops that the tag's name stands for. */
typedef struct {
  const char *tag;
  char first_row, first_column;
  const char *ops;
} Orientation;

static const Orientation orientations[] = {
  { "rotate-0", 't', 'l', "rotate:0" },
  { "flip-rotate-0", 't', 'r', "flip:h" },
  { "rotate-180", 'b', 'r', "rotate:180" },
  { "flip-rotate-180", 'b', 'l', "flip:h|rotate:180" },
  { "flip-rotate-270", 'l', 't', "flip:h|rotate:270" },
  { "rotate-90", 'r', 't', "rotate:90" },
  { "flip-rotate-90", 'r', 'b', "flip:h|rotate:90" },
  { "rotate-270", 'l', 'b', "rotate:270" },
};

#define FOR_EACH_ORIENTATION(o) \
  for (const Orientation *o = orientations; o < orientations + G_N_ELEMENTS (orientations); o++)

/* Returns: how far pixel @x, @y of a picture of @shape is from its @side */
static guint measure_from (char side, const FkShape *shape, guint x, guint y)
{
  if (side == 't' || side == 'b')
    return side == 't' ? y : shape->height - 1 - y;
  return side == 'l' ? x : shape->width - 1 - x;
}

/* Runs @setup with @orientation on its first input. The frames do not depend on that. */
static Runner *run (FkDevice *device, Setup setup, const Orientation *orientation)
{
  const FkRegion regions[] = { { 1, 2, 5, 3, "face" }, { -2, 5, 4, 9, "car" } };
  const char *untagged = setup.inputs[0];
  g_autofree char *tagged = g_strconcat (untagged, " ", orientation->tag, NULL);

  setup.inputs[0] = g_intern_string (tagged);
  Runner *runner = runner_new (device, &setup, NULL);
  g_assert_nonnull (runner);
  frame_free (runner->inputs[0]);
  runner->inputs[0] = make_input (untagged, ALIGNED);
  fk_kernel_set_regions (runner->kernel, regions, G_N_ELEMENTS (regions));
  runner_run (runner);
  return runner;
}

static void check_upright (
    const Runner *runner, guint output, const Frame *stored, const Orientation *orientation)
{
  const FkShape *shape = &runner->outputs[output]->shape;

  g_assert_cmpint (shape->orientation, ==, FK_ORIENTATION_ROTATE_0);
  g_assert_cmpuint (fk_shape_get_bytes (shape), ==, fk_shape_get_bytes (&stored->shape));
  for (guint i = 0; i < shape->width * shape->height * shape->channels; i++) {
    guint c = i % shape->channels, pixel = i / shape->channels;
    guint x = pixel % shape->width, y = pixel / shape->width;
    guint column = measure_from (orientation->first_column, shape, x, y);
    guint row = measure_from (orientation->first_row, shape, x, y);

    if (column >= stored->shape.width || row >= stored->shape.height ||
        !(fabs (tensor_get (runner->outputs[output], c, x, y) -
              tensor_get (stored, c, column, row)) < 2e-3)) {
      fail_case (&runner->as_case, "%u,%u is not the stored %u,%u", x, y, column, row);
      return;
    }
  }
}

static void test_tensors_are_upright (FkDevice *device, gconstpointer data)
{
  static const Setup setups[] = {
    { "write:chw", { "NV12 14x10 mpeg2" } },
    { "resize:scale=0.5|write:hwc", { "I420 20x12 mpeg2 mild" } },
    { "redact:fill,type=(face,car)|write:chw", { "RGB 13x9" } },
    { "write:chw", { "RGB 17x11 window=3,1,12,7" } },
    { "demosaic|write:chw", { "rggb 12x8" } },
    { "read:hwc|write:chw", { "hwc uchar 7x5x3" } },
    { "write:chw", { "NV12 12x8 interlaced" } },
    { "rois:6x6,max=1,type=face|write:chw", { "RGB 13x9" } },
    { "expr:in0*2|write:chw", { "RGB 7x5" }, .is_mix = TRUE },
  };

  for (guint i = 0; i < (is_compiled (device) ? 2 : G_N_ELEMENTS (setups)); i++) {
    g_autoptr (Runner) stored = run (get_portable_device (), setups[i], orientations);
    FOR_EACH_ORIENTATION (orientation)
    {
      if (is_compiled (device) && (orientation - orientations) % 3 != 2 - i)
        continue;
      g_autoptr (Runner) upright = run (device, setups[i], orientation);
      check_upright (upright, 0, stored->outputs[0], orientation);
    }
  }
}

static void test_to_source_leads_to_the_stored_frame (void)
{
  FOR_EACH_ORIENTATION (orientation)
  {
    g_autoptr (Runner) whole =
        run (get_portable_device (), (Setup){ "write:chw", { "RGB 13x9" } }, orientation);
    g_autoptr (Runner) region = run (
        get_portable_device (), (Setup){ "rois:6x6,max=2|write:chw", { "RGB 13x9" } }, orientation);
    const FkShape *shape = &whole->outputs[0]->shape;
    const double *m = fk_kernel_get_result (whole->kernel, 0)->to_source;
    FkItem items[2];

    g_assert_cmpfloat (m[0] * 1.5 + m[1] * 2.5 + m[2], ==,
        measure_from (orientation->first_column, shape, 1, 2) + 0.5);
    g_assert_cmpfloat (m[3] * 1.5 + m[4] * 2.5 + m[5], ==,
        measure_from (orientation->first_row, shape, 1, 2) + 0.5);

    /* The item's centre is that of the first region. */
    g_assert_cmpuint (fk_kernel_get_items (region->kernel, 0, items), ==, 2);
    m = items[0].to_source;
    g_assert_cmpfloat_with_epsilon (m[0] * 3 + m[1] * 3 + m[2], 3.5, 1e-9);
    g_assert_cmpfloat_with_epsilon (m[3] * 3 + m[4] * 3 + m[5], 3.5, 1e-9);
  }
}

static void check_same (const char *chain, const char *plain_chain, const char *input,
    const Orientation *orientation, gboolean keeps_tag)
{
  FkDevice *device = get_portable_device ();
  g_autoptr (Runner) tagged = run (device, (Setup){ chain, { input } }, orientation);
  g_autoptr (Runner) plain = run (device, (Setup){ plain_chain, { input } }, orientations);
  const char *tag = fk_orientation_get_name (tagged->outputs[0]->shape.orientation);

  if (!have_same_bytes (tagged->outputs[0], plain->outputs[0]))
    fail_case (&tagged->as_case, "the bytes are not those of \"%s\"", plain_chain);
  if (!g_str_equal (tag, keeps_tag ? orientation->tag : "rotate-0"))
    fail_case (&tagged->as_case, "the result has the orientation %s", tag);
}

static void test_the_tag_stays_until_it_is_obeyed (void)
{
  static const char input[] = "NV12 14x10 mpeg2";

  FOR_EACH_ORIENTATION (orientation)
  {
    check_same ("invert|resize:8x6", "invert|resize:8x6", input, orientation, TRUE);
    check_same ("read:orient=false|write:chw", "write:chw", input, orientation, TRUE);
    check_same ("read:orient=true", orientation->ops, "NV12 14x10 jpeg", orientation, FALSE);
    check_same (orientation->ops, orientation->ops, input, orientation, FALSE);
  }
  check_same ("flip:h", "flip:h", input, &orientations[5], TRUE);
  check_same ("read:orient=true|flip:v", "rotate:90|flip:v", "RGB 7x5", &orientations[5], FALSE);
}

static void test_each_output_has_its_own_way_up (void)
{
  static const char *const chains[] = { "redact:fill|tap:a,(write:chw)",
    "redact:fill|tap:a|write:chw" };
  FkDevice *device = get_portable_device ();

  for (guint video = 0; video < 2; video++) {
    const Setup setup = { chains[video], { "RGB 13x9" } };
    g_autoptr (Runner) stored = run (device, setup, orientations);
    FOR_EACH_ORIENTATION (orientation)
    {
      g_autoptr (Runner) tagged = run (device, setup, orientation);
      check_upright (tagged, !video, stored->outputs[!video], orientation);
      g_assert_true (have_same_bytes (tagged->outputs[video], stored->outputs[video]));
      g_assert_cmpstr (fk_orientation_get_name (tagged->outputs[video]->shape.orientation), ==,
          orientation->tag);
    }
  }
}

/* The tensor is what a model would have seen, so it cancels the video. */
static void test_a_models_result_fits_the_stored_video (void)
{
  FkDevice *device = get_portable_device ();

  FOR_EACH_ORIENTATION (orientation)
  {
    g_autoptr (Runner) seen = run (device, (Setup){ "write:hwc", { "RGB 7x5" } }, orientation);
    const FkShape *shape = &seen->outputs[0]->shape;
    g_autofree char *tensor = g_strdup_printf ("hwc float %ux%ux3", shape->width, shape->height);
    g_autoptr (Runner) mix = run (
        device, (Setup){ "expr:in0 == in1", { "RGB 7x5", tensor }, .is_mix = TRUE }, orientation);

    frame_free (mix->inputs[1]);
    mix->inputs[1] = g_steal_pointer (&seen->outputs[0]);
    runner_run (mix);
    for (guint i = 0; i < 7 * 5 * 3; i++)
      g_assert_cmpuint (frame_get_sample (mix->outputs[0], i % 3, i / 3 % 7, i / 21), ==, 1);
  }
}

void add_orientation_tests (void)
{
  add_device_test ("/orientations/tensors-are-upright", test_tensors_are_upright, NULL);
  g_test_add_func ("/orientations/to-source-leads-to-the-stored-frame",
      test_to_source_leads_to_the_stored_frame);
  g_test_add_func (
      "/orientations/the-tag-stays-until-it-is-obeyed", test_the_tag_stays_until_it_is_obeyed);
  g_test_add_func (
      "/orientations/each-output-has-its-own-way-up", test_each_output_has_its_own_way_up);
  g_test_add_func ("/orientations/a-models-result-fits-the-stored-video",
      test_a_models_result_fits_the_stored_video);
}
