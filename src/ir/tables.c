/* Fills tables by running their IR in the interpreter.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/tables.h"

#include <string.h>

#include "interpreter/interpreter.h"
#include "ir/optimise.h"

#define TABLE_ALIGNMENT 128

struct FkTables {
  GByteArray *content;
  GHashTable *offsets; /* By the checksum of a table's IR, or the address of its data. */
  GPtrArray *passes;
  GArray *live_bytes; /* FkSpan: what each of those fills. */
  gboolean have_overflowed;
};

FkTables *fk_tables_new (void)
{
  FkTables *tables = g_new0 (FkTables, 1);
  tables->content = g_byte_array_new ();
  tables->offsets = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  tables->passes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_pass_free);
  tables->live_bytes = g_array_new (FALSE, FALSE, sizeof (FkSpan));
  return tables;
}

void fk_tables_free (FkTables *tables)
{
  g_byte_array_unref (tables->content);
  g_hash_table_unref (tables->offsets);
  g_clear_pointer (&tables->passes, g_ptr_array_unref);
  g_array_unref (tables->live_bytes);
  g_free (tables);
}

gsize fk_tables_get_bytes (const FkTables *tables)
{
  return tables->content->len;
}

/* Moving a large table within its pages takes far less time than touching new ones. */
GBytes *fk_tables_steal_content (FkTables *tables)
{
  guint bytes = tables->content->len;
  GByteArray *content = g_byte_array_set_size (tables->content, bytes + TABLE_ALIGNMENT);
  gsize start = -(guintptr) content->data % TABLE_ALIGNMENT;

  memmove (content->data + start, content->data, bytes);
  tables->content = g_byte_array_new ();

  g_autoptr (GBytes) padded = g_byte_array_free_to_bytes (content);
  return g_bytes_new_from_bytes (padded, start, bytes);
}

FkBuilder *fk_table_begin (guint width, guint height)
{
  const FkSpan spans[FK_N_AXES] = { { 0, (gint32) width - 1 }, { 0, (gint32) height - 1 } };
  return fk_builder_new (spans);
}

GPtrArray *fk_tables_steal_passes (FkTables *tables)
{
  return g_steal_pointer (&tables->passes);
}

gboolean fk_tables_have_overflowed (const FkTables *tables)
{
  return tables->have_overflowed;
}

static gboolean find_room (FkTables *tables, gsize bytes)
{
  tables->have_overflowed |= bytes > FK_MAX_TABLE_BYTES - tables->content->len;
  return !tables->have_overflowed;
}

static guint reserve (FkTables *tables, const char *key, gsize bytes)
{
  guint offset = tables->content->len;
  guint padded = ((guint) bytes + TABLE_ALIGNMENT - 1) & -TABLE_ALIGNMENT;

  g_byte_array_set_size (tables->content, offset + padded);
  memset (tables->content->data + offset, 0, padded);
  g_hash_table_insert (tables->offsets, g_strdup (key), g_memdup2 (&offset, sizeof offset));
  return offset;
}

static gboolean is_live (const FkTables *tables, const FkIr *ir)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (in->op == FK_OP_PARAM)
      return TRUE;
    for (guint i = 0; in->op == FK_OP_LOAD && i < tables->live_bytes->len; i++) {
      const FkSpan *live = &g_array_index (tables->live_bytes, FkSpan, i);
      const FkFacts *column = &ir->facts[in->args[1]];
      if (column->low + in->imm <= live->last && column->high + in->imm >= live->first)
        return TRUE;
    }
  }
  return FALSE;
}

static void run (FkTables *tables, const FkPass *pass)
{
  FkArguments arguments = { .slots[FK_SLOT_TABLES].address = (guintptr) tables->content->data };
  g_autoptr (GBytes) code = fk_interpreter_compile (pass);
  gpointer workspace = g_aligned_alloc0 (1, fk_interpreter_get_workspace_bytes (code), 64);

  fk_interpreter_run (code, &arguments, 0, 1, workspace);
  g_aligned_free (workspace);
}

