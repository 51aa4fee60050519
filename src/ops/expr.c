/* The expr op: what the names in a user's expression mean at a pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops/clock.h"
#include "ops/expression.h"
#include "ops/live.h"
#include "ops/mix.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/interpolate.h"
#include "stage/scratch.h"
#include "stage/taps.h"

static const char colours[] = "rgba";
static const char *const words[] = { "v", "r", "g", "b", "a", "c", "x", "y", "w", "h", "n", "t",
  NULL };

typedef struct {
  FkStage stage;
  const FkNode *nodes[4]; /* One for each channel. */
  const GArray *lives;
  guint live_width;
  /* Of a mix, whose first is the source. Without one, in0 is the source. */
  FkStage *inputs[FK_MAX_INPUTS];
  const guint *numbers;
} Expr;

typedef struct {
  FkScope scope;
  FkStage *source;
  FkPoint point;
  guint channel;
  const Expr *expr;
} PixelScope;

/* Gray serves as any colour, and the blue of two channels is 0. */
static FkValue pick (FkBuilder *b, const FkPicture *picture, FkPixel pixel, guint c)
{
  if (c == FK_ALPHA)
    return fk_picture_get_alpha (b, picture, &pixel);
  if (picture->channels == 1)
    return pixel.v[0];
  return c < picture->channels ? pixel.v[c] : fk_ir_float (b, 0);
}

/* An input that is no batch serves every item. */
static FkPoint locate_in (FkBuilder *b, const FkStage *input, FkPoint point)
{
  if (input->picture.items == 1)
    point.at[FK_AXIS_ITEM] = fk_ir_int (b, 0);
  return point;
}

static FkPixel sample_elsewhere (const PixelScope *self, const char *name, const FkValue args[2])
{
  static const FkBorder border = { .kind = FK_BORDER_REPLICATE };
  FkLowering *lowering = self->scope.lowering;
  FkPoint point = locate_in (lowering->b, self->source, self->point);

  if (g_str_equal (name, "sample"))
    return fk_stage_interpolate (lowering, self->source, FK_GROUP_MAIN, FK_FILTER_BILINEAR, &border,
        args, point.at[FK_AXIS_ITEM]);
  for (FkAxis axis = 0; axis < 2; axis++)
    point.at[axis] =
        fk_ir_iadd (lowering->b, point.at[axis], fk_position_round (lowering->b, args[axis]));
  return fk_border_sample (lowering, &border, self->source, FK_GROUP_MAIN, point);
}

static FkValue lower_input (const PixelScope *self, guint number, char letter)
{
  FkLowering *lowering = self->scope.lowering;
  guint index = 0;

  while (self->expr->numbers[index] != number)
    index++;
  FkStage *input = index == 0 ? self->source : self->expr->inputs[index];
  FkPixel pixel =
      fk_stage_sample (lowering, input, FK_GROUP_MAIN, locate_in (lowering->b, input, self->point));
  if (!letter && input->picture.channels == 1)
    return pixel.v[0];
  return pick (lowering->b, &input->picture, pixel,
      letter ? (guint) (strchr (colours, letter) - colours) : self->channel);
}

/* fk_clock_extract() has replaced the names that are the same for every pixel. */
static FkValue lower_name (const FkScope *scope, const char *name, const FkValue args[2])
{
  const PixelScope *self = (const PixelScope *) scope;
  const FkPicture *picture = &self->source->picture;
  FkBuilder *b = scope->lowering->b;

  guint number;
  char letter;

  if (fk_mix_parse_name (name, &number, &letter))
    return lower_input (self, number, letter);
  if (args)
    return pick (b, picture, sample_elsewhere (self, name, args), self->channel);
  if (*name == 'x' || *name == 'y')
    return fk_ir_to_float (b, self->point.at[*name == 'y']);
  return pick (b, picture,
      fk_stage_sample (
          scope->lowering, self->source, FK_GROUP_MAIN, locate_in (b, self->source, self->point)),
      *name == 'v' ? self->channel : (guint) (strchr (colours, *name) - colours));
}

static FkPixel sample_expr (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Expr *self = (const Expr *) stage;
  FkPixel pixel = fk_stage_sample (
      lowering, stage->source, group, locate_in (lowering->b, stage->source, point));

  for (guint c = 0; c < stage->picture.channels; c++) {
    const PixelScope scope = { { lowering, self->lives, self->live_width, c, lower_name },
      stage->source, point, c, self };
    pixel.v[c] = fk_expression_lower (&scope.scope, self->nodes[c]);
  }
  return pixel;
}

static gboolean check_expr (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *arg = fk_call_get (call, "expression");

  if (arg->leaves->len > 4 || arg->rows) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "there are %u expressions; give one for all channels, or one for each of up to 4",
        arg->leaves->len);
  }
  for (guint i = 0; i < arg->leaves->len; i++)
    if (!fk_expression_check (arg->leaves->pdata[i], words, error))
      return FALSE;
  return TRUE;
}

