/* A stage that filters along one axis. Resizes and changes of the chroma's grid are made of two.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/bands.h"
#include "stage/fixed-weights.h"
#include "stage/resample.h"
#include "stage/sized-filter.h"

/* A filter with its table of weights, once that is made. */
typedef struct {
  FkFilter filter;
  gboolean has_weights;
  FkTable weights;
  FkFixedWeights fixed; /* It has no taps unless the weights are rounded. */
  FkSizedFilter *sized; /* A resize in a general kernel has this in place of those. */
  FkBands bands;
  gboolean has_overshoot;
  double overshoot;
} FkResampler;

typedef struct {
  FkStage *source;
  gint32 size[2];
  FkFilterKind kind;
  gboolean antialias;
  FkPrecision precision;
  gboolean is_live;
  FkInset insets[2];
} FkResize;

typedef struct {
  FkStage stage;
  FkAxis axis;
  FkAxis table_axis; /* Along which the results run in a table of weights. */
  gboolean may_round_weights;
  gint32 n_fields[FK_N_GROUPS];
  FkResampler resamplers[FK_N_GROUPS][2];
  gboolean has_bands;
  FkResize resize; /* This is the whole of which the stage is a part, if it is one. */
} FkAxisStage;

/* Returns: a stage that changes no sample until the caller gives it filters */
FkAxisStage *fk_axis_stage_new (FkStage *source, FkAxis axis);

/* Call this once @group has its fields. One of a single row stands for both, which changes the
 * code.
 */
void fk_axis_stage_note_fields (const FkAxisStage *self, FkGroup group);

/* Each field keeps its rows' places in the frame. Where the frame has only one row, both have it.
 */
FkGridAxis fk_grid_get_field (FkGridAxis frame, gint32 field, gint32 n_fields);
/* Does the same for a result, whose second field may be asked for a row that it does not have. */
FkGridAxis fk_grid_get_result_field (FkGridAxis frame, gint32 field, gint32 n_fields);

gboolean fk_filter_is_identity (const FkFilter *filter);
