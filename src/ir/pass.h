/* A pass: IR with the grid that it runs over. This is all that a back end sees of a chain.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

#define FK_MAX_SLOTS 32
#define FK_MAX_VALUES 128

/* This holds all that changes from one launch to the next. A GPU kernel takes it by value. One
 * launch on a GPU can serve several frames, whose slots then follow each other. */
typedef struct {
  guint32 aligned; /* The fast body may run, because fk_pass_is_aligned() holds for it. */
  /* In a list, this is the thread block that a frame's part starts at. In a slice, its lower and
   * upper half are the first and the last of the slice's rows. */
  guint32 part;
  struct {
    guint64 address;
    guint64 stride_bytes;
  } slots[FK_MAX_SLOTS];
  guint32 values[FK_MAX_VALUES];
} FkArguments;

typedef struct {
  FkIr *ir;
  /* On a GPU, each slot's address and stride must be multiples of this. */
  guint8 alignment[FK_MAX_SLOTS];
  guint quad_axes; /* If the IR has PRODUCTs, this has the bit of their axis. */
} FkBody;

/* A row has `width` pixels from number `origin` on, and so many more to their left and right.
 * Number i of those, counted from zero outwards, repeats number skip + i * step, counted inwards.
 */
typedef struct {
  guint pixel_bytes, origin, width, left, right, skip, step;
} FkMargins;

/* The plane of a plan's buffer that a slot stands for. */
typedef struct {
  guint buffer, plane;
  guint row_bytes; /* So much of each row may be read. It is zero where that is not known. */
  /* If this is not zero, a general pass on the CPU finds that length at this offset in its record.
   */
  guint row_bytes_offset;
  /* If this is not zero, the CPU turns each row that a pass has stored here into prefix sums: each
   * word gets the one so many before it added, in wrapping arithmetic. Only differences within a
   * row mean anything. Exported code does not do this, so its plans have no such slot. */
  guint scan_step;
  FkMargins margins; /* The CPU fills these in the same way, which spares a filter its edges. */
} FkSlot;

/* The rows of a general pass's scratch memory count as this long, since loads may reach past their
 * ends, and so far past the last one. */
#define FK_ENDLESS_ROW_BYTES (1u << 30)
#define FK_SCRATCH_SLACK_BYTES 2048

typedef struct FkTiling FkTiling;

/* What a pass does in its turn, where passes run in slices. Even and odd slices have scratch memory
 * of their own, and so may run at the same time. */
typedef struct {
  FkSpan rows; /* These count tiles, or else a GPU's thread blocks of cells. */
  /* Each slot's memory starts with this row of its plane, which may lie before the first. */
  gint32 first_rows[FK_MAX_SLOTS];
} FkSlice;

#define FK_MAX_SHARED_TABLES 6

/* The bytes from `start` up to `end` in the buffer of tables. */
typedef struct {
  guint start, end;
  guint entry_bytes; /* Unless this is zero, each entry is repeated across the banks. */
} FkSharedTable;

/* The grid counts blocks, the smallest parts of the output that can be written alone. The edge body
 * computes any one block. The fast body computes a cell of blocks, where its coordinates count
 * cells, and serves the cells from first_cell_x up to end_cell_x in the rows of cells below
 * end_cell_y. The edge body serves the rest, and all of an unaligned frame. */
typedef struct {
  guint width, height, items;
  FkBody edge;

  FkBody fast; /* Its IR is NULL if it would serve no cell. */
  guint cell_width, cell_height;
  guint first_cell_x, end_cell_x, end_cell_y;

  guint threads_x, threads_y; /* This gives the size of a GPU's thread block. */

  /* On a GPU, the bodies take the slots that have a bit here at any alignment. */
  guint32 loose_slots;

  /* The pass may read what it writes, so no block may be computed twice. */
  gboolean works_in_place;
  /* A pass with COUNT instructions works in place, on a row of so many words for each item. It has
   * no tiling. A back end may count in private copies, which it adds to the slot in the end. */
  guint n_counters, counter_slot;

  /* A GPU may read these from shared memory, as "ir/shared-tables.h" says. So may the phases. */
  FkSharedTable shared_tables[FK_MAX_SHARED_TABLES];
  guint n_shared_tables;
  /* If this is not zero, a launch has only so many thread blocks, which take turns at the work of
   * all. It also gives them the memory for those tables, which may be more than is usual. */
  guint persistent_blocks;

  /* If not zero, a GPU interprets the thread code in slot 0, and the IR is only its record. */
  guint interpreter_registers;

  FkSlot slots[FK_MAX_SLOTS];
  guint n_slots;

  /* If set, it runs other passes as its phases, and its slots and alignments include theirs. */
  FkTiling *tiling;
  gboolean runs_in_strips; /* A CPU runs the pass a few rows at a time. */

  /* If it has slices, the pass has a launch for each. It takes turns with the passes around it, of
   * which so many follow it. */
  FkSlice *slices;
  guint n_slices, n_later_passes;

  /* The size of a general pass's grid, and the cells that its fast body serves, are only typical
   * ones here. Those of a frame are in its record, as "ir/sized-grid.h" says. */
  gboolean is_general;
  guint grid_offset_bytes;

  guint target; /* This is the first buffer that the pass writes. */
  guint kernel; /* This is the number of the plan's first pass that has the same code. */
} FkPass;

