/* Between encoded colours and light: transfer functions and primaries, as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

#include "ir/power.h"

#define FK_PQ_NITS 10000
/* Encoding or decoding one channel costs about so many instructions. */
#define FK_TRANSFER_COST 25

/* A transfer function, with the numbers that stand for a full signal and for its light. HLG's light
 * is the scene's. */
typedef struct {
  FkTransfer transfer;
  double signal, light;
  FkPrecision precision;
  FkTarget target;
} FkTransferCurve;

FkValue fk_transfer_decode (FkBuilder *b, FkTransferCurve curve, FkValue signal);
FkValue fk_transfer_encode (FkBuilder *b, FkTransferCurve curve, FkValue light);
gboolean fk_transfer_equal (FkTransfer x, FkTransfer y);

/* BT.2100's rule for the nits of a display of @peak_nits, from the scene's light on the scale of 0
 * to 1, and its inverse. */
void fk_hlg_to_display (FkBuilder *b, FkValue rgb[3], FkValue peak_nits);
void fk_hlg_to_scene (FkBuilder *b, FkValue rgb[3], double peak_nits);

/* Converts the light @rgb. White stays white, by Bradford's adaptation. */
void fk_primaries_convert (FkBuilder *b, FkValue rgb[3], FkPrimaries from, FkPrimaries to);
