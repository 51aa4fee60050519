/* DeepStream's memory. Reading it takes only the layout of its lists, while its library, which is
 * loaded at run time, allocates ours.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>
#include <string.h>

#include "log.h"
#include "memory/kind.h"
#include "memory/nvmm-abi.h"

#define MEMORY_FIELD "nvbuf-memory-type"
#define MAX_ENTRY_BYTES 1024

/* A surface's format is a layout of pixels and, for YUV, one of these. */
static const struct {
  FkMatrix matrix;
  FkRange range;
} variants[] = {
  { FK_MATRIX_BT601, FK_RANGE_LIMITED },
  { FK_MATRIX_BT601, FK_RANGE_FULL },
  { FK_MATRIX_BT709, FK_RANGE_LIMITED },
  { FK_MATRIX_BT709, FK_RANGE_FULL },
  { FK_MATRIX_BT2020, FK_RANGE_UNKNOWN },
};

typedef struct {
  const char *name;
  guint8 codes[G_N_ELEMENTS (variants)]; /* RGB has one, and gray only the two ranges. */
} Format;

static const Format formats[] = {
  { "NV12", { 6, 7, 33, 34, 36 } },
  { "I420", { 2, 4, 31, 32, 35 } },
  { "P010_10LE", { 29, 37, 38, 39, 40 } },
  { "NV16", { 50, 54, 56, 58, 94 } },
  { "NV24", { 52, 55, 57, 59, 104 } },
  { "Y444", { 18, 71, 72, 73, 74 } },
  { "UYVY", { 10, 11, 89, 90, 91 } },
  { "RGBA", { 19 } },
  { "BGRx", { 24 } },
  { "RGB", { 27 } },
  { "BGR", { 28 } },
  { "BGRA64_LE", { 93 } },
  { "GRAY8", { 1, 88 } },
  { "GRAY16_LE", { 92 } },
};

static const char *const memory_names[] = {
  [FK_NV_MEMORY_DEFAULT] = "nvbuf-mem-default",
  [FK_NV_MEMORY_PINNED] = "nvbuf-mem-cuda-pinned",
  [FK_NV_MEMORY_DEVICE] = "nvbuf-mem-cuda-device",
  [FK_NV_MEMORY_UNIFIED] = "nvbuf-mem-cuda-unified",
  [FK_NV_MEMORY_SURFACE_ARRAY] = "nvbuf-mem-surface-array",
  [FK_NV_MEMORY_HANDLE] = "nvbuf-mem-handle",
  [FK_NV_MEMORY_SYSTEM] = "nvbuf-mem-system",
  [FK_NV_MEMORY_CUDA_ARRAY] = "nvbuf-mem-cuda-array",
};

static const Format *find_format (const char *name)
{
  for (const Format *format = formats; format < formats + G_N_ELEMENTS (formats); format++) {
    if (g_str_equal (format->name, name))
      return format;
  }
  return NULL;
}

static gboolean has_format (const char *name)
{
  return find_format (name) != NULL;
}

/* DeepStream has names for BT.2020 in 8 bits, but its converter fails on them. */
static gboolean has_matrix (const FkShape *shape, FkMatrix matrix)
{
  return matrix == FK_MATRIX_BT601 || matrix == FK_MATRIX_BT709 ||
      (matrix == FK_MATRIX_BT2020 && fk_format_get_depth (shape->format) > 8);
}

static void limit_colours (FkShape *shape)
{
  FkColorimetry *tags = &shape->colorimetry;
  if (fk_format_get_model (shape->format) == FK_MODEL_YUV && !has_matrix (shape, tags->matrix))
    tags->matrix = FK_MATRIX_BT709;
  if (tags->matrix == FK_MATRIX_BT2020)
    tags->range = FK_RANGE_LIMITED;
}

/* Where downstream insists on tags that have no variant, it gets the first, as from nvvideoconvert.
 */
