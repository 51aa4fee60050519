/* Opens the files that users name, and words their errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void fail_to_read (const char *path, GError **error)
{
  const char *cause = g_strerror (errno);
  g_autofree char *name = g_utf8_make_valid (path, -1);
  g_set_error (error, FK_ERROR, FK_ERROR_FILE,
      "cannot read \"%s\": %s; check the path and its permissions", name, cause);
}

FkFile *fk_file_open (const char *path, GError **error)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  FILE *stream = fd >= 0 && fcntl (fd, F_SETFL, 0) == 0 ? fdopen (fd, "rb") : NULL;

  if (!stream) {
    fail_to_read (path, error);
    if (fd >= 0)
      close (fd);
    return NULL;
  }
  FkFile *file = g_new (FkFile, 1);
  *file = (FkFile){ g_strdup (path), stream };
  return file;
}

void fk_file_close (FkFile *file)
{
  fclose (file->stream);
  g_free (file->path);
  g_free (file);
}

gboolean fk_file_fail (const FkFile *file, GError **error, FkError code, const char *format, ...)
{
  if (ferror (file->stream)) {
    fail_to_read (file->path, error);
    return FALSE;
  }

  g_autoptr (GString) message = g_string_new (NULL);
  g_string_printf (message, "\"%s\"", file->path);
  if (file->line)
    g_string_append_printf (message, ", line %u", file->line);
  g_string_append (message, ": ");
  va_list args;
  va_start (args, format);
  g_string_append_vprintf (message, format, args);
  va_end (args);

  /* It may quote the file. */
  g_autofree char *text = g_utf8_make_valid (message->str, -1);
  g_set_error_literal (error, FK_ERROR, (gint) code, text);
  return FALSE;
}

GBytes *fk_file_read (const char *path, gsize most_bytes, GError **error)
{
  g_autoptr (FkFile) file = fk_file_open (path, error);
  if (!file)
    return NULL;

  g_autoptr (GByteArray) content = g_byte_array_new ();
  guint8 chunk[16384];
  while (content->len < most_bytes && !feof (file->stream)) {
    gsize count = fread (chunk, 1, MIN (sizeof chunk, most_bytes - content->len), file->stream);
    if (ferror (file->stream)) {
      fail_to_read (path, error);
      return NULL;
    }
    g_byte_array_append (content, chunk, (guint) count);
  }
  return g_byte_array_free_to_bytes (g_steal_pointer (&content));
}
