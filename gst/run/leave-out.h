/* Lets a batch or a mix go on without the pads whose caps cannot be used.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/setup.h"

/* Call it when the unbound @draft does not negotiate as a whole. @running may be NULL. Each pad
 * that is left out gets a warning. Returns: (nullable): a negotiated setup with as many pads as
 * fit, or NULL if the fault is to stop the element: no pad can be used, or a file does not fit
 * before anything has run */
FkSetup *fk_setup_leave_out (
    FkSetup *draft, const FkSetup *running, FkKernelCache *cache, FkReporter *reporter);
