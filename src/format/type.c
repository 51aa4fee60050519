/* Conversions between floats and the types of tensors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/type.h"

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
