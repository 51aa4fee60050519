/* Devices: a back end, opened on one GPU or on the CPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

G_BEGIN_DECLS

/**
 * FkDevice:
 *
 * Every function here is safe from any thread, and leaves the thread's current CUDA context as it
 * found it.
 */
typedef struct FkDevice FkDevice;

/**
 * FkDeviceOptions:
 * @backend: "auto" (or %NULL), "cuda", "ptx", "hip", "cpu" or "cpu-portable". "cpu" becomes
 *   "cpu-portable" where it cannot compile; of the others only "auto" ever falls back.
 * @gpu_index: the GPU to use where there is no @cuda_context
 * @cuda_context: (nullable): a CUcontext, which must outlive the device and all made from it.
 *   Without one, the device retains the GPU's primary context.
 * @n_threads: for kernels and copies on the CPU; zero is one for each core that the process can use
 * @cache_dir: (nullable): the folder of the disk cache. %NULL is $FK_CACHE_DIR, else "fkfuse" in
 *   the user's cache folder. An empty name turns the disk cache off.
 *
 * Start from zero bytes. Strings are copied.
 */
typedef struct {
  const char *backend;
  guint gpu_index;
  gpointer cuda_context;
  guint n_threads;
  const char *cache_dir;
  gpointer reserved[8];
} FkDeviceOptions;

/* Returns: (nullable): the name of back end number @index, or %NULL past the last. "auto", which
 * stands for the others, is not among them. */
FK_API const char *fk_backend_get_name (guint index);

/* Has later devices look for NVRTC and hipRTC in @path too, after $LD_LIBRARY_PATH and before the
 * folders added so far. Where there is no libLLVM, the first device for the CPU takes the library
 * of llvmlite 0.45 to 0.50 from there. */
FK_API void fk_backends_add_library_folder (const char *path);

/**
 * fk_device_new:
 * @options: (nullable): %NULL for the defaults
 * @error: %FK_ERROR_UNAVAILABLE, saying what is missing, or %FK_ERROR_DEVICE
 *
 * Returns: (transfer full) (nullable): the device, or %NULL with @error set
 */
FK_API FkDevice *fk_device_new (const FkDeviceOptions *options, GError **error);
FK_API FkDevice *fk_device_ref (FkDevice *device);
FK_API void fk_device_unref (FkDevice *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkDevice, fk_device_unref)

/* Returns: the name of the back end in use, a static string */
FK_API const char *fk_device_get_backend (const FkDevice *device);
/* Returns: (transfer none): a line for the log: the hardware, and why "auto" chose it */
FK_API const char *fk_device_get_description (const FkDevice *device);
/* Returns: (nullable): the CUcontext that kernels run in, or %NULL if the device is not CUDA's */
FK_API gpointer fk_device_get_cuda_context (const FkDevice *device);

typedef enum {
  FK_MEMORY_HOST,   /* Any system memory. */
  FK_MEMORY_PINNED, /* System memory from fk_device_alloc(), which a GPU can reach. */
  FK_MEMORY_DEVICE, /* Memory of the device's CUDA context. On the CPU, system memory. */
} FkMemory;

/**
 * fk_device_alloc:
 * @error: %FK_ERROR_DEVICE
 *
 * Returns: (nullable): @bytes bytes aligned to 256, to be freed with fk_device_free() while the
 *   caller still holds @device; or %NULL with @error set
 */
FK_API gpointer fk_device_alloc (FkDevice *device, FkMemory memory, gsize bytes, GError **error);
FK_API void fk_device_free (FkDevice *device, FkMemory memory, gpointer data);

/**
 * FkStats:
 * @runs: calls of fk_kernel_run() that succeeded
 * @launches: passes that were run
 * @compiles: kernels that had to be compiled
 * @cache_hits: kernels that the process already had
 * @disk_hits: kernels that came from the disk cache
 * @uploads: inputs that a GPU read from system memory, by a copy or in place
 * @downloads: outputs that a GPU wrote to system memory, likewise
 * @allocations: blocks of pixel memory that were allocated, on the host or the device
 *
 * Counts since the device was made. Code is one compile, cache hit or disk hit, unless interpreted.
 */
typedef struct {
  guint64 runs, launches, compiles, cache_hits, disk_hits, uploads, downloads, allocations;
  guint64 reserved[8];
} FkStats;

FK_API void fk_device_get_stats (FkDevice *device, FkStats *stats);

G_END_DECLS
