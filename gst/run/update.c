/* Decides before each frame whether the running setup still holds, and replaces it if not.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/update.h"

#include <string.h>

#include "caps/overlays.h"
#include "caps/parse.h"
#include "memory/registry.h"
#include "meta/geometry.h"
#include "run/bind.h"
#include "run/layers.h"
#include "run/leave-out.h"
#include "run/negotiate.h"

/* This says how much of the running setup is outdated. Each step includes those before it. */
typedef enum {
  STALE_NOTHING,
  STALE_VALUES,
  STALE_KERNELS,
  STALE_CAPS,
} Staleness;

/* Moves to the CUDA context of a frame, unless another pad's frames are in the present one. */
static gboolean follow_context (
    FkRunner *self, const FkInputFrame *frames, guint count, GError **error)
{
  const FkSharedDevice *device = self->settings.device;
  GstCudaContext *context = NULL;
  FkInputPad *foreign = NULL;
  for (guint i = 0; device->context && !fk_runner_is_idle (self) && i < count; i++) {
    if (!frames[i].buffer)
      continue;
    FkMemoryLocation location = fk_buffer_locate (frames[i].buffer, device);
    if (location.memory == FK_MEMORY_DEVICE || location.foreign_context)
      frames[i].pad->native_to = location.foreign_context ? NULL : device;
    if (location.foreign_context && !foreign) {
      context = location.foreign_context;
      foreign = frames[i].pad;
    }
  }
  for (guint i = 0; foreign && self->setup && i < self->setup->inputs->len; i++)
    foreign = fk_setup_get_input (self->setup, i)->pad->native_to == device ? NULL : foreign;
  if (foreign && !fk_runner_move_to_context (self, context, error))
    return FALSE;
  if (foreign && self->settings.device != device)
    foreign->native_to = self->settings.device;
  return TRUE;
}

/* @input, if it is given, has the caps of @frame. */
static FkBufferView get_view (const FkInputFrame *frame, const FkSetupInput *input)
{
  FkMedia media;
  if (input)
    return fk_buffer_get_full_view (frame->buffer, &input->media);
  return fk_media_from_caps (&media, frame->caps, FK_LAYOUT_VIDEO, NULL)
      ? fk_buffer_get_full_view (frame->buffer, &media)
      : fk_buffer_get_view (frame->buffer);
}

/* Notes the caps and the view of @frame on its pad, where new setups find them. The caller holds
 * the object lock. */
static Staleness follow_frame (FkRunner *self, FkInputFrame *frame)
{
  FkInputPad *pad = frame->pad;
  FkSetupInput *input = frame->input = fk_setup_find_input (self->setup, pad);
  if (!frame->caps)
    return STALE_NOTHING;
  gboolean has_new_caps = !pad->caps || !gst_caps_is_equal (pad->caps, frame->caps);
  FkBufferView view = has_new_caps ? fk_view_predict (&pad->view, frame->caps) : pad->view;
  if (frame->buffer)
    view = get_view (frame, has_new_caps ? NULL : input);
  if (frame->buffer && self->settings.kind == FK_ELEMENT_MIX)
    view.has_geometry = fk_geometry_read_meta (frame->buffer, &(FkInputGeometry){ 0 });
  view.orientation = frame->orientation;
  if ((input || pad->is_left_out) && pad->caps == frame->caps &&
      memcmp (&view, &pad->view, sizeof view) == 0)
    return STALE_NOTHING;

  gst_caps_replace (&pad->caps, frame->caps);
  pad->view = view;
  self->offered_metas &= !has_new_caps;
  if (has_new_caps || !input || view.orientation != input->view.orientation ||
      view.has_geometry != input->view.has_geometry || view.surface.capacity > input->n_surfaces)
    return STALE_CAPS;

  /* A crop that only moves keeps the caps, unless it swaps the fields. */
  FkRect before = fk_shape_get_picture (&input->shape);
  FkColorimetry tags = input->shape.colorimetry;
  input->view = view;
  if (!fk_setup_input_follow_view (input, NULL) ||
      memcmp (&tags, &input->shape.colorimetry, sizeof tags) != 0)
    return STALE_CAPS;
  FkRect now = fk_shape_get_picture (&input->shape);
  gboolean swaps_fields = input->media.shape.interlaced && (now.y ^ before.y) & 1;
  return now.width != before.width || now.height != before.height || swaps_fields ? STALE_CAPS
                                                                                  : STALE_KERNELS;
}

/* A pad of a mix that brings no frame has flushed, and counts as one that has had none.
 * Returns: whether there is such a pad */
