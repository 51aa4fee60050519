/* A file as the second operand of an arithmetic op.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/operand.h"

#include "ops/loaded.h"
#include "stage/channels.h"

typedef struct {
  const FkCall *call;
  FkImage image;
  guint channels; /* Those of the file that count. */
  double scale;
} Operand;

static FkPixel read_operand (FkLowering *lowering, const Operand *self, FkPoint point)
{
  FkPixel pixel = { 0 };

  if (!fk_image_is_numbers (&self->image)) {
    return fk_loaded_read_pixel (
        lowering, self->call->data, &self->image, point.at[FK_AXIS_X], point.at[FK_AXIS_Y]);
  }
  for (guint c = 0; c < self->image.channels; c++)
    pixel.v[c] = fk_ir_float (lowering->b, fk_image_get_sample (&self->image, c));
  return pixel;
}

static void lower_operand (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Operand *self = map->data;
  FkPixel stored = read_operand (lowering, self, point);
  gboolean serves_all = self->channels == 1;

  for (guint c = 0; c < (serves_all ? map->stage.picture.channels : self->channels); c++) {
    FkValue operand = fk_ir_scale (lowering->b, stored.v[serves_all ? 0 : c], self->scale);
    pixel->v[c] = self->call->op->lower (lowering->b, pixel->v[c], operand);
  }
}

/* A PNG is read as a frame would be. After read:ushort,bits=12, one of 16 bits holds 12-bit codes
 * too. */
static double get_scale (const FkImage *image, double white)
{
  for (guint bits = 9; image->white == G_MAXUINT16 && bits < 16; bits++)
    if (white == (1 << bits) - 1)
      return 1;
  return image->white ? white / image->white : 1;
}

FkStage *fk_apply_file_operand (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Operand *self = fk_graph_alloc (context->graph, sizeof *self);
  FkLoaded *loaded = call->data;
  const FkImage *image = &self->image;
  guint width = (guint) source->picture.size[0], height = (guint) source->picture.size[1];

  if (fk_image_is_numbers (&loaded->header))
    width = height = 1;
  self->call = call;
  self->image = fk_image_view_as (&loaded->header, width, height);
  if (image->width != width || image->height != height) {
    return fk_refuse (error,
        "\"%s\" is %ux%u, but the picture here is %ux%u; give a file of that size, or resize first",
        call->args[0].path, image->width, image->height, width, height);
  }
  if (!fk_loaded_finish (loaded, error))
    return NULL;
  self->image = fk_image_view_as (loaded->image, width, height);

  gboolean drops_alpha = image->white &&
      (image->channels == 2 || (image->channels == 4 && source->picture.channels < 4));
  self->channels = image->channels - drops_alpha;
  self->scale = get_scale (image, source->picture.white);
  if (source->picture.space == FK_SPACE_MOSAIC && self->channels > 1)
    source = fk_stage_to_colour (source);
  source = fk_stage_to_channels (source);

  guint channels = source->picture.channels;
  if (self->channels != 1 && self->channels != channels && (self->channels != 3 || channels != 4)) {
    return fk_refuse (error,
        "\"%s\" has %u channels, but the picture here has %u; give a file with one or as many, "
        "or put cvt:float%u before the op",
        call->args[0].path, self->channels, channels, self->channels);
  }
  return fk_stage_recolour (source, lower_operand, self, (call->op->cost + 5) * channels);
}
