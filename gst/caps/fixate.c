/* Picks the format, size, pixel aspect ratio and colour tags that lose least.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps/fixate.h"

#include <math.h>
#include <string.h>

#include "caps/parse.h"
#include "meta/format.h"

/* Any loss outweighs all waste. */
enum {
  COST_OTHER_FORMAT = 1,
  COST_WASTE = 1,
  COST_OTHER_MODEL = 16,
  COST_FINE_BIT = 48,       /* This is for each bit beyond the eighth. */
  COST_DYNAMIC_RANGE = 256, /* HDR becomes SDR, or the reverse. */
  COST_CHROMA_HALVED = 512,
  COST_COARSE_BIT = 1024,
  COST_ALPHA = 8192,
  COST_COLOUR = 32768,
};

static guint cost_of_step (gint had, gint has, gint cost_of_loss)
{
  return has < had ? (had - has) * cost_of_loss : (has - had) * COST_WASTE;
}

static const GstVideoFormatInfo *get_format_info (const FkFormat *format)
{
  return gst_video_format_get_info (fk_format_to_gst (format));
}

gboolean fk_is_subsampled (const FkFormat *format)
{
  const GstVideoFormatInfo *info = get_format_info (format);
  return info->w_sub[1] > 0 || info->h_sub[1] > 0;
}

guint fk_offer_rate_format (const FkOffer *offer, const FkFormat *format)
{
  const FkResult *result = &offer->natural;
  const FkFormat *best = result->shape.format;
  if (format == best)
    return 0;

  gint had_bits = (gint) fk_format_get_depth (best), bits = (gint) fk_format_get_depth (format);
  guint cost = COST_OTHER_FORMAT;
  cost += cost_of_step (MIN (had_bits, 8), MIN (bits, 8), COST_COARSE_BIT);
  cost += cost_of_step (MAX (had_bits, 8), MAX (bits, 8), COST_FINE_BIT);
  cost += cost_of_step (!!result->has_alpha, !!fk_format_has_alpha (format), COST_ALPHA);
  if (fk_format_get_model (format) != fk_format_get_model (best))
    cost += COST_OTHER_MODEL;
  if (result->is_gray)
    return cost;
  if (fk_format_get_model (format) == FK_MODEL_GRAY)
    return cost + COST_COLOUR;

  const GstVideoFormatInfo *had = get_format_info (best), *has = get_format_info (format);
  return cost + cost_of_step (-(gint) had->w_sub[1], -(gint) has->w_sub[1], COST_CHROMA_HALVED) +
      cost_of_step (-(gint) had->h_sub[1], -(gint) has->h_sub[1], COST_CHROMA_HALVED);
}

const char *fk_structure_get_choice (const GstStructure *fields, const char *name, guint index)
{
  const GValue *value = gst_structure_get_value (fields, name);
  if (value && GST_VALUE_HOLDS_LIST (value))
    value =
        index < gst_value_list_get_size (value) ? gst_value_list_get_value (value, index) : NULL;
  else if (index > 0)
    value = NULL;
  return value && G_VALUE_HOLDS_STRING (value) ? g_value_get_string (value) : NULL;
}

/* Returns: a structure with only the field @name of @fields, to try values on */
static GstStructure *isolate (const GstStructure *fields, const char *name)
{
  GstStructure *trial = gst_structure_new_empty ("trial");
  gst_structure_set_value (trial, name, gst_structure_get_value (fields, name));
  return trial;
}

static guint nearest_side (const GstStructure *fields, const char *name, double target)
{
  g_autoptr (GstStructure) trial = isolate (fields, name);
  gint side = (gint) CLAMP (round (target), 1, FK_MAX_SIDE);
  gst_structure_fixate_field_nearest_int (trial, name, side);
  gst_structure_fixate (trial);
  gst_structure_get_int (trial, name, &side);
  return side;
}

/* Moves the pixel aspect ratio of @shape to the nearest that @fields allow. */
static void move_to_nearest_par (const GstStructure *fields, FkShape *shape)
{
  const char *name = "pixel-aspect-ratio";
  gint n = (gint) CLAMP (shape->par_n, 1, G_MAXINT), d = (gint) CLAMP (shape->par_d, 1, G_MAXINT);
  if (gst_structure_has_field (fields, name)) {
    g_autoptr (GstStructure) trial = isolate (fields, name);
    gst_structure_fixate_field_nearest_fraction (trial, name, n, d);
    gst_structure_get_fraction (trial, name, &n, &d);
  }
  shape->par_n = n;
  shape->par_d = d;
}

/* As videoscale does, takes the nearest sides if the pixels may be stretched to make up for them.
 * Returns: whether they may */
