/* Opens the files that users name, and words their errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

typedef struct {
  char *path;
  guint line; /* Errors are about this line, counted from 1, unless it is zero. */

  gboolean is_regular; /* A regular file has a size, and can be read again. */
  guint64 bytes;

  int fd;
  int failure; /* The errno of a read that has failed, or zero. */
  gint64 patience_microseconds;

  /* These belong to fk_file_read_text(). */
  GByteArray *undecoded;
  const char *encoding;
} FkFile;

/* Reads fail where a pipe or a device has kept them waiting for most of a second. */
FkFile *fk_file_open (const char *path, GError **error);
void fk_file_close (FkFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkFile, fk_file_close)

/* Sets @error to the message, after the file's name and line. If a read has failed, that is the
 * cause instead. Returns: FALSE */
gboolean fk_file_fail (const FkFile *file, GError **error, FkError code, const char *format, ...)
    G_GNUC_PRINTF (4, 5);

/* Returns: how many bytes it has put in @data, which is less than @bytes only at the file's end or
 * after a failure */
gsize fk_file_read (FkFile *file, gpointer data, gsize bytes);

/* Appends the file's next @bytes to @text. UTF-16 with a byte-order mark is converted to UTF-8.
 * Returns: whether the file may have more */
gboolean fk_file_read_text (FkFile *file, gsize bytes, GString *text);

/* Returns: all of the file; or NULL with @error set, to FK_ERROR_LIMIT past @most_bytes */
GBytes *fk_file_load (const char *path, gsize most_bytes, GError **error);
