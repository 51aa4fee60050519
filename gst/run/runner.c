/* Takes a runner through the states of its element, with the device that the properties ask for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/runner.h"

#include "log.h"
#include "run/detectors.h"
#include "run/measures.h"

static G_DEFINE_QUARK (fk_runner, runner)

static void free_runner (gpointer data)
{
  g_autofree FkRunner *self = data;
  FkSettings *settings = &self->settings;
  g_clear_pointer (&settings->device, fk_shared_device_unref);
  for (guint i = 0; i < G_N_ELEMENTS (settings->values); i++)
    g_value_unset (&settings->values[i]);
  g_free (settings->source.text);
  fk_params_free (settings->params);
  g_array_unref (settings->detectors);
  fk_changes_clear (&self->changes);
}

FkRunner *fk_runner_new (GstElement *element, FkElementKind kind, const FkRunnerClass *klass)
{
  FkRunner *self = g_new (FkRunner, 1);
  *self = (FkRunner){ element, klass,
    { element, kind, .params = fk_params_new (), .detectors = fk_detectors_new () },
    { &self->settings }, .backend_in_use = "none" };
  g_object_set_qdata_full (G_OBJECT (element), runner_quark (), self, free_runner);
  return self;
}

FkRunner *fk_runner_get (gpointer element)
{
  return g_object_get_qdata (element, runner_quark ());
}

void fk_runner_reset_flows (FkRunner *self)
{
  for (guint i = 0; self->setup && i < self->setup->outputs->len; i++)
    fk_setup_get_output (self->setup, i)->flow = GST_FLOW_OK;
}

FkStats fk_runner_sum_stats (const FkRunner *self)
{
  FkStats sum = { 0 };
  if (self->settings.device)
    fk_device_get_stats (self->settings.device->device, &sum);
  /* Every member is a count. */
  for (gsize at = 0; at < sizeof sum; at += sizeof (guint64))
    G_STRUCT_MEMBER (guint64, &sum, at) += G_STRUCT_MEMBER (guint64, &self->retired, at);
  return sum;
}

/* Takes over the reference to @device, which may be NULL. */
static void replace_device (FkRunner *self, FkSharedDevice *device)
{
  g_clear_pointer (&self->composer, fk_composer_free);
  GST_OBJECT_LOCK (self->element);
  FkSharedDevice *old = self->settings.device;
  self->retired = fk_runner_sum_stats (self);
  self->settings.device = device;
  self->backend_in_use = device ? fk_device_get_backend (device->device) : self->backend_in_use;
  GST_OBJECT_UNLOCK (self->element);
  g_clear_pointer (&old, fk_shared_device_unref);
}

/* With @context, the new device has the back end of the present one. */
static gboolean open_device (FkRunner *self, GstCudaContext *context, GError **error)
{
  const GValue *values = self->settings.values;
  GST_OBJECT_LOCK (self->element);
  g_autofree char *backend =
      g_strdup (context ? self->backend_in_use : g_value_get_string (&values[FK_PROP_BACKEND]));
  g_autofree char *cache_dir = g_value_dup_string (&values[FK_PROP_CACHE_DIR]);
  g_autofree char *kernel_file = g_value_dup_string (&values[FK_PROP_KERNEL]);
  FkDeviceOptions options = { backend ?: "auto", .cache_dir = cache_dir,
    .n_threads = g_value_get_uint (&values[FK_PROP_N_THREADS]) };
  gint gpu_id = g_value_get_int (&values[FK_PROP_CUDA_DEVICE_ID]);
  self->settings.needs_device &= context != NULL;
  GST_OBJECT_UNLOCK (self->element);
  if (context && !fk_cuda_context_is_on_gpu (context, gpu_id))
    return TRUE;

  FkSharedDevice *device = fk_shared_device_new (self->element, context, options, gpu_id, error);
  if (!device)
    return FALSE;
  if (kernel_file && *kernel_file)
    device->kernel_file = g_steal_pointer (&kernel_file);
  replace_device (self, device);
  return TRUE;
}

gboolean fk_runner_move_to_context (FkRunner *self, GstCudaContext *context, GError **error)
{
  const FkSharedDevice *before = self->settings.device;
  if (!open_device (self, context, error))
    return FALSE;
  if (self->settings.device != before) {
    GST_INFO_OBJECT (self->element, "moved to the input's %" GST_PTR_FORMAT, context);
    fk_stream_sync_free (self->sync);
    self->sync = fk_stream_sync_new (self->settings.device);
  }
  return TRUE;
}

/* Opens the device that the properties ask for, unless it is open. */
static gboolean ensure_device (FkRunner *self, GError **error)
{
  GST_OBJECT_LOCK (self->element);
  gboolean is_open = self->settings.device && !self->settings.needs_device;
  GST_OBJECT_UNLOCK (self->element);
  if (!is_open)
    replace_device (self, NULL);
  return is_open || open_device (self, NULL, error);
}

static gboolean start (FkRunner *self)
{
  g_autoptr (GError) error = NULL;
  fk_reporter_init (&self->reporter, self->element);
  if (!ensure_device (self, &error) || !fk_changes_start (&self->changes, &error)) {
    fk_reporter_fail (&self->reporter, error);
    return FALSE;
  }
  self->kernels = fk_kernel_cache_new ();
  self->sync = fk_stream_sync_new (self->settings.device);
  return TRUE;
}

static void stop (FkRunner *self)
{
  fk_changes_stop (&self->changes);
  GST_OBJECT_LOCK (self->element);
  FkSetup *setup = g_steal_pointer (&self->setup);
  self->settings.kept = (FkCarryOver){ 0 };
  for (GList *link = self->element->sinkpads; link; link = link->next) {
    FkInputPad *pad = fk_input_pad_get (link->data);
    gst_clear_caps (&pad->caps);
    pad->n_spared = 0;
    pad->is_left_out = FALSE;
  }
  GST_OBJECT_UNLOCK (self->element);
  g_queue_clear_full (&self->unposted, fk_measured_frame_unref);
  g_clear_pointer (&self->sync, fk_stream_sync_free);
  g_clear_pointer (&self->composer, fk_composer_free);
  g_clear_pointer (&self->kernels, g_ptr_array_unref);
  g_clear_pointer (&setup, fk_setup_free);
  g_clear_pointer (&self->params, fk_params_free);
  fk_reporter_clear (&self->reporter);
  self->is_identity = self->offered_metas = self->has_had_frame = FALSE;
}

GstStateChangeReturn fk_runner_change_state (
    FkRunner *self, GstElementClass *parent_class, GstStateChange transition)
{
  /* A decoder upstream looks for a CUDA context in this same step, just after us, and makes a
   * private one if there is none. A failure is reported at the start, which tries again. */
  if (transition == GST_STATE_CHANGE_NULL_TO_READY)
    ensure_device (self, NULL);
  gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  GstStateChangeReturn result = starts && !start (self)
      ? GST_STATE_CHANGE_FAILURE
      : parent_class->change_state (self->element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    replace_device (self, NULL);
  return result;
}
