/* Describes attached tensors: as NNStreamer does for their own caps, and as GStreamer's inference
 * elements do in those of the frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/attached.h"

#include "caps/parse.h"
#include "meta/attached.h"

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

#define FIELD "tensors"

/* Returns: the output that is the attached tensor @name, which may be NULL, or else 0 */
static guint find_attached (const FkChain *chain, const char *name)
{
  for (guint i = 1; i < fk_chain_count_outputs (chain); i++) {
    if (fk_chain_get_traits (chain, i)->is_attached &&
        g_strcmp0 (fk_chain_get_tap_name (chain, i), name) == 0)
      return i;
  }
  return 0;
}

/* Returns: a bit for each output that @group lists, or 0 unless it lists only attached tensors */
static guint find_members (const FkChain *chain, const GValue *group)
{
  guint outputs = 0;
  for (guint i = 0;
       GST_VALUE_HOLDS_UNIQUE_LIST (group) && i < gst_value_unique_list_get_size (group); i++) {
    const GValue *entry = gst_value_unique_list_get_value (group, i);
    const GstCaps *caps = GST_VALUE_HOLDS_CAPS (entry) ? gst_value_get_caps (entry) : NULL;
    guint output = caps && gst_caps_get_size (caps) > 0
        ? find_attached (
              chain, gst_structure_get_string (gst_caps_get_structure (caps, 0), "tensor-id"))
        : 0;
    if (output == 0)
      return 0;
    outputs |= 1U << output;
  }
  return outputs;
}

static gboolean is_foreign (const GstIdStr *name, GValue *group, gpointer chain)
{
  return find_members (chain, group) == 0;
}

/* Returns: a copy of the groups of @fields, which may be empty */
static GstStructure *copy_groups (const GstStructure *fields)
{
  GstStructure *groups = NULL;
  gst_structure_get (fields, FIELD, GST_TYPE_STRUCTURE, &groups, NULL);
  return groups ?: gst_structure_new_empty ("tensorgroups");
}

static gboolean attaches (const FkCapsPath *path)
{
  gboolean does = FALSE;
  for (guint i = 1; i < fk_chain_count_outputs (path->chain); i++)
    does |= fk_chain_get_traits (path->chain, i)->is_attached;
  return does && path->output == 0;
}

void fk_path_remove_attached (const FkCapsPath *path, GstStructure *fields)
{
  if (!attaches (path))
    return;
  g_autoptr (GstStructure) groups = copy_groups (fields);
  gst_structure_filter_and_map_in_place_id_str (groups, is_foreign, (gpointer) path->chain);
  if (gst_structure_n_fields (groups) > 0)
    gst_structure_set (fields, FIELD, GST_TYPE_STRUCTURE, groups, NULL);
  else
    gst_structure_remove_field (fields, FIELD);
}

static GstCaps *describe (const char *name, const FkShape *shape)
{
  GstCaps *caps =
      gst_caps_new_simple ("tensor/strided", "tensor-id", G_TYPE_STRING, name, "dims-order",
          G_TYPE_STRING, "row-major", "type", G_TYPE_STRING, fk_type_get_name (shape->type), NULL);
  g_autofree char *dimensions = fk_dimensions_print (shape);
  gsize sizes[FK_MAX_ATTACHED_RANK];
  guint rank = fk_attached_get_dims (dimensions, sizes);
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
  if (!attaches (path) || !fk_media_from_caps (&media, caps, FK_LAYOUT_VIDEO, NULL))
    return;
  const FkShape first = fk_media_get_constraint (&media);
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  g_autoptr (GstStructure) asked = copy_groups (fields);
  g_autoptr (GstStructure) groups = copy_groups (gst_caps_get_structure (input_caps, 0));
  for (guint i = 1; i < fk_chain_count_outputs (path->chain); i++) {
    if (fk_chain_get_traits (path->chain, i)->is_attached)
      set_group (groups, fk_chain_get_tap_name (path->chain, i), 1U << i, path, input, &first);
  }
  for (guint i = 0; i < (guint) gst_structure_n_fields (asked); i++) {
    const char *name = gst_structure_nth_field_name (asked, i);
    guint outputs = find_members (path->chain, gst_structure_get_value (asked, name));
    if (outputs)
      set_group (groups, name, outputs, path, input, &first);
  }
  gst_structure_set (fields, FIELD, GST_TYPE_STRUCTURE, groups, NULL);
}

#else

void fk_path_remove_attached (const FkCapsPath *path, GstStructure *fields)
{
}

void fk_path_announce_attached (
    const FkCapsPath *path, const FkShape *input, const GstCaps *input_caps, GstCaps *caps)
{
}

#endif
