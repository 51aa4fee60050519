/* Counts what a pass asks of each part of a GPU, and turns that into a time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-time.h"

#include <math.h>

#include "ir/tables.h"
#include "plan/costs.h"

/* Returns: the most values that are live at once, and what a thread needs besides. A compiler makes
 * the stores of a cell as early as it can, so their operands do not count. */
static guint count_registers (const FkIr *ir)
{
  g_autofree gboolean *is_live = g_new0 (gboolean, ir->length);
  guint live = 0, most = 0;

  for (FkValue v = ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &ir->code[v];
    live -= is_live[v];
    for (guint i = 0; in->op != FK_OP_STORE && i < FK_MAX_OPERANDS && in->args[i]; i++) {
      FkValue arg = in->args[i];
      live += !is_live[arg] && ir->code[arg].op != FK_OP_CONST;
      is_live[arg] = ir->code[arg].op != FK_OP_CONST;
    }
    most = MAX (most, live);
  }
  return most + FK_GPU_SPARE_REGISTERS;
}

static gboolean is_logic (FkOpcode op)
{
  switch (op) {
    case FK_OP_IMIN:
    case FK_OP_IMAX:
    case FK_OP_AND:
    case FK_OP_OR:
    case FK_OP_XOR:
    case FK_OP_SHR:
    case FK_OP_SAR:
    case FK_OP_FIELD:
    case FK_OP_PERMUTE:
    case FK_OP_PAIR_MIN:
    case FK_OP_PAIR_MAX:
    case FK_OP_FMIN:
    case FK_OP_FMAX:
    case FK_OP_SELECT:
    case FK_OP_DEPOSIT:
    case FK_OP_TO_UNSIGNED:
      return TRUE;
    default:
      return fk_opcodes[op].type == FK_IR_BOOL;
  }
}

/* Returns: the bytes of a table that the LOAD @in picks from by a pixel's value, or zero */
static double measure_lookup (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *column = &ir->facts[in->args[1]];
  const guint varies = FK_RATE_FRAME | FK_RATE_COLUMN;

  return in->slot == FK_SLOT_TABLES && (column->rate & varies) == varies
      ? column->high - column->low
      : 0;
}

/* Returns: the machine's instructions for @in. A constant mostly goes into an address or into the
 * next instruction, a clamp takes one, and so does packing two bytes. */
static double weigh (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *second = &ir->code[in->args[1]];

  switch (in->op) {
    case FK_OP_CONST:
    case FK_OP_COORD:
    case FK_OP_PARAM:
    case FK_OP_WORD:
    case FK_OP_TO_BITS:
    case FK_OP_FROM_BITS:
    case FK_OP_FABS:
    case FK_OP_CARRY:
    case FK_OP_CURRENT:
    case FK_OP_NEXT:
      return 0;
    case FK_OP_IADD:
    case FK_OP_IMUL:
      return second->op == FK_OP_CONST ? 0.25 : 1;
    case FK_OP_FMAX:
    case FK_OP_IMAX:
      return second->op == FK_OP_CONST && second->imm == 0 ? 0.25 : 1;
    case FK_OP_DEPOSIT:
      return second->op == FK_OP_TO_UNSIGNED ? 0 : 1;
    case FK_OP_TO_UNSIGNED:
      return in->imm == 8 ? 0.5 : 2;
    case FK_OP_FDIV:
    case FK_OP_FSQRT:
      return second->op == FK_OP_CONST ? 3 : 7;
    default:
      return 1;
  }
}

static gboolean is_slow (FkOpcode op)
{
  return op == FK_OP_FFLOOR || op == FK_OP_FROUND || op == FK_OP_TO_INT || op == FK_OP_FDIV ||
      op == FK_OP_FSQRT || op == FK_OP_PRODUCT;
}

