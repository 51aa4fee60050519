/* Ops that work on each channel by itself.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/integers.h"
#include "ir/math.h"
#include "ops/loaded.h"
#include "ops/numbers.h"
#include "ops/operand.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/demosaic.h"

/* An op's second operand is white unless it has a parameter for that. */
typedef struct {
  FkChannelFunc *lower;
  const FkScalar *operands[2];
  guint count; /* Each has a number for so many channels, or for each site of a mosaic. */
} Arithmetic;

static FkValue get_operand (
    FkLowering *lowering, const FkMap *map, guint which, guint c, FkPoint point)
{
  const Arithmetic *self = map->data;
  const FkScalar *operands = self->operands[which];
  FkValue by_site[FK_N_SITES];

  if (!operands)
    return fk_ir_float (lowering->b, map->stage.picture.white);
  if (self->count == map->stage.picture.channels)
    return fk_scalar_lower (lowering, &operands[c]);
  for (guint i = 0; i < FK_N_SITES; i++)
    by_site[i] = fk_scalar_lower (lowering, &operands[i]);
  return fk_mosaic_choose (lowering->b, &map->stage.picture, point, by_site);
}

static void lower_each (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Arithmetic *self = map->data;
  for (guint c = 0; c < map->stage.picture.channels; c++)
    pixel->v[c] = self->lower (lowering->b, pixel->v[c], get_operand (lowering, map, 0, c, point));
}

static void lower_clamp (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue raised = fk_ir_max (lowering->b, pixel->v[c], get_operand (lowering, map, 0, c, point));
    pixel->v[c] = fk_ir_min (lowering->b, raised, get_operand (lowering, map, 1, c, point));
  }
}

static void lower_threshold (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkValue zero = fk_ir_float (lowering->b, 0);
  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue is_above =
        fk_ir_lt (lowering->b, get_operand (lowering, map, 0, c, point), pixel->v[c]);
    pixel->v[c] =
        fk_ir_select (lowering->b, is_above, get_operand (lowering, map, 1, c, point), zero);
  }
}

/* Returns: whether @call has a number for each colour of a mosaic that `demosaic` is still to get
 */
static gboolean works_by_site (const FkContext *context, const FkCall *call)
{
  const FkFormat *format = context->input->format;
  gboolean has_several = FALSE;

  for (const FkArg *arg = call->args; arg < call->args + call->n_args; arg++)
    has_several |= arg->leaves && (arg->leaves->len > 1 || arg->is_live);
  return has_several && format && fk_format_get_model (format) == FK_MODEL_BAYER &&
      fk_call_leads_to (call, "demosaic");
}

/* Three numbers serve both greens with one. A picture in colour takes the first green of four. */
static const FkScalar *read_sites (
    FkContext *context, const FkArg *arg, guint count, GError **error)
{
  static const guint8 places[2][2][FK_N_SITES] = { { { 0, 1, 2 }, { 0, 1, 3 } },
    { { 0, 1, 1, 2 }, { 0, 1, 2, 3 } } };
  guint given = arg->leaves->len;

  if (given == 2 || given > FK_N_SITES) {
    return fk_refuse (error,
        "%u values for a mosaic; give 1 for all, 3 for red, green and blue, or 4 for red, green "
        "beside red, green beside blue, and blue",
        given);
  }
  const FkScalar *numbers = fk_arg_get_channels (context, arg, MAX (given, 3), error);
  FkScalar *sites = fk_graph_alloc (context->graph, FK_N_SITES * sizeof *sites);
  for (guint i = 0; i < count; i++)
    sites[i] = numbers[places[count == FK_N_SITES][given == FK_N_SITES][i]];
  return sites;
}

static FkStage *apply_with (
    FkContext *context, const FkCall *call, FkStage *source, FkMapFunc *func, GError **error)
{
  Arithmetic *self = fk_graph_alloc (context->graph, sizeof *self);
  gboolean is_by_site = works_by_site (context, call);
  gboolean keeps_mosaic = is_by_site && source->picture.space == FK_SPACE_MOSAIC;

  self->lower = call->op->lower;
  source = fk_arg_prepare (NULL, source);
  for (guint i = 0; !keeps_mosaic && i < call->n_args; i++)
    source = fk_arg_prepare (&call->args[i], source);
  self->count = keeps_mosaic ? FK_N_SITES : source->picture.channels;
  for (const FkArg *arg = call->args; arg < call->args + call->n_args; arg++) {
    const FkScalar **operand = &self->operands[arg - call->args];
    if (!arg->leaves)
      continue;
    *operand = is_by_site ? read_sites (context, arg, self->count, error)
                          : fk_arg_get_channels (context, arg, self->count, error);
    if (!*operand)
      return NULL;
  }

  FkStage *stage =
      fk_stage_recolour (source, func, self, MAX (call->op->cost, 1) * source->picture.channels);
  for (FkAxis axis = 0; keeps_mosaic && axis < 2; axis++)
    stage->work.period[axis] = fk_lcm (stage->work.period[axis], 2);
  return stage;
}

static FkStage *apply_each (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  return call->data ? fk_apply_file_operand (context, call, source, error)
                    : apply_with (context, call, source, lower_each, error);
}

static const Arithmetic *get_arithmetic (const FkStage *stage)
{
  return ((const FkMap *) stage)->data;
}

/* Keeps count of constant factors, so that later ops can tell what scale the numbers are on. */
static FkStage *apply_factor (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkStage *stage = apply_each (context, call, source, error);
  const FkScalar *factors = stage && !call->data ? get_arithmetic (stage)->operands[0] : NULL;
  double largest = 0;

  for (guint c = 0; factors && c < MIN (get_arithmetic (stage)->count, 3); c++) {
    double factor = factors[c].lower ? 1 : fabs (factors[c].value);
    largest = MAX (largest, call->op->lower == fk_ir_div ? 1 / factor : factor);
  }
  if (factors)
    stage->picture.values.gain *= largest;
  return stage;
}

