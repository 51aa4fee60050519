/* Drives the element for the tests.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#include <fkfuse/fkfuse.h>
#include <string.h>

#include "../common/backends.h"

#define TIME_LIMIT (60 * GST_SECOND)

typedef struct {
  const char *backend;
  GTestDataFunc test;
  gconstpointer data;
} Entry;

static const char *backend;
/* One for each back end. It keeps the CUDA context, which is slow to make, from test to test. */
static GHashTable *devices;

__attribute__ ((weak)) void __lsan_disable (void);
__attribute__ ((weak)) void __lsan_enable (void);

/* GLib abandons its first table of quarks when a large registry outgrows it. So what the
 * constructors of the linked libraries allocate, between these two calls, is no leak. */
static void before_libraries (void)
{
  if (__lsan_disable)
    __lsan_disable ();
}

static void (*const first_call) (void)
    __attribute__ ((section (".preinit_array"), used)) = before_libraries;

__attribute__ ((constructor)) static void after_libraries (void)
{
  if (__lsan_enable)
    __lsan_enable ();
}

const char *__lsan_default_suppressions (void)
{
  return "leak:ld-linux\nleak:call_init\n";
}

void fixture_init (int *argc, char ***argv)
{
  /* Loading other people's plugins may warn, which GLib's tests would take for a failure. */
  gst_init (NULL, NULL);
  g_test_init (argc, argv, NULL);
  devices = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) fk_device_unref);

  /* An installed copy must not stand in for the one that was built. */
  g_autoptr (GstPlugin) installed = gst_registry_find_plugin (gst_registry_get (), "fkfuse");
  if (installed)
    gst_registry_remove_plugin (gst_registry_get (), installed);
  g_autoptr (GError) error = NULL;
  g_autofree char *path = g_test_build_filename (G_TEST_BUILT, "../../gst/libgstfkfuse.so", NULL);
  g_autoptr (GstPlugin) plugin = gst_plugin_load_file (path, &error);
  g_assert_no_error (error);
  g_assert_nonnull (plugin);
}

int fixture_run (void)
{
  int status = g_test_run ();
  g_hash_table_unref (devices);
  return status;
}

const char *fixture_get_backend (void)
{
  return backend;
}

gboolean fixture_is_on_cuda (const char *name)
{
  return !g_str_has_prefix (name, "cpu") && !g_str_equal (name, "hip");
}

void fixture_skip_gpu (const char *reason)
{
  if (g_strcmp0 (g_getenv ("FK_REQUIRE_GPU"), "1") == 0)
    g_test_fail_printf ("FK_REQUIRE_GPU is set, but: %s", reason);
  else
    g_test_skip (reason);
}

gboolean fixture_has_gpu_element (const char *name)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (name);
  g_autofree char *reason = g_strconcat ("GStreamer has no ", name, NULL);
  if (!factory)
    fixture_skip_gpu (reason);
  return factory != NULL;
}

gboolean fixture_has_cuda_memory (void)
{
  g_autoptr (GstElementFactory) upload = gst_element_factory_find ("cudaupload");
  g_autoptr (GstElementFactory) fuse = gst_element_factory_find ("fkfuse");
  g_autoptr (GstCaps) caps = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");
  gboolean has_it = upload && gst_element_factory_can_sink_any_caps (fuse, caps);
  if (!has_it)
    fixture_skip_gpu ("GStreamer has no cudaupload, or the element was built without CUDA memory");
  return has_it;
}

static void run_entry (gconstpointer data)
{
  const Entry *entry = data;
  backend = entry->backend;
  if (!g_hash_table_contains (devices, backend)) {
    g_autoptr (GError) error = NULL;
    FkDevice *device = fk_device_new (&(FkDeviceOptions){ .backend = backend }, &error);
    if (!device) {
      g_assert_false (g_str_has_prefix (backend, "cpu"));
      fixture_skip_gpu (error->message);
      return;
    }
    g_hash_table_insert (devices, (gpointer) backend, device);
  }

  FkDevice *opened = g_hash_table_lookup (devices, backend);
  if (g_str_equal (fk_device_get_backend (opened), backend))
    entry->test (entry->data);
  else
    g_test_skip (fk_device_get_description (opened));
}

static void add (const char *name, GTestDataFunc test, gconstpointer data, gboolean with_cpu)
{
  const char *each;
  for (guint i = 0; (each = fk_backend_get_name (i)); i++) {
    g_autofree char *path = g_strdup_printf ("/element/%s/%s", each, name);
    if (is_backend_tested (each) && (with_cpu || fixture_is_on_cuda (each))) {
      g_test_add_data_func_full (
          path, g_memdup2 (&(Entry){ each, test, data }, sizeof (Entry)), run_entry, g_free);
    }
  }
}

