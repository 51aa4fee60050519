/* Ops that turn one channel into colours: colormap and palette.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops/colormaps.h"
#include "ops/loaded.h"
#include "ops/numbers.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/light.h"

/* The colours are meant for an ordinary display, whatever the numbers stood for. */
static void describe_colours (FkPicture *picture, guint channels, double white)
{
  fk_picture_set_channels (picture, channels);
  fk_picture_set_white (picture, white);
  memcpy (picture->colours, "rgba", sizeof picture->colours);
  picture->made_alpha |= channels == 4;
  if (!fk_colorimetry_is_ordinary (fk_picture_get_tags (picture))) {
    fk_picture_retag (
        picture, (FkColorimetry){ 0, FK_MATRIX_BT709, FK_TRANSFER_BT709, FK_PRIMARIES_BT709 });
  }
}

static gpointer load_colormap (const FkCall *call, GError **error)
{
  gsize length;
  g_autofree guint8 *bytes = g_base64_decode (fk_colormaps[call->args[0].integer], &length);
  guint8 *colours = g_malloc0_n (FK_COLORMAP_COLOURS, 4);

  for (gsize i = 0; i < length; i++)
    colours[i / 3 * 4 + i % 3] = bytes[i];
  return fk_loaded_new (colours, FK_COLORMAP_COLOURS * 4);
}

static void lower_colormap (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkBuilder *b = lowering->b;
  double white = map->stage.picture.white;
  FkValue index = fk_ir_to_unsigned (b, fk_ir_scale (b, pixel->v[0], 255 / white), 8);
  FkPixel colour = fk_loaded_read_bytes (lowering, map->data, index);

  for (guint c = 0; c < 3; c++)
    pixel->v[c] = fk_ir_scale (b, colour.v[c], white / 255);
}

static FkStage *apply_colormap (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  source = fk_stage_to_gray (fk_stage_to_gray_or_colour (source));
  FkStage *stage = fk_stage_recolour (source, lower_colormap, call->data, 10);
  describe_colours (&stage->picture, 3, stage->picture.white);
  return stage;
}

/* Returns: number @c of colour @index, or NULL if it has no such one */
static const FkNode *get_number (const FkArg *colours, guint index, guint c)
{
  guint width = colours->leaves->len / MAX (colours->rows, 1);
  return c < width ? colours->leaves->pdata[index * width + c] : NULL;
}

static gboolean check_palette (const FkCall *call, FkTraits *traits, GError **error)
{
  if (get_number (&call->args[0], 0, 2) && !get_number (&call->args[0], 0, 4))
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "a colour has 3 or 4 numbers; write a list such as ((0,0,0),(255,128,0))");
}

/* The table has four floats for each colour, with zeros for the live ones. */
static gpointer load_palette (const FkCall *call, GError **error)
{
  const FkArg *colours = &call->args[0];
  gsize count = (gsize) MAX (colours->rows, 1) * 4;
  float *table = g_new0 (float, count);

  for (guint i = 0; i < count; i++) {
    const FkNode *node = get_number (colours, i / 4, i % 4);
    double number;
    if (node && fk_node_evaluate (node, &number, NULL))
      table[i] = (float) number;
  }
  return fk_loaded_new (table, count * sizeof *table);
}

typedef struct {
  const FkLoaded *table;
  const FkScalar *numbers;
  guint count;
} Palette;

static void lower_palette (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Palette *self = map->data;
  FkBuilder *b = lowering->b;
  guint channels = map->stage.picture.channels;
  FkValue index = fk_ir_iclamp (b, fk_ir_to_int (b, pixel->v[0]), 0, (gint32) self->count - 1);

  for (guint c = 0; c < channels; c++) {
    pixel->v[c] =
        fk_loaded_read_float (lowering, self->table, fk_ir_affine (b, index, 4, (gint32) c));
    for (guint i = 0; i < self->count; i++) {
      const FkScalar *number = &self->numbers[i * channels + c];
      if (number->lower) {
        pixel->v[c] = fk_ir_select (b, fk_ir_ieq (b, index, fk_ir_int (b, (gint32) i)),
            fk_scalar_lower (lowering, number), pixel->v[c]);
      }
    }
  }
}

static FkStage *apply_palette (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *colours = &call->args[0];
  Palette *self = fk_graph_alloc (context->graph, sizeof *self);

  if (source->picture.channels != 1) {
    return fk_refuse (error,
        "it needs one channel of indices, and the picture here has %u; put argmax, gray or "
        "swizzle:r before it",
        source->picture.channels);
  }
  *self = (Palette){ call->data, fk_arg_get_numbers (context, colours), MAX (colours->rows, 1) };
  FkStage *stage = fk_stage_recolour (
      source, lower_palette, self, 10 + (colours->is_live ? colours->leaves->len : 0));
  stage->picture.space = FK_SPACE_CHANNELS;
  describe_colours (&stage->picture, colours->leaves->len / self->count, 255);
  return stage;
}

const FkOp fk_palette_ops[] = {
  { { "colormap", "Show one channel, or the gray of colours, in false colours",
        "colormap:inferno" },
      FK_PARAMS ({ "name", FK_PARAM_CHOICE, .choices = fk_colormap_names }),
      .apply = apply_colormap, .load = load_colormap, .unload = fk_unload },
  { { "palette", "Give the colour whose index the one channel holds",
        "gray|div:85|palette:((20,20,60),(200,40,80),(250,180,40),(255,255,230))" },
      FK_PARAMS (
          { "colors", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST | FK_PARAM_COLOURS }),
      check_palette, apply_palette, .load = load_palette, .unload = fk_unload },
  { { NULL } },
};
