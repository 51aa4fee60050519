/* Fits an element's chain to its pads, and finds the kernels for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/setup.h"

#include <stdlib.h>
#include <string.h>

#include "caps/parse.h"
#include "run/detectors.h"
#include "run/layers.h"

static void clear_input (gpointer data)
{
  FkSetupInput *input = data;
  g_clear_pointer (&input->part, fk_chain_unref);
  gst_clear_caps (&input->caps);
  gst_object_unref (input->pad->pad);
}

static FkSetup *new_empty (FkElementKind kind, FkSharedDevice *device, FkChain *chain)
{
  FkSetup *setup = g_new0 (FkSetup, 1);
  setup->kind = kind;
  setup->device = fk_shared_device_ref (device);
  setup->given = fk_chain_ref (chain);
  setup->composes = kind == FK_ELEMENT_MIX && !fk_chain_can_mix (chain);
  setup->inputs = g_array_new (FALSE, FALSE, sizeof (FkSetupInput));
  setup->outputs = g_array_new (FALSE, FALSE, sizeof (FkOutputPad));
  g_array_set_clear_func (setup->inputs, clear_input);
  g_array_set_clear_func (setup->outputs, (GDestroyNotify) fk_output_pad_clear);
  return setup;
}

/* Adds a copy of @input, with references of its own. */
static void add_input (FkSetup *setup, FkSetupInput input)
{
  gst_object_ref (input.pad->pad);
  input.part = input.part ? fk_chain_ref (input.part) : NULL;
  input.caps = input.caps ? gst_caps_ref (input.caps) : NULL;
  g_array_append_val (setup->inputs, input);
}

FkSetup *fk_setup_copy (const FkSetup *draft)
{
  FkSetup *setup = new_empty (draft->kind, draft->device, draft->given);
  setup->kept = draft->kept;
  setup->canvas = draft->canvas;
  setup->detectors = draft->detectors;
  for (guint i = 0; i < draft->inputs->len; i++)
    add_input (setup, *fk_setup_get_input (draft, i));
  g_array_append_vals (setup->outputs, draft->outputs->data, draft->outputs->len);
  for (guint i = 0; i < setup->outputs->len; i++) {
    if (fk_setup_get_output (setup, i)->pad)
      gst_object_ref (fk_setup_get_output (setup, i)->pad);
  }
  return setup;
}

/* Returns: how many frames a buffer from each pad of @draft can hold in all */
static guint count_frames (const FkSetup *draft)
{
  guint count = 0;
  for (guint i = 0; i < draft->inputs->len; i++) {
    const FkSetupInput *input = fk_setup_get_input (draft, i);
    FkMedia media = { 0 };
    if (input->caps)
      fk_media_from_caps (&media, input->caps, FK_LAYOUT_VIDEO, NULL);
    count += MAX (MAX (media.n_surfaces, input->view.surface.capacity), 1);
  }
  return count;
}

FkSetup *fk_setup_new (
    const FkSettings *settings, FkChain *chain, GstPad *pad, FkSetupPurpose purpose)
{
  FkSetup *setup =
      new_empty (settings->kind, settings->device, chain && !pad ? chain : settings->chain);
  g_autoptr (GPtrArray) pads = fk_input_pads_list (settings->element);
  for (guint i = 0; i < pads->len; i++) {
    FkInputPad *own = pads->pdata[i];
    add_input (setup,
        (FkSetupInput){ own, own->pad == pad ? chain : own->chain, own->caps, own->view,
            own->is_left_out && purpose == FK_SETUP_TO_TRY });
  }
  for (const GList *link = settings->element->srcpads; link; link = link->next) {
    gboolean is_tap = g_str_has_prefix (GST_PAD_NAME (link->data), FK_TAP_PREFIX);
    if (is_tap && purpose != FK_SETUP_TO_START && !gst_pad_is_linked (link->data))
      continue;
    FkOutputPad output = { gst_object_ref (link->data), fk_pad_get_tap_name (link->data),
      .is_discont = is_tap };
    g_array_append_val (setup->outputs, output);
  }
  for (guint i = 1; i < fk_chain_count_outputs (setup->given); i++) {
    FkOutputPad output = { .name = fk_chain_get_tap_name (setup->given, i) };
    if (fk_chain_get_traits (setup->given, i)->is_attached)
      g_array_append_val (setup->outputs, output);
  }
  setup->detectors = settings->detectors;
  if (setup->kind != FK_ELEMENT_FUSE)
    setup->kept = settings->kept;
  /* A mix has the rate of its fastest pad, whichever that is now. */
  if (setup->kind == FK_ELEMENT_MIX) {
    setup->kept.rate_n = setup->kept.rate_d = 0;
    setup->canvas.background = g_value_get_enum (&settings->values[FK_PROP_BACKGROUND]);
  }
  if (setup->kind == FK_ELEMENT_BATCH) {
    setup->kept.items = g_value_get_uint (&settings->values[FK_PROP_BATCH_SIZE])
        ?: settings->kept.items
        ?: MIN (count_frames (setup), FK_MAX_ITEMS);
  }
  return setup;
}

