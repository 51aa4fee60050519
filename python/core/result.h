/* A kernel's results as arrays.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "view.h"

/* The first axis counts the items, and is 1 for video. */
typedef struct {
  FkType type;
  guint rank;
  gint64 sides[FK_PY_MAX_RANK];
} FkPyArrayShape;

FkPyArrayShape fk_py_result_describe (const FkShape *shape);

/* Lays a result of @shape out from @data on, without padding. Returns: the address behind it */
guint8 *fk_py_result_place (const FkShape *shape, guint8 *data, FkFrame *frame);
