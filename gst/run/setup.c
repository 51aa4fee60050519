/* Notes an element's pads, and finds the kernels for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/setup.h"

#include <stdlib.h>
#include <string.h>

#include "caps/parse.h"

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
    .n_inputs = fk_setup_count_kernel_inputs (setup), .n_missing = setup->n_missing,
    .is_listed = fk_setup_count_items (setup) > 1 };
  for (guint i = 1;
       setup->kind == FK_ELEMENT_BATCH && !key.has_unlike_pads && i < setup->inputs->len; i++)
    key.has_unlike_pads = fk_setup_is_new_shape (setup, i);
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
  return is_general || key->has_unlike_pads ? FK_TIER_GENERAL : FK_TIER_SPECIALISED;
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
