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
