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

/* ---- Neighbourhood filters ---- */

/* From this width on, a CPU copies a picture with its border before it filters it. */
#define FK_NARROWEST_COPIED_WINDOW 7
/* A longer run of a sum, a minimum or a maximum reads the totals of blocks from memory. */
#define FK_LONGEST_DIRECT_RUN 40
/* The most products that a cell's weighted sums have without a loop: by rule, and where the
 * schedule asks for no loops. */
#define FK_MOST_UNROLLED_PRODUCTS 500
#define FK_MOST_FORCED_PRODUCTS 4000
/* The most taps that a body which seldom runs has without a loop. */
#define FK_MOST_RARE_TAPS 9
/* The most rows of a block that are added up without a loop. */
#define FK_MOST_UNROLLED_ROWS 16
/* Pairs of 16-bit numbers must leave at most this share of a body's instructions. */
#define FK_PAIRED_SHARE 0.85
