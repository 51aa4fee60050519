/* The expr op: what the names in a user's expression mean at a pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/expr.h"

#include <string.h>

#include "ops/clock.h"
#include "ops/expression.h"
#include "ops/live.h"
#include "ops/mix.h"
#include "ops/precision.h"
#include "ops/statistics.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/interpolate.h"
#include "stage/scratch.h"
#include "stage/state.h"
#include "stage/taps.h"

static const char colours[] = "rgba";
static const char *const words[] = { "v", "r", "g", "b", "a", "c", "x", "y", "w", "h", "n", "t",
  "prev", "last", NULL };

typedef struct {
  const FkNode *nodes[4]; /* One for each channel. */
  const GArray *lives;
  guint live_width;
  /* The first is the source, and only a mix has more. */
  FkStage *inputs[FK_MAX_INPUTS];
  const guint *numbers;
  guint n_inputs;
  FkStatistics *statistics;
  FkStage *last, *prev; /* These keep the source and the result, if they are asked for. */
} Expr;

typedef struct {
  FkStage stage;
  const Expr *expr;
} ExprStage;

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

static FkValue lower_colour (const PixelScope *self, guint c)
{
  FkLowering *lowering = self->scope.lowering;
  FkPoint point = locate_in (lowering->b, self->source, self->point);

  return pick (lowering->b, &self->source->picture,
      fk_stage_sample (lowering, self->source, FK_GROUP_MAIN, point), c);
}

static FkValue lower_state (const PixelScope *self, FkStage *state)
{
  FkLowering *lowering = self->scope.lowering;
  guint c = state->picture.channels == 1 && self->channel != FK_ALPHA ? 0 : self->channel;
  FkValue now = lower_colour (self, self->channel);

  /* A channel that the source lacks has no past. */
  if (c >= state->picture.channels)
    return now;
  return fk_state_read (lowering, state, locate_in (lowering->b, state, self->point), c, now);
}

/* fk_clock_extract() has replaced the names that are the same for every pixel. */
static FkValue lower_name (const FkScope *scope, const char *name, const FkValue args[2])
{
  const PixelScope *self = (const PixelScope *) scope;
  FkBuilder *b = scope->lowering->b;
  FkValue statistic = fk_statistics_read (
      scope->lowering, self->expr->statistics, name, self->point.at[FK_AXIS_ITEM]);
  guint number;
  char letter;

  if (statistic)
    return statistic;
  if (fk_mix_parse_name (name, &number, &letter))
    return lower_input (self, number, letter);
  if (args)
    return pick (b, &self->source->picture, sample_elsewhere (self, name, args), self->channel);
  if (g_str_equal (name, "prev") || g_str_equal (name, "last"))
    return lower_state (self, *name == 'p' ? self->expr->prev : self->expr->last);
  if (*name == 'x' || *name == 'y')
    return fk_ir_to_float (b, self->point.at[*name == 'y']);
  return lower_colour (
      self, *name == 'v' ? self->channel : (guint) (strchr (colours, *name) - colours));
}

static FkValue lower_node (FkLowering *lowering, const Expr *self, FkStage *source,
    const FkNode *node, guint c, FkPoint point)
{
  const PixelScope scope = { { lowering, self->lives, self->live_width, c, lower_name }, source,
    point, c, self };
  return fk_expression_lower (&scope.scope, node);
}

static FkValue lower_operand (
    FkLowering *lowering, gconstpointer data, const FkNode *node, guint channel, FkPoint point)
{
  const Expr *self = data;
  return lower_node (lowering, self, self->inputs[0], node, channel, point);
}

static FkPixel sample_expr (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Expr *self = ((const ExprStage *) stage)->expr;
  FkPixel pixel = fk_stage_sample (
      lowering, stage->source, group, locate_in (lowering->b, stage->source, point));

  for (guint c = 0; c < stage->picture.channels; c++)
    pixel.v[c] = lower_node (lowering, self, stage->source, self->nodes[c], c, point);
  return pixel;
}

