/* The reference's colorspace and tonemap, with the formulas as the standards print them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/colour.h"
#include "ops.h"

static const double m1 = 0.1593017578125, m2 = 78.84375;
static const double c1 = 0.8359375, c2 = 18.8515625, c3 = 18.6875;
static const double hlg_a = 0.17883277, hlg_b = 0.28466892, hlg_c = 0.55991073;

static double pq_to_nits (double signal)
{
  double root = pow (CLAMP (signal, 0, 1), 1 / m2);
  return 10000 * pow (fmax (root - c1, 0) / (c2 - c3 * root), 1 / m1);
}

static double nits_to_pq (double nits)
{
  double root = pow (CLAMP (nits / 10000, 0, 1), m1);
  return pow ((c1 + c2 * root) / (1 + c3 * root), m2);
}

static double decode (FkTransfer transfer, double v)
{
  switch (transfer) {
    case FK_TRANSFER_LINEAR:
      return v;
    case FK_TRANSFER_GAMMA22:
      return pow (v, 2.2);
    case FK_TRANSFER_SRGB:
      return v <= 0.04045 ? v / 12.92 : pow ((v + 0.055) / 1.055, 2.4);
    case FK_TRANSFER_SMPTE240M:
      return v < 0.0912 ? v / 4 : pow ((v + 0.1115) / 1.1115, 1 / 0.45);
    case FK_TRANSFER_BT2020_12:
      return v < 0.08145 ? v / 4.5 : pow ((v + 0.0993) / 1.0993, 1 / 0.45);
    case FK_TRANSFER_LOG100:
      return v > 0 ? pow (10, 2 * (v - 1)) : 0;
    case FK_TRANSFER_PQ:
      return pq_to_nits (v) / 10000;
    case FK_TRANSFER_HLG:
      return v <= 0.5 ? v * v / 3 : (exp ((v - hlg_c) / hlg_a) + hlg_b) / 12;
    default:
      return v < 0.081 ? v / 4.5 : pow ((v + 0.099) / 1.099, 1 / 0.45);
  }
}

static double encode (FkTransfer transfer, double l)
{
  switch (transfer) {
    case FK_TRANSFER_LINEAR:
      return l;
    case FK_TRANSFER_GAMMA22:
      return pow (fmax (l, 0), 1 / 2.2);
    case FK_TRANSFER_SRGB:
      return l <= 0.0031308 ? l * 12.92 : 1.055 * pow (l, 1 / 2.4) - 0.055;
    case FK_TRANSFER_SMPTE240M:
      return l < 0.0228 ? l * 4 : 1.1115 * pow (l, 0.45) - 0.1115;
    case FK_TRANSFER_BT2020_12:
      return l < 0.0181 ? l * 4.5 : 1.0993 * pow (l, 0.45) - 0.0993;
    case FK_TRANSFER_LOG100:
      return l > 0.01 ? 1 + log10 (l) / 2 : 0;
    case FK_TRANSFER_PQ:
      return nits_to_pq (l * 10000);
    case FK_TRANSFER_HLG:
      return l <= 1.0 / 12 ? sqrt (3 * fmax (l, 0)) : hlg_a * log (12 * l - hlg_b) + hlg_c;
    default:
      return l < 0.018 ? l * 4.5 : 1.099 * pow (l, 0.45) - 0.099;
  }
}

static double get_determinant (const double a[3], const double b[3], const double c[3])
{
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
      a[2] * (b[0] * c[1] - b[1] * c[0]);
}

/* Returns: how much of primary number @c is in @xyz, by Cramer's rule */
static double get_share (const double primaries[3][3], guint c, const double xyz[3])
{
  const double *next = primaries[(c + 1) % 3], *last = primaries[(c + 2) % 3];
  return get_determinant (xyz, next, last) / get_determinant (primaries[c], next, last);
}