static void measure_body (FkBodyWork *work, const FkIr *ir)
{
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  g_autofree guint32 *row_slots = g_new0 (guint32, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    double weight = repeats[v] * weigh (ir, in), table_bytes = 0;

    work->instructions += weight;
    work->logic += is_logic (in->op) ? weight : 0;
    work->slow += is_slow (in->op) ? repeats[v] : 0;
    if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
      continue;
    work->accesses += repeats[v];
    work->rows[in->slot] += row_slots[in->args[0]] >> in->slot & 1 ? 0 : repeats[v];
    row_slots[in->args[0]] |= 1u << in->slot;
    if (in->op == FK_OP_LOAD) {
      work->loads[in->slot] += repeats[v];
      table_bytes = measure_lookup (ir, in);
    }
    if (table_bytes > 0)
      *(table_bytes > FK_GPU_SMALL_TABLE_BYTES ? &work->lookups : &work->small_lookups) +=
          repeats[v];
    work->table_bytes = MAX (work->table_bytes, table_bytes);
  }
}

/* Each word that is shifted into place takes a load and a shift, and its row takes some more. */
static double count_shifts (const FkPass *pass, const FkIr *ir)
{
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  double count = 0;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (in->op == FK_OP_LOAD && in->bytes > 1 && pass->loose_slots >> in->slot & 1)
      count +=
          repeats[v] * (in->bytes / 2.0 + (in->bytes >= 4 && fk_ir_loads_on (ir, in) ? -1 : 3));
  }
  return count;
}

void fk_cell_work_measure (FkCellWork *work, const FkPass *pass)
{
  const FkIr *ir = pass->fast.ir ?: pass->edge.ir;

  *work = (FkCellWork){
    .stores = fk_warp_stores_survey (pass), .registers = count_registers (ir), .length = ir->length
  };
  work->has_quads = fk_pass_has_quads (pass);
  if (work->has_quads) {
    guint given = work->registers > FK_GPU_MOST_SQUEEZED_PRODUCT_REGISTERS
        ? FK_GPU_MOST_REGISTERS
        : FK_GPU_PRODUCT_REGISTERS;
    work->registers = (guint) (given / FK_GPU_SQUEEZE);
  }
  measure_body (&work->cell, ir);
  work->cell.instructions += count_shifts (pass, ir);
  if (pass->fast.ir)
    measure_body (&work->edge, pass->edge.ir);
  fk_pass_count_warp_cycles (pass, work->cycles);
}

/* What a warp asks of the caches in one arrangement. */
typedef struct {
  double tile_cycles, frame_cycles, sectors;
  guint staging_bytes; /* Each thread takes so much shared memory for its stores. */
} Traffic;

static Traffic count_traffic (
    const FkBlockWork *block, const FkCellWork *work, guint width, guint shape, guint32 tile_slots)
{
  const FkWarpStores *stores = &work->stores;
  guint lanes = stores->slots & tile_slots ? 0
      : tile_slots                         ? fk_warp_stores_count_tile_lanes (
                                                 stores, block->n_threads, width, 1u << shape, block->shared_bytes)
                   : fk_warp_stores_count_lanes (stores, width, 1);
  guint spanned = shape; /* A warp that runs along a narrow tile also spans several rows. */
  Traffic traffic = { 0 };

  while (spanned + 1 < FK_N_WARP_SHAPES && width << (spanned + 1) < 2 * FK_GPU_WARP_THREADS)
    spanned++;
  for (guint s = 0; s < FK_MAX_SLOTS; s++) {
    if (tile_slots >> s & 1) {
      traffic.tile_cycles += work->cycles[work->has_quads ? spanned : shape].in_tile[s];
    } else if (lanes == 0 || !(stores->slots >> s & 1)) {
      traffic.frame_cycles += work->cycles[spanned].in_frame[s];
      traffic.sectors += work->cycles[spanned].sectors[s];
    }
  }
  if (lanes > 0) {
    /* Each word goes to shared memory, back, and then to the frame. */
    traffic.tile_cycles += stores->bytes * (stores->is_loose ? 1.25 : 0.75);
    traffic.sectors += fk_warp_stores_count_sectors (stores, lanes);
    traffic.staging_bytes = stores->longest_row_bytes;
  }
  return traffic;
}

static double count_cycles (Traffic traffic)
{
  return traffic.tile_cycles + traffic.frame_cycles + traffic.sectors * FK_GPU_SECTOR_STORE_CYCLES;
}

