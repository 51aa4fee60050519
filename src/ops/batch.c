/* The ops that work on regions or make a batch: rois, crops, redact and history.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/batch.h"

#include <math.h>
#include <string.h>

#include "ops/geometry.h"
#include "ops/lineage.h"
#include "ops/listener.h"
#include "ops/numbers.h"
#include "ops/outcome.h"
#include "ops/precision.h"
#include "ops/table.h"
#include "stage/blocks.h"
#include "stage/channels.h"
#include "stage/linear.h"
#include "stage/mask.h"
#include "stage/scratch.h"

void fk_controls_follow (FkControls *controls, const FkControls *live)
{
  FkBatch *batch = controls->batch;
  FkListener *listener;

  if (batch)
    batch->picking.expansion = live->batch->picking.expansion;
  if (batch && batch->is_live) {
    memcpy (batch->cutouts, live->batch->cutouts, (gsize) batch->items * sizeof *batch->cutouts);
    fk_regions_set (batch->regions, batch->cutouts, (guint) batch->items);
  }
  for (guint i = 0; (listener = fk_controls_get_listener (controls, i)); i++)
    if (listener->follow)
      listener->follow (listener, fk_controls_get_listener (live, i));
}

gboolean fk_batch_refuse_count (double count, GError **error)
{
  return fk_fail (error, FK_ERROR_LIMIT,
      "%.0f items are past the limit of %d for a batch; ask for fewer", count, FK_MAX_ITEMS);
}

gboolean fk_batch_start (FkTraits *traits, FkBatching batching, GError **error)
{
  if (traits->batching != FK_BATCHING_NONE) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "an earlier op already makes a batch, and a chain has at most one; use a second element");
  }
  traits->batching = batching;
  if (batching != FK_BATCHING_HISTORY)
    traits->sizing = FK_SIZING_DERIVED;
  return TRUE;
}

FkBatch *fk_batch_new (FkContext *context, const FkStage *source, gint32 items, GError **error)
{
  if (source->picture.items > 1)
    return fk_refuse (error,
        "the input is already a batch of %d, and a chain has at most one; send single frames",
        source->picture.items);
  context->controls.batch = fk_graph_alloc (context->graph, sizeof *context->controls.batch);
  context->controls.batch->items = items;
  return context->controls.batch;
}

static gboolean read_picking (FkContext *context, const FkCall *call, const FkStage *source,
    FkPicking *picking, GError **error)
{
  *picking = fk_call_get_picking (context, call);
  picking->obeyed = source->picture.mapping.obeyed;
  return fk_context_check_unmoved (context, source, "regions", error);
}

typedef struct {
  FkCropping cropping;
  FkBatch *batch;
} Cropper;

static FkStage *crop_stage (FkStage *source, const FkBorder *border, gpointer data)
{
  Cropper *cropper = data;

  cropper->cropping.border = *border;
  return fk_stage_regions (
      fk_stage_share (source, 4, 1), &cropper->cropping, &cropper->batch->regions);
}

/* Only a letterbox is gray by default. A warp is black outside the picture, as OpenCV's is. */
static gboolean read_border (FkContext *context, const FkCall *call, gboolean pads,
    FkStage **source, FkBorder *border, GError **error)
{
  if (pads)
    return fk_call_get_letterbox_border (context, call, source, border, error);
  if (!fk_call_get_border (context, call, FK_BORDER_CONSTANT, source, border, error))
    return FALSE;
  for (guint c = 0; c < FK_ALPHA && !fk_call_get (call, "fill")->is_given; c++)
    border->fill[c] = (FkScalar){ 0 };
  return TRUE;
}

