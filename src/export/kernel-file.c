/* Loads a kernel file, and launches it by its manifest alone.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/cuda-device.h"
#include "backend/cuda-driver.h"
#include "backend/exit.h"
#include "backend/nvrtc.h"
#include "export/manifest-frames.h"
#include "export/manifest.h"
#include "file/code.h"
#include "file/file.h"
#include "ops/clock.h"
#include "ops/live.h"
#include "runtime/device-private.h"
#include "runtime/external.h"

#define MAX_FILE_BYTES (512 << 20)
#define MAX_MANIFEST_BYTES 65536

typedef struct {
  gpointer kernel;
  gpointer globals[FK_V1_SLOTS];
} Bound;

/* It has a module of its own, since its tables lie there. */
typedef struct {
  FkExternalCode code;
  FkDevice *device;
  gpointer module;
  FkManifest *manifest;
  Bound *bound; /* For each pass. */
  FkArgumentsV1 arguments;
  gboolean is_set_up; /* For the present values. */
} KernelFile;

static const FkManifestPass *get_pass (const KernelFile *file, guint index)
{
  return &g_array_index (file->manifest->passes, FkManifestPass, index);
}

static GBytes *compile (const FkCudaDevice *cuda, GBytes *source, GError **error)
{
  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (cuda->architecture, cuda->driver_version, error);
  if (!nvrtc) {
    g_prefix_error (error, "CUDA C needs NVRTC, as PTX, a cubin and a fatbin do not: ");
    return NULL;
  }
  return fk_nvrtc_compile (nvrtc, g_bytes_get_data (source, NULL), error);
}

static GBytes *get_code (const FkCudaDevice *cuda, GBytes *content, GError **error)
{
  FkCodeKind kind;
  g_autoptr (GBytes) code = fk_code_check (content, &kind, error);
  return code && kind == FK_CODE_SOURCE ? compile (cuda, code, error) : g_steal_pointer (&code);
}

static gboolean load_module (KernelFile *file, GBytes *code, GError **error)
{
  const FkCudaDevice *cuda = file->device->handle;
  g_autoptr (GError) failure = NULL;
  gpointer module = NULL;

  if (fk_cuda_gpu.load (&module, code, &failure)) {
    file->module = module;
    return TRUE;
  }
  return fk_fail (error, FK_ERROR_FILE,
      "%s; the file must be whole and free of mistakes, and made for this GPU, sm_%u, and for CUDA "
      "%u.%u or older",
      failure->message, cuda->architecture, cuda->driver_version / 1000,
      cuda->driver_version % 1000 / 10);
}

static gboolean find_global (
    const KernelFile *file, const char *name, gpointer *address, gsize *bytes, GError **error)
{
  g_autofree char *action = g_strdup_printf ("find \"%.100s\" in the code", name);
  return fk_cuda_check (
      fk_cu.cuModuleGetGlobal_v2 (address, bytes, file->module, name), action, error);
}

/* Returns: (nullable): the first @most_bytes of the global @name, and then at least one zero */
static gpointer read_global (
    const KernelFile *file, const char *name, gsize most_bytes, GError **error)
{
  const FkGpu *gpu = file->device->gpu;
  g_autofree char *data = g_malloc0 (most_bytes + 1);
  g_autoptr (GError) failure = NULL;
  gpointer address = NULL;
  gsize bytes = 0;

  if (find_global (file, name, &address, &bytes, &failure) &&
      fk_cuda_check (
          fk_cu.cuMemcpyDtoHAsync_v2 (data, address, MIN (bytes, most_bytes), gpu->put_stream),
          "copy from the GPU", &failure) &&
      fk_gpu_wait_stream (gpu, gpu->put_stream, &failure))
    return g_steal_pointer (&data);
  return fk_fail_null (error, FK_ERROR_FILE,
      "%s; a kernel file must be whole, and keep the " FK_VERSION_GLOBAL " and " FK_MANIFEST_GLOBAL
      " that \"fkc emit\" writes for a chain of one pass",
      failure->message);
}

