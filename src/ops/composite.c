/* The two ops that change alpha: overlay and chromakey.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "ops/loaded.h"
#include "ops/numbers.h"
#include "ops/outcome.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/light.h"
#include "stage/overlay.h"
#include "stage/scratch.h"
#include "stage/yuv.h"

/* FFmpeg's: a smaller blend is a hard edge. */
#define LEAST_BLEND 0.0001

typedef struct {
  const FkLoaded *loaded;
  FkScalar opacity;
} Overlay;

static FkPixel sample_overlay (
    FkLowering *lowering, gconstpointer data, const FkPicture *picture, const FkValue at[2])
{
  const Overlay *self = data;
  double white = picture->white;
  const FkImage *image = self->loaded->image;
  FkBuilder *b = lowering->b;

  FkPixel stored = fk_loaded_read_pixel (lowering, self->loaded, image, at[0], at[1]), pixel;
  for (guint c = 0; c < 3; c++)
    pixel.v[c] = fk_ir_scale (b, stored.v[image->channels >= 3 ? c : 0], white / image->white);
  fk_picture_adopt_srgb (b, picture, pixel.v);
  pixel.v[FK_ALPHA] = fk_ir_clamp (b, fk_scalar_lower (lowering, &self->opacity), 0, 1);
  if (image->channels % 2 == 0) {
    FkValue alpha = fk_ir_scale (b, stored.v[image->channels - 1], 1.0 / image->white);
    pixel.v[FK_ALPHA] = fk_ir_mul (b, alpha, pixel.v[FK_ALPHA]);
  }
  return pixel;
}

static gpointer load_overlay (const FkCall *call, GError **error)
{
  FkLoaded *loaded = fk_load_image (call, error);
  if (!loaded || loaded->header.white)
    return loaded;
  fk_unload (loaded);
  return fk_fail_null (error, FK_ERROR_FILE,
      "\"%s\" is a .npy file, whose numbers have no scale; give a PNG", call->args[0].path);
}

static FkStage *apply_overlay (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Overlay *self = fk_graph_alloc (context->graph, sizeof *self);

  if (!fk_loaded_finish (call->data, error))
    return NULL;
  self->loaded = call->data;
  FkPlacedImage placed = { sample_overlay, self,
    { (gint32) self->loaded->image->width, (gint32) self->loaded->image->height } };
  placed.corner[FK_AXIS_X] = *fk_arg_get_numbers (context, fk_call_get (call, "x"));
  placed.corner[FK_AXIS_Y] = *fk_arg_get_numbers (context, fk_call_get (call, "y"));
  self->opacity = *fk_arg_get_numbers (context, fk_call_get (call, "opacity"));
  source = fk_context_choose_space (context, source);
  if (source->picture.space != FK_SPACE_YUV) {
    source = self->loaded->image->channels >= 3 ? fk_stage_to_colour (source)
                                                : fk_stage_to_gray_or_colour (source);
  }
  return fk_stage_overlay (source, &placed);
}

typedef struct {
  const FkScalar *key, *similarity, *blend;
} Chromakey;

/* Returns: the distance in BT.601's chroma, as a share of the diagonal of its square */
static FkValue measure_distance (FkLowering *lowering, const FkMap *map, const FkPixel *pixel)
{
  const Chromakey *self = map->data;
  FkBuilder *b = lowering->b;
  double rows[3][3], unit = 1 / (G_SQRT2 * map->stage.picture.white);
  FkValue offset[3], square = fk_ir_float (b, 0);

  fk_matrix_get_rows (FK_MATRIX_BT601, rows);
  for (guint c = 0; c < 3; c++)
    offset[c] = fk_ir_sub (b, pixel->v[c], fk_scalar_lower (lowering, &self->key[c]));
  FkValue red = fk_ir_sub (b, offset[0], offset[1]), blue = fk_ir_sub (b, offset[2], offset[1]);
  for (guint row = 1; row < 3; row++) {
    FkValue chroma = fk_ir_mul (b, red, fk_ir_float (b, rows[row][0] * unit));
    chroma = fk_ir_fma (b, blue, fk_ir_float (b, rows[row][2] * unit), chroma);
    square = fk_ir_fma (b, chroma, chroma, square);
  }
  return fk_ir_sqrt (b, square);
}

