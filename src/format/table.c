/* The rows of the format table, and how to look them up.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/format.h"

/* ARGB64, AYUV64, RGB16 and their kin are in the host's byte order. */
G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum {
  LE,
  BE,
};

/* clang-format off */

#define HEAD(text, colours, alpha, step_x, step_y, count) \
  .name = (text), .model = FK_MODEL_##colours, .has_alpha = (alpha), \
  .chroma_step_x = (step_x), .chroma_step_y = (step_y), .n_planes = (count)

/* Samples of 8 bits fill a byte. Deeper ones lie in two, at the bottom unless TOP lifts them. */
#define BYTES(depth) ((depth) > 8 ? 2 : 1)
#define TOP(depth) (8 * BYTES (depth) - (depth))

/* A plane whose groups are @n such samples, and the lowest bit of the one at @index in memory. */
#define ROW(n, depth, pixels, order) \
  { (n) == 3 ? 1 : MIN (4, (n) * BYTES (depth)), (n) * BYTES (depth), pixels, order }
#define AT(index, n, depth, order) \
  (8 * BYTES (depth) * ((order) == BE ? (n) - 1 - (index) : (index)) + TOP (depth))

/* A pixel is @n samples. The last four arguments are the components' places among them. */
#define PACKED(text, colours, alpha, n, depth, order, c0, c1, c2, c3) \
  { HEAD (text, colours, alpha, 1, 1, 1), .planes = { ROW (n, depth, 1, order) }, .components = { \
    { 0, depth, { AT (c0, n, depth, order) } }, { 0, depth, { AT (c1, n, depth, order) } }, \
    { 0, depth, { AT (c2, n, depth, order) } }, \
    { 0, (n) == 4 ? (depth) : 0, { AT (c3, n, depth, order) } } } }
#define WITH_ALPHA(text, colours, depth, order, ...) \
  PACKED (text, colours, TRUE, 4, depth, order, __VA_ARGS__)
#define PADDED(text, ...) PACKED (text, RGB, FALSE, 4, 8, LE, __VA_ARGS__)
#define TRIPLE(text, colours, ...) PACKED (text, colours, FALSE, 3, 8, LE, __VA_ARGS__, 0)

/* Two pixels are four samples, at these places. */
#define PACKED_422(text, depth, order, y0, y1, u, v) \
  { HEAD (text, YUV, FALSE, 2, 1, 1), .planes = { ROW (4, depth, 2, order) }, .components = { \
    { 0, depth, { AT (y0, 4, depth, order), AT (y1, 4, depth, order) } }, \
    { 0, depth, { AT (u, 4, depth, order) } }, { 0, depth, { AT (v, 4, depth, order) } } } }

/* A plane for each component: number @p0 for the first, and so on. Alpha's is the last. */
#define PLANAR(text, colours, alpha, step_x, step_y, depth, order, p0, p1, p2) \
  { HEAD (text, colours, alpha, step_x, step_y, 3 + (alpha)), \
    .planes = { ROW (1, depth, 1, order), ROW (1, depth, step_x, order), \
      ROW (1, depth, step_x, order), ROW (1, depth, 1, order) }, \
    .components = { { p0, depth, { 0 } }, { p1, depth, { 0 } }, { p2, depth, { 0 } }, \
      { 3, (alpha) ? (depth) : 0, { 0 } } } }
#define Y_U_V(text, depth, order, step_x, step_y) \
  PLANAR (text, YUV, FALSE, step_x, step_y, depth, order, 0, 1, 2)
#define Y_U_V_A(text, depth, order, step_x, step_y) \
  PLANAR (text, YUV, TRUE, step_x, step_y, depth, order, 0, 1, 2)
#define G_B_R(text, depth, order, alpha) PLANAR (text, RGB, alpha, 1, 1, depth, order, 2, 0, 1)

/* A plane of luma, one of chroma pairs with U at place @u, and perhaps one of alpha. */
#define SEMI_PLANAR(text, depth, order, step_x, step_y, u, alpha) \
  { HEAD (text, YUV, alpha, step_x, step_y, 2 + (alpha)), \
    .planes = { ROW (1, depth, 1, order), ROW (2, depth, step_x, order), \
      ROW (1, depth, 1, order) }, \
    .components = { { 0, depth, { TOP (depth) } }, { 1, depth, { AT (u, 2, depth, order) } }, \
      { 1, depth, { AT (1 - (u), 2, depth, order) } }, { 2, (alpha) ? (depth) : 0, { 0 } } } }

#define GRAY(text, depth, order) \
  { HEAD (text, GRAY, FALSE, 1, 1, 1), .planes = { ROW (1, depth, 1, order) }, \
    .components = { { 0, depth, { 0 } } } }

