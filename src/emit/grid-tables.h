/* The statements with which a thread block copies its tables into shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/grid-code.h"

/* Every thread must run these, so they come before any that may end one. */
void fk_grid_code_share_tables (FkGridCode *code, const FkPass *pass);
