/* The memory that passes read and write.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

#include "ir/pass.h"

#define FK_WIDEST_ACCESS 16

typedef enum {
  FK_BUFFER_INPUT,
  FK_BUFFER_OUTPUT,
  FK_BUFFER_SCRATCH, /* One pass writes this, and later passes of the same run read it. */
  FK_BUFFER_TILE,    /* This is scratch within one tiled pass, and has no memory of its own. */
  FK_BUFFER_STATE,   /* This is scratch memory that is kept from run to run. */
  FK_BUFFER_TABLE,
  FK_BUFFER_FEED,    /* The host fills this before a run. */
  FK_BUFFER_RECORD,  /* A general plan reads the sizes of a frame here. */
  FK_BUFFER_MEASURE, /* The host reads this after a run, and gives each run other memory for it. */
} FkBufferRole;

typedef struct {
  GByteArray *content;
  gsize most_bytes;
  guint number; /* This is its place in the graph, which is the same in every graph of a chain. */
  guint64 version; /* Equal versions mean equal content, in any two feeds. Zero means none. */
  guint buffer;    /* This is the number of its buffer, or zero until a pass reads it. */
} FkFeed;

/* In a general plan, a length that is *count * times / per, rounded up. The count is a field as
 * "stage/sizes.h" takes them, or NULL if no size changes the length. */
typedef struct {
  const gint32 *count;
  gint32 times, per;
} FkExtent;

typedef struct {
  FkExtent columns, rows; /* The columns are bytes, and the rows are those of one item. */
  const gint32 *items;
} FkPlaneExtents;

typedef struct {
  FkBufferRole role;
  guint n_planes;
  FkPlaneSize planes[FK_MAX_PLANES];
  /* Unless these are zero, scratch memory holds only so many rows of each plane, for slices. */
  gsize held_rows[FK_MAX_PLANES];
  FkPlaneExtents extents[FK_MAX_PLANES];
  guint
      row_bytes_offsets[FK_MAX_PLANES]; /* A general plan's record has an input's row_bytes here. */
  /* This is set for an input or output that is accessed once, in wide runs. A GPU does that as fast
   * across the bus as it would copy it. */
  gboolean is_streamed;
  gboolean is_loose;    /* Passes take this input or output at any alignment. */
  guint alignment;      /* Wide accesses can usually count on this alignment of its rows. */
  guint element_bytes;  /* In scratch memory, the widest samples have this size. */
  gboolean is_whole;    /* This scratch memory is never cut into tiles. */
  gboolean shuns_tiles; /* It is no tile either, but may be cut into slices. */
  guint scan_step;      /* This is as in FkSlot. */
  FkMargins margins;    /* So are these. */
  gboolean alternates;  /* This state has a half for the frame and one for that before. */
  GBytes *content;      /* A table has this content, which is one row. */
  FkFeed *feed;         /* A feed gets its one row from here. */
} FkBuffer;