static FkStage *crop_regions (
    FkContext *context, const FkCall *call, FkStage *source, FkBatch *batch, GError **error)
{
  const FkFraming *framing = &batch->framing;
  const FkCropping cropping = { { framing->size[0], framing->size[1] }, batch->items,
    fk_call_get_filter (call, source), fk_call_get (call, "antialias")->integer,
    .crops = fk_framing_crops (framing), .warps = !batch->cutouts || !fk_framing_crops (framing),
    .pads = framing->fit == FK_FIT_LETTERBOX };
  FkBorder border;

  source = fk_geometry_prepare (source);
  if (!read_border (context, call, cropping.pads, &source, &border, error))
    return NULL;
  source = fk_geometry_drop_fields (context, source);
  /* Weighing YUV would resample twice, and a batch has one set of rectangles. */
  if (fk_geometry_weighs_by_alpha (context, source))
    source = fk_stage_to_channels (source);
  return fk_geometry_resample (context, source, cropping.filter,
      (FkResampling){ crop_stage, &(Cropper){ cropping, batch }, &border });
}

static gboolean check_rois (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->uses_regions = TRUE;
  traits->fills_empty = fk_call_get (call, "empty")->integer;
  return fk_call_check_framing (call, error) && fk_batch_start (traits, FK_BATCHING_REGIONS, error);
}

static FkStage *apply_rois (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkBatch *batch = fk_batch_new (context, source, fk_call_get (call, "max")->integer, error);
  if (!batch || !read_picking (context, call, source, &batch->picking, error))
    return NULL;

  batch->framing = fk_call_get_framing (context, call, &source->picture);
  FkStage *stage = crop_regions (context, call, source, batch, error);
  if (stage)
    stage->picture.has_valid_count = TRUE;
  return stage;
}

static gboolean check_crops (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *list = fk_call_get (call, "rectangles");

  if (list->leaves->len != 4 * MAX (list->rows, 1)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "each rectangle needs four numbers; write crops:((x,y,w,h),(x,y,w,h)),size=WxH");
  }
  if (list->rows > FK_MAX_ITEMS)
    return fk_batch_refuse_count (list->rows, error);
  return fk_call_check_framing (call, error) && fk_batch_start (traits, FK_BATCHING_FIXED, error);
}

/* A live rectangle is rounded, and keeps at least one pixel of a picture of @size. */
static gboolean read_rectangle (
    const FkScalar numbers[4], const gint32 size[2], guint index, FkRegion *region, GError **error)
{
  gboolean is_live = numbers[0].lower || numbers[1].lower || numbers[2].lower || numbers[3].lower;
  double n[4];

  for (guint k = 0; k < 4; k++) {
    if (!numbers[k].lower && numbers[k].value != floor (numbers[k].value))
      return fk_fail (
          error, FK_ERROR_ARGUMENT, "rectangle %u has a fraction; give whole pixels", index + 1);
    n[k] = fmin (fmax (nearbyint (numbers[k].value), G_MININT32), G_MAXINT32);
  }
  for (guint axis = 0; is_live && axis < 2; axis++) {
    n[2 + axis] = fmax (n[2 + axis], 1);
    n[axis] = CLAMP (n[axis], 1 - n[2 + axis], size[axis] - 1);
  }
  *region = (FkRegion){ (gint64) n[0], (gint64) n[1], (gint64) n[2], (gint64) n[3] };
  return TRUE;
}

static FkStage *apply_crops (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *list = fk_call_get (call, "rectangles");
  const FkScalar *numbers = fk_arg_get_numbers (context, list);
  guint count = list->leaves->len / 4;
  const FkPicking whole = { NULL, 1, { source->picture.size[0], source->picture.size[1] } };
  FkBatch *batch = fk_batch_new (context, source, (gint32) count, error);
  if (!batch)
    return NULL;

  batch->framing = fk_call_get_framing (context, call, &source->picture);
  batch->cutouts = fk_graph_alloc (context->graph, count * sizeof *batch->cutouts);
  batch->is_live = list->is_live;
  context->controls.has_live_geometry |= list->is_live;
  for (guint i = 0; i < count; i++, numbers += 4) {
    FkRegion region;
    if (!read_rectangle (numbers, whole.size, i, &region, error))
      return NULL;
    if (!fk_framing_cut (&batch->framing, &whole, &region, &batch->cutouts[i], NULL)) {
      return fk_refuse (error,
          "rectangle %u is empty or lies outside the frame of %dx%d; move or remove it", i + 1,
          whole.size[0], whole.size[1]);
    }
  }

  FkStage *stage = crop_regions (context, call, source, batch, error);
  if (stage)
    fk_regions_set (batch->regions, batch->cutouts, count);
  return stage;
}

