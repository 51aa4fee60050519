/* Pictures whose size follows live values, from a `crop` or a `pad` up to the op that resizes them.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * The stages have the whole pixels that the rectangle touches, and only the resize knows its
 * fractions. A kernel applies its chain again for new values, and runs general code. */
#pragma once

#include "ops/call.h"

/* A pad that splits blocks of chroma has other stages than one that does not, and a zoom may meet
 * both. With a value under this name, which no chain can spell, every live pad and the letterbox
 * after a live crop add so many pixels, whatever the other values are. */
#define FK_TRIAL_MARGIN "trial margin"

/* Returns: that value, or -1 if there is none */
gint32 fk_live_size_get_trial_margin (const FkContext *context);

/* These apply a `crop` or a `pad` of which an argument that sets the size is live. */
FkStage *fk_live_size_crop (FkContext *context, const FkCall *call, FkStage *source);
FkStage *fk_live_size_pad (FkContext *context, const FkCall *call, FkStage *source, GError **error);

/* Returns: whether the resize @call follows a `crop` or a `pad` whose numbers could have been live.
 * It then resamples even at its source's size, as a zoom must that passes through that size. */
gboolean fk_call_could_zoom (const FkCall *call);

/* Fills @sides with the size of @source, fractions included. */
void fk_live_size_measure (const FkContext *context, const FkStage *source, double sides[2]);

/* Applies @call to a picture of a live size. It refuses an op that needs a fixed one. */
FkStage *fk_live_size_apply (
    FkContext *context, const FkCall *call, FkStage *source, GError **error);

/* Returns: FALSE with @error set if the picture's size is still live */
gboolean fk_live_size_check_ended (const FkContext *context, GError **error);
