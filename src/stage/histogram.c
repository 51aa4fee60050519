/* The passes that clear a histogram, count in it, and add its bins up.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/histogram.h"

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/border.h"
#include "stage/sizes.h"

/* Its pass has an item for each row of tiles, since an item has one row of counters. */
typedef struct {
  FkSink sink;
  FkStage stage; /* This has the size of a row of tiles. */
  FkHistogram histogram;
  FkWordGrid *counts;
  double tiles_per_pixel;
  FkBorder border;
} Counting;

static void clear_bins (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  for (guint i = 0; i < grid->n_words; i++)
    words[i] = fk_ir_int (lowering->b, 0);
}

/* Returns: the pixel that position @i of the tiles stands for */
static FkValue find_pixel (FkLowering *lowering, const Counting *self, FkAxis axis, FkValue i)
{
  const FkHistogram *histogram = &self->histogram;
  FkValue count = fk_stage_count_samples (lowering, histogram->domain, FK_GROUP_MAIN, axis);

  if (fk_lowering_keep_inside (lowering, FK_AXIS_X, i, count))
    return i;
  if (histogram->tiles[FK_AXIS_X] * histogram->tiles[FK_AXIS_Y] == 1)
    return fk_ir_confine (lowering->b, i, count);
  return fk_border_confine (lowering->b, &self->border, i, count);
}

/* Returns: the first counter of the tile that column @x lies in */
static FkValue find_tile (FkLowering *lowering, const Counting *self, FkValue x)
{
  FkBuilder *b = lowering->b;
  FkValue centre = fk_ir_add (b, fk_ir_to_float (b, x), fk_ir_float (b, 0.5));
  FkValue place = fk_ir_mul (b, centre, fk_size_get_float (lowering, &self->tiles_per_pixel));
  FkValue tile = fk_ir_iclamp (
      b, fk_ir_to_int (b, fk_ir_floor (b, place)), 0, self->histogram.tiles[FK_AXIS_X] - 1);
  return fk_ir_affine (b, tile, self->histogram.n_bins, 0);
}

static void count_pixel (FkLowering *lowering, const Counting *self, FkPoint at)
{
  const FkHistogram *histogram = &self->histogram;
  FkBuilder *b = lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE), row = at.at[FK_AXIS_ITEM];
  FkValue height = fk_stage_count_samples (lowering, &self->stage, FK_GROUP_MAIN, FK_AXIS_Y);
  FkValue top = fk_ir_imul (b, fk_ir_floor_mod (b, row, histogram->tiles[FK_AXIS_Y]), height);
  FkVote votes[4];

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue count = fk_stage_count_samples (lowering, &self->stage, FK_GROUP_MAIN, axis);
    if (self->sink.block[axis] > 1 &&
        !fk_lowering_keep_inside (lowering, FK_AXIS_X, at.at[axis], count))
      is_inside = fk_ir_both (b, is_inside, fk_ir_ilt (b, at.at[axis], count));
  }
  FkPoint pixel = { .at[FK_AXIS_ITEM] = fk_ir_floor_div (b, row, histogram->tiles[FK_AXIS_Y]) };
  pixel.at[FK_AXIS_X] = find_pixel (lowering, self, FK_AXIS_X, at.at[FK_AXIS_X]);
  pixel.at[FK_AXIS_Y] =
      find_pixel (lowering, self, FK_AXIS_Y, fk_ir_iadd (b, top, at.at[FK_AXIS_Y]));
  histogram->lower (lowering, histogram->data, pixel, votes);

  FkValue first = find_tile (lowering, self, at.at[FK_AXIS_X]);
  for (const FkVote *vote = votes; vote < votes + histogram->n_votes; vote++) {
    FkValue column = fk_ir_affine (b, fk_ir_iadd (b, first, vote->bin), sizeof (guint32), 0);
    FkValue condition = fk_ir_both (b, is_inside, vote->condition);
    fk_ir_emit (b,
        (FkInstruction){ .op = FK_OP_COUNT,
            .slot = (guint8) lowering->pass->counter_slot,
            .bytes = sizeof (guint32),
            .args = { row, column, condition } });
  }
}

static void count_block (FkLowering *lowering, const FkSink *sink, FkPoint block)
{
  const Counting *self = (const Counting *) sink;
  FkPass *pass = lowering->pass;

  pass->target = self->counts->buffer;
  pass->counter_slot = fk_word_grid_get_slot (lowering, self->counts);
  pass->n_counters = (guint) (self->histogram.n_bins * self->histogram.tiles[FK_AXIS_X]);
  pass->works_in_place = TRUE;
  for (guint i = 0; i < sink->block[FK_AXIS_X] * sink->block[FK_AXIS_Y]; i++) {
    const guint within[] = { i % sink->block[FK_AXIS_X], i / sink->block[FK_AXIS_X] };
    FkPoint at = block;
    for (FkAxis axis = 0; axis < 2; axis++) {
      at.at[axis] = fk_ir_affine (
          lowering->b, block.at[axis], (gint32) sink->block[axis], (gint32) within[axis]);
    }
    count_pixel (lowering, self, at);
  }
}

