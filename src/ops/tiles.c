/* The tiles op: a picture as it is, or resized to the grid that a model's processor would choose.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/batch.h"
#include "ops/numbers.h"
#include "ops/resampling.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/scratch.h"
#include "stage/thumbnail.h"
#include "stage/tiles.h"

typedef enum {
  THUMBNAIL_NONE,
  THUMBNAIL_FIRST,
  THUMBNAIL_LAST,
} Thumbnail;

/* The picture becomes `inner` pixels large, and lies at `corner` in what the tiles cover. */
typedef struct {
  FkTiles tiles;
  gint32 inner[2], corner[2];
} Canvas;

static gboolean is_given (const FkCall *call, const char *name)
{
  return fk_call_get (call, name)->is_given;
}

static gboolean chooses_grid (const FkCall *call)
{
  return is_given (call, "max") || is_given (call, "grids");
}

static gboolean resamples (const FkCall *call)
{
  return chooses_grid (call) || fk_call_get (call, "thumbnail")->integer != THUMBNAIL_NONE;
}

gboolean fk_call_cuts_plain_tiles (const FkCall *call)
{
  return fk_call_is (call, "tiles") && !resamples (call);
}

static const char *find_fault (const FkCall *call)
{
  const FkArg *grids = fk_call_get (call, "grids");

  if (grids->is_given && (is_given (call, "max") || grids->leaves->len != 2 * MAX (grids->rows, 1)))
    return "give either max=, or pairs of columns and rows; write grids=((1,2),(2,1),(2,2))";
  if (is_given (call, "min") &&
      fk_call_get (call, "min")->integer > fk_call_get (call, "max")->integer)
    return "min= needs a max= that is no smaller; write min=1,max=12";
  if (chooses_grid (call) && fk_call_get (call, "overlap")->integer > 0)
    return "the tiles of a chosen grid do not overlap; remove overlap=";
  if (!resamples (call) &&
      (is_given (call, "filter") || is_given (call, "antialias") || is_given (call, "like")))
    return "nothing is resized without max=, grids= or a thumbnail; add one, or remove the filter";
  if (!grids->is_given && is_given (call, "fill"))
    return "only grids= leaves anything to fill; remove fill=";
  return NULL;
}

static gboolean check_tiles (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *size = fk_call_get (call, "size"), *overlap = fk_call_get (call, "overlap");
  const char *fault = find_fault (call);

  if (fault)
    return fk_fail (error, FK_ERROR_ARGUMENT, "%s", fault);
  if (overlap->integer >= MIN (size->size[0], size->size[1])) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "an overlap of %d leaves nothing of a tile of %s; give less than its shorter side",
        overlap->integer, size->text);
  }
  return fk_resampling_check (call, traits, error) &&
      fk_batch_start (traits, FK_BATCHING_FIXED, error);
}

/* InternVL takes the grid whose shape is nearest. Of two that are as near it takes the larger, if
 * the picture has more than half of that one's pixels. */
static void choose_by_shape (const FkCall *call, const double in[2], double whole[2])
{
  const gint32 *tile = fk_call_get (call, "size")->size;
  double best = INFINITY;

  for (gint32 n = fk_call_get (call, "min")->integer; n <= fk_call_get (call, "max")->integer;
       n++) {
    for (gint32 columns = 1; columns <= n; columns++) {
      gint32 rows = n / columns;
      double miss = fabs (in[0] / in[1] - (double) columns / rows);
      if (columns * rows == n &&
          (miss < best || (miss == best && in[0] * in[1] > 0.5 * tile[0] * tile[1] * n))) {
        best = miss;
        whole[0] = columns * tile[0];
        whole[1] = rows * tile[1];
      }
    }
  }
}

/* LLaVA-NeXT takes the grid that keeps the most of the picture's pixels, and of those the first
 * that is smallest. */
