/* Ops that compute a pixel from those around it, as OpenCV's filters do.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/geometry.h"
#include "ops/numbers.h"
#include "ops/outcome.h"
#include "ops/precision.h"
#include "ops/table.h"
#include "stage/bilateral.h"
#include "stage/blocks.h"
#include "stage/channels.h"
#include "stage/convolve.h"
#include "stage/gradient.h"
#include "stage/linear.h"
#include "stage/median.h"
#include "stage/planes.h"
#include "stage/rough.h"

/* Readies *@source, which only a filter that @is_linear can leave in YUV, and reads the border. */
static gboolean prepare (FkContext *context, const FkCall *call, gboolean is_linear,
    FkStage **source, FkBorder *border, GError **error)
{
  *source = fk_geometry_prepare (*source);
  *source = is_linear ? fk_context_choose_space (context, *source) : fk_stage_to_channels (*source);
  return fk_call_get_border (
      context, call, (FkBorderKind) fk_call_get (call, "border")->integer, source, border, error);
}

static FkStage *apply_blur (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkBorder border;

  if (!prepare (context, call, TRUE, &source, &border, error))
    return NULL;
  return fk_linear_blur (source, fk_call_get (call, "size")->size, &border,
      fk_call_is (call, "box") ? NULL : fk_arg_get_numbers (context, fk_call_get (call, "sigma")),
      fk_call_choose_filter_precision (context, call), fk_call_find_sample_range (context, call),
      NULL);
}

/* @data is the call. */
static FkStage *rank_plane (const FkPlane *plane, gconstpointer data)
{
  static const FkScalar *const no_weights[2];
  const gint32 *size = fk_call_get (data, "size")->size;

  if (fk_call_is (data, "median"))
    return fk_stage_median (plane->stage, size[0], &plane->border);
  return fk_stage_convolve_apart (plane->stage, size, &plane->border,
      fk_call_is (data, "erode") ? FK_COMBINE_MIN : FK_COMBINE_MAX, no_weights, NULL);
}

static FkStage *apply_rank (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkPlaneFilter filter = { rank_plane, call,
    .mixes_rows = fk_call_get (call, "size")->size[FK_AXIS_Y] > 1 };

  if (!prepare (context, call, FALSE, &source, &filter.border, error))
    return NULL;
  if (fk_call_choose_filter_precision (context, call) == FK_PRECISION_ROUGH)
    source = fk_stage_round_samples (source, source->picture.white / 255);
  return fk_stage_filter_planes (source, &filter);
}

static void get_conv_size (const FkCall *call, gint32 size[2])
{
  const FkArg *weights = fk_call_get (call, "weights"), *given = fk_call_get (call, "size");
  gint32 count = (gint32) weights->leaves->len;

  size[1] = given->is_given ? given->size[1]
      : weights->rows       ? (gint32) weights->rows
                            : (gint32) sqrt (count);
  size[0] = given->is_given ? given->size[0] : weights->rows ? count / size[1] : size[1];
}

static gboolean check_conv (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *weights = fk_call_get (call, "weights");
  guint count = weights->leaves->len;
  gint32 size[2];

  get_conv_size (call, size);
  if (MAX (size[0], size[1]) > FK_MAX_NEIGHBOURHOOD) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the weights are %dx%d, past the limit of %d for a neighbourhood; give fewer", size[0],
        size[1], FK_MAX_NEIGHBOURHOOD);
  }
  if (weights->is_live && count > FK_MAX_LIVE_WEIGHTS) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "%u weights are past the limit of %d where some are live; make them constant", count,
        FK_MAX_LIVE_WEIGHTS);
  }
  if ((guint) (size[0] * size[1]) != count || size[0] % 2 == 0 || size[1] % 2 == 0 ||
      (weights->rows && weights->rows != (guint) size[1])) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "%u weights do not fill a rectangle with odd sides, or not the one given; give a square of "
        "9, 25 or so, or a size=WxH that they fill",
        count);
  }
  return TRUE;
}

