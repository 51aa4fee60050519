/* A buffer, mapped as a kernel's frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine.h"
#include "media.h"

typedef struct {
  FkFrame frame;
  GstBuffer *buffer;  /* Not a reference. */
  FkCudaMemory cuda;  /* If the frame is in device memory. */
  GstVideoMeta *meta; /* If the meta's own function made the maps. */
  GstMapInfo maps[FK_MAX_PLANES];
  guint n_maps;
} FkMapping;

/* Memory for frames that a kernel cannot read where they are, kept from one to the next. */
typedef struct {
  guint8 *data;
  gsize bytes;
} FkSpare;

/* Returns: whether @buffer holds all that @media and its own video meta claim */
gboolean fk_buffer_check (
    GstBuffer *buffer, const FkMedia *media, const FkShape *shape, GError **error);

/**
 * fk_mapping_init:
 * @shape: that of @buffer, which is larger than that of @media if there is a crop meta
 * @spare: (nullable): given to read @buffer, and NULL to write it
 *
 * Checks that every row lies inside @buffer. On failure, there is nothing to clear.
 */
gboolean fk_mapping_init (FkMapping *mapping, GstBuffer *buffer, const FkMedia *media,
    const FkShape *shape, const FkEngine *engine, FkSpare *spare, GError **error);

/* Also takes a mapping that is all zero. */
void fk_mapping_clear (FkMapping *mapping);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkMapping, fk_mapping_clear)
