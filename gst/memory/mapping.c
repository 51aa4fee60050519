/* Finds, checks and maps the planes of a buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/mapping.h"

#include "memory/registry.h"
#include "meta/view.h"

typedef struct {
  FkPlanes planes;
  gsize offset[FK_MAX_PLANES];
  gssize stride[FK_MAX_PLANES];
} PlaneLayout;

static FkPlanes get_planes (const FkMedia *media, guint width, guint height)
{
  if (width == media->shape.width && height == media->shape.height)
    return media->planes;
  FkShape shape = media->shape;
  shape.width = width;
  shape.height = height;
  return fk_planes_measure (&shape);
}

static void set_places (PlaneLayout *layout, const gsize *offset, const gint *stride)
{
  for (guint p = 0; p < layout->planes.count; p++) {
    layout->offset[p] = offset[p];
    layout->stride[p] = stride[p];
  }
}

static gboolean check_planes (const PlaneLayout *layout, gsize bytes, GError **error)
{
  for (guint p = 0; p < layout->planes.count; p++) {
    const FkPlaneSize *plane = &layout->planes.sizes[p];
    gsize step = ABS (layout->stride[p]), offset = layout->offset[p];
    if (plane->rows > 1 && step < plane->row_bytes) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "plane %u of a buffer has a stride of %zd bytes, but its rows have %zu; "
          "correct the video meta upstream",
          p, layout->stride[p], plane->row_bytes);
      return FALSE;
    }
    gsize span = (plane->rows - 1) * step;
    gsize before = layout->stride[p] < 0 ? span : 0, after = span - before + plane->row_bytes;
    if (offset < before || offset > bytes || after > bytes - offset) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "a buffer of %zu bytes is too small for plane %u, which has %zu rows with a stride of "
          "%zd at offset %zu; correct the buffer or its video meta upstream",
          bytes, p, plane->rows, layout->stride[p], offset);
      return FALSE;
    }
  }
  return TRUE;
}

/* Checks the frame that @meta claims, which holds that of @shape. */
static gboolean check_meta (const GstVideoMeta *meta, const FkMedia *media, const FkShape *shape,
    gsize bytes, GError **error)
{
  gboolean is_other_format =
      fk_media_is_raw_video (media) && meta->format != GST_VIDEO_INFO_FORMAT (&media->info);
  if (is_other_format || meta->width < shape->width || meta->height < shape->height ||
      MAX (meta->width, meta->height) > FK_MAX_SIDE) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a buffer's video meta says %ux%u %s, but the caps say %ux%u %s; correct one upstream",
        meta->width, meta->height, gst_video_format_to_string (meta->format), shape->width,
        shape->height, fk_format_get_name (shape->format));
    return FALSE;
  }
  PlaneLayout claimed = { get_planes (media, meta->width, meta->height) };
  set_places (&claimed, meta->offset, meta->stride);
  return check_planes (&claimed, bytes, error);
}

/* Places the planes of a buffer without a video meta. */
static gboolean place_by_caps (
    PlaneLayout *layout, const FkMedia *media, gsize bytes, GError **error)
{
  const FkShape *shape = &media->shape;
  gsize expected = media->info.size;
  set_places (layout, media->info.offset, media->info.stride);
  if (shape->layout != FK_LAYOUT_VIDEO) {
    if (bytes != expected) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "a tensor has the wrong size: %zu bytes, where its caps say %zu; correct one upstream",
          bytes, expected);
    }
    return bytes == expected;
  }
  /* Cameras send Bayer rows without the padding of GStreamer's own elements. */
  if (!fk_media_is_raw_video (media) && bytes == fk_shape_get_bytes (shape)) {
    layout->stride[0] = (gssize) layout->planes.sizes[0].row_bytes;
  } else if (bytes < expected) {
    /* An application that pushes an array often leaves out the padding. */
    gboolean is_packed = bytes == fk_shape_get_bytes (shape);
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a buffer of %zu bytes is too small for %ux%u %s, which needs %zu; %s, or describe the "
        "rows in a video meta",
        bytes, shape->width, shape->height, fk_format_get_name (shape->format), expected,
        is_packed ? "pad each row as GStreamer does, most often to a multiple of four bytes"
                  : "correct the caps upstream");
    return FALSE;
  }
  return TRUE;
}

static gpointer find_default_map (gpointer unused)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  return gst_buffer_add_video_meta (buffer, 0, GST_VIDEO_FORMAT_GRAY8, 1, 1)->map;
}

