/* Ties an input's state to its pad, and says why the pad refuses caps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/input.h"

#include <string.h>

#include "caps/refusal.h"

static G_DEFINE_QUARK (fk_input_pad, input)

static void free_input (gpointer data)
{
  g_autofree FkInputPad *input = data;
  g_free (input->ops);
  g_clear_pointer (&input->chain, fk_chain_unref);
  gst_clear_caps (&input->caps);
  g_free (input->gathered.data);
  fk_reporter_clear (&input->reporter);
}

/* GStreamer drops a caps event that the pad does not accept before the element sees it, which would
 * leave the user with a bare "not negotiated". */
static GstPadProbeReturn report_unreadable (GstPad *pad, GstPadProbeInfo *info, gpointer reporter)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  GstCaps *caps = NULL;
  fk_cuda_ignore_other_captures ();
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    gst_event_parse_caps (event, &caps);
  if (caps && !gst_pad_query_accept_caps (pad, caps)) {
    g_autoptr (GError) error = fk_caps_explain_unreadable (caps, pad);
    fk_reporter_fail (reporter, error);
  } else if (caps || GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    fk_reporter_recover (reporter);
  }
  return GST_PAD_PROBE_OK;
}

FkInputPad *fk_input_pad_new (GstPad *pad, GstElement *element)
{
  static gint n_made;
  FkInputPad *input = g_new0 (FkInputPad, 1);
  const char *suffix = strchr (GST_PAD_NAME (pad), '_');
  input->pad = pad;
  input->number = suffix ? (guint) g_ascii_strtoull (suffix + 1, NULL, 10) : 0;
  input->id = (guint) g_atomic_int_add (&n_made, 1) + 1;
  fk_reporter_init (&input->reporter, element);
  g_object_set_qdata_full (G_OBJECT (pad), input_quark (), input, free_input);
  gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, report_unreadable, &input->reporter, NULL);
  return input;
}

FkInputPad *fk_input_pad_get (GstPad *pad)
{
  return g_object_get_qdata (G_OBJECT (pad), input_quark ());
}

FkPlacement fk_input_pad_get_placement (const FkInputPad *input)
{
  GST_OBJECT_LOCK (input->pad);
  FkPlacement placement = input->placement;
  GST_OBJECT_UNLOCK (input->pad);
  return placement;
}

static gint compare_numbers (gconstpointer a, gconstpointer b)
{
  guint first = (*(FkInputPad *const *) a)->number, second = (*(FkInputPad *const *) b)->number;
  return (first > second) - (first < second);
}

static void release_pad (gpointer input)
{
  gst_object_unref (((FkInputPad *) input)->pad);
}

GPtrArray *fk_input_pads_list (GstElement *element)
{
  GPtrArray *inputs = g_ptr_array_new_full (element->numsinkpads, release_pad);
  for (GList *link = element->sinkpads; link; link = link->next)
    g_ptr_array_add (inputs, fk_input_pad_get (gst_object_ref (link->data)));
  g_ptr_array_sort (inputs, compare_numbers);
  return inputs;
}

FkLayout fk_input_get_layout (const FkChain *chain, const FkChain *part)
{
  FkLayout layout = fk_chain_get_input_layout (part ?: chain, 0);
  return part && layout == FK_LAYOUT_VIDEO ? FK_LAYOUT_HWC : layout;
}
