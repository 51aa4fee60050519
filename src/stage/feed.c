/* The host's side of a feed, and loads from it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/feed.h"

#include <stdatomic.h>
#include <string.h>

static _Atomic guint64 last_version;

FkFeed *fk_feed_new (FkGraph *graph, gsize bytes)
{
  FkFeed *feed = fk_graph_alloc (graph, sizeof *feed);
  feed->most_bytes = bytes;
  feed->content = g_byte_array_new ();
  feed->number = graph->feeds->len;
  g_ptr_array_add (graph->feeds, feed);
  return feed;
}

gpointer fk_feed_rewrite (FkFeed *feed, gsize bytes)
{
  g_assert (bytes > 0 && bytes <= feed->most_bytes);
  g_byte_array_set_size (feed->content, (guint) bytes);
  feed->version = ++last_version;
  return memset (feed->content->data, 0, bytes);
}

FkValue fk_feed_read (FkLowering *lowering, FkFeed *feed, FkValue offset, guint bytes)
{
  if (feed->buffer == 0) {
    const FkBuffer buffer = { .role = FK_BUFFER_FEED,
      .n_planes = 1,
      .planes = { { feed->most_bytes, 1 } },
      .alignment = FK_WIDEST_ACCESS,
      .feed = feed };
    feed->buffer = lowering->buffers->len;
    g_array_append_val (lowering->buffers, buffer);
  }
  guint slot = fk_lowering_get_slot (lowering, feed->buffer, 0);
  return fk_ir_load (lowering->b, slot, fk_ir_int (lowering->b, 0), offset, bytes);
}
