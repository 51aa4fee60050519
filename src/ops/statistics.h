/* The calls of mean, std, minimum, maximum and sum in an op's expressions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/reduce.h"

typedef struct FkStatistics FkStatistics;

/* @nodes has a tree from fk_clock_extract() for each of the @channels. This replaces the calls in
 * them by words for fk_statistics_read().
 * Returns: (nullable): what was taken out, which lasts as long as @graph; or NULL past a limit */
FkStatistics *fk_statistics_extract (
    FkGraph *graph, const FkNode *const *nodes, guint channels, GError **error);

/* Returns: how many reductions they take. Each goes over the picture once, and takes a slot. */
guint fk_statistics_count_reductions (const FkStatistics *statistics);

/* Returns: the float that @node is in @channel of the pixel at @point */
typedef FkValue FkOperandFunc (
    FkLowering *lowering, gconstpointer data, const FkNode *node, guint channel, FkPoint point);

/* Makes the reductions. They take their domain, items, data and slots from @model, and its cost as
 * that of what @lower samples. */
void fk_statistics_reduce (
    FkStatistics *statistics, const FkReduction *model, FkOperandFunc *lower);

/* Returns: the value of the word @name for @item; or zero if that stands for no statistic */
FkValue fk_statistics_read (
    FkLowering *lowering, const FkStatistics *statistics, const char *name, FkValue item);
