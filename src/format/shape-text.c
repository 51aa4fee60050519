/* Shapes as text.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "format/colour.h"
#include "format/type.h"

static const char *const layouts[] = { [FK_LAYOUT_CHW] = "chw", "hwc", "cthw", "patches" };

/* GStreamer's names, by their flags. */
static const char *const sites[] = { [FK_CHROMA_SITE_JPEG] = "jpeg",
  [FK_CHROMA_SITE_H_COSITED] = "mpeg2",
  [FK_CHROMA_SITE_V_COSITED] = "v-cosited",
  [FK_CHROMA_SITE_H_COSITED | FK_CHROMA_SITE_V_COSITED] = "cosited",
  [FK_CHROMA_SITE_H_COSITED | FK_CHROMA_SITE_V_COSITED | FK_CHROMA_SITE_ALT_LINE] = "dv" };

/* Returns: the index of @name, or zero */
static guint find_name (const char *const *names, guint count, const char *name)
{
  for (guint i = 1; i < count; i++)
    if (names[i] && g_ascii_strcasecmp (names[i], name) == 0)
      return i;
  return 0;
}

static gboolean read_count (const char *text, guint *count)
{
  guint64 number = 0;
  gboolean is_well = g_ascii_string_to_unsigned (text, 10, 1, G_MAXINT32, &number, NULL);
  *count = (guint) number;
  return is_well;
}

static gboolean read_pair (const char *text, const char *joiners, guint *first, guint *second)
{
  g_auto (GStrv) parts = g_strsplit_set (text, joiners, -1);
  return g_strv_length (parts) == 2 && read_count (parts[0], first) &&
      read_count (parts[1], second);
}

/* Returns: (nullable): the value of @tag, if that starts with @key */
static const char *get_value (const char *tag, const char *key)
{
  return g_ascii_strncasecmp (tag, key, strlen (key)) == 0 ? tag + strlen (key) : NULL;
}

static gboolean read_orientation (const char *tag, FkShape *shape)
{
  const char *value = get_value (tag, "orientation=");
  return value && fk_orientation_find (value, &shape->orientation);
}

static gboolean read_video_tag (const char *tag, FkShape *shape)
{
  const char *value;

  if ((value = get_value (tag, "colorimetry="))) {
    if (!fk_colorimetry_parse (value, &shape->colorimetry))
      return FALSE;
    /* A name such as bt709 brings YUV's limited range along, which is not meant for RGB. */
    if (shape->format && shape->format->model != FK_MODEL_YUV && g_ascii_isalpha (*value))
      shape->colorimetry.range = FK_RANGE_FULL;
    return TRUE;
  }
  if ((value = get_value (tag, "chroma-site="))) {
    shape->chroma_site = (FkChromaSite) find_name (sites, G_N_ELEMENTS (sites), value);
    return shape->chroma_site != FK_CHROMA_SITE_UNKNOWN;
  }
  if ((value = get_value (tag, "par=")))
    return read_pair (value, "/", &shape->par_n, &shape->par_d);
  if ((value = get_value (tag, "peak=")))
    return read_count (value, &shape->peak_nits);
  shape->interlaced = TRUE;
  if (g_ascii_strcasecmp (tag, "bottom-first") == 0)
    shape->bottom_first = TRUE;
  else if (g_ascii_strcasecmp (tag, "one-field") == 0)
    shape->one_field = TRUE;
  else
    return g_ascii_strcasecmp (tag, "interlaced") == 0;
  return TRUE;
}

static gboolean read_tensor_tag (const char *tag, FkShape *shape)
{
  const char *value;
  guint channels;

  if ((value = get_value (tag, "channels=")))
    return read_count (value, &shape->channels);
  if ((value = get_value (tag, "items=")))
    return read_count (value, &shape->items);
  if ((value = get_value (tag, "frames=")))
    return shape->layout >= FK_LAYOUT_CTHW && read_count (value, &shape->frames);
  if ((value = get_value (tag, "patches=")))
    return shape->layout == FK_LAYOUT_PATCHES &&
        read_pair (value, "xX", &shape->patches, &shape->patch_values);
  if (!fk_type_find_with_channels (tag, &shape->type, &channels))
    return FALSE;
  shape->channels = channels ? channels : shape->channels;
  return TRUE;
}

static gboolean refuse (const char *part, const char *problem, GError **error)
{
  g_autofree char *valid = fk_message_escape (part, FALSE);
  g_set_error (error, FK_ERROR, FK_ERROR_SHAPE, "\"%s\" %s", valid, problem);
  return FALSE;
}

