/* As much of HIP as an emitted program uses, on the CPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "block.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)

enum {
  hipErrorInvalidValue = 1,
  hipErrorMemoryAllocation,
  hipMemcpyDefault,
  hipMemcpyDeviceToDevice,
};

typedef struct hipStream *hipStream_t;

struct dim3 {
  unsigned x, y, z;
  dim3 (unsigned x = 1, unsigned y = 1, unsigned z = 1) : x (x), y (y), z (z)
  {
  }
};

inline int hipMalloc (void **data, size_t bytes)
{
  return posix_memalign (data, 256, bytes) ? hipErrorMemoryAllocation : 0;
}

inline int hipFree (void *data)
{
  free (data);
  return 0;
}

inline int hipMemcpy (void *to, const void *from, size_t bytes, int)
{
  memcpy (to, from, bytes);
  return 0;
}

inline int hipMemcpyFromSymbol (void *to, const void *symbol, size_t bytes, size_t offset, int kind)
{
  return hipMemcpy (to, (const char *) symbol + offset, bytes, kind);
}

inline int hipStreamSynchronize (hipStream_t)
{
  return 0;
}

enum hipStreamCaptureStatus {
  hipStreamCaptureStatusNone
};

inline int hipStreamIsCapturing (hipStream_t, hipStreamCaptureStatus *status)
{
  *status = hipStreamCaptureStatusNone;
  return 0;
}

template <typename Arguments = struct FkArguments>
int hipLaunchKernel (
    const void *kernel, dim3 grid, dim3 block, void **parameters, size_t, hipStream_t)
{
  static void (*function) (Arguments);
  static const Arguments *arguments;

  function = (void (*) (Arguments)) kernel;
  arguments = (const Arguments *) parameters[0];
  for (unsigned b = 0; b < grid.x * grid.y; b++) {
    blockIdx = { b % grid.x, b / grid.x, 0 };
    run_block ([] { function (*arguments); }, block.x, block.y);
  }
  return 0;
}
