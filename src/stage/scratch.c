/* Scratch memory: a plane for each group, which holds its channels one below the other.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/scratch.h"

#include "ir/integers.h"
#include "stage/words.h"

/* In instructions: what a trip through memory is worth, a source that is as cheap as memory, and
 * the most that the taps of one sample may add up to. */
#define ROUND_TRIP_ON_CPU 60
#define ROUND_TRIP_ON_GPU 200
#define CHEAP_COST 32
#define TAPS_BUDGET 2000
#define MAX_READS 256 /* Of one sample, unless they are all of one stage. */
/* The most that the samples of one block may add up to. */
#define BLOCK_BUDGET_ON_CPU 2000
#define BLOCK_BUDGET_ON_GPU 4000
#define MAX_STRIDED_READS 10

#define FLAT_ALIGNMENT 128
#define MAX_FLAT_BYTES (1 << 23)

typedef struct {
  FkStage stage;
  gboolean is_read[FK_N_GROUPS];
  gboolean is_ring; /* That its items are the last frames of its source. */
  guint buffer;
  FkSpan spans[FK_N_GROUPS][2]; /* What is read. */
  FkStage *rgb;
} Scratch;

typedef struct {
  FkSink sink;
  const Scratch *scratch;
  gint32 samples[FK_N_GROUPS][2]; /* In a block. */
} ScratchSink;

static guint count_places (guint mask)
{
  return (guint) __builtin_popcount (mask);
}

static FkPlaneSize measure (const FkPicture *picture, FkGroup group)
{
  FkGrid grid = fk_picture_get_grid (picture, group);
  gsize layers = count_places (fk_picture_get_mask (picture, group)) * (gsize) picture->items;

  return (FkPlaneSize){ grid.axes[FK_AXIS_X].count * sizeof (float),
    grid.axes[FK_AXIS_Y].count * layers };
}

/* A small plane on a GPU is one row of its buffer, so that an instruction's own offset reaches from
 * sample to sample. Returns: the bytes between the picture's rows, or zero for another plane */
static gsize get_flat_pitch (const Scratch *scratch, FkGroup group)
{
  FkPlaneSize size = measure (&scratch->stage.picture, group);
  gsize pitch = (gsize) fk_ceil_div ((gint64) size.row_bytes, FLAT_ALIGNMENT) * FLAT_ALIGNMENT;

  if (scratch->is_ring || scratch->stage.graph->schedule.target != FK_TARGET_GPU)
    return 0;
  return pitch * size.rows <= MAX_FLAT_BYTES ? pitch : 0;
}

typedef struct {
  FkValue row, column;
} Address;

static Address locate (
    FkBuilder *b, const Scratch *scratch, FkGroup group, guint place, FkPoint point)
{
  const FkPicture *picture = &scratch->stage.picture;
  guint mask = fk_picture_get_mask (picture, group);
  FkValue layer = fk_ir_affine (b, point.at[FK_AXIS_ITEM], (gint32) count_places (mask),
      (gint32) count_places (mask & ((1u << place) - 1)));
  gint32 height = fk_picture_get_grid (picture, group).axes[FK_AXIS_Y].count;
  gint32 pitch = (gint32) get_flat_pitch (scratch, group);
  FkValue row = fk_ir_iadd (b, fk_ir_affine (b, layer, height, 0), point.at[FK_AXIS_Y]);
  FkValue column = fk_ir_affine (b, point.at[FK_AXIS_X], sizeof (float), 0);

  if (pitch == 0)
    return (Address){ row, column };
  return (Address){ fk_ir_int (b, 0), fk_ir_iadd (b, fk_ir_affine (b, row, pitch, 0), column) };
}

static guint add_buffer (GArray *buffers, const Scratch *scratch)
{
  const FkPicture *picture = &scratch->stage.picture;
  FkBuffer buffer = { .role = scratch->is_ring ? FK_BUFFER_STATE : FK_BUFFER_SCRATCH,
    .n_planes = picture->space == FK_SPACE_YUV ? FK_N_GROUPS : 1,
    .alignment = FK_WIDEST_ACCESS };

  for (FkGroup group = 0; group < buffer.n_planes; group++) {
    FkPlaneSize size = measure (picture, group);
    gsize pitch = get_flat_pitch (scratch, group);
    buffer.planes[group] = pitch ? (FkPlaneSize){ pitch * size.rows, 1 } : size;
  }
  g_array_append_val (buffers, buffer);
  return buffers->len - 1;
}

