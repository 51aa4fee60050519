/* Weighs what each table would save in shared memory against the time to copy it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-tables.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/shared-tables.h"
#include "ir/tables.h"
#include "ir/tiling.h"
#include "ir/warp-stores.h"
#include "plan/costs.h"
#include "plan/gpu-time.h"

#define MANTISSA_BITS 23

typedef struct {
  FkSharedTable read;
  double saved;     /* Shared memory saves a thread block so many cycles. */
  double conflicts; /* It saves so many more if the entries are repeated. */
} Candidate;

typedef struct {
  GArray *all;
  gsize buffer_bytes; /* What is known of an index may reach past the buffer of tables. */
  gboolean are_beside_tiles;
} Candidates;

/* A table that goes by a float's upper bits has most of its lookups in a few octaves. */
static double count_busy_bytes (const FkIr *ir, const FkInstruction *in, const FkSharedTable *read)
{
  const FkInstruction *index = &ir->code[ir->code[in->args[1]].args[0]];
  const FkInstruction *word = &ir->code[index->args[0]];
  int shift = FK_FIELD_SHIFT (index->imm);

  if (word->op == FK_OP_AND)
    word = &ir->code[word->args[0]];
  if (read->entry_bytes == 0 || index->op != FK_OP_FIELD ||
      shift + FK_FIELD_BITS (index->imm) != 32 || word->op != FK_OP_TO_BITS)
    return read->end - read->start;
  return MIN (
      read->end - read->start, ldexp (FK_BUSY_OCTAVES, MANTISSA_BITS - shift) * read->entry_bytes);
}

/* Loads whose ranges overlap read one table. */
static void add_candidate (GArray *candidates, Candidate added)
{
  FkSharedTable *read = &added.read;

  for (guint i = candidates->len; i-- > 0;) {
    const Candidate *known = &g_array_index (candidates, Candidate, i);
    if (known->read.start >= read->end || read->start >= known->read.end)
      continue;
    *read = (FkSharedTable){ MIN (known->read.start, read->start), MAX (known->read.end, read->end),
      known->read.entry_bytes == read->entry_bytes ? read->entry_bytes : 0 };
    added.saved += known->saved;
    added.conflicts += known->conflicts;
    g_array_remove_index (candidates, i);
  }
  g_array_append_val (candidates, added);
}

/* Returns: (transfer full): for each value, whether it may follow from a picture's samples, or else
 * from an instruction @op */
static gboolean *find_sampled (const FkPass *pass, const FkIr *ir, FkOpcode op)
{
  gboolean *is_sampled = g_new0 (gboolean, ir->length);
  guint last_own_slot = pass->is_general ? FK_SLOT_RECORD : FK_SLOT_TABLES;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    is_sampled[v] =
        in->op == FK_OP_CARRY || in->op == op || (in->op == FK_OP_LOAD && in->slot > last_own_slot);
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      is_sampled[v] |= is_sampled[in->args[i]];
  }
  return is_sampled;
}

/* What is looked up by a pixel's value counts. Other tables, such as an overlay, are read along
 * their rows. A tile has barriers anyway, so there a lens's curve counts too. Its lanes mostly read
 * one entry, which is quickest if it is not repeated. */
static void add_lookups (Candidates *candidates, const FkPass *phase, double n_cells)
{
  const FkIr *ir = phase->fast.ir ?: phase->edge.ir;
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  g_autofree gboolean *is_sampled = find_sampled (phase, ir, FK_OP_NONE);
  g_autofree gboolean *counts =
      find_sampled (phase, ir, candidates->are_beside_tiles ? FK_OP_TO_BITS : FK_OP_NONE);
  FkSharedTable read;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (!fk_ir_looks_up (ir, in, &read) || !counts[in->args[1]] ||
        !(ir->facts[in->args[1]].rate & FK_RATE_COLUMN) || read.end > candidates->buffer_bytes)
      continue;
    double lookups = n_cells / FK_GPU_WARP_THREADS * repeats[v];
    double rows = count_busy_bytes (ir, in, &read) / FK_BANK_ROW_BYTES;
    add_candidate (candidates->all,
        (Candidate){ read,
            lookups * CLAMP (rows / FK_GPU_LINES_PER_LOOKUP_CYCLE, 1, FK_GPU_MOST_LOOKUP_GAIN),
            is_sampled[in->args[1]] * lookups * MAX (in->bytes / 4, 1) *
                CLAMP (rows - 1, 0, FK_GPU_MOST_CONFLICTS) });
  }
}

