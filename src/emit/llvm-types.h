/* Chooses how the lanes hold each value of a body.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm.h"

#define FK_LONGEST_PATTERN 64
/* So many values of 16 bits may lie side by side in a column of a store, and of a load. */
#define FK_MOST_INTERLEAVED 8
#define FK_MOST_DEINTERLEAVED 4

/* A narrow value is an integer of 8 or 16 bits, so that a register holds more columns of it. A
 * float is then the number of its grains. All other values are wide: they have 32 bits. */
typedef struct {
  gint32 slope; /* The value grows by this from column to column; see fk_ir_find_slopes(). */
  /* Constants that repeat along the row have this period. Other values have zero. */
  guint8 period;
  guint8 bits; /* A narrow instruction's operands have this width. Others have zero. */
  gint8 grain; /* The power of two that those operands count in, if they share one. */
  guint8 is_signed;
  guint8 lookup;    /* The FkLookup of a narrow LOAD from a table. */
  guint8 is_lifted; /* The FMA of a rounded product. Its narrow term is without the lift. */
  guint8 is_needed_wide;
  /* A sum that picks its bytes from memory takes so many instructions, and not its operands. */
  guint8 pixel_sum_cost;
  guint8 is_unused; /* Only such sums have the value as an operand. */
  guint8 n_users;   /* Two stands for any more. */
} FkLaneType;

/* @ir is placed. Without a @target it has one lane, and nothing is narrow or a pattern.
 * Returns: (transfer full): the type of each value */
FkLaneType *fk_lane_types_choose (const FkIr *ir, const FkLlvmTarget *target);

/* A load of two bytes is taken from a window of one column's step, which lies between bytes that
 * the body reads. Returns: whether @load has one, whose offset is then in @start */
gboolean fk_lane_find_window (
    const FkIr *ir, const FkLaneType *types, const FkInstruction *load, gint32 *start);

/* Fills @stores with the stores of two bytes that fill a column together with @v, from the left.
 * Returns: how many there are; or zero if they leave gaps, or cannot be interleaved in registers */
guint fk_lane_list_interleaved (
    const FkIr *ir, const FkLaneType *types, FkValue v, FkValue stores[FK_MOST_INTERLEAVED]);

/* Returns: whether @in is a dot product of two bytes that are loaded one by one */
gboolean fk_lane_joins_bytes (const FkIr *ir, const FkInstruction *in);
/* Returns: whether those also follow each other in their rows, and all columns weigh them alike */
gboolean fk_lane_is_dot_of_rows (const FkIr *ir, const FkLaneType *types, const FkInstruction *in);
/* Returns: whether @in is a DOT_HALVES by uniform weights, each of whose halves is a contiguous
 * load or a sum of such */
gboolean fk_lane_is_dot_of_halves (
    const FkIr *ir, const FkLaneType *types, const FkInstruction *in);

/* Loading or converting a sample afresh is cheaper than widening it.
 * Returns: whether the narrow @in is computed a second time where it is needed wide */
static inline gboolean fk_lane_is_repeated (const FkInstruction *in, const FkLaneType *type)
{
  return in->op == FK_OP_TO_FLOAT || (in->op == FK_OP_LOAD && !type->lookup);
}

/* Returns: the power of two that @v counts in when it is narrow */
static inline int fk_lane_get_grain (const FkIr *ir, FkValue v)
{
  return ir->code[v].type == FK_IR_F32 ? ir->facts[v].grain : 0;
}

/* What a body takes for each column, in instructions on wide vectors. */
typedef struct {
  double cost;          /* To run it. */
  double length;        /* To compile it, where a loop counts once. */
  double narrow_length; /* The part of that which is arithmetic on narrow values. */
  guint narrowest_bits;
  gboolean adds_rows;   /* It has dot products that take whole registers of bytes. */
  gboolean adds_halves; /* It has such that take whole registers of halves. */
} FkLaneWork;

FkLaneWork fk_lane_types_weigh (const FkIr *ir, const FkLaneType *types);
