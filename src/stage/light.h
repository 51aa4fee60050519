/* Stages that go through light, from one transfer function and set of primaries to another.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "format/tone.h"
#include "stage/stage.h"

/* The light of SDR's white in HDR, by ITU-R BT.2408. */
#define FK_SDR_WHITE_NITS 203

/* Returns: the tags of @picture. A tensor has none, and is taken for sRGB. */
FkColorimetry fk_picture_get_tags (const FkPicture *picture);

/* Gives the RGB or gray @picture those of @tags that are not zero. The range and matrix say how it
 * will be written as YUV, so only a YUV colorimetry changes them. */
void fk_picture_retag (FkPicture *picture, FkColorimetry tags);

/* Returns: a stage with the RGB or gray numbers of @source, retagged */
FkStage *fk_stage_retag (FkStage *source, FkColorimetry tags);

/* Returns: whether @picture is one channel of SDR, which a mix takes for weights and not for light
 */
gboolean fk_picture_is_mask (const FkPicture *picture);

/* Returns: the most light that the HDR @picture is taken to have */
double fk_picture_get_peak_nits (const FkPicture *picture);

/* Returns: the nits of a gray @signal in that picture */
FkValue fk_picture_decode_gray (FkBuilder *b, const FkPicture *picture, FkValue signal);

/* Converts the sRGB colour @rgb, which is on the scale of @picture, to what shows it there. */
void fk_picture_adopt_srgb (FkBuilder *b, const FkPicture *picture, FkValue rgb[3]);

/* Returns: @source converted to the transfer and the primaries of @to, and tagged so. If it @clips,
 * the result lies between black and white. */
FkStage *fk_stage_convert_light (
    FkStage *source, FkColorimetry to, gboolean clips, FkPrecision precision);

typedef struct {
  FkToneCurve curve;
  FkScalar peak_nits, target_nits;
  FkPrimaries primaries; /* The result has these primaries. */
  FkPrecision precision;
  gboolean follows_scene; /* The peak is measured, and the one above is that of HLG's display. */
} FkToneMapping;

FkValue fk_scalar_lower_nits (FkLowering *lowering, const FkScalar *nits);

/* Returns: the HDR @source as SDR */
FkStage *fk_stage_tonemap (FkStage *source, const FkToneMapping *mapping);
