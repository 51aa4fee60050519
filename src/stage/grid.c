/* The grids of pixels and of chroma.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/grid.h"

#include "format/access.h"
#include "ir/integers.h"

FkGrid fk_grid_of_pixels (const gint32 size[2])
{
  return (FkGrid){ { { 1, 1, size[0] }, { 1, 1, size[1] } } };
}

FkGrid fk_grid_of_chroma (const FkFormat *format, FkChromaSite site, const gint32 size[2])
{
  FkGrid grid;

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 step = (gint32) fk_format_get_step (format, 1, axis);
    grid.axes[axis] = (FkGridAxis){ step, fk_site_is_cosited (site, axis) ? 1 : step,
      (gint32) fk_ceil_div (size[axis], step) };
  }
  return grid;
}

gint32 fk_grid_crop (FkGridAxis *grid, gint32 corner, gint32 size)
{
  gint32 lead = grid->origin > 0 ? 0 : (2 - grid->origin) / 2;
  gint32 first = MIN ((corner + lead) / grid->step, grid->count - 1);
  gint32 last = MIN ((corner + size - 1 + lead) / grid->step, grid->count - 1);

  grid->origin += 2 * (grid->step * first - corner);
  grid->count = last - first + 1;
  return first;
}