static FkSharedTable take_as_it_is (const Candidate *candidate)
{
  return (FkSharedTable){ candidate->read.start & -FK_SHARED_PIECE_BYTES,
    (candidate->read.end + FK_SHARED_PIECE_BYTES - 1) & -FK_SHARED_PIECE_BYTES };
}

/* Returns: the cycles that a thread block saves for each row that it fills with @table */
static double get_gain (const Candidate *candidate, FkSharedTable table)
{
  double saved = table.entry_bytes ? candidate->conflicts : candidate->saved;
  return saved * FK_BANK_ROW_BYTES / fk_shared_table_count_bytes (&table);
}

static int compare_savings (const void *left, const void *right)
{
  const Candidate *x = left, *y = right;
  double more = y->saved + y->conflicts - (x->saved + x->conflicts);
  return more != 0 ? (more > 0) - (more < 0) : x->read.start < y->read.start ? -1 : 1;
}

/* Each table first gets its place, and what @room is then left goes to repeating entries. */
static void choose_tables (
    FkPass *pass, GArray *candidates, double room, FkChoice choice, double row_cycles)
{
  const Candidate *chosen[FK_MAX_SHARED_TABLES];
  guint count = 0;

  g_array_sort (candidates, compare_savings);
  for (guint i = 0; i < candidates->len && count < FK_MAX_SHARED_TABLES; i++) {
    const Candidate *candidate = &g_array_index (candidates, Candidate, i);
    FkSharedTable table = take_as_it_is (candidate);

    if (fk_shared_table_count_bytes (&table) > room ||
        !fk_choose (choice, get_gain (candidate, table) >= row_cycles))
      continue;
    room -= fk_shared_table_count_bytes (&table);
    chosen[count] = candidate;
    pass->shared_tables[count++] = table;
  }
  pass->n_shared_tables = count;
  for (guint i = 0; i < count; i++) {
    FkSharedTable *table = &pass->shared_tables[i], repeated = chosen[i]->read;
    double more =
        (double) fk_shared_table_count_bytes (&repeated) - fk_shared_table_count_bytes (table);

    if (repeated.entry_bytes > 0 && more <= room &&
        fk_choose (choice, get_gain (chosen[i], repeated) >= row_cycles)) {
      *table = repeated;
      room -= more;
    }
  }
}

/* The tables may not keep a thread block off a multiprocessor. */
static void share_beside_tiles (FkPass *pass, Candidates *candidates, FkChoice choice)
{
  const FkTiling *tiling = pass->tiling;
  double most = FK_GPU_SHARED_BYTES / (double) MAX (tiling->resident_blocks, 1) -
      FK_GPU_RESERVED_SHARED_BYTES;

  for (guint p = 0; p < tiling->n_phases; p++) {
    const guint *cells = tiling->phases[p].most_cells;
    add_lookups (candidates, tiling->passes[p], (double) cells[FK_AXIS_X] * cells[FK_AXIS_Y]);
  }
  most = choice == FK_CHOICE_ALWAYS ? FK_MAX_SHARED_BYTES : MIN (most, FK_MAX_SHARED_BYTES);
  /* A frame of any alignment cannot do without the stores that warps make together. */
  const FkWarpStores stores = fk_warp_stores_survey (pass);
  most -= stores.is_loose ? stores.longest_row_bytes * pass->threads_x : 0;
  choose_tables (
      pass, candidates->all, most - tiling->shared_bytes, choice, FK_GPU_TABLE_ROW_CYCLES);
}

