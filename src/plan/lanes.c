/* Counts the bank conflicts and the cache lines of one warp, for each way to arrange it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/lanes.h"

#include <math.h>
#include <string.h>

#include "ir/bounds.h"
#include "ir/integers.h"
#include "ir/skew.h"
#include "ir/tables.h"
#include "ir/warp-stores.h"
#include "plan/costs.h"

#define BANKS 32
#define SECTOR_BYTES 32
#define LINE_BYTES 128
#define FRAME_PITCH 65536 /* Any that keeps a frame's rows in different lines. */
#define TILE_PITCH (FRAME_PITCH + FK_TILE_ALIGNMENT) /* Any odd multiple of the alignment. */

gboolean fk_lane_rows_fit (guint lane_rows, guint rows)
{
  return -rows % lane_rows <= FK_GPU_MOST_IDLE_ROWS * rows;
}

/* @unit is a power of two. */
static guint count_distinct (const gint64 *addresses, guint count, guint unit, guint *per_bank)
{
  int shift = __builtin_ctz (unit);
  gint64 seen[FK_GPU_WARP_THREADS];
  guint n_distinct = 0;

  for (guint i = 0; i < count; i++) {
    guint k = n_distinct;
    seen[k] = addresses[i] >> shift;
    while (k > 0 && seen[k - 1] != seen[n_distinct])
      k--;
    if (per_bank && k == 0)
      per_bank[seen[n_distinct] & ((4 * BANKS >> shift) - 1)]++;
    n_distinct += k == 0;
  }
  return n_distinct;
}

/* Shared memory serves 128 bytes in a cycle, so wide accesses go in parts of a warp. */
static guint count_shared_cycles (const gint64 addresses[FK_GPU_WARP_THREADS], guint bytes)
{
  guint unit = MAX (bytes, 4), lanes = 4 * BANKS / unit, cycles = 0;

  for (guint first = 0; first < FK_GPU_WARP_THREADS; first += lanes) {
    guint per_bank[BANKS] = { 0 }, most = 0;
    count_distinct (addresses + first, lanes, unit, per_bank);
    for (guint bank = 0; bank < BANKS; bank++)
      most = MAX (most, per_bank[bank]);
    cycles += most;
  }
  return cycles;
}

#define N_ORDERS 5 /* Order i has 2^i lane rows. */

/* The cycles of one warp in one phase. */
typedef struct {
  double in_frames;
  double in_tiles[FK_MAX_SLOTS][2]; /* By memory, as it is and skewed. */
} Cycles;

typedef struct {
  gint32 row, column;
} Address;

/* Accesses that cost the same, and how often a thread makes any of them. */
typedef struct {
  const FkInstruction *first;
  double count;
} AccessKind;

/* Returns: whether the lanes of two accesses lie alike, but for a common distance */
static gboolean are_alike (const FkIr *ir, const FkInstruction *x, const FkInstruction *y)
{
  const FkFacts *row = &ir->facts[x->args[0]], *other = &ir->facts[y->args[0]];

  return x->op == y->op && x->slot == y->slot && x->bytes == y->bytes && x->args[1] == y->args[1] &&
      row->base == other->base && row->scale == other->scale;
}

static GArray *list_access_kinds (const FkIr *ir)
{
  GArray *kinds = g_array_new (FALSE, FALSE, sizeof (AccessKind));
  g_autofree double *repeats = fk_ir_count_repeats (ir);

  for (FkValue v = 1; v < ir->length; v++) {
    const AccessKind new = { &ir->code[v] };
    if (new.first->op != FK_OP_LOAD &&new.first->op != FK_OP_STORE)
      continue;
    guint i = 0;
    while (i < kinds->len && !are_alike (ir, g_array_index (kinds, AccessKind, i).first, new.first))
      i++;
    if (i == kinds->len)
      g_array_append_val (kinds, new);
    g_array_index (kinds, AccessKind, i).count += repeats[v];
  }
  return kinds;
}

/* Where a warp's positions come from a table or from live values, they are taken to spread over
 * their whole range as the cells do, at a slight slant. */
static Address guess_address (const FkIr *ir, const FkInstruction *in, const guint within[2])
{
  double steps[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    const FkFacts *range = &ir->facts[in->args[axis == FK_AXIS_X]];
    steps[axis] = within[axis] * (range->high - range->low) /
        (ir->spans[axis].last + 1.0 - ir->spans[axis].first);
  }
  gint32 unit = MAX (ABS (ir->facts[in->args[1]].scale), 1);
  double pixels = floor (MIN (steps[FK_AXIS_X], FRAME_PITCH / 2.0) / unit);
  return (Address){ (gint32) MIN (steps[FK_AXIS_Y] + pixels * FK_GPU_USUAL_SLANT, FRAME_PITCH),
    (gint32) pixels * unit };
}

