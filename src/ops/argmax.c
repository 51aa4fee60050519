/* The argmax op, over a pixel's channels or a tensor's layers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/table.h"
#include "stage/channels.h"
#include "stage/taps.h"

enum {
  LARGEST,
  INDEX
};

/* NaN is never the largest. */
static void compare (FkBuilder *b, FkValue best[2], FkValue value, FkValue index)
{
  FkValue is_larger = fk_ir_lt (b, best[LARGEST], value);
  best[LARGEST] = fk_ir_select (b, is_larger, value, best[LARGEST]);
  best[INDEX] = fk_ir_select (b, is_larger, index, best[INDEX]);
}

static FkPixel sample_argmax (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const FkPicture *source = &stage->source->picture;
  FkBuilder *b = lowering->b;
  FkValue best[] = { fk_ir_float (b, -INFINITY), fk_ir_int (b, 0) };
  FkPixel pixel = { 0 };

  if (source->layers == 1) {
    pixel = fk_stage_sample (lowering, stage->source, group, point);
    for (guint c = 0; c < source->channels; c++)
      compare (b, best, pixel.v[c], fk_ir_int (b, (gint32) c));
  } else {
    FkLoop loop;
    fk_ir_begin_loop (b, &loop, fk_ir_int (b, source->layers), best, 2);
    point.at[FK_AXIS_ITEM] =
        fk_ir_iadd (b, fk_ir_affine (b, point.at[FK_AXIS_ITEM], source->layers, 0), loop.index);
    compare (
        b, loop.values, fk_stage_sample (lowering, stage->source, group, point).v[0], loop.index);
    fk_ir_end_loop (b, &loop);
    best[INDEX] = fk_ir_iclamp (b, loop.values[INDEX], 0, source->layers - 1);
  }
  pixel.v[0] = fk_ir_to_float (b, best[INDEX]);
  return pixel;
}

static FkStage *apply_argmax (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  gboolean is_mosaic = source->picture.space == FK_SPACE_MOSAIC;
  FkStage *stage =
      fk_stage_new (is_mosaic ? fk_stage_to_colour (source) : fk_stage_to_channels (source),
          sizeof *stage, sample_argmax, 12);
  FkPicture *picture = &stage->picture;

  if (picture->layers > 1)
    fk_stage_count_taps (stage, picture->layers);
  /* A fourth channel was one of the classes, and no alpha. */
  if (picture->channels == 4)
    picture->has_alpha = picture->made_alpha = FALSE;
  picture->items /= picture->layers;
  picture->layers = 1;
  picture->channels = 1;
  picture->colours[0] = 0;
  picture->values.changes_colours = TRUE;
  picture->values.gain = 1;
  return stage;
}

const FkOp fk_argmax_ops[] = {
  { { "argmax", "Give the number of the first largest channel", "argmax|mul:127" },
      .apply = apply_argmax, .takes_layers = TRUE },
  { { NULL } },
};
