/* What back ends need to know of a pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/pass.h"

#include "ir/integers.h"
#include "ir/tiling.h"
#include "plan/costs.h"

void fk_pass_free (FkPass *pass)
{
  fk_ir_free (pass->edge.ir);
  fk_ir_free (pass->fast.ir);
  g_clear_pointer (&pass->tiling, fk_tiling_free);
  g_free (pass->slices);
  g_free (pass);
}

guint fk_pass_count_cells (const FkPass *pass, FkAxis axis)
{
  return (guint) fk_ceil_div (
      axis == FK_AXIS_X ? pass->width : pass->height, fk_pass_get_cell (pass, axis));
}

gboolean fk_pass_is_aligned (const FkPass *pass, const FkBody *body, const FkArguments *arguments)
{
  for (guint i = 0; i < pass->n_slots; i++) {
    guint64 bits = arguments->slots[i].address | arguments->slots[i].stride_bytes;
    if (bits & fk_pass_get_alignment_mask (pass, body, i))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_pass_uses (const FkPass *pass, guint buffer)
{
  for (guint s = 0; s < pass->n_slots; s++)
    if (pass->slots[s].buffer == buffer)
      return TRUE;
  return FALSE;
}

static gboolean body_has (const FkIr *ir, FkOpcode op, gint32 first, gint32 last)
{
  for (FkValue v = 1; ir && v < ir->length; v++)
    if (ir->code[v].op == op && ir->code[v].imm >= first && ir->code[v].imm <= last)
      return TRUE;
  return FALSE;
}

gboolean fk_pass_has (const FkPass *pass, FkOpcode op, gint32 first, gint32 last)
{
  for (guint i = 0; pass->tiling && i + 1 < pass->tiling->n_phases; i++)
    if (fk_pass_has (pass->tiling->passes[i], op, first, last))
      return TRUE;
  return body_has (pass->edge.ir, op, first, last) || body_has (pass->fast.ir, op, first, last);
}

gboolean fk_passes_read_values (const GPtrArray *passes)
{
  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    if (pass->interpreter_registers || fk_pass_has (pass, FK_OP_PARAM, 0, FK_MAX_VALUES - 1))
      return TRUE;
  }
  return FALSE;
}

static FkCover cover (const FkPass *pass, guint width, guint height)
{
  guint columns = (guint) fk_ceil_div (width, pass->threads_x);
  return (FkCover){ columns, columns * (guint) fk_ceil_div (height, pass->threads_y) };
}

FkCover fk_pass_cover_cells (const FkPass *pass)
{
  return cover (pass, fk_pass_count_cells_in_row (pass), pass->end_cell_y);
}

guint fk_pass_count_unaligned_rows (const FkPass *pass)
{
  const FkIr *ir = pass->edge.ir;
  double waves = (double) pass->width * pass->height * pass->items / (2 * FK_GPU_FEW_THREADS);
  guint n_loads = 0;

  if (!pass->fast.ir || pass->is_general || pass->slices || ir->length > FK_GPU_SHORT_BODY)
    return 1;
  for (FkValue v = 1; v < ir->length; v++)
    n_loads += ir->code[v].op == FK_OP_LOAD;
  /* A few rows, or the addresses of a single pixel, save less than waiting for each row costs. */
  if (2 * waves < FK_MOST_UNALIGNED_ROWS || n_loads <= 4)
    return 1;
  return (guint) MIN (waves + 0.5, FK_MOST_UNALIGNED_ROWS);
}

FkCover fk_pass_cover_blocks (const FkPass *pass)
{
  return cover (
      pass, pass->width, (guint) fk_ceil_div (pass->height, fk_pass_count_unaligned_rows (pass)));
}

guint fk_pass_count_edge_blocks (const FkPass *pass)
{
  return pass->width * pass->height -
      fk_pass_count_cells_in_row (pass) * pass->cell_width * pass->end_cell_y * pass->cell_height;
}

double fk_pass_count_saved_instructions (const FkPass *pass)
{
  double saved = 0;

  for (guint i = 0; i < fk_pass_count_phases (pass); i++) {
    const FkPass *phase = fk_pass_get_phase (pass, i);
    if (phase->fast.ir) {
      saved += (double) phase->width * phase->height * phase->items *
          (fk_ir_count_executed (phase->edge.ir) -
              fk_ir_count_executed (phase->fast.ir) / (phase->cell_width * phase->cell_height));
    }
  }
  return saved;
}

gboolean fk_pass_has_rare_edge (const FkPass *pass)
{
  return pass->fast.ir && !pass->runs_in_strips && !pass->is_general &&
      pass->edge.ir->length > FK_SHORT_EDGE &&
      fk_pass_count_edge_blocks (pass) <= FK_SMALL_EDGE_SHARE * pass->width * pass->height;
}

