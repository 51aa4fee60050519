/* A folder of a test's own, in which it writes files and runs tools as a user would.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "temp-dir.h"

#include <glib/gstdio.h>
#include <sys/wait.h>

struct TempDir {
  char *folder;
  GStringChunk *strings;
};

TempDir *temp_dir_new (void)
{
  TempDir *dir = g_new (TempDir, 1);
  *dir = (TempDir){ g_dir_make_tmp ("fkfuse-XXXXXX", NULL), g_string_chunk_new (256) };
  g_assert_nonnull (dir->folder);
  return dir;
}

void temp_dir_free (TempDir *dir)
{
  g_autoptr (GDir) entries = g_dir_open (dir->folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name (entries));)
    g_remove (temp_dir_find (dir, name));
  g_rmdir (dir->folder);
  g_string_chunk_free (dir->strings);
  g_free (dir->folder);
  g_free (dir);
}

const char *temp_dir_find (TempDir *dir, const char *name)
{
  g_autofree char *path = g_build_filename (dir->folder, name, NULL);
  return g_string_chunk_insert_const (dir->strings, path);
}

const char *temp_dir_write (TempDir *dir, const char *name, gconstpointer data, gssize bytes)
{
  const char *path = temp_dir_find (dir, name);
  g_assert_true (g_file_set_contents (path, data, bytes, NULL));
  return path;
}

GBytes *temp_dir_read (TempDir *dir, const char *name)
{
  g_autoptr (GError) error = NULL;
  char *data = NULL;
  gsize bytes = 0;

  g_file_get_contents (temp_dir_find (dir, name), &data, &bytes, &error);
  g_assert_no_error (error);
  return g_bytes_new_take (data, bytes);
}

void temp_dir_edit (TempDir *dir, const char *name, const char *from, const char *to)
{
  g_autoptr (GBytes) content = temp_dir_read (dir, name);
  g_autoptr (GString) text = g_string_new (g_bytes_get_data (content, NULL));

  if (g_string_replace (text, from, to, 0) == 0)
    g_error ("%s lacks \"%s\":\n%s", name, from, text->str);
  temp_dir_write (dir, name, text->str, -1);
}

const char *temp_dir_emit (TempDir *dir, const char *name, const FkChain *chain,
    const FkShape *input, FkEmitOptions options)
{
  return temp_dir_emit_for (dir, name, chain, input, NULL, options);
}

const char *temp_dir_emit_for (TempDir *dir, const char *name, const FkChain *chain,
    const FkShape *input, const FkShape *outputs, FkEmitOptions options)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkEmitted) emitted =
      fk_chain_emit (chain, input, 1, outputs, fk_chain_count_outputs (chain), &options, &error);
  g_assert_no_error (error);

  GBytes *code = fk_emitted_get_code (emitted);
  return temp_dir_write (
      dir, name, g_bytes_get_data (code, NULL), (gssize) g_bytes_get_size (code));
}

const char *temp_dir_run (TempDir *dir, int status, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_autofree char *line = g_strdup_vprintf (format, args);
  va_end (args);

  g_autofree char *script = g_strconcat ("exec 2>&1; ", line, NULL), *output = NULL;
  g_autoptr (GError) error = NULL;
  int outcome = 0;
  g_spawn_sync (dir->folder, (char *[]){ "/bin/sh", "-c", script, NULL }, NULL, 0, NULL, NULL,
      &output, NULL, &outcome, &error);
  g_assert_no_error (error);
  if (!WIFEXITED (outcome) || WEXITSTATUS (outcome) != status)
    g_error ("\"%s\" ended with %#x, and should exit with %d:\n%s", line, outcome, status, output);
  return g_string_chunk_insert (dir->strings, output);
}

gboolean has_program (const char *program, gboolean is_for_gpu)
{
  g_autofree char *path = g_find_program_in_path (program);

  if (path)
    return TRUE;
  if (is_for_gpu && g_strcmp0 (g_getenv ("FK_REQUIRE_GPU"), "1") == 0)
    g_test_fail_printf ("FK_REQUIRE_GPU is set, but %s is not on the path", program);
  else
    g_test_skip_printf ("%s is not on the path", program);
  return FALSE;
}
