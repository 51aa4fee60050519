/* The errors for caps that do not fit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps/open.h"

/* Returns: @caps as text, cut to a length that suits a message */
char *fk_caps_quote (const GstCaps *caps);

/* Returns: why no chain could read @caps, which came to @pad, and what to put in front */
GError *fk_caps_explain_unreadable (const GstCaps *caps, GstPad *pad);

/* Sets @error to why none of @offered is among the caps that downstream has @taken. @natural is
 * what the chain gives on @path when nothing constrains it. */
void fk_caps_explain_clash (const FkCapsPath *path, const FkShape *natural, GstCaps *offered,
    GstCaps *taken, GError **error);
