/* Writes a picture into one half of a word grid, while the other half has the frame before.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/state.h"

#include "plan/costs.h"
#include "stage/element.h"
#include "stage/scratch.h"
#include "stage/word-grid.h"

typedef struct {
  FkWordGrid grid;
  gboolean may_be_bytes;
  FkElement element; /* It has no bytes until the first sample. */
} Memory;

typedef struct {
  FkStage stage;
  Memory *memory;
  gboolean is_inline; /* Its readers compute the source again, and do not read the memory. */
} State;

/* Kernels hand state over, so its layout may not rest on facts that a size or a schedule gives. */
static void choose_element (const FkLowering *lowering, Memory *memory)
{
  FkStage *source = memory->grid.stage.source;

  if (memory->element.bytes > 0)
    return;
  if (memory->may_be_bytes)
    memory->element = fk_element_choose (lowering, source, FK_GROUP_MAIN);
  if (memory->element.bytes != 1)
    memory->element = fk_element_for_floats (fk_picture_get_mask (&source->picture, FK_GROUP_MAIN));
  memory->grid.word_bytes = memory->element.bytes;
}

static void encode_pixel (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  FkPixel pixel = fk_stage_sample (lowering, grid->stage.source, FK_GROUP_MAIN, point);

  for (guint c = 0; c < grid->n_words; c++)
    words[c] = fk_element_encode (lowering->b, &((const Memory *) grid)->element, pixel.v[c]);
}

static FkPixel sample_state (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const State *self = (const State *) stage;
  Memory *memory = self->memory;
  FkPixel pixel = { 0 };

  choose_element (lowering, memory);
  memory->grid.is_needed |= lowering->trial_depth == 0;
  if (self->is_inline)
    return fk_stage_sample (lowering, stage->source, group, point);

  for (guint c = 0; c < stage->picture.channels; c++) {
    pixel.v[c] = fk_element_decode (
        lowering->b, &memory->element, fk_word_grid_read (lowering, &memory->grid, point, c));
  }
  return pixel;
}

/* An alpha that is carried along is no part of the state, so readers get it from the source. */
FkStage *fk_stage_keep_state (FkStage *source, gboolean may_be_bytes)
{
  gboolean carries_alpha = source->picture.has_alpha && source->picture.channels < 4;

  if (carries_alpha || source->work.slots >= FK_MAX_READ_SLOTS)
    source = fk_stage_share_twice (source);

  const FkPicture *picture = &source->picture;
  const gint32 size[] = { picture->size[FK_AXIS_X], picture->size[FK_AXIS_Y], picture->items };
  Memory *memory =
      fk_word_grid_new (source->graph, sizeof *memory, encode_pixel, size, picture->channels);
  memory->may_be_bytes = may_be_bytes;
  memory->grid.role = FK_BUFFER_STATE;
  memory->grid.stage.source = source;
  memory->grid.stage.work = source->work;

  State *self = fk_stage_new_root (source->graph, sizeof *self, sample_state);
  self->memory = memory;
  self->stage.source = source;
  self->stage.picture = *picture;
  self->is_inline =
      carries_alpha || (source->work.cost <= FK_CHEAP_SOURCE && source->work.reads == 1);
  if (self->is_inline) {
    self->stage.work = source->work;
    self->stage.work.slots++;
  }
  return &self->stage;
}

FkValue fk_state_read (FkLowering *lowering, FkStage *state, FkPoint point, guint c, FkValue first)
{
  Memory *memory = ((const State *) state)->memory;
  FkBuilder *b = lowering->b;

  choose_element (lowering, memory);
  FkValue bits = fk_word_grid_read_before (lowering, &memory->grid, point, c);
  return fk_ir_select (
      b, fk_ir_has_state (b), fk_element_decode (b, &memory->element, bits), first);
}

/* A pass that stores the state cannot read it back, and neither can those before it. The first
 * sink of a joined one chooses the cell, so that is the one with the whole work. */
const FkSink *fk_sink_join_state (const FkSink *sink, const FkLowering *lowering)
{
  for (FkStage *stage = sink->stage; stage && !fk_stage_is_kept (stage); stage = stage->source) {
    State *state = (State *) stage;
    if (stage->sample != sample_state)
      continue;
    if (sink->stage->work.reads > stage->work.reads ||
        sink->stage->work.is_linear != stage->work.is_linear)
      break;

    choose_element (lowering, state->memory);
    const FkSink *own = fk_word_grid_new_sink (&state->memory->grid, lowering->buffers);
    const FkSink *joined = state->is_inline ? fk_sink_join (sink, own) : fk_sink_join (own, sink);
    if (!joined)
      break;
    state->is_inline = state->memory->grid.is_filled = TRUE;
    sink = joined;
  }
  return sink;
}
