/* Wraps a tensor in a DLPack capsule. This is in C because Python may destroy a capsule while an
 * exception is pending or the interpreter shuts down, when a ctypes callback cannot run.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capsule.h"

#include "dlpack.h"

#define VERSIONED_NAME "dltensor_versioned"
#define UNVERSIONED_NAME "dltensor"

/* A consumer renames the capsule when it takes over the duty to call the deleter. */
static void destroy_capsule (PyObject *capsule)
{
  if (PyCapsule_IsValid (capsule, VERSIONED_NAME)) {
    DLManagedTensorVersioned *managed = PyCapsule_GetPointer (capsule, VERSIONED_NAME);
    managed->deleter (managed);
  } else if (PyCapsule_IsValid (capsule, UNVERSIONED_NAME)) {
    DLManagedTensor *managed = PyCapsule_GetPointer (capsule, UNVERSIONED_NAME);
    managed->deleter (managed);
  }
}

PyObject *fk_py_wrap_dlpack (PyObject *module, PyObject *arguments)
{
  unsigned long long address;
  int is_versioned;

  if (!PyArg_ParseTuple (arguments, "Kp", &address, &is_versioned))
    return NULL;
  return PyCapsule_New ((gpointer) (gsize) address,
      is_versioned ? VERSIONED_NAME : UNVERSIONED_NAME, destroy_capsule);
}