static guint choose_code (const FkShape *shape)
{
  const Format *format = find_format (fk_format_get_name (shape->format));
  FkColorimetry tags = shape->colorimetry;
  if (fk_format_get_model (shape->format) != FK_MODEL_YUV)
    tags.matrix = variants->matrix;
  for (guint i = 0; has_matrix (shape, tags.matrix) && i < G_N_ELEMENTS (variants); i++) {
    if (format->codes[i] && variants[i].matrix == tags.matrix &&
        (variants[i].range ?: tags.range) == tags.range)
      return format->codes[i];
  }
  return format->codes[0];
}

typedef struct {
  FkNvCreateFunc *create;
  FkNvDestroyFunc *destroy;
  gsize entry_bytes;
} Library;

/* The entries of a list have grown from one release to the next, so their size is taken from a list
 * of two that are alike. Returns: zero on failure */
static gsize measure_entry (const Library *library)
{
  FkNvRequest request = { .width = 46,
    .height = 38,
    .format = find_format ("RGBA")->codes[0],
    .memory = FK_NV_MEMORY_SYSTEM };
  FkNvBatch *batch = NULL;
  if (library->create (&batch, 2, &request) != 0)
    return 0;
  const guint8 *first = (const guint8 *) batch->surfaces;
  gsize bytes = sizeof (FkNvSurface);
  while (
      bytes < MAX_ENTRY_BYTES && memcmp (first + bytes, first, offsetof (FkNvSurface, layout)) != 0)
    bytes += sizeof (gpointer);
  library->destroy (batch);
  return bytes % MAX_ENTRY_BYTES;
}

/* Returns: (nullable): the library. A failure is not remembered, since a plugin that is loaded
 * later may bring the library along. */
static const Library *load_library (GError **error)
{
  static GMutex lock;
  static Library library;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (library.entry_bytes > 0)
    return &library;
  void *handle = dlopen (FK_NV_LIBRARY, RTLD_LAZY);
  library.create = handle ? dlsym (handle, "NvBufSurfaceCreate") : NULL;
  library.destroy = library.create ? dlsym (handle, "NvBufSurfaceDestroy") : NULL;
  const char *cause = library.destroy ? "it makes no surfaces that we know" : dlerror ();
  if (library.destroy && (library.entry_bytes = measure_entry (&library)) > 0)
    return &library;
  g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
      "NVMM needs DeepStream's " FK_NV_LIBRARY " (%s); add its folder to LD_LIBRARY_PATH", cause);
  return NULL;
}

static gboolean check_batch (const FkNvBatch *batch, GError **error)
{
  if (!batch->surfaces || batch->capacity - 1 >= FK_MAX_ITEMS || batch->count > batch->capacity ||
      batch->memory >= FK_NV_N_MEMORIES) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a buffer with NVMM's caps holds no list of up to %d surfaces; take the feature out of the "
        "caps if it holds pixels",
        FK_MAX_ITEMS);
    return FALSE;
  }
  /* Not all who send a single surface count it. */
  if (batch->count == 0 && batch->capacity > 1) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "none of a buffer's %u surfaces is filled; set numFilled upstream", batch->capacity);
    return FALSE;
  }
  return TRUE;
}

static gboolean locate_surface (
    const FkNvBatch *batch, const FkNvSurface *own, FkSurface *surface, GError **error)
{
  gboolean is_on_gpu =
      batch->memory == FK_NV_MEMORY_DEFAULT || batch->memory == FK_NV_MEMORY_DEVICE;
  surface->gpu_index = is_on_gpu ? (gint) batch->gpu_index : -1;
  surface->frame.memory = is_on_gpu || batch->memory == FK_NV_MEMORY_UNIFIED ? FK_MEMORY_DEVICE
      : batch->memory == FK_NV_MEMORY_PINNED                                 ? FK_MEMORY_PINNED
                                                                             : FK_MEMORY_HOST;
  if ((surface->frame.memory != FK_MEMORY_HOST || batch->memory == FK_NV_MEMORY_SYSTEM) &&
      own->layout == FK_NV_LAYOUT_PITCHED && own->data)
    return TRUE;
  g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
      "fkfuse cannot reach NVMM surfaces in %s%s, such as a Jetson's; put \"nvvideoconvert ! "
      "video/x-raw\" between them and the element",
      own->layout == FK_NV_LAYOUT_PITCHED ? "" : "block-linear ", memory_names[batch->memory]);
  return FALSE;
}

