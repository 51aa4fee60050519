/* Looks each format's name up once, since a negotiation asks for hundreds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/format.h"

static gpointer list_formats (gpointer unused)
{
  GHashTable *numbers = g_hash_table_new (NULL, NULL);
  const FkFormat *format;
  for (guint i = 0; (format = fk_format_get (i)); i++) {
    g_hash_table_insert (numbers, (gpointer) format,
        GINT_TO_POINTER (gst_video_format_from_string (fk_format_get_name (format))));
  }
  return numbers;
}

GstVideoFormat fk_format_to_gst (const FkFormat *format)
{
  static GOnce once = G_ONCE_INIT;
  return GPOINTER_TO_INT (g_hash_table_lookup (g_once (&once, list_formats, NULL), format));
}
