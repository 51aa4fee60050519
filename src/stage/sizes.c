/* Sizes as constants, or as loads from a frame's record.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/sizes.h"

#include "ir/integers.h"
#include "stage/record.h"

#define MOST_OFFSET (1 << 24)

void fk_graph_note_choice (FkGraph *graph, gint64 choice)
{
  graph->choices = fk_hash_add (graph->choices, (guint64) choice);
}

static FkValue read_record (FkLowering *lowering, FkValue offset, guint bytes)
{
  return fk_ir_load (lowering->b, FK_SLOT_RECORD, fk_ir_int (lowering->b, 0), offset, bytes);
}

static FkValue read_field (FkLowering *lowering, FkFieldKind kind, gconstpointer field, guint bytes)
{
  guint offset = fk_record_add_field (lowering->record, kind, field);
  return read_record (lowering, fk_ir_int (lowering->b, (gint32) offset), bytes);
}

FkValue fk_size_get_count (FkLowering *lowering, const gint32 *field)
{
  return lowering->record ? read_field (lowering, FK_FIELD_COUNT, field, 2)
                          : fk_ir_int (lowering->b, *field);
}

FkValue fk_size_get_offset (FkLowering *lowering, const gint32 *field)
{
  if (!lowering->record)
    return fk_ir_int (lowering->b, *field);
  return fk_ir_iclamp (
      lowering->b, read_field (lowering, FK_FIELD_OFFSET, field, 4), -MOST_OFFSET, MOST_OFFSET);
}

FkValue fk_size_get_float (FkLowering *lowering, const double *field)
{
  return lowering->record
      ? fk_ir_from_bits (lowering->b, read_field (lowering, FK_FIELD_FLOAT, field, 4))
      : fk_ir_float (lowering->b, *field);
}

const gint32 *fk_picture_find_count (const FkPicture *picture, FkGroup group, FkAxis axis)
{
  return group == FK_GROUP_CHROMA ? &picture->yuv.chroma.axes[axis].count : &picture->size[axis];
}

FkValue fk_stage_count_samples (
    FkLowering *lowering, const FkStage *stage, FkGroup group, FkAxis axis)
{
  return fk_size_get_count (lowering, fk_picture_find_count (&stage->picture, group, axis));
}

gboolean fk_stage_has_sized_items (const FkStage *stage)
{
  return fk_graph_is_general (stage->graph) && stage->picture.items > 1 &&
      stage->picture.layers == 1 && stage->picture.items <= FK_MAX_ITEMS;
}

void fk_stage_get_spans (const FkStage *stage, FkGroup group, FkSpan spans[FK_N_AXES])
{
  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 count = *fk_picture_find_count (&stage->picture, group, axis);
    spans[axis] = (FkSpan){ 0, (fk_graph_is_general (stage->graph) ? FK_MAX_COUNT : count) - 1 };
  }
  spans[FK_AXIS_ITEM] =
      (FkSpan){ 0, (fk_stage_has_sized_items (stage) ? FK_MAX_ITEMS : stage->picture.items) - 1 };
}

FkValue fk_ir_divide_by (FkBuilder *b, FkValue x, FkValue divisor, FkValue *rest)
{
  gint32 known;

  if (fk_ir_get_int (b, divisor, &known)) {
    *rest = fk_ir_floor_mod (b, x, known);
    return fk_ir_floor_div (b, x, known);
  }
  divisor = fk_ir_imax (b, divisor, fk_ir_int (b, 1));
  FkValue ratio = fk_ir_div (b, fk_ir_to_float (b, x), fk_ir_to_float (b, divisor));
  FkValue guess = fk_ir_to_int (b, fk_ir_floor (b, ratio));
  /* The ratio may have rounded up to a whole number. */
  FkValue is_over = fk_ir_ilt (b, x, fk_ir_imul (b, guess, divisor));
  FkValue quotient = fk_ir_select (b, is_over, fk_ir_affine (b, guess, 1, -1), guess);
  *rest = fk_ir_confine (b, fk_ir_isub (b, x, fk_ir_imul (b, quotient, divisor)), divisor);
  return quotient;
}

/* The lower bound comes last where the count is not known, so that range facts show it. */
FkValue fk_ir_confine (FkBuilder *b, FkValue i, FkValue count)
{
  gint32 known;

  if (fk_ir_get_int (b, count, &known))
    return fk_ir_iclamp (b, i, 0, known - 1);
  return fk_ir_imax (b, fk_ir_imin (b, i, fk_ir_affine (b, count, 1, -1)), fk_ir_int (b, 0));
}

/* Returns: whether @v is a multiple of the position along @axis, plus what is the same in the whole
 * frame */
static gboolean follows (const FkBuilder *b, FkAxis axis, FkValue v)
{
  const FkInstruction *in = fk_builder_get (b, v);
  FkValue x = in->args[0], y = in->args[1];

  if (in->op == FK_OP_IMUL)
    return fk_ir_is_const (b, y) && follows (b, axis, x);
  if (in->op != FK_OP_IADD)
    return in->op == FK_OP_COORD && in->imm == (gint32) axis;
  gboolean is_second = fk_builder_get_facts (b, x)->rate <= FK_RATE_FRAME;
  return fk_builder_get_facts (b, is_second ? x : y)->rate <= FK_RATE_FRAME &&
      follows (b, axis, is_second ? y : x);
}

gboolean fk_lowering_keep_inside (FkLowering *lowering, FkAxis axis, FkValue i, FkValue count)
{
  FkBuilder *b = lowering->b;
  const FkFacts *facts = fk_builder_get_facts (b, i), *limit = fk_builder_get_facts (b, count);

  if (facts->low >= 0 && facts->high < limit->low)
    return TRUE;
  /* A fast body always serves the first row. */
  if (axis == FK_AXIS_Y && facts->low < 0)
    return FALSE;
  if (!lowering->guards || limit->rate > FK_RATE_FRAME || !follows (b, axis, i))
    return FALSE;
  g_array_append_val (lowering->guards, ((FkGuard){ i, count, axis }));
  return TRUE;
}

FkValue fk_sized_table_read (
    FkLowering *lowering, const FkSizedTable *table, FkValue offset, guint bytes)
{
  FkBuilder *b = lowering->b;

  if (lowering->record) {
    FkValue start = read_field (lowering, FK_FIELD_TABLE, table, 2);
    return read_record (
        lowering, fk_ir_iadd (b, fk_ir_affine (b, start, FK_RECORD_UNIT, 0), offset), bytes);
  }

  guint start = fk_tables_add_filled (lowering->tables, table, table->bytes, table->fill);
  return fk_ir_load (
      b, FK_SLOT_TABLES, fk_ir_int (b, 0), fk_ir_affine (b, offset, 1, (gint32) start), bytes);
}
