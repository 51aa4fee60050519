/* The library's errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define FK_API __attribute__ ((visibility ("default")))

#define FK_ERROR (fk_error_quark ())

/**
 * FkError:
 *
 * Every message names the cause and the remedy, and is fit to show to a user as it is.
 */
typedef enum {
  FK_ERROR_SYNTAX,      /* The text is not a chain. */
  FK_ERROR_ARGUMENT,    /* An op is unknown, or its arguments do not fit it or its input. */
  FK_ERROR_LIMIT,       /* A documented limit is exceeded. */
  FK_ERROR_SHAPE,       /* The chain cannot read this input or write this output. */
  FK_ERROR_FILE,        /* A file cannot be read or understood. */
  FK_ERROR_UNAVAILABLE, /* A back end is unknown or does not work on this machine. */
  FK_ERROR_COMPILE,     /* The back end's compiler failed; the message holds its log. */
  FK_ERROR_DEVICE,      /* An allocation, a copy or a launch failed. */
} FkError;

FK_API GQuark fk_error_quark (void);

/**
 * fk_message_escape:
 * @text: any bytes
 * @keeps_lines: whether line breaks stay, as they should in a compiler's log
 *
 * The library's own messages have been through this.
 *
 * Returns: (transfer full): @text with each byte of a control character, and each that is not
 *   UTF-8, written as \xNN
 */
FK_API char *fk_message_escape (const char *text, gboolean keeps_lines);

G_END_DECLS