/* The warp lies in the middle of the picture, where no border bends its addresses. */
static const FkFacts *evaluate_lane (const FkIr *ir, FkBounds *bounds, const guint within[2])
{
  FkSpan cell[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkSpan all = ir->spans[axis];
    gint32 corner = MAX ((all.first + all.last) / 2 & -FK_GPU_WARP_THREADS, all.first);
    cell[axis].first = cell[axis].last = MIN (corner + (gint32) within[axis], all.last);
  }
  return fk_bounds_evaluate (bounds, cell);
}

/* Returns: a bit for each slot that one cell is known to touch in only a few rows */
static guint32 find_followed_slots (const FkIr *ir, const GArray *kinds)
{
  g_autoptr (FkBounds) bounds = fk_bounds_new (ir, G_MAXUINT32);
  const FkFacts *facts = evaluate_lane (ir, bounds, (guint[2]){ 0 });
  guint32 slots = 0;

  for (guint i = 0; i < kinds->len; i++) {
    const FkInstruction *in = g_array_index (kinds, AccessKind, i).first;
    const FkFacts *row = &facts[in->args[0]];
    if (row->high - row->low <= FK_GPU_WARP_THREADS ||
        !(ir->facts[in->args[0]].rate & FK_RATE_COLUMN) || ir->spans[FK_AXIS_ITEM].last > 0)
      slots |= 1u << in->slot;
  }
  return slots;
}

/* What is known of the accesses of a pass's main body, whatever the shape of a warp. */
typedef struct {
  const FkPass *pass;
  const FkIr *ir;
  GArray *kinds; /* AccessKind */
  guint32 followed_slots;
  FkBounds *bounds; /* These are of the followed slots. */
} Survey;

static Survey survey_accesses (const FkPass *pass)
{
  const FkIr *ir = pass->fast.ir ?: pass->edge.ir;
  GArray *kinds = list_access_kinds (ir);
  guint32 followed = find_followed_slots (ir, kinds);

  return (Survey){ pass, ir, kinds, followed, fk_bounds_new (ir, followed) };
}

static void clear_survey (Survey *survey)
{
  g_array_unref (survey->kinds);
  fk_bounds_free (survey->bounds);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Survey, clear_survey)

/* Returns: the address of each lane in each kind of access */
static Address *find_addresses (const Survey *survey, guint width, guint lane_rows)
{
  const FkIr *ir = survey->ir;
  const GArray *kinds = survey->kinds;
  Address *addresses = g_new (Address, (gsize) kinds->len * FK_GPU_WARP_THREADS);

  for (guint lane = 0; lane < FK_GPU_WARP_THREADS; lane++) {
    const guint within[] = { lane / lane_rows % width,
      lane / lane_rows / width * lane_rows + lane % lane_rows };
    const FkFacts *facts = evaluate_lane (ir, survey->bounds, within);
    for (guint i = 0; i < kinds->len; i++) {
      const FkInstruction *in = g_array_index (kinds, AccessKind, i).first;
      addresses[(gsize) i * FK_GPU_WARP_THREADS + lane] = survey->followed_slots >> in->slot & 1
          ? (Address){ (gint32) MAX (facts[in->args[0]].low, 0),
              (gint32) CLAMP (facts[in->args[1]].low + in->imm, 0, G_MAXINT32) }
          : guess_address (ir, in, within);
    }
  }
  return addresses;
}

/* What one access of a warp costs. */
typedef struct {
  double in_frame, in_tile[2], sectors; /* A tile is as it is, or skewed. */
} Access;

static void lay_out_rows (
    const Address lanes[FK_GPU_WARP_THREADS], guint pitch, gboolean skews, gint64 *bytes)
{
  for (guint lane = 0; lane < FK_GPU_WARP_THREADS; lane++) {
    bytes[lane] = (gint64) lanes[lane].row * pitch +
        (skews ? fk_skew (lanes[lane].column) : lanes[lane].column);
  }
}

/* A frame's bytes pass through the same banks as a tile's. Where rows lie anywhere, a load is one
 * more word than it has, and a store goes byte by byte. */
