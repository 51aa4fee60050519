/* The pictures in an array, as the library's shapes and frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "view.h"

/**
 * FkPyPicture:
 * @shape: says how the memory lies, which need not be the order of the array's axes
 * @axes: the order of those, %FK_LAYOUT_CHW or %FK_LAYOUT_HWC
 */
typedef struct {
  FkShape shape;
  FkFrame frame;
  FkLayout axes;
} FkPyPicture;

/**
 * FkPyReading:
 * @axes: the order of every array's axes, or %FK_LAYOUT_VIDEO to tell it from the sides
 * @usual_axes: the order where the sides allow both
 * @is_clip: that a batch is one input, with an item for each picture
 * @needs_tensor: that bytes must not be read as video
 * @gpu: the only GPU on which arrays may lie
 */
typedef struct {
  FkLayout axes, usual_axes;
  gboolean is_clip, needs_tensor;
  gint gpu;
} FkPyReading;

/* Appends the pictures in @view to @pictures (FkPyPicture).
 * Returns: %FALSE with an exception set on failure */
gboolean fk_py_pictures_add (GArray *pictures, const FkPyView *view, const FkPyReading *reading);
