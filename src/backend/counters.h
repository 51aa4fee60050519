/* A thread of the CPU counts in a copy of its own, which it then adds to a pass's counters.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/backend.h"

/* Fills @own with the arguments of @launch, but with new counters for @items items. */
void fk_counters_lend (const FkLaunch *launch, guint items, FkArguments *own);
/* Adds those to the launch's, and frees them. */
void fk_counters_return (const FkLaunch *launch, guint items, const FkArguments *own);