static gboolean check_redact (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->uses_regions = TRUE;
  return TRUE;
}

static void lower_fill (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  *pixel = fk_border_get_fill (lowering, map->data, &map->stage.picture, FK_GROUP_MAIN);
}

static FkStage *make_cover (
    FkContext *context, const FkCall *call, FkStage *source, const FkBorder *fill, FkMask *mask)
{
  static const FkBorder mirror = { .kind = FK_BORDER_REFLECT101 };
  gint32 size = fk_call_get (call, "size")->integer, method = fk_call_get (call, "method")->integer;

  /* A fill reads nothing, so the ops before need not be built again in RGB. */
  if (method == 2)
    return fk_stage_map (fk_stage_to_channels (fk_stage_settle (source)), lower_fill, fill, 0);
  source = fk_context_choose_space (context, source);
  if (method == 0)
    return fk_stage_pixelate (source, size);

  gint32 side = MIN (2 * size + 1, FK_MAX_NEIGHBOURHOOD);
  return fk_linear_blur (source, (const gint32[]){ side, side }, &mirror,
      &(FkScalar){ .value = size / 2.0 }, fk_call_choose_filter_precision (context, call),
      fk_call_find_sample_range (context, call), mask);
}

static gboolean pick_alike (const FkPicking *one, const FkPicking *other)
{
  gboolean have_same_labels = one->labels && other->labels
      ? g_strv_equal (one->labels, other->labels)
      : one->labels == other->labels;
  return have_same_labels && !one->is_live && !other->is_live &&
      one->expansion == other->expansion && one->obeyed == other->obeyed &&
      one->size[0] == other->size[0] && one->size[1] == other->size[1];
}

typedef struct {
  FkListener listener;
  FkPicking picking;
  FkMask *mask;
} Redaction;

static void mask_regions (FkListener *listener, const FkRegion *regions, guint count)
{
  const Redaction *self = (const Redaction *) listener;
  g_autofree FkRect *rectangles = g_new (FkRect, count);
  guint n_picked = 0;

  for (guint i = 0; i < count; i++)
    n_picked += fk_picking_clip (&self->picking, &regions[i], &rectangles[n_picked]);
  fk_mask_set (self->mask, rectangles, n_picked);
}

static void follow_redaction (FkListener *listener, const FkListener *live)
{
  ((Redaction *) listener)->picking = ((const Redaction *) live)->picking;
}

/* Ops that pick the same regions share one, which may take a byte for each pixel. */
static FkMask *get_mask (FkContext *context, const FkPicking *picking, const FkStage *source)
{
  const FkListener *other;

  for (guint i = 0; (other = fk_controls_get_listener (&context->controls, i)); i++)
    if (other->set_regions == mask_regions &&
        pick_alike (picking, &((const Redaction *) other)->picking))
      return ((const Redaction *) other)->mask;

  Redaction *self = fk_context_add_listener (context, sizeof *self,
      (FkListener){ .set_regions = mask_regions, .follow = follow_redaction });
  self->picking = *picking;
  self->mask = fk_mask_new (source);
  return self->mask;
}

static FkStage *apply_redact (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkBorder *fill = fk_graph_alloc (context->graph, sizeof *fill);
  FkPicking picking;

  source = fk_geometry_prepare (source);
  if (!read_picking (context, call, source, &picking, error) ||
      !fk_call_get_border (context, call, FK_BORDER_CONSTANT, &source, fill, error))
    return NULL;
  if (source->picture.items > 1)
    return fk_refuse (error,
        "regions belong to one frame, and the input is a batch of %d; send single frames",
        source->picture.items);

  /* Both the picture and its cover read the source. */
  source = fk_stage_share_twice (source);
  FkMask *mask = get_mask (context, &picking, source);
  return fk_stage_mask (source, make_cover (context, call, source, fill, mask), mask);
}

