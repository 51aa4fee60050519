/* The table of video formats: where each sample lies in memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

#define FK_MAX_GROUP_SAMPLES 6

/* A row of a plane repeats one group of bytes. The group is read as a single integer in the plane's
 * byte order, and samples are bit fields of that integer.
 *
 * Memory is accessed in words, which must be aligned on a GPU. A word is as wide as it can be: it
 * divides the group, and GStreamer's default strides and offsets keep it aligned. So RGBA has one
 * word of 4 bytes, NV12's chroma one of 2, and RGB three of 1. A field may lie across words.
 * A row ends with the last word that holds part of a sample. */
typedef struct {
  guint8 word_bytes; /* 1, 2 or 4. */
  guint8 group_bytes;
  guint8 group_pixels; /* The width of the picture that one group covers. */
  guint8 big_endian;
} FkPlaneLayout;

typedef struct {
  guint8 plane;
  guint8 depth; /* Zero if the format lacks the component. */
  /* The lowest bit of each of the component's samples in a group, from left to right. */
  guint8 bit[FK_MAX_GROUP_SAMPLES];
} FkComponent;

struct FkFormat {
  const char *name;
  FkModel model;
  /* Without alpha, a fourth component is padding that is written as ones. Bits that belong to no
   * component are written as zeros. */
  gboolean has_alpha;
  guint8 chroma_step_x, chroma_step_y; /* Pixels for each sample of components 1 and 2. */
  guint8 red_x, red_y;                 /* Bayer: the red pixel of each 2x2 block. */
  guint8 n_planes;
  FkPlaneLayout planes[FK_MAX_PLANES];
  FkComponent components[4]; /* R, G, B, A or Y, U, V, A; gray and Bayer have the first only. */
};

static inline gboolean fk_shape_has_one_field (const FkShape *shape)
{
  return shape->layout == FK_LAYOUT_VIDEO && shape->interlaced && shape->one_field;
}
