/* Holds a chain's result against the reference's.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"

#include <math.h>
#include <string.h>

#include "reference/ops.h"
#include "reference/reference.h"
#include "runtime/schedule.h"

/* What single precision may lose: in levels of 255, and as a share of the value. */
#define FLOAT_LEVELS 5e-4
#define FLOAT_SHARE 4e-6
/* A product in fixed point is off by half a 64th, and by 2^-15 of its sample. Luma from RGB has
 * three, chroma two, and green from YUV three, of which two are of chroma. */
#define PRODUCT_LEVELS(largest) (0x1p-7 + 0x1p-15 * (largest))
#define LUMA_LEVELS (3 * PRODUCT_LEVELS (255))
#define CHROMA_LEVELS (2 * PRODUCT_LEVELS (255))
#define RGB_LEVELS (PRODUCT_LEVELS (239) + 2 * PRODUCT_LEVELS (128))
/* Gray has three weights that are each off by half their last place. */
#define GRAY_LEVELS (3 * 0x1p-16 * 255)
/* The same for the 24 weights that a resize into 8-bit video has in fixed point at most. */
#define RESIZE_LEVELS (24 * 0x1p-16 * 255)
/* A Gaussian into 8-bit video may have weights in fixed point that are off by this in all, and a
 * box or a rank filter samples in 64ths of a level. */
#define GAUSSIAN_LEVELS 0.04
#define ROUNDED_SAMPLE_LEVELS 0x1p-7
/* A blur of 3 or 5 takes the samples that other ops have made of a plane in 16ths. */
#define SMALL_BLUR_LEVELS 0x1p-5

void fail_case (const Case *c, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_autofree char *problem = g_strdup_vprintf (format, args);
  va_end (args);

  g_test_message ("\"%.300s\" from %s to %s: %s", c->chain, c->input,
      c->output && *c->output ? c->output : "any", problem);
  g_test_fail ();
}

void check_refusal_message (const Case *c, const GError *error, const char *pattern)
{
  if (!error)
    fail_case (c, "is not refused");
  else if (error->domain != FK_ERROR || !g_pattern_match_simple (pattern, error->message) ||
      !strstr (error->message, "; "))
    fail_case (c, "the message is not \"%s\" with a remedy, but: %s", pattern, error->message);
}

gboolean set_params (FkKernel *kernel, const char *text, GError **error)
{
  g_autoptr (FkParams) params = fk_params_new ();
  return fk_params_parse (params, text, error) && fk_kernel_set_params (kernel, params, error);
}

FkPlan *make_plan (const Case *c, const FkSchedule *schedule)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (c->chain, &error);
  FkShape input = parse_shape (c->input), constraint = parse_shape (c->output);
  FkPlan *plan = chain ? fk_plan_new (chain, &input, 1, &constraint, 1, schedule, &error) : NULL;

  if (!plan)
    fail_case (c, "%s", error->message);
  return plan;
}

FkPlan *make_example_plan (const FkOpDescription *op)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (op->example, &error);
  FkShape input = parse_shape (g_str_equal (op->name, "demosaic") ? "rggb 70x49" : "RGBA 70x49");

  g_assert_no_error (error);
  FkPlan *plan = fk_plan_new (chain, &input, 1, NULL, fk_chain_count_outputs (chain),
      &(FkSchedule){ .target = FK_TARGET_GPU }, &error);
  g_assert_no_error (error);
  return plan;
}

FkKernel *make_kernel (FkDevice *device, const Case *c, const FkSchedule *schedule)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (c->chain, &error);
  FkShape input = parse_shape (c->input), constraint = parse_shape (c->output);
  FkKernel *kernel = NULL;

  if (chain && schedule)
    kernel = fk_kernel_new_scheduled (chain, device, &input, 1, &constraint, 1, schedule, &error);
  else if (chain)
    kernel = fk_kernel_new (chain, device, &input, 1, &constraint, 1, &error);
  if (kernel && c->params && !set_params (kernel, c->params, &error))
    g_clear_pointer (&kernel, fk_kernel_free);
  if (!kernel)
    fail_case (c, "%s", error->message);
  return kernel;
}

