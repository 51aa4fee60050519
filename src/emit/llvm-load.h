/* One load of a body, and the ways to fetch lanes that do not lie at regular steps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm-lanes.h"

/* Its siblings are the loads that differ from it in their offset alone, itself among them. */
typedef struct {
  const FkLanes *l;
  const FkInstruction *in;
  guint bytes;   /* At most 4, since each word of a wide load is fetched by itself. */
  gint32 offset; /* Those bytes lie this far from the column. */
  gint32 slope;
  gint32 start, end; /* The offsets that the siblings cover. */
} FkLoad;

/* Sets the `start` and the `end` of @load. */
void fk_load_find_extent (FkLoad *load);

/* Returns: the load's bytes, which are byte @offset on of the memory that @word is a part of */
static inline FkTerm fk_load_take_from_word (const FkLoad *load, FkTerm word, guint offset)
{
  return fk_writer_field (load->l->w, word, offset % 4 * 8, 8 * load->bytes);
}

/* Returns: the start of the load's row if that is the same in all lanes, else of row @row */
FkTerm fk_load_locate_row (const FkLoad *load, gint32 row);
FkTerm fk_load_get_stride (const FkLoad *load);

/* Returns: how much of the load's row may be read. Where only a run knows, it is a length that is a
 * multiple of any pixel's, for which fk_load_move_to_end() makes up. */
gint64 fk_load_get_row_bytes (const FkLoad *load);
/* Returns: the scalar @column, which was worked out from that length, for the real one. The row
 * must be so long that this is at least @least, and have a multiple of @unit bytes. */
FkTerm fk_load_move_to_end (const FkLoad *load, gint64 column, gint64 least, guint unit);

/* A picture of a new size is seldom in the cache, and a processor is slow to foresee the reads of
 * several rows at once. So in a general kernel's input, this asks for the bytes some rows below
 * @pointer and @offset. */
void fk_load_prefetch_below (const FkLoad *load, FkTerm pointer, gint64 offset);

/* Asks for the bytes some rows below @pointer, where a warp's next rows mostly read. */
void fk_load_prefetch_down (const FkLoad *load, FkTerm pointer);

/* Returns: the row that @row lies a constant *@distance below, if that is a row too; else @row */
FkValue fk_lanes_find_top_row (const FkLanes *l, FkValue row, gint32 *distance);
/* Returns: the bytes that all values of @column are a multiple of, as far as that shows */
gint64 fk_ir_find_column_unit (const FkIr *ir, FkValue column);

/* Fetches each lane from an address of its own. */
FkTerm fk_load_gather (const FkLoad *load);
/* Returns: whether that fetches 16 bytes for each lane, which serve several siblings */
gboolean fk_load_gathers_quadruples (const FkLoad *load);

/* Returns: the contiguous load of a byte as a term like @like, from the registers of its outermost
 * siblings; or no name if it is better loaded */
FkTerm fk_load_shift_bytes (FkLoad *load, FkTerm like);

/* Looks the words of a table of 256 up in registers, if the index is a byte of a wider value.
 * Returns: no name if it is not, or the processor cannot */
FkTerm fk_load_look_up_words (const FkLoad *load);

/* Loads the span of a row that holds all lanes, and picks from that in registers.
 * Returns: no name if the span may be too long */
FkTerm fk_load_permute (const FkLoad *load);
