/* Resampling whose filters differ from item to item. The host works out each one's terms, so that
 * a rectangle has the arithmetic of a resize with constant sizes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/regions.h"

#include <string.h>

#include "format/matrix.h"
#include "stage/channels.h"
#include "stage/feed.h"
#include "stage/fields.h"
#include "stage/item-warp.h"
#include "stage/sizes.h"
#include "stage/taps.h"

#define MAX_VARIANTS 3
/* A quotient that is lowered by this and rounded is its floor or one less, whatever its error. */
#define ROUGH_BIAS 0.75

/* One filter of one item, as the kernel reads it. */
typedef struct {
  gint32 slope, start, unit;
  float rough_slope, rough_start, inverse_unit;
  gint32 lowest, highest; /* The samples of the source that the item has. */
  gint32 reach, taps, variant, count;
} Terms;

typedef struct {
  FkItemWarpTerms warp;
  gint32 is_warped;
  gint32 corner[2], inner[2]; /* Of the picture in a letterbox. */
  /* A record ends before these if no item is cropped. */
  _Alignas(FK_WIDEST_ACCESS) Terms terms[FK_N_GROUPS][2];
} Record;

/* The weights of a filter depend on whether it grows or shrinks, so an item can have any of these.
 * The first is plain bilinear, which also serves to pick single samples. */
typedef struct {
  FkFilterKind kind;
  gboolean is_cut;
} Variant;

struct FkRegions {
  FkStage stage;
  FkCropping cropping;
  FkFeed *feed;
  gsize record_bytes;
  Variant variants[MAX_VARIANTS];
  gint32 n_variants;
  gint32 taps; /* Or zero if they differ. */
};

static Terms describe (const FkRegions *self, const FkFilter *f, gint32 offset)
{
  Terms terms = { .slope = (gint32) f->slope,
    .start = (gint32) f->start,
    .unit = (gint32) f->unit,
    .lowest = offset,
    .highest = offset + f->in_count - 1,
    .rough_slope = (float) ((double) f->slope / (double) f->unit),
    .rough_start = (float) ((double) f->start / (double) f->unit - ROUGH_BIAS),
    .inverse_unit = f->taps > 1 ? (float) (1.0 / (double) f->unit) : 0,
    .count = f->in_count,
    .reach = (gint32) f->reach,
    .taps = f->taps };

  for (gint32 i = 0; i < self->n_variants; i++)
    if (self->variants[i].kind == f->kind && self->variants[i].is_cut == f->is_cut)
      terms.variant = i;
  return terms;
}

static void describe_crop (const FkRegions *self, const FkRect *rectangle, Record *record)
{
  const FkPicture *source = &self->stage.source->picture;
  const gint32 start[] = { (gint32) rectangle->x, (gint32) rectangle->y };
  const gint32 in[] = { (gint32) rectangle->width, (gint32) rectangle->height },
               *out = record->inner;
  FkFilterKind kind = fk_filter_choose (self->cropping.filter, in, out);

  for (FkGroup group = 0;
       group <= (source->space == FK_SPACE_YUV ? FK_GROUP_CHROMA : FK_GROUP_MAIN); group++) {
    for (FkAxis axis = 0; axis < 2; axis++) {
      FkGridAxis part = fk_picture_get_grid (source, group).axes[axis], to = { 1, 1, out[axis] };
      gint32 offset = fk_grid_crop (&part, start[axis], in[axis]);
      FkFilter filter =
          fk_filter_new (kind, self->cropping.antialias, part, in[axis], to, out[axis]);
      record->terms[group][axis] = describe (self, &filter, offset);
    }
  }
}

static void fill_record (const FkRegions *self, const FkCutout *cutout, Record *record)
{
  double to_frame[9] = { 1, 0, cutout->corner[0], 0, 1, cutout->corner[1], 0, 0, 1 };

  fk_matrix_multiply (cutout->to_frame, to_frame, to_frame);
  *record = (Record){ .is_warped = cutout->is_warped,
    .corner = { cutout->corner[0], cutout->corner[1] },
    .inner = { cutout->inner[0], cutout->inner[1] } };
  if (cutout->is_warped)
    record->warp = fk_item_warp_describe (to_frame, cutout->inner, &self->stage.source->picture);
  else
    describe_crop (self, &cutout->rectangle, record);
}

