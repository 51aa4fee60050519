/* Finds what shows of each layer of a composition, and which layers can be painted at once.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

typedef struct {
  gint64 start[2], end[2];
} FkArea;

typedef struct {
  FkArea whole; /* It starts at a whole block, and may reach beyond the canvas. */
  gboolean is_opaque;

  /* These are found. The part is the box around all that shows, in whole blocks of the layer. */
  FkArea part;
  guint turn; /* Parts of one turn do not overlap. It counts from 1, and is 0 if nothing shows. */
} FkVisible;

/* @layers come lowest first. Returns: the last turn */
guint fk_find_visible (FkVisible *layers, guint count, const FkShape *canvas);

/* Returns: @frame of @shape, from the corner of @area on */
FkFrame fk_frame_at_area (const FkFrame *frame, const FkShape *shape, const FkArea *area);
