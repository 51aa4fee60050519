/* Turns the format table's bit fields into loads and stores of whole words.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/access.h"

#include <stdlib.h>

#include "ir/integers.h"

guint fk_format_get_step (const FkFormat *format, guint component, FkAxis axis)
{
  if (format->model != FK_MODEL_YUV || component == 0 || component == 3)
    return 1;
  return axis == FK_AXIS_X ? format->chroma_step_x : format->chroma_step_y;
}

guint fk_format_get_block (const FkFormat *format, FkAxis axis)
{
  guint block = fk_format_get_step (format, 1, axis);
  for (guint p = 0; axis == FK_AXIS_X && p < format->n_planes; p++)
    block = fk_lcm (block, format->planes[p].group_pixels);
  return block;
}

double fk_format_get_pixel_bytes (const FkFormat *format)
{
  return (double) format->planes[0].group_bytes / format->planes[0].group_pixels;
}

static guint count_group_samples (const FkFormat *format, guint component)
{
  return format->planes[format->components[component].plane].group_pixels /
      fk_format_get_step (format, component, FK_AXIS_X);
}

/* Words count from the group's lowest bits. */
static FkValue locate_word (FkBuilder *b, const FkPlaneLayout *layout, FkValue group, guint word)
{
  gint32 offset = (gint32) word * layout->word_bytes;
  return fk_ir_affine (b, group, layout->group_bytes,
      layout->big_endian ? layout->group_bytes - layout->word_bytes - offset : offset);
}

static FkValue order_bytes (FkBuilder *b, const FkPlaneLayout *layout, FkValue word)
{
  if (!layout->big_endian)
    return word;
  FkValue swapped = fk_ir_int (b, 0);
  for (guint i = 0; i < layout->word_bytes; i++) {
    FkValue byte = fk_ir_field (b, word, 8 * (layout->word_bytes - 1 - i), 8);
    swapped = fk_ir_deposit (b, swapped, byte, 8 * i);
  }
  return swapped;
}

static FkValue load_sample (FkBuilder *b, const FkFrameSlots *frame, const FkComponent *component,
    FkValue group, guint sample, FkValue row, gboolean may_be_absent)
{
  const FkPlaneLayout *layout = &frame->shape->format->planes[component->plane];
  FkValue last_word = fk_ir_affine (b, frame->row_bytes[component->plane], 1, -layout->word_bytes);
  guint word_bits = 8u * layout->word_bytes;
  FkValue code = fk_ir_int (b, 0);

  for (guint done = 0; done < component->depth;) {
    guint bit = component->bit[sample] + done;
    guint bits = MIN (component->depth - done, word_bits - bit % word_bits);
    /* A row can end inside a group, before the words of the samples that are not chosen. */
    FkValue column = locate_word (b, layout, group, bit / word_bits);
    if (may_be_absent)
      column = fk_ir_imin (b, column, last_word);
    FkValue word = fk_ir_load (b, frame->slots[component->plane], row, column, layout->word_bytes);
    FkValue part = fk_ir_field (b, order_bytes (b, layout, word), bit % word_bits, bits);
    code = fk_ir_deposit (b, code, part, done);
    done += bits;
  }
  return code;
}

FkValue fk_format_load (
    FkBuilder *b, const FkFrameSlots *frame, guint component, FkValue x, FkValue y)
{
  const FkFormat *format = frame->shape->format;
  gint32 n_samples = (gint32) count_group_samples (format, component);
  FkValue group = fk_ir_floor_div (b, x, n_samples), sample = fk_ir_floor_mod (b, x, n_samples);
  FkValue code = 0;
  gint32 known;

  if (fk_ir_get_int (b, sample, &known))
    return load_sample (b, frame, &format->components[component], group, (guint) known, y, FALSE);
  for (gint32 k = 0; k < n_samples; k++) {
    FkValue candidate =
        load_sample (b, frame, &format->components[component], group, (guint) k, y, k > 0);
    code = k == 0 ? candidate
                  : fk_ir_select (b, fk_ir_ieq (b, sample, fk_ir_int (b, k)), candidate, code);
  }
  return code;
}

typedef struct {
  guint bit, depth;
  FkValue code;
} Field;

typedef struct {
  FkBuilder *b;
  const FkFrameSlots *frame;
  FkCodeFunc *get_code;
  gpointer data;
} Store;

static int compare_fields (const void *x, const void *y)
{
  return (int) ((const Field *) x)->bit - (int) ((const Field *) y)->bit;
}

