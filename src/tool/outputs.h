/* Guards the files that fkc writes: none replaces what is read, and each is whole or gone.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <stdio.h>

#include "request.h"

/* Call this first. Where a standard stream is closed, it keeps any file from taking its number. */
void fkc_outputs_hold_standard_streams (void);

/* Refuses @outputs if one is closed, or is the same file as another, as one of @inputs, or as one
 * that the chain of @request is read from. Both lists end with NULL, and "-" is a standard stream.
 */
gboolean fkc_outputs_check (const FkcRequest *request, const char *const *inputs,
    const char *const *outputs, GError **error);

/* Opens @path for writing. Unless it is then kept, the file is removed when fkc ends, also by a
 * signal. One behind a link is only emptied, and a device or a pipe is left alone.
 * Returns: (nullable): the stream; errno says why there is none */
FILE *fkc_outputs_create (const char *path);
/* Keeps all the files that have been created, which must be whole. */
void fkc_outputs_keep (void);
