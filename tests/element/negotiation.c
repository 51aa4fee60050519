/* Tests which caps the element chooses, and what it says when none will do.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/fkfuse.h>

#include "../common/backends.h"
#include "fixture.h"

#define RAW "video/x-raw,"
#define TOP_FIRST VIDEO (GRAY8, 4, 8) ",interlace-mode=interleaved,field-order=top-field-first"
#define HDR_FIELDS ",colorimetry=bt2100-pq,content-light-level=(string)600:100"
#define HDR VIDEO (P010_10LE, 4, 2) HDR_FIELDS
#define VGA VIDEO (RGB, 640, 480)
#define SQUARE ",pixel-aspect-ratio=1/1"
#define HD_NV12 VIDEO (NV12, 1280, 720)

typedef struct {
  const char *name, *ops, *input, *downstream;
  const char *outcome; /* Fields of the output caps, or a part of the error. */
} Case;

static const Case choices[] = {
  { "format/the-input's", "add:1", VIDEO (BGRx, 4, 2), NULL, VIDEO (BGRx, 4, 2) },
  { "format/the-input's-from-a-list", "add:1", VIDEO (NV12, 4, 2), RAW "format={RGB,I420,NV12}",
      RAW "format=NV12" },
  { "format/keeps-alpha", NULL, VIDEO (RGBA, 4, 2), RAW "format={RGB,BGRx,ARGB}",
      RAW "format=ARGB" },
  { "format/adds-no-alpha", NULL, VIDEO (RGB, 4, 2), RAW "format={RGBA,BGRx}", RAW "format=BGRx" },
  { "format/keeps-colour", NULL, VIDEO (RGB, 4, 2), RAW "format={GRAY8,I420}", RAW "format=I420" },
  { "format/keeps-chroma", NULL, VIDEO (RGB, 4, 2), RAW "format={I420,YUY2,Y444}",
      RAW "format=Y444" },
  { "format/keeps-depth", NULL, VIDEO (P010_10LE, 4, 2), RAW "format={NV12,I420_12LE,I420_10LE}",
      RAW "format=I420_10LE" },
  { "format/keeps-the-model", NULL, VIDEO (NV12, 4, 2), RAW "format={RGB,Y444,I420}",
      RAW "format=I420" },
  { "format/across-structures", NULL, VIDEO (RGBA, 4, 2), RAW "format=GRAY8;" RAW "format=BGRA",
      RAW "format=BGRA" },
  { "format/ties-go-by-downstream's-order", NULL, VIDEO (RGBA, 4, 2), RAW "format={ABGR,BGRA,ARGB}",
      RAW "format=ABGR" },
  { "format/named-by-write", "write:Y42B", VGA, NULL, RAW "format=Y42B" },
  { "format/of-write's-depth", "write:ushort", VIDEO (GRAY8, 4, 2), RAW "format={GRAY8,GRAY16_BE}",
      RAW "format=GRAY16_BE" },
  { "format/bayer-becomes-colour", NULL,
      "video/x-bayer,format=rggb,width=4,height=2,framerate=30/1", RAW "format={GRAY8,BGRx}",
      RAW "format=BGRx" },

  { "colour/tags-stay-across-576-lines", "resize:640x360", HD_NV12, NULL,
      RAW "colorimetry=bt709,chroma-site=mpeg2" },
  { "colour/small-video-is-bt601", "add:1", VIDEO (I420, 4, 2), NULL,
      RAW "colorimetry=bt601,chroma-site=jpeg" },
  { "colour/gray-keeps-its-transfer", "write:GRAY8", HD_NV12, NULL, RAW "colorimetry=1:4:5:1" },
  { "colour/siting-without-colorimetry", "rotate:90|mul:1.3",
      VIDEO (I420, 640, 480) ",chroma-site=mpeg2", NULL,
      RAW "colorimetry=bt601,chroma-site=mpeg2" },
  { "colour/hd-siting-without-colorimetry", "mul:1.3", VIDEO (NV12, 4, 720) ",chroma-site=jpeg",
      NULL, RAW "colorimetry=bt709,chroma-site=jpeg" },
  { "hdr/stays-with-its-metadata", "flip:h|mul:0.9", HDR, NULL, "video/x-raw" HDR_FIELDS },
  { "hdr/tonemap-meets-a-filter", "tonemap", HDR, RAW "format=NV12,colorimetry=bt709",
      RAW "format=NV12,colorimetry=bt709" },
  { "hdr/tonemap-prefers-8-bits", "tonemap", HDR, NULL, RAW "format=NV12,colorimetry=bt709" },
  { "hdr/sdr-caps-prefer-8-bits", NULL, HDR, RAW "colorimetry=bt709", RAW "format=NV12" },
  { "hdr/8-bits-are-sdr", NULL, HDR, RAW "format=I420", RAW "colorimetry=bt709" },
  { "hdr/8-bits-choose-sdr-from-a-list", NULL, HDR, RAW "format=NV12,colorimetry={bt2100-pq,bt601}",
      RAW "colorimetry=bt601" },
  { "hdr/stays-where-it-can", "flip:h", HDR,
      RAW "format=P010_10LE,colorimetry=bt709;" RAW "format=I420_10LE,colorimetry=bt2100-pq",
      RAW "format=I420_10LE" HDR_FIELDS },
  { "hdr/kept-in-8-bits", "read:hdr=keep", HDR, RAW "format=NV12", RAW "format=NV12" HDR_FIELDS },
  { "hdr/downstream's-light-level", NULL, HD_NV12, RAW "format=P010_10LE" HDR_FIELDS,
      RAW "format=P010_10LE" HDR_FIELDS },
  { "hdr/comes-from-colorspace", "colorspace:bt2100-hlg", VIDEO (P010_10LE, 4, 2), NULL,
      RAW "colorimetry=bt2100-hlg" },
  { "fields/deinterlace-gives-progressive", "deinterlace", TOP_FIRST, NULL,
      RAW "interlace-mode=progressive" },
  { "fields/deinterlace-meets-a-filter", "deinterlace", TOP_FIRST, RAW "interlace-mode=progressive",
      RAW "interlace-mode=progressive" },
  { "fields/a-flip-swaps-them", "flip:v", TOP_FIRST, NULL, RAW "field-order=bottom-field-first" },
  { "fields/an-odd-crop-swaps-them", "crop:0,1,4,4", TOP_FIRST,
      RAW "field-order=bottom-field-first", RAW "field-order=bottom-field-first" },
  { "fields/two-swaps-cancel", "pad:0,1,0,1|flip:v", TOP_FIRST, NULL,
      RAW "field-order=top-field-first" },
  { "tensor/1024-channels-into-argmax", "read:chw|argmax|write:chw,short",
      TENSOR ("float16", "2:2:1024:1"), NULL, TENSOR ("int16", "2:2:1:1") },
  { "colour/downstream-fixes-tags", NULL, HD_NV12, RAW "colorimetry=bt601,chroma-site=jpeg",
      RAW "colorimetry=bt601,chroma-site=jpeg" },
  { "colour/the-input's-from-a-list", NULL, HD_NV12,
      RAW "colorimetry={bt601,bt709},chroma-site={jpeg,mpeg2}",
      RAW "colorimetry=bt709,chroma-site=mpeg2" },

  { "size/free-stays", "resize", VGA, NULL, VGA },
  { "size/free-stays-inside-a-range", "resize", VGA, RAW "width=[16,4096],height=[16,4096]", VGA },
  { "size/free-stays-in-a-later-structure", "resize", VGA,
      RAW "width=32,height=24;" RAW "width=640,height=480", VGA },
  { "size/both-sides-fixed", "resize", VGA, RAW "width=100,height=100",
      RAW "width=100,height=100,pixel-aspect-ratio=4/3" },
  { "size/width-fixed", "resize", VGA, RAW "width=320" SQUARE, RAW "width=320,height=240" },
  { "size/height-fixed", "resize", VGA, RAW "height=120" SQUARE, RAW "width=160,height=120" },
  { "size/width-fixed-and-pixels-free", "resize", VGA, RAW "width=320",
      RAW "width=320,height=480,pixel-aspect-ratio=2/1" },
  { "size/ranges", "resize", VGA, RAW "width=[1,320],height=[1,320]" SQUARE,
      RAW "width=320,height=240" },
  { "size/ranges-above", "resize", VGA, RAW "width=[800,2000],height=[100,2000]" SQUARE,
      RAW "width=800,height=600" },
  { "size/lists", "resize", VGA, RAW "width={100,400},height={50,300}" SQUARE,
      RAW "width=400,height=300" },
  { "size/wide-pixels-become-square", "resize", VIDEO (RGB, 720, 576) ",pixel-aspect-ratio=64/45",
      "video/x-raw" SQUARE, RAW "width=1024,height=576" },
  { "size/stretching-changes-the-pixels", "resize:320x480", VGA, NULL,
      RAW "pixel-aspect-ratio=2/1" },
  { "size/stretching-to-square-pixels", "resize:64x64", VGA, "video/x-raw" SQUARE,
      RAW "width=64,height=64" },
  { "size/a-turn-inverts-the-pixels", "rotate:90", VGA ",pixel-aspect-ratio=2/1", NULL,
      RAW "width=480,height=640,pixel-aspect-ratio=1/2" },
  { "size/a-tensor-takes-any-pixels", "read:chw", TENSOR ("uint8", "8:2:3:1"),
      RAW "pixel-aspect-ratio=4/3", RAW "width=8,height=2,pixel-aspect-ratio=4/3" },
  { "size/derived-is-exact-in-rgb", "resize:height=30", VIDEO (I420, 64, 36), RAW "format=RGB",
      RAW "width=53,height=30" },
  { "size/derived-is-even-when-subsampled", "resize:height=30", VIDEO (RGB, 64, 36),
      RAW "format=I420", RAW "width=54,height=30" },
  { "size/derived-is-even-before-a-turn", "resize:width=30|rotate:90", VIDEO (RGB, 64, 36),
      RAW "format=NV12,width=[2,100,2]", RAW "width=16,height=30" },
  { "size/derived-is-odd-on-request", "resize:height=30", VIDEO (I420, 64, 36), RAW "width=53",
      RAW "format=I420,width=53,height=30" },
  { "size/free-is-even-when-subsampled", "resize", VIDEO (I420, 64, 36), RAW "height=30" SQUARE,
      RAW "format=I420,width=54" },
  { "size/letterbox-keeps-square-pixels", "letterbox", VGA SQUARE, RAW "width=100,height=100",
      RAW "width=100,height=100" SQUARE },
  { "size/letterbox-with-one-side", "letterbox", VGA SQUARE, RAW "width=320",
      RAW "height=240" SQUARE },

  { "fields/survive", "add:1",
      VGA ",interlace-mode=interleaved,field-order=bottom-field-first,camera=7", NULL,
      VGA ",interlace-mode=interleaved,field-order=bottom-field-first,camera=7" },
  { "fields/plain-video-is-progressive", "add:1", VGA,
      RAW "interlace-mode={interleaved,progressive}", RAW "interlace-mode=progressive" },

  { "tensor/chw", "write:chw", VGA, NULL, TENSOR ("float32", "640:480:3:1") },
  { "tensor/hwc", "write:hwc,half", VGA, NULL, TENSOR ("float16", "3:640:480:1") },
  { "tensor/patches", "write:patches,bfloat16,size=16,frames=2", VGA, NULL,
      TENSOR ("bfloat16", "1536:1200:1") ",rank=3" },
  { "tensor/short-spelling", "write:hwc", VGA, TENSOR ("float32", "3:640:480"),
      TENSOR ("float32", "3:640:480") },
  { "tensor/long-spelling", "write:chw", VGA, TENSOR ("float32", "640:480:3:1:1:1:1:1"),
      TENSOR ("float32", "640:480:3:1:1:1:1:1") },
  { "tensor/sets-a-free-size", "resize|write:hwc", VGA, TENSOR ("float32", "3:32:20:1"),
      TENSOR ("float32", "3:32:20:1") },
  { "tensor/list-of-dimensions", "write:chw", VGA,
      "other/tensors,dimensions=(string){\"3:640:480:1\",\"640:480:3\"}",
      TENSOR ("float32", "640:480:3") },
  { "tensor/always-has-a-rate", "write:chw", RAW "format=RGB,width=4,height=2", NULL,
      "other/tensors,framerate=0/1" },
  { "tensor/in", "read:hwc", TENSOR ("uint8", "3:8:2"), NULL, VIDEO (RGB, 8, 2) },
};

