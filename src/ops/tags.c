/* The names of colorimetries, as arguments of ops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/tags.h"

gboolean fk_arg_get_tags (const FkArg *arg, FkColorimetry *tags, GError **error)
{
  *tags = (FkColorimetry){ .transfer = FK_TRANSFER_LINEAR };
  if (g_ascii_strcasecmp (arg->text, "linear") == 0 || fk_colorimetry_parse (arg->text, tags))
    return TRUE;

  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  for (const char *const *name = fk_colorimetry_names; *name; name++)
    g_ptr_array_add (names, (gpointer) *name);
  g_ptr_array_add (names, "linear");
  g_ptr_array_add (names, NULL);
  g_autofree char *remedy = fk_suggest (arg->text, (const char *const *) names->pdata);
  return fk_fail (error, FK_ERROR_ARGUMENT, "unknown colorimetry \"%s\"; %s", arg->text, remedy);
}
