/* The rectangles' edges cut the picture into cells, each wholly inside or outside. The feed has a
 * coarse map, the cell of each column, that of each row, the extent of each pair of rows, and then
 * a byte for each cell. An extent is the first pair of columns with a pixel inside, and in its
 * upper half the pair after the last. So the pixels of a block of 2 by 2 share the test of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/mask.h"

#include "stage/channels.h"
#include "stage/extension.h"
#include "stage/feed.h"
#include "stage/fields.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/yuv.h"

/* The coarse map has a word for each row of its squares, with a bit for each that a rectangle comes
 * near. The margin covers the pixels between a sample of any plane or field and its readers. */
#define MAP_SIDE 32
#define MAP_BYTES (MAP_SIDE * 4)
#define MAP_MARGIN 32

/* So many samples share a test of the map, so that the samples of a cell can share their work. With
 * the longest step between samples, those rows still lie in one square. */
#define GATE_WIDTH 16
#define GATE_HEIGHT 8
#define LEAST_MAP_SHIFT 6

struct FkMask {
  gint32 size[2];
  gint32 map_shifts[2]; /* A square of the map has two to these powers as its sides. */
  gint32 rows_start, extents_start, cells_start; /* These are places in the feed. */
  FkFeed *feed;
};

static gint32 count_row_pairs (const FkMask *mask)
{
  return (mask->size[1] + 1) / 2;
}

FkMask *fk_mask_new (const FkStage *stage)
{
  FkMask *mask = fk_graph_alloc (stage->graph, sizeof *mask);

  for (FkAxis axis = 0; axis < 2; axis++) {
    mask->size[axis] = stage->picture.size[axis];
    mask->map_shifts[axis] =
        MAX ((gint32) g_bit_storage ((gulong) (mask->size[axis] - 1) / MAP_SIDE), LEAST_MAP_SHIFT);
  }
  mask->rows_start = MAP_BYTES + 4 * mask->size[0];
  mask->extents_start = mask->rows_start + 4 * mask->size[1];
  mask->cells_start = mask->extents_start + 4 * count_row_pairs (mask);
  mask->feed = fk_feed_new (
      stage->graph, (gsize) mask->cells_start + (gsize) mask->size[0] * (gsize) mask->size[1]);
  /* Zeros put every pixel into one cell, which is outside. */
  fk_feed_rewrite (mask->feed, (gsize) mask->cells_start + 1);
  return mask;
}

/* Returns: the cell of each position along @axis, and then the count of the cells */
static gint32 *number_cells (const FkMask *mask, FkAxis axis, const FkRect *rectangles, guint count)
{
  gint32 size = mask->size[axis], *cells = g_new0 (gint32, (gsize) size + 1);

  for (const FkRect *r = rectangles; count > 0 && r < rectangles + count; r++) {
    guint start = axis == FK_AXIS_X ? r->x : r->y;
    cells[start] = cells[start + (axis == FK_AXIS_X ? r->width : r->height)] = 1;
  }
  cells[0] = 0;
  cells[size] = 1;
  for (gint32 i = 1; i <= size; i++)
    cells[i] += cells[i - 1];
  return cells;
}

/* @xs and @ys are the cells of the columns and of the rows. */
static void find_extents (
    const FkMask *mask, const gint32 *xs, const gint32 *ys, const guint8 *cells, guint32 *extents)
{
  guint width = (guint) mask->size[0], first = 0, end = 0;

  for (gint32 y = 0; y < mask->size[1]; y++) {
    if (y == 0 || ys[y] != ys[y - 1]) {
      const guint8 *row = cells + (gsize) ys[y] * (gsize) xs[width];
      for (end = width; end > 0 && !row[xs[end - 1]];)
        end--;
      for (first = end ? 0 : width; first < end && !row[xs[first]];)
        first++;
    }
    guint32 above = y % 2 ? extents[y / 2] : G_MAXUINT16;
    extents[y / 2] = MIN (above & G_MAXUINT16, first / 2) | MAX (above >> 16, (end + 1) / 2) << 16;
  }
}

static gint32 find_square (const FkMask *mask, FkAxis axis, gint32 position)
{
  return MIN (MAX (position, 0) >> mask->map_shifts[axis], MAP_SIDE - 1);
}

static void mark_squares (const FkMask *mask, const FkRect *r, guint32 map[MAP_SIDE])
{
  gint32 left = find_square (mask, FK_AXIS_X, (gint32) r->x - MAP_MARGIN);
  gint32 right = find_square (mask, FK_AXIS_X, (gint32) (r->x + r->width) + MAP_MARGIN);
  gint32 bottom = find_square (mask, FK_AXIS_Y, (gint32) (r->y + r->height) + MAP_MARGIN);

  for (gint32 y = find_square (mask, FK_AXIS_Y, (gint32) r->y - MAP_MARGIN); y <= bottom; y++)
    map[y] |= (2u << right) - (1u << left);
}

