/* One body's instructions as a block of PTX.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* Appends a block for a body of @pass. It reads the parameter args, and the registers %x, %y,
 * %thread_x, %thread_y and %slots, which points at the frame's first slot. It may overwrite %t, %u,
 * %h and %q. */
void fk_emit_ptx_body (GString *out, const FkPass *pass, const FkBody *body, guint architecture);
