/* Bayer's matrix of 8 by 8 thresholds, computed from the bits of a position.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/dither.h"

#define ORDER 3
#define MANTISSA_BITS 23
#define BITS_OF_ONE 0x3f800000

/* Returns: the low bits of @position in reverse, with a gap after each, as the start of a mantissa
 */
static FkValue spread (FkBuilder *b, FkValue position)
{
  FkValue bits = fk_ir_int (b, 0);

  for (guint i = 0; i < ORDER; i++)
    bits = fk_ir_deposit (b, bits, fk_ir_field (b, position, i, 1), MANTISSA_BITS - 2 - 2 * i);
  return bits;
}

/* The threshold is the fraction of a float. What depends on the column and what depends on the row
 * meet in one instruction. */
FkValue fk_ir_dither (FkBuilder *b, FkValue value, FkValue x, FkValue y)
{
  FkValue column = fk_ir_affine (b, spread (b, x), 2, 0);
  FkValue row = fk_ir_affine (b, spread (b, y), 3, BITS_OF_ONE);
  FkValue threshold = fk_ir_from_bits (b, fk_ir_xor (b, column, row));

  return fk_ir_add (
      b, value, fk_ir_sub (b, threshold, fk_ir_float (b, 1.5 - 0.5 / (1 << 2 * ORDER))));
}

static void lower_dither (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  for (guint c = 0; c < MIN (map->stage.picture.channels, FK_ALPHA); c++)
    pixel->v[c] = fk_ir_dither (lowering->b, pixel->v[c], point.at[FK_AXIS_X], point.at[FK_AXIS_Y]);
}

FkStage *fk_stage_dither (FkStage *source)
{
  return fk_stage_map (source, lower_dither, NULL, 8);
}