static Traffic arrange (
    const FkBlockWork *block, const FkCellWork *work, const guint cells[2], guint32 tile_slots)
{
  Traffic best = count_traffic (block, work, cells[FK_AXIS_X], 0, tile_slots);

  for (guint shape = 1; tile_slots && !work->has_quads && shape < FK_N_WARP_SHAPES &&
       fk_lane_rows_fit (1u << shape, cells[FK_AXIS_Y]);
       shape++) {
    Traffic traffic = count_traffic (block, work, cells[FK_AXIS_X], shape, tile_slots);
    best = count_cycles (traffic) < count_cycles (best) ? traffic : best;
  }
  return best;
}

static double add_up_frames (const double counts[FK_MAX_SLOTS], guint32 tile_slots)
{
  double sum = 0;

  for (guint s = 0; s < FK_MAX_SLOTS; s++)
    sum += tile_slots >> s & 1 ? 0 : counts[s];
  return sum;
}

static double count_waits (const FkBodyWork *work, guint32 tile_slots)
{
  return ceil (add_up_frames (work->loads, tile_slots) / FK_GPU_LOADS_IN_FLIGHT);
}

/* All blocks that no cell covers are spread over the thread blocks. But a tile in a corner has many
 * of them, and its threads take those in turn. */
static void add_edges (FkBlockWork *block, const FkPass *pass, const FkBodyWork *work,
    const guint cells[2], guint32 tile_slots)
{
  double width = cells[FK_AXIS_X] * pass->cell_width, height = cells[FK_AXIS_Y] * pass->cell_height;
  double warps = width * height * fk_pass_count_edge_blocks (pass) / pass->width / pass->height /
      FK_GPU_WARP_THREADS;
  double columns = MAX (
      pass->first_cell_x * pass->cell_width, pass->width - pass->end_cell_x * pass->cell_width);
  double rows = pass->height - pass->end_cell_y * pass->cell_height;
  double most = MIN (columns * height + rows * width, width * height);
  double iterations = tile_slots ? ceil (most / block->n_threads) : 0;

  block->instructions += warps * (work->instructions + FK_GPU_EDGE_OVERHEAD);
  block->cache_cycles += warps * work->accesses * FK_GPU_EDGE_ACCESS_CYCLES;
  block->edge_waits += iterations * count_waits (work, tile_slots);
}

void fk_block_work_add (FkBlockWork *block, const FkPass *pass, const FkCellWork *work,
    const guint cells[2], guint32 tile_slots)
{
  double count = (double) cells[FK_AXIS_X] * cells[FK_AXIS_Y],
         warps = ceil (count / FK_GPU_WARP_THREADS);
  double iterations = ceil (count / block->n_threads);
  double instructions = work->cell.instructions + FK_GPU_CELL_OVERHEAD;
  double rows = add_up_frames (work->cell.rows, tile_slots | 1 << FK_SLOT_TABLES);
  Traffic traffic = arrange (block, work, cells, tile_slots);

  block->shared_bytes += traffic.staging_bytes * block->n_threads;
  block->instructions += warps * (instructions + rows * FK_GPU_ADDRESS_COST) +
      (double) block->n_threads / FK_GPU_WARP_THREADS * FK_GPU_PHASE_OVERHEAD;
  block->logic += warps * work->cell.logic;
  block->slow += warps * work->cell.slow;
  block->cache_cycles +=
      warps * (count_cycles (traffic) + work->cell.small_lookups * FK_GPU_SMALL_LOOKUP_CYCLES);
  /* The rows of a quad meet in the same banks, which takes no longer in a crowded cache. */
  block->frame_cycles += warps * traffic.frame_cycles / fk_pass_get_quad (pass, FK_AXIS_Y);
  block->sectors += warps * traffic.sectors;
  block->lookups += warps * work->cell.lookups;
  block->table_bytes = MAX (block->table_bytes, work->cell.table_bytes);
  block->registers = MAX (block->registers, work->registers);
  block->life += FK_GPU_PHASE_CYCLES +
      iterations *
          (instructions * FK_GPU_INSTRUCTION_CYCLES +
              count_waits (&work->cell, tile_slots) * FK_GPU_MEMORY_CYCLES +
              count_cycles (traffic) * FK_GPU_CACHE_WAIT);
  block->length += work->length;
  block->n_phases++;
  if (pass->fast.ir)
    add_edges (block, pass, &work->edge, cells, tile_slots);
}

