/* A bounded cache of things that are costly to make.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/cache.h"

#include <pthread.h>
#include <unistd.h>

typedef struct {
  char *key;
  gpointer value; /* NULL while it is being made. */
  pid_t maker;    /* A thread of this process makes it. */
  gsize cost;
  guint n_holders;
  GList link; /* In the idle queue, if there is no holder. */
} Entry;

struct FkCache {
  GCond made;
  GHashTable *entries;
  GQueue idle; /* Longest unused first. */
  gsize idle_cost, max_cost;
  GDestroyNotify free_value;
};

/* All caches share it, so that fork() can find it unlocked. */
static GMutex lock;

static void lock_caches (void)
{
  g_mutex_lock (&lock);
}

static void unlock_caches (void)
{
  g_mutex_unlock (&lock);
}

/* The priority has fork() take the lock after it has given a running compile time to end. */
__attribute__ ((constructor (101))) static void watch_forks (void)
{
  pthread_atfork (lock_caches, unlock_caches, unlock_caches);
}

FkCache *fk_cache_new (gsize max_cost, GDestroyNotify free_value)
{
  FkCache *cache = g_new0 (FkCache, 1);
  g_cond_init (&cache->made);
  cache->entries = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  cache->max_cost = max_cost;
  cache->free_value = free_value;
  return cache;
}

void fk_cache_free (FkCache *cache)
{
  for (GList *link = cache->idle.head; link; link = link->next)
    cache->free_value (((Entry *) link->data)->value);
  g_hash_table_unref (cache->entries);
  g_cond_clear (&cache->made);
  g_free (cache);
}

/* Returns: the entry of @key. If it has no value, the caller is the one to make that. */
static Entry *hold (FkCache *cache, const char *key)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  Entry *entry;
  while ((entry = g_hash_table_lookup (cache->entries, key)) && !entry->value) {
    /* The child of a fork() lacks the thread that was at it. */
    if (entry->maker != getpid ())
      g_hash_table_remove (cache->entries, key);
    else
      g_cond_wait (&cache->made, &lock);
  }

  if (!entry) {
    entry = g_new0 (Entry, 1);
    entry->key = g_strdup (key);
    entry->maker = getpid ();
    entry->link.data = entry;
    g_hash_table_insert (cache->entries, entry->key, entry);
  } else if (entry->n_holders == 0) {
    g_queue_unlink (&cache->idle, &entry->link);
    cache->idle_cost -= entry->cost;
  }
  entry->n_holders++;
  return entry;
}

gpointer fk_cache_acquire (
    FkCache *cache, const char *key, FkMakeFunc make, gpointer data, GError **error)
{
  Entry *entry = hold (cache, key);
  if (entry->value)
    return entry->value;

  gpointer value = make (data, &entry->cost, error);

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  entry->value = value;
  if (!value)
    g_hash_table_remove (cache->entries, key);
  g_cond_broadcast (&cache->made);
  return value;
}

void fk_cache_release (FkCache *cache, const char *key)
{
  GSList *dropped = NULL;

  g_mutex_lock (&lock);
  Entry *entry = g_hash_table_lookup (cache->entries, key);
  if (--entry->n_holders == 0) {
    g_queue_push_tail_link (&cache->idle, &entry->link);
    cache->idle_cost += entry->cost;
  }
  while (cache->idle_cost > cache->max_cost) {
    Entry *oldest = g_queue_pop_head_link (&cache->idle)->data;
    cache->idle_cost -= oldest->cost;
    dropped = g_slist_prepend (dropped, oldest->value);
    g_hash_table_remove (cache->entries, oldest->key);
  }
  g_mutex_unlock (&lock);

  /* Outside the lock, since unloading a module waits for the GPU. */
  g_slist_free_full (dropped, cache->free_value);
}
