/* Shared libraries that are found and bound at run time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "chain/message.h"

/* A function's name, and the offset of its pointer in a table. A NULL name ends a list. */
typedef struct {
  const char *name;
  gsize offset;
} FkSymbol;

/* Loads the library @name for good, and fills @table. Fails with FK_ERROR_UNAVAILABLE. */
gboolean fk_library_bind (
    const char *name, const FkSymbol *symbols, gpointer table, GError **error);

/* Adds to @paths the real path of each file called @name that it does not hold yet, without loading
 * any. It looks in $LD_LIBRARY_PATH, in the added folders, in lib64 and lib under each of @prefixes
 * (ended by NULL), in the loader's cache, and last among the libraries that the process has loaded.
 */
void fk_library_find (const char *name, const char *const *prefixes, GPtrArray *paths);

/* The same, but it looks only in the folders of fk_backends_add_library_folder(). */
void fk_library_find_added (const char *name, GPtrArray *paths);

/* Returns: a variable that says where libraries are; "" if it is unset or must not be trusted */
const char *fk_library_get_variable (const char *name);

/* Appends a line that changes when the file at @path does. */
void fk_library_describe (const char *path, GString *text);

/* Returns: (nullable): one of the products of a compiler's @program */
GBytes *fk_library_fetch (
    gpointer program, int (*get_size) (gpointer, gsize *), int (*get) (gpointer, char *));
