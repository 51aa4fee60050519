/* Matrices of 3x3 numbers, row by row. fk_matrix_invert() is in the public API.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

/* Entry i of a matrix's adjugate is m[a] * m[b] - m[c] * m[d], and row i here has a, b, c and d. */
extern const guint8 fk_matrix_adjugate[9][4];

/* @result may be one of the others. */
void fk_matrix_multiply (const double left[9], const double right[9], double result[9]);
