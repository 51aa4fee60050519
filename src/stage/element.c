/* Chooses the element of a kept stage from the range facts of its samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/element.h"

#include <math.h>

#include "ir/eval.h"
#include "ir/rewrite.h"
#include "plan/costs.h"
#include "stage/sizes.h"

#define EXACT_BITS 24 /* Those of a float's significand. */
#define RANGE_BITS 8  /* Rounding and fixed-point weights leave so many of a bound as they are. */

static FkFacts unite_facts (const FkBuilder *b, const FkPixel *pixel, guint mask)
{
  FkFacts all = { .low = INFINITY, .high = -INFINITY };

  FK_FOR_EACH_PLACE (c, mask)
    fk_facts_include (&all, fk_builder_get_facts (b, pixel->v[c]));
  return all;
}

/* Returns: whether an integer holds each sample with @facts, in units of their grain */
static gboolean are_countable (const FkFacts *facts)
{
  return !facts->may_be_nan && !facts->may_be_minus_zero && facts->grain >= -EXACT_BITS &&
      ldexp (MAX (-facts->low, facts->high), -facts->grain) <= ldexp (1, EXACT_BITS - 1);
}

static FkElement fit_type (FkFacts facts)
{
  double low = floor (ldexp (MIN (facts.low, 0), -facts.grain));
  double span = ldexp (facts.high, -facts.grain) - low;

  if (!are_countable (&facts) || span > G_MAXUINT16)
    return (FkElement){ .bytes = sizeof (float), .facts = facts };
  return (FkElement){ span <= G_MAXUINT8 ? 1 : 2, (gint32) low, facts.grain, .facts = facts };
}

/* Returns: the bytes that @v takes from memory as a LOAD, or no instruction. If it @splits words,
 * as a CPU's emitter does, a field that lies in one or two bytes counts as a load of those. */
static FkInstruction as_load (const FkBuilder *b, FkValue v, gboolean splits)
{
  const FkInstruction *in = fk_builder_get (b, v);
  FkInstruction load = *fk_builder_get (b, in->args[0]);
  guint first = FK_FIELD_SHIFT (in->imm) / 8;
  guint last = (guint) (FK_FIELD_SHIFT (in->imm) + FK_FIELD_BITS (in->imm) - 1) / 8;

  if (in->op == FK_OP_LOAD)
    return *in;
  if (!splits || in->op != FK_OP_FIELD || load.op != FK_OP_LOAD || first / 2 != last / 2)
    return (FkInstruction){ 0 };
  load.imm += (gint32) first;
  load.bytes = (guint8) (last + 1 - first);
  return load;
}

/* Sets @loads to one for each channel.
 * Returns: whether each channel comes from loads of its own, all from the same rows of one plane */
static gboolean is_interleaved (const FkLowering *trial, const FkPixel *pixel, guint mask,
    gboolean splits, FkInstruction loads[4])
{
  const FkBuilder *b = trial->b;
  guint record_slot = trial->record ? FK_SLOT_RECORD : FK_SLOT_TABLES;
  FkValue last = 0;
  FK_FOR_EACH_PLACE (c, mask)
    last = MAX (last, pixel->v[c]);

  g_autofree guint8 *users = g_new0 (guint8, last + 1);
  FK_FOR_EACH_PLACE (c, mask)
    users[pixel->v[c]] |= 1 << c;
  /* A loop's NEXT is not an operand of its result, so it passes on the users of its variable. */
  for (guint round = 0; round < 3; round++) {
    for (FkValue v = last; v > 0; v--) {
      const FkInstruction *in = fk_builder_get (b, v);
      users[v] |= in->op == FK_OP_NEXT ? users[in->args[0]] : 0;
      if (!users[v] || as_load (b, v, splits).op)
        continue;
      for (guint i = 0; i < FK_MAX_OPERANDS; i++)
        users[in->args[i]] |= users[v];
    }
  }

  FkInstruction first = { 0 };
  guint neighbours = 0;
  for (FkValue v = 1; v <= last; v++) {
    FkInstruction load = as_load (b, v, splits);
    if (!load.op || load.slot == FK_SLOT_TABLES || load.slot == record_slot || !users[v])
      continue;
    if (users[v] & (users[v] - 1))
      return FALSE;
    loads[__builtin_ctz (users[v])] = load;
    first = first.op ? first : load;
    if (load.slot == first.slot && load.args[0] == first.args[0])
      neighbours |= users[v];
  }
  return (neighbours & (neighbours - 1)) != 0;
}

static FkElement number_positions (FkElement element, guint mask)
{
  FK_FOR_EACH_PLACE (c, mask)
    element.positions[c] = element.n_positions++;
  return element;
}

FkElement fk_element_for_floats (guint mask)
{
  return number_positions (fit_type ((FkFacts){ -INFINITY, INFINITY, .may_be_nan = TRUE }), mask);
}

