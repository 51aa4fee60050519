/* Follows sums and constant factors forwards from the bytes, for as long as a float is exact.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/byte-forms.h"

#include <math.h>

#define FINEST_GRAIN (-30)
#define EXACT_GRAINS 0x1p24

/* Returns: whether there was room to add @factor times @other to @form */
static gboolean accumulate (FkByteForm *form, const FkByteForm *other, double factor)
{
  for (guint i = 0; i < other->n_words; i++) {
    guint at = 0;
    while (at < form->n_words && form->words[at] != other->words[i])
      at++;
    if (at == FK_MOST_FORM_WORDS)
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
  double count = ldexp (number, -grain);

  for (; grain >= FINEST_GRAIN && count != rint (count); grain--)
    count *= 2;
  return grain;
}

/* Sets @sums to the magnitudes of the negative and of the positive weights, added up. */
static void add_weights (const FkByteForm *form, double sums[2])
{
  sums[0] = sums[1] = 0;
  for (guint i = 0; i < 4 * form->n_words; i++)
    sums[form->weights[i / 4][i % 4] > 0] += fabs (form->weights[i / 4][i % 4]);
}

/* Sets the grain. Returns: whether a float holds each value of @form, also without its constant */
static gboolean measure (FkByteForm *form)
{
  double sums[2];

  for (guint i = 0; i < 4 * form->n_words; i++)
    form->grain = refine_grain (form->grain, form->weights[i / 4][i % 4]);
  add_weights (form, sums);

  int grain = refine_grain (form->grain, form->constant);
  double most = MAX (G_MAXUINT8 * sums[0] - form->constant, G_MAXUINT8 * sums[1] + form->constant);
  return grain >= FINEST_GRAIN && ldexp (most, -grain) <= EXACT_GRAINS &&
      ldexp (G_MAXUINT8 * MAX (sums[0], sums[1]), -form->grain) <= EXACT_GRAINS;
}

static gboolean add_operand (
    const FkIr *ir, FkByteForm **forms, FkByteForm *form, FkValue v, double factor)
{
  if (ir->code[v].op != FK_OP_CONST)
    return forms[v] && accumulate (form, forms[v], factor);
  form->constant += factor * ir->facts[v].low;
  return !ir->facts[v].may_be_nan;
}

static gboolean derive (const FkIr *ir, FkByteForm **forms, FkValue v, FkByteForm *form)
{
  const FkInstruction *in = &ir->code[v];
  const FkValue *args = in->args;
  /* The product of a longer factor and a weight might not fit a double. */
  gboolean has_factor = ir->code[args[1]].op == FK_OP_CONST && !ir->facts[args[1]].may_be_nan &&
      ir->facts[args[1]].grain >= -24 && fabs (ir->facts[args[1]].low) <= EXACT_GRAINS;

  switch (in->op) {
    case FK_OP_LOAD:
      *form = (FkByteForm){ { v }, { { 1 } }, 1 };
      return in->bytes == 1;
    case FK_OP_FIELD:
      *form = (FkByteForm){ { args[0] }, .n_words = 1 };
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

GPtrArray *fk_ir_find_byte_forms (const FkIr *ir)
{
  GPtrArray *forms = g_ptr_array_new_full (ir->length, g_free);

  g_ptr_array_set_size (forms, (gint) ir->length);
  for (FkValue v = 1; v < ir->length; v++) {
    FkByteForm form = { 0 };
    if (derive (ir, (FkByteForm **) forms->pdata, v, &form) && measure (&form))
      forms->pdata[v] = g_memdup2 (&form, sizeof form);
  }
  return forms;
}

gboolean fk_byte_form_is_short (const FkByteForm *form)
{
  double sums[2];

  add_weights (form, sums);
  return ldexp (MAX (sums[0], sums[1]), -form->grain) <= G_MAXINT8;
}

static gboolean has_neighbours (const FkIr *ir, const FkByteForm *form)
{
  const FkInstruction *first = &ir->code[form->words[0]];
  gint32 step = ir->facts[first->args[1]].scale;
  guint count = 0;

  for (guint i = 0; i < 4 * form->n_words; i++) {
    const FkInstruction *in = &ir->code[form->words[i / 4]];
    count += form->weights[i / 4][i % 4] != 0 && fk_instruction_is_sibling (in, first) &&
        ABS (in->imm + (gint32) (i % 4) - first->imm) < MIN (ABS (step), 4);
  }
  return count >= 3;
}

gboolean fk_ir_weighs_channels (const FkIr *ir)
{
  g_autoptr (GPtrArray) forms = fk_ir_find_byte_forms (ir);

  for (FkValue v = 1; v < ir->length; v++)
    if (forms->pdata[v] && !fk_byte_form_is_short (forms->pdata[v]) &&
        has_neighbours (ir, forms->pdata[v]))
      return TRUE;
  return FALSE;
}
