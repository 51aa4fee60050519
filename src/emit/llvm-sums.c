/* Groups the bytes of a sum in pairs that share a word.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-sums.h"

#include <math.h>
#include <stdlib.h>

#include "ir/reroll.h"
#include "plan/costs.h"

/* So many bytes add up to no more than 15 bits. */
#define MOST_IN_GROUP 128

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
static double group_pairs (const FkByteForm *form, FkSum *sum)
{
  FkPair pairs[FK_MOST_PAIRS];
  guint count = 0, n_bytes = 0;
  double cost = 1;

  *sum = (FkSum){ .grain = form->grain, .constant = form->constant };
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

/* Drops the forms that pass through a value which is not a plain vector. */
static void keep_plain_forms (const FkIr *ir, const FkLaneType *types, GPtrArray *forms)
{
  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    gboolean is_plain = is_plain_vector (&types[v]);

    for (guint i = 0; in->op != FK_OP_LOAD && in->op != FK_OP_FIELD && i < 3 && in->args[i]; i++)
      is_plain &= forms->pdata[in->args[i]] || ir->code[in->args[i]].op == FK_OP_CONST;
    if (!is_plain)
      g_clear_pointer (&forms->pdata[v], g_free);
  }
}

static void find_pixel_sums (
    const FkIr *ir, const FkLaneType *types, const GPtrArray *forms, FkSum **sums)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  FkSum sum;

  for (FkValue v = 1; v < ir->length; v++) {
    if (!types[v].pixel_sum_cost || !fk_find_pixel_sum (ir, slopes, forms, v, &sum))
      continue;
    sums[v] = g_memdup2 (&sum, sizeof sum);
    for (FkValue other = 1; other < v; other++)
      if (sums[other])
        fk_share_pick (sums[other], sums[v], slopes[ir->code[sum.picks->load].args[1]]);
  }
}

GPtrArray *fk_find_sums (const FkIr *ir, const FkLaneType *types, gboolean may_pick)
{
  GPtrArray *sums = g_ptr_array_new_full (ir->length, g_free);
  g_autoptr (GPtrArray) forms = fk_ir_find_byte_forms (ir);
  g_autofree guint *n_users = g_new0 (guint, ir->length);
  g_autofree gboolean *is_result = g_new0 (gboolean, ir->length);
  /* What each form takes in plain instructions, where its users share what they have in common. */
  g_autofree double *costs = g_new0 (double, ir->length);
  FkSum sum;

  g_ptr_array_set_size (sums, (gint) ir->length);
  if (may_pick)
    find_pixel_sums (ir, types, forms, (FkSum **) sums->pdata);

  keep_plain_forms (ir, types, forms);
  for (FkValue v = 1; v < ir->length; v++) {
    for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
      n_users[ir->code[v].args[i]]++;
      is_result[ir->code[v].args[i]] |= !forms->pdata[v];
    }
  }
  for (FkValue v = 1; v < ir->length; v++) {
    if (!forms->pdata[v] || sums->pdata[v])
      continue;
    costs[v] = 1;
    for (guint i = 0; i < 3; i++)
      costs[v] += costs[ir->code[v].args[i]] / n_users[ir->code[v].args[i]];
    if (is_result[v] && ir->code[v].type == FK_IR_F32 && !ir->facts[v].may_be_minus_zero &&
        group_pairs (forms->pdata[v], &sum) < costs[v]) {
      sums->pdata[v] = g_memdup2 (&sum, sizeof sum);
      costs[v] = 0;
    }
  }
  return sums;
}
