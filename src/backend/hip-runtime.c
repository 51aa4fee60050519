/* Loading AMD's HIP runtime, and putting its errors into words.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/hip-runtime.h"

#include "backend/hiprtc.h"
#include "backend/library.h"

FkHipRuntime fk_hip;

static const FkSymbol symbols[] = {
#define X(name, parameters) { #name, offsetof (FkHipRuntime, name) },
  FK_HIP_FUNCTIONS (X) X (hipGetErrorString, ())
#undef X
      { NULL, 0 },
};

static const char *get_remedy (int result)
{
  switch (result) {
    case 2: /* Out of memory. */
      return "free some memory, or use smaller frames";
    case 35:  /* The driver is too old. */
    case 100: /* No device. */
      return "rocminfo must list a GPU that this user may use";
    case 200: /* An invalid image. */
    case 209: /* No code for this GPU. */
      return "take hipRTC and the runtime from one ROCm that supports the GPU";
    case 700: /* Illegal address. */
    case 702: /* Timeout. */
    case 719: /* An exception in a kernel. */
      return "the fault may lie in any earlier work on this GPU, so restart the process";
    default:
      return "AMD_LOG_LEVEL=3 shows more, and backend=cpu gives the same bytes";
  }
}

gboolean fk_hip_check (int result, const char *action, GError **error)
{
  if (G_LIKELY (result == 0))
    return TRUE;

  /* The thread's last error would otherwise reach the application's next check. */
  fk_hip.hipGetLastError ();
  return fk_fail (error, FK_ERROR_DEVICE, "HIP cannot %s: %s (%d); %s", action,
      fk_hip.hipGetErrorString (result), result, get_remedy (result));
}

gboolean fk_hip_runtime_load (GError **error)
{
  static GMutex lock;
  static gboolean is_loaded;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (is_loaded)
    return TRUE;

  g_autofree char *path = fk_hiprtc_find_runtime (error);
  is_loaded = path && fk_library_bind (path, symbols, &fk_hip, error);
  if (path && !is_loaded)
    g_prefix_error (error, "the HIP runtime of ROCm 6 or later must be installed: ");
  return is_loaded;
}
