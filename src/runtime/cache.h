/* A bounded cache of things that are costly to make. Safe from any thread.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

typedef struct FkCache FkCache;

/* Returns: the value, having set its @cost; or NULL with @error set */
typedef gpointer (*FkMakeFunc) (gpointer data, gsize *cost, GError **error);

/* Values that nobody holds are dropped, longest unused first, once they cost over @max_cost. */
FkCache *fk_cache_new (gsize max_cost, GDestroyNotify free_value);
/* No value may be held any more. */
void fk_cache_free (FkCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkCache, fk_cache_free)

/* Returns the value of @key, valid until fk_cache_release(). If there is none, one thread calls
 * @make while others that want the same key wait. A failure is not kept. */
gpointer fk_cache_acquire (
    FkCache *cache, const char *key, FkMakeFunc make, gpointer data, GError **error);
void fk_cache_release (FkCache *cache, const char *key);