/* @ir stores the entries from offset zero on. Returns: where they really are */
static guint fill (FkTables *tables, const char *key, FkIr *ir, const FkTable *table)
{
  g_autoptr (FkPass) pass = g_new0 (FkPass, 1);
  pass->width = table->width;
  pass->height = (guint) ir->spans[FK_AXIS_Y].last + 1;
  pass->items = pass->cell_width = pass->cell_height = 1;

  gsize bytes = (gsize) pass->width * pass->height * table->entry_bytes;
  if (!find_room (tables, bytes))
    return 0;
  guint offset = reserve (tables, key, bytes);
  for (FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_STORE)
      in->imm += (gint32) offset;
  pass->edge.ir = fk_ir_place (ir);

  if (is_live (tables, ir)) {
    const FkSpan filled = { (gint32) offset, (gint32) (offset + bytes - 1) };
    g_array_append_val (tables->live_bytes, filled);
    g_ptr_array_add (tables->passes, g_steal_pointer (&pass));
  } else {
    run (tables, pass);
  }
  return offset;
}

static FkValue locate (FkBuilder *b, const FkTable *table, FkValue x, FkValue y)
{
  FkValue index = fk_ir_iadd (b, fk_ir_affine (b, y, (gint32) table->width, 0), x);
  return fk_ir_affine (b, index, (gint32) table->entry_bytes, (gint32) table->offset_bytes);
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
  FkValue column = locate (b, &table, x, y), row = fk_ir_int (b, 0);
  fk_ir_store (b, FK_SLOT_TABLES, row, column, table.entry_bytes, fk_ir_bool (b, TRUE), entry);

  g_autoptr (FkIr) ir = fk_builder_finish (b);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  fk_ir_hash (ir, checksum);
  const char *key = g_checksum_get_string (checksum);
  const guint *known = g_hash_table_lookup (tables->offsets, key);
  table.offset_bytes = known ? *known : fill (tables, key, ir, &table);
  return table;
}

static guint add_copy (FkTables *tables, const char *key, gconstpointer data, gsize bytes)
{
  const guint *known = g_hash_table_lookup (tables->offsets, key);
  if (known || !find_room (tables, bytes))
    return known ? *known : 0;

  guint offset = reserve (tables, key, bytes);
  memcpy (tables->content->data + offset, data, bytes);
  return offset;
}

FkTable fk_tables_add_data (
    FkTables *tables, GBytes *data, FkIrType type, guint entry_bytes, guint width)
{
  g_autofree char *key = g_strdup_printf ("%p", (gpointer) data);
  return (FkTable){ add_copy (tables, key, g_bytes_get_data (data, NULL), g_bytes_get_size (data)),
    width, entry_bytes, type, { .high = entry_bytes == 1 ? G_MAXUINT8 : G_MAXUINT16 } };
}

guint fk_tables_add_filled (FkTables *tables, gconstpointer owner, gsize bytes, FkFillFunc *fill)
{
  g_autofree char *key = g_strdup_printf ("filled %p", owner);
  const guint *known = g_hash_table_lookup (tables->offsets, key);
  if (known || !find_room (tables, bytes))
    return known ? *known : 0;

  guint offset = reserve (tables, key, bytes);
  fill (owner, tables->content->data + offset);
  return offset;
}

guint fk_tables_add_bytes (FkTables *tables, gconstpointer data, gsize bytes)
{
  g_autofree char *key = g_compute_checksum_for_data (G_CHECKSUM_SHA1, data, bytes);
  return add_copy (tables, key, data, bytes);
}

gconstpointer fk_table_peek (const FkTables *tables, const FkTable *table, guint x, guint y)
{
  return tables->content->data + table->offset_bytes +
      ((gsize) y * table->width + x) * table->entry_bytes;
}

float fk_table_peek_along (
    const FkTables *tables, const FkTable *table, FkAxis axis, guint i, guint k)
{
  const float *entry =
      axis == FK_AXIS_X ? fk_table_peek (tables, table, i, k) : fk_table_peek (tables, table, k, i);
  return *entry;
}

FkValue fk_table_read (FkBuilder *b, const FkTable *table, FkValue x, FkValue y)
{
  FkValue column = locate (b, table, x, y);
  FkValue word = fk_ir_load (b, FK_SLOT_TABLES, fk_ir_int (b, 0), column, table->entry_bytes);

  if (table->type == FK_IR_F32)
    return fk_ir_from_bits (b, word);
  /* The clamp changes nothing, but shows the range. */
  return fk_ir_iclamp (b, word, (gint32) table->facts.low, (gint32) table->facts.high);
}