/* The items that are left over are computed too where a later pass is what drops them. */
void fk_regions_set (FkRegions *regions, const FkCutout *cutouts, guint count)
{
  const FkCropping *cropping = &regions->cropping;
  const FkCutout first_pixel = { .inner = { cropping->size[0], cropping->size[1] },
    .to_frame = { [8] = 1 },
    .is_warped = !cropping->crops,
    .rectangle = { 0, 0, 1, 1 } };
  guint items = (guint) cropping->items;
  guint8 *records = fk_feed_rewrite (regions->feed, items * regions->record_bytes);
  Record record;

  for (guint i = 0; i < items; i++) {
    if (i <= count)
      fill_record (regions, i < count ? &cutouts[i] : &first_pixel, &record);
    memcpy (records + i * regions->record_bytes, &record, regions->record_bytes);
  }
}

static FkValue find_member (FkBuilder *b, const FkRegions *self, FkPoint point, gsize offset)
{
  return fk_ir_affine (b, point.at[FK_AXIS_ITEM], (gint32) self->record_bytes, (gint32) offset);
}

static FkValue read_word (FkLowering *lowering, const FkRegions *self, FkPoint point, gsize offset)
{
  return fk_feed_read (lowering, self->feed, find_member (lowering->b, self, point, offset), 4);
}

/* A filter at one position. */
typedef struct {
  FkFootprint footprints[MAX_VARIANTS];
  FkValue totals[MAX_VARIANTS];
  FkValue variant, taps, first, lowest, highest;
} Axis;

/* The float's quotient may be one too low, which the exact rest then shows. */
static void find_footprint (
    FkBuilder *b, FkFootprint *footprint, FkValue position, FkValue estimate)
{
  FkValue rough = fk_ir_to_int (b, estimate);
  FkValue rest = fk_ir_isub (b, position, fk_ir_imul (b, rough, footprint->unit));
  FkValue is_right = fk_ir_ilt (b, rest, footprint->unit);

  footprint->start = fk_ir_select (b, is_right, rough, fk_ir_affine (b, rough, 1, 1));
  footprint->phase = fk_ir_select (b, is_right, rest, fk_ir_isub (b, rest, footprint->unit));
}

static FkValue by_variant (
    FkBuilder *b, const Axis *axis, gint32 variant, FkValue value, FkValue otherwise)
{
  return variant == 0
      ? value
      : fk_ir_select (b, fk_ir_ieq (b, axis->variant, fk_ir_int (b, variant)), value, otherwise);
}

static Axis open_axis (
    FkLowering *lowering, const FkRegions *self, FkGroup group, FkAxis which, FkPoint point)
{
#define TERM(name)                                                              \
  read_word (lowering, self, point,                                             \
      offsetof (Record, terms) + (2 * (gsize) group + which) * sizeof (Terms) + \
          offsetof (Terms, name))
  FkBuilder *b = lowering->b;
  FkValue i = point.at[which];
  FkValue count = fk_stage_count_samples (lowering, self->stage.source, group, which);
  FkFootprint footprint = { .slope = TERM (slope),
    .unit = TERM (unit),
    .reach = TERM (reach),
    .inverse_unit = fk_ir_from_bits (b, TERM (inverse_unit)),
    .taps = TERM (taps),
    .count = TERM (count) };
  Axis axis = { .variant = TERM (variant),
    .taps = footprint.taps,
    .lowest = fk_ir_confine (b, TERM (lowest), count),
    .highest = fk_ir_confine (b, TERM (highest), count) };
  FkValue rough_slope = fk_ir_from_bits (b, TERM (rough_slope)),
          rough_start = fk_ir_from_bits (b, TERM (rough_start));
  FkValue start = TERM (start);
#undef TERM

  FkValue position = fk_ir_iadd (b, fk_ir_imul (b, i, footprint.slope), start);
  find_footprint (
      b, &footprint, position, fk_ir_fma (b, fk_ir_to_float (b, i), rough_slope, rough_start));
  for (gint32 v = 0; v < self->n_variants; v++) {
    footprint.kind = self->variants[v].kind;
    footprint.is_cut = self->variants[v].is_cut;
    axis.footprints[v] = footprint;
    axis.totals[v] = fk_footprint_get_total (b, &footprint);
    axis.first = by_variant (b, &axis, v, fk_footprint_get_first (b, &footprint), axis.first);
  }
  axis.first = fk_ir_iadd (b, axis.first, axis.lowest);
  return axis;
}

