/* The kernel that interprets thread code, in PTX.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

void fk_emit_ptx_interpreter (GString *out, guint n_registers, guint kernel);