static const Case refusals[] = {
  { "size", "add:1", VGA, RAW "width=320,height=240", "add \"resize\"" },
  { "size-of-a-crop", "crop:64x64", VGA, RAW "width=[100,200]", "add \"resize\"" },
  { "pixel-shape", "add:1", VGA ",pixel-aspect-ratio=2/1", "video/x-raw" SQUARE, "add \"resize\"" },
  { "size-of-a-tensor", "write:chw", VGA, TENSOR ("float32", "32:32:3:1"), "resize" },
  { "layout-of-a-tensor", "write:chw", VGA, TENSOR ("float32", "3:640:480:1"), "write:hwc" },
  { "type-of-a-tensor", "write:chw", VGA, TENSOR ("uint8", "640:480:3:1"), "types=uint8" },
  { "tensor-into-video", "write:chw", VGA, "video/x-raw", "plain write" },
  { "video-into-tensor", "add:1", VGA, "other/tensors", "write:chw" },
  { "format", "write:NV12", VGA, RAW "format=RGB", "NV12" },
  { "rate", "add:1", VGA, RAW "framerate=25/1", "videorate" },
  { "chain-against-the-input", "mul:1,2,3,4,5", VGA, NULL, "\"mul\"" },
  { "tensor-without-read", "add:1", TENSOR ("uint8", "3:8:2"), NULL, "read:chw" },
  { "video-with-a-tensor-read", "read:chw", VGA, NULL, "tensor" },
  { "unknown-type", "read:chw", TENSOR ("float64", "2:2:1:1"), NULL, "float64" },
  { "zero-dimension", "read:chw", TENSOR ("uint8", "2:0:1:1"), NULL, "2:0:1:1" },
  { "five-dimensions", "read:chw", TENSOR ("uint8", "2:2:1:1:2"), NULL, "2:2:1:1:2" },
  { "huge-tensor", "read:chw", TENSOR ("float32", "32768:32768:1024:1024"), NULL, "limit" },
  { "huge-side", "add:1", VIDEO (GRAY8, 40000, 1), NULL, "32768" },
  { "huge-free-size", "resize", VGA, RAW "width=40000,height=2", "32768" },
  { "separate-fields", "add:1", VGA ",interlace-mode=fields", NULL, "interlace-mode=fields" },
};

