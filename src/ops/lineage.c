/* Follows the meaning of a picture's numbers from op to op. What they make of gray is found by
 * applying the same ops to a picture of one gray pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/lineage.h"

#include "format/type.h"
#include "ops/expression.h"
#include "ops/numbers.h"
#include "ops/tensors.h"
#include "stage/channels.h"

/* Ultralytics pads with this gray, of a white of 255. */
#define LETTERBOX_GRAY 114

typedef struct FkLineage {
  const FkCall *call;
  const FkStage *source, *stage;
  struct FkLineage *previous;
  gboolean holds_classes, is_normalized;
  FkStage *gray; /* What the ops up to this one make of gray, once that has been asked for. */
} FkLineage;

/* Returns: FK_EFFECT_KEEPS, FK_EFFECT_BLENDS or FK_EFFECT_WEIGHS; or zero if @call does none */
static FkEffects find_effect (const FkCall *call)
{
  if (!fk_call_has_any (call, FK_EFFECT_RESAMPLES))
    return call->op->effects & (FK_EFFECT_KEEPS | FK_EFFECT_BLENDS | FK_EFFECT_WEIGHS);

  const FkArg *filter = fk_call_get (call, "filter");
  gboolean picks =
      !filter->is_given || g_str_has_prefix (filter->param->choices[filter->integer], "nearest");
  return picks ? FK_EFFECT_KEEPS : FK_EFFECT_BLENDS;
}

/* Both mistakes leave a few flat levels, which a model takes without complaint. */
static gboolean check_normalized (const FkContext *context, const FkCall *call, GError **error)
{
  const FkShape *written = &context->output.result.shape;

  if (fk_call_is (call, "clamp") && !fk_call_has_arguments (call)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "it would cut off the values that \"normalize\" has made negative; put \"clamp\" before "
        "\"normalize\", or give its bounds, as in clamp:-3,3");
  }
  if (fk_call_is (call, "write") && !fk_call_quantises (call) &&
      (written->layout == FK_LAYOUT_VIDEO || fk_type_is_integer (written->type))) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "%s holds whole numbers, and \"normalize\" has made small fractions; write a tensor of "
        "floats, as with write:chw,float or write:chw,half, or else give the model's scale= and "
        "zero=, "
        "scale the values with \"mul\" or put \"round\" before it",
        written->layout == FK_LAYOUT_VIDEO ? "video" : fk_type_get_name (written->type));
  }
  return TRUE;
}

gboolean fk_lineage_add (
    FkContext *context, const FkCall *call, FkStage *source, FkStage *stage, GError **error)
{
  FkLineage *previous = source ? source->picture.values.lineage : NULL;

  if (previous && previous->is_normalized && !check_normalized (context, call, error))
    return FALSE;
  if (stage == source)
    return TRUE;

  FkLineage *self = fk_graph_alloc (context->graph, sizeof *self);
  FkEffects effect = find_effect (call);
  gboolean is_cvt = fk_call_is (call, "cvt");
  gboolean keeps_scale = effect == FK_EFFECT_KEEPS || effect == FK_EFFECT_BLENDS ||
      fk_call_is (call, "swizzle") || is_cvt;
  gboolean keeps_classes =
      effect == FK_EFFECT_KEEPS || is_cvt || (effect == 0 && stage->picture.channels == 1);
  /* A mix goes on from its first input. */
  const FkStage *origin = !source && fk_call_is (call, "expr") ? context->mix.stages[0] : source;

  *self = (FkLineage){ call, source, stage, previous,
    .holds_classes = fk_call_is (call, "argmax") ||
        (origin && fk_picture_holds_classes (&origin->picture) && keeps_classes),
    .is_normalized =
        fk_call_is (call, "normalize") || (previous && previous->is_normalized && keeps_scale) };
  stage->picture.values.lineage = self;
  return TRUE;
}

gboolean fk_picture_holds_classes (const FkPicture *picture)
{
  return picture->values.lineage && picture->values.lineage->holds_classes;
}

