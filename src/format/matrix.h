/* Matrices of 3x3 numbers, row by row. fk_matrix_invert() is in the public API.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

/* Entry i of a matrix's adjugate is m[a] * m[b] - m[c] * m[d], and row i here has a, b, c and d. */
extern const guint8 fk_matrix_adjugate[9][4];

/* @result may be one of the others. */
void fk_matrix_multiply (const double left[9], const double right[9], double result[9]);
/* Replaces @point by the position that @matrix takes it to. */
void fk_matrix_map_point (const double matrix[9], double point[2]);
/* Replaces @box, which is left, top, right and bottom, by the one around its mapped corners. */
void fk_matrix_map_box (const double matrix[9], double box[4]);
