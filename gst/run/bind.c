/* Reads the pads' caps, and makes the chain that is compiled for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/bind.h"

#include "caps/parse.h"
#include "run/detectors.h"
#include "run/layers.h"

/* Refuses a chain that the element can never run, or with @is_part one that a mix's pad cannot. */
static gboolean check_chain (
    FkElementKind kind, const FkChain *chain, gboolean is_part, GError **error)
{
  const FkTraits *traits = fk_chain_get_traits (chain, 0);
  gboolean has_taps = fk_chain_count_outputs (chain) > 1, is_batch = kind == FK_ELEMENT_BATCH;
  gboolean needs_pads = FALSE;
  for (guint i = 1; i < fk_chain_count_outputs (chain); i++)
    needs_pads |= !fk_chain_get_traits (chain, i)->is_attached;
  const char *fault = NULL;
  if (is_part && (traits->batching != FK_BATCHING_NONE || traits->uses_regions)) {
    fault = "a pad's chain cannot have rois, redact, crops, tiles or history; put that after the "
            "expr, or in an fkfuse in front of the pad";
  } else if (kind == FK_ELEMENT_MIX && (is_part ? has_taps : needs_pads)) {
    fault = "fkmix has one output, so its chains cannot have a tap; put the tap in an fkfuse "
            "before or after it";
  } else if (is_batch && has_taps) {
    fault = "fkbatch has one output, so its chain cannot have a tap or attach one; "
            "put the tap in an fkfuse in front of the pad";
  } else if (is_batch && traits->batching == FK_BATCHING_HISTORY) {
    if (traits->layout != FK_LAYOUT_CTHW)
      fault = "fkbatch makes the batch, so history cannot make another; "
              "end the chain with write:cthw for a clip from each pad";
  } else if (is_batch && traits->batching != FK_BATCHING_NONE) {
    fault = "fkbatch makes the batch, so rois, crops or tiles cannot make another; "
            "run that chain in an fkfuse for each stream";
  } else if (is_batch && traits->layout == FK_LAYOUT_VIDEO) {
    fault =
        "fkbatch writes a tensor, but the chain writes video; end it with write:chw or write:hwc";
  }
  if (fault)
    g_set_error_literal (error, FK_ERROR, FK_ERROR_ARGUMENT, fault);
  return !fault;
}

static gint find_output (const FkChain *chain, const FkOutputPad *output)
{
  return fk_chain_find_tap (chain, output->name, !output->pad);
}

static gint compare_taps (gconstpointer a, gconstpointer b, gpointer chain)
{
  return find_output (chain, a) - find_output (chain, b);
}

/* Puts the outputs in the chain's order. Returns: (nullable): the chain with only their taps */
static FkChain *select_taps (FkSetup *setup, GError **error)
{
  FkChain *chain = setup->given;
  g_array_sort_with_data (setup->outputs, compare_taps, chain);
  const FkOutputPad *first = fk_setup_get_output (setup, 0);
  if (find_output (chain, first) < 0) {
    g_autofree char *taps = fk_chain_describe_taps (chain, FALSE);
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "the pad %s has no tap: the chain has %s; add tap:%s to it, or release the pad",
        GST_PAD_NAME (first->pad), taps, first->name);
    return NULL;
  }
  if (setup->outputs->len == fk_chain_count_outputs (chain))
    return fk_chain_ref (chain);
  const char *names[FK_MAX_OUTPUTS] = { NULL };
  for (guint i = 1; i < setup->outputs->len; i++)
    names[i - 1] = fk_setup_get_output (setup, i)->name;
  return fk_chain_keep_taps (chain, names);
}

