/* Posts the library's errors and warnings on the bus.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* Used by the streaming thread, or while there is none. */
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
/* Posts those of @warnings that were not posted before. */
void fk_reporter_warn (FkReporter *reporter, const char *const *warnings);

/* Posts that a property was refused. Safe from any thread. */
void fk_report_refusal (GstElement *element, const GError *error, gboolean is_of_chain);