static gboolean read_format (
    const FkNvSurface *own, const FkMedia *media, FkSurface *surface, GError **error)
{
  const char *name = fk_format_get_name (media->shape.format);
  const Format *format = find_format (name);
  for (guint i = 0; format && i < G_N_ELEMENTS (variants) && format->codes[i]; i++) {
    if (format->codes[i] != own->format)
      continue;
    /* nvvideoconvert gives BT.2020 of 8 bits the first variant, as it does all it has no name for.
     */
    gboolean is_stated = i > 0 || media->shape.colorimetry.matrix != FK_MATRIX_BT2020;
    if (is_stated && fk_format_get_model (media->shape.format) == FK_MODEL_YUV)
      surface->view.matrix = variants[i].matrix;
    if (is_stated && format->codes[1])
      surface->view.range = variants[i].range;
    return TRUE;
  }
  g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
      "a surface has the colour format number %u, which is not the caps' %s; correct the caps, or "
      "put nvvideoconvert in front",
      own->format, name);
  return FALSE;
}

static gboolean read_planes (
    const FkNvSurface *own, const FkMedia *media, FkSurface *surface, GError **error)
{
  FkShape shape = media->shape;
  surface->view.width = shape.width = own->width;
  surface->view.height = shape.height = own->height;
  gboolean is_whole = shape.width - 1 < FK_MAX_SIDE && shape.height - 1 < FK_MAX_SIDE;
  FkPlanes planes = is_whole ? fk_planes_measure (&shape) : (FkPlanes){ 0 };
  for (guint p = 0; p < planes.count; p++) {
    gsize pitch = own->planes.pitch_bytes[p], offset = own->planes.offset[p];
    is_whole &= p < own->planes.count && pitch >= planes.sizes[p].row_bytes &&
        offset + (planes.sizes[p].rows - 1) * pitch + planes.sizes[p].row_bytes <= own->bytes;
    surface->frame.data[p] = own->data + offset;
    surface->frame.stride_bytes[p] = pitch;
  }
  if (!is_whole) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the planes of a surface of %u bytes do not hold %ux%u %s; correct it upstream", own->bytes,
        own->width, own->height, fk_format_get_name (shape.format));
  }
  return is_whole;
}

static gboolean read_surface (
    GstBuffer *buffer, const FkMedia *media, guint index, FkSurface *surface, GError **error)
{
  FkNvBatch batch = { 0 };
  if (gst_buffer_get_size (buffer) >= offsetof (FkNvBatch, unused))
    gst_buffer_extract (buffer, 0, &batch, offsetof (FkNvBatch, unused));
  const Library *library = NULL;
  if (!check_batch (&batch, error) || (index > 0 && !(library = load_library (error))))
    return FALSE;
  *surface = (FkSurface){ .view.capacity = batch.capacity, .count = MAX (batch.count, 1) };
  if (index >= surface->count) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a buffer has only %u surfaces, and the first pad's has more; send as many, or just one",
        surface->count);
    return FALSE;
  }
  const FkNvSurface *own =
      (gconstpointer) ((guint8 *) batch.surfaces + (library ? index * library->entry_bytes : 0));
  return locate_surface (&batch, own, surface, error) && read_format (own, media, surface, error) &&
      read_planes (own, media, surface, error);
}

static void set_count (GstBuffer *buffer, guint count)
{
  gst_buffer_fill (buffer, offsetof (FkNvBatch, count), &(guint32){ count }, sizeof (guint32));
}

