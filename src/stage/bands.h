/* Bands: the results of a resize that one cell computes, read from one run of samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * At an odd ratio, each result starts at a distance from its neighbour that varies from cell to
 * cell, so they could share no loads. A band pads its weights with zeros until it starts at a fixed
 * distance from the cell's own start. That start is also aligned, so the loads can be wide. */
#pragma once

#include "stage/filter.h"
#include "stage/fixed-weights.h"

typedef FkPixel FkSampleAtFunc (FkLowering *lowering, FkValue index, gpointer data);

typedef struct {
  const FkFilter *filter;
  /* These are the filter's weights, unless `fixed` has them. The results run along `table_axis`. */
  const FkTable *weights;
  FkAxis table_axis;
  const FkFixedWeights *fixed;
  gint32 widest_run;   /* So many samples share a load or other work, if they are aligned. */
  gboolean are_exact;  /* The caller notes here what fk_bands_are_exact() says. */
  struct FkBand *made; /* This starts as NULL. */
} FkBands;

/* Returns: whether a band along y with @taps can compute the warped @source as it goes */
gboolean fk_bands_can_warp (const FkStage *source, gint32 taps);

/* Asks for the cell in which the results of @stage share samples. It resizes along @axis with
 * @taps, and has @ratio samples for each result. Returns: whether it should take bands */
gboolean fk_bands_plan (FkStage *stage, FkAxis axis, gint32 taps, double ratio);

/* Returns: whether taps of weight zero change no bit of a sum over samples with these @facts. If
 * the sum @is_rounded to an integer later, the sign of a zero does not count. */
gboolean fk_bands_are_exact (const FkFacts *facts, gboolean is_rounded);

/* Sets @result to the sum of the taps of result @i, whose samples come from @sample_at.
 * Returns: FALSE, having built nothing, where a band would be much longer than the filter */
gboolean fk_bands_combine (FkLowering *lowering, FkBands *bands, FkValue i, const FkTaps *taps,
    FkSampleAtFunc *sample_at, gpointer data, FkPixel *result);
