/* Ops that fill a feed from what comes with each frame, such as its regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "ops/context.h"

/* This is the first member of a struct that has what the functions need. Any may be NULL. The first
 * three serve the public functions such as fk_kernel_set_regions(). */
typedef struct FkListener FkListener;
struct FkListener {
  void (*set_regions) (FkListener *self, const FkRegion *regions, guint count);
  void (*set_overlays) (FkListener *self, const FkOverlay *overlays, guint count);
  void (*set_geometry) (FkListener *self, guint input, const FkInputGeometry *geometry);
  /* Copies what live values decide from @live, which is the same op as applied with new ones. */
  void (*follow) (FkListener *self, const FkListener *live);
};

/* Returns: a zeroed struct of @bytes that starts with @functions, and lasts as long as the graph */
static inline gpointer fk_context_add_listener (
    FkContext *context, gsize bytes, FkListener functions)
{
  FkListener *listener = fk_graph_alloc (context->graph, bytes);

  *listener = functions;
  g_array_append_val (context->controls.listeners, listener);
  return listener;
}

/* Returns: (nullable): listener number @index, or NULL past the last one */
static inline FkListener *fk_controls_get_listener (const FkControls *controls, guint index)
{
  return index < controls->listeners->len ? g_array_index (controls->listeners, FkListener *, index)
                                          : NULL;
}
