/* The types of tensors: their names, their sizes, and how floats become them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/type.h"

#include <string.h>

const char *const fk_type_words[] = { "uchar", "char", "ushort", "short", "int", "half", "float",
  "bfloat", "long", NULL };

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
  [FK_TYPE_BFLOAT] = { "bfloat16", 2 },
  [FK_TYPE_LONG] = { "int64", 8 },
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

static FkValue to_bfloat (FkBuilder *b, FkValue value)
{
  FkValue bits = fk_ir_to_bits (b, value);
  FkValue rounded = fk_ir_affine (b, fk_ir_iadd (b, bits, fk_ir_field (b, bits, 16, 1)), 1, 0x7fff);
  return fk_ir_select (
      b, fk_ir_eq (b, value, value), fk_ir_field (b, rounded, 16, 16), fk_ir_int (b, 0x7fc0));
}

/* Returns: the bits of a number of up to 4 bytes, in an integer's lowest */
static FkValue encode (FkBuilder *b, FkType type, FkValue value)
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
    case FK_TYPE_BFLOAT:
      return to_bfloat (b, value);
    default:
      return fk_ir_to_bits (b, value);
  }
}

static FkValue decode (FkBuilder *b, FkType type, FkValue bits)
{
  if (type == FK_TYPE_HALF)
    return fk_ir_from_half (b, bits);
  if (type == FK_TYPE_FLOAT)
    return fk_ir_from_bits (b, bits);
  if (type == FK_TYPE_BFLOAT)
    return fk_ir_from_bits (b, fk_ir_shl (b, bits, fk_ir_int (b, 16)));
  if (type == FK_TYPE_CHAR || type == FK_TYPE_SHORT) {
    gint32 sign = type == FK_TYPE_CHAR ? 0x80 : 0x8000;
    bits = fk_ir_affine (b, fk_ir_xor (b, bits, fk_ir_int (b, sign)), 1, -sign);
  }
  return fk_ir_to_float (b, bits);
}

static FkValue round_to_long (FkBuilder *b, FkValue value)
{
  FkValue whole = fk_ir_clamp (b, fk_ir_round (b, value), -0x1p63, 0x1p63);
  /* Adding zero turns -0 into 0. */
  return fk_ir_select (
      b, fk_ir_eq (b, value, value), fk_ir_add (b, whole, fk_ir_float (b, 0)), fk_ir_float (b, 0));
}

/* A number is a signed low word, plus a multiple of 2^32 that is its high word or one more. */
static void encode_long (FkBuilder *b, FkValue value, FkValue words[2])
{
  FkValue whole = round_to_long (b, value);
  FkValue multiple = fk_ir_round (b, fk_ir_mul (b, whole, fk_ir_float (b, 0x1p-32)));
  FkValue rest = fk_ir_fma (b, multiple, fk_ir_float (b, -0x1p32), whole);
  FkValue is_too_large = fk_ir_eq (b, whole, fk_ir_float (b, 0x1p63));
  /* The rest may be 2^31, which has the bits of its negative. */
  FkValue low = fk_ir_select (b, fk_ir_lt (b, rest, fk_ir_float (b, 0x1p31)),
      fk_ir_to_int (b, rest), fk_ir_int (b, G_MININT32));
  FkValue borrow =
      fk_ir_select (b, fk_ir_lt (b, rest, fk_ir_float (b, 0)), fk_ir_int (b, -1), fk_ir_int (b, 0));

  words[0] = fk_ir_select (b, is_too_large, fk_ir_int (b, -1), low);
  words[1] = fk_ir_iadd (b, fk_ir_to_int (b, multiple), borrow);
}

static FkValue decode_long (FkBuilder *b, FkValue low, FkValue high)
{
  FkValue carry = fk_ir_to_float (b, fk_ir_field (b, low, 31, 1));
  FkValue multiple = fk_ir_add (b, fk_ir_to_float (b, high), carry);
  return fk_ir_fma (b, multiple, fk_ir_float (b, 0x1p32), fk_ir_to_float (b, low));
}

FkValue fk_type_load (FkBuilder *b, FkType type, guint slot, FkValue row, FkValue index)
{
  gint32 bytes = (gint32) fk_type_get_bytes (type);
  FkValue bits =
      fk_ir_load (b, slot, row, fk_ir_affine (b, index, bytes, 0), (guint) MIN (bytes, 4));

  if (type != FK_TYPE_LONG)
    return decode (b, type, bits);
  return decode_long (b, bits, fk_ir_load (b, slot, row, fk_ir_affine (b, index, bytes, 4), 4));
}

void fk_type_store (FkBuilder *b, FkType type, guint slot, FkValue row, FkValue index,
    FkValue value, FkValue is_valid)
{
  gint32 bytes = (gint32) fk_type_get_bytes (type);
  FkValue words[2] = { 0 };

  if (type == FK_TYPE_LONG)
    encode_long (b, value, words);
  else
    words[0] = encode (b, type, value);
  for (gint32 i = 0; i < 2 && words[i]; i++) {
    fk_ir_store (b, slot, row, fk_ir_affine (b, index, bytes, 4 * i), (guint) MIN (bytes, 4),
        fk_ir_bool (b, TRUE), fk_ir_merge (b, is_valid, words[i], fk_ir_int (b, 0)));
  }
}

FkValue fk_type_round (FkBuilder *b, FkType type, FkValue value)
{
  if (type == FK_TYPE_LONG)
    return round_to_long (b, value);

  FkValue bits = encode (b, type, value);
  return fk_type_is_integer (type) ? fk_ir_to_float (b, bits) : decode (b, type, bits);
}