/* For primaries whose white is D65. */
static void convert_primaries (FkPrimaries from, FkPrimaries to, double rgb[3])
{
  static const double white[] = { 0.3127, 0.3290, 0.3583 };
  static const double primaries[][3][3] = {
    [FK_PRIMARIES_BT709] = { { 0.64, 0.33, 0.03 }, { 0.3, 0.6, 0.1 }, { 0.15, 0.06, 0.79 } },
    [FK_PRIMARIES_SMPTE170M] = { { 0.63, 0.34, 0.03 }, { 0.31, 0.595, 0.095 },
        { 0.155, 0.07, 0.775 } },
    [FK_PRIMARIES_SMPTE240M] = { { 0.63, 0.34, 0.03 }, { 0.31, 0.595, 0.095 },
        { 0.155, 0.07, 0.775 } },
    [FK_PRIMARIES_BT2020] = { { 0.708, 0.292, 0 }, { 0.17, 0.797, 0.033 },
        { 0.131, 0.046, 0.823 } },
  };
  double xyz[3] = { 0 };

  for (guint i = 0; i < 9; i++)
    xyz[i % 3] +=
        rgb[i / 3] * get_share (primaries[from], i / 3, white) * primaries[from][i / 3][i % 3];
  for (guint c = 0; from != to && c < 3; c++)
    rgb[c] = get_share (primaries[to], c, xyz) / get_share (primaries[to], c, white);
}

static double get_system_gamma (double peak)
{
  return 1.2 + 0.42 * log10 (peak / 1000);
}

static void raise_luminance (double rgb[3], double gamma)
{
  double luminance = 0.2627 * rgb[0] + 0.6780 * rgb[1] + 0.0593 * rgb[2];
  for (guint c = 0; c < 3; c++)
    rgb[c] *= luminance > 0 ? pow (luminance, gamma - 1) : 0;
}

static double get_full_nits (FkTransfer transfer, double peak)
{
  return transfer == FK_TRANSFER_PQ ? 10000 : transfer == FK_TRANSFER_HLG ? peak : 203;
}

/* BT.2408 takes SDR to HDR and back by the light of a display, which has BT.1886's gamma. */
static gboolean is_on_display (FkTransfer transfer, FkTransfer other)
{
  return !fk_transfer_is_hdr (transfer) && transfer != FK_TRANSFER_LINEAR &&
      fk_transfer_is_hdr (other);
}

static double decode_for (FkTransfer from, FkTransfer to, double v)
{
  return is_on_display (from, to) ? pow (fmax (v, 0), 2.4) : decode (from, v);
}

static void encode_nits (FkTransfer from, FkTransfer to, double rgb[3])
{
  for (guint c = 0; c < 3; c++)
    rgb[c] /= get_full_nits (to, 1000);
  if (to == FK_TRANSFER_HLG)
    raise_luminance (rgb, 1 / get_system_gamma (1000));
  for (guint c = 0; c < 3; c++)
    rgb[c] = is_on_display (to, from) ? pow (fmax (rgb[c], 0), 1 / 2.4) : encode (to, rgb[c]);
}

void picture_adopt_srgb (Picture *picture)
{
  FkTransfer to = picture->transfer;
  gboolean is_sdr = !fk_transfer_is_hdr (to) && to != FK_TRANSFER_LINEAR;
  FkTransfer from = is_sdr ? to : FK_TRANSFER_SRGB;

  if (is_sdr && picture->primaries != FK_PRIMARIES_BT2020)
    return;
  for (gsize i = 0; i < plane_count (&picture->planes[0]); i++) {
    double rgb[3];
    for (guint c = 0; c < 3; c++)
      rgb[c] = 203 * decode_for (from, to, picture->planes[c].samples[i] / picture->white);
    convert_primaries (FK_PRIMARIES_BT709, picture->primaries, rgb);
    encode_nits (from, to, rgb);
    for (guint c = 0; c < 3; c++)
      picture->planes[c].samples[i] = rgb[c] * picture->white;
  }
}

/* Curves are steep near black, so the nudge is of the light, as a share of the largest channel. */
static void get_nits (const Picture *picture, gsize i, double peak, FkColorimetry to, double rgb[3])
{
  for (guint c = 0; c < 3; c++)
    rgb[c] =
        decode_for (picture->transfer, to.transfer, picture->planes[c].samples[i] / picture->white);
  if (picture->transfer == FK_TRANSFER_HLG)
    raise_luminance (rgb, get_system_gamma (peak));
  double doubt = fmax (fmax (rgb[0], rgb[1]), rgb[2]) * picture->nudge / 255;
  convert_primaries (picture->primaries, to.primaries, rgb);
  for (guint c = 0; c < 3; c++)
    rgb[c] = (rgb[c] + doubt) * get_full_nits (picture->transfer, peak);
}

