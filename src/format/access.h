/* Loads and stores of any video format, as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "format/format.h"
#include "ir/builder.h"

/* A frame as one pass sees it. */
typedef struct {
  const FkShape *shape;
  guint slots[FK_MAX_PLANES];
  FkValue size[2], row_bytes[FK_MAX_PLANES], rows[FK_MAX_PLANES];
  gboolean has_whole_blocks; /* No block that is stored reaches past the frame. */
} FkFrameSlots;

/* Returns: the pixels along @axis for each sample of @component */
guint fk_format_get_step (const FkFormat *format, guint component, FkAxis axis);
/* Returns: the pixels along @axis in a block, the least that can be written alone */
guint fk_format_get_block (const FkFormat *format, FkAxis axis);
/* Returns: the bytes for each pixel in a row of the first plane */
double fk_format_get_pixel_bytes (const FkFormat *format);

/* Returns: the integer code of @component at a position inside its own grid */
FkValue fk_format_load (
    FkBuilder *b, const FkFrameSlots *frame, guint component, FkValue x, FkValue y);

/* Returns: as fk_format_load() does; the code must fit the component's depth */
typedef FkValue FkCodeFunc (guint component, FkValue x, FkValue y, gpointer data);

/* Stores the block at (@x, @y), counted in blocks, as far as it lies inside the frame. */
void fk_format_store (FkBuilder *b, const FkFrameSlots *frame, FkValue x, FkValue y,
    FkCodeFunc *get_code, gpointer data);