void fixture_add (const char *name, GTestDataFunc test, gconstpointer data)
{
  add (name, test, data, TRUE);
}

void fixture_add_gpu (const char *name, GTestDataFunc test, gconstpointer data)
{
  add (name, test, data, FALSE);
}

Fixture *fixture_new_stopped (const char *ops)
{
  Fixture *fixture = g_new0 (Fixture, 1);
  fixture->element = gst_object_ref_sink (gst_element_factory_make ("fkfuse", NULL));
  fixture->bus = gst_bus_new ();
  gst_element_set_bus (fixture->element, fixture->bus);
  g_object_set (fixture->element, "ops", ops, "backend", backend, "cache-dir", "", NULL);
  return fixture;
}

gboolean fixture_start (Fixture *fixture, const char *input, const char *output)
{
  if (gst_element_set_state (fixture->element, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE)
    return FALSE;
  fixture->harness = gst_harness_new_with_element (fixture->element, "sink", "src");
  if (output)
    gst_harness_set_sink_caps_str (fixture->harness, output);
  if (input)
    gst_harness_set_src_caps_str (fixture->harness, input);
  return TRUE;
}

Fixture *fixture_new (const char *ops, const char *input, const char *output)
{
  Fixture *fixture = fixture_new_stopped (ops);
  if (!fixture_start (fixture, input, output))
    fixture_assert_message (fixture, GST_MESSAGE_ERROR, NULL);
  return fixture;
}

void fixture_restart (Fixture *fixture)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (fixture->harness->srcpad);
  g_autofree char *input = gst_caps_to_string (caps);
  g_clear_pointer (&fixture->harness, gst_harness_teardown);
  gst_element_set_state (fixture->element, GST_STATE_NULL);
  g_assert_true (fixture_start (fixture, input, NULL));
}

void fixture_free (Fixture *fixture)
{
  if (fixture->harness)
    gst_harness_teardown (fixture->harness);
  gst_element_set_state (fixture->element, GST_STATE_NULL);
  gst_bus_set_flushing (fixture->bus, TRUE);
  gst_element_set_bus (fixture->element, NULL);
  gst_object_unref (fixture->bus);
  g_assert_cmpint (GST_OBJECT_REFCOUNT_VALUE (fixture->element), ==, 1);
  gst_object_unref (fixture->element);
  g_free (fixture);
}

GstBuffer *fixture_new_buffer (Fixture *fixture, guint8 value)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (fixture->harness->srcpad);
  GstVideoInfo info;
  g_assert_true (gst_video_info_from_caps (&info, caps));
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info.size, NULL);
  gst_buffer_memset (buffer, 0, value, info.size);
  return buffer;
}

GstBuffer *fixture_process (Fixture *fixture, GstBuffer *buffer)
{
  GstFlowReturn flow = gst_harness_push (fixture->harness, buffer);
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, NULL);
  g_assert_cmpstr (gst_flow_get_name (flow), ==, "ok");
  GstBuffer *output = gst_harness_try_pull (fixture->harness);
  g_assert_nonnull (output);
  return output;
}

guint8 fixture_process_flat (Fixture *fixture, guint8 value)
{
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, value));
  guint8 first;
  g_assert_cmpuint (gst_buffer_extract (output, 0, &first, 1), ==, 1);
  return first;
}

void fixture_assert_refuses (Fixture *fixture, GstBuffer *buffer, const char *text)
{
  g_assert_cmpint (gst_harness_push (fixture->harness, buffer), <=, GST_FLOW_NOT_NEGOTIATED);
  g_assert_null (gst_harness_try_pull (fixture->harness));
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, text);
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, NULL);
}

static char *get_text (GstMessage *message)
{
  g_autoptr (GError) error = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else
    gst_message_parse_warning (message, &error, NULL);
  return g_strdup (error->message);
}

void fixture_assert_message (Fixture *fixture, GstMessageType type, const char *text)
{
  /* Messages of other types go back on the bus, where a filtered pop would discard them. */
  GQueue others = G_QUEUE_INIT;
  g_autofree char *found = NULL;
  GstMessage *message;
  while ((message = gst_bus_pop_filtered (fixture->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING))) {
    if (found || GST_MESSAGE_TYPE (message) != type) {
      g_queue_push_tail (&others, message);
    } else {
      found = get_text (message);
      gst_message_unref (message);
    }
  }
  while ((message = g_queue_pop_head (&others)))
    gst_bus_post (fixture->bus, message);
  if (text)
    assert_contains (found, text);
  else
    g_assert_cmpstr (found, ==, NULL);
}

