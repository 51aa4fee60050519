/* Each library's rule for a size. The order of the operations is that library's too, since a last
 * bit decides a side now and then.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/sizing.h"

#include <math.h>

#include "ops/outcome.h"

typedef enum {
  RULE_TORCHVISION,
  RULE_MMDETECTION,
  RULE_TRANSFORMERS,
  RULE_TIMM,
  RULE_ULTRALYTICS,
} Rule;

typedef enum {
  FIT_STRETCH,
  FIT_INSIDE,
  FIT_OUTSIDE,
} Fit;

static gboolean is_given (const FkCall *call, const char *name)
{
  return fk_call_get (call, name)->is_given;
}

/* Returns: zero unless the parameter is given */
static double get_whole (const FkCall *call, const char *name)
{
  return fk_call_get (call, name)->integer;
}

static gboolean has_edges (const FkCall *call)
{
  return is_given (call, "short") || is_given (call, "long");
}

static guint count_forms (const FkCall *call)
{
  return (guint) (is_given (call, "size") + is_given (call, "scale") + has_edges (call) +
      (is_given (call, "width") || is_given (call, "height")));
}

static gboolean limits_pixels (const FkCall *call)
{
  return is_given (call, "min-pixels") || is_given (call, "max-pixels");
}

static gboolean takes_multiples (const FkCall *call)
{
  return is_given (call, "multiple") || limits_pixels (call);
}

static const char *find_fault (const FkCall *call)
{
  gboolean fits = get_whole (call, "fit") != FIT_STRETCH;

  if (count_forms (call) > 1) {
    return "the size is given in two ways; keep one of WxH, scale=, short= and long=, or "
           "width= and height=";
  }
  if (fits && !is_given (call, "size"))
    return "fit= needs a size to fit; write resize:WxH,fit=inside";
  if (is_given (call, "sizes") && !fits && !has_edges (call))
    return "sizes= only rounds what short=, long= or fit= give; remove it";
  if (is_given (call, "patches") && (!is_given (call, "multiple") || limits_pixels (call))) {
    return "patches= counts squares of multiple=, in place of pixels; write "
           "resize:multiple=16,patches=256";
  }
  if (is_given (call, "max-pixels") &&
      get_whole (call, "min-pixels") > get_whole (call, "max-pixels"))
    return "min-pixels= is above max-pixels=; swap them";
  return NULL;
}

gboolean fk_sizing_is_free (const FkCall *call)
{
  return count_forms (call) == 0 && !takes_multiples (call);
}

/* A size that is fixed later in the chain takes the choice away again. */
gboolean fk_sizing_check (const FkCall *call, FkTraits *traits, GError **error)
{
  const char *fault = find_fault (call);
  gboolean is_free = fk_sizing_is_free (call);

  traits->sizing = is_free ? FK_SIZING_FREE : FK_SIZING_DERIVED;
  traits->keeps_aspect = FALSE;
  traits->is_identity = is_free;
  return !fault || fk_fail (error, FK_ERROR_ARGUMENT, "%s", fault);
}

/* Encoders refuse subsampled video with an odd side, unless they have asked for that very side.
 * So they do for a field. Progressive frames among interlaced ones get the height of those.
 * Returns: @rounded, or else the even number, or multiple of 4, that is nearest to @exact */
static double derive_side (FkContext *context, FkAxis axis, double exact, double rounded)
{
  guint required = axis == FK_AXIS_X ? context->constraint->width : context->constraint->height;

  rounded = MAX (rounded, 1);
  gboolean has_fields = axis == FK_AXIS_Y &&
      (required == MAX (4 * round (exact / 4), 4) ||
          (context->input->interlaced && fk_context_expects (context, FK_OUTCOME_INTERLACED)));
  double multiple = has_fields ? 4 : 2;
  if (fmod (rounded, multiple) == 0 || rounded == required ||
      !fk_context_expects (context, FK_OUTCOME_SUBSAMPLED))
    return rounded;
  return MAX (multiple * round (exact / multiple), multiple);
}

void fk_sizing_keep_shape (
    FkContext *context, const double in[2], const gint32 given[2], double out[2])
{
  for (FkAxis axis = 0; axis < 2; axis++) {
    double exact = in[axis] * given[1 - axis] / in[1 - axis];
    out[axis] = given[axis] ? given[axis]
        : given[1 - axis]   ? derive_side (context, axis, exact, nearbyint (exact))
                            : in[axis];
  }
}

/* Fills @edges with the shorter and the longer side by DETR's rule, where both have a limit. */
static void limit_edges_like_detr (const double in[2], const double limits[2], double edges[2])
{
  gboolean is_too_long = in[1] / in[0] * limits[0] > limits[1];
  double exact = is_too_long ? limits[1] * in[0] / in[1] : limits[0];

  edges[0] = nearbyint (exact);
  edges[1] = edges[0] == in[0] ? in[1] : floor (exact * in[1] / in[0]);
}

/* Each pair has the shorter side first. One of @limits may be infinite. */
static void limit_edges (Rule rule, const double in[2], const double limits[2], double edges[2])
{
  double scale = MIN (limits[0] / in[0], limits[1] / in[1]);
  double shrinkage = MAX (in[0] / limits[0], in[1] / limits[1]);

  if (rule == RULE_TRANSFORMERS && isfinite (limits[0] + limits[1])) {
    limit_edges_like_detr (in, limits, edges);
  } else if (rule == RULE_MMDETECTION || (rule == RULE_TRANSFORMERS && isinf (limits[0]))) {
    for (guint i = 0; i < 2; i++)
      edges[i] = floor (in[i] * scale + 0.5);
  } else if (rule == RULE_TIMM) {
    for (guint i = 0; i < 2; i++)
      edges[i] = nearbyint (in[i] / shrinkage);
  } else {
    /* torchvision meets the limits one after the other. */
    edges[0] = isfinite (limits[0]) ? limits[0] : in[0];
    edges[1] = floor (edges[0] * in[1] / in[0]);
    if (edges[1] > limits[1] || isinf (limits[0])) {
      edges[0] = floor (limits[1] * edges[0] / edges[1]);
      edges[1] = limits[1];
    }
  }
}

