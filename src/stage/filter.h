/* Resampling filters along one axis: which samples a result takes, and with what weights.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"
#include "stage/picture.h"

typedef enum {
  FK_FILTER_NEAREST,
  FK_FILTER_NEAREST_FLOOR,
  FK_FILTER_BILINEAR,
  FK_FILTER_BICUBIC,
  FK_FILTER_LANCZOS,
  FK_FILTER_AREA,
  FK_FILTER_AREA_LINEAR, /* OpenCV uses this for `area` if the other axis grows. */
} FkFilterKind;

/* Result i's footprint starts at (slope * i + start) / unit, in the source's samples. These are
 * exact integers, so that no back end and no position can round its way to another sample. */
typedef struct {
  FkFilterKind kind;
  /* The footprint is cut at the edges and renormalised. Otherwise the edges repeat. */
  gboolean is_cut;
  gint64 slope, start, unit;
  gint64 reach; /* At this distance, in units, the filter's own argument is 1. */
  gint32 taps;
  gint32 in_count, out_count;
} FkFilter;

/* Makes the filter from the grid @from of a picture @in pixels long to the grid @to of one @out
 * pixels long. */
FkFilter fk_filter_new (
    FkFilterKind kind, gboolean antialias, FkGridAxis from, gint32 in, FkGridAxis to, gint32 out);

#define FK_PIXEL_PARTS 256

/* The parts of a picture's first and last pixel that lie outside what is resized. */
typedef struct {
  gint32 before, after;
} FkInset;

/* The same, from the picture less @inset. It gives the same filter where that is empty. */
FkFilter fk_filter_new_inset (FkFilterKind kind, gboolean antialias, FkGridAxis from, gint32 in,
    FkInset inset, FkGridAxis to, gint32 out);

/* Returns: what @kind stands for where a picture of @in becomes one of @out */
FkFilterKind fk_filter_choose (FkFilterKind kind, const gint32 in[2], const gint32 out[2]);

/* This describes a filter at one result in IR values. Its parameters are constants unless they
 * differ from item to item. */
typedef struct {
  FkFilterKind kind;
  gboolean is_cut;
  FkValue slope, unit, reach, taps, count; /* The source has `count` samples. */
  FkValue inverse_unit;                    /* This is 1 / unit, as a float. */
  FkValue start; /* The footprint starts at this sample, before any cut. */
  FkValue phase; /* The footprint starts this many units after that sample. */
} FkFootprint;

FkFootprint fk_filter_open (FkBuilder *b, const FkFilter *filter, FkValue i);

/* Returns: the sample that tap 0 reads. It can lie outside unless the footprint is cut. */
FkValue fk_footprint_get_first (FkBuilder *b, const FkFootprint *footprint);

/* Returns: the weight of tap @k, to be divided by fk_footprint_get_total() */
FkValue fk_footprint_get_weight (FkBuilder *b, const FkFootprint *footprint, FkValue k);
FkValue fk_footprint_get_total (FkBuilder *b, const FkFootprint *footprint);

/* Returns: the weight of a bilinear, bicubic or Lanczos tap that lies @distance (not negative)
 * away. Bicubic has Pillow's coefficient if @is_pillows, else OpenCV's. */
FkValue fk_filter_weigh (FkBuilder *b, FkFilterKind kind, gboolean is_pillows, FkValue distance);

/* The series of sin(pi r) / r in r^2, highest term first, for r up to a half. */
static const float fk_sine_terms[] = { -0.00737043095f, 0.0821458866f, -0.599264529f, 2.55016404f,
  -5.16771278f, 3.14159265f };

/* Returns: the weight of a Lanczos filter of any @radius, at a distance within that radius */
FkValue fk_filter_weigh_lanczos (FkBuilder *b, gint32 radius, FkValue distance);

/* Returns: the weight of tap @k of two, the second of which has the weight @second */
FkValue fk_filter_weigh_pair (FkBuilder *b, FkValue second, FkValue k);

/* Returns: how far that filter reaches to either side */
gint32 fk_filter_get_radius (FkFilterKind kind);