void fixture_assert_caps (Fixture *fixture, const char *caps)
{
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, NULL);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (caps);
  g_autoptr (GstCaps) actual = gst_pad_get_current_caps (fixture->harness->sinkpad);
  g_assert_nonnull (actual);
  if (!gst_caps_is_subset (actual, wanted))
    g_error ("the caps are %s, not %s", gst_caps_to_string (actual), caps);
}

void fixture_assert_pointer (
    Fixture *fixture, GstPad *pad, double x, double y, double source_x, double source_y)
{
  gst_pad_push_event (pad,
      gst_event_new_navigation (
          gst_structure_new ("application/x-gst-navigation", "event", G_TYPE_STRING, "mouse-move",
              "pointer_x", G_TYPE_DOUBLE, x, "pointer_y", G_TYPE_DOUBLE, y, NULL)));
  g_autoptr (GstEvent) event = NULL;
  while ((event = gst_harness_try_pull_upstream_event (fixture->harness)) &&
      GST_EVENT_TYPE (event) != GST_EVENT_NAVIGATION)
    gst_event_unref (event);
  g_assert_nonnull (event);
  g_assert_true (gst_navigation_event_parse_mouse_move_event (event, &x, &y));
  g_assert_cmpfloat_with_epsilon (x, source_x, 1e-6);
  g_assert_cmpfloat_with_epsilon (y, source_y, 1e-6);
}

GstQuery *query_allocation (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstQuery *query = gst_query_new_allocation (caps, TRUE);
  g_assert_true (gst_pad_peer_query (pad, query));
  return query;
}

guint count_spared (GstPad *pad)
{
  g_autoptr (GstQuery) query = query_allocation (pad);
  guint count;
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &count, NULL);
  return count;
}

static GstPadProbeReturn answer_with_pool (GstPad *pad, GstPadProbeInfo *info, gpointer pool)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_pool (query, pool, 0, 3, 0);
  return GST_PAD_PROBE_HANDLED;
}

void offer_pool (GstPad *pad, GstBufferPool *pool)
{
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer_with_pool, pool, NULL);
}

guint64 get_count (GstElement *element, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count;
  g_object_get (element, "stats", &stats, NULL);
  g_assert_true (gst_structure_get_uint64 (stats, name, &count));
  return count;
}

guint64 count_new_code (GstElement *element)
{
  return get_count (element, "compiles") + get_count (element, "disk-hits");
}

guint64 count_kernels (GstElement *element)
{
  return get_count (element, "compiles") + get_count (element, "cache-hits");
}

const char *get_tier (GstElement *element)
{
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (element, "stats", &stats, NULL);
  return g_intern_string (gst_structure_get_string (stats, "tier"));
}

void assert_string (GstElement *element, const char *property, const char *wanted)
{
  g_autofree char *value = NULL;
  g_object_get (element, property, &value, NULL);
  g_assert_cmpstr (value, ==, wanted);
}

GstBuffer *new_buffer (gconstpointer data, gsize bytes)
{
  return gst_buffer_new_wrapped (g_memdup2 (data, bytes), bytes);
}

const GstStructure *get_geometry_fields (GstBuffer *buffer)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "FkGeometryMeta");
  return meta ? gst_custom_meta_get_structure (meta) : NULL;
}

void assert_bytes (GstBuffer *buffer, gconstpointer data, gsize bytes)
{
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  g_assert_cmpuint (map.size, ==, bytes);
  for (gsize i = 0; i < bytes; i++) {
    if (map.data[i] != ((const guint8 *) data)[i])
      g_error ("byte %zu is %u, not %u", i, map.data[i], ((const guint8 *) data)[i]);
  }
  gst_buffer_unmap (buffer, &map);
}

void assert_contains (const char *text, const char *part)
{
  if (!text || !strstr (text, part))
    g_error ("\"%s\" is not in the message: %s", part, text ?: "(there is none)");
}

GstElement *new_pipeline (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *description = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_object_ref_sink (gst_parse_launch (description, &error));
  g_assert_no_error (error);
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  if (fuse)
    g_object_set (fuse, "backend", backend, "cache-dir", "", NULL);
  return pipeline;
}

char *play (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (bus, TIME_LIMIT, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  g_assert_nonnull (end);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR ? get_text (end) : NULL;
}
