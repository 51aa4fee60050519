/* The one way that many samples are combined into one, unrolled or in a loop.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef enum {
  FK_COMBINE_SUM,
  FK_COMBINE_MIN,
  FK_COMBINE_MAX,
} FkCombine;

/* Returns: the neutral element of @combine, such as zero for a sum */
double fk_combine_get_neutral (FkCombine combine);

/* Returns: @part, combined with @total in each place that both have */
FkPixel fk_pixel_combine (FkBuilder *b, FkCombine combine, FkPixel total, FkPixel part);

/* Returns: the sample of tap @k, and sets its @weight */
typedef FkPixel FkTapFunc (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data);

typedef struct {
  gint32 count;
  guint mask;            /* This has a bit for each place of a pixel that is combined. */
  const FkStage *source; /* Each tap samples this stage. */
  gboolean are_shared;   /* Neighbouring pixels read many of the same taps. */
  /* If it is set, this is the count at run time, which is the same throughout an item. */
  FkValue iterations;
  gboolean are_bare; /* Each tap is only a load, at a constant distance from the first. */
} FkTaps;

/* Returns: the sum of weight times sample, with an fma for each tap, in ascending order */
FkPixel fk_taps_combine (FkLowering *lowering, const FkTaps *taps, FkTapFunc *tap, gpointer data);

/* A GPU's thread waits for memory once in each iteration, so an iteration takes several taps.
 * Returns: the taps for each iteration, chosen so that few of @count are left over */
gint32 fk_taps_choose_step (gint32 count);

gboolean fk_taps_are_looped (const FkTaps *taps);

/* Adds to the work of @stage that it takes @count taps of its source. */
void fk_stage_count_taps (FkStage *stage, gint32 count);
