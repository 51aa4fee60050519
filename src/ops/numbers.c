/* Arguments as scalars, one for each channel where an op wants that.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/numbers.h"

#include "ops/expression.h"
#include "ops/live.h"
#include "stage/channels.h"

const char *const fk_border_names[] = { "constant", "replicate", "reflect", "reflect101", "wrap",
  NULL };

typedef struct {
  const FkNode *node;
  const GArray *lives;
  const FkParams *params;
  guint width, channel;
} LiveScalar;

static FkValue lower_live (FkLowering *lowering, const FkScalar *scalar)
{
  const LiveScalar *live = scalar->data;
  const FkScope scope = { lowering, live->lives, live->width, live->channel };
  return fk_expression_lower (&scope, live->node);
}

static double get_present_value (const char *name, gconstpointer data)
{
  const LiveScalar *live = data;
  double numbers[4] = { 0 };
  return numbers[fk_params_get (live->params, name, numbers) > 1 ? live->channel : 0];
}

/* A live name in @node stands for one number, or for @width of which this is number @channel. */
static FkScalar get_scalar (FkContext *context, const FkNode *node, guint width, guint channel)
{
  FkScalar scalar = { 0 };

  if (!fk_node_find_lives (node, NULL)) {
    fk_node_evaluate (node, &scalar.value, NULL);
    return scalar;
  }

  LiveScalar *live = fk_graph_alloc (context->graph, sizeof *live);
  *live = (LiveScalar){ node, context->controls.lives, context->params, width, channel };
  fk_context_bind (context, node, width);
  scalar.lower = lower_live;
  scalar.data = live;
  if (context->params)
    fk_node_evaluate_live (node, get_present_value, live, &scalar.value, NULL);
  return scalar;
}

const FkScalar *fk_arg_get_numbers (FkContext *context, const FkArg *arg)
{
  FkScalar *numbers = fk_graph_alloc (context->graph, arg->leaves->len * sizeof *numbers);
  for (guint i = 0; i < arg->leaves->len; i++)
    numbers[i] = get_scalar (context, arg->leaves->pdata[i], 1, 0);
  return numbers;
}

const FkScalar *fk_arg_get_channels (
    FkContext *context, const FkArg *arg, guint channels, GError **error)
{
  guint count = arg->leaves->len;

  if (count != 1 && count != channels) {
    g_autofree char *hint = count == 2 ? g_strdup (" (a fraction is written 0.5)")
        : count <= 4 ? g_strdup_printf (" (cvt:float%u before it gives %u channels)", count, count)
                     : g_strdup ("");
    if (channels == 1)
      return fk_refuse (
          error, "%u values, but the number of channels is 1; give 1 value%s", count, hint);
    return fk_refuse (error, "%u values for %u channels; give 1 value for all, or %u%s", count,
        channels, channels, hint);
  }

  FkScalar *numbers = fk_graph_alloc (context->graph, 4 * sizeof *numbers);
  for (guint c = 0; c < channels; c++)
    numbers[c] = count == 1 ? get_scalar (context, arg->leaves->pdata[0], channels, c)
                            : get_scalar (context, arg->leaves->pdata[c], 1, 0);
  return numbers;
}

FkStage *fk_arg_prepare (const FkArg *arg, FkStage *stage)
{
  if (stage->picture.space == FK_SPACE_MOSAIC && arg && arg->leaves && arg->leaves->len > 1)
    return fk_stage_to_colour (stage);
  return fk_stage_to_channels (stage);
}

gboolean fk_call_get_border (FkContext *context, const FkCall *call, FkBorderKind kind,
    FkStage **stage, FkBorder *border, GError **error)
{
  const FkArg *fill = fk_call_get (call, "fill");
  guint colours = MIN ((*stage)->picture.channels, 3);
  gboolean has_alpha = fill->leaves->len == 4 && colours == 3;

  if (fill->is_given && kind != FK_BORDER_CONSTANT) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "border=%s has no fill; remove \"fill\", or write border=constant", fk_border_names[kind]);
  }
  const FkScalar *numbers = fk_arg_get_channels (context, fill, colours + has_alpha, error);
  if (!numbers)
    return FALSE;

  *border = (FkBorder){ kind };
  for (guint c = 0; c < 4; c++)
    border->fill[c] = numbers[c];
  if (!has_alpha) {
    border->fill[FK_ALPHA] = (FkScalar){ .value = (*stage)->picture.white };
  } else if (!(*stage)->picture.has_alpha) {
    *stage = fk_stage_with_alpha (*stage);
    (*stage)->picture.made_alpha = TRUE;
  }
  return TRUE;
}
