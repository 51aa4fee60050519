/* A rectangle of neighbouring sums that a cell computes together, so that each sample is loaded
 * once for all that need it. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* A line is a row or a column that lies across `axis`, along which a loop may walk. There are
 * `lines` lines of sums, each of `breadth` pixels. */
typedef struct {
  FkLowering *lowering;
  FkStage *stage;
  FkAxis axis;
  FkPoint corner;
  gint32 lines, breadth, channels;
  gint32 held_lines; /* So many lines of the source are already loaded when the next taps begin. */
  /* The loop's values are the sums and then the held samples, line by line, even before it is
   * begun. */
  FkLoop loop;
} FkPatch;

/* Returns: the patch of the inner @stage around @point, as large as the cell allows, and with room
 * to hold one line fewer than it has */
FkPatch fk_patch_find (FkLowering *lowering, FkStage *stage, FkAxis axis, FkPoint point);

/* Returns: the channels of pixel @i of @line */
FkValue *fk_patch_get_values (FkPatch *patch, gint32 line, gint32 i);
guint fk_patch_count_values (const FkPatch *patch);

/* Returns: pixel @i of @line of the stage's source, both counted from the corner */
FkPixel fk_patch_load (const FkPatch *patch, FkValue line, gint32 i);

/* Until fk_ir_end_loop(), the values are the variables of a loop of @count iterations. */
void fk_patch_begin_loop (FkPatch *patch, gint32 count);

/* Gives the finished sums to the stage's later readers. Returns: the one at @point */
FkPixel fk_patch_finish (FkPatch *patch, FkPoint point);
