/* How the ops that resize a whole picture resample it: by our own filters, or like a library.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/geometry.h"

/* These start with fk_filter_names. */
extern const char *const fk_resampling_filter_names[];
extern const char *const fk_library_names[];

#define FK_RESAMPLING_PARAMS(antialias)                                                      \
  { "filter", FK_PARAM_CHOICE, .choices = fk_resampling_filter_names },                      \
      { "antialias", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, antialias },                          \
  {                                                                                          \
    "like", FK_PARAM_CHOICE, FK_PARAM_NAMED | FK_PARAM_OPTIONAL, .choices = fk_library_names \
  }

gboolean fk_resampling_check (const FkCall *call, FkTraits *traits, GError **error);

/* Returns: @source ready for fk_resampling_apply(); or NULL with @error set */
FkStage *fk_resampling_prepare (
    FkContext *context, const FkCall *call, FkStage *source, GError **error);

FkStage *fk_resampling_apply (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2]);
