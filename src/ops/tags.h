/* The colour tags that ops give their results.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Reads a colorimetry, or "linear". Tags that it leaves open are zero. */
gboolean fk_arg_get_tags (const FkArg *arg, FkColorimetry *tags, GError **error);

/* Gives the RGB or gray @picture those of @tags that are not zero. The range and matrix say how it
 * will be written as YUV, so only a YUV colorimetry changes them. */
void fk_picture_retag (FkPicture *picture, FkColorimetry tags);

/* Says that the HDR @picture now holds BT.709. */
void fk_picture_end_hdr (FkPicture *picture);
