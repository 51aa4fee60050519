/* Drives misbehaving cameras by a clock of the test's own, so that the machine's speed does not
 * matter. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chaos.h"

#include <stdatomic.h>

#include "aggregator-fixture.h"
#include "contexts.h"
#include "devices.h"
#include "leak-check.h"

/* The first cameras are healthy. The next stall, jump, reset and change their caps, and must lose
 * nothing either. The rest also send what cannot be used, and leave and return. */
#define N_CAMERAS 16
#define N_HEALTHY 4
#define N_LOSSLESS 10

#define TICKS_PER_ITERATION 40
#define TICKS_PER_FAULT 30
#define LATENCY_TICKS 3 /* This is the element's latency property, and the frame that it adds. */
#define MAX_HELD_TICKS 250
#define STALL_SECONDS 120

static const char *const all_caps[] = { "video/x-raw,format=RGBx,width=8,height=4" AT_25,
  "video/x-raw,format=BGRx,width=16,height=6" AT_25, GRAY (8, 4) AT_25,
  "video/x-raw,format=RGB8P,width=8,height=4" AT_25 };

typedef struct {
  gint64 error;   /* Its timestamps are off by this many frames. */
  guint behind;   /* This many of its frames are held back by a stall. */
  guint idle_for; /* It stalls, or is away, for this many more ticks. */
  guint n_held;   /* The element has held it up for this many ticks since it was last on time. */
  guint caps;
  _Atomic guint8 sent, received; /* A frame is filled with its number. */
  gint64 next, outlier;          /* Its sender reads these, and n_unsent, which it counts down. */
  atomic_uint n_unsent;
} Camera;

typedef struct {
  Element element;
  AggregatorFixture *agg;
  GRand *random;
  GstTestClock *clock;
  GstBufferPool *pools[2]; /* In CUDA memory, there is one for each of the caps that it can hold. */
  Camera cameras[N_CAMERAS];
  guint tick, n_frames, n_faults;
  guint n_out[N_HEALTHY]; /* This many frames of each healthy camera have come out. */
  GstClockTime last_pts;
  atomic_bool is_done;
  GThreadPool *senders;
} Chaos;

static GstCaps *new_caps (const Chaos *chaos, guint index)
{
  GstCaps *caps = gst_caps_from_string (all_caps[index]);
  if (index < G_N_ELEMENTS (chaos->pools) && chaos->pools[index])
    gst_caps_set_features (caps, 0, gst_caps_features_from_string ("memory:CUDAMemory"));
  return caps;
}

static void plug_in (Chaos *chaos, guint number)
{
  g_autoptr (GstCaps) caps = new_caps (chaos, chaos->cameras[number].caps);
  g_autofree char *text = gst_caps_to_string (caps);
  if (chaos->agg->feeds[number]) {
    aggregator_set_caps (chaos->agg, number, text);
    return;
  }
  aggregator_add (chaos->agg, number, text);
  g_autofree char *property = g_strdup_printf ("sink_%u::ops", number);
  if (chaos->element == MIX)
    gst_child_proxy_set (
        GST_CHILD_PROXY (chaos->agg->fixture.element), property, "resize:1x1,nearest", NULL);
}

static void send_frame (Chaos *chaos, guint number, gint64 index)
{
  Camera *camera = &chaos->cameras[number];
  GstBuffer *buffer = NULL;
  if (camera->caps >= G_N_ELEMENTS (chaos->pools) || !chaos->pools[camera->caps]) {
    aggregator_push_flat (chaos->agg, number, (double) MAX (index, 0), camera->sent++);
    return;
  }
  g_assert_cmpint (
      gst_buffer_pool_acquire_buffer (chaos->pools[camera->caps], &buffer, NULL), ==, GST_FLOW_OK);
  gst_buffer_memset (buffer, 0, camera->sent++, G_MAXSIZE);
  context_write_on_device (buffer);
  aggregator_push (chaos->agg, number, (double) MAX (index, 0), buffer);
}

/* Returns: by how many frames the timestamp of only the next frame is off */
static gint64 misbehave (Chaos *chaos, guint number)
{
  Camera *camera = &chaos->cameras[number];
  const gint64 hour = (gint64) 3600 * 25;
  gboolean may_lose = number >= N_LOSSLESS;
  chaos->n_faults++;
  switch (g_rand_int_range (chaos->random, 0, may_lose ? 6 : 5)) {
    case 0:
      camera->idle_for = g_rand_int_range (chaos->random, 1, 20);
      return 0;
    case 1:
      return g_rand_boolean (chaos->random) ? hour : -hour;
    case 2:
      camera->error += g_rand_int_range (chaos->random, 50, (gint32) hour);
      /* A camera that is just a little ahead of the clock is believed, and held up for good. */
      camera->error += ABS (camera->error) < 50 ? 100 : 0;
      return 0;
    case 3:
      camera->error = -(gint64) chaos->tick;
      return 0;
    case 4:
      camera->caps = g_rand_int_range (chaos->random, 0, G_N_ELEMENTS (all_caps) - !may_lose);
      plug_in (chaos, number);
      return 0;
    default:
      aggregator_remove (chaos->agg, number);
      camera->idle_for = g_rand_int_range (chaos->random, 0, 10);
      return 0;
  }
}

