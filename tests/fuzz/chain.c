/* Fuzzes chains, through to a run. The first line is dice, which choose the frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "sandbox.h"
#include "trial.h"

/* The rest of the first line chooses the second way to run. */
#define SHAPE_DICE 32

/* The working folder is the corpus. */
static gpointer add_files (gpointer unused)
{
  static const char *const names[] = { "cube/grid.cube", "cube/shaper.cube", "npy/floats.npy",
    "png/rgba.png" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autofree char *content = NULL;
    gsize bytes;
    if (!g_file_get_contents (names[i], &content, &bytes, NULL))
      g_error ("cannot read %s; start in tests/fuzz/corpus", names[i]);
    sandbox_put (names[i], content, bytes);
  }
  return NULL;
}

/* Returns: NULL for the first choice */
static const FkFormat *roll_format (Dice *dice)
{
  guint count = 0;

  while (fk_format_get (count))
    count++;
  guint number = roll (dice, count + 1);
  return number ? fk_format_get (number - 1) : NULL;
}

static void roll_tags (Dice *dice, FkShape *shape)
{
  shape->colorimetry.range = roll (dice, FK_RANGE_LIMITED + 1);
  shape->colorimetry.matrix = roll (dice, FK_MATRIX_BT2020 + 1);
  shape->chroma_site = roll (dice, 2 * FK_CHROMA_SITE_ALT_LINE);
}

static FkShape roll_input (Dice *dice, FkLayout layout)
{
  static const guint widths[] = { 8, 8, 1, 2, 3, 5, 7, 9, 16, 17, 33, 64, 131 };
  static const guint heights[] = { 6, 6, 1, 2, 3, 4, 5, 9, 16 };
  static const guint channels[] = { 3, 1, 2, 4, 5, 21 };
  static const guint ratios[] = { 0, 0, 0, 1, 2, 11, G_MAXINT32 };
  FkShape shape = { .layout = layout };

  shape.width = ROLL_FROM (dice, widths);
  shape.height = ROLL_FROM (dice, heights);
  if (layout != FK_LAYOUT_VIDEO) {
    shape.type = roll (dice, FK_N_TYPES);
    shape.channels = ROLL_FROM (dice, channels);
    shape.items = 1 + roll (dice, 2);
    return shape;
  }
  shape.format = roll_format (dice) ?: fk_format_find ("NV12");
  roll_tags (dice, &shape);
  shape.colorimetry.transfer = roll (dice, FK_TRANSFER_BT601 + 1);
  shape.colorimetry.primaries = roll (dice, FK_PRIMARIES_EBU3213 + 1);
  shape.peak_nits = ROLL_FROM (dice, ratios);
  shape.interlaced = roll (dice, 4) == 1;
  shape.par_n = ROLL_FROM (dice, ratios);
  shape.par_d = ROLL_FROM (dice, ratios);
  if (roll (dice, 8) == 1) {
    shape.window.x = roll (dice, shape.width);
    shape.window.y = roll (dice, shape.height);
    shape.window.width = 1 + roll (dice, shape.width - shape.window.x);
    shape.window.height = 1 + roll (dice, shape.height - shape.window.y);
  }
  return shape;
}

static FkShape roll_constraint (Dice *dice, const FkTraits *traits)
{
  static const guint sides[] = { 0, 1, 2, 5, 12, 31 };
  FkShape constraint = { 0 };

  if (traits->sizing == FK_SIZING_FREE) {
    constraint.width = ROLL_FROM (dice, sides);
    constraint.height = ROLL_FROM (dice, sides);
  }
  if (traits->layout == FK_LAYOUT_VIDEO && roll (dice, 2)) {
    constraint.format = roll_format (dice);
    roll_tags (dice, &constraint);
  }
  return constraint;
}

static FkParams *roll_params (Dice *dice, const FkChain *chain)
{
  static const double numbers[] = { 1.5, 0, -0.0, 1, -1, 2, 3, 0.1, 90, 255, 1e-40, 3e9, -3e9, 3e38,
    -3e38, 1e39 };
  FkParams *params = fk_params_new ();

  for (const char *const *name = fk_chain_get_live_names (chain); *name; name++) {
    const double values[] = { ROLL_FROM (dice, numbers), 2, -0.5 };
    fk_params_set (params, *name, values, roll (dice, 8) == 1 ? 3 : 1);
  }
  return params;
}

/* A chain that names in1 is a mix of two inputs. */
static FkChain *parse (const char *text, gboolean is_mix, GError **error)
{
  g_autoptr (FkChain) chain = fk_chain_new (text, error);
  if (!chain || !is_mix)
    return g_steal_pointer (&chain);

  g_autoptr (FkChain) first = fk_chain_new ("", NULL);
  g_autoptr (FkChain) second = fk_chain_new ("resize", NULL);
  return fk_chain_new_mix (
      chain, (FkChain *[]){ first, second }, (guint[]){ 0, 1 }, 2, NULL, error);
}

/* Returns: the chain of the canonical text, which must print as that text again */
static FkChain *parse_canonical (const FkChain *chain, gboolean is_mix)
{
  g_autofree char *text = fk_chain_print (chain);
  g_autoptr (GError) error = NULL;
  FkChain *twin = parse (text, is_mix, &error);
  if (g_error_matches (error, FK_ERROR, FK_ERROR_LIMIT))
    return NULL;

  g_assert_no_error (error);
  g_autofree char *again = fk_chain_print (twin);
  g_assert_cmpstr (again, ==, text);
  return twin;
}

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static GOnce once = G_ONCE_INIT;
  g_once (&once, add_files, NULL);

  Dice dice = take_dice (&data, &size);
  Dice ways = { dice.next + MIN (dice.end - dice.next, SHAPE_DICE), dice.end };
  g_autofree char *text = g_strndup ((const char *) data, size);
  g_autoptr (GError) error = NULL;
  gboolean is_mix = strstr (text, "in1") != NULL;
  g_autoptr (FkChain) chain = parse (text, is_mix, &error);
  if (!check_outcome (chain != NULL, error))
    return 0;

  g_autoptr (FkChain) twin = parse_canonical (chain, is_mix);
  Trial trial = { chain, .n_inputs = 1 + is_mix, .twin = twin };
  for (guint i = 0; i < trial.n_inputs; i++)
    trial.inputs[i] = roll_input (&dice, fk_chain_get_input_layout (chain, i));
  for (guint i = 0; i < fk_chain_count_outputs (chain); i++)
    trial.constraints[i] = roll_constraint (&dice, fk_chain_get_traits (chain, i));
  g_autoptr (FkParams) params = roll_params (&dice, chain);
  trial.params = params;
  trial_run (&trial, &ways);
  return 0;
}
