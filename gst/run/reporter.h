/* Posts the library's errors and warnings on the bus.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* One thread at a time uses it. */
typedef struct {
  GstElement *element;
  char *last_error;
  GHashTable *warnings;
} FkReporter;

void fk_reporter_init (FkReporter *reporter, GstElement *element);
void fk_reporter_clear (FkReporter *reporter);

/* Posts @error, unless it was the last one: upstream repeats refused caps with every buffer. */
void fk_reporter_fail (FkReporter *reporter, const GError *error);
/* Lets the last error be posted again. */
void fk_reporter_recover (FkReporter *reporter);
/* Posts @warning, unless it was posted before. */
void fk_reporter_warn (FkReporter *reporter, const char *warning);

/* Puts the name of @pad in front of @error, if it is a request pad. Returns: FALSE */
gboolean fk_blame_pad (GstPad *pad, GError **error);
