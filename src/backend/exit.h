/* Keeps exit() from tearing down a compiler or a driver while another thread is inside it.
 * LLVM, NVRTC and the drivers all destroy their global objects then.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* Makes exit() wait until fk_exit_release(), and fork() wait a moment. Calls may nest.
 * Returns: FALSE with FK_ERROR_UNAVAILABLE if another thread has called exit() already */
gboolean fk_exit_hold (GError **error);
void fk_exit_release (void);

/* Has that wait come before every destructor of @library, a handle from dlopen() that is never
 * closed. Call it as soon as the library is loaded. */
void fk_exit_watch_library (gpointer library);

/* Declares that nobody ever joins the calling thread, which holds nothing yet. */
void fk_thread_set_background (void);
gboolean fk_thread_is_background (void);

/* While @is_allowed, exit() halts the calling thread for good if that is a background one, and so
 * need not wait for it. Allow it only inside a watched library that uses no other thread, and whose
 * destructors take no lock. */
void fk_exit_allow_halt (gboolean is_allowed);
