/* Ops on the bits of each channel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/numbers.h"
#include "ops/table.h"
#include "stage/channels.h"

typedef struct {
  FkChannelFunc *lower; /* On integers. */
  const FkScalar *operands;
} Bits;

/* A constant does not pass through a float, which would lose the low bits of a wide mask. */
static FkValue lower_operand (FkLowering *lowering, const FkScalar *operand)
{
  if (operand->lower)
    return fk_ir_to_int (lowering->b, fk_scalar_lower (lowering, operand));
  return fk_ir_int (lowering->b, (gint32) (guint32) (gint64) nearbyint (operand->value));
}

static void lower_bits (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Bits *self = map->data;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue operand = lower_operand (lowering, &self->operands[c]);
    pixel->v[c] = fk_ir_to_float (b, self->lower (b, fk_ir_to_int (b, pixel->v[c]), operand));
  }
}

static FkStage *apply_bits (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Bits *self = fk_graph_alloc (context->graph, sizeof *self);

  source = fk_arg_prepare (&call->args[0], source);
  guint channels = source->picture.channels;
  self->lower = call->op->lower;
  self->operands = fk_arg_get_channels (context, &call->args[0], channels, error);
  return self->operands ? fk_stage_recolour (source, lower_bits, self, 3 * channels) : NULL;
}

static FkValue shift_left (FkBuilder *b, FkValue v, FkValue count)
{
  return fk_ir_shl (b, v, fk_ir_iclamp (b, count, 0, 31));
}

static FkValue shift_right (FkBuilder *b, FkValue v, FkValue count)
{
  return fk_ir_sar (b, v, fk_ir_iclamp (b, count, 0, 31));
}

static const FkParam mask[] = { { "value", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST,
                                    .least = G_MININT32, .most = G_MAXUINT32 },
  { NULL } };
static const FkParam shift[] = {
  { "value", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST, .most = 31 }, { NULL }
};

const FkOp fk_bit_ops[] = {
  { { "and", "Keep the bits of a mask, after rounding to a 32-bit integer", "and:192" }, mask, NULL,
      apply_bits, fk_ir_and, .effects = FK_EFFECT_PER_SAMPLE },
  { { "or", "Set the bits of a mask", "or:(128,0,64)" }, mask, NULL, apply_bits, fk_ir_or,
      .effects = FK_EFFECT_PER_SAMPLE },
  { { "xor", "Flip the bits of a mask", "xor:128" }, mask, NULL, apply_bits, fk_ir_xor,
      .effects = FK_EFFECT_PER_SAMPLE },
  { { "shl", "Shift bits to the left", "and:63|shl:2" }, shift, NULL, apply_bits, shift_left,
      .effects = FK_EFFECT_PER_SAMPLE },
  { { "shr", "Shift bits to the right, keeping the sign", "shr:1" }, shift, NULL, apply_bits,
      shift_right, .effects = FK_EFFECT_PER_SAMPLE },
  { { NULL } },
};
