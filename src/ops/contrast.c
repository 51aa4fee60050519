/* Ops that stretch contrast by the picture's own histogram: equalize, clahe and autocontrast.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/contrast.h"

#include "format/access.h"
#include "format/type.h"
#include "ops/numbers.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/equalize.h"
#include "stage/ranks.h"
#include "stage/scratch.h"

#define MOST_TILES 256
#define MOST_TILE_ROWS 65535 /* A GPU launches no more items. */

static guint count_input_bits (const FkShape *input, const FkCall *read)
{
  if (!input->format)
    return input->type == FK_TYPE_USHORT ? 16 : 8;
  return MAX (
      (guint) fk_call_get (read, "bits")->integer ?: fk_format_get_depth (input->format), 8);
}

static gboolean casts_to (const FkCall *call, FkType type)
{
  const FkArg *arg =
      fk_call_is (call, "read") || fk_call_is (call, "cvt") ? fk_call_get (call, "type") : NULL;
  return arg && arg->is_given && arg->type == type;
}

/* The picture has as many levels as the input, or the last op that states a depth, gives it. */
static FkLevels choose_levels (
    const FkContext *context, const FkCall *call, const FkPicture *picture)
{
  const FkShape *input = context->input;
  double gain = picture->values.gain > 0 ? picture->values.gain : 1, full = picture->white * gain;

  if (picture->white > G_MAXUINT8)
    return (FkLevels){ MIN (g_bit_storage ((gulong) MIN (picture->white, G_MAXUINT16)), 16), full };
  for (; call->previous; call = call->previous)
    if (casts_to (call, FK_TYPE_UCHAR) || fk_call_is (call, "window"))
      return (FkLevels){ 8, full };
  if (casts_to (call, FK_TYPE_UCHAR) || picture->values.is_tone_mapped)
    return (FkLevels){ 8, full };
  /* A tensor's numbers are read as they are, and those of 16 bits go far beyond the usual white. */
  if (input->type == FK_TYPE_USHORT && !input->format && !fk_call_get (call, "white")->is_given)
    full = G_MAXUINT16 * gain;
  return (FkLevels){ count_input_bits (input, call), full };
}

FkLevels fk_call_find_exact_levels (
    const FkContext *context, const FkCall *call, const FkStage *source)
{
  const FkShape *input = context->input;
  const FkPicture *picture = &source->picture;

  for (call = call->previous; call->previous; call = call->previous)
    if (!fk_call_is (call, "crop") && !fk_call_is (call, "flip") && !fk_call_is (call, "measure"))
      return (FkLevels){ 0 };
  if (picture->values.changes_colours || input->interlaced || casts_to (call, FK_TYPE_HALF))
    return (FkLevels){ 0 };
  if (!input->format && (input->type == FK_TYPE_UCHAR || input->type == FK_TYPE_USHORT) &&
      picture->channels == input->channels) {
    guint bits = 8 * fk_type_get_bytes (input->type);
    return (FkLevels){ bits, (1 << bits) - 1 };
  }
  if (!input->format || input->format->model != FK_MODEL_GRAY ||
      picture->colorimetry.range == FK_RANGE_LIMITED || casts_to (call, FK_TYPE_CHAR))
    return (FkLevels){ 0 };
  /* Whole numbers lie on the levels of a white of 255 or 65,535, and of no other. */
  guint bits = (guint) fk_call_get (call, "bits")->integer ?: fk_format_get_depth (input->format);
  gboolean is_rounded = fk_call_get (call, "type")->is_given && !casts_to (call, FK_TYPE_FLOAT);
  return is_rounded ? (FkLevels){ MAX (g_bit_storage ((gulong) picture->white), 8),
    MAX (picture->white, G_MAXUINT8) }
                    : (FkLevels){ bits < 8 ? 0 : bits, picture->white };
}

static FkStage *take_luma_or_colour (FkStage *source)
{
  return source->picture.space == FK_SPACE_YUV ? source : fk_stage_to_gray_or_colour (source);
}

static FkStage *apply_equalize (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  source = take_luma_or_colour (source);
  return fk_stage_equalize (source, choose_levels (context, call, &source->picture));
}

static gboolean check_clahe (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *tiles = fk_call_get (call, "tiles");

  if (MAX (tiles->size[0], tiles->size[1]) <= MOST_TILES)
    return TRUE;
  return fk_fail (error, FK_ERROR_LIMIT,
      "%s tiles are past the limit of %d along a side; give the number of tiles, such as 8x8, and "
      "not their size",
      tiles->text, MOST_TILES);
}

static FkStage *apply_clahe (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const gint32 *tiles = fk_call_get (call, "tiles")->size;

  if (source->picture.items * tiles[FK_AXIS_Y] > MOST_TILE_ROWS) {
    return fk_fail_null (error, FK_ERROR_LIMIT,
        "the batch has %d rows of tiles in all, past the limit of %d; use fewer tiles or items",
        source->picture.items * tiles[FK_AXIS_Y], MOST_TILE_ROWS);
  }
  source = take_luma_or_colour (source);
  return fk_stage_equalize_tiles (source, choose_levels (context, call, &source->picture),
      *fk_arg_get_numbers (context, fk_call_get (call, "clip")), tiles);
}

