/* What back ends need to know of a pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/pass.h"

#include "ir/integers.h"

#define SHORT_BODY 400        /* In instructions. */
#define RESIDENT_THREADS 1024 /* With 64 registers each. */
#define FEW_THREADS (144 * RESIDENT_THREADS)

#define SHORT_EDGE 160 /* In instructions. */
#define SMALL_EDGE_SHARE 0.02

void fk_pass_free (FkPass *pass)
{
  fk_ir_free (pass->edge.ir);
  fk_ir_free (pass->fast.ir);
  g_free (pass);
}

gboolean fk_pass_is_aligned (const FkPass *pass, const FkBody *body, const FkArguments *arguments)
{
  for (guint i = 0; i < pass->n_slots; i++) {
    guint64 bits = arguments->slots[i].address | arguments->slots[i].stride_bytes;
    if (bits & (MAX (body->alignment[i], 1u) - 1))
      return FALSE;
  }
  return TRUE;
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

static FkTiling tile (const FkPass *pass, guint width, guint height)
{
  guint columns = (guint) fk_ceil_div (width, pass->threads_x);
  return (FkTiling){ columns, columns * (guint) fk_ceil_div (height, pass->threads_y) };
}

FkTiling fk_pass_tile_cells (const FkPass *pass)
{
  return tile (pass, fk_pass_count_cells_in_row (pass), pass->end_cell_y);
}

FkTiling fk_pass_tile_blocks (const FkPass *pass)
{
  return tile (pass, pass->width, pass->height);
}

guint fk_pass_count_edge_blocks (const FkPass *pass)
{
  return pass->width * pass->height -
      fk_pass_count_cells_in_row (pass) * pass->cell_width * pass->end_cell_y * pass->cell_height;
}

gboolean fk_pass_has_rare_edge (const FkPass *pass)
{
  return pass->fast.ir && pass->edge.ir->length > SHORT_EDGE &&
      fk_pass_count_edge_blocks (pass) <= SMALL_EDGE_SHARE * pass->width * pass->height;
}

guint fk_pass_count_thread_blocks (const FkPass *pass, gboolean aligned)
{
  if (!aligned || !pass->fast.ir)
    return fk_pass_tile_blocks (pass).count;
  return fk_pass_tile_cells (pass).count +
      (guint) fk_ceil_div (
          fk_pass_count_edge_blocks (pass), (gint64) pass->threads_x * pass->threads_y);
}

guint fk_pass_count_resident_blocks (const FkPass *pass)
{
  guint n_threads = pass->threads_x * pass->threads_y;
  double total = (double) fk_pass_count_thread_blocks (pass, TRUE) * n_threads * pass->items;

  if (pass->fast.ir || pass->edge.ir->length > SHORT_BODY || total > FEW_THREADS)
    return 0;
  return RESIDENT_THREADS / n_threads;
}

void fk_pass_hash (const FkPass *pass, GChecksum *checksum)
{
  const guint numbers[] = { pass->width, pass->height, pass->items, pass->cell_width,
    pass->cell_height, pass->first_cell_x, pass->end_cell_x, pass->end_cell_y, pass->threads_x,
    pass->threads_y, pass->n_slots, pass->works_in_place, pass->fast.ir != NULL };

  if (pass->interpreter_registers) {
    g_checksum_update (checksum, (const guchar *) &pass->interpreter_registers, sizeof (guint));
    return;
  }
  g_checksum_update (checksum, (const guchar *) numbers, sizeof numbers);
  for (guint i = 0; i < pass->n_slots; i++)
    g_checksum_update (checksum, (const guchar *) &pass->slots[i].row_bytes, sizeof (guint));
  fk_ir_hash (pass->edge.ir, checksum);
  if (pass->fast.ir)
    fk_ir_hash (pass->fast.ir, checksum);
}
