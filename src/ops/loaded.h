/* The data that ops load once, and how pixels read it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "file/cube.h"
#include "file/image.h"
#include "ops/call.h"

/* The `data` of a call. Calls that name the same file share it. */
typedef struct {
  GBytes *bytes; /* What becomes a table. */
  FkImage *image;
  FkCube *cube;
  gsize total_bytes; /* This counts the file and all that the chain has loaded before it. */

  /* A picture has `bytes` and `image` only after fk_loaded_finish(), and this from the start. */
  FkImage header;
  GMutex lock;
  FkFile *unread;
  GError *failure;
} FkLoaded;

/* The result owns @data. */
FkLoaded *fk_loaded_new (gpointer data, gsize bytes);

/* The `load` of an op whose first parameter may be a file, and the `unload` for all of these. */
gpointer fk_load_image (const FkCall *call, GError **error);
gpointer fk_load_cube (const FkCall *call, GError **error);
void fk_unload (gpointer data);

/* Returns: (nullable): the data for @call that @lender, or a later call, has read from its file */
gpointer fk_loaded_borrow (const FkCall *call, const FkCall *lender);

/* Returns: whether two calls of one text, which have been applied, have read the same numbers */
gboolean fk_loaded_is_same (const FkCall *a, const FkCall *b);

/* Reads a large picture's samples, which wait until an op is known to want them. Safe from any
 * thread. */
gboolean fk_loaded_finish (FkLoaded *loaded, GError **error);

/* Returns: float number @index of @loaded */
FkValue fk_loaded_read_float (FkLowering *lowering, const FkLoaded *loaded, FkValue index);

/* Returns: the four bytes of pixel number @index of @loaded, as floats */
FkPixel fk_loaded_read_bytes (FkLowering *lowering, const FkLoaded *loaded, FkValue index);

/* @image is that of @loaded, or a view of it. The caller keeps @x and @y inside it.
 * Returns: the pixel's numbers as they are stored */
FkPixel fk_loaded_read_pixel (
    FkLowering *lowering, const FkLoaded *loaded, const FkImage *image, FkValue x, FkValue y);