/* Returns: the channels that the result has */
static guint spread_gray (Picture *picture)
{
  guint n_channels = picture->mosaic ? 3 : picture->n_channels;
  picture_leave_yuv (picture);
  picture_set_channels (picture, 3);
  return n_channels;
}

void picture_convert_light (Picture *picture, const Op *op)
{
  FkColorimetry to = { .transfer = FK_TRANSFER_LINEAR, .primaries = picture->primaries };
  guint n_channels = spread_gray (picture);

  fk_colorimetry_parse (op->args[0].text, &to);
  for (gsize i = 0; i < plane_count (&picture->planes[0]); i++) {
    double rgb[3];
    get_nits (picture, i, 1000, to, rgb);
    encode_nits (picture->transfer, to.transfer, rgb);
    for (guint c = 0; c < 3; c++)
      picture->planes[c].samples[i] = rgb[c] * picture->white;
  }
  picture->n_channels = n_channels;
  picture->transfer = to.transfer;
  picture->primaries = to.primaries;
}

static double hable (double x)
{
  return (x * (0.15 * x + 0.05) + 0.004) / (x * (0.15 * x + 0.5) + 0.06) - 0.02 / 0.3;
}

static double bt2390 (double nits, double peak, double target)
{
  double e1 = nits_to_pq (nits) / nits_to_pq (peak), most = nits_to_pq (target) / nits_to_pq (peak);
  double ks = 1.5 * most - 0.5, t = fmin ((e1 - ks) / (1 - ks), 1);

  if (peak <= target || e1 < ks)
    return fmin (nits, target);
  double e2 = (2 * t * t * t - 3 * t * t + 1) * ks + (t * t * t - 2 * t * t + t) * (1 - ks) +
      (-2 * t * t * t + 3 * t * t) * most;
  return pq_to_nits (e2 * nits_to_pq (peak));
}

/* Returns: the light of a gray that has the picture's highest signal */
static double measure_peak (const Picture *picture)
{
  double signal = 0, rgb[3];
  Picture gray = *picture;

  for (guint c = 0; c < 3; c++) {
    for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
      signal = fmax (signal, fmin (picture->planes[c].samples[i], picture->white));
    gray.planes[c].samples = &signal;
  }
  get_nits (&gray, 0, 1000, (FkColorimetry){ .primaries = picture->primaries }, rgb);
  return rgb[0];
}

void picture_tonemap (Picture *picture, const Op *op)
{
  gboolean is_auto = op_has_word (op, "auto");
  double display = is_auto ? 1000 : op_get_number (op, BY_NAME, "peak", 1000);
  gboolean is_ffmpegs = op_has_word (op, "hable") || op_has_word (op, "reinhard");
  double target = op_get_number (op, BY_NAME, "target", is_ffmpegs ? 100 : 203);

  if (!fk_transfer_is_hdr (picture->transfer))
    return;
  guint n_channels = spread_gray (picture);
  double peak = is_auto ? fmax (measure_peak (picture), target) : display, top = peak / target;
  for (gsize i = 0; i < plane_count (&picture->planes[0]); i++) {
    double rgb[3];
    get_nits (picture, i, display, (FkColorimetry){ .primaries = FK_PRIMARIES_BT709 }, rgb);
    double nits = fmax (fmax (rgb[0], rgb[1]), fmax (rgb[2], 1e-7)), x = nits / target;
    double mapped = op_has_word (op, "hable") ? hable (x) / hable (top)
        : op_has_word (op, "reinhard")        ? x / (x + 1) * (top + 1) / top
                                              : bt2390 (nits, peak, target) / target;
    for (guint c = 0; c < 3; c++)
      picture->planes[c].samples[i] =
          picture->white * pow (CLAMP (rgb[c] / nits * mapped, 0, 1), 1 / 2.4);
  }
  picture->n_channels = n_channels;
  picture->transfer = FK_TRANSFER_BT709;
  picture->primaries = FK_PRIMARIES_BT709;
}
