/* The feed has the bounds, then any palette, then for each tile within the bounds where its pixels
 * start, or zero, and then those pixels. So the kernel needs none of the picture's sizes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/canvas.h"

#include <string.h>

#include "ir/integers.h"
#include "stage/channels.h"
#include "stage/feed.h"
#include "stage/light.h"
#include "stage/overlay.h"

/* A tile is as wide as the widest cell, whose pixels then share its lookup. */
#define TILE_WIDTH 16
#define TILE_HEIGHT 8

/* Both count tiles, and there is at least one. */
typedef struct {
  gint32 first[2], counts[2];
} Bounds;

struct FkCanvas {
  FkFeed *feed;
  const guint32 *palette;
  gint32 pixel_bytes, index_start;
  Bounds bounds;
  gboolean is_empty;
};

static gsize count_tile_bytes (const FkCanvas *canvas)
{
  return (gsize) canvas->pixel_bytes * TILE_WIDTH * TILE_HEIGHT;
}

/* A kernel may read a tile at zero, and then drops what it has read. */
static gsize count_head_bytes (const FkCanvas *canvas, gsize tiles)
{
  gsize bytes = (gsize) canvas->index_start + tiles * sizeof (guint32);
  return (bytes / count_tile_bytes (canvas) + 1) * count_tile_bytes (canvas);
}

FkCanvas *fk_canvas_new (const FkStage *stage, const guint32 *palette)
{
  FkCanvas *canvas = fk_graph_alloc (stage->graph, sizeof *canvas);
  const gint32 *size = stage->picture.size;
  gsize tiles = (gsize) (fk_ceil_div (size[0], TILE_WIDTH) * fk_ceil_div (size[1], TILE_HEIGHT));

  canvas->palette = palette;
  canvas->pixel_bytes = palette ? 1 : sizeof (guint32);
  canvas->index_start =
      (gint32) (sizeof (Bounds) + (palette ? FK_CANVAS_COLOURS * sizeof *palette : 0));
  canvas->feed = fk_feed_new (
      stage->graph, count_head_bytes (canvas, tiles) + tiles * count_tile_bytes (canvas));
  fk_canvas_clear (canvas, (FkRect){ 0 });
  return canvas;
}

FkRect fk_rect_join (FkRect bounds, FkRect box)
{
  if (bounds.width == 0)
    return box;
  guint x = MIN (bounds.x, box.x), y = MIN (bounds.y, box.y);
  return (FkRect){ x, y, MAX (bounds.x + bounds.width, box.x + box.width) - x,
    MAX (bounds.y + bounds.height, box.y + box.height) - y };
}

void fk_canvas_clear (FkCanvas *canvas, FkRect bounds)
{
  gboolean is_empty = bounds.width == 0 || bounds.height == 0;
  if (is_empty && canvas->is_empty)
    return;

  const FkRect r = is_empty ? (FkRect){ 0, 0, 1, 1 } : bounds;
  gint32 left = (gint32) r.x / TILE_WIDTH, top = (gint32) r.y / TILE_HEIGHT;
  canvas->is_empty = is_empty;
  canvas->bounds = (Bounds){ { left, top },
    { (gint32) fk_ceil_div (r.x + r.width, TILE_WIDTH) - left,
        (gint32) fk_ceil_div (r.y + r.height, TILE_HEIGHT) - top } };

  gsize tiles = (gsize) canvas->bounds.counts[0] * (gsize) canvas->bounds.counts[1];
  guint8 *head = fk_feed_rewrite (canvas->feed, count_head_bytes (canvas, tiles));
  memcpy (head, &canvas->bounds, sizeof (Bounds));
  if (canvas->palette)
    memcpy (head + sizeof (Bounds), canvas->palette, FK_CANVAS_COLOURS * sizeof *canvas->palette);
}

/* Returns: the address of a pixel, whose tile is added if it is new. It holds until the next call.
 */
static gpointer touch (FkCanvas *canvas, guint x, guint y)
{
  GByteArray *content = canvas->feed->content;
  const Bounds *bounds = &canvas->bounds;
  gsize tile = (y / TILE_HEIGHT - (guint) bounds->first[1]) * (gsize) bounds->counts[0] +
      (x / TILE_WIDTH - (guint) bounds->first[0]);
  guint32 *entry = (guint32 *) (gpointer) (content->data + canvas->index_start) + tile;
  guint32 start = *entry;

  if (start == 0) {
    start = *entry = content->len;
    g_byte_array_set_size (content, start + (guint) count_tile_bytes (canvas));
    memset (content->data + start, 0, count_tile_bytes (canvas));
  }
  gsize pixel = y % TILE_HEIGHT * TILE_WIDTH + x % TILE_WIDTH;
  return content->data + start + pixel * (gsize) canvas->pixel_bytes;
}

void fk_canvas_fill (FkCanvas *canvas, FkRect rectangle, guint8 index)
{
  guint right = rectangle.x + rectangle.width, bottom = rectangle.y + rectangle.height;

  for (guint y = rectangle.y, rows; y < bottom; y += rows) {
    rows = MIN (TILE_HEIGHT - y % TILE_HEIGHT, bottom - y);
    for (guint x = rectangle.x, columns; x < right; x += columns) {
      guint8 *pixels = touch (canvas, x, y);
      columns = MIN (TILE_WIDTH - x % TILE_WIDTH, right - x);
      for (gsize row = 0; row < rows; row++)
        memset (pixels + row * TILE_WIDTH, index, columns);
    }
  }
}

