/* Formulas as stages.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "array/formula.h"

#include "format/type.h"
#include "ops/expression.h"
#include "ops/live.h"

typedef struct {
  FkStage stage;
  const GArray *terms;
  const FkContext *context;
} Formula;

static FkValue lower_term (FkLowering *lowering, const FkContext *context,
    const FkFormulaTerm *term, const FkValue *values, FkPoint point)
{
  const FkValue operands[] = { values[term->operands[0]], values[term->operands[1]],
    values[term->operands[2]] };
  FkBuilder *b = lowering->b;

  switch (term->kind) {
    case FK_TERM_INPUT:
      return fk_stage_sample (lowering, context->mix.stages[term->input], FK_GROUP_MAIN, point)
          .v[0];
    case FK_TERM_LIVE:
      return fk_ir_param (
          b, FK_IR_F32, fk_lives_find_word (context->controls.lives, term->name, 1, 0));
    case FK_TERM_CONSTANT:
      return fk_ir_float (b, term->constant);
    case FK_TERM_CAST:
      return fk_type_round (b, term->type, operands[0]);
    default:
      return fk_function_lower (b, term->name, operands);
  }
}

static FkPixel sample_formula (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Formula *self = (const Formula *) stage;
  g_autofree FkValue *values = g_new0 (FkValue, self->terms->len);

  for (guint i = 0; i < self->terms->len; i++)
    values[i] = lower_term (
        lowering, self->context, &g_array_index (self->terms, FkFormulaTerm, i), values, point);
  return (FkPixel){ { values[self->terms->len - 1] } };
}

static FkStage *apply_formula (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Formula *self = fk_stage_new (context->mix.stages[0], sizeof *self, sample_formula, 0);
  FkWork *work = &self->stage.work;

  self->terms = call->data;
  self->context = context;
  for (guint i = 1; i < context->mix.count; i++) {
    work->slots += context->mix.stages[i]->work.slots;
    work->pixel_bytes = MAX (work->pixel_bytes, context->mix.stages[i]->work.pixel_bytes);
  }
  for (guint i = 0; i < self->terms->len; i++) {
    const FkFormulaTerm *term = &g_array_index (self->terms, FkFormulaTerm, i);
    FkNode node = { .kind = FK_NODE_LIVE, .text = (char *) term->name };
    if (term->kind == FK_TERM_LIVE)
      fk_context_bind (context, &node, 1);
    node.kind = FK_NODE_CALL;
    work->cost += term->kind == FK_TERM_FUNCTION ? fk_expression_get_cost (&node) : 1;
  }
  return &self->stage;
}

FkCall *fk_formula_new_call (GArray *terms)
{
  static const FkOp op = { { "formula" }, .apply = apply_formula,
    .unload = (GDestroyNotify) g_array_unref };
  FkCall *call = g_new (FkCall, 1);

  *call = (FkCall){ .op = &op, .number = 1, .data = g_array_ref (terms) };
  return call;
}
