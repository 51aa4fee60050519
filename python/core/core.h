/* Python's stable ABI, and the way from the library's errors to its exceptions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
/* Python's symbols are weak so that GStreamer's scanner, which opens every library under the plugin
 * path, can open this one. */
#define PyAPI_FUNC(type) __attribute__ ((weak)) type
#define PyAPI_DATA(type) extern __attribute__ ((weak)) type
#include <Python.h>

#include <fkfuse/fkfuse.h>

/* The GPU number of system memory. */
#define FK_PY_HOST (-1)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (PyObject, Py_DecRef)

/* fkfuse.Error */
extern PyObject *fk_py_error;
/* Its subclass for an array that can be read once it is packed and has a type of the library's. */
extern PyObject *fk_py_needs_copy;

/* Raises @type with a message in printf's format. Returns: %FALSE */
gboolean fk_py_fail (PyObject *type, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Raises fkfuse.Error with the message of @error. Returns: %FALSE */
gboolean fk_py_raise (const GError *error);
