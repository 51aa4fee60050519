/* How the reference reads, converts and writes colours.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "format/colour.h"
#include "ops.h"

/* The shares of red and blue in luma, from the standards of these names. */
static const double luma_shares[][2] = {
  [FK_MATRIX_FCC] = { 0.30, 0.11 },
  [FK_MATRIX_BT709] = { 0.2126, 0.0722 },
  [FK_MATRIX_BT601] = { 0.299, 0.114 },
  [FK_MATRIX_SMPTE240M] = { 0.212, 0.087 },
  [FK_MATRIX_BT2020] = { 0.2627, 0.0593 },
};

void rgb_to_yuv (FkMatrix matrix, double colour[3])
{
  double kr = luma_shares[matrix][0], kb = luma_shares[matrix][1], r = colour[0], b = colour[2];

  colour[0] = kr * r + (1 - kr - kb) * colour[1] + kb * b;
  colour[1] = (b - colour[0]) / (2 - 2 * kb);
  colour[2] = (r - colour[0]) / (2 - 2 * kr);
}

void yuv_to_rgb (FkMatrix matrix, double colour[3])
{
  double kr = luma_shares[matrix][0], kb = luma_shares[matrix][1], y = colour[0];

  colour[0] = y + (2 - 2 * kr) * colour[2];
  colour[2] = y + (2 - 2 * kb) * colour[1];
  colour[1] = (y - kr * colour[0] - kb * colour[2]) / (1 - kr - kb);
}

void picture_change_colours (
    Picture *picture, FkMatrix matrix, void (*change) (FkMatrix, double[3]))
{
  for (gsize i = 0; i < plane_count (&picture->planes[0]); i++) {
    double colour[3];

    for (guint c = 0; c < 3; c++)
      colour[c] = picture->planes[c].samples[i];
    change (matrix, colour);
    for (guint c = 0; c < 3; c++)
      picture->planes[c].samples[i] = colour[c];
  }
}

Picture *picture_copy (const Picture *picture)
{
  Picture *copy = g_memdup2 (picture, sizeof *picture);

  for (guint c = 0; c < 4; c++) {
    const Plane *plane = &picture->planes[c];
    copy->planes[c].samples = g_memdup2 (plane->samples, plane_count (plane) * sizeof (double));
  }
  return copy;
}

void picture_free (Picture *picture)
{
  for (guint c = 0; c < 4; c++)
    g_free (picture->planes[c].samples);
  g_free (picture);
}

void picture_upsample (Picture *picture)
{
  for (guint c = 1; picture->is_yuv && c <= 2; c++) {
    for (guint axis = 0; axis < 2; axis++)
      plane_regrid (
          &picture->planes[c], axis, pixels (picture->size[axis]), picture->has_nearest_chroma);
  }
}

void picture_leave_yuv (Picture *picture)
{
  if (!picture->is_yuv)
    return;
  picture_upsample (picture);
  picture_change_colours (picture, picture->matrix, yuv_to_rgb);
  picture->is_yuv = FALSE;
  for (guint c = 0; c < 3; c++) {
    for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
      picture->planes[c].samples[i] = CLAMP (picture->planes[c].samples[i], 0, picture->white);
  }
}

void picture_set_channels (Picture *picture, guint n_channels)
{
  if (picture->mosaic && n_channels > 1)
    picture_demosaic (picture, &(Op){ 0 });
  if (n_channels == 1 && picture->n_channels >= 3) {
    picture_leave_yuv (picture);
    picture_change_colours (picture, FK_MATRIX_BT601, rgb_to_yuv);
  }
  for (guint c = 1; picture->n_channels == 1 && c < 3; c++)
    memcpy (picture->planes[c].samples, picture->planes[0].samples,
        plane_count (&picture->planes[0]) * sizeof (double));
  picture->n_channels = n_channels;
}

void picture_to_channels (Picture *picture)
{
  if (picture->mosaic)
    picture_set_channels (picture, 3);
  picture_leave_yuv (picture);
}

double picture_nudge (const Picture *picture, double value)
{
  /* Such a value is the same in single precision, so a tie is a true one. */
  return value * 16 == floor (value * 16) ? value : value + picture->nudge * picture->white / 255;
}