static FkStage *apply_conv (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  gint32 size[2];
  FkBorder border;

  if (!prepare (context, call, TRUE, &source, &border, error))
    return NULL;
  get_conv_size (call, size);
  return fk_linear_convolve (
      source, size, &border, fk_arg_get_numbers (context, fk_call_get (call, "weights")));
}

/* Amounts that differ from colour to colour mean nothing in YUV, so there a live one is one number.
 */
static FkStage *apply_sharpen (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *amount = fk_call_get (call, "amount");
  FkBorder border;

  if (!prepare (context, call, amount->leaves->len == 1, &source, &border, error))
    return NULL;
  if (source->picture.space != FK_SPACE_YUV) {
    const FkScalar *amounts =
        fk_arg_get_channels (context, amount, source->picture.channels, error);
    return amounts ? fk_stage_sharpen (source, &border, amounts) : NULL;
  }

  FkScalar *same = fk_graph_alloc (context->graph, 2 * sizeof *same);
  same[0] = same[1] = *fk_arg_get_numbers (context, amount);
  return fk_stage_sharpen (source, &border, same);
}

static FkStage *apply_sobel (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkGradient gradient = (FkGradient) fk_call_get (call, "direction")->integer;
  FkBorder border;

  if (!prepare (context, call, gradient != FK_GRADIENT_MAGNITUDE, &source, &border, error))
    return NULL;
  return fk_stage_sobel (source, &border, gradient);
}

static gboolean check_median (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *size = fk_call_get (call, "size");

  if (size->size[0] == size->size[1] && (size->size[0] == 3 || size->size[0] == 5))
    return TRUE;
  return fk_fail (
      error, FK_ERROR_ARGUMENT, "there is no median of size %s; give 3 or 5", size->text);
}

/* Returns: the radius, which for a size below 1 follows from the sigma, as in OpenCV */
static double get_bilateral_radius (const FkCall *call)
{
  gint32 size = fk_call_get (call, "size")->integer, half = size / 2;
  return fmax (size > 0 ? half : nearbyint (1.5 * fk_call_get (call, "sigma_space")->number), 1);
}

static gboolean check_bilateral (const FkCall *call, FkTraits *traits, GError **error)
{
  if (fk_call_get (call, "size")->integer <= 0 && fk_call_get (call, "sigma_space")->is_live) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the size follows from \"sigma_space\", which then cannot be live; give a size");
  }
  if (2 * get_bilateral_radius (call) + 1 > FK_MAX_NEIGHBOURHOOD) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the size that follows from \"sigma_space\" is past the limit of %d for a neighbourhood; "
        "give "
        "a size, such as 9",
        FK_MAX_NEIGHBOURHOOD);
  }
  return TRUE;
}

static FkStage *filter_bilaterally (const FkPlane *plane, gconstpointer data)
{
  return fk_stage_bilateral (plane->stage, data, &plane->border);
}

static FkStage *apply_bilateral (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkBilateral *self = fk_graph_alloc (context->graph, sizeof *self);
  FkPlaneFilter filter = { filter_bilaterally, self, .mixes_rows = TRUE };

  if (!prepare (context, call, FALSE, &source, &filter.border, error))
    return NULL;
  self->radius = (gint32) get_bilateral_radius (call);
  self->sigma_colour = *fk_arg_get_numbers (context, fk_call_get (call, "sigma_colour"));
  self->sigma_space = *fk_arg_get_numbers (context, fk_call_get (call, "sigma_space"));
  self->precision = fk_call_choose_filter_precision (context, call);
  return fk_stage_filter_planes (source, &filter);
}

static FkStage *apply_pixelate (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkBorder border; /* No block reaches past the edge. */

  if (!prepare (context, call, TRUE, &source, &border, error))
    return NULL;
  return fk_stage_pixelate (source, fk_call_get (call, "size")->integer);
}

#define ODD_SIZE                                            \
  {                                                         \
    "size", FK_PARAM_SIZE, FK_PARAM_REQUIRED | FK_PARAM_ODD \
  }
