/* The colour tags that ops give their results.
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
  fk_refuse (error, "unknown colorimetry \"%s\"; %s", arg->text, remedy);
  return FALSE;
}

void fk_picture_retag (FkPicture *picture, FkColorimetry tags)
{
  FkColorimetry *have = &picture->colorimetry;
  gboolean stems_from_yuv = picture->chroma_site != FK_CHROMA_SITE_UNKNOWN;

  if (tags.transfer)
    have->transfer = tags.transfer;
  if (tags.primaries)
    have->primaries = tags.primaries;
  if (tags.matrix > FK_MATRIX_RGB)
    have->matrix = tags.matrix;
  else if (have->matrix == FK_MATRIX_BT2020 && have->primaries == FK_PRIMARIES_BT709)
    have->matrix = FK_MATRIX_BT709;
  if (tags.matrix > FK_MATRIX_RGB && tags.range && stems_from_yuv)
    have->range = tags.range;
  if (!fk_transfer_is_hdr (have->transfer))
    picture->peak_nits = 0;
}

void fk_picture_end_hdr (FkPicture *picture)
{
  fk_picture_retag (picture,
      (FkColorimetry){ .matrix = FK_MATRIX_BT709,
          .transfer = FK_TRANSFER_BT709,
          .primaries = FK_PRIMARIES_BT709 });
}
