/* Tells whether the process's use of resources stays flat over equal iterations of work.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "leak-check.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "driver-counts.h"

#define N_WARMING_ITERATIONS 2
#define KIB 1024
#define KIB_PER_KERNEL 16
#define KIB_PER_STAGED_FRAME 2 /* A kernel's plan grows with the number of its frames. */
/* New code stays in bounded caches, with its loaded module. That takes about 90 KiB, and a
 * process keeps so many idle modules. */
#define KIB_PER_COMPILE 96
#define MOST_KEPT_COMPILES 64
/* General code, which serves until the background is done, sends its sizes through a ring. */
#define N_FEEDER_EVENTS 4

/* Only a sanitizer's run time has it. */
extern size_t __sanitizer_get_current_allocated_bytes (void) __attribute__ ((weak));

enum {
  HEAP = N_HELD_KINDS,
  RESIDENT,
  GPU,
  FILES,
  THREADS,
  N_FIGURES
};

typedef struct {
  gint64 figures[N_FIGURES];
} Reading;

static gint64 count_entries (const char *path)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);
  gint64 count = 0;
  while (g_dir_read_name (folder))
    count++;
  return count;
}

static gint64 measure_heap_bytes (void)
{
  if (__sanitizer_get_current_allocated_bytes)
    return (gint64) __sanitizer_get_current_allocated_bytes ();
  struct mallinfo2 heap = mallinfo2 ();
  return (gint64) (heap.uordblks + heap.hblkhd);
}

static gint64 measure_resident_bytes (void)
{
  g_autofree char *text = NULL;
  g_assert_true (g_file_get_contents ("/proc/self/statm", &text, NULL, NULL));
  return g_ascii_strtoll (strchr (text, ' '), NULL, 10) * sysconf (_SC_PAGESIZE);
}

static Reading take_reading (void)
{
  Reading reading = { {
      [HEAP] = measure_heap_bytes () / KIB,
      [RESIDENT] = measure_resident_bytes () / KIB,
      [GPU] = driver_measure_gpu_bytes () / KIB,
      [FILES] = count_entries ("/proc/self/fd"),
      [THREADS] = count_entries ("/proc/self/task"),
  } };
  for (guint kind = 0; kind < N_HELD_KINDS; kind++)
    reading.figures[kind] = driver_count_held (kind);
  return reading;
}

static const char *get_name (guint figure)
{
  static const char *const names[] = { [HEAP] = "KiB of heap",
    [RESIDENT] = "KiB resident",
    [GPU] = "KiB on the GPU, of all processes",
    [FILES] = "file descriptors",
    [THREADS] = "threads" };
  return names[figure] ?: driver_get_kind_name (figure);
}

static guint n_spare_kernels, n_staged_frames;
static guint64 n_compiles; /* It counts from the early reading on. */
static CompileCounter compile_counter;

void leak_check_set_compile_counter (CompileCounter counter)
{
  compile_counter = counter;
}

void leak_check_spare_kernels (guint count)
{
  n_spare_kernels = count;
}

void leak_check_set_staged_frames (guint count)
{
  n_staged_frames = count;
}

void leak_check_add_compiles (guint64 count)
{
  n_compiles = MIN (n_compiles + count, MOST_KEPT_COMPILES);
}

/* Returns: by how much @figure may grow without a leak */
static gint64 get_slack (guint figure)
{
  switch (figure) {
    case HEAP: /* NVIDIA's driver keeps pools there, one of which comes and goes by 1.8 MiB. */
      return (driver_has_primary_context () ? 2560 : 192) +
          n_spare_kernels * (KIB_PER_KERNEL + n_staged_frames * KIB_PER_STAGED_FRAME) +
          (gint64) n_compiles * KIB_PER_COMPILE;
    case RESIDENT: /* A sanitizer holds freed memory back. */
      return __sanitizer_get_current_allocated_bytes ? G_MAXINT : 32 * KIB;
    case GPU:
      return g_getenv ("FK_TEST_GPU_IS_IDLE") ? 4 * KIB : G_MAXINT;
    case HELD_DEVICE_BLOCKS: /* A pool has as many buffers as were ever in flight at once. */
    case HELD_PINNED_BLOCKS:
      return 16;
    case FILES: /* A pool has two, and lasts until its last buffer is back. */
      return 8;
    case HELD_MODULES: /* Idle ones are kept. */
      return 8 + n_spare_kernels;
    case HELD_STREAMS:
      return n_spare_kernels;
    case HELD_EVENTS:
      return n_spare_kernels ? n_spare_kernels + N_FEEDER_EVENTS : 0;
    default:
      return 0;
  }
}

/* A thread that has done its work waits half a second for more, and keeps its memory. */
static Reading take_calm_reading (void)
{
  Reading before, now = take_reading ();
  do {
    before = now;
    g_usleep (600 * G_TIME_SPAN_MILLISECOND);
    now = take_reading ();
  } while (now.figures[THREADS] < before.figures[THREADS]);
  return now;
}

/* Specialised code may come at any time, with a stream of its own and a copy of each staged frame.
 * Returns: how many blocks the new streams account for, whose own number is checked too */
static gint64 count_staging_blocks (const Reading *early, const Reading *late, guint figure)
{
  gboolean is_block = figure == HELD_DEVICE_BLOCKS || figure == HELD_PINNED_BLOCKS;
  gint64 n_streams = late->figures[HELD_STREAMS] - early->figures[HELD_STREAMS];
  return is_block ? MAX (n_streams, 0) * n_staged_frames : 0;
}

static gboolean has_grown (const Reading *early, Reading *late, guint figure)
{
  gint64 most =
      early->figures[figure] + get_slack (figure) + count_staging_blocks (early, late, figure);
  for (guint i = 0; late->figures[figure] > most; i++) {
    if (i == 30)
      return TRUE;
    g_usleep (100 * G_TIME_SPAN_MILLISECOND);
    late->figures[figure] = take_reading ().figures[figure];
  }
  return FALSE;
}

void leak_check_run (Iteration iteration, gpointer data, guint goal, const char *unit)
{
  guint n_iterations = 0, work = 0;
  g_test_timer_start ();
  for (; work < goal / 4 || n_iterations < N_WARMING_ITERATIONS; n_iterations++)
    work = iteration (data);
  Reading early = take_calm_reading ();
  guint64 n_early = compile_counter ? compile_counter (data) : 0;
  n_compiles = 0;
  do {
    work = iteration (data);
    n_iterations++;
  } while (work < goal);
  Reading late = take_calm_reading ();
  if (compile_counter)
    leak_check_add_compiles (compile_counter (data) - n_early);

  g_test_message (
      "%u %s in %u iterations and %.1f s", work, unit, n_iterations, g_test_timer_elapsed ());
  for (guint i = 0; i < N_FIGURES; i++) {
    gboolean is_leak = has_grown (&early, &late, i);
    if (early.figures[i] || late.figures[i]) {
      g_test_message ("  %s: %" G_GINT64_FORMAT " once warm, %" G_GINT64_FORMAT " at the end%s",
          get_name (i), early.figures[i], late.figures[i], is_leak ? ": A LEAK" : "");
    }
    if (is_leak)
      g_test_fail_printf ("the number of %s grows", get_name (i));
  }
}