static FkStage *apply_clamp (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkStage *stage = apply_with (context, call, source, lower_clamp, error);

  for (guint c = 0; stage && c < get_arithmetic (stage)->count; c++) {
    const FkScalar *const *bounds = get_arithmetic (stage)->operands;
    FkScalar high = bounds[1] ? bounds[1][c] : (FkScalar){ .value = stage->picture.white };
    if (!bounds[0][c].lower && !high.lower && bounds[0][c].value > high.value)
      return fk_refuse (error, "\"lo\" is above \"hi\"; give the lower bound first");
  }
  return stage;
}

static FkStage *apply_threshold (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  return apply_with (context, call, source, lower_threshold, error);
}

static FkValue lower_absdiff (FkBuilder *b, FkValue v, FkValue operand)
{
  return fk_ir_abs (b, fk_ir_sub (b, v, operand));
}

static FkValue lower_sqr (FkBuilder *b, FkValue v, FkValue white)
{
  return fk_ir_mul (b, v, v);
}

static FkValue lower_invert (FkBuilder *b, FkValue v, FkValue white)
{
  return fk_ir_sub (b, white, v);
}

#define DEFINE_UNARY(name)                                             \
  static FkValue lower_##name (FkBuilder *b, FkValue v, FkValue white) \
  {                                                                    \
    return fk_ir_##name (b, v);                                        \
  }
DEFINE_UNARY (abs)
DEFINE_UNARY (sqrt)
DEFINE_UNARY (log)
DEFINE_UNARY (exp)
DEFINE_UNARY (floor)
DEFINE_UNARY (round)

static const FkParam operand[] = {
  { "value", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST | FK_PARAM_OR_FILE }, { NULL }
};

#define WITH_OPERAND(apply, lower, cost) operand, NULL, apply, lower, cost, fk_load_image, fk_unload

const FkOp fk_arithmetic_ops[] = {
  { { "add", "Add a value", "add:(40,0,-40)" }, WITH_OPERAND (apply_each, fk_ir_add, 1),
      .effects = FK_EFFECTS_OF_SCALING },
  { { "sub", "Subtract a value", "sub:60" }, WITH_OPERAND (apply_each, fk_ir_sub, 1),
      .effects = FK_EFFECTS_OF_SCALING },
  { { "mul", "Multiply by a value", "read:uchar4|cvt:float4|mul:2|write" },
      WITH_OPERAND (apply_factor, fk_ir_mul, 1), .effects = FK_EFFECTS_OF_SCALING },
  { { "div", "Divide by a value", "div:1.5" }, WITH_OPERAND (apply_factor, fk_ir_div, 4),
      .effects = FK_EFFECTS_OF_SCALING },
  { { "min", "Take a value where that is lower", "min:128" },
      WITH_OPERAND (apply_each, fk_ir_min, 1), .effects = FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE },
  { { "max", "Take a value where that is higher", "max:128" },
      WITH_OPERAND (apply_each, fk_ir_max, 1), .effects = FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE },
  { { "absdiff", "Take the distance from a value", "absdiff:128" },
      WITH_OPERAND (apply_each, lower_absdiff, 1), .effects = FK_EFFECT_PER_SAMPLE },
  { { "pow", "Raise to a power", "div:255|pow:2.2|mul:255" },
      WITH_OPERAND (apply_each, fk_ir_pow, 70), .effects = FK_EFFECTS_OF_CURVE },
  { { "abs", "Drop the sign", "sub:128|abs" }, NULL, NULL, apply_each, lower_abs,
      .effects = FK_EFFECT_PER_SAMPLE },
  { { "sqr", "Square", "sqr|div:255" }, NULL, NULL, apply_each, lower_sqr,
      .effects = FK_EFFECTS_OF_CURVE },
  { { "sqrt", "Take the square root", "sqrt|mul:16" }, NULL, NULL, apply_each, lower_sqrt, 4,
      .effects = FK_EFFECTS_OF_CURVE },
  { { "log", "Take the natural logarithm", "add:1|log|mul:46" }, NULL, NULL, apply_each, lower_log,
      30, .effects = FK_EFFECTS_OF_CURVE },
  { { "exp", "Raise e to the value", "div:46|exp" }, NULL, NULL, apply_each, lower_exp, 25,
      .effects = FK_EFFECTS_OF_CURVE },
  { { "floor", "Round down", "div:64|floor|mul:85" }, NULL, NULL, apply_each, lower_floor,
      .effects = FK_EFFECT_PER_SAMPLE },
  { { "round", "Round to nearest, ties to even", "div:64|round|mul:64" }, NULL, NULL, apply_each,
      lower_round, .effects = FK_EFFECT_PER_SAMPLE },
  { { "invert", "Subtract from white", "invert" }, NULL, NULL, apply_each, lower_invert,
      .effects = FK_EFFECTS_OF_CURVE | FK_EFFECT_STABLE },
  { { "clamp", "Limit to a range, by default from 0 to white", "clamp:64,192" },
      FK_PARAMS ({ "lo", FK_PARAM_NUMBERS, .fallback = "0" }, { "hi", FK_PARAM_NUMBERS }),
      .apply = apply_clamp, .cost = 2, .effects = FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE },
  { { "threshold", "Give max (by default white) above t, and else 0", "threshold:128" },
      FK_PARAMS ({ "t", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED }, { "max", FK_PARAM_NUMBERS }),
      .apply = apply_threshold, .cost = 2, .effects = FK_EFFECT_PER_SAMPLE },
  { { NULL } },
};
