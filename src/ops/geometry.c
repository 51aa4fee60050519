/* Checks that the ops which move pixels share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/geometry.h"

#include "ops/lineage.h"
#include "stage/channels.h"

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
    g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
        "the result would be %.0fx%.0f, past the limit of %d for a side; make it smaller", sides[0],
        sides[1], FK_MAX_SIDE);
    return FALSE;
  }
  for (guint axis = 0; axis < 2; axis++)
    size[axis] = (gint32) MAX (sides[axis], 1);
  return TRUE;
}

FkStage *fk_geometry_prepare (FkStage *source)
{
  return source->picture.space == FK_SPACE_MOSAIC ? fk_stage_to_colour (source) : source;
}

void fk_geometry_mixes_rows (FkContext *context, const FkCall *call, const FkStage *source)
{
  if (source->picture.interlaced) {
    fk_warn (context, call,
        "interlaced video is resampled vertically, which mixes its fields; put "
        "\"deinterlace\" before it");
  }
}
