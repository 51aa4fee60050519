/* Follows the errors of an op's curves to the output.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/precision.h"

#include "ops/outcome.h"

static gboolean rounds_to_bytes (const FkCall *call)
{
  const FkArg *arg =
      fk_call_is (call, "read") || fk_call_is (call, "cvt") ? fk_call_get (call, "type") : NULL;
  return arg && arg->is_given && arg->type == FK_TYPE_UCHAR;
}

gboolean fk_call_works_on_bytes (const FkContext *context, const FkCall *call)
{
  const FkShape *input = context->input;

  for (call = call->previous; call; call = call->previous) {
    if (rounds_to_bytes (call))
      return TRUE;
    if (fk_call_is (call, "read") && input->format)
      return input->format->model != FK_MODEL_YUV && fk_format_get_depth (input->format) <= 8;
    if (fk_call_is (call, "read"))
      return fk_type_get_bytes (input->type) == 1;
    if (!fk_call_has_any (call, FK_EFFECT_PER_SAMPLE))
      return FALSE;
  }
  return FALSE;
}

gboolean fk_call_always_works_on_bytes (const FkContext *context, const FkCall *call)
{
  for (const FkCall *other = call->previous; other->previous; other = other->previous)
    if (!fk_call_has_any (other, FK_EFFECT_PER_SAMPLE))
      return rounds_to_bytes (call->previous);
  return fk_call_works_on_bytes (context, call);
}

/* A `read` that rounds amplifies the errors of the conversion in it. */
static gboolean may_be_rough (FkContext *context, const FkCall *call)
{
  context->goal.has_decided_precision = TRUE;
  return call == context->goal.last_amplifier && !rounds_to_bytes (call) &&
      fk_context_expects (context, FK_OUTCOME_EIGHT_BITS);
}

FkPrecision fk_call_choose_precision (FkContext *context, const FkCall *call)
{
  gboolean is_rough = may_be_rough (context, call) && !fk_call_works_on_bytes (context, call);
  return is_rough ? FK_PRECISION_ROUGH : FK_PRECISION_FINE;
}

gboolean fk_call_may_lose_a_hundredth (FkContext *context, const FkCall *call)
{
  const FkCall *last = context->goal.last_amplifier;

  context->goal.has_decided_precision = TRUE;
  while (last && fk_call_has_any (last, FK_EFFECT_STABLE | FK_EFFECT_MILD))
    last = last->previous;
  return call == context->goal.last_resampled ||
      (call == last && fk_context_expects (context, FK_OUTCOME_EIGHT_BITS));
}

gboolean fk_call_may_lose_a_tenth (FkContext *context, const FkCall *call)
{
  return may_be_rough (context, call) || call == context->goal.last_resampled;
}

const FkCall *fk_call_find_resampled (const FkCall *write)
{
  gboolean is_resized = FALSE;
  const FkCall *call = write;

  for (; call && fk_call_has_any (call, FK_EFFECT_STABLE | FK_EFFECT_SCALES); call = call->previous)
    is_resized |= fk_call_has_any (call, FK_EFFECT_RESIZES);
  return is_resized ? call : NULL;
}

FkPrecision fk_call_choose_tone_precision (FkContext *context, const FkCall *call)
{
  FkPrecision precision = fk_call_choose_precision (context, call);
  gboolean is_resampled = call == context->goal.last_resampled && !rounds_to_bytes (call);

  return is_resampled ? FK_PRECISION_ROUGH : precision;
}

FkPrecision fk_call_choose_gamma_precision (FkContext *context, const FkCall *call)
{
  const FkFormat *format = context->input->format;

  return format && format->model == FK_MODEL_YUV && fk_format_get_depth (format) <= 10 &&
          !fk_call_works_on_bytes (context, call)
      ? fk_call_choose_tone_precision (context, call)
      : fk_call_choose_precision (context, call);
}

FkPrecision fk_call_choose_filter_precision (FkContext *context, const FkCall *call)
{
  context->goal.has_decided_precision = TRUE;
  return call->last_amplifier == context->goal.last_amplifier && !context->goal.dithers &&
          !fk_context_expects (context, FK_OUTCOME_TENSOR) &&
          fk_context_expects (context, FK_OUTCOME_EIGHT_BITS)
      ? FK_PRECISION_ROUGH
      : FK_PRECISION_FINE;
}

static gboolean is_given (const FkCall *call, const char *name)
{
  for (const FkArg *arg = call->args; arg < call->args + call->n_args; arg++)
    if (arg->is_given && g_str_equal (arg->param->name, name))
      return TRUE;
  return FALSE;
}

static gboolean picks_or_blends (const FkCall *call)
{
  return fk_call_is (call, "gray") ||
      (fk_call_has_any (call, FK_EFFECT_KEEPS | FK_EFFECT_BLENDS | FK_EFFECT_RESAMPLES) &&
          fk_call_has_any (call, FK_EFFECT_STABLE) && !fk_call_has_any (call, FK_EFFECT_PATCHES));
}

/* One resampling overshoots by less than 0.75 of white, and so may a demosaic. */
FkSampleRange fk_call_find_sample_range (const FkContext *context, const FkCall *call)
{
  const FkFormat *format = context->input->format;
  guint n_overshoots = format && format->model == FK_MODEL_BAYER;

  do {
    if (is_given (call, "fill"))
      return FK_SAMPLES_UNKNOWN;
    call = call->previous;
    n_overshoots += call && fk_call_has_any (call, FK_EFFECT_RESAMPLES);
  } while (call && picks_or_blends (call));
  if (!call || !fk_call_is (call, "read") || fk_call_has_arguments (call) || n_overshoots > 1 ||
      (!format && context->input->type != FK_TYPE_UCHAR))
    return FK_SAMPLES_UNKNOWN;
  return n_overshoots > 0 ? FK_SAMPLES_OVERSHOT : FK_SAMPLES_NOMINAL;
}

static gboolean has_eight_bit_input (const FkContext *context)
{
  const FkFormat *format = context->input->format;
  return format && fk_format_get_depth (format) <= 8;
}

FkPrecision fk_call_choose_weight_precision (FkContext *context, const FkCall *call)
{
  return has_eight_bit_input (context) ? fk_call_choose_filter_precision (context, call)
                                       : FK_PRECISION_FINE;
}

/* The ops after the goal's last resampled one have a resize, which thus lies after @call if it does
 * not lie before. */
static gboolean goes_to_resized_tensor (FkContext *context, const FkCall *call)
{
  context->goal.has_decided_precision = TRUE;
  while (call && call != context->goal.last_resampled && !fk_call_has_any (call, FK_EFFECT_RESIZES))
    call = call->previous;
  return call && call == context->goal.last_resampled;
}

FkPrecision fk_call_choose_warp_precision (FkContext *context, const FkCall *call)
{
  return has_eight_bit_input (context) && goes_to_resized_tensor (context, call)
      ? FK_PRECISION_ROUGH
      : fk_call_choose_weight_precision (context, call);
}
