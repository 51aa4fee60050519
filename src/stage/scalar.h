/* Scalars that are made of other scalars.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef struct {
  FkScalar scalar;
  double factor;
} FkAddend;

/* The result is a constant if all the scalars are, and else lasts as long as @graph. */
FkScalar fk_scalar_add_up (FkGraph *graph, const FkAddend *addends, guint count);
FkScalar fk_scalar_multiply (FkGraph *graph, FkScalar left, FkScalar right);
