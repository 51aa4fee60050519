/* A resampling filter in a general kernel, where its taps and weights come with each frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sized-weights.h"

/* Some of a result's taps, which one loop adds up. The last two fields follow the size. */
typedef struct {
  gint32 step;      /* The taps of one iteration. This is zero after the last loop. */
  gboolean is_bare; /* Its taps lie inside the source, and so have no clamps. */
  gboolean goes_on; /* It may start where an earlier loop has ended. */
  gint32 rise;      /* Unless zero, the first taps move on by at most so many 16ths a result. */
  gint32 first;     /* This counts pairs of taps. */
  gint32 iterations;
} FkTapLoop;

#define FK_MAX_TAP_LOOPS 7

typedef struct {
  FkSizedWeights weights;
  FkAxis axis;
  gint32 most_taps; /* If it is not zero, no size has more taps. */
  gboolean may_round;
  /* Where the samples are bytes and the weights may be rounded, the first two of these serve. */
  FkTapLoop bytes[FK_MAX_TAP_LOOPS], floats_beside_bytes[FK_MAX_TAP_LOOPS];
  FkTapLoop floats[FK_MAX_TAP_LOOPS];
  /* Along x, a CPU's fast body serves the results whose padded taps all lie inside. */
  gint32 first_inner, n_inner;
} FkSizedFilter;

/* @self lies in a graph's memory, and reads @group of @source. Weights along y are in fixed point
 * if they @may_round. */
void fk_sized_filter_init (FkSizedFilter *self, const FkFilter *filter, const FkStage *source,
    FkGroup group, FkAxis axis, gint32 most_taps, gboolean may_round);

/* Returns: the sample at @index along the filter's axis, which lies inside the source */
typedef FkPixel FkSampleAtFunc (FkLowering *lowering, FkValue index, gpointer data);

/* Returns: result @i, in the places of @mask */
FkPixel fk_sized_filter_apply (FkLowering *lowering, const FkSizedFilter *self,
    const FkStage *source, FkValue i, guint mask, FkSampleAtFunc *sample, gpointer data);