/* Returns: whether @meta maps planes in a way of its own, so that its offsets mean nothing */
static gboolean has_own_map (const GstVideoMeta *meta)
{
  static GOnce once = G_ONCE_INIT;
  return (gpointer) meta->map != g_once (&once, find_default_map, NULL);
}

static gboolean map_by_meta (
    FkMapping *mapping, GstVideoMeta *meta, guint n_planes, GstMapFlags flags)
{
  mapping->meta = meta;
  for (guint p = 0; p < n_planes; p++) {
    gint stride;
    if (!gst_video_meta_map (meta, p, &mapping->maps[p], &mapping->frame.data[p], &stride, flags))
      return FALSE;
    mapping->n_maps++;
    if (stride <= 0)
      return FALSE;
    mapping->frame.stride_bytes[p] = stride;
  }
  return TRUE;
}

/* Returns: FALSE if a plane runs backwards or lies across two blocks of memory, or a map fails */
static gboolean map_in_place (FkMapping *mapping, const PlaneLayout *layout, GstMapFlags flags)
{
  GstMemory *mapped = NULL;
  for (guint p = 0; p < layout->planes.count; p++) {
    const FkPlaneSize *plane = &layout->planes.sizes[p];
    gssize stride = plane->rows > 1 ? layout->stride[p] : MAX (layout->stride[p], 0);
    gsize extent = (plane->rows - 1) * stride + plane->row_bytes, skip;
    guint index, n_blocks;
    if (stride < 0 ||
        !gst_buffer_find_memory (
            mapping->buffer, layout->offset[p], extent, &index, &n_blocks, &skip) ||
        n_blocks != 1)
      return FALSE;

    GstMemory *memory = gst_buffer_peek_memory (mapping->buffer, index);
    if (memory != mapped) {
      if (!gst_memory_map (memory, &mapping->maps[mapping->n_maps], flags))
        return FALSE;
      mapping->n_maps++;
      mapped = memory;
    }
    mapping->frame.data[p] = mapping->maps[mapping->n_maps - 1].data + skip;
    mapping->frame.stride_bytes[p] = MAX ((gsize) stride, plane->row_bytes);
  }
  mapping->frame.memory = mapping->location.memory;
  return TRUE;
}

static gboolean gather (
    FkMapping *mapping, const PlaneLayout *layout, gsize bytes, FkGatherBuffer *gathered)
{
  if (gathered->bytes < bytes) {
    g_free (gathered->data);
    gathered->data = g_try_malloc (bytes);
    gathered->bytes = gathered->data ? bytes : 0;
  }
  if (!gathered->data)
    return FALSE;

  guint8 *next = gathered->data;
  for (guint p = 0; p < layout->planes.count; p++) {
    gsize row_bytes = layout->planes.sizes[p].row_bytes;
    mapping->frame.data[p] = next;
    mapping->frame.stride_bytes[p] = row_bytes;
    for (gsize y = 0; y < layout->planes.sizes[p].rows; y++, next += row_bytes) {
      gsize offset = layout->offset[p] + (gsize) ((gssize) y * layout->stride[p]);
      if (gst_buffer_extract (mapping->buffer, offset, next, row_bytes) != row_bytes)
        return FALSE;
    }
  }
  return TRUE;
}

static GstVideoMeta *get_video_meta (GstBuffer *buffer, const FkShape *shape)
{
  return shape->layout == FK_LAYOUT_VIDEO ? gst_buffer_get_video_meta (buffer) : NULL;
}

static gboolean find_layout (PlaneLayout *layout, GstBuffer *buffer, const FkMedia *media,
    const FkShape *shape, GError **error)
{
  const GstVideoMeta *meta = get_video_meta (buffer, shape);
  gsize bytes = gst_buffer_get_size (buffer);
  layout->planes = get_planes (media, shape->width, shape->height);
  if (!meta)
    return place_by_caps (layout, media, bytes, error);
  set_places (layout, meta->offset, meta->stride);
  return check_meta (meta, media, shape, has_own_map (meta) ? G_MAXSIZE : bytes, error);
}

gboolean fk_buffer_check (
    GstBuffer *buffer, const FkMedia *media, const FkShape *shape, GError **error)
{
  if (media->kind->surfaces)
    return media->kind->surfaces->read (buffer, media, 0, &(FkSurface){ 0 }, error);
  PlaneLayout layout;
  return find_layout (&layout, buffer, media, shape, error);
}

