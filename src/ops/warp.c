/* Ops that move pixels by a formula: warp and rotate.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/warp.h"

#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "ir/math.h"
#include "ops/geometry.h"
#include "ops/lineage.h"
#include "ops/precision.h"
#include "ops/table.h"
#include "stage/remap.h"
#include "stage/sizes.h"

/* OpenCV's warps, too, take `area` as bilinear. */
const char *const fk_warp_filter_names[] = { "bilinear", "nearest", "bicubic", "lanczos", "area",
  NULL };
static const FkFilterKind filter_kinds[] = { FK_FILTER_BILINEAR, FK_FILTER_NEAREST,
  FK_FILTER_BICUBIC, FK_FILTER_LANCZOS, FK_FILTER_BILINEAR };

FkFilterKind fk_call_get_warp_filter (const FkCall *call, const FkStage *source)
{
  const FkArg *filter = fk_call_get (call, "filter");
  gboolean picks = !filter->is_given && fk_picture_holds_classes (&source->picture);
  return picks ? FK_FILTER_NEAREST : filter_kinds[filter->integer];
}

FkStage *fk_apply_warp (FkContext *context, const FkCall *call, FkStage *source, FkWarp warp,
    const double to_source[9], GError **error)
{
  static const double to_corners[9] = { 1, 0, 0.5, 0, 1, 0.5, 0, 0, 1 };
  static const double to_centres[9] = { 1, 0, -0.5, 0, 1, -0.5, 0, 0, 1 };
  FkBorderKind border = (FkBorderKind) fk_call_get (call, "border")->integer;

  source = fk_geometry_drop_fields (context, fk_geometry_prepare (source));
  if (!fk_call_get_border (context, call, border, &source, &warp.border, error))
    return NULL;
  warp.filter = fk_call_get_warp_filter (call, source);
  warp.is_rough = warp.filter == FK_FILTER_BILINEAR &&
      !fk_geometry_weighs_by_alpha (context, source) &&
      fk_call_choose_warp_precision (context, call) == FK_PRECISION_ROUGH;

  FkStage *stage = fk_geometry_warp (context, source, warp);
  stage->picture.mapping.is_projective &= to_source != NULL;
  stage->picture.mapping.moves_live |= call->args[0].is_live;
  if (to_source) {
    fk_picture_move (&stage->picture, to_corners);
    fk_picture_move (&stage->picture, to_source);
    fk_picture_move (&stage->picture, to_centres);
    stage->picture.mapping.turns |= to_source[1] != 0 || to_source[3] != 0 ||
        to_source[0] * to_source[8] < 0 || to_source[4] * to_source[8] < 0;
  }
  return stage;
}

static FkValue combine_row (FkBuilder *b, const FkValue row[3], const FkValue at[2])
{
  return fk_ir_fma (b, at[FK_AXIS_X], row[0], fk_ir_fma (b, at[FK_AXIS_Y], row[1], row[2]));
}

typedef struct {
  FkScalar numbers[9];
  gboolean is_affine;
  gboolean needs_inverting; /* In IR, since it is live. */
} Projection;

/* The adjugate is the inverse but for a factor, which the division by the third row takes out. */
static void take_adjugate (FkBuilder *b, FkValue m[9])
{
  FkValue given[9];

  memcpy (given, m, sizeof given);
  for (guint i = 0; i < 9; i++) {
    const guint8 *at = fk_matrix_adjugate[i];
    FkValue first = fk_ir_mul (b, given[at[0]], given[at[1]]);
    m[i] = fk_ir_sub (b, first, fk_ir_mul (b, given[at[2]], given[at[3]]));
  }
}