static void lower_chromakey (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Chromakey *self = map->data;
  FkBuilder *b = lowering->b;
  FkValue zero = fk_ir_float (b, 0), one = fk_ir_float (b, 1);
  FkValue width = fk_scalar_lower (lowering, self->blend);
  FkValue excess = fk_ir_sub (
      b, measure_distance (lowering, map, pixel), fk_scalar_lower (lowering, self->similarity));

  FkValue soft = fk_ir_clamp (b, fk_ir_mul (b, excess, fk_ir_div (b, one, width)), 0, 1);
  FkValue hard = fk_ir_select (b, fk_ir_lt (b, zero, excess), one, zero);
  FkValue kept = fk_ir_select (b, fk_ir_lt (b, fk_ir_float (b, LEAST_BLEND), width), soft, hard);
  pixel->v[FK_ALPHA] = fk_ir_mul (b, pixel->v[FK_ALPHA], kept);
}

static gboolean check_chromakey (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *key = fk_call_get (call, "color");

  if (key->leaves->len == 3 || (key->leaves->len == 1 && key->is_live))
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "the color needs 3 numbers, not %u; write it in brackets, as in (0,255,0)", key->leaves->len);
}

/* A picture that stays in YUV takes only its alpha from the keyed one, which is in RGB. */
typedef struct {
  FkStage stage;
  FkStage *keyed;
} KeyedYuv;

static FkPixel sample_keyed (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);

  if (group == FK_GROUP_MAIN) {
    pixel.v[FK_ALPHA] =
        fk_stage_sample (lowering, ((const KeyedYuv *) stage)->keyed, group, point).v[FK_ALPHA];
  }
  return pixel;
}

static FkStage *convert_keyed (FkStage *stage, const FkGrid *grid);

static FkStage *take_alpha (FkStage *source, FkStage *keyed)
{
  keyed = fk_stage_share (keyed, 1, 1);

  KeyedYuv *self = fk_stage_new (source, sizeof *self, sample_keyed, keyed->work.cost);
  self->keyed = keyed;
  self->stage.convert = convert_keyed;
  self->stage.work.slots += keyed->work.slots;
  for (FkAxis axis = 0; axis < 2; axis++)
    self->stage.work.period[axis] = fk_lcm (source->work.period[axis], keyed->work.period[axis]);
  self->stage.picture.has_alpha = self->stage.picture.made_alpha = TRUE;
  self->stage.picture.alpha_white = keyed->picture.alpha_white;
  return &self->stage;
}

static FkStage *convert_keyed (FkStage *stage, const FkGrid *grid)
{
  FkStage *keyed = ((const KeyedYuv *) stage)->keyed;
  return grid ? take_alpha (fk_stage_regrid (stage->source, grid), keyed) : keyed;
}

static FkStage *apply_chromakey (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Chromakey *self = fk_graph_alloc (context->graph, sizeof *self);

  self->key = fk_arg_get_channels (context, fk_call_get (call, "color"), 3, NULL);
  self->similarity = fk_arg_get_numbers (context, fk_call_get (call, "similarity"));
  self->blend = fk_arg_get_numbers (context, fk_call_get (call, "blend"));
  source = fk_context_choose_space (context, source);
  FkStage *keyed =
      fk_stage_map (fk_stage_with_alpha (fk_stage_to_colour (source)), lower_chromakey, self, 20);
  keyed->picture.made_alpha = TRUE;
  return source->picture.space == FK_SPACE_YUV ? take_alpha (source, keyed) : keyed;
}

const FkOp fk_composite_ops[] = {
  { { "overlay", "Blend a PNG over the picture, with its top left corner at x, y",
        "overlay:'pipelines/data/logo.png',x=8,y=8,opacity=0.8" },
      FK_PARAMS ({ "file", FK_PARAM_FILE, FK_PARAM_REQUIRED },
          { "x", FK_PARAM_NUMBER, .fallback = "0" }, { "y", FK_PARAM_NUMBER, .fallback = "0" },
          { "opacity", FK_PARAM_NUMBER, .fallback = "1", .most = 1 }),
      .apply = apply_overlay, .load = load_overlay, .unload = fk_unload,
      .effects = FK_EFFECT_KEEPS | FK_EFFECT_PATCHES | FK_EFFECT_STABLE },
  { { "chromakey", "Make pixels transparent whose chroma is near a colour's",
        "chromakey:(0,255,0),similarity=0.2,blend=0.1" },
      FK_PARAMS ({ "color", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED },
          { "similarity", FK_PARAM_NUMBER, .fallback = "0.01", .most = 1 },
          { "blend", FK_PARAM_NUMBER, .fallback = "0", .most = 1 }),
      check_chromakey, apply_chromakey, .effects = FK_EFFECT_KEEPS | FK_EFFECT_PATCHES },
  { { NULL } },
};
