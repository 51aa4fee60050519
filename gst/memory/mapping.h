/* A buffer, mapped as a kernel's frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/kind.h"

typedef struct {
  FkFrame frame;
  GstBuffer *buffer; /* The mapping holds no reference to it. */
  FkMemoryLocation location;
  GstVideoMeta *meta; /* It is set if the meta's own function made the maps. */
  GstMapInfo maps[FK_MAX_PLANES];
  guint n_maps;
} FkMapping;

/* A frame that a kernel cannot read where it lies is copied here. It is kept for the next one. */
typedef struct {
  guint8 *data;
  gsize bytes;
} FkGatherBuffer;

/* Returns: the view of @buffer with what its surface says. Of a batch, which has no one size or
 * colour, that is only its capacity. */
FkBufferView fk_buffer_get_full_view (GstBuffer *buffer, const FkMedia *media);

/* Returns: whether @buffer holds all that @media and its own video meta claim */
gboolean fk_buffer_check (
    GstBuffer *buffer, const FkMedia *media, const FkShape *shape, GError **error);

/* Checks that every row lies inside @buffer, and maps it: for reading if @gathered is given, else
 * for writing. @shape is the buffer's own, which a crop meta may make larger than that of @media.
 * @surface is zero unless the buffer has several. */
gboolean fk_mapping_init (FkMapping *mapping, GstBuffer *buffer, guint surface,
    const FkMedia *media, const FkShape *shape, const FkSharedDevice *device,
    FkGatherBuffer *gathered, GError **error);

/* Sets @frame to item number @index of a tensor, or to that surface, in the mapped @output. */
gboolean fk_mapping_get_item (
    const FkMapping *output, const FkMedia *media, guint index, FkFrame *frame, GError **error);

/* The mapping may also be all zero, or have failed. */
void fk_mapping_clear (FkMapping *mapping);
