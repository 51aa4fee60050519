/* Where the sums and the samples of a patch lie.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/patch.h"

#include <string.h>

#include "stage/extension.h"

#define MAX_ROWS 8
#define PIXELS_IN_WHOLE_WORDS 4

FkPatch fk_patch_find (FkLowering *lowering, FkStage *stage, FkAxis axis, FkPoint point)
{
  FkBuilder *b = lowering->b;
  gint32 channels = (gint32) stage->picture.channels;
  FkStrip along = fk_strip_find (b, point.at[axis], axis == FK_AXIS_X ? FK_MAX_STRIP : MAX_ROWS);
  FkStrip across = fk_strip_find (b, point.at[1 - axis], FK_MAX_STRIP);

  while ((2 * along.count - 1) * across.count * channels > FK_MAX_CARRIES) {
    if (across.count > (axis == FK_AXIS_X ? 1 : PIXELS_IN_WHOLE_WORDS))
      across.count /= 2;
    else
      along.count /= 2;
  }
  point = fk_point_move (b, point, axis, -(along.phase % along.count));
  point = fk_point_move (b, point, 1 - axis, -(across.phase % across.count));
  return (FkPatch){ lowering, stage, axis, point, along.count, across.count, channels };
}

FkValue *fk_patch_get_values (FkPatch *patch, gint32 line, gint32 i)
{
  return &patch->loop.values[((gsize) line * patch->breadth + i) * patch->channels];
}

guint fk_patch_count_values (const FkPatch *patch)
{
  return (guint) ((patch->lines + patch->held_lines) * patch->breadth * patch->channels);
}

static FkPoint locate (const FkPatch *patch, FkValue line, gint32 i)
{
  FkBuilder *b = patch->lowering->b;
  FkPoint point = fk_point_move (b, patch->corner, 1 - patch->axis, i);

  point.at[patch->axis] = fk_ir_iadd (b, point.at[patch->axis], line);
  return point;
}

FkPixel fk_patch_load (const FkPatch *patch, FkValue line, gint32 i)
{
  return fk_stage_sample (
      patch->lowering, patch->stage->source, FK_GROUP_MAIN, locate (patch, line, i));
}

void fk_patch_begin_loop (FkPatch *patch, gint32 count)
{
  FkBuilder *b = patch->lowering->b;
  fk_ir_begin_loop (
      b, &patch->loop, fk_ir_int (b, count), patch->loop.values, fk_patch_count_values (patch));
}

FkPixel fk_patch_finish (FkPatch *patch, FkPoint point)
{
  FkPixel asked = { 0 };

  for (gint32 k = 0; k < patch->lines * patch->breadth; k++) {
    FkPoint at =
        locate (patch, fk_ir_int (patch->lowering->b, k / patch->breadth), k % patch->breadth);
    FkPixel pixel = { 0 };

    memcpy (pixel.v, fk_patch_get_values (patch, 0, k), (gsize) patch->channels * sizeof (FkValue));
    if (memcmp (&at, &point, sizeof at) == 0)
      asked = pixel;
    else
      fk_lowering_remember (patch->lowering, patch->stage, FK_GROUP_MAIN, at, pixel);
  }
  return asked;
}