static void test_choice (gconstpointer data)
{
  const Case *test = data;
  g_autoptr (Fixture) fixture = fixture_new (test->ops, test->input, test->downstream);
  fixture_assert_caps (fixture, test->outcome);
}

static void test_refusal (gconstpointer data)
{
  const Case *test = data;
  g_autoptr (Fixture) fixture = fixture_new_stopped (test->ops);
  if (fixture_start (fixture, test->input, test->downstream))
    fixture_assert_refuses (fixture, gst_buffer_new (), test->outcome);
  else
    fixture_assert_message (fixture, GST_MESSAGE_ERROR, test->outcome);
}

/* The source must learn the size from a filter whose other fields it cannot meet. */
static void test_between_filters (gconstpointer data)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc num-buffers=1 ! %s,width=16,height=8 ! fakesink", (char *) data);
  g_assert_cmpstr (play (pipeline), ==, NULL);
}

/* Such as that of the `interlace` element, which gives up if it hears only of progressive video. */
static void test_open_query_offers_fields (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("deinterlace|add:1", NULL, RAW "interlace-mode=progressive");
  g_autoptr (GstCaps) filter = gst_caps_from_string (RAW "format=GRAY8");
  g_autoptr (GstCaps) answer = gst_pad_peer_query_caps (fixture->harness->srcpad, filter);
  g_autoptr (GstCaps) interlaced = gst_caps_from_string (TOP_FIRST);
  g_assert_true (gst_caps_can_intersect (answer, interlaced));
}

