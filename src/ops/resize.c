/* The resize and letterbox ops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/lineage.h"
#include "ops/live-size.h"
#include "ops/resampling.h"
#include "ops/sizing.h"
#include "ops/table.h"
#include "stage/channels.h"

static gboolean check_resize (const FkCall *call, FkTraits *traits, GError **error)
{
  return fk_sizing_check (call, traits, error) && fk_resampling_check (call, traits, error);
}

static gboolean check_letterbox (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->sizing = fk_call_get (call, "size")->is_given ? FK_SIZING_DERIVED : FK_SIZING_FREE;
  traits->keeps_aspect = TRUE;
  return fk_resampling_check (call, traits, error);
}

static FkStage *apply_resize (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const gint32 *usual = context->live_size.op ? context->live_size.usual : source->picture.size;
  const double in[] = { usual[0], usual[1] };
  double sides[2];
  gint32 size[2];

  gboolean keeps_shape = fk_sizing_choose (context, call, in, sides);
  if ((keeps_shape && !fk_sizing_is_free (call) && !fk_live_size_check_ended (context, error)) ||
      !fk_geometry_take_size (sides, size, error) ||
      !(source = fk_resampling_prepare (context, call, source, error)))
    return NULL;
  FkStage *stage = fk_resampling_apply (context, call, source, size);
  return keeps_shape ? fk_stage_with_aspect (stage, source->picture.par_n, source->picture.par_d)
                     : stage;
}

static FkStage *apply_letterbox (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkPicture *picture = &source->picture;
  const gint32 *usual = context->live_size.op ? context->live_size.usual : picture->size;
  gint32 stride = fk_call_get (call, "stride")->integer, box[2], inner[2], corner[2];
  double in[2], sides[2];
  FkBorder border;

  if (stride && !fk_live_size_check_ended (context, error))
    return NULL;
  /* A stretch that the chain made of square pixels is meant, and stays. */
  fk_live_size_measure (context, source, in);
  in[0] = fk_picture_get_shown_width (picture, in[0]);
  fk_sizing_keep_shape (context,
      (const double[]){ fk_picture_get_shown_width (picture, usual[0]), usual[1] },
      fk_call_get (call, "size")->is_given ? fk_call_get (call, "size")->size : context->free_size,
      sides);
  sides[0] = nearbyint (sides[0]);
  if (!fk_geometry_take_size (sides, box, error))
    return NULL;

  fk_letterbox_fit (in, box, fk_call_get (call, "upscale")->integer, inner);
  gint32 trial_margin = context->live_size.op ? fk_live_size_get_trial_margin (context) : -1;
  for (guint axis = 0; axis < 2; axis++) {
    if (trial_margin >= 0)
      inner[axis] = MAX (box[axis] - trial_margin, 1);
    gint32 padding = stride ? (box[axis] - inner[axis]) % stride : box[axis] - inner[axis];
    box[axis] = inner[axis] + padding;
    corner[axis] = fk_call_get (call, "align")->integer == 0 ? padding / 2 : 0;
  }

  if (!(source = fk_resampling_prepare (context, call, source, error)) ||
      !fk_call_get_letterbox_border (context, call, &source, &border, error))
    return NULL;
  FkStage *stage =
      fk_stage_pad (fk_resampling_apply (context, call, source, inner), corner, box, &border);
  return fk_stage_with_aspect (stage, 1, 1);
}

const FkOp fk_resize_ops[] = {
  { { "resize", "Resample to a size; like= gives the very bytes of another library",
        "resize:short=24,bicubic" },
      FK_PARAMS ({ "size", FK_PARAM_SIZE }, FK_RESAMPLING_PARAMS ("true"), FK_SIZING_PARAMS),
      check_resize, apply_resize, .takes_layers = TRUE, .effects = FK_EFFECTS_OF_RESIZE },
  { { "letterbox", "Resize to fit a size and pad the rest, as Ultralytics does",
        "letterbox:96x96" },
      FK_PARAMS ({ "size", FK_PARAM_SIZE }, FK_RESAMPLING_PARAMS ("false"),
          { "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "114", .form = FK_LETTERBOX_FILL_FORM },
          { "align", FK_PARAM_CHOICE, .choices = FK_CHOICES ("center", "topleft") },
          { "upscale", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "true" },
          FK_SIDE ("stride", FK_PARAM_NAMED)),
      check_letterbox, apply_letterbox, .takes_layers = TRUE, .effects = FK_EFFECTS_OF_RESIZE },
  { { NULL } },
};