static gboolean forget_flushed_pads (FkRunner *self, const FkInputFrame *frames, guint count)
{
  if (!self->setup || self->setup->kind != FK_ELEMENT_MIX)
    return FALSE;
  gboolean has_one = FALSE;
  for (guint i = 0; i < self->setup->inputs->len; i++) {
    FkInputPad *pad = fk_setup_get_input (self->setup, i)->pad;
    guint k = 0;
    while (k < count && frames[k].pad != pad)
      k++;
    if (k < count)
      continue;
    GST_OBJECT_LOCK (self->element);
    gst_clear_caps (&pad->caps);
    GST_OBJECT_UNLOCK (self->element);
    has_one = TRUE;
  }
  return has_one;
}

void fk_runner_announce (FkRunner *self, FkOutputPad *output)
{
  if (output->is_announced || !output->caps)
    return;
  self->klass->announce (self->element, output);
  /* A pad that is flushing does not take them, and gets them again for the next frame. */
  g_autoptr (GstCaps) stored = gst_pad_get_current_caps (output->pad);
  output->is_announced = stored && gst_caps_is_equal (stored, output->caps);
}

/* Makes @setup, which is negotiated and has its kernels, the running one. */
static void adopt (FkRunner *self, FkSetup *setup)
{
  FkSetup *old = self->setup;
  for (guint i = 0; i < setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (setup, i);
    FkOutputPad *before = output->pad ? fk_setup_find_output (old, output->pad)
                                      : fk_setup_find_attached (old, output->name);
    if (before)
      fk_output_pad_inherit (output, before);
    if (before && old->device != setup->device)
      fk_output_pad_stop_pool (output);
  }
  GST_OBJECT_LOCK (self->element);
  self->setup = setup;
  self->settings.kept = setup->kept;
  for (const GList *link = self->element->sinkpads; link; link = link->next) {
    FkInputPad *pad = fk_input_pad_get (link->data);
    pad->is_left_out = pad->caps && !fk_setup_find_input (setup, pad);
  }
  GST_OBJECT_UNLOCK (self->element);
  g_clear_pointer (&old, fk_setup_free);
}

/* Finds the kernels of @setup, unless it @is_idle. Before the first frame a GPU's interpreter is
 * made ready meanwhile, since the second frame may need it. */
static gboolean find_code (FkRunner *self, FkSetup *setup, gboolean is_idle, GError **error)
{
  g_autoptr (FkProgram) standby = setup->may_wait && !setup->device->kernel_file
      ? fk_program_new (setup->given, setup->device->device)
      : NULL;
  if (standby)
    fk_program_warm_up (standby, FALSE);
  if (!is_idle && !fk_setup_find_kernels (setup, self->kernels, error))
    return FALSE;
  if (standby)
    fk_program_warm_up (standby, TRUE);
  return TRUE;
}

/* Negotiates @setup and takes it over, or leaves the old one if that fails. */
static GstFlowReturn renegotiate (FkRunner *self, FkSetup *draft, GError **error)
{
  g_autoptr (FkSetup) unbound = draft;
  g_autoptr (FkSetup) setup = fk_setup_copy (unbound);
  GstFlowReturn flow = !fk_setup_bind (setup, error)      ? GST_FLOW_ERROR
      : !fk_setup_negotiate (setup, self->kernels, error) ? GST_FLOW_NOT_NEGOTIATED
                                                          : GST_FLOW_OK;
  if (flow != GST_FLOW_OK) {
    fk_setup_free (setup);
    setup = unbound->kind == FK_ELEMENT_FUSE
        ? NULL
        : fk_setup_leave_out (unbound, self->setup, self->kernels, &self->reporter);
    if (!setup)
      return flow;
    g_clear_error (error);
  }
  setup->may_wait = !self->has_had_frame;
  gboolean is_identity = fk_setup_is_identity (setup);
  gboolean is_idle = is_identity && !self->offered_metas && setup->outputs->len == 1;
  if (!find_code (self, setup, is_idle, error))
    return GST_FLOW_NOT_NEGOTIATED;

  /* Who answers upstream's allocation query depends on whether buffers pass through. */
  if (is_identity != self->is_identity && self->setup && self->setup->inputs->len > 0 &&
      setup->inputs->len > 0) {
    const FkSetupInput *input = fk_setup_get_input (setup, 0);
    if (gst_caps_is_equal (input->caps, fk_setup_get_input (self->setup, 0)->caps))
      gst_pad_push_event (input->pad->pad, gst_event_new_reconfigure ());
  }
  /* Upstream blends its overlays itself unless the chain does. */
  if (self->setup && fk_chain_burns (self->setup->given) != fk_chain_burns (setup->given)) {
    for (guint i = 0; i < setup->inputs->len; i++)
      gst_pad_push_event (fk_setup_get_input (setup, i)->pad->pad, gst_event_new_reconfigure ());
  }
  self->is_identity = is_identity;
  adopt (self, g_steal_pointer (&setup));
  return GST_FLOW_OK;
}

