/* Opens the files that users name, and words their errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>
#include <stdio.h>

typedef struct {
  char *path;
  FILE *stream;
  guint line; /* The one that errors are about, from 1; or zero. */

  gboolean is_regular; /* That it has a size, and can be read again. */
  guint64 bytes;

  int fd;
  int failure; /* The errno of a read that has failed; or zero. */
  gint64 patience_microseconds;
} FkFile;

/* Reads fail where a pipe or a device has kept them waiting for most of a second. */
FkFile *fk_file_open (const char *path, GError **error);
void fk_file_close (FkFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkFile, fk_file_close)

/* Sets @error to the message, after the file's name and line. If a read has failed, that is the
 * cause instead. Returns: FALSE */
gboolean fk_file_fail (const FkFile *file, GError **error, FkError code, const char *format, ...)
    G_GNUC_PRINTF (4, 5);

/* Returns: all of the file; or NULL with @error set, to FK_ERROR_LIMIT past @most_bytes */
GBytes *fk_file_read (const char *path, gsize most_bytes, GError **error);
/* UTF-16 with a byte-order mark comes as UTF-8.
 * Returns: at least the first @most_bytes of the file, or all of a shorter one; or NULL */
GBytes *fk_file_read_text (const char *path, gsize most_bytes, GError **error);
