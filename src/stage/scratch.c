/* Kept stages: how their readers address scratch memory, and the sinks that fill it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/scratch.h"

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/decisions.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/sizes.h"
#include "stage/words.h"

/* The memory of one group. */
typedef struct {
  FkElement element; /* It has no bytes until the first sample. */
  gboolean is_read;
  FkSpan spans[2]; /* The samples that are read. */
  guint buffer, plane;
} Plane;

typedef struct {
  FkStage stage;
  gboolean is_ring; /* Whether its items are the last frames of its source. */
  Plane planes[FK_N_GROUPS];
  FkStage *rgb;
  FkNeedFunc *is_needed; /* Without this, all samples are. */
  gboolean is_whole, shuns_tiles, prefers_words, prefers_planes, prefers_strips;
  gboolean is_scanned, has_float_planes;
  FkMargins margins; /* The origin is the room on either side. Its buffer has what is read. */
} Scratch;

typedef struct {
  FkSink sink;
  const Scratch *scratch;
  gint32 samples[FK_N_GROUPS][2]; /* Those of one block; zero for a group that it leaves out. */
} ScratchSink;

static gint32 count_places (guint mask)
{
  return __builtin_popcount (mask);
}

/* Returns: the bytes from a pixel to the next, or the rows from a row of pixels to the next */
static gint32 get_step (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  const FkElement *element = &scratch->planes[group].element;
  gint32 places = (gint32) element->n_positions;

  if (axis == FK_AXIS_X)
    return (gint32) element->bytes * (element->is_interleaved ? places : 1);
  return element->is_interleaved ? 1 : places;
}

typedef struct {
  FkValue row, column;
} Address;

static Address locate (
    FkLowering *lowering, const Scratch *scratch, FkGroup group, guint position, FkPoint point)
{
  FkBuilder *b = lowering->b;
  const FkElement *element = &scratch->planes[group].element;
  gint32 channel = (gint32) position;
  FkValue height = fk_stage_count_samples (lowering, &scratch->stage, group, FK_AXIS_Y);
  FkValue y = fk_ir_iadd (b, fk_ir_imul (b, point.at[FK_AXIS_ITEM], height), point.at[FK_AXIS_Y]);
  FkValue row = fk_ir_affine (
      b, y, get_step (scratch, group, FK_AXIS_Y), element->is_interleaved ? 0 : channel);

  return (Address){ row,
    fk_ir_affine (b, fk_ir_affine (b, point.at[FK_AXIS_X], 1, (gint32) scratch->margins.origin),
        get_step (scratch, group, FK_AXIS_X),
        element->is_interleaved ? channel * (gint32) element->bytes : 0) };
}

/* Groups that have work in common are written by one pass, and are planes of one buffer. */
static gboolean joins_groups (const Scratch *scratch)
{
  return scratch->stage.source->work.groups_share_work;
}

static void add_plane (GArray *buffers, Scratch *scratch, FkGroup group)
{
  const FkPicture *picture = &scratch->stage.picture;
  const Plane *other = &scratch->planes[1 - group];
  Plane *plane = &scratch->planes[group];
  FkGrid grid = fk_picture_get_grid (picture, group);
  const FkBuffer empty = { .role = scratch->is_ring ? FK_BUFFER_STATE : FK_BUFFER_SCRATCH,
    .alignment = FK_WIDEST_ACCESS,
    .is_whole = scratch->is_whole,
    .shuns_tiles = scratch->shuns_tiles };

  plane->buffer = other->is_read && joins_groups (scratch) ? other->buffer : buffers->len;
  if (plane->buffer == buffers->len)
    g_array_append_val (buffers, empty);

  FkBuffer *buffer = &g_array_index (buffers, FkBuffer, plane->buffer);
  gint64 bytes = ((gint64) grid.axes[FK_AXIS_X].count + 2 * (gint64) scratch->margins.origin) *
      get_step (scratch, group, FK_AXIS_X);
  /* A turn reads down the columns, whose rows must not all fall on a few sets of the cache. */
  if (!fk_stage_is_for_gpu (&scratch->stage) && !scratch->is_ring && !scratch->is_scanned &&
      bytes % FK_CPU_ALIASING_BYTES == 0)
    bytes += FK_CPU_LINE_BYTES;
  plane->plane = buffer->n_planes++;
  buffer->scan_step = scratch->is_scanned ? (guint) get_step (scratch, group, FK_AXIS_X) / 4 : 0;
  buffer->element_bytes = MAX (buffer->element_bytes, plane->element.bytes);
  buffer->planes[plane->plane] = (FkPlaneSize){ (gsize) fk_ceil_div (bytes, FK_WIDEST_ACCESS) *
        FK_WIDEST_ACCESS,
    (gsize) grid.axes[FK_AXIS_Y].count * get_step (scratch, group, FK_AXIS_Y) * picture->items };
  buffer->extents[plane->plane] = (FkPlaneExtents){
    { fk_picture_find_count (picture, group, FK_AXIS_X), get_step (scratch, group, FK_AXIS_X), 1 },
    { fk_picture_find_count (picture, group, FK_AXIS_Y), get_step (scratch, group, FK_AXIS_Y), 1 },
    &picture->items
  };
}