static Access measure_access (const FkInstruction *in, const Address lanes[FK_GPU_WARP_THREADS],
    guint tile_pitch, gboolean is_loose, const FkIr *ir)
{
  Access access = { 0 };
  gint64 bytes[FK_GPU_WARP_THREADS];
  guint pieces = !is_loose                     ? 1
      : in->op == FK_OP_STORE || in->bytes < 4 ? in->bytes
                                               : in->bytes / 4u + !fk_ir_loads_on (ir, in);

  for (gboolean skews = FALSE; tile_pitch > 0 && skews <= TRUE; skews++) {
    lay_out_rows (lanes, tile_pitch, skews, bytes);
    access.in_tile[skews] = count_shared_cycles (bytes, in->bytes);
  }
  lay_out_rows (lanes, FRAME_PITCH, FALSE, bytes);
  access.in_frame = pieces *
      fmax (count_shared_cycles (bytes, is_loose ? 4 : in->bytes),
          count_distinct (bytes, FK_GPU_WARP_THREADS, LINE_BYTES, NULL) * FK_GPU_LINE_CYCLES);
  if (in->op == FK_OP_STORE)
    access.sectors = pieces * count_distinct (bytes, FK_GPU_WARP_THREADS, SECTOR_BYTES, NULL);
  return access;
}

/* Fills @sums for each slot, which has the pitch in @tile_pitches if it may be a tile. */
static void measure_warp (const Survey *survey, guint width, guint lane_rows,
    const guint tile_pitches[FK_MAX_SLOTS], Access sums[FK_MAX_SLOTS])
{
  const GArray *kinds = survey->kinds;
  g_autofree Address *addresses = find_addresses (survey, width, lane_rows);

  memset (sums, 0, FK_MAX_SLOTS * sizeof *sums);
  for (guint i = 0; i < kinds->len; i++) {
    const AccessKind *kind = &g_array_index (kinds, AccessKind, i);
    guint slot = kind->first->slot;
    Access access = measure_access (kind->first, &addresses[(gsize) i * FK_GPU_WARP_THREADS],
        tile_pitches[slot], survey->pass->loose_slots >> slot & 1, survey->ir);

    sums[slot].in_frame += kind->count * access.in_frame;
    sums[slot].sectors += kind->count * access.sectors;
    for (gboolean skews = FALSE; skews <= TRUE; skews++)
      sums[slot].in_tile[skews] += kind->count * access.in_tile[skews];
  }
}

void fk_pass_count_warp_cycles (const FkPass *pass, FkWarpCycles cycles[FK_N_WARP_SHAPES])
{
  guint pitches[FK_MAX_SLOTS] = { 0 };
  gboolean may_skew[FK_MAX_SLOTS] = { 0 };
  g_auto (Survey) survey = survey_accesses (pass);
  Access sums[FK_MAX_SLOTS];

  for (guint s = FK_SLOT_TABLES + 1; s < pass->n_slots; s++) {
    pitches[s] = TILE_PITCH;
    may_skew[s] = fk_ir_is_cheap_to_skew (survey.ir, s);
  }
  for (guint shape = 0; shape < FK_N_WARP_SHAPES; shape++) {
    /* Quads always go along the rows, so their shape is that of a narrow tile. */
    guint lane_rows = fk_pass_has_quads (pass) ? fk_pass_get_quad (pass, FK_AXIS_Y) : 1u << shape;
    guint width = MAX ((guint) FK_GPU_WARP_THREADS >> shape, fk_pass_get_quad (pass, FK_AXIS_X));
    measure_warp (&survey, width, lane_rows, pitches, sums);
    for (guint s = 0; s < FK_MAX_SLOTS; s++) {
      const double *in_tile = sums[s].in_tile;
      cycles[shape].in_frame[s] = sums[s].in_frame;
      cycles[shape].sectors[s] = sums[s].sectors;
      cycles[shape].in_tile[s] = may_skew[s]
          ? fmin (in_tile[FALSE], (in_tile[FALSE] + in_tile[TRUE]) / 2)
          : in_tile[FALSE];
    }
  }
}

static const FkIr *get_main_body (const FkTiling *tiling, guint phase)
{
  return tiling->passes[phase]->fast.ir ?: tiling->passes[phase]->edge.ir;
}

