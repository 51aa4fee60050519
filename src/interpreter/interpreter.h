/* The interpreter, which defines the IR: it runs each instruction over a chunk of columns.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* Returns: @pass as byte code, which holds no pointer and needs @pass no more */
GBytes *fk_interpreter_compile (const FkPass *pass);
/* Compiles code for only those blocks of a pass that lie beside or below its cells. */
GBytes *fk_interpreter_compile_edges (const FkPass *pass);

/* Returns: the bytes of working memory that one call of fk_interpreter_run() needs */
gsize fk_interpreter_get_workspace_bytes (GBytes *code);

/* Runs share number @part of @n_parts of the grid, at any alignment. Different parts may run at the
 * same time, each with its own @workspace, aligned to 64 bytes. */
void fk_interpreter_run (
    GBytes *code, const FkArguments *arguments, guint part, guint n_parts, gpointer workspace);

/* Runs the @rows of blocks in one item, as far as the grid has them. They are whole rows of cells.
 * The thread must round to nearest, and keep denormals. */
void fk_interpreter_run_rows (
    GBytes *code, const FkArguments *arguments, guint item, FkSpan rows, gpointer workspace);

/* Runs a rectangle of a general pass, in the coordinates of its fast body or of its edge body. The
 * thread must round to nearest, and keep denormals. */
void fk_interpreter_run_area (GBytes *code, gboolean is_fast, const FkArguments *arguments,
    guint item, const FkSpan spans[2], gpointer workspace);

/* Adds to each of @count words, from the left, the one that lies @step before it. That is 1 to 4.
 */
void fk_interpreter_scan (guint32 *words, gsize count, guint step);
