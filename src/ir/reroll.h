/* Turns a body that treats neighbouring samples alike into one whose columns are single samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

/* This is the slope of a value that does not grow by a constant from one column to the next. */
#define FK_NO_SLOPE G_MININT32

/* Returns: (transfer full): what each value grows by from one column to the next */
gint32 *fk_ir_find_slopes (const FkIr *ir);

/* Undoes fk_ir_widen() and fk_ir_place(), so that each access is of one sample. */
FkIr *fk_ir_split_accesses (const FkIr *ir);

/* Returns: whether @ir loads and stores pixels of the same number of interleaved channels, and each
 * channel's result depends on no other channel */
gboolean fk_ir_keeps_channels_apart (const FkIr *ir);

/* Returns: a bit for each slot that has a LOAD, or a STORE, as @op says */
guint32 fk_ir_list_slots (const FkIr *ir, FkOpcode op);

/* Returns: what the stores to @slots, which has a bit for each, need of @ir; not placed */
FkIr *fk_ir_keep_stores (const FkIr *ir, guint32 slots);

/* Returns: (transfer full): the placed edge body for the blocks right below the cells of @pass,
 * where it needs no more clamps than the fast body does */
FkIr *fk_pass_make_bottom_body (const FkPass *pass);

/* Returns: how many samples a column of the split @ir stores side by side in each row of @slot; or
 * zero if they differ in number, or leave gaps */
guint fk_ir_count_copies (const FkIr *ir, guint slot);

/* Folds the @copies computations that the split @ir has for each row of @slots into one, which runs
 * over @copies times as many columns. Where they differ, it chooses by the column. A sample that
 * only some of them read is then read by all, but never from outside the rows of @pass's slots.
 * Returns: (nullable): IR that is not placed; or NULL if the copies have too little in common */
FkIr *fk_ir_reroll (const FkIr *ir, const FkPass *pass, guint32 slots, guint copies);

/* The body @placed may have parts that share no vector, and differ only in their rows, as the
 * planes of a filter do. This folds them into one, which has *@count items for each of the body's.
 * Returns: (nullable): IR that is not placed; or NULL if there are no such parts */
FkIr *fk_ir_reroll_rows (const FkIr *placed, guint *count);
