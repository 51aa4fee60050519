/* The cache in memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/cache.h"

#include "runtime.h"

static int n_made, n_freed;

static gpointer make (gpointer text, gsize *cost, GError **error)
{
  g_atomic_int_inc (&n_made);
  if (!text) {
    g_set_error_literal (error, FK_ERROR, FK_ERROR_COMPILE, "no text");
    return NULL;
  }
  *cost = strlen (text);
  return g_strdup (text);
}

static void free_text (gpointer text)
{
  g_atomic_int_inc (&n_freed);
  g_free (text);
}

/* Returns: whether the value had to be made */
static gboolean use (FkCache *cache, const char *key)
{
  int before = n_made;
  g_assert_cmpstr (fk_cache_acquire (cache, key, make, (gpointer) key, NULL), ==, key);
  fk_cache_release (cache, key);
  return n_made > before;
}

static void test_bound (void)
{
  FkCache *cache = fk_cache_new (4, free_text);
  const char *held = fk_cache_acquire (cache, "held", make, "too costly to keep", NULL);

  g_assert_true (use (cache, "aa"));
  g_assert_true (use (cache, "bb"));
  g_assert_false (use (cache, "aa"));
  g_assert_true (use (cache, "cc"));
  g_assert_false (use (cache, "aa"));
  g_assert_true (use (cache, "bb"));

  g_assert_cmpstr (held, ==, "too costly to keep");
  fk_cache_release (cache, "held");
  g_assert_true (use (cache, "held"));
  fk_cache_free (cache);
  g_assert_cmpint (n_freed, ==, n_made);
}

static void test_failure (void)
{
  g_autoptr (FkCache) cache = fk_cache_new (100, g_free);
  g_autoptr (GError) error = NULL;
  g_assert_null (fk_cache_acquire (cache, "key", make, NULL, &error));
  g_assert_error (error, FK_ERROR, FK_ERROR_COMPILE);
  g_assert_true (use (cache, "key"));
}

/* The first try fails, and each takes long enough for the other threads to queue up. */
static gpointer make_slowly (gpointer unused, gsize *cost, GError **error)
{
  g_usleep (20000);
  return make (g_atomic_int_get (&n_made) > 0 ? "value" : NULL, cost, error);
}

static gpointer race (gpointer cache)
{
  if (fk_cache_acquire (cache, "key", make_slowly, NULL, NULL))
    fk_cache_release (cache, "key");
  return NULL;
}

static void test_race (void)
{
  g_autoptr (FkCache) cache = fk_cache_new (100, g_free);
  n_made = 0;
  run_side_by_side (race, cache, 8);
  g_assert_cmpint (n_made, ==, 2);
}

void add_cache_tests (void)
{
  g_test_add_func ("/cache/drops-the-longest-unused-but-never-a-held-one", test_bound);
  g_test_add_func ("/cache/does-not-keep-a-failure", test_failure);
  g_test_add_func ("/cache/one-of-racing-threads-makes-the-value", test_race);
}
