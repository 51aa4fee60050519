/* Memories that are never in use at the same time take the same shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Fills @offsets so that no two of @count memories overlap while both are in use.
 * Returns: the bytes that they take together */
guint64 fk_overlay (
    const guint64 *sizes, const FkLifetime *lifetimes, guint count, guint64 *offsets);
