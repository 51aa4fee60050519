/* The files that chains name as {cube} and {logo}, which are made for the run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* {cube} is a 3D table of 33 points, and {logo} a PNG of 320x120 with alpha.
 * Returns: (transfer full): @chain with the quoted names of those files in their places */
char *files_fill_in (const char *chain);

/* Deletes the files, if any were made. */
void files_remove (void);