#define BORDER(usual)                                                           \
  { "border", FK_PARAM_CHOICE, .fallback = usual, .choices = fk_border_names }, \
  {                                                                             \
    "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0"                               \
  }

const FkOp fk_neighbourhood_ops[] = {
  { { "blur", "Gaussian blur; a sigma of 0 is chosen from the size", "blur:9" },
      FK_PARAMS (ODD_SIZE, { "sigma", FK_PARAM_NUMBER, .fallback = "0" }, BORDER ("reflect101")),
      .apply = apply_blur, .effects = FK_EFFECT_BLENDS | FK_EFFECT_STABLE },
  { { "box", "Take the mean of a rectangle", "box:15x1" },
      FK_PARAMS (ODD_SIZE, BORDER ("reflect101")), .apply = apply_blur,
      .effects = FK_EFFECT_BLENDS | FK_EFFECT_STABLE },
  { { "conv", "Weigh the neighbours, as OpenCV's filter2D does", "conv:(-2,-1,0, -1,1,1, 0,1,2)" },
      FK_PARAMS ({ "weights", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST },
          { "size", FK_PARAM_SIZE, FK_PARAM_ODD }, BORDER ("reflect101")),
      check_conv, apply_conv, .effects = FK_EFFECT_WEIGHS },
  { { "sharpen", "Add amount times the difference from blur:3", "sharpen:3" },
      FK_PARAMS ({ "amount", FK_PARAM_NUMBERS, .fallback = "1" }, BORDER ("reflect101")),
      .apply = apply_sharpen, .effects = FK_EFFECT_BLENDS | FK_EFFECT_MILD },
  { { "sobel", "Take the 3x3 gradient", "gray|sobel" },
      FK_PARAMS ({ "direction", FK_PARAM_CHOICE, .choices = FK_CHOICES ("magnitude", "x", "y") },
          BORDER ("reflect101")),
      .apply = apply_sobel, .effects = FK_EFFECT_WEIGHS },
  { { "median", "Take the median of a square of 3 or 5", "median:5" },
      FK_PARAMS (
          { "size", FK_PARAM_SIZE, FK_PARAM_ODD, "3", .form = "3 or 5" }, BORDER ("replicate")),
      check_median, apply_rank, .effects = FK_EFFECT_KEEPS | FK_EFFECT_STABLE },
  { { "bilateral",
        "Blur among like colours, which keeps edges; a size of 0 follows from sigma_space",
        "bilateral:9,75,3" },
      FK_PARAMS ({ "size", FK_PARAM_INTEGER, FK_PARAM_REQUIRED, .least = -1,
                     .most = FK_MAX_NEIGHBOURHOOD },
          { "sigma_colour", FK_PARAM_NUMBER, FK_PARAM_REQUIRED, .least = 0, .most = 1e9 },
          { "sigma_space", FK_PARAM_NUMBER, FK_PARAM_REQUIRED, .least = 0, .most = 1e9 },
          BORDER ("reflect101")),
      check_bilateral, apply_bilateral, .effects = FK_EFFECT_BLENDS | FK_EFFECT_MILD },
  { { "erode", "Take the least of a rectangle", "erode:5" },
      FK_PARAMS (ODD_SIZE, BORDER ("replicate")), .apply = apply_rank,
      .effects = FK_EFFECT_KEEPS | FK_EFFECT_STABLE },
  { { "dilate", "Take the largest of a rectangle", "dilate:5" },
      FK_PARAMS (ODD_SIZE, BORDER ("replicate")), .apply = apply_rank,
      .effects = FK_EFFECT_KEEPS | FK_EFFECT_STABLE },
  { { "pixelate", "Give each block its mean", "pixelate:8" },
      FK_PARAMS (
          { "size", FK_PARAM_INTEGER, FK_PARAM_REQUIRED, .least = 1, .most = FK_MAX_NEIGHBOURHOOD },
          BORDER ("reflect101")),
      .apply = apply_pixelate, .effects = FK_EFFECT_BLENDS | FK_EFFECT_STABLE },
  { { NULL } },
};
