/* One body's instructions as C statements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/c-dialect.h"

/* Appends the statements for a body of @pass. They read the variables x, y, item and args, and on a
 * GPU first, the first slot of the frame. Those of "emit/warp-stores.h" read staging and lanes. */
void fk_emit_c_body (GString *out, const FkPass *pass, const FkBody *body,
    const FkDialectInfo *dialect, guint indent);
