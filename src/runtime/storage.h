/* The memory that an executor keeps for itself: its plan's scratch buffers, feeds and tables.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/placement.h"

/* Allocates the tables of @plan, and unless it is general its scratch buffers and feeds. It sets
 * their entries of @frames, which has one for each buffer. Even on failure, @blocks gets the device
 * memory that the caller must free.
 */
gboolean fk_storage_allocate (
    FkDevice *device, const FkPlan *plan, FkFrame *frames, GPtrArray *blocks, GError **error);
