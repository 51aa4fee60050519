/* Ranks what downstream takes, and fixates the best of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/choose.h"

#include "caps/attached.h"
#include "caps/fixate.h"
#include "caps/parse.h"
#include "caps/refusal.h"
#include "memory/registry.h"
#include "meta/fields.h"

typedef struct {
  guint structure;
  const FkFormat *format; /* It is NULL for a tensor. */
  guint64 cost;
} Candidate;

static const FkTraits *get_traits (const FkOffer *offer)
{
  return fk_chain_get_traits (offer->path->chain, offer->path->output);
}

static gboolean is_batch_of_video (const FkOffer *offer)
{
  return offer->path->items > 1 && offer->natural.shape.layout == FK_LAYOUT_VIDEO;
}

static void set_size (GstCaps *caps, const FkShape *shape, gboolean with_par)
{
  gst_caps_set_simple (
      caps, "width", G_TYPE_INT, shape->width, "height", G_TYPE_INT, shape->height, NULL);
  if (with_par) {
    gst_caps_set_simple (caps, "pixel-aspect-ratio", GST_TYPE_FRACTION, MAX (shape->par_n, 1),
        MAX (shape->par_d, 1), NULL);
  }
}

/* A side that the chain derives is even only in subsampled video, so the size can depend on the
 * format. Returns: the result in the kind of format that the natural one is not, if that can be
 * written, and else the natural result */
static FkShape find_other_shape (const FkOffer *offer)
{
  static const char *const names[2][2] = { { "I420", "I420_10LE" }, { "Y444", "Y444_10LE" } };
  const FkShape *natural = &offer->natural.shape;
  FkSizing sizing = get_traits (offer)->sizing;
  /* In a mix, a pad's chain may derive the size. */
  if (!natural->format || sizing == FK_SIZING_FREE ||
      (sizing == FK_SIZING_SAME && !offer->path->inputs))
    return *natural;

  gboolean is_deep = fk_format_get_depth (natural->format) > 8;
  const FkShape constraint = { .format = fk_format_find (
                                   names[fk_is_subsampled (natural->format)][is_deep]) };
  FkResult other;
  return fk_path_query (offer->path, offer->input, &constraint, &other, NULL) ? other.shape
                                                                              : *natural;
}

/* The input's light levels hold only under its own transfer, or under one that `read` has stated in
 * place of a wrong one. */
static gboolean keeps_light_levels (const FkShape *input, const FkShape *output)
{
  return input->colorimetry.transfer == output->colorimetry.transfer ||
      (fk_shape_is_hdr (output) && !fk_shape_is_hdr (input));
}

