/* What a buffer says about its picture beyond its caps, such as its crop meta.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/video/video.h>

/* This is what a surface in a buffer says of itself. It overrules the caps where it is not zero. */
typedef struct {
  guint width, height;
  FkMatrix matrix;
  FkRange range;
  guint capacity; /* The buffer has room for this many surfaces. */
} FkSurfaceView;

/* It is all zero while there is no buffer, and can be compared with memcmp(). */
typedef struct {
  FkRect crop;
  guint width, height; /* The size before the crop, if a video meta gives it. */
  gboolean is_interlaced;
  GstVideoFieldOrder
      order; /* By the buffer's flag. A field that comes alone counts as the first. */
  FkOrientation orientation; /* This comes from the tags of the buffer's stream. */
  FkSurfaceView surface;
  gboolean has_geometry; /* Only a mix asks whether the buffer says where it belongs in a frame. */
} FkBufferView;

FkBufferView fk_buffer_get_view (GstBuffer *buffer);

/* Returns: the likely view of the first buffer with @caps, after one that had @last. An element
 * that crops by metas sends new caps for each size, and goes on cropping the same frames. */
FkBufferView fk_view_predict (const FkBufferView *last, const GstCaps *caps);

/* Turns @shape, which comes from the caps that @info describes, into the shape of a buffer that has
 * @view. Fails if the crop lies outside the frame. */
gboolean fk_view_apply (
    const FkBufferView *view, const GstVideoInfo *info, FkShape *shape, GError **error);

/* Returns: the part of @shape that is the picture */
FkRect fk_shape_get_picture (const FkShape *shape);

/* One kernel serves a crop wherever it moves, because it sees only the few whole blocks around the
 * crop. The first function gives the shape of those blocks. The second moves the planes of @frame,
 * which has all of @shape, to the first of them. */
FkShape fk_crop_get_kernel_shape (const FkShape *shape);
void fk_crop_move_frame (const FkShape *shape, FkFrame *frame);
