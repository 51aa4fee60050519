/* Counts what the library holds of NVIDIA's driver, which no other process can disturb.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "driver-counts.h"

#include <stdatomic.h>

#include "backend/cuda-driver.h"
#include "backend/library.h"

typedef struct {
  int (*get_state) (int gpu, guint *flags, int *is_active);
  int (*get_memory) (gsize *free_bytes, gsize *total_bytes);
} Queries;

static FkCudaDriver driver;
static Queries queries;
static atomic_int counts[N_HELD_KINDS];

/* clang-format off */
#define COUNTED_CALLS(X)                                                                           \
  X (cuMemAlloc_v2, HELD_DEVICE_BLOCKS, 1, (gpointer *a, gsize b), (a, b))                         \
  X (cuMemFree_v2, HELD_DEVICE_BLOCKS, -1, (gpointer a), (a))                                      \
  X (cuMemHostAlloc, HELD_PINNED_BLOCKS, 1, (gpointer *a, gsize b, guint c), (a, b, c))            \
  X (cuMemFreeHost, HELD_PINNED_BLOCKS, -1, (gpointer a), (a))                                     \
  X (cuModuleLoadDataEx, HELD_MODULES, 1,                                                          \
      (gpointer *a, gconstpointer b, guint c, int *d, gpointer *e), (a, b, c, d, e))               \
  X (cuModuleUnload, HELD_MODULES, -1, (gpointer a), (a))                                          \
  X (cuStreamCreate, HELD_STREAMS, 1, (gpointer *a, guint b), (a, b))                              \
  X (cuStreamDestroy_v2, HELD_STREAMS, -1, (gpointer a), (a))                                      \
  X (cuEventCreate, HELD_EVENTS, 1, (gpointer *a, guint b), (a, b))                                \
  X (cuEventDestroy_v2, HELD_EVENTS, -1, (gpointer a), (a))                                        \
  X (cuDevicePrimaryCtxRetain, HELD_CONTEXTS, 1, (gpointer *a, int b), (a, b))                     \
  X (cuDevicePrimaryCtxRelease_v2, HELD_CONTEXTS, -1, (int a), (a))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define X(name, kind, change, parameters, arguments) \
  static int count_##name parameters                 \
  {                                                  \
    int result = driver.name arguments;              \
    counts[kind] += result == 0 ? change : 0;        \
    return result;                                   \
  }
COUNTED_CALLS (X)
#undef X
/* NOLINTEND(bugprone-macro-parentheses) */

void driver_start_counting (void)
{
  static const FkSymbol symbols[] = {
    { "cuDevicePrimaryCtxGetState", offsetof (Queries, get_state) },
    { "cuMemGetInfo_v2", offsetof (Queries, get_memory) },
    { NULL, 0 },
  };
  if (!fk_cuda_driver_load (NULL))
    return;
  g_assert_true (fk_library_bind ("libcuda.so.1", symbols, &queries, NULL));
  driver = fk_cu;
#define X(name, ...) fk_cu.name = count_##name;
  COUNTED_CALLS (X)
#undef X
}

const char *driver_get_kind_name (HeldKind kind)
{
  return (const char *[]){ "device blocks", "pinned blocks", "modules", "streams", "events",
    "holds on the context" }[kind];
}

gint64 driver_count_held (HeldKind kind)
{
  return counts[kind];
}

gboolean driver_has_primary_context (void)
{
  guint flags;
  int is_active = FALSE;
  g_assert_true (!queries.get_state || queries.get_state (0, &flags, &is_active) == 0);
  return is_active;
}

gint64 driver_measure_gpu_bytes (void)
{
  if (!driver_has_primary_context ())
    return 0;
  gpointer context;
  gsize free_bytes, total_bytes;
  g_assert_cmpint (driver.cuDevicePrimaryCtxRetain (&context, 0), ==, 0);
  g_assert_cmpint (driver.cuCtxPushCurrent_v2 (context), ==, 0);
  g_assert_cmpint (queries.get_memory (&free_bytes, &total_bytes), ==, 0);
  driver.cuCtxPopCurrent_v2 (&context);
  driver.cuDevicePrimaryCtxRelease_v2 (0);
  return (gint64) (total_bytes - free_bytes);
}
