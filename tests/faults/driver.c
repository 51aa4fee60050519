/* The elements on a driver or an NVRTC that is missing, unfit, out of memory or failing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "aggregator-fixture.h"
#include "contexts.h"
#include "devices.h"
#include "fake-gpu.h"
#include "faults.h"
#include "stream.h"

static FakeCuda *the_fake;

/* Another version of the driver has other code, so nothing that earlier trials compiled is found.
 */
static void renew_driver (void)
{
  static guint version = 13000;
  the_fake = fake_gpu_load ();
  the_fake->driver_version = ++version;
}

/* Asserts that each element gives right frames on a back end whose name starts with @wanted. */
static void assert_runs (const char *backend, const char *wanted)
{
  for (Element element = 0; element < N_ELEMENTS; element++) {
    g_autoptr (Stream) stream = stream_new (element, &(Platform){ backend }, 0);
    g_assert_cmpstr (stream_try (stream), ==, NULL);
    g_autoptr (GstStructure) stats = NULL;
    g_object_get (stream_get_element (stream), "stats", &stats, NULL);
    g_assert_true (g_str_has_prefix (gst_structure_get_string (stats, "backend"), wanted));
  }
}

static void assert_fails (const char *backend, const char *words)
{
  for (Element element = 0; element < N_ELEMENTS; element++) {
    g_autoptr (Stream) stream = stream_new (element, &(Platform){ backend }, 0);
    g_autofree char *error = stream_try (stream);
    assert_contains (error, words);
    g_assert_cmpuint (stream_count_frames (stream), ==, 0);
  }
}

/* In a process of its own, since a driver is loaded once. Where there is one, it sees no GPU. */
static void test_no_driver (void)
{
  if (!g_test_subprocess ()) {
    g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed ();
    return;
  }
  g_setenv ("CUDA_VISIBLE_DEVICES", "-1", TRUE);
  assert_runs ("auto", "cpu");
  assert_fails ("cuda", "the back end \"cuda\" is not available");
  assert_fails ("ptx", "the back end \"ptx\" is not available");
}

static void test_no_nvrtc (void)
{
  renew_driver ();
  g_autofree char *path = g_strdup (g_getenv ("FK_NVRTC"));
  g_setenv ("FK_NVRTC", "no-such-file", TRUE);
  assert_runs ("auto", "ptx");
  assert_fails ("cuda", "no-such-file");
  g_setenv ("FK_NVRTC", path, TRUE);
}

static void test_nvrtc_too_new (void)
{
  renew_driver ();
  the_fake->driver_version = 12040;
  assert_runs ("auto", "ptx");
  assert_fails ("cuda", "too new for the driver");
}

static void test_gpu_newer_than_nvrtc (void)
{
  renew_driver ();
  the_fake->architecture = 120;
  assert_runs ("auto", "cuda");
  g_assert_cmpstr (the_fake->loaded, ==, "ptx");
  the_fake->architecture = 90;
}

static gboolean skips (const Platform *platform)
{
  renew_driver ();
  if (!platform->in_cuda || !context_get_lack ())
    return FALSE;
  g_autofree char *reason = g_strconcat ("CUDA memory needs ", context_get_lack (), NULL);
  fixture_skip_gpu (reason);
  return TRUE;
}

/* Plays @stream, which may fail but must work once the fault is gone, and frees it without a trace.
 * Returns: (nullable): the error */
static char *try_and_recover (Stream *stream, gboolean *has_struck)
{
  char *error = stream_try (stream);
  *has_struck = the_fake->fail_in == 0;
  the_fake->fail_in = 0;
  the_fake->is_broken = the_fake->lacks_device_memory = the_fake->lacks_pinned_memory = FALSE;
  if (error)
    g_assert_cmpstr (stream_try (stream), ==, NULL);
  stream_free (stream);
  /* A compile in the background keeps the device until it ends. */
  for (guint i = 0; i < 10000 && g_atomic_int_get (&the_fake->n_objects) > 0; i++)
    g_usleep (1000);
  g_assert_cmpuint (the_fake->n_objects, ==, 0);
  return error;
}

