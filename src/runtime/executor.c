/* Makes and frees the memory that code works in.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/executor.h"

#include "runtime/storage.h"

static gboolean prepare_for_cpu (FkExecutor *self, GError **error)
{
  FkDevice *device = self->device;
  const FkModule *module = self->code->module;
  self->workspace_bytes = module->backend->get_workspace_bytes (device->handle, module->handle);
  self->workspace = fk_device_alloc (device, FK_MEMORY_HOST, self->workspace_bytes, error);
  return self->workspace != NULL;
}

FkPort *fk_executor_get_ports (FkExecutor *self, guint index)
{
  gsize first = (gsize) index * self->n_ports;
  if (index < self->n_port_sets)
    return &self->ports[first];

  self->ports = g_renew (FkPort, self->ports, first + self->n_ports);
  self->n_port_sets++;
  for (guint i = 0; i < self->n_ports; i++) {
    FkPort *port = &self->ports[first + i];
    fk_port_init (port, self->device, self->plan, i);
    if (self->plan->schedule->is_general) {
      port->device_arena = &self->arena;
      port->pinned_arena = &self->pinned_arena;
    }
  }
  return &self->ports[first];
}

static gboolean prepare_for_slices (FkExecutor *self, GError **error)
{
  const FkGpu *gpu = self->device->gpu;

  for (guint i = 0; i < self->plan->passes->len; i++) {
    if (!((const FkPass *) self->plan->passes->pdata[i])->slices)
      continue;
    self->side_stream = fk_gpu_new_stream (gpu, error);
    self->crossing = self->side_stream ? fk_gpu_new_event (gpu, error) : NULL;
    return self->crossing != NULL;
  }
  return TRUE;
}

static gboolean prepare_for_gpu (FkExecutor *self, GError **error)
{
  FkDevice *device = self->device;
  const FkGpu *gpu = device->gpu;

  fk_executor_get_ports (self, 0);
  /* Code that is not the last word is freed while others run, so an event must follow its work. */
  self->writes_own_memory =
      self->plan->n_setup_passes > 0 || self->code->tier != FK_TIER_SPECIALISED;
  for (guint i = self->n_ports; i < self->plan->buffers->len; i++) {
    FkBufferRole role = fk_plan_get_buffer (self->plan, i)->role;
    self->writes_own_memory |= role != FK_BUFFER_TABLE && role != FK_BUFFER_TILE;
  }

  if (!fk_gpu_enter (gpu, error))
    return FALSE;
  self->own_stream = fk_gpu_new_stream (gpu, error);
  self->memory_free = self->own_stream ? fk_gpu_new_event (gpu, error) : NULL;
  gboolean is_ready = self->memory_free && prepare_for_slices (self, error);
  fk_gpu_leave (gpu);
  self->arena.is_unused = self->memory_free;
  self->pinned_arena = (FkArena){ device, FK_MEMORY_PINNED };
  fk_records_init (&self->records, device, self->memory_free);
  return is_ready;
}

static void survey_buffers (FkExecutor *self)
{
  const FkPlan *plan = self->plan;
  g_autofree gsize *block_bytes = g_new (gsize, plan->buffers->len);

  self->homes = g_new (guint, plan->buffers->len);
  self->n_homes = fk_plan_share_scratch (plan, self->homes, block_bytes);
  self->takes_lists = fk_chain_get_traits (plan->chain, 0)->batching != FK_BATCHING_REGIONS;
  for (guint i = 0; i < plan->buffers->len; i++) {
    FkBufferRole role = fk_plan_get_buffer (plan, i)->role;
    self->takes_lists &= role != FK_BUFFER_MEASURE;
    self->alternates |= fk_plan_get_buffer (plan, i)->alternates;
    if (role == FK_BUFFER_RECORD)
      self->record = i;
    if (role == FK_BUFFER_FEED) {
      const FkFeeder feeder = { self->device };
      g_array_append_val (self->feeders, feeder);
      self->homes[i] = self->n_homes++;
    }
  }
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

  self->arena = (FkArena){ self->device, FK_MEMORY_DEVICE };
  if (!external)
    survey_buffers (self);

  if ((!external && !fk_storage_allocate (self->device, plan, self->frames, self->blocks, error)) ||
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
  fk_arena_clear (&self->arena);
  if (self->records.lap > 0) {
    fk_arena_clear (&self->pinned_arena);
    fk_records_clear (&self->records);
  }
  if (self->memory_free)
    fk_gpu_free_event (gpu, self->memory_free);
  if (self->crossing)
    fk_gpu_free_event (gpu, self->crossing);
  if (self->side_stream)
    fk_gpu_free_stream (gpu, self->side_stream);
  if (self->own_stream)
    fk_gpu_free_stream (gpu, self->own_stream);
  for (guint i = 0; i < self->n_port_sets * self->n_ports; i++)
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
  else
    fk_arena_clear (&self->arena);
  for (guint i = 0; i < self->blocks->len; i++)
    fk_device_free (self->device, FK_MEMORY_DEVICE, self->blocks->pdata[i]);
  fk_device_free (self->device, FK_MEMORY_HOST, self->workspace);
  if (self->external)
    self->external->free (self->external);

  g_ptr_array_unref (self->blocks);
  g_array_unref (self->feeders);
  g_free (self->choice.runs_pass);
  g_free (self->choice.needs_buffer);
  g_free (self->homes);
  g_free (self->ports);
  g_free (self->frames);
  fk_code_unref (self->code);
}

void fk_executor_unref (FkExecutor *self)
{
  g_rc_box_release_full (self, clear_executor);
}
