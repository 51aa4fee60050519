/* Ops that work on light: colorspace and tonemap.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/transfer.h"
#include "ops/numbers.h"
#include "ops/table.h"
#include "ops/tags.h"
#include "stage/channels.h"

#define USUAL_PEAK_NITS 1000
#define SDR_WHITE_NITS 100
#define DISPLAY_GAMMA 2.4

typedef enum {
  CURVE_BT2390,
  CURVE_HABLE,
  CURVE_REINHARD,
} Curve;

/* What a light of 1 is, and the most that there is. */
typedef struct {
  FkValue unit_nits, peak_nits;
} Levels;

/* A tensor has no tags, and is taken for sRGB. */
static FkColorimetry get_tags (const FkPicture *picture)
{
  FkColorimetry tags = picture->colorimetry;
  if (!tags.transfer || tags.transfer > FK_TRANSFER_BT601)
    tags.transfer = FK_TRANSFER_SRGB;
  if (!tags.primaries || tags.primaries > FK_PRIMARIES_EBU3213)
    tags.primaries = FK_PRIMARIES_BT709;
  return tags;
}

static double get_peak_nits (const FkPicture *picture)
{
  return picture->peak_nits ? MIN (picture->peak_nits, FK_PQ_NITS) : USUAL_PEAK_NITS;
}

/* Returns: the light of a full signal */
static FkValue get_full_light (FkBuilder *b, FkTransfer transfer, Levels levels)
{
  if (!fk_transfer_is_hdr (transfer))
    return fk_ir_float (b, 1);
  return fk_ir_div (b, transfer == FK_TRANSFER_PQ ? fk_ir_float (b, FK_PQ_NITS) : levels.peak_nits,
      levels.unit_nits);
}

static void scale_colours (FkBuilder *b, FkValue rgb[3], FkValue factor)
{
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], factor);
}

/* Fills @rgb with the light of @pixel in the primaries of the map's result. */
static void decode (
    FkBuilder *b, const FkMap *map, const FkPixel *pixel, Levels levels, FkValue rgb[3])
{
  const FkPicture *picture = &map->stage.source->picture;
  FkColorimetry tags = get_tags (picture);

  for (guint c = 0; c < 3; c++) {
    FkValue signal = fk_ir_scale (b, pixel->v[picture->channels > 1 ? c : 0], 1 / picture->white);
    rgb[c] = fk_transfer_decode (b, tags.transfer, signal);
  }
  if (tags.transfer == FK_TRANSFER_HLG)
    fk_hlg_to_display (b, rgb, levels.peak_nits);
  scale_colours (b, rgb, get_full_light (b, tags.transfer, levels));
  fk_primaries_convert (b, rgb, tags.primaries, map->stage.picture.colorimetry.primaries);
}

static void put_signal (FkBuilder *b, const FkPicture *picture, FkValue rgb[3], FkPixel *pixel)
{
  scale_colours (b, rgb, fk_ir_float (b, picture->white));
  for (guint c = 0; c < MIN (picture->channels, 3); c++)
    pixel->v[c] = rgb[c];
}

static void lower_colorspace (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkTransfer transfer = map->stage.picture.colorimetry.transfer;
  Levels levels = { fk_ir_float (b, SDR_WHITE_NITS),
    fk_ir_float (b, get_peak_nits (&map->stage.source->picture)) };
  FkValue rgb[3];

  decode (b, map, pixel, levels, rgb);
  scale_colours (b, rgb, fk_ir_div (b, fk_ir_float (b, 1), get_full_light (b, transfer, levels)));
  if (transfer == FK_TRANSFER_HLG)
    fk_hlg_to_scene (b, rgb, levels.peak_nits);
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_transfer_encode (b, transfer, rgb[c]);
  put_signal (b, &map->stage.picture, rgb, pixel);
}

static gboolean check_colorspace (const FkCall *call, FkTraits *traits, GError **error)
{
  FkColorimetry tags;
  return fk_arg_get_tags (fk_call_get (call, "name"), &tags, error);
}

static FkStage *apply_colorspace (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkColorimetry have = get_tags (&source->picture), wanted;

  fk_arg_get_tags (fk_call_get (call, "name"), &wanted, NULL);
  wanted.transfer = wanted.transfer ? wanted.transfer : have.transfer;
  wanted.primaries = wanted.primaries ? wanted.primaries : have.primaries;

  FkStage *stage;
  if (!fk_transfer_equal (have.transfer, wanted.transfer) || have.primaries != wanted.primaries) {
    stage = fk_stage_recolour (
        fk_stage_to_gray_or_colour (source), lower_colorspace, NULL, 7 * FK_TRANSFER_COST);
  } else if (have.transfer != wanted.transfer ||
      (wanted.matrix > FK_MATRIX_RGB &&
          (have.matrix != wanted.matrix || have.range != wanted.range))) {
    stage = fk_stage_relabel (fk_stage_to_channels (source));
  } else {
    return source;
  }
  fk_picture_retag (&stage->picture, wanted);
  return stage;
}

typedef struct {
  Curve curve;
  FkScalar peak_nits, target_nits;
} Tonemap;

/* John Hable's curve, divided by @x. In this form it has no difference that cancels near black. */
static FkValue get_hable_slope (FkBuilder *b, FkValue x)
{
  const double shoulder = 0.15, linear = 0.5, angle = 0.1, toe = 0.2, over = 0.02, under = 0.3;

  FkValue top = fk_ir_fma (b, x, fk_ir_float (b, shoulder * (1 - over / under)),
      fk_ir_float (b, linear * (angle - over / under)));
  FkValue bottom = fk_ir_fma (b, x, fk_ir_float (b, shoulder), fk_ir_float (b, linear));
  return fk_ir_div (b, top, fk_ir_fma (b, x, bottom, fk_ir_float (b, toe * under)));
}

