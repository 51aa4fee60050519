/* What the reference's ops are made of.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <math.h>

#include "chain/syntax.h"
#include "reference.h"

#define MAX_NUMBERS 64
#define BY_NAME G_MAXUINT

typedef FkSyntaxOp Op;

typedef struct {
  const char *name;
  void (*apply) (Picture *picture, const Op *op);
} ReferenceOp;

/* Each ends with an empty row. */
extern const ReferenceOp reference_pixel_ops[], reference_geometry_ops[], reference_grading_ops[];
extern const ReferenceOp reference_composite_ops[];
extern const ReferenceOp reference_contrast_ops[];
extern const ReferenceOp reference_warp_ops[], reference_neighbourhood_ops[], reference_expr_ops[];

/* An argument is found by its @key, or as positional one number @index. */
const char *op_get_text (const Op *op, guint index, const char *key);
double op_get_number (const Op *op, guint index, const char *key, double otherwise);
/* Returns: channel @c's number of a per-channel argument */
double op_get_for_channel (const Op *op, guint index, const char *key, guint c, double otherwise);
gboolean op_get_boolean (const Op *op, const char *key, gboolean otherwise);
/* Returns: how many numbers the argument holds, in a size or in lists within lists */
guint op_get_numbers (const Op *op, guint index, const char *key, double numbers[MAX_NUMBERS]);
/* Returns: whether any argument is @word */
gboolean op_has_word (const Op *op, const char *word);
const char *op_get_border (const Op *op, const char *otherwise);
/* Returns: whether any argument is a type; @n_channels is zero if it has no count */
gboolean op_get_type (const Op *op, FkType *type, guint *n_channels);

Plane plane_new (Axis across, Axis down, double value);
gsize plane_count (const Plane *plane);
/* Replaces the plane by one with @to along @axis. Row i of @weights makes sample i. Frees them. */
void plane_mix (Plane *plane, guint axis, Axis to, double *weights);
/* Interpolates or averages the plane onto @to. */
void plane_regrid (Plane *plane, guint axis, Axis to, gboolean nearest);
/* Returns: the pixel that stands for @i outside 0 to @length - 1 under OpenCV's @border */
gint find_inside (gint i, gint length, const char *border);
/* Returns: the sample at @x, @y, or what @border has there */
double plane_get (const Plane *plane, gint x, gint y, const char *border, double fill);

/* It interpolates between the two nearest samples, as NumPy does. */
double plane_find_percentile (const Plane *plane, double percent);

/* A warp's filters, each by its taps along an axis. */
typedef enum {
  TAPS_NEAREST = 1,
  TAPS_BILINEAR = 2,
  TAPS_BICUBIC = 4,
  TAPS_LANCZOS = 8,
} Taps;

double plane_interpolate (
    const Plane *plane, const double at[2], Taps taps, const char *border, double fill);
double cubic (double t, double a);
double sinc (double t);

static inline Axis pixels (guint length)
{
  return (Axis){ length, 1, 0 };
}

/* How a chain is run. The last two are found by trying. */
typedef struct {
  const FkShape *written;
  double nudge;
  gboolean stays_yuv;
  gboolean deinterlaces; /* Right after the read. */
} Outlook;

/* Starts a picture from a frame, as `read` with the arguments of @op does. */
Picture *picture_read (const Frame *frame, const Op *op, const Outlook *outlook);
Picture *picture_copy (const Picture *picture);
void picture_convert (Picture *picture, const Op *op);
void picture_demosaic (Picture *picture, const Op *op);
void picture_convert_light (Picture *picture, const Op *op);
/* Converts @picture, whose numbers are sRGB, to what its tags say. */
void picture_adopt_srgb (Picture *picture);
void picture_tonemap (Picture *picture, const Op *op);

void picture_rotate (Picture *picture, const Op *op, double degrees);
/* Gives each plane's number for the `fill` of @op. */
void picture_get_fill (
    const Picture *picture, const Op *op, double otherwise, double fill[MAX_NUMBERS]);
/* Leaves YUV, or a mosaic. */
void picture_to_channels (Picture *picture);
/* The same for an op that can work on YUV, unless the picture stays so to the end. Its chroma is
 * then put on the grid that is written, which is right if no later op moves it. */
void picture_to_planes (Picture *picture);
gboolean picture_is_written_in_yuv (const Picture *picture);
/* Does nothing unless alpha is carried along and written. Returns: whether it is */
gboolean picture_multiply_by_alpha (Picture *picture);
void picture_divide_by_alpha (Picture *picture);
void picture_deinterlace (Picture *picture, const Op *op);
void picture_upsample (Picture *picture);
void picture_leave_yuv (Picture *picture);
/* Gray becomes three channels and colour one; alpha becomes a channel or rides along again. */
void picture_set_channels (Picture *picture, guint n_channels);
double picture_nudge (const Picture *picture, double value);
void rgb_to_yuv (FkMatrix matrix, double colour[3]);
void yuv_to_rgb (FkMatrix matrix, double colour[3]);
void picture_change_colours (
    Picture *picture, FkMatrix matrix, void (*change) (FkMatrix, double[3]));
