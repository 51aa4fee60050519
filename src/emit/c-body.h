/* One body's instructions as C statements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* The functions that those statements call. */
extern const char fk_cuda_prelude[];

/* Appends the statements for placed IR. They read the variables x, y, item, args and first,
 * the first slot of the frame. */
void fk_emit_c_body (GString *out, const FkIr *ir, guint indent);
