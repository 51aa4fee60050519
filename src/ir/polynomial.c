/* Polynomials in IR, and those that stand for a costly function of one variable.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/polynomial.h"

#include <math.h>

FkPolynomial fk_polynomial_new (FkBuilder *b, const double *terms, guint count)
{
  FkPolynomial p = { count - 1 };

  g_assert (p.degree <= FK_MAX_DEGREE);
  for (guint i = 0; i < count; i++)
    p.terms[i] = fk_ir_float (b, terms[i]);
  return p;
}

FkValue fk_polynomial_evaluate (FkBuilder *b, FkPolynomial p, FkValue x)
{
  FkValue sum = p.terms[p.degree];

  for (guint i = p.degree; i-- > 0;)
    sum = fk_ir_fma (b, sum, x, p.terms[i]);
  return sum;
}

static double get_node (guint degree, guint index)
{
  return -cos (G_PI * (index + 0.5) / (degree + 1)) / 2;
}

/* Fills @terms with the polynomial that is zero at every node but number @skipped, and
 * whose highest term is 1. The nodes are those for a polynomial of @node_degree. */
static void multiply_roots (guint node_degree, guint skipped, double terms[FK_MAX_DEGREE + 1])
{
  guint degree = 0;

  terms[0] = 1;
  for (guint node = 0; node <= node_degree; node++) {
    if (node == skipped)
      continue;
    double root = get_node (node_degree, node);
    terms[++degree] = 0;
    for (guint i = degree + 1; i-- > 0;)
      terms[i] = (i > 0 ? terms[i - 1] : 0) - root * terms[i];
  }
}

/* This is Lagrange's form. It weighs differences from the middle value, which are small and so lose
 * little to rounding. */
FkPolynomial fk_polynomial_fit (FkBuilder *b, FkCurveFunc *func, gconstpointer data, FkValue centre,
    FkValue width, guint degree)
{
  FkValue values[FK_MAX_DEGREE + 1] = { 0 };
  FkPolynomial p = { degree };

  for (guint i = 0; i <= degree; i++) {
    values[i] = func (b, fk_ir_fma (b, width, fk_ir_float (b, get_node (degree, i)), centre), data);
    p.terms[i] = fk_ir_float (b, 0);
  }
  for (guint node = 0; node <= degree; node++) {
    FkValue excess = fk_ir_sub (b, values[node], values[degree / 2]);
    double basis[FK_MAX_DEGREE + 1] = { 0 }, at_node = 0;

    multiply_roots (degree, node, basis);
    for (guint i = degree + 1; i-- > 0;)
      at_node = at_node * get_node (degree, node) + basis[i];
    for (guint i = 0; i <= degree; i++)
      p.terms[i] = fk_ir_fma (b, excess, fk_ir_float (b, basis[i] / at_node), p.terms[i]);
  }
  p.terms[0] = fk_ir_add (b, p.terms[0], values[degree / 2]);
  return p;
}

/* Each step takes away a multiple of Chebyshev's polynomial, which is the smallest of its degree.
 * Every second term of that is zero. */
FkPolynomial fk_polynomial_economise (FkBuilder *b, FkPolynomial p, guint degree)
{
  for (; p.degree > degree; p.degree--) {
    double chebyshev[FK_MAX_DEGREE + 1] = { 0 };

    multiply_roots (p.degree - 1, G_MAXUINT, chebyshev);
    for (guint i = p.degree % 2; i < p.degree; i += 2)
      p.terms[i] = fk_ir_fma (b, p.terms[p.degree], fk_ir_float (b, -chebyshev[i]), p.terms[i]);
  }
  return p;
}

FkPolynomial fk_polynomial_shift (FkBuilder *b, FkPolynomial p, double shift)
{
  for (guint done = 0; done < p.degree; done++)
    for (guint i = p.degree; i-- > done;)
      p.terms[i] = fk_ir_fma (b, p.terms[i + 1], fk_ir_float (b, -shift), p.terms[i]);
  return p;
}

FkPolynomial fk_polynomial_fit_line (
    FkBuilder *b, FkCurveFunc *func, gconstpointer data, FkValue start, FkValue end)
{
  FkValue width = fk_ir_sub (b, end, start);
  FkValue centre = fk_ir_fma (b, width, fk_ir_float (b, 0.5), start);
  FkPolynomial line = fk_polynomial_fit (b, func, data, centre, width, 1);
  FkValue slope = fk_ir_div (b, line.terms[1], width);

  return (FkPolynomial){ 1, { fk_ir_sub (b, line.terms[0], fk_ir_mul (b, slope, centre)), slope } };
}
