/* A program that exits while one of its threads compiles.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <sys/wait.h>

#include "library.h"

#define OWN_STATUS 7

static gint n_started;

static gpointer compile_for_ever (gpointer backend)
{
  const FkShape input = parse_shape ("NV12:640x480");
  const FkDeviceOptions options = { backend, .cache_dir = "" };

  for (guint side = 100;; side++) {
    g_autofree char *text = g_strdup_printf ("resize:%ux100,bicubic|gamma:2.2|write:chw", side);
    g_autoptr (FkChain) chain = parse_chain (text);
    g_autoptr (FkDevice) device = fk_device_new (&options, NULL);
    g_atomic_int_inc (&n_started);
    if (device)
      fk_kernel_free (fk_kernel_new (chain, device, &input, 1, NULL, 1, NULL));
  }
  return NULL;
}

/* It stands for a program's own cleanup, which gives the other thread time to crash. */
static void linger (void)
{
  g_usleep (30000);
}

static gpointer exit_now (gpointer unused)
{
  exit (OWN_STATUS);
}

void exit_while_compiling (const char *backend, guint seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);

  g_assert_cmpint (atexit (linger), ==, 0);
  g_thread_unref (g_thread_new (NULL, compile_for_ever, (gpointer) backend));
  /* The very first compile is the one in which a compiler sets up its global objects. */
  while (g_atomic_int_get (&n_started) <= (gint) (seed % 2))
    g_usleep (500);
  g_usleep (g_rand_int_range (rand, 0, 60000));
  if (seed % 4 >= 2)
    g_thread_join (g_thread_new (NULL, exit_now, NULL));
  exit (OWN_STATUS);
}

static void test_exit (FkDevice *device, gconstpointer unused)
{
  g_auto (GStrv) env = g_get_environ ();
  g_autofree char *options = g_strconcat (g_getenv ("ASAN_OPTIONS") ?: "", ":detect_leaks=0", NULL);

  env = g_environ_setenv (env, "ASAN_OPTIONS", options, TRUE);
  for (guint round = 0; round < count_rounds (is_compiled (device) ? 4 : 1); round++) {
    g_autofree char *seed = g_strdup_printf ("%u", get_seed (round));
    const char *command[] = { "/proc/self/exe", "--exit", fk_device_get_backend (device), seed,
      NULL };
    int status = 0;

    g_assert_true (
        g_spawn_sync (NULL, (char **) command, env, 0, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint (
        WIFEXITED (status) ? WEXITSTATUS (status) : -WTERMSIG (status), ==, OWN_STATUS);
  }
}

void add_exit_tests (void)
{
  add_device_test ("/exit/keeps-its-status-while-a-thread-compiles", test_exit, NULL);
}
