/* Formulas: the first op of a mix of arrays. Unlike an expression's tree, its terms can be shared,
 * and it has no text.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

typedef enum {
  FK_TERM_INPUT,
  FK_TERM_LIVE,
  FK_TERM_CONSTANT,
  FK_TERM_CAST,
  FK_TERM_FUNCTION,
} FkTermKind;

typedef struct {
  FkTermKind kind;
  /* This names a live value or a function of expressions, and must outlive the call. */
  const char *name;
  double constant;
  guint input;
  FkType type;       /* A cast converts to this type. */
  guint operands[3]; /* Earlier terms. */
} FkFormulaTerm;

/* Returns: a call that computes the last of @terms (FkFormulaTerm), to which it takes a reference,
 * from inputs that have one channel each */
FkCall *fk_formula_new_call (GArray *terms);
