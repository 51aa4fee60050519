/* Runs a compiler on temporary files.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "host-compiler.h"

#include <dlfcn.h>
#include <unistd.h>

/* GLib's random names recur, and dlopen() takes a known name for the library that it holds. */
static char *write_temporary (gconstpointer data, gssize bytes)
{
  static gint n_files;
  g_autofree char *name = g_strdup_printf ("fkfuse-%d-XXXXXX", g_atomic_int_add (&n_files, 1));
  g_autoptr (GError) error = NULL;
  char *path = NULL;
  int file = g_file_open_tmp (name, &path, &error);

  if (file >= 0 && close (file) == 0)
    g_file_set_contents_full (path, data, bytes, G_FILE_SET_CONTENTS_NONE, 0600, &error);
  g_assert_no_error (error);
  return path;
}

GBytes *compile_on_host (const char *command, const char *source, GError **error)
{
  g_autofree char *input = write_temporary (source, -1), *output = write_temporary ("", 0);
  g_autofree char *from = g_shell_quote (input), *to = g_shell_quote (output);
  g_autofree char *line = g_strdup_printf ("%s %s -pipe -fPIC -shared -nostdlib %s -o %s", command,
      g_getenv ("FK_TEST_CFLAGS") ?: "", from, to);
  g_autofree char *log = NULL;
  g_auto (GStrv) words = NULL;
  char *library = NULL;
  gsize bytes = 0;
  int status = -1;

  /* These flags spare GLib a fork, which is slow under ASan. */
  const GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
  if (!g_shell_parse_argv (line, NULL, &words, NULL) ||
      !g_spawn_sync (NULL, words, NULL, flags, NULL, NULL, NULL, &log, &status, NULL) ||
      status != 0 || !g_file_get_contents (output, &library, &bytes, NULL)) {
    g_set_error (error, FK_ERROR, FK_ERROR_COMPILE, "%s failed: %.3000s", line,
        log ?: "it is not installed");
  }
  unlink (input);
  unlink (output);
  return library ? g_bytes_new_take (library, bytes) : NULL;
}

gpointer load_on_host (gconstpointer library, gsize bytes)
{
  g_autofree char *path = write_temporary (library, (gssize) bytes);
  gpointer handle = dlopen (path, RTLD_NOW | RTLD_LOCAL);

  unlink (path);
  return handle;
}
