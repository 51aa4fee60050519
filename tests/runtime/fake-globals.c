/* Inside the fake of the driver: the initialised globals of PTX, in device memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "fake-work.h"

static Global *place_numbers (const char *text, gsize number_bytes)
{
  g_autoptr (GByteArray) content = g_byte_array_new ();

  for (char *end; *text != ';'; text = MAX (end, text + 1)) {
    guint64 number = g_ascii_strtoull (text, &end, 0);
    if (end > text)
      g_byte_array_append (content, (guint8 *) &number, (guint) number_bytes);
    else if (g_str_has_prefix (text, "//"))
      end = strchr (text, '\n');
  }
  Global *global = g_new (Global, 1);
  *global = (Global){ object_new (DEVICE_BLOCK, content->len), content->len };
  memcpy (global->data, content->data, content->len);
  return global;
}

Global *place_global (const char *ptx, const char *name)
{
  g_autofree char *pattern = g_strdup_printf ("\\.global .*\\.[bu](8|32) %s\\b[^=]*=", name);
  g_autoptr (GRegex) regex = g_regex_new (pattern, 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  int type, end;

  if (!g_regex_match (regex, ptx, 0, &match))
    return NULL;
  g_match_info_fetch_pos (match, 0, NULL, &end);
  g_match_info_fetch_pos (match, 1, &type, NULL);
  return place_numbers (ptx + end, ptx[type] == '8' ? 1 : 4);
}

void free_global (gpointer global)
{
  object_free (((Global *) global)->data, DEVICE_BLOCK);
  g_free (global);
}
