/* Checks that the ops which move pixels share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/geometry.h"

#include "ops/lineage.h"
#include "ops/outcome.h"
#include "stage/channels.h"
#include "stage/deinterlace.h"
#include "stage/scratch.h"

const char *const fk_filter_names[] = { "bilinear", "nearest", "nearest-floor", "bicubic",
  "lanczos", "area", NULL };
static const FkFilterKind filter_kinds[] = { FK_FILTER_BILINEAR, FK_FILTER_NEAREST,
  FK_FILTER_NEAREST_FLOOR, FK_FILTER_BICUBIC, FK_FILTER_LANCZOS, FK_FILTER_AREA };

FkFilterKind fk_call_get_filter (const FkCall *call, const FkStage *source)
{
  const FkArg *filter = fk_call_get (call, "filter");
  gboolean picks = !filter->is_given && fk_picture_holds_classes (&source->picture);
  return picks ? FK_FILTER_NEAREST : filter_kinds[filter->integer];
}

gboolean fk_geometry_check (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->sizing = MAX (traits->sizing, FK_SIZING_DERIVED);
  return TRUE;
}

gboolean fk_geometry_take_size (const double sides[2], gint32 size[2], GError **error)
{
  if (sides[0] > FK_MAX_SIDE || sides[1] > FK_MAX_SIDE) {
    return fk_fail (error, FK_ERROR_LIMIT,
        "the result would be %.0fx%.0f, past the limit of %d for a side; make it smaller", sides[0],
        sides[1], FK_MAX_SIDE);
  }
  for (guint axis = 0; axis < 2; axis++)
    size[axis] = (gint32) MAX (sides[axis], 1);
  return TRUE;
}

FkStage *fk_geometry_prepare (FkStage *source)
{
  return source->picture.space == FK_SPACE_MOSAIC ? fk_stage_to_colour (source) : source;
}

gboolean fk_geometry_weighs_by_alpha (FkContext *context, const FkStage *source)
{
  return source->picture.has_alpha && source->picture.channels < 4 &&
      (context->goal.blends_by_alpha || fk_context_expects (context, FK_OUTCOME_WRITES_ALPHA));
}

static void keep_pixel (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
}

/* A stage that is kept would else hold alpha, though nothing reads it. */
static FkStage *drop_unused_alpha (FkContext *context, FkStage *source)
{
  const FkPicture *picture = &source->picture;

  if (!picture->has_alpha || picture->channels == 4 || picture->space != FK_SPACE_CHANNELS ||
      context->goal.may_read_alpha || fk_stage_is_kept (source) ||
      fk_geometry_weighs_by_alpha (context, source))
    return source;
  context->goal.has_dropped_alpha = TRUE;
  source = fk_stage_map (source, keep_pixel, NULL, 0);
  source->picture.has_alpha = FALSE;
  return source;
}

FkStage *fk_geometry_resample (
    FkContext *context, FkStage *source, FkFilterKind filter, FkResampling resampling)
{
  source = drop_unused_alpha (context, source);
  resampling.overshoots = filter == FK_FILTER_BICUBIC || filter == FK_FILTER_LANCZOS;
  if (filter == FK_FILTER_NEAREST || filter == FK_FILTER_NEAREST_FLOOR ||
      !fk_geometry_weighs_by_alpha (context, source))
    return resampling.func (source, resampling.border, resampling.data);
  return fk_stage_weigh_by_alpha (source, &resampling);
}

static FkStage *warp_stage (FkStage *source, const FkBorder *border, gpointer data)
{
  FkWarp warp = *(const FkWarp *) data;

  warp.border = *border;
  return fk_stage_warp (source, &warp);
}

FkStage *fk_geometry_warp (FkContext *context, FkStage *source, FkWarp warp)
{
  return fk_geometry_resample (
      context, source, warp.filter, (FkResampling){ warp_stage, &warp, &warp.border });
}

FkStage *fk_geometry_drop_fields (FkContext *context, FkStage *source)
{
  if (!source->picture.interlaced || source->picture.space == FK_SPACE_MOSAIC)
    return source;

  FkStage *stage = fk_stage_deinterlace (
      source, FK_DEINTERLACE_LINEAR, fk_geometry_weighs_by_alpha (context, source));
  stage->picture.fields.are_lost = TRUE;
  return stage;
}

gboolean fk_geometry_check_drops_fields (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->deinterlaces = TRUE;
  return TRUE;
}
