/* Makes and configures buffer pools, whose memory comes from its kind.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/pool.h"

G_DECLARE_FINAL_TYPE (FkAllocator, fk_allocator, FK, ALLOCATOR, GstAllocator)

struct _FkAllocator {
  GstAllocator parent;
  FkPoolRequest request; /* It holds references to its device and its stream, and has no caps. */
};

G_DEFINE_TYPE (FkAllocator, fk_allocator, GST_TYPE_ALLOCATOR)

static GstMemory *alloc (GstAllocator *allocator, gsize bytes, GstAllocationParams *params)
{
  const FkPoolRequest *request = &FK_ALLOCATOR (allocator)->request;
  return request->media.kind->alloc (request, bytes, params);
}

static void finalize (GObject *object)
{
  FkPoolRequest *request = &FK_ALLOCATOR (object)->request;
  fk_cuda_stream_replace (&request->stream, NULL);
  fk_shared_device_unref (request->device);
  G_OBJECT_CLASS (fk_allocator_parent_class)->finalize (object);
}

/* There is no free function, since what it returns are wrappers that belong to other allocators. */
static void fk_allocator_class_init (FkAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = alloc;
}

static void fk_allocator_init (FkAllocator *self)
{
}

static GstAllocator *new_allocator (const FkPoolRequest *request)
{
  FkAllocator *self = gst_object_ref_sink (g_object_new (fk_allocator_get_type (), NULL));
  self->parent.mem_type = request->media.kind->memory_type;
  self->request = (FkPoolRequest){ fk_shared_device_ref (request->device), NULL, request->media };
  fk_cuda_stream_replace (&self->request.stream, request->stream);
  return &self->parent;
}

static guint get_buffer_bytes (const FkMedia *media)
{
  return (guint) (media->kind->surfaces ? media->kind->surfaces->buffer_bytes : media->info.size);
}

/* Returns: whether the buffers hold rows of pixels, which a video meta can describe */
static gboolean has_rows (const FkMedia *media)
{
  return fk_media_is_raw_video (media) && !media->kind->surfaces;
}

/* @allocator may be NULL. Returns: whether the pool agreed */
static gboolean configure (
    GstBufferPool *pool, const FkPoolRequest *request, GstAllocator *allocator)
{
  guint size = get_buffer_bytes (&request->media);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (
      config, request->caps, size, request->min_buffers, request->max_buffers);
  if (allocator)
    gst_buffer_pool_config_set_allocator (config, allocator, &request->params);
  if (has_rows (&request->media) && request->with_video_meta)
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (request->media.kind->configure_pool)
    request->media.kind->configure_pool (request, config);
  if (gst_buffer_pool_set_config (pool, config))
    return TRUE;

  /* A pool may answer with changes, and then wants them confirmed. */
  g_autoptr (GstStructure) changed = gst_buffer_pool_get_config (pool);
  return gst_buffer_pool_config_validate_params (
             changed, request->caps, size, request->min_buffers, request->max_buffers) &&
      gst_buffer_pool_set_config (pool, g_steal_pointer (&changed));
}

/* Returns: (nullable): a configured pool that is not yet active */
static GstBufferPool *new_pool (const FkPoolRequest *request)
{
  const FkMemoryKind *kind = request->media.kind;
  gboolean is_video = has_rows (&request->media);
  gboolean is_stock = is_video && kind->new_video_pool && !request->is_unpadded;
  g_autoptr (GstAllocator) allocator = is_stock ? NULL : new_allocator (request);
  g_autoptr (GstBufferPool) pool = is_stock ? kind->new_video_pool (request)
      : is_video                            ? gst_video_buffer_pool_new ()
                                            : gst_buffer_pool_new ();
  if (request->media.info.size > G_MAXUINT || !configure (pool, request, allocator))
    return NULL;
  return g_steal_pointer (&pool);
}

GstBufferPool *fk_pool_start (FkPoolRequest *request, GstQuery *answer)
{
  g_autoptr (GstBufferPool) offered = NULL;
  g_autoptr (GstAllocator) allocator = NULL;
  if (gst_query_get_n_allocation_pools (answer) > 0) {
    gst_query_parse_nth_allocation_pool (
        answer, 0, &offered, NULL, &request->min_buffers, &request->max_buffers);
  }
  if (gst_query_get_n_allocation_params (answer) > 0)
    gst_query_parse_nth_allocation_param (answer, 0, &allocator, &request->params);
  if (offered && request->media.kind->takes_pool (request, offered) &&
      fk_media_is_raw_video (&request->media) && !gst_buffer_pool_is_active (offered) &&
      configure (offered, request, allocator) && gst_buffer_pool_set_active (offered, TRUE))
    return g_steal_pointer (&offered);

  request->max_buffers = 0;
  g_autoptr (GstBufferPool) own = new_pool (request);
  return own && gst_buffer_pool_set_active (own, TRUE) ? g_steal_pointer (&own) : NULL;
}

void fk_pool_propose (const FkPoolRequest *request, guint n_held, GstQuery *query)
{
  if (gst_query_get_n_allocation_pools (query) > 0) {
    g_autoptr (GstBufferPool) theirs = NULL;
    guint size, least, most;
    gst_query_parse_nth_allocation_pool (query, 0, &theirs, &size, &least, &most);
    gst_query_set_nth_allocation_pool (
        query, 0, theirs, size, least + n_held, most ? MAX (most, least + n_held) : 0);
    return;
  }
  /* NNStreamer's elements append their result to the buffer that they get from a pool. */
  if (request->media.shape.layout != FK_LAYOUT_VIDEO && request->media.kind == &fk_system_memory)
    return;
  gboolean needs_pool;
  gst_query_parse_allocation (query, NULL, &needs_pool);
  /* Those who send surfaces allocate their own. */
  g_autoptr (GstBufferPool) pool =
      needs_pool && !request->media.kind->surfaces ? new_pool (request) : NULL;
  guint size = get_buffer_bytes (&request->media);
  if (pool) {
    /* Upstream configures the pool anew with the query's size and allocator. */
    g_autoptr (GstStructure) config = gst_buffer_pool_get_config (pool);
    GstAllocator *allocator = NULL;
    gst_buffer_pool_config_get_params (config, NULL, &size, NULL, NULL);
    gst_buffer_pool_config_get_allocator (config, &allocator, NULL);
    if (allocator && gst_query_get_n_allocation_params (query) == 0)
      gst_query_add_allocation_param (query, allocator, &request->params);
  }
  gst_query_add_allocation_pool (query, pool, size, n_held, 0);
}
