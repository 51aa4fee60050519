/* Reads the files that users name.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* Never waits for a pipe that has no writer.
 * Returns: the first @most_bytes of the file, or all of a shorter one; or NULL with @error set */
GBytes *fk_file_read (const char *path, gsize most_bytes, GError **error);
