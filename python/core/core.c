/* The module's exceptions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core.h"

PyObject *fk_py_error, *fk_py_needs_copy;

gboolean fk_py_fail (PyObject *type, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *message = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  PyErr_Format (type, "%s", message);
  return FALSE;
}

gboolean fk_py_raise (const GError *error)
{
  return fk_py_fail (fk_py_error, "%s", error->message);
}