static gboolean may_overhang (const Store *store, FkAxis axis)
{
  return !store->frame->has_whole_blocks &&
      fk_format_get_block (store->frame->shape->format, axis) > 1;
}

static FkValue confine (const Store *store, FkValue position, guint component, FkAxis axis)
{
  FkBuilder *b = store->b;
  guint step = fk_format_get_step (store->frame->shape->format, component, axis);
  FkValue last =
      fk_ir_floor_div (b, fk_ir_affine (b, store->frame->size[axis], 1, -1), (gint32) step);
  return may_overhang (store, axis) ? fk_ir_imin (b, position, last) : position;
}

static FkValue is_before (const Store *store, FkAxis axis, FkValue position, FkValue end)
{
  return may_overhang (store, axis) ? fk_ir_ilt (store->b, position, end)
                                    : fk_ir_bool (store->b, TRUE);
}

/* Samples past the picture's edge repeat its last. Returns: how many fields there are */
static guint list_fields (
    const Store *store, guint plane, FkValue group, FkValue row, Field *fields)
{
  const FkFormat *format = store->frame->shape->format;
  FkBuilder *b = store->b;
  guint count = 0;

  for (guint c = 0; c < G_N_ELEMENTS (format->components); c++) {
    const FkComponent *component = &format->components[c];
    if (component->depth == 0 || component->plane != plane)
      continue;
    guint n_samples = count_group_samples (format, c);
    FkValue y = confine (store, row, c, FK_AXIS_Y);
    for (guint k = 0; k < n_samples; k++) {
      FkValue x =
          confine (store, fk_ir_affine (b, group, (gint32) n_samples, (gint32) k), c, FK_AXIS_X);
      FkValue code = c == 3 && !format->has_alpha ? fk_ir_int (b, (1 << component->depth) - 1)
                                                  : store->get_code (c, x, y, store->data);
      fields[count++] = (Field){ component->bit[k], component->depth, code };
    }
  }
  qsort (fields, count, sizeof *fields, compare_fields);
  return count;
}

static void store_group (const Store *store, guint plane, FkValue group, FkValue row)
{
  const FkPlaneLayout *layout = &store->frame->shape->format->planes[plane];
  FkBuilder *b = store->b;
  Field fields[4 * FK_MAX_GROUP_SAMPLES];
  guint n_fields = list_fields (store, plane, group, row, fields);
  guint word_bits = 8u * layout->word_bytes;

  g_assert (word_bits > 0);
  for (guint low = 0; low < 8u * layout->group_bytes; low += word_bits) {
    FkValue word = fk_ir_int (b, 0);
    for (const Field *field = fields; field < fields + n_fields; field++) {
      guint from = MAX (field->bit, low), to = MIN (field->bit + field->depth, low + word_bits);
      if (from < to) {
        FkValue part = fk_ir_field (b, field->code, from - field->bit, to - from);
        word = fk_ir_deposit (b, word, part, from - low);
      }
    }
    FkValue column = locate_word (b, layout, group, low / word_bits);
    FkValue is_in_row = is_before (store, FK_AXIS_X, column, store->frame->row_bytes[plane]);
    FkValue is_in_plane = is_before (store, FK_AXIS_Y, row, store->frame->rows[plane]);
    FkValue is_inside = fk_ir_both (b, is_in_row, is_in_plane);
    fk_ir_store (b, store->frame->slots[plane], row, column, layout->word_bytes, is_inside,
        order_bytes (b, layout, word));
  }
}

void fk_format_store (FkBuilder *b, const FkFrameSlots *frame, FkValue x, FkValue y,
    FkCodeFunc *get_code, gpointer data)
{
  const FkFormat *format = frame->shape->format;
  const Store store = { b, frame, get_code, data };

  for (guint p = 0; p < format->n_planes; p++) {
    guint component = 0;
    while (format->components[component].plane != p)
      component++;
    gint32 groups =
        (gint32) fk_format_get_block (format, FK_AXIS_X) / format->planes[p].group_pixels;
    guint step = fk_format_get_step (format, component, FK_AXIS_Y);
    g_assert (step > 0);
    gint32 rows = (gint32) (fk_format_get_block (format, FK_AXIS_Y) / step);
    for (gint32 j = 0; j < rows; j++) {
      FkValue row = fk_ir_affine (b, y, rows, j);
      for (gint32 i = 0; i < groups; i++)
        store_group (&store, p, fk_ir_affine (b, x, groups, i), row);
    }
  }
}
