/* Follows a pass's cells to the rows that they store, and has the interpreter's code scan those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/scans.h"

#include "interpreter/interpreter.h"
#include "ir/bounds.h"

static guint find_last_stored_row (const FkIr *ir, guint slot)
{
  double last = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_STORE && in->slot == slot)
      last = MAX (last, ir->facts[in->args[0]].high);
  return (guint) last;
}

/* What the first block stores tells where all do, since a sink's blocks lie side by side. */
static FkScan describe (const FkPass *pass, guint slot)
{
  static const FkSpan first_block[2] = { { 0, 0 }, { 0, 0 } };
  FkBounds *bounds = fk_bounds_new (pass->edge.ir, 1u << slot);
  FkSpan stored[FK_MAX_SLOTS][2];

  stored[slot][FK_AXIS_X] = stored[slot][FK_AXIS_Y] = (FkSpan){ 0, -1 };
  fk_bounds_extend (bounds, FK_OP_STORE, first_block, stored);
  fk_bounds_free (bounds);

  FkSpan rows = stored[slot][FK_AXIS_Y];
  guint block_rows = (guint) (rows.last + 1 - rows.first), n_rows = block_rows * pass->height;
  guint before_last_item = find_last_stored_row (pass->edge.ir, slot) + 1 - n_rows - rows.first;
  return (FkScan){ slot, pass->slots[slot].scan_step, pass->slots[slot].row_bytes / 4,
    (guint) rows.first, before_last_item / MAX (pass->items - 1, 1),
    block_rows * fk_pass_get_cell (pass, FK_AXIS_Y), n_rows };
}

FkScan fk_pass_find_scan (const FkPass *pass)
{
  for (guint slot = 0; slot < pass->n_slots; slot++)
    if (pass->slots[slot].scan_step > 0 && pass->slots[slot].buffer == pass->target)
      return describe (pass, slot);
  return (FkScan){ 0 };
}

void fk_scan_run (const FkScan *scan, const FkArguments *arguments, guint item, FkSpan cells)
{
  guint64 top = scan->first_row + (guint64) item * scan->item_rows;
  guint end = MIN ((guint) (cells.last + 1) * scan->cell_rows, scan->n_rows);

  for (guint row = (guint) cells.first * scan->cell_rows; row < end; row++) {
    guint64 address = arguments->slots[scan->slot].address +
        (top + row) * arguments->slots[scan->slot].stride_bytes;
    fk_interpreter_scan (GSIZE_TO_POINTER (address), scan->row_words, scan->step);
  }
}
