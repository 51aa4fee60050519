/* A CPU picks taps that lie close together out of registers, far faster than it gathers them. In a
 * general kernel the ratio says how close they lie, so a filter has a loop for each of a few
 * spreads, of which only one has iterations. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

#define FK_N_SPREADS 3

typedef struct {
  guint count;
  /* A loop's first taps move on by at most so many 16ths for each result. The last has zero: any.
   */
  gint32 rises[FK_N_SPREADS];
  gint32 iterations[FK_N_SPREADS];
} FkSpreadLoops;

/* Returns: the rise of spread number @spread, for loops that read @taps neighbours from @group of
 * @source; or zero for the last one, and where no spread is of use */
gint32 fk_spread_find_rise (const FkStage *source, FkGroup group, guint spread, gint32 taps);

/* Each of @iterations reads @taps neighbours from @group of @source, which has @ratio samples for
 * each result. */
FkSpreadLoops fk_spread_loops_new (
    const FkStage *source, FkGroup group, double ratio, gint32 taps, gint32 iterations);

/* Returns: the LOAD @first of a result's first tap, with the @rise that a loop knows it to have */
FkValue fk_spread_state (FkBuilder *b, gint32 rise, FkValue first);
