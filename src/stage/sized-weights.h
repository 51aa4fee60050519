/* The table that the host fills with a resampling filter's taps and weights, for one size.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/filter.h"
#include "stage/sizes.h"

typedef enum {
  FK_WEIGHTS_IN_ROWS,         /* A result's weights lie together. This suits a filter along y. */
  FK_WEIGHTS_IN_COLUMNS,      /* A tap's weights lie together, for lanes along x. */
  FK_WEIGHTS_IN_COLUMN_PAIRS, /* The same for two taps at once, which a GPU loads as one. */
  /* One entry has both samples of a result, already clamped, and the weight of the second. */
  FK_WEIGHTS_IN_ENTRIES,
} FkWeightLayout;

typedef struct {
  FkSizedTable table;
  FkFilter filter;
  FkWeightLayout layout;
  gint32 taps; /* These include the padding, whose weights are zero. */
  /* The padding comes first where it would else lie outside. No tap then needs a clamp. */
  gboolean is_moved_inside;
  gboolean is_rounded; /* The weights are in fixed point, and are also there in 16 bits. */
  gint32 pitch;        /* This leads from row to row, in units of 16 bytes of floats. */
  gint32 padding_start, floats_start, halves_start; /* These count steps of 256 bytes. */
} FkSizedWeights;

/* @self lies in a graph's memory. Only weights in rows can be rounded. */
void fk_sized_weights_init (FkSizedWeights *self, const FkFilter *filter, FkWeightLayout layout,
    gint32 padded_taps, gboolean is_rounded);

/* No tap lies further before the picture. */
#define FK_FIRST_TAP_BIAS 64

/* Returns: a LOAD of the sample that tap 0 of result @i reads, plus the bias */
FkValue fk_sized_weights_read_first (FkLowering *lowering, const FkSizedWeights *self, FkValue i);
FkValue fk_sized_weights_read (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, FkValue k);
/* Returns: whether tap @k of result @i is one of the filter's own, and no padding */
FkValue fk_sized_weights_is_real (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, FkValue k);

/* Returns: the rounded weights of the taps @k and @k + 1, as the halves of a word; @k is even */
FkValue fk_sized_weights_read_halves (
    FkLowering *lowering, const FkSizedWeights *self, FkValue i, FkValue k);
/* Returns: what a rounded weight of one is worth */
FkValue fk_sized_weights_read_scale (FkLowering *lowering, const FkSizedWeights *self);

typedef struct {
  FkValue samples[2], weights[2];
} FkTapPair;

/* This is all that can be read of weights in entries. */
FkTapPair fk_sized_weights_read_entry (FkLowering *lowering, const FkSizedWeights *self, FkValue i);
