/* Colour from a Bayer mosaic.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef enum {
  FK_DEMOSAIC_BILINEAR,
  FK_DEMOSAIC_MALVAR,
} FkDemosaic;

/* The sites of a mosaic are red, green beside red, green beside blue, and blue. */
#define FK_N_SITES 4

/* Returns: the one of @choices that belongs to the site at @point of @mosaic */
FkValue fk_mosaic_choose (
    FkBuilder *b, const FkPicture *mosaic, FkPoint point, const FkValue choices[FK_N_SITES]);

FkStage *fk_stage_demosaic (FkStage *mosaic, FkDemosaic method);
