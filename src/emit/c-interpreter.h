/* The kernel that interprets thread code, in CUDA C or HIP.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/c-dialect.h"

void fk_emit_c_interpreter (
    GString *out, guint n_registers, const FkDialectInfo *dialect, const char *name);