/* The margins that are read must be filled, and what they repeat must be written. */
static void note_margins (FkLowering *lowering, Scratch *scratch, FkValue x)
{
  const FkFacts *facts = fk_builder_get_facts (lowering->b, x);
  FkMargins *margins = &scratch->margins;
  Plane *plane = &scratch->planes[FK_GROUP_MAIN];
  FkSpan *span = &plane->spans[FK_AXIS_X];

  margins->pixel_bytes = (guint) get_step (scratch, FK_GROUP_MAIN, FK_AXIS_X);
  margins->left = (guint) CLAMP (-facts->low, margins->left, margins->origin);
  margins->right =
      (guint) CLAMP (facts->high + 1 - margins->width, margins->right, margins->origin);
  span->last = MAX (span->last, (gint32) margins->left);
  span->first = MIN (span->first, (gint32) (margins->width - 1 - margins->right));
  g_array_index (lowering->buffers, FkBuffer, plane->buffer).margins = *margins;
}

static void note_read (FkLowering *lowering, Scratch *scratch, FkGroup group, FkPoint point)
{
  FkGrid grid = fk_picture_get_grid (&scratch->stage.picture, group);
  Plane *plane = &scratch->planes[group];

  if (!plane->is_read)
    add_plane (lowering->buffers, scratch, group);
  for (FkAxis axis = 0; axis < 2; axis++) {
    const FkFacts *facts = fk_builder_get_facts (lowering->b, point.at[axis]);
    gint32 last = grid.axes[axis].count - 1;
    FkSpan read = { (gint32) CLAMP (facts->low, 0, last), (gint32) CLAMP (facts->high, 0, last) };
    FkSpan *span = &plane->spans[axis];
    /* Another kernel, which reads another part, may take a ring over. */
    if (scratch->is_ring || lowering->record)
      read = (FkSpan){ 0, last };
    if (plane->is_read)
      read = (FkSpan){ MIN (read.first, span->first), MAX (read.last, span->last) };
    *span = read;
  }
  plane->is_read = TRUE;
  if (scratch->margins.origin > 0)
    note_margins (lowering, scratch, point.at[FK_AXIS_X]);
  if (group == FK_GROUP_MAIN)
    lowering->scratch_pixel_bytes = (guint) get_step (scratch, group, FK_AXIS_X);
}

static FkValue get_newest (FkBuilder *b, gint32 items)
{
  FkValue word = fk_ir_param (b, FK_IR_I32, FK_WORD_NEWEST);
  return fk_ir_iclamp (b, fk_ir_field (b, word, 0, FK_BIT_STATE_HALF), 0, items - 1);
}

/* Until the ring is full, its oldest frame stands in for those before. */
static FkValue find_in_ring (FkBuilder *b, FkValue item, gint32 items)
{
  FkValue oldest = fk_ir_iclamp (b, fk_ir_param (b, FK_IR_I32, FK_WORD_OLDEST_AGE), 0, items - 1);
  FkValue age = fk_ir_imin (b, fk_ir_affine (b, item, -1, items - 1), oldest);
  return fk_ir_floor_mod (b, fk_ir_isub (b, get_newest (b, items), age), items);
}

