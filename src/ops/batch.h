/* What a chain's ops leave for the runs of its kernel to decide.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/framing.h"

/* The one op of a chain that makes a batch. */
typedef struct FkBatch {
  gint32 items;

  FkRegions *regions; /* `rois` and `crops` set this and the framing. */
  FkFraming framing;
  FkPicking picking; /* Only `rois` sets this. */
  FkCutout *cutouts; /* `tiles` and `crops` set these, and those of `crops` may be live. */
  gboolean is_live;

  guint step, hop; /* Only `history` sets these. */
} FkBatch;

/* Notes in @traits that an op makes a batch, unless an earlier one does. */
gboolean fk_batch_start (FkTraits *traits, FkBatching batching, GError **error);
/* Returns: the context's new batch; or NULL with @error set, if @source is one already */
FkBatch *fk_batch_new (FkContext *context, const FkStage *source, gint32 items, GError **error);
/* Sets @error to say that @count items are too many. Returns: FALSE */
gboolean fk_batch_refuse_count (double count, GError **error);

/* Returns: whether @call is a `tiles` that resamples nothing */
gboolean fk_call_cuts_plain_tiles (const FkCall *call);

/* Copies what live values decide from @live, which is the same chain as applied with new ones. */
void fk_controls_follow (FkControls *controls, const FkControls *live);
