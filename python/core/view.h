/* Where the values of another library's array lie.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "core.h"

#define FK_PY_MAX_RANK 8

typedef struct {
  guint8 *data;
  guint rank;
  gint64 sides[FK_PY_MAX_RANK], strides_bytes[FK_PY_MAX_RANK];
  FkType type;
  gint gpu;
  gboolean is_read_only;
  gboolean is_plane; /* It has only an address and a stride, and the size that its frame needs. */
} FkPyView;

/* @handle is a NumPy array, a capsule of DLPack or of an Arrow array of bytes, or a plane as the
 * tuple (address, stride in bytes, GPU). @view holds for as long as @handle does.
 * Returns: %FALSE with an exception set on failure */
gboolean fk_py_view_init (FkPyView *view, PyObject *handle);

/* Returns: the bytes of the axes from @first on, if their values follow each other; else -1 */
gint64 fk_py_view_get_packed_bytes (const FkPyView *view, guint first);

/* Returns: (transfer full): the sides as Python prints them */
char *fk_py_view_print_sides (const FkPyView *view);

/* Returns: %FALSE with an exception set if @view lies on another GPU than @gpu */
gboolean fk_py_view_get_memory (const FkPyView *view, gint gpu, FkMemory *memory);
