/* The host code that runs a plan's emitted kernels without the library.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "export/header.h"

/* Defines what the header declares. It follows the kernels and the tables. */
char *fk_export_print_launcher (const FkPlan *plan, FkNotation notation, const char *name);
