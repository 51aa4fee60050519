/* Shared libraries that are found and bound at run time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/library.h"

#include <dlfcn.h>
#include <fkfuse/device.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/exit.h"

gboolean fk_library_bind (const char *name, const FkSymbol *symbols, gpointer table, GError **error)
{
  void *library = dlopen (name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) {
    g_set_error_literal (error, FK_ERROR, FK_ERROR_UNAVAILABLE, dlerror ());
    return FALSE;
  }
  fk_exit_watch_library (library);

  for (const FkSymbol *symbol = symbols; symbol->name; symbol++) {
    void *function = dlsym (library, symbol->name);
    if (!function)
      return fk_fail (error, FK_ERROR_UNAVAILABLE, "%s lacks %s", name, symbol->name);
    memcpy ((char *) table + symbol->offset, &function, sizeof function);
  }
  return TRUE;
}

static void add_file (GPtrArray *paths, const char *path)
{
  char real[PATH_MAX];
  if (realpath (path, real) && g_file_test (real, G_FILE_TEST_IS_REGULAR) &&
      !g_ptr_array_find_with_equal_func (paths, real, g_str_equal, NULL))
    g_ptr_array_add (paths, g_strdup (real));
}

static void add_under (GPtrArray *paths, const char *folder, const char *below, const char *name)
{
  if (!*folder)
    return;
  g_autofree char *path = g_build_filename (folder, below, name, NULL);
  add_file (paths, path);
}

/* Every version of the cache's format holds the paths as plain strings. */
static void add_from_loader_cache (GPtrArray *paths, const char *name)
{
  g_autofree char *cache = NULL;
  gsize length;
  if (!g_file_get_contents ("/etc/ld.so.cache", &cache, &length, NULL))
    return;

  g_autofree char *ending = g_strconcat ("/", name, NULL);
  for (const char *at = cache; at < cache + length; at += strlen (at) + 1) {
    if (*at == '/' && g_str_has_suffix (at, ending))
      add_file (paths, at);
  }
}

static void add_loaded (GPtrArray *paths, const char *name)
{
  void *library = dlopen (name, RTLD_LAZY | RTLD_NOLOAD);
  if (!library)
    return;
  struct link_map *map;
  if (dlinfo (library, RTLD_DI_LINKMAP, (void *) &map) == 0)
    add_file (paths, map->l_name);
  dlclose (library);
}

/* The list only grows, at its head, so it needs no lock that a fork could leave taken. */
typedef struct Folder {
  struct Folder *earlier;
  char *path;
} Folder;

static Folder *_Atomic last_added;

void fk_backends_add_library_folder (const char *path)
{
  g_return_if_fail (path);

  Folder *folder = g_new (Folder, 1);
  *folder = (Folder){ last_added, g_canonicalize_filename (path, NULL) };
  while (!atomic_compare_exchange_weak (&last_added, &folder->earlier, folder))
    continue;
}

void fk_library_find_added (const char *name, GPtrArray *paths)
{
  for (const Folder *folder = last_added; folder; folder = folder->earlier)
    add_under (paths, folder->path, "", name);
}

void fk_library_find (const char *name, const char *const *prefixes, GPtrArray *paths)
{
  g_auto (GStrv) folders = g_strsplit (fk_library_get_variable ("LD_LIBRARY_PATH"), ":", -1);
  for (char **folder = folders; *folder; folder++)
    add_under (paths, *folder, "", name);
  fk_library_find_added (name, paths);

  for (; *prefixes; prefixes++) {
    add_under (paths, *prefixes, "lib64", name);
    add_under (paths, *prefixes, "lib", name);
  }
  add_from_loader_cache (paths, name);
  add_loaded (paths, name);
}

const char *fk_library_get_variable (const char *name)
{
  const char *value = secure_getenv (name);
  return value ? value : "";
}

void fk_library_describe (const char *path, GString *text)
{
  struct stat file;
  if (stat (path, &file) == 0) {
    g_string_append_printf (
        text, "\n%s %lld %lld", path, (long long) file.st_size, (long long) file.st_mtime);
  }
}

GBytes *fk_library_fetch (
    gpointer program, int (*get_size) (gpointer, gsize *), int (*get) (gpointer, char *))
{
  gsize size = 0;
  if (get_size (program, &size) != 0 || size == 0)
    return NULL;
  g_autofree char *data = g_malloc (size);
  return get (program, data) == 0 ? g_bytes_new_take (g_steal_pointer (&data), size) : NULL;
}