static gboolean check_history (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->frames_per_result =
      (guint) (fk_call_get (call, "step")->integer * fk_call_get (call, "hop")->integer);
  return fk_batch_start (traits, FK_BATCHING_HISTORY, error);
}

static FkStage *apply_history (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkBatch *batch = fk_batch_new (context, source, fk_call_get (call, "frames")->integer, error);
  if (!batch)
    return NULL;
  batch->step = (guint) fk_call_get (call, "step")->integer;
  batch->hop = (guint) fk_call_get (call, "hop")->integer;
  return fk_stage_remember (fk_stage_to_channels (source), batch->items);
}

#define COUNT(name, flags, fallback)                                          \
  {                                                                           \
    name, FK_PARAM_INTEGER, flags, fallback, .least = 1, .most = FK_MAX_ITEMS \
  }
#define CROPPING_PARAMS                                                                \
  { "fit", FK_PARAM_CHOICE, .choices = FK_CHOICES ("stretch", "letterbox", "widen") }, \
      { "filter", FK_PARAM_CHOICE, .choices = fk_filter_names },                       \
      { "antialias", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "false" },                      \
  {                                                                                    \
    "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "114",                                   \
        .form = FK_LETTERBOX_FILL_FORM ", and is 0 without a letterbox"                \
  }

const FkOp fk_batch_ops[] = {
  { { "rois", "Make an item of each of the frame's regions",
        "rois:16x32,max=4,empty=zeros|write:chw" },
      FK_PARAMS ({ "size", FK_PARAM_SIZE, FK_PARAM_REQUIRED }, COUNT ("max", 0, "16"),
          FK_PICKING_PARAMS, CROPPING_PARAMS,
          { "empty", FK_PARAM_CHOICE, .choices = FK_CHOICES ("gap", "zeros") },
          { "align", FK_PARAM_CHOICE, FK_PARAM_NAMED | FK_PARAM_OR_LIST | FK_PARAM_FIXED,
              .choices = FK_CHOICES ("center", "topleft", "arcface"),
              .form = "a list of target points" }),
      check_rois, apply_rois, .effects = FK_EFFECTS_OF_RESIZE },
  { { "crops", "Make an item of each of these rectangles",
        "crops:((0,0,40,30),(24,18,40,30)),size=16x16|write:chw" },
      FK_PARAMS ({ "rectangles", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST },
          { "size", FK_PARAM_SIZE, FK_PARAM_REQUIRED }, CROPPING_PARAMS,
          { "align", FK_PARAM_CHOICE, FK_PARAM_NAMED,
              .choices = FK_CHOICES ("center", "topleft") }),
      check_crops, apply_crops, .effects = FK_EFFECTS_OF_RESIZE },
  { { "redact", "Hide the frame's regions", "redact:pixelate,size=8" },
      FK_PARAMS ({ "method", FK_PARAM_CHOICE, .choices = FK_CHOICES ("pixelate", "blur", "fill") },
          { "size", FK_PARAM_INTEGER, .fallback = "16", .least = 1, .most = FK_MAX_NEIGHBOURHOOD },
          { "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0" }, FK_PICKING_PARAMS),
      check_redact, apply_redact,
      .effects = FK_EFFECT_KEEPS | FK_EFFECT_PATCHES | FK_EFFECT_STABLE },
  { { "history",
        "Keep the last frames, oldest first: every step-th frame, sending with every hop-th of "
        "those",
        "history:4|write:cthw" },
      FK_PARAMS (
          COUNT ("frames", FK_PARAM_REQUIRED, NULL), COUNT ("step", 0, "1"), COUNT ("hop", 0, "1")),
      check_history, apply_history, .effects = FK_EFFECT_KEEPS | FK_EFFECT_STABLE },
  { { NULL } },
};
