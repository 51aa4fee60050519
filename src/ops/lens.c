/* The ops undistort and fisheye, which are OpenCV's lens models. Each is written as IR for the
 * pixels, and in double precision for regions and points.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/curve.h"
#include "ir/math.h"
#include "ops/geometry.h"
#include "ops/table.h"
#include "ops/warp.h"
#include "stage/mapping.h"
#include "stage/sizes.h"

/* Both models list fx, fy, cx and cy first. The pinhole's coefficients are in OpenCV's order. */
enum {
  FOCAL,
  CENTRE = 2,
  RADIAL = 4,
  TANGENTIAL = 6,
  RADIAL_3 = 8,
  DENOMINATOR,
  PRISM = 12,
  TILT = 16,
  MAX_NUMBERS = 18
};

/* The curve of a fisheye reaches to 75 degrees off the axis. Its 32 cubics are as close as floats.
 */
#define CURVE_TOP 15
#define CURVE_OCTAVE_BITS 2
#define CURVE_SEGMENT_BITS 5

/* A lens is probed at so many points along each side of a picture. */
#define PROBES 17

typedef struct Lens Lens;

typedef struct {
  /* This takes a position that counts from the centre to the one in the source. */
  void (*lower) (FkLowering *lowering, Lens *lens, const FkValue *numbers, FkValue at[2]);
  FkBendFunc *bend;
} Model;

struct Lens {
  const Model *model;
  FkScalar numbers[MAX_NUMBERS];
  gboolean has_scales;
  FkTable scales; /* A fisheye's scale is a curve in the square of a ray's length. */
};

/* Returns: whether any of the numbers from @first to before @end may be other than zero */
static gboolean has_terms (const Lens *lens, guint first, guint end)
{
  for (guint i = first; i < end; i++)
    if (lens->numbers[i].lower || lens->numbers[i].value != 0)
      return TRUE;
  return FALSE;
}

/* A ray is a position on the plane at a depth of 1. */
static void lower_ray (FkBuilder *b, const FkValue *k, const FkValue at[2], FkValue ray[2])
{
  for (guint axis = 0; axis < 2; axis++)
    ray[axis] = fk_ir_mul (b, at[axis], fk_ir_div (b, fk_ir_float (b, 1), k[FOCAL + axis]));
}

static FkValue square_length (FkBuilder *b, const FkValue ray[2])
{
  return fk_ir_fma (b, ray[0], ray[0], fk_ir_mul (b, ray[1], ray[1]));
}

/* Returns: 1 + k[0] x + k[1] x^2 and so on */
static FkValue evaluate_series (FkBuilder *b, const FkValue *k, guint count, FkValue x)
{
  FkValue sum = k[count - 1];
  for (guint i = count - 1; i-- > 0;)
    sum = fk_ir_fma (b, sum, x, k[i]);
  return fk_ir_fma (b, sum, x, fk_ir_float (b, 1));
}

/* Projects the ray onto a sensor that is turned by angles[0] about x and by angles[1] about y. */
static void lower_tilt (FkBuilder *b, const FkValue angles[2], FkValue ray[2])
{
  FkValue sin_x = fk_ir_sin (b, angles[0]), cos_x = fk_ir_cos (b, angles[0]);
  FkValue sin_y = fk_ir_sin (b, angles[1]), cos_y = fk_ir_cos (b, angles[1]);
  FkValue minus_sin_x = fk_ir_scale (b, sin_x, -1);
  FkValue level = fk_ir_mul (b, cos_y, fk_ir_fma (b, ray[1], minus_sin_x, cos_x));
  FkValue depth = fk_ir_fma (b, ray[0], sin_y, level);
  FkValue shear = fk_ir_mul (b, ray[0], fk_ir_mul (b, minus_sin_x, sin_y));

  ray[1] = fk_ir_div (b, fk_ir_fma (b, ray[1], cos_y, shear), depth);
  ray[0] = fk_ir_div (b, fk_ir_mul (b, ray[0], cos_x), depth);
}

