/* Linear forms of bytes. Where no step rounds, the order of the steps is free.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-sums.h"

#include <math.h>
#include <stdlib.h>

#include "ir/reroll.h"
#include "plan/costs.h"

#define MOST_WORDS (FK_MOST_PAIRS / 2)
#define FINEST_GRAIN (-30)
#define EXACT_GRAINS 0x1p24
/* So many bytes add up to no more than 15 bits. */
#define MOST_IN_GROUP 128

typedef struct {
  FkValue words[MOST_WORDS];
  double weights[MOST_WORDS][4];
  guint n_words;
  double constant;
} Form;

/* Returns: whether there was room to add @factor times @other to @form */
static gboolean accumulate (Form *form, const Form *other, double factor)
{
  for (guint i = 0; i < other->n_words; i++) {
    guint at = 0;
    while (at < form->n_words && form->words[at] != other->words[i])
      at++;
    if (at == MOST_WORDS)
      return FALSE;
    form->words[at] = other->words[i];
    form->n_words = MAX (form->n_words, at + 1);
    for (guint k = 0; k < 4; k++)
      form->weights[at][k] += factor * other->weights[i][k];
  }
  form->constant += factor * other->constant;
  return TRUE;
}

static int refine_grain (int grain, double number)
{
  while (grain >= FINEST_GRAIN && fmod (number, ldexp (1, grain)) != 0)
    grain--;
  return grain;
}

/* Fills in all of @sum but its pairs. Returns: whether a float holds each of its values */
static gboolean measure (const Form *form, FkSum *sum)
{
  double low = form->constant, high = low;
  int grain = refine_grain (0, form->constant);

  for (guint i = 0; i < 4 * form->n_words; i++) {
    double weight = form->weights[i / 4][i % 4];
    grain = refine_grain (grain, weight);
    low += G_MAXUINT8 * MIN (weight, 0);
    high += G_MAXUINT8 * MAX (weight, 0);
  }
  if (grain < FINEST_GRAIN || !(ldexp (MAX (high, -low), -grain) <= EXACT_GRAINS))
    return FALSE;
  *sum = (FkSum){ .offset = (gint32) ldexp (form->constant, -grain),
    .low = (gint32) ldexp (low, -grain),
    .high = (gint32) ldexp (high, -grain),
    .grain = grain };
  return TRUE;
}

static gboolean add_operand (const FkIr *ir, Form **forms, Form *form, FkValue v, double factor)
{
  if (ir->code[v].op != FK_OP_CONST)
    return forms[v] && accumulate (form, forms[v], factor);
  form->constant += factor * ir->facts[v].low;
  return !ir->facts[v].may_be_nan;
}

static gboolean derive (const FkIr *ir, Form **forms, FkValue v, Form *form)
{
  const FkInstruction *in = &ir->code[v];
  const FkValue *args = in->args;
  /* The product of a longer factor and a weight might not fit a double. */
  gboolean has_factor = ir->code[args[1]].op == FK_OP_CONST && !ir->facts[args[1]].may_be_nan &&
      ir->facts[args[1]].grain >= -24 && fabs (ir->facts[args[1]].low) <= EXACT_GRAINS;

  switch (in->op) {
    case FK_OP_LOAD:
      *form = (Form){ { v }, { { 1 } }, 1 };
      return in->bytes == 1;
    case FK_OP_FIELD:
      *form = (Form){ { args[0] }, .n_words = 1 };
      form->weights[0][FK_FIELD_SHIFT (in->imm) / 8] = 1;
      return FK_FIELD_SHIFT (in->imm) % 8 == 0 && FK_FIELD_BITS (in->imm) == 8;
    case FK_OP_TO_FLOAT:
      return add_operand (ir, forms, form, args[0], 1);
    case FK_OP_IADD:
    case FK_OP_FADD:
    case FK_OP_FSUB:
      return add_operand (ir, forms, form, args[0], 1) &&
          add_operand (ir, forms, form, args[1], in->op == FK_OP_FSUB ? -1 : 1);
    case FK_OP_IMUL:
    case FK_OP_FMUL:
    case FK_OP_FMA:
      return has_factor && add_operand (ir, forms, form, args[0], ir->facts[args[1]].low) &&
          (!args[2] || add_operand (ir, forms, form, args[2], 1));
    default:
      return FALSE;
  }
}

