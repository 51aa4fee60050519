/* Every cost and budget that a choice of schedule rests on. None of them changes a computed byte.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * Costs are in IR instructions unless their name has another unit. This file depends on no other,
 * so that each layer can read it. */
#pragma once

/* ---- Whether a stage is computed again for each reader, or kept ---- */

/* What it costs to store a sample and to load it again. */
#define FK_ROUND_TRIP_ON_CPU 60
#define FK_ROUND_TRIP_ON_GPU 200
/* A source that costs no more than this is as cheap as memory. */
#define FK_CHEAP_SOURCE 32
/* The most that the taps of one sample may add up to. */
#define FK_TAPS_BUDGET 2000
/* The most loads for one sample, unless they are all of one stage. */
#define FK_MAX_READS 256
/* The most that the samples of one block of the output may add up to. */
#define FK_BLOCK_BUDGET_ON_CPU 2000
#define FK_BLOCK_BUDGET_ON_GPU 4000
/* The most loads for one sample that a CPU's lanes should make with a stride. */
#define FK_MAX_STRIDED_READS 10
/* A resize of two taps keeps its rows if it reads each sample more often than this. */
#define FK_LEAST_KEPT_REUSE 1.5
/* A kept stage that costs more is stored as floats, with no search for a narrower type. */
#define FK_COSTLIEST_TRIAL 4000
