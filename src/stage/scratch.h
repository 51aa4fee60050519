/* Stages that one pass writes to memory, and later passes read.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

FkStage *fk_stage_keep (FkStage *source);

/* Returns: whether any reader needs the sample of @stage at @point */
typedef FkValue FkNeedFunc (FkLowering *lowering, const FkStage *stage, FkPoint point);

/* Keeps only the samples of @source that are needed, and leaves anything in the others. A stage
 * that @is_whole is never a tile of its readers. */
FkStage *fk_stage_keep_needed (FkStage *source, FkNeedFunc *is_needed, gboolean is_whole);

/* For readers that gather whole pixels: bytes of three or four channels are kept as one word, and
 * on a GPU samples of 16 bits as two. */
FkStage *fk_stage_keep_in_words (FkStage *source);

/* Does the same to a stage that is already @kept, and not yet sampled. */
void fk_stage_prefer_words (FkStage *kept);

/* Keeps @kept out of the tiles of its readers. Unlike a whole stage, it may still go in slices. */
void fk_stage_shun_tiles (FkStage *kept);

/* For readers that take neighbours of one channel as words: each channel of @kept gets a row. */
void fk_stage_prefer_planes (FkStage *kept);

/* Says that @kept filters along y alone, in strips of its cell's height. A GPU's edge body then
 * stores a whole strip too, which shares as much work as one of a cell does. */
void fk_stage_prefer_strips (FkStage *kept);

/* Returns: whether a CPU's back end will be there to scan kept rows, and to fill their margins */
gboolean fk_stage_may_finish_rows (const FkStage *stage);

/* Has the CPU's back end give each row of @kept margins as FkMargins says, so that it may be
 * sampled up to @columns beyond either side. It must not yet be sampled. Returns: whether that can
 * be done */
gboolean fk_stage_add_margins (FkStage *kept, gint32 columns, guint skip, guint step);

/* The bits of each sample of @source are an integer. A CPU keeps the prefix sums of those along
 * each row, as FkSlot says. @source is not in YUV. */
FkStage *fk_stage_keep_scanned (FkStage *source);

/* For a CPU's readers that compute much with each channel: those then need no unpacking. */
FkStage *fk_stage_keep_in_float_planes (FkStage *source);

gboolean fk_stage_is_kept (const FkStage *stage);

/* Only lowering shows whether samples are bytes, which is too late to choose a cell.
 * Returns: whether those of @stage are likely to be, since it only moves those of a frame */
gboolean fk_stage_seems_bytes (const FkStage *stage);

/* Returns: whether the memory that @stage reads lacks the samples that are not needed */
gboolean fk_stage_has_gaps (const FkStage *stage);

/* Returns: a batch of what the last @frames runs that wrote it made of @source, which is not in YUV
 */
FkStage *fk_stage_remember (FkStage *source, gint32 frames);

/* Returns: @source, or a kept copy if two passes should not each compute it */
FkStage *fk_stage_share_twice (FkStage *source);

/* Keeps @source, of which a reader takes @taps samples for each of its own, if @by_rule is set. The
 * planner's search may decide otherwise. */
FkStage *fk_stage_keep_if (FkStage *source, guint taps, gboolean by_rule);

/* After a quarter turn, each lane or thread would read a row of its own for every tap.
 * Returns: whether @source is so turned, and is cheaper kept if each sample is read @reuse times */
gboolean fk_stage_is_worth_turning (const FkStage *source, double reuse);

/* Returns: whether @source is cheaper kept, for a filter that reads @taps samples for each of its
 * own, and each sample @reuse times in all */
gboolean fk_stage_is_worth_keeping (const FkStage *source, guint taps, double reuse);
/* Returns: @source, or its copy in memory where that is so */
FkStage *fk_stage_share (FkStage *source, guint taps, double reuse);

/* Prepares @source for a block of the output that needs @samples of its samples, most of them only
 * once. Returns: @source, or its copy in memory if the block's code would be slow to compile */
FkStage *fk_stage_bound (FkStage *source, guint samples);

/* Fills @sinks with those that write the part of @stage that is read. Call it once all passes that
 * may read @stage are lowered.
 * Returns: how many there are, which is zero if @stage is not kept or is never read */
guint fk_stage_list_scratch_sinks (FkStage *stage, FkSink *sinks[FK_N_GROUPS]);