static void parse_caps (FkMedia *media, const GstStructure *fields)
{
  gint count = 1;
  gst_structure_get_int (fields, "batch-size", &count);
  media->n_surfaces = CLAMP (count, 1, FK_MAX_ITEMS);
  media->placement = FK_NV_MEMORY_DEVICE;
  for (guint i = FK_NV_MEMORY_DEFAULT + 1; i < FK_NV_N_MEMORIES; i++) {
    if (g_strcmp0 (gst_structure_get_string (fields, MEMORY_FIELD), memory_names[i]) == 0)
      media->placement = i;
  }
}

static void strip_caps (GstStructure *fields)
{
  gst_structure_remove_fields (
      fields, MEMORY_FIELD, "gpu-id", "block-linear", "batch-size", "num-surfaces-per-frame", NULL);
}

/* Fixes the field @name at @wanted if downstream allows that, or has not spoken of it. */
static void prefer (GstStructure *fields, const char *name, const GValue *wanted)
{
  const GValue *allowed = gst_structure_get_value (fields, name);
  if (wanted && (!allowed || gst_value_intersect (NULL, allowed, wanted)))
    gst_structure_set_value (fields, name, wanted);
}

static void fixate_caps (
    GstStructure *fields, const GstStructure *input, guint count, guint gpu_index)
{
  g_autoptr (GstStructure) own = gst_structure_new ("own", MEMORY_FIELD, G_TYPE_STRING,
      memory_names[FK_NV_MEMORY_DEVICE], "gpu-id", G_TYPE_INT, gpu_index, "block-linear",
      G_TYPE_BOOLEAN, FALSE, "batch-size", G_TYPE_INT, count, NULL);
  prefer (fields, MEMORY_FIELD, gst_structure_get_value (input, MEMORY_FIELD));
  for (guint i = 0; i < (guint) gst_structure_n_fields (own); i++) {
    const char *name = gst_structure_nth_field_name (own, i);
    prefer (fields, name, gst_structure_get_value (own, name));
  }
  const char *per_frame = "num-surfaces-per-frame";
  prefer (fields, per_frame, gst_structure_get_value (input, per_frame));
}

static void destroy (gpointer batch)
{
  load_library (NULL)->destroy (batch);
}

static GstMemory *alloc (
    const FkPoolRequest *request, gsize bytes, const GstAllocationParams *params)
{
  g_autoptr (GError) error = NULL;
  const Library *library = load_library (&error);
  const FkMedia *media = &request->media;
  FkNvRequest own = { request->device->gpu_index, media->shape.width, media->shape.height,
    .format = choose_code (&media->shape), .memory = media->placement };
  FkNvBatch *batch = NULL;
  if (!library || library->create (&batch, media->n_surfaces, &own) != 0) {
    GST_WARNING ("%s", error ? error->message : "NvBufSurfaceCreate() failed");
    return NULL;
  }
  return gst_memory_new_wrapped (0, batch, bytes, 0, bytes, batch, destroy);
}

static gboolean can_alloc (GError **error)
{
  return load_library (error) != NULL;
}

/* DeepStream's elements offer no pools, and take surfaces from anybody. */
static gboolean takes_pool (FkPoolRequest *request, GstBufferPool *pool)
{
  return FALSE;
}

static const FkSurfaceFuncs surface_funcs = {
  .buffer_bytes = sizeof (FkNvBatch),
  .read = read_surface,
  .set_count = set_count,
  .parse_caps = parse_caps,
  .strip_caps = strip_caps,
  .fixate_caps = fixate_caps,
  .limit_colours = limit_colours,
};

const FkMemoryKind fk_nvmm_memory = {
  .name = "NVMM",
  .feature = FK_NVMM_FEATURE,
  .memory_type = GST_ALLOCATOR_SYSMEM,
  .has_format = has_format,
  .can_alloc = can_alloc,
  .alloc = alloc,
  .takes_pool = takes_pool,
  .surfaces = &surface_funcs,
};
