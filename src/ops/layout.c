/* Ops that move whole pixels: crop, pad, flip, transpose and deinterlace.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/integers.h"
#include "ops/geometry.h"
#include "ops/live-size.h"
#include "ops/numbers.h"
#include "ops/table.h"
#include "stage/deinterlace.h"
#include "stage/remap.h"
#include "stage/slide.h"

/* Returns: how many of the four parameters from @first on are given */
static guint count_given (const FkArg *first)
{
  guint count = 0;
  for (guint i = 0; i < 4; i++)
    count += first[i].is_given != 0;
  return count;
}

static gboolean has_live (const FkArg *first, guint count)
{
  while (count > 0 && !first[count - 1].is_live)
    count--;
  return count > 0;
}

/* Checks that the four parameters from @first on are live or whole. */
static gboolean check_pixels (const FkArg *first, GError **error)
{
  for (const FkArg *arg = first; arg < first + 4; arg++) {
    if (!arg->is_live &&
        (arg->number != floor (arg->number) || fabs (arg->number) > G_MAXINT32 / 2.0)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "\"%s\" cannot be %s; give a whole number of pixels that is not outside the frame",
          arg->param->name, arg->text);
    }
  }
  return TRUE;
}

static gboolean check_crop (const FkCall *call, FkTraits *traits, GError **error)
{
  gboolean has_size = fk_call_get (call, "size")->is_given;
  const FkArg *x = fk_call_get (call, "x"), *y = fk_call_get (call, "y");

  if (count_given (x) != (has_size ? 2 * (x->is_given && y->is_given) : 4)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the rectangle is incomplete; write crop:x,y,w,h, or crop:WxH for the centre");
  }
  if (x->is_given && fk_call_get (call, "round")->is_given) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "round= only places a crop at the centre; remove it, or write crop:WxH");
  }
  traits->sizing = FK_SIZING_DERIVED;
  traits->deinterlaces |= has_live (fk_call_get (call, "w"), 2);
  return check_pixels (x, error);
}

/* Returns: the offset of a crop at the centre that leaves @spare pixels, or lacks so many if that
 * is negative. torchvision's CenterCrop puts an odd pixel of padding right and below. */
static gint32 find_centre (const FkCall *call, gint32 spare)
{
  enum {
    ROUND_EVEN,
    ROUND_FLOOR,
    ROUND_TRUNC
  };
  gint32 rounding = fk_call_get (call, "round")->integer;

  if (rounding == ROUND_FLOOR)
    return (gint32) fk_floor_div (spare, 2);
  return rounding == ROUND_TRUNC || spare < 0 ? spare / 2 : (gint32) nearbyint (spare / 2.0);
}

static FkStage *pad_to_hold (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2], GError **error)
{
  const gint32 *in = source->picture.size;
  const gint32 padded[] = { MAX (in[0], size[0]), MAX (in[1], size[1]) };
  const gint32 corner[] = { -find_centre (call, in[0] - padded[0]),
    -find_centre (call, in[1] - padded[1]) };
  FkBorder border;

  if (padded[0] == in[0] && padded[1] == in[1])
    return source;
  source = fk_geometry_prepare (source);
  if (!fk_call_get_border (context, call, FK_BORDER_CONSTANT, &source, &border, error))
    return NULL;
  return fk_stage_pad (source, corner, padded, &border);
}

static FkStage *apply_crop (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *whole = fk_call_get (call, "size"), *starts = fk_call_get (call, "x");

  if (has_live (fk_call_get (call, "w"), 2))
    return fk_live_size_crop (context, call, source);
  if (!fk_live_size_check_ended (context, error))
    return NULL;
  if (!starts->is_given && !(source = pad_to_hold (context, call, source, whole->size, error)))
    return NULL;

  const gint32 *in = source->picture.size;
  gint32 size[2], corner[2];
  gboolean is_inside = TRUE;

  for (guint axis = 0; axis < 2; axis++) {
    size[axis] =
        whole->is_given ? whole->size[axis] : (gint32) fk_call_get (call, axis ? "h" : "w")->number;
    corner[axis] = starts[axis].is_given ? (gint32) starts[axis].number
                                         : find_centre (call, in[axis] - size[axis]);
    is_inside &= corner[axis] >= 0 && corner[axis] <= in[axis] - size[axis];
  }
  if (!is_inside) {
    return fk_refuse (error,
        "the rectangle of %dx%d at %d,%d reaches outside the frame of %dx%d; move "
        "or shrink it, or \"pad\" first",
        size[0], size[1], corner[0], corner[1], in[0], in[1]);
  }
  /* YUV that is cropped may be converted in another arithmetic, as it is in a zoom of any size. */
  if (!starts[0].is_live && !starts[1].is_live)
    return (!whole->is_given && source->picture.space == FK_SPACE_YUV
            ? fk_stage_crop_always
            : fk_stage_crop) (source, corner, size);

  FkScalar live_corner[2];
  for (guint axis = 0; axis < 2; axis++)
    live_corner[axis] = *fk_arg_get_numbers (context, &starts[axis]);
  context->controls.has_live_geometry = TRUE;
  return fk_stage_slide (fk_geometry_prepare (source), live_corner, size);
}

