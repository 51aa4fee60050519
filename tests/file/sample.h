/* The files that the readers are tested on.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* Returns: the path of the one sample file, which now holds @content; -1 @bytes is a string */
const char *write_sample (gconstpointer content, gssize bytes);

/* Fails the test unless @error has @code, names @path and holds @words. */
void expect_error (const GError *error, FkError code, const char *path, const char *words);

void add_cube_tests (void);
void add_image_tests (void);
