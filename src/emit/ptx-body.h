/* One body's instructions as a block of PTX.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/grid.h"

/* Appends @body as a block. It reads the parameter args, the grid's variables, and %slots, which
 * points at the frame's first slot. It may overwrite %t, %u, %h and %q. */
void fk_emit_ptx_body (GString *out, const FkGridBody *body, guint indent, guint architecture);
