/* The resize and letterbox ops: the sizes that the training libraries choose.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/geometry.h"
#include "ops/lineage.h"
#include "ops/outcome.h"
#include "ops/precision.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/resample.h"

static gboolean is_given (const FkCall *call, const char *name)
{
  return fk_call_get (call, name)->is_given;
}

static guint count_size_forms (const FkCall *call)
{
  return (guint) (is_given (call, "size") + is_given (call, "scale") +
      (is_given (call, "short") || is_given (call, "long")) +
      (is_given (call, "width") || is_given (call, "height")));
}

/* A size that is fixed later in the chain takes the choice away again. */
static gboolean check_resize (const FkCall *call, FkTraits *traits, GError **error)
{
  guint forms = count_size_forms (call);

  if (forms > 1) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the size is given in two ways; keep one of WxH, scale=, short= and long=, or "
        "width= and height=");
  }
  traits->sizing = forms == 0 ? FK_SIZING_FREE : FK_SIZING_DERIVED;
  traits->keeps_aspect = FALSE;
  traits->is_identity = forms == 0;
  return TRUE;
}

static gboolean check_letterbox (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->sizing = is_given (call, "size") ? FK_SIZING_DERIVED : FK_SIZING_FREE;
  traits->keeps_aspect = TRUE;
  return TRUE;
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

/* A side that is zero follows the other. */
static void keep_shape (
    FkContext *context, const double in[2], const gint32 given[2], double out[2])
{
  for (FkAxis axis = 0; axis < 2; axis++) {
    double exact = in[axis] * given[1 - axis] / in[1 - axis];
    out[axis] = given[axis] ? given[axis]
        : given[1 - axis]   ? derive_side (context, axis, exact, nearbyint (exact))
                            : in[axis];
  }
}

static void fit_sides (
    FkContext *context, const double in[2], gint32 shorter, gint32 longer, double out[2])
{
  double least = MIN (in[0], in[1]), most = MAX (in[0], in[1]);

  for (FkAxis axis = 0; axis < 2; axis++) {
    double exact = shorter && longer ? in[axis] * MIN (longer / most, shorter / least)
        : shorter                    ? in[axis] * shorter / least
                                     : in[axis] * longer / most;
    out[axis] = floor (exact + (shorter && longer ? 0.5 : 0));
    if (out[axis] != shorter && out[axis] != longer)
      out[axis] = derive_side (context, axis, exact, out[axis]);
  }
}

/* Returns: whether the sides are meant to keep the shape */
static gboolean choose_sides (
    FkContext *context, const FkCall *call, const double in[2], double out[2])
{
  const gint32 named[] = { fk_call_get (call, "width")->integer,
    fk_call_get (call, "height")->integer };
  const gint32 *given = is_given (call, "size") ? fk_call_get (call, "size")->size
      : count_size_forms (call) == 0            ? context->free_size
                                                : named;

  if (is_given (call, "scale")) {
    for (FkAxis axis = 0; axis < 2; axis++) {
      double exact = in[axis] * fk_call_get (call, "scale")->number;
      out[axis] = derive_side (context, axis, exact, nearbyint (exact));
    }
  } else if (is_given (call, "short") || is_given (call, "long")) {
    fit_sides (context, in, fk_call_get (call, "short")->integer,
        fk_call_get (call, "long")->integer, out);
  } else {
    keep_shape (context, in, given, out);
  }
  return !given[0] || !given[1];
}

typedef struct {
  const gint32 *size;
  FkFilterKind filter;
  gboolean antialias;
  FkPrecision precision;
} Resize;

static FkStage *resize_stage (FkStage *source, const FkBorder *border, gpointer data)
{
  const Resize *resize = data;
  return fk_stage_resize (
      source, resize->size, resize->filter, resize->antialias, resize->precision);
}

static FkStage *resample (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2])
{
  Resize resize = { size, fk_call_get_filter (call, source),
    fk_call_get (call, "antialias")->integer };

  if (size[0] == source->picture.size[0] && size[1] == source->picture.size[1])
    return source;
  /* Weighing by alpha takes the same weights, so that opaque pictures have the same bytes. */
  resize.precision = fk_call_choose_weight_precision (context, call);
  return fk_geometry_resample (context, source, resize.filter, NULL, resize_stage, &resize);
}

