/* The passes that each library takes, their order, and how each of them rounds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/library-resize.h"

#include <float.h>
#include <math.h>

#include "stage/channels.h"
#include "stage/library-pass.h"
#include "stage/sizes.h"

#define LEAST_IPP_SIDE 4

static void round_to_bytes (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&map->stage.picture, FK_GROUP_MAIN))
    pixel->v[c] = fk_ir_to_float (lowering->b, fk_ir_to_unsigned (lowering->b, pixel->v[c], 8));
}

static void premultiply (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue product = fk_ir_to_int (b, fk_ir_mul (b, pixel->v[c], pixel->v[FK_ALPHA]));
    pixel->v[c] = fk_ir_to_float (b, fk_ir_floor_div (b, fk_ir_affine (b, product, 1, 127), 255));
  }
}

/* The quotient of two such small whole numbers never rounds up to a whole one. */
static void unpremultiply (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue alpha = pixel->v[FK_ALPHA], white = fk_ir_float (b, G_MAXUINT8);

  alpha = fk_ir_select (b, fk_ir_eq (b, alpha, fk_ir_float (b, 0)), white, alpha);
  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue quotient = fk_ir_div (b, fk_ir_mul (b, pixel->v[c], white), alpha);
    pixel->v[c] = fk_ir_min (b, fk_ir_floor (b, quotient), white);
  }
}

static gboolean goes_down_first (FkLibrary library, const gint32 in[2], const gint32 out[2])
{
  gint32 fewer_rows = in[FK_AXIS_Y] - out[FK_AXIS_Y];

  if (library == FK_LIBRARY_PILLOW)
    return fewer_rows > 0 && fewer_rows > 2 * (in[FK_AXIS_X] - out[FK_AXIS_X]);
  return library == FK_LIBRARY_PILLOW_12 && fewer_rows > 0 && in[FK_AXIS_Y] > 100 * in[FK_AXIS_X];
}

/* This fails for some whole ratios, such as 49, in OpenCV too. */
static gboolean has_whole_ratio (gint32 in, gint32 out)
{
  double scale = 1 / ((double) out / in);
  return fabs (scale - nearbyint (scale)) < DBL_EPSILON;
}

static gboolean halves (const gint32 in[2], const gint32 out[2])
{
  return in[0] == 2 * out[0] && in[1] == 2 * out[1];
}

static FkWeights choose_opencv_weights (
    FkWeights weights, const FkPicture *picture, const gint32 out[2])
{
  const gint32 *in = picture->size;
  gboolean has_two_channels = picture->channels == 2;

  if (weights == FK_WEIGHTS_IPP_CUBIC && (MIN (in[0], in[1]) < LEAST_IPP_SIDE || has_two_channels))
    return FK_WEIGHTS_OPENCV_CUBIC;
  /* It halves by `area`, which for other counts of channels gives the same. */
  if (weights == FK_WEIGHTS_OPENCV_LINEAR && has_two_channels && halves (in, out))
    return FK_WEIGHTS_OPENCV_AREA_WHOLE;
  if (weights != FK_WEIGHTS_OPENCV_AREA)
    return weights;
  if (out[0] > in[0] || out[1] > in[1] || (halves (in, out) && !has_two_channels))
    return FK_WEIGHTS_OPENCV_AREA_LINEAR;
  return has_whole_ratio (in[0], out[0]) && has_whole_ratio (in[1], out[1])
      ? FK_WEIGHTS_OPENCV_AREA_WHOLE
      : weights;
}

