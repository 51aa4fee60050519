/* Keeps a picture's description up to date as ops move and stretch it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/picture.h"

#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "ir/integers.h"

FkGrid fk_picture_get_grid (const FkPicture *picture, FkGroup group)
{
  return group == FK_GROUP_CHROMA ? picture->yuv.chroma : fk_grid_of_pixels (picture->size);
}

guint fk_picture_get_mask (const FkPicture *picture, FkGroup group)
{
  gboolean is_yuv = picture->space == FK_SPACE_YUV;
  if (group == FK_GROUP_CHROMA)
    return is_yuv ? 1 << 1 | 1 << 2 : 0;
  return (is_yuv ? 1 : (1u << picture->channels) - 1) | (picture->has_alpha ? 1 << FK_ALPHA : 0);
}

void fk_picture_move (FkPicture *picture, const double to_previous[9])
{
  if (picture->interlaced && fabs (to_previous[4]) == 1)
    picture->fields.bottom_first ^= fmod (floor (to_previous[4] / 2 + to_previous[5]), 2) != 0;
  fk_matrix_multiply (picture->mapping.to_source, to_previous, picture->mapping.to_source);
}

static void intersect (double box[4], const double other[4])
{
  for (guint axis = 0; axis < 2; axis++) {
    box[axis] = fmax (box[axis], other[axis]);
    box[2 + axis] = fmax (fmin (box[2 + axis], other[2 + axis]), box[axis]);
  }
}

void fk_picture_note_padding (FkPicture *picture, const gint32 size[2])
{
  FkSourceMapping *mapping = &picture->mapping;
  double box[] = { 0, 0, size[0], size[1] };

  fk_matrix_map_box (mapping->to_source, box);
  if (mapping->is_padded)
    intersect (box, mapping->content);
  memcpy (mapping->content, box, sizeof box);
  mapping->is_padded = TRUE;
}

void fk_picture_get_used (const FkPicture *picture, const double *content, guint used[2])
{
  const FkSourceMapping *mapping = &picture->mapping;
  const double *boxes[] = { content, mapping->is_padded ? mapping->content : NULL };
  double shown[] = { 0, 0, picture->size[0], picture->size[1] }, from_source[9], box[4];

  for (guint i = 0; i < G_N_ELEMENTS (boxes); i++) {
    if (boxes[i] && fk_matrix_invert (mapping->to_source, from_source)) {
      fk_matrix_map_box (from_source, memcpy (box, boxes[i], sizeof box));
      intersect (shown, box);
    }
  }
  for (guint axis = 0; axis < 2; axis++)
    used[axis] = (guint) fmin (fmax (round (shown[2 + axis] - shown[axis]), 0), FK_MAX_SIDE);
}

void fk_picture_start_batch (FkPicture *picture, gint32 items)
{
  static const double identity[9] = { 1, 0, 0, 0, 1, 0, 0, 0, 1 };

  picture->items = items;
  picture->is_batch = TRUE;
  picture->mapping.is_padded = FALSE;
  memcpy (
      picture->mapping.from_batch, picture->mapping.to_source, sizeof picture->mapping.from_batch);
  memcpy (picture->mapping.to_source, identity, sizeof identity);
}

void fk_picture_locate (const FkPicture *picture, const double to_frame[9], double to_source[9])
{
  fk_matrix_multiply (picture->mapping.from_batch, to_frame, to_source);
  fk_matrix_multiply (to_source, picture->mapping.to_source, to_source);
}

void fk_picture_stretch (FkPicture *picture, gint64 numerator, gint64 denominator)
{
  gint64 n = picture->par_n * numerator, d = picture->par_d * denominator;
  gint64 divisor = fk_gcd (n, d);

  g_assert (divisor > 0);
  /* Caps hold 32 bits of each. */
  if (MAX (n, d) / divisor > G_MAXINT32)
    divisor = MAX (n, d) / G_MAXINT32 + 1;
  picture->par_n = MAX (n / divisor, 1);
  picture->par_d = MAX (d / divisor, 1);
}

void fk_letterbox_fit (const double in[2], const gint32 box[2], gboolean may_grow, gint32 inner[2])
{
  double ratio = MIN (box[0] / in[0], box[1] / in[1]);

  for (guint axis = 0; axis < 2; axis++)
    inner[axis] =
        (gint32) CLAMP (nearbyint (in[axis] * (may_grow ? ratio : MIN (ratio, 1))), 1, box[axis]);
}

double fk_picture_get_shown_width (const FkPicture *picture, double pixels)
{
  return picture->is_anamorphic ? pixels * ((double) picture->par_n / (double) picture->par_d)
                                : pixels;
}
