/* Brings a feed's content to a device, in the order of a stream.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/device.h>

#include "stage/buffer.h"

#define FK_FEEDER_DEPTH 4

/* On a GPU the content goes through a ring of pinned copies, so that the host need not wait for
 * earlier runs. */
typedef struct {
  FkDevice *device;
  gpointer destination;
  guint64 version; /* The destination has the content of this version. */
  struct {
    gpointer data, is_read;
    gsize bytes;
  } ring[FK_FEEDER_DEPTH];
  guint last;           /* The ring's latest copy has this place. */
  gboolean is_captured; /* That copy goes into a graph. */
} FkFeeder;

/* On a GPU, call all of these between fk_gpu_enter() and fk_gpu_leave(). */
gboolean fk_feeder_send (FkFeeder *feeder, const FkFeed *feed, gpointer stream, GError **error);
void fk_feeder_clear (FkFeeder *feeder);

/* With these two, a caller writes a GPU's content straight into the ring. No content is longer
 * than @most_bytes. Returns: (nullable): room for @bytes */
gpointer fk_feeder_begin (
    FkFeeder *feeder, gsize bytes, gsize most_bytes, gpointer stream, GError **error);
/* Queues the copy of the first @bytes of that room. */
gboolean fk_feeder_end (FkFeeder *feeder, gsize bytes, gpointer stream, GError **error);