typedef struct {
  FkRegions *self;
  FkGroup group;
  FkPoint point;
  Axis axes[2];
} Sampling;

static FkValue step_to (FkBuilder *b, Sampling *sampling, FkAxis which, FkValue k)
{
  const FkRegions *self = sampling->self;
  const Axis *axis = &sampling->axes[which];
  FkValue index = fk_ir_imax (b, fk_ir_iadd (b, axis->first, k), axis->lowest), weight = 0;

  sampling->point.at[which] = fk_ir_imin (b, index, axis->highest);
  for (gint32 v = 0; v < self->n_variants; v++) {
    FkValue share =
        fk_ir_div (b, fk_footprint_get_weight (b, &axis->footprints[v], k), axis->totals[v]);
    weight = by_variant (b, axis, v, share, weight);
  }
  if (self->taps > 2)
    weight = fk_ir_select (b, fk_ir_ilt (b, k, axis->taps), weight, fk_ir_float (b, 0));
  return weight;
}

static FkPixel combine (FkLowering *lowering, Sampling *sampling, FkAxis which, FkTapFunc *tap)
{
  const FkRegions *self = sampling->self;
  const FkTaps taps = { self->taps, fk_picture_get_mask (&self->stage.picture, sampling->group),
    self->stage.source, .iterations = self->taps ? 0 : sampling->axes[which].taps };
  return fk_taps_combine (lowering, &taps, tap, sampling);
}

static FkPixel sample_row (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  Sampling *sampling = data;
  *weight = step_to (lowering->b, sampling, FK_AXIS_Y, k);
  return fk_stage_sample (lowering, sampling->self->stage.source, sampling->group, sampling->point);
}

static FkPixel sample_column (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  *weight = step_to (lowering->b, data, FK_AXIS_X, k);
  return combine (lowering, data, FK_AXIS_Y, sample_row);
}

static FkPixel sample_crop (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Sampling sampling = { (FkRegions *) stage, group,
    .point.at[FK_AXIS_ITEM] = fk_ir_int (lowering->b, 0) };

  for (FkAxis axis = 0; axis < 2; axis++)
    sampling.axes[axis] = open_axis (lowering, sampling.self, group, axis, point);
  return combine (lowering, &sampling, FK_AXIS_X, sample_column);
}

/* A warp has only one way to pick a pixel, and takes an area's mean by antialiasing. */
static FkPixel sample_warp (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const FkRegions *self = (const FkRegions *) stage;
  FkFilterKind filter = self->cropping.filter;
  gboolean picks = filter == FK_FILTER_NEAREST || filter == FK_FILTER_NEAREST_FLOOR;
  gboolean is_area = filter == FK_FILTER_AREA;
  const FkItemWarp warp = { stage->source,
    { .filter = picks ? FK_FILTER_NEAREST
            : is_area ? FK_FILTER_BILINEAR
                      : filter,
        .border = self->cropping.border },
    !picks && (is_area || self->cropping.antialias), .has_shortcut = !self->cropping.crops,
    .feed = self->feed };

  return fk_item_warp_sample (lowering, &warp,
      find_member (lowering->b, self, point, offsetof (Record, warp)), group, point);
}

