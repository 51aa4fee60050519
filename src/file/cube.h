/* Colour lookup tables from .cube files.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "file/file.h"

#define FK_MAX_CUBE_SIDE 256
#define FK_MAX_CUBE_CURVE 65536

/* An entry is red, green, blue and a zero, so that a GPU can fetch it in one load. */
#define FK_CUBE_ENTRY_FLOATS 4

typedef struct {
  guint points; /* Along each axis; zero if the file has no such table. */
  guint first;  /* Its first entry among the cube's. */
  /* The inputs of each channel that the first and the last point stand for. */
  double low[3], high[3];
} FkCubeTable;

/* A colour goes through the curves, and then through the grid, in which red changes fastest. */
typedef struct {
  FkCubeTable curves, grid;
  GArray *entries;
} FkCube;

FkCube *fk_cube_load (const char *path, GError **error);
void fk_cube_free (FkCube *cube);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkCube, fk_cube_free)
