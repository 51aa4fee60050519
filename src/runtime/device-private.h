/* The inside of a device.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"
#include "runtime/cache.h"
#include "runtime/disk-cache.h"

/* These are the counts that fk_device_get_stats() reports. */
typedef struct {
  _Atomic guint64 runs, launches, compiles, cache_hits, disk_hits, uploads, downloads, allocations;
} FkCounters;

struct FkDevice {
  const FkBackend *backend;
  gpointer handle;  /* The back end's. */
  const FkGpu *gpu; /* This is the same as the handle on a GPU, and else NULL. */
  FkDeviceFacts facts;
  guint n_threads;
  FkDiskCache disk; /* Its folder is NULL if it is off. */
  FkCache *modules; /* Shared by the devices of one context. */
  FkCounters counters;
  gboolean borrows_context; /* The caller may destroy its CUDA context once it has let go of us. */
  gpointer owned;
  GDestroyNotify free_owned;
};
