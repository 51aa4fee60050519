/* Turns a GError into a bus message whose main text has the cause.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/reporter.h"

#include <fkfuse/error.h>
#include <string.h>

#include "log.h"

void fk_reporter_init (FkReporter *reporter, GstElement *element)
{
  *reporter = (FkReporter){ .element = element };
  reporter->warnings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
}

void fk_reporter_clear (FkReporter *reporter)
{
  fk_reporter_recover (reporter);
  g_clear_pointer (&reporter->warnings, g_hash_table_unref);
}

void fk_reporter_recover (FkReporter *reporter)
{
  g_clear_pointer (&reporter->last_error, g_free);
}

void fk_reporter_fail (FkReporter *reporter, const GError *error)
{
  GstElement *element = reporter->element;
  if (g_strcmp0 (error->message, reporter->last_error) == 0)
    return;
  fk_reporter_recover (reporter);
  reporter->last_error = g_strdup (error->message);

  GQuark domain = GST_LIBRARY_ERROR;
  gint code = GST_LIBRARY_ERROR_SETTINGS;
  if (error->code == FK_ERROR_SHAPE) {
    domain = GST_STREAM_ERROR;
    code = GST_STREAM_ERROR_FORMAT;
  } else if (error->code == FK_ERROR_FILE || error->code == FK_ERROR_DEVICE) {
    domain = GST_RESOURCE_ERROR;
    code = error->code == FK_ERROR_FILE ? GST_RESOURCE_ERROR_OPEN_READ : GST_RESOURCE_ERROR_FAILED;
  } else if (error->code == FK_ERROR_UNAVAILABLE || error->code == FK_ERROR_COMPILE) {
    code = error->code == FK_ERROR_COMPILE ? GST_LIBRARY_ERROR_FAILED : GST_LIBRARY_ERROR_INIT;
  }
  GST_WARNING_OBJECT (element, "error: %s", error->message);
  gst_element_message_full (element, GST_MESSAGE_ERROR, domain, code,
      fk_message_escape (error->message, TRUE), NULL, __FILE__, GST_FUNCTION, __LINE__);
}

void fk_reporter_warn (FkReporter *reporter, const char *warning)
{
  if (g_hash_table_add (reporter->warnings, g_strdup (warning)))
    GST_ELEMENT_WARNING (reporter->element, STREAM, FORMAT, ("%s", warning), (NULL));
}

gboolean fk_blame_pad (GstPad *pad, GError **error)
{
  if (strchr (GST_PAD_NAME (pad), '_'))
    g_prefix_error (error, "%s: ", GST_PAD_NAME (pad));
  return FALSE;
}
