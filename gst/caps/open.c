/* Builds open caps for templates and queries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/open.h"

#include <string.h>

#include "caps/groups.h"
#include "caps/overlays.h"
#include "caps/parse.h"
#include "memory/registry.h"
#include "meta/format.h"

static gboolean suits_traits (const FkFormat *format, const FkTraits *traits)
{
  if (!traits)
    return TRUE;
  if (traits->format)
    return format == traits->format;
  return traits->depth == 0 || (traits->depth > 8) == (fk_format_get_depth (format) > 8);
}

static void append (GstCaps *caps, GstStructure *fields, const FkMemoryKind *kind)
{
  gst_structure_set (fields, "framerate", GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT, 1, NULL);
  gst_caps_append_structure_full (
      caps, fields, kind->feature ? gst_caps_features_new (kind->feature, NULL) : NULL);
}

static void append_video (
    GstCaps *caps, const char *type, const FkTraits *traits, const FkMemoryKind *kind)
{
  gboolean is_bayer = g_str_equal (type, FK_CAPS_BAYER);
  g_auto (GValue) list = G_VALUE_INIT;
  g_value_init (&list, GST_TYPE_LIST);
  const FkFormat *format;
  for (guint i = 0; (format = fk_format_get (i)); i++) {
    const char *name = fk_format_get_name (format);
    gboolean is_known = is_bayer ? fk_format_get_model (format) == FK_MODEL_BAYER
                                 : fk_format_to_gst (format) != GST_VIDEO_FORMAT_UNKNOWN;
    if (!is_known || !suits_traits (format, traits) ||
        (kind->has_format && !kind->has_format (name)))
      continue;
    GValue value = G_VALUE_INIT;
    g_value_set_static_string (g_value_init (&value, G_TYPE_STRING), name);
    gst_value_list_append_and_take_value (&list, &value);
  }
  guint n_formats = gst_value_list_get_size (&list);
  if (n_formats == 0)
    return;

  GstStructure *fields = gst_structure_new_empty (type);
  gst_structure_set_value (
      fields, "format", n_formats > 1 ? &list : gst_value_list_get_value (&list, 0));
  /* Sides beyond the limit are let in, so that they get an error that names it. */
  gst_structure_set (fields, "width", GST_TYPE_INT_RANGE, 1, G_MAXINT, "height", GST_TYPE_INT_RANGE,
      1, G_MAXINT, NULL);
  append (caps, fields, kind);
}

static gboolean has_lone_fields (const GstCaps *caps, guint index)
{
  return gst_caps_features_contains (
      gst_caps_get_features (caps, index), GST_CAPS_FEATURE_FORMAT_INTERLACED);
}

/* Buffers of one field each have a feature of their own, so that no element takes them for frames.
 */
static void append_lone_fields (GstCaps *caps, const FkTraits *traits)
{
  GstCaps *fields = gst_caps_new_empty ();
  append_video (fields, FK_CAPS_VIDEO, traits, &fk_system_memory);
  gst_caps_set_simple (fields, "interlace-mode", G_TYPE_STRING, "alternate", NULL);
  gst_caps_set_features_simple (
      fields, gst_caps_features_new (GST_CAPS_FEATURE_FORMAT_INTERLACED, NULL));
  gst_caps_append (caps, fields);
}

static GstCaps *new_video_caps (
    GstPadDirection direction, const FkTraits *traits, FkMemoryKinds kinds)
{
  GstCaps *caps = gst_caps_new_empty ();
  for (guint i = 0; kinds[i]; i++)
    append_video (caps, FK_CAPS_VIDEO, traits, kinds[i]);
  if (direction == GST_PAD_SINK)
    append_video (caps, FK_CAPS_BAYER, NULL, &fk_system_memory);
  if (!traits || !traits->deinterlaces)
    append_lone_fields (caps, traits);
  return caps;
}

GstCaps *fk_caps_new_tensors (FkMemoryKinds kinds)
{
  GstCaps *caps = gst_caps_new_empty ();
  for (guint i = 0; kinds[i]; i++) {
    if (kinds[i]->surfaces)
      continue;
    GstStructure *fields = gst_structure_new (
        FK_CAPS_TENSORS, "format", G_TYPE_STRING, "static", "num_tensors", G_TYPE_INT, 1, NULL);
    append (caps, fields, kinds[i]);
  }
  return caps;
}

GstCaps *fk_caps_new_template (GstPadDirection direction, FkMemoryKinds kinds)
{
  GstCaps *caps = new_video_caps (direction, NULL, kinds);
  gst_caps_append (caps, fk_caps_new_tensors (kinds));
  return caps;
}

void fk_element_class_add_template (
    GstElementClass *klass, const char *name, GstCaps *caps, GType pad_type)
{
  GstPadDirection direction = g_str_has_prefix (name, "src") ? GST_PAD_SRC : GST_PAD_SINK;
  GstPadPresence presence = strchr (name, '%') ? GST_PAD_REQUEST : GST_PAD_ALWAYS;
  g_autoptr (GstCaps) owned = caps ?: fk_caps_new_template (direction, fk_memory_get_kinds (NULL));
  if (direction == GST_PAD_SINK)
    gst_caps_take (&owned, fk_caps_offer_overlays (owned));
  GST_MINI_OBJECT_FLAG_SET (owned, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype (name, direction, presence, owned, pad_type));
}

