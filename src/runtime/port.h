/* Ports: how one input or output of a kernel gets to where a GPU's passes can use it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/arena.h"

typedef enum {
  FK_ROUTE_DIRECT,  /* Device memory, used in place. */
  FK_ROUTE_MAPPED,  /* Pinned memory, used in place across the bus. */
  FK_ROUTE_COPIED,  /* Pinned or misaligned device memory, through the port's device copy. */
  FK_ROUTE_BOUNCED, /* A small pageable frame, through the port's pinned copy. */
  FK_ROUTE_STAGED,  /* Pageable memory, through both copies, in strips. */
} FkPortRoute;

typedef struct {
  FkDevice *device;
  FkBuffer buffer;
  /* For each plane, the bits that must be clear in its address and stride: for the passes to use it
   * without a copy, and for them to run at full speed. */
  guint8 edge_mask[FK_MAX_PLANES], fast_mask[FK_MAX_PLANES];

  /* These are made when first needed. With arenas, each run takes them from there. */
  FkFrame device_copy, pinned_copy;
  FkArena *device_arena, *pinned_arena;
  GArray *strips;
  GPtrArray *arrivals; /* An output has an event for each strip. */

  /* This is the caller's frame in the current run. */
  FkFrame frame;
  FkPortRoute route;
} FkPort;

/* The bytes that copies take. */
typedef struct {
  gsize device_bytes, pinned_bytes;
} FkStaging;

/* Sets up the port for buffer number @index of @plan. */
void fk_port_init (FkPort *port, FkDevice *device, const FkPlan *plan, guint index);

/* The rest are called with the GPU entered. */
void fk_port_clear (FkPort *port);

/* Returns: whether @frame is aligned as the fast bodies need it */
gboolean fk_port_suits_fast_bodies (const FkPort *port, const FkFrame *frame);

/* Begins a run of a port with arenas, whose frame has these @planes. */
void fk_port_resize (FkPort *port, const FkPlaneSize planes[FK_MAX_PLANES]);
/* Chooses the route of @frame, whose strides are set, and adds what that takes to @staging. */
void fk_port_route (FkPort *port, FkFrame *frame, FkStaging *staging);
/* Then this changes @frame to what the passes use. */
gboolean fk_port_connect (FkPort *port, FkFrame *frame, GError **error);

/* Queues the copies of an input, before the passes. */
gboolean fk_port_send (FkPort *port, gpointer stream, GError **error);
/* Queues the copies of an output, after the passes. */
gboolean fk_port_request (FkPort *port, gpointer stream, GError **error);
/* Writes a pageable output as it arrives. Other outputs are whole once the stream is. */
gboolean fk_port_receive (FkPort *port, gpointer stream, GError **error);
