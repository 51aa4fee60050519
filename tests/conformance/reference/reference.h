/* The chain language once more, in double precision and with no thought of speed. It shares only
 * the parser, the readers of files, and the tables of formats and colour maps with the library.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "frame.h"

#define ALPHA 3

/* Samples along one axis: number i lies on pixel first + i * step. */
typedef struct {
  guint length, step;
  double first;
} Axis;

typedef struct {
  Axis axes[2];
  double *samples;
} Plane;

typedef struct {
  guint size[2];
  guint n_channels;
  /* With fewer than four channels, the last plane is the alpha that rides along. */
  Plane planes[4];
  char letters[4]; /* The colour that each channel came from. */
  double white;
  guint input_bits;

  /* Y runs from 0 to white and U and V about 0, whatever the range was. */
  gboolean is_yuv;
  FkMatrix matrix;
  gboolean stems_from_yuv;
  FkTransfer transfer;
  FkPrimaries primaries;
  gboolean has_nearest_chroma;
  const FkFormat *mosaic; /* Until it is demosaiced. */

  gboolean is_interlaced, is_bottom_first;
  gboolean has_lost_fields; /* An op could not keep them, so they should have gone at the read. */
  gboolean was_weighed;     /* By alpha. Chroma is then weighed too where it is subsampled. */
  gboolean is_bent;         /* By a lens, so that no matrix leads to the source. */
  double to_source[3][3];
  double nudge;

  /* What some ops must know of the end of the chain. */
  const FkShape *written;
  gboolean stays_yuv;

  double gray[4]; /* At a letterbox, this is what the ops before it make of the gray 114. */
} Picture;

/* Where single precision may fall on the other side of a rounding or a threshold, the values are
 * first moved by @nudge. A right result lies between those for a nudge up and a nudge down. */
Picture *reference_run (
    const char *chain, const Frame *input, const FkShape *written, double nudge);
gboolean reference_has_op (const char *name);

/* Turns @picture into what a frame of the shape @written holds: each plane is a component on its
 * own grid, or a tensor's channel, in the numbers that are stored, but not yet rounded or
 * saturated. */
void reference_write (Picture *picture, const FkShape *written);

void picture_free (Picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Picture, picture_free)

static inline double *plane_at (const Plane *plane, guint x, guint y)
{
  return &plane->samples[(gsize) y * plane->axes[0].length + x];
}

/* Returns: the address of a tensor's number */
guint8 *tensor_at (const Frame *frame, guint c, guint x, guint y);
double tensor_get (const Frame *frame, guint c, guint x, guint y);
/* Returns: @value rounded and saturated to @type */
double round_to_type (double value, FkType type);
