/* Follows the errors of an op's curves to the output.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/precision.h"

#include "ops/outcome.h"

/* These only move samples, or pick among them. */
static const char *const moving_ops[] = { "crop", "flip", "transpose", "swizzle", "tap", NULL };

/* These take averages, whose weights add up to about one, or shift values. */
static const char *const averaging_ops[] = { "resize", "letterbox", "pad", "rotate", "warp",
  "undistort", "fisheye", "deinterlace", "blur", "box", "median", "erode", "dilate", "pixelate",
  "redact", "overlay", "gray", "invert", "min", "max", "clamp", "rois", "crops", "tiles", "history",
  "write", NULL };

/* These change each channel by itself. */
static const char *const per_channel_ops[] = { "add", "sub", "mul", "div", "min", "max", "absdiff",
  "pow", "abs", "sqr", "sqrt", "log", "exp", "floor", "round", "invert", "clamp", "threshold",
  "normalize", "gamma", "window", "and", "or", "xor", "shl", "shr", "cvt", NULL };

static const char *const resizing_ops[] = { "resize", "letterbox", "rois", "crops", NULL };
/* These change the unit of a tensor's numbers, and that of their errors with it. */
static const char *const scaling_ops[] = { "normalize", "mul", "div", "add", "sub", NULL };

/* These multiply an error by about as much as they do a picture's contrast, which is a few times.
 */
static const char *const mild_ops[] = { "sharpen", "balance", NULL };

static gboolean is_among (const FkCall *call, const char *const *names)
{
  return g_strv_contains (names, call->op->description.name);
}

gboolean fk_call_may_amplify (const FkCall *call)
{
  return !is_among (call, moving_ops) && !is_among (call, averaging_ops);
}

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
    if (!is_among (call, moving_ops) && !is_among (call, per_channel_ops))
      return FALSE;
  }
  return FALSE;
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
  while (last && (is_among (last, mild_ops) || !fk_call_may_amplify (last)))
    last = last->previous;
  return call == context->goal.last_resampled ||
      (call == last && fk_context_expects (context, FK_OUTCOME_EIGHT_BITS));
}

const FkCall *fk_call_find_resampled (const FkCall *write)
{
  gboolean is_resized = FALSE;
  const FkCall *call = write;

  for (; call && (!fk_call_may_amplify (call) || is_among (call, scaling_ops));
       call = call->previous)
    is_resized |= is_among (call, resizing_ops);
  return is_resized ? call : NULL;
}

FkPrecision fk_call_choose_tone_precision (FkContext *context, const FkCall *call)
{
  FkPrecision precision = fk_call_choose_precision (context, call);
  gboolean is_resampled = call == context->goal.last_resampled && !rounds_to_bytes (call);

  return is_resampled ? FK_PRECISION_ROUGH : precision;
}

FkPrecision fk_call_choose_filter_precision (FkContext *context, const FkCall *call)
{
  context->goal.has_decided_precision = TRUE;
  while (call && call != context->goal.last_amplifier)
    call = call->previous;
  return call == context->goal.last_amplifier && !fk_context_expects (context, FK_OUTCOME_TENSOR) &&
          fk_context_expects (context, FK_OUTCOME_EIGHT_BITS)
      ? FK_PRECISION_ROUGH
      : FK_PRECISION_FINE;
}

FkPrecision fk_call_choose_weight_precision (FkContext *context, const FkCall *call)
{
  const FkFormat *format = context->input->format;
  return format && fk_format_get_depth (format) <= 8
      ? fk_call_choose_filter_precision (context, call)
      : FK_PRECISION_FINE;
}