static void test_sdr_result (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, HDR, NULL);
  fixture_assert_caps (fixture, RAW "colorimetry=bt709");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (fixture->harness->sinkpad);
  g_assert_false (
      gst_structure_has_field (gst_caps_get_structure (caps, 0), "content-light-level"));
}

static void test_renegotiation (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("resize|add:1", VIDEO (GRAY8, 8, 8), RAW "width=4,height=4");
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);
  fixture_assert_caps (fixture, VIDEO (GRAY8, 4, 4));

  gst_harness_set_sink_caps_str (fixture->harness, RAW "format=RGB,width=16,height=2");
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 20));
  g_assert_cmpuint (gst_buffer_get_size (output), ==, 16 * 2 * 3);
  fixture_assert_caps (fixture, VIDEO (RGB, 16, 2));

  gst_harness_set_src_caps_str (fixture->harness, VIDEO (BGRx, 3, 5));
  g_assert_cmpuint (fixture_process_flat (fixture, 30), ==, 31);
  fixture_assert_caps (fixture, VIDEO (RGB, 16, 2));
}

/* The filter takes another size as soon as it has agreed to one, as it might during a compile. */
static GstPadProbeReturn change_size (GstPad *pad, GstPadProbeInfo *info, gpointer filter)
{
  static const char *const sizes[] = { RAW "width=32,height=24", RAW "width=24,height=18" };
  if (GST_QUERY_TYPE (GST_PAD_PROBE_INFO_QUERY (info)) != GST_QUERY_ACCEPT_CAPS)
    return GST_PAD_PROBE_OK;
  guint count = GPOINTER_TO_UINT (g_object_get_data (filter, "count"));
  g_object_set_data (filter, "count", GUINT_TO_POINTER (count + 1));
  if (count < 8)
    gst_util_set_object_arg (filter, "caps", sizes[count % 2]);
  return GST_PAD_PROBE_OK;
}