static gboolean choose_by_pixels (
    FkContext *context, const FkCall *call, const double in[2], double whole[2], GError **error)
{
  const FkArg *grids = fk_call_get (call, "grids");
  const FkScalar *counts = fk_arg_get_numbers (context, grids);
  const gint32 *tile = fk_call_get (call, "size")->size;
  double best = -1;

  for (guint i = 0; i < grids->leaves->len; i++) {
    if (counts[i].value < 1 || counts[i].value != floor (counts[i].value)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "grid %u is no whole number of columns and rows; give at least 1 of each", i / 2 + 1);
    }
  }
  for (guint i = 0; i < grids->leaves->len; i += 2) {
    double width = counts[i].value * tile[0], height = counts[i + 1].value * tile[1];
    double scale = MIN (width / in[0], height / in[1]);
    double kept = MIN (floor (in[0] * scale) * floor (in[1] * scale), in[0] * in[1]);
    if (kept > best || (kept == best && width * height < whole[0] * whole[1])) {
      best = kept;
      whole[0] = width;
      whole[1] = height;
    }
  }
  return TRUE;
}

static gboolean lay_out (
    FkContext *context, const FkCall *call, const gint32 size[2], Canvas *canvas, GError **error)
{
  const gint32 *tile = fk_call_get (call, "size")->size;
  const double in[] = { size[0], size[1] };
  double whole[] = { in[0], in[1] };
  gboolean pads = is_given (call, "grids");

  *canvas = (Canvas){ { .size = { tile[0], tile[1] }, fk_call_get (call, "overlap")->integer } };
  if (is_given (call, "max"))
    choose_by_shape (call, in, whole);
  if ((pads && !choose_by_pixels (context, call, in, whole, error)) ||
      !fk_geometry_take_size (whole, canvas->tiles.whole, error))
    return FALSE;
  if (tile[0] > whole[0] || tile[1] > whole[1]) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a tile of %dx%d reaches outside the frame of %dx%d; make it smaller, or \"pad\" first",
        tile[0], tile[1], size[0], size[1]);
  }

  double scale = MIN (whole[0] / in[0], whole[1] / in[1]);
  for (FkAxis axis = 0; axis < 2; axis++) {
    canvas->inner[axis] =
        (gint32) (pads ? MIN (ceil (in[axis] * scale), whole[axis]) : whole[axis]);
    canvas->corner[axis] = (canvas->tiles.whole[axis] - canvas->inner[axis]) / 2;
  }
  return TRUE;
}

/* Returns: the tile @size large at @x and @y, where a picture of @in has become one of @inner */
static FkCutout locate (
    const gint32 size[2], const gint32 in[2], const gint32 inner[2], gint32 x, gint32 y)
{
  double across = (double) in[0] / inner[0], down = (double) in[1] / inner[1];
  return (FkCutout){ .inner = { size[0], size[1] },
    .to_frame = { across, 0, across * x, 0, down, down * y, 0, 0, 1 } };
}

static void locate_items (
    FkBatch *batch, const Canvas *canvas, const gint32 in[2], gint32 thumbnail)
{
  const FkTiles *tiles = &canvas->tiles;

  for (gint32 item = 0, tile = 0; item < batch->items; item++) {
    if (item == thumbnail) {
      batch->cutouts[item] = locate (tiles->size, in, tiles->size, 0, 0);
      continue;
    }
    batch->cutouts[item] = locate (tiles->size, in, canvas->inner,
        fk_tiles_get_corner (tiles, tile, FK_AXIS_X) - canvas->corner[0],
        fk_tiles_get_corner (tiles, tile, FK_AXIS_Y) - canvas->corner[1]);
    tile++;
  }
}

/* Each item takes either a tile or the thumbnail, so neither is computed where it is sampled. */
static FkStage *resize (
    FkContext *context, const FkCall *call, FkStage *source, const gint32 size[2])
{
  FkStage *stage = fk_resampling_apply (context, call, source, size);
  return stage->work.reads > 1 && fk_call_get (call, "thumbnail")->integer ? fk_stage_keep (stage)
                                                                           : stage;
}

