/* Copies of feeds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/feeder.h"

#include <string.h>

#include "runtime/device-private.h"

static gboolean send_to_gpu (
    FkFeeder *feeder, const FkFeed *feed, gpointer stream, gboolean is_captured, GError **error)
{
  const FkGpu *gpu = feeder->device->gpu;
  const GByteArray *content = feed->content;
  typeof (feeder->ring[0]) *copy = &feeder->ring[feeder->next++ % FK_FEEDER_DEPTH];

  if (!copy->is_read && !(copy->is_read = fk_gpu_new_event (gpu, error)))
    return FALSE;
  if (copy->data && !is_captured && !fk_gpu_wait_event (gpu, copy->is_read, error))
    return FALSE;
  if (copy->bytes < content->len) {
    if (copy->data)
      fk_gpu_free (gpu, FK_MEMORY_PINNED, copy->data);
    gsize bytes = MIN (feed->most_bytes, 4 * (gsize) content->len);
    copy->data = fk_gpu_alloc (gpu, FK_MEMORY_PINNED, bytes, error);
    copy->bytes = copy->data ? bytes : 0;
  }
  if (!copy->data)
    return FALSE;

  memcpy (copy->data, content->data, content->len);
  const FkCopy row = { feeder->destination, content->len, copy->data, content->len, content->len,
    1 };
  return fk_gpu_copy (gpu, &row, stream, error) &&
      (is_captured || fk_gpu_record_event (gpu, copy->is_read, stream, error));
}

gboolean fk_feeder_send (FkFeeder *feeder, const FkFeed *feed, gpointer stream, GError **error)
{
  if (feed->version == 0 || feed->version == feeder->version)
    return TRUE;

  const FkGpu *gpu = feeder->device->gpu;
  gboolean is_captured = gpu && fk_gpu_is_capturing (gpu, stream);
  if (!gpu)
    memcpy (feeder->destination, feed->content->data, feed->content->len);
  else if (!send_to_gpu (feeder, feed, stream, is_captured, error))
    return FALSE;
  /* A graph may never be launched. */
  feeder->version = is_captured ? 0 : feed->version;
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