guint fk_pass_count_thread_blocks (const FkPass *pass, gboolean aligned)
{
  if (pass->tiling)
    return pass->tiling->counts[FK_AXIS_X] * pass->tiling->counts[FK_AXIS_Y];
  if (!aligned || !pass->fast.ir)
    return fk_pass_cover_blocks (pass).count;
  return fk_pass_cover_cells (pass).count +
      (guint) fk_ceil_div (
          fk_pass_count_edge_blocks (pass), (gint64) pass->threads_x * pass->threads_y);
}

guint fk_pass_count_thread_blocks_in (const FkPass *pass, const FkSlice *slice, gboolean aligned)
{
  guint first = (guint) slice->rows.first, count = (guint) slice->rows.last + 1 - first;
  guint cell_height = fk_pass_get_cell (pass, FK_AXIS_Y), top = first * pass->threads_y;
  FkPass part = *pass;

  if (pass->tiling)
    return count * pass->tiling->counts[FK_AXIS_X];
  part.height = MIN (pass->height - top * cell_height, count * pass->threads_y * cell_height);
  part.end_cell_y = MIN (pass->end_cell_y - MIN (top, pass->end_cell_y), count * pass->threads_y);
  return fk_pass_count_thread_blocks (&part, aligned);
}

guint fk_pass_count_resident_blocks (const FkPass *pass)
{
  guint n_threads = pass->threads_x * pass->threads_y;
  double total = (double) fk_pass_count_thread_blocks (pass, TRUE) * n_threads * pass->items;

  if (pass->tiling && pass->is_general)
    return pass->tiling->resident_blocks;
  if (pass->tiling)
    return MIN (pass->tiling->resident_blocks, FK_GPU_MOST_RESIDENT_BLOCKS);
  /* Each of a general pass's loads waits for one from its record, so they must start together. */
  guint length = (pass->fast.ir ?: pass->edge.ir)->length;
  if (pass->is_general ? length > FK_GPU_BUSY_BODY
                       : length > FK_LONG_BODY || total > FK_GPU_FEW_THREADS)
    return 0;
  return MIN (FK_GPU_RESIDENT_THREADS / n_threads, FK_GPU_MOST_RESIDENT_BLOCKS);
}

guint fk_pass_count_counter_copies (const FkPass *pass)
{
  gsize bytes = pass->n_counters * sizeof (guint32);
  guint copies = FK_GPU_MOST_COUNTER_COPIES;

  while (copies > 1 && copies * bytes > FK_GPU_COUNTER_BYTES)
    copies /= 2;
  return bytes > 0 && bytes <= FK_MAX_SHARED_BYTES ? copies : 0;
}

void fk_pass_hash (const FkPass *pass, GChecksum *checksum)
{
  const guint numbers[] = { pass->width, pass->height, pass->items, pass->cell_width,
    pass->cell_height, pass->first_cell_x, pass->end_cell_x, pass->end_cell_y, pass->threads_x,
    pass->threads_y, pass->n_slots, pass->works_in_place, pass->runs_in_strips, pass->n_counters,
    pass->persistent_blocks, pass->loose_slots, pass->is_general, pass->grid_offset_bytes,
    pass->fast.ir != NULL, pass->slices != NULL };

  if (pass->interpreter_registers) {
    g_checksum_update (checksum, (const guchar *) &pass->interpreter_registers, sizeof (guint));
    return;
  }
  g_checksum_update (checksum, (const guchar *) numbers, sizeof numbers);
  for (guint i = 0; i < pass->n_slots; i++)
    g_checksum_update (checksum, (const guchar *) &pass->slots[i].row_bytes,
        sizeof (FkSlot) - G_STRUCT_OFFSET (FkSlot, row_bytes));
  g_checksum_update (checksum, (const guchar *) pass->shared_tables,
      (gssize) (pass->n_shared_tables * sizeof *pass->shared_tables));
  fk_ir_hash (pass->edge.ir, checksum);
  if (pass->fast.ir)
    fk_ir_hash (pass->fast.ir, checksum);
  if (pass->tiling)
    fk_tiling_hash (pass->tiling, checksum);
}

void fk_passes_share_kernels (GPtrArray *passes)
{
  g_autoptr (GHashTable) firsts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; passes->len > 1 && i < passes->len; i++) {
    FkPass *pass = passes->pdata[i];
    g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
    fk_pass_hash (pass, checksum);
    const FkPass *first = g_hash_table_lookup (firsts, g_checksum_get_string (checksum));
    pass->kernel = first ? first->kernel : i;
    if (!first)
      g_hash_table_insert (firsts, g_strdup (g_checksum_get_string (checksum)), pass);
  }
}
