/* The types of tensors: their names, their sizes, and how floats become them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/type.h"

#include <string.h>

const char *const fk_type_words[] = { "uchar", "char", "ushort", "short", "int", "half", "float",
  NULL };

static const struct {
  const char *numpy_name;
  guint bytes;
} types[] = {
  [FK_TYPE_UCHAR] = { "uint8", 1 },
  [FK_TYPE_CHAR] = { "int8", 1 },
  [FK_TYPE_USHORT] = { "uint16", 2 },
  [FK_TYPE_SHORT] = { "int16", 2 },
  [FK_TYPE_INT] = { "int32", 4 },
  [FK_TYPE_HALF] = { "float16", 2 },
  [FK_TYPE_FLOAT] = { "float32", 4 },
};

const char *fk_type_get_name (FkType type)
{
  g_return_val_if_fail ((guint) type < G_N_ELEMENTS (types), NULL);
  return types[type].numpy_name;
}

guint fk_type_get_bytes (FkType type)
{
  g_return_val_if_fail ((guint) type < G_N_ELEMENTS (types), 0);
  return types[type].bytes;
}

gboolean fk_type_find (const char *name, FkType *type)
{
  for (guint i = 0; name && i < G_N_ELEMENTS (types); i++) {
    if (g_ascii_strcasecmp (name, types[i].numpy_name) == 0 ||
        g_ascii_strcasecmp (name, fk_type_words[i]) == 0) {
      *type = (FkType) i;
      return TRUE;
    }
  }
  return FALSE;
}

/* NumPy's names end in digits of their own, so the whole word is tried first. */
gboolean fk_type_find_with_channels (const char *text, FkType *type, guint *channels)
{
  gsize length = strlen (text);

  *channels = 0;
  if (fk_type_find (text, type))
    return TRUE;
  if (length < 2 || text[length - 1] < '1' || text[length - 1] > '4' ||
      g_ascii_isdigit (text[length - 2]))
    return FALSE;
  g_autofree char *name = g_strndup (text, length - 1);
  *channels = (guint) (text[length - 1] - '0');
  return fk_type_find (name, type);
}

FkValue fk_type_encode (FkBuilder *b, FkType type, FkValue value)
{
  switch (type) {
    case FK_TYPE_UCHAR:
    case FK_TYPE_USHORT:
      return fk_ir_to_unsigned (b, value, 8 * fk_type_get_bytes (type));
    case FK_TYPE_CHAR:
      return fk_ir_iclamp (b, fk_ir_to_int (b, value), G_MININT8, G_MAXINT8);
    case FK_TYPE_SHORT:
      return fk_ir_iclamp (b, fk_ir_to_int (b, value), G_MININT16, G_MAXINT16);
    case FK_TYPE_INT:
      return fk_ir_to_int (b, value);
    case FK_TYPE_HALF:
      return fk_ir_to_half (b, value);
    default:
      return fk_ir_to_bits (b, value);
  }
}

FkValue fk_type_decode (FkBuilder *b, FkType type, FkValue bits)
{
  if (type == FK_TYPE_HALF)
    return fk_ir_from_half (b, bits);
  if (type == FK_TYPE_FLOAT)
    return fk_ir_from_bits (b, bits);
  if (type == FK_TYPE_CHAR || type == FK_TYPE_SHORT) {
    gint32 sign = type == FK_TYPE_CHAR ? 0x80 : 0x8000;
    bits = fk_ir_affine (b, fk_ir_xor (b, bits, fk_ir_int (b, sign)), 1, -sign);
  }
  return fk_ir_to_float (b, bits);
}

FkValue fk_type_round (FkBuilder *b, FkType type, FkValue value)
{
  FkValue bits = fk_type_encode (b, type, value);
  return fk_type_is_integer (type) ? fk_ir_to_float (b, bits) : fk_type_decode (b, type, bits);
}
