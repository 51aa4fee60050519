/* Reads a file up to a bound.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static gboolean read_all (int fd, gsize most_bytes, GByteArray *content)
{
  guint8 chunk[16384];

  while (content->len < most_bytes) {
    gssize count = read (fd, chunk, MIN (sizeof chunk, most_bytes - content->len));
    if (count == 0)
      break;
    if (count > 0)
      g_byte_array_append (content, chunk, (guint) count);
    else if (errno != EINTR)
      return FALSE;
  }
  return TRUE;
}

GBytes *fk_file_read (const char *path, gsize most_bytes, GError **error)
{
  g_autoptr (GByteArray) content = g_byte_array_new ();
  int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  gboolean is_read = fd >= 0 && fcntl (fd, F_SETFL, 0) == 0 && read_all (fd, most_bytes, content);
  int cause = errno;

  if (fd >= 0)
    close (fd);
  if (is_read)
    return g_byte_array_free_to_bytes (g_steal_pointer (&content));
  g_set_error (error, FK_ERROR, FK_ERROR_FILE,
      "cannot read \"%s\": %s; check the path and its permissions", path, g_strerror (cause));
  return NULL;
}
