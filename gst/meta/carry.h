/* Carries what surrounds the pixels from an input buffer to an output buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

/* Gives @output the timestamps, the flags and the metas of its origin that still hold. */
void fk_metas_carry (GstBuffer *output, const FkFrameOrigin *origin);
/* Adds the regions of a composition's @layer, of both kinds, to those of @canvas. */
void fk_metas_carry_regions (GstBuffer *canvas, const FkFrameOrigin *layer);