gboolean fk_picture_is_normalized (const FkPicture *picture)
{
  return picture->values.lineage && picture->values.lineage->is_normalized;
}

static FkPixel sample_gray (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkValue gray = fk_ir_float (lowering->b, LETTERBOX_GRAY * stage->picture.white / 255);
  return (FkPixel){ { gray, gray, gray, fk_ir_float (lowering->b, stage->picture.alpha_white) } };
}

/* Returns: one gray pixel, with the channels and on the scale of @model */
static FkStage *new_gray (const FkStage *model)
{
  FkStage *stage = fk_stage_new_root (model->graph, sizeof *stage, sample_gray);
  FkPicture *picture = &stage->picture;

  *picture = model->picture;
  picture->size[0] = picture->size[1] = picture->items = picture->layers = 1;
  picture->space = FK_SPACE_CHANNELS;
  picture->interlaced = picture->is_batch = picture->has_valid_count = FALSE;
  if (picture->channels == 4) {
    picture->has_alpha = TRUE;
    picture->alpha_white = picture->white;
  }
  stage->work.cost = stage->work.slots = 0;
  return stage;
}

/* On a flat picture it does not matter where `at` and `sample` look. */
static gboolean depends_on_position (const FkNode *node)
{
  static const char *const names[] = { "x", "y", "w", "h", "prev", "last", NULL };

  if (node->kind == FK_NODE_WORD)
    return g_strv_contains (names, node->text);
  if (node->kind != FK_NODE_CALL || g_str_equal (node->text, "at") ||
      g_str_equal (node->text, "sample"))
    return FALSE;
  if (fk_function_reads_pixels (node->text))
    return TRUE;
  for (guint i = 0; i < node->n_children; i++)
    if (depends_on_position (node->children[i]))
      return TRUE;
  return FALSE;
}

static gboolean treats_pixels_alike (const FkCall *call)
{
  const GPtrArray *nodes = fk_call_is (call, "expr") ? call->args[0].leaves : NULL;

  for (guint i = 0; nodes && i < nodes->len; i++)
    if (depends_on_position (nodes->pdata[i]))
      return FALSE;
  return TRUE;
}

typedef struct {
  const FkScalar *weights;
  guint count;
} Weighing;

static void lower_weighing (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Weighing *self = map->data;
  FkValue total = fk_ir_float (lowering->b, 0);

  for (guint i = 0; i < self->count; i++)
    total = fk_ir_add (lowering->b, total, fk_scalar_lower (lowering, &self->weights[i]));
  for (guint c = 0; c < map->stage.picture.channels; c++)
    pixel->v[c] = fk_ir_mul (lowering->b, pixel->v[c], total);
}

/* The weights of a gradient add up to zero. */
static FkStage *weigh (FkContext *context, const FkCall *call, FkStage *gray)
{
  Weighing *self = fk_graph_alloc (context->graph, sizeof *self);

  if (fk_call_is (call, "conv")) {
    const FkArg *weights = fk_call_get (call, "weights");
    *self = (Weighing){ fk_arg_get_numbers (context, weights), weights->leaves->len };
  }
  return fk_stage_map (gray, lower_weighing, self, 1);
}

static FkStage *find_gray (FkContext *context, const FkStage *stage, const FkCall **obstacle);

static FkStage *mix_grays (FkContext *context, const FkCall *call, const FkCall **obstacle)
{
  const FkMixInputs inputs = context->mix;
  gboolean are_known = TRUE;

  for (guint i = 0; are_known && i < inputs.count; i++)
    are_known = (context->mix.stages[i] = find_gray (context, inputs.stages[i], obstacle)) != NULL;
  FkStage *gray = are_known ? call->op->apply (context, call, NULL, NULL) : NULL;
  context->mix = inputs;
  return gray;
}

static FkStage *read_gray (const FkLineage *read)
{
  const FkArg *type = fk_call_get (read->call, "type");
  FkStage *gray = new_gray (read->stage);
  return type->is_given ? fk_stage_round (gray, type->type) : gray;
}

