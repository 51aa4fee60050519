/* What a picture's numbers mean, as the ops that have led to it tell.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/border.h"

/* Records that @call has made @stage of @source, which is NULL at a read and at a mix. It refuses
 * an op that would wipe out what `normalize` has made. */
gboolean fk_lineage_add (
    FkContext *context, const FkCall *call, FkStage *source, FkStage *stage, GError **error);

/* Returns: whether @picture holds class numbers, between which there is nothing to interpolate */
gboolean fk_picture_holds_classes (const FkPicture *picture);

/* Returns: whether @picture has the numbers that `normalize` has made */
gboolean fk_picture_is_normalized (const FkPicture *picture);

#define FK_LETTERBOX_FILL_FORM "number or list; the default goes through the earlier ops"

/* Reads the parameter "fill" of a letterbox, as fk_call_get_border() does. By default that is the
 * gray 114, as the ops that led to *@stage would have made it. */
gboolean fk_call_get_letterbox_border (
    FkContext *context, const FkCall *call, FkStage **stage, FkBorder *border, GError **error);