static guint count_name (const GPtrArray *nodes, const char *name)
{
  guint count = 0;
  for (guint i = 0; i < nodes->len; i++)
    count += fk_expression_count (nodes->pdata[i], name);
  return count;
}

gboolean fk_traits_add_state (FkTraits *traits, const char *what, GError **error)
{
  traits->has_state = TRUE;
  if (traits->batching != FK_BATCHING_REGIONS && traits->batching != FK_BATCHING_HISTORY)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "%s needs the same item of the frame before, which a batch of \"%s\" does not have; put this "
      "op before that one",
      what, traits->batching == FK_BATCHING_REGIONS ? "rois" : "history");
}

gboolean fk_expr_check (const FkCall *call, FkTraits *traits, GError **error)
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
  if (count_name (arg->leaves, "prev") > 0)
    return fk_traits_add_state (traits, "\"prev\"", error);
  return count_name (arg->leaves, "last") == 0 || fk_traits_add_state (traits, "\"last\"", error);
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

/* Returns: the work and the items of all inputs, where the source is sampled @taps times */
static FkReduction weigh_inputs (const Expr *self, guint taps)
{
  FkReduction all = { self->inputs[0], .data = self };

  for (guint i = 0; i < self->n_inputs; i++) {
    const FkStage *input = self->inputs[i];
    all.items = MAX (all.items, input->picture.items);
    all.cost += input->work.cost * (i == 0 ? taps : 1);
    all.slots += input->work.slots;
  }
  return all;
}

/* Keeps the inputs that would else be computed too often, or leave the op too few slots. */
static void share_inputs (Expr *self, guint taps, guint own_slots)
{
  gboolean is_reduced = fk_statistics_count_reductions (self->statistics) > 0;

  if (taps > 1)
    self->inputs[0] = fk_stage_share (self->inputs[0], taps, taps);
  for (guint i = 0; own_slots > 0 && i < self->n_inputs; i++) {
    if (weigh_inputs (self, 1).slots + own_slots > FK_MAX_READ_SLOTS &&
        self->inputs[i]->work.slots > 1)
      self->inputs[i] = fk_stage_keep (self->inputs[i]);
    else if (is_reduced)
      self->inputs[i] = fk_stage_share_twice (self->inputs[i]);
  }
}

static FkStage *new_stage (const Expr *self, guint taps, guint cost)
{
  ExprStage *result = fk_stage_new (self->inputs[0], sizeof *result, sample_expr, cost);
  FkStage *stage = &result->stage;

  result->expr = self;
  if (taps > 1) {
    stage->work.cost -= cost;
    fk_stage_count_taps (stage, (gint32) taps);
    stage->work.cost += cost;
  }
  for (guint i = 1; i < self->n_inputs; i++) {
    const FkStage *input = self->inputs[i];
    stage->work.cost += input->work.cost;
    stage->work.slots += input->work.slots;
    stage->work.reads = MAX (stage->work.reads, input->work.reads);
    stage->picture.items = MAX (stage->picture.items, input->picture.items);
  }
  return stage;
}

/* Makes the stages that remember the source, then those of the statistics, and then the op's. */
static FkStage *add_stages (FkContext *context, const FkCall *call, Expr *self, guint cost)
{
  const GPtrArray *nodes = fk_call_get (call, "expression")->leaves;
  guint taps = 1 + count_name (nodes, "at") + 4 * count_name (nodes, "sample");
  gboolean has_last = count_name (nodes, "last") > 0;
  guint own_slots = fk_statistics_count_reductions (self->statistics) + has_last +
      (count_name (nodes, "prev") > 0);

  if (has_last) {
    self->inputs[0] = self->last = fk_stage_keep_state (
        self->inputs[0], context->mix.count == 0 && fk_call_always_works_on_bytes (context, call));
  }
  share_inputs (self, taps, own_slots);

  FkReduction model = weigh_inputs (self, taps);
  model.slots += own_slots;
  fk_statistics_reduce (self->statistics, &model, lower_operand);
  FkStage *stage = new_stage (self, taps, cost);
  stage->work.slots += own_slots;
  return stage;
}

