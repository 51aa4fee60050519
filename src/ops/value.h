/* One argument's text as the value that its parameter wants.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Returns: whether the positional argument @syntax has the form of @param's kind */
gboolean fk_param_suits (const FkParam *param, const FkSyntaxArg *syntax);

/* Reads @syntax into @arg, or adds it if that is a list. */
gboolean fk_arg_read (FkArg *arg, const FkSyntaxArg *syntax, GError **error);

/* Call it once all of a list's parts are read. */
gboolean fk_arg_finish (FkArg *arg, GError **error);

void fk_arg_clear (FkArg *arg);

/* Returns: what a value of @param looks like, such as "a size such as 640x360" */
char *fk_param_describe (const FkParam *param);
