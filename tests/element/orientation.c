/* Tests what the three elements make of the image-orientation tag.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "aggregator-fixture.h"

#define STORED VIDEO (GRAY8, 4, 2)
#define BYTES "write:hwc,uchar"
#define NEW_FRAME() BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8)

typedef struct {
  const char *tag;
  guint8 upright[8];
} Orientation;

static const Orientation orientations[] = {
  { "rotate-0", { 1, 2, 3, 4, 5, 6, 7, 8 } },
  { "rotate-90", { 5, 1, 6, 2, 7, 3, 8, 4 } },
  { "rotate-180", { 8, 7, 6, 5, 4, 3, 2, 1 } },
  { "rotate-270", { 4, 8, 3, 7, 2, 6, 1, 5 } },
  { "flip-rotate-0", { 4, 3, 2, 1, 8, 7, 6, 5 } },
  { "flip-rotate-90", { 8, 4, 7, 3, 6, 2, 5, 1 } },
  { "flip-rotate-180", { 5, 6, 7, 8, 1, 2, 3, 4 } },
  { "flip-rotate-270", { 1, 5, 2, 6, 3, 7, 4, 8 } },
};

static GstEvent *new_tag (const char *orientation)
{
  GstTagList *tags = gst_tag_list_new (GST_TAG_TITLE, "Holidays", NULL);
  if (orientation)
    gst_tag_list_add (tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, orientation, NULL);
  return gst_event_new_tag (tags);
}

static void assert_tag (GstPad *pad, const char *name, const char *wanted)
{
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_TAG, 0);
  GstTagList *tags;
  const char *value = NULL;
  if (event) {
    gst_event_parse_tag (event, &tags);
    gst_tag_list_peek_string_index (tags, name, 0, &value);
  }
  g_assert_cmpstr (value, ==, wanted);
}

/* Asserts that the frame comes out as that of orientation number @index, with @tag before it. */
static void assert_gives (Fixture *fixture, guint index, const char *tag)
{
  g_autoptr (GstBuffer) output = fixture_process (fixture, NEW_FRAME ());
  assert_bytes (output, orientations[index].upright, 8);
  assert_tag (fixture->harness->sinkpad, GST_TAG_IMAGE_ORIENTATION, tag);
}

static void test_tensors_follow_the_tag (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (BYTES, STORED, NULL);
  for (guint i = G_N_ELEMENTS (orientations); i-- > 1;) {
    gst_harness_push_event (fixture->harness, new_tag (orientations[i].tag));
    assert_gives (fixture, i, NULL);
  }
  fixture_assert_caps (fixture, TENSOR ("uint8", "1:2:4:1"));
  assert_tag (fixture->harness->sinkpad, GST_TAG_TITLE, "Holidays");

  gst_harness_push_event (fixture->harness, new_tag (NULL));
  assert_gives (fixture, 1, NULL);
  gst_harness_push_event (fixture->harness, gst_event_new_stream_start ("next"));
  assert_gives (fixture, 0, NULL);
}

static void test_a_tensor_is_not_passed_through (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("read:hwc|" BYTES, TENSOR ("uint8", "1:4:2:1"), NULL);
  gst_harness_push_event (fixture->harness, new_tag ("rotate-180"));
  assert_gives (fixture, 2, NULL);
}

static void test_downstream_may_fix_the_upright_size (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (BYTES, STORED, TENSOR ("uint8", "1:2:4:1"));
  gst_harness_push_event (fixture->harness, new_tag ("rotate-270"));
  assert_gives (fixture, 3, NULL);

  g_autoptr (Fixture) untagged = fixture_new (BYTES, STORED, TENSOR ("uint8", "1:2:4:1"));
  fixture_assert_refuses (untagged, NEW_FRAME (), "resize");
}

static void test_video_keeps_the_tag_until_it_is_turned (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (NULL, NULL, NULL);
  gst_harness_push_event (fixture->harness, gst_event_new_stream_start ("early"));
  gst_harness_push_event (fixture->harness, new_tag ("rotate-180"));
  gst_harness_set_src_caps_str (fixture->harness, STORED);
  assert_gives (fixture, 0, "rotate-180");

  g_object_set (fixture->element, "ops", "read:orient=true", NULL);
  assert_gives (fixture, 2, "rotate-0");
  g_object_set (fixture->element, "ops", "read:orient=false|" BYTES, NULL);
  assert_gives (fixture, 0, "rotate-180");
  assert_tag (fixture->harness->sinkpad, GST_TAG_TITLE, "Holidays");

  g_autoptr (Fixture) by_hand = fixture_new ("rotate:180", STORED, NULL);
  gst_harness_push_event (by_hand->harness, new_tag ("rotate-180"));
  assert_gives (by_hand, 2, NULL);
}

