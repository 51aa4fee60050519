/* What tells this build of the library from every other.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* Returns: (transfer none) (nullable): the linker's id of the file that holds this code */
GBytes *fk_get_build_id (void);
