/* Opens the files that users name, and words their errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe may keep us waiting this long in all, and a microsecond longer for so many bytes. */
#define PATIENCE_MICROSECONDS 750000
#define BYTES_PER_MICROSECOND 10
/* Only reading that much shows that a pipe has more. */
#define MAX_PIPED_BYTES (16 << 20)

static void fail_to_read (const char *path, int cause, GError **error)
{
  g_autofree char *name = fk_message_escape (path, FALSE);

  if (cause == EAGAIN) {
    g_set_error (error, FK_ERROR, FK_ERROR_FILE,
        "cannot read \"%s\": it is a pipe or a device that gives nothing in time; save its content "
        "to a file first",
        name);
  } else {
    g_set_error (error, FK_ERROR, FK_ERROR_FILE,
        "cannot read \"%s\": %s; check the path and its permissions", name, g_strerror (cause));
  }
}

/* A pipe that has not had a writer yet would read as empty, but is not ready for poll(). */
static gboolean wait_for_bytes (FkFile *file)
{
  struct pollfd request = { file->fd, POLLIN };

  while (poll (&request, 1, 0) <= 0) {
    gint64 start = g_get_monotonic_time ();
    if (file->patience_microseconds <= 0)
      return FALSE;
    poll (&request, 1, (int) (file->patience_microseconds / 1000) + 1);
    file->patience_microseconds -= g_get_monotonic_time () - start;
  }
  return TRUE;
}

gsize fk_file_read (FkFile *file, gpointer data, gsize bytes)
{
  gsize done = 0;

  for (gssize count = 1; done < bytes && count > 0 && !file->failure; done += MAX (count, 0)) {
    gboolean is_ready = file->is_regular || wait_for_bytes (file);
    count =
        is_ready ? TEMP_FAILURE_RETRY (read (file->fd, (char *) data + done, bytes - done)) : -1;
    if (count < 0)
      file->failure = is_ready ? errno : EAGAIN;
    file->patience_microseconds += count / BYTES_PER_MICROSECOND;
  }
  return done;
}

FkFile *fk_file_open (const char *path, GError **error)
{
  g_autoptr (FkFile) file = g_new (FkFile, 1);
  struct stat status;

  *file = (FkFile){ g_strdup (path), .patience_microseconds = PATIENCE_MICROSECONDS };
  file->fd = open (path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (file->fd < 0 || fstat (file->fd, &status) != 0) {
    fail_to_read (path, errno, error);
    return NULL;
  }
  file->is_regular = S_ISREG (status.st_mode);
  file->bytes = (guint64) status.st_size;
  return g_steal_pointer (&file);
}

void fk_file_close (FkFile *file)
{
  g_clear_pointer (&file->undecoded, g_byte_array_unref);
  if (file->fd >= 0)
    close (file->fd);
  g_free (file->path);
  g_free (file);
}

gboolean fk_file_fail (const FkFile *file, GError **error, FkError code, const char *format, ...)
{
  if (file->failure) {
    fail_to_read (file->path, file->failure, error);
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
  g_autofree char *text = fk_message_escape (message->str, FALSE);
  g_set_error_literal (error, FK_ERROR, (gint) code, text);
  return FALSE;
}

static gboolean append (FkFile *file, gsize bytes, GByteArray *content)
{
  guint start = content->len;

  g_byte_array_set_size (content, (guint) (start + bytes));
  gsize count = fk_file_read (file, content->data + start, bytes);
  g_byte_array_set_size (content, (guint) (start + count));
  return count == bytes;
}

gboolean fk_file_read_text (FkFile *file, gsize bytes, GString *text)
{
  gboolean is_start = !file->undecoded;
  GByteArray *raw = file->undecoded = file->undecoded ?: g_byte_array_new ();
  gboolean has_more = append (file, bytes, raw);
  const char *data = (const char *) raw->data;

  if (is_start && raw->len >= 2 && (!memcmp (data, "\xff\xfe", 2) || !memcmp (data, "\xfe\xff", 2)))
    file->encoding = raw->data[0] == 0xff ? "UTF-16LE" : "UTF-16BE";

  /* A character that is cut in two waits for the next call. */
  gsize used, length;
  g_autofree char *decoded = file->encoding && raw->len > 0
      ? g_convert (data, raw->len, "UTF-8", file->encoding, &used, &length, NULL)
      : NULL;
  if (!decoded)
    used = length = raw->len;
  g_string_append_len (text, decoded ?: data, (gssize) length);
  g_byte_array_remove_range (raw, 0, (guint) used);
  return has_more;
}

GBytes *fk_file_load (const char *path, gsize most_bytes, GError **error)
{
  g_autoptr (FkFile) file = fk_file_open (path, error);
  g_autoptr (GByteArray) content = g_byte_array_new ();
  if (!file)
    return NULL;

  if (!file->is_regular)
    most_bytes = MIN (most_bytes, MAX_PIPED_BYTES);
  while (file->bytes <= most_bytes && content->len <= most_bytes && append (file, 1 << 16, content))
    continue;
  if (!file->failure && MAX (file->bytes, content->len) <= most_bytes)
    return g_byte_array_free_to_bytes (g_steal_pointer (&content));
  fk_file_fail (file, error, FK_ERROR_LIMIT,
      "it is past the limit of %zu MiB%s; check that it is the right file", most_bytes >> 20,
      file->is_regular ? "" : " for a pipe or a device");
  return NULL;
}