static void lower_pinhole (FkLowering *lowering, Lens *lens, const FkValue *k, FkValue at[2])
{
  FkBuilder *b = lowering->b;
  FkValue ray[2];

  lower_ray (b, k, at, ray);
  FkValue square = square_length (b, ray);
  FkValue radial =
      evaluate_series (b, (const FkValue[]){ k[RADIAL], k[RADIAL + 1], k[RADIAL_3] }, 3, square);
  FkValue two = fk_ir_float (b, 2), cross = fk_ir_mul (b, fk_ir_mul (b, ray[0], ray[1]), two);

  if (has_terms (lens, DENOMINATOR, PRISM))
    radial = fk_ir_div (b, radial, evaluate_series (b, &k[DENOMINATOR], 3, square));
  for (guint axis = 0; axis < 2; axis++) {
    FkValue along = fk_ir_fma (b, fk_ir_mul (b, ray[axis], two), ray[axis], square);
    FkValue shift =
        fk_ir_fma (b, k[TANGENTIAL + 1 - axis], along, fk_ir_mul (b, k[TANGENTIAL + axis], cross));
    if (has_terms (lens, PRISM, TILT)) {
      FkValue prism = fk_ir_fma (b, k[PRISM + 2 * axis + 1], square, k[PRISM + 2 * axis]);
      shift = fk_ir_fma (b, prism, square, shift);
    }
    ray[axis] = fk_ir_fma (b, ray[axis], radial, shift);
  }
  if (has_terms (lens, TILT, MAX_NUMBERS))
    lower_tilt (b, &k[TILT], ray);
  for (guint axis = 0; axis < 2; axis++)
    at[axis] = fk_ir_fma (b, ray[axis], k[FOCAL + axis], k[CENTRE + axis]);
}

static void find_ray (const double *k, const double at[2], double ray[2])
{
  for (guint axis = 0; axis < 2; axis++)
    ray[axis] = (at[axis] - k[CENTRE + axis]) / k[FOCAL + axis];
}

static void find_position (const double *k, const double ray[2], double scale, double at[2])
{
  for (guint axis = 0; axis < 2; axis++)
    at[axis] = ray[axis] * scale * k[FOCAL + axis] + k[CENTRE + axis];
}

static void bend_pinhole (const double *k, double at[2])
{
  double ray[2];
  find_ray (k, at, ray);
  double square = ray[0] * ray[0] + ray[1] * ray[1], cross = 2 * ray[0] * ray[1];
  double radial = (1 + square * (k[RADIAL] + square * (k[RADIAL + 1] + square * k[RADIAL_3]))) /
      (1 + square * (k[DENOMINATOR] + square * (k[DENOMINATOR + 1] + square * k[DENOMINATOR + 2])));

  for (guint axis = 0; axis < 2; axis++) {
    ray[axis] = ray[axis] * radial + k[TANGENTIAL + axis] * cross +
        k[TANGENTIAL + 1 - axis] * (square + 2 * ray[axis] * ray[axis]) +
        square * (k[PRISM + 2 * axis] + square * k[PRISM + 2 * axis + 1]);
  }
  double sin_x = sin (k[TILT]), cos_x = cos (k[TILT]);
  double sin_y = sin (k[TILT + 1]), cos_y = cos (k[TILT + 1]);
  double depth = ray[0] * sin_y + cos_y * (cos_x - ray[1] * sin_x);
  const double tilted[] = { ray[0] * cos_x, ray[1] * cos_y - ray[0] * sin_x * sin_y };
  find_position (k, tilted, 1 / depth, at);
}

static void lower_numbers (FkLowering *lowering, const Lens *lens, FkValue numbers[MAX_NUMBERS])
{
  for (guint i = 0; i < MAX_NUMBERS; i++)
    numbers[i] = fk_scalar_lower (lowering, &lens->numbers[i]);
}

/* Returns: the factor by which a fisheye lengthens a ray that has this @square */
static FkValue compute_scale (FkBuilder *b, const FkValue *k, FkValue square)
{
  FkValue inverse = fk_ir_inverse_sqrt (b, square);
  FkValue angle = fk_ir_atan_with_inverse (b, fk_ir_mul (b, square, inverse), inverse);
  FkValue bent =
      fk_ir_mul (b, angle, evaluate_series (b, &k[RADIAL], 4, fk_ir_mul (b, angle, angle)));

  return fk_ir_mul (b, bent, inverse);
}

typedef struct {
  const FkLowering *lowering;
  const Lens *lens;
} Fit;

