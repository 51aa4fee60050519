/* Makes and frees the memory that code works in.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/executor.h"

#include "runtime/storage.h"

static gboolean prepare_for_cpu (FkExecutor *self, GError **error)
{
  FkDevice *device = self->device;
  const FkModule *module = self->code->module;
  gsize bytes = module->backend->get_workspace_bytes (device->handle, module->handle);
  self->workspace = fk_device_alloc (device, FK_MEMORY_HOST, bytes, error);
  return self->workspace != NULL;
}

static gboolean prepare_for_gpu (FkExecutor *self, GError **error)
{
  FkDevice *device = self->device;
  const FkGpu *gpu = device->gpu;

  self->ports = g_new (FkPort, self->n_ports);
  for (guint i = 0; i < self->n_ports; i++)
    fk_port_init (&self->ports[i], device, self->plan, i);
  self->writes_own_memory = self->plan->n_setup_passes > 0;
  for (guint i = self->n_ports; i < self->plan->buffers->len; i++) {
    FkBufferRole role = fk_plan_get_buffer (self->plan, i)->role;
    self->writes_own_memory |= role != FK_BUFFER_TABLE && role != FK_BUFFER_TILE;
  }

  if (!fk_gpu_enter (gpu, error))
    return FALSE;
  self->own_stream = fk_gpu_new_stream (gpu, error);
  self->memory_free = self->own_stream ? fk_gpu_new_event (gpu, error) : NULL;
  fk_gpu_leave (gpu);
  return self->memory_free != NULL;
}

static gboolean allocate_own_buffers (FkExecutor *self, GError **error)
{
  if (!fk_storage_allocate (self->device, self->plan, self->frames, self->blocks, error))
    return FALSE;
  for (guint i = 0; i < self->plan->buffers->len; i++) {
    const FkFeed *feed = fk_plan_get_buffer (self->plan, i)->feed;
    const FkFeeder feeder = { self->device, feed ? feed->number : 0, self->frames[i].data[0] };
    if (feed)
      g_array_append_val (self->feeders, feeder);
  }
  return TRUE;
}

FkExecutor *fk_executor_new (FkCode *code, FkExternalCode *external, GError **error)
{
  const FkPlan *plan = code->plan;
  g_autoptr (FkExecutor) self = g_rc_box_new0 (FkExecutor);

  self->code = fk_code_ref (code);
  self->device = code->device;
  self->plan = plan;
  self->external = external;
  self->n_inputs = plan->n_inputs;
  self->n_ports = plan->n_inputs + plan->n_outputs;
  self->feeders = g_array_new (FALSE, FALSE, sizeof (FkFeeder));
  self->blocks = g_ptr_array_new ();
  self->frames = g_new0 (FkFrame, plan->buffers->len);
  self->choice = (FkPassChoice){ plan, g_new0 (gboolean, plan->passes->len),
    g_new0 (gboolean, plan->buffers->len) };

  if ((!external && !allocate_own_buffers (self, error)) ||
      !(self->device->gpu ? prepare_for_gpu (self, error) : prepare_for_cpu (self, error)))
    return NULL;
  if (external) {
    external->fit_ports (external, self->ports, self->n_ports);
    self->writes_own_memory = external->writes_own_memory;
  }
  return g_steal_pointer (&self);
}

FkExecutor *fk_executor_ref (FkExecutor *self)
{
  return g_rc_box_acquire (self);
}

void fk_executor_wait_for_state (const FkExecutor *self)
{
  const FkGpu *gpu = self->device->gpu;

  if (self->has_queued && fk_gpu_enter (gpu, NULL)) {
    fk_gpu_wait_event (gpu, self->memory_free, NULL);
    fk_gpu_leave (gpu);
  }
}

static void wait_for_own_work (const FkExecutor *self, const FkGpu *gpu)
{
  /* Such a stream may be gone by now. */
  if (self->used_unknown_stream) {
    fk_gpu_wait_all (gpu);
    return;
  }
  if (self->used_default_stream)
    fk_gpu_wait_stream (gpu, NULL, NULL);
  if (self->has_queued)
    fk_gpu_wait_event (gpu, self->memory_free, NULL);
}

static void clear_gpu_state (FkExecutor *self)
{
  const FkGpu *gpu = self->device->gpu;
  if (!fk_gpu_enter (gpu, NULL))
    return;

  wait_for_own_work (self, gpu);
  if (self->memory_free)
    fk_gpu_free_event (gpu, self->memory_free);
  if (self->own_stream)
    fk_gpu_free_stream (gpu, self->own_stream);
  for (guint i = 0; i < self->n_ports; i++)
    fk_port_clear (&self->ports[i]);
  for (guint i = 0; i < self->feeders->len; i++)
    fk_feeder_clear (&g_array_index (self->feeders, FkFeeder, i));
  fk_gpu_leave (gpu);
}

static void clear_executor (gpointer data)
{
  FkExecutor *self = data;

  if (self->ports)
    clear_gpu_state (self);
  for (guint i = 0; i < self->blocks->len; i++)
    fk_device_free (self->device, FK_MEMORY_DEVICE, self->blocks->pdata[i]);
  fk_device_free (self->device, FK_MEMORY_HOST, self->workspace);
  if (self->external)
    self->external->free (self->external);

  g_ptr_array_unref (self->blocks);
  g_array_unref (self->feeders);
  g_free (self->choice.runs_pass);
  g_free (self->choice.needs_buffer);
  g_free (self->ports);
  g_free (self->frames);
  fk_code_unref (self->code);
}

void fk_executor_unref (FkExecutor *self)
{
  g_rc_box_release_full (self, clear_executor);
}
