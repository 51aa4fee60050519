/* Reads NumPy's .npy files.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "file/formats.h"

#define MAX_HEADER_BYTES 65535

typedef struct {
  char kind; /* b, u, i or f */
  guint item_bytes;
  gboolean is_big_endian, is_fortran;
  guint sides[3];
} Array;

static guint64 get_integer (const guint8 *bytes, guint count, gboolean is_big_endian)
{
  guint64 value = 0;
  for (guint i = 0; i < count; i++)
    value = value << 8 | bytes[is_big_endian ? i : count - 1 - i];
  return value;
}

/* Returns: the text of a Python dictionary */
static char *read_header (FkFile *file, GError **error)
{
  guint8 version[2], field[4];
  gboolean has_version = fk_file_read (file, version, sizeof version) == sizeof version;

  if (has_version && (version[0] < 1 || version[0] > 3)) {
    fk_file_fail (file, error, FK_ERROR_FILE,
        "version %u of the .npy format is unknown; save it with numpy.save()", version[0]);
    return NULL;
  }
  guint field_bytes = has_version && version[0] == 1 ? 2 : 4;
  if (has_version && fk_file_read (file, field, field_bytes) == field_bytes) {
    gsize length = get_integer (field, field_bytes, FALSE);
    g_autofree char *header = length <= MAX_HEADER_BYTES ? g_malloc0 (length + 1) : NULL;
    if (header && fk_file_read (file, header, length) == length)
      return g_strdelimit (g_steal_pointer (&header), "\"", '\'');
  }
  fk_file_fail (file, error, FK_ERROR_FILE,
      "its header is truncated or too long; save it again with numpy.save()");
  return NULL;
}

