/* A back end for tests alone, which runs the CUDA C that is written for export.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/device.h>

#define CUDA_C "cuda-c"

/* Fails as the back end "cuda" does. */
FkDevice *new_cuda_c_device (GError **error);
