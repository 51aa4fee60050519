/* Runs a general pass on the CPU. The host walks its grid, and calls a body for each row.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/backend.h"
#include "emit/llvm.h"

typedef struct {
  FkLlvmRow *function; /* Without it, all is interpreted. */
  GBytes *byte_code;
  double work; /* One block takes about so many instructions. */
} FkGeneralRoutine;

/* @routines has one for each phase. Each of up to @n_threads takes @seat_bytes of the workspace. */
void fk_host_launch_general (
    const FkLaunch *launch, const FkGeneralRoutine *routines, guint n_threads, gsize seat_bytes);
