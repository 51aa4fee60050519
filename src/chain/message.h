/* Reports errors, and makes messages that quote a user's text or files safe to print.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* These set @error to the FkError @code and a printf-style message. The first gives FALSE and the
 * second NULL, for the caller to return. */
#define fk_fail(error, code, ...) (g_set_error (error, FK_ERROR, code, __VA_ARGS__), FALSE)
#define fk_fail_null(error, code, ...) (g_set_error (error, FK_ERROR, code, __VA_ARGS__), NULL)

/* Passes the message of *@error through fk_message_escape(). Either pointer may be NULL. */
void fk_error_escape (GError **error);
