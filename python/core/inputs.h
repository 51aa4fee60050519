/* Python's arguments of a call, in the library's terms. Each function returns %FALSE with an
 * exception set on failure.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "call.h"

/* Each of the list @handles is one for fk_py_view_init(), or a tuple for
 * fk_py_picture_init_raw(). */
gboolean fk_py_call_read_pictures (FkPyCall *call, PyObject *handles, const FkPyReading *reading);

/* @programs maps the form of a picture, as _variants.py describes it, to a program's capsule. */
gboolean fk_py_call_find_programs (FkPyCall *call, PyObject *programs);

/* @values maps each live name to a tuple of numbers. */
gboolean fk_py_call_read_values (FkPyCall *call, PyObject *values);

/* @boxes is None, or has for each picture a list of the Regions of _boxes.py. It must
 * outlive @call. */
gboolean fk_py_call_read_boxes (FkPyCall *call, PyObject *boxes);
