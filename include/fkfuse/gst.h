/* The hand-off: the tensors and geometry in the element's buffers, for applications.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * This is a library of its own: pkg-config's fkfuse-gst. Call gst_init() first. Every function is
 * safe from any thread, and leaves the thread's current CUDA context as it found it. */
#pragma once

#include <fkfuse/measures.h>
#include <gst/gst.h>

G_BEGIN_DECLS

#define FK_MAX_RANK 16

/**
 * FkTensor:
 *
 * A view of a buffer's tensor. It holds the buffer, which thus stays out of its pool, and it may
 * outlive the pipeline.
 */
typedef struct FkTensor FkTensor;

/**
 * FkTensorInfo:
 * @data: the tightly packed values, for reading only. On a GPU the kernel may not have run yet:
 *   work on @stream, or call fk_tensor_use_on_stream().
 * @rank: at least 4
 * @shape: outermost first, so N, C, H, W for chw and N, H, W, C for hwc
 * @memory: %FK_MEMORY_HOST, or %FK_MEMORY_DEVICE for a GPU's
 * @gpu_index: CUDA's number of that GPU
 * @cuda_context: the CUcontext of @data, or %NULL on the host
 * @stream: the CUstream that writes @data, or %NULL if the values are already there
 */
typedef struct {
  gconstpointer data;
  gsize bytes;
  FkType type;
  guint rank;
  gint64 shape[FK_MAX_RANK];
  FkMemory memory;
  guint gpu_index;
  gpointer cuda_context;
  gpointer stream;
  gpointer reserved[8];
} FkTensorInfo;

/**
 * fk_tensor_new:
 * @sample: (transfer none): may be freed as soon as this returns
 * @error: %FK_ERROR_SHAPE if @sample is not one static tensor, or its buffer has another size than
 *   its caps say; %FK_ERROR_DEVICE if the buffer cannot be mapped
 *
 * Neither copies the values nor waits for them.
 *
 * Returns: (transfer full) (nullable): the tensor, or %NULL with @error set
 */
FK_API FkTensor *fk_tensor_new (GstSample *sample, GError **error);
/* The same for a pad probe or an element, which has no sample. */
FK_API FkTensor *fk_tensor_new_from_buffer (GstBuffer *buffer, const GstCaps *caps, GError **error);
FK_API FkTensor *fk_tensor_ref (FkTensor *tensor);
FK_API void fk_tensor_unref (FkTensor *tensor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkTensor, fk_tensor_unref)

/* Returns: (transfer none): where and what the values are, valid as long as @tensor */
FK_API const FkTensorInfo *fk_tensor_get_info (const FkTensor *tensor);

/**
 * fk_tensor_use_on_stream:
 * @stream: a CUstream or cudaStream_t, which must outlive @tensor. A default stream (%NULL, legacy
 *   or per-thread) is that of the thread's current context if it is on the tensor's GPU, else that
 *   of the GPU's primary context.
 * @error: %FK_ERROR_DEVICE
 *
 * Work queued on @stream from now on runs after the kernel that writes the tensor. The next write
 * into the buffer runs after all work that @stream has when the last reference to @tensor goes. So
 * a caller may queue its work and drop the tensor at once. The GPU does the waiting, not the
 * thread. For a tensor on the host this does nothing.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_tensor_use_on_stream (FkTensor *tensor, gpointer stream, GError **error);

/**
 * fk_tensor_copy_to_host:
 * @error: %FK_ERROR_DEVICE
 *
 * Waits for the values and copies them to system memory. The copy does not hold the buffer.
 *
 * Returns: (transfer full) (nullable): the copy, or %NULL with @error set
 */
FK_API FkTensor *fk_tensor_copy_to_host (FkTensor *tensor, GError **error);
/* The same, but the copy lies where @tensor does: on its GPU, or on the host. */
FK_API FkTensor *fk_tensor_copy (FkTensor *tensor, GError **error);

/* As dlpack.h defines them. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/**
 * fk_tensor_to_dlpack:
 *
 * Exports @tensor as DLPack 1.0, marked read-only unless it is a copy. DLPack knows no streams:
 * call fk_tensor_use_on_stream() with the consumer's.
 *
 * Returns: (transfer full): a reference to @tensor, which the result's deleter drops
 */
FK_API struct DLManagedTensorVersioned *fk_tensor_to_dlpack (FkTensor *tensor);
/* The same for consumers of DLPack before 1.0. */
FK_API struct DLManagedTensor *fk_tensor_to_dlpack_unversioned (FkTensor *tensor);

/**
 * FkGeometry:
 *
 * A copy of a buffer's FkGeometryMeta: where each valid item of the result came from.
 */
typedef struct FkGeometry FkGeometry;

/**
 * FkItemGeometry:
 * @source: the number of the input pad
 * @pts: that of the source frame
 * @roi_index: the number of the region in the source frame, or -1
 * @is_projective: that @to_source holds
 * @to_source: a 3x3 matrix, row by row, from a position in the result to one in the source. Both
 *   have their origin at the corner of the first pixel.
 * @buffer: (nullable): the source frame, if the element has keep-source=true
 * @used_width: with @used_height, the size of the part of the item that is no padding
 */
