/* A filter's taps and weights for one size, worked out on the host for a general kernel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/filter.h"

/* Fills in where each result's taps start, and its weights: tap k of result i is at
 * @weights[k * @pitch + i]. These are the very numbers that fk_footprint_get_first() and
 * fk_footprint_get_weight() over fk_footprint_get_total() give as IR. */
void fk_filter_tabulate (const FkFilter *filter, gint32 *firsts, float *weights, gsize pitch);
