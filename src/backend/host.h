/* What the back ends on the CPU share: modules whose passes are split among the worker threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/backend.h"
#include "emit/llvm.h"

/* Every such back end's device starts with this. */
typedef struct {
  guint n_threads;
} FkHostDevice;

/* Fills in the description, which ends in @more. */
void fk_host_open (
    FkHostDevice *device, const FkDeviceOptions *options, const char *more, FkDeviceFacts *facts);

/* A module's code is a list of pieces (GBytes). These make it one, and the list again. */
GBytes *fk_host_join_code (const GPtrArray *pieces);
GPtrArray *fk_host_split_code (GBytes *code);

typedef struct FkHostModule FkHostModule;

/* Each pass and each phase is a routine, which has code of its own.
 * Returns: (transfer full): shallow copies of @passes without their tilings, then of their phases
 */
GPtrArray *fk_host_list_routines (const GPtrArray *passes);

/* Each of @routines is then given one of the two kinds of code, or both if they serve different
 * blocks. The module frees @owned last. */
FkHostModule *fk_host_module_new (
    const GPtrArray *routines, gpointer owned, GDestroyNotify free_owned);
void fk_host_module_set_function (FkHostModule *module, guint index, FkLlvmKernel *function);
/* The module owns @code from then on. */
void fk_host_module_set_byte_code (FkHostModule *module, guint index, GBytes *code);
/* Call this last, with the passes that the routines were listed from. */
void fk_host_module_add_tilings (FkHostModule *module, const GPtrArray *passes);

/* An FkBackend can have these as its own functions. */
void fk_host_unload (gpointer data);
gsize fk_host_get_workspace_bytes (gpointer device, gpointer data);
gboolean fk_host_launch (gpointer device, gpointer module, const FkLaunch *launch, GError **error);