/* Pillow and PyTorch round to bytes after either pass, and OpenCV only after the one along y. */
static FkArithmetic choose_arithmetic (
    FkLibrary library, FkWeights weights, FkAxis axis, const gint32 in[2], const gint32 out[2])
{
  static const FkArithmetic opencv[][2] = {
    [FK_WEIGHTS_OPENCV_LINEAR] = { { FK_SUM_BYTES, FK_FINISH_DROP_BITS, 4 },
        { FK_SUM_HIGH_HALVES, FK_FINISH_ROUND_BITS, 2 } },
    [FK_WEIGHTS_OPENCV_AREA_LINEAR] = { { FK_SUM_BYTES, FK_FINISH_DROP_BITS, 4 },
        { FK_SUM_HIGH_HALVES, FK_FINISH_ROUND_BITS, 2 } },
    [FK_WEIGHTS_OPENCV_LINEAR_EXACT] = { { FK_SUM_BYTES, FK_FINISH_DROP_BITS, 0 },
        { FK_SUM_INTEGERS, FK_FINISH_ROUND_BITS, 16 } },
    [FK_WEIGHTS_OPENCV_CUBIC] = { { FK_SUM_BYTES }, { FK_SUM_INTEGERS, FK_FINISH_ROUND_BITS, 22 } },
    [FK_WEIGHTS_OPENCV_LANCZOS] = { { FK_SUM_BYTES },
        { FK_SUM_INTEGERS, FK_FINISH_ROUND_BITS, 22 } },
    [FK_WEIGHTS_OPENCV_AREA_WHOLE] = { { FK_SUM_BYTES }, { FK_SUM_INTEGERS, FK_FINISH_SCALE } },
    [FK_WEIGHTS_OPENCV_AREA] = { { FK_SUM_PRODUCTS }, { FK_SUM_PRODUCTS, FK_FINISH_SCALE } },
    [FK_WEIGHTS_IPP_CUBIC] = { { FK_SUM_FUSED }, { FK_SUM_FUSED_PAIRS, FK_FINISH_SCALE } },
  };

  if (fk_weights_count_fixed_taps (weights) == 1)
    return (FkArithmetic){ FK_SUM_NONE };
  if (library == FK_LIBRARY_TORCH)
    return (FkArithmetic){ FK_SUM_BYTES, FK_FINISH_ROUND_OWN };
  if (library != FK_LIBRARY_OPENCV)
    return (FkArithmetic){ FK_SUM_WIDE_BYTES, FK_FINISH_ROUND_BITS, 22 };

  FkArithmetic arithmetic = opencv[weights][axis];
  gint32 area = weights == FK_WEIGHTS_OPENCV_AREA_WHOLE ? in[0] / out[0] * (in[1] / out[1]) : 1;
  arithmetic.scale = 1.0f / (float) area;
  return arithmetic;
}

static FkStage *take_passes (
    FkStage *source, const gint32 size[2], FkLibrary library, FkWeights weights)
{
  const gint32 *in = source->picture.size;
  gboolean picks = fk_weights_count_fixed_taps (weights) == 1;
  FkAxis first = !picks && goes_down_first (library, in, size) ? FK_AXIS_Y : FK_AXIS_X;
  /* A pass that keeps the size keeps the bytes too, so a general kernel need not leave it out. */
  gboolean may_skip = !fk_graph_is_general (source->graph) &&
      (library != FK_LIBRARY_OPENCV || (in[0] == size[0] && in[1] == size[1]));
  FkStage *stage = source;

  for (guint i = 0; i < 2; i++) {
    FkAxis axis = first ^ i;
    const FkLibraryFilter filter = { weights, in[axis], size[axis], library == FK_LIBRARY_TORCH,
      axis == FK_AXIS_X };
    const FkArithmetic arithmetic = choose_arithmetic (library, weights, axis, in, size);
    if (!may_skip || in[axis] != size[axis])
      stage = fk_stage_library_pass (stage, &filter, &arithmetic);
  }
  return stage;
}

FkStage *fk_stage_resize_like (FkStage *source, const gint32 size[2], FkLibrary library,
    FkWeights weights, gboolean premultiplies)
{
  const gint32 *in = source->picture.size;
  const double to_previous[9] = { (double) in[0] / size[0], 0, 0, 0, (double) in[1] / size[1], 0, 0,
    0, 1 };
  FkStage *stage = source;

  if (library == FK_LIBRARY_OPENCV)
    weights = choose_opencv_weights (weights, &source->picture, size);
  if (fk_weights_count_fixed_taps (weights) != 1)
    stage = fk_stage_map (
        stage->picture.has_alpha ? fk_stage_with_alpha (stage) : stage, round_to_bytes, NULL, 0);
  premultiplies &= in[0] != size[0] || in[1] != size[1];
  if (premultiplies)
    stage = fk_stage_map (stage, premultiply, NULL, 12);
  stage = take_passes (stage, size, library, weights);
  stage = premultiplies ? fk_stage_map (stage, unpremultiply, NULL, 24) : fk_stage_settle (stage);

  stage->picture.values.has_void_colours |= premultiplies;
  fk_picture_move (&stage->picture, to_previous);
  fk_picture_stretch (&stage->picture, (gint64) in[0] * size[1], (gint64) in[1] * size[0]);
  return stage;
}
