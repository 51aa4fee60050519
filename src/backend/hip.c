/* The back end "hip": HIP source, compiled by hipRTC, run by AMD's runtime.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/backend.h"
#include "backend/hip-runtime.h"
#include "backend/hiprtc.h"
#include "emit/c.h"

typedef struct {
  FkGpu gpu;
  FkHiprtc *hiprtc;
} Device;

static gboolean find_gpu (guint index, FkHipProperties *properties, GError **error)
{
  int count = 0;
  if (!fk_hip_runtime_load (error))
    return FALSE;
  if (!fk_hip_check (fk_hip.hipGetDeviceCount (&count), "find a GPU", error))
    return FALSE;
  if (index >= (guint) count) {
    return fk_fail (error, FK_ERROR_UNAVAILABLE,
        "there is no GPU number %u; HIP sees %d, numbered from 0", index, count);
  }
  return fk_hip_check (
      fk_hip.hipGetDevicePropertiesR0600 (properties, (int) index), "describe the GPU", error);
}

static gpointer hip_open (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error)
{
  FkHipProperties properties = { 0 };
  GError *failure = NULL;
  g_autoptr (FkHiprtc) hiprtc = find_gpu (options->gpu_index, &properties, &failure)
      ? fk_hiprtc_new (properties.architecture, &failure)
      : NULL;
  if (!hiprtc) {
    failure->code = FK_ERROR_UNAVAILABLE;
    g_propagate_error (error, failure);
    return NULL;
  }

  FkGpu gpu = { &fk_hip_gpu, GUINT_TO_POINTER (options->gpu_index) };
  if (!fk_gpu_open (&gpu, error))
    return NULL;

  /* HIP has one context for each GPU, and no handle for it. */
  g_autofree char *context = g_strdup_printf ("fkfuse hip %u", options->gpu_index);
  facts->context = (gpointer) g_intern_string (context);
  facts->identity = fk_hiprtc_get_identity (hiprtc);
  facts->description =
      g_strdup_printf ("%s (GPU %u, %s); the developers have not run this back end on an AMD card",
          properties.name, options->gpu_index, properties.architecture);
  return g_memdup2 (&(Device){ gpu, g_steal_pointer (&hiprtc) }, sizeof (Device));
}

static void hip_close (gpointer data)
{
  g_autofree Device *device = data;

  fk_hiprtc_free (device->hiprtc);
  fk_gpu_close (&device->gpu);
}

static GBytes *hip_compile (gpointer device, const GPtrArray *passes, GError **error)
{
  g_autofree char *source = fk_emit_c (passes, FK_DIALECT_HIP, NULL);
  return fk_hiprtc_compile (((Device *) device)->hiprtc, source, error);
}

const FkBackend fk_backend_hip = {
  .name = "hip",
  .is_only_by_name = TRUE,
  .gpu = &fk_hip_gpu,
  .open = hip_open,
  .close = hip_close,
  .compile = hip_compile,
  .load = fk_gpu_load,
  .unload = fk_gpu_unload,
  .launch = fk_gpu_launch,
};