double round_to_type (double value, FkType type)
{
  static const double ranges[][2] = { [FK_TYPE_UCHAR] = { 0, 255 },
    [FK_TYPE_CHAR] = { -128, 127 },
    [FK_TYPE_USHORT] = { 0, 65535 },
    [FK_TYPE_SHORT] = { -32768, 32767 },
    [FK_TYPE_INT] = { G_MININT32, G_MAXINT32 },
    [FK_TYPE_LONG] = { -0x1p63, 0x1p63 } };

  if (type == FK_TYPE_FLOAT)
    return (float) value;
  if (type != FK_TYPE_HALF && type != FK_TYPE_BFLOAT)
    return isnan (value) ? 0 : CLAMP (nearbyint (value), ranges[type][0], ranges[type][1]);
  if (!isfinite (value) || value == 0)
    return value;

  gboolean is_half = type == FK_TYPE_HALF;
  double unit = ldexp (1, MAX (ilogb (value), is_half ? -14 : -126) - (is_half ? 10 : 7));
  value = nearbyint (value / unit) * unit;
  return fabs (value) > (is_half ? 65504 : 0x1.fep127) ? value * INFINITY : value;
}

static void round_channels (Picture *picture, FkType type)
{
  if (type == FK_TYPE_FLOAT)
    return;
  picture_leave_yuv (picture);
  for (guint c = 0; c < picture->n_channels; c++) {
    double *samples = picture->planes[c].samples;
    for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
      samples[i] = round_to_type (picture_nudge (picture, samples[i]), type);
  }
}

static void map_plane (Plane *plane, double scale, double offset)
{
  for (gsize i = 0; i < plane_count (plane); i++)
    plane->samples[i] = plane->samples[i] * scale + offset;
}

void picture_convert (Picture *picture, const Op *op)
{
  FkType type;
  guint n_channels;

  g_assert_true (op_get_type (op, &type, &n_channels));
  if (n_channels)
    picture_set_channels (picture, n_channels);
  round_channels (picture, type);
  if (type != FK_TYPE_UCHAR && type != FK_TYPE_USHORT)
    return;

  double white = type == FK_TYPE_UCHAR ? 255 : 65535;
  if (picture->n_channels < 4)
    map_plane (&picture->planes[ALPHA], white / picture->white, 0);
  picture->white = white;
}

/* The colours about a pixel come from the filters of Malvar, He and Cutler (2004), in eighths, or
 * from plain means. Their weights are for: the centre, 1 and 2 along the row, 1 and 2 along the
 * column, and the diagonal neighbours. */
static double estimate_colour (const Plane *mosaic, guint x, guint y, const double weights[6])
{
  static const gint offsets[6][2] = { { 0, 0 }, { 1, 0 }, { 2, 0 }, { 0, 1 }, { 0, 2 }, { 1, 1 } };
  double sum = 0;

  for (gint dy = -2; dy <= 2; dy++) {
    for (gint dx = -2; dx <= 2; dx++) {
      for (guint i = 0; i < 6; i++) {
        if (ABS (dx) == offsets[i][0] && ABS (dy) == offsets[i][1])
          sum += weights[i] *
              *plane_at (mosaic, find_inside (x + dx, mosaic->axes[0].length, "reflect101"),
                  find_inside (y + dy, mosaic->axes[1].length, "reflect101"));
      }
    }
  }
  return sum / 8;
}

void picture_demosaic (Picture *picture, const Op *op)
{
  /* Where the wanted colour lies: here, along the row, along the column, diagonally, or (green)
   * along both. */
  static const double filters[2][5][6] = {
    { { 8 }, { 0, 4 }, { 0, 0, 0, 4 }, { 0, 0, 0, 0, 0, 2 }, { 0, 2, 0, 2 } },
    { { 8 }, { 5, 4, -1, 0, 0.5, -1 }, { 5, 0, 0.5, 4, -1, -1 }, { 6, 0, -1.5, 0, -1.5, 2 },
        { 4, 2, -1, 2, -1 } },
  };
  const char *pattern = picture->mosaic->name;
  Plane mosaic = picture->planes[0];

  picture->planes[0] = plane_new (mosaic.axes[0], mosaic.axes[1], 0);
  for (guint c = 0; c < 3; c++) {
    guint place = strchr (pattern, "rgb"[c]) - pattern;

    for (guint y = 0; y < picture->size[1]; y++) {
      for (guint x = 0; x < picture->size[0]; x++) {
        guint here = y % 2 * 2 + x % 2;
        guint way = c != 1 ? here ^ place : pattern[here] == 'g' ? 0 : 4;
        *plane_at (&picture->planes[c], x, y) =
            estimate_colour (&mosaic, x, y, filters[op_has_word (op, "malvar")][way]);
      }
    }
  }
  g_free (mosaic.samples);
  picture->mosaic = NULL;
  picture->n_channels = 3;
}

