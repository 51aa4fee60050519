/* Feeds: small buffers that the host fills for a frame, such as its regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: a feed that can hold @bytes, and lasts as long as @graph */
FkFeed *fk_feed_new (FkGraph *graph, gsize bytes);

/* Returns: zeroed room for the feed's new content of @bytes */
gpointer fk_feed_rewrite (FkFeed *feed, gsize bytes);

/* The caller keeps @offset inside the feed. */
FkValue fk_feed_read (FkLowering *lowering, FkFeed *feed, FkValue offset, guint bytes);
