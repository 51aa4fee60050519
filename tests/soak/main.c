/* The elements under load. FK_TEST_LENGTH=100 gives 100,000 frames and 1,000 starts.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/fkfuse.h>

#include "backends.h"
#include "camera.h"
#include "chaos.h"
#include "contexts.h"
#include "devices.h"
#include "driver-counts.h"
#include "fake-gpu.h"
#include "fixture.h"
#include "leak-check.h"
#include "stream.h"

#define N_PIPELINES 32
/* So many compiles of a crowd may end after their element has gone, which then cannot count them.
 */
#define N_LATE_COMPILES 3

typedef struct Job Job;

struct Job {
  void (*run) (Job *job);
  Platform platform;
  Element element;
  guint work;
};

static guint64 count_compiles (const Stream *stream)
{
  return count_new_code (stream_get_element (stream));
}

static guint play_all_chains (gpointer stream)
{
  guint64 n_before = count_compiles (stream);
  stream_rewind (stream);
  for (guint i = 0; i < N_CHAINS; i++)
    stream_play_chain (stream);
  stream_play_to_end (stream);
  leak_check_add_compiles (count_compiles (stream) - n_before);
  return stream_count_frames (stream);
}

static void play_changes (const Job *job, guint n_frames)
{
  g_autoptr (Stream) stream = stream_new (job->element, &job->platform, 0);
  stream_set_state (stream, GST_STATE_PLAYING);
  stream_await_frames (stream, 1);
  /* How many tiers are in use at a reading depends on how far the background has come. */
  leak_check_spare_kernels (3);
  leak_check_run (play_all_chains, stream, n_frames, "frames");
  leak_check_spare_kernels (0);
}

static void test_changes (Job *job)
{
  play_changes (job, count_rounds (job->element == FUSE ? 1000 : 250));
}

static void test_chaos (Job *job)
{
  chaos_run (job->element, &job->platform, count_rounds (1000));
}

static void test_two_contexts (Job *job)
{
  GstObject *contexts[] = { context_new (), context_new () };
  g_assert_true (contexts[0] && contexts[1]);
  job->platform.contexts = contexts;
  play_changes (job, count_rounds (50));
  job->platform.contexts = NULL;
  for (guint i = 0; i < G_N_ELEMENTS (contexts); i++) {
    if (GST_OBJECT_REFCOUNT_VALUE (contexts[i]) != 1)
      g_test_fail_printf ("context %u is still held after the pipeline's end", i);
    gst_object_unref (contexts[i]);
  }
}

/* Stops at once, in mid-stream, after the end and from a pause, at READY and NULL in turn. */
static guint start_and_stop (gpointer data)
{
  Job *job = data;
  for (Element element = 0; element < N_ELEMENTS; element++) {
    g_autoptr (Stream) stream = stream_new (element, &job->platform, element * SETTINGS_PER_CHAIN);
    for (guint way = 0; way < 4; way++, job->work++) {
      stream_set_state (stream, GST_STATE_PLAYING);
      if (way > 0)
        stream_await_frames (stream, 2);
      if (way == 2)
        stream_play_to_end (stream);
      if (way == 3)
        stream_set_state (stream, GST_STATE_PAUSED);
      stream_set_state (stream, (way + job->work / 12) % 2 ? GST_STATE_READY : GST_STATE_NULL);
    }
  }
  return job->work;
}

static void test_starts (Job *job)
{
  leak_check_run (start_and_stop, job, count_rounds (10), "starts");
}

static gpointer steer (gpointer stream)
{
  stream_set_state (stream, GST_STATE_PLAYING);
  stream_play_chain (stream);
  stream_play_to_end (stream);
  return NULL;
}

static guint play_crowd (gpointer data)
{
  Job *job = data;
  Stream *streams[N_PIPELINES];
  GThread *threads[N_PIPELINES];
  for (guint i = 0; i < N_PIPELINES; i++)
    streams[i] = stream_new (i % N_ELEMENTS, &job->platform, i / N_ELEMENTS * SETTINGS_PER_CHAIN);
  for (guint i = 0; i < N_PIPELINES; i++)
    threads[i] = g_thread_new ("steer", steer, streams[i]);
  for (guint i = 0; i < N_PIPELINES; i++) {
    g_thread_join (threads[i]);
    job->work += stream_count_frames (streams[i]);
    leak_check_add_compiles (count_compiles (streams[i]));
    stream_free (streams[i]);
  }
  leak_check_add_compiles (N_LATE_COMPILES);
  return job->work;
}

