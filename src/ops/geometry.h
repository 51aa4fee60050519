/* What the ops that move pixels have in common.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/filter.h"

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

/* Warns if @source is interlaced. Call it where rows are blended or change their field. */
void fk_geometry_mixes_rows (FkContext *context, const FkCall *call, const FkStage *source);
