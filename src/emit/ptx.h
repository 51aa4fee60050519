/* IR as PTX, which NVIDIA's driver compiles by itself.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

#define FK_PTX_OLDEST_ARCHITECTURE 35
/* These are the oldest that compare two halves at once: as half floats, and as integers. The second
 * also needs a driver for CUDA 12. */
#define FK_PTX_HALF_PAIRING_ARCHITECTURE 80
#define FK_PTX_PAIRING_ARCHITECTURE 90

/* Returns: a module with a kernel for each of @passes (FkPass), which is named and launched like
 * that of CUDA C. It runs on @architecture, which is 90 for sm_90, and on all later ones. */
char *fk_emit_ptx (const GPtrArray *passes, guint architecture);
