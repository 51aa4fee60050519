/* Stages that go through light, from one transfer function and set of primaries to another.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/light.h"

#include "format/transfer.h"
#include "ir/curve.h"
#include "stage/channels.h"
#include "stage/scene-peak.h"
#include "stage/scratch.h"
#include "stage/yuv.h"

/* This is also the peak of HLG's reference display, on which 75% is SDR's white. */
#define USUAL_PEAK_NITS 1000
#define DISPLAY_GAMMA 2.4

/* Only the transfers and the primaries of the tags count. */
typedef struct {
  FkColorimetry from, to;
  FkLightKind light;
  double white;
  double peak_nits; /* Of PQ that becomes HLG. */
  gboolean clips;
  FkPrecision precision;
  FkTarget target;
} Conversion;

FkColorimetry fk_picture_get_tags (const FkPicture *picture)
{
  FkColorimetry tags = picture->colorimetry;

  if (!tags.transfer || tags.transfer > FK_TRANSFER_BT601)
    tags.transfer = FK_TRANSFER_SRGB;
  if (!tags.primaries || tags.primaries > FK_PRIMARIES_EBU3213)
    tags.primaries = FK_PRIMARIES_BT709;
  return tags;
}

void fk_picture_retag (FkPicture *picture, FkColorimetry tags)
{
  FkColorimetry *have = &picture->colorimetry;
  gboolean stems_from_yuv = picture->chroma_site != FK_CHROMA_SITE_UNKNOWN;

  if (tags.transfer)
    have->transfer = tags.transfer;
  if (tags.primaries)
    have->primaries = tags.primaries;
  if (tags.matrix > FK_MATRIX_RGB)
    have->matrix = tags.matrix;
  else if (have->matrix == FK_MATRIX_BT2020 && have->primaries == FK_PRIMARIES_BT709)
    have->matrix = FK_MATRIX_BT709;
  if (tags.matrix > FK_MATRIX_RGB && tags.range && stems_from_yuv)
    have->range = tags.range;
  if (!fk_transfer_is_hdr (have->transfer))
    picture->peak_nits = 0;
  if (fk_transfer_get_encoding (have->transfer) != FK_ENCODING_SDR)
    picture->values.is_tone_mapped = FALSE;
}

FkStage *fk_stage_retag (FkStage *source, FkColorimetry tags)
{
  FkStage *stage = fk_stage_relabel (fk_stage_to_channels (source));
  fk_picture_retag (&stage->picture, tags);
  return stage;
}

gboolean fk_picture_is_mask (const FkPicture *picture)
{
  return picture->channels == 1 && picture->space == FK_SPACE_CHANNELS &&
      fk_transfer_get_encoding (picture->colorimetry.transfer) == FK_ENCODING_SDR;
}

/* HLG's signal is relative to the display, so no light level that comes with it changes it. */
double fk_picture_get_peak_nits (const FkPicture *picture)
{
  gboolean is_known = picture->peak_nits && picture->colorimetry.transfer == FK_TRANSFER_PQ;
  return is_known ? MIN (picture->peak_nits, FK_PQ_NITS) : USUAL_PEAK_NITS;
}

static void scale_colours (FkBuilder *b, FkValue rgb[3], double factor)
{
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], fk_ir_float (b, factor));
}

/* Turns HDR's signal into nits. HLG is shown on a display of @peak_nits. */
static void decode_hdr (
    FkBuilder *b, FkTransfer transfer, double white, FkValue peak_nits, FkValue rgb[3])
{
  const FkTransferCurve curve = { transfer, white, transfer == FK_TRANSFER_PQ ? FK_PQ_NITS : 1 };

  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_transfer_decode (b, curve, rgb[c]);
  if (transfer == FK_TRANSFER_HLG)
    fk_hlg_to_display (b, rgb, peak_nits);
}

FkValue fk_picture_decode_gray (FkBuilder *b, const FkPicture *picture, FkValue signal)
{
  FkValue rgb[] = { signal, signal, signal };

  decode_hdr (
      b, picture->colorimetry.transfer, picture->white, fk_ir_float (b, USUAL_PEAK_NITS), rgb);
  return rgb[0];
}

/* SDR becomes HDR by a display's light, as in BT.2408. It returns by the way that it left, so that
 * any round trip changes nothing. @known is that way, if it has left. */
static FkLightKind choose_light (FkTransfer from, FkTransfer to, FkLightKind known)
{
  gboolean is_sdr = fk_transfer_get_encoding (from) == FK_ENCODING_SDR;

  if (known && !is_sdr)
    return known;
  return fk_transfer_is_hdr (is_sdr ? to : from) ? FK_LIGHT_OF_DISPLAY : FK_LIGHT_OF_CURVE;
}

static gboolean is_displayed (const Conversion *self, FkTransfer transfer)
{
  return self->light == FK_LIGHT_OF_DISPLAY &&
      fk_transfer_get_encoding (transfer) == FK_ENCODING_SDR;
}

