/* Frames whose format the caller names.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "picture.h"

/* @raw is a tuple: the text for fk_shape_parse(), which may lack the size; and a list of handles
 * for fk_py_view_init(), one for each plane or one for all. Returns: %FALSE with an exception set
 * on failure */
gboolean fk_py_picture_init_raw (FkPyPicture *picture, PyObject *raw, gint gpu);
