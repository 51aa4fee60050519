/* Says why caps are refused that no chain could read.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unreadable.h"

#include "caps.h"
#include "cuda-api.h"
#include "media.h"
#include "reporter.h"

static char *explain (const GstCaps *caps)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  const GstCapsFeatures *features = gst_caps_get_features (caps, 0);
  if (fk_caps_ask_for_cuda (caps)) {
    return g_strdup_printf ("CUDA memory needs %s, and a format that libgstcuda has; or put "
                            "cudadownload in front",
        fk_cuda_get_lack () ?: "backend=cuda or ptx");
  }
  if (!gst_caps_features_is_equal (features, GST_CAPS_FEATURES_MEMORY_SYSTEM_MEMORY))
    return g_strdup ("put an element in front that gives plain system memory, such as gldownload");
  if (g_str_has_prefix (gst_structure_get_name (fields), "other/tensor"))
    return g_strdup ("give one tensor, as other/tensors,format=static,num_tensors=1");
  if (gst_structure_has_name (fields, FK_CAPS_VIDEO) ||
      gst_structure_has_name (fields, FK_CAPS_BAYER)) {
    return g_strdup ("check the fields against gst-inspect-1.0, letter case included, or put "
                     "videoconvert in front of a tiled or paletted format");
  }
  return g_strdup ("it is neither raw video nor a tensor; put a decoder in front");
}

static GstPadProbeReturn watch_event (GstPad *pad, GstPadProbeInfo *info, gpointer reporter)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    fk_reporter_recover (reporter);
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;

  GstCaps *caps;
  gst_event_parse_caps (event, &caps);
  if (gst_pad_query_accept_caps (pad, caps)) {
    fk_reporter_recover (reporter);
    return GST_PAD_PROBE_OK;
  }
  g_autofree char *quoted = fk_caps_quote (caps);
  g_autofree char *remedy = explain (caps);
  g_autoptr (GError) error = g_error_new (FK_ERROR, FK_ERROR_SHAPE, "the pad %s cannot read %s; %s",
      GST_PAD_NAME (pad), quoted, remedy);
  fk_reporter_fail (reporter, error);
  return GST_PAD_PROBE_OK;
}

static void free_reporter (gpointer reporter)
{
  fk_reporter_clear (reporter);
  g_free (reporter);
}

void fk_pad_report_unreadable_caps (GstPad *pad, GstElement *element)
{
  /* One for each pad, since each has a thread of its own. */
  FkReporter *reporter = g_new (FkReporter, 1);
  fk_reporter_init (reporter, element);
  gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, watch_event, reporter, free_reporter);
}