static void fit_edges (FkContext *context, const FkCall *call, const double in[2], double out[2])
{
  gint32 shorter = fk_call_get (call, "short")->integer,
         longer = fk_call_get (call, "long")->integer;
  const double limits[] = { shorter ? (double) shorter : INFINITY,
    longer ? (double) longer : INFINITY };
  FkAxis long_axis = in[FK_AXIS_Y] > in[FK_AXIS_X] ? FK_AXIS_Y : FK_AXIS_X;
  const double sorted[] = { in[1 - long_axis], in[long_axis] };
  double scale = MIN (limits[0] / sorted[0], limits[1] / sorted[1]), edges[2];
  Rule usual = shorter && longer ? RULE_MMDETECTION : RULE_TORCHVISION;

  limit_edges (
      is_given (call, "sizes") ? (Rule) get_whole (call, "sizes") : usual, sorted, limits, edges);
  for (FkAxis axis = 0; axis < 2; axis++) {
    out[axis] = edges[axis == long_axis];
    if (out[axis] != shorter && out[axis] != longer)
      out[axis] = derive_side (context, axis, in[axis] * scale, out[axis]);
  }
}

static void fit_box (FkContext *context, const FkCall *call, const double in[2], double out[2])
{
  const gint32 *box = fk_call_get (call, "size")->size;
  Rule rule = is_given (call, "sizes") ? (Rule) get_whole (call, "sizes") : RULE_ULTRALYTICS;
  gboolean is_inside = get_whole (call, "fit") == FIT_INSIDE;
  double scale = (is_inside ? fmin : fmax) (box[0] / in[0], box[1] / in[1]);
  double shrinkage = (is_inside ? fmax : fmin) (in[0] / box[0], in[1] / box[1]);

  for (FkAxis axis = 0; axis < 2; axis++) {
    double exact = rule == RULE_TIMM ? in[axis] / shrinkage : in[axis] * scale;
    out[axis] = rule >= RULE_TIMM ? nearbyint (exact)
                                  : floor (exact + (rule == RULE_MMDETECTION ? 0.5 : 0));
    if (out[axis] != box[axis])
      out[axis] = derive_side (context, axis, exact, out[axis]);
  }
}

/* This is Qwen2-VL's rule. */
static void round_to_multiples (const FkCall *call, double multiple, double sides[2])
{
  double area = sides[0] * sides[1], least = get_whole (call, "min-pixels");
  double most = is_given (call, "max-pixels") ? get_whole (call, "max-pixels") : INFINITY;
  double nearest =
      nearbyint (sides[0] / multiple) * nearbyint (sides[1] / multiple) * multiple * multiple;

  for (FkAxis axis = 0; axis < 2; axis++) {
    double count = nearest > most ? floor (sides[axis] / sqrt (area / most) / multiple)
        : nearest < least         ? ceil (sides[axis] * sqrt (least / area) / multiple)
                                  : nearbyint (sides[axis] / multiple);
    sides[axis] = MAX (count, 1) * multiple;
  }
}

static double count_squares (double side, double scale, double multiple)
{
  return MAX (ceil (side * scale / multiple), 1);
}

/* SigLIP 2 searches the largest scale at which the squares are few enough, between these bounds
 * and to this precision. */
static void fill_patches (double most, double multiple, double sides[2])
{
  const double precision = 1e-5;
  double low = precision / 10, high = 100;

  while (high - low >= precision) {
    double scale = (low + high) / 2;
    if (count_squares (sides[0], scale, multiple) * count_squares (sides[1], scale, multiple) <=
        most)
      low = scale;
    else
      high = scale;
  }
  for (FkAxis axis = 0; axis < 2; axis++)
    sides[axis] = count_squares (sides[axis], low, multiple) * multiple;
}

gboolean fk_sizing_choose (
    FkContext *context, const FkCall *call, const double in[2], double out[2])
{
  const gint32 named[] = { fk_call_get (call, "width")->integer,
    fk_call_get (call, "height")->integer };
  const gint32 *given = is_given (call, "size") ? fk_call_get (call, "size")->size
      : fk_sizing_is_free (call)                ? context->free_size
                                                : named;
  gboolean fits = get_whole (call, "fit") != FIT_STRETCH;

  if (is_given (call, "scale")) {
    for (FkAxis axis = 0; axis < 2; axis++) {
      double exact = in[axis] * fk_call_get (call, "scale")->number;
      out[axis] = derive_side (context, axis, exact, nearbyint (exact));
    }
  } else if (has_edges (call)) {
    fit_edges (context, call, in, out);
  } else if (fits) {
    fit_box (context, call, in, out);
  } else {
    fk_sizing_keep_shape (context, in, given, out);
  }

  if (is_given (call, "patches"))
    fill_patches (get_whole (call, "patches"), get_whole (call, "multiple"), out);
  else if (takes_multiples (call))
    round_to_multiples (call, MAX (get_whole (call, "multiple"), 1), out);
  return fits || !given[0] || !given[1];
}
