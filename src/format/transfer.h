/* Between encoded colours and light: transfer functions and primaries, as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

#include "ir/builder.h"

#define FK_PQ_NITS 10000
#define FK_TRANSFER_COST 40 /* Of one channel, one way. */

/* Returns: @x^@y, or zero unless @x is above zero. At a third of the cost of fk_ir_pow(), it is
 * within a millionth of the result, where that lies between 1/1000 and 1000. */
FkValue fk_ir_curve_power (FkBuilder *b, FkValue x, FkValue y);

/* Both have signal and light on the scale of 0 to 1, as GStreamer's functions do. HLG's light is
 * the scene's. */
FkValue fk_transfer_decode (FkBuilder *b, FkTransfer transfer, FkValue signal);
FkValue fk_transfer_encode (FkBuilder *b, FkTransfer transfer, FkValue light);
gboolean fk_transfer_equal (FkTransfer x, FkTransfer y);

/* BT.2100's rule for the light of a display of @peak_nits, on the scale of 0 to 1, and its inverse.
 */
void fk_hlg_to_display (FkBuilder *b, FkValue rgb[3], FkValue peak_nits);
void fk_hlg_to_scene (FkBuilder *b, FkValue rgb[3], FkValue peak_nits);

/* Converts the light @rgb. White stays white, by Bradford's adaptation. */
void fk_primaries_convert (FkBuilder *b, FkValue rgb[3], FkPrimaries from, FkPrimaries to);