gboolean fk_path_query (const FkCapsPath *path, const FkShape *input, const FkShape *constraint,
    FkResult *result, GError **error)
{
  FkShape constraints[FK_MAX_OUTPUTS] = { 0 };
  FkResult results[FK_MAX_OUTPUTS];
  for (guint i = 0; path->chosen && i < path->output; i++)
    constraints[i] = path->chosen[i];
  const FkShape *preferred = path->preferred ? &path->preferred[path->output] : NULL;
  if (preferred &&
      (!constraint ||
          (constraint->format == preferred->format && constraint->width == preferred->width &&
              constraint->height == preferred->height)))
    constraint = preferred;
  if (constraint)
    constraints[path->output] = *constraint;
  if (!fk_chain_query (path->chain, path->inputs ?: input, MAX (path->n_inputs, 1), constraints,
          results, fk_chain_count_outputs (path->chain), error))
    return FALSE;
  *result = results[path->output];
  if (result->shape.layout != FK_LAYOUT_VIDEO)
    result->shape.items = path->items ?: result->shape.items;
  return TRUE;
}

static FkLayout get_layout (const FkCapsPath *path, GstPadDirection direction)
{
  if (direction == GST_PAD_SINK && path->inputs)
    return path->inputs[0].layout;
  return direction == GST_PAD_SINK ? fk_chain_get_input_layout (path->chain, 0)
                                   : fk_chain_get_traits (path->chain, path->output)->layout;
}

static GstPadDirection opposite (GstPadDirection direction)
{
  return direction == GST_PAD_SINK ? GST_PAD_SRC : GST_PAD_SINK;
}

/* Returns: all that the pad of @direction can carry on @path */
static GstCaps *get_caps (const FkCapsPath *path, GstPadDirection direction)
{
  if (get_layout (path, direction) != FK_LAYOUT_VIDEO)
    return fk_caps_new_tensors (path->kinds);
  const FkTraits *traits = fk_chain_get_traits (path->chain, path->output);
  return new_video_caps (direction, direction == GST_PAD_SRC ? traits : NULL, path->kinds);
}

/* This says how much may differ between the two pads. Each step includes those before it. */
typedef enum {
  LEEWAY_NOTHING, /* Only what the chain always changes differs. */
  LEEWAY_SIZE,    /* A lone `resize` changes the size, but only if it must. */
  LEEWAY_FORMAT,  /* Every chain can change the format and the colour tags. */
  LEEWAY_ALL,     /* Some ops change more, which shows once the input is known. */
} Leeway;

/* Returns: the fields of @fields that hold on the pad of @direction too, under a neutral name */
static GstStructure *carry_fields (
    const FkCapsPath *path, GstPadDirection direction, const GstStructure *fields, Leeway leeway)
{
  const FkTraits *traits = fk_chain_get_traits (path->chain, path->output);
  gboolean may_pass = traits->is_identity;
  for (guint i = 1; i < fk_chain_count_outputs (path->chain); i++)
    may_pass &= fk_chain_get_traits (path->chain, i)->is_attached;
  gboolean keeps_size = traits->sizing == FK_SIZING_SAME || (may_pass && leeway < LEEWAY_SIZE);
  gboolean to_video = get_layout (path, direction) == FK_LAYOUT_VIDEO;
  FkShape from = { .layout = get_layout (path, opposite (direction)) };

  if (to_video && from.layout == FK_LAYOUT_VIDEO) {
    GstStructure *carried = gst_structure_copy (fields);
    gst_structure_set_name (carried, "carried");
    if (path->output == 0)
      fk_groups_remove_own (path->chain, carried);
    fk_nvmm_memory.surfaces->strip_caps (carried);
    if (leeway >= LEEWAY_FORMAT)
      gst_structure_remove_fields (carried, "format", "colorimetry", "chroma-site", NULL);
    if (leeway >= LEEWAY_ALL || traits->deinterlaces)
      gst_structure_remove_fields (carried, "interlace-mode", "field-order", NULL);
    if (leeway >= LEEWAY_ALL)
      gst_structure_remove_fields (carried, FK_CAPS_HDR_FIELDS, NULL);
    if (!keeps_size)
      gst_structure_remove_fields (carried, "width", "height", "pixel-aspect-ratio", NULL);
    return carried;
  }

  GstStructure *carried = gst_structure_new_empty ("carried");
  if (gst_structure_has_field (fields, "framerate"))
    gst_structure_set_value (carried, "framerate", gst_structure_get_value (fields, "framerate"));
  const char *dimensions = gst_structure_get_string (fields, "dimensions");
  if (to_video && keeps_size && dimensions && fk_dimensions_parse (dimensions, &from) &&
      from.width) {
    gst_structure_set (
        carried, "width", G_TYPE_INT, from.width, "height", G_TYPE_INT, from.height, NULL);
  }
  return carried;
}