/* Returns: (nullable): the mix of the setup's inputs, and of @zeros for each number in @missing */
static FkChain *new_mix (
    const FkSetup *setup, const GArray *missing, FkChain *zeros, GError **error)
{
  guint n_known = setup->inputs->len, count = n_known + missing->len;
  g_autofree FkChain **parts = g_new (FkChain *, count);
  g_autofree guint *numbers = g_new (guint, count);
  for (guint i = 0; i < count; i++) {
    parts[i] = i < n_known ? fk_setup_get_input (setup, i)->part : zeros;
    numbers[i] = i < n_known ? fk_setup_get_input (setup, i)->pad->number
                             : g_array_index (missing, guint, i - n_known);
  }
  return fk_chain_new_mix (setup->given, parts, numbers, count, "sink_", error);
}

/* Adds to @missing the pads that the running mix reads, and that have been released since. */
static void add_released_pads (const FkSetup *setup, GArray *missing)
{
  for (const guint *number = setup->kept.mixed; number < setup->kept.mixed + setup->kept.n_mixed;
       number++) {
    gboolean is_there = FALSE;
    for (guint i = 0; i < setup->inputs->len; i++)
      is_there |= fk_setup_get_input (setup, i)->pad->number == *number;
    for (guint i = 0; i < missing->len; i++)
      is_there |= g_array_index (missing, guint, i) == *number;
    if (!is_there)
      g_array_append_val (missing, *number);
  }
}

/* Makes the compiled chain of a mix. Of the pads @missing, it keeps those that the chain needs. */
static gboolean compose_mix (FkSetup *setup, GArray *missing, GError **error)
{
  setup->compiled = missing->len == 0 ? new_mix (setup, missing, NULL, NULL) : NULL;
  if (setup->compiled)
    return TRUE;
  /* The zeros go through the first input's chain, which gives them their size. */
  g_autofree char *first = fk_chain_print (fk_setup_get_input (setup, 0)->part);
  g_autofree char *text = g_strconcat (first, *first ? "|" : "", "expr:0", NULL);
  g_autoptr (FkChain) zeros = fk_chain_new (text, error);
  if (zeros && !(setup->compiled = new_mix (setup, missing, zeros, NULL))) {
    add_released_pads (setup, missing);
    setup->compiled = new_mix (setup, missing, zeros, error);
  }
  for (guint i = missing->len; setup->compiled && i-- > 0;) {
    guint number = g_array_index (missing, guint, i);
    FkChain *smaller = new_mix (setup, g_array_remove_index (missing, i), zeros, NULL);
    if (smaller) {
      fk_chain_unref (setup->compiled);
      setup->compiled = smaller;
    } else {
      g_array_insert_val (missing, i, number);
    }
  }
  setup->n_missing = missing->len;
  return setup->compiled != NULL;
}

static gboolean is_gray (const FkSetupInput *input)
{
  const FkShape *shape = &input->media.shape;
  return shape->format ? fk_format_get_model (shape->format) == FK_MODEL_GRAY
                       : shape->channels == 1;
}

/* Has gray video read as colour, or the reverse, where the batch is of the other sort. */
static void unify_channels (FkSetup *setup)
{
  guint most = 1;
  for (guint i = 0; i < setup->inputs->len; i++)
    most = is_gray (fk_setup_get_input (setup, i)) ? most : 3;
  guint channels = setup->kept.channels = setup->kept.channels ?: most;
  for (guint i = 0; i < setup->inputs->len; i++) {
    FkSetupInput *input = fk_setup_get_input (setup, i);
    if (input->shape.format && is_gray (input) != (channels == 1))
      input->shape.channels = input->media.shape.channels = channels;
  }
}

gboolean fk_setup_input_follow_view (FkSetupInput *input, GError **error)
{
  input->shape = input->media.shape;
  gboolean is_inside = fk_view_apply (&input->view, &input->media.info, &input->shape, error);
  /* A history belongs to one kernel, which must then serve both fields. */
  if (input->has_history && input->shape.one_field)
    input->shape.bottom_first = FALSE;
  return is_inside;
}

