/* Finds the loads that a table in shared memory can serve.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/shared-tables.h"

#include "ir/integers.h"
#include "ir/tables.h"

/* The offset of an entry with a larger index could wrap, once it is repeated. */
#define MOST_INDEX (1 << 23)

/* Returns: the size of the entries that the LOAD @in picks from, or zero if that suits no row */
static gint32 find_entry_bytes (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *column = &ir->code[in->args[1]], *size = &ir->code[column->args[1]];
  const FkFacts *index = &ir->facts[column->args[0]];

  return column->op == FK_OP_IMUL && size->op == FK_OP_CONST &&
          (size->imm == 4 || size->imm == 8 || size->imm == 16) && index->low >= -MOST_INDEX &&
          index->high <= MOST_INDEX && (in->imm & (size->imm - 1)) + in->bytes <= size->imm
      ? size->imm
      : 0;
}

gboolean fk_ir_looks_up (const FkIr *ir, const FkInstruction *in, FkSharedTable *read)
{
  const FkFacts *column = &ir->facts[in->args[1]];

  if (in->op != FK_OP_LOAD || in->slot != FK_SLOT_TABLES || column->low + in->imm < 0 ||
      column->high + in->imm >= FK_MAX_TABLE_BYTES)
    return FALSE;

  gint32 entry_bytes = find_entry_bytes (ir, in), unit = MAX (entry_bytes, 1);
  *read = (FkSharedTable){ (guint) (column->low + in->imm) & -unit,
    ((guint) (column->high + in->imm) + in->bytes + unit - 1) & -unit, entry_bytes };
  return TRUE;
}

guint fk_shared_table_count_bytes (const FkSharedTable *table)
{
  return FK_BANK_ROW_BYTES *
      (guint) fk_ceil_div (table->end - table->start, table->entry_bytes ?: FK_BANK_ROW_BYTES);
}

guint fk_pass_count_shared_table_bytes (const FkPass *pass)
{
  guint bytes = 0;

  for (guint i = 0; i < pass->n_shared_tables; i++)
    bytes += fk_shared_table_count_bytes (&pass->shared_tables[i]);
  return bytes;
}

/* @table lies @place bytes after the start of the shared tables. */
static FkSharedLookup locate (
    const FkIr *ir, const FkInstruction *in, const FkSharedTable *table, gint32 place)
{
  gint32 offset = in->imm - (gint32) table->start, size = (gint32) table->entry_bytes;

  if (size == 0)
    return (FkSharedLookup){ in->args[1], 1, place + offset };
  return (FkSharedLookup){ ir->code[in->args[1]].args[0], FK_BANK_ROW_BYTES,
    place + (gint32) fk_floor_div (offset, size) * FK_BANK_ROW_BYTES + (offset & (size - 1)),
    table->entry_bytes };
}

/* If the index is the upper bits of a word whose others are zero, one shift also scales it. */
static void merge_shifts (const FkIr *ir, const FkInstruction *in, FkSharedLookup *lookup)
{
  const FkInstruction *index = &ir->code[ir->code[in->args[1]].args[0]];
  const FkInstruction *word = &ir->code[index->args[0]], *mask = &ir->code[word->args[1]];
  gint32 step = lookup->entry_bytes ? FK_BANK_ROW_BYTES : find_entry_bytes (ir, in);
  int shift = FK_FIELD_SHIFT (index->imm);

  if (step == 0 || index->op != FK_OP_FIELD || shift + FK_FIELD_BITS (index->imm) != 32 ||
      word->op != FK_OP_AND || mask->op != FK_OP_CONST || (guint32) mask->imm != -(1u << shift) ||
      shift <= __builtin_ctz (step))
    return;
  lookup->index = index->args[0];
  lookup->shift = shift - __builtin_ctz (step);
  lookup->step_bytes = 1;
}

gboolean fk_pass_find_shared_lookup (
    const FkPass *pass, const FkIr *ir, const FkInstruction *in, FkSharedLookup *lookup)
{
  FkSharedTable read;
  guint place = 0;

  if (!pass || !fk_ir_looks_up (ir, in, &read))
    return FALSE;
  for (guint i = 0; i < pass->n_shared_tables; i++) {
    const FkSharedTable *table = &pass->shared_tables[i];
    if (read.start >= table->start && read.end <= table->end &&
        (table->entry_bytes == 0 || table->entry_bytes == read.entry_bytes)) {
      *lookup = locate (ir, in, table, (gint32) place);
      merge_shifts (ir, in, lookup);
      return TRUE;
    }
    place += fk_shared_table_count_bytes (table);
  }
  return FALSE;
}