/* Fills @cycles for each order that suits the phase. Returns: how many those are */
static guint try_orders (const FkTiling *tiling, guint index, Cycles cycles[N_ORDERS])
{
  const FkPhase *phase = &tiling->phases[index];
  const FkPass *pass = tiling->passes[index], *tiled = tiling->passes[tiling->n_phases - 1];
  const FkTileMemory *memories[FK_MAX_SLOTS] = { NULL };
  guint pitches[FK_MAX_SLOTS] = { 0 }, width = phase->most_cells[FK_AXIS_X], order = 0;
  g_auto (Survey) survey = survey_accesses (pass);
  Access sums[FK_MAX_SLOTS];
  FkWarpStores stores = pass == tiled ? fk_warp_stores_survey (pass) : (FkWarpStores){ 0 };

  for (guint s = 0; s < phase->n_slots; s++) {
    memories[s] = fk_tiling_find_memory (tiling, phase->slots[s]);
    pitches[s] = memories[s] ? memories[s]->pitch_bytes : 0;
  }
  /* The lanes of quads have an order of their own. */
  for (; order < (fk_pass_has_quads (pass) ? 1 : N_ORDERS) &&
       fk_lane_rows_fit (1u << order, phase->most_cells[FK_AXIS_Y]);
       order++) {
    guint lanes = fk_warp_stores_count_tile_lanes (
        &stores, tiled->threads_x, width, 1u << order, tiling->shared_bytes);

    measure_warp (&survey, width, fk_pass_get_quad (pass, FK_AXIS_Y) << order, pitches, sums);
    for (guint s = 0; s < phase->n_slots; s++) {
      for (gboolean skews = FALSE; memories[s] && skews <= TRUE; skews++)
        cycles[order].in_tiles[memories[s] - tiling->memories][skews] += sums[s].in_tile[skews];
      if (!memories[s] && !(lanes > 0 && stores.slots >> s & 1))
        cycles[order].in_frames +=
            fmax (sums[s].in_frame, sums[s].sectors * FK_GPU_SECTOR_STORE_CYCLES);
    }
    if (lanes > 0)
      cycles[order].in_frames +=
          fk_warp_stores_count_sectors (&stores, lanes) * FK_GPU_SECTOR_STORE_CYCLES;
  }
  return order;
}

typedef struct {
  Cycles cycles[FK_MAX_PHASES][N_ORDERS];
  guint n_orders[FK_MAX_PHASES];
} Trials;

/* Gives each phase its best order for the memories as they are. Returns: the cycles of a tile */
static double choose_orders (FkTiling *tiling, const Trials *trials)
{
  double total = 0;

  for (guint p = 0; p < tiling->n_phases; p++) {
    FkPhase *phase = &tiling->phases[p];
    double fewest = G_MAXDOUBLE;
    for (guint order = 0; order < trials->n_orders[p]; order++) {
      const Cycles *cycles = &trials->cycles[p][order];
      double sum = cycles->in_frames;
      for (guint m = 0; m < tiling->n_memories; m++)
        sum += cycles->in_tiles[m][tiling->memories[m].is_skewed];
      sum *= (double) fk_ceil_div (phase->most_cells[FK_AXIS_Y], 1 << order) * (1 << order);
      if (sum < fewest * FK_GPU_ARRANGEMENT_GAIN) {
        fewest = sum;
        phase->lane_rows = 1u << order;
      }
    }
    total += fewest * phase->most_cells[FK_AXIS_X];
  }
  return total;
}

/* A skewed memory is an eighth wider, and its cells must stay whole bytes. */
static gboolean may_skew (const FkTiling *tiling, const FkTileMemory *memory)
{
  gint32 multiple = FK_SKEW_RUN_BYTES / FK_SKEW_GAP_BYTES;
  gboolean may = (memory->cell[FK_AXIS_X] | memory->origin[FK_AXIS_X]) % multiple == 0;

  for (guint p = 0; may && p < tiling->n_phases; p++) {
    for (guint s = 0; s < tiling->phases[p].n_slots; s++)
      if (tiling->phases[p].slots[s] == memory->slot)
        may = fk_ir_is_cheap_to_skew (get_main_body (tiling, p), s);
  }
  return may;
}

void fk_tiling_arrange_lanes (FkTiling *tiling)
{
  g_autofree Trials *trials = g_new0 (Trials, 1);

  for (guint p = 0; p < tiling->n_phases; p++)
    trials->n_orders[p] = try_orders (tiling, p, trials->cycles[p]);
  for (FkTileMemory *m = tiling->memories; m < tiling->memories + tiling->n_memories; m++) {
    double before = choose_orders (tiling, trials);
    m->is_skewed = may_skew (tiling, m);
    m->is_skewed &= choose_orders (tiling, trials) < before * FK_GPU_ARRANGEMENT_GAIN;
  }
  choose_orders (tiling, trials);
}