/* A larger thread block makes more lookups for each copy. */
static void share_without_tiles (FkPass *pass, Candidates *candidates, const FkSchedule *schedule)
{
  guint rows = pass->threads_y;

  if (!schedule->threads_y)
    rows = MAX (rows, FK_GPU_TABLE_THREADS / pass->threads_x);
  add_lookups (candidates, pass, (double) pass->threads_x * rows);
  choose_tables (
      pass, candidates->all, FK_GPU_SHARED_TABLE_BYTES, schedule->tables, FK_GPU_TABLE_ROW_CYCLES);
  if (fk_pass_count_shared_table_bytes (pass) > FK_GPU_SMALL_SHARED_TABLE_BYTES)
    pass->threads_y = rows;
}

/* Returns: the rows of threads with which the busiest multiprocessor is done first */
static guint balance_turns (FkPass pass, guint n_multiprocessors)
{
  guint most = MAX (FK_GPU_RESIDENT_THREADS / pass.threads_x, 1), best = most;
  double least = INFINITY;

  for (pass.threads_y = most; 2 * pass.threads_y >= most; pass.threads_y--) {
    gint64 turns = fk_ceil_div (fk_pass_count_thread_blocks (&pass, TRUE), n_multiprocessors);
    double time = (double) turns * (pass.threads_x * pass.threads_y + FK_GPU_HALF_RATE_THREADS);
    best = time < least ? pass.threads_y : best;
    least = MIN (least, time);
  }
  return best;
}

static gboolean has_large_table (const GArray *candidates)
{
  for (guint i = 0; i < candidates->len; i++) {
    const FkSharedTable *read = &g_array_index (candidates, Candidate, i).read;
    if (read->end - read->start > FK_MAX_SHARED_BYTES)
      return TRUE;
  }
  return FALSE;
}

/* Frames at odd addresses need the stores that warps make together, which such blocks lack. They
 * also fill a multiprocessor with threads, so a body that needs many registers would spill. */
gboolean fk_pass_may_be_persistent (const FkPass *pass)
{
  return !pass->is_general && !pass->loose_slots && pass->items == 1 && !fk_pass_has_quads (pass) &&
      fk_pass_has_usual_registers (pass);
}

/* Large tables are copied once for each multiprocessor, by a thread block that stays there. */
static void share_persistently (FkPass *pass, Candidates *candidates, const FkSchedule *schedule)
{
  const FkGpuLimits *limits = &schedule->limits;
  FkPass persistent = *pass;

  if (limits->n_multiprocessors == 0 || !fk_pass_may_be_persistent (pass))
    return;
  double cells = (double) fk_pass_count_cells (pass, FK_AXIS_X) *
      fk_pass_count_cells (pass, FK_AXIS_Y) / limits->n_multiprocessors;

  add_lookups (candidates, pass, cells);
  gboolean is_only_way = has_large_table (candidates->all);
  if (fk_choose (schedule->tables, is_only_way || cells >= FK_GPU_LEAST_PERSISTENT_CELLS))
    choose_tables (&persistent, candidates->all, limits->most_shared_bytes, schedule->tables,
        is_only_way ? FK_GPU_TABLE_ROW_CYCLES : FK_GPU_LARGE_TABLE_ROW_CYCLES);
  g_array_set_size (candidates->all, 0);
  if (fk_pass_count_shared_table_bytes (&persistent) < FK_GPU_LEAST_PERSISTENT_BYTES)
    return;
  if (!schedule->threads_y)
    persistent.threads_y = balance_turns (persistent, limits->n_multiprocessors);
  persistent.persistent_blocks =
      MIN (limits->n_multiprocessors, fk_pass_count_thread_blocks (&persistent, TRUE));
  *pass = persistent;
}

/* Counters and a general kernel's tiles may take all shared memory themselves. */
void fk_pass_share_tables (FkPass *pass, gsize buffer_bytes, const FkSchedule *schedule)
{
  if (schedule->target != FK_TARGET_GPU || schedule->is_plain || pass->n_counters > 0 ||
      (pass->tiling && pass->is_general))
    return;

  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (Candidate));
  Candidates candidates = { all, buffer_bytes, pass->tiling != NULL };
  if (pass->tiling) {
    share_beside_tiles (pass, &candidates, schedule->tables);
    return;
  }
  share_persistently (pass, &candidates, schedule);
  if (pass->persistent_blocks == 0)
    share_without_tiles (pass, &candidates, schedule);
}
