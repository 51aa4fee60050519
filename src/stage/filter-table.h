/* A filter's taps and weights for one size, worked out on the host for a general kernel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/filter.h"

/* Fills in where each result's taps start, and its weights: tap k of result i is at
 * @weights[k * @pitch + i]. These are the very numbers that fk_footprint_get_first() and
 * fk_footprint_get_weight() over fk_footprint_get_total() give as IR. */
void fk_filter_tabulate (const FkFilter *filter, gint32 *firsts, float *weights, gsize pitch);

/* Rounds the weights of @count results so that each one's add up to exactly 1. They lie as above,
 * with a pitch of @count. Returns: the binary places that they have, which 16 bits hold */
gint fk_filter_round_weights (const float *exact, float *rounded, guint taps, guint count);
