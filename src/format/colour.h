/* What a format's codes mean: ranges, matrices and the tags that apply where none is given.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "format/format.h"

/* The weights of red and blue in luma. */
typedef struct {
  double red, blue;
} FkLumaWeights;

FkLumaWeights fk_matrix_get_weights (FkMatrix matrix);

/* Fills the rows that take R, G and B from 0 to 1 to luma from 0 to 1, and chroma from -0.5 to 0.5.
 */
void fk_matrix_get_rows (FkMatrix matrix, double rows[3][3]);

/* A component's code is zero + span * its value, on the scales above. */
typedef struct {
  double zero, span;
} FkCoding;

FkCoding fk_coding_get (const FkFormat *format, guint component, guint depth, FkRange range);

/* Sets the colour tags that the video @shape leaves unknown. */
void fk_shape_complete_colour (FkShape *shape);

/* Reads one of GStreamer's colorimetry names, or its form range:matrix:transfer:primaries. */
gboolean fk_colorimetry_parse (const char *text, FkColorimetry *colorimetry);
extern const char *const fk_colorimetry_names[];

/* Full-range BT.601 that states no transfer is what a JPEG holds. This says that it is sRGB. */
void fk_colorimetry_complete_jpeg (FkColorimetry *tags);

/* Transfers of one encoding are so alike that only `colorspace` converts between them. */
typedef enum {
  FK_ENCODING_SDR,
  FK_ENCODING_LINEAR,
  FK_ENCODING_PQ,
  FK_ENCODING_HLG,
} FkEncoding;

FkEncoding fk_transfer_get_encoding (FkTransfer transfer);

/* Returns: whether two sets of primaries are equal, or are both those of ordinary video */
gboolean fk_primaries_share_gamut (FkPrimaries x, FkPrimaries y);

/* Returns: whether @tags say SDR in the narrow gamut, as a tensor has it */
gboolean fk_colorimetry_is_ordinary (FkColorimetry tags);

static inline gboolean fk_transfer_is_hdr (FkTransfer transfer)
{
  return transfer == FK_TRANSFER_PQ || transfer == FK_TRANSFER_HLG;
}
