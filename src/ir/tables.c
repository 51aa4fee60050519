/* Fills tables by running their IR in the interpreter.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/tables.h"

#include <string.h>

#include "ir/interpreter.h"
#include "ir/optimise.h"

#define SLOT_ENTRIES 1
#define TABLE_ALIGNMENT 128

struct FkTables {
  GByteArray *content;
  GHashTable *offsets; /* By the checksum of a table's IR. */
};

FkTables *fk_tables_new (void)
{
  FkTables *tables = g_new (FkTables, 1);
  tables->content = g_byte_array_new ();
  tables->offsets = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return tables;
}

void fk_tables_free (FkTables *tables)
{
  g_byte_array_unref (tables->content);
  g_hash_table_unref (tables->offsets);
  g_free (tables);
}

gsize fk_tables_get_bytes (const FkTables *tables)
{
  return tables->content->len;
}

GBytes *fk_tables_copy_content (const FkTables *tables)
{
  return g_bytes_new (tables->content->data, tables->content->len);
}

FkBuilder *fk_table_begin (guint width, guint height)
{
  const FkSpan spans[FK_N_AXES] = { { 0, (gint32) width - 1 }, { 0, (gint32) height - 1 } };
  return fk_builder_new (spans);
}

static guint fill (FkTables *tables, const FkIr *ir, const FkTable *table)
{
  g_autoptr (FkIr) placed = fk_ir_place (ir);
  FkPass pass = { .width = table->width,
    .height = (guint) ir->spans[FK_AXIS_Y].last + 1,
    .items = 1,
    .edge.ir = placed,
    .cell_width = 1,
    .cell_height = 1 };
  guint offset = tables->content->len, row_bytes = table->width * table->entry_bytes;
  guint bytes = (row_bytes * pass.height + TABLE_ALIGNMENT - 1) & -TABLE_ALIGNMENT;

  g_byte_array_set_size (tables->content, offset + bytes);
  memset (tables->content->data + offset, 0, bytes);
  FkArguments arguments = { 0 };
  arguments.slots[FK_SLOT_TABLES].address = (guintptr) tables->content->data;
  arguments.slots[SLOT_ENTRIES].address = (guintptr) tables->content->data + offset;
  arguments.slots[SLOT_ENTRIES].stride_bytes = row_bytes;

  g_autoptr (GBytes) code = fk_interpreter_compile (&pass);
  gpointer workspace = g_aligned_alloc0 (1, fk_interpreter_get_workspace_bytes (code), 64);
  fk_interpreter_run (code, &arguments, 0, 1, workspace);
  g_aligned_free (workspace);
  return offset;
}

FkTable fk_table_finish (FkTables *tables, FkBuilder *b, FkValue entry)
{
  FkValue x = fk_ir_coord (b, FK_AXIS_X), y = fk_ir_coord (b, FK_AXIS_Y);
  FkTable table = { .width = (guint) fk_builder_get_facts (b, x)->high + 1,
    .entry_bytes = 4,
    .type = fk_builder_get (b, entry)->type,
    .facts = *fk_builder_get_facts (b, entry) };

  if (table.type == FK_IR_F32)
    entry = fk_ir_to_bits (b, entry);
  else if (table.facts.low >= 0 && table.facts.high <= G_MAXUINT16)
    table.entry_bytes = table.facts.high <= G_MAXUINT8 ? 1 : 2;
  fk_ir_store (b, SLOT_ENTRIES, y, fk_ir_affine (b, x, (gint32) table.entry_bytes, 0),
      table.entry_bytes, fk_ir_bool (b, TRUE), entry);

  g_autoptr (FkIr) ir = fk_builder_finish (b);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  fk_ir_hash (ir, checksum);
  const guint *known = g_hash_table_lookup (tables->offsets, g_checksum_get_string (checksum));
  table.offset_bytes = known ? *known : fill (tables, ir, &table);
  if (!known) {
    g_hash_table_insert (tables->offsets, g_strdup (g_checksum_get_string (checksum)),
        g_memdup2 (&table.offset_bytes, sizeof table.offset_bytes));
  }
  return table;
}

FkValue fk_table_read (FkBuilder *b, const FkTable *table, FkValue x, FkValue y)
{
  FkValue index = fk_ir_iadd (b, fk_ir_affine (b, y, (gint32) table->width, 0), x);
  FkValue column =
      fk_ir_affine (b, index, (gint32) table->entry_bytes, (gint32) table->offset_bytes);
  FkValue word = fk_ir_load (b, FK_SLOT_TABLES, fk_ir_int (b, 0), column, table->entry_bytes);

  if (table->type == FK_IR_F32)
    return fk_ir_from_bits (b, word);
  /* The clamp changes nothing, but shows the range. */
  return fk_ir_iclamp (b, word, (gint32) table->facts.low, (gint32) table->facts.high);
}