/* All pixels of an item take the same branch. */
static FkPixel sample_either (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue flag = read_word (lowering, (FkRegions *) stage, point, offsetof (Record, is_warped));
  FkValue is_warped = fk_ir_ilt (b, fk_ir_int (b, 0), flag);
  FkPixel cropped = sample_crop (lowering, stage, group, point);
  FkPixel warped = sample_warp (lowering, stage, group, point);

  return fk_fields_choose (
      b, is_warped, cropped, warped, fk_picture_get_mask (&stage->picture, group));
}

typedef struct {
  FkStage stage;
  const FkRegions *regions;
} Letterbox;

static FkPixel sample_letterbox (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const FkRegions *regions = ((const Letterbox *) stage)->regions;
  FkBuilder *b = lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE);

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue corner =
        read_word (lowering, regions, point, offsetof (Record, corner) + axis * sizeof (gint32));
    FkValue inner =
        read_word (lowering, regions, point, offsetof (Record, inner) + axis * sizeof (gint32));
    FkValue i = fk_ir_isub (b, point.at[axis], corner),
            confined = fk_ir_imin (b, i, fk_ir_affine (b, inner, 1, -1));
    point.at[axis] = fk_ir_iclamp (b, confined, 0, stage->picture.size[axis] - 1);
    is_inside = fk_ir_both (b, is_inside, fk_ir_ieq (b, i, point.at[axis]));
  }

  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkPixel fill = fk_border_get_fill (lowering, &regions->cropping.border, &stage->picture, group);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group))
    pixel.v[c] = fk_ir_merge (b, is_inside, pixel.v[c], fill.v[c]);
  return pixel;
}

static void list_variants (FkRegions *self)
{
  FkFilterKind kind = self->cropping.filter;
  gboolean is_cut = kind == FK_FILTER_LANCZOS ||
      (self->cropping.antialias && (kind == FK_FILTER_BILINEAR || kind == FK_FILTER_BICUBIC));

  self->variants[self->n_variants++] = (Variant){ FK_FILTER_BILINEAR, FALSE };
  if (is_cut || kind == FK_FILTER_BICUBIC || kind == FK_FILTER_AREA)
    self->variants[self->n_variants++] = (Variant){ kind, is_cut };
  if (kind == FK_FILTER_AREA)
    self->variants[self->n_variants++] = (Variant){ FK_FILTER_AREA_LINEAR, FALSE };
  self->taps = is_cut || kind == FK_FILTER_AREA ? 0 : 2 * fk_filter_get_radius (kind);
}

FkStage *fk_stage_regions (FkStage *source, const FkCropping *cropping, FkRegions **regions)
{
  FkRegions *self = fk_stage_new (source, sizeof *self,
      !cropping->warps       ? sample_crop
          : !cropping->crops ? sample_warp
                             : sample_either,
      0);
  FkStage *stage = &self->stage;

  self->cropping = *cropping;
  self->record_bytes = cropping->crops ? sizeof (Record) : offsetof (Record, terms);
  self->feed = fk_feed_new (stage->graph, (gsize) cropping->items * self->record_bytes);
  list_variants (self);
  fk_stage_count_taps (stage, self->taps ? self->taps * self->taps : 64);
  stage->work = (FkWork){ .cost = stage->work.cost + 60,
    .reads = stage->work.reads,
    .leaves_rows = !cropping->crops,
    .gathers = !cropping->crops,
    .shares_rows = cropping->crops && self->taps > 0,
    .groups_share_work = !cropping->crops,
    .period = { 1, 1 },
    .pixel_bytes = stage->work.pixel_bytes,
    .slots = stage->work.slots + 1 };
  memcpy (stage->picture.size, cropping->size, sizeof cropping->size);
  stage->picture.yuv.chroma = fk_picture_get_grid (&stage->picture, FK_GROUP_MAIN);
  stage->picture.yuv.is_resampled = stage->picture.interlaced = FALSE;
  fk_picture_start_batch (&stage->picture, cropping->items);
  *regions = self;

  if (cropping->pads) {
    Letterbox *box = fk_stage_new (fk_stage_to_channels (stage), sizeof *box, sample_letterbox, 16);
    box->regions = self;
    box->stage.work.slots++;
    stage = &box->stage;
  }
  fk_regions_set (self, NULL, 0);
  return stage;
}
