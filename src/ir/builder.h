/* Builds IR. Constants are folded, exact rewrites applied and equal instructions reused on the way.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* What is built is a graph: a value may be used anywhere after it is made, since fk_ir_place()
 * works out later which region each instruction belongs in. */
typedef struct FkBuilder FkBuilder;

FkBuilder *fk_builder_new (const FkSpan spans[FK_N_AXES]);
void fk_builder_free (FkBuilder *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkBuilder, fk_builder_free)

/* Frees @b. Returns: the instructions that its stores need, not yet placed in regions */
FkIr *fk_builder_finish (FkBuilder *b);

/* Sets the origin of what is built from now on. Returns: the one before */
FkSourceOp fk_builder_set_origin (FkBuilder *b, FkSourceOp origin);

/* Returns: all that is built so far, until the next instruction is */
const FkIr *fk_builder_peek (const FkBuilder *b);

/* These two pointers last until the next instruction is built. */
const FkInstruction *fk_builder_get (const FkBuilder *b, FkValue v);
const FkFacts *fk_builder_get_facts (const FkBuilder *b, FkValue v);

/* Returns: a value that equals @in, whose type is filled in if its opcode or operands give it */
FkValue fk_ir_emit (FkBuilder *b, FkInstruction in);

/* Builds instruction @v of @ir again, where @map gives the new value of each operand. This sets the
 * origin to that of @v. */
FkValue fk_ir_copy (FkBuilder *b, const FkIr *ir, FkValue v, const FkValue *map);

FkValue fk_ir_int (FkBuilder *b, gint32 value);
FkValue fk_ir_float (FkBuilder *b, double value);
FkValue fk_ir_bool (FkBuilder *b, gboolean value);
FkValue fk_ir_coord (FkBuilder *b, FkAxis axis);
FkValue fk_ir_param (FkBuilder *b, FkIrType type, guint index);

gboolean fk_ir_is_const (const FkBuilder *b, FkValue v);
/* These two return whether @v is a constant, which is then in @value. */
gboolean fk_ir_get_int (const FkBuilder *b, FkValue v, gint32 *value);
gboolean fk_ir_get_float (const FkBuilder *b, FkValue v, float *value);

static inline FkValue fk_ir_op (
    FkBuilder *b, FkOpcode op, FkValue x, FkValue y, FkValue z, gint32 imm)
{
  return fk_ir_emit (b, (FkInstruction){ .op = (guint8) op, .imm = imm, .args = { x, y, z } });
}

#define FK_UNARY(name, OP)                                     \
  static inline FkValue fk_ir_##name (FkBuilder *b, FkValue x) \
  {                                                            \
    return fk_ir_op (b, FK_OP_##OP, x, 0, 0, 0);               \
  }
#define FK_BINARY(name, OP)                                               \
  static inline FkValue fk_ir_##name (FkBuilder *b, FkValue x, FkValue y) \
  {                                                                       \
    return fk_ir_op (b, FK_OP_##OP, x, y, 0, 0);                          \
  }
#define FK_TERNARY(name, OP)                                                         \
  static inline FkValue fk_ir_##name (FkBuilder *b, FkValue x, FkValue y, FkValue z) \
  {                                                                                  \
    return fk_ir_op (b, FK_OP_##OP, x, y, z, 0);                                     \
  }

FK_BINARY (iadd, IADD)
FK_BINARY (imul, IMUL)
FK_BINARY (imin, IMIN)
FK_BINARY (imax, IMAX)
FK_BINARY (and, AND)
FK_BINARY (or, OR)
FK_BINARY (xor, XOR)
FK_BINARY (shl, SHL)
FK_BINARY (shr, SHR)
FK_BINARY (sar, SAR)
FK_BINARY (add, FADD)
FK_BINARY (sub, FSUB)
FK_BINARY (mul, FMUL)
FK_BINARY (div, FDIV)
FK_TERNARY (fma, FMA)
FK_BINARY (min, FMIN)
FK_BINARY (max, FMAX)
FK_UNARY (abs, FABS)
FK_UNARY (sqrt, FSQRT)
FK_UNARY (floor, FFLOOR)
FK_UNARY (round, FROUND)
FK_UNARY (to_float, TO_FLOAT)
FK_UNARY (to_int, TO_INT)
FK_UNARY (to_half, TO_HALF)
FK_UNARY (from_half, FROM_HALF)
FK_UNARY (to_bits, TO_BITS)
FK_UNARY (from_bits, FROM_BITS)
FK_BINARY (ilt, ILT)
FK_BINARY (ieq, IEQ)
FK_BINARY (lt, FLT)
FK_BINARY (le, FLE)
FK_BINARY (eq, FEQ)
FK_BINARY (both, BOTH)
FK_BINARY (either, EITHER)
FK_UNARY (not, NOT)
FK_TERNARY (select, SELECT)
/* A merge is a select that puts what only its second operand needs in an `if` region. */
FK_TERNARY (merge, MERGE)

#undef FK_UNARY
#undef FK_BINARY
#undef FK_TERNARY

/* Returns: @x * @scale + @offset */
FkValue fk_ir_affine (FkBuilder *b, FkValue x, gint32 scale, gint32 offset);
FkValue fk_ir_isub (FkBuilder *b, FkValue x, FkValue y);
FkValue fk_ir_iclamp (FkBuilder *b, FkValue x, gint32 low, gint32 high);
/* The quotient is rounded down. @divisor must be positive, and @x known to be above -2^30. */
FkValue fk_ir_floor_div (FkBuilder *b, FkValue x, gint32 divisor);
FkValue fk_ir_floor_mod (FkBuilder *b, FkValue x, gint32 divisor);
FkValue fk_ir_field (FkBuilder *b, FkValue x, guint shift, guint bits);
/* Returns: @base | @x << @shift */
FkValue fk_ir_deposit (FkBuilder *b, FkValue base, FkValue x, guint shift);
FkValue fk_ir_to_unsigned (FkBuilder *b, FkValue x, guint bits);
/* NaN gives @low. */
FkValue fk_ir_clamp (FkBuilder *b, FkValue x, double low, double high);
/* Returns: @x * @factor, with a factor that is more exact than a float */
FkValue fk_ir_scale (FkBuilder *b, FkValue x, double factor);

/* @bytes is 1, 2 or 4. The caller keeps @row and @column inside the plane wherever the grid is. */
FkValue fk_ir_load (FkBuilder *b, guint slot, FkValue row, FkValue column, guint bytes);
/* A store may not be built inside a loop. */
void fk_ir_store (FkBuilder *b, guint slot, FkValue row, FkValue column, guint bytes,
    FkValue condition, FkValue value);

#define FK_MAX_CARRIES 128

typedef struct {
  FkValue index;
  FkValue values[FK_MAX_CARRIES];

  /* Only the builder uses the following fields. */
  FkValue loop, is_active, carries[FK_MAX_CARRIES];
  guint n_values;
} FkLoop;

/* Opens a loop of @count iterations, which may differ from column to column if its range is known.
 * The values of @loop start as the @n_values of @first. In the body, read and replace them; after
 * fk_ir_end_loop() they are the results, and nothing else that depends on the index may be used. */
void fk_ir_begin_loop (
    FkBuilder *b, FkLoop *loop, FkValue count, const FkValue *first, guint n_values);
void fk_ir_end_loop (FkBuilder *b, FkLoop *loop);
