/* What a stage takes from a size. It is a constant in a specialised kernel. A general kernel reads
 * it from each frame's record, which the host fills from the chain as applied to that frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * Each field that is named here must lie in memory that fk_graph_alloc() or fk_stage_new() gave
 * while the chain was applied, and must have its value by the end of that. */
#pragma once

#include "stage/stage.h"

#define FK_MAX_COUNT G_MAXUINT16

static inline gboolean fk_graph_is_general (const FkGraph *graph)
{
  return graph->schedule.is_general;
}

/* Call this while applying, for each size-dependent @choice that shapes a stage's code but is not
 * the sequence of stages itself. Sizes that differ in one get general kernels of their own. */
void fk_graph_note_choice (FkGraph *graph, gint64 choice);

/* A count is from 0 to FK_MAX_COUNT. An offset is at most 2^24 either way. */
FkValue fk_size_get_count (FkLowering *lowering, const gint32 *field);
FkValue fk_size_get_offset (FkLowering *lowering, const gint32 *field);
FkValue fk_size_get_float (FkLowering *lowering, const double *field);

/* Returns: the field that counts the samples of @group along @axis */
const gint32 *fk_picture_find_count (const FkPicture *picture, FkGroup group, FkAxis axis);
FkValue fk_stage_count_samples (
    FkLowering *lowering, const FkStage *stage, FkGroup group, FkAxis axis);

/* Returns: whether the stage's items are as many as each frame's size makes them */
gboolean fk_stage_has_sized_items (const FkStage *stage);
/* Fills @spans with the positions at which @group may be sampled, at any size that its code serves.
 */
void fk_stage_get_spans (const FkStage *stage, FkGroup group, FkSpan spans[FK_N_AXES]);

/* Returns: @x, which is at most 2^24 either way, over the positive @divisor, rounded down */
FkValue fk_ir_divide_by (FkBuilder *b, FkValue x, FkValue divisor, FkValue *rest);

/* Returns: @i, moved into the range from 0 up to @count */
FkValue fk_ir_confine (FkBuilder *b, FkValue i, FkValue count);

/* Returns: whether @i is sure to lie from 0 up to @count. A general kernel's fast body may make
 * that so, by leaving the other columns, or the last rows, to the edge body. */
gboolean fk_lowering_keep_inside (FkLowering *lowering, FkAxis axis, FkValue i, FkValue count);

/* A table that the host fills for each size, which must be quick. It is usually the first member of
 * a struct that has what `fill` needs. Where its entries are positions to sample, they must never
 * fall from one to the next. */
typedef struct {
  gsize bytes;
  FkFillFunc *fill; /* It gets the table's own address, and content that is aligned to 16 bytes. */
} FkSizedTable;

/* Returns: @bytes (1, 2 or 4) from byte @offset of @table on, widened with zeros */
FkValue fk_sized_table_read (
    FkLowering *lowering, const FkSizedTable *table, FkValue offset, guint bytes);