/* Returns: the light of SDR's white. Where HDR takes part, light is in nits. */
static double get_white_light (const Conversion *self)
{
  gboolean has_hdr =
      fk_transfer_is_hdr (self->from.transfer) || fk_transfer_is_hdr (self->to.transfer);
  return has_hdr ? FK_SDR_WHITE_NITS : 1;
}

/* It is always fine, because a change of primaries takes one channel from another. */
static void decode (FkBuilder *b, const Conversion *self, FkValue rgb[3])
{
  const FkTransferCurve curve = { self->from.transfer, self->white, get_white_light (self) };
  const FkPower display = { fk_ir_float (b, DISPLAY_GAMMA), curve.signal, curve.light };

  if (fk_transfer_is_hdr (curve.transfer)) {
    decode_hdr (b, curve.transfer, self->white, fk_ir_float (b, USUAL_PEAK_NITS), rgb);
    return;
  }
  for (guint c = 0; c < 3; c++) {
    rgb[c] = is_displayed (self, curve.transfer) ? fk_ir_quick_power (b, rgb[c], display)
                                                 : fk_transfer_decode (b, curve, rgb[c]);
  }
}

/* Light beyond HLG's display is rolled off, as BT.2408 advises. */
static void prepare_for_hlg (FkBuilder *b, const Conversion *self, FkValue rgb[3])
{
  if (self->peak_nits > USUAL_PEAK_NITS) {
    const FkTone tone = { FK_TONE_BT2390, fk_ir_float (b, self->peak_nits),
      fk_ir_float (b, USUAL_PEAK_NITS), self->precision };
    fk_tone_map (b, &tone, rgb);
    scale_colours (b, rgb, USUAL_PEAK_NITS);
  }
  fk_hlg_to_scene (b, rgb, USUAL_PEAK_NITS);
}

static void encode (FkBuilder *b, const Conversion *self, FkValue rgb[3])
{
  FkTransferCurve curve = { self->to.transfer, self->white, get_white_light (self), self->precision,
    self->target };
  const FkPower display = { fk_ir_float (b, 1 / DISPLAY_GAMMA), curve.light, curve.signal,
    curve.precision, curve.target };

  if (fk_transfer_is_hdr (curve.transfer))
    curve.light = curve.transfer == FK_TRANSFER_PQ ? FK_PQ_NITS : 1;
  if (curve.transfer == FK_TRANSFER_HLG)
    prepare_for_hlg (b, self, rgb);
  for (guint c = 0; c < 3; c++) {
    rgb[c] = is_displayed (self, curve.transfer) ? fk_ir_quick_power (b, rgb[c], display)
                                                 : fk_transfer_encode (b, curve, rgb[c]);
  }
}

static void convert (FkBuilder *b, const Conversion *conversion, FkValue rgb[3])
{
  decode (b, conversion, rgb);
  fk_primaries_convert (b, rgb, conversion->from.primaries, conversion->to.primaries);
  encode (b, conversion, rgb);
  for (guint c = 0; conversion->clips && c < 3; c++)
    rgb[c] = fk_ir_clamp (b, rgb[c], 0, conversion->white);
}

void fk_picture_adopt_srgb (FkBuilder *b, const FkPicture *picture, FkValue rgb[3])
{
  Conversion conversion = { { .transfer = FK_TRANSFER_SRGB, .primaries = FK_PRIMARIES_BT709 },
    fk_picture_get_tags (picture), .white = picture->white, .clips = TRUE };

  if (fk_colorimetry_is_ordinary (conversion.to))
    return;
  if (fk_transfer_get_encoding (conversion.to.transfer) == FK_ENCODING_SDR)
    conversion.from.transfer = conversion.to.transfer;
  /* The way in is the way that the picture would take out. */
  conversion.light = choose_light (conversion.to.transfer, FK_TRANSFER_SRGB, picture->values.light);
  convert (b, &conversion, rgb);
}

/* Gray is worked on as three equal channels, which the builder makes one. */
static void spread_gray (const FkMap *map, FkPixel *pixel)
{
  if (map->stage.picture.channels == 1)
    pixel->v[1] = pixel->v[2] = pixel->v[0];
}

static void lower_conversion (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  spread_gray (map, pixel);
  convert (lowering->b, map->data, pixel->v);
}