void fk_pass_free (FkPass *pass);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkPass, fk_pass_free)

/* Returns: the blocks along one side of a cell, which is one if there is no fast body */
static inline guint fk_pass_get_cell (const FkPass *pass, FkAxis axis)
{
  return !pass->fast.ir ? 1 : axis == FK_AXIS_X ? pass->cell_width : pass->cell_height;
}

/* Returns: how many cells along @axis the fast body serves only together. Its part of the grid, and
 * of each tile, is a multiple of that. */
static inline guint fk_pass_get_quad (const FkPass *pass, FkAxis axis)
{
  return pass->fast.ir && pass->fast.quad_axes >> axis & 1 ? FK_QUAD_LANES : 1;
}

static inline gboolean fk_pass_has_quads (const FkPass *pass)
{
  return pass->fast.ir && pass->fast.quad_axes;
}

/* Returns: how many such cells cover the grid along @axis, with the last one cut short */
guint fk_pass_count_cells (const FkPass *pass, FkAxis axis);

/* Returns: whether the pass or a phase of it may have a body that needs aligned slots */
static inline gboolean fk_pass_has_fast_body (const FkPass *pass)
{
  return pass->fast.ir || pass->tiling;
}

/* Returns: the bytes of an FkArguments up to the last slot of @pass */
static inline gsize fk_pass_count_slot_bytes (const FkPass *pass)
{
  return G_STRUCT_OFFSET (FkArguments, slots) +
      pass->n_slots * sizeof ((FkArguments *) NULL)->slots[0];
}

/* Returns: the bits that @body needs to be zero in the address and the stride of @slot */
static inline guint fk_pass_get_alignment_mask (const FkPass *pass, const FkBody *body, guint slot)
{
  return pass->loose_slots >> slot & 1 ? 0 : MAX (body->alignment[slot], 1u) - 1;
}

/* Returns: whether the slots in @arguments meet the alignment of @body */
gboolean fk_pass_is_aligned (const FkPass *pass, const FkBody *body, const FkArguments *arguments);

/* Returns: whether @pass reads or writes @buffer */
gboolean fk_pass_uses (const FkPass *pass, guint buffer);

/* Returns: whether a body has an instruction @op whose imm is from @first to @last */
gboolean fk_pass_has (const FkPass *pass, FkOpcode op, gint32 first, gint32 last);

/* Returns: whether any of @passes (FkPass) reads the values of its arguments */
gboolean fk_passes_read_values (const GPtrArray *passes);

static inline guint fk_pass_count_cells_in_row (const FkPass *pass)
{
  return pass->end_cell_x - pass->first_cell_x;
}

/* How a GPU's thread blocks cover a grid: `count` of them, in rows of `columns`. */
typedef struct {
  guint columns, count;
} FkCover;

FkCover fk_pass_cover_cells (const FkPass *pass);
FkCover fk_pass_cover_blocks (const FkPass *pass);
/* Returns: how many rows of blocks a thread takes where the fast body may not run. What depends on
 * the column alone is then worked out once for all of them. */
guint fk_pass_count_unaligned_rows (const FkPass *pass);

/* Returns: how many blocks lie beside or below the cells */
guint fk_pass_count_edge_blocks (const FkPass *pass);

/* Returns: whether the edge body takes a CPU longer to compile than it will ever take to interpret
 */
gboolean fk_pass_has_rare_edge (const FkPass *pass);
/* Returns: how many instructions fewer its fast bodies run than its edge bodies would */
double fk_pass_count_saved_instructions (const FkPass *pass);

/* A GPU launch has the grid (the result, items, frames) and the block (threads_x, threads_y, 1). */
guint fk_pass_count_thread_blocks (const FkPass *pass, gboolean aligned);
/* Does the same for the launch of one @slice. */
guint fk_pass_count_thread_blocks_in (const FkPass *pass, const FkSlice *slice, gboolean aligned);

/* A compiler saves registers so that many threads fit a multiprocessor. A short pass with too few
 * threads for that does better with all its loads in flight.
 * Returns: for such a pass the most thread blocks that need to fit, else zero */
guint fk_pass_count_resident_blocks (const FkPass *pass);

/* A GPU's thread block counts in shared memory, where lanes that have a copy each never conflict.
 * Returns: how many copies of each counter lie side by side there; or zero if they do not fit */
guint fk_pass_count_counter_copies (const FkPass *pass);

/* Feeds @checksum all that shapes the code of @pass. */
void fk_pass_hash (const FkPass *pass, GChecksum *checksum);

/* Sets the `kernel` of each of @passes, so that a filter that is repeated is compiled once. */
void fk_passes_share_kernels (GPtrArray *passes);
