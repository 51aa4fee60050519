/* A program that exits or forks during a compile.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library.h"

#define OWN_STATUS 7
#define HAS_WAITED_STATUS 8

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

static void exit_while_compiling (const char *backend, guint seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);

  g_assert_cmpint (atexit (linger), ==, 0);
  g_thread_unref (g_thread_new (NULL, compile_for_ever, (gpointer) backend));
  /* The very first compile is the one in which a compiler sets up its global objects. */
  while (g_atomic_int_get (&n_started) <= (gint) (seed % 2))
    g_usleep (500);
  g_usleep (g_rand_int_range (rand, 0, 60000));
}

static FkDevice *watched_device;

/* Planning it is quick, and each compiler needs seconds for it. */
static FkChain *new_slow_chain (void)
{
  g_autoptr (GString) text = g_string_new ("cvt:float3");

  for (guint i = 0; i < 12; i++)
    g_string_append_printf (text, "|rotate:%u,bicubic|blur:5,0.%u", 3 + i, 60 + i);
  g_string_append (text, "|write:chw");
  return parse_chain (text->str);
}

static void run_blank (FkKernel *kernel, const FkShape *shape)
{
  g_autoptr (Frame) input = frame_new (shape, TIGHT);
  g_autoptr (Frame) output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);

  g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, NULL, NULL));
}

/* Returns: a program whose kernel for @shape is being compiled in the background */
static FkProgram *start_background (const char *backend, FkChain *chain, const FkShape *shape)
{
  watched_device = fk_device_new (&(FkDeviceOptions){ backend, .cache_dir = "" }, NULL);
  FkProgram *program = fk_program_new (chain, watched_device);
  g_autoptr (FkKernel) kernel =
      fk_program_get_kernel (program, FK_TIER_INTERPRETED, shape, 1, NULL, 1, NULL);

  run_blank (kernel, shape);
  run_blank (kernel, shape);
  return program;
}

static void check_not_compiled (void)
{
  if (get_stats (watched_device).compiles > 0)
    _exit (HAS_WAITED_STATUS);
}

static void exit_with_background (const char *backend, guint seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  g_autoptr (FkChain) chain = new_slow_chain ();
  const FkShape shape = parse_shape ("RGB:96x64");

  /* Only these two compilers can be halted. */
  if (g_str_equal (backend, "cpu") || g_str_equal (backend, "cuda"))
    g_assert_cmpint (atexit (check_not_compiled), ==, 0);
  g_assert_cmpint (atexit (linger), ==, 0);
  FkProgram *program = start_background (backend, chain, &shape);
  g_usleep (g_rand_int_range (rand, 0, 300000));
  if (seed % 2)
    fk_program_free (program);
}

/* Both processes must get the code that was under way. */
static void fork_with_background (const char *backend, guint seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  g_autoptr (FkChain) chain = parse_chain ("rotate:7,bicubic|blur:3|write:chw");
  const FkShape shape = parse_shape ("RGB:96x64");
  g_autoptr (FkProgram) program = start_background (backend, chain, &shape);
  g_autoptr (FkKernel) kernel =
      fk_program_get_kernel (program, FK_TIER_INTERPRETED, &shape, 1, NULL, 1, NULL);
  int status = 0;

  g_usleep (g_rand_int_range (rand, 0, 40000));
  pid_t child = fork ();
  alarm (60);
  for (; fk_kernel_get_tier (kernel) != FK_TIER_SPECIALISED; g_usleep (10000))
    run_blank (kernel, &shape);
  if (child > 0) {
    g_assert_cmpint (waitpid (child, &status, 0), ==, child);
    g_assert_true (WIFEXITED (status) && WEXITSTATUS (status) == OWN_STATUS);
  }
}

void play_exit_role (const char *role, const char *backend, guint seed)
{
  if (g_str_equal (role, "thread"))
    exit_while_compiling (backend, seed);
  else if (g_str_equal (role, "background"))
    exit_with_background (backend, seed);
  else
    fork_with_background (backend, seed);
  if (seed % 4 >= 2)
    g_thread_join (g_thread_new (NULL, exit_now, NULL));
  exit (OWN_STATUS);
}

static void test_exit (FkDevice *device, gconstpointer role)
{
  if (is_gpu (device) && g_str_equal (role, "fork")) {
    g_test_skip ("no driver works in the child of a fork");
    return;
  }
#ifdef __SANITIZE_ADDRESS__
  if (g_str_equal (role, "fork")) {
    g_test_skip ("a child can inherit a lock of AddressSanitizer's allocator, and wait for ever");
    return;
  }
#endif

  g_auto (GStrv) env = g_get_environ ();
  g_autofree char *options = g_strconcat (g_getenv ("ASAN_OPTIONS") ?: "", ":detect_leaks=0", NULL);

  env = g_environ_setenv (env, "ASAN_OPTIONS", options, TRUE);
  for (guint round = 0; round < count_rounds (is_compiled (device) ? 4 : 1); round++) {
    g_autofree char *seed = g_strdup_printf ("%u", get_seed (round));
    const char *command[] = { "/proc/self/exe", "--exit", role, fk_device_get_backend (device),
      seed, NULL };
    int status = 0;

    g_assert_true (
        g_spawn_sync (NULL, (char **) command, env, 0, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint (
        WIFEXITED (status) ? WEXITSTATUS (status) : -WTERMSIG (status), ==, OWN_STATUS);
  }
}

void add_exit_tests (void)
{
  add_device_test ("/exit/keeps-its-status-while-a-thread-compiles", test_exit, "thread");
  add_device_test ("/exit/halts-a-compile-in-the-background", test_exit, "background");
  add_device_test ("/exit/a-forked-child-compiles-what-was-under-way", test_exit, "fork");
}
