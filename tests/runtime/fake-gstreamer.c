/* The calls of the driver that only GStreamer's CUDA library makes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fake-work.h"

#define NOT_SUPPORTED 801
#define PITCH_BYTES 512

int cuMemAllocPitch_v2 (gpointer *data, gsize *pitch, gsize row_bytes, gsize rows, guint element)
{
  *pitch = (row_bytes + PITCH_BYTES - 1) / PITCH_BYTES * PITCH_BYTES;
  return cuMemAlloc_v2 (data, *pitch * rows);
}

int cuMemAllocHost_v2 (gpointer *data, gsize bytes)
{
  return cuMemHostAlloc (data, bytes, FK_CU_HOST_ALLOC_PORTABLE | FK_CU_HOST_ALLOC_DEVICEMAP);
}

/* The library does not load unless it finds each of these. */
/* clang-format off */
#define UNUSED_CALLS(X)                                                                            \
  X (cuCtxDisablePeerAccess) X (cuCtxEnablePeerAccess) X (cuCtxGetLimit) X (cuCtxSetLimit)         \
  X (cuDeviceCanAccessPeer) X (cuDeviceGetUuid) X (cuGLGetDevices_v2)                              \
  X (cuGraphicsGLRegisterBuffer) X (cuGraphicsGLRegisterImage) X (cuGraphicsMapResources)          \
  X (cuGraphicsResourceGetMappedPointer_v2) X (cuGraphicsResourceSetMapFlags_v2)                   \
  X (cuGraphicsSubResourceGetMappedArray) X (cuGraphicsUnmapResources)                             \
  X (cuGraphicsUnregisterResource) X (cuIpcCloseMemHandle) X (cuIpcGetEventHandle)                 \
  X (cuIpcGetMemHandle) X (cuIpcOpenEventHandle) X (cuIpcOpenMemHandle) X (cuMemcpy2D_v2)          \
  X (cuMemcpyDtoD_v2) X (cuMemcpyDtoDAsync_v2) X (cuMemcpyDtoH_v2)                                 \
  X (cuMemcpyHtoD_v2) X (cuMemsetD2D8_v2) X (cuMemsetD2D8Async) X (cuMemsetD2D16_v2)               \
  X (cuMemsetD2D16Async) X (cuMemsetD2D32_v2) X (cuMemsetD2D32Async) X (cuModuleLoadData)          \
  X (cuTexObjectCreate) X (cuTexObjectDestroy)
/* clang-format on */

#define X(name)           \
  int name (void)         \
  {                       \
    return NOT_SUPPORTED; \
  }
UNUSED_CALLS (X)
#undef X