static gboolean check_pad (const FkCall *call, FkTraits *traits, GError **error)
{
  guint sides = count_given (fk_call_get (call, "left"));
  gboolean has_size = fk_call_get (call, "size")->is_given;

  if ((sides > 0) + has_size + fk_call_get (call, "multiple")->is_given != 1 ||
      (sides < 4 && fk_call_get (call, "left")->is_positional)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "it needs one way to say how much; write pad:left,top,right,bottom, pad:WxH or "
        "pad:multiple=N");
  }
  traits->sizing = has_size ? FK_SIZING_DERIVED : MAX (traits->sizing, FK_SIZING_DERIVED);
  traits->deinterlaces |= has_live (fk_call_get (call, "left"), 4);
  return check_pixels (fk_call_get (call, "left"), error);
}

static FkStage *apply_pad (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *whole = fk_call_get (call, "size"), *margins = fk_call_get (call, "left");
  gint32 multiple = MAX (fk_call_get (call, "multiple")->integer, 1), size[2];
  const gint32 *in = source->picture.size,
               corner[] = { (gint32) margins[0].number, (gint32) margins[1].number };
  double sides[2];
  FkBorder border;

  if (has_live (margins, 4))
    return fk_live_size_pad (context, call, source, error);
  if (!fk_live_size_check_ended (context, error))
    return NULL;
  for (guint axis = 0; axis < 2; axis++) {
    gint32 padded = corner[axis] + in[axis] + (gint32) margins[2 + axis].number;
    sides[axis] =
        whole->is_given ? whole->size[axis] : (double) (fk_ceil_div (padded, multiple) * multiple);
    if (sides[axis] < in[axis]) {
      return fk_refuse (error,
          "the frame of %dx%d is already larger than %s; \"resize\" or \"crop\" it first", in[0],
          in[1], whole->text);
    }
  }
  source = fk_geometry_prepare (source);
  if (!fk_geometry_take_size (sides, size, error) ||
      !fk_call_get_border (context, call, (FkBorderKind) fk_call_get (call, "border")->integer,
          &source, &border, error))
    return NULL;
  return fk_stage_pad (source, corner, size, &border);
}

static FkStage *apply_flip (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  gint32 axes = fk_call_get (call, "axis")->integer + 1;
  return fk_stage_orient (source, (FkTurn){ .flips = { axes & 1, axes >> 1 } }, TRUE);
}

static gboolean check_transpose (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->deinterlaces = TRUE;
  return fk_geometry_check (call, traits, error);
}

static FkStage *apply_transpose (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  return fk_stage_orient (fk_geometry_drop_fields (context, source), (FkTurn){ TRUE }, TRUE);
}

static gboolean check_deinterlace (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->is_identity = traits->deinterlaces = TRUE;
  return TRUE;
}

static FkStage *apply_deinterlace (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkDeinterlacing method = (FkDeinterlacing) fk_call_get (call, "method")->integer;

  if (!source->picture.interlaced)
    return source;
  source = fk_geometry_prepare (source);
  /* After a live crop, only a run knows which rows are the first field. */
  if (method == FK_DEINTERLACE_LINEAR && source->picture.mapping.moves_live)
    return fk_geometry_drop_fields (context, source);
  return fk_stage_deinterlace (source, method, fk_geometry_weighs_by_alpha (context, source));
}

#define MARGIN(name)                                                        \
  {                                                                         \
    name, FK_PARAM_NUMBER, .fallback = "0", .least = 0, .most = FK_MAX_SIDE \
  }

const FkOp fk_layout_ops[] = {
  { { "crop", "Keep a rectangle; one at the centre is padded where the picture is smaller",
        "crop:8,4,40,30" },
      FK_PARAMS ({ "x", FK_PARAM_NUMBER }, { "y", FK_PARAM_NUMBER },
          { "w", FK_PARAM_NUMBER, .least = 1, .most = FK_MAX_SIDE },
          { "h", FK_PARAM_NUMBER, .least = 1, .most = FK_MAX_SIDE }, { "size", FK_PARAM_SIZE },
          { "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0" },
          { "round", FK_PARAM_CHOICE, FK_PARAM_NAMED,
              .choices = FK_CHOICES ("even", "floor", "trunc") }),
      check_crop, apply_crop, .takes_layers = TRUE, .effects = FK_EFFECTS_OF_MOVE },
  { { "pad", "Add a border; to a size or a multiple, on the right and below",
        "pad:8,4,16,12,border=reflect" },
      FK_PARAMS (MARGIN ("left"), MARGIN ("top"), MARGIN ("right"), MARGIN ("bottom"),
          { "size", FK_PARAM_SIZE }, FK_SIDE ("multiple", FK_PARAM_NAMED),
          { "border", FK_PARAM_CHOICE, .choices = fk_border_names },
          { "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0" }),
      check_pad, apply_pad, .takes_layers = TRUE, .effects = FK_EFFECT_KEEPS | FK_EFFECT_STABLE },
  { { "flip", "Mirror left and right (h), top and bottom (v), or both", "flip:h" },
      FK_PARAMS (
          { "axis", FK_PARAM_CHOICE, FK_PARAM_REQUIRED, .choices = FK_CHOICES ("h", "v", "hv") }),
      .apply = apply_flip, .takes_layers = TRUE, .effects = FK_EFFECTS_OF_MOVE },
  { { "transpose", "Swap rows and columns", "transpose" }, NULL, check_transpose, apply_transpose,
      .takes_layers = TRUE, .effects = FK_EFFECTS_OF_MOVE },
  { { "deinterlace", "Make interlaced frames progressive, from the first field or by blending",
        "deinterlace:blend" },
      FK_PARAMS ({ "method", FK_PARAM_CHOICE, .choices = FK_CHOICES ("linear", "blend") }),
      check_deinterlace, apply_deinterlace, .effects = FK_EFFECT_KEEPS | FK_EFFECT_STABLE },
  { { NULL } },
};
