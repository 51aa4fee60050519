/* Where a plan's own buffers lie in memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/placement.h"

#define ROW_ALIGNMENT 64
#define PLANE_ALIGNMENT 256

static gsize round_up (gsize bytes, gsize multiple)
{
  return (bytes + multiple - 1) / multiple * multiple;
}

gsize fk_buffer_find_plane (const FkBuffer *buffer, guint plane, gsize *stride_bytes)
{
  gsize offset = 0;
  for (guint p = 0; p <= plane && p < buffer->n_planes; p++) {
    *stride_bytes = round_up (buffer->planes[p].row_bytes, ROW_ALIGNMENT);
    gsize rows = buffer->held_rows[p] ?: buffer->planes[p].rows;
    offset += p < plane ? round_up (*stride_bytes * rows, PLANE_ALIGNMENT) : 0;
  }
  return offset;
}

gsize fk_buffer_lay_out (const FkBuffer *buffer, gpointer base, FkFrame *frame)
{
  gsize unused;
  for (guint p = 0; frame && p < buffer->n_planes; p++)
    frame->data[p] = (guint8 *) base + fk_buffer_find_plane (buffer, p, &frame->stride_bytes[p]);
  return fk_buffer_find_plane (buffer, buffer->n_planes, &unused);
}

/* Returns: for each buffer, the last pass that uses it, or takes turns with one that does */
static guint *find_last_passes (const FkPlan *plan)
{
  guint *last = g_new0 (guint, plan->buffers->len);
  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    for (guint s = 0; s < pass->n_slots; s++)
      last[pass->slots[s].buffer] = i + pass->n_later_passes;
  }
  return last;
}

/* A buffer takes over a block that no later pass needs, so a long chain needs few. */
guint fk_plan_share_scratch (const FkPlan *plan, guint *homes, gsize *block_bytes)
{
  guint n_buffers = plan->buffers->len, n_blocks = 0;
  g_autofree guint *last_passes = find_last_passes (plan);
  g_autofree guint *needed_until = g_new0 (guint, n_buffers);

  for (guint b = 0; b < n_buffers; b++) {
    homes[b] = G_MAXUINT;
    block_bytes[b] = 0;
  }
  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    for (guint s = 0; s < pass->n_slots; s++) {
      guint b = pass->slots[s].buffer, block = 0;
      const FkBuffer *buffer = fk_plan_get_buffer (plan, b);
      if (buffer->role != FK_BUFFER_SCRATCH || homes[b] != G_MAXUINT)
        continue;
      while (block < n_blocks && needed_until[block] >= i)
        block++;
      block_bytes[block] = MAX (block_bytes[block], fk_buffer_lay_out (buffer, NULL, NULL));
      needed_until[block] = last_passes[b];
      homes[b] = block;
      n_blocks = MAX (n_blocks, block + 1);
    }
  }
  return n_blocks;
}
