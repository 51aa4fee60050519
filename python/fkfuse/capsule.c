/* Wraps a tensor in a DLPack capsule. This is in C because Python may destroy a capsule while an
 * exception is pending or the interpreter shuts down, when a ctypes callback cannot run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dlpack.h"

#include <fkfuse/gst.h>

#define VERSIONED_NAME "dltensor_versioned"
#define UNVERSIONED_NAME "dltensor"

/* From Python's stable ABI, so no headers are needed. They are weak so that GStreamer's scanner,
 * which opens every library under the plugin path, can open this one. */
#define PYTHON_API __attribute__ ((weak))
PYTHON_API gpointer PyCapsule_New (gpointer pointer, const char *name, void (*destroy) (gpointer));
PYTHON_API int PyCapsule_IsValid (gpointer capsule, const char *name);
PYTHON_API gpointer PyCapsule_GetPointer (gpointer capsule, const char *name);

/* A consumer renames the capsule when it takes over the duty to call the deleter. */
static void destroy_capsule (gpointer capsule)
{
  if (PyCapsule_IsValid (capsule, VERSIONED_NAME)) {
    DLManagedTensorVersioned *managed = PyCapsule_GetPointer (capsule, VERSIONED_NAME);
    managed->deleter (managed);
  } else if (PyCapsule_IsValid (capsule, UNVERSIONED_NAME)) {
    DLManagedTensor *managed = PyCapsule_GetPointer (capsule, UNVERSIONED_NAME);
    managed->deleter (managed);
  }
}

/* The caller holds the interpreter's lock. Returns: (transfer full): a PyObject */
FK_API gpointer fk_tensor_to_capsule (FkTensor *tensor, gboolean versioned)
{
  if (versioned)
    return PyCapsule_New (fk_tensor_to_dlpack (tensor), VERSIONED_NAME, destroy_capsule);
  return PyCapsule_New (
      fk_tensor_to_dlpack_unversioned (tensor), UNVERSIONED_NAME, destroy_capsule);
}
