/* What the library promises of its use of the heap and of threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "library.h"

#define N_THREADS 6

static _Atomic guint n_allocations;

/* Counts the main thread and the library's workers. A GPU's driver has threads that stay after its
 * tests, and a new worker may start late; it gets its name when it has. */
static void count_allocation (void)
{
  static _Thread_local gboolean is_ours;
  char name[16] = "";

  if (!is_ours) {
    prctl (PR_GET_NAME, name);
    is_ours = gettid () == getpid () || strcmp (name, "fkfuse") == 0;
  }
  n_allocations += is_ours;
}

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
void __sanitizer_malloc_hook (const volatile void *data, size_t bytes)
{
  count_allocation ();
}
#else
void *__libc_malloc (size_t bytes);
void *__libc_calloc (size_t count, size_t bytes);
void *__libc_realloc (void *data, size_t bytes);

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc (size_t bytes)
{
  count_allocation ();
  return __libc_malloc (bytes);
}

void *calloc (size_t count, size_t bytes)
{
  count_allocation ();
  return __libc_calloc (count, bytes);
}

void *realloc (void *data, size_t bytes)
{
  count_allocation ();
  return __libc_realloc (data, bytes);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif

/* A GPU's driver has a heap of its own ways, so there only the device's count is checked. */
static void assert_none_since (FkDevice *device, guint heap, guint64 blocks)
{
  if (!is_gpu (device))
    g_assert_cmpuint (n_allocations, ==, heap);
  g_assert_cmpuint (get_stats (device).allocations, ==, blocks);
}

static void test_runs_allocate_nothing (FkDevice *device, gconstpointer unused)
{
  guint at_start = n_allocations;
  g_autoptr (FkChain) chain =
      parse_chain ("gamma:@g|tap:a,(flip:h)|blur:21|resize:160x90|write:chw");
  const FkShape shape = parse_shape ("NV12:320x180");
  g_autoptr (FkKernel) kernel = fk_kernel_new (chain, device, &shape, 1, NULL, 2, NULL);
  g_autoptr (FkParams) params = fk_params_new ();
  g_autoptr (Frame) input = frame_new (&shape, ALIGNED);
  g_autoptr (Frame) tensor = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);
  g_autoptr (Frame) tapped = frame_new (&fk_kernel_get_result (kernel, 1)->shape, ASKEW);
  const FkFrame outputs[] = { tensor->frame, tapped->frame };

  float values[100] = { 0 };
  g_autoptr (FkLazy) lazy = fk_lazy_new (device);
  FkArray *x = fk_lazy_wrap (lazy, FK_TYPE_FLOAT, FK_MEMORY_HOST, values, G_N_ELEMENTS (values));
  FkArray *step = fk_lazy_scalar (lazy, 0);
  guint heap = 0;
  guint64 blocks = 0;

  for (guint i = 0; i < 5; i++) {
    fk_params_set (params, "g", &(double){ 1 + i }, 1);
    g_assert_true (fk_kernel_set_params (kernel, params, NULL));
    g_assert_true (fk_kernel_run (kernel, &input->frame, outputs, NULL, NULL));
    fk_array_set_scalar (step, i);
    g_assert_true (fk_array_evaluate (fk_array_add (x, step), x, NULL, NULL));
    if (i == 0) {
      blocks = get_stats (device).allocations;
      heap = n_allocations;
    }
  }
  assert_none_since (device, heap, blocks);
  g_assert_cmpuint (heap, >, at_start);
  g_assert_cmpfloat (values[99], ==, 1 + 2 + 3 + 4);
}

typedef struct {
  FkDevice *device;
  FkChain *chain;
} Shared;

static gpointer use_everything (gpointer data)
{
  const Shared *shared = data;
  const FkShape shape = parse_shape ("GRAY8:3x1");
  g_autofree char *text = fk_chain_print (shared->chain);
  g_autoptr (FkExplanation) explanation =
      fk_chain_explain (shared->chain, &shape, 1, NULL, 1, 0, NULL);
  g_autoptr (FkKernel) kernel =
      fk_kernel_new (shared->chain, shared->device, &shape, 1, NULL, 1, NULL);
  g_autoptr (FkLazy) lazy = fk_lazy_new (shared->device);
  guint8 in[3] = { 1, 2, 3 }, out[3];
  FkArray *from = fk_lazy_wrap (lazy, FK_TYPE_UCHAR, FK_MEMORY_HOST, out, 3);
  FkArray *to = fk_lazy_wrap (lazy, FK_TYPE_UCHAR, FK_MEMORY_HOST, in, 3);

  for (guint i = 0; i < 50; i++) {
    g_assert_true (fk_kernel_run (
        kernel, &(FkFrame){ .data = { in } }, &(FkFrame){ .data = { out } }, NULL, NULL));
    g_assert_true (
        fk_array_evaluate (fk_array_sub (from, fk_lazy_constant (lazy, 76)), to, NULL, NULL));
  }
  g_assert_cmpmem (in, sizeof in, ((guint8[]){ 51, 52, 53 }), sizeof in);
  g_assert_cmpstr (text, ==, "add:77");
  g_assert_cmpuint (fk_explanation_get_fused_bytes (explanation), ==, 6);
  return NULL;
}

static void test_threads (FkDevice *device, gconstpointer unused)
{
  g_autoptr (FkChain) chain = parse_chain ("add:77");
  Shared shared = { device, chain };
  guint64 before = get_stats (device).compiles;
  GThread *threads[N_THREADS];

  for (guint i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new (NULL, use_everything, &shared);
  for (guint i = 0; i < N_THREADS; i++)
    g_thread_join (threads[i]);
  g_assert_cmpuint (get_stats (device).compiles - before, ==, 2);
}

void add_promise_tests (void)
{
  add_device_test ("/library/later-runs-allocate-nothing", test_runs_allocate_nothing, NULL);
  add_device_test ("/library/threads-compile-each-kernel-once", test_threads, NULL);
}
