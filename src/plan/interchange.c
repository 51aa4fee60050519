/* Compares all that a general plan has besides its code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/interchange.h"

#include <string.h>

#include "ir/sized-grid.h"
#include "plan/general.h"

static gboolean have_same_buffer (const FkPlan *a, const FkPlan *b, guint index)
{
  const FkBuffer *x = fk_plan_get_buffer (a, index), *y = fk_plan_get_buffer (b, index);

  return x->role == y->role && x->n_planes == y->n_planes && x->alternates == y->alternates &&
      (x->content && y->content ? g_bytes_equal (x->content, y->content)
                                : x->content == y->content) &&
      (!x->feed || x->feed->number == y->feed->number) &&
      memcmp (a->general->planes[index], b->general->planes[index], sizeof *a->general->planes) ==
      0;
}

static gboolean have_same_phase (const FkPlan *a, const FkPass *x, const FkPlan *b, const FkPass *y)
{
  const FkGeneralPass *first = g_hash_table_lookup (a->general->passes, x);
  const FkGeneralPass *second = g_hash_table_lookup (b->general->passes, y);

  for (guint s = 0; s < x->n_slots; s++)
    if (x->slots[s].buffer != y->slots[s].buffer || x->slots[s].plane != y->slots[s].plane)
      return FALSE;
  if (!first || !second)
    return first == second;
  return memcmp (first->extents, second->extents, sizeof first->extents) == 0 &&
      memcmp (&first->items, &second->items, sizeof first->items) == 0;
}

gboolean fk_plans_are_interchangeable (const FkPlan *a, const FkPlan *b)
{
  gboolean are_same = a->buffers->len == b->buffers->len &&
      a->n_setup_passes == b->n_setup_passes &&
      fk_record_equal (a->general->record, b->general->record);

  for (guint i = 0; are_same && i < a->buffers->len; i++)
    are_same = have_same_buffer (a, b, i);
  for (guint i = 0; are_same && i < a->passes->len; i++) {
    const FkPass *x = a->passes->pdata[i], *y = b->passes->pdata[i];
    are_same = have_same_phase (a, x, b, y);
    for (guint p = 0; are_same && x->tiling && p < x->tiling->n_phases; p++)
      are_same = have_same_phase (a, x->tiling->passes[p], b, y->tiling->passes[p]);
  }
  return are_same;
}
