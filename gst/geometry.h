/* Takes positions between a result and its source.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

#define FK_GEOMETRY_META "FkGeometryMeta"

/* Where one item of an output came from. */
typedef struct {
  guint source;
  GstClockTime pts;
  GstBuffer *buffer; /* Needed only with keep-source. */
  gint roi_index;
  guint width, height;     /* Of the source's picture. */
  const double *to_source; /* NULL unless the geometry is projective. */
} FkItemSource;

void fk_geometry_register_meta (void);
void fk_geometry_add_meta (
    GstBuffer *buffer, const FkItemSource *items, guint count, gboolean keep_source);

/* All matrices are 3x3, row by row. This returns FALSE where there is no finite answer. */
gboolean fk_matrix_apply (const double matrix[9], double *x, double *y);

/* Returns: @event, a navigation event, with its position taken through @to_source */
GstEvent *fk_geometry_map_navigation (GstEvent *event, const double to_source[9]);