/* A GPU's thread takes many pixels even of an unaligned frame, to pay for its block's counters. */
static void shape_sink (Counting *self)
{
  const FkHistogram *histogram = &self->histogram;
  const FkStage *domain = histogram->domain;
  FkWork *work = &self->stage.work;
  FkSink *sink = &self->sink;
  gboolean is_gpu = fk_stage_is_for_gpu (domain);
  guint side = is_gpu ? FK_GPU_COUNTED_SIDE : 1;

  *work = domain->work;
  work->cost += histogram->cost;
  work->slots++;
  while (side > 1 && side * side * work->cost > FK_TAPS_BUDGET)
    side /= 2;
  if (is_gpu)
    fk_stage_ask_for_cell (&self->stage, side * FK_GPU_MOST_COUNTED_BLOCKS, side);

  *sink = (FkSink){ .stage = &self->stage, .pixel_bytes = 1, .store = count_block };
  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 count = self->stage.picture.size[axis];
    sink->block[axis] = side;
    sink->blocks[axis] = (guint) fk_ceil_div (count, side);
    sink->whole[axis] = (guint) MIN (count, domain->picture.size[axis]) / side;
  }
  fk_sink_weigh (sink, 1);
}

FkWordGrid *fk_histogram_count (const FkHistogram *histogram)
{
  const FkStage *domain = histogram->domain;
  const gint32 size[] = { histogram->n_bins / FK_GROUPED_BINS * histogram->tiles[FK_AXIS_X],
    histogram->tiles[FK_AXIS_Y], domain->picture.items };
  FkWordGrid *counts =
      fk_word_grid_new (domain->graph, sizeof *counts, clear_bins, size, FK_GROUPED_BINS);
  Counting *self = fk_graph_alloc (domain->graph, sizeof *self);

  self->histogram = *histogram;
  self->counts = counts;
  self->tiles_per_pixel = 1.0 / histogram->tile_size[FK_AXIS_X];
  self->stage = counts->stage;
  self->stage.picture.size[FK_AXIS_X] =
      histogram->tile_size[FK_AXIS_X] * histogram->tiles[FK_AXIS_X];
  self->stage.picture.size[FK_AXIS_Y] = histogram->tile_size[FK_AXIS_Y];
  self->stage.picture.items *= histogram->tiles[FK_AXIS_Y];
  fk_graph_note_choice (
      domain->graph, fk_stage_has_sized_items (&self->stage) ? 0 : self->stage.picture.items);
  self->border.kind = FK_BORDER_REFLECT101;
  if (histogram->tiles[FK_AXIS_X] * histogram->tiles[FK_AXIS_Y] > 1)
    fk_border_set_reach (&self->border, domain, histogram->tiles);
  shape_sink (self);
  counts->is_table = counts->is_whole = TRUE;
  counts->counting = &self->sink;
  return counts;
}

typedef struct {
  FkWordGrid grid;
  FkWordGrid *below;
  const FkScalar *limit;
} Totals;

/* Going from the last bin to the first leaves the first that is not empty. */
static void add_up (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  const Totals *self = (const Totals *) grid;
  FkBuilder *b = lowering->b;
  FkValue zero = fk_ir_int (b, 0);

  words[FK_TOTAL_COUNT] = words[FK_TOTAL_FIRST] = zero;
  for (guint i = FK_GROUPED_BINS; i-- > 0;) {
    FkValue count, first;
    if (self->below->counting) {
      first = count = fk_word_grid_read (lowering, self->below, point, i);
    } else {
      FkPoint at = point;
      at.at[FK_AXIS_X] = fk_ir_affine (b, point.at[FK_AXIS_X], FK_GROUPED_BINS, (gint32) i);
      count = fk_word_grid_read (lowering, self->below, at, FK_TOTAL_COUNT);
      first = fk_word_grid_read (lowering, self->below, at, FK_TOTAL_FIRST);
    }
    if (self->limit)
      count = fk_ir_imin (b, count, fk_scalar_lower (lowering, self->limit));
    words[FK_TOTAL_COUNT] = fk_ir_iadd (b, words[FK_TOTAL_COUNT], count);
    words[FK_TOTAL_FIRST] =
        fk_ir_select (b, fk_ir_ieq (b, first, zero), words[FK_TOTAL_FIRST], first);
  }
}

static Totals *new_totals (FkWordGrid *below, gint32 fan_in)
{
  const FkPicture *picture = &below->stage.picture;
  const gint32 size[] = { picture->size[FK_AXIS_X] / fan_in, picture->size[FK_AXIS_Y],
    picture->items };
  Totals *self =
      fk_word_grid_new (below->stage.graph, sizeof *self, add_up, size, FK_N_TOTAL_WORDS);

  self->below = below;
  self->grid.stage.work.cost = 6 * FK_GROUPED_BINS;
  return self;
}

FkWordGrid *fk_histogram_add_up (FkWordGrid *counts, const FkScalar *limit)
{
  Totals *self = new_totals (counts, 1);
  self->limit = limit;
  return &self->grid;
}

FkWordGrid *fk_totals_add_up (FkWordGrid *totals)
{
  return &new_totals (totals, FK_GROUPED_BINS)->grid;
}
