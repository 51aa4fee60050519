/* Places a live rectangle, and checks the ops that see it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/live-size.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "ops/geometry.h"
#include "ops/numbers.h"
#include "stage/remap.h"
#include "stage/word-grid.h"

#define PARTS FK_PIXEL_PARTS

gint32 fk_live_size_get_trial_margin (const FkContext *context)
{
  double margin[4];
  return context->params && fk_params_get (context->params, FK_TRIAL_MARGIN, margin)
      ? (gint32) *margin
      : -1;
}

/* Returns: the parts of a pixel by which the edges of @call move. Other libraries resize only whole
 * pixels. */
static gint32 find_step (const FkCall *call)
{
  while (call && !fk_call_is (call, "resize") && !fk_call_is (call, "letterbox"))
    call = call->later;
  return call && fk_call_get (call, "like")->is_given ? PARTS : 1;
}

/* Returns: the value of @arg in parts of a pixel, from @least to @most. It is @usual while the
 * chain has no values. */
static gint32 get_parts (
    FkContext *context, const FkArg *arg, gint32 least, gint32 most, gint32 usual)
{
  gint32 step = find_step (context->live_size.op);
  double parts = nearbyint (fk_arg_get_numbers (context, arg)->value * PARTS / step) * step;
  gboolean has_value = context->params && fk_live_size_get_trial_margin (context) < 0;

  return arg->is_live && !has_value ? usual : (gint32) fmin (fmax (parts, least), most);
}

/* Fractions of rows would mix the fields. */
static FkStage *begin (FkContext *context, const FkCall *call, FkStage *source)
{
  FkLiveSize *live = &context->live_size;

  if (!live->op)
    *live = (FkLiveSize){ .usual = { source->picture.size[0], source->picture.size[1] } };
  live->op = call;
  context->controls.has_live_geometry = context->controls.has_live_size = TRUE;
  return fk_geometry_drop_fields (context, fk_geometry_prepare (source));
}

FkStage *fk_live_size_crop (FkContext *context, const FkCall *call, FkStage *source)
{
  const FkArg *starts = fk_call_get (call, "x"), *sides = fk_call_get (call, "w");
  gint32 corner[2], size[2];

  source = begin (context, call, source);
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkInset *inset = &context->live_size.insets[axis];
    gint32 room = source->picture.size[axis] * PARTS - inset->before - inset->after;
    gint32 length = get_parts (context, &sides[axis], PARTS, room, room);
    gint32 start = inset->before + get_parts (context, &starts[axis], 0, room - length, 0);
    gint32 end = (gint32) fk_ceil_div (start + length, PARTS);

    corner[axis] = start / PARTS;
    size[axis] = end - corner[axis];
    *inset = (FkInset){ start % PARTS, end * PARTS - start - length };
  }

  FkStage *stage = fk_stage_crop_always (source, corner, size);
  stage->picture.yuv.has_live_origin = TRUE;
  return stage;
}

FkStage *fk_live_size_pad (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *margins = fk_call_get (call, "left");
  gint32 usual = fk_live_size_get_trial_margin (context) == 0 ? 0 : PARTS, corner[2], size[2];
  FkBorder border;

  source = begin (context, call, source);
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkInset *inset = &context->live_size.insets[axis];
    gint32 in = source->picture.size[axis], most = (FK_MAX_SIDE - in) / 2 * PARTS;
    gint32 before = get_parts (context, &margins[axis], 0, most, MIN (usual, most));
    gint32 after = get_parts (context, &margins[2 + axis], 0, most, MIN (usual, most));

    /* A margin first covers what a crop has left of its outermost pixels. */
    before -= inset->before;
    after -= inset->after;
    corner[axis] = (gint32) fk_ceil_div (before, PARTS);
    size[axis] = corner[axis] + in + (gint32) fk_ceil_div (after, PARTS);
    *inset = (FkInset){ corner[axis] * PARTS - before,
      (size[axis] - corner[axis] - in) * PARTS - after };
  }
  if (!fk_call_get_border (context, call, (FkBorderKind) fk_call_get (call, "border")->integer,
          &source, &border, error))
    return NULL;
  return fk_stage_pad (source, corner, size, &border);
}

gboolean fk_call_could_zoom (const FkCall *call)
{
  for (call = call->previous; call; call = call->previous) {
    if (fk_call_is (call, "pad"))
      return !fk_call_get (call, "size")->is_given && !fk_call_get (call, "multiple")->is_given;
    if (fk_call_is (call, "crop")) {
      return fk_call_get (call, "w")->is_given && !fk_call_get (call, "x")->is_live &&
          !fk_call_get (call, "y")->is_live;
    }
    if (fk_call_has_any (call, FK_EFFECT_RESAMPLES) ||
        (call->op->effects & FK_EFFECTS_OF_MOVE) == FK_EFFECTS_OF_MOVE)
      break;
  }
  return FALSE;
}

void fk_live_size_measure (const FkContext *context, const FkStage *source, double sides[2])
{
  const FkLiveSize *live = &context->live_size;

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 parts = live->op ? live->insets[axis].before + live->insets[axis].after : 0;
    sides[axis] = source->picture.size[axis] - (double) parts / PARTS;
  }
}

static gboolean refuse (const FkCall *opener, GError **error)
{
  g_autofree char *place = fk_call_describe (opener);

  return fk_fail (error, FK_ERROR_ARGUMENT,
      "the size is live after %s, and must be fixed by now; follow that op with a plain "
      "\"resize:WxH\" or \"letterbox:WxH\"",
      place);
}

gboolean fk_live_size_check_ended (const FkContext *context, GError **error)
{
  return !context->live_size.op || refuse (context->live_size.op, error);
}

static gboolean has_state (const FkGraph *graph, guint first_stage)
{
  for (guint i = first_stage; i < graph->stages->len; i++) {
    const FkWordGrid *grid = fk_stage_as_word_grid (graph->stages->pdata[i]);
    if (grid && grid->role == FK_BUFFER_STATE)
      return TRUE;
  }
  return FALSE;
}

static gboolean lie_alike (const FkPicture *a, const FkPicture *b)
{
  gboolean is_alike = a->size[0] == b->size[0] && a->size[1] == b->size[1] &&
      a->is_batch == b->is_batch && a->mapping.last_lens == b->mapping.last_lens;

  for (guint i = 0; i < G_N_ELEMENTS (a->mapping.to_source); i++)
    is_alike &= a->mapping.to_source[i] == b->mapping.to_source[i];
  return is_alike;
}

FkStage *fk_live_size_apply (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkGraph *graph = context->graph;
  const FkCall *opener = context->live_size.op;
  guint n_stages = graph->stages->len, n_feeds = graph->feeds->len;
  const FkPicture before = source->picture;
  FkStage *stage = call->op->apply (context, call, source, error);

  if (!stage || context->live_size.op != opener)
    return stage;
  if (!fk_call_is (call, "write") && !fk_call_is (call, "tap") &&
      !fk_call_has_any (call, FK_EFFECT_RESAMPLES) && lie_alike (&before, &stage->picture) &&
      n_feeds == graph->feeds->len && !has_state (graph, n_stages))
    return stage;
  refuse (opener, error);
  return NULL;
}
