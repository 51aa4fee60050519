/* Polynomials in IR, and those that stand for a costly function of one variable.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

#define FK_MAX_DEGREE 12

/* The terms start with the constant one. They may be live, and are then computed once a frame. */
typedef struct {
  guint degree;
  FkValue terms[FK_MAX_DEGREE + 1];
} FkPolynomial;

/* Returns: the polynomial that has the @count constant @terms */
FkPolynomial fk_polynomial_new (FkBuilder *b, const double *terms, guint count);
#define FK_POLYNOMIAL(b, terms) fk_polynomial_new (b, terms, G_N_ELEMENTS (terms))

FkValue fk_polynomial_evaluate (FkBuilder *b, FkPolynomial p, FkValue x);

/* A function that builds its own IR. */
typedef FkValue FkCurveFunc (FkBuilder *b, FkValue x, gconstpointer data);

/* Interpolates @func at Chebyshev's nodes, which is nearly the best that @degree allows.
 * Returns: the polynomial in t that follows @func (@centre + @width * t) from t = -0.5 to 0.5 */
FkPolynomial fk_polynomial_fit (FkBuilder *b, FkCurveFunc *func, gconstpointer data, FkValue centre,
    FkValue width, guint degree);

/* Returns: the line in x that follows @func (x) from @start to @end */
FkPolynomial fk_polynomial_fit_line (
    FkBuilder *b, FkCurveFunc *func, gconstpointer data, FkValue start, FkValue end);

/* Returns: the polynomial of @degree that is nearly closest to @p from -0.5 to 0.5 */
FkPolynomial fk_polynomial_economise (FkBuilder *b, FkPolynomial p, guint degree);

/* Returns: the polynomial in x that is @p (x - @shift) */
FkPolynomial fk_polynomial_shift (FkBuilder *b, FkPolynomial p, double shift);