guint8 *tensor_at (const Frame *frame, guint c, guint x, guint y)
{
  const FkShape *shape = &frame->shape;
  gsize bytes = fk_type_get_bytes (shape->type);

  if (shape->layout == FK_LAYOUT_CHW)
    return frame_get_row (frame, 0, (gsize) c * shape->height + y) + x * bytes;
  return frame_get_row (frame, 0, y) + ((gsize) x * shape->channels + c) * bytes;
}

double tensor_get (const Frame *frame, guint c, guint x, guint y)
{
  union {
    guint8 u8;
    gint8 i8;
    guint16 u16;
    gint16 i16;
    gint32 i32;
    float f32;
    gint64 i64;
  } n = { .i64 = 0 }, bfloat;

  memcpy (&n, tensor_at (frame, c, x, y), fk_type_get_bytes (frame->shape.type));
  gint exponent = n.u16 >> 10 & 31, fraction = n.u16 & 1023;
  double half = ldexp (fraction + (exponent ? 1024 : 0), MAX (exponent, 1) - 25);
  if (exponent == 31)
    half = fraction ? NAN : INFINITY;

  bfloat.i32 = (gint32) ((guint32) n.u16 << 16);
  const double numbers[] = { n.u8, n.i8, n.u16, n.i16, n.i32, n.i16 < 0 ? -half : half, n.f32,
    bfloat.f32, (double) n.i64 };
  return numbers[frame->shape.type];
}

/* Fills in the tags that a shape leaves open. */
static FkShape complete_tags (FkShape shape)
{
  static const FkColorimetry jpeg = { FK_RANGE_FULL, FK_MATRIX_BT601 };
  gboolean is_yuv = shape.format->model == FK_MODEL_YUV, is_small = shape.height <= 576;

  if (is_yuv && memcmp (&shape.colorimetry, &jpeg, sizeof jpeg) == 0)
    shape.colorimetry =
        (FkColorimetry){ jpeg.range, jpeg.matrix, FK_TRANSFER_SRGB, FK_PRIMARIES_BT709 };
  if (shape.colorimetry.transfer == FK_TRANSFER_PQ ||
      shape.colorimetry.transfer == FK_TRANSFER_HLG) {
    shape.colorimetry.matrix = shape.colorimetry.matrix ?: FK_MATRIX_BT2020;
    shape.colorimetry.primaries = shape.colorimetry.primaries ?: FK_PRIMARIES_BT2020;
  }
  if (!shape.colorimetry.range)
    shape.colorimetry.range = is_yuv ? FK_RANGE_LIMITED : FK_RANGE_FULL;
  if (!shape.colorimetry.matrix)
    shape.colorimetry.matrix = is_small ? FK_MATRIX_BT601 : FK_MATRIX_BT709;
  if (!shape.colorimetry.transfer)
    shape.colorimetry.transfer = is_yuv ? FK_TRANSFER_BT709 : FK_TRANSFER_SRGB;
  if (!shape.colorimetry.primaries)
    shape.colorimetry.primaries = is_yuv && is_small ? FK_PRIMARIES_SMPTE170M : FK_PRIMARIES_BT709;
  if (!shape.chroma_site)
    shape.chroma_site = is_small ? FK_CHROMA_SITE_JPEG : FK_CHROMA_SITE_H_COSITED;
  return shape;
}

