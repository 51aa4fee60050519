/* Tests interlaced video in all three elements: the order of its fields, and fields that come
 * alone. SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "aggregator-fixture.h"

#define FRAME GRAY (4, 4) AT_25
#define INTERLEAVED FRAME ",interlace-mode=interleaved"
#define FIELDS "video/x-raw(format:Interlaced),interlace-mode=alternate"
#define ALTERNATE FIELDS ",format=GRAY8,width=4,height=4" AT_25

#define INTERLACED GST_VIDEO_BUFFER_FLAG_INTERLACED
#define TFF GST_VIDEO_BUFFER_FLAG_TFF

enum {
  TOP = 200,
  BOTTOM = 40
};

/* Returns: a buffer with a row of 4 pixels for each of the @count @rows */
static GstBuffer *new_rows (const guint8 *rows, guint count, guint flags)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 4 * (gsize) count, NULL);

  for (gsize y = 0; y < count; y++)
    gst_buffer_memset (buffer, 4 * y, rows[y], 4);
  GST_BUFFER_FLAG_SET (buffer, flags);
  return buffer;
}

static GstBuffer *new_combed (guint flags)
{
  return new_rows ((const guint8[]){ TOP, BOTTOM, TOP, BOTTOM }, 4, flags);
}

static GstBuffer *new_field (gboolean is_top, guint8 first, guint8 second)
{
  return new_rows ((const guint8[]){ first, second }, 2,
      INTERLACED | (is_top ? GST_VIDEO_BUFFER_FLAG_TOP_FIELD : GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD));
}

/* Takes @buffer, whose rows have 4 bytes. */
static void assert_rows (GstBuffer *buffer, const guint8 *rows, guint count)
{
  g_autoptr (GstBuffer) got = buffer, wanted = new_rows (rows, count, 0);
  g_autofree gpointer bytes = NULL;
  gsize size;

  gst_buffer_extract_dup (wanted, 0, G_MAXSIZE, &bytes, &size);
  assert_bytes (got, bytes, size);
}

#define ASSERT_ROWS(buffer, ...) \
  assert_rows (buffer, (guint8[]){ __VA_ARGS__ }, sizeof (guint8[]){ __VA_ARGS__ })

static void test_first_field_is_kept (gconstpointer ops)
{
  static const struct {
    const char *caps;
    guint flags;
    guint8 even, odd;
  } rows[] = {
    { INTERLEAVED ",field-order=top-field-first", 0, TOP, TOP },
    { INTERLEAVED ",field-order=bottom-field-first", 0, BOTTOM, BOTTOM },
    { INTERLEAVED, TFF, TOP, TOP },
    { INTERLEAVED, 0, BOTTOM, BOTTOM },
    { FRAME ",interlace-mode=mixed", INTERLACED | TFF, TOP, TOP },
    { FRAME ",interlace-mode=mixed", TFF, TOP, BOTTOM },
    { FRAME ",interlace-mode=mixed", INTERLACED, BOTTOM, BOTTOM },
  };
  g_autoptr (Fixture) fixture = fixture_new (ops, rows[0].caps, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    gst_harness_set_src_caps_str (fixture->harness, rows[i].caps);
    GstBuffer *output = fixture_process (fixture, new_combed (rows[i].flags));
    g_assert_false (GST_BUFFER_FLAG_IS_SET (output, INTERLACED));
    ASSERT_ROWS (output, rows[i].even, rows[i].odd, rows[i].even, rows[i].odd);
  }
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

/* Telecine goes round all three kinds of frame. */
static void test_kinds_of_frame_keep_their_kernels (gconstpointer unused)
{
  static const guint flags[] = { TFF, INTERLACED | TFF, 0, INTERLACED };
  g_autoptr (Fixture) fixture = fixture_new ("deinterlace", FRAME ",interlace-mode=mixed", NULL);

  gint64 deadline = g_get_monotonic_time () + 60 * G_TIME_SPAN_SECOND;
  for (guint i = 0, n_specialised = 0; n_specialised < 12; i++, g_usleep (1000)) {
    gst_buffer_unref (fixture_process (fixture, new_combed (flags[i % G_N_ELEMENTS (flags)])));
    n_specialised =
        g_str_equal (get_tier (fixture->element), "specialised") ? n_specialised + 1 : 0;
    g_assert_cmpint (g_get_monotonic_time (), <, deadline);
  }
  /* The two kinds that came later may each have had general code first. */
  g_assert_cmpuint (count_kernels (fixture->element), <=, 3 + 2);
}

static void test_order_follows_a_resize (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("resize:4x2|flip:v", INTERLEAVED ",field-order=top-field-first", NULL);
  GstBuffer *output = fixture_process (fixture, new_combed (TFF));

  g_assert_false (GST_BUFFER_FLAG_IS_SET (output, TFF));
  ASSERT_ROWS (output, BOTTOM, TOP);
  fixture_assert_caps (fixture, "video/x-raw,field-order=bottom-field-first");
}

static void test_fields_stay_alone (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("pad:0,1,0,1,fill=9", ALTERNATE, NULL);

  for (guint i = 0; i < 4; i++) {
    gboolean is_top = i % 2 == 0;
    GstBuffer *output = fixture_process (fixture, new_field (is_top, 10, 30));
    g_assert_true (is_top ? GST_VIDEO_BUFFER_IS_BOTTOM_FIELD (output)
                          : GST_VIDEO_BUFFER_IS_TOP_FIELD (output));
    assert_rows (output, is_top ? (guint8[]){ 10, 30, 9 } : (guint8[]){ 9, 10, 30 }, 3);
  }
  fixture_assert_caps (fixture, FIELDS ",height=6" AT_25);
  g_assert_cmpuint (count_kernels (fixture->element), <=, 2);
}

static void test_each_field_gives_a_frame (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, ALTERNATE, NULL);

  ASSERT_ROWS (fixture_process (fixture, new_field (TRUE, 10, 30)), 10, 20, 30, 30);
  ASSERT_ROWS (fixture_process (fixture, new_field (FALSE, 10, 30)), 10, 10, 20, 30);
  fixture_assert_caps (fixture,
      strstr (ops, "hwc") ? "other/tensors,framerate=50/1"
                          : "video/x-raw,interlace-mode=progressive,height=4,framerate=50/1");
}

