/* Finds the values that are exact weighted sums of the bytes of some words, as a colour matrix in
 * fixed point makes them. Where no step rounds, the order of the steps is free.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

#define FK_MOST_FORM_WORDS 12

/* The value is the weighted bytes plus the constant. All weights are multiples of 2^grain. */
typedef struct {
  FkValue words[FK_MOST_FORM_WORDS];
  double weights[FK_MOST_FORM_WORDS][4];
  guint n_words;
  double constant;
  int grain;
} FkByteForm;

/* Returns: (transfer full): for each value of @ir its FkByteForm, or NULL */
GPtrArray *fk_ir_find_byte_forms (const FkIr *ir);

/* Returns: whether 16 bits hold the weighted bytes of @form, and a signed byte each weight, if both
 * count its grain */
gboolean fk_byte_form_is_short (const FkByteForm *form);

/* Returns: whether a form of @ir weighs several bytes of one word or of neighbouring loads, and is
 * not short */
gboolean fk_ir_weighs_channels (const FkIr *ir);
