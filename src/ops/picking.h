/* Which of a frame's regions an op takes, and where they lie in its picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "ops/call.h"

#define FK_PICKING_PARAMS                                                         \
  { "type", FK_PARAM_WORD, FK_PARAM_NAMED | FK_PARAM_LITERAL | FK_PARAM_LABELS }, \
  {                                                                               \
    "expand", FK_PARAM_NUMBER, FK_PARAM_NAMED, "1", .least = 0.01, .most = 100    \
  }

typedef struct {
  const char *const *labels; /* NULL for all. */
  double expansion;
  gint32 size[2];       /* This is the size of the stored picture, which regions refer to. */
  gboolean is_live;     /* The expansion may change from run to run. */
  FkOrientation obeyed; /* The op sees the picture turned upright from this. */
} FkPicking;

/* Returns: a picking of all regions of @input, as they are stored */
FkPicking fk_picking_of_input (const FkShape *input);

/* Returns: the picking that the FK_PICKING_PARAMS of @call ask for, in the stored picture */
FkPicking fk_call_get_picking (FkContext *context, const FkCall *call);

/* Fails unless the pixels of @source still lie where they did in the input, or have only been
 * turned upright. The message starts with @subject, such as "regions". */
gboolean fk_context_check_unmoved (
    const FkContext *context, const FkStage *source, const char *subject, GError **error);

gboolean fk_picking_takes (const FkPicking *picking, const FkRegion *region);

/* Fills @rectangle with the upright box around @region.
 * Returns: whether @picking takes @region, and something is left of it */
gboolean fk_picking_clip (const FkPicking *picking, const FkRegion *region, FkRect *rectangle);

/* Returns: whether @region has an angle or corners, so that it is not its box */
gboolean fk_region_is_turned (const FkRegion *region);

/* Fills @corners with those of @region in the picture that the op sees, neither expanded nor
 * clipped. They start at an item's top left, and go on to its top right. */
void fk_picking_get_corners (
    const FkPicking *picking, const FkRegion *region, double corners[4][2]);

/* Fills the matrix from the stored picture to the one that the op sees. */
void fk_picking_get_matrix (const FkPicking *picking, double to_upright[9]);