static Axis get_grid (const FkShape *shape, guint c, guint axis)
{
  guint step = axis ? format_get_step_y (shape->format, c) : format_get_step_x (shape->format, c);
  guint length = axis ? shape->height : shape->width;
  guint cosited = axis ? FK_CHROMA_SITE_V_COSITED : FK_CHROMA_SITE_H_COSITED;

  return (Axis){ (length + step - 1) / step, step,
    shape->chroma_site & cosited ? 0 : (step - 1) / 2.0 };
}

/* A stored number is @zero + @span * value / white. */
static void get_coding (const FkShape *shape, guint c, guint depth, double *zero, double *span)
{
  gboolean is_chroma = shape->format->model == FK_MODEL_YUV && (c == 1 || c == 2);
  gboolean is_limited = shape->colorimetry.range == FK_RANGE_LIMITED && c != ALPHA;
  double level = ldexp (1, (int) depth - 8);

  *zero = (is_chroma ? 128 : is_limited ? 16 : 0) * level;
  *span = is_limited ? (is_chroma ? 224 : 219) * level : 256 * level - 1;
}

gboolean picture_is_written_in_yuv (const Picture *picture)
{
  FkShape shape = complete_tags (*picture->written);
  FkModel model = shape.format->model;

  return picture->is_yuv &&
      (model == FK_MODEL_GRAY ||
          (model == FK_MODEL_YUV && shape.colorimetry.matrix == picture->matrix));
}

void picture_to_planes (Picture *picture)
{
  if (!picture->is_yuv || !picture->stays_yuv) {
    picture_to_channels (picture);
    return;
  }

  FkShape shape = complete_tags (*picture->written);
  shape.width = picture->size[0];
  shape.height = picture->size[1];
  for (guint i = 0; shape.format->model == FK_MODEL_YUV && i < 4; i++) {
    plane_regrid (&picture->planes[1 + i / 2], i % 2, get_grid (&shape, 1, i % 2),
        picture->has_nearest_chroma);
  }
}

static void read_video (Picture *picture, const Frame *frame, const Op *op)
{
  FkShape shape = complete_tags (frame->shape);
  const FkFormat *format = shape.format;
  const char *colorimetry = op_get_text (op, BY_NAME, "colorimetry");
  guint bits = (guint) op_get_number (op, BY_NAME, "bits", 16);

  if (colorimetry)
    fk_colorimetry_parse (colorimetry, &shape.colorimetry);
  if (colorimetry && g_ascii_isalpha (*colorimetry) && format->model != FK_MODEL_YUV)
    shape.colorimetry.range = complete_tags (frame->shape).colorimetry.range;
  picture->transfer = shape.colorimetry.transfer;
  picture->primaries = shape.colorimetry.primaries;
  picture->n_channels = format->components[1].depth ? 3 : 1;
  picture->is_yuv = picture->stems_from_yuv = format->model == FK_MODEL_YUV;
  picture->matrix = shape.colorimetry.matrix;
  picture->has_nearest_chroma = op_has_word (op, "nearest");
  picture->mosaic = format->model == FK_MODEL_BAYER ? format : NULL;

  for (guint c = 0; c < 4; c++) {
    Plane *plane = &picture->planes[c];
    guint depth = MIN (bits, format->components[c].depth);
    double zero, span;

    *plane = plane_new (get_grid (&shape, c, 0), get_grid (&shape, c, 1), picture->white);
    if (c == ALPHA ? !format->has_alpha : depth == 0)
      continue;
    get_coding (&shape, c, depth, &zero, &span);
    for (guint y = 0; y < plane->axes[1].length; y++) {
      for (guint x = 0; x < plane->axes[0].length; x++) {
        double value =
            (frame_get_sample (frame, c, x, y) % (1u << depth) - zero) * picture->white / span;
        *plane_at (plane, x, y) = picture->is_yuv ? value : CLAMP (value, 0, picture->white);
      }
    }
  }
}

static void read_tensor (Picture *picture, const Frame *frame)
{
  picture->n_channels = frame->shape.channels;
  for (guint c = 0; c < 4; c++) {
    Plane *plane = &picture->planes[c];

    *plane = plane_new (pixels (picture->size[0]), pixels (picture->size[1]), picture->white);
    for (guint y = 0; c < picture->n_channels && y < picture->size[1]; y++) {
      for (guint x = 0; x < picture->size[0]; x++)
        *plane_at (plane, x, y) = tensor_get (frame, c, x, y);
    }
  }
}