/* Returns: the caps that @input_caps, of fields, would have if each field were a frame */
static GstCaps *take_fields_as_frames (const GstCaps *input_caps)
{
  GstCaps *caps = gst_caps_copy (input_caps);
  gint n, d;
  gst_caps_set_features_simple (caps, NULL);
  gst_caps_set_simple (caps, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
  if (fk_caps_get_buffer_rate (input_caps, &n, &d))
    fk_caps_set_buffer_rate (caps, n, d);
  return caps;
}

static gboolean has_fields_feature (const GstCapsFeatures *features)
{
  return gst_caps_features_contains (features, GST_CAPS_FEATURE_FORMAT_INTERLACED);
}

static gboolean matches_fields_feature (GstCapsFeatures *own, GstStructure *fields, gpointer other)
{
  return has_fields_feature (own) == has_fields_feature (other);
}

/* Only those who name surfaces get them, since a filesink would find no pixels in their buffers. */
static gboolean holds_pixels (GstCapsFeatures *features, GstStructure *fields, gpointer unused)
{
  return !gst_caps_features_contains (features, FK_NVMM_FEATURE);
}

/* Returns: the caps of the output that follow from @input_caps alone */
static GstCaps *cross_input (const FkOffer *offer, GstCaps *input_caps)
{
  g_autoptr (GstCaps) source = offer->input->one_field && !offer->natural.shape.one_field
      ? take_fields_as_frames (input_caps)
      : gst_caps_ref (input_caps);
  GstCaps *caps = fk_path_cross (offer->path, GST_PAD_SRC, source);
  for (guint i = gst_caps_get_size (caps); is_batch_of_video (offer) && i-- > 0;) {
    if (!fk_caps_get_memory_kind (caps, i)->surfaces)
      gst_caps_remove_structure (caps, i);
  }
  gst_caps_filter_and_map_in_place (
      caps, matches_fields_feature, gst_caps_get_features (source, 0));
  return caps;
}

/* Returns: all that the chain can write for this input */
static GstCaps *new_offered_caps (const FkOffer *offer, const FkShape *other, GstCaps *input_caps)
{
  const FkShape *natural = &offer->natural.shape;
  GstCaps *caps = cross_input (offer, input_caps);
  if (natural->layout != FK_LAYOUT_VIDEO) {
    gst_caps_set_simple (caps, "types", G_TYPE_STRING, fk_type_get_name (natural->type), NULL);
    return caps;
  }
  FkSizing sizing = get_traits (offer)->sizing;
  if (sizing != FK_SIZING_FREE)
    set_size (caps, natural, sizing == FK_SIZING_SAME && offer->input->layout == FK_LAYOUT_VIDEO);
  if (!natural->interlaced)
    gst_caps_set_simple (caps, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    GstStructure *fields = gst_caps_get_structure (caps, i);
    fk_fields_correct_caps (fields, offer->input, &offer->natural);
    if (!keeps_light_levels (offer->input, natural) && offer->natural.changes_colours)
      gst_structure_remove_fields (fields, FK_CAPS_HDR_FIELDS, NULL);
  }
  if (other->width != natural->width || other->height != natural->height) {
    GstCaps *resized = gst_caps_copy (caps);
    set_size (resized, other, FALSE);
    gst_caps_append (caps, resized);
  }
  return caps;
}

/* A frame on the GPU stays there, except that a tensor does so only on request. One in system
 * memory moves to the kind that downstream lists first, unless it could pass untouched. */
static const FkMemoryKind *prefer_kind (const FkOffer *offer, GstCaps *input_caps, GstCaps *taken)
{
  const FkMemoryKind *own = fk_caps_get_memory_kind (input_caps, 0);
  if (own->feature) {
    gboolean is_video = offer->natural.shape.layout == FK_LAYOUT_VIDEO;
    if (!is_video || !fk_caps_name_feature (taken, own->feature))
      own = fk_memory_choose_mappable (offer->path->kinds, own);
    return is_video || fk_caps_name_feature (taken, own->feature) ? own : &fk_system_memory;
  }
  if (gst_caps_get_size (taken) == 0 ||
      (get_traits (offer)->is_identity && gst_caps_can_intersect (input_caps, taken)))
    return own;
  return fk_caps_get_memory_kind (taken, 0);
}

static gboolean allows_size (const GstStructure *fields, const FkShape *shape)
{
  g_autoptr (GstCaps) sized = gst_caps_new_empty_simple (gst_structure_get_name (fields));
  set_size (sized, shape, TRUE);
  return gst_structure_can_intersect (fields, gst_caps_get_structure (sized, 0));
}

static gint compare_candidates (gconstpointer a, gconstpointer b)
{
  guint64 first = ((const Candidate *) a)->cost, second = ((const Candidate *) b)->cost;
  return (first > second) - (first < second);
}

/* Orders by the kind of memory, then the size, then the format, then by whether the size is that
 * format's own. Ties keep downstream's order. */
static GArray *rank_candidates (
    const FkOffer *offer, const FkShape *other, GstCaps *allowed, const FkMemoryKind *kind)
{
  GArray *candidates = g_array_new (FALSE, FALSE, sizeof (Candidate));
  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    const GstStructure *fields = gst_caps_get_structure (allowed, i);
    guint64 cost = (guint64) (fk_caps_get_memory_kind (allowed, i) != kind) << 33;
    if (offer->natural.shape.layout != FK_LAYOUT_VIDEO) {
      g_array_append_vals (candidates, &(Candidate){ i, NULL, cost }, 1);
      continue;
    }
    gboolean allows_natural = allows_size (fields, &offer->natural.shape);
    gboolean allows_other = allows_size (fields, other);
    cost |= (guint64) !(allows_natural || allows_other) << 32;
    FkOffer narrowed = *offer;
    cost += fk_offer_meet_colorimetry (&narrowed, fields);
    const char *name;
    for (guint j = 0; (name = fk_structure_get_choice (fields, "format", j)); j++) {
      const FkFormat *format = fk_format_find (name);
      gboolean is_like_other = fk_is_subsampled (format) == fk_is_subsampled (other->format);
      Candidate candidate = { i, format,
        2 * (cost + fk_offer_rate_format (&narrowed, format)) +
            !(is_like_other ? allows_other : allows_natural) };
      g_array_append_val (candidates, candidate);
    }
  }
  g_array_sort (candidates, compare_candidates);
  return candidates;
}

static gboolean mentions (const GstCaps *caps, const char *name)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (gst_structure_has_field (gst_caps_get_structure (caps, i), name))
      return TRUE;
  }
  return FALSE;
}

static gboolean has_text (const GValue *value, const char *text)
{
  g_autofree char *own =
      G_VALUE_HOLDS_STRING (value) ? g_value_dup_string (value) : gst_value_serialize (value);
  return g_strcmp0 (own, text) == 0;
}

/* Leaves out defaults that neither side spoke of, so that plain caps come out as they went in. */
static void drop_defaults (GstStructure *fields, const GstCaps *input_caps, const GstCaps *taken)
{
  static const char *const defaults[][2] = {
    { "interlace-mode", "progressive" },
    { "pixel-aspect-ratio", "1/1" },
    { "colorimetry", GST_VIDEO_COLORIMETRY_SRGB },
    /* These two are gray video without tags, and with those of sRGB. */
    { "colorimetry", "1:4:0:0" },
    { "colorimetry", "1:4:7:1" },
  };
  for (guint i = 0; i < G_N_ELEMENTS (defaults); i++) {
    const char *name = defaults[i][0];
    const GValue *value = gst_structure_get_value (fields, name);
    if (value && has_text (value, defaults[i][1]) && !mentions (input_caps, name) &&
        !mentions (taken, name))
      gst_structure_remove_field (fields, name);
  }
}