static void locate_projected (FkLowering *lowering, gconstpointer data, FkValue at[2])
{
  const Projection *self = data;
  FkBuilder *b = lowering->b;
  const FkValue given[] = { at[0], at[1] };
  FkValue m[9];

  for (guint i = 0; i < 9; i++)
    m[i] = fk_scalar_lower (lowering, &self->numbers[i]);
  if (self->needs_inverting)
    take_adjugate (b, m);
  for (guint i = 0; self->is_affine && i < 6; i++)
    m[i] = fk_ir_div (b, m[i], m[8]);

  FkValue depth = self->is_affine ? fk_ir_float (b, 1) : combine_row (b, &m[6], given);
  for (gsize axis = 0; axis < 2; axis++)
    at[axis] = fk_ir_div (b, combine_row (b, &m[3 * axis], given), depth);
}

static gboolean check_warp (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *matrix = fk_call_get (call, "matrix");

  if ((matrix->leaves->len != 6 && matrix->leaves->len != 9) ||
      (matrix->rows && matrix->leaves->len != 3 * matrix->rows)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the matrix has %u number%s; give 2 or 3 rows of 3, each number constant or live",
        matrix->leaves->len, matrix->leaves->len == 1 ? "" : "s");
  }
  if (fk_call_get (call, "size")->is_given)
    traits->sizing = FK_SIZING_DERIVED;
  traits->deinterlaces = TRUE;
  return TRUE;
}

static FkStage *apply_warp (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *matrix = fk_call_get (call, "matrix"), *size = fk_call_get (call, "size");
  const gint32 *sides = size->is_given ? size->size : source->picture.size;
  Projection *self = fk_graph_alloc (context->graph, sizeof *self);
  gboolean is_inverse = fk_call_get (call, "inverse")->integer;
  double m[9];

  self->numbers[8].value = 1;
  memcpy (
      self->numbers, fk_arg_get_numbers (context, matrix), matrix->leaves->len * sizeof (FkScalar));
  self->is_affine = matrix->leaves->len == 6;
  self->needs_inverting = matrix->is_live && !is_inverse;
  context->controls.has_live_geometry |= matrix->is_live;

  for (guint i = 0; i < 9; i++)
    m[i] = self->numbers[i].value;
  gboolean has_inverse = is_inverse || fk_matrix_invert (m, m);
  if (!has_inverse && !matrix->is_live)
    return fk_refuse (error,
        "the matrix has no inverse, so it flattens the picture to a line; check its numbers");
  for (guint i = 0; !matrix->is_live && i < (self->is_affine ? 6 : 9); i++)
    self->numbers[i].value = m[i];

  const FkWarp warp = { locate_projected, self, 20, { sides[0], sides[1] } };
  return fk_apply_warp (context, call, source, warp, has_inverse ? m : NULL, error);
}

typedef struct {
  FkScalar degrees;
  double centre[2];
} Rotation;

/* Whole quarter turns are taken out first, so that those are exact at any size of angle. */
static void get_sine_and_cosine (FkBuilder *b, FkValue degrees, FkValue *sine, FkValue *cosine)
{
  FkValue quarters = fk_ir_round (b, fk_ir_div (b, degrees, fk_ir_float (b, 90)));
  FkValue rest = fk_ir_fma (b, quarters, fk_ir_float (b, -90), degrees);
  FkValue radians = fk_ir_scale (b, rest, G_PI / 180), turns = fk_ir_to_int (b, quarters);
  FkValue s = fk_ir_sin (b, radians), c = fk_ir_cos (b, radians);
  FkValue one = fk_ir_int (b, 1), plus = fk_ir_float (b, 1), minus = fk_ir_float (b, -1);
  FkValue is_odd = fk_ir_ieq (b, fk_ir_field (b, turns, 0, 1), one);
  FkValue sign = fk_ir_select (b, fk_ir_ieq (b, fk_ir_field (b, turns, 1, 1), one), minus, plus);

  *sine = fk_ir_mul (b, fk_ir_select (b, is_odd, c, s), sign);
  *cosine = fk_ir_mul (b, fk_ir_select (b, is_odd, fk_ir_mul (b, s, minus), c), sign);
}

