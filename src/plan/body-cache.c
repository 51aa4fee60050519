/* A hash table of copies of bodies.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/body-cache.h"

struct FkBodyCache {
  GHashTable *entries; /* FkCachedBody, by key. */
};

static void free_entry (gpointer entry)
{
  fk_ir_free (((FkCachedBody *) entry)->body.ir);
  g_free (entry);
}

static FkCachedBody copy_entry (const FkCachedBody *entry)
{
  FkCachedBody copy = *entry;

  if (entry->body.ir)
    copy.body.ir = fk_ir_duplicate (entry->body.ir);
  return copy;
}

FkBodyCache *fk_body_cache_new (void)
{
  FkBodyCache *cache = g_new (FkBodyCache, 1);

  cache->entries = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, free_entry);
  return cache;
}

void fk_body_cache_free (FkBodyCache *cache)
{
  g_hash_table_unref (cache->entries);
  g_free (cache);
}

void fk_body_cache_add (FkBodyCache *cache, guint64 key, const FkCachedBody *entry)
{
  FkCachedBody copy = copy_entry (entry);
  g_hash_table_insert (
      cache->entries, g_memdup2 (&key, sizeof key), g_memdup2 (&copy, sizeof copy));
}

gboolean fk_body_cache_find (const FkBodyCache *cache, guint64 key, FkCachedBody *entry)
{
  const FkCachedBody *known = g_hash_table_lookup (cache->entries, &key);

  if (known)
    *entry = copy_entry (known);
  return known != NULL;
}