/* Applies the rate of `history` to a fixed frame rate. A range of rates is left open. */
static void scale_rate (const FkCapsPath *path, GstPadDirection direction, GstStructure *fields)
{
  guint frames = fk_chain_get_traits (path->chain, path->output)->frames_per_result;
  if (frames <= 1)
    return;
  gint n, d, factor = (gint) MIN (frames, G_MAXINT);
  gboolean is_sink = direction == GST_PAD_SINK;
  if (gst_structure_get_fraction (fields, "framerate", &n, &d) &&
      gst_util_fraction_multiply (n, d, is_sink ? factor : 1, is_sink ? 1 : factor, &n, &d))
    gst_structure_set (fields, "framerate", GST_TYPE_FRACTION, n, d, NULL);
  else
    gst_structure_remove_field (fields, "framerate");
}

static GstCaps *cross (
    const FkCapsPath *path, GstPadDirection direction, GstCaps *caps, Leeway leeway)
{
  g_autoptr (GstCaps) from = get_caps (path, opposite (direction));
  g_autoptr (GstCaps) to = get_caps (path, direction);
  g_autoptr (GstCaps) plain =
      direction == GST_PAD_SRC ? fk_caps_drop_overlays (caps) : gst_caps_ref (caps);
  g_autoptr (GstCaps) usable = gst_caps_intersect_full (plain, from, GST_CAPS_INTERSECT_FIRST);

  /* Most structures differ only in what is not carried, so merging first keeps the result short. */
  g_autoptr (GstCaps) carried = gst_caps_new_empty ();
  for (guint i = 0; i < gst_caps_get_size (usable); i++) {
    GstStructure *fields =
        carry_fields (path, direction, gst_caps_get_structure (usable, i), leeway);
    scale_rate (path, direction, fields);
    carried = gst_caps_merge_structure (carried, fields);
  }

  /* Caps that name no interlace-mode are those of frames. */
  gboolean may_be_fields = direction == GST_PAD_SINK &&
      (leeway >= LEEWAY_ALL || fk_chain_get_traits (path->chain, path->output)->deinterlaces);
  GstCaps *result = gst_caps_new_empty ();
  for (guint i = 0; i < gst_caps_get_size (carried); i++) {
    for (guint j = 0; j < gst_caps_get_size (to); j++) {
      const GstStructure *kind = gst_caps_get_structure (to, j);
      GstStructure *fields = gst_caps_get_structure (carried, i);
      if (has_lone_fields (to, j) && !may_be_fields &&
          !gst_structure_has_field (fields, "interlace-mode"))
        continue;
      gst_structure_set_name (fields, gst_structure_get_name (kind));
      GstStructure *both = gst_structure_intersect (fields, kind);
      if (both) {
        gst_caps_append_structure_full (
            result, both, gst_caps_features_copy (gst_caps_get_features (to, j)));
      }
    }
  }
  return result;
}

GstCaps *fk_path_cross (const FkCapsPath *path, GstPadDirection direction, GstCaps *caps)
{
  return cross (path, direction, caps, LEEWAY_FORMAT);
}

GstCaps *fk_path_query_caps (
    const FkCapsPath *path, GstPad *pad, GstPad *other_pad, GstCaps *filter)
{
  GstPadDirection direction = GST_PAD_DIRECTION (pad);
  g_autoptr (GstCaps) peer_filter =
      filter ? cross (path, opposite (direction), filter, LEEWAY_ALL) : NULL;
  g_autoptr (GstCaps) peer_caps = gst_pad_peer_query_caps (other_pad, peer_filter);

  GstCaps *fitting = cross (path, direction, peer_caps, LEEWAY_NOTHING);
  for (Leeway leeway = LEEWAY_SIZE; leeway < LEEWAY_ALL; leeway++)
    fitting = gst_caps_merge (fitting, cross (path, direction, peer_caps, leeway));
  g_autoptr (GstCaps) possible = cross (path, direction, peer_caps, LEEWAY_ALL);
  if (!filter) {
    fitting = gst_caps_merge (fitting, g_steal_pointer (&possible));
    return gst_caps_merge (fitting, get_caps (path, direction));
  }

  g_autoptr (GstCaps) result = gst_caps_intersect_full (filter, fitting, GST_CAPS_INTERSECT_FIRST);
  gst_caps_unref (fitting);
  if (gst_caps_is_empty (result))
    gst_caps_take (&result, gst_caps_intersect_full (filter, possible, GST_CAPS_INTERSECT_FIRST));
  if (!gst_caps_is_empty (result))
    return g_steal_pointer (&result);
  g_autoptr (GstCaps) anything = fk_caps_new_template (direction, path->kinds);
  return gst_caps_intersect_full (filter, anything, GST_CAPS_INTERSECT_FIRST);
}