static FkElement choose_element (const FkLowering *lowering, const Scratch *scratch, FkGroup group)
{
  FkStage *source = scratch->stage.source;
  FkElement element = fk_element_choose (lowering, source, group);

  /* What was known of the words does not hold for their sums. */
  if (scratch->is_scanned)
    element.facts = fk_element_for_floats (0).facts;
  if (scratch->has_float_planes) {
    FkFacts facts = element.facts;
    element = fk_element_for_floats (fk_picture_get_mask (&source->picture, group));
    element.facts = facts;
  }
  if (scratch->is_scanned || scratch->has_float_planes) {
    element.bytes = sizeof (float);
    return element;
  }

  if (scratch->prefers_planes) {
    element.is_interleaved = FALSE;
    return element;
  }
  gboolean is_word = scratch->prefers_words && element.n_positions > 2 &&
      element.bytes <= (fk_stage_is_for_gpu (source) ? 2 : 1);
  if (element.bytes < sizeof (float) && fk_stage_decide (source, FK_DECISION_UNPACK, group, FALSE))
    element.bytes = sizeof (float);
  if (element.n_positions > 1)
    element.is_interleaved =
        fk_stage_decide (source, FK_DECISION_INTERLEAVE, group, element.is_interleaved || is_word);
  if (element.is_interleaved && is_word)
    element.n_positions = 4;
  return element;
}

static FkPixel sample_scratch (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Scratch *scratch = (Scratch *) stage;
  FkBuilder *b = lowering->b;
  Plane *plane = &scratch->planes[group];
  const FkFacts *facts = &plane->element.facts;
  FkPixel pixel = { 0 };

  if (plane->element.bytes == 0)
    plane->element = choose_element (lowering, scratch, group);
  if (lowering->trial_depth == 0)
    note_read (lowering, scratch, group, point);
  if (scratch->is_ring)
    point.at[FK_AXIS_ITEM] = find_in_ring (b, point.at[FK_AXIS_ITEM], stage->picture.items);
  /* A trial's code never runs, so it needs no buffer. */
  guint slot = lowering->trial_depth > 0
      ? FK_MAX_SLOTS - 1
      : fk_lowering_get_slot (lowering, plane->buffer, plane->plane);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    Address at = locate (lowering, scratch, group, plane->element.positions[c], point);
    pixel.v[c] = fk_element_decode (
        b, &plane->element, fk_ir_load (b, slot, at.row, at.column, plane->element.bytes));
    /* The code that runs knows only how far a float is from zero. */
    if (plane->element.bytes == sizeof (float) && facts->low < 0 && !facts->may_be_nan)
      pixel.v[c] = fk_element_show_range (lowering, pixel.v[c], facts->low, facts->high);
  }
  return pixel;
}

/* How a picture is converted must not depend on whether it is kept. Converting makes all the
 * stages before anew, which is done only once however many ask for RGB. */
static FkStage *convert_scratch (FkStage *stage, const FkGrid *grid)
{
  Scratch *scratch = (Scratch *) stage;
  if (!grid && scratch->rgb)
    return scratch->rgb;

  FkStage *converted = fk_stage_ask_to_convert (stage->source, grid);
  FkStage *kept = converted ? fk_stage_keep (converted) : NULL;
  if (!grid)
    scratch->rgb = kept;
  return kept;
}

static FkStage *new_scratch (FkStage *source)
{
  FkStage *stage = fk_stage_new_root (source->graph, sizeof (Scratch), sample_scratch);
  stage->source = source;
  stage->picture = source->picture;
  stage->convert = convert_scratch;
  stage->ignores_siting = TRUE;
  stage->work.slots = source->picture.space == FK_SPACE_YUV ? FK_N_GROUPS : 1;
  return stage;
}

FkStage *fk_stage_keep (FkStage *source)
{
  return fk_stage_is_kept (source) ? source : new_scratch (source);
}

FkStage *fk_stage_keep_needed (FkStage *source, FkNeedFunc *is_needed, gboolean is_whole)
{
  Scratch *scratch = (Scratch *) new_scratch (source);

  scratch->is_needed = is_needed;
  scratch->is_whole = is_whole;
  return &scratch->stage;
}

FkStage *fk_stage_keep_in_words (FkStage *source)
{
  Scratch *scratch = (Scratch *) new_scratch (source);

  scratch->prefers_words = TRUE;
  return &scratch->stage;
}

void fk_stage_shun_tiles (FkStage *kept)
{
  ((Scratch *) kept)->shuns_tiles = TRUE;
}

void fk_stage_prefer_words (FkStage *kept)
{
  ((Scratch *) kept)->prefers_words = TRUE;
}

void fk_stage_prefer_strips (FkStage *kept)
{
  ((Scratch *) kept)->prefers_strips =
      fk_stage_is_for_gpu (kept) && !fk_graph_is_general (kept->graph);
}

