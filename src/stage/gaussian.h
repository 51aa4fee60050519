/* The weights of OpenCV's GaussianBlur.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* A @sigma that is not positive is chosen from @count, which is odd.
 * Returns: @count weights that add up to one, and last as long as @graph */
const FkScalar *fk_gaussian_get_weights (FkGraph *graph, gint32 count, const FkScalar *sigma);
