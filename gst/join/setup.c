/* Builds setups, and finds or compiles their kernels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "setup.h"

#include <stdlib.h>

#include "choose.h"
#include "window.h"

struct FkUnit {
  FkKernel *kernel;
  FkChain *compiled;
  FkPast past;

  FkEngine *engine;
  FkChain *chain; /* The element's. */
  guint owner;    /* The stream whose history it keeps, or zero. */
  FkShape output;
  guint n_inputs;
  FkShape inputs[FK_MAX_INPUTS];
  FkChain *parts[FK_MAX_INPUTS]; /* The pads' chains in a mix. */
  guint numbers[FK_MAX_INPUTS];
};

FkKernel *fk_unit_get_kernel (const FkUnit *unit)
{
  return unit->kernel;
}

FkPast *fk_unit_get_past (FkUnit *unit)
{
  return &unit->past;
}

static void clear_unit (gpointer data)
{
  FkUnit *unit = data;
  fk_kernel_free (unit->kernel);
  fk_past_clear (&unit->past);
  for (guint i = 0; i < unit->n_inputs; i++)
    g_clear_pointer (&unit->parts[i], fk_chain_unref);
  fk_chain_unref (unit->compiled);
  fk_chain_unref (unit->chain);
  fk_engine_unref (unit->engine);
}

static void release_unit (gpointer unit)
{
  g_atomic_rc_box_release_full (unit, clear_unit);
}

static void clear_source (gpointer data)
{
  FkSource *source = data;
  g_clear_pointer (&source->chain, fk_chain_unref);
  fk_input_clear (&source->input);
}

FkSetup *fk_setup_new (FkChain *chain, FkEngine *engine)
{
  FkSetup *setup = g_atomic_rc_box_new0 (FkSetup);
  setup->chain = fk_chain_ref (chain);
  setup->engine = fk_engine_ref (engine);
  setup->sources = g_array_new (FALSE, TRUE, sizeof (FkSource));
  g_array_set_clear_func (setup->sources, clear_source);
  setup->units = g_ptr_array_new_with_free_func (release_unit);
  return setup;
}

FkSetup *fk_setup_ref (FkSetup *setup)
{
  return g_atomic_rc_box_acquire (setup);
}

static void clear_setup (gpointer data)
{
  FkSetup *setup = data;
  g_ptr_array_unref (setup->units);
  g_array_unref (setup->sources);
  gst_clear_caps (&setup->caps);
  fk_chain_unref (setup->chain);
  fk_engine_unref (setup->engine);
}

void fk_setup_unref (FkSetup *setup)
{
  g_atomic_rc_box_release_full (setup, clear_setup);
}

static int compare_number (const void *number, const void *source)
{
  guint wanted = *(const guint *) number, own = ((const FkSource *) source)->number;
  return (wanted > own) - (wanted < own);
}

FkSource *fk_setup_find_source (const FkSetup *setup, guint number)
{
  if (!setup || setup->sources->len == 0)
    return NULL;
  return bsearch (
      &number, setup->sources->data, setup->sources->len, sizeof (FkSource), compare_number);
}

gboolean fk_setup_describe_source (const FkSetup *setup, FkSource *source, GstCaps *caps,
    GstBuffer *buffer, const FkSource *earlier, GError **error)
{
  FkLayout layout = fk_chain_get_input_layout (source->chain ?: setup->chain, 0);
  if (source->chain && layout == FK_LAYOUT_VIDEO)
    layout = FK_LAYOUT_HWC;
  if (!fk_input_set_caps (&source->input, caps, layout, error) ||
      !fk_input_get_shape (&source->input, buffer, &source->shape, error)) {
    g_prefix_error (error, "sink_%u: ", source->number);
    return FALSE;
  }
  /* A tensor's dimensions mean what the new chain says. */
  if (!buffer && earlier && earlier->input.caps == caps && source->shape.layout == FK_LAYOUT_VIDEO)
    source->shape = earlier->shape;
  return TRUE;
}

gboolean fk_setup_drop_unknown_sources (FkSetup *setup)
{
  guint n_before = setup->sources->len;
  for (guint i = n_before; i-- > 0;) {
    if (fk_setup_get_source (setup, i)->input.caps)
      continue;
    setup->awaited = fk_setup_get_source (setup, i)->number;
    g_array_remove_index (setup->sources, i);
  }
  return setup->sources->len < n_before;
}