void fk_stage_prefer_planes (FkStage *kept)
{
  ((Scratch *) kept)->prefers_planes = TRUE;
}

gboolean fk_stage_may_finish_rows (const FkStage *stage)
{
  const FkSchedule *schedule = &stage->graph->schedule;

  /* Exported code has no tiles. */
  return schedule->target == FK_TARGET_CPU && !schedule->is_general &&
      schedule->scratch != FK_CHOICE_NEVER && schedule->tiles != FK_CHOICE_NEVER;
}

gboolean fk_stage_add_margins (FkStage *kept, gint32 columns, guint skip, guint step)
{
  Scratch *scratch = (Scratch *) kept;
  FkMargins *margins = &scratch->margins;
  /* The pixels then start a line of the cache. */
  guint room = (guint) fk_ceil_div (columns, FK_CPU_LINE_BYTES) * FK_CPU_LINE_BYTES;
  guint width = (guint) kept->picture.size[FK_AXIS_X];

  if (scratch->is_ring || scratch->is_needed || scratch->is_scanned ||
      kept->picture.space == FK_SPACE_YUV || (guint) columns >= width ||
      (margins->origin > 0 && (margins->skip != skip || margins->step != step)))
    return FALSE;
  *margins = (FkMargins){ .origin = MAX (room, margins->origin), width, .skip = skip, step };
  return TRUE;
}

FkStage *fk_stage_keep_scanned (FkStage *source)
{
  Scratch *scratch = (Scratch *) new_scratch (source);

  scratch->is_scanned = TRUE;
  return &scratch->stage;
}

FkStage *fk_stage_keep_in_float_planes (FkStage *source)
{
  Scratch *scratch = (Scratch *) new_scratch (fk_stage_is_kept (source) ? source->source : source);

  scratch->has_float_planes = TRUE;
  return &scratch->stage;
}

gboolean fk_stage_is_kept (const FkStage *stage)
{
  return stage->sample == sample_scratch;
}

/* Returns: (nullable): the kept stage that @stage is computed from */
static const Scratch *find_memory (const FkStage *stage)
{
  while (stage && !fk_stage_is_kept (stage))
    stage = stage->source;
  return (const Scratch *) stage;
}

gboolean fk_stage_seems_bytes (const FkStage *stage)
{
  guint channels = stage->picture.channels;

  return !find_memory (stage) && stage->work.reads == 1 && !stage->picture.values.changes_colours &&
      stage->work.pixel_bytes <= channels + (channels == 3);
}

gboolean fk_stage_has_gaps (const FkStage *stage)
{
  const Scratch *memory = find_memory (stage);
  return memory && memory->is_needed;
}

FkStage *fk_stage_remember (FkStage *source, gint32 frames)
{
  FkStage *stage = new_scratch (source);

  ((Scratch *) stage)->is_ring = TRUE;
  /* Every kernel of a chain then lays its state out alike. */
  ((Scratch *) stage)->planes[FK_GROUP_MAIN].element =
      fk_element_for_floats (fk_picture_get_mask (&source->picture, FK_GROUP_MAIN));
  stage->convert = NULL; /* The source has only the newest frame. */
  stage->picture.items = frames;
  stage->picture.is_batch = TRUE;
  return stage;
}

FkStage *fk_stage_share_twice (FkStage *source)
{
  const FkWork *work = &source->work;
  gboolean is_costly =
      work->slots > FK_MAX_PLANES || work->reads > 1 || work->cost > FK_COSTLIEST_TWICE;

  return is_costly || fk_choose (source->graph->schedule.scratch, FALSE) ? fk_stage_keep (source)
                                                                         : source;
}

static gboolean is_too_long_for (const FkStage *source, guint taps)
{
  double cost = source->work.cost;

  return (cost > FK_CHEAP_SOURCE && cost * MIN (taps, FK_MAX_READS) > FK_TAPS_BUDGET) ||
      (source->work.reads > 1 && source->work.reads * taps > FK_MAX_READS);
}

FkStage *fk_stage_keep_if (FkStage *source, guint taps, gboolean by_rule)
{
  if (fk_stage_is_kept (source) || (by_rule && is_too_long_for (source, taps)))
    return fk_stage_keep (source);
  return fk_stage_decide (source, FK_DECISION_KEEP, 0, by_rule) ? fk_stage_keep (source) : source;
}