static void test_no_memory (gconstpointer data)
{
  const Platform *platform = data;
  if (skips (platform))
    return;
  guint n_errors = 0;
  for (guint i = 0; i < 2 * N_ELEMENTS; i++) {
    Stream *stream = stream_new (i / 2, platform, 3 * SETTINGS_PER_CHAIN);
    *(i % 2 ? &the_fake->lacks_pinned_memory : &the_fake->lacks_device_memory) = TRUE;
    g_autofree char *error = try_and_recover (stream, &(gboolean){ FALSE });
    g_test_message ("%s: %s", element_get_name (i / 2), error ?: "works");
    if (error)
      assert_contains (error, "free some");
    n_errors += error != NULL;
  }
  g_assert_cmpuint (n_errors, >=, N_ELEMENTS);
}

/* Returns: whether the trial made as many as @nth calls */
static gboolean fail_call (const Platform *platform, guint nth, guint variant, GHashTable *errors)
{
  guint chain = variant / N_ELEMENTS / 2 % N_CHAINS;
  Stream *stream = stream_new (variant % N_ELEMENTS, platform, chain * SETTINGS_PER_CHAIN);
  renew_driver ();
  the_fake->is_sticky = variant / N_ELEMENTS % 2;
  the_fake->failure = the_fake->is_sticky ? ILLEGAL_ADDRESS : OUT_OF_MEMORY;
  the_fake->fail_in = nth;

  gboolean has_struck;
  char *error = try_and_recover (stream, &has_struck);
  g_assert_true (has_struck || !error);
  if (error && g_hash_table_add (errors, error) && g_test_verbose ())
    g_test_message ("%s, call %u: %s", element_get_name (variant % N_ELEMENTS), nth, error);
  return has_struck;
}

/* Each call fails for one mix of element, chain and kind of failure. With FK_TEST_LENGTH=36, for
 * all.
 */
static void test_each_call (gconstpointer data)
{
  const Platform *platform = data;
  if (skips (platform))
    return;
  g_autoptr (GHashTable) errors = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  for (guint round = 0; round < count_rounds (1); round++) {
    for (guint nth = 1; fail_call (platform, nth, nth + get_seed (round), errors); nth++)
      continue;
  }
  g_assert_cmpuint (
      g_hash_table_size (errors), >=, g_str_equal (platform->backend, "auto") ? 4 : 8);
}

static void test_change_of_chain (void)
{
  renew_driver ();
  g_autoptr (Fixture) fixture = fixture_new_stopped ("add:1");
  g_object_set (fixture->element, "backend", "ptx", NULL);
  g_assert_true (fixture_start (fixture, VIDEO (GRAY8, 32, 32), NULL));
  the_fake->is_sticky = FALSE;
  the_fake->failure = OUT_OF_MEMORY;

  guint nth = 0;
  for (gboolean has_struck = TRUE; has_struck;) {
    g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);
    the_fake->fail_in = ++nth;
    g_object_set (fixture->element, "ops", "resize:9x9,lanczos|add:2", NULL);
    has_struck = the_fake->fail_in == 0;
    the_fake->fail_in = 0;
    fixture_assert_message (
        fixture, GST_MESSAGE_WARNING, has_struck ? "the old chain runs on" : NULL);
  }
  g_assert_cmpuint (nth, >, 4);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 12);
}

static GstBufferPool *start_pool (GstObject *context, GstCaps *caps)
{
  GstBufferPool *pool = context_new_pool (context);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, caps, 32, 0, 0);
  context_give_new_stream (context, config);
  g_assert_true (gst_buffer_pool_set_config (pool, config));
  g_assert_true (gst_buffer_pool_set_active (pool, TRUE));
  return pool;
}

static void push_from_pool (AggregatorFixture *agg, guint pad, guint index, GstBufferPool *pool)
{
  GstBuffer *frame;
  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &frame, NULL), ==, GST_FLOW_OK);
  gst_buffer_memset (frame, 0, 10 * index + pad, gst_buffer_get_size (frame));
  context_write_on_device (frame);
  gst_buffer_extract (frame, 0, &(guint8){ 0 }, 1); /* This waits for the write. */
  aggregator_push (agg, pad, index, frame);
}

/* The second pad's frame only goes into its history, after the batch's last item was downloaded.
 * It is on another stream, so nothing orders the next write to it after that run. */
