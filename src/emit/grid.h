/* How a GPU's threads find their cells and blocks, for any language that kernels are written in.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* The statements around a kernel's bodies. All values are 32-bit integers that wrap. In a pattern,
 * $d is the result, $0 to $3 are the operands, and $l is a number that only one region has. */
typedef enum {
  FK_GRID_ADD,
  FK_GRID_SUB,
  FK_GRID_MUL,
  FK_GRID_MUL_HIGH, /* The upper word of the unsigned product. */
  FK_GRID_DIV,      /* Neither operand may be negative. */
  FK_GRID_MIN,
  FK_GRID_MAX,
  FK_GRID_AND,
  FK_GRID_SHR,
  FK_GRID_CHOOSE,      /* $0 < $1 ? $2 : $3 */
  FK_GRID_READ,        /* The word at byte $0 of the tables. */
  FK_GRID_READ_RECORD, /* The same for the record of a general pass. */
  FK_GRID_NAME,        /* Defines $d as $0. */
  FK_GRID_NAME_TILE,   /* Defines $d as the address of byte $0 of shared memory. */
  /* Defines $d as the address of byte $0 of the shared tables. */
  FK_GRID_NAME_COPY,
  /* Each loads the entry at byte $0 of the tables. If $2 < $3, it then fills 16 bytes from byte $1
   * of the shared tables with copies of it. */
  FK_GRID_COPY_4,
  FK_GRID_COPY_8,
  FK_GRID_COPY_16,
  FK_GRID_SET,    /* Sets the variable $d to $0. */
  FK_GRID_IF,     /* Opens a region that runs if $0 < $1. */
  FK_GRID_IF_SET, /* The same if $0 is not zero. NVRTC lays it out first, which saves a jump. */
  FK_GRID_END_IF,
  FK_GRID_FOR, /* Opens a loop of $d from $0, in steps of $2, while it is below $1. */
  FK_GRID_END_FOR,
  FK_GRID_RETURN_UNLESS, /* $0 < $1 */
  FK_GRID_RETURN,
  /* In a persistent thread block, the first two stand for those, and lead to the third. */
  FK_GRID_CONTINUE_UNLESS,
  FK_GRID_CONTINUE,
  FK_GRID_NEXT_BLOCK,
  FK_GRID_BARRIER,
  /* Asks for $2 parts of rows from part $1 on, of the slot that lies $0 bytes after the first,
   * unless its stride is above $3. A row has FK_GRID_ROW_PARTS. Only some targets do this. */
  FK_GRID_PREFETCH,
  FK_GRID_COMMENT, /* $d is its text. */
  FK_GRID_BODY,
  FK_GRID_N_OPS,
} FkGridOp;

#define FK_GRID_ROW_PARTS 65536

/* A body where it stands in a kernel. It reads the variables x, y and item, and with PRODUCTs also
 * warp_lane and has_cell. */
typedef struct {
  const FkPass *pass;
  const FkIr *ir;
  guint slots[FK_MAX_SLOTS]; /* For each of its slots, that of the launch. */
  /* For a slot in shared memory. The variable tileN, where N is the launch's slot, is the address
   * that row 0 and column 0 would have. In a general pass, pitchN leads from row to row. */
  const FkTileMemory *tiles[FK_MAX_SLOTS];
  guint32 loose_slots; /* Its slots that have a bit here may have any alignment. */
  /* If this is not zero, threads make its stores together through this much shared memory. Of the
   * threads of a warp whose cells lie side by side, the variable `lanes` counts those that have
   * one, `lane` is this one's place, and `segment` is where their part starts, in threads. */
  guint staging_bytes;
  /* If this is set, the kernel has the shared tables of this pass. The variable copyN is then the
   * address of the thread's own copy of an entry of N bytes at their start. */
  const FkPass *sharer;
} FkGridBody;

typedef struct {
  const char *prefix;          /* Each variable's name begins with this. */
  const char *const *patterns; /* By FkGridOp. */
  void (*put_body) (GString *out, const FkGridBody *body, guint indent, gconstpointer data);
  gconstpointer data;
  gboolean has_warp_stores;
  gboolean has_guarded_warp_stores; /* Lanes that have no cell can take part in those. */
  gboolean has_shared_tables, has_prefetches;
  gboolean is_serial; /* Whether one thread runs the whole of a tile. */
} FkGridSyntax;

/* Appends the statements of one thread of @pass. They read the variables block, thread_x, thread_y,
 * aligned, item and in a slice `slice`, and set x and y. A persistent thread block also sets block.
 */
void fk_emit_grid (GString *out, const FkPass *pass, const FkGridSyntax *syntax, guint indent);

/* Returns: @body of a pass that has no tiles, and stands alone */
FkGridBody fk_grid_body_new (const FkPass *pass, const FkBody *body);
