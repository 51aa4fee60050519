/* Applies a chain's ops to an input, and holds the result against what the caller wishes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/apply.h"

#include "ops/live.h"

/* How often the size of a free `resize` is corrected for what the ops after it do. */
#define MAX_CORRECTIONS 3

static const FkSchedule any_schedule;
static const char *const layout_names[] = { "video", "a chw tensor", "an hwc tensor" };

static gboolean fail (GError **error, FkError code, const char *format, ...) G_GNUC_PRINTF (3, 4);

static gboolean fail (GError **error, FkError code, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (FK_ERROR, (gint) code, format, args));
  va_end (args);
  return FALSE;
}

static gboolean check_limits (const FkShape *shape, const char *role, GError **error)
{
  gboolean is_tensor = shape->layout != FK_LAYOUT_VIDEO;

  if (shape->width > FK_MAX_SIDE || shape->height > FK_MAX_SIDE) {
    return fail (error, FK_ERROR_LIMIT,
        "the %s is %ux%u, past the limit of %d for a side; make it smaller", role, shape->width,
        shape->height, FK_MAX_SIDE);
  }
  if (is_tensor && (shape->items > FK_MAX_ITEMS || shape->channels > FK_MAX_TENSOR_CHANNELS)) {
    return fail (error, FK_ERROR_LIMIT,
        "the %s has %u items of %u channels, past the limit of %d for "
        "either; check its dimensions",
        role, shape->items, shape->channels, FK_MAX_ITEMS);
  }
  if (fk_shape_get_bytes (shape) > FK_MAX_BUFFER_BYTES) {
    return fail (error, FK_ERROR_LIMIT,
        "the %s has %" G_GSIZE_FORMAT " bytes, past the limit of 4 GiB "
        "for a buffer; make it smaller",
        role, fk_shape_get_bytes (shape));
  }
  return TRUE;
}

static gboolean check_input (const FkChain *chain, const FkShape *shape, GError **error)
{
  FkLayout layout = fk_chain_get_input_layout (chain, 0);
  gboolean is_tensor = shape->layout != FK_LAYOUT_VIDEO;
  const FkRect *window = &shape->window;

  if (shape->layout > FK_LAYOUT_HWC || shape->width == 0 || shape->height == 0 ||
      (is_tensor ? shape->channels == 0 || shape->items == 0 || shape->type > FK_TYPE_FLOAT
                 : !shape->format))
    return fail (error, FK_ERROR_SHAPE,
        "the input's shape is incomplete; give its format or type, and a size of at least 1x1");
  if (shape->layout != layout) {
    return fail (error, FK_ERROR_SHAPE,
        "the chain reads %s, but the input is %s; start the chain with %s", layout_names[layout],
        layout_names[shape->layout],
        !is_tensor                           ? "a plain \"read\""
            : shape->layout == FK_LAYOUT_CHW ? "read:chw"
                                             : "read:hwc");
  }
  if ((window->width == 0) != (window->height == 0) ||
      (guint64) window->x + window->width > shape->width ||
      (guint64) window->y + window->height > shape->height) {
    return fail (error, FK_ERROR_SHAPE,
        "the input's window of %ux%u at %u,%u is empty or outside its "
        "frame of %ux%u; correct the crop that it comes with",
        window->width, window->height, window->x, window->y, shape->width, shape->height);
  }
  return check_limits (shape, "input", error);
}

void fk_context_free (FkContext *context)
{
  fk_graph_free (context->graph);
  g_ptr_array_unref (context->warnings);
  g_array_unref (context->lives);
  g_free (context);
}

static FkStage *apply_call (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  if (source && source->picture.layers > 1 && !call->op->takes_layers) {
    return fk_refuse (error,
        "the tensor has %d channels, and with more than 4 only geometry and then \"argmax\" can "
        "follow; add that, or check the layout that \"read\" names",
        source->picture.layers);
  }
  FkStage *stage = call->op->apply (context, call, source, error);
  if (!stage || fk_lives_count_words (context->lives) <= FK_MAX_VALUES)
    return stage;
  fail (error, FK_ERROR_LIMIT,
      "the chain is past the limit of %d live numbers, where one for each channel counts so often; "
      "make some constant",
      FK_MAX_VALUES - FK_FIRST_LIVE_WORD);
  return NULL;
}

static FkContext *apply_calls (
    const FkChain *chain, const FkContext *start, const FkSchedule *schedule, GError **error)
{
  g_autoptr (FkContext) context = g_memdup2 (start, sizeof *start);
  FkStage *stage = NULL;

  context->graph = fk_graph_new (schedule);
  context->lives = g_array_new (FALSE, FALSE, sizeof (FkLive));
  context->warnings = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < chain->calls->len; i++) {
    const FkCall *call = chain->calls->pdata[i];
    stage = apply_call (context, call, stage, error);
    if (!stage) {
      g_autofree char *place = fk_call_describe (call);
      g_prefix_error (error, "%s: ", place);
      return NULL;
    }
  }
  return g_steal_pointer (&context);
}

static gboolean has_wished_size (const FkContext *context)
{
  const FkShape *wish = context->wish, *shape = &context->result.shape;
  return (!wish->width || wish->width == shape->width) &&
      (!wish->height || wish->height == shape->height);
}