/* Each rectangle marks its corners, and running sums then count the rectangles over each cell. */
void fk_mask_set (FkMask *mask, const FkRect *rectangles, guint count)
{
  g_autofree gint32 *xs = number_cells (mask, FK_AXIS_X, rectangles, count);
  g_autofree gint32 *ys = number_cells (mask, FK_AXIS_Y, rectangles, count);
  gsize columns = (gsize) xs[mask->size[0]], rows = (gsize) ys[mask->size[1]], stride = columns + 1;
  g_autofree gint32 *depths = g_new0 (gint32, stride * (rows + 1));

  for (const FkRect *r = rectangles; count > 0 && r < rectangles + count; r++) {
    gint32 *top = depths + (gsize) ys[r->y] * stride,
           *bottom = depths + (gsize) ys[r->y + r->height] * stride;
    top[xs[r->x]]++;
    top[xs[r->x + r->width]]--;
    bottom[xs[r->x]]--;
    bottom[xs[r->x + r->width]]++;
  }

  gint32 *index = fk_feed_rewrite (mask->feed, (gsize) mask->cells_start + columns * rows);
  for (guint i = 0; i < count; i++)
    mark_squares (mask, &rectangles[i], (guint32 *) index);
  index += MAP_SIDE;
  for (gint32 x = 0; x < mask->size[0]; x++)
    *index++ = xs[x];
  for (gint32 y = 0; y < mask->size[1]; y++)
    *index++ = ys[y] * (gint32) columns;
  guint8 *cells = (guint8 *) (index + count_row_pairs (mask));
  for (gsize y = 0; y < rows; y++) {
    gint32 depth = 0;
    for (gsize x = 0; x < columns; x++) {
      depth += depths[y * stride + x];
      depths[(y + 1) * stride + x] += depths[y * stride + x];
      cells[y * columns + x] = depth > 0;
    }
  }
  find_extents (mask, xs, ys, cells, (guint32 *) index);
}

static FkValue read_entry (
    FkLowering *lowering, FkMask *mask, const gint32 *start, FkValue index, gint32 bytes)
{
  FkBuilder *b = lowering->b;
  FkValue offset =
      fk_ir_iadd (b, fk_ir_affine (b, index, bytes, 0), fk_size_get_offset (lowering, start));
  return fk_feed_read (lowering, mask->feed, offset, (guint) bytes);
}

/* Most pixels lie outside their rows' extent, and a branch spares them the lookup. */
static FkValue is_masked (FkLowering *lowering, FkMask *mask, FkValue x, FkValue y)
{
  FkBuilder *b = lowering->b;
  FkValue column = fk_feed_read (lowering, mask->feed, fk_ir_affine (b, x, 4, MAP_BYTES), 4);
  FkValue row = read_entry (lowering, mask, &mask->rows_start, y, 4);
  FkValue pixels = fk_ir_imul (b, fk_size_get_count (lowering, &mask->size[FK_AXIS_X]),
      fk_size_get_count (lowering, &mask->size[FK_AXIS_Y]));
  FkValue cell =
      fk_ir_iclamp (b, fk_ir_imin (b, fk_ir_iadd (b, row, column), fk_ir_affine (b, pixels, 1, -1)),
          0, FK_MAX_SIDE * FK_MAX_SIDE - 1);
  FkValue byte = read_entry (lowering, mask, &mask->cells_start, cell, 1);
  FkValue across = fk_ir_floor_div (b, x, 2), down = fk_ir_floor_div (b, y, 2);
  FkValue extent = read_entry (lowering, mask, &mask->extents_start, down, 4);
  FkValue is_before = fk_ir_ilt (b, across, fk_ir_field (b, extent, 0, 16));
  FkValue is_near = fk_ir_both (
      b, fk_ir_not (b, is_before), fk_ir_ilt (b, across, fk_ir_field (b, extent, 16, 16)));
  FkValue zero = fk_ir_int (b, 0);

  return fk_ir_ilt (b, zero, fk_ir_merge (b, is_near, byte, zero));
}

typedef struct {
  FkStage stage;
  FkDemand demand;
  gint32 before, after;
} Gate;

static FkValue lower_square (FkLowering *lowering, const Gate *self, FkAxis axis, FkValue sample)
{
  FkBuilder *b = lowering->b;
  FkValue position = fk_ir_affine (b, sample, self->demand.step[axis], 0);
  FkValue shift = fk_size_get_count (lowering, &self->demand.mask->map_shifts[axis]);

  return fk_ir_iclamp (b, fk_ir_sar (b, position, shift), 0, MAP_SIDE - 1);
}

/* Returns: @position / @count, as the same value for all the samples of a cell */
static FkValue find_group (FkBuilder *b, FkValue position, gint32 count)
{
  gint32 phase = fk_strip_find (b, position, count).phase;
  return fk_ir_floor_div (b, fk_ir_affine (b, position, 1, -phase), count);
}

