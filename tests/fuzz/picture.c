/* What the targets for PNG and .npy share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "picture.h"

#include "../common/image.h"
#include "sandbox.h"
#include "trial.h"

#define MAX_PIXELS 4096

void try_picture (const guint8 *content, gsize bytes)
{
  g_autoptr (GError) error = NULL;

  sandbox_put ("picture", content, bytes);
  g_autoptr (FkImage) image = load_image ("picture", &error);
  if (!check_outcome (image != NULL, error))
    return;

  g_assert_true (image->channels >= 1 && image->channels <= 4);
  g_assert_true (image->width >= 1 && image->width <= FK_MAX_SIDE);
  g_assert_true (image->height >= 1 && image->height <= FK_MAX_SIDE);
  if (image->width * image->height > MAX_PIXELS)
    return;

  g_autofree char *chain =
      g_strdup_printf ("read:float%u|sub:'picture'|write:hwc", image->channels);
  g_assert_true (trial_run_text (chain, image->width, image->height, NULL));
  if (image->white)
    g_assert_true (trial_run_text ("overlay:'picture',x=-1,y=1", 8, 6, NULL));
}
