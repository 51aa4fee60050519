/* A device, with the CUDA context and stream through which a pipeline shares it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

#define FK_CUDA_FEATURE "memory:CUDAMemory"

/* A build may lack libgstcuda, which defines these. */
typedef struct _GstCudaContext GstCudaContext;
typedef struct _GstCudaStream GstCudaStream;

/* It never changes, and is safe from any thread. Whatever was made on the device holds a reference
 * to it, which keeps the CUDA context alive. */
typedef struct {
  FkDevice *device;
  guint gpu_index;
  GstCudaContext *context; /* This and the stream are NULL unless CUDA memory can be used. */
  GstCudaStream *stream;
  char *kernel_file; /* If it is set, its code runs in place of each chain's own. */
} FkSharedDevice;

/* Opens a device in @context. If that is NULL, it takes the context of the application or of a
 * neighbour of @element, or else offers them the primary context. A @gpu_id of -1 is any GPU. */
FkSharedDevice *fk_shared_device_new (GstElement *element, GstCudaContext *context,
    FkDeviceOptions options, gint gpu_id, GError **error);
FkSharedDevice *fk_shared_device_ref (FkSharedDevice *self);
void fk_shared_device_unref (FkSharedDevice *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkSharedDevice, fk_shared_device_unref)

/* Returns: whether @query asks for a CUDA context, and got the device's */
gboolean fk_shared_device_answer_query (const FkSharedDevice *self, GstQuery *query);

/* A block is memory that keeps its device alive, so that a buffer may outlive its element. */
typedef struct {
  FkSharedDevice *owner;
  FkMemory memory;
  guint8 *data;
} FkDeviceBlock;

FkDeviceBlock *fk_device_block_new (FkSharedDevice *owner, FkMemory memory, gsize bytes);
void fk_device_block_free (gpointer data);

/* Returns: (nullable): what this build or this GStreamer lacks for CUDA memory, if anything */
const char *fk_cuda_get_lack (void);
/* Returns: whether @context is on the GPU @gpu_id, where -1 stands for any */
gboolean fk_cuda_context_is_on_gpu (GstCudaContext *context, gint gpu_id);
/* By default, a wait or an allocation in any thread fails while another one captures a CUDA graph,
 * and spoils that graph. This frees the calling thread of that for good, and with it the decoders
 * and encoders that share the thread. */
void fk_cuda_ignore_other_captures (void);
/* Makes @stream a reference to @other. Either may be NULL. */
void fk_cuda_stream_replace (GstCudaStream **stream, GstCudaStream *other);
/* Returns: the CUstream of @stream */
gpointer fk_cuda_stream_get_handle (GstCudaStream *stream);
