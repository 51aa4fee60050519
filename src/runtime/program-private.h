/* What only the library asks of a program.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/program.h>

/* Its kernels are then specialised only where the caller asks for that tier. */
void fk_program_stay_general (FkProgram *program);
