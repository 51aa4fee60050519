/* What a picture is before any op has touched it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/source.h"

#include <string.h>

#include "format/format.h"

void fk_stage_describe_input (FkStage *stage, const FkShape *shape, guint channels, double white)
{
  gboolean has_par = shape->par_n > 0 && shape->par_d > 0;

  stage->picture = (FkPicture){ .size = { (gint32) shape->width, (gint32) shape->height },
    .items = 1,
    .layers = 1,
    .channels = channels,
    .white = white,
    .alpha_white = white,
    .colorimetry = shape->colorimetry,
    .chroma_site = shape->chroma_site,
    .peak_nits = shape->peak_nits,
    .interlaced = shape->interlaced,
    .fields = { shape->interlaced && shape->bottom_first, fk_shape_has_one_field (shape) },
    .par_n = has_par ? shape->par_n : 1,
    .par_d = has_par ? shape->par_d : 1,
    .is_anamorphic = has_par && shape->par_n != shape->par_d,
    .values.gain = 1,
    .mapping.is_projective = TRUE,
    .mapping.to_source = { 1, 0, 0, 0, 1, 0, 0, 0, 1 } };
  if (channels >= 3)
    memcpy (stage->picture.colours, "rgba", sizeof stage->picture.colours);
}
