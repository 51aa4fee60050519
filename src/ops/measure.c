/* The measure op, which reports the mean of an expression and passes its source on.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/measure.h"

#include "chain/print.h"
#include "ops/expr.h"
#include "ops/expression.h"
#include "ops/table.h"
#include "stage/reduce.h"
#include "stage/scratch.h"

static const char *get_name (const FkCall *call)
{
  return fk_call_get (call, "name")->text;
}

static gboolean check_measure (const FkCall *call, FkTraits *traits, GError **error)
{
  const char *name = get_name (call);

  if (!fk_text_is_plain (name) || !g_ascii_isalpha (name[0])) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "\"%s\" cannot name a measure; write measure:NAME,EXPRESSION, with a letter and then "
        "letters, digits, - and _ in the name",
        name);
  }
  for (const FkCall *other = call->earlier; other; other = other->earlier) {
    if (other->op == call->op && g_str_equal (get_name (other), name)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "an earlier measure is also named \"%s\"; give each a name of its own", name);
    }
  }
  if (fk_call_get (call, "expression")->leaves->len > 1) {
    return fk_fail (
        error, FK_ERROR_ARGUMENT, "a measure is one number; write a measure for each expression");
  }
  traits->measures = TRUE;
  return fk_expr_check (call, traits, error);
}

/* The term is the mean of the colours, which are one value if the expression is the same in all. */
static void lower_term (FkLowering *lowering, gconstpointer data, FkPoint point, FkValue *terms)
{
  FkStage *stage = (FkStage *) data;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, stage, FK_GROUP_MAIN, point);
  guint colours = MIN (stage->picture.channels, 3);
  gboolean are_equal = TRUE;

  terms[0] = pixel.v[0];
  for (guint c = 1; c < colours; c++) {
    are_equal &= pixel.v[c] == pixel.v[0];
    terms[0] = fk_ir_add (b, terms[0], pixel.v[c]);
  }
  terms[0] = are_equal ? pixel.v[0] : fk_ir_div (b, terms[0], fk_ir_float (b, colours));
}

/* An op is applied again when a guess was wrong, and for a tap that needs a copy of its own.
 * Returns: (nullable): the entry to fill, or NULL for such a copy */
static FkMeasure *find_entry (FkContext *context, const FkCall *call, gint input)
{
  FkMeasure **link = &context->controls.measures;

  while (*link && ((*link)->call != call || (*link)->input != input))
    link = &(*link)->next;
  if (*link)
    return (*link)->output_buffer == context->output_buffer ? *link : NULL;
  *link = fk_graph_alloc (context->graph, sizeof **link);
  **link = (FkMeasure){ call, get_name (call), input, context->output_buffer };
  return *link;
}

static FkStage *apply_measure (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  gboolean precedes_mix = context->mix.count == 0 && context->mix.numbers;
  FkMeasure *measure = find_entry (
      context, call, precedes_mix ? (gint) context->mix.numbers[context->input_buffer] : -1);
  if (!measure)
    return source;

  /* The state has the picture anyway, so the later ops read it there. */
  const FkNode *node = fk_call_get (call, "expression")->leaves->pdata[0];
  gboolean is_in_state = source->picture.space == FK_SPACE_CHANNELS &&
      fk_expression_count (node, "last") > 0 && fk_expression_count (node, "prev") == 0;
  source = is_in_state ? source : fk_stage_share_twice (source);
  FkStage *stage = fk_expr_apply (context, call, source, error);
  if (!stage)
    return NULL;

  const FkReduction reduction = { stage, stage->picture.items, stage->work.cost, stage->work.slots,
    lower_term, stage, 1, { 1 << FK_STATISTIC_MEAN } };
  measure->has_valid_count = stage->picture.has_valid_count;
  measure->results = fk_reduce (&reduction);
  measure->results->role = FK_BUFFER_MEASURE;
  return is_in_state ? fk_expr_get_last (stage) : source;
}

const FkOp fk_measure_ops[] = {
  { { "measure", "Report the mean of an expression as a meta, and leave the picture as it is",
        "measure:motion,abs(v-last)" },
      FK_PARAMS ({ "name", FK_PARAM_WORD, FK_PARAM_REQUIRED | FK_PARAM_LITERAL },
          { "expression", FK_PARAM_EXPRESSIONS, .fallback = "v", .form = "expression" }),
      check_measure, apply_measure, .effects = FK_EFFECTS_OF_MOVE | FK_EFFECT_PATCHES },
  { { NULL } },
};
