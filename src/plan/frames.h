/* A plan's frames: its inputs and then its outputs, which are its first buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "plan/plan.h"

/* Returns: "input 0" and so on, for buffer number @index, which is one of the frames of @plan */
char *fk_plan_name_frame (const FkPlan *plan, guint index);
/* Returns: its format and size, such as "NV12 1920x1080" */
char *fk_plan_describe_frame (const FkPlan *plan, guint index);
FkShape fk_plan_get_shape (const FkPlan *plan, guint index);
guint fk_plan_count_frames (const FkPlan *plan);

/* Works out the results' matrices, and how far regions are expanded, for these live values. */
void fk_plan_update_geometry (FkPlan *plan, const FkParams *params);
/* These do the work of fk_kernel_map_region() and fk_kernel_copy_point_map(). */
gboolean fk_plan_map_region (const FkPlan *plan, guint output, const FkRegion *region, FkRect *box);
FkPointMap *fk_plan_copy_point_map (const FkPlan *plan, guint output);
/* Fills @to_source for an item of a batch. @to_frame takes the item's positions to the picture that
 * it is a rectangle of. */
void fk_plan_locate_item (
    const FkPlan *plan, guint output, const double to_frame[9], double to_source[9]);
