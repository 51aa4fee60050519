/* Loaded code for the passes of a plan, from the nearest cache that has it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/device-private.h"

typedef struct {
  const FkBackend *backend;
  gpointer handle; /* The back end's. */
  char *key;       /* It is NULL if no cache holds the module. */
} FkModule;

/* Counts one compile, cache hit or disk hit on @device. */
const FkModule *fk_module_acquire (FkDevice *device, const GPtrArray *passes, GError **error);
/* As that, for the passes of a quick plan, and without a count. The CPU compiles nothing for them.
 * A GPU compiles its interpreter, which all such plans share. */
const FkModule *fk_module_acquire_interpreted (
    FkDevice *device, const GPtrArray *passes, GError **error);
void fk_module_release (FkDevice *device, const FkModule *module);

/* Returns the cache of the modules loaded in @context. The last device to leave unloads them, so
 * the cache neither outlives the context nor keeps it alive. */
FkCache *fk_modules_join (gpointer context);
void fk_modules_leave (gpointer context);
