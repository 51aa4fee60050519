/* An arena is one block of memory that grows to what a run needs, and is dealt out for that run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/placement.h"

/* It starts from zero bytes, but for the first three fields. */
typedef struct {
  FkDevice *device;
  FkMemory memory;
  gpointer is_unused; /* On a GPU, this event follows the queued work that uses the memory. */
  guint8 *data;
  gsize bytes, used_bytes;
  guint n_small_runs; /* So many runs in a row have needed only a little of it. */
} FkArena;

/* Makes all of the arena free, and at least @bytes large. Its content is lost only if its size
 * changes. On a GPU, call these two with that entered. */
gboolean fk_arena_reset (FkArena *arena, gsize bytes, GError **error);
void fk_arena_clear (FkArena *arena);

static inline gsize fk_arena_round (gsize bytes)
{
  return (bytes + 255) & ~(gsize) 255;
}

/* Returns: @bytes, which are rounded, of those that the last reset made room for */
gpointer fk_arena_take (FkArena *arena, gsize bytes);