/* A camera whose queue is full is held up until time passes, so each needs a thread. */
static void send_frames (gpointer item, gpointer data)
{
  Chaos *chaos = data;
  Camera *camera = item;
  do {
    send_frame (chaos, camera - chaos->cameras, camera->next + camera->outlier);
    camera->next++;
  } while (--camera->n_unsent > 0);
}

static void step_camera (Chaos *chaos, guint number)
{
  Camera *camera = &chaos->cameras[number];
  gint64 outlier = 0;
  if (camera->n_unsent > 0) {
    g_assert_cmpuint (++camera->n_held, <, MAX_HELD_TICKS);
    camera->behind++;
    return;
  }
  camera->n_held = camera->behind > 0 ? camera->n_held : 0;
  if (number >= N_HEALTHY && chaos->tick > LATENCY_TICKS &&
      camera->idle_for + camera->behind == 0 && chaos->agg->feeds[number] &&
      g_rand_int_range (chaos->random, 0, TICKS_PER_FAULT) == 0)
    outlier = misbehave (chaos, number);
  if (camera->idle_for > 0) {
    camera->idle_for--;
    camera->behind += chaos->agg->feeds[number] != NULL;
    return;
  }
  if (!chaos->agg->feeds[number])
    plug_in (chaos, number);

  /* After a stall, the frames that were held back come all at once. */
  camera->outlier = outlier;
  camera->next = chaos->tick + camera->error - camera->behind;
  camera->n_unsent = camera->behind + 1;
  chaos->n_frames += camera->behind + 1;
  camera->behind = 0;
  if (number < N_HEALTHY)
    send_frames (camera, chaos);
  else
    g_thread_pool_push (chaos->senders, camera, NULL);
}

/* Gives the senders a moment, after which those that are not done count as held up. */
static void await_senders (Chaos *chaos)
{
  for (guint i = N_HEALTHY, n_waits = 0; i < N_CAMERAS && n_waits < 50;) {
    if (chaos->cameras[i].n_unsent == 0) {
      i++;
    } else {
      g_usleep (100);
      n_waits++;
    }
  }
}

static void check_item (Chaos *chaos, guint number, guint8 value, GstClockTime pts)
{
  if (number < N_LOSSLESS)
    g_assert_cmpuint (value, ==, chaos->cameras[number].received++);
  if (number < N_HEALTHY)
    g_assert_cmpuint (pts, ==, chaos->n_out[number]++ * FRAME_TIME);
}

static void check_output (Chaos *chaos, GstBuffer *buffer)
{
  g_assert_cmpuint (buffer->pts, >=, chaos->last_pts);
  g_assert_cmpuint (buffer->pts, <=, (chaos->tick + LATENCY_TICKS) * FRAME_TIME);
  chaos->last_pts = buffer->pts;
  guint8 bytes[3 * N_CAMERAS];
  gst_buffer_extract (buffer, 0, bytes, sizeof bytes);
  /* The mix shows a healthy camera in each channel, and so must have one output for each tick. */
  for (guint i = 0; chaos->element == MIX && i < 3; i++)
    check_item (chaos, i, bytes[i], buffer->pts);
  if (chaos->element == MIX)
    return;
  const GValue *sources = gst_structure_get_value (get_geometry_fields (buffer), "source");
  const GValue *times = gst_structure_get_value (get_geometry_fields (buffer), "pts");
  for (guint i = 0; i < gst_value_array_get_size (sources); i++) {
    check_item (chaos, g_value_get_uint (gst_value_array_get_value (sources, i)), bytes[3 * i],
        g_value_get_uint64 (gst_value_array_get_value (times, i)));
  }
}

/* The clock stands still until each healthy frame whose latency is over has come out. */
static void await_output (Chaos *chaos)
{
  GstHarness *harness = chaos->agg->fixture.harness;
  gint64 deadline = g_get_monotonic_time () + STALL_SECONDS * G_TIME_SPAN_SECOND;
  for (guint i = 0; i < (chaos->element == MIX ? 3 : N_HEALTHY);) {
    g_autoptr (GstBuffer) buffer = gst_harness_try_pull (harness);
    GstEvent *event = gst_harness_try_pull_event (harness);
    gst_clear_event (&event);
    g_assert_null (gst_bus_pop_filtered (chaos->agg->fixture.bus, GST_MESSAGE_ERROR));
    if (buffer)
      check_output (chaos, buffer);
    else if (chaos->n_out[i] + LATENCY_TICKS > chaos->tick)
      i++;
    else if (g_get_monotonic_time () < deadline)
      g_usleep (100);
    else
      g_error ("frame %u of camera %u is not out at tick %u", chaos->n_out[i], i, chaos->tick);
  }
}