static gint32 get_size (const FkPair *pair)
{
  return ABS (pair->weights[0]) + ABS (pair->weights[1]);
}

/* Sums of the same pairs then add them in the same order, and share that work. */
static int compare_pairs (const void *left, const void *right)
{
  const FkPair *x = left, *y = right;
  if (get_size (x) != get_size (y))
    return get_size (x) - get_size (y);
  return x->word != y->word ? (int) x->word - (int) y->word : x->is_odd - y->is_odd;
}

static gint32 find_multiple (const FkPair *pair, const FkPair *base)
{
  gint32 multiple = get_size (pair) / get_size (base);
  return pair->is_odd == base->is_odd && pair->weights[0] == multiple * base->weights[0] &&
          pair->weights[1] == multiple * base->weights[1]
      ? multiple
      : 0;
}

/* Returns: the instructions that @sum takes, or infinity if it is short or a weight is too long */
static double group_pairs (const Form *form, FkSum *sum)
{
  FkPair pairs[FK_MOST_PAIRS];
  guint count = 0, n_bytes = 0;
  double cost = 1;

  for (guint i = 0; i < 2 * form->n_words; i++) {
    const double *weights = &form->weights[i / 2][i % 2];
    pairs[count] = (FkPair){ form->words[i / 2], i % 2,
      { (gint32) ldexp (weights[0], -sum->grain), (gint32) ldexp (weights[2], -sum->grain) } };
    n_bytes += (weights[0] != 0) + (weights[2] != 0);
    count += get_size (&pairs[count]) > 0;
  }
  qsort (pairs, count, sizeof *pairs, compare_pairs);
  for (const FkPair *base = pairs; base < pairs + count; base++) {
    gint32 total = 1;
    if (base->multiple)
      continue;
    if (MAX (ABS (base->weights[0]), ABS (base->weights[1])) > G_MAXINT16)
      return INFINITY;
    sum->pairs[sum->n_pairs++] = *base;
    cost += 2.5;
    for (FkPair *pair = pairs + (base + 1 - pairs); pair < pairs + count; pair++) {
      gint32 multiple = pair->multiple ? 0 : find_multiple (pair, base);
      if (multiple == 0 || total + multiple > MOST_IN_GROUP)
        continue;
      pair->multiple = multiple;
      sum->pairs[sum->n_pairs++] = *pair;
      total += multiple;
      cost += 1;
    }
  }
  return n_bytes >= FK_CPU_FEWEST_PAIRED_BYTES ? cost : INFINITY;
}

static gboolean is_plain_vector (const FkLaneType *type)
{
  return type->slope == FK_NO_SLOPE && !type->bits && !type->period;
}

GPtrArray *fk_find_sums (const FkIr *ir, const FkLaneType *types)
{
  GPtrArray *sums = g_ptr_array_new_full (ir->length, g_free);
  g_autoptr (GPtrArray) all = g_ptr_array_new_full (ir->length, g_free);
  g_autofree guint *n_users = g_new0 (guint, ir->length);
  g_autofree gboolean *is_result = g_new0 (gboolean, ir->length);
  /* What each form takes in plain instructions, where its users share what they have in common. */
  g_autofree double *costs = g_new0 (double, ir->length);
  FkSum sum;

  g_ptr_array_set_size (sums, (gint) ir->length);
  g_ptr_array_set_size (all, (gint) ir->length);
  Form **forms = (Form **) all->pdata;
  for (FkValue v = 1; v < ir->length; v++) {
    Form form = { 0 };
    if (is_plain_vector (&types[v]) && derive (ir, forms, v, &form) && measure (&form, &sum))
      forms[v] = g_memdup2 (&form, sizeof form);
    for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
      n_users[ir->code[v].args[i]]++;
      is_result[ir->code[v].args[i]] |= !forms[v];
    }
  }
  for (FkValue v = 1; v < ir->length; v++) {
    if (!forms[v])
      continue;
    costs[v] = 1;
    for (guint i = 0; i < 3; i++)
      costs[v] += costs[ir->code[v].args[i]] / n_users[ir->code[v].args[i]];
    if (is_result[v] && ir->code[v].type == FK_IR_F32 && !ir->facts[v].may_be_minus_zero &&
        measure (forms[v], &sum) && group_pairs (forms[v], &sum) < costs[v]) {
      sums->pdata[v] = g_memdup2 (&sum, sizeof sum);
      costs[v] = 0;
    }
  }
  return sums;
}