FkStage *fk_stage_convert_light (
    FkStage *source, FkColorimetry to, gboolean clips, FkPrecision precision)
{
  Conversion *self = fk_graph_alloc (source->graph, sizeof *self);
  const FkPicture *picture = &source->picture;
  FkColorimetry from = fk_picture_get_tags (picture);

  *self = (Conversion){ from, to, choose_light (from.transfer, to.transfer, picture->values.light),
    picture->white, fk_picture_get_peak_nits (picture), clips, precision,
    source->graph->schedule.target };
  FkStage *stage = fk_stage_recolour (
      fk_stage_to_gray_or_colour (source), lower_conversion, self, 7 * FK_TRANSFER_COST);
  fk_picture_retag (&stage->picture, to);
  stage->picture.values.light = self->light;
  if (to.transfer == FK_TRANSFER_HLG)
    stage->picture.peak_nits = MIN (stage->picture.peak_nits, USUAL_PEAK_NITS);
  else if (from.transfer == FK_TRANSFER_HLG)
    stage->picture.peak_nits = 0;
  return stage;
}

FkValue fk_scalar_lower_nits (FkLowering *lowering, const FkScalar *nits)
{
  return fk_ir_clamp (lowering->b, fk_scalar_lower (lowering, nits), 1, FK_PQ_NITS);
}

typedef struct {
  FkToneMapping mapping;
  FkCurve pq; /* It is filled for the first sample that reads it. */
  FkWordGrid *scene_curve;
} Tonemap;

static FkValue decode_pq (FkBuilder *b, FkValue signal, gconstpointer white)
{
  return fk_transfer_decode (
      b, (FkTransferCurve){ FK_TRANSFER_PQ, *(const double *) white, FK_PQ_NITS }, signal);
}

/* 64 cubics in four octaves are within 4e-6 of the light, or else 0.1 levels near black. */
static void look_up_pq (FkLowering *lowering, const FkMap *map, FkValue rgb[3])
{
  FkCurve *curve = &((Tonemap *) map->data)->pq;
  FkGraph *graph = map->stage.graph;
  FkBuilder *b = lowering->b;

  if (!curve->terms) {
    *curve = (FkCurve){ map->stage.source->picture.white, 2, 6, graph->schedule.target };
    fk_curve_fill (curve, decode_pq, &curve->top);
    fk_graph_keep_bytes (graph, curve->terms);
  }
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_curve_read (b, lowering->tables, curve, fk_ir_clamp (b, rgb[c], 0, curve->top));
}

static void lower_tonemap (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const FkToneMapping *self = &((const Tonemap *) map->data)->mapping;
  FkBuilder *b = lowering->b;
  FkColorimetry from = fk_picture_get_tags (&map->stage.source->picture);
  double white = map->stage.picture.white;
  FkValue peak_nits = fk_scalar_lower_nits (lowering, &self->peak_nits), *rgb = pixel->v;
  const FkTone tone = { self->curve, peak_nits, fk_scalar_lower_nits (lowering, &self->target_nits),
    self->precision };
  const FkPower display = { fk_ir_float (b, 1 / DISPLAY_GAMMA), 1, white, self->precision,
    map->stage.graph->schedule.target };

  spread_gray (map, pixel);
  if (from.transfer == FK_TRANSFER_PQ && self->precision == FK_PRECISION_ROUGH)
    look_up_pq (lowering, map, rgb);
  else
    decode_hdr (b, from.transfer, white, peak_nits, rgb);
  fk_primaries_convert (b, rgb, from.primaries, self->primaries);
  if (self->follows_scene)
    fk_scene_peak_map (
        lowering, ((const Tonemap *) map->data)->scene_curve, point.at[FK_AXIS_ITEM], rgb);
  else
    fk_tone_map (b, &tone, rgb);
  for (guint c = 0; c < 3; c++) {
    FkValue raised = fk_ir_quick_power (b, fk_ir_clamp (b, rgb[c], 0, 1), display);
    rgb[c] = fk_ir_min (b, raised, fk_ir_float (b, white));
  }
}

FkStage *fk_stage_tonemap (FkStage *source, const FkToneMapping *mapping)
{
  Tonemap *self = fk_graph_alloc (source->graph, sizeof *self);
  gboolean is_bt2020 = mapping->primaries == FK_PRIMARIES_BT2020;

  self->mapping = *mapping;
  double white = source->picture.white;
  if (source->picture.colorimetry.transfer == FK_TRANSFER_PQ &&
      mapping->precision == FK_PRECISION_ROUGH && !mapping->follows_scene)
    source = fk_stage_to_rgb_for_curve (source);
  source = fk_stage_to_gray_or_colour (source);
  if (mapping->follows_scene) {
    source = fk_stage_share_twice (source);
    self->scene_curve = fk_scene_peak_follow (source, &self->mapping);
  }
  FkStage *stage = fk_stage_recolour (source, lower_tonemap, self, 7 * FK_TRANSFER_COST);
  stage->picture.white = white;
  stage->work.slots += mapping->follows_scene;
  fk_picture_retag (&stage->picture,
      (FkColorimetry){ .matrix = is_bt2020 ? FK_MATRIX_BT2020 : FK_MATRIX_BT709,
          .transfer = FK_TRANSFER_BT709,
          .primaries = mapping->primaries });
  stage->picture.values.is_tone_mapped = TRUE;
  return stage;
}