/* This is Porter and Duff's "over". @top is not transparent. */
static guint32 blend (guint32 bottom, guint32 top)
{
  guint32 over = (top >> 24) * 255, under = (bottom >> 24) * (255 - (top >> 24));
  if (under == 0)
    return top;

  guint32 total = over + under, result = (total + 127) / 255 << 24;
  for (guint shift = 0; shift < 24; shift += 8)
    result |= ((top >> shift & 255) * over + (bottom >> shift & 255) * under + total / 2) / total
        << shift;
  return result;
}

void fk_canvas_blend (
    FkCanvas *canvas, guint x, guint y, guint count, const guint8 *colours, gssize step_bytes)
{
  guint32 *row = NULL;

  for (guint i = 0; i < count; i++, x++) {
    guint32 colour;
    memcpy (&colour, colours + i * step_bytes, sizeof colour);
    if (x % TILE_WIDTH == 0)
      row = NULL;
    if (colour >> 24 == 0)
      continue;
    if (!row)
      row = touch (canvas, x - x % TILE_WIDTH, y);
    row[x % TILE_WIDTH] = blend (row[x % TILE_WIDTH], colour);
  }
}

static FkValue read_word (FkLowering *lowering, const FkCanvas *canvas, FkValue offset, gint32 most)
{
  return fk_ir_iclamp (lowering->b, fk_feed_read (lowering, canvas->feed, offset, 4), 0, most);
}

/* Luma halves its position first, as chroma has, so that the two share the lookup.
 * Returns: where the pixels of the tile of @at start, or zero */
static FkValue find_tile (FkLowering *lowering, const FkCanvas *canvas, const FkValue at[2])
{
  static const gint32 sides[] = { TILE_WIDTH, TILE_HEIGHT };
  FkBuilder *b = lowering->b;
  FkValue zero = fk_ir_int (b, 0), counts[2], tile[2], is_within[2];

  for (gsize axis = 0; axis < 2; axis++) {
    FkValue first = read_word (lowering, canvas,
        fk_ir_int (b, (gint32) (offsetof (Bounds, first) + 4 * axis)), FK_MAX_SIDE / sides[axis]);
    FkValue place = fk_ir_isub (
        b, fk_ir_floor_div (b, fk_ir_floor_div (b, at[axis], 2), sides[axis] / 2), first);
    counts[axis] = read_word (lowering, canvas,
        fk_ir_int (b, (gint32) (offsetof (Bounds, counts) + 4 * axis)), FK_MAX_SIDE / sides[axis]);
    tile[axis] = fk_ir_imax (b, fk_ir_imin (b, place, fk_ir_affine (b, counts[axis], 1, -1)), zero);
    is_within[axis] = fk_ir_ieq (b, tile[axis], place);
  }
  FkValue index = fk_ir_iadd (b, fk_ir_imul (b, tile[1], counts[0]), tile[0]);
  FkValue start = read_word (lowering, canvas, fk_ir_affine (b, index, 4, canvas->index_start),
      G_MAXINT32 - (gint32) count_tile_bytes (canvas));
  FkValue is_inside = fk_ir_both (b, is_within[0], is_within[1]);

  /* A CPU would gather the entries of its lanes one by one. */
  return fk_ir_merge (b, is_inside, start, zero);
}

static FkValue is_painted (FkLowering *lowering, gconstpointer data, const FkValue at[2])
{
  return fk_ir_ilt (lowering->b, fk_ir_int (lowering->b, 0), find_tile (lowering, data, at));
}

static FkPixel sample_canvas (
    FkLowering *lowering, gconstpointer data, const FkPicture *picture, const FkValue at[2])
{
  const FkCanvas *canvas = data;
  FkBuilder *b = lowering->b;
  FkValue row = fk_ir_affine (
      b, fk_ir_floor_mod (b, at[1], TILE_HEIGHT), TILE_WIDTH * canvas->pixel_bytes, 0);
  FkValue column = fk_ir_affine (b, fk_ir_floor_mod (b, at[0], TILE_WIDTH), canvas->pixel_bytes, 0);
  FkValue offset = fk_ir_iadd (b, fk_ir_iadd (b, find_tile (lowering, canvas, at), row), column);
  FkValue word = fk_feed_read (lowering, canvas->feed, offset, (guint) canvas->pixel_bytes);
  FkPixel pixel;

  if (canvas->palette)
    word = fk_feed_read (lowering, canvas->feed, fk_ir_affine (b, word, 4, sizeof (Bounds)), 4);
  word = fk_ir_select (b, is_painted (lowering, canvas, at), word, fk_ir_int (b, 0));
  for (guint c = 0; c < 4; c++) {
    FkValue byte = fk_ir_to_float (b, fk_ir_field (b, word, c == FK_ALPHA ? 24 : 16 - 8 * c, 8));
    pixel.v[c] = fk_ir_scale (b, byte, (c == FK_ALPHA ? 1 : picture->white) / 255);
  }
  fk_picture_adopt_srgb (b, picture, pixel.v);
  if (picture->channels == 1)
    pixel.v[0] = fk_ir_to_gray (b, pixel.v);
  return pixel;
}

FkStage *fk_stage_show_canvas (FkStage *source, FkCanvas *canvas)
{
  return fk_stage_overlay (
      source, &(FkPlacedImage){ sample_canvas, canvas, .may_cover = is_painted });
}
