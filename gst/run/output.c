/* Allocates the buffers of an output.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/output.h"

#include <string.h>

#include "caps/parse.h"
#include "memory/pool.h"
#include "meta/orientation.h"

void fk_output_pad_tell_orientation (FkOutputPad *output)
{
  if (output->tagged == output->orientation)
    return;
  g_autoptr (GstEvent) sent = gst_pad_get_sticky_event (output->pad, GST_EVENT_TAG, 0);
  output->tagged = output->orientation;
  gst_pad_push_event (
      output->pad, fk_tag_event_with_orientation (sent, fk_orientation_get_name (output->tagged)));
}

void fk_output_pad_stop_pool (FkOutputPad *output)
{
  if (output->pool)
    gst_buffer_pool_set_active (output->pool, FALSE);
  gst_clear_object (&output->pool);
  fk_cuda_stream_replace (&output->stream, NULL);
}

void fk_output_pad_clear (FkOutputPad *output)
{
  fk_output_pad_stop_pool (output);
  gst_clear_caps (&output->caps);
  g_clear_pointer (&output->point_map, g_free);
  gst_clear_object (&output->pad);
}

/* A zoom changes the pixels' aspect ratio with every frame, and that changes no buffer. */
static gboolean differ_only_in_aspect (const GstCaps *a, const GstCaps *b)
{
  g_autoptr (GstCaps) first = gst_caps_copy (a), second = gst_caps_copy (b);
  gst_structure_remove_field (gst_caps_get_structure (first, 0), "pixel-aspect-ratio");
  gst_structure_remove_field (gst_caps_get_structure (second, 0), "pixel-aspect-ratio");
  return gst_caps_is_equal (first, second);
}

void fk_output_pad_inherit (FkOutputPad *output, FkOutputPad *old)
{
  output->is_discont = old->is_discont;
  output->flow = old->flow;
  output->n_held = old->n_held;
  output->tagged = old->tagged;
  if (!output->caps || !old->caps)
    return;
  if (gst_caps_is_equal (output->caps, old->caps))
    output->is_announced = old->is_announced;
  else if (!old->has_own_pool || !differ_only_in_aspect (output->caps, old->caps))
    return;
  output->has_own_pool = old->has_own_pool;
  output->pool = g_steal_pointer (&old->pool);
  output->stream = g_steal_pointer (&old->stream);
}

static void fail_to_allocate (const FkOutputPad *output, GError **error)
{
  g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
      "cannot allocate output buffers of %zu bytes in %s memory; free some, or make them smaller "
      "(the limit is under 4 GiB)",
      output->media.info.size, output->media.kind->name);
}

static gboolean start_pool (
    FkOutputPad *output, FkSharedDevice *device, gboolean asks_downstream, GError **error)
{
  const char *feature = output->media.kind->feature;
  if (output->media.kind->can_alloc && !output->media.kind->can_alloc (error))
    return FALSE;
  g_autoptr (GstQuery) query = gst_query_new_allocation (output->caps, TRUE);
  /* A peer that a flush kept from answering is asked again for the next frame. */
  if (asks_downstream && !gst_pad_peer_query (output->pad, query) &&
      GST_PAD_IS_FLUSHING (output->pad))
    gst_pad_mark_reconfigure (output->pad);

  FkPoolRequest request = { device, output->caps, output->media,
    .with_video_meta = gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL) };
  if (feature)
    fk_cuda_stream_replace (&request.stream, device->stream);
  if (feature && output->pad) {
    /* An element that takes anything, such as filesink, maps the buffer and expects plain rows. */
    g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (output->pad, NULL);
    request.is_unpadded = !request.with_video_meta && !fk_caps_name_feature (taken, feature) &&
        output->media.info.size <= G_MAXINT;
  }
  fk_output_pad_stop_pool (output);
  output->pool = fk_pool_start (&request, query);
  g_autoptr (GstBufferPool) offered = NULL;
  if (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &offered, NULL, NULL, NULL);
  output->has_own_pool = output->pool != offered;
  output->stream = request.stream;
  output->n_held = request.min_buffers;
  if (!output->pool)
    fail_to_allocate (output, error);
  return output->pool != NULL;
}

gboolean fk_output_pad_start_pool (FkOutputPad *output, FkSharedDevice *device, GError **error)
{
  return output->pool || start_pool (output, device, output->pad != NULL, error);
}

GstFlowReturn fk_output_pad_acquire (FkOutputPad *output, FkSharedDevice *device,
    gboolean must_go_on, GstBuffer **buffer, GError **error)
{
  if (!fk_output_pad_start_pool (output, device, error))
    return GST_FLOW_ERROR;
  GstFlowReturn flow = gst_buffer_pool_acquire_buffer (output->pool, buffer, NULL);
  if (flow == GST_FLOW_FLUSHING && must_go_on) {
    if (!start_pool (output, device, FALSE, error))
      return GST_FLOW_ERROR;
    flow = gst_buffer_pool_acquire_buffer (output->pool, buffer, NULL);
  }
  if (flow == GST_FLOW_ERROR)
    fail_to_allocate (output, error);
  return flow;
}

guint fk_output_pad_count_sources (const FkOutputPad *output)
{
  if (output->traits->batching != FK_BATCHING_HISTORY)
    return output->n_held;
  /* A clip names only its newest frame. */
  guint items = output->traits->layout == FK_LAYOUT_CTHW ? 1 : output->media.shape.items;
  return output->n_held + items * (1 + output->n_held) + 1;
}

const char *fk_pad_get_tap_name (GstPad *pad)
{
  const char *name = GST_PAD_NAME (pad);
  return g_str_has_prefix (name, FK_TAP_PREFIX) ? name + strlen (FK_TAP_PREFIX) : NULL;
}

gint fk_chain_find_tap (const FkChain *chain, const char *name, gboolean is_attached)
{
  for (guint i = 0; i < fk_chain_count_outputs (chain); i++) {
    if (g_strcmp0 (fk_chain_get_tap_name (chain, i), name) == 0 &&
        fk_chain_get_traits (chain, i)->is_attached == is_attached)
      return (gint) i;
  }
  return -1;
}

char *fk_chain_describe_taps (const FkChain *chain, gboolean is_attached)
{
  GString *text = g_string_new (NULL);
  for (guint i = 1; i < fk_chain_count_outputs (chain); i++) {
    if (fk_chain_get_traits (chain, i)->is_attached == is_attached) {
      g_string_append_printf (
          text, "%s \"%s\"", text->len ? "," : "only", fk_chain_get_tap_name (chain, i));
    }
  }
  return g_string_free (text->len ? text : g_string_append (text, "none"), FALSE);
}
