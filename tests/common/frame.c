/* Frames for tests, whose samples are read and written bit by bit as the format table says.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame.h"

#include <stdlib.h>
#include <string.h>

#define PLANE_ALIGNMENT 256

static gsize round_up (gsize n, gsize multiple)
{
  return (n + multiple - 1) / multiple * multiple;
}

static guint8 garbage (gsize place)
{
  return (place * 167 + 13) % 251;
}

Frame *frame_new (const FkShape *shape, Placement placement)
{
  Frame *frame = g_new0 (Frame, 1);
  gsize offsets[FK_MAX_PLANES], end = PLANE_ALIGNMENT;

  frame->shape = *shape;
  frame->n_planes = fk_shape_get_planes (shape, frame->planes);
  for (guint p = 0; p < frame->n_planes; p++) {
    gsize stride = round_up (frame->planes[p].row_bytes, placement.multiple) + placement.padding;

    frame->frame.stride_bytes[p] = stride;
    offsets[p] = end + placement.offset;
    end = round_up (offsets[p] + stride * frame->planes[p].rows, PLANE_ALIGNMENT) + PLANE_ALIGNMENT;
  }

  frame->block_bytes = end;
  frame->block = aligned_alloc (PLANE_ALIGNMENT, end);
  g_assert_nonnull (frame->block);
  for (gsize i = 0; i < end; i++)
    frame->block[i] = garbage (i);
  for (guint p = 0; p < frame->n_planes; p++)
    frame->frame.data[p] = frame->block + offsets[p];
  return frame;
}

void frame_free (Frame *frame)
{
  if (frame)
    free (frame->block);
  g_free (frame);
}

guint8 *frame_get_row (const Frame *frame, guint plane, gsize row)
{
  return (guint8 *) frame->frame.data[plane] + row * frame->frame.stride_bytes[plane];
}

void frame_randomise (Frame *frame, guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);

  for (guint p = 0; p < frame->n_planes; p++) {
    for (gsize row = 0; row < frame->planes[p].rows; row++) {
      for (gsize i = 0; i < frame->planes[p].row_bytes; i++)
        frame_get_row (frame, p, row)[i] = g_rand_int (random);
    }
  }
}

static gboolean is_garbage (const Frame *frame, const guint8 *from, const guint8 *to)
{
  while (from < to && *from == garbage (from - frame->block))
    from++;
  return from == to;
}

gboolean frame_has_its_guards (const Frame *frame)
{
  const guint8 *gap = frame->block;

  for (guint p = 0; p < frame->n_planes; p++) {
    for (gsize row = 0; row < frame->planes[p].rows; row++) {
      if (!is_garbage (frame, gap, frame_get_row (frame, p, row)))
        return FALSE;
      gap = frame_get_row (frame, p, row) + frame->planes[p].row_bytes;
    }
  }
  return is_garbage (frame, gap, frame->block + frame->block_bytes);
}

gboolean frame_has_same_rows (const Frame *a, const Frame *b)
{
  if (memcmp (a->planes, b->planes, sizeof a->planes) != 0)
    return FALSE;
  for (guint p = 0; p < a->n_planes; p++) {
    for (gsize y = 0; y < a->planes[p].rows; y++) {
      if (memcmp (frame_get_row (a, p, y), frame_get_row (b, p, y), a->planes[p].row_bytes) != 0)
        return FALSE;
    }
  }
  return TRUE;
}

guint format_get_step_x (const FkFormat *format, guint c)
{
  return c == 1 || c == 2 ? format->chroma_step_x : 1;
}

guint format_get_step_y (const FkFormat *format, guint c)
{
  return c == 1 || c == 2 ? format->chroma_step_y : 1;
}

/* Returns: the byte that holds bit number @i of a sample, which is the bit @shift there */
static guint8 *find_bit (const Frame *frame, guint c, guint x, guint y, guint i, guint *shift)
{
  const FkFormat *format = frame->shape.format;
  const FkComponent *component = &format->components[c];
  const FkPlaneLayout *plane = &format->planes[component->plane];
  guint per_group = plane->group_pixels / format_get_step_x (format, c);
  guint bit = component->bit[x % per_group] + i;
  gsize byte = x / per_group * plane->group_bytes +
      (plane->big_endian ? plane->group_bytes - 1 - bit / 8 : bit / 8);

  g_assert_cmpuint (byte, <, frame->planes[component->plane].row_bytes);
  g_assert_cmpuint (y, <, frame->planes[component->plane].rows);
  *shift = bit % 8;
  return frame_get_row (frame, component->plane, y) + byte;
}

guint frame_get_sample (const Frame *frame, guint c, guint x, guint y)
{
  guint value = 0, shift;

  for (guint i = 0; i < frame->shape.format->components[c].depth; i++) {
    const guint8 *byte = find_bit (frame, c, x, y, i, &shift);
    value |= (*byte >> shift & 1u) << i;
  }
  return value;
}

void frame_set_sample (Frame *frame, guint c, guint x, guint y, guint value)
{
  guint shift;

  for (guint i = 0; i < frame->shape.format->components[c].depth; i++) {
    guint8 *byte = find_bit (frame, c, x, y, i, &shift);
    *byte = (*byte & ~(1u << shift)) | (value >> i & 1u) << shift;
  }
}
