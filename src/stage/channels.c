/* Gray, colour and alpha, made from one another.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/channels.h"

#include <string.h>

#include "format/type.h"
#include "stage/demosaic.h"
#include "stage/yuv.h"

FkValue fk_picture_get_alpha (FkBuilder *b, const FkPicture *picture, const FkPixel *pixel)
{
  if (!picture->has_alpha)
    return fk_ir_float (b, picture->white);
  return fk_ir_scale (b, pixel->v[FK_ALPHA], picture->white / picture->alpha_white);
}

void fk_picture_set_channels (FkPicture *picture, guint count)
{
  picture->channels = count;
  if (count == 4) {
    picture->has_alpha = TRUE;
    picture->alpha_white = picture->white;
  }
}

void fk_picture_set_white (FkPicture *picture, double white)
{
  picture->white = white;
  picture->values.gain = 1;
  fk_picture_set_channels (picture, picture->channels);
}

static void keep_pixel (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
}

static void replicate (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  pixel->v[1] = pixel->v[2] = pixel->v[0];
}

static void clear_blue (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  pixel->v[2] = fk_ir_float (lowering->b, 0);
}

static void add_alpha (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  pixel->v[FK_ALPHA] = fk_picture_get_alpha (lowering->b, &map->stage.source->picture, pixel);
}

FkValue fk_ir_to_gray (FkBuilder *b, const FkValue rgb[3])
{
  static const double weights[] = { 0.299, 0.587, 0.114 };

  FkValue sum = fk_ir_mul (b, rgb[0], fk_ir_float (b, weights[0]));
  for (guint c = 1; c < 3; c++)
    sum = fk_ir_fma (b, rgb[c], fk_ir_float (b, weights[c]), sum);
  return sum;
}

static void weigh_colours (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  pixel->v[0] = fk_ir_to_gray (lowering->b, pixel->v);
}

FkStage *fk_stage_to_channels (FkStage *stage)
{
  return stage->picture.space == FK_SPACE_YUV ? fk_stage_to_rgb (stage) : stage;
}

FkStage *fk_stage_to_colour (FkStage *stage)
{
  if (stage->picture.space == FK_SPACE_MOSAIC)
    return fk_stage_demosaic (stage, FK_DEMOSAIC_BILINEAR);
  stage = fk_stage_to_channels (stage);
  if (stage->picture.channels >= 3)
    return stage;

  stage = fk_stage_map (stage, stage->picture.channels == 1 ? replicate : clear_blue, NULL, 0);
  stage->picture.channels = 3;
  memcpy (stage->picture.colours, "rgba", sizeof stage->picture.colours);
  return stage;
}

FkStage *fk_stage_to_gray_or_colour (FkStage *stage)
{
  gboolean is_gray = stage->picture.channels == 1 && stage->picture.space == FK_SPACE_CHANNELS;
  return is_gray ? stage : fk_stage_to_colour (stage);
}

FkStage *fk_stage_to_gray (FkStage *stage)
{
  if (stage->picture.channels == 1)
    return stage;

  stage = fk_stage_map (fk_stage_to_colour (stage), weigh_colours, NULL, 3);
  stage->picture.channels = 1;
  stage->picture.colours[0] = 0;
  return stage;
}

FkStage *fk_stage_with_alpha (FkStage *stage)
{
  if (stage->picture.has_alpha && stage->picture.alpha_white == stage->picture.white)
    return stage;

  stage = fk_stage_map (stage, add_alpha, NULL, 1);
  stage->picture.has_alpha = TRUE;
  stage->picture.alpha_white = stage->picture.white;
  return stage;
}

FkStage *fk_stage_with_channels (FkStage *stage, guint count)
{
  if (count == 1)
    return fk_stage_to_gray (stage);
  if (count == stage->picture.channels)
    return stage;

  if (count == 2 || stage->picture.space != FK_SPACE_YUV)
    stage = fk_stage_to_colour (stage);
  if (count == 4 && stage->picture.space != FK_SPACE_YUV)
    stage = fk_stage_with_alpha (stage);
  stage = fk_stage_relabel (stage);
  stage->picture.channels = count;
  return stage;
}

FkStage *fk_stage_recolour (FkStage *source, FkMapFunc *func, gconstpointer data, guint cost)
{
  FkStage *stage = fk_stage_map (source, func, data, cost);
  stage->picture.values.changes_colours = TRUE;
  return stage;
}

static void round_channels (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  for (guint c = 0; c < map->stage.picture.channels; c++)
    pixel->v[c] = fk_type_round (lowering->b, *(const FkType *) map->data, pixel->v[c]);
}

FkStage *fk_stage_round (FkStage *stage, FkType type)
{
  if (type == FK_TYPE_FLOAT)
    return stage;
  FkType *kept = fk_graph_alloc (stage->graph, sizeof *kept);
  *kept = type;
  stage = fk_stage_to_channels (stage);
  return fk_stage_map (stage, round_channels, kept, 2 * stage->picture.channels);
}

FkStage *fk_stage_settle (FkStage *stage)
{
  return fk_stage_map (stage, keep_pixel, NULL, 0);
}

/* Of a YUV picture, only these are ever described anew. */
static FkStage *convert_relabelled (FkStage *stage, const FkGrid *grid)
{
  const FkPicture *labels = &stage->picture;
  FkStage *source = stage->source;
  FkStage *converted = fk_stage_ask_to_convert (source, grid);
  if (!converted)
    return NULL;

  converted = fk_stage_with_channels (converted, labels->channels);
  if (!grid && labels->yuv.rounds_to_half)
    converted = fk_stage_round (converted, FK_TYPE_HALF);
  converted = fk_stage_with_aspect (converted, labels->par_n, labels->par_d);
  if (grid && labels->yuv.rounds_to_half) {
    converted = fk_stage_relabel (converted);
    converted->picture.yuv.rounds_to_half = TRUE;
  }
  return converted;
}

FkStage *fk_stage_relabel (FkStage *stage)
{
  FkStage *relabelled = fk_stage_settle (stage);
  relabelled->convert = convert_relabelled;
  relabelled->picture.yuv.is_resampled = stage->picture.yuv.is_resampled;
  return relabelled;
}

FkStage *fk_stage_with_aspect (FkStage *stage, gint64 par_n, gint64 par_d)
{
  /* A general kernel would otherwise need a variant for the sizes that keep the ratio exactly. */
  if (stage->picture.par_n == par_n && stage->picture.par_d == par_d &&
      !stage->graph->schedule.is_general)
    return stage;
  stage = fk_stage_relabel (stage);
  stage->picture.par_n = par_n;
  stage->picture.par_d = par_d;
  return stage;
}
