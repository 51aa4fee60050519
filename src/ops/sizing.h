/* The sizes that `resize` and `letterbox` choose, rounded as the training libraries round them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/geometry.h"

#define FK_AMOUNT(name)                                                                   \
  {                                                                                       \
    name, FK_PARAM_INTEGER, FK_PARAM_NAMED, .least = 1, .most = FK_MAX_SIDE * FK_MAX_SIDE \
  }

/* These follow the parameter "size" of `resize`. */
#define FK_SIZING_PARAMS                                                                        \
  FK_SIDE ("short", FK_PARAM_NAMED), FK_SIDE ("long", FK_PARAM_NAMED),                          \
      FK_SIDE ("width", FK_PARAM_NAMED), FK_SIDE ("height", FK_PARAM_NAMED),                    \
      { "scale", FK_PARAM_CONSTANT, FK_PARAM_NAMED, .least = 1e-5, .most = FK_MAX_SIDE },       \
      { "fit", FK_PARAM_CHOICE, FK_PARAM_NAMED,                                                 \
        .choices = FK_CHOICES ("stretch", "inside", "outside") },                               \
      { "sizes", FK_PARAM_CHOICE, FK_PARAM_NAMED | FK_PARAM_OPTIONAL,                           \
        .choices = FK_CHOICES ("torchvision", "mmdetection", "transformers", "timm") },         \
      FK_SIDE ("multiple", FK_PARAM_NAMED), FK_AMOUNT ("min-pixels"), FK_AMOUNT ("max-pixels"), \
      FK_AMOUNT ("patches")

/* Returns: whether the `resize` @call leaves its size to the output */
gboolean fk_sizing_is_free (const FkCall *call);

/* Checks how the `resize` @call gives its size, and notes that in @traits. */
gboolean fk_sizing_check (const FkCall *call, FkTraits *traits, GError **error);

/* Fills @out with the whole sides that the `resize` @call makes of @in.
 * Returns: whether they are meant to keep the shape */
gboolean fk_sizing_choose (
    FkContext *context, const FkCall *call, const double in[2], double out[2]);

/* Fills @out with @given, in which a side that is zero follows the other as in @in. */
void fk_sizing_keep_shape (
    FkContext *context, const double in[2], const gint32 given[2], double out[2]);
