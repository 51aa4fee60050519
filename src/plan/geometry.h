/* The geometry of an applied chain, which live values can change.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "plan/apply.h"
#include "stage/regions.h"

/* Applies the same chain to the same shapes once more. @params is as for fk_chain_apply(). */
FkApplied *fk_applied_repeat (const FkApplied *applied, const FkParams *params, GError **error);

/* The same for a chain with a live size, whose pads then add @margin pixels. Margins of 0 and 1
 * have the two variants that it usually meets. Returns: (nullable): NULL if that is refused */
FkApplied *fk_applied_repeat_with_margin (const FkApplied *applied, guint margin);

/* Works out the results' matrices, and how far regions are expanded, for these live values. */
gboolean fk_applied_update_geometry (FkApplied *applied, const FkParams *params, GError **error);
/* Fills @box with the rectangle of @picture around @region of its @input.
 * Returns: whether anything is left of that */
gboolean fk_picture_follow_region (
    const FkPicture *picture, const FkShape *input, const FkRegion *region, FkRect *box);
/* These do the work of fk_kernel_map_region() and fk_kernel_copy_point_map(). */
gboolean fk_applied_map_region (
    const FkApplied *applied, guint output, const FkRegion *region, FkRect *box);
FkPointMap *fk_applied_copy_point_map (const FkApplied *applied, guint output);
/* Fills the matrix and the used size of @item. @cutout is NULL unless the items of @output show
 * different parts of the input. */
void fk_applied_locate_item (
    const FkApplied *applied, guint output, const FkCutout *cutout, FkItem *item);