static void note_read (FkLowering *lowering, Scratch *scratch, FkGroup group, FkPoint point)
{
  FkGrid grid = fk_picture_get_grid (&scratch->stage.picture, group);

  if (!scratch->is_read[FK_GROUP_MAIN] && !scratch->is_read[FK_GROUP_CHROMA])
    scratch->buffer = add_buffer (lowering->buffers, scratch);
  for (FkAxis axis = 0; axis < 2; axis++) {
    const FkFacts *facts = fk_builder_get_facts (lowering->b, point.at[axis]);
    gint32 last = grid.axes[axis].count - 1;
    FkSpan read = { (gint32) CLAMP (facts->low, 0, last), (gint32) CLAMP (facts->high, 0, last) };
    FkSpan *span = &scratch->spans[group][axis];
    if (scratch->is_read[group])
      read = (FkSpan){ MIN (read.first, span->first), MAX (read.last, span->last) };
    *span = read;
  }
  scratch->is_read[group] = TRUE;
}

static FkValue get_newest (FkBuilder *b, gint32 items)
{
  return fk_ir_iclamp (b, fk_ir_param (b, FK_IR_I32, FK_WORD_NEWEST), 0, items - 1);
}

/* Until the ring is full, its oldest frame stands in for those before. */
static FkValue find_in_ring (FkBuilder *b, FkValue item, gint32 items)
{
  FkValue oldest = fk_ir_iclamp (b, fk_ir_param (b, FK_IR_I32, FK_WORD_OLDEST_AGE), 0, items - 1);
  FkValue age = fk_ir_imin (b, fk_ir_affine (b, item, -1, items - 1), oldest);
  return fk_ir_floor_mod (b, fk_ir_isub (b, get_newest (b, items), age), items);
}

static FkPixel sample_scratch (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Scratch *scratch = (Scratch *) stage;
  FkBuilder *b = lowering->b;
  FkPixel pixel = { 0 };

  note_read (lowering, scratch, group, point);
  if (scratch->is_ring)
    point.at[FK_AXIS_ITEM] = find_in_ring (b, point.at[FK_AXIS_ITEM], stage->picture.items);
  guint slot = fk_lowering_get_slot (lowering, scratch->buffer, group);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    Address at = locate (b, scratch, group, c, point);
    pixel.v[c] = fk_ir_from_bits (b, fk_ir_load (b, slot, at.row, at.column, sizeof (float)));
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
  stage->work.slots = source->picture.space == FK_SPACE_YUV ? FK_N_GROUPS : 1;
  return stage;
}

FkStage *fk_stage_keep (FkStage *source)
{
  return source->sample == sample_scratch ? source : new_scratch (source);
}

gboolean fk_stage_is_flat (const FkStage *stage, FkGroup group)
{
  return stage->sample == sample_scratch && get_flat_pitch ((const Scratch *) stage, group) > 0;
}

FkStage *fk_stage_remember (FkStage *source, gint32 frames)
{
  FkStage *stage = new_scratch (source);

  ((Scratch *) stage)->is_ring = TRUE;
  stage->convert = NULL; /* The source has only the newest frame. */
  stage->picture.items = frames;
  stage->picture.is_batch = TRUE;
  return stage;
}

FkStage *fk_stage_share_twice (FkStage *source)
{
  return source->work.slots > FK_MAX_PLANES || source->work.reads > 1
      ? fk_stage_keep (source)
      : fk_stage_share (source, 2, 2);
}

FkStage *fk_stage_share (FkStage *source, guint taps, double reuse)
{
  double cost = source->work.cost;
  double round_trip =
      source->graph->schedule.target == FK_TARGET_GPU ? ROUND_TRIP_ON_GPU : ROUND_TRIP_ON_CPU;
  gboolean pays = cost > CHEAP_COST && cost * (reuse - 1) > round_trip;
  gboolean is_too_long = (cost > CHEAP_COST && cost * MIN (taps, MAX_READS) > TAPS_BUDGET) ||
      (source->work.reads > 1 && source->work.reads * taps > MAX_READS);

  if (is_too_long || fk_choose (source->graph->schedule.scratch, pays))
    return fk_stage_keep (source);
  return source;
}

