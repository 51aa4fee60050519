/* Keeps exit() from tearing down a compiler or a driver while another thread is inside it.
 * LLVM, NVRTC and the drivers all destroy their global objects then.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* Makes exit() wait until fk_exit_release(). Calls may nest.
 * Returns: FALSE with FK_ERROR_UNAVAILABLE if another thread has called exit() already */
gboolean fk_exit_hold (GError **error);
void fk_exit_release (void);