static void test_caps_go_stale (gconstpointer element)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc num-buffers=3 ! " VGA " ! %s name=fuse ! capsfilter name=filter caps=" RAW
      "width=16,height=12 ! fakesink",
      (const char *) element);
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  gst_pad_add_probe (fuse->srcpads->data,
      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL, change_size, filter, NULL);
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_assert_cmpuint (get_count (fuse, "frames"), ==, 3);
  g_assert_cmpuint (GPOINTER_TO_UINT (g_object_get_data (G_OBJECT (filter), "count")), >, 8);
}

static void test_recovery (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("crop:0,0,4,4|add:1", VIDEO (GRAY8, 8, 8), NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);
  gst_harness_set_src_caps_str (fixture->harness, VIDEO (GRAY8, 2, 2));
  fixture_assert_refuses (fixture, fixture_new_buffer (fixture, 10), "outside");
  gst_harness_set_src_caps_str (fixture->harness, VIDEO (GRAY8, 8, 8));
  g_assert_cmpuint (fixture_process_flat (fixture, 20), ==, 21);
}

static void test_every_format (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (NULL, NULL, NULL);
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (fixture->harness->srcpad, NULL);
  const FkFormat *format;
  for (guint i = 0; (format = fk_format_get (i)); i++) {
    const char *name = fk_format_get_name (format);
    gboolean is_bayer = fk_format_get_model (format) == FK_MODEL_BAYER;
    g_autoptr (GstCaps) caps = gst_caps_new_simple (
        is_bayer ? "video/x-bayer" : "video/x-raw", "format", G_TYPE_STRING, name, NULL);
    gboolean is_known = is_bayer || gst_video_format_from_string (name) != GST_VIDEO_FORMAT_UNKNOWN;
    g_assert_cmpint (gst_caps_can_intersect (taken, caps), ==, is_known);
  }
}

static void test_passthrough_whatever_the_tags (gconstpointer unused)
{
  static const char *const inputs[] = {
    VIDEO (GRAY8, 4, 2),
    VIDEO (GRAY8, 4, 2) ",colorimetry=1:4:0:0",
    VIDEO (GRAY16_LE, 4, 2) ",colorimetry=2:3:7:1",
    VIDEO (RGBA, 4, 2),
    VIDEO (RGB, 4, 2) ",colorimetry=1:1:0:0",
    VIDEO (Y444, 4, 2) ",colorimetry=1:4:0:0,chroma-site=jpeg",
    VIDEO (
        I420, 4, 2) ",colorimetry=bt601,chroma-site=dv,interlace-mode=mixed,pixel-aspect-ratio=8/9",
    VIDEO (P010_10LE, 4,
        2) ",colorimetry=bt2100-pq,chroma-site=cosited,content-light-level=(string)600:100",
  };
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (Fixture) fixture = fixture_new (NULL, inputs[i], NULL);
    g_autoptr (GstBuffer) input = fixture_new_buffer (fixture, 1);
    g_autoptr (GstBuffer) output = fixture_process (fixture, gst_buffer_ref (input));
    g_autoptr (GstCaps) sent = gst_pad_get_current_caps (fixture->harness->srcpad);
    g_autoptr (GstCaps) received = gst_pad_get_current_caps (fixture->harness->sinkpad);
    if (output != input || !gst_caps_is_equal (sent, received))
      g_error ("%s was converted to %s", inputs[i], gst_caps_to_string (received));
  }
}

