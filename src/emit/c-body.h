/* One body's instructions as C statements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/c-dialect.h"
#include "emit/grid.h"

/* Appends the statements of @body. Besides the grid's variables they read args, tiles, and on a GPU
 * first, the first slot of the frame. Those of "ir/warp-stores.h" read staging. */
void fk_emit_c_body (
    GString *out, const FkGridBody *body, const FkDialectInfo *dialect, guint indent);