/* Fills in the inputs, and @most_channels for a mix. */
static gboolean take_inputs (FkContext *context, const FkCall *call, FkStage *source, Expr *self,
    guint *most_channels, GError **error)
{
  static const guint only_input = 0;

  self->inputs[0] = source;
  self->n_inputs = source ? 1 : context->mix.count;
  self->numbers = source ? &only_input : context->mix.numbers;
  return source ? fk_mix_check_names (call, &only_input, 1, NULL, error)
                : fk_mix_prepare (context, self->inputs, most_channels, error) != NULL;
}

FkStage *fk_expr_get_last (const FkStage *stage)
{
  return stage->sample == sample_expr ? ((const ExprStage *) stage)->expr->last : NULL;
}

FkStage *fk_expr_apply (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const GPtrArray *nodes = fk_call_get (call, "expression")->leaves;
  Expr *self = fk_graph_alloc (context->graph, sizeof *self);
  guint most_channels = 0, cost = 8;

  if (!take_inputs (context, call, source, self, &most_channels, error))
    return NULL;
  if (!source && is_first_input (&context->mix, nodes, most_channels))
    return fk_stage_relabel (context->mix.stages[0]);

  gboolean needs_colour = nodes->len > 1 ||
      count_name (nodes, "r") + count_name (nodes, "g") + count_name (nodes, "b") > 0;
  source = self->inputs[0] = needs_colour && self->inputs[0]->picture.space == FK_SPACE_MOSAIC
      ? fk_stage_to_colour (self->inputs[0])
      : fk_stage_to_channels (self->inputs[0]);
  guint channels = nodes->len == 1 ? MAX (source->picture.channels, most_channels) : nodes->len;
  for (guint i = 0; i < nodes->len; i++) {
    cost += fk_expression_get_cost (nodes->pdata[i]) * channels / nodes->len;
    fk_context_bind (context, nodes->pdata[i], channels / nodes->len);
  }

  if (count_name (nodes, "sample") > 0)
    fk_stage_note_interpolation (source, FK_FILTER_BILINEAR);
  self->lives = context->controls.lives;
  self->live_width = nodes->len == 1 ? channels : 1;
  for (guint c = 0; c < channels; c++) {
    const FkChannelScope scope = { c, self->live_width,
      { source->picture.size[0], source->picture.size[1] } };
    self->nodes[c] = fk_clock_extract (context, nodes->pdata[c % nodes->len], &scope);
  }
  self->statistics = fk_statistics_extract (context->graph, self->nodes, channels, error);
  if (!self->statistics)
    return NULL;

  FkStage *stage = add_stages (context, call, self, cost);
  FkPicture *picture = &stage->picture;
  if (channels != picture->channels)
    memcpy (picture->colours, channels >= 3 ? "rgba" : "\0\0\0", sizeof picture->colours);
  fk_picture_set_channels (picture, channels);
  picture->made_alpha |= nodes->len == 4;
  picture->values.changes_colours = TRUE;
  picture->values.gain = 1;
  if (count_name (nodes, "prev") > 0)
    stage = self->prev = fk_stage_keep_state (stage, FALSE);
  return stage;
}

const FkOp fk_expr_ops[] = {
  { { "expr", "Compute one expression for every channel, or one for each result channel",
        "expr:sample(x + 4*sin(y/6), y) * (c == 2 ? 0.6 : 1)" },
      FK_PARAMS ({ "expression", FK_PARAM_EXPRESSIONS, FK_PARAM_REQUIRED | FK_PARAM_REST }),
      fk_expr_check, fk_expr_apply, .effects = FK_EFFECT_SMOOTH },
  { { NULL } },
};
