/* What the runtime needs of a back end. A back end sees passes, never ops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/device.h>

#include "backend/gpu.h"
#include "chain/message.h"
#include "ir/pass.h"
#include "ir/schedule.h"

/* What a back end tells of a device that it has opened. The caller frees the strings. */
typedef struct {
  char *description; /* The hardware, for people. */
  char *identity;   /* All that shapes the result of compile(), besides the passes and our build. */
  gpointer context; /* Devices with the same one can run each other's modules. */
  gpointer cuda_context; /* This equals the context if that is CUDA's, and is NULL otherwise. */
  FkGpuLimits limits;
  gboolean runs_exported_code; /* Its plans then have no tiles, and no rows to finish. */
} FkDeviceFacts;

/* A general pass runs a list of frames in parts, each with at most so many thread blocks. */
typedef struct {
  /* This device memory has, part after part, an FkArguments up to the pass's last slot. Only the
   * values come from the launch's own. */
  gpointer arguments;
  guint n_parts, part_blocks;
} FkListGrid;

typedef struct {
  const FkPass *pass;
  guint index; /* This is the pass's place in the module. */
  FkArguments *arguments;
  gpointer stream; /* Only a GPU uses these. */

  gpointer workspace; /* On the CPU, this is the kernel's own block of get_workspace_bytes(). */
  guint frames;       /* On a GPU, the arguments hold this many sets of slots. Zero means one. */

  /* A general pass has these. The records are the host's copies, one for each frame. */
  const guint8 *const *records;
  FkListGrid list; /* This is zero unless there are several. */

  const FkSlice *slice; /* A pass that has slices runs only this one. */
} FkLaunch;

/* All is safe from any thread. @passes holds FkPass. */
typedef struct {
  const char *name;
  gboolean is_only_by_name; /* "auto" never chooses such a back end. */
  const FkGpuDriver *gpu;   /* This is NULL if kernels run on the CPU. */

  /* The options' n_threads is not zero. */
  gpointer (*open) (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error);
  void (*close) (gpointer device);

  /* The runtime caches these bytes. */
  GBytes *(*compile) (gpointer device, const GPtrArray *passes, GError **error);
  /* A module may outlive its device, but not the last device of its context. */
  gpointer (*load) (gpointer device, GBytes *code, const GPtrArray *passes, GError **error);
  void (*unload) (gpointer module);

  /* NULL on a GPU. */
  gsize (*get_workspace_bytes) (gpointer device, gpointer module);
  /* On a GPU this only queues the pass, between fk_gpu_enter() and fk_gpu_leave(). */
  gboolean (*launch) (gpointer device, gpointer module, const FkLaunch *launch, GError **error);
} FkBackend;

/* Every GPU's back end has these as its `load`, `unload` and `launch`. */
gpointer fk_gpu_load (gpointer device, GBytes *code, const GPtrArray *passes, GError **error);
void fk_gpu_unload (gpointer module);
gboolean fk_gpu_launch (gpointer device, gpointer module, const FkLaunch *launch, GError **error);

extern const FkBackend fk_backend_cuda, fk_backend_ptx, fk_backend_hip, fk_backend_cpu,
    fk_backend_portable;