void fk_runner_report_kernels (FkRunner *self)
{
  guint n_passes = 0;
  FkTier slowest = FK_TIER_SPECIALISED;
  for (guint i = 0; i < self->setup->inputs->len; i++) {
    const FkCachedKernel *cached = fk_setup_get_input (self->setup, i)->kernel;
    if (!cached)
      continue;
    n_passes = MAX (n_passes, fk_kernel_get_n_passes (cached->kernel));
    slowest = MIN (slowest, fk_kernel_get_tier (cached->kernel));
    for (const char *const *w = fk_kernel_get_warnings (cached->kernel); *w; w++)
      fk_reporter_warn (&self->reporter, *w);
  }
  if (self->setup->composes && self->composer)
    slowest = fk_composer_get_tier (self->composer);
  if (n_passes == self->n_passes && slowest == self->tier)
    return;
  GST_OBJECT_LOCK (self->element);
  self->n_passes = n_passes;
  self->tier = slowest;
  GST_OBJECT_UNLOCK (self->element);
}

/* Moves histories to the kernels that now serve their pads, and frees the kernels that no input
 * needs any more. */
static void review_kernels (FkRunner *self)
{
  for (guint i = 0; i < self->setup->inputs->len; i++) {
    const FkSetupInput *input = fk_setup_get_input (self->setup, i);
    for (guint k = 0; k < G_N_ELEMENTS (input->earlier) && input->earlier[k]; k++)
      input->earlier[k]->is_in_use = TRUE;
    if (!input->kernel)
      continue;
    input->kernel->is_in_use = TRUE;
    if (fk_kernel_cache_continue_history (self->kernels, input->kernel, input->pad->last_kernel))
      input->pad->last_kernel = input->kernel;
  }
  fk_kernel_cache_sweep (self->kernels, self->sync);
  fk_runner_report_kernels (self);
}

/* Tells other threads where navigation events go, which live values can change. */
static void publish_geometry (FkRunner *self)
{
  const FkCachedKernel *cached =
      self->setup->compiled ? fk_setup_get_input (self->setup, 0)->kernel : NULL;
  GST_OBJECT_LOCK (self->element);
  for (guint i = 0; cached && i < self->setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (self->setup, i);
    g_free (output->point_map);
    output->point_map = fk_kernel_copy_point_map (cached->kernel, i);
  }
  GST_OBJECT_UNLOCK (self->element);
}

/* Takes the chain, its kernels and its values in one step, so that they reach the same frame.
 * Returns: (nullable): a new setup, if @staleness comes to ask for one */
static FkSetup *take_settings (FkRunner *self, Staleness *staleness)
{
  FkSettings *settings = &self->settings;
  GST_OBJECT_LOCK (self->element);
  if (settings->has_new_params) {
    fk_params_free (self->params);
    self->params = fk_settings_copy_params (settings);
    *staleness = MAX (*staleness, STALE_VALUES);
  }
  if (settings->needs_setup || !self->setup || self->setup->device != settings->device)
    *staleness = STALE_CAPS;
  if (self->changes.prepared)
    g_ptr_array_extend_and_steal (self->kernels, g_steal_pointer (&self->changes.prepared));
  settings->needs_setup = settings->has_new_params = FALSE;
  self->keep_source = g_value_get_boolean (&settings->values[FK_PROP_KEEP_SOURCE]);
  self->posts_messages = g_value_get_boolean (&settings->values[FK_PROP_POST_MESSAGES]);
  FkSetup *draft =
      *staleness == STALE_CAPS ? fk_setup_new (settings, NULL, NULL, FK_SETUP_TO_RUN) : NULL;
  GST_OBJECT_UNLOCK (self->element);
  return draft;
}