static FkValue is_demanded (FkLowering *lowering, const FkStage *stage, FkPoint point)
{
  const Gate *self = (const Gate *) stage;
  FkBuilder *b = lowering->b;
  FkValue x = find_group (b, point.at[FK_AXIS_X], GATE_WIDTH);
  FkValue y = find_group (b, point.at[FK_AXIS_Y], GATE_HEIGHT);
  FkValue left =
      lower_square (lowering, self, FK_AXIS_X, fk_ir_affine (b, x, GATE_WIDTH, -self->before));
  FkValue right = lower_square (
      lowering, self, FK_AXIS_X, fk_ir_affine (b, x, GATE_WIDTH, GATE_WIDTH - 1 + self->after));
  FkValue row = lower_square (lowering, self, FK_AXIS_Y, fk_ir_affine (b, y, GATE_HEIGHT, 0));
  FkValue word = fk_feed_read (lowering, self->demand.mask->feed, fk_ir_affine (b, row, 4, 0), 4);
  FkValue up_to_right = fk_ir_shl (b, word, fk_ir_affine (b, right, -1, MAP_SIDE - 1));
  FkValue between =
      fk_ir_shr (b, up_to_right, fk_ir_iadd (b, left, fk_ir_affine (b, right, -1, MAP_SIDE - 1)));

  return fk_ir_not (b, fk_ir_ieq (b, between, fk_ir_int (b, 0)));
}

/* A trial wants to know the samples that are read. No lane could skip a PRODUCT. */
static FkPixel sample_gate (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;

  lowering->quad_axes = 0;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  if (lowering->trial_depth > 0)
    return pixel;

  FkValue is_needed = is_demanded (lowering, stage, point);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group))
    pixel.v[c] = fk_ir_merge (b, is_needed, pixel.v[c], fk_ir_float (b, 0));
  return pixel;
}

/* A GPU does not even store what is not needed. The cover's own samples stay out of the tiles of
 * the pass that reads them, which would else spend its registers and its barriers everywhere. */
FkStage *fk_stage_gate (FkStage *source, const FkDemand *demand, gint32 before, gint32 after)
{
  if (!demand || !demand->mask || source->work.slots >= FK_MAX_READ_SLOTS)
    return source;

  Gate *self = fk_stage_new (source, sizeof *self, sample_gate, 0);
  *self = (Gate){ self->stage, *demand, before, after };
  self->stage.work.slots++;
  if (!fk_stage_is_for_gpu (source) || source->graph->schedule.scratch == FK_CHOICE_NEVER)
    return &self->stage;
  return fk_stage_keep_needed (&self->stage, is_demanded, before == 0 && after == 0);
}

typedef struct {
  FkStage stage;
  FkStage *cover, *converted_cover;
  FkMask *mask;
} Masked;

/* A chroma sample is covered if any pixel of its block is. */
static FkPixel sample_masked (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Masked *self = (const Masked *) stage;
  const FkPicture *picture = &stage->picture;
  FkGrid grid = fk_picture_get_grid (picture, group);
  FkBuilder *b = lowering->b;
  FkValue is_covered = fk_ir_bool (b, FALSE), at[2];

  for (gint32 i = 0; i < grid.axes[0].step * grid.axes[1].step; i++) {
    const gint32 within[] = { i % grid.axes[0].step, i / grid.axes[0].step };
    for (FkAxis axis = 0; axis < 2; axis++)
      at[axis] =
          fk_picture_find_pixel (lowering, picture, group, axis, point.at[axis], within[axis]);
    is_covered = fk_ir_either (b, is_covered, is_masked (lowering, self->mask, at[0], at[1]));
  }

  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkPixel cover = fk_stage_sample (lowering, self->converted_cover, group, point);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (picture, group) & ((1u << picture->channels) - 1))
    pixel.v[c] = fk_ir_merge (b, is_covered, cover.v[c], pixel.v[c]);
  return pixel;
}

static FkStage *convert_masked (FkStage *stage, const FkGrid *grid)
{
  const Masked *self = (const Masked *) stage;
  FkStage *source = grid ? fk_stage_regrid (stage->source, grid) : fk_stage_to_rgb (stage->source);
  return fk_stage_mask (source, self->cover, self->mask);
}

FkStage *fk_stage_mask (FkStage *source, FkStage *cover, FkMask *mask)
{
  const FkPicture *picture = &source->picture;

  /* Converting the cover must not build the source again, which the mask does already. */
  if (cover->convert)
    cover = fk_stage_settle (cover);

  FkStage *converted = picture->space == FK_SPACE_YUV ? cover : fk_stage_to_channels (cover);
  if (picture->space != converted->picture.space) {
    converted = fk_stage_to_yuv (
        cover, picture->colorimetry.matrix, picture->yuv.luma_span, picture->yuv.chroma_span);
  }
  if (picture->space == FK_SPACE_YUV)
    converted = fk_stage_regrid (converted, &picture->yuv.chroma);
  Masked *self = fk_stage_new (source, sizeof *self, sample_masked, converted->work.cost + 16);
  self->cover = cover;
  self->converted_cover = converted;
  self->mask = mask;
  self->stage.convert = convert_masked;
  self->stage.work.slots += converted->work.slots + 1;
  self->stage.picture.yuv.is_resampled = FALSE;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}
