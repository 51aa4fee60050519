/* Sinks: the ends of passes, which store a stage's samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef struct FkSink FkSink;
struct FkSink {
  FkStage *stage;
  FkSourceOp origin;
  guint buffer;
  gboolean is_scratch;
  FkGroup group; /* This is the first group that it stores. */
  guint items;
  guint slots, cost; /* The pass has at most so many slots, and roughly this cost. */
  guint blocks[2];   /* The grid has so many blocks along each axis. */
  guint whole[2];    /* So many of them lie wholly inside the picture. */
  guint block[2];    /* One block has so many pixels along each axis. */
  /* In a general plan, the grid has the blocks of the longer of these along each axis. Without any,
   * it covers the stage's picture. */
  FkExtent extents[2][FK_N_GROUPS];
  FkExtent item_extent; /* Without this, it has the stage's items. */
  double pixel_bytes;   /* A pixel takes this much of a row of the first plane. */
  /* Stores the block at @point. */
  void (*store) (FkLowering *lowering, const FkSink *sink, FkPoint point);
};

/* Sets what follows from the sink's stage. */
static inline void fk_sink_weigh (FkSink *sink, guint n_planes)
{
  sink->origin = sink->stage->graph->origin;
  sink->items = (guint) sink->stage->picture.items;
  sink->slots = sink->stage->work.slots + n_planes;
  sink->cost = sink->stage->work.cost;
}

/* Returns: a sink that stores what both do; or NULL if their grids differ, or one pass is too small
 */
FkSink *fk_sink_join (const FkSink *first, const FkSink *second);

/* Both sinks last as long as the stage's graph, and keep a copy of @shape. The video sink converts
 * to its format, whose colour tags must all be set. */
FkSink *fk_sink_new_video (FkStage *stage, const FkShape *shape, guint buffer, gboolean dithers);
FkSink *fk_sink_new_tensor (FkStage *stage, const FkShape *shape, guint buffer);

/* Returns: @stage in the space, and on the grids, in which a video sink of @shape stores it */
FkStage *fk_stage_convert_for_video (FkStage *stage, const FkShape *shape, gboolean dithers);
