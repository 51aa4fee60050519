/* The sink that cuts a picture into the patches that a vision transformer takes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/patchify.h"

#include "format/type.h"
#include "ir/integers.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/words.h"

/* This picture has a row for each patch, and a column for each pixel of that. So the stores, which
 * are most of the bytes, are contiguous. A group is a square of merged patches. */
typedef struct {
  FkStage stage;
  FkPatching patching;
  gint32 groups_in_row, filled_groups;
} Patches;

/* On a GPU, a block has one pixel of each patch of a group, which share a division. */
typedef struct {
  FkSink sink;
  FkType type;
} PatchSink;

gint32 fk_patching_count_items (const FkPatching *patching, const FkPicture *picture)
{
  return patching->is_clip ? (gint32) fk_ceil_div (picture->items, patching->frames)
                           : picture->items;
}

/* Sets @parts to the remainder and the quotient. */
static void split (FkBuilder *b, FkValue x, gint32 divisor, FkValue parts[2])
{
  parts[0] = fk_ir_floor_mod (b, x, divisor);
  parts[1] = fk_ir_floor_div (b, x, divisor);
}

static FkPixel sample_patches (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Patches *self = (const Patches *) stage;
  gint32 size = self->patching.size, merge = self->patching.merge;
  FkBuilder *b = lowering->b;
  FkValue patch[2], square[2], member[2], pixel[2];

  split (b, point.at[FK_AXIS_Y], merge * merge, patch);
  square[1] = fk_ir_divide_by (b,
      fk_ir_confine (b, patch[1], fk_size_get_count (lowering, &self->filled_groups)),
      fk_size_get_count (lowering, &self->groups_in_row), &square[0]);
  split (b, patch[0], merge, member);
  split (b, point.at[FK_AXIS_X], size, pixel);
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue place = fk_ir_iadd (b, fk_ir_affine (b, square[axis], merge, 0), member[axis]);
    point.at[axis] = fk_ir_iadd (b, fk_ir_affine (b, place, size, 0), pixel[axis]);
  }
  return fk_stage_sample (lowering, stage->source, group, point);
}

/* Returns: the place in its patch of channel @c of pixel number @pixel of frame @t */
static FkValue find_value (FkBuilder *b, const Patches *self, FkValue pixel, gint32 t, gint32 c)
{
  gint32 area = self->patching.size * self->patching.size;
  gint32 channels = (gint32) self->stage.picture.channels;

  return self->patching.is_interleaved
      ? fk_ir_affine (b, pixel, channels, t * area * channels + c)
      : fk_ir_affine (b, pixel, 1, (c * self->patching.frames + t) * area);
}

static void store_patch (
    FkLowering *lowering, const PatchSink *sink, FkPoint point, FkValue is_valid)
{
  Patches *self = (Patches *) sink->sink.stage;
  const FkPicture *picture = &self->stage.picture;
  FkBuilder *b = lowering->b;
  FkValue item = point.at[FK_AXIS_ITEM];
  FkValue patches = fk_size_get_offset (lowering, &picture->size[FK_AXIS_Y]);
  FkValue row = fk_ir_iadd (b, fk_ir_imul (b, item, patches), point.at[FK_AXIS_Y]);

  for (gint32 t = 0; t < self->patching.frames; t++) {
    if (self->patching.is_clip) {
      point.at[FK_AXIS_ITEM] = fk_ir_confine (b, fk_ir_affine (b, item, self->patching.frames, t),
          fk_size_get_count (lowering, &picture->items));
    }
    FkPixel pixel = fk_stage_sample (lowering, &self->stage, FK_GROUP_MAIN, point);
    guint slot = fk_lowering_get_slot (lowering, sink->sink.buffer, 0);
    for (guint c = 0; c < picture->channels; c++) {
      FkValue index = find_value (b, self, point.at[FK_AXIS_X], t, (gint32) c);
      fk_type_store (b, sink->type, slot, row, index, pixel.v[c], is_valid);
    }
  }
}

static void store_block (FkLowering *lowering, const FkSink *sink, FkPoint block)
{
  const Patches *self = (const Patches *) sink->stage;
  FkBuilder *b = lowering->b;
  FkValue row = block.at[FK_AXIS_Y], is_valid = fk_ir_bool (b, TRUE);
  gint32 members = (gint32) sink->block[FK_AXIS_Y], merge = self->patching.merge;
  FkValue group = fk_ir_floor_div (b, row, merge * merge / members);

  if (self->patching.is_padded)
    is_valid = fk_ir_ilt (b, group, fk_size_get_count (lowering, &self->filled_groups));
  if (self->stage.picture.has_valid_count) {
    FkValue items = fk_ir_param (b, FK_IR_I32, FK_WORD_VALID_ITEMS);
    is_valid = fk_ir_both (b, is_valid, fk_ir_ilt (b, block.at[FK_AXIS_ITEM], items));
  }
  for (gint32 member = 0; member < members; member++) {
    block.at[FK_AXIS_Y] = fk_ir_affine (b, row, members, member);
    store_patch (lowering, (const PatchSink *) sink, block, is_valid);
  }
}

static FkStage *cut_patches (FkStage *source, const FkPatching *patching, gint32 count)
{
  gint32 side = patching->size * patching->merge;
  const gint32 *in = source->picture.size;

  /* Neighbours in a patch lie in several rows, which a filter is slow to read. */
  if (source->work.reads > 1)
    source = fk_stage_keep (source);
  Patches *self = fk_stage_new (source, sizeof *self, sample_patches, 12);
  FkWork *work = &self->stage.work;

  self->patching = *patching;
  self->groups_in_row = in[FK_AXIS_X] / side;
  self->filled_groups = self->groups_in_row * (in[FK_AXIS_Y] / side);
  self->stage.picture.size[FK_AXIS_X] = patching->size * patching->size;
  self->stage.picture.size[FK_AXIS_Y] = count;
  work->is_linear = work->is_crossed = FALSE;
  work->gathers = work->leaves_rows = TRUE;
  work->period[FK_AXIS_X] = work->period[FK_AXIS_Y] = 1;
  return &self->stage;
}

FkSink *fk_sink_new_patches (
    FkStage *stage, const FkPatching *patching, const FkShape *shape, guint buffer)
{
  PatchSink *self = fk_graph_alloc (stage->graph, sizeof *self);
  guint area = (guint) (patching->size * patching->size);
  guint members = fk_stage_is_for_gpu (stage) ? (guint) (patching->merge * patching->merge) : 1;

  self->type = shape->type;
  self->sink = (FkSink){ .stage = cut_patches (stage, patching, (gint32) shape->patches),
    .buffer = buffer,
    .blocks = { area, shape->patches / members },
    .whole = { area, shape->patches / members },
    .block = { 1, members },
    .pixel_bytes =
        fk_type_get_bytes (shape->type) * (patching->is_interleaved ? shape->channels : 1),
    .store = store_block };
  fk_sink_weigh (&self->sink, 1);
  self->sink.items = shape->items;
  if (patching->is_clip)
    self->sink.item_extent = (FkExtent){ &self->sink.stage->picture.items, 1, patching->frames };
  self->sink.cost *= members * (patching->is_clip ? (guint) patching->frames : 1);
  return &self->sink;
}