Frame *run_on (FkKernel *kernel, FkDevice *device, const Frame *input, Placement placement,
    FkMemory input_memory, FkMemory output_memory)
{
  Frame *output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, placement);

  run_kernel (kernel, device, input, input_memory, output, output_memory);
  if (!frame_has_its_guards (output))
    g_test_fail_printf ("bytes outside the rows were written");
  return output;
}

/* Returns: a tensor of any layout as one channel that has all its rows */
static Frame flatten (const Frame *tensor)
{
  Frame flat = *tensor;

  flat.shape.layout = FK_LAYOUT_CHW;
  flat.shape.width = (guint) (tensor->planes[0].row_bytes / fk_type_get_bytes (flat.shape.type));
  flat.shape.height = (guint) tensor->planes[0].rows;
  return flat;
}

gboolean have_same_bytes (const Frame *a, const Frame *b)
{
  if (a->shape.layout == FK_LAYOUT_VIDEO)
    return frame_has_same_rows (a, b);

  const Frame first = flatten (a), second = flatten (b);
  for (guint i = 0; i < first.shape.width * first.shape.height; i++) {
    guint x = i % first.shape.width, y = i / first.shape.width;

    if (memcmp (tensor_at (&first, 0, x, y), tensor_at (&second, 0, x, y),
            fk_type_get_bytes (a->shape.type)) != 0 &&
        !(isnan (tensor_get (&first, 0, x, y)) && isnan (tensor_get (&second, 0, x, y))))
      return FALSE;
  }
  return TRUE;
}

/* Returns: whether @got can be what is stored for a number from @low to @high */
static gboolean is_right (const FkShape *shape, guint c, double got, double low, double high)
{
  if (shape->layout == FK_LAYOUT_VIDEO) {
    double top = exp2 (shape->format->components[c].depth) - 1;
    return got >= fmin (round_to_type (low, FK_TYPE_USHORT), top) &&
        got <= round_to_type (high, FK_TYPE_USHORT);
  }
  if (isnan (got))
    return isnan (low);
  return got >= round_to_type (low, shape->type) && got <= round_to_type (high, shape->type);
}

static gboolean compare_plane (const Case *c, const Frame *output, guint index, Picture *bounds[2])
{
  const FkShape *shape = &output->shape;
  const Plane *plane = &bounds[0]->planes[index];
  gboolean is_video = shape->layout == FK_LAYOUT_VIDEO;
  double white = is_video ? exp2 (shape->format->components[index].depth) - 1 : bounds[0]->white;
  guint left = c->margin / plane->axes[0].step, top = c->margin / plane->axes[1].step;

  g_assert_cmpuint (2 * left, <, plane->axes[0].length);
  g_assert_cmpuint (2 * top, <, plane->axes[1].length);
  for (guint y = top; y < plane->axes[1].length - top; y++) {
    for (guint x = left; x < plane->axes[0].length - left; x++) {
      double a = *plane_at (plane, x, y), b = *plane_at (&bounds[1]->planes[index], x, y);
      double got =
          is_video ? frame_get_sample (output, index, x, y) : tensor_get (output, index, x, y);
      double slack =
          (c->tolerance + FLOAT_LEVELS) * white / 255 + (isfinite (a) ? FLOAT_SHARE * fabs (a) : 0);

      if (!is_right (shape, index, got, fmin (a, b) - slack, fmax (a, b) + slack)) {
        fail_case (c, "component %u at %u,%u is %.7g, not %.7g", index, x, y, got, a);
        return FALSE;
      }
    }
  }
  return TRUE;
}

