/* The values of a body whose lanes are neighbouring columns.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm-sums.h"
#include "emit/llvm-types.h"
#include "emit/llvm-writer.h"
#include "emit/llvm.h"

#define FK_LLVM_MAX_LANES 16
#define FK_LLVM_MAX_VECTORS 4

/* A value that is the same in all columns, or grows by a constant from one to the next, is the
 * scalar of the first column. */
typedef struct {
  FkTerm term;
  gint32 slope;

  /* Other forms of a vector, where they have a name. */
  FkTerm whole;          /* Integers that equal the floats. */
  gboolean is_converted; /* Whether `term` is made from `whole`. */
  FkTerm word;           /* Has the number as its byte at bit `shift`. */
  guint shift;
  /* A sum of rows in the order that unpacking their bytes gives: the groups of four columns are
   * dealt out to the four vectors. */
  FkTerm unpacked;
} FkLaneValue;

/* What the code of a general body takes for granted. Its function checks that first. */
typedef struct {
  guint least_columns;
  struct {
    guint least_bytes, multiple;
  } rows[FK_MAX_SLOTS];
} FkLaneNeeds;

/* An iteration of the loop computes `n_vectors` vectors side by side, which hides their latencies.
 */
typedef struct {
  FkWriter *w;
  const FkLlvmTarget *target;
  const FkIr *ir;
  const FkSlot *slots; /* Those of the pass. */
  FkLaneNeeds *needs;
  guint lanes, n_vectors;
  gboolean keeps_order; /* LLVM must not undo the interleaving of the instructions. */
  guint vector;         /* The one that is being written. */
  guint alignment;      /* Each iteration starts at a multiple of this column. */

  /* For each value. One that is narrow or a pattern has wide terms only if something needs them. */
  FkLaneType *types;
  FkLaneValue *values;
  FkTerm *narrow;
  guint32 **patterns;
  const FkSum **sums;
} FkLanes;

FkLaneValue *fk_lanes_at (const FkLanes *l, FkValue v);

gboolean fk_lanes_is_scalar (const FkLanes *l, FkValue v);
gboolean fk_lanes_is_uniform (const FkLanes *l, FkValue v);
/* Returns: whether @v is computed from wide terms, so that its operands have those */
gboolean fk_lanes_is_wide (const FkLanes *l, FkValue v);

/* Returns: @v in every lane */
FkTerm fk_lanes_get_vector (const FkLanes *l, FkValue v);
/* Returns: @v in lane @lane */
FkTerm fk_lanes_get_lane (const FkLanes *l, FkValue v, guint lane);
/* Returns: what the scalar @v has grown by at lane @lane */
gint64 fk_lanes_get_growth (const FkLanes *l, FkValue v, guint lane);

FkLlvmElement fk_lanes_get_element (FkIrType type);

/* Each writes one kind of instruction. */
FkLaneValue fk_lanes_compute (const FkLanes *l, FkValue v);
FkTerm fk_lanes_load (const FkLanes *l, FkValue v);
/* Gives the LOAD @v and those near it their terms, if their lanes may lie in a few rows. */
void fk_lanes_load_slanted (const FkLanes *l, FkValue v);
void fk_lanes_store (const FkLanes *l, FkValue v);
void fk_lanes_count (const FkLanes *l, FkValue v);

/* Writes the whole body, for the columns from %vx on in row %y of item %item. */
void fk_lanes_write_body (FkLanes *l);

/* For narrow values and patterns. */

/* Writes the narrow instruction @v for all vectors at once, unless it is a NEXT. */
void fk_lanes_write_narrow (const FkLanes *l, FkValue v);
/* Returns: operand @i of the narrow instruction @v, in that one's type */
FkTerm fk_lanes_get_narrow_operand (const FkLanes *l, FkValue v, guint i);
/* Returns: the narrow LOAD @v from a table */
FkTerm fk_lanes_look_up (const FkLanes *l, FkValue v);
/* Returns: this vector's words, which have the narrow @bytes that are not zero, and @constant */
FkTerm fk_lanes_join_narrow_bytes (const FkLanes *l, const FkValue bytes[4], guint32 constant);
/* Returns: the 16-bit numbers @x times @weight / 2^15, rounded half up. @x is not the least. */
FkTerm fk_lanes_multiply_and_round (const FkLanes *l, FkTerm x, gint32 weight);
/* Returns: the signed 16-bit numbers @low and @high, saturated, as the bytes of one; or no name */
FkTerm fk_lanes_pack_pairs (const FkLanes *l, FkTerm low, FkTerm high);
/* Returns: the narrow LOAD @v, for which fk_lane_find_window() has a window */
FkTerm fk_lanes_load_interleaved (const FkLanes *l, FkValue v);
/* Writes the narrow STORE @v, one of those that fk_lane_list_interleaved() lists. */
void fk_lanes_store_interleaved (const FkLanes *l, FkValue v);
/* Returns: this vector's part of the narrow @v */
FkLaneValue fk_lanes_widen (const FkLanes *l, FkValue v);

