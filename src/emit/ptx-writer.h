/* The state of writing one body as PTX, and its lines.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/grid.h"
#include "emit/ptx-select.h"

/* The register %a<holder>, or %s<holder> in shared memory, points at this place. Without a row,
 * %c<holder> points at the column. Without either, the slot's own registers are set. */
typedef struct {
  guint slot;
  FkValue row, column, holder;
} FkPtxAddress;

typedef struct {
  GString *out;
  const FkIr *ir;
  const FkPtxChoice *choices;
  GArray *addresses; /* Those that hold here. */
  FkValue *holders;  /* Of each LOAD's address. */
  int iteration;     /* Among those of the innermost loop that are written out in a row. */
  FkSourceOp origin; /* The op that the last comment named. */
  guint indent, n_labels;
  const FkGridBody *body;
} FkPtxWriter;

/* Returns: "b32", "f32" or "pred" */
const char *fk_ptx_name_type (FkIrType type);

/* Writes a pattern, as FkPtxChoice has them, for the value @v. The second formats it first. */
void fk_ptx_put_pattern (FkPtxWriter *w, FkValue v, const char *pattern);
G_GNUC_PRINTF (3, 4) void fk_ptx_put (FkPtxWriter *w, FkValue v, const char *format, ...);

void fk_ptx_put_label (FkPtxWriter *w, const char *name, guint number);