static FkStage *cut_tiles (
    FkContext *context, const FkCall *call, FkStage *source, const Canvas *canvas, GError **error)
{
  FkStage *stage = chooses_grid (call) ? resize (context, call, source, canvas->inner) : source;
  FkBorder border;

  if (is_given (call, "grids")) {
    if (!fk_call_get_border (context, call, FK_BORDER_CONSTANT, &stage, &border, error))
      return NULL;
    stage = fk_stage_pad (stage, canvas->corner, canvas->tiles.whole, &border);
  }
  return fk_stage_tiles (fk_stage_to_channels (stage), &canvas->tiles);
}

static FkStage *apply_tiles (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Thumbnail thumbnail = (Thumbnail) fk_call_get (call, "thumbnail")->integer;
  FkBatch *batch;
  Canvas canvas;

  if (!(source = fk_resampling_prepare (context, call, source, error)) ||
      !lay_out (context, call, source->picture.size, &canvas, error))
    return NULL;

  gint32 count =
      fk_tiles_count (&canvas.tiles, FK_AXIS_X) * fk_tiles_count (&canvas.tiles, FK_AXIS_Y);
  /* The thumbnail of a picture that is stretched to one tile would be that tile. */
  gint32 items = count + (thumbnail && (count > 1 || !is_given (call, "max")));
  gint32 place = thumbnail == THUMBNAIL_FIRST ? 0 : thumbnail == THUMBNAIL_LAST ? items - 1 : -1;
  if ((items > FK_MAX_ITEMS && !fk_batch_refuse_count (items, error)) ||
      !(batch = fk_batch_new (context, source, items, error)))
    return NULL;
  batch->cutouts = fk_graph_alloc (context->graph, (gsize) items * sizeof *batch->cutouts);
  locate_items (batch, &canvas, source->picture.size, place);

  if (resamples (call))
    source = fk_geometry_drop_fields (context, source);
  FkStage *shared = thumbnail ? fk_stage_share_twice (source) : source;
  FkStage *stage = cut_tiles (context, call, shared, &canvas, error);
  if (stage && thumbnail) {
    FkStage *small = fk_stage_to_channels (resize (context, call, shared, canvas.tiles.size));
    stage = fk_stage_add_thumbnail (stage, small, place);
  }
  if (stage) {
    /* The cutouts lead back through the resizes. */
    stage->picture.mapping = source->picture.mapping;
    fk_picture_start_batch (&stage->picture, items);
  }
  return stage;
}

const FkOp fk_tile_ops[] = {
  { { "tiles",
        "Cover the frame with items, row by row; or resize it to the grid that suits its shape",
        "tiles:32x32,overlap=8|write:chw" },
      FK_PARAMS ({ "size", FK_PARAM_SIZE, FK_PARAM_REQUIRED },
          { "overlap", FK_PARAM_INTEGER, .fallback = "0", .least = 0, .most = FK_MAX_SIDE },
          { "min", FK_PARAM_INTEGER, FK_PARAM_NAMED, "1", .least = 1, .most = FK_MAX_ITEMS },
          { "max", FK_PARAM_INTEGER, FK_PARAM_NAMED, .least = 1, .most = FK_MAX_ITEMS },
          { "grids", FK_PARAM_NUMBERS, FK_PARAM_NAMED | FK_PARAM_FIXED,
              .form = "list of (columns,rows)" },
          { "thumbnail", FK_PARAM_CHOICE, FK_PARAM_NAMED,
              .choices = FK_CHOICES ("none", "first", "last") },
          FK_RESAMPLING_PARAMS ("true"), { "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0" }),
      check_tiles, apply_tiles, .effects = FK_EFFECT_RESAMPLES | FK_EFFECT_STABLE },
  { { NULL } },
};