typedef struct {
  guint source;
  GstClockTime pts;
  gint roi_index;
  guint source_width, source_height;
  gboolean is_projective;
  double to_source[9];
  GstBuffer *buffer;
  guint used_width, used_height;
  gpointer reserved[7];
} FkItemGeometry;

/**
 * fk_geometry_new:
 * @buffer: (transfer none): may be freed as soon as this returns
 * @error: %FK_ERROR_SHAPE if @buffer has no FkGeometryMeta, or a malformed one
 *
 * Returns: (transfer full) (nullable): the geometry, or %NULL with @error set
 */
FK_API FkGeometry *fk_geometry_new (GstBuffer *buffer, GError **error);
FK_API void fk_geometry_free (FkGeometry *geometry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkGeometry, fk_geometry_free)

/* Returns: the number of valid items */
FK_API guint fk_geometry_get_count (const FkGeometry *geometry);
/* Returns: (transfer none) (nullable): item number @index, valid as long as @geometry, or %NULL
 * past the last one */
FK_API const FkItemGeometry *fk_geometry_get_item (const FkGeometry *geometry, guint index);

/**
 * fk_geometry_map_points:
 * @index: the item that the points lie in
 * @points: x and y of each point in the result, replaced by those in the source
 * @error: %FK_ERROR_ARGUMENT if there is no such item, or its geometry is not projective
 *
 * Returns: %FALSE with @error set, and @points untouched, on failure
 */
FK_API gboolean fk_geometry_map_points (
    const FkGeometry *geometry, guint index, double *points, gsize n_points, GError **error);

/**
 * fk_geometry_map_boxes:
 * @boxes: left, top, right and bottom of each box in the result, replaced by those of the smallest
 *   upright box around it in the source
 * @clip: cuts the boxes to the source frame, as they may reach into padding
 *
 * Otherwise as fk_geometry_map_points().
 */
FK_API gboolean fk_geometry_map_boxes (const FkGeometry *geometry, guint index, double *boxes,
    gsize n_boxes, gboolean clip, GError **error);

/**
 * fk_buffer_get_attached:
 * @name: that of an `attach` in the chain of an element upstream
 * @index: 0, or with `rois` the number of the batch
 *
 * The sample is for fk_tensor_new(), and its buffer for fk_geometry_new().
 *
 * Returns: (transfer none) (nullable): the tensor, valid as long as @buffer; %NULL past the last
 */
FK_API GstSample *fk_buffer_get_attached (GstBuffer *buffer, const char *name, guint index);

/**
 * fk_buffer_read_measures:
 * @count: (out): how many there are
 * @error: %FK_ERROR_SHAPE if no `measure` upstream has seen the frame; %FK_ERROR_DEVICE
 *
 * Waits until the GPU has worked the numbers out. After fkbatch, a measurement's item is its
 * frame's place in the batch, and its input is the number of that frame's pad.
 *
 * Returns: (transfer full) (nullable): the measurements, upstream's first, for g_free(); or %NULL
 *   with @error set. Their names are valid as long as @buffer.
 */
FK_API FkMeasurement *fk_buffer_read_measures (GstBuffer *buffer, guint *count, GError **error);

/**
 * FkDetection:
 * @box: left, top, right and bottom, in the tensor's pixels
 * @label: (nullable): in UTF-8; %NULL is "object"
 * @item: the number of the tensor's item that the box lies in
 * @detail: key points, an angle, corners or a matrix, all in the tensor's pixels too
 *
 * Start from zero bytes.
 */
typedef struct {
  double box[4];
  const char *label;
  double score;
  guint item;
  FkRegionDetail detail;
  gpointer reserved[4];
} FkDetection;

/**
 * FkDetections:
 *
 * What a detector finds in one tensor. It lasts until the detector returns.
 */
typedef struct FkDetections FkDetections;

/* Adds a copy of @detection. One that is malformed becomes an error on the bus. */
FK_API void fk_detections_add (FkDetections *found, const FkDetection *detection);

/**
 * FkDetectFunc:
 * @tensor: (transfer none): on the GPU if the frame is
 * @geometry: (transfer none): tells how many of the tensor's items are valid
 *
 * Returns: %FALSE on failure. The frame is then dropped, and @error stops the pipeline.
 */
typedef gboolean (*FkDetectFunc) (FkTensor *tensor, const FkGeometry *geometry, FkDetections *found,
    gpointer user_data, GError **error);

/**
 * fk_detect:
 * @element: an fkfuse or an fkmix, which has not started
 * @name: that of an `attach` in its chain. The element refuses any chain that has none.
 * @destroy: (nullable): frees @user_data with the element, or at once on failure
 * @error: %FK_ERROR_ARGUMENT if @element is another one, or has started
 *
 * Has the element's streaming thread call @func with each tensor @name, before it runs the rest of
 * its chain. The detections become regions of the frame, for that chain and for later elements.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_detect (GstElement *element, const char *name, FkDetectFunc func,
    gpointer user_data, GDestroyNotify destroy, GError **error);

G_END_DECLS
