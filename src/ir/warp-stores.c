/* Finds the stores that a warp makes together.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/warp-stores.h"

#include <string.h>

#include "ir/tiling.h"
#include "plan/costs.h"

/* Returns: the bytes from where @in stores to where the next thread's does; zero if irregular */
static guint get_step_bytes (const FkPass *pass, const FkInstruction *in)
{
  const FkIr *ir = pass->fast.ir;
  /* Products leave few registers, so their quads gain only in a frame of any alignment. */
  gboolean is_sure = ir->facts[in->args[2]].low > 0 ||
      (ir->code[in->args[2]].op == FK_OP_HAS_CELL && fk_pass_get_quad (pass, FK_AXIS_X) > 1 &&
          pass->loose_slots >> in->slot & 1);
  const FkFacts *column = &ir->facts[in->args[1]];
  const FkInstruction *base = &ir->code[column->base];

  if (!is_sure || ir->facts[in->args[0]].rate & FK_RATE_COLUMN || base->op != FK_OP_COORD ||
      base->imm != FK_AXIS_X || column->scale < 0)
    return 0;
  return (guint) column->scale;
}

static gboolean share_row (const FkInstruction *a, const FkInstruction *b)
{
  return a->op == b->op && a->slot == b->slot &&
      memcmp (a->args, b->args, FK_STORE_WORDS * sizeof (FkValue)) == 0;
}

gboolean fk_warp_store_find (const FkPass *pass, FkValue v, FkWarpStore *store)
{
  const FkIr *ir = pass->fast.ir;
  const FkInstruction *in = &ir->code[v];
  guint step_bytes = get_step_bytes (pass, in), n_found = 0;
  gint32 start = in->imm;

  *store = (FkWarpStore){ .n_pieces = step_bytes / in->bytes, .piece_bytes = in->bytes };
  if (in->bytes < 4 || step_bytes % in->bytes != 0 ||
      store->n_pieces < (pass->loose_slots >> in->slot & 1 ? 1 : 2) ||
      store->n_pieces > FK_MAX_WARP_PIECES ||
      (guint64) step_bytes * pass->threads_x * pass->threads_y > FK_GPU_MOST_STAGING_BYTES)
    return FALSE;

  for (FkValue other = 1; other < ir->length; other++)
    if (share_row (in, &ir->code[other]))
      start = MIN (start, ir->code[other].imm);
  for (FkValue other = 1; other < ir->length; other++) {
    if (!share_row (in, &ir->code[other]))
      continue;
    guint offset = (guint) (ir->code[other].imm - start);
    if (ir->code[other].bytes != in->bytes || offset % in->bytes != 0 || offset >= step_bytes ||
        store->pieces[offset / in->bytes])
      return FALSE;
    store->pieces[offset / in->bytes] = store->last = other;
    n_found++;
  }
  return n_found == store->n_pieces;
}

FkWarpStores fk_warp_stores_survey (const FkPass *pass)
{
  FkWarpStores all = { 0 };
  FkWarpStore store;

  for (FkValue v = 1; pass->fast.ir && v < pass->fast.ir->length; v++) {
    const FkInstruction *in = &pass->fast.ir->code[v];
    if (in->op != FK_OP_STORE || !fk_warp_store_find (pass, v, &store) || v != store.last)
      continue;
    all.slots |= 1u << in->slot;
    all.n_rows++;
    all.bytes += store.n_pieces * store.piece_bytes;
    all.longest_row_bytes = MAX (all.longest_row_bytes, store.n_pieces * store.piece_bytes);
    all.is_loose |= pass->loose_slots >> in->slot & 1;
    all.are_narrow |= store.piece_bytes < FK_WIDEST_WARP_PIECE;
  }
  return all;
}

/* With the widest pieces in an aligned frame, a part of a warp gains nothing. */
guint fk_warp_stores_count_lanes (const FkWarpStores *stores, guint width, guint lane_rows)
{
  guint lanes = MIN (width, FK_GPU_WARP_THREADS / lane_rows);
  guint least =
      stores->is_loose || stores->are_narrow ? FK_LEAST_SEGMENT_LANES : FK_GPU_WARP_THREADS;

  return stores->n_rows > 0 && lanes >= least && width % lanes == 0 && (lanes & (lanes - 1)) == 0
      ? lanes
      : 0;
}

/* A thread that has no cell ends at once, so it must have none in later iterations either. */
guint fk_warp_stores_count_tile_lanes (
    const FkWarpStores *stores, guint n_threads, guint width, guint lane_rows, double shared_bytes)
{
  return n_threads % MAX (width * lane_rows, FK_GPU_WARP_THREADS) == 0 &&
          shared_bytes + n_threads * stores->longest_row_bytes <= FK_MAX_SHARED_BYTES
      ? fk_warp_stores_count_lanes (stores, width, lane_rows)
      : 0;
}

/* A segment shares the sectors at its ends with its neighbours. Where those ends lie anywhere,
 * their bytes take stores of their own. */
double fk_warp_stores_count_sectors (const FkWarpStores *stores, guint lanes)
{
  double ends = stores->is_loose ? 3 : stores->are_narrow ? 1 : 0;
  return stores->bytes + ends * stores->n_rows * FK_GPU_WARP_THREADS / lanes;
}
