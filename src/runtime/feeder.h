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
  guint next;
} FkFeeder;

/* On a GPU, call these two between fk_gpu_enter() and fk_gpu_leave(). */
gboolean fk_feeder_send (FkFeeder *feeder, const FkFeed *feed, gpointer stream, GError **error);
void fk_feeder_clear (FkFeeder *feeder);
