/* Where a plan's own buffers lie in memory, for the runtime and for emitted launchers alike.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "plan/plan.h"

/* Lays @buffer out from @base with every row padded to a multiple of 64 bytes, which suits any
 * pass. Without a @frame it only measures. Returns: the bytes that this takes */
gsize fk_buffer_lay_out (const FkBuffer *buffer, gpointer base, FkFrame *frame);

/* Returns: where @plane starts in that layout */
gsize fk_buffer_find_plane (const FkBuffer *buffer, guint plane, gsize *stride_bytes);

/* Scratch buffers use blocks of memory in turn. @homes gets each buffer's block, or G_MAXUINT, and
 * @block_bytes each block's size; both have an entry for each buffer. Returns: how many blocks */
guint fk_plan_share_scratch (const FkPlan *plan, guint *homes, gsize *block_bytes);
