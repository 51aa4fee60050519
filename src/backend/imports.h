/* The functions that a loaded library imports from others.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* Has the library of @handle, from dlopen(), call @replacement wherever it would call the function
 * @name. No other library is affected. Where the system forbids that, nothing changes. */
void fk_import_replace (gpointer handle, const char *name, void (*replacement) (void));
