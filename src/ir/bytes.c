/* Byte permutations in place of shifts and masks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/bytes.h"

#define IDENTITY 0x3210

FkValue fk_ir_gather_bytes (FkBuilder *b, const FkByte bytes[4])
{
  FkValue words[4], result = 0;
  guint selector = IDENTITY, left = 0xf;

  for (guint i = 0; i < 4; i++)
    words[i] = bytes[i].word ? bytes[i].word : fk_ir_int (b, 0);
  /* Each round takes all that the next word gives. The first needs no instruction of its own. */
  while (left) {
    FkValue word = words[__builtin_ctz (left)];

    for (guint i = 0; i < 4; i++) {
      if (words[i] != word)
        continue;
      selector = (selector & ~(0xfu << 4 * i)) | (bytes[i].index + (result ? 4 : 0)) << 4 * i;
      left &= ~(1u << i);
    }
    if (!result && (left || selector == IDENTITY)) {
      result = word;
      continue;
    }
    result = fk_ir_op (b, FK_OP_PERMUTE, result ? result : word, word, 0, (gint32) selector);
    selector = IDENTITY;
  }
  return result;
}

static FkByte trace_byte (const FkBuilder *b, FkByte byte)
{
  const FkInstruction *in = fk_builder_get (b, byte.word);
  guint source = (guint) in->imm >> 4 * byte.index & 7;
  gint32 constant;

  /* Looking through one with two sources could only add to the words that are needed. */
  if (in->op == FK_OP_PERMUTE && fk_ir_is_const (b, in->args[1]))
    byte = (FkByte){ in->args[source / 4], source % 4 };
  if (fk_ir_get_int (b, byte.word, &constant) && (constant >> 8 * byte.index & 0xff) == 0)
    return (FkByte){ 0 };
  return byte;
}

/* Adds @v, from byte @first on, to @bytes. Returns: whether it is whole bytes that fall on zeros */
static gboolean find_bytes (
    const FkBuilder *b, FkValue v, guint first, guint depth, FkByte bytes[4])
{
  const FkInstruction *in = fk_builder_get (b, v);
  gboolean is_field = in->op == FK_OP_FIELD;
  guint shift = is_field ? FK_FIELD_SHIFT (in->imm) : 0,
        bits = is_field ? FK_FIELD_BITS (in->imm) : 32;

  if (in->op == FK_OP_DEPOSIT || in->op == FK_OP_OR) {
    return depth < 4 && in->imm % 8 == 0 && find_bytes (b, in->args[0], first, depth + 1, bytes) &&
        find_bytes (b, in->args[1], first + (guint) in->imm / 8, depth + 1, bytes);
  }
  if ((!is_field && in->op != FK_OP_CONST) || shift % 8 != 0 || bits % 8 != 0 || shift + bits > 32)
    return FALSE;
  for (guint i = 0; i < bits / 8 && first + i < 4; i++) {
    FkByte byte = trace_byte (b, (FkByte){ is_field ? in->args[0] : v, shift / 8 + i });
    if (byte.word && bytes[first + i].word)
      return FALSE;
    if (byte.word)
      bytes[first + i] = byte;
  }
  return TRUE;
}

FkValue fk_ir_permute_deposits (FkBuilder *b, FkValue v)
{
  FkByte bytes[4] = { 0 };
  return find_bytes (b, v, 0, 0, bytes) ? fk_ir_gather_bytes (b, bytes) : v;
}
