/* A list of a grid's statements, which folds constants as it grows and prints only what is used.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/grid.h"

typedef struct FkGridCode FkGridCode;

/* A variable of the kernel if it has a name, else a statement's result, or else a constant. */
typedef struct {
  const char *name;
  guint statement; /* Statements are numbered from 1. */
  gint32 constant;
} FkGridValue;

FkGridCode *fk_grid_code_new (void);
void fk_grid_code_free (FkGridCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkGridCode, fk_grid_code_free)

/* Appends a statement. @name is its $d, or NULL to have one made up. Returns: its result */
FkGridValue fk_grid_code_add (
    FkGridCode *code, FkGridOp op, const char *name, const FkGridValue operands[4]);
void fk_grid_code_add_body (FkGridCode *code, const FkGridBody *body);
/* Sets FkGridBody.sharer for all later bodies. */
void fk_grid_code_set_sharer (FkGridCode *code, const FkPass *pass);
/* From now on, a statement that would end the thread goes on to its next block instead. */
void fk_grid_code_continue_for_return (FkGridCode *code);
/* Closes the innermost region. */
void fk_grid_code_end (FkGridCode *code);

void fk_grid_code_print (FkGridCode *code, const FkGridSyntax *syntax, guint indent, GString *out);
