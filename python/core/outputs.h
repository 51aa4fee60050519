/* The outputs of a call, in Python's terms. Each function sets an exception on failure.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "call.h"

/* Returns: (nullable): for each output a list, with a tuple (shape, type's name) for each picture.
 * An open output has one tuple, for all its results. */
PyObject *fk_py_call_list_shapes (const FkPyCall *call);

/* @arrays has a list for each output: of one handle for each of its tuples, or of one for all. */
gboolean fk_py_call_place_outputs (FkPyCall *call, PyObject *arrays, gint gpu);

/* Returns: (nullable): for each output a tuple of the rows that were written, if it is open, and a
 * list of its items as (picture, region, source's width, source's height, matrix or None) */
PyObject *fk_py_call_list_items (const FkPyCall *call);