static void test_offers_no_cuda_memory (gconstpointer backend)
{
  g_autoptr (Fixture) fixture = fixture_new_stopped (NULL);
  g_object_set (fixture->element, "backend", backend, NULL);
  g_assert_true (fixture_start (fixture, NULL, NULL));
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (fixture->harness->srcpad, NULL);
  g_autoptr (GstCaps) cuda = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");
  g_assert_false (gst_caps_can_intersect (taken, cuda));

  gst_harness_set_sink_caps (fixture->harness, g_steal_pointer (&cuda));
  gst_harness_set_src_caps_str (fixture->harness, VGA);
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, "CUDA memory needs");
}

/* In these, `input` is what lies upstream, and the outcome is the element's input caps. */
static const Case pipelines[] = {
  { "source-takes-downstream's-size-and-format", "add:1", "identity", VIDEO (BGR, 36, 20),
      VIDEO (BGR, 36, 20) },
  { "source-spares-a-lone-resize", "resize", "identity", VIDEO (BGR, 36, 20), VIDEO (BGR, 36, 20) },
  { "source-keeps-its-size-for-a-crop", "crop:64x64|resize", "identity", VIDEO (BGR, 36, 20),
      VIDEO (BGR, 320, 240) },
  { "source-keeps-its-size-for-a-tap", "tap:full|resize", "identity", VIDEO (BGR, 36, 20),
      VIDEO (BGR, 320, 240) },
  { "source-of-one-size-takes-downstream's-format", "resize", RAW "width=8,height=8",
      VIDEO (BGR, 36, 20), VIDEO (BGR, 8, 8) },
  { "source-takes-a-tensor's-size", "write:hwc", RAW "format=RGB", TENSOR ("float32", "3:36:20:1"),
      VIDEO (RGB, 36, 20) },
  { "scaler-upstream-makes-the-size", "add:1", VIDEO (RGB, 64, 48) " ! videoscale",
      VIDEO (RGB, 32, 24), VIDEO (RGB, 32, 24) },
  { "resize-upstream-makes-the-size", "add:1", VIDEO (RGB, 64, 48) " ! fkfuse ops=resize",
      VIDEO (RGB, 32, 24), VIDEO (RGB, 32, 24) },
  { "tensors-between-two-elements", "read:chw|mul:255",
      VIDEO (RGB, 8, 4) " ! fkfuse ops=div:255|write:chw", VIDEO (RGB, 8, 4),
      "other/tensors(ANY),dimensions=(string)8:4:3:1" },
  { "bayer-source", NULL, "video/x-bayer,width=6,height=4", RAW "format=RGB", "video/x-bayer" },
};

static void note_caps (GstPad *pad, GParamSpec *spec, GstCaps **noted)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  if (caps)
    gst_caps_replace (noted, caps);
}

static void test_pipeline (gconstpointer data)
{
  const Case *test = data;
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc num-buffers=2 ! %s ! fkfuse name=fuse ops=\"%s\" ! %s ! fakesink",
          test->input, test->ops ?: "read", test->downstream);
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (fuse, "sink");
  g_autoptr (GstCaps) actual = NULL;
  g_signal_connect (pad, "notify::caps", G_CALLBACK (note_caps), &actual);
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_assert_cmpuint (get_count (fuse, "frames"), ==, 2);

  g_autoptr (GstCaps) wanted = gst_caps_from_string (test->outcome);
  g_assert_true (gst_structure_is_subset (
      gst_caps_get_structure (actual, 0), gst_caps_get_structure (wanted, 0)));
}

static void test_pipeline_names_the_cause (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc num-buffers=1 ! " VGA " ! queue ! fkfuse name=fuse ops=add:1 ! " RAW
      "width=320,height=240 ! fakesink");
  g_autofree char *error = play (pipeline);
  assert_contains (error, "add \"resize\"");
}

static const Case unreadable[] = {
  { "palette", "fkfuse", VIDEO (RGB8P, 4, 2), NULL, "videoconvert" },
  { "lower-case-format", "fkfuse", VIDEO (rgb, 4, 2), NULL, "letter case" },
  { "gl-memory", "fkfuse", "video/x-raw(memory:GLMemory),format=RGBA", NULL, "system memory" },
  { "two-tensors", "fkmix ops=expr:in0", "other/tensors,num_tensors=2", NULL, "one tensor" },
  { "encoded", "fkbatch ops=write:chw", "image/jpeg", NULL, "decoder" },
};

