/* Makes and frees seats, and follows positions through what they have painted.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "compose/seat.h"

#include "format/matrix.h"
#include "plan/geometry.h"
#include "runtime/kernel-private.h"
#include "stage/mapping.h"

FkSeat *fk_seat_new (guint64 id, FkChain *chain)
{
  return g_memdup2 (&(FkSeat){ id, fk_chain_ref (chain) }, sizeof (FkSeat));
}

FkSeat *fk_seat_take (GPtrArray *seats, const FkLayer *layer)
{
  for (guint i = 0; i < seats->len; i++) {
    const FkSeat *seat = seats->pdata[i];
    if (seat->id == layer->id && seat->chain->branches == layer->chain->branches)
      return g_ptr_array_steal_index (seats, i);
  }
  return fk_seat_new (layer->id, layer->chain);
}

static void clear_painter (gpointer data)
{
  FkPainter *painter = data;

  fk_program_free (painter->program);
  g_free (painter->text);
}

void fk_seat_drop_painter (FkSeat *seat, FkPaint paint)
{
  if (seat->painters[paint])
    g_rc_box_release_full (g_steal_pointer (&seat->painters[paint]), clear_painter);
}

void fk_seat_free (FkSeat *seat)
{
  if (!seat)
    return;
  fk_kernel_free (seat->kernel);
  for (FkPaint paint = 0; paint < FK_N_PAINTS; paint++)
    fk_seat_drop_painter (seat, paint);
  fk_chain_unref (seat->chain);
  g_free (seat);
}

/* Returns: the part that @seat has painted. A blend has that as its second input. */
static const FkPicture *get_part (const FkSeat *seat)
{
  const FkApplied *applied = seat->kernel->applied->with_live_values ?: seat->kernel->applied;

  return applied->chain->is_over ? &applied->context.mix.stages[1]->picture
                                 : &applied->outputs[0].picture;
}

gboolean fk_seat_map_region (const FkSeat *seat, const FkRegion *region, FkRect *box)
{
  if (!fk_picture_follow_region (get_part (seat), &seat->shape, region, box))
    return FALSE;
  box->x += seat->corner[FK_AXIS_X];
  box->y += seat->corner[FK_AXIS_Y];
  return TRUE;
}

FkPointMap *fk_seat_copy_point_map (const FkSeat *seat)
{
  const double to_part[9] = { 1, 0, -(double) seat->corner[FK_AXIS_X], 0, 1,
    -(double) seat->corner[FK_AXIS_Y], 0, 0, 1 };
  FkPicture canvas = *get_part (seat);
  fk_matrix_multiply (canvas.mapping.to_source, to_part, canvas.mapping.to_source);
  return fk_picture_copy_point_map (&canvas);
}