FkBufferView fk_buffer_get_full_view (GstBuffer *buffer, const FkMedia *media)
{
  FkBufferView view = fk_buffer_get_view (buffer);
  FkSurface first;
  if (!media->kind->surfaces || !media->kind->surfaces->read (buffer, media, 0, &first, NULL))
    return view;
  gboolean is_batch = MAX (first.view.capacity, media->n_surfaces) > 1;
  view.surface = is_batch ? (FkSurfaceView){ .capacity = first.view.capacity } : first.view;
  return view;
}

static gboolean map_surface (FkMapping *mapping, GstBuffer *buffer, guint index,
    const FkMedia *media, const FkShape *shape, const FkSharedDevice *device, GError **error)
{
  *mapping = (FkMapping){ .buffer = buffer };
  FkSurface surface;
  if (!media->kind->surfaces->read (buffer, media, index, &surface, error))
    return FALSE;
  if (surface.gpu_index >= 0 && (guint) surface.gpu_index != device->gpu_index) {
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "a surface is on GPU %d, but the element runs on GPU %u; set cuda-device-id=%d",
        surface.gpu_index, device->gpu_index, surface.gpu_index);
    return FALSE;
  }
  if (surface.view.width < shape->width || surface.view.height < shape->height) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a surface of %ux%u is too small for a frame of %ux%u; correct its video meta upstream",
        surface.view.width, surface.view.height, shape->width, shape->height);
    return FALSE;
  }
  mapping->frame = surface.frame;
  mapping->location = (FkMemoryLocation){ surface.frame.memory, .uses_default_stream = TRUE };
  fk_crop_move_frame (shape, &mapping->frame);
  return TRUE;
}

gboolean fk_mapping_get_item (
    const FkMapping *output, const FkMedia *media, guint index, FkFrame *frame, GError **error)
{
  *frame = output->frame;
  if (index == 0 || !output->buffer)
    return TRUE;
  if (!media->kind->surfaces) {
    frame->data[0] = (guint8 *) frame->data[0] + index * (media->info.size / media->shape.items);
    return TRUE;
  }
  FkSurface surface = { 0 };
  gboolean is_there = media->kind->surfaces->read (output->buffer, media, index, &surface, error);
  *frame = surface.frame;
  return is_there;
}

gboolean fk_mapping_init (FkMapping *mapping, GstBuffer *buffer, guint surface,
    const FkMedia *media, const FkShape *shape, const FkSharedDevice *device,
    FkGatherBuffer *gathered, GError **error)
{
  if (media->kind->surfaces)
    return map_surface (mapping, buffer, surface, media, shape, device, error);
  *mapping = (FkMapping){ .buffer = buffer, .location = fk_buffer_locate (buffer, device) };
  GstMapFlags flags = gathered ? GST_MAP_READ : GST_MAP_WRITE;
  GstVideoMeta *meta = get_video_meta (buffer, shape);
  PlaneLayout layout;
  if (!find_layout (&layout, buffer, media, shape, error))
    return FALSE;

  const GstVideoInfo *own = mapping->location.layout;
  if (!meta && own && own->finfo == media->info.finfo) {
    set_places (&layout, own->offset, own->stride);
    if (!check_planes (&layout, gst_buffer_get_size (buffer), error))
      return FALSE;
  }

  gboolean is_by_meta = meta && has_own_map (meta);
  if (is_by_meta ? !map_by_meta (mapping, meta, layout.planes.count, flags)
                 : !map_in_place (mapping, &layout, flags | mapping->location.map_flags)) {
    fk_mapping_clear (mapping);
    if (is_by_meta || !gathered ||
        !gather (mapping, &layout, fk_shape_get_bytes (shape), gathered)) {
      g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
          "cannot map a buffer; have its element use system memory or CUDA memory");
      return FALSE;
    }
  }
  fk_crop_move_frame (shape, &mapping->frame);
  return TRUE;
}

void fk_mapping_clear (FkMapping *mapping)
{
  for (guint i = 0; i < mapping->n_maps; i++) {
    if (mapping->meta)
      gst_video_meta_unmap (mapping->meta, i, &mapping->maps[i]);
    else
      gst_memory_unmap (mapping->maps[i].memory, &mapping->maps[i]);
  }
  mapping->n_maps = 0;
}