Picture *picture_read (const Frame *frame, const Op *op, const Outlook *outlook)
{
  Picture *picture = g_new (Picture, 1);
  FkType type = FK_TYPE_FLOAT;
  guint n_channels;

  op_get_type (op, &type, &n_channels);
  *picture = (Picture){ .size = { frame->shape.width, frame->shape.height },
    .letters = { 'r', 'g', 'b', 'a' },
    .white = op_get_number (op, BY_NAME, "white", 255),
    .input_bits = frame->shape.format ? fk_format_get_depth (frame->shape.format) : 8,
    .transfer = FK_TRANSFER_SRGB,
    .primaries = FK_PRIMARIES_BT709,
    .to_source = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } },
    .is_interlaced = frame->shape.interlaced,
    .is_bottom_first = frame->shape.bottom_first,
    .nudge = outlook->nudge,
    .written = outlook->written,
    .stays_yuv = outlook->stays_yuv };
  if (type == FK_TYPE_USHORT)
    picture->white = exp2 (op_get_number (op, BY_NAME, "bits", 16)) - 1;

  if (frame->shape.format)
    read_video (picture, frame, op);
  else
    read_tensor (picture, frame);
  for (guint c = 0; c < picture->n_channels; c++) {
    double scale = op_get_number (op, BY_NAME, "scale", 1);
    map_plane (&picture->planes[c], scale, -scale * op_get_number (op, BY_NAME, "zero", 0));
  }
  if (outlook->deinterlaces)
    picture_deinterlace (picture, &(Op){ 0 });
  if (n_channels)
    picture_set_channels (picture, n_channels);
  round_channels (picture, type);
  return picture;
}

static void subsample_by_alpha (Picture *picture, const FkShape *shape)
{
  g_autoptr (Picture) weighed = picture_copy (picture);

  picture_multiply_by_alpha (weighed);
  for (guint i = 0; i < 2 * 4; i++)
    plane_regrid (&weighed->planes[i / 2], i % 2, get_grid (shape, 1, i % 2), FALSE);
  picture_divide_by_alpha (weighed);
  for (guint c = 1; c < 3; c++) {
    Plane whole = picture->planes[c];
    picture->planes[c] = weighed->planes[c];
    weighed->planes[c] = whole;
  }
}

void reference_write (Picture *picture, const FkShape *written)
{
  if (written->layout != FK_LAYOUT_VIDEO) {
    picture_leave_yuv (picture);
    return;
  }

  FkShape shape = complete_tags (*written);
  FkModel model = shape.format->model;
  gboolean keeps_yuv = picture_is_written_in_yuv (picture);
  gboolean weighs = picture->was_weighed && picture->n_channels < 4 && shape.format->has_alpha;

  if (!keeps_yuv) {
    picture_leave_yuv (picture);
    picture_set_channels (picture, model == FK_MODEL_GRAY ? 1 : 3);
  }
  if (!keeps_yuv && model == FK_MODEL_YUV) {
    for (guint c = 0; c < 3; c++) {
      for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
        picture->planes[c].samples[i] =
            fmin (fmax (picture->planes[c].samples[i], 0), picture->white);
    }
    picture->matrix = shape.colorimetry.matrix;
    picture_change_colours (picture, picture->matrix, rgb_to_yuv);
    if (weighs)
      subsample_by_alpha (picture, &shape);
  }

  for (guint c = 0; c < 4; c++) {
    guint depth = shape.format->components[c].depth;
    Plane *plane = &picture->planes[c];
    double zero, span;

    if (depth == 0)
      continue;
    for (guint axis = 0; axis < 2; axis++)
      plane_regrid (plane, axis, get_grid (&shape, c, axis), picture->has_nearest_chroma);
    get_coding (&shape, c, depth, &zero, &span);
    map_plane (plane, span / picture->white, zero);
    for (gsize i = 0; c == ALPHA && !shape.format->has_alpha && i < plane_count (plane); i++)
      plane->samples[i] = span;
  }
}