static gboolean remembers (const FkChain *chain)
{
  for (guint i = 0; i < fk_chain_count_outputs (chain); i++) {
    const FkTraits *traits = fk_chain_get_traits (chain, i);
    if (traits->has_state || traits->batching == FK_BATCHING_HISTORY)
      return TRUE;
  }
  return FALSE;
}

/* Refuses a chain that cannot take the buffers of several surfaces that an input of @setup has. */
static gboolean check_surfaces (const FkSetup *setup, const FkChain *chain, GError **error)
{
  const char *fault = NULL;
  for (guint i = 0; i < setup->inputs->len; i++) {
    const FkChain *part = fk_setup_get_input (setup, i)->part;
    if (remembers (chain) || (part && remembers (part)))
      fault = "prev, last and peak=auto have no one frame before";
  }
  for (guint i = 0; i < fk_chain_count_outputs (chain); i++) {
    if (fk_chain_get_traits (chain, i)->batching != FK_BATCHING_NONE)
      fault = "rois, crops, tiles or history cannot make another";
  }
  if (setup->kind == FK_ELEMENT_MIX && fk_setup_get_input (setup, 0)->n_surfaces == 1)
    fault = "the first pad of a mix must have one too";
  if (fault) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "each buffer is a batch of surfaces, so %s; or put nvstreamdemux in front", fault);
  }
  return !fault;
}

gboolean fk_setup_bind (FkSetup *setup, GError **error)
{
  g_autoptr (FkChain) chain =
      check_chain (setup->kind, setup->given, FALSE, error) ? select_taps (setup, error) : NULL;
  if (!chain || !fk_detectors_check_chain (setup->detectors, chain, error))
    return FALSE;
  if (setup->composes && !fk_layers_prepare (setup, error))
    return FALSE;
  g_autoptr (GArray) missing = g_array_new (FALSE, FALSE, sizeof (guint));
  for (guint i = 0; i < setup->inputs->len;) {
    FkSetupInput *input = fk_setup_get_input (setup, i);
    if (input->part && !check_chain (setup->kind, input->part, TRUE, error))
      return fk_blame_pad (input->pad->pad, error);
    if (!input->caps || input->is_left_out) {
      g_array_append_val (missing, input->pad->number);
      g_array_remove_index (setup->inputs, i);
      continue;
    }
    FkLayout layout = fk_input_get_layout (chain, input->part);
    input->has_history = remembers (chain) || (input->part && remembers (input->part));
    if (!fk_media_from_caps (&input->media, input->caps, layout, error) ||
        !fk_setup_input_follow_view (input, error))
      return fk_blame_pad (input->pad->pad, error);
    input->n_surfaces = MAX (input->media.n_surfaces, input->view.surface.capacity);
    if (input->n_surfaces > 1 && !check_surfaces (setup, chain, error))
      return fk_blame_pad (input->pad->pad, error);
    i++;
  }
  if (setup->inputs->len == 0)
    return TRUE;

  if (setup->kind == FK_ELEMENT_BATCH)
    unify_channels (setup);
  if (setup->composes && !fk_layers_bind (setup, error))
    return FALSE;
  if (setup->kind != FK_ELEMENT_MIX || setup->composes)
    setup->compiled = g_steal_pointer (&chain);
  else if (!compose_mix (setup, missing, error))
    return FALSE;
  for (setup->kept.n_mixed = 0; setup->kept.n_mixed < FK_MAX_INPUTS &&
       fk_chain_get_mixed_input (
           setup->compiled, setup->kept.n_mixed, &setup->kept.mixed[setup->kept.n_mixed]);)
    setup->kept.n_mixed++;
  /* A kernel file has its own code for each input, and so cannot run without them all. */
  if (setup->n_missing > 0 && setup->device->kernel_file)
    g_clear_pointer (&setup->compiled, fk_chain_unref);
  for (guint i = 0; setup->compiled && i < setup->outputs->len; i++)
    fk_setup_get_output (setup, i)->traits = fk_chain_get_traits (setup->compiled, i);
  return TRUE;
}
