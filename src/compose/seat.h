/* What a composition keeps of each layer from one run to the next.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "compose/chains.h"

/* The layers whose chains have one text share this, unless they have state. It is counted. */
typedef struct {
  char *text;
  FkProgram *program;
} FkPainter;

/* What lasts of a layer, or of the background. */
typedef struct {
  guint64 id;
  FkChain *chain;
  FkShape shape;
  FkResult own; /* This is what the chain makes of that shape by itself. */
  FkPainter *painters[FK_N_PAINTS];
  FkKernel *kernel;  /* It has painted last, and has the state. */
  gboolean is_shown; /* It did so in the last run, from this corner of the canvas on. */
  guint corner[2];
} FkSeat;

FkSeat *fk_seat_new (guint64 id, FkChain *chain);
/* Takes the seat of @layer out of @seats, or makes one. */
FkSeat *fk_seat_take (GPtrArray *seats, const FkLayer *layer);
/* @seat may be NULL. */
void fk_seat_free (FkSeat *seat);
void fk_seat_drop_painter (FkSeat *seat, FkPaint paint);

/* These lead from the layer of a seat that is shown to the canvas. */
gboolean fk_seat_map_region (const FkSeat *seat, const FkRegion *region, FkRect *box);
FkPointMap *fk_seat_copy_point_map (const FkSeat *seat);