/* Leaves out the HDR fields that came with the input and do not describe the output. */
static void drop_light_levels (GstCaps *caps, const FkShape *input, const GstCaps *taken)
{
  static const char *const names[] = { FK_CAPS_HDR_FIELDS };
  FkMedia output;
  if (!fk_shape_is_hdr (input) || !fk_media_from_caps (&output, caps, FK_LAYOUT_VIDEO, NULL) ||
      keeps_light_levels (input, &output.shape))
    return;
  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    if (!mentions (taken, names[i]))
      gst_structure_remove_field (gst_caps_get_structure (caps, 0), names[i]);
  }
}

static GstCaps *fixate (const FkOffer *offer, const GstCaps *input_caps, GstCaps *allowed,
    const Candidate *candidate, GError **error)
{
  g_autoptr (GstCaps) caps = gst_caps_copy_nth (allowed, candidate->structure);
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  const FkMemoryKind *kind = fk_caps_get_memory_kind (caps, 0);
  if (kind->surfaces) {
    kind->surfaces->fixate_caps (fields, gst_caps_get_structure (input_caps, 0),
        MAX (offer->path->items, 1), offer->path->gpu_index);
  }
  if (candidate->format ? !fk_offer_fixate_video (offer, candidate->format, kind, fields, error)
                        : !fk_offer_fixate_tensor (offer, fields, error))
    return NULL;
  return gst_caps_fixate (g_steal_pointer (&caps));
}

static gboolean holds_surfaces (GstCapsFeatures *features, GstStructure *fields, gpointer unused)
{
  return !holds_pixels (features, fields, NULL);
}

/* Returns: what the peer of @pad takes of @offered. Surfaces get a query of their own, since
 * nvvideoconvert answers only for the memory that a filter names first. */
static GstCaps *ask_peer (GstPad *pad, GstCaps *offered)
{
  GstCaps *answer = gst_pad_peer_query_caps (pad, offered);
  if (!fk_caps_name_feature (offered, FK_NVMM_FEATURE))
    return answer;
  g_autoptr (GstCaps) surfaces = gst_caps_copy (offered);
  gst_caps_filter_and_map_in_place (surfaces, holds_surfaces, NULL);
  return gst_caps_merge (answer, gst_pad_peer_query_caps (pad, surfaces));
}

GstCaps *fk_path_choose_caps (
    const FkCapsPath *path, GstPad *pad, GstCaps *input_caps, const FkShape *input, GError **error)
{
  FkOffer offer = { .path = path, .input = input };
  if (!fk_path_query (path, input, NULL, &offer.natural, error))
    return NULL;
  const FkShape other = find_other_shape (&offer);

  /* The filtered answer is the exact one, but only the other shows what the peer itself prefers. */
  g_autoptr (GstCaps) offered = new_offered_caps (&offer, &other, input_caps);
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (pad, NULL);
  if (!is_batch_of_video (&offer) && !fk_caps_name_feature (taken, FK_NVMM_FEATURE))
    gst_caps_filter_and_map_in_place (offered, holds_pixels, NULL);
  g_autoptr (GstCaps) answer = ask_peer (pad, offered);
  g_autoptr (GstCaps) fitting = gst_caps_intersect_full (answer, offered, GST_CAPS_INTERSECT_FIRST);
  g_autoptr (GstCaps) allowed = gst_caps_intersect_full (taken, fitting, GST_CAPS_INTERSECT_FIRST);
  if (gst_caps_is_empty (allowed))
    gst_caps_replace (&allowed, fitting);

  g_autoptr (GArray) candidates =
      rank_candidates (&offer, &other, allowed, prefer_kind (&offer, input_caps, taken));
  g_autoptr (GError) refusal = NULL;
  for (guint i = 0; i < candidates->len; i++) {
    g_autoptr (GstCaps) caps = fixate (&offer, input_caps, allowed,
        &g_array_index (candidates, Candidate, i), refusal ? NULL : &refusal);
    if (!caps)
      continue;
    drop_defaults (gst_caps_get_structure (caps, 0), input_caps, taken);
    drop_light_levels (caps, input, taken);
    fk_path_announce_attached (path, input, input_caps, caps);
    if (gst_pad_peer_query_accept_caps (pad, caps))
      return g_steal_pointer (&caps);
    if (!refusal) {
      g_autofree char *quoted = fk_caps_quote (caps);
      refusal = g_error_new (FK_ERROR, FK_ERROR_SHAPE,
          "downstream refuses %s; add a caps filter that says what it takes", quoted);
    }
  }

  if (refusal)
    g_propagate_error (error, g_steal_pointer (&refusal));
  else
    fk_caps_explain_clash (path, &offer.natural.shape, offered, taken, error);
  return NULL;
}
