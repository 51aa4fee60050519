/* Answers queries for contexts, caps and pools.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/queries.h"

#include "caps/open.h"
#include "caps/overlays.h"
#include "caps/parse.h"
#include "memory/pool.h"
#include "memory/registry.h"

/* A mix shows only the overlays of its first input. */
gboolean fk_runner_takes_overlays (FkRunner *self, GstPad *pad)
{
  if (!GST_PAD_IS_SINK (pad) ||
      (self->settings.kind == FK_ELEMENT_MIX && fk_input_pad_get (pad)->number != 0))
    return FALSE;
  g_autoptr (FkChain) chain = fk_settings_get_chain (&self->settings);
  return !chain || fk_chain_burns (chain);
}

/* A pad keeps these, since upstream may ask with every frame, as a moving videocrop does. */
typedef struct {
  FkMemoryKinds kinds;
  gboolean takes_overlays;
  GstCaps *caps;
} Usable;

static void usable_free (Usable *self)
{
  gst_caps_unref (self->caps);
  g_free (self);
}

static GstCaps *new_usable_caps (GstPad *pad, FkMemoryKinds kinds, gboolean takes_overlays)
{
  GstCaps *usable = gst_pad_get_pad_template_caps (pad);

  if (kinds != fk_memory_get_kinds (NULL) || GST_PAD_IS_SINK (pad)) {
    g_autoptr (GstCaps) own = fk_caps_new_template (GST_PAD_DIRECTION (pad), kinds);
    gst_caps_take (&usable, gst_caps_intersect_full (own, usable, GST_CAPS_INTERSECT_FIRST));
  }
  if (takes_overlays)
    gst_caps_take (&usable, fk_caps_offer_overlays (usable));
  return usable;
}

/* Returns: (transfer full) */
static GstCaps *get_usable_caps (GstPad *pad, FkMemoryKinds kinds, gboolean takes_overlays)
{
  GQuark key = g_quark_from_static_string ("fkfuse-usable-caps");

  GST_OBJECT_LOCK (pad);
  Usable *kept = g_object_get_qdata (G_OBJECT (pad), key);
  if (!kept || kept->kinds != kinds || kept->takes_overlays != takes_overlays) {
    kept = g_new (Usable, 1);
    *kept = (Usable){ kinds, takes_overlays, new_usable_caps (pad, kinds, takes_overlays) };
    g_object_set_qdata_full (G_OBJECT (pad), key, kept, (GDestroyNotify) usable_free);
  }
  GstCaps *caps = gst_caps_ref (kept->caps);
  GST_OBJECT_UNLOCK (pad);
  return caps;
}

gboolean fk_runner_answer_query (FkRunner *self, GstPad *pad, GstQuery *query)
{
  GstQueryType type = GST_QUERY_TYPE (query);
  if (type != GST_QUERY_CONTEXT && type != GST_QUERY_CAPS && type != GST_QUERY_ACCEPT_CAPS)
    return FALSE;
  g_autoptr (FkSharedDevice) device = fk_settings_get_device (&self->settings);
  if (type == GST_QUERY_CONTEXT)
    return device && fk_shared_device_answer_query (device, query);

  g_autoptr (GstCaps) usable =
      get_usable_caps (pad, fk_memory_get_kinds (device), fk_runner_takes_overlays (self, pad));
  GstCaps *given;
  if (type == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &given);
    gst_query_set_accept_caps_result (query, gst_caps_can_intersect (given, usable));
  } else {
    gst_query_parse_caps (query, &given);
    g_autoptr (GstCaps) caps =
        gst_caps_intersect_full (given ?: usable, usable, GST_CAPS_INTERSECT_FIRST);
    gst_query_set_caps_result (query, caps);
  }
  return TRUE;
}

guint fk_runner_count_kept_sources (const FkRunner *self)
{
  guint count = 0;
  if (!self->setup || !self->setup->compiled ||
      !g_value_get_boolean (&self->settings.values[FK_PROP_KEEP_SOURCE]))
    return 0;
  for (guint i = 0; i < self->setup->outputs->len; i++)
    count += fk_output_pad_count_sources (fk_setup_get_output (self->setup, i));
  return count;
}

static gboolean propose (
    FkRunner *self, FkInputPad *pad, guint n_queued, gboolean passes_through, GstQuery *query)
{
  FkSharedDevice *device = self->settings.device;
  GstCudaStream *stream = self->setup && self->setup->device == device
      ? fk_setup_get_output (self->setup, 0)->stream
      : NULL;
  FkPoolRequest request = { device, .stream = stream ?: device->stream };
  GST_OBJECT_LOCK (self->element);
  FkLayout layout = fk_input_get_layout (self->settings.chain, pad->chain);
  guint n_held = n_queued + (pad->n_spared = fk_runner_count_kept_sources (self));
  GST_OBJECT_UNLOCK (self->element);

  gst_query_parse_allocation (query, &request.caps, NULL);
  if (!request.caps || !gst_caps_is_fixed (request.caps) ||
      !fk_media_from_caps (&request.media, request.caps, layout, NULL))
    return FALSE;
  gboolean is_on_gpu = request.media.kind != &fk_system_memory;
  if (is_on_gpu && !device->context && !request.media.kind->surfaces)
    return FALSE;
  if (!passes_through && request.media.shape.layout == FK_LAYOUT_VIDEO) {
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  }
  if (request.media.shape.layout == FK_LAYOUT_VIDEO && fk_runner_takes_overlays (self, pad->pad))
    gst_query_add_allocation_meta (query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, NULL);
  fk_pool_propose (&request, n_held + (is_on_gpu ? FK_SYNC_HELD_BUFFERS : 0), query);
  return TRUE;
}

gboolean fk_runner_propose_allocation (
    FkRunner *self, FkInputPad *pad, guint n_queued, GstQuery *query)
{
  return propose (self, pad, n_queued, FALSE, query);
}

gboolean fk_runner_amend_allocation (FkRunner *self, FkInputPad *pad, GstQuery *query)
{
  return propose (self, pad, 0, TRUE, query);
}

void fk_runner_release_buffers (FkRunner *self, const FkInputPad *drained)
{
  if (self->sync)
    fk_stream_sync_drain (self->sync);
  const FkSetupInput *input = drained ? fk_setup_find_input (self->setup, drained) : NULL;
  if (input && input->kernel && !input->media.kind->surfaces)
    fk_frame_log_detach (&input->kernel->log);
}
