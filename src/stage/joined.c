/* One sink that stores what two do, so that what they have in common is computed once.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/sink.h"

typedef struct {
  FkSink sink;
  const FkSink *parts[2];
} Joined;

static void store_joined (FkLowering *lowering, const FkSink *sink, FkPoint block)
{
  for (guint p = 0; p < 2; p++) {
    const FkSink *part = ((const Joined *) sink)->parts[p];
    const guint counts[] = { sink->block[0] / part->block[0], sink->block[1] / part->block[1] };
    fk_builder_set_origin (lowering->b, part->origin);
    for (guint i = 0; i < counts[0] * counts[1]; i++) {
      const guint within[] = { i % counts[0], i / counts[0] };
      FkPoint point = block;
      for (FkAxis axis = 0; axis < 2; axis++)
        point.at[axis] = fk_ir_affine (
            lowering->b, block.at[axis], (gint32) counts[axis], (gint32) within[axis]);
      part->store (lowering, part, point);
    }
  }
}

FkSink *fk_sink_join (const FkSink *first, const FkSink *second)
{
  const FkStage *x = first->stage, *y = second->stage;
  Joined joined = { *first, { first, second } };
  FkSink *sink = &joined.sink;

  sink->store = store_joined;
  sink->slots += second->slots;
  sink->cost += second->cost;
  if (x->graph->schedule.is_general || first->items != second->items ||
      sink->slots >= FK_MAX_SLOTS || sink->cost > FK_COSTLIEST_JOIN)
    return NULL;
  for (FkAxis axis = 0; axis < 2; axis++) {
    guint size = (guint) x->picture.size[axis];
    sink->block[axis] = fk_lcm (first->block[axis], second->block[axis]);
    g_assert (sink->block[axis] > 0);
    sink->blocks[axis] = sink->whole[axis] = size / sink->block[axis];
    if (x->picture.size[axis] != y->picture.size[axis] || size % sink->block[axis] != 0)
      return NULL;
  }

  Joined *kept = fk_graph_alloc (x->graph, sizeof *kept);
  *kept = joined;
  return &kept->sink;
}