static FkValue compute_scale_in_table (FkBuilder *b, FkValue square, gconstpointer data)
{
  const Fit *fit = data;
  FkLowering inner = *fit->lowering;
  FkValue numbers[MAX_NUMBERS];

  inner.b = b;
  inner.samples = NULL;
  lower_numbers (&inner, fit->lens, numbers);
  return compute_scale (b, numbers, square);
}

static void lower_fisheye (FkLowering *lowering, Lens *lens, const FkValue *k, FkValue at[2])
{
  FkBuilder *b = lowering->b;
  const FkCurve curve = { CURVE_TOP, CURVE_OCTAVE_BITS, CURVE_SEGMENT_BITS };
  FkValue square = fk_ir_float (b, -0.0);
  FkCurveProduct sides[2];

  if (!lens->has_scales) {
    lens->scales = fk_curve_tabulate (
        &curve, lowering->tables, compute_scale_in_table, &(Fit){ lowering, lens });
  }
  lens->has_scales = TRUE;
  for (guint axis = 0; axis < 2; axis++) {
    FkValue focal = k[FOCAL + axis];
    sides[axis] = (FkCurveProduct){ fk_ir_mul (b, at[axis], at[axis]),
      fk_ir_div (b, fk_ir_float (b, 1), fk_ir_mul (b, focal, focal)) };
    square = fk_ir_fma (b, sides[axis].x, sides[axis].weight, square);
  }
  FkValue scale = fk_ir_merge (b, fk_ir_not (b, fk_curve_covers (b, &curve, square)),
      compute_scale (b, k, square), fk_curve_read_table (b, &lens->scales, &curve, sides, 2));
  for (guint axis = 0; axis < 2; axis++)
    at[axis] = fk_ir_fma (b, at[axis], scale, k[CENTRE + axis]);
}

static void bend_fisheye (const double *k, double at[2])
{
  double ray[2];
  find_ray (k, at, ray);
  double radius = sqrt (ray[0] * ray[0] + ray[1] * ray[1]), angle = atan (radius), series = 0;

  for (guint i = 4; i-- > 0;)
    series = (series + k[RADIAL + i]) * angle * angle;
  find_position (k, ray, radius > 0 ? angle * (1 + series) / radius : 1, at);
}

/* A pixel's position is an exact sum with a constant, which can often take the centre in. */
static FkValue count_from_centre (FkBuilder *b, FkValue at, FkValue centre)
{
  const FkInstruction sum = *fk_builder_get (b, at);
  float offset, middle;

  if (sum.op == FK_OP_FADD && fk_ir_get_float (b, sum.args[1], &offset) &&
      fk_ir_get_float (b, centre, &middle) && fabsf (middle) >= 1 &&
      offset - middle == (double) offset - middle)
    return fk_ir_add (b, sum.args[0], fk_ir_float (b, offset - middle));
  return fk_ir_sub (b, at, centre);
}

static void locate_through_lens (FkLowering *lowering, gconstpointer data, FkValue at[2])
{
  Lens *self = (Lens *) data;
  FkValue numbers[MAX_NUMBERS];

  lower_numbers (lowering, self, numbers);
  for (guint axis = 0; axis < 2; axis++)
    at[axis] = count_from_centre (lowering->b, at[axis], numbers[CENTRE + axis]);
  self->model->lower (lowering, self, numbers, at);
}

/* Between probes, a smooth lens strays from a line by an eighth of their second difference, and the
 * margin is eight times that. A denominator could have a pole there.
 * Returns: whether the lens with the constants @k shows only the inside of a picture of @size */