static void test_input_outlasts_its_run (void)
{
  if (skips (&(Platform){ .in_cuda = TRUE }))
    return;
  const char *text = "video/x-raw(memory:CUDAMemory),format=RGBA,width=4,height=2" AT_25;
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  g_autoptr (GstObject) context = context_new ();
  g_autoptr (GstBufferPool) first = start_pool (context, caps), second = start_pool (context, caps);

  g_autoptr (AggregatorFixture) agg = aggregator_new_stopped (
      "fkbatch", "swizzle:r|crop:0,0,1,1|history:2,hop=2|write:cthw,uchar", FALSE);
  g_object_set (agg->fixture.element, "backend", "ptx", NULL);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, text);
  aggregator_add (agg, 1, text);
  aggregator_send (agg, 0, gst_event_new_gap (0, FRAME_TIME));
  for (guint8 i = 0; i < 6; i++) {
    push_from_pool (agg, 1, i, second);
    if (i == 0)
      continue;
    push_from_pool (agg, 0, i, first);
    g_autoptr (GstBuffer) clips = aggregator_pull (agg);
    guint8 newest = 10 * i + i % 2;
    ASSERT_BYTES (clips, newest - 10, newest, 0, 0);
    count_spared (agg->feeds[0]); /* It is answered once the round has let go of its frames. */
  }
  gst_buffer_pool_set_active (first, FALSE);
  gst_buffer_pool_set_active (second, FALSE);
}

static void test_deep_copy (gconstpointer ops)
{
  if (skips (&(Platform){ .in_cuda = TRUE }))
    return;
  gboolean is_tensor = g_str_has_suffix (ops, "uchar");
  g_autoptr (Fixture) fixture = fixture_new_stopped (ops);
  g_object_set (fixture->element, "backend", "ptx", NULL);
  g_assert_true (
      fixture_start (fixture, "video/x-raw(memory:CUDAMemory),format=NV12,width=4,height=2" AT_25,
          is_tensor ? "other/tensors(memory:CUDAMemory)" : NULL));
  g_autoptr (GstBuffer) output =
      fixture_process (fixture, BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
  g_autoptr (GstBuffer) copy = gst_buffer_copy_deep (output);
  g_assert_true (gst_memory_is_type (gst_buffer_peek_memory (copy, 0), "gst.cuda.memory"));
  if (is_tensor) {
    ASSERT_BYTES (copy, 7, 7, 7, 7, 7, 7, 7, 7);
    return;
  }
  ASSERT_BYTES (copy, 5, 6, 7, 8, 1, 2, 3, 4, 9, 10, 11, 12);

  /* The fake's device memory is system memory, so the texture's rows can be read here. */
  const guint8 *chroma = context_find_texture (copy, 1);
  g_assert_cmpuint (GPOINTER_TO_SIZE (chroma) % 256, ==, 0);
  g_assert_cmpmem (chroma, 4, ((guint8[]){ 9, 10, 11, 12 }), 4);
}

void add_driver_tests (void)
{
  static const Platform platforms[] = { { "auto" }, { "cuda" }, { "ptx" },
    { "cuda", .in_cuda = TRUE }, { "ptx", .in_cuda = TRUE } };
  g_test_add_func ("/driver/none-leaves-the-cpu", test_no_driver);
  g_test_add_func ("/driver/no-nvrtc-leaves-ptx", test_no_nvrtc);
  g_test_add_func ("/driver/nvrtc-too-new-leaves-ptx", test_nvrtc_too_new);
  g_test_add_func ("/driver/gpu-newer-than-nvrtc-gets-its-ptx", test_gpu_newer_than_nvrtc);
  g_test_add_func ("/driver/failed-change-keeps-the-old-chain", test_change_of_chain);
  g_test_add_data_func ("/driver/unpadded-video-is-copied", "flip:v", test_deep_copy);
  g_test_add_data_func (
      "/driver/a-tensor-is-copied", "gray|expr:7|write:hwc,uchar", test_deep_copy);
  g_test_add_func ("/driver/an-input-outlasts-its-run", test_input_outlasts_its_run);
  for (const Platform *platform = platforms; platform < platforms + G_N_ELEMENTS (platforms);
       platform++) {
    const char *memory = platform->in_cuda ? "cuda-memory" : "system";
    g_autofree char *exhausted =
        g_strdup_printf ("/driver/no-memory/%s-%s", platform->backend, memory);
    g_autofree char *failing =
        g_strdup_printf ("/driver/each-call/%s-%s", platform->backend, memory);
    g_test_add_data_func (exhausted, platform, test_no_memory);
    g_test_add_data_func (failing, platform, test_each_call);
  }
}
