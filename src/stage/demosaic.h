/* Colour from a Bayer mosaic.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef enum {
  FK_DEMOSAIC_BILINEAR,
  FK_DEMOSAIC_MALVAR,
} FkDemosaic;

FkStage *fk_stage_demosaic (FkStage *mosaic, FkDemosaic method);
