/* What grid.c, grid-tiles.c and grid-prefetch.c need to map threads to cells and blocks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/grid-code.h"
#include "emit/grid.h"
#include "ir/sized-grid.h"
#include "ir/warp-stores.h"

typedef struct {
  FkGridCode *code;
  const FkPass *pass;
  const FkGridSyntax *syntax;
  /* A slice has these rows of tiles, or of thread blocks of cells. */
  FkGridValue first_row, end_row;
  FkGridValue tile[2]; /* Its position among the tiles. */
} FkMapper;

static const FkGridValue block = { "block" }, thread_x = { "thread_x" }, thread_y = { "thread_y" },
                         aligned = { "aligned" }, item = { "item" }, slice = { "slice" };

static inline FkGridValue number (gint64 constant)
{
  return (FkGridValue){ .constant = (gint32) constant };
}

#define NAMED(op, name, ...) \
  fk_grid_code_add (m->code, FK_GRID_##op, name, (const FkGridValue[4]){ __VA_ARGS__ })
#define DO(op, ...) NAMED (op, NULL, __VA_ARGS__)

FkGridValue fk_mapper_affine (FkMapper *m, FkGridValue x, gint64 scale, FkGridValue offset);

typedef struct {
  FkGridValue quotient, rest;
} FkDivision;

/* Divides by a constant, for an @x below @limit. An assembler would leave it a slow division. */
FkDivision fk_mapper_divide_by (FkMapper *m, FkGridValue x, guint divisor, guint limit);

/* Returns: the word at @offset of a general pass's FkSizedGrid, or else @constant */
FkGridValue fk_mapper_get_size (FkMapper *m, gsize offset, gint64 constant);

#define IN_GRID(field) G_STRUCT_OFFSET (FkSizedGrid, field)
#define IN_PHASE(phase, field) \
  (sizeof (FkSizedGrid) + (phase) * sizeof (FkSizedPhase) + G_STRUCT_OFFSET (FkSizedPhase, field))
#define IN_MEMORY(index, field) \
  (fk_sized_grid_locate_memory (m->pass, index) + G_STRUCT_OFFSET (FkSizedMemory, field))

/* Divides by the FkDivisor at @offset of a general pass's grid, or else by @divisor. */
FkDivision fk_mapper_divide_by_size (
    FkMapper *m, FkGridValue x, gsize offset, guint divisor, guint limit);

/* The grid of a pass or a phase, as FkPass has it. */
typedef struct {
  FkGridValue sides[2], first_cell_x, end_cell_x, end_cell_y;
} FkGridSizes;

FkGridSizes fk_mapper_get_sizes (FkMapper *m, guint phase, const FkPass *pass);

G_GNUC_PRINTF (2, 3) void fk_mapper_comment (FkMapper *m, const char *format, ...);

void fk_mapper_set_position (FkMapper *m, FkGridValue x, FkGridValue y);

FkWarpStores fk_mapper_survey_stores (const FkMapper *m);

/* Names the variables of FkGridBody.staging_bytes. The cells from @end on are left out. */
void fk_mapper_name_segment (FkMapper *m, FkGridValue thread, guint n_lanes, guint lane_rows,
    FkGridValue x, const FkGridValue *end);

/* A rectangle of blocks, some of whose top rows have a run of blocks that cells cover. */
typedef struct {
  FkGridValue left, top, width, height;
  FkGridValue covered_left, covered_width, covered_height;
} FkEdgeFrame;

FkGridValue fk_mapper_count_edge_blocks (FkMapper *m, const FkEdgeFrame *f);

/* The edge blocks are numbered beside the cells, from their right round to their left, and then
 * below them. */
void fk_mapper_find_edge_block (FkMapper *m, const FkEdgeFrame *f, FkGridValue i);

typedef struct {
  FkGridValue first, end;
} FkGridRange;

/* Runs a fast body with PRODUCTs for thread @i of a rectangle of @cells, which is @width cells wide
 * at most. A quad that falls outside it repeats the nearest one. Unless @n_lanes is zero, so many
 * make their stores together. */
void fk_mapper_map_quads (FkMapper *m, const FkGridBody *body, FkGridValue i, guint width,
    const FkGridRange cells[2], guint n_lanes);

/* Has the tile fetch part of the input for later tiles, in a launch that may run @upwards. */
void fk_mapper_prefetch (FkMapper *m, gboolean upwards);

/* Writes all that a thread of a tiled pass does. */
void fk_mapper_map_tiles (FkMapper *m);