static void test_crowd (Job *job)
{
  leak_check_run (play_crowd, job, count_rounds (300), "frames");
}

/* A stop does not wait for a compile in the background, which holds the context until it ends. */
static void check_nothing_is_held (void)
{
  gint64 deadline = g_get_monotonic_time () + 10 * G_TIME_SPAN_SECOND;

  while (driver_count_held (HELD_CONTEXTS) > 0 && g_get_monotonic_time () < deadline)
    g_usleep (10 * G_TIME_SPAN_MILLISECOND);
  for (HeldKind kind = 0; kind < N_HELD_KINDS; kind++) {
    if (driver_count_held (kind) != 0)
      g_test_fail_printf ("%" G_GINT64_FORMAT " %s are left", driver_count_held (kind),
          driver_get_kind_name (kind));
  }
  if (driver_has_primary_context ())
    g_test_fail_printf ("the primary CUDA context is left behind");
}

/* Here the elements alone make the context, and must end it. */
static void start_cold (const Job *job)
{
  g_autoptr (Stream) stream = stream_new (job->element, &job->platform, 0);
  stream_set_state (stream, GST_STATE_PLAYING);
  stream_await_frames (stream, 2);
  gboolean is_gpu = !g_str_has_prefix (job->platform.backend, "cpu");
  g_assert_cmpint (driver_has_primary_context (), ==, is_gpu);
  g_assert_cmpint (driver_count_held (HELD_MODULES) > 0, ==, is_gpu);
}

static void run_job (gconstpointer data)
{
  Job job = *(const Job *) data;
  g_autoptr (GError) error = NULL;
  /* It keeps the CUDA context, which takes a hundred times as long to make as a pipeline. */
  g_autoptr (FkDevice) keeper =
      fk_device_new (&(FkDeviceOptions){ .backend = job.platform.backend }, &error);
  if (!keeper) {
    fixture_skip_gpu (error->message);
    return;
  }
  if (job.platform.in_cuda && context_get_lack ()) {
    g_autofree char *reason = g_strconcat ("CUDA memory needs ", context_get_lack (), NULL);
    fixture_skip_gpu (reason);
    return;
  }
  job.run (&job);
  g_clear_pointer (&keeper, fk_device_unref);
  check_nothing_is_held ();
  start_cold (&job);
  check_nothing_is_held ();
}

static void add_job (GPtrArray *jobs, const char *part, const char *name, Job job)
{
  g_autofree char *path = g_strdup_printf ("/%s/%s/%s/%s", part,
      job.platform.in_cuda ? "cuda-memory" : "system", job.platform.backend, name);
  g_ptr_array_add (jobs, g_memdup2 (&job, sizeof job));
  g_test_add_data_func (path, jobs->pdata[jobs->len - 1], run_job);
}

static void add_jobs (GPtrArray *jobs, Platform platform)
{
  for (Element element = 0; element < N_ELEMENTS; element++) {
    const char *name = element_get_name (element);
    add_job (jobs, "changes", name, (Job){ test_changes, platform, element });
    if (element != FUSE)
      add_job (jobs, "chaos", name, (Job){ test_chaos, platform, element });
    if (platform.in_cuda)
      add_job (jobs, "contexts", name, (Job){ test_two_contexts, platform, element });
  }
  add_job (jobs, "starts", "all-elements", (Job){ test_starts, platform, BATCH });
  add_job (jobs, "crowd", "all-elements", (Job){ test_crowd, platform, MIX });
}

int main (int argc, char **argv)
{
  if (g_getenv ("FK_TEST_DOUBLE"))
    fake_gpu_load ();
  fixture_init (&argc, &argv);
  g_thread_pool_set_max_unused_threads (0);
  camera_register ();
  driver_start_counting ();

  g_autoptr (GPtrArray) jobs = g_ptr_array_new_with_free_func (g_free);
  const char *backend;
  for (guint i = 0; (backend = fk_backend_get_name (i)); i++) {
    if (!is_backend_tested (backend))
      continue;
    add_jobs (jobs, (Platform){ backend });
    if (g_str_equal (backend, "cuda") || g_str_equal (backend, "ptx"))
      add_jobs (jobs, (Platform){ backend, .in_cuda = TRUE });
  }
  int status = fixture_run ();
  /* The leak tracer reports now. */
  gst_deinit ();
  return status;
}
