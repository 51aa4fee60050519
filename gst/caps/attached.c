/* Describes attached tensors: as NNStreamer does for their own caps, and as GStreamer's inference
 * elements do in those of the frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/attached.h"

#include "caps/groups.h"
#include "caps/parse.h"

GstCaps *fk_path_get_attached_caps (const FkCapsPath *path, const FkMemoryKind *kind,
    GstCaps *input_caps, const FkShape *input, GError **error)
{
  FkResult result;
  if (!fk_path_query (path, input, NULL, &result, error))
    return NULL;
  gint n = 0, d = 1;
  guint frames = fk_chain_get_traits (path->chain, path->output)->frames_per_result;
  if (fk_caps_get_buffer_rate (input_caps, &n, &d))
    gst_util_fraction_multiply (n, d, 1, (gint) CLAMP (frames, 1, G_MAXINT), &n, &d);

  g_autofree char *dimensions = fk_dimensions_print (&result.shape);
  GstCaps *caps = fk_caps_new_tensors ((const FkMemoryKind *const[]){ kind, NULL });
  gst_caps_set_simple (caps, "types", G_TYPE_STRING, fk_type_get_name (result.shape.type),
      "dimensions", G_TYPE_STRING, dimensions, "framerate", GST_TYPE_FRACTION, n, d, NULL);
  if (result.shape.layout == FK_LAYOUT_PATCHES)
    gst_caps_set_simple (caps, "rank", G_TYPE_INT, 3, NULL);
  return caps;
}

#if GST_CHECK_VERSION(1, 28, 0)

static GstCaps *describe (const char *name, const FkShape *shape)
{
  GstCaps *caps =
      gst_caps_new_simple ("tensor/strided", "tensor-id", G_TYPE_STRING, name, "dims-order",
          G_TYPE_STRING, "row-major", "type", G_TYPE_STRING, fk_type_get_name (shape->type), NULL);
  guint sizes[FK_MAX_DIMENSIONS], rank = fk_shape_get_dimensions (shape, sizes);
  GValue dims = G_VALUE_INIT;
  gst_value_array_init (&dims, rank);
  for (guint i = 0; i < rank; i++) {
    GValue size = G_VALUE_INIT;
    g_value_set_int (g_value_init (&size, G_TYPE_INT), (gint) sizes[i]);
    gst_value_array_append_and_take_value (&dims, &size);
  }
  gst_structure_take_value (gst_caps_get_structure (caps, 0), "dims", &dims);
  return caps;
}

/* Sets the group @name to the tensors of @outputs, as they are beside an output 0 of @first. */
static void set_group (GstStructure *groups, const char *name, guint outputs,
    const FkCapsPath *path, const FkShape *input, const FkShape *first)
{
  const FkShape chosen[FK_MAX_OUTPUTS] = { *first };
  FkCapsPath own = *path;
  own.chosen = chosen;
  GValue group = G_VALUE_INIT;
  g_value_init (&group, GST_TYPE_UNIQUE_LIST);
  for (own.output = 1; outputs >> own.output; own.output++) {
    FkResult result;
    if (!(outputs >> own.output & 1) || !fk_path_query (&own, input, NULL, &result, NULL))
      continue;
    GValue entry = G_VALUE_INIT;
    g_value_take_boxed (g_value_init (&entry, GST_TYPE_CAPS),
        describe (fk_chain_get_tap_name (own.chain, own.output), &result.shape));
    gst_value_unique_list_append_and_take_value (&group, &entry);
  }
  gst_structure_take_value (groups, name, &group);
}

void fk_path_announce_attached (
    const FkCapsPath *path, const FkShape *input, const GstCaps *input_caps, GstCaps *caps)
{
  FkMedia media;
  if (path->output > 0 || !fk_chain_attaches (path->chain) ||
      !fk_media_from_caps (&media, caps, FK_LAYOUT_VIDEO, NULL))
    return;
  const FkShape first = fk_media_get_constraint (&media);
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  g_autoptr (GstStructure) asked = fk_groups_copy (fields);
  g_autoptr (GstStructure) groups = fk_groups_copy (gst_caps_get_structure (input_caps, 0));
  for (guint i = 1; i < fk_chain_count_outputs (path->chain); i++) {
    if (fk_chain_get_traits (path->chain, i)->is_attached)
      set_group (groups, fk_chain_get_tap_name (path->chain, i), 1U << i, path, input, &first);
  }
  for (guint i = 0; i < (guint) gst_structure_n_fields (asked); i++) {
    const char *name = gst_structure_nth_field_name (asked, i);
    guint outputs = fk_group_find_members (path->chain, gst_structure_get_value (asked, name));
    if (outputs)
      set_group (groups, name, outputs, path, input, &first);
  }
  gst_structure_set (fields, FK_GROUPS_FIELD, GST_TYPE_STRUCTURE, groups, NULL);
}

#else

void fk_path_announce_attached (
    const FkCapsPath *path, const FkShape *input, const GstCaps *input_caps, GstCaps *caps)
{
}

#endif
