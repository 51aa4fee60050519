/* One call of a chain on a list of pictures.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "picture.h"

/* An item that a run wrote, and the number of its picture. */
typedef struct {
  FkItem item;
  guint picture;
} FkPyItem;

typedef struct {
  FkRegion *regions;
  FkRegionDetail *details;
  guint count;
} FkPyRegions;

/**
 * FkPyOutput:
 * @is_open: that the runs decide how many results there are, as with `rois` and `history`. They
 *   follow each other from @rest on.
 * @rest: of an open output, the memory that is still free, which has @rest_bytes
 * @items: (nullable): FkPyItem, if the caller wants them
 * @rows: of an open output, how much of its first axis was written
 */
typedef struct {
  gboolean is_open;
  FkFrame rest;
  gsize rest_bytes, rows;
  GArray *items;
} FkPyOutput;

/**
 * FkPyCall:
 * @pictures: FkPyPicture
 * @programs: for each picture, the program that can read it
 * @kernels: likewise. Neighbours that have the same kernel share one reference.
 * @regions: (nullable): those of each picture
 * @frames: for each picture, one for each output that is not open
 * @starts: that no earlier call's frames count
 * @ends: that no frame of the clip comes after these
 */
typedef struct {
  const FkChain *chain;
  GArray *pictures;
  FkProgram **programs;
  FkKernel **kernels;
  FkParams *params;
  FkPyRegions *regions;
  guint n_outputs;
  FkPyOutput outputs[FK_MAX_OUTPUTS];
  FkFrame *frames;
  FkRunOptions options;
  gboolean starts, ends;
} FkPyCall;

/* None of these needs the interpreter's lock. */

void fk_py_call_clear (FkPyCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkPyCall, fk_py_call_clear)

/* Fills in the kernels, with their live values. It may compile. */
gboolean fk_py_call_find_kernels (FkPyCall *call, GError **error);

/* Returns: how many results of the open output number @output must fit into its memory, in rows of
 * its first axis */
gsize fk_py_call_count_rows (const FkPyCall *call, guint output);

gboolean fk_py_call_run (FkPyCall *call, GError **error);

static inline const FkShape *fk_py_call_get_shape (const FkPyCall *call, guint index, guint output)
{
  return &fk_kernel_get_result (call->kernels[index], output)->shape;
}
