/* Adds and removes the feature of overlay compositions, which goes with any kind of memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/overlays.h"

#include "caps/parse.h"

#define FEATURE GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION

gboolean fk_chain_burns (const FkChain *chain)
{
  for (guint i = 0; i < fk_chain_count_outputs (chain); i++)
    if (fk_chain_get_traits (chain, i)->burns_overlays)
      return TRUE;
  return FALSE;
}

static void append (GstCaps *caps, const GstStructure *fields, const GstCapsFeatures *features)
{
  gst_caps_append_structure_full (
      caps, gst_structure_copy (fields), gst_caps_features_copy (features));
}

/* Beside another feature, system memory may be named or not, and the two do not match. */
GstCaps *fk_caps_offer_overlays (GstCaps *caps)
{
  GstCaps *offered = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GstStructure *fields = gst_caps_get_structure (caps, i);
    g_autoptr (GstCapsFeatures) features = gst_caps_features_copy (gst_caps_get_features (caps, i));
    if (!gst_structure_has_name (fields, FK_CAPS_VIDEO))
      continue;
    gst_caps_features_add (features, FEATURE);
    append (offered, fields, features);
    if (gst_caps_features_contains (features, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)) {
      gst_caps_features_remove (features, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
      append (offered, fields, features);
    }
  }
  gst_caps_append (offered, gst_caps_copy (caps));
  return offered;
}

GstCaps *fk_caps_drop_overlays (GstCaps *caps)
{
  if (!fk_caps_name_feature (caps, FEATURE))
    return gst_caps_ref (caps);

  GstCaps *plain = gst_caps_copy (caps);
  for (guint i = 0; i < gst_caps_get_size (plain); i++) {
    GstCapsFeatures *features = gst_caps_get_features (plain, i);
    if (gst_caps_features_is_any (features))
      continue;
    gst_caps_features_remove (features, FEATURE);
    if (gst_caps_features_get_size (features) == 0)
      gst_caps_features_add (features, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
  }
  return plain;
}
