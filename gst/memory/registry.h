/* The kinds of memory that this build has.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/kind.h"

/* Returns: the kinds that kernels on @device can use, or with NULL those that any device could */
FkMemoryKinds fk_memory_get_kinds (const FkSharedDevice *device);

/* Returns: @kind if a map of its buffers gives their contents, else the nearest of @kinds that does
 */
const FkMemoryKind *fk_memory_choose_mappable (FkMemoryKinds kinds, const FkMemoryKind *kind);

/* A buffer of several blocks, or of no known kind, counts as plain system memory. */
FkMemoryLocation fk_buffer_locate (GstBuffer *buffer, const FkSharedDevice *device);
