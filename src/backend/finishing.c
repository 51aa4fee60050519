/* Follows a pass's cells to the rows that they store, and finishes those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/finishing.h"

#include <string.h>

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
static FkFinishing describe (const FkPass *pass, guint slot)
{
  static const FkSpan first_block[2] = { { 0, 0 }, { 0, 0 } };
  FkBounds *bounds = fk_bounds_new (pass->edge.ir, 1u << slot);
  FkSpan stored[FK_MAX_SLOTS][2];

  fk_bounds_empty (stored);
  fk_bounds_extend (bounds, FK_OP_STORE, first_block, stored);
  fk_bounds_free (bounds);

  FkSpan rows = stored[slot][FK_AXIS_Y];
  guint block_rows = (guint) (rows.last + 1 - rows.first), n_rows = block_rows * pass->height;
  guint before_last_item = find_last_stored_row (pass->edge.ir, slot) + 1 - n_rows - rows.first;
  return (FkFinishing){ slot, pass->slots[slot].scan_step, pass->slots[slot].row_bytes / 4,
    pass->slots[slot].margins, (guint) rows.first, before_last_item / MAX (pass->items - 1, 1),
    block_rows * fk_pass_get_cell (pass, FK_AXIS_Y), n_rows };
}

FkFinishing fk_pass_find_finishing (const FkPass *pass)
{
  for (guint i = 0; i < pass->n_slots; i++) {
    const FkSlot *slot = &pass->slots[i];
    if (slot->buffer == pass->target &&
        (slot->scan_step > 0 || slot->margins.left > 0 || slot->margins.right > 0))
      return describe (pass, i);
  }
  return (FkFinishing){ 0 };
}

G_ALWAYS_INLINE static inline void copy_pixels (const FkMargins *m, guint8 *row, gsize bytes)
{
  guint8 *first = row + m->origin * bytes, *last = first + (m->width - 1) * bytes;

  for (gsize i = 0; i < m->left; i++)
    memcpy (first - (i + 1) * bytes, first + (m->skip + i * m->step) * bytes, bytes);
  for (gsize i = 0; i < m->right; i++)
    memcpy (last + (i + 1) * bytes, last - (m->skip + i * m->step) * bytes, bytes);
}

/* A copy of a constant size is a move or two. */
static void fill_margins (FkMargins margins, guint8 *row)
{
  switch (margins.pixel_bytes) {
    case 1:
      copy_pixels (&margins, row, 1);
      break;
    case 2:
      copy_pixels (&margins, row, 2);
      break;
    case 3:
      copy_pixels (&margins, row, 3);
      break;
    case 4:
      copy_pixels (&margins, row, 4);
      break;
    default:
      copy_pixels (&margins, row, margins.pixel_bytes);
  }
}

void fk_finishing_run (
    const FkFinishing *finishing, const FkArguments *arguments, guint item, FkSpan cells)
{
  guint64 top = finishing->first_row + (guint64) item * finishing->item_rows;
  guint end = MIN ((guint) (cells.last + 1) * finishing->cell_rows, finishing->n_rows);

  for (guint row = (guint) cells.first * finishing->cell_rows; row < end; row++) {
    gpointer start = GSIZE_TO_POINTER (arguments->slots[finishing->slot].address +
        (top + row) * arguments->slots[finishing->slot].stride_bytes);
    if (finishing->scan_step > 0)
      fk_interpreter_scan (start, finishing->row_words, finishing->scan_step);
    else
      fill_margins (finishing->margins, start);
  }
}
