/* A costly function of one float, as a small table of cubics.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/polynomial.h"
#include "ir/schedule.h"
#include "ir/tables.h"

/* The range from 0 to top is cut into segments, each with a cubic of its own. They lie as
 * floats do: each of some octaves has equally many, so they grow from zero on. */
typedef struct {
  double top;
  guint octave_bits, segment_bits; /* These are the log2 of the numbers of octaves and segments. */
  /* The terms of a segment lie side by side, and are loaded at once. But on a GPU, each term of up
   * to 32 segments has a row, so that a warp finds all that it needs in one cache line. */
  FkTarget target;
  GBytes *terms;
} FkCurve;

/* Computes the terms of @curve, whose other fields are set, for @func. The caller owns them. */
void fk_curve_fill (FkCurve *curve, FkCurveFunc *func, gconstpointer data);

/* Makes those terms a table instead, so that @func may depend on live values. */
FkTable fk_curve_tabulate (
    const FkCurve *curve, FkTables *tables, FkCurveFunc *func, gconstpointer data);

/* Tries ever larger tables, and compares each with @func all over the range. Which one it takes
 * does not depend on @target, and neither does any result. Returns: whether one is within
 * @tolerance. The caller then owns the terms of @curve. */
gboolean fk_curve_fit (FkCurve *curve, FkCurveFunc *func, gconstpointer data, double top,
    double tolerance, FkTarget target);

/* Returns: whether @x is in the range of @curve */
FkValue fk_curve_covers (FkBuilder *b, const FkCurve *curve, FkValue x);

/* Returns: @curve at @x; or some other number, if it does not cover @x */
FkValue fk_curve_read (FkBuilder *b, FkTables *tables, const FkCurve *curve, FkValue x);

typedef struct {
  FkValue x, weight;
} FkCurveProduct;

/* Does the same with the terms that fk_curve_tabulate() gave, at the sum of @count @products. The
 * weights take in the curve's own scale. */
FkValue fk_curve_read_table (FkBuilder *b, const FkTable *terms, const FkCurve *curve,
    const FkCurveProduct *products, guint count);
