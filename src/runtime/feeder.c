/* Copies of feeds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/feeder.h"

#include <string.h>

#include "runtime/device-private.h"

gpointer fk_feeder_begin (
    FkFeeder *feeder, gsize bytes, gsize most_bytes, gpointer stream, GError **error)
{
  const FkGpu *gpu = feeder->device->gpu;

  feeder->last = (feeder->last + 1) % FK_FEEDER_DEPTH;
  feeder->is_captured = fk_gpu_is_capturing (gpu, stream);
  typeof (feeder->ring[0]) *copy = &feeder->ring[feeder->last];
  if (!copy->is_read && !(copy->is_read = fk_gpu_new_event (gpu, error)))
    return NULL;
  if (copy->data && !feeder->is_captured && !fk_gpu_wait_event (gpu, copy->is_read, error))
    return NULL;
  if (copy->bytes < bytes) {
    if (copy->data)
      fk_gpu_free (gpu, FK_MEMORY_PINNED, copy->data);
    gsize ample_bytes = MIN (most_bytes, 4 * bytes);
    copy->data = fk_gpu_alloc (gpu, FK_MEMORY_PINNED, ample_bytes, error);
    copy->bytes = copy->data ? ample_bytes : 0;
  }
  return copy->data;
}

gboolean fk_feeder_end (FkFeeder *feeder, gsize bytes, gpointer stream, GError **error)
{
  const FkGpu *gpu = feeder->device->gpu;
  const typeof (feeder->ring[0]) *copy = &feeder->ring[feeder->last];
  const FkCopy row = { feeder->destination, bytes, copy->data, bytes, bytes, 1 };

  return fk_gpu_copy (gpu, &row, stream, error) &&
      (feeder->is_captured || fk_gpu_record_event (gpu, copy->is_read, stream, error));
}

gboolean fk_feeder_send (FkFeeder *feeder, const FkFeed *feed, gpointer stream, GError **error)
{
  if (feed->version == 0 || feed->version == feeder->version)
    return TRUE;

  const GByteArray *content = feed->content;
  gpointer room = feeder->device->gpu
      ? fk_feeder_begin (feeder, content->len, feed->most_bytes, stream, error)
      : feeder->destination;
  if (!room)
    return FALSE;
  memcpy (room, content->data, content->len);
  if (feeder->device->gpu && !fk_feeder_end (feeder, content->len, stream, error))
    return FALSE;
  /* A graph may never be launched. */
  feeder->version = feeder->is_captured ? 0 : feed->version;
  return TRUE;
}

void fk_feeder_clear (FkFeeder *feeder)
{
  const FkGpu *gpu = feeder->device->gpu;

  for (guint i = 0; i < FK_FEEDER_DEPTH; i++) {
    if (feeder->ring[i].data)
      fk_gpu_free (gpu, FK_MEMORY_PINNED, feeder->ring[i].data);
    if (feeder->ring[i].is_read)
      fk_gpu_free_event (gpu, feeder->ring[i].is_read);
  }
}
