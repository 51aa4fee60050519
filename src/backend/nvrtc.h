/* NVIDIA's run-time compiler. It needs neither a GPU nor a driver.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

/* The installed copies of NVRTC that may serve one GPU. Safe from any thread. */
typedef struct FkNvrtc FkNvrtc;

/* Looks for them and loads none. $FK_NVRTC, if set, is the path of the only one to consider.
 * @architecture is 90 for sm_90. @driver_version is 13000 for CUDA 13.0, or zero for any driver.
 * Fails with FK_ERROR_UNAVAILABLE. */
FkNvrtc *fk_nvrtc_new (guint architecture, guint driver_version, GError **error);
void fk_nvrtc_free (FkNvrtc *nvrtc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkNvrtc, fk_nvrtc_free)

/* An installed copy's name tells whether it fits, but that of $FK_NVRTC does not, so this loads it.
 * Fails with FK_ERROR_UNAVAILABLE. */
gboolean fk_nvrtc_check_fit (const FkNvrtc *nvrtc, GError **error);

/* Returns: text that changes whenever the code made from the same source may */
char *fk_nvrtc_get_identity (const FkNvrtc *nvrtc);

/* Compiles CUDA C, such as that of fk_emit_c(). Fails with FK_ERROR_COMPILE and the log.
 * Returns: a cubin, or PTX with its final zero if no NVRTC knows the architecture itself */
GBytes *fk_nvrtc_compile (const FkNvrtc *nvrtc, const char *source, GError **error);

/* Does the same for fk_emit_ptx() of @passes (FkPass). That bypasses NVRTC's optimiser, which would
 * take two thirds of the time, and find nothing that ours has left. */
GBytes *fk_nvrtc_assemble (const FkNvrtc *nvrtc, const GPtrArray *passes, GError **error);