/* A pixel is one word. The components follow, each as FIELD (depth, lowest bit). */
#define FIELD(depth, bit) { 0, depth, { bit } }
#define FIELDS(text, colours, alpha, bytes, order, ...) \
  { HEAD (text, colours, alpha, 1, 1, 1), .planes = { { bytes, bytes, 1, order } }, \
    .components = { __VA_ARGS__ } }
#define TEN_AND_TWO(text, colours, alpha, c0, c1, c2) \
  FIELDS (text, colours, alpha, 4, LE, \
    FIELD (10, c0), FIELD (10, c1), FIELD (10, c2), FIELD (2, 30))

/* NV12 and NV16 with three samples in 32 bits, or four in 40. */
#define THREE_IN_32(text, step_y) \
  { HEAD (text, YUV, FALSE, 2, step_y, 2), .planes = { { 4, 4, 3, LE }, { 4, 8, 6, LE } }, \
    .components = { { 0, 10, { 0, 10, 20 } }, { 1, 10, { 0, 20, 42 } }, \
      { 1, 10, { 10, 32, 52 } } } }
#define FOUR_IN_40(text, step_y) \
  { HEAD (text, YUV, FALSE, 2, step_y, 2), .planes = { { 1, 5, 4, LE }, { 1, 5, 4, LE } }, \
    .components = { { 0, 10, { 0, 10, 20, 30 } }, { 1, 10, { 0, 20 } }, { 1, 10, { 10, 30 } } } }

/* Two rows of the table, whose names are @stem and a byte order. */
#define BOTH_ORDERS(KIND, stem, depth, ...) \
  KIND (stem "LE", depth, LE, __VA_ARGS__), KIND (stem "BE", depth, BE, __VA_ARGS__)
#define DEEP_RGBA(text, depth, order, ...) WITH_ALPHA (text, RGB, depth, order, __VA_ARGS__)
#define DEEP_UYVA(text, depth, order, ...) WITH_ALPHA (text, YUV, depth, order, __VA_ARGS__)

#define MOSAIC(text, depth, order, x, y) \
  { HEAD (text, BAYER, FALSE, 1, 1, 1), .red_x = (x), .red_y = (y), \
    .planes = { ROW (1, depth, 1, order) }, .components = { { 0, depth, { 0 } } } }
#define MOSAICS(suffix, depth, order) \
  MOSAIC ("bggr" suffix, depth, order, 1, 1), MOSAIC ("gbrg" suffix, depth, order, 0, 1), \
  MOSAIC ("grbg" suffix, depth, order, 1, 0), MOSAIC ("rggb" suffix, depth, order, 0, 0)