/* Replaces @plan if the file's own frames are others that its constraints allow. */
static gboolean read_manifest (KernelFile *file, FkPlan **plan, GError **error)
{
  g_autofree guint32 *version = read_global (file, FK_VERSION_GLOBAL, sizeof *version, error);
  if (!version)
    return FALSE;
  if (*version != 1) {
    return fk_fail (error, FK_ERROR_FILE,
        "its argument block has the unknown version %u, and this release launches version 1; emit "
        "it with this release, or use a later one",
        *version);
  }
  g_autofree char *text = read_global (file, FK_MANIFEST_GLOBAL, MAX_MANIFEST_BYTES, error);
  if (!text)
    return FALSE;
  FkPlan *own = fk_manifest_plan_own_frames (text, *plan);
  if (own) {
    fk_plan_free (*plan);
    *plan = own;
  }
  file->manifest = fk_manifest_parse (text, *plan, error);
  return file->manifest != NULL;
}

static gboolean bind_pass (KernelFile *file, guint index, GError **error)
{
  const FkManifestPass *pass = get_pass (file, index);
  Bound *bound = &file->bound[index];
  gsize bytes;

  for (guint s = 0; s < pass->n_slots; s++) {
    const char *name = pass->slots[s].global;
    if (name && !find_global (file, name, &bound->globals[s], &bytes, error))
      return FALSE;
  }
  return fk_gpu_find_kernel (file->device->gpu, file->module, pass->kernel, &bound->kernel, error);
}

static gboolean bind_passes (KernelFile *file, GError **error)
{
  g_autoptr (GError) failure = NULL;

  file->bound = g_new0 (Bound, file->manifest->passes->len);
  for (guint i = 0; i < file->manifest->passes->len; i++) {
    if (!bind_pass (file, i, &failure))
      return fk_fail (error, FK_ERROR_FILE,
          "%s; the file must be whole, and define what its manifest names", failure->message);
  }
  return TRUE;
}

static gboolean load (KernelFile *file, GBytes *content, FkPlan **plan, GError **error)
{
  FkDevice *device = file->device;

  if (device->backend->gpu != &fk_cuda_gpu) {
    return fk_fail (error, FK_ERROR_UNAVAILABLE,
        "it needs an NVIDIA GPU, but the back end in use is \"%s\"; choose the back end \"cuda\" "
        "or \"ptx\", or run the chain without the file",
        device->backend->name);
  }
  g_autoptr (GBytes) code = get_code (device->handle, content, error);
  if (!code || !fk_gpu_enter (device->gpu, error))
    return FALSE;
  gboolean is_loaded = load_module (file, code, error) && read_manifest (file, plan, error) &&
      bind_passes (file, error);
  fk_gpu_leave (device->gpu);
  return is_loaded;
}

static void free_file (FkExternalCode *code)
{
  KernelFile *file = (KernelFile *) code;
  if (file->module && fk_gpu_enter (file->device->gpu, NULL)) {
    fk_cu.cuModuleUnload (file->module);
    fk_gpu_leave (file->device->gpu);
  }
  g_clear_pointer (&file->manifest, fk_manifest_free);
  g_free (file->bound);
  g_free (file);
}

static void fit_ports (const FkExternalCode *code, FkPort *ports, guint n_ports)
{
  const KernelFile *file = (const KernelFile *) code;
  for (FkPort *port = ports; port < ports + n_ports; port++) {
    memset (port->edge_mask, 0, sizeof port->edge_mask);
    memset (port->fast_mask, 0, sizeof port->fast_mask);
  }
  for (guint i = 0; i < file->manifest->passes->len; i++) {
    const FkManifestPass *pass = get_pass (file, i);
    for (const FkManifestSlot *slot = pass->slots; slot < pass->slots + pass->n_slots; slot++) {
      if (slot->is_frame) {
        ports[slot->buffer].edge_mask[slot->plane] |= slot->alignment - 1;
        ports[slot->buffer].fast_mask[slot->plane] |= slot->fast_alignment - 1;
      }
    }
  }
}

