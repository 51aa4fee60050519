/* Frames for tests, whose samples are read and written bit by bit as the format table says.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "format/format.h"

/* Where rows lie. Each plane starts @offset bytes after a multiple of 256, and its stride is the
 * row rounded up to a multiple of @multiple, plus @padding. */
typedef struct {
  guint offset, multiple, padding;
} Placement;

#define TIGHT ((Placement){ 0, 1, 0 })
#define ALIGNED ((Placement){ 0, 64, 64 })
#define ASKEW ((Placement){ 1, 2, 3 })

/* All planes lie in one block, with guard bytes before, between and after them. */
typedef struct {
  FkShape shape;
  FkFrame frame;
  guint n_planes;
  FkPlaneSize planes[FK_MAX_PLANES];
  guint8 *block;
  gsize block_bytes;
} Frame;

/* Every byte starts as garbage that depends on its place alone. */
Frame *frame_new (const FkShape *shape, Placement placement);
void frame_free (Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Frame, frame_free)

guint8 *frame_get_row (const Frame *frame, guint plane, gsize row);
/* Fills the rows, spare bits included. */
void frame_randomise (Frame *frame, guint32 seed);
/* Returns: whether all bytes outside the rows are as frame_new() left them */
gboolean frame_has_its_guards (const Frame *frame);
gboolean frame_has_same_rows (const Frame *a, const Frame *b);

/* Pixels for each sample of component @c. */
guint format_get_step_x (const FkFormat *format, guint c);
guint format_get_step_y (const FkFormat *format, guint c);

/* @x and @y count the samples of component @c. */
guint frame_get_sample (const Frame *frame, guint c, guint x, guint y);
void frame_set_sample (Frame *frame, guint c, guint x, guint y, guint value);
