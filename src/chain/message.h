/* Makes messages that quote a user's text or files safe to print.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* Passes the message of *@error through fk_message_escape(). Either pointer may be NULL. */
void fk_error_escape (GError **error);