static gboolean choose_size_by_par (
    const FkShape *natural, const GstStructure *fields, FkShape *constraint)
{
  constraint->width = nearest_side (fields, "width", natural->width);
  constraint->height = nearest_side (fields, "height", natural->height);
  gint n, d;
  if (MAX (constraint->width, constraint->height) > FK_MAX_SIDE ||
      !gst_util_fraction_multiply ((gint) (natural->width * constraint->height),
          (gint) (natural->height * constraint->width), (gint) MAX (natural->par_n, 1),
          (gint) MAX (natural->par_d, 1), &n, &d))
    return FALSE;
  FkShape pixel = { .par_n = n, .par_d = d };
  move_to_nearest_par (fields, &pixel);
  return (guint64) pixel.par_n * d == (guint64) pixel.par_d * n;
}

/* Returns: the multiple of @step that is nearest to @exact, unless the side can stay @natural */
static double round_side (double exact, guint step, guint natural)
{
  return round (exact) == natural ? natural : step * MAX (round (exact / step), 1);
}

/* Keeps the height or else the width as near to the natural one as allowed, and takes the other
 * side from the displayed shape. In subsampled video that one is even, also in each field. */
static void choose_size_by_aspect (
    const FkShape *natural, const GstStructure *fields, FkShape *constraint)
{
  FkShape pixel = *natural;
  move_to_nearest_par (fields, &pixel);
  double aspect = (double) natural->width / natural->height * MAX (natural->par_n, 1) /
      MAX (natural->par_d, 1) * pixel.par_d / MAX (pixel.par_n, 1);

  guint step_x = fk_is_subsampled (constraint->format) ? 2 : 1;
  guint step_y = step_x > 1 && natural->interlaced ? 4 : step_x;
  guint kept_height = nearest_side (fields, "height", natural->height);
  guint its_width =
      nearest_side (fields, "width", round_side (kept_height * aspect, step_x, natural->width));
  guint kept_width = nearest_side (fields, "width", natural->width);
  guint its_height =
      nearest_side (fields, "height", round_side (kept_width / aspect, step_y, natural->height));

  gboolean height_fits = fabs (its_width - kept_height * aspect) <= 0.5 * step_x;
  gboolean keeps_height = height_fits ||
      fabs (log (its_width / aspect / kept_height)) <=
          fabs (log (kept_width / aspect / its_height));
  constraint->width = keeps_height ? its_width : kept_width;
  constraint->height = keeps_height ? kept_height : its_height;
}

static gboolean is_hdr (GstVideoTransferFunction transfer)
{
  return fk_shape_is_hdr (&(FkShape){ .colorimetry.transfer = (FkTransfer) transfer });
}

static void fixate_colorimetry (const FkColorimetry *natural, GstStructure *fields)
{
  GstVideoColorimetry own = { (GstVideoColorRange) natural->range,
    (GstVideoColorMatrix) natural->matrix, (GstVideoTransferFunction) natural->transfer,
    (GstVideoColorPrimaries) natural->primaries };
  g_autofree char *best = gst_video_colorimetry_to_string (&own);

  /* All four tags are converted, but another transfer or gamut loses most. */
  gint best_score = -1;
  const char *name;
  for (guint i = 0; (name = fk_structure_get_choice (fields, "colorimetry", i)); i++) {
    GstVideoColorimetry other = { 0 };
    gst_video_colorimetry_from_string (&other, name);
    gint score = 16 * (is_hdr (other.transfer) == is_hdr (own.transfer)) +
        8 * gst_video_transfer_function_is_equivalent (other.transfer, 8, own.transfer, 8) +
        4 * (other.primaries == own.primaries) + 2 * (other.matrix == own.matrix) +
        (other.range == own.range);
    if (score > best_score) {
      best_score = score;
      g_free (best);
      best = g_strdup (name);
    }
  }
  if (best)
    gst_structure_set (fields, "colorimetry", G_TYPE_STRING, best, NULL);
}

guint fk_offer_meet_colorimetry (FkOffer *offer, const GstStructure *fields)
{
  if (!fk_structure_get_choice (fields, "colorimetry", 0))
    return 0;

  g_autoptr (GstStructure) trial = isolate (fields, "colorimetry");
  GstVideoColorimetry nearest = { 0 };
  fixate_colorimetry (&offer->natural.shape.colorimetry, trial);
  gst_video_colorimetry_from_string (&nearest, gst_structure_get_string (trial, "colorimetry"));
  if (is_hdr (nearest.transfer) == fk_shape_is_hdr (&offer->natural.shape))
    return 0;

  const FkShape constraint = { .colorimetry.transfer =
                                   (FkTransfer) nearest.transfer ?: FK_TRANSFER_SRGB };
  fk_path_query (offer->path, offer->input, &constraint, &offer->natural, NULL);
  return COST_DYNAMIC_RANGE;
}

static void fixate_chroma_site (FkChromaSite natural, GstStructure *fields)
{
  g_autofree char *own = gst_video_chroma_site_to_string ((GstVideoChromaSite) natural);
  if (gst_structure_has_field (fields, "chroma-site"))
    gst_structure_fixate_field_string (fields, "chroma-site", own ?: "");
  else if (own)
    gst_structure_set (fields, "chroma-site", G_TYPE_STRING, own, NULL);
}