/* A test clock ends a wait only when it is told to, also one that is already over. */
static gpointer end_waits (gpointer data)
{
  Chaos *chaos = data;
  while (!chaos->is_done) {
    GstClockID wait = gst_test_clock_process_next_clock_id (chaos->clock);
    if (wait)
      gst_clock_id_unref (wait);
    else
      g_usleep (200);
  }
  return NULL;
}

static guint play_ticks (gpointer data)
{
  Chaos *chaos = data;
  GThread *thread = g_thread_new ("clock", end_waits, chaos);
  for (guint i = 0; i < TICKS_PER_ITERATION; i++, chaos->tick++) {
    gst_test_clock_set_time (chaos->clock, chaos->tick * FRAME_TIME);
    for (guint number = 0; number < N_CAMERAS; number++)
      step_camera (chaos, number);
    await_senders (chaos);
    await_output (chaos);
  }
  chaos->is_done = TRUE;
  g_thread_join (thread);
  chaos->is_done = FALSE;
  return chaos->n_frames;
}

static guint64 count_compiles (gpointer data)
{
  const Chaos *chaos = data;
  return count_new_code (chaos->agg->fixture.element);
}

static char *new_ops (Element element)
{
  if (element == BATCH)
    return g_strdup ("resize:1x1,nearest|write:hwc,uchar");
  GString *ops = g_string_new ("expr:(c==0)*in0+(c==1)*in1+(c==2)*in2");
  for (guint i = 3; i < N_CAMERAS; i++)
    g_string_append_printf (ops, "+min(in%u,0)", i);
  return g_string_free (g_string_append (ops, "|write:hwc,uchar"), FALSE);
}

void chaos_run (Element element, const Platform *platform, guint n_frames)
{
  g_autofree char *ops = new_ops (element);
  g_autoptr (GstObject) context = platform->in_cuda ? context_new () : NULL;
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));
  Chaos chaos = { element, aggregator_new_stopped (element_get_name (element), ops, TRUE), random };
  for (guint i = 0; context && i < G_N_ELEMENTS (chaos.pools); i++) {
    chaos.pools[i] = context_new_pool (context);
    g_autoptr (GstCaps) caps = new_caps (&chaos, i);
    GstStructure *config = gst_buffer_pool_get_config (chaos.pools[i]);
    gst_buffer_pool_config_set_params (config, caps, 0, 8 * N_CAMERAS, 0);
    context_give_new_stream (context, config);
    g_assert_true (gst_buffer_pool_set_config (chaos.pools[i], config) &&
        gst_buffer_pool_set_active (chaos.pools[i], TRUE));
  }
  g_object_set (chaos.agg->fixture.element, "backend", platform->backend, "latency",
      (LATENCY_TICKS - 1) * FRAME_TIME, NULL);
  g_assert_true (aggregator_start (chaos.agg, NULL));
  chaos.clock = gst_harness_get_testclock (chaos.agg->fixture.harness);
  for (guint number = 0; number < N_CAMERAS; number++)
    plug_in (&chaos, number);

  chaos.senders = g_thread_pool_new (send_frames, &chaos, N_CAMERAS - N_HEALTHY, TRUE, NULL);
  /* A mix meets new sets of inputs all the time, and the library keeps 64 idle kernels. */
  leak_check_spare_kernels (element == MIX ? 64 : G_N_ELEMENTS (all_caps));
  leak_check_set_staged_frames (element == MIX ? N_CAMERAS + 1 : 0);
  leak_check_set_compile_counter (count_compiles);
  leak_check_run (play_ticks, &chaos, n_frames, "frames");
  leak_check_set_compile_counter (NULL);
  leak_check_spare_kernels (0);
  leak_check_set_staged_frames (0);
  g_test_message ("%u faults in %u ticks", chaos.n_faults, chaos.tick);
  for (guint number = N_HEALTHY; element == BATCH && number < N_LOSSLESS; number++) {
    const Camera *camera = &chaos.cameras[number];
    g_assert_cmpuint ((guint8) (camera->sent - camera->received), <=, 32);
  }
  gst_test_clock_advance_time (chaos.clock, 3600 * GST_SECOND);
  GThread *thread = g_thread_new ("clock", end_waits, &chaos);
  g_thread_pool_free (chaos.senders, FALSE, TRUE);
  chaos.is_done = TRUE;
  g_thread_join (thread);
  gst_object_unref (chaos.clock);
  aggregator_free (chaos.agg);
  for (guint i = 0; context && i < G_N_ELEMENTS (chaos.pools); i++) {
    gst_buffer_pool_set_active (chaos.pools[i], FALSE);
    gst_object_unref (chaos.pools[i]);
  }
}