static void locate_rotated (FkLowering *lowering, gconstpointer data, FkValue at[2])
{
  const Rotation *self = data;
  FkBuilder *b = lowering->b;
  FkValue sine, cosine, centre[2], from_centre[2];

  get_sine_and_cosine (b, fk_scalar_lower (lowering, &self->degrees), &sine, &cosine);
  for (guint axis = 0; axis < 2; axis++) {
    centre[axis] = fk_size_get_float (lowering, &self->centre[axis]);
    from_centre[axis] = fk_ir_sub (b, at[axis], centre[axis]);
  }
  const FkValue rows[2][3] = { { cosine, sine, centre[0] },
    { fk_ir_mul (b, sine, fk_ir_float (b, -1)), cosine, centre[1] } };
  for (guint axis = 0; axis < 2; axis++)
    at[axis] = combine_row (b, rows[axis], from_centre);
}

/* Returns: the quarter turns of a constant multiple of 90 degrees, from 0 to 3; else -1 */
static gint32 count_quarters (const FkCall *call)
{
  const FkArg *degrees = fk_call_get (call, "degrees");
  return degrees->is_live || fmod (degrees->number, 90) != 0
      ? -1
      : (gint32) fmod (degrees->number / 90, 4) & 3;
}

static gboolean check_rotate (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->deinterlaces |= count_quarters (call) % 2 != 0;
  return count_quarters (call) % 2 != 1 || fk_geometry_check (call, traits, error);
}

static FkStage *apply_rotate (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *degrees = fk_call_get (call, "degrees");
  const gint32 *size = source->picture.size;
  gint32 quarters = count_quarters (call);

  if (quarters % 2 == 1)
    source = fk_geometry_drop_fields (context, source);
  if (quarters >= 0)
    return fk_stage_orient (
        source, (FkTurn){ quarters & 1, { quarters == 1 || quarters == 2, quarters >= 2 } }, TRUE);

  Rotation *self = fk_graph_alloc (context->graph, sizeof *self);
  *self = (Rotation){ *fk_arg_get_numbers (context, degrees),
    { (size[0] - 1) / 2.0, (size[1] - 1) / 2.0 } };
  self->degrees.value = fmod (self->degrees.value, 360);
  context->controls.has_live_geometry |= degrees->is_live;

  /* These serve the result's geometry, and no pixel. */
  double s = sin (self->degrees.value * G_PI / 180), c = cos (self->degrees.value * G_PI / 180);
  double x = self->centre[0], y = self->centre[1];
  const double m[9] = { c, s, x - c * x - s * y, -s, c, y + s * x - c * y, 0, 0, 1 };
  FkStage *stage = fk_apply_warp (
      context, call, source, (FkWarp){ locate_rotated, self, 20, { size[0], size[1] } }, m, error);
  if (stage)
    stage->picture.mapping.turns = TRUE;
  return stage;
}

const FkOp fk_warp_ops[] = {
  { { "rotate", "Turn clockwise: exactly by constant multiples of 90, else about the centre",
        "rotate:30" },
      FK_PARAMS ({ "degrees", FK_PARAM_NUMBER, FK_PARAM_REQUIRED }, FK_SAMPLING_PARAMS),
      check_rotate, apply_rotate, .takes_layers = TRUE,
      .effects = FK_EFFECT_RESAMPLES | FK_EFFECT_STABLE },
  { { "warp", "Move by a 2x3 or 3x3 matrix, as OpenCV's warpAffine and warpPerspective do",
        "warp:(0.9,0.3,-6, -0.1,1,4),border=reflect" },
      FK_PARAMS ({ "matrix", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST },
          { "size", FK_PARAM_SIZE }, { "inverse", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "false" },
          FK_SAMPLING_PARAMS),
      check_warp, apply_warp, .takes_layers = TRUE,
      .effects = FK_EFFECT_RESAMPLES | FK_EFFECT_STABLE },
  { { NULL } },
};
