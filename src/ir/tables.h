/* Tables: values that are computed once, by IR of their own, into one buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"
#include "ir/pass.h"

/* In every pass and every table's IR, this slot is the buffer of tables, which is one row. */
#define FK_SLOT_TABLES 0
/* In a general pass, this slot is the record of the frame's sizes, which is one row too. */
#define FK_SLOT_RECORD 1

typedef struct FkTables FkTables;

FkTables *fk_tables_new (void);
void fk_tables_free (FkTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkTables, fk_tables_free)

/* Returns: the size of the buffer with the tables made so far */
gsize fk_tables_get_bytes (const FkTables *tables);
/* No table may be made or read afterwards.
 * Returns: (transfer full): the content of that buffer, which starts on a cache line */
GBytes *fk_tables_steal_content (FkTables *tables);

typedef struct {
  guint offset_bytes;
  guint width;
  guint entry_bytes;
  FkIrType type;
  FkFacts facts; /* These hold for every entry. */
} FkTable;

/* Returns: a builder whose x and y run over a table of this size */
FkBuilder *fk_table_begin (guint width, guint height);

/* Frees @b, and fills a table with its value @entry, which may read earlier tables. An equal table
 * is kept once. One that depends on live values is left to a pass. */
FkTable fk_table_finish (FkTables *tables, FkBuilder *b, FkValue entry);

/* The buffer of tables must stay below this, and a chain's data leaves room in it. */
#define FK_MAX_TABLE_BYTES (1u << 30)
#define FK_MAX_DATA_BYTES (FK_MAX_TABLE_BYTES / 4 * 3)

/* Returns: whether a table has found no room. IR that reads any table must then not be run. */
gboolean fk_tables_have_overflowed (const FkTables *tables);

/* Makes a table of @data, once for each GBytes, which must outlast @tables. It has rows of @width
 * entries of @entry_bytes: floats if @type is FK_IR_F32, else unsigned integers of 1 or 2 bytes. */
FkTable fk_tables_add_data (
    FkTables *tables, GBytes *data, FkIrType type, guint entry_bytes, guint width);

/* Has @fill make a table of @bytes, once for each @owner. Returns: its offset in the buffer */
typedef void FkFillFunc (gconstpointer owner, gpointer content);
guint fk_tables_add_filled (FkTables *tables, gconstpointer owner, gsize bytes, FkFillFunc *fill);

/* Copies @data, unless equal bytes were added before. Returns: their offset in the buffer */
guint fk_tables_add_bytes (FkTables *tables, gconstpointer data, gsize bytes);

/* Returns: (transfer full): the passes (FkPass) that fill the tables which depend on live values,
 * in order. Only their slots and threads are left to set. */
GPtrArray *fk_tables_steal_passes (FkTables *tables);

/* Returns: the entry at @x and @y of a table that depends on no live value, until the next is made
 */
gconstpointer fk_table_peek (const FkTables *tables, const FkTable *table, guint x, guint y);
/* Does the same for a float, at @i along @axis and at @k along the other. */
float fk_table_peek_along (
    const FkTables *tables, const FkTable *table, FkAxis axis, guint i, guint k);

/* The caller keeps @x and @y inside the table. */
FkValue fk_table_read (FkBuilder *b, const FkTable *table, FkValue x, FkValue y);