/* Returns: what the group in @pattern matches in the value of @key, or NULL */
static char *find_value (const char *header, const char *key, const char *pattern)
{
  g_autofree char *whole = g_strdup_printf ("'%s'\\s*:\\s*%s", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (whole, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  return g_regex_match (regex, header, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static gboolean parse_type (FkFile *file, const char *text, Array *array, GError **error)
{
  static const char *const known[] = { "b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2",
    "f4", "f8", NULL };
  const char *name = text + (*text && strchr ("<>|=", *text));

  if (!g_strv_contains (known, name)) {
    return fk_file_fail (file, error, FK_ERROR_FILE,
        "its dtype %.20s is not a bool, an integer or a float of up to 64 bits; "
        "convert it with astype(\"float32\")",
        *text ? text : "with fields");
  }
  array->kind = name[0];
  array->item_bytes = (guint) (name[1] - '0');
  array->is_big_endian = *text == '>' || (*text != '<' && G_BYTE_ORDER == G_BIG_ENDIAN);
  return TRUE;
}

static gboolean parse_shape (FkFile *file, const char *text, Array *array, GError **error)
{
  g_auto (GStrv) words = g_strsplit_set (text, ", L", -1); /* Python 2 wrote 480L. */
  guint *sides = array->sides, count = 0;
  gboolean fits = TRUE;

  for (char **word = words; *word && fits; word++) {
    if (!**word)
      continue;
    if (count == 3) {
      fits = sides[0] == 1;
      memmove (sides, sides + 1, --count * sizeof *sides);
    }
    guint64 side = g_ascii_strtoull (*word, NULL, 10);
    sides[count++] = (guint) MIN (side, G_MAXUINT);
    fits &= side > 0;
  }
  /* (C,) and (C, 1, 1) are one pixel, as (1, 1, C) is. */
  if (count < 2 || (count == 3 && sides[1] == 1 && sides[2] == 1 && sides[0] <= 4)) {
    sides[2] = count > 0 ? sides[0] : 1;
    sides[0] = sides[1] = 1;
    fits &= sides[2] <= 4;
  } else if (count == 2) {
    sides[2] = 1;
  }
  if (fits && MIN (sides[0], sides[2]) <= 4)
    return TRUE;
  return fk_file_fail (file, error, FK_ERROR_FILE,
      "its shape (%.60s) is not a picture's; give (H, W), (H, W, C), (C, H, W) or (C,) with up to "
      "4 channels",
      text);
}

static gboolean parse_header (FkFile *file, const char *header, Array *array, GError **error)
{
  g_autofree char *type = find_value (header, "descr", "['[]([^'(]*)");
  g_autofree char *order = find_value (header, "fortran_order", "(True|False)");
  g_autofree char *shape = find_value (header, "shape", "\\(([0-9, L]*)\\)");

  if (!type || !order || !shape) {
    return fk_file_fail (file, error, FK_ERROR_FILE,
        "its header has no valid \"%s\"; save it again with numpy.save()",
        !type ? "descr" : (!order ? "fortran_order" : "shape"));
  }
  array->is_fortran = g_str_equal (order, "True");
  return parse_type (file, type, array, error) && parse_shape (file, shape, array, error);
}

static float get_float (const Array *array, guint64 bits)
{
  union {
    guint64 long_bits;
    guint32 bits;
    double long_number;
    float number;
  } same = { bits };

  if (array->kind == 'u')
    return (float) bits;
  if (array->kind == 'i') {
    guint64 sign = G_GUINT64_CONSTANT (1) << (8 * array->item_bytes - 1);
    return (float) (gint64) ((bits ^ sign) - sign);
  }
  if (array->item_bytes == 8)
    return (float) same.long_number;
  same.bits = (guint32) bits;
  if (array->item_bytes == 4)
    return same.number;

  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31
      ? (fraction ? NAN : INFINITY)
      : ldexpf ((float) (fraction + (exponent ? 1024 : 0)), MAX (exponent, 1) - 25);
  return bits >> 15 ? -size : size;
}

static void put_item (const Array *array, const guint8 *item, FkImage *image, gsize index)
{
  guint64 bits = get_integer (item, array->item_bytes, array->is_big_endian);

  if (image->sample_bytes == 1)
    ((guint8 *) image->samples)[index] = array->kind == 'b' ? bits != 0 : (guint8) bits;
  else if (image->sample_bytes == 2)
    ((guint16 *) image->samples)[index] = (guint16) bits;
  else
    ((float *) image->samples)[index] = get_float (array, bits);
}

/* Leaves the items in C's order. */
static gboolean read_items (FkFile *file, const Array *array, FkImage *image, GError **error)
{
  const guint *sides = array->sides;
  gsize count = (gsize) sides[0] * sides[1] * sides[2];
  guint8 chunk[16384];

  for (gsize i = 0; i < count;) {
    gsize wanted = MIN (count - i, sizeof chunk / array->item_bytes);
    gsize got = fk_file_read (file, chunk, wanted * array->item_bytes) / array->item_bytes;
    if (got < wanted) {
      return fk_file_fail (file, error, FK_ERROR_FILE,
          "it is truncated after %zu of %zu numbers; save it again", i + got, count);
    }
    for (gsize k = 0; k < got; k++, i++) {
      gsize index = i;
      if (array->is_fortran) {
        gsize rest = i / sides[0];
        index = (i % sides[0] * sides[1] + rest % sides[1]) * sides[2] + rest / sides[1];
      }
      put_item (array, chunk + k * array->item_bytes, image, index);
    }
  }
  return TRUE;
}

gboolean fk_npy_read (FkFile *file, gsize most_bytes, FkImage *image, GError **error)
{
  g_autofree char *header = read_header (file, error);
  Array array = { .item_bytes = 1 };
  if (!header || !parse_header (file, header, &array, error))
    return FALSE;

  image->is_planar = array.sides[2] > 4;
  image->height = array.sides[image->is_planar];
  image->width = array.sides[image->is_planar + 1];
  image->channels = array.sides[image->is_planar ? 0 : 2];
  gboolean is_small = array.kind == 'b' || (array.kind == 'u' && array.item_bytes <= 2);
  image->sample_bytes = is_small ? array.item_bytes : sizeof (float);
  return fk_image_allocate (image, file, most_bytes, error) &&
      (!image->samples || read_items (file, &array, image, error));
}
