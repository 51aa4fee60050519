/* Fuzzes the manifests of kernel files. The first line is dice, which choose the chain.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/manifest.h"
#include "check.h"
#include "ops/live.h"
#include "target.h"

static const Case cases[] = { CASE ("mul:@a|blur:3,@b", "NV12 64x48", NULL),
  CASE ("read:hwc|write:chw,half", "hwc uint8 8x6x3", NULL),
  CASE ("rois:4x4|write:chw", "RGB 8x6", NULL) };

/* The launch indexes by all of these. */
static void check_pass (const FkManifestPass *pass, const FkPlan *plan)
{
  g_assert_nonnull (pass->kernel);
  g_assert_cmpuint (pass->n_slots, <=, FK_V1_SLOTS);
  for (const FkManifestSlot *slot = pass->slots; slot < pass->slots + pass->n_slots; slot++) {
    g_assert_cmpint (__builtin_popcount (slot->fast_alignment), ==, 1);
    g_assert_cmpuint (slot->alignment, <=, slot->fast_alignment);
    if (slot->is_frame) {
      g_assert_cmpuint (slot->buffer, <, 2);
      g_assert_cmpuint (slot->plane, <, fk_plan_get_buffer (plan, slot->buffer)->n_planes);
    }
  }
}

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static FkPlan *plans[G_N_ELEMENTS (cases)];
  Dice dice = take_dice (&data, &size);
  guint choice = roll (&dice, G_N_ELEMENTS (cases));
  if (!plans[choice])
    plans[choice] = make_plan (&cases[choice], &(FkSchedule){ .target = FK_TARGET_GPU });

  g_autofree char *text = g_strndup ((const char *) data, size);
  g_autoptr (GError) error = NULL;
  g_autoptr (FkManifest) manifest = fk_manifest_parse (text, plans[choice], &error);
  if (!check_outcome (manifest != NULL, error))
    return 0;

  g_assert_cmpuint (manifest->passes->len, >, 0);
  for (guint i = 0; i < manifest->passes->len; i++)
    check_pass (&g_array_index (manifest->passes, FkManifestPass, i), plans[choice]);
  for (guint i = 0; i < manifest->lives->len; i++) {
    const FkLive *live = &g_array_index (manifest->lives, FkLive, i);
    g_assert_cmpuint (live->first_word + (guint64) live->width, <=, FK_V1_VALUES);
  }
  return 0;
}