void fk_setup_free (FkSetup *setup)
{
  g_array_unref (setup->inputs);
  g_array_unref (setup->outputs);
  g_clear_pointer (&setup->compiled, fk_chain_unref);
  fk_chain_unref (setup->given);
  fk_shared_device_unref (setup->device);
  g_free (setup);
}

static int compare_number (const void *pad, const void *input)
{
  guint a = ((const FkInputPad *) pad)->number, b = ((const FkSetupInput *) input)->pad->number;
  return (a > b) - (a < b);
}

FkSetupInput *fk_setup_find_input (const FkSetup *setup, const FkInputPad *pad)
{
  if (!setup || setup->inputs->len == 0)
    return NULL;
  FkSetupInput *input =
      bsearch (pad, setup->inputs->data, setup->inputs->len, sizeof *input, compare_number);
  return input && input->pad == pad ? input : NULL;
}

FkOutputPad *fk_setup_find_output (const FkSetup *setup, const GstPad *pad)
{
  for (guint i = 0; setup && i < setup->outputs->len; i++) {
    if (fk_setup_get_output (setup, i)->pad == pad)
      return fk_setup_get_output (setup, i);
  }
  return NULL;
}

FkOutputPad *fk_setup_find_attached (const FkSetup *setup, const char *name)
{
  for (guint i = 0; setup && i < setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (setup, i);
    if (!output->pad && g_str_equal (output->name, name))
      return output;
  }
  return NULL;
}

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
  if (setup->composes && !fk_layers_check (setup, error))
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

/* Fills @shapes with those of the frames of the kernel whose first input is number @first. */
static void get_shapes (const FkSetup *setup, guint first, FkShape shapes[FK_MAX_INPUTS])
{
  shapes[0] = setup->canvas.shape;
  for (guint i = 0; !setup->composes && i < fk_setup_count_frames_per_run (setup); i++)
    shapes[i] = fk_setup_get_input (setup, first + i)->shape;
}

/* Returns: the key of the kernel for frames of @shapes, but for its outputs */
static FkKernelKey get_key (const FkSetup *setup, const FkShape *shapes)
{
  FkKernelKey key = { setup->device, setup->given, setup->compiled,
    .n_inputs = fk_setup_count_kernel_inputs (setup), .n_missing = setup->n_missing };
  for (guint i = 0; i < key.n_inputs; i++)
    key.inputs[i] = fk_crop_get_kernel_shape (&shapes[i < setup->inputs->len ? i : 0]);
  return key;
}

/* A stream waits for a compile only before its first frame. That gives general code where sizes
 * differ or are likely to, and where a GPU is to take many frames in one launch. */
static FkTier choose_least_tier (const FkSetup *setup, const FkKernelKey *key)
{
  if (!setup->may_wait)
    return FK_TIER_INTERPRETED;
  gboolean is_gpu = !g_str_has_prefix (fk_device_get_backend (setup->device->device), "cpu");
  gboolean is_general = setup->composes || (is_gpu && fk_setup_count_items (setup) > 1);
  for (guint i = 0; i < key->n_inputs; i++)
    is_general |= key->inputs[i].window.width > 0;
  for (guint i = 1; setup->kind == FK_ELEMENT_BATCH && i < setup->inputs->len; i++)
    is_general |= fk_setup_is_new_shape (setup, i);
  return is_general ? FK_TIER_GENERAL : FK_TIER_SPECIALISED;
}

