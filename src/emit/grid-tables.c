/* Fills the shared tables 16 bytes at a time, with no loop, so that all loads are in flight at
 * once. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid-tables.h"

#include "ir/shared-tables.h"

static FkGridValue apply (FkGridCode *code, FkGridOp op, FkGridValue x, guint constant)
{
  return fk_grid_code_add (
      code, op, NULL, (const FkGridValue[4]){ x, { .constant = (gint32) constant } });
}

/* @table lies @place bytes after the start of the shared tables. */
static void copy_table (
    FkGridCode *code, const FkSharedTable *table, guint place, FkGridValue thread, guint n_threads)
{
  FkGridOp copy = table->entry_bytes == 4 ? FK_GRID_COPY_4
      : table->entry_bytes == 8           ? FK_GRID_COPY_8
                                          : FK_GRID_COPY_16;
  guint read_bytes = table->entry_bytes ?: FK_SHARED_PIECE_BYTES;
  guint repeats = table->entry_bytes ? FK_BANK_ROW_BYTES / FK_SHARED_PIECE_BYTES : 1;
  guint n_pieces = (table->end - table->start) / read_bytes * repeats;

  for (guint done = 0; done < n_pieces; done += n_threads) {
    FkGridValue piece = apply (code, FK_GRID_ADD, thread, done);
    gboolean is_partial = done + n_threads > n_pieces;
    FkGridValue inside = is_partial ? apply (code, FK_GRID_MIN, piece, n_pieces - 1) : piece;
    FkGridValue entry = apply (code, FK_GRID_SHR, inside, __builtin_ctz (repeats));
    FkGridValue from = apply (code, FK_GRID_MUL, entry, read_bytes);
    FkGridValue to = apply (code, FK_GRID_MUL, piece, FK_SHARED_PIECE_BYTES);
    from = apply (code, FK_GRID_ADD, from, table->start);
    to = apply (code, FK_GRID_ADD, to, place);
    fk_grid_code_add (code, copy, NULL,
        (const FkGridValue[4]){
            from, to, is_partial ? piece : (FkGridValue){ 0 }, { .constant = (gint32) n_pieces } });
  }
}

static void name_copies (FkGridCode *code, FkGridValue thread)
{
  static const guint sizes[] = { 0, 4, 8, 16 };

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autofree char *name = g_strdup_printf ("copy%u", sizes[i]);
    FkGridValue bytes = apply (code, FK_GRID_MUL, thread, sizes[i]);
    FkGridValue own = apply (code, FK_GRID_AND, bytes, FK_BANK_ROW_BYTES - 1);
    fk_grid_code_add (code, FK_GRID_NAME_COPY, name, (const FkGridValue[4]){ own });
  }
}

void fk_grid_code_share_tables (FkGridCode *code, const FkPass *pass)
{
  FkGridValue above = apply (code, FK_GRID_MUL, (FkGridValue){ "thread_y" }, pass->threads_x);
  FkGridValue thread =
      fk_grid_code_add (code, FK_GRID_ADD, NULL, (const FkGridValue[4]){ above, { "thread_x" } });
  guint place = 0;

  fk_grid_code_add (code, FK_GRID_COMMENT, "The thread block copies tables into shared memory.",
      (const FkGridValue[4]){ 0 });
  for (guint i = 0; i < pass->n_shared_tables; i++) {
    copy_table (code, &pass->shared_tables[i], place, thread, pass->threads_x * pass->threads_y);
    place += fk_shared_table_count_bytes (&pass->shared_tables[i]);
  }
  name_copies (code, thread);
  fk_grid_code_add (code, FK_GRID_BARRIER, NULL, (const FkGridValue[4]){ 0 });
  fk_grid_code_set_sharer (code, pass);
}