gboolean fk_stage_is_worth_turning (const FkStage *source, double reuse)
{
  return source->graph->schedule.scratch == FK_CHOICE_AUTO && source->work.is_crossed &&
      reuse > source->graph->costs->least_turned_reuse;
}

gboolean fk_stage_is_worth_keeping (const FkStage *source, guint taps, double reuse)
{
  double cost = source->work.cost;
  const FkTargetCosts *costs = source->graph->costs;
  double round_trip = cost > FK_SHORT_SOURCE ? costs->round_trip : costs->short_round_trip;
  gboolean pays = cost > FK_CHEAP_SOURCE && cost * (reuse - 1) > round_trip;

  return is_too_long_for (source, taps) || fk_choose (source->graph->schedule.scratch, pays);
}

FkStage *fk_stage_share (FkStage *source, guint taps, double reuse)
{
  return fk_stage_keep_if (source, taps, fk_stage_is_worth_keeping (source, taps, reuse));
}

FkStage *fk_stage_bound (FkStage *source, guint samples)
{
  const FkWork *work = &source->work;
  /* A CPU's lanes would take each of a window's many samples with a stride. */
  gboolean is_strided = !fk_stage_is_for_gpu (source) &&
      (work->shares_rows ? work->reads > FK_MAX_STRIDED_READS
                         : !work->is_linear && work->reads > FK_CPU_MOST_REPEATED_GATHERS);
  /* The samples beside a cell would get nothing of what its own windows share. */
  gboolean is_costly_window = work->cell[FK_AXIS_X] > 0 && work->cost > FK_CHEAP_WINDOW;

  if (samples <= 1)
    return source;
  return work->cost * samples > source->graph->costs->block_budget
      ? fk_stage_keep (source)
      : fk_stage_keep_if (source, 1, is_strided || is_costly_window);
}

/* What is written starts and ends at multiples of this, which keeps the stores aligned and the
 * cells whole. */
static gint32 get_multiple (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  guint aligned = axis == FK_AXIS_X ? FK_WIDEST_ACCESS / scratch->planes[group].element.bytes : 1;

  /* Four strips in a column may share their work. */
  if (axis == FK_AXIS_Y && scratch->prefers_strips)
    return FK_MAX_STRIP;
  return (gint32) MAX (aligned, scratch->stage.source->work.cell[axis]);
}

static gint32 first_written (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  return scratch->planes[group].spans[axis].first & -get_multiple (scratch, group, axis);
}

static gint32 last_written (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  return MIN (scratch->planes[group].spans[axis].last | (get_multiple (scratch, group, axis) - 1),
      fk_picture_get_grid (&scratch->stage.picture, group).axes[axis].count - 1);
}

static gint32 count_written (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  return last_written (scratch, group, axis) + 1 - first_written (scratch, group, axis);
}

static void store_sample (
    FkLowering *lowering, const ScratchSink *self, FkGroup group, FkPoint point)
{
  const FkPicture *picture = &self->scratch->stage.picture;
  const Plane *plane = &self->scratch->planes[group];
  FkBuilder *b = lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE);
  FkPoint confined = point;

  for (FkAxis axis = 0; axis < 2; axis++) {
    if (lowering->has_whole_blocks || !self->samples[1 - group][axis])
      continue;
    FkValue count = lowering->record
        ? fk_stage_count_samples (lowering, &self->scratch->stage, group, axis)
        : fk_ir_int (b, last_written (self->scratch, group, axis) + 1);
    is_inside = fk_ir_both (b, is_inside, fk_ir_ilt (b, point.at[axis], count));
    confined.at[axis] = fk_ir_imin (b, point.at[axis], fk_ir_affine (b, count, 1, -1));
  }

  FkPixel pixel = fk_stage_sample (lowering, self->sink.stage, group, confined);
  if (self->scratch->is_needed)
    is_inside = fk_ir_both (
        b, is_inside, self->scratch->is_needed (lowering, self->scratch->stage.source, confined));
  if (self->scratch->is_ring)
    point.at[FK_AXIS_ITEM] = get_newest (b, picture->items);
  guint slot = fk_lowering_get_slot (lowering, plane->buffer, plane->plane);
  FkValue bits[4] = { 0 };
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (picture, group))
    bits[plane->element.positions[c]] = fk_element_encode (b, &plane->element, pixel.v[c]);
  /* A spare position is filled too, so that the stores leave no gaps. With a zero beside it, a
   * sample of 16 bits would look like a whole word. */
  for (guint i = 0; i < plane->element.n_positions; i++) {
    Address at = locate (lowering, self->scratch, group, i, point);
    fk_ir_store (b, slot, at.row, at.column, plane->element.bytes, is_inside,
        bits[i] ?: fk_ir_int (b, plane->element.bytes == 2));
  }
}

