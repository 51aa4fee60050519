/* The matrices between sets of primaries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/matrix.h"
#include "format/transfer.h"

#define D65 0.3127, 0.3290
#define ILLUMINANT_C 0.310, 0.316

/* The x and y of red, green, blue and white, as in ITU-T H.273. */
static const double chromaticities[][8] = {
  [FK_PRIMARIES_BT709] = { 0.64, 0.33, 0.30, 0.60, 0.15, 0.06, D65 },
  [FK_PRIMARIES_BT470M] = { 0.67, 0.33, 0.21, 0.71, 0.14, 0.08, ILLUMINANT_C },
  [FK_PRIMARIES_BT470BG] = { 0.64, 0.33, 0.29, 0.60, 0.15, 0.06, D65 },
  [FK_PRIMARIES_SMPTE170M] = { 0.63, 0.34, 0.31, 0.595, 0.155, 0.07, D65 },
  [FK_PRIMARIES_SMPTE240M] = { 0.63, 0.34, 0.31, 0.595, 0.155, 0.07, D65 },
  [FK_PRIMARIES_FILM] = { 0.681, 0.319, 0.243, 0.692, 0.145, 0.049, ILLUMINANT_C },
  [FK_PRIMARIES_BT2020] = { 0.708, 0.292, 0.170, 0.797, 0.131, 0.046, D65 },
  [FK_PRIMARIES_ADOBERGB] = { 0.64, 0.33, 0.21, 0.71, 0.15, 0.06, D65 },
  [FK_PRIMARIES_SMPTEST428] = { 1, 0, 0, 1, 0, 0, 1.0 / 3, 1.0 / 3 },
  [FK_PRIMARIES_SMPTERP431] = { 0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.314, 0.351 },
  [FK_PRIMARIES_SMPTEEG432] = { 0.68, 0.32, 0.265, 0.69, 0.15, 0.06, D65 },
  [FK_PRIMARIES_EBU3213] = { 0.63, 0.34, 0.295, 0.605, 0.155, 0.077, D65 },
};

/* Fills @m with the matrix from RGB to Bradford's cone responses, as shares of those to white. */
static void get_cone_matrix (FkPrimaries primaries, double m[9])
{
  static const double cones[3][3] = { { 0.8951, 0.2664, -0.1614 }, { -0.7502, 1.7135, 0.0367 },
    { 0.0389, -0.0685, 1.0296 } };
  double inverse[9];

  for (guint row = 0; row < 3; row++) {
    double responses[4];
    for (guint c = 0; c < 4; c++) {
      double x = chromaticities[primaries][2 * c], y = chromaticities[primaries][2 * c + 1];
      responses[c] = cones[row][0] * x + cones[row][1] * y + cones[row][2] * (1 - x - y);
    }
    for (guint c = 0; c < 3; c++)
      m[3 * row + c] = responses[c] / responses[3];
  }

  /* Each primary is as strong as its part in white. */
  fk_matrix_invert (m, inverse);
  for (guint i = 0; i < 9; i++)
    m[i] *= inverse[i % 3 * 3] + inverse[i % 3 * 3 + 1] + inverse[i % 3 * 3 + 2];
}

void fk_primaries_convert (FkBuilder *b, FkValue rgb[3], FkPrimaries from, FkPrimaries to)
{
  if (from == to)
    return;

  double first[9], weights[9];
  get_cone_matrix (from, first);
  get_cone_matrix (to, weights);
  fk_matrix_invert (weights, weights);
  fk_matrix_multiply (weights, first, weights);

  /* Each row sums to 1. So differences from green do, and gray stays exactly gray. */
  FkValue green = rgb[1];
  const FkValue excess[] = { fk_ir_sub (b, rgb[0], green), 0, fk_ir_sub (b, rgb[2], green) };

  for (guint row = 0; row < 3; row++) {
    rgb[row] = green;
    for (guint c = 0; c < 3; c += 2)
      rgb[row] = fk_ir_fma (b, excess[c], fk_ir_float (b, weights[3 * row + c]), rgb[row]);
  }
}
