/* Cuts the opaque layers out of those below them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "compose/visible.h"

#include "format/access.h"

static gboolean is_empty (const FkArea *area)
{
  return area->start[0] >= area->end[0] || area->start[1] >= area->end[1];
}

static FkArea intersect (const FkArea *a, const FkArea *b)
{
  return (FkArea){ { MAX (a->start[0], b->start[0]), MAX (a->start[1], b->start[1]) },
    { MIN (a->end[0], b->end[0]), MIN (a->end[1], b->end[1]) } };
}

static gboolean overlap (const FkArea *a, const FkArea *b)
{
  const FkArea common = intersect (a, b);
  return !is_empty (&common);
}

/* A piece that @cover touches makes way for the strips of it on each side of that. */
static void cut_out (GArray *pieces, const FkArea *cover)
{
  for (guint i = pieces->len; i-- > 0;) {
    FkArea rest = g_array_index (pieces, FkArea, i);
    if (!overlap (&rest, cover))
      continue;
    g_array_remove_index_fast (pieces, i);
    for (guint axis = 2; axis-- > 0;) {
      FkArea sides[] = { rest, rest };
      sides[0].end[axis] = rest.start[axis] = MAX (rest.start[axis], cover->start[axis]);
      sides[1].start[axis] = rest.end[axis] = MIN (rest.end[axis], cover->end[axis]);
      for (guint k = 0; k < 2; k++)
        if (!is_empty (&sides[k]))
          g_array_append_val (pieces, sides[k]);
    }
  }
}

static FkArea enclose (const GArray *pieces, const FkFormat *format)
{
  FkArea box = { { G_MAXINT32, G_MAXINT32 } };

  for (guint i = 0; i < pieces->len; i++) {
    const FkArea *piece = &g_array_index (pieces, FkArea, i);
    for (FkAxis axis = 0; axis < 2; axis++) {
      gint64 block = fk_format_get_block (format, axis);
      box.start[axis] = MIN (box.start[axis], piece->start[axis] / block * block);
      box.end[axis] = MAX (box.end[axis], (piece->end[axis] + block - 1) / block * block);
    }
  }
  return box;
}

guint fk_find_visible (FkVisible *layers, guint count, const FkShape *canvas)
{
  const FkArea all = { .end = { canvas->width, canvas->height } };
  g_autoptr (GArray) pieces = g_array_new (FALSE, FALSE, sizeof (FkArea));
  guint last_turn = 0;

  for (FkVisible *layer = layers; layer < layers + count; layer++) {
    const FkArea inside = intersect (&layer->whole, &all);
    g_array_append_vals (g_array_set_size (pieces, 0), &inside, !is_empty (&inside));
    for (const FkVisible *above = layer + 1; above < layers + count; above++)
      if (above->is_opaque)
        cut_out (pieces, &above->whole);

    const FkArea box = enclose (pieces, canvas->format);
    layer->part = intersect (&box, &inside);
    layer->turn = pieces->len > 0;
    for (const FkVisible *below = layers; below < layer; below++)
      if (overlap (&below->part, &layer->part))
        layer->turn = MAX (layer->turn, below->turn + 1);
    last_turn = MAX (last_turn, layer->turn);
  }
  return last_turn;
}

FkFrame fk_frame_at_area (const FkFrame *frame, const FkShape *shape, const FkArea *area)
{
  FkPlaneSize planes[FK_MAX_PLANES];
  FkFrame moved = *frame;

  for (guint p = fk_shape_get_planes (shape, planes); p-- > 0;) {
    const FkPlaneLayout *layout = &shape->format->planes[p];
    gsize step_y = planes[p].rows < shape->height ? shape->format->chroma_step_y : 1;
    moved.stride_bytes[p] = frame->stride_bytes[p] ?: planes[p].row_bytes;
    moved.data[p] = (guint8 *) frame->data[p] +
        (gsize) area->start[FK_AXIS_Y] / step_y * moved.stride_bytes[p] +
        (gsize) area->start[FK_AXIS_X] / layout->group_pixels * layout->group_bytes;
  }
  return moved;
}