/* Ops after the free one may pad its result or swap its sides, so the size that it needs is found
 * by trying. Returns: NULL if none is */
static FkContext *search_free_size (
    const FkChain *chain, FkContext start, const FkSchedule *schedule, guint swaps)
{
  const gint32 wished[] = { (gint32) start.wish->width, (gint32) start.wish->height };

  for (guint axis = 0; axis < 2; axis++)
    start.free_size[axis ^ swaps] = wished[axis];
  for (guint round = 0; round < MAX_CORRECTIONS; round++) {
    g_autoptr (FkContext) context = apply_calls (chain, &start, schedule, NULL);
    if (!context || has_wished_size (context))
      return g_steal_pointer (&context);

    const gint32 got[] = { (gint32) context->result.shape.width,
      (gint32) context->result.shape.height };
    for (guint axis = 0; axis < 2; axis++)
      if (wished[axis])
        start.free_size[axis ^ swaps] =
            MAX (start.free_size[axis ^ swaps] + wished[axis] - got[axis], 1);
  }
  return NULL;
}

static gboolean meet_wish (const FkChain *chain, FkContext *context, GError **error)
{
  const FkShape *wish = context->wish;
  FkShape *shape = &context->result.shape;

  if (!has_wished_size (context)) {
    return fail (error, FK_ERROR_SHAPE,
        "the chain gives %ux%u, but the output is to be %ux%u; add "
        "\"resize\" at the chain's end, before any \"write\"",
        shape->width, shape->height, wish->width ? wish->width : shape->width,
        wish->height ? wish->height : shape->height);
  }
  if (wish->layout != FK_LAYOUT_VIDEO && wish->layout != shape->layout) {
    return fail (error, FK_ERROR_SHAPE,
        "the chain writes %s, but the output is to be %s; end the chain with %s",
        layout_names[shape->layout], layout_names[wish->layout],
        wish->layout == FK_LAYOUT_CHW ? "write:chw" : "write:hwc");
  }
  if (wish->format && !shape->format) {
    return fail (error, FK_ERROR_SHAPE,
        "the chain writes a tensor, but the output is to be video; end "
        "the chain with a plain \"write\"");
  }
  if (wish->par_n && wish->par_d && shape->format) {
    if (chain->traits.sizing == FK_SIZING_SAME &&
        (guint64) wish->par_n * shape->par_d != (guint64) wish->par_d * shape->par_n) {
      return fail (error, FK_ERROR_SHAPE,
          "the pixel aspect ratio is %u/%u, but the output's is to be "
          "%u/%u; add \"resize\" to the chain",
          shape->par_n, shape->par_d, wish->par_n, wish->par_d);
    }
    shape->par_n = wish->par_n;
    shape->par_d = wish->par_d;
  }
  return check_limits (shape, "output", error);
}

FkContext *fk_chain_apply (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *wishes, guint n_outputs, const FkSchedule *schedule, GError **error)
{
  static const FkShape no_wish;

  if (n_inputs != 1 || n_outputs != 1) {
    fail (error, FK_ERROR_SHAPE,
        "the chain has 1 input and 1 output, not %u and %u; give one of each", n_inputs, n_outputs);
    return NULL;
  }
  FkContext start = {
    .input = inputs, .wish = wishes ? wishes : &no_wish, .output_buffer = n_inputs
  };
  const FkShape wished_size = {
    .layout = FK_LAYOUT_CHW, .width = start.wish->width, .height = start.wish->height
  };
  if (!check_input (chain, inputs, error) || !check_limits (&wished_size, "output", error))
    return NULL;

  g_autoptr (FkContext) context = NULL;
  for (guint swaps = 0; chain->traits.sizing == FK_SIZING_FREE && swaps < 2 && !context; swaps++)
    context = search_free_size (chain, start, schedule, swaps);
  if (!context) {
    start.free_size[0] = (gint32) start.wish->width;
    start.free_size[1] = (gint32) start.wish->height;
    context = apply_calls (chain, &start, schedule, error);
  }
  return context && meet_wish (chain, context, error) ? g_steal_pointer (&context) : NULL;
}

gboolean fk_chain_reapply (
    const FkChain *chain, const FkContext *context, const FkParams *params, FkResult *result)
{
  FkContext start = *context;
  start.params = params;

  g_autoptr (FkContext) again = apply_calls (chain, &start, &any_schedule, NULL);
  if (again)
    *result = again->result;
  return again != NULL;
}

gboolean fk_chain_query (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *wishes, FkResult *results, guint n_outputs, GError **error)
{

  g_return_val_if_fail (chain && inputs && results, FALSE);

  g_autoptr (FkContext) context =
      fk_chain_apply (chain, inputs, n_inputs, wishes, n_outputs, &any_schedule, error);
  if (context)
    results[0] = context->result;
  return context != NULL;
}

gboolean fk_chain_fit_params (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkParams *params, GError **error)
{
  g_return_val_if_fail (chain && inputs && params, FALSE);

  guint32 words[FK_MAX_VALUES];
  g_autoptr (FkContext) context =
      fk_chain_apply (chain, inputs, n_inputs, NULL, 1, &any_schedule, error);
  return context && fk_lives_fill (context->lives, params, words, error);
}
