/* DLPack's capsules.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "core.h"

PyObject *fk_py_wrap_dlpack (PyObject *module, PyObject *arguments);
