/* Which way up an input is read, and which way up a result is.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Returns: @stored, the picture that the call @read has found, turned as its output needs it */
FkStage *fk_orient_input (FkContext *context, const FkCall *read, FkStage *stored);

/* Returns: what must still be done to show @picture, which stems from @input, upright */
FkOrientation fk_picture_get_orientation (const FkPicture *picture, const FkShape *input);

/* Returns: whether the pixels of @picture lie where they would if @input had been turned for
 * @orientation and nothing else had moved them */
gboolean fk_picture_lies_as (
    const FkPicture *picture, const FkShape *input, FkOrientation orientation);
