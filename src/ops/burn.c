/* The op burn, which blends the images that come with a frame on a canvas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "format/orientation.h"
#include "ops/listener.h"
#include "ops/outcome.h"
#include "ops/picking.h"
#include "ops/table.h"
#include "stage/canvas.h"
#include "stage/channels.h"

/* Frames with more overlays than this are always painted anew. */
#define MAX_REMEMBERED 32

typedef struct {
  guint64 serial;
  gint64 x, y, width, height;
} Identity;

typedef struct {
  FkListener listener;
  FkPicking picking;
  FkCanvas *canvas;
  Identity shown[MAX_REMEMBERED];
  guint n_shown;
} Burning;

/* Notes the @overlays. Returns: whether the canvas already shows them */
static gboolean remember (Burning *self, const FkOverlay *overlays, guint count)
{
  gboolean is_same = count == self->n_shown && count <= MAX_REMEMBERED;

  for (guint i = 0; i < MIN (count, MAX_REMEMBERED); i++) {
    const FkOverlay *overlay = &overlays[i];
    const Identity identity = { overlay->serial, overlay->x, overlay->y, overlay->width,
      overlay->height };
    is_same &= identity.serial != 0 && memcmp (&identity, &self->shown[i], sizeof identity) == 0;
    self->shown[i] = identity;
  }
  self->n_shown = count;
  return is_same;
}

/* Fills @box with the part of the canvas that @overlay covers. Returns: whether there is one */
static gboolean locate (const Burning *self, const FkOverlay *overlay, FkRect *box)
{
  const FkRegion region = { overlay->x, overlay->y, overlay->width, overlay->height };
  return overlay->pixels && fk_picking_clip (&self->picking, &region, box);
}

/* In a picture that was turned upright, a row of the canvas may be a column of the overlay. */
static void paint (const Burning *self, const FkOverlay *overlay, const FkRect *box)
{
  gssize stride = (gssize) (overlay->stride_bytes ?: overlay->width * sizeof (guint32));
  double m[9];

  fk_orientation_get_matrix (self->picking.obeyed, self->picking.size, m);
  gssize step = (gssize) m[0] * (gssize) sizeof (guint32) + (gssize) m[3] * stride;
  for (guint y = box->y; y < box->y + box->height; y++) {
    double at[] = { box->x + 0.5, y + 0.5 };
    fk_matrix_map_point (m, at);
    gssize start = ((gssize) at[0] - overlay->x) * (gssize) sizeof (guint32) +
        ((gssize) at[1] - overlay->y) * stride;
    fk_canvas_blend (
        self->canvas, box->x, y, box->width, (const guint8 *) overlay->pixels + start, step);
  }
}

static void set_overlays (FkListener *listener, const FkOverlay *overlays, guint count)
{
  Burning *self = (Burning *) listener;
  FkRect bounds = { 0 }, box;

  if (remember (self, overlays, count))
    return;
  for (guint i = 0; i < count; i++)
    if (locate (self, &overlays[i], &box))
      bounds = fk_rect_join (bounds, box);
  fk_canvas_clear (self->canvas, bounds);
  for (guint i = 0; i < count; i++)
    if (locate (self, &overlays[i], &box))
      paint (self, &overlays[i], &box);
}

static gboolean check_burn (const FkCall *call, FkTraits *traits, GError **error)
{
  traits->burns_overlays = TRUE;
  return TRUE;
}

static FkStage *apply_burn (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  if (!fk_context_check_unmoved (context, source, "overlays", error))
    return NULL;
  if (source->picture.items > 1) {
    return fk_refuse (error,
        "overlays belong to one frame, and the input is a batch of %d; send single frames",
        source->picture.items);
  }
  source = fk_context_choose_space (context, source);
  if (source->picture.space != FK_SPACE_YUV)
    source = fk_stage_to_gray_or_colour (source);

  Burning *self =
      fk_context_add_listener (context, sizeof *self, (FkListener){ .set_overlays = set_overlays });
  self->picking = fk_picking_of_input (context->input);
  self->picking.obeyed = source->picture.mapping.obeyed;
  self->canvas = fk_canvas_new (source, NULL);
  return fk_stage_show_canvas (source, self->canvas);
}

const FkOp fk_burn_ops[] = {
  { { "burn", "Blend the overlays that come with the frame, such as text and subtitles", "burn" },
      NULL, check_burn, apply_burn,
      .effects = FK_EFFECT_KEEPS | FK_EFFECT_PATCHES | FK_EFFECT_STABLE },
  { { NULL } },
};
