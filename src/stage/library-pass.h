/* One of the two passes in which a library resizes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/library-filter.h"
#include "stage/stage.h"

/* How a pass adds up its taps. */
typedef enum {
  FK_SUM_NONE,       /* It takes one sample as it is. */
  FK_SUM_BYTES,      /* The samples are bytes, and the weights fit 16 bits. */
  FK_SUM_WIDE_BYTES, /* The samples are bytes, and the weights fit 24 bits. */
  FK_SUM_INTEGERS,
  FK_SUM_HIGH_HALVES, /* Each product loses its low 16 bits. */
  FK_SUM_PRODUCTS,    /* This and the rest have floats. Here each product is rounded. */
  FK_SUM_FUSED,
  FK_SUM_FUSED_PAIRS, /* Pairs of taps are added by themselves, and then to each other. */
} FkSumKind;

/* What becomes of the sum. */
typedef enum {
  FK_FINISH_NONE,
  FK_FINISH_DROP_BITS,  /* It loses its low `bits`, and then fits 16. */
  FK_FINISH_ROUND_BITS, /* It is rounded by `bits` to a byte, with ties going up. */
  FK_FINISH_ROUND_OWN,  /* The same, by as many bits as the weights turn out to have. */
  FK_FINISH_SCALE,      /* It is multiplied by `scale`, and rounded to a byte with ties to even. */
} FkFinish;

typedef struct {
  FkSumKind sum;
  FkFinish finish;
  gint32 bits;
  double scale;
} FkArithmetic;

/* Returns: @source, whose samples suit @arithmetic, resampled along the axis of @filter */
FkStage *fk_stage_library_pass (
    FkStage *source, const FkLibraryFilter *filter, const FkArithmetic *arithmetic);