/* Reads FORMAT, WxH or FORMAT:WxH. */
static gboolean read_head (char *head, FkShape *shape, GError **error)
{
  char *size = strchr (head, ':');

  if (size)
    *size++ = '\0';
  else if (g_ascii_isdigit (*head))
    size = head;
  if (size != head) {
    shape->layout = (FkLayout) find_name (layouts, G_N_ELEMENTS (layouts), head);
    shape->format = fk_format_find (head);
    if (shape->layout == FK_LAYOUT_VIDEO && !shape->format)
      return refuse (head,
          "is no format; give chw, hwc, or one such as NV12 that \"fkc formats\" lists", error);
  }
  if (shape->layout != FK_LAYOUT_VIDEO)
    *shape = (FkShape){ shape->layout, .type = FK_TYPE_FLOAT, .channels = 3, .items = 1 };
  return !size || read_pair (size, "xX", &shape->width, &shape->height) ||
      refuse (size, "is no size; give one such as 1920x1080", error);
}

gboolean fk_shape_parse (const char *text, FkShape *shape, GError **error)
{
  g_return_val_if_fail (text && shape, FALSE);

  g_auto (GStrv) parts = g_strsplit (*text ? text : " ", ",", -1);
  FkShape found = { 0 };
  if (!read_head (g_strstrip (parts[0]), &found, error))
    return FALSE;

  for (char **tag = parts + 1; *tag; tag++) {
    if (read_orientation (g_strstrip (*tag), &found))
      continue;
    if (found.layout == FK_LAYOUT_VIDEO && !read_video_tag (*tag, &found))
      return refuse (*tag,
          "is no tag of video; give one such as colorimetry=bt709, chroma-site=mpeg2, par=4/3, "
          "orientation=rotate-90, peak=1000, interlaced or bottom-first",
          error);
    if (found.layout != FK_LAYOUT_VIDEO && !read_tensor_tag (*tag, &found))
      return refuse (*tag,
          "is no tag of a tensor; give one such as half, uchar4, channels=21 or items=8", error);
  }
  *shape = found;
  return TRUE;
}

static void print_colorimetry (const FkShape *shape, GString *text)
{
  const FkColorimetry *tags = &shape->colorimetry;

  for (const char *const *name = fk_colorimetry_names; *name; name++) {
    FkColorimetry named;
    fk_colorimetry_parse (*name, &named);
    if (shape->format && shape->format->model != FK_MODEL_YUV)
      named.range = FK_RANGE_FULL;
    if (memcmp (&named, tags, sizeof named) == 0) {
      g_string_append_printf (text, ",colorimetry=%s", *name);
      return;
    }
  }
  if (tags->range || tags->matrix || tags->transfer || tags->primaries)
    g_string_append_printf (text, ",colorimetry=%u:%u:%u:%u", tags->range, tags->matrix,
        tags->transfer, tags->primaries);
}

static void print_video_tags (const FkShape *shape, GString *text)
{
  print_colorimetry (shape, text);
  if (shape->chroma_site < G_N_ELEMENTS (sites) && sites[shape->chroma_site])
    g_string_append_printf (text, ",chroma-site=%s", sites[shape->chroma_site]);
  if (shape->par_n && shape->par_d && shape->par_n != shape->par_d)
    g_string_append_printf (text, ",par=%u/%u", shape->par_n, shape->par_d);
  if (shape->peak_nits)
    g_string_append_printf (text, ",peak=%u", shape->peak_nits);
  if (shape->interlaced)
    g_string_append_printf (text, ",interlaced%s%s", shape->bottom_first ? ",bottom-first" : "",
        shape->one_field ? ",one-field" : "");
}

char *fk_shape_print (const FkShape *shape)
{
  g_return_val_if_fail (shape && (guint) shape->layout < G_N_ELEMENTS (layouts), NULL);

  gboolean is_video = shape->layout == FK_LAYOUT_VIDEO;
  GString *text =
      g_string_new (is_video && shape->format ? shape->format->name : layouts[shape->layout]);

  if (shape->width || shape->height)
    g_string_append_printf (text, "%s%ux%u", text->len ? ":" : "", shape->width, shape->height);
  if (is_video)
    print_video_tags (shape, text);
  else
    g_string_append_printf (
        text, ",%s,channels=%u", fk_type_get_name (shape->type), shape->channels);
  if (!is_video && shape->items > 1)
    g_string_append_printf (text, ",items=%u", shape->items);
  if (!is_video && shape->frames)
    g_string_append_printf (text, ",frames=%u", shape->frames);
  if (!is_video && shape->patches)
    g_string_append_printf (text, ",patches=%ux%u", shape->patches, shape->patch_values);
  if (shape->orientation && fk_orientation_get_name (shape->orientation))
    g_string_append_printf (text, ",orientation=%s", fk_orientation_get_name (shape->orientation));
  return g_string_free (text, FALSE);
}