static gboolean compare_geometry (const Case *c, const FkResult *result, const Picture *picture)
{
  if (result->shape.width != picture->size[0] || result->shape.height != picture->size[1]) {
    fail_case (c, "the size is %ux%u, not %ux%u", result->shape.width, result->shape.height,
        picture->size[0], picture->size[1]);
    return FALSE;
  }
  if (!result->is_projective == !picture->is_bent) {
    fail_case (c, "is_projective is %d", result->is_projective);
    return FALSE;
  }
  for (guint i = 0; !picture->is_bent && i < 9; i++) {
    double expected = picture->to_source[i / 3][i % 3] / picture->to_source[2][2];
    double got = result->to_source[i] / result->to_source[8];

    if (!(fabs (got - expected) <= 1e-7)) {
      fail_case (c, "to_source[%u] is %g, not %g", i, got, expected);
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean meets (guint constraint, guint value)
{
  return constraint == 0 || constraint == value;
}

static double allow_for_filters (const char *chain)
{
  gboolean has_gaussian = g_regex_match_simple ("blur(?!:[135]\\b)", chain, 0, 0);
  gboolean rounds_samples = g_regex_match_simple ("box:|median|erode|dilate", chain, 0, 0);
  gboolean has_small_blur = g_regex_match_simple ("\\|blur:[35]\\b", chain, 0, 0);
  return has_gaussian * GAUSSIAN_LEVELS + rounds_samples * ROUNDED_SAMPLE_LEVELS +
      has_small_blur * SMALL_BLUR_LEVELS;
}

/* Returns: whether YUV of 8 bits becomes RGB on the way to bytes, through ops that only pick */
static gboolean has_fixed_rgb (const char *chain, const FkShape *input, const FkShape *output)
{
  gboolean ranks = g_regex_match_simple ("median|erode|dilate", chain, 0, 0);

  return input->format && input->format->model == FK_MODEL_YUV &&
      fk_format_get_depth (input->format) == 8 &&
      (output->format ? fk_format_get_depth (output->format) <= 8 &&
                  (ranks || output->format->model == FK_MODEL_RGB)
                      : output->type == FK_TYPE_UCHAR) &&
      g_regex_match_simple (
          "^((read|write|crop|pad|flip|transpose|rotate|median|erode|dilate)\\b[^|]*\\|?)*$", chain,
          0, 0);
}

/* Returns: whether `gray` goes to bytes through moves alone */
static gboolean has_fixed_gray (const char *chain, const FkShape *output)
{
  return (output->format ? output->format->model != FK_MODEL_YUV &&
                     fk_format_get_depth (output->format) == 8
                         : output->type == FK_TYPE_UCHAR) &&
      g_regex_match_simple (
          "(^|\\|)gray[^|]*(\\|(write|crop|pad|flip|transpose|rotate)\\b[^|]*)*$", chain, 0, 0);
}

static void compare_with_reference (
    const Case *c, const FkResult *result, const Frame *input, const Frame *output)
{
  const FkShape *shape = &result->shape, constraint = parse_shape (c->output);
  g_autoptr (Picture) down = reference_run (c->chain, input, shape, -FLOAT_LEVELS);
  g_autoptr (Picture) up = reference_run (c->chain, input, shape, FLOAT_LEVELS);
  gboolean ok = compare_geometry (c, result, down);

  if ((constraint.format && constraint.format != shape->format) ||
      !meets (constraint.colorimetry.matrix, shape->colorimetry.matrix) ||
      !meets (constraint.colorimetry.range, shape->colorimetry.range) ||
      !meets (constraint.chroma_site, shape->chroma_site))
    fail_case (c, "the result is not what was required");
  if (shape->layout != FK_LAYOUT_VIDEO && shape->channels != down->n_channels) {
    fail_case (c, "there are %u channels, not %u", shape->channels, down->n_channels);
    return;
  }

  gboolean is_weighed = shape->layout == FK_LAYOUT_VIDEO && !picture_is_written_in_yuv (down) &&
      shape->format->components[0].depth <= 8 &&
      (shape->format->model == FK_MODEL_YUV ||
          (shape->format->model == FK_MODEL_GRAY && down->n_channels > 1));
  gboolean is_resized = shape->layout == FK_LAYOUT_VIDEO &&
      fk_format_get_depth (shape->format) <= 8 &&
      (strstr (c->chain, "resize") || strstr (c->chain, "letterbox"));
  reference_write (down, shape);
  reference_write (up, shape);
  for (guint i = 0; ok && i < 4; i++) {
    Case widened = *c;
    if (shape->layout == FK_LAYOUT_VIDEO && fk_format_get_depth (shape->format) <= 8)
      widened.tolerance += allow_for_filters (c->chain);
    if (is_resized)
      widened.tolerance += RESIZE_LEVELS;
    else if (is_weighed && i != ALPHA)
      widened.tolerance += shape->format->model == FK_MODEL_GRAY ? GRAY_LEVELS
          : i == 0                                               ? LUMA_LEVELS
                                                                 : CHROMA_LEVELS;
    if (i != ALPHA && has_fixed_gray (c->chain, shape))
      widened.tolerance += LUMA_LEVELS;
    if (i != ALPHA && has_fixed_rgb (c->chain, &input->shape, shape))
      widened.tolerance += RGB_LEVELS;
    if (shape->layout == FK_LAYOUT_VIDEO ? shape->format->components[i].depth > 0
                                         : i < shape->channels)
      ok = compare_plane (&widened, output, i, (Picture *[]){ down, up });
  }
}

void check_bytes (
    FkDevice *device, const Case *c, const FkSchedule *schedule, const Frame *expected)
{
  g_autoptr (FkKernel) kernel = make_kernel (device, c, schedule);

  for (guint i = 0; kernel && i < 2; i++) {
    g_autoptr (Frame) input = make_input (c->input, i ? ASKEW : ALIGNED);
    g_autoptr (Frame) output =
        run_on (kernel, device, input, i ? ASKEW : ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);

    if (!have_same_bytes (output, expected))
      fail_case (c, "%s, the bytes differ from the interpreter's", i ? "askew" : "aligned");
  }
}

void check_against_cpu (FkDevice *device, const Case *c, const FkSchedule *schedule)
{
  FkDevice *portable = get_portable_device ();
  g_autoptr (FkKernel) kernel = make_kernel (portable, c, NULL);
  g_autoptr (Frame) input = make_input (c->input, TIGHT);
  g_autoptr (Frame) output =
      run_on (kernel, portable, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);

  check_bytes (device, c, schedule, output);
}

void check_case (FkDevice *device, const Case *c)
{
  FkDevice *portable = get_portable_device ();
  g_autoptr (FkKernel) kernel = make_kernel (portable, c, NULL);
  if (!kernel)
    return;

  g_autoptr (Frame) input = make_input (c->input, ASKEW);
  g_autoptr (Frame) output =
      run_on (kernel, portable, input, ASKEW, FK_MEMORY_HOST, FK_MEMORY_HOST);
  compare_with_reference (c, fk_kernel_get_result (kernel, 0), input, output);

  /* Left to itself, a GPU takes wide cells only for large frames. The interpreter has had its turn,
   * so now it stands in for a GPU. */
  const FkSchedule as_if_large = { .target = FK_TARGET_GPU, .cell_width = 4 };
  check_bytes (device, c, device == portable || is_gpu (device) ? &as_if_large : NULL, output);
  /* Compiling takes time, so the others get a share of the cases. Plain C is never general. */
  guint lot = g_str_hash (c->chain) ^ g_str_hash (c->input);
  if (device == portable ||
      (lot / 2 % 4 == 0 && !g_str_equal (fk_device_get_backend (device), "c")))
    check_general (device, c,
        is_gpu (device) || (device == portable && lot % 2) ? FK_TARGET_GPU : FK_TARGET_CPU, output);
}

static void test_cases (FkDevice *device, gconstpointer data)
{
  for (const Case *c = data; c->chain; c++)
    check_case (device, c);
}

void add_cases (const char *path, const Case *cases)
{
  add_device_test (path, test_cases, cases);
}

char *hash_passes (const FkPlan *plan)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  for (guint i = 0; i < plan->passes->len; i++)
    fk_pass_hash (plan->passes->pdata[i], checksum);
  return g_strdup (g_checksum_get_string (checksum));
}