/* Gives the channels the positions that @loads have in their pixel, if those tell them apart. */
static void copy_positions (FkElement *element, const FkBuilder *b, guint mask,
    const FkInstruction loads[4], gboolean may_have_spare)
{
  FkElement copied = *element;
  guint taken = 0;

  FK_FOR_EACH_PLACE (c, mask) {
    const FkInstruction *in = &loads[c];
    gint32 step = fk_builder_get_facts (b, in->args[1])->scale;
    guint count = in->op && step > 0 ? (guint) step / in->bytes : 0;
    if (count < MAX (element->n_positions, 1) ||
        count > MIN (element->n_positions + may_have_spare, 4) ||
        (taken && count != copied.n_positions))
      return;
    copied.n_positions = count;
    copied.positions[c] = (guint) (in->imm % step + step) % step / in->bytes % count;
    taken |= 1u << copied.positions[c];
  }
  if (__builtin_popcount (taken) == __builtin_popcount (mask))
    *element = copied;
}

FkElement fk_element_choose (const FkLowering *lowering, FkStage *stage, FkGroup group)
{
  guint mask = fk_picture_get_mask (&stage->picture, group);
  if (lowering->trial_depth >= FK_DEEPEST_TRIAL || stage->work.cost > FK_COSTLIEST_TRIAL)
    return fk_element_for_floats (mask);

  FkSpan spans[FK_N_AXES];
  fk_stage_get_spans (stage, group, spans);
  g_autoptr (FkBuilder) b = fk_builder_new (spans);
  g_autoptr (GHashTable) samples = fk_lowering_new_samples ();
  FkPass pass = { .slots = { lowering->pass->slots[0], lowering->pass->slots[1] },
    .n_slots = lowering->record ? FK_SLOT_RECORD + 1 : FK_SLOT_TABLES + 1 };
  FkLowering trial = { .b = b,
    .pass = &pass,
    .tables = lowering->tables,
    .buffers = lowering->buffers,
    .samples = samples,
    .record = lowering->record,
    .trial_depth = lowering->trial_depth + 1 + stage->work.cost / FK_TRIAL_COST_PER_DEPTH };
  FkPoint point;

  for (FkAxis axis = 0; axis < FK_N_AXES; axis++)
    point.at[axis] = fk_ir_coord (b, axis);
  FkPixel pixel = fk_stage_sample (&trial, stage, group, point);
  FkElement element = number_positions (fit_type (unite_facts (b, &pixel, mask)), mask);
  gboolean is_cpu = !fk_stage_is_for_gpu (stage);
  FkInstruction loads[4] = { 0 };
  /* A resize permutes the channels of whole words faster from a row for each. */
  element.is_interleaved =
      is_interleaved (&trial, &pixel, mask, is_cpu && !stage->work.is_resized_next, loads);
  if (element.is_interleaved)
    copy_positions (&element, b, mask, loads, is_cpu);
  return element;
}

FkValue fk_element_encode (FkBuilder *b, const FkElement *element, FkValue sample)
{
  if (element->bytes == sizeof (float))
    return fk_ir_to_bits (b, sample);

  FkValue whole = fk_ir_mul (b, sample, fk_ir_float (b, ldexp (1, -element->exponent)));
  return fk_ir_to_unsigned (
      b, fk_ir_add (b, whole, fk_ir_float (b, -element->offset)), 8 * element->bytes);
}

/* The bound is rounded up with room to spare, since a trial may add in another order than the code
 * that runs. Returns: the imm of a FROM_BITS that states @facts */
static gint32 state_facts (const FkFacts *facts)
{
  double most = MAX (-facts->low, facts->high);

  if (facts->may_be_nan || !(most > 0 && most < 0x1p127))
    return 0;
  return (gint32) ((fk_as_bits ((float) most) + 0x11000) & 0xffff0000u) | -facts->grain << 8 |
      (facts->low < 0 ? FK_MAY_BE_NEGATIVE : 0) |
      (facts->may_be_minus_zero ? FK_MAY_BE_MINUS_ZERO : 0);
}

FkValue fk_element_state_facts (FkBuilder *b, FkValue number, const FkFacts *facts)
{
  return fk_ir_op (b, FK_OP_FROM_BITS, fk_ir_to_bits (b, number), 0, 0, state_facts (facts));
}

FkValue fk_element_show_range (const FkLowering *lowering, FkValue number, double low, double high)
{
  double most = MAX (fabs (low), fabs (high));

  if (lowering->trial_depth == 0 || !(low <= high && most > 0x1p-60 && most < 0x1p60))
    return number;

  double step = ldexp (1, ilogb (most) - RANGE_BITS);
  return fk_ir_clamp (
      lowering->b, number, (floor (low / step) - 1) * step, (ceil (high / step) + 1) * step);
}

FkValue fk_element_decode (FkBuilder *b, const FkElement *element, FkValue bits)
{
  if (element->bytes == sizeof (float))
    return fk_ir_op (b, FK_OP_FROM_BITS, bits, 0, 0, state_facts (&element->facts));

  gint32 most = (gint32) ceil (ldexp (element->facts.high, -element->exponent));
  FkValue whole =
      fk_ir_op (b, FK_OP_TO_FLOAT, fk_ir_affine (b, bits, 1, element->offset), 0, 0, MAX (most, 0));
  return fk_ir_mul (b, whole, fk_ir_float (b, ldexp (1, element->exponent)));
}