typedef struct {
  FkScalar cutoffs[2]; /* These are the percentages at the dark end and at the bright one. */
  FkLevels levels;
  guint channels;
  const FkRanks *ranks;
} Stretch;

static gboolean check_autocontrast (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *cutoff = fk_call_get (call, "cutoff");

  if (cutoff->leaves->len <= 2)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"cutoff\" has %u numbers; give one percentage for both ends, or one for each",
      cutoff->leaves->len);
}

static FkValue find_end (
    FkLowering *lowering, gconstpointer data, guint c, guint end, FkValue n_pixels)
{
  FkBuilder *b = lowering->b;
  FkValue cutoff = fk_scalar_lower (lowering, &((const Stretch *) data)->cutoffs[end]);
  FkValue hundredths = fk_ir_mul (b, fk_ir_to_float (b, n_pixels), fk_ir_clamp (b, cutoff, 0, 100));
  FkValue cut = fk_ir_to_int (b, fk_ir_floor (b, fk_ir_div (b, hundredths, fk_ir_float (b, 100))));

  return end == 0 ? cut : fk_ir_isub (b, fk_ir_affine (b, n_pixels, 1, -1), cut);
}

/* Pillow rounds down, and leaves a channel alone if the cuts leave it fewer than two levels. */
static void lower_stretch (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Stretch *self = map->data;
  FkBuilder *b = lowering->b;
  gint32 top = fk_levels_get_top (self->levels);

  for (guint c = 0; c < self->channels; c++) {
    FkValue low = fk_ranks_read (lowering, self->ranks, c, 0, point.at[FK_AXIS_ITEM]);
    FkValue high = fk_ranks_read (lowering, self->ranks, c, 1, point.at[FK_AXIS_ITEM]);
    FkValue is_spread = fk_ir_lt (b, low, high);
    FkValue span = fk_ir_select (b, is_spread, fk_ir_sub (b, high, low), fk_ir_float (b, top));
    FkValue unit = fk_ir_div (b, fk_ir_float (b, 1), span);
    FkValue level = fk_ir_to_float (b, fk_levels_find (b, self->levels, pixel->v[c]));
    /* The half keeps a product with the reciprocal from falling short of a whole quotient. */
    level = fk_ir_sub (b, level, fk_ir_select (b, is_spread, low, fk_ir_float (b, 0)));
    level = fk_ir_fma (b, level, fk_ir_float (b, top), fk_ir_float (b, 0.5));
    level = fk_ir_clamp (b, fk_ir_floor (b, fk_ir_mul (b, level, unit)), 0, top);
    pixel->v[c] = fk_levels_get_sample (b, self->levels, level);
  }
}

static FkStage *apply_autocontrast (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *cutoff = fk_call_get (call, "cutoff");
  const FkScalar *cutoffs = fk_arg_get_numbers (context, cutoff);
  Stretch *self = fk_graph_alloc (context->graph, sizeof *self);

  source = fk_stage_share_twice (fk_stage_to_gray_or_colour (source));
  *self = (Stretch){ { cutoffs[0], cutoffs[cutoff->leaves->len - 1] },
    choose_levels (context, call, &source->picture), MIN (source->picture.channels, 3) };
  self->ranks =
      fk_ranks_find (&(FkRanking){ source, self->channels, self->levels, 2, find_end, self });

  FkStage *stage = fk_stage_recolour (source, lower_stretch, self, 10 * self->channels);
  stage->work.slots++;
  return stage;
}

const FkOp fk_contrast_ops[] = {
  { { "equalize", "Flatten the histogram of gray or luma, as OpenCV's equalizeHist", "equalize" },
      .apply = apply_equalize, .effects = FK_EFFECT_ADAPTS },
  { { "clahe", "Equalise gray or luma in tiles with limited contrast, as OpenCV's CLAHE",
        "clahe:3,4x4" },
      FK_PARAMS ({ "clip", FK_PARAM_NUMBER, .fallback = "40", .most = 65536 },
          { "tiles", FK_PARAM_SIZE, .fallback = "8x8" }),
      check_clahe, apply_clahe, .effects = FK_EFFECT_ADAPTS },
  { { "autocontrast",
        "Stretch each colour to black and white, less cutoff percent at each end, as Pillow",
        "autocontrast:5" },
      FK_PARAMS ({ "cutoff", FK_PARAM_NUMBERS, FK_PARAM_REST, "0", .most = 100,
          .form = "number, or two for the dark and the bright end" }),
      check_autocontrast, apply_autocontrast, .effects = FK_EFFECT_ADAPTS },
  { { NULL } },
};