/* In order of preference, which caps keep. */
static const FkFormat formats[] = {
  WITH_ALPHA ("RGBA", RGB, 8, LE, 0, 1, 2, 3),
  WITH_ALPHA ("BGRA", RGB, 8, LE, 2, 1, 0, 3),
  WITH_ALPHA ("ARGB", RGB, 8, LE, 1, 2, 3, 0),
  WITH_ALPHA ("ABGR", RGB, 8, LE, 3, 2, 1, 0),
  PADDED ("RGBx", 0, 1, 2, 3),
  PADDED ("BGRx", 2, 1, 0, 3),
  PADDED ("xRGB", 1, 2, 3, 0),
  PADDED ("xBGR", 3, 2, 1, 0),
  TRIPLE ("RGB", RGB, 0, 1, 2),
  TRIPLE ("BGR", RGB, 2, 1, 0),

  SEMI_PLANAR ("NV12", 8, LE, 2, 2, 0, FALSE),
  Y_U_V ("I420", 8, LE, 2, 2),
  PLANAR ("YV12", YUV, FALSE, 2, 2, 8, LE, 0, 2, 1),
  SEMI_PLANAR ("NV21", 8, LE, 2, 2, 1, FALSE),
  PACKED_422 ("YUY2", 8, LE, 0, 2, 1, 3),
  PACKED_422 ("UYVY", 8, LE, 1, 3, 0, 2),
  Y_U_V ("Y42B", 8, LE, 2, 1),
  SEMI_PLANAR ("NV16", 8, LE, 2, 1, 0, FALSE),
  Y_U_V ("Y444", 8, LE, 1, 1),
  SEMI_PLANAR ("NV24", 8, LE, 1, 1, 0, FALSE),
  WITH_ALPHA ("VUYA", YUV, 8, LE, 2, 1, 0, 3),
  WITH_ALPHA ("AYUV", YUV, 8, LE, 1, 2, 3, 0),
  Y_U_V_A ("A420", 8, LE, 2, 2),
  PLANAR ("RGBP", RGB, FALSE, 1, 1, 8, LE, 0, 1, 2),
  PLANAR ("BGRP", RGB, FALSE, 1, 1, 8, LE, 2, 1, 0),
  G_B_R ("GBR", 8, LE, FALSE),
  G_B_R ("GBRA", 8, LE, TRUE),
  GRAY ("GRAY8", 8, LE),

  BOTH_ORDERS (DEEP_RGBA, "RGBA64_", 16, 0, 1, 2, 3),
  BOTH_ORDERS (DEEP_RGBA, "BGRA64_", 16, 2, 1, 0, 3),
  WITH_ALPHA ("ARGB64", RGB, 16, LE, 1, 2, 3, 0),
  BOTH_ORDERS (DEEP_RGBA, "ARGB64_", 16, 1, 2, 3, 0),
  BOTH_ORDERS (DEEP_RGBA, "ABGR64_", 16, 3, 2, 1, 0),
  TEN_AND_TWO ("RGB10A2_LE", RGB, TRUE, 0, 10, 20),
  TEN_AND_TWO ("BGR10A2_LE", RGB, TRUE, 20, 10, 0),
  TEN_AND_TWO ("RGB10x2_LE", RGB, FALSE, 0, 10, 20),
  TEN_AND_TWO ("BGR10x2_LE", RGB, FALSE, 20, 10, 0),
  BOTH_ORDERS (SEMI_PLANAR, "P010_10", 10, 2, 2, 0, FALSE),
  BOTH_ORDERS (SEMI_PLANAR, "P012_", 12, 2, 2, 0, FALSE),
  BOTH_ORDERS (SEMI_PLANAR, "P016_", 16, 2, 2, 0, FALSE),
  BOTH_ORDERS (Y_U_V, "I420_10", 10, 2, 2),
  BOTH_ORDERS (Y_U_V, "I420_12", 12, 2, 2),
  BOTH_ORDERS (Y_U_V, "I422_10", 10, 2, 1),
  BOTH_ORDERS (Y_U_V, "I422_12", 12, 2, 1),
  BOTH_ORDERS (Y_U_V, "Y444_10", 10, 1, 1),
  BOTH_ORDERS (Y_U_V, "Y444_12", 12, 1, 1),
  BOTH_ORDERS (Y_U_V, "Y444_16", 16, 1, 1),
  PACKED_422 ("Y210", 10, LE, 0, 2, 1, 3),
  BOTH_ORDERS (PACKED_422, "Y212_", 12, 0, 2, 1, 3),
  BOTH_ORDERS (PACKED_422, "Y216_", 16, 0, 2, 1, 3),
  TEN_AND_TWO ("Y410", YUV, TRUE, 10, 0, 20),
  BOTH_ORDERS (DEEP_UYVA, "Y412_", 12, 1, 0, 2, 3),
  BOTH_ORDERS (DEEP_UYVA, "Y416_", 16, 1, 0, 2, 3),
  WITH_ALPHA ("AYUV64", YUV, 16, LE, 1, 2, 3, 0),
  BOTH_ORDERS (G_B_R, "GBR_10", 10, FALSE),
  BOTH_ORDERS (G_B_R, "GBR_12", 12, FALSE),
  BOTH_ORDERS (G_B_R, "GBR_16", 16, FALSE),
  BOTH_ORDERS (G_B_R, "GBRA_10", 10, TRUE),
  BOTH_ORDERS (G_B_R, "GBRA_12", 12, TRUE),
  GRAY ("GRAY16_LE", 16, LE),
  GRAY ("GRAY16_BE", 16, BE),
  GRAY ("GRAY10_LE16", 10, LE),

  Y_U_V_A ("A422", 8, LE, 2, 1),
  Y_U_V_A ("A444", 8, LE, 1, 1),
  SEMI_PLANAR ("AV12", 8, LE, 2, 2, 0, TRUE),
  BOTH_ORDERS (Y_U_V_A, "A420_10", 10, 2, 2),
  BOTH_ORDERS (Y_U_V_A, "A420_12", 12, 2, 2),
  BOTH_ORDERS (Y_U_V_A, "A420_16", 16, 2, 2),
  BOTH_ORDERS (Y_U_V_A, "A422_10", 10, 2, 1),
  BOTH_ORDERS (Y_U_V_A, "A422_12", 12, 2, 1),
  BOTH_ORDERS (Y_U_V_A, "A422_16", 16, 2, 1),
  BOTH_ORDERS (Y_U_V_A, "A444_10", 10, 1, 1),
  BOTH_ORDERS (Y_U_V_A, "A444_12", 12, 1, 1),
  BOTH_ORDERS (Y_U_V_A, "A444_16", 16, 1, 1),
  WITH_ALPHA ("RBGA", RGB, 8, LE, 0, 2, 1, 3),
  PACKED_422 ("YVYU", 8, LE, 0, 2, 3, 1),
  PACKED_422 ("VYUY", 8, LE, 1, 3, 2, 0),
  SEMI_PLANAR ("NV61", 8, LE, 2, 1, 1, FALSE),
  TRIPLE ("v308", YUV, 0, 1, 2),
  TRIPLE ("IYU2", YUV, 1, 0, 2),
  PACKED_422 ("v216", 16, LE, 1, 3, 0, 2),
  { HEAD ("v210", YUV, FALSE, 2, 1, 1), .planes = { { 4, 16, 6, LE } }, .components = {
    { 0, 10, { 10, 32, 52, 74, 96, 116 } }, { 0, 10, { 0, 42, 84 } }, { 0, 10, { 20, 64, 106 } } } },
  { HEAD ("UYVP", YUV, FALSE, 2, 1, 1), .planes = { { 1, 5, 2, BE } },
    .components = { { 0, 10, { 20, 0 } }, FIELD (10, 30), FIELD (10, 10) } },
  FIELDS ("r210", RGB, FALSE, 4, BE, FIELD (10, 20), FIELD (10, 10), FIELD (10, 0)),
  THREE_IN_32 ("NV12_10LE32", 2),
  THREE_IN_32 ("NV16_10LE32", 1),
  FOUR_IN_40 ("NV12_10LE40", 2),
  FOUR_IN_40 ("NV16_10LE40", 1),
  { HEAD ("GRAY10_LE32", GRAY, FALSE, 1, 1, 1), .planes = { { 4, 4, 3, LE } },
    .components = { { 0, 10, { 0, 10, 20 } } } },
  Y_U_V ("Y41B", 8, LE, 4, 1),
  { HEAD ("IYU1", YUV, FALSE, 4, 1, 1), .planes = { { 2, 6, 4, LE } },
    .components = { { 0, 8, { 8, 16, 32, 40 } }, FIELD (8, 0), FIELD (8, 24) } },
  Y_U_V ("YUV9", 8, LE, 4, 4),
  PLANAR ("YVU9", YUV, FALSE, 4, 4, 8, LE, 0, 2, 1),
  FIELDS ("RGB16", RGB, FALSE, 2, LE, FIELD (5, 11), FIELD (6, 5), FIELD (5, 0)),
  FIELDS ("BGR16", RGB, FALSE, 2, LE, FIELD (5, 0), FIELD (6, 5), FIELD (5, 11)),
  FIELDS ("RGB15", RGB, FALSE, 2, LE, FIELD (5, 10), FIELD (5, 5), FIELD (5, 0)),
  FIELDS ("BGR15", RGB, FALSE, 2, LE, FIELD (5, 0), FIELD (5, 5), FIELD (5, 10)),

  MOSAICS ("", 8, LE),
  MOSAICS ("10le", 10, LE), MOSAICS ("10be", 10, BE),
  MOSAICS ("12le", 12, LE), MOSAICS ("12be", 12, BE),
  MOSAICS ("14le", 14, LE), MOSAICS ("14be", 14, BE),
  MOSAICS ("16le", 16, LE), MOSAICS ("16be", 16, BE),
};

/* clang-format on */

const FkFormat *fk_format_get (guint index)
{
  return index < G_N_ELEMENTS (formats) ? &formats[index] : NULL;
}

const FkFormat *fk_format_find (const char *name)
{
  for (guint i = 0; name && i < G_N_ELEMENTS (formats); i++) {
    if (g_ascii_strcasecmp (name, formats[i].name) == 0)
      return &formats[i];
  }
  return NULL;
}

const char *fk_format_get_name (const FkFormat *format)
{
  g_return_val_if_fail (format, NULL);
  return format->name;
}

FkModel fk_format_get_model (const FkFormat *format)
{
  g_return_val_if_fail (format, FK_MODEL_RGB);
  return format->model;
}

guint fk_format_get_depth (const FkFormat *format)
{
  g_return_val_if_fail (format, 0);

  guint depth = 0;
  for (guint c = 0; c < G_N_ELEMENTS (format->components); c++)
    depth = MAX (depth, format->components[c].depth);
  return depth;
}

gboolean fk_format_has_alpha (const FkFormat *format)
{
  g_return_val_if_fail (format, FALSE);
  return format->has_alpha;
}