static GstFlowReturn update (FkRunner *self, FkInputFrame *frames, guint count, GError **error)
{
  Staleness staleness = STALE_NOTHING;
  for (guint i = 0; i < count; i++) {
    if (frames[i].buffer && !frames[i].caps) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "a buffer came without caps; set them on the source, or add rawvideoparse");
      fk_blame_pad (frames[i].pad->pad, error);
      return GST_FLOW_NOT_NEGOTIATED;
    }
  }
  /* A thread that tries a change must not find new caps on only some of a round's pads. */
  GST_OBJECT_LOCK (self->element);
  for (guint i = 0; i < count; i++) {
    Staleness own = follow_frame (self, &frames[i]);
    staleness = MAX (staleness, own);
  }
  GST_OBJECT_UNLOCK (self->element);
  if (forget_flushed_pads (self, frames, count) ||
      (self->setup && self->setup->composes && fk_layers_follow_pads (self->setup)))
    staleness = STALE_CAPS;
  if (!follow_context (self, frames, count, error))
    return GST_FLOW_ERROR;
  for (guint i = 0; self->setup && i < self->setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (self->setup, i);
    if (output->pad && gst_pad_check_reconfigure (output->pad)) {
      fk_output_pad_stop_pool (output);
      staleness = STALE_CAPS;
    }
  }

  FkSetup *draft = take_settings (self, &staleness);
  if (draft) {
    /* The negotiation that follows also answers the reconfigure events of new pads. */
    for (guint i = 0; i < draft->outputs->len; i++) {
      GstPad *pad = fk_setup_get_output (draft, i)->pad;
      if (pad && !fk_setup_find_output (self->setup, pad))
        gst_pad_check_reconfigure (pad);
    }
    GstFlowReturn flow = renegotiate (self, draft, error);
    if (flow != GST_FLOW_OK)
      return flow;
    for (guint i = 0; i < count; i++)
      frames[i].input = fk_setup_find_input (self->setup, frames[i].pad);
  } else if (staleness == STALE_KERNELS && !fk_runner_is_idle (self) &&
      !fk_setup_find_kernels (self->setup, self->kernels, error)) {
    return GST_FLOW_ERROR;
  }
  if (staleness >= STALE_KERNELS)
    review_kernels (self);
  if (staleness >= STALE_VALUES) {
    if (!fk_kernel_cache_set_params (self->kernels, self->params, error))
      return GST_FLOW_NOT_NEGOTIATED;
    publish_geometry (self);
  }
  if (staleness == STALE_CAPS)
    fk_reporter_recover (&self->reporter);
  return GST_FLOW_OK;
}

static gboolean is_refused (const FkOutputPad *output)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (output->pad);
  g_autoptr (GstCaps) taken = peer ? gst_pad_get_current_caps (peer) : NULL;
  return peer && !(taken && gst_caps_is_equal (taken, output->caps)) &&
      !GST_PAD_IS_FLUSHING (output->pad) && !GST_PAD_IS_FLUSHING (peer) &&
      !gst_pad_query_accept_caps (peer, output->caps);
}

/* Sends the caps that are new. Downstream may have changed its mind since it was asked for them,
 * above all during a compile. Returns: FALSE if it has */
static gboolean announce_all (FkRunner *self)
{
  for (guint i = 0; i < self->setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (self->setup, i);
    if (!output->pad || output->is_announced || !output->caps)
      continue;
    if (is_refused (output))
      return FALSE;
    fk_runner_announce (self, output);
    if (is_refused (output)) {
      output->is_announced = FALSE;
      return FALSE;
    }
  }
  return TRUE;
}

GstFlowReturn fk_runner_update (FkRunner *self, FkInputFrame *frames, guint count, GError **error)
{
  for (gboolean has_failed = FALSE;;) {
    g_autoptr (GError) failure = NULL;
    GstFlowReturn flow = update (self, frames, count, &failure);
    if (flow == GST_FLOW_OK && announce_all (self))
      return flow;
    /* After a failure the next frame tries again, and is refused too if the cause is still there.
     */
    fk_settings_mark_stale (&self->settings);
    /* Downstream's answers contradict each other if it changes between two of them, so a refusal
     * counts only when it comes twice in a row. */
    if (flow != GST_FLOW_OK && (has_failed || failure->code != FK_ERROR_SHAPE)) {
      g_propagate_error (error, g_steal_pointer (&failure));
      return flow;
    }
    has_failed = flow != GST_FLOW_OK;
  }
}

GstFlowReturn fk_runner_report (FkRunner *self, GstFlowReturn flow, const GError *error)
{
  if (!error)
    return flow;
  g_autoptr (GstPad) pad = gst_element_get_static_pad (self->element, "src");
  if (GST_PAD_IS_FLUSHING (pad))
    return GST_FLOW_FLUSHING;
  fk_reporter_fail (&self->reporter, error);
  return flow;
}
