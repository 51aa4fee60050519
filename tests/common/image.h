/* Reads a whole picture file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "file/image.h"

static inline FkImage *load_image (const char *path, GError **error)
{
  g_autoptr (FkFile) file = fk_file_open (path, error);
  return file ? fk_image_read (file, G_MAXSIZE, error) : NULL;
}
