/* Cuts the frames of a list into parts of one length.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/list-grid.h"

#include <string.h>

#include "ir/integers.h"
#include "ir/sized-grid.h"
#include "plan/costs.h"

gsize fk_list_grid_measure (const FkPass *pass, guint count)
{
  return fk_arena_round (fk_pass_count_slot_bytes (pass) * count * FK_MOST_PARTS_PER_FRAME);
}

/* Returns: the thread blocks of a part, for frames that have these @lengths */
static guint choose_length (const guint *lengths, guint count)
{
  gint64 total = 0, most = 1;

  for (guint i = 0; i < count; i++) {
    total += lengths[i];
    most = MAX (most, lengths[i]);
  }
  if ((most * count - total) * FK_GPU_LEAST_BUSY_PER_IDLE <= total)
    return (guint) most;
  /* Each frame's last part may be a short one. */
  return (guint) fk_ceil_div (MAX (total, 1), (gint64) count * (FK_MOST_PARTS_PER_FRAME - 1));
}

FkListGrid fk_list_grid_add (const FkPass *pass, const FkRun *runs, guint count)
{
  gsize bytes = fk_pass_count_slot_bytes (pass);
  g_autofree guint8 *all = g_malloc (count * bytes);
  g_autofree guint *lengths = g_new (guint, count);
  FkArguments arguments = { 0 };

  for (guint i = 0; i < count; i++) {
    fk_run_fill_slots (&runs[i], pass, &arguments);
    memcpy (all + i * bytes, &arguments, bytes);
    lengths[i] = fk_pass_find_grid (pass, runs[i].kernel->binding->record)
                     ->thread_blocks[arguments.aligned != 0];
  }

  FkListGrid grid = { .part_blocks = choose_length (lengths, count) };
  for (guint i = 0; i < count; i++)
    grid.n_parts += (guint) fk_ceil_div (lengths[i], grid.part_blocks);
  guint8 *next = fk_records_add_passing (
      &runs->kernel->executor->records, grid.n_parts * bytes, &grid.arguments);
  for (guint i = 0; i < count; i++) {
    for (guint32 first = 0; first < lengths[i]; first += grid.part_blocks, next += bytes) {
      memcpy (next, all + i * bytes, bytes);
      memcpy (next + offsetof (FkArguments, part), &first, sizeof first);
    }
  }
  return grid;
}