FkCachedKernel *fk_setup_get_kernel (
    const FkSetup *setup, FkKernelCache *cache, const FkShape *shapes, guint owner, GError **error)
{
  FkKernelKey key = get_key (setup, shapes);
  for (guint i = 0; i < setup->outputs->len; i++) {
    const FkOutputPad *output = fk_setup_get_output (setup, i);
    key.outputs[i] = fk_media_get_constraint (&output->media);
    if (fk_setup_count_items (setup) && output->traits->layout != FK_LAYOUT_VIDEO)
      key.outputs[i].items = 1;
  }
  for (guint i = 0; i < setup->inputs->len; i++)
    key.owner = fk_setup_get_input (setup, i)->has_history ? owner : key.owner;
  if (setup->kind == FK_ELEMENT_BATCH && fk_setup_get_output (setup, 0)->traits->uses_regions)
    key.owner = owner;
  return fk_kernel_cache_get (cache, &key, choose_least_tier (setup, &key), error);
}

gboolean fk_setup_query_file (const FkSetup *setup, FkKernelCache *cache, const FkSetupInput *first,
    FkShape outputs[FK_MAX_OUTPUTS])
{
  /* A pipe can be read only once, and that must be for the negotiated frames. */
  const char *path = setup->device->kernel_file;
  if (!path || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return FALSE;

  FkShape shapes[FK_MAX_INPUTS];
  get_shapes (setup, (guint) (first - fk_setup_get_input (setup, 0)), shapes);
  FkKernelKey key = get_key (setup, shapes);
  key.is_open = TRUE;
  const FkCachedKernel *cached = fk_kernel_cache_get (cache, &key, FK_TIER_SPECIALISED, NULL);
  for (guint i = 0; cached && i < setup->outputs->len; i++)
    outputs[i] = fk_kernel_get_result (cached->kernel, i)->shape;
  return cached != NULL;
}

gboolean fk_setup_find_kernels (FkSetup *setup, FkKernelCache *cache, GError **error)
{
  guint n_kernels = setup->kind == FK_ELEMENT_BATCH ? setup->inputs->len : 1;
  for (guint first = 0; setup->compiled && first < n_kernels; first++) {
    FkSetupInput *input = fk_setup_get_input (setup, first);
    FkShape shapes[FK_MAX_INPUTS];
    get_shapes (setup, first, shapes);
    FkCachedKernel *kernel = fk_setup_get_kernel (setup, cache, shapes, input->pad->id, error);
    if (!kernel)
      return setup->kind == FK_ELEMENT_BATCH && fk_blame_pad (input->pad->pad, error);
    if (kernel != input->kernel) {
      input->earlier[1] = kernel == input->earlier[0] ? input->earlier[1] : input->earlier[0];
      input->earlier[0] = input->kernel;
    }
    input->kernel = kernel;
  }
  return TRUE;
}

gboolean fk_setup_fit_params (const FkSetup *setup, const FkParams *params, GError **error)
{
  if (setup->compiled && setup->composes)
    return fk_layers_fit_params (setup, params, error);
  if (!setup->compiled || !fk_chain_get_live_names (setup->compiled)[0])
    return TRUE;
  for (guint i = 0; i < (setup->kind == FK_ELEMENT_BATCH ? setup->inputs->len : 1); i++) {
    FkShape shapes[FK_MAX_INPUTS];
    get_shapes (setup, i, shapes);
    FkKernelKey key = get_key (setup, shapes);
    if (fk_setup_is_new_shape (setup, i) &&
        !fk_chain_fit_params (setup->compiled, key.inputs, key.n_inputs, params, error))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_setup_is_new_shape (const FkSetup *setup, guint index)
{
  const FkShape *shape = &fk_setup_get_input (setup, index)->shape;
  guint first = 0;
  while (!fk_shape_equal (&fk_setup_get_input (setup, first)->shape, shape))
    first++;
  return first == index;
}
