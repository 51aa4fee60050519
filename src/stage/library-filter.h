/* The weights with which Pillow, PyTorch and OpenCV resize 8-bit pictures, to the last bit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

typedef enum {
  /* These take one sample. */
  FK_WEIGHTS_PILLOW_NEAREST, /* OpenCV's INTER_NEAREST_EXACT takes the same. */
  FK_WEIGHTS_TORCH_NEAREST,
  FK_WEIGHTS_TORCH_NEAREST_EXACT,
  FK_WEIGHTS_OPENCV_NEAREST,

  /* These widen as the picture shrinks, and are cut at its edges. */
  FK_WEIGHTS_BOX,
  FK_WEIGHTS_TRIANGLE,
  FK_WEIGHTS_HAMMING,
  FK_WEIGHTS_CUBIC,
  FK_WEIGHTS_LANCZOS,

  /* These are PyTorch's without antialiasing. */
  FK_WEIGHTS_TORCH_LINEAR,
  FK_WEIGHTS_TORCH_CUBIC,

  FK_WEIGHTS_OPENCV_LINEAR,
  FK_WEIGHTS_OPENCV_LINEAR_EXACT,
  FK_WEIGHTS_OPENCV_CUBIC,
  FK_WEIGHTS_OPENCV_LANCZOS,
  FK_WEIGHTS_OPENCV_AREA_LINEAR, /* This is `area` where either side grows. */
  FK_WEIGHTS_OPENCV_AREA_WHOLE,  /* This is `area` at whole ratios, whose weights are all 1. */

  /* These two have floats. */
  FK_WEIGHTS_OPENCV_AREA,
  FK_WEIGHTS_IPP_CUBIC, /* OpenCV's builds for x86 leave bicubic to Intel's IPP. */
} FkWeights;

typedef struct {
  FkWeights weights;
  gint32 in, out;
  /* A filter that widens has Pillow's 22 bits, or else as many as PyTorch fits into 16. */
  gboolean is_torch;
  gboolean is_along_x;
} FkLibraryFilter;

typedef union {
  gint32 whole;
  float real;
} FkWeight;

/* The rows of a table are padded to a multiple of this. */
#define FK_WEIGHT_LANES 16

/* Returns: the taps of @weights at any size, or zero if they follow the sizes */
gint32 fk_weights_count_fixed_taps (FkWeights weights);
gint32 fk_library_filter_count_taps (const FkLibraryFilter *filter);

/* Sets firsts[i] to the first sample of result i, and weights[k * pitch + i] to the weight of its
 * tap k, where it has several. Taps outside the picture stand for its edge. @weights starts as
 * zeros, and the padding of both may get any value.
 * Returns: the bits of the fraction that whole weights have */
gint32 fk_library_filter_tabulate (
    const FkLibraryFilter *filter, gint32 *firsts, FkWeight *weights, gsize pitch);
