/* Lists the kinds of memory, and finds the kind of a buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/registry.h"

FkMemoryKinds fk_memory_get_kinds (const FkSharedDevice *device)
{
#ifdef FK_HAVE_GST_CUDA
  static const FkMemoryKind *const with_cuda[] = { &fk_system_memory, &fk_cuda_memory, NULL };
  if (device ? device->context != NULL : !fk_cuda_get_lack ())
    return with_cuda;
#endif
  static const FkMemoryKind *const without_cuda[] = { &fk_system_memory, NULL };
  return without_cuda;
}

FkMemoryLocation fk_buffer_locate (GstBuffer *buffer, const FkSharedDevice *device)
{
  FkMemoryLocation location = { FK_MEMORY_HOST };
  FkMemoryKinds kind = fk_memory_get_kinds (device);
  while (gst_buffer_n_memory (buffer) == 1 && *kind &&
      !(*kind)->locate (gst_buffer_peek_memory (buffer, 0), device, &location))
    kind++;
  return location;
}