static void test_downstream_without_fields (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("invert", ALTERNATE, "video/x-raw");
  fixture_assert_refuses (fixture, new_field (TRUE, 1, 2), "add \"deinterlace\"");
}

static void test_history_outlasts_a_change_of_field (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("crop:0,0,4,1|history:2|write:hwc,uchar", ALTERNATE, NULL);

  for (guint8 i = 0; i < 4; i++)
    ASSERT_ROWS (fixture_process (fixture, new_field (i % 2, i, i)), MAX (i, 1) - 1, i);
}

static void test_batch_deinterlaces_each_pad (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", "crop:0,0,4,2|write:hwc,uchar", INTERLEAVED, INTERLEAVED, FRAME,
          FIELDS ",format=GRAY8,width=4,height=4,framerate=25/2", NULL);

  aggregator_push (agg, 0, 0, new_combed (TFF));
  aggregator_push (agg, 1, 0, new_combed (0));
  aggregator_push (agg, 2, 0, new_combed (0));
  aggregator_push (agg, 3, 0, new_field (TRUE, 10, 30));
  ASSERT_ROWS (aggregator_pull (agg), TOP, TOP, BOTTOM, BOTTOM, TOP, BOTTOM, 10, 20);
  fixture_assert_caps (&agg->fixture, "other/tensors" AT_25);
}

static void test_mix_follows_its_first_pad (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) flat =
      aggregator_new ("fkmix", "expr:in0+in1", FRAME, INTERLEAVED, NULL);
  aggregator_push_flat (flat, 0, 0, 1);
  aggregator_push (flat, 1, 0, new_combed (TFF));
  ASSERT_ROWS (aggregator_pull (flat), TOP + 1, TOP + 1, TOP + 1, TOP + 1);

  g_autoptr (AggregatorFixture) alone =
      aggregator_new ("fkmix", "expr:in0+in1", ALTERNATE, FRAME, NULL);
  aggregator_push (alone, 0, 0, new_field (FALSE, 1, 2));
  aggregator_push (alone, 1, 0, new_combed (0));
  ASSERT_ROWS (aggregator_pull (alone), BOTTOM + 1, BOTTOM + 2);
  fixture_assert_caps (&alone->fixture, ALTERNATE);
}

static void test_pipeline_of_fields (gconstpointer tail)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "fakesrc num-buffers=4 format=time sizetype=fixed sizemax=2304 filltype=zero ! " FIELDS
      ",format=NV12,width=64,height=48,framerate=25/1 ! fkfuse name=fuse %s",
      (const char *) tail);
  g_autofree char *error = play (pipeline);

  g_assert_cmpstr (error, ==, NULL);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("first/deinterlace", test_first_field_is_kept, "deinterlace");
  fixture_add ("first/tensor", test_first_field_is_kept, "write:hwc,uchar");
  fixture_add ("first/warp", test_first_field_is_kept, "warp:(1,0,0,0,1,0)");
  fixture_add ("first/kernels", test_kinds_of_frame_keep_their_kernels, NULL);
  fixture_add ("order-follows-a-resize", test_order_follows_a_resize, NULL);
  fixture_add ("alternate/stays", test_fields_stay_alone, NULL);
  fixture_add ("alternate/deinterlace", test_each_field_gives_a_frame, "deinterlace");
  fixture_add ("alternate/tensor", test_each_field_gives_a_frame, "write:hwc,uchar");
  fixture_add ("alternate/refused-downstream", test_downstream_without_fields, NULL);
  fixture_add ("alternate/history", test_history_outlasts_a_change_of_field, NULL);
  fixture_add ("alternate/free-resize", test_pipeline_of_fields,
      "ops=resize ! " FIELDS ",format=I420,width=32,height=20 ! fakesink");
  fixture_add ("alternate/to-frames", test_pipeline_of_fields,
      "ops=rotate:90 ! video/x-raw,format=RGB ! fakesink");
  fixture_add ("batch", test_batch_deinterlaces_each_pad, NULL);
  fixture_add ("mix", test_mix_follows_its_first_pad, NULL);
  return fixture_run ();
}
