/* A resampling filter in a general kernel, where its taps and weights come with each frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/filter.h"
#include "stage/sizes.h"
#include "stage/spread.h"

/* Some of a result's taps, which one loop adds up. */
typedef struct {
  gint32 first, iterations;
} FkTapLoop;

typedef struct {
  FkSizedTable table;
  FkFilter filter;
  FkAxis axis;
  gint32 most_taps; /* If it is not zero, no size has more taps, and they are unrolled. */
  gboolean may_round, is_rounded;
  /* The table has each result's first tap, its count of padding taps, the weights as floats and
   * then in 16 bits. Along x a row of weights is one tap's, and along y one result's. */
  gint32 padded_taps, pitch, pitch_steps;
  gint32 padding_start, floats_start, halves_start; /* These count steps of 256 bytes. */
  /* These add up bytes by fours and by twos, and floats by fours and singly. The second pair of
   * floats serves where the first pair is not used. */
  FkTapLoop bytes[2], floats_beside_bytes[2], floats[2];
  /* Along x, a fast body serves the results whose padded taps all lie inside. */
  gint32 first_inner, n_inner;
  FkSpreadLoops inner;
} FkSizedFilter;

/* @self lies in a graph's memory. Weights along y are in fixed point if they @may_round. */
void fk_sized_filter_init (
    FkSizedFilter *self, const FkFilter *filter, FkAxis axis, gint32 most_taps, gboolean may_round);

/* Call this next for a filter along x, which reads @group of @source. */
void fk_sized_filter_choose_spread (FkSizedFilter *self, const FkStage *source, FkGroup group);

/* Returns: the sample at @index along the filter's axis, which lies inside the source */
typedef FkPixel FkSampleAtFunc (FkLowering *lowering, FkValue index, gpointer data);

/* Returns: result @i, in the places of @mask */
FkPixel fk_sized_filter_apply (FkLowering *lowering, const FkSizedFilter *self,
    const FkStage *source, FkValue i, guint mask, FkSampleAtFunc *sample, gpointer data);
