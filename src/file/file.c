/* Opens the files that users name, and words their errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe may keep us waiting this long in all, and a microsecond longer for so many bytes. */
#define PATIENCE_MICROSECONDS 750000
#define BYTES_PER_MICROSECOND 10
/* Only reading that much shows that a pipe has more. */
#define MAX_PIPED_BYTES (16 << 20)

static void fail_to_read (const char *path, int cause, GError **error)
{
  g_autofree char *name = g_utf8_make_valid (path, -1);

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

static ssize_t read_bytes (void *data, char *buffer, size_t size)
{
  FkFile *file = data;

  if (!wait_for_bytes (file)) {
    file->failure = EAGAIN;
    return -1;
  }
  ssize_t count = TEMP_FAILURE_RETRY (read (file->fd, buffer, size));
  if (count < 0)
    file->failure = errno;
  else
    file->patience_microseconds += count / BYTES_PER_MICROSECOND;
  return count;
}

static int seek (void *data, off64_t *offset, int whence)
{
  *offset = lseek64 (((FkFile *) data)->fd, *offset, whence);
  return *offset < 0 ? -1 : 0;
}

FkFile *fk_file_open (const char *path, GError **error)
{
  g_autoptr (FkFile) file = g_new (FkFile, 1);
  struct stat status;

  *file = (FkFile){ g_strdup (path), .patience_microseconds = PATIENCE_MICROSECONDS };
  file->fd = open (path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (file->fd >= 0 && fstat (file->fd, &status) == 0) {
    file->is_regular = S_ISREG (status.st_mode);
    file->bytes = (guint64) status.st_size;
    file->stream =
        fopencookie (file, "rb", (cookie_io_functions_t){ .read = read_bytes, .seek = seek });
  }
  if (file->stream)
    return g_steal_pointer (&file);
  fail_to_read (path, errno, error);
  return NULL;
}

void fk_file_close (FkFile *file)
{
  if (file->stream)
    fclose (file->stream);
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
  g_autofree char *text = g_utf8_make_valid (message->str, -1);
  g_set_error_literal (error, FK_ERROR, (gint) code, text);
  return FALSE;
}

static GBytes *read_start (FkFile *file, gsize most_bytes, GError **error)
{
  g_autoptr (GByteArray) content = g_byte_array_new ();
  guint8 chunk[16384];
  while (content->len < most_bytes && !feof (file->stream)) {
    gsize count = fread (chunk, 1, MIN (sizeof chunk, most_bytes - content->len), file->stream);
    if (file->failure) {
      fail_to_read (file->path, file->failure, error);
      return NULL;
    }
    g_byte_array_append (content, chunk, (guint) count);
  }
  return g_byte_array_free_to_bytes (g_steal_pointer (&content));
}

GBytes *fk_file_read (const char *path, gsize most_bytes, GError **error)
{
  g_autoptr (FkFile) file = fk_file_open (path, error);
  if (!file)
    return NULL;

  if (!file->is_regular)
    most_bytes = MIN (most_bytes, MAX_PIPED_BYTES);
  if (!file->is_regular || file->bytes <= most_bytes) {
    g_autoptr (GBytes) content = read_start (file, most_bytes + 1, error);
    if (!content || g_bytes_get_size (content) <= most_bytes)
      return g_steal_pointer (&content);
  }
  fk_file_fail (file, error, FK_ERROR_LIMIT,
      "it is past the limit of %zu MiB%s; check that it is the right file", most_bytes >> 20,
      file->is_regular ? "" : " for a pipe or a device");
  return NULL;
}

/* Returns: the encoding that a byte-order mark at the start of @text stands for, or NULL */
static const char *find_wide_encoding (const char *text, gsize bytes)
{
  if (bytes < 2 || (guchar) text[0] < 0xfe || (text[0] ^ text[1]) != 1)
    return NULL;
  return (guchar) text[0] == 0xff ? "UTF-16LE" : "UTF-16BE";
}

GBytes *fk_file_read_text (const char *path, gsize most_bytes, GError **error)
{
  g_autoptr (FkFile) file = fk_file_open (path, error);
  g_autoptr (GBytes) content = file ? read_start (file, 2 * most_bytes + 2, error) : NULL;
  if (!content)
    return NULL;

  gsize bytes, converted_bytes;
  const char *text = g_bytes_get_data (content, &bytes);
  const char *encoding = find_wide_encoding (text, bytes);
  char *converted = encoding
      ? g_convert (text + 2, (gssize) bytes - 2, "UTF-8", encoding, NULL, &converted_bytes, NULL)
      : NULL;
  return converted ? g_bytes_new_take (converted, converted_bytes) : g_steal_pointer (&content);
}