static void test_each_pad_has_its_own_tag (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("tap:a,(" BYTES ")", STORED, NULL);
  gst_harness_push_event (fixture->harness, new_tag ("rotate-90"));
  assert_gives (fixture, 0, "rotate-90");

  gst_object_unref (gst_element_request_pad_simple (fixture->element, "src_a"));
  GstHarness *branch = gst_harness_new_with_element (fixture->element, NULL, "src_a");
  assert_gives (fixture, 0, "rotate-90");
  g_autoptr (GstBuffer) tensor = gst_harness_pull (branch);
  assert_bytes (tensor, orientations[1].upright, 8);
  assert_tag (branch->sinkpad, GST_TAG_IMAGE_ORIENTATION, NULL);
  assert_tag (branch->sinkpad, GST_TAG_TITLE, "Holidays");
  gst_harness_teardown (branch);
}

/* An op that needs RGB has the turn made again, on the converted picture. */
static void test_regions_of_turned_yuv (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("gray|rois:2x2,max=1|" BYTES, VIDEO (Y444, 4, 2) ",colorimetry=1:4:0:0", NULL);
  GstBuffer *frame = BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8, 128, 128, 128, 128, 128, 128, 128, 128, 128,
      128, 128, 128, 128, 128, 128, 128);
  gst_buffer_add_video_region_of_interest_meta (frame, "face", 2, 0, 2, 2);
  gst_harness_push_event (fixture->harness, new_tag ("rotate-90"));
  g_autoptr (GstBuffer) item = fixture_process (fixture, frame);
  ASSERT_BYTES (item, 7, 3, 8, 4);
}

static void test_batch (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new (
      "fkbatch", BYTES, GRAY (4, 2) AT_25, GRAY (4, 2) AT_25, GRAY (4, 2) AT_25, NULL);
  aggregator_send (agg, 0, new_tag ("rotate-90"));
  aggregator_send (agg, 1, new_tag ("flip-rotate-270"));
  aggregator_send (agg, 2, new_tag ("rotate-90"));
  for (guint pad = 0; pad < 3; pad++)
    aggregator_push (agg, pad, 0, NEW_FRAME ());
  g_autoptr (GstBuffer) batch = aggregator_pull (agg);
  ASSERT_BYTES (batch, 5, 1, 6, 2, 7, 3, 8, 4, 1, 5, 2, 6, 3, 7, 4, 8, 5, 1, 6, 2, 7, 3, 8, 4);
  aggregator_finish (agg);
}

static void test_mix (gconstpointer ops)
{
  gboolean is_tensor = g_str_has_suffix (ops, BYTES);
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", ops, GRAY (4, 2) AT_25, GRAY (4, 2) AT_25, NULL);
  aggregator_send (agg, 0, new_tag ("rotate-180"));
  aggregator_send (agg, 1, new_tag ("flip-rotate-0"));
  for (guint pad = 0; pad < 2; pad++)
    aggregator_push (agg, pad, 0, NEW_FRAME ());
  g_autoptr (GstBuffer) mix = aggregator_pull (agg);
  if (is_tensor)
    ASSERT_BYTES (mix, 84, 73, 62, 51, 48, 37, 26, 15);
  else
    ASSERT_BYTES (mix, 11, 22, 33, 44, 55, 66, 77, 88);
  assert_tag (
      agg->fixture.harness->sinkpad, GST_TAG_IMAGE_ORIENTATION, is_tensor ? NULL : "rotate-180");
  aggregator_finish (agg);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("orientation/tensors-follow-the-tag", test_tensors_follow_the_tag, NULL);
  fixture_add (
      "orientation/a-tensor-is-not-passed-through", test_a_tensor_is_not_passed_through, NULL);
  fixture_add ("orientation/downstream-may-fix-the-upright-size",
      test_downstream_may_fix_the_upright_size, NULL);
  fixture_add ("orientation/video-keeps-the-tag-until-it-is-turned",
      test_video_keeps_the_tag_until_it_is_turned, NULL);
  fixture_add ("orientation/each-pad-has-its-own-tag", test_each_pad_has_its_own_tag, NULL);
  fixture_add ("orientation/regions-of-turned-yuv", test_regions_of_turned_yuv, NULL);
  fixture_add ("orientation/batch", test_batch, NULL);
  fixture_add ("orientation/mix/video", test_mix, "expr:10*in0+in1");
  fixture_add ("orientation/mix/tensor", test_mix, "expr:10*in0+in1|" BYTES);
  return fixture_run ();
}
