/* One fkfuse element in a GstHarness, and the tests' way to run on every back end.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#define VIDEO(format, width, height) \
  "video/x-raw,format=" #format ",width=" #width ",height=" #height ",framerate=30/1"
#define TENSOR_OF(type, dimensions) \
  "other/tensors,format=static,num_tensors=1,types=" type ",dimensions=(string)" dimensions
#define TENSOR(type, dimensions) TENSOR_OF (type, dimensions) ",framerate=30/1"

/* Starts GLib's tests and GStreamer, and loads the plugin from the build folder. */
void fixture_init (int *argc, char ***argv);
int fixture_run (void);

/* Add a test for each back end, or for those on CUDA. It is skipped where one is absent. */
void fixture_add (const char *name, GTestDataFunc test, gconstpointer data);
void fixture_add_gpu (const char *name, GTestDataFunc test, gconstpointer data);
/* Returns: the back end of the running test */
const char *fixture_get_backend (void);
gboolean fixture_is_on_cuda (const char *name);
/* Skips the running test, or fails it if FK_REQUIRE_GPU is set. */
void fixture_skip_gpu (const char *reason);
/* Returns: whether GStreamer has the element @name; if not, skips the test */
gboolean fixture_has_gpu_element (const char *name);
/* Returns: whether the element and cudaupload can share CUDA memory; if not, skips the test */
gboolean fixture_has_cuda_memory (void);

typedef struct {
  GstElement *element;
  GstBus *bus;
  GstHarness *harness; /* NULL if the element did not start. */
} Fixture;

/* Returns: a fixture whose element has @ops and the test's back end, and is yet to be started */
Fixture *fixture_new_stopped (const char *ops);
/* @input and @output are caps, or NULL for none and for any. Returns: whether it started */
gboolean fixture_start (Fixture *fixture, const char *input, const char *output);
Fixture *fixture_new (const char *ops, const char *input, const char *output);
/* Stops the element and starts it again on the same input caps. */
void fixture_restart (Fixture *fixture);
void fixture_free (Fixture *fixture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Fixture, fixture_free)

/* Returns: a buffer for the input caps, all of whose bytes are @value */
GstBuffer *fixture_new_buffer (Fixture *fixture, guint8 value);
/* Takes @buffer. Returns: what comes out for it; fails the test if nothing does */
GstBuffer *fixture_process (Fixture *fixture, GstBuffer *buffer);
/* Returns: the first byte of what comes out for a buffer full of @value */
guint8 fixture_process_flat (Fixture *fixture, guint8 value);
/* Takes @buffer, and asserts that it gives no output but one error that contains @text. */
void fixture_assert_refuses (Fixture *fixture, GstBuffer *buffer, const char *text);
/* Asserts that the next message of @type contains @text, or with NULL that there is none. */
void fixture_assert_message (Fixture *fixture, GstMessageType type, const char *text);
/* Asserts that the output caps have all of the fields of @caps. */
void fixture_assert_caps (Fixture *fixture, const char *caps);
/* Asserts where a pointer at @x, @y on the sink pad @pad downstream is for upstream. */
void fixture_assert_pointer (
    Fixture *fixture, GstPad *pad, double x, double y, double source_x, double source_y);

/* Returns: the answer of the peer of @pad to an allocation query for the pad's caps */
GstQuery *query_allocation (GstPad *pad);
/* Returns: how many buffers that answer asks @pad to spare */
guint count_spared (GstPad *pad);
/* Makes the sink pad @pad offer @pool, and say that it keeps three buffers. */
void offer_pool (GstPad *pad, GstBufferPool *pool);

guint64 get_count (GstElement *element, const char *name);
/* Returns: how many kernels @element has compiled or read from the disk cache */
guint64 count_new_code (GstElement *element);
/* Returns: how many kernels @element has made, whether it compiled them or found them */
guint64 count_kernels (GstElement *element);
/* Returns: the `tier` of its stats, an interned string */
const char *get_tier (GstElement *element);
void assert_string (GstElement *element, const char *property, const char *wanted);
GstBuffer *new_buffer (gconstpointer data, gsize bytes);
/* Returns: (nullable): those of its FkGeometryMeta */
const GstStructure *get_geometry_fields (GstBuffer *buffer);
void assert_bytes (GstBuffer *buffer, gconstpointer data, gsize bytes);
void assert_contains (const char *text, const char *part);

#define BUFFER_OF(...) new_buffer ((guint8[]){ __VA_ARGS__ }, sizeof (guint8[]){ __VA_ARGS__ })
#define ASSERT_BYTES(buffer, ...) \
  assert_bytes (buffer, (guint8[]){ __VA_ARGS__ }, sizeof (guint8[]){ __VA_ARGS__ })

/* Parses a pipeline, and gives the test's back end to the element named "fuse", if there is one. */
GstElement *new_pipeline (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* Plays @pipeline to its end and stops it. Returns: (nullable): the text of its first error */
char *play (GstElement *pipeline);