static gboolean stays_inside (const Lens *lens, const double *k, const gint32 size[2])
{
  double at[PROBES][PROBES][2], margin = 0, room = INFINITY;

  if (has_terms (lens, DENOMINATOR, PRISM) || has_terms (lens, TILT, MAX_NUMBERS) ||
      size[0] > PROBES * fabs (k[FOCAL]) / 3 || size[1] > PROBES * fabs (k[FOCAL + 1]) / 3)
    return FALSE;
  for (guint i = 0; i < PROBES * PROBES; i++) {
    guint x = i % PROBES, y = i / PROBES;
    double *here = at[y][x];

    here[0] = (size[0] - 1.0) * x / (PROBES - 1);
    here[1] = (size[1] - 1.0) * y / (PROBES - 1);
    lens->model->bend (k, here);
    for (guint axis = 0; axis < 2; axis++) {
      double across = x < 2 ? 0 : here[axis] - 2 * at[y][x - 1][axis] + at[y][x - 2][axis];
      double down = y < 2 ? 0 : here[axis] - 2 * at[y - 1][x][axis] + at[y - 2][x][axis];
      if (!isfinite (here[axis]))
        return FALSE;
      margin = fmax (margin, fabs (across) + fabs (down));
      room = fmin (room, fmin (here[axis], size[axis] - 1 - here[axis]));
    }
  }
  return room > margin + 1;
}

static FkStage *apply_lens (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  static const Model pinhole = { lower_pinhole, bend_pinhole };
  static const Model fisheye = { lower_fisheye, bend_fisheye };
  const gint32 *size = source->picture.size;
  Lens *self = fk_graph_alloc (context->graph, sizeof *self);
  double present[MAX_NUMBERS] = { 0 };
  gboolean is_live = FALSE;
  guint count = 0;

  self->model = fk_call_is (call, "fisheye") ? &fisheye : &pinhole;
  for (const FkArg *arg = call->args; arg < call->args + call->n_args; arg++) {
    if (arg->param->kind != FK_PARAM_NUMBER)
      continue;
    if (count < CENTRE && !arg->is_live && arg->number == 0)
      return fk_refuse (error, "\"%s\" is 0; give the focal length in pixels", arg->param->name);
    self->numbers[count] = *fk_arg_get_numbers (context, arg);
    present[count] = self->numbers[count].value;
    count++;
    is_live |= arg->is_live;
  }
  context->controls.has_live_geometry |= is_live;

  const FkWarp warp = { locate_through_lens, self,
    has_terms (self, DENOMINATOR, MAX_NUMBERS) ? 90 : 60, { size[0], size[1] },
    .stays_inside =
        !is_live && !fk_graph_is_general (context->graph) && stays_inside (self, present, size) };
  FkStage *stage = fk_apply_warp (context, call, source, warp, NULL, error);
  if (stage)
    fk_stage_note_lens (stage, self->model->bend, present, MAX_NUMBERS);
  return stage;
}

#define NEEDED(name)                                               \
  {                                                                \
    name, FK_PARAM_NUMBER, FK_PARAM_REQUIRED | FK_PARAM_CALIBRATED \
  }
#define OPTIONAL(name)                              \
  {                                                 \
    name, FK_PARAM_NUMBER, FK_PARAM_CALIBRATED, "0" \
  }
#define CAMERA_PARAMS \
  NEEDED ("fx"), NEEDED ("fy"), NEEDED ("cx"), NEEDED ("cy"), NEEDED ("k1"), OPTIONAL ("k2")

const FkOp fk_lens_ops[] = {
  { { "undistort", "Undo a lens's distortion, by OpenCV's pinhole model of up to 14 coefficients",
        "undistort:100,100,80,60,0.4" },
      FK_PARAMS (CAMERA_PARAMS, OPTIONAL ("p1"), OPTIONAL ("p2"), OPTIONAL ("k3"),
          FK_SAMPLING_PARAMS, OPTIONAL ("k4"), OPTIONAL ("k5"), OPTIONAL ("k6"), OPTIONAL ("s1"),
          OPTIONAL ("s2"), OPTIONAL ("s3"), OPTIONAL ("s4"), OPTIONAL ("taux"), OPTIONAL ("tauy")),
      fk_geometry_check_drops_fields, apply_lens, .takes_layers = TRUE,
      .effects = FK_EFFECT_RESAMPLES | FK_EFFECT_STABLE },
  { { "fisheye", "Undo a lens's distortion, by OpenCV's fisheye model",
        "fisheye:60,60,80,60,0.02" },
      FK_PARAMS (CAMERA_PARAMS, OPTIONAL ("k3"), OPTIONAL ("k4"), FK_SAMPLING_PARAMS),
      fk_geometry_check_drops_fields, apply_lens, .takes_layers = TRUE,
      .effects = FK_EFFECT_RESAMPLES | FK_EFFECT_STABLE },
  { { NULL } },
};
