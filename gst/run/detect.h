/* The launches that come before the rest of a chain, because they find the frame's regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/launch.h"

/* In the order of the chain, makes each tensor that has a detector, and gives the first of the
 * @count frames the regions that are found in it. Afterwards the options of @launch skip those
 * outputs too. Sets @error on any failure but a flush. */
GstFlowReturn fk_launch_detect (FkFrameLaunch *launch, guint count, GError **error);