/* The EETF of ITU-R BT.2390 with black at zero: in PQ, a spline from a knee to the target. */
static FkValue get_bt2390_factor (FkBuilder *b, FkValue light, Levels levels)
{
  FkValue one = fk_ir_float (b, 1), full = get_full_light (b, FK_TRANSFER_PQ, levels);
  FkValue unit = fk_ir_div (b, one, full);
  FkValue peak = fk_transfer_encode (
      b, FK_TRANSFER_PQ, fk_ir_div (b, levels.peak_nits, fk_ir_float (b, FK_PQ_NITS)));
  FkValue target = fk_transfer_encode (b, FK_TRANSFER_PQ, unit);
  FkValue knee = fk_ir_fma (b, fk_ir_sub (b, target, peak), fk_ir_float (b, 0.5), target);
  FkValue span = fk_ir_sub (b, peak, knee);

  /* With that knee, the standard's spline is target - span / 3 * (1 - t)^3. */
  light = fk_ir_mul (b, light, unit);
  FkValue below = fk_ir_sub (b, peak, fk_transfer_encode (b, FK_TRANSFER_PQ, light));
  FkValue rest = fk_ir_max (b, fk_ir_mul (b, below, fk_ir_div (b, one, span)), fk_ir_float (b, 0));
  FkValue signal = fk_ir_fma (b, fk_ir_mul (b, fk_ir_mul (b, rest, rest), rest),
      fk_ir_mul (b, span, fk_ir_float (b, -1.0 / 3)), target);
  FkValue factor = fk_ir_div (b, fk_transfer_decode (b, FK_TRANSFER_PQ, signal), light);

  /* A peak below the target needs no curve, but is still what colours are held to. */
  FkValue start = fk_transfer_decode (b, FK_TRANSFER_PQ, fk_ir_min (b, knee, target));
  return fk_ir_merge (b, fk_ir_lt (b, start, light),
      fk_ir_select (b, fk_ir_lt (b, target, peak), factor, fk_ir_div (b, unit, light)), one);
}

/* Returns: what the curve makes of @light, divided by it */
static FkValue get_factor (FkBuilder *b, Curve curve, FkValue light, Levels levels)
{
  FkValue one = fk_ir_float (b, 1), peak = fk_ir_div (b, levels.peak_nits, levels.unit_nits);

  if (curve == CURVE_BT2390)
    return get_bt2390_factor (b, light, levels);
  if (curve == CURVE_REINHARD)
    return fk_ir_div (b, fk_ir_div (b, fk_ir_add (b, peak, one), peak), fk_ir_add (b, light, one));
  FkValue scale = fk_ir_div (b, one, fk_ir_mul (b, peak, get_hable_slope (b, peak)));
  return fk_ir_mul (b, get_hable_slope (b, light), scale);
}

static void lower_tonemap (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Tonemap *self = map->data;
  FkBuilder *b = lowering->b;
  Levels levels = { fk_ir_clamp (b, fk_scalar_lower (lowering, &self->target_nits), 1, FK_PQ_NITS),
    fk_ir_clamp (b, fk_scalar_lower (lowering, &self->peak_nits), 1, FK_PQ_NITS) };
  FkValue rgb[3];

  decode (b, map, pixel, levels, rgb);
  FkValue largest = fk_ir_max (b, fk_ir_max (b, rgb[0], rgb[1]), rgb[2]);
  scale_colours (b, rgb, get_factor (b, self->curve, largest, levels));
  for (guint c = 0; c < 3; c++) {
    rgb[c] = fk_ir_curve_power (
        b, fk_ir_min (b, fk_ir_float (b, 1), rgb[c]), fk_ir_float (b, 1 / DISPLAY_GAMMA));
  }
  put_signal (b, &map->stage.picture, rgb, pixel);
}

static FkStage *apply_tonemap (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *peak = fk_call_get (call, "peak");
  Tonemap *self = fk_graph_alloc (context->graph, sizeof *self);

  if (!fk_transfer_is_hdr (source->picture.colorimetry.transfer))
    return source;
  self->curve = (Curve) fk_call_get (call, "curve")->integer;
  self->target_nits = *fk_arg_get_numbers (context, fk_call_get (call, "target"));
  self->peak_nits = peak->is_given ? *fk_arg_get_numbers (context, peak)
                                   : (FkScalar){ .value = get_peak_nits (&source->picture) };

  FkStage *stage = fk_stage_recolour (
      fk_stage_to_gray_or_colour (source), lower_tonemap, self, 9 * FK_TRANSFER_COST);
  fk_picture_end_hdr (&stage->picture);
  return stage;
}

const FkOp fk_light_ops[] = {
  { { "colorspace", "Convert primaries and transfer to a colorimetry, or to linear",
        "colorspace:bt2020" },
      FK_PARAMS ({ "name", FK_PARAM_WORD, FK_PARAM_REQUIRED }), check_colorspace,
      apply_colorspace },
  { { "tonemap", "Map PQ or HLG to SDR; peak and target are in nits",
        "read:colorimetry=bt2100-pq|tonemap:hable" },
      FK_PARAMS (
          { "curve", FK_PARAM_CHOICE, .choices = FK_CHOICES ("bt2390", "hable", "reinhard") },
          { "peak", FK_PARAM_NUMBER, .least = 1, .most = FK_PQ_NITS },
          { "target", FK_PARAM_NUMBER, .fallback = "100", .least = 1, .most = FK_PQ_NITS }),
      .apply = apply_tonemap },
  { { NULL } },
};