/* Returns: whether the path prefers other colours, those of @shape, than the chain would give */
static gboolean prefers_other_colours (
    const FkOffer *offer, const FkShape *constraint, const FkShape *shape)
{
  FkCapsPath plain = *offer->path;
  FkResult usual;
  plain.preferred = NULL;
  return offer->path->preferred && fk_path_query (&plain, offer->input, constraint, &usual, NULL) &&
      memcmp (&usual.shape.colorimetry, &shape->colorimetry, sizeof shape->colorimetry) != 0;
}

gboolean fk_offer_fixate_video (const FkOffer *offer, const FkFormat *format,
    const FkMemoryKind *kind, GstStructure *fields, GError **error)
{
  FkShape constraint = { .format = format };
  const FkShape *natural = &offer->natural.shape;
  const FkTraits *traits = fk_chain_get_traits (offer->path->chain, offer->path->output);
  if (traits->keeps_aspect || !choose_size_by_par (natural, fields, &constraint))
    choose_size_by_aspect (natural, fields, &constraint);
  FkResult result;
  if (!fk_path_query (offer->path, offer->input, &constraint, &result, error))
    return FALSE;

  FkShape shape = result.shape;
  move_to_nearest_par (fields, &shape);
  gst_structure_set (fields, "format", G_TYPE_STRING, fk_format_get_name (format), "width",
      G_TYPE_INT, shape.width, "height", G_TYPE_INT, shape.height, "pixel-aspect-ratio",
      GST_TYPE_FRACTION, shape.par_n, shape.par_d, NULL);
  /* GStreamer discards all the tags of gray video that has the RGB matrix. */
  if (fk_format_get_model (format) == FK_MODEL_GRAY)
    shape.colorimetry.matrix = FK_MATRIX_BT601;
  /* A frame that could pass untouched keeps even the tags that are unknown. */
  if (traits->is_identity && format == offer->input->format &&
      !prefers_other_colours (offer, &constraint, &result.shape))
    shape.colorimetry = offer->input->colorimetry;
  if (kind->surfaces)
    kind->surfaces->limit_colours (&shape);
  fixate_colorimetry (&shape.colorimetry, fields);
  if (fk_format_get_model (format) == FK_MODEL_YUV)
    fixate_chroma_site (shape.chroma_site, fields);
  return TRUE;
}

static gboolean differ_only_in_size (const FkShape *asked, const FkShape *natural)
{
  if (natural->layout == FK_LAYOUT_PATCHES)
    return asked->items == natural->items && asked->patch_values == natural->patch_values;
  return asked->items == natural->items && asked->channels == natural->channels &&
      asked->frames == natural->frames;
}

static gboolean check_dimensions (const FkOffer *offer, const char *dimensions, GError **error)
{
  const FkShape *natural = &offer->natural.shape;
  FkShape asked = { .layout = natural->layout };
  if (!fk_dimensions_parse (dimensions, &asked) || !differ_only_in_size (&asked, natural)) {
    g_autofree char *own = fk_dimensions_print (natural);
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the chain writes a tensor of dimensions %s, but downstream asks for %s; "
        "write:chw gives W:H:C:N, write:hwc gives C:W:H:N, write:cthw gives W:H:T:C:N and "
        "write:patches gives values:patches:N",
        own, dimensions);
    return FALSE;
  }
  FkShape constraint = { .layout = asked.layout, .width = asked.width, .height = asked.height };
  constraint.type = natural->type;
  constraint.patches = asked.patches;
  return fk_path_query (offer->path, offer->input, &constraint, &(FkResult){ 0 }, error);
}

gboolean fk_offer_fixate_tensor (const FkOffer *offer, GstStructure *fields, GError **error)
{
  g_autofree char *dimensions = NULL;
  g_autoptr (GError) refusal = NULL;
  if (!gst_structure_has_field (fields, "dimensions"))
    dimensions = fk_dimensions_print (&offer->natural.shape);

  /* Caps compare as text, so the peer's own spelling is kept. */
  const char *asked;
  for (guint i = 0; !dimensions && (asked = fk_structure_get_choice (fields, "dimensions", i));
       i++) {
    if (check_dimensions (offer, asked, refusal ? NULL : &refusal))
      dimensions = g_strdup (asked);
  }

  if (dimensions) {
    gst_structure_set (fields, "dimensions", G_TYPE_STRING, dimensions, NULL);
    /* Without this, the dimensions would read as those of a picture whose last was left out. */
    if (offer->natural.shape.layout == FK_LAYOUT_PATCHES)
      gst_structure_set (fields, "rank", G_TYPE_INT, 3, NULL);
  } else if (refusal) {
    g_propagate_error (error, g_steal_pointer (&refusal));
  } else {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "downstream's dimensions are not a string; write them as (string)W:H:C:N");
  }
  return dimensions != NULL;
}
