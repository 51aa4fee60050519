/* Colour matrices, code ranges and named colorimetries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/colour.h"

#include <math.h>

#define MAX_SD_LINES 576

#define COLORIMETRIES(X)                                    \
  X ("bt601", LIMITED, BT601, BT601, SMPTE170M)             \
  X ("bt709", LIMITED, BT709, BT709, BT709)                 \
  X ("smpte240m", LIMITED, SMPTE240M, SMPTE240M, SMPTE240M) \
  X ("srgb", FULL, RGB, SRGB, BT709)                        \
  X ("bt2020", LIMITED, BT2020, BT2020_12, BT2020)          \
  X ("bt2020-10", LIMITED, BT2020, BT2020_10, BT2020)       \
  X ("bt2100-pq", LIMITED, BT2020, PQ, BT2020)              \
  X ("bt2100-hlg", LIMITED, BT2020, HLG, BT2020)

#define NAME(name, range, matrix, transfer, primaries) name,
const char *const fk_colorimetry_names[] = { COLORIMETRIES (NAME) NULL };

#define TAGS(name, range, matrix, transfer, primaries) \
  { FK_RANGE_##range, FK_MATRIX_##matrix, FK_TRANSFER_##transfer, FK_PRIMARIES_##primaries },
static const FkColorimetry named_colorimetries[] = { COLORIMETRIES (TAGS) };

gboolean fk_colorimetry_parse (const char *text, FkColorimetry *colorimetry)
{
  static const guint largest[] = { FK_RANGE_LIMITED, FK_MATRIX_BT2020, FK_TRANSFER_BT601,
    FK_PRIMARIES_EBU3213 };

  for (guint i = 0; fk_colorimetry_names[i]; i++) {
    if (g_ascii_strcasecmp (text, fk_colorimetry_names[i]) == 0) {
      *colorimetry = named_colorimetries[i];
      return TRUE;
    }
  }

  g_auto (GStrv) parts = g_strsplit (text, ":", -1);
  guint64 numbers[G_N_ELEMENTS (largest)];
  if (g_strv_length (parts) != G_N_ELEMENTS (largest))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (largest); i++)
    if (!g_ascii_string_to_unsigned (g_strstrip (parts[i]), 10, 0, largest[i], &numbers[i], NULL))
      return FALSE;
  *colorimetry = (FkColorimetry){ (FkRange) numbers[0], (FkMatrix) numbers[1],
    (FkTransfer) numbers[2], (FkPrimaries) numbers[3] };
  return TRUE;
}

FkLumaWeights fk_matrix_get_weights (FkMatrix matrix)
{
  switch (matrix) {
    case FK_MATRIX_FCC:
      return (FkLumaWeights){ 0.30, 0.11 };
    case FK_MATRIX_BT709:
      return (FkLumaWeights){ 0.2126, 0.0722 };
    case FK_MATRIX_SMPTE240M:
      return (FkLumaWeights){ 0.212, 0.087 };
    case FK_MATRIX_BT2020:
      return (FkLumaWeights){ 0.2627, 0.0593 };
    default:
      return (FkLumaWeights){ 0.299, 0.114 };
  }
}

void fk_matrix_get_rows (FkMatrix matrix, double rows[3][3])
{
  FkLumaWeights weights = fk_matrix_get_weights (matrix);
  const double luma[3] = { weights.red, 1 - weights.red - weights.blue, weights.blue };

  for (guint c = 0; c < 3; c++) {
    rows[0][c] = luma[c];
    rows[1][c] = ((c == 2) - luma[c]) / (2 * (1 - weights.blue));
    rows[2][c] = ((c == 0) - luma[c]) / (2 * (1 - weights.red));
  }
}

FkCoding fk_coding_get (const FkFormat *format, guint component, guint depth, FkRange range)
{
  gboolean is_chroma = format->model == FK_MODEL_YUV && (component == 1 || component == 2);
  double unit = ldexp (1, (int) depth - 8);

  if (range == FK_RANGE_LIMITED && component != 3)
    return is_chroma ? (FkCoding){ 128 * unit, 224 * unit } : (FkCoding){ 16 * unit, 219 * unit };
  return (FkCoding){ is_chroma ? 128 * unit : 0, 256 * unit - 1 };
}

FkEncoding fk_transfer_get_encoding (FkTransfer transfer)
{
  switch (transfer) {
    case FK_TRANSFER_LINEAR:
      return FK_ENCODING_LINEAR;
    case FK_TRANSFER_PQ:
      return FK_ENCODING_PQ;
    case FK_TRANSFER_HLG:
      return FK_ENCODING_HLG;
    default:
      return FK_ENCODING_SDR;
  }
}

static gboolean is_narrow (FkPrimaries primaries)
{
  return primaries == FK_PRIMARIES_BT709 || primaries == FK_PRIMARIES_BT470BG ||
      primaries == FK_PRIMARIES_SMPTE170M || primaries == FK_PRIMARIES_SMPTE240M ||
      primaries == FK_PRIMARIES_EBU3213;
}

gboolean fk_primaries_share_gamut (FkPrimaries x, FkPrimaries y)
{
  return x == y || (is_narrow (x) && is_narrow (y));
}

gboolean fk_colorimetry_is_ordinary (FkColorimetry tags)
{
  return fk_transfer_get_encoding (tags.transfer) == FK_ENCODING_SDR && is_narrow (tags.primaries);
}

void fk_colorimetry_complete_jpeg (FkColorimetry *tags)
{
  if (tags->range != FK_RANGE_FULL || tags->matrix != FK_MATRIX_BT601 || tags->transfer)
    return;
  tags->transfer = FK_TRANSFER_SRGB;
  if (!tags->primaries)
    tags->primaries = FK_PRIMARIES_BT709;
}

void fk_shape_complete_colour (FkShape *shape)
{
  FkColorimetry *tags = &shape->colorimetry, usual;
  gboolean is_yuv = shape->format->model == FK_MODEL_YUV;
  gboolean is_sd = (shape->window.height ? shape->window.height : shape->height) <= MAX_SD_LINES;

  fk_colorimetry_parse (!is_yuv ? "srgb" : is_sd ? "bt601" : "bt709", &usual);
  if (tags->transfer == FK_TRANSFER_PQ || tags->transfer == FK_TRANSFER_HLG) {
    usual.matrix = is_yuv ? FK_MATRIX_BT2020 : usual.matrix;
    usual.primaries = FK_PRIMARIES_BT2020;
  }
  fk_colorimetry_complete_jpeg (tags);
  if (!tags->range)
    tags->range = usual.range;
  if (!is_yuv || tags->matrix <= FK_MATRIX_RGB)
    tags->matrix = usual.matrix;
  if (!tags->transfer)
    tags->transfer = usual.transfer;
  if (!tags->primaries)
    tags->primaries = usual.primaries;

  if (!is_yuv)
    shape->chroma_site = FK_CHROMA_SITE_UNKNOWN;
  else if (!shape->chroma_site)
    shape->chroma_site = is_sd ? FK_CHROMA_SITE_JPEG : FK_CHROMA_SITE_H_COSITED;
}
