/* Multiplies and inverts matrices of 3x3 numbers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/matrix.h"

#include <math.h>
#include <string.h>

const guint8 fk_matrix_adjugate[9][4] = { { 4, 8, 5, 7 }, { 2, 7, 1, 8 }, { 1, 5, 2, 4 },
  { 5, 6, 3, 8 }, { 0, 8, 2, 6 }, { 2, 3, 0, 5 }, { 3, 7, 4, 6 }, { 1, 6, 0, 7 }, { 0, 4, 1, 3 } };

void fk_matrix_multiply (const double left[9], const double right[9], double result[9])
{
  double product[9] = { 0 };
  for (guint i = 0; i < 9; i++)
    for (guint k = 0; k < 3; k++)
      product[i] += left[i - i % 3 + k] * right[3 * k + i % 3];
  memcpy (result, product, sizeof product);
}

void fk_matrix_map_point (const double matrix[9], double point[2])
{
  double x = point[0], y = point[1], depth = matrix[6] * x + matrix[7] * y + matrix[8];

  point[0] = (matrix[0] * x + matrix[1] * y + matrix[2]) / depth;
  point[1] = (matrix[3] * x + matrix[4] * y + matrix[5]) / depth;
}

void fk_matrix_map_box (const double matrix[9], double box[4])
{
  double around[] = { INFINITY, INFINITY, -INFINITY, -INFINITY };

  for (guint i = 0; i < 4; i++) {
    double corner[] = { box[i & 1 ? 2 : 0], box[i & 2 ? 3 : 1] };
    fk_matrix_map_point (matrix, corner);
    for (guint axis = 0; axis < 2; axis++) {
      around[axis] = fmin (around[axis], corner[axis]);
      around[2 + axis] = fmax (around[2 + axis], corner[axis]);
    }
  }
  memcpy (box, around, sizeof around);
}

gboolean fk_matrix_invert (const double matrix[9], double inverse[9])
{
  double adjugate[9];

  for (guint i = 0; i < 9; i++) {
    const guint8 *at = fk_matrix_adjugate[i];
    adjugate[i] = matrix[at[0]] * matrix[at[1]] - matrix[at[2]] * matrix[at[3]];
  }
  double determinant = matrix[0] * adjugate[0] + matrix[1] * adjugate[3] + matrix[2] * adjugate[6];
  if (!isnormal (determinant))
    return FALSE;
  for (guint i = 0; i < 9; i++)
    inverse[i] = adjugate[i] / determinant;
  return TRUE;
}