static gboolean set_params (
    FkExternalCode *code, FkRunState *state, const FkParams *params, GError **error)
{
  KernelFile *file = (KernelFile *) code;
  guint32 words[MAX (FK_V1_VALUES, FK_MAX_VALUES)] = { 0 };

  if (!fk_lives_fill (file->manifest->lives, params, words, error) ||
      !fk_run_state_set_params (state, params, error))
    return FALSE;
  memcpy (file->arguments.values, words, sizeof file->arguments.values);
  file->is_set_up = FALSE;
  return TRUE;
}

static void set_clock (FkExternalCode *code, const FkRunOptions *options)
{
  KernelFile *file = (KernelFile *) code;
  const GArray *terms = file->manifest->clock_terms;
  fk_clock_fill (
      (const FkClockTerm *) (gpointer) terms->data, terms->len, options, file->arguments.values);
}

static void fill_slots (KernelFile *file, guint index, const FkFrame *frames)
{
  const FkManifestPass *pass = get_pass (file, index);
  FkArgumentsV1 *arguments = &file->arguments;
  guint64 stray = 0;

  for (guint s = 0; s < pass->n_slots; s++) {
    const FkManifestSlot *slot = &pass->slots[s];
    const FkFrame *frame = slot->is_frame ? &frames[slot->buffer] : NULL;
    arguments->slots[s].address =
        GPOINTER_TO_SIZE (frame ? frame->data[slot->plane] : file->bound[index].globals[s]);
    arguments->slots[s].stride_bytes = frame ? frame->stride_bytes[slot->plane] : 0;
    stray |= (arguments->slots[s].address | arguments->slots[s].stride_bytes) &
        (slot->fast_alignment - 1);
  }
  arguments->aligned = pass->has_fast_body && stray == 0;
}

static gboolean launch (FkExternalCode *code, const FkFrame *frames, gboolean was_captured,
    gpointer stream, GError **error)
{
  KernelFile *file = (KernelFile *) code;
  gpointer parameters[] = { &file->arguments };

  for (guint i = 0; i < file->manifest->passes->len; i++) {
    const FkManifestPass *pass = get_pass (file, i);
    if (pass->is_setup && file->is_set_up && !was_captured)
      continue;
    fill_slots (file, i, frames);
    const guint *grid = file->arguments.aligned ? pass->fast_grid : pass->grid;
    int result = fk_cu.cuLaunchKernel (file->bound[i].kernel, grid[0], grid[1], 1, pass->block[0],
        pass->block[1], 1, 0, stream, parameters, NULL);
    if (!fk_cuda_check (result, "launch the kernel file as its manifest says", error))
      return FALSE;
    file->device->counters.launches++;
  }
  file->is_set_up = TRUE;
  return TRUE;
}

FkKernel *fk_kernel_new_from_file (const char *path, const FkChain *chain, FkDevice *device,
    const FkShape *inputs, guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  g_return_val_if_fail (path && chain && device, NULL);

  const FkSchedule schedule = { .target = FK_TARGET_GPU };
  g_autoptr (FkPlan) plan =
      fk_plan_new_fixed (chain, inputs, n_inputs, outputs, n_outputs, &schedule, error);
  g_autoptr (GBytes) content = plan ? fk_file_load (path, MAX_FILE_BYTES, error) : NULL;
  if (!content || !fk_exit_hold (error))
    return NULL;

  KernelFile *file = g_new (KernelFile, 1);
  g_autoptr (GError) failure = NULL;
  *file = (KernelFile){ { fit_ports, set_params, set_clock, launch, free_file }, device };
  gboolean is_loaded = load (file, content, &plan, &failure);
  fk_exit_release ();
  if (is_loaded) {
    device->counters.compiles++;
    file->code.writes_own_memory = file->manifest->passes->len > 1;
    return fk_kernel_new_external (device, g_steal_pointer (&plan), &file->code, error);
  }
  free_file (&file->code);

  /* Logs quote the file. */
  g_autofree char *message = g_strdup_printf ("kernel file \"%s\": %s", path, failure->message);
  g_autofree char *valid = fk_message_escape (message, TRUE);
  return fk_fail_null (error, failure->code, "%s", valid);
}