static void store_block (FkLowering *lowering, const FkSink *sink, FkPoint block)
{
  const ScratchSink *self = (const ScratchSink *) sink;

  for (FkGroup group = 0; group < FK_N_GROUPS; group++) {
    const gint32 *samples = self->samples[group];
    for (gint32 i = 0; i < samples[0] * samples[1]; i++) {
      const gint32 within[2] = { i % samples[0], i / samples[0] };
      FkPoint point = block;
      for (FkAxis axis = 0; axis < 2; axis++) {
        point.at[axis] = fk_ir_affine (lowering->b, block.at[axis], samples[axis],
            first_written (self->scratch, group, axis) + within[axis]);
      }
      store_sample (lowering, self, group, point);
    }
  }
}

static gint32 count_block_pixels (const Scratch *scratch, guint groups, FkAxis axis)
{
  const FkStage *source = scratch->stage.source;
  gint32 rows = (gint32) CLAMP (source->work.cell[FK_AXIS_Y], 1, FK_GPU_TALLEST_EDGE_STRIP);

  if (count_places (groups) > 1)
    return source->picture.yuv.chroma.axes[axis].step;
  return axis == FK_AXIS_Y && scratch->prefers_strips &&
          count_written (scratch, FK_GROUP_MAIN, axis) % rows == 0
      ? rows
      : 1;
}

/* A block has one sample of the coarser group, and as many of the other as go with it. */
static void choose_blocks (ScratchSink *self, guint groups, FkAxis axis)
{
  const Scratch *scratch = self->scratch;
  gint32 step = count_block_pixels (scratch, groups, axis);

  self->sink.block[axis] = (guint) step;
  self->sink.whole[axis] = G_MAXUINT;
  FkExtent *extent = self->sink.extents[axis];
  for (FkGroup group = 0; group < FK_N_GROUPS; group++) {
    if (!(groups >> group & 1))
      continue;
    gint32 samples = group == FK_GROUP_MAIN ? step : 1,
           count = count_written (scratch, group, axis);
    self->samples[group][axis] = samples;
    *extent++ =
        (FkExtent){ fk_picture_find_count (&scratch->stage.picture, group, axis), 1, samples };
    self->sink.blocks[axis] = MAX (self->sink.blocks[axis], (guint) fk_ceil_div (count, samples));
    self->sink.whole[axis] = MIN (self->sink.whole[axis], (guint) (count / samples));
  }
}

/* @groups has a bit for each group that the sink stores. */
static FkSink *new_sink (const Scratch *scratch, guint groups)
{
  FkGroup first = groups >> FK_GROUP_MAIN & 1 ? FK_GROUP_MAIN : FK_GROUP_CHROMA;
  ScratchSink *self = fk_graph_alloc (scratch->stage.graph, sizeof *self);

  self->sink = (FkSink){ .stage = scratch->stage.source,
    .buffer = scratch->planes[first].buffer,
    .is_scratch = !scratch->is_ring,
    .group = first,
    .pixel_bytes = get_step (scratch, first, FK_AXIS_X),
    .store = store_block };
  self->scratch = scratch;
  fk_sink_weigh (&self->sink, FK_N_GROUPS);
  self->sink.origin = scratch->stage.source->origin;
  for (FkAxis axis = 0; axis < 2; axis++)
    choose_blocks (self, groups, axis);
  return &self->sink;
}

guint fk_stage_list_scratch_sinks (FkStage *stage, FkSink *sinks[FK_N_GROUPS])
{
  const Scratch *scratch = (const Scratch *) stage;
  guint groups = 0, count = 0;

  for (FkGroup group = 0; fk_stage_is_kept (stage) && group < FK_N_GROUPS; group++)
    groups |= (guint) scratch->planes[group].is_read << group;
  while (groups) {
    guint written = joins_groups (scratch) ? groups : groups & -groups;
    sinks[count++] = new_sink (scratch, written);
    groups &= ~written;
  }
  return count;
}
