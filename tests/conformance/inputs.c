/* Shapes and input frames from the words that cases describe them by.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "check.h"
#include "format/colour.h"
#include "reference/reference.h"

/* Returns: how many numbers @text holds, each after one character that parts it from the last */
static guint parse_numbers (const char *text, guint *const numbers[])
{
  guint n = 0;

  for (char *end; numbers[n] && *text; text = *end ? end + 1 : end)
    *numbers[n++] = (guint) g_ascii_strtoull (text, &end, 10);
  return n;
}

static void parse_word (const char *word, FkShape *shape)
{
  static const struct {
    const char *word;
    FkShape shape;
  } tags[] = {
    { "chw", { .layout = FK_LAYOUT_CHW, .items = 1 } },
    { "hwc", { .layout = FK_LAYOUT_HWC, .items = 1 } },
    { "bt601", { .colorimetry.matrix = FK_MATRIX_BT601 } },
    { "bt709", { .colorimetry.matrix = FK_MATRIX_BT709 } },
    { "bt2020", { .colorimetry.matrix = FK_MATRIX_BT2020 } },
    { "fcc", { .colorimetry.matrix = FK_MATRIX_FCC } },
    { "smpte240m", { .colorimetry.matrix = FK_MATRIX_SMPTE240M } },
    { "full", { .colorimetry.range = FK_RANGE_FULL } },
    { "limited", { .colorimetry.range = FK_RANGE_LIMITED } },
    { "pq", { .colorimetry.transfer = FK_TRANSFER_PQ } },
    { "jpeg", { .chroma_site = FK_CHROMA_SITE_JPEG } },
    { "mpeg2", { .chroma_site = FK_CHROMA_SITE_H_COSITED } },
    { "top", { .chroma_site = FK_CHROMA_SITE_V_COSITED } },
    { "cosited", { .chroma_site = FK_CHROMA_SITE_H_COSITED | FK_CHROMA_SITE_V_COSITED } },
    { "interlaced", { .interlaced = TRUE } },
    { "bottom-first", { .interlaced = TRUE, .bottom_first = TRUE } },
    { "one-field", { .interlaced = TRUE, .one_field = TRUE } },
    { "placed", { .has_geometry = TRUE } },
    { "hazy", { 0 } },
    { "mild", { 0 } },
    { "smooth", { 0 } },
    { "", { 0 } },
  };
  FkRect *window = &shape->window;

  for (guint i = 0; i < G_N_ELEMENTS (tags); i++) {
    if (g_str_equal (word, tags[i].word)) {
      const FkShape *tag = &tags[i].shape;

      shape->layout |= tag->layout;
      shape->items |= tag->items;
      shape->colorimetry.matrix |= tag->colorimetry.matrix;
      shape->colorimetry.range |= tag->colorimetry.range;
      shape->colorimetry.transfer |= tag->colorimetry.transfer;
      shape->chroma_site |= tag->chroma_site;
      shape->interlaced |= tag->interlaced;
      shape->bottom_first |= tag->bottom_first;
      shape->one_field |= tag->one_field;
      shape->has_geometry |= tag->has_geometry;
      return;
    }
  }

  if (g_ascii_isdigit (*word))
    parse_numbers (word, (guint *[]){ &shape->width, &shape->height, &shape->channels, NULL });
  else if (g_str_has_prefix (word, "par="))
    parse_numbers (word + 4, (guint *[]){ &shape->par_n, &shape->par_d, NULL });
  else if (g_str_has_prefix (word, "tags="))
    g_assert_true (fk_colorimetry_parse (word + 5, &shape->colorimetry));
  else if (g_str_has_prefix (word, "items="))
    parse_numbers (word + 6, (guint *[]){ &shape->items, NULL });
  else if (g_str_has_prefix (word, "window="))
    parse_numbers (
        word + 7, (guint *[]){ &window->x, &window->y, &window->width, &window->height, NULL });
  else if (fk_format_find (word))
    shape->format = fk_format_find (word);
  else if (!fk_type_find (word, &shape->type) && !fk_orientation_find (word, &shape->orientation))
    g_error ("\"%s\" says nothing about a shape", word);
}

FkShape parse_shape (const char *words)
{
  g_auto (GStrv) list = g_strsplit (words ? words : "", " ", -1);
  FkShape shape = { 0 };

  for (char **word = list; *word; word++)
    parse_word (*word, &shape);
  return shape;
}

/* Random bits would be mostly huge or tiny, so floats are drawn from around the range of video. */
static void fill_floats (Frame *frame, GRand *random)
{
  const FkShape *shape = &frame->shape;

  for (guint i = 0; i < shape->width * shape->height * shape->channels; i++) {
    guint pixel = i / shape->channels;
    guint8 *number =
        tensor_at (frame, i % shape->channels, pixel % shape->width, pixel / shape->width);
    float single = (float) g_rand_double_range (random, -20, 280);
    guint16 half = g_rand_int_range (random, 0, 0x5c80) | (i % 8 == 0 ? 0x8000 : 0);

    if (shape->type == FK_TYPE_FLOAT)
      memcpy (number, &single, sizeof single);
    else if (shape->type == FK_TYPE_BFLOAT)
      memcpy (number, (const guint8 *) &single + 2, 2);
    else
      memcpy (number, &half, sizeof half);
  }
}

static void fill_mildly (Frame *frame, GRand *random, gboolean is_smooth)
{
  const FkShape *shape = &frame->shape;

  for (guint c = 0; c < 3; c++) {
    guint step_x = format_get_step_x (shape->format, c);
    guint step_y = format_get_step_y (shape->format, c);

    for (guint y = 0; y * step_y < shape->height; y++) {
      for (guint x = 0; x * step_x < shape->width; x++) {
        double ramp =
            c == 1 ? (double) x * step_x / shape->width : (double) y * step_y / shape->height;
        double share = 0.4 + 0.2 * (is_smooth && c > 0 ? ramp : g_rand_double (random));

        frame_set_sample (
            frame, c, x, y, (guint) round (ldexp (share, shape->format->components[c].depth)));
      }
    }
  }
}

/* A colour that is divided by next to no alpha is beyond single precision. */
static void raise_alpha (Frame *frame)
{
  const FkShape *shape = &frame->shape;
  guint half = 1u << (shape->format->components[ALPHA].depth - 1);

  for (guint y = 0; y < shape->height; y++)
    for (guint x = 0; x < shape->width; x++)
      frame_set_sample (frame, ALPHA, x, y, frame_get_sample (frame, ALPHA, x, y) | half);
}

Frame *make_input (const char *words, Placement placement)
{
  FkShape shape = parse_shape (words);
  Frame *frame = frame_new (&shape, placement);
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (g_str_hash (words)));

  frame_randomise (frame, g_rand_int (random));
  if (shape.layout != FK_LAYOUT_VIDEO && shape.type >= FK_TYPE_HALF && shape.type != FK_TYPE_LONG)
    fill_floats (frame, random);
  else if (strstr (words, "mild") || strstr (words, "smooth"))
    fill_mildly (frame, random, strstr (words, "smooth") != NULL);
  if (strstr (words, "hazy") && shape.format && shape.format->has_alpha)
    raise_alpha (frame);
  return frame;
}