FkStage *fk_stage_bound (FkStage *source, guint samples)
{
  const FkWork *work = &source->work;
  gboolean is_gpu = source->graph->schedule.target == FK_TARGET_GPU;
  guint budget = is_gpu ? BLOCK_BUDGET_ON_GPU : BLOCK_BUDGET_ON_CPU;
  /* A CPU's lanes would take each of a window's many samples with a stride. */
  gboolean is_strided = !is_gpu && work->shares_rows && work->reads > MAX_STRIDED_READS;

  return samples > 1 && (work->cost * samples > budget || is_strided) ? fk_stage_keep (source)
                                                                      : source;
}

static void store_sample (
    FkLowering *lowering, const ScratchSink *self, FkGroup group, FkPoint point)
{
  const FkPicture *picture = &self->scratch->stage.picture;
  FkBuilder *b = lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE);
  FkPoint confined = point;

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 last = self->scratch->spans[group][axis].last;
    is_inside = fk_ir_both (b, is_inside, fk_ir_ilt (b, point.at[axis], fk_ir_int (b, last + 1)));
    confined.at[axis] = fk_ir_imin (b, point.at[axis], fk_ir_int (b, last));
  }

  FkPixel pixel = fk_stage_sample (lowering, self->sink.stage, group, confined);
  if (self->scratch->is_ring)
    point.at[FK_AXIS_ITEM] = get_newest (b, picture->items);
  guint slot = fk_lowering_get_slot (lowering, self->sink.buffer, group);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (picture, group)) {
    Address at = locate (b, self->scratch, group, c, point);
    fk_ir_store (
        b, slot, at.row, at.column, sizeof (float), is_inside, fk_ir_to_bits (b, pixel.v[c]));
  }
}

/* Starting at a multiple of this keeps the stores aligned. */
static gint32 first_written (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  return scratch->spans[group][axis].first & (axis == FK_AXIS_X ? ~3 : ~0);
}

static gint32 count_written (const Scratch *scratch, FkGroup group, FkAxis axis)
{
  return scratch->spans[group][axis].last + 1 - first_written (scratch, group, axis);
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

/* A block has one sample of the coarser group, and as many of the other as go with it. */
static void choose_blocks (ScratchSink *self, FkAxis axis)
{
  const Scratch *scratch = self->scratch;
  gboolean has_both = scratch->is_read[FK_GROUP_MAIN] && scratch->is_read[FK_GROUP_CHROMA];
  gint32 step = has_both ? scratch->stage.picture.yuv.chroma.axes[axis].step : 1;

  self->sink.block[axis] = (guint) step;
  self->sink.whole[axis] = G_MAXUINT;
  for (FkGroup group = 0; group < FK_N_GROUPS; group++) {
    if (!scratch->is_read[group])
      continue;
    gint32 samples = group == FK_GROUP_MAIN ? step : 1,
           count = count_written (scratch, group, axis);
    self->samples[group][axis] = samples;
    self->sink.blocks[axis] = MAX (self->sink.blocks[axis], (guint) fk_ceil_div (count, samples));
    self->sink.whole[axis] = MIN (self->sink.whole[axis], (guint) (count / samples));
  }
}

FkSink *fk_sink_new_scratch (FkStage *stage)
{
  const Scratch *scratch = (const Scratch *) stage;
  if (stage->sample != sample_scratch ||
      (!scratch->is_read[FK_GROUP_MAIN] && !scratch->is_read[FK_GROUP_CHROMA]))
    return NULL;

  ScratchSink *self = fk_graph_alloc (stage->graph, sizeof *self);
  self->sink = (FkSink){ .stage = stage->source,
    .buffer = scratch->buffer,
    .pixel_bytes = sizeof (float),
    .store = store_block };
  self->scratch = scratch;
  fk_sink_weigh (&self->sink, FK_N_GROUPS);
  self->sink.origin = stage->source->origin;
  for (FkAxis axis = 0; axis < 2; axis++)
    choose_blocks (self, axis);
  return &self->sink;
}