static void test_unreadable (gconstpointer data)
{
  const Case *test = data;
  g_autoptr (GstElement) pipeline = new_pipeline ("appsrc name=source ! %s ! fakesink", test->ops);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstBuffer) buffer = BUFFER_OF (0);
  GstFlowReturn flow;
  gst_util_set_object_arg (G_OBJECT (source), "caps", test->input);
  gst_util_set_object_arg (G_OBJECT (source), "format", "time");
  g_signal_emit_by_name (source, "push-buffer", buffer, &flow);
  g_autofree char *error = play (pipeline);
  assert_contains (error, test->outcome);
}

static void test_unpadded_rows (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (RGB, 1, 2), NULL);
  fixture_assert_refuses (fixture, BUFFER_OF (1, 2, 3, 4, 5, 6), "pad each row");
}

static void add_cases (const char *prefix, const Case *cases, gsize n_cases, GTestDataFunc test)
{
  for (gsize i = 0; i < n_cases; i++) {
    g_autofree char *name = g_strconcat (prefix, cases[i].name, NULL);
    fixture_add (name, test, &cases[i]);
  }
}

/* typefind pulls wherever it is offered to, and a file offers it. */
static void test_no_pull_mode (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("filesrc location=\"%s\" blocksize=8 num-buffers=2 ! " VIDEO (
                        GRAY8, 4, 2) " ! "
                                     "fkfuse name=fuse ops=invert ! typefind ! fakesink",
          g_test_get_filename (G_TEST_BUILT, "pattern.h264", NULL));
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_assert_cmpuint (get_count (fuse, "frames"), ==, 2);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  add_cases ("choice/", choices, G_N_ELEMENTS (choices), test_choice);
  add_cases ("refusal/", refusals, G_N_ELEMENTS (refusals), test_refusal);
  add_cases ("pipeline/", pipelines, G_N_ELEMENTS (pipelines), test_pipeline);
  add_cases ("unreadable/", unreadable, G_N_ELEMENTS (unreadable), test_unreadable);
  fixture_add ("unreadable/unpadded-rows", test_unpadded_rows, NULL);
  fixture_add ("pipeline/error-names-the-cause", test_pipeline_names_the_cause, NULL);
  fixture_add ("renegotiation/from-either-side", test_renegotiation, NULL);
  fixture_add ("renegotiation/of-caps-that-go-stale", test_caps_go_stale, "fkfuse ops=resize");
  fixture_add (
      "renegotiation/of-a-mix's-stale-caps", test_caps_go_stale, "fkmix ops=expr:in0|resize");
  fixture_add ("renegotiation/after-a-refusal", test_recovery, NULL);
  fixture_add ("caps/pass-through-whatever-the-tags", test_passthrough_whatever_the_tags, NULL);
  fixture_add ("caps/every-known-format", test_every_format, NULL);
  g_test_add_data_func ("/element/cpu/caps/no-cuda-memory", "cpu", test_offers_no_cuda_memory);
  if (is_backend_tested ("hip"))
    g_test_add_data_func ("/element/hip/caps/no-cuda-memory", "hip", test_offers_no_cuda_memory);
  fixture_add ("filters/around-deinterlace", test_between_filters,
      RAW "interlace-mode=interleaved ! fkfuse name=fuse ops=deinterlace ! " RAW
          "interlace-mode=progressive");
  fixture_add ("caps/deinterlace-offers-to-take-fields", test_open_query_offers_fields, NULL);
  fixture_add ("filters/around-a-swap-of-fields", test_between_filters,
      RAW
      "interlace-mode=interleaved,field-order=top-field-first ! fkfuse name=fuse ops=flip:v ! " RAW
      "field-order=bottom-field-first");
  fixture_add ("filters/around-tonemap", test_between_filters,
      RAW "format=P010_10LE" HDR_FIELDS " ! fkfuse name=fuse ops=tonemap ! " RAW
          "colorimetry=bt709");
  fixture_add ("hdr/tonemap-drops-its-metadata", test_sdr_result, "tonemap");
  fixture_add ("hdr/8-bits-drop-its-metadata", test_sdr_result, "write:NV12");
  fixture_add ("hdr/colorspace-drops-its-metadata", test_sdr_result, "colorspace:bt709");
  fixture_add ("pipeline/pushes-to-an-element-that-would-pull", test_no_pull_mode, NULL);
  return fixture_run ();
}