static guint count_name (const GPtrArray *nodes, const char *name)
{
  guint count = 0;
  for (guint i = 0; i < nodes->len; i++)
    count += fk_expression_count (nodes->pdata[i], name);
  return count;
}

static void add_inputs (Expr *self, FkStage *const *inputs, guint count)
{
  FkStage *stage = &self->stage;

  for (guint i = 1; i < count; i++) {
    self->inputs[i] = inputs[i];
    stage->work.cost += inputs[i]->work.cost;
    stage->work.slots += inputs[i]->work.slots;
    stage->work.reads = MAX (stage->work.reads, inputs[i]->work.reads);
    stage->picture.items = MAX (stage->picture.items, inputs[i]->picture.items);
  }
}

/* Returns: whether the mix is just its first input, which then need not leave YUV */
static gboolean is_first_input (const FkMixInputs *mix, const GPtrArray *nodes, guint channels)
{
  const FkNode *node = nodes->pdata[0];
  const FkPicture *first = &mix->stages[0]->picture;
  guint number;
  char letter;

  for (guint i = 1; i < mix->count; i++)
    if (mix->stages[i]->picture.items > first->items)
      return FALSE;
  return first->space == FK_SPACE_YUV && first->channels == channels && nodes->len == 1 &&
      node->kind == FK_NODE_WORD && fk_mix_parse_name (node->text, &number, &letter) &&
      number == mix->numbers[0] && !letter;
}

/* The first op of a mix has no @source. */
static FkStage *apply_expr (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  static const guint only_input = 0;
  FkStage *inputs[FK_MAX_INPUTS];
  guint n_inputs = source ? 0 : context->mix.count, most_channels = 0;

  if (source ? !fk_mix_check_names (call, &only_input, 1, NULL, error)
             : !(source = fk_mix_prepare (context, inputs, &most_channels, error)))
    return NULL;

  const GPtrArray *nodes = fk_call_get (call, "expression")->leaves;
  if (n_inputs && is_first_input (&context->mix, nodes, most_channels))
    return fk_stage_relabel (context->mix.stages[0]);

  gboolean needs_colour = nodes->len > 1 ||
      count_name (nodes, "r") + count_name (nodes, "g") + count_name (nodes, "b") > 0;
  guint taps = 1 + count_name (nodes, "at") + 4 * count_name (nodes, "sample"), cost = 8;

  source = needs_colour && source->picture.space == FK_SPACE_MOSAIC ? fk_stage_to_colour (source)
                                                                    : fk_stage_to_channels (source);
  guint channels = nodes->len == 1 ? MAX (source->picture.channels, most_channels) : nodes->len;
  for (guint i = 0; i < nodes->len; i++) {
    cost += fk_expression_get_cost (nodes->pdata[i]) * channels / nodes->len;
    fk_context_bind (context, nodes->pdata[i], channels / nodes->len);
  }

  Expr *self = fk_stage_new (
      taps > 1 ? fk_stage_share (source, taps, taps) : source, sizeof *self, sample_expr, cost);
  FkPicture *picture = &self->stage.picture;
  if (count_name (nodes, "sample") > 0)
    fk_stage_note_interpolation (source, FK_FILTER_BILINEAR);
  self->live_width = nodes->len == 1 ? channels : 1;
  for (guint c = 0; c < channels; c++) {
    const FkChannelScope scope = { c, self->live_width, { picture->size[0], picture->size[1] } };
    self->nodes[c] = fk_clock_extract (context, nodes->pdata[c % nodes->len], &scope);
  }
  self->lives = context->controls.lives;
  self->numbers = n_inputs ? context->mix.numbers : &only_input;
  if (taps > 1) {
    self->stage.work.cost -= cost;
    fk_stage_count_taps (&self->stage, (gint32) taps);
    self->stage.work.cost += cost;
  }
  add_inputs (self, inputs, n_inputs);
  if (channels != picture->channels)
    memcpy (picture->colours, channels >= 3 ? "rgba" : "\0\0\0", sizeof picture->colours);
  fk_picture_set_channels (picture, channels);
  picture->made_alpha |= nodes->len == 4;
  picture->values.changes_colours = TRUE;
  picture->values.gain = 1;
  return &self->stage;
}

const FkOp fk_expr_ops[] = {
  { { "expr", "Compute one expression for every channel, or one for each result channel",
        "expr:sample(x + 4*sin(y/6), y) * (c == 2 ? 0.6 : 1)" },
      FK_PARAMS ({ "expression", FK_PARAM_EXPRESSIONS, FK_PARAM_REQUIRED | FK_PARAM_REST }),
      check_expr, apply_expr, .effects = FK_EFFECT_SMOOTH },
  { { NULL } },
};