/* The gray is that of SDR, so it starts anew where HDR ends. An op that has a picture as its
 * operand refuses the single pixel.
 * Returns: (nullable): what @step makes of the gray of the step before it */
static FkStage *follow (FkContext *context, const FkLineage *step, const FkCall **obstacle)
{
  const FkCall *call = step->call;
  FkEffects effect = find_effect (call);

  *obstacle = call;
  if (fk_call_is (call, "read"))
    return read_gray (step);
  if (!treats_pixels_alike (call))
    return NULL;
  if (!step->previous)
    return mix_grays (context, call, obstacle);

  const FkPicture *before = &step->source->picture;
  FkStage *gray = step->previous->gray;
  if (fk_transfer_is_hdr (before->colorimetry.transfer) &&
      !fk_transfer_is_hdr (step->stage->picture.colorimetry.transfer))
    return new_gray (step->stage);
  if (fk_call_is (call, "window") && fk_call_get (call, "percentiles")->integer)
    return new_gray (step->stage);
  if (effect == FK_EFFECT_KEEPS || effect == FK_EFFECT_BLENDS ||
      fk_call_has_any (call, FK_EFFECT_ADAPTS))
    return gray;

  /* An op that leaves gray alone may still have added channels. */
  if (before->space == FK_SPACE_MOSAIC &&
      (step->stage->picture.space != FK_SPACE_MOSAIC || fk_call_leads_to (call, "demosaic")))
    gray = fk_stage_to_colour (gray);
  else if (gray->picture.channels < before->channels)
    gray = fk_stage_with_channels (gray, before->channels);
  return effect == FK_EFFECT_WEIGHS ? weigh (context, call, gray)
                                    : call->op->apply (context, call, gray, NULL);
}

/* Returns: what the ops that led to @stage make of gray; or NULL, and the op that prevents it */
static FkStage *find_gray (FkContext *context, const FkStage *stage, const FkCall **obstacle)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();
  FkLineage *last = stage->picture.values.lineage;

  g_assert (last);
  for (FkLineage *step = last; step && !step->gray; step = step->previous)
    g_ptr_array_add (pending, step);
  for (guint i = pending->len; i-- > 0;) {
    FkLineage *step = pending->pdata[i];
    if (!(step->gray = follow (context, step, obstacle)))
      return NULL;
  }
  return last->gray;
}

typedef struct {
  FkStage *gray;
  guint channel;
} GrayChannel;

static FkValue lower_gray_channel (FkLowering *lowering, const FkScalar *scalar)
{
  const GrayChannel *self = scalar->data;
  FkValue zero = fk_ir_int (lowering->b, 0);
  FkPoint origin = { { zero, zero, zero } };
  return fk_stage_sample (lowering, self->gray, FK_GROUP_MAIN, origin).v[self->channel];
}

gboolean fk_call_get_letterbox_border (
    FkContext *context, const FkCall *call, FkStage **stage, FkBorder *border, GError **error)
{
  const FkCall *obstacle = NULL;

  if (!fk_call_get_border (context, call, FK_BORDER_CONSTANT, stage, border, error))
    return FALSE;
  if (fk_call_get (call, "fill")->is_given)
    return TRUE;

  FkStage *gray = find_gray (context, *stage, &obstacle);
  if (!gray) {
    g_autofree char *place = fk_call_describe (obstacle);
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the default fill is the gray %d as the earlier ops would have made it, but what %s makes "
        "of it depends on the position or the picture; give fill=, or put this op before that one",
        LETTERBOX_GRAY, place);
  }
  for (guint c = 0; c < (*stage)->picture.channels; c++) {
    GrayChannel *channel = fk_graph_alloc (context->graph, sizeof *channel);
    if (c == FK_ALPHA && gray->picture.channels < 4)
      break;
    *channel = (GrayChannel){ gray, MIN (c, gray->picture.channels - 1) };
    border->fill[c] = (FkScalar){ .lower = lower_gray_channel, .data = channel };
  }
  return TRUE;
}
