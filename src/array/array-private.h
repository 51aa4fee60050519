/* The insides of lazy arrays.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/array.h>

#include "array/formula.h"

struct FkLazy {
  FkDevice *device;
  GPtrArray *arrays;
  GHashTable *expressions; /* The set of those that their term and operands identify. */
  GPtrArray *evaluations;
  FkParams *scalars;
  guint64 scalars_version;
};

struct FkArray {
  FkLazy *lazy;
  guint number; /* Arrays are numbered as they are made, so operands have lower numbers. */
  FkFormulaTerm
      term; /* Without the numbers of its input and operands. A scalar's value is its constant. */
  FkArray *operands[3];
  char name[12]; /* Only a scalar has a name. */

  /* This is where a wrapped array lies. Its type is the term's. */
  FkMemory memory;
  guint8 *data;
  gsize length;

  struct FkEvaluation *evaluations; /* The first of a list. */
};

/* The kernels that compute one array for one type and length of destination. */
typedef struct FkEvaluation FkEvaluation;
void fk_evaluation_free (FkEvaluation *evaluation);
