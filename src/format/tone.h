/* Tone curves, which bring bright light down to what a display can show, as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/power.h"

typedef enum {
  FK_TONE_BT2390,
  FK_TONE_HABLE,
  FK_TONE_REINHARD,
} FkToneCurve;

/* The curve takes the peak to the target. Both lie from 1 to 10,000 nits. */
typedef struct {
  FkToneCurve curve;
  FkValue peak_nits, target_nits;
  FkPrecision precision;
} FkTone;

/* Multiplies the three channels of @rgb, which are in nits, by what the curve does to the largest.
 * The result has 1 for the target, and is not clipped. */
void fk_tone_map (FkBuilder *b, const FkTone *tone, FkValue rgb[3]);
/* Returns: that factor for a largest channel of @nits, whatever it costs */
FkValue fk_tone_get_exact_factor (FkBuilder *b, const FkTone *tone, FkValue nits);
