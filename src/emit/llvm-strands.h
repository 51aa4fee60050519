/* Divides a body into strands, each of which is walked along the row by itself.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm.h"

/* The stores to some of the slots. Its IR is placed, and has `copies` columns for each cell and
 * `parts` items for each item. */
typedef struct {
  FkIr *ir;
  guint copies, parts;
} FkStrand;

/* Returns: (transfer full): the strands (FkStrand) of @ir, which is a body of @pass */
GArray *fk_pass_find_strands (const FkPass *pass, const FkIr *ir, const FkLlvmTarget *target);
