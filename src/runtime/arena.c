/* Grows and shrinks an arena seldom, since a GPU stalls for each allocation.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/arena.h"

#include "runtime/device-private.h"

/* An arena that is past the first size, and mostly unused for so many runs, is given back. */
#define LARGE_BYTES (64 << 20)
#define MOST_SMALL_RUNS 4096

void fk_arena_clear (FkArena *arena)
{
  if (arena->data && arena->is_unused)
    fk_gpu_wait_event (arena->device->gpu, arena->is_unused, NULL);
  fk_device_free (arena->device, arena->memory, arena->data);
  *arena = (FkArena){ arena->device, arena->memory, arena->is_unused };
}

gboolean fk_arena_reset (FkArena *arena, gsize bytes, GError **error)
{
  gboolean is_oversized = arena->bytes > LARGE_BYTES && bytes < arena->bytes / 4;

  arena->used_bytes = 0;
  arena->n_small_runs = is_oversized ? arena->n_small_runs + 1 : 0;
  if (bytes <= arena->bytes && arena->n_small_runs < MOST_SMALL_RUNS)
    return TRUE;

  fk_arena_clear (arena);
  if (bytes == 0)
    return TRUE;
  gsize ample_bytes = bytes + MIN (bytes / 2, LARGE_BYTES);
  arena->data = fk_device_alloc (arena->device, arena->memory, ample_bytes, error);
  arena->bytes = arena->data ? ample_bytes : 0;
  return arena->data != NULL;
}

gpointer fk_arena_take (FkArena *arena, gsize bytes)
{
  g_assert (bytes <= arena->bytes - arena->used_bytes);
  arena->used_bytes += bytes;
  return arena->data ? arena->data + arena->used_bytes - bytes : NULL;
}