void fk_lanes_work_out_pattern (const FkLanes *l, FkValue v);
/* Returns: the pattern @v as a term like @like. As integers, floats count two to the @grain. */
FkTerm fk_lanes_get_pattern (const FkLanes *l, FkValue v, FkTerm like, int grain);

/* For arithmetic. */

/* Rounds to words. What does not fit is the least integer if the target has AVX2 and @x 8 lanes or
 * more, and else poison. */
FkTerm fk_lanes_round (const FkLanes *l, FkTerm x);
/* Adds the other forms to @result, which is the vector @v, and may give it a cheaper term. */
void fk_lanes_find_forms (const FkLanes *l, FkValue v, FkLaneValue *result);
/* Returns: the DEPOSIT or OR @v by saturating packs, where those do better; else no name */
FkTerm fk_lanes_pack_bytes (const FkLanes *l, FkValue v);
/* @in is a DOT_LOW or a DOT_HIGH, and @args are its operands as vectors or as scalars. */
FkTerm fk_lanes_write_dot (const FkLanes *l, const FkInstruction *in, const FkTerm args[3]);
/* Writes @v for all vectors at once, if it is a dot product that gains by that. Returns: whether it
 * is */
gboolean fk_lanes_write_dot_of_rows (const FkLanes *l, FkValue v);
FkTerm fk_lanes_write_sum (const FkLanes *l, const FkSum *sum);
/* Returns: the two terms of @sum, which has picks, as the halves of each word */
FkTerm fk_lanes_write_terms (const FkLanes *l, const FkSum *sum);
/* Returns: the nearest integers to the float @v, where those take no conversion; else no name */
FkTerm fk_lanes_get_rounded (const FkLanes *l, FkValue v);
/* Calls x86's intrinsic for whole registers, which has a name in AVX2 and one in AVX-512. */
FkTerm fk_lanes_call_x86 (const FkLanes *l, const char *in_avx2, const char *in_avx512,
    FkLlvmElement element, FkTerm x, FkTerm y);
/* Returns: bytes that have the two of @pair and then @third at the start of each word */
FkTerm fk_lanes_pack_triples (const FkLanes *l, FkValue pair, FkValue third);
gboolean fk_lanes_can_saturate (const FkLanes *l);
/* Returns: words that saturate to @v, which fits an unsigned @element */
FkTerm fk_lanes_get_unsaturated (const FkLanes *l, FkValue v, FkLlvmElement element);
/* Returns: the @words of all vectors side by side, saturated to an unsigned @element */
FkTerm fk_lanes_saturate (const FkLanes *l, const FkTerm *words, FkLlvmElement element);

/* For loads and stores. */

/* Returns: where the address of @slot lies in the arguments; its stride follows that */
gsize fk_lanes_locate_slot (guint slot);
FkTerm fk_lanes_get_argument (const FkLanes *l, FkLlvmElement element, gsize offset);
/* Returns: the pointer for lane @lane of @access, once *@offset is added to it */
FkTerm fk_lanes_locate (const FkLanes *l, const FkInstruction *access, guint lane, gint64 *offset);
/* Returns: lane @lane of @words, which are not negative, in 64 bits */
FkTerm fk_lanes_take_word (FkWriter *w, FkTerm words, guint lane);

/* Returns: the element of @bytes bytes, or the word if they are more */
FkLlvmElement fk_lanes_get_integer (guint bytes);
/* Processors shuffle fastest within 16 bytes. Picks from 4 on are of @y. */
FkTerm fk_lanes_shuffle_fours (const FkLanes *l, FkTerm x, FkTerm y, const guint four[4]);
/* Returns: of each four lanes, the lower or upper two of @x and @y alternately */
FkTerm fk_lanes_zip (const FkLanes *l, FkTerm x, FkTerm y, gboolean upper);
/* Returns: of each four lanes, lane @column of all @rows */
FkTerm fk_lanes_transpose (const FkLanes *l, const FkTerm rows[4], guint column);