static FkStage *apply_resize (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const double in[] = { source->picture.size[0], source->picture.size[1] };
  double sides[2];
  gint32 size[2];

  gboolean keeps_shape = choose_sides (context, call, in, sides);
  if (!fk_geometry_take_size (sides, size, error))
    return NULL;
  FkStage *stage = resample (context, call, fk_geometry_prepare (source), size);
  return keeps_shape ? fk_stage_with_aspect (stage, source->picture.par_n, source->picture.par_d)
                     : stage;
}

static FkStage *apply_letterbox (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkPicture *picture = &source->picture;
  /* A stretch that the chain made of square pixels is meant, and stays. */
  const double in[] = { fk_picture_get_shown_width (picture, picture->size[0]), picture->size[1] };
  gint32 stride = fk_call_get (call, "stride")->integer, box[2], inner[2], corner[2];
  double sides[2];
  FkBorder border;

  keep_shape (context, in,
      is_given (call, "size") ? fk_call_get (call, "size")->size : context->free_size, sides);
  sides[0] = nearbyint (sides[0]);
  if (!fk_geometry_take_size (sides, box, error))
    return NULL;

  fk_letterbox_fit (in, box, fk_call_get (call, "upscale")->integer, inner);
  for (guint axis = 0; axis < 2; axis++) {
    gint32 padding = stride ? (box[axis] - inner[axis]) % stride : box[axis] - inner[axis];
    box[axis] = inner[axis] + padding;
    corner[axis] = fk_call_get (call, "align")->integer == 0 ? padding / 2 : 0;
  }

  source = fk_geometry_prepare (source);
  if (!fk_call_get_letterbox_border (context, call, &source, &border, error))
    return NULL;
  FkStage *stage = fk_stage_pad (resample (context, call, source, inner), corner, box, &border);
  return fk_stage_with_aspect (stage, 1, 1);
}

const FkOp fk_resize_ops[] = {
  { { "resize", "Resample to a size, as Pillow does, or with antialias=false as OpenCV does",
        "resize:short=24,bicubic" },
      FK_PARAMS ({ "size", FK_PARAM_SIZE },
          { "filter", FK_PARAM_CHOICE, .choices = fk_filter_names },
          { "antialias", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "true" },
          FK_SIDE ("short", FK_PARAM_NAMED), FK_SIDE ("long", FK_PARAM_NAMED),
          FK_SIDE ("width", FK_PARAM_NAMED), FK_SIDE ("height", FK_PARAM_NAMED),
          { "scale", FK_PARAM_CONSTANT, FK_PARAM_NAMED, .least = 1e-5, .most = FK_MAX_SIDE }),
      check_resize, apply_resize, .takes_layers = TRUE, .effects = FK_EFFECTS_OF_RESIZE },
  { { "letterbox", "Resize to fit a size and pad the rest, as Ultralytics does",
        "letterbox:96x96" },
      FK_PARAMS ({ "size", FK_PARAM_SIZE },
          { "filter", FK_PARAM_CHOICE, .choices = fk_filter_names },
          { "antialias", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "false" },
          { "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "114", .form = FK_LETTERBOX_FILL_FORM },
          { "align", FK_PARAM_CHOICE, .choices = FK_CHOICES ("center", "topleft") },
          { "upscale", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "true" },
          FK_SIDE ("stride", FK_PARAM_NAMED)),
      check_letterbox, apply_letterbox, .takes_layers = TRUE, .effects = FK_EFFECTS_OF_RESIZE },
  { { NULL } },
};
