/* A folder of a test's own, in which it writes files and runs tools as a user would.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>

typedef struct TempDir TempDir;

TempDir *temp_dir_new (void);
/* Removes the folder. */
void temp_dir_free (TempDir *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TempDir, temp_dir_free)

/* Returns: (transfer none): the path of the file @name */
const char *temp_dir_find (TempDir *dir, const char *name);
/* @bytes is -1 for a string. Returns: (transfer none): the path */
const char *temp_dir_write (TempDir *dir, const char *name, gconstpointer data, gssize bytes);
/* A zero follows the content. */
GBytes *temp_dir_read (TempDir *dir, const char *name);
/* Replaces each @from in the file, of which there must be some. */
void temp_dir_edit (TempDir *dir, const char *name, const char *from, const char *to);

/* Writes the code of a chain with one input. Returns: (transfer none): the path */
const char *temp_dir_emit (TempDir *dir, const char *name, const FkChain *chain,
    const FkShape *input, FkEmitOptions options);
/* Does the same under the constraints @outputs. */
const char *temp_dir_emit_for (TempDir *dir, const char *name, const FkChain *chain,
    const FkShape *input, const FkShape *outputs, FkEmitOptions options);

/* Runs a line of the shell in the folder, and ends the test with its output unless it exits with
 * @status. Returns: (transfer none): all that it printed */
const char *temp_dir_run (TempDir *dir, int status, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* Returns: whether @program is on the path. If not, skips the test, or fails it if @is_for_gpu and
 * FK_REQUIRE_GPU is 1. */
gboolean has_program (const char *program, gboolean is_for_gpu);
