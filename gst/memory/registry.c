/* Lists the kinds of memory, and finds the kind of a buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/registry.h"

FkMemoryKinds fk_memory_get_kinds (const FkSharedDevice *device)
{
#ifdef FK_HAVE_GST_CUDA
  static const FkMemoryKind *const with_cuda[] = { &fk_system_memory, &fk_cuda_memory,
    &fk_nvmm_memory, NULL };
  if (device ? device->context != NULL : !fk_cuda_get_lack ())
    return with_cuda;
#endif
  static const FkMemoryKind *const with_nvmm[] = { &fk_system_memory, &fk_nvmm_memory, NULL };
  static const FkMemoryKind *const on_host[] = { &fk_system_memory, NULL };
  return !device || fk_device_get_cuda_context (device->device) ? with_nvmm : on_host;
}

const FkMemoryKind *fk_memory_choose_mappable (FkMemoryKinds kinds, const FkMemoryKind *kind)
{
  if (!kind->surfaces)
    return kind;
  return kinds[1] && !kinds[1]->surfaces ? kinds[1] : &fk_system_memory;
}

FkMemoryLocation fk_buffer_locate (GstBuffer *buffer, const FkSharedDevice *device)
{
  FkMemoryLocation location = { FK_MEMORY_HOST };
  for (FkMemoryKinds kind = fk_memory_get_kinds (device);
       gst_buffer_n_memory (buffer) == 1 && *kind; kind++) {
    if ((*kind)->locate && (*kind)->locate (gst_buffer_peek_memory (buffer, 0), device, &location))
      break;
  }
  return location;
}