static void find_fastest_rate (FkSetup *setup)
{
  setup->rate_n = 0;
  setup->rate_d = 1;
  for (guint i = 0; i < setup->sources->len; i++) {
    gint n, d;
    GstStructure *fields = gst_caps_get_structure (fk_setup_get_source (setup, i)->input.caps, 0);
    if (gst_structure_get_fraction (fields, "framerate", &n, &d) &&
        gst_util_fraction_compare (n, d, setup->rate_n, setup->rate_d) > 0) {
      setup->rate_n = n;
      setup->rate_d = d;
    }
  }
}

gboolean fk_setup_choose_caps (
    FkSetup *setup, const FkRoute *route, const FkSource *source, GstPad *pad, GError **error)
{
  if (setup->rate_d == 0)
    find_fastest_rate (setup);
  g_autoptr (GstCaps) input_caps = gst_caps_copy (source->input.caps);
  gst_caps_set_simple (
      input_caps, "framerate", GST_TYPE_FRACTION, setup->rate_n, setup->rate_d, NULL);
  /* The caps of mixed video must hold for its interlaced frames too. */
  FkShape input = source->shape;
  input.interlaced = source->input.media.shape.interlaced;

  FkLayout layout = fk_chain_get_traits (route->chain, 0)->layout;
  setup->caps = fk_route_choose_caps (route, pad, input_caps, &input, error);
  return setup->caps && fk_media_from_caps (&setup->media, setup->caps, layout, error);
}

static guint get_owner (const FkNeed *need)
{
  return need->is_private ? need->sources[0].stream_id : 0;
}

static gboolean meets (const FkUnit *unit, const FkSetup *setup, const FkNeed *need)
{
  if (unit->engine != setup->engine || unit->chain != setup->chain ||
      unit->owner != get_owner (need) || unit->n_inputs != need->n_sources ||
      !fk_shape_equal (&unit->output, &need->output))
    return FALSE;
  for (guint i = 0; i < need->n_sources; i++) {
    const FkSource *source = &need->sources[i];
    FkShape input = fk_window_get_kernel_shape (&source->shape);
    if (!fk_shape_equal (&unit->inputs[i], &input) || unit->parts[i] != source->chain ||
        (source->chain && unit->numbers[i] != source->number))
      return FALSE;
  }
  return TRUE;
}

static FkUnit *find_unit (const GPtrArray *units, const FkSetup *setup, const FkNeed *need)
{
  for (guint i = 0; units && i < units->len; i++) {
    if (meets (units->pdata[i], setup, need))
      return units->pdata[i];
  }
  return NULL;
}

static void assign (const FkNeed *need, FkUnit *unit)
{
  for (guint i = 0; i < need->n_sources; i++)
    need->sources[i].unit = unit;
}

gboolean fk_setup_reuse_unit (FkSetup *setup, const FkNeed *need, const GPtrArray *known)
{
  FkUnit *unit = find_unit (setup->units, setup, need);
  if (!unit && (unit = find_unit (known, setup, need)))
    g_ptr_array_add (setup->units, g_atomic_rc_box_acquire (unit));
  assign (need, unit);
  return unit != NULL;
}

gboolean fk_setup_compile_unit (FkSetup *setup, const FkNeed *need, GError **error)
{
  FkUnit unit = { .owner = get_owner (need), .output = need->output, .n_inputs = need->n_sources };
  for (guint i = 0; i < need->n_sources; i++)
    unit.inputs[i] = fk_window_get_kernel_shape (&need->sources[i].shape);
  unit.kernel = fk_engine_new_kernel (
      setup->engine, need->chain, unit.inputs, unit.n_inputs, &unit.output, 1, error);
  if (!unit.kernel)
    return FALSE;

  unit.compiled = fk_chain_ref (need->chain);
  unit.chain = fk_chain_ref (setup->chain);
  unit.engine = fk_engine_ref (setup->engine);
  for (guint i = 0; i < need->n_sources; i++) {
    const FkSource *source = &need->sources[i];
    unit.parts[i] = source->chain ? fk_chain_ref (source->chain) : NULL;
    unit.numbers[i] = source->number;
  }
  FkUnit *shared = g_atomic_rc_box_dup (sizeof unit, &unit);
  g_ptr_array_add (setup->units, shared);
  assign (need, shared);
  return TRUE;
}

gboolean fk_setup_fit_params (const FkSetup *setup, const FkParams *params, GError **error)
{
  if (!fk_chain_check_params (setup->chain, params, error))
    return FALSE;
  for (guint i = 0; i < setup->units->len; i++) {
    const FkUnit *unit = setup->units->pdata[i];
    if (fk_chain_get_live_names (unit->compiled)[0] &&
        !fk_chain_fit_params (unit->compiled, unit->inputs, unit->n_inputs, params, error))
      return FALSE;
  }
  return TRUE;
}
