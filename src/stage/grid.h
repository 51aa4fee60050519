/* Grids, which say where the samples of a plane lie in a picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "format/colour.h"
#include "ir/ir.h"

/* The centre of sample i lies origin / 2 + step * i pixels from the picture's edge. */
typedef struct {
  gint32 step, origin, count;
} FkGridAxis;

typedef struct {
  FkGridAxis axes[2];
} FkGrid;

static inline gboolean fk_site_is_cosited (FkChromaSite site, FkAxis axis)
{
  return (site & (axis == FK_AXIS_X ? FK_CHROMA_SITE_H_COSITED : FK_CHROMA_SITE_V_COSITED)) != 0;
}

FkGrid fk_grid_of_pixels (const gint32 size[2]);
/* Returns: the grid of a YUV @format's chroma in a picture of @size */
FkGrid fk_grid_of_chroma (const FkFormat *format, FkChromaSite site, const gint32 size[2]);

/* Cuts @grid to the samples whose blocks reach into @size pixels from @corner on, which is then its
 * edge. Returns: the first of them */
gint32 fk_grid_crop (FkGridAxis *grid, gint32 corner, gint32 size);
