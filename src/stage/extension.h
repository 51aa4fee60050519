/* A picture with its border around it, from which a neighbourhood filter is built in steps that
 * need no border of their own.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

/* No FkStrip is longer than this. An extension has room for every strip that its source's pixels
 * are in. */
#define FK_MAX_STRIP 16

typedef struct {
  FkStage *source; /* This is the picture itself, ready to be read many times. */
  /* This has the picture's channels with their border. The window of the pixel (x, y) has its top
   * left corner at (x + spare_columns, y). The spare columns keep the source's alignment. */
  FkStage *stage;
  gint32 spare_columns;
} FkExtension;

/* Extends @source, which is not in YUV, for a window of odd @size. If @nan is not zero, it is the
 * infinity that takes the place of NaN, and -0 becomes 0: any order of comparisons then gives the
 * same bits. */
FkExtension fk_extension_open (
    FkStage *source, const gint32 size[2], const FkBorder *border, double nan);

/* Returns: @stage, which was made from the extension, without the spare columns */
FkStage *fk_extension_trim (const FkExtension *extension, FkStage *stage);

/* Returns: a picture like the source, whose channels are those of @stage times @factor */
FkStage *fk_extension_close (const FkExtension *extension, FkStage *stage, double factor);

/* Returns: a struct of @bytes that starts with a stage whose sample (x, y) is computed from the
 * rectangle of @size that starts at (x, y) of @source. The caller adds the work. */
gpointer fk_stage_new_inner (
    FkStage *source, gsize bytes, FkSampleFunc *sample, const gint32 size[2]);

/* Adds to the work of @stage that it reads a rectangle of @size for each sample. */
void fk_stage_count_window (FkStage *stage, const gint32 size[2]);

/* Returns: the inner stage that is @source without its first @count samples along @axis */
FkStage *fk_stage_skip (FkStage *source, FkAxis axis, gint32 count);

/* Returns: @source, for a step that reads @taps samples of it. It is kept unless the schedule says
 * otherwise. */
FkStage *fk_stage_keep_step (FkStage *source, gint32 taps);

static inline FkPoint fk_point_move (FkBuilder *b, FkPoint point, FkAxis axis, gint32 distance)
{
  point.at[axis] = fk_ir_affine (b, point.at[axis], 1, distance);
  return point;
}

/* A strip is a run of samples along one axis that a cell computes together, so they can share work.
 * The first lies at a multiple of their count. */
typedef struct {
  gint32 count;
  gint32 phase; /* This is the index of the one that is asked for. */
} FkStrip;

/* Returns: the longest strip around @position of up to @most samples, which is a power of two */
FkStrip fk_strip_find (const FkBuilder *b, FkValue position, gint32 most);
