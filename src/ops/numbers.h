/* The numbers of an argument, for the picture that an op is applied to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/border.h"

/* Returns: all the numbers of @arg, which last as long as the graph */
const FkScalar *fk_arg_get_numbers (FkContext *context, const FkArg *arg);

/* Returns: four numbers, of which the first @channels count; or NULL if @arg has neither one number
 * nor one for each channel */
const FkScalar *fk_arg_get_channels (
    FkContext *context, const FkArg *arg, guint channels, GError **error);

/* Returns: @stage in the channels that @arg, which may be NULL, is for: YUV becomes RGB, and so
 * does a mosaic if there are several numbers */
FkStage *fk_arg_prepare (const FkArg *arg, FkStage *stage);

extern const char *const fk_border_names[];

/* Reads the parameter "fill" for a border of @kind. *@stage gains an alpha if the fill has one. */
gboolean fk_call_get_border (FkContext *context, const FkCall *call, FkBorderKind kind,
    FkStage **stage, FkBorder *border, GError **error);
