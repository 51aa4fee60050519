/* As much of HIP as an emitted program uses, on the CPU. A launch runs each thread in turn.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
/* A block's threads run up to the first barrier, then from the start up to the second, and so on.
 */
#define __syncthreads()    \
  if (barriersLeft-- == 0) \
  return

inline int barriersLeft;

/* These act only in the first run that reaches them. */
#define atomicAdd(p, n) (*(p) += barriersLeft ? 0 : (n))
#define atomicExch(p, n) (*(p) = barriersLeft ? *(p) : (n))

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

inline dim3 blockIdx, threadIdx;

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
  for (unsigned b = 0; b < grid.x * grid.y; b++) {
    barriersLeft = -1;
    for (int passed = 0; barriersLeft < 0; passed++) {
      for (unsigned t = 0; t < block.x * block.y; t++) {
        blockIdx = dim3 (b % grid.x, b / grid.x, 0);
        threadIdx = dim3 (t % block.x, t / block.x, 0);
        barriersLeft = passed;
        ((void (*) (Arguments)) kernel) (*(Arguments *) parameters[0]);
      }
    }
  }
  return 0;
}