gboolean fk_pass_has_usual_registers (const FkPass *pass)
{
  return count_registers (pass->fast.ir ?: pass->edge.ir) * FK_GPU_SQUEEZE <=
      FK_GPU_USUAL_REGISTERS;
}

gboolean fk_gpu_can_squeeze (guint registers)
{
  return registers * FK_GPU_SQUEEZE <= FK_GPU_MOST_REGISTERS;
}

static double count_given_registers (const FkBlockWork *block)
{
  if (!fk_gpu_can_squeeze (block->registers))
    return MIN (
        block->registers, MIN (FK_GPU_THREAD_REGISTERS, FK_GPU_REGISTERS / block->n_threads));
  return CLAMP (block->registers * FK_GPU_SQUEEZE, FK_GPU_USUAL_REGISTERS, FK_GPU_MOST_REGISTERS);
}

guint fk_block_work_count_resident (const FkBlockWork *block)
{
  double threads = FK_GPU_REGISTERS / count_given_registers (block);
  double by_memory = FK_GPU_SHARED_BYTES / (block->shared_bytes + FK_GPU_RESERVED_SHARED_BYTES);

  return (guint) MAX (MIN (threads / block->n_threads, by_memory), 1);
}

/* Returns: the L1 cache's cycles for one block, if @shared_bytes of it are taken in all */
static double count_crowded_cycles (const FkBlockWork *block, double shared_bytes)
{
  double room = fdim (FK_GPU_SHARED_BYTES, shared_bytes);
  double missed = block->lookups > 0 ? fdim (1, room / block->table_bytes) : 0;

  return block->cache_cycles +
      block->frame_cycles * FK_GPU_CROWDING * shared_bytes / FK_GPU_SHARED_BYTES +
      block->lookups * (FK_GPU_LOOKUP_CYCLES + missed * FK_GPU_MISSED_LOOKUP_CYCLES);
}

/* The slowest of the @limits sets the time, and the others add to it where they come close. */
static double combine (const double *limits, guint count)
{
  double sum = 0;

  for (guint i = 0; i < count; i++)
    sum += limits[i] * limits[i] * limits[i] * limits[i];
  return sqrt (sqrt (sum));
}

double fk_block_work_estimate (const FkBlockWork *block)
{
  double share = ceil (block->n_blocks / FK_GPU_MULTIPROCESSORS);
  double resident = MIN (fk_block_work_count_resident (block), share);
  double shared_bytes = resident * (block->shared_bytes + FK_GPU_RESERVED_SHARED_BYTES);
  const double limits[] = {
    share * block->instructions / FK_GPU_MACHINE_RATE *
        (1 + FK_GPU_HALF_RATE_THREADS / (resident * block->n_threads)),
    share * block->logic / FK_GPU_LOGIC_RATE,
    share * block->slow / FK_GPU_SLOW_RATE,
    share * count_crowded_cycles (block, shared_bytes),
    share / resident * block->life,
    (block->frame_bytes + block->scratch_bytes) / FK_GPU_BYTES_PER_CYCLE +
        share * block->sectors * FK_GPU_SECTOR_WRITE_CYCLES,
  };
  double squeezing =
      1 + FK_GPU_SPILLING * fdim (block->registers / count_given_registers (block), 1);
  double overlapping =
      block->n_phases > 1 ? MAX (fk_block_work_count_resident (block), 2) : INFINITY;
  double waiting = 1 + FK_GPU_BARRIER_IDLING * fdim (FK_GPU_OVERLAPPING_BLOCKS / overlapping, 1);
  /* The first thread blocks start, and the last ones end, with little else to do. */
  double ends = FK_GPU_LAUNCH_CYCLES + block->life + block->edge_waits * FK_GPU_EDGE_WAIT_CYCLES +
      block->length * FK_GPU_FETCH_CYCLES;

  return combine (limits, G_N_ELEMENTS (limits)) * squeezing * waiting + ends;
}
