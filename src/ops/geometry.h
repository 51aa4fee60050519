/* What the ops that move pixels have in common.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/alpha.h"
#include "stage/filter.h"
#include "stage/warp.h"

#define FK_SIDE(name, flags)                                       \
  {                                                                \
    name, FK_PARAM_INTEGER, flags, .least = 1, .most = FK_MAX_SIDE \
  }

/* The choices of a resampling op's parameter "filter". Class numbers have nearest as their default.
 */
extern const char *const fk_filter_names[];
FkFilterKind fk_call_get_filter (const FkCall *call, const FkStage *source);

/* A `check` for ops that can change the size. */
gboolean fk_geometry_check (const FkCall *call, FkTraits *traits, GError **error);

/* Fills @size from @sides, which are whole numbers, unless one is past the limit. */
gboolean fk_geometry_take_size (const double sides[2], gint32 size[2], GError **error);

/* Returns: @source ready to be interpolated or padded, which a mosaic is not */
FkStage *fk_geometry_prepare (FkStage *source);

/* Returns: whether an op that mixes the pixels of @source is to weigh their colours by alpha */
gboolean fk_geometry_weighs_by_alpha (FkContext *context, const FkStage *source);

/* Returns: what @resampling, which applies @filter, makes of @source */
FkStage *fk_geometry_resample (
    FkContext *context, FkStage *source, FkFilterKind filter, FkResampling resampling);
/* The same, for a warp. */
FkStage *fk_geometry_warp (FkContext *context, FkStage *source, FkWarp warp);

/* For an op that cannot keep fields apart. It marks them as lost, so that the chain is applied
 * again with the deinterlacing right after the read. Returns: @source, deinterlaced if it has
 * fields and is no mosaic */
FkStage *fk_geometry_drop_fields (FkContext *context, FkStage *source);

/* A `check` for the ops that always do. */
gboolean fk_geometry_check_drops_fields (const FkCall *call, FkTraits *traits, GError **error);
