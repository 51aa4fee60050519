/* The part of a kernel file's manifest that tells of its inputs and outputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/manifest-frames.h"

#include <string.h>

#include "chain/message.h"
#include "plan/apply.h"
#include "plan/frames.h"

#define MAX_FRAMES (FK_MAX_INPUTS + FK_MAX_OUTPUTS)

/* What may change the arithmetic, and never where bytes lie. */
static const struct {
  const char *key;
  gsize offset;
  guint most;
} tags[] = {
  { "range", offsetof (FkShape, colorimetry.range), FK_RANGE_LIMITED },
  { "matrix", offsetof (FkShape, colorimetry.matrix), FK_MATRIX_BT2020 },
  { "transfer", offsetof (FkShape, colorimetry.transfer), FK_TRANSFER_BT601 },
  { "primaries", offsetof (FkShape, colorimetry.primaries), FK_PRIMARIES_EBU3213 },
  { "chroma-site", offsetof (FkShape, chroma_site), 2 * FK_CHROMA_SITE_ALT_LINE - 1 },
  { "par-n", offsetof (FkShape, par_n), G_MAXINT },
  { "par-d", offsetof (FkShape, par_d), G_MAXINT },
  { "interlaced", offsetof (FkShape, interlaced), 1 },
  { "bottom-first", offsetof (FkShape, bottom_first), 1 },
  { "peak-nits", offsetof (FkShape, peak_nits), G_MAXINT },
  { "orientation", offsetof (FkShape, orientation), FK_ORIENTATION_FLIP_ROTATE_270 },
};

static guint *find_tag (FkShape *shape, guint tag)
{
  return G_STRUCT_MEMBER_P (shape, tags[tag].offset);
}

void fk_manifest_print_frames (GString *out, const FkPlan *plan)
{
  for (guint i = 0; i < fk_plan_count_frames (plan); i++) {
    g_autofree char *group = fk_plan_name_frame (plan, i);
    g_autofree char *frame = fk_plan_describe_frame (plan, i);
    FkShape shape = fk_plan_get_shape (plan, i);

    g_string_append_printf (out, "[%s]\nframe=%s\n", group, frame);
    for (guint t = 0; t < G_N_ELEMENTS (tags); t++) {
      if (*find_tag (&shape, t) != 0)
        g_string_append_printf (out, "%s=%u\n", tags[t].key, *find_tag (&shape, t));
    }
  }
}

static gboolean check_count (GKeyFile *keys, const char *side, guint count, GError **error)
{
  guint theirs = 0;
  for (;; theirs++) {
    g_autofree char *group = g_strdup_printf ("%s %u", side, theirs);
    if (!g_key_file_has_group (keys, group))
      break;
  }
  return theirs == count ||
      fk_fail (error, FK_ERROR_SHAPE,
          "it was made for %u %s%s, but the chain has %u; emit it from this chain", theirs, side,
          theirs == 1 ? "" : "s", count);
}

static gboolean check_format (GKeyFile *keys, const FkPlan *plan, guint index, GError **error)
{
  g_autofree char *group = fk_plan_name_frame (plan, index);
  g_autofree char *ours = fk_plan_describe_frame (plan, index);
  g_autofree char *theirs = g_key_file_get_string (keys, group, "frame", NULL);

  if (g_strcmp0 (theirs, ours) == 0)
    return TRUE;
  return fk_fail (error, FK_ERROR_SHAPE,
      "it was made for another format or size: its %s is %.100s, but here that is %s; give it the "
      "frames that it was made for, or emit it for these",
      group, theirs ?: "not named", ours);
}

/* Gives @shape the file's tags. Returns: whether that changed it */
static gboolean read_tags (GKeyFile *keys, const FkPlan *plan, guint index, FkShape *shape)
{
  g_autofree char *group = fk_plan_name_frame (plan, index);
  gboolean is_changed = FALSE;

  for (guint t = 0; t < G_N_ELEMENTS (tags); t++) {
    guint theirs = MIN (g_key_file_get_uint64 (keys, group, tags[t].key, NULL), tags[t].most);
    is_changed |= *find_tag (shape, t) != theirs;
    *find_tag (shape, t) = theirs;
  }
  return is_changed;
}

/* Returns: a constraint with the format and size of frame @index, as far as the file names them */
static FkShape read_frame (GKeyFile *keys, const FkPlan *plan, guint index)
{
  g_autofree char *group = fk_plan_name_frame (plan, index);
  g_autofree char *frame = g_key_file_get_string (keys, group, "frame", NULL);
  g_auto (GStrv) words = g_strsplit (frame ?: "", " ", 4);
  FkLayout layout = fk_plan_get_shape (plan, index).layout;
  guint size_word = layout == FK_LAYOUT_VIDEO ? 1 : 2;
  FkShape size = { 0 };

  if (layout == FK_LAYOUT_PATCHES || g_strv_length (words) <= size_word ||
      !fk_shape_parse (words[size_word], &size, NULL))
    return (FkShape){ 0 };
  return (FkShape){ .width = size.width,
    .height = size.height,
    .format = layout == FK_LAYOUT_VIDEO ? fk_format_find (words[0]) : NULL };
}

/* Fills the open tags of @constraint where the file's @own are not the chain's @usual ones. */
static void fill_tags (FkShape *constraint, const FkShape *own, const FkShape *usual)
{
  FkColorimetry *stated = &constraint->colorimetry;

  if (memcmp (&own->colorimetry, &usual->colorimetry, sizeof *stated) != 0) {
    stated->range = stated->range ?: own->colorimetry.range;
    stated->matrix = stated->matrix ?: own->colorimetry.matrix;
    stated->transfer = stated->transfer ?: own->colorimetry.transfer;
    stated->primaries = stated->primaries ?: own->colorimetry.primaries;
  }
  if (own->chroma_site != usual->chroma_site)
    constraint->chroma_site = constraint->chroma_site ?: own->chroma_site;
  if (!constraint->par_n && (own->par_n != usual->par_n || own->par_d != usual->par_d)) {
    constraint->par_n = own->par_n;
    constraint->par_d = own->par_d;
  }
}

/* Tags that the chain gives by itself for the file's inputs stay open. They follow the inputs, so
 * that a file which only moves pixels serves video of any colours.
 * Returns: whether the chain can give the file's formats and sizes */
static gboolean fill_constraints (GKeyFile *keys, const FkPlan *plan, FkShape *constraints)
{
  FkShape shapes[MAX_FRAMES], *outputs = &shapes[plan->n_inputs];
  FkResult usual[FK_MAX_OUTPUTS];

  for (guint i = 0; i < plan->n_inputs; i++) {
    shapes[i] = fk_plan_get_shape (plan, i);
    read_tags (keys, plan, i, &shapes[i]);
  }
  for (guint i = 0; i < plan->n_outputs; i++)
    outputs[i] = read_frame (keys, plan, plan->n_inputs + i);
  if (!fk_chain_query (plan->chain, shapes, plan->n_inputs, outputs, usual, plan->n_outputs, NULL))
    return FALSE;

  for (guint i = 0; i < plan->n_outputs; i++) {
    FkShape *constraint = &constraints[i], *own = &outputs[i];
    constraint->format = constraint->format ?: own->format;
    constraint->width = constraint->width ?: own->width;
    constraint->height = constraint->height ?: own->height;
    read_tags (keys, plan, plan->n_inputs + i, own);
    if (own->format)
      fill_tags (constraint, own, &usual[i].shape);
  }
  return TRUE;
}

FkPlan *fk_manifest_plan_own_frames (const char *text, const FkPlan *plan)
{
  g_autoptr (GKeyFile) keys = g_key_file_new ();
  const FkShape *inputs = plan->applied->inputs;
  FkShape constraints[FK_MAX_OUTPUTS];
  FkResult results[FK_MAX_OUTPUTS];

  memcpy (constraints, plan->applied->constraints, plan->n_outputs * sizeof *constraints);
  if (!g_key_file_load_from_data (keys, text, strlen (text), G_KEY_FILE_NONE, NULL) ||
      !fill_constraints (keys, plan, constraints) ||
      !fk_chain_query (
          plan->chain, inputs, plan->n_inputs, constraints, results, plan->n_outputs, NULL))
    return NULL;
  for (guint i = 0; i < plan->n_outputs; i++) {
    g_autofree char *own = fk_shape_print (&results[i].shape);
    g_autofree char *planned = fk_shape_print (&fk_plan_get_result (plan, i)->shape);
    if (!g_str_equal (own, planned)) {
      return fk_plan_new_fixed (
          plan->chain, inputs, plan->n_inputs, constraints, plan->n_outputs, plan->schedule, NULL);
    }
  }
  return NULL;
}

static gboolean refuse_tags (const FkPlan *plan, const FkShape *shapes, GError **error)
{
  g_autoptr (GString) ours = g_string_new (NULL);
  g_autoptr (GString) theirs = g_string_new (NULL);

  for (guint i = 0; i < fk_plan_count_frames (plan); i++) {
    const FkShape shape = fk_plan_get_shape (plan, i);
    const char *option = i < plan->n_inputs ? "--in" : "--out";
    g_autofree char *our_text = fk_shape_print (&shape), *their_text = fk_shape_print (&shapes[i]);
    g_string_append_printf (ours, " %s %s", option, our_text);
    g_string_append_printf (theirs, " %s %s", option, their_text);
  }
  return fk_fail (error, FK_ERROR_SHAPE,
      "it would give wrong pixels, since it was made for frames with other tags, by%s; give it "
      "such frames, or emit it with%s",
      theirs->str, ours->str);
}

static char *hash_plan (const FkPlan *plan)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  for (guint i = 0; i < plan->passes->len; i++)
    fk_pass_hash (plan->passes->pdata[i], checksum);
  for (guint i = 0; i < plan->buffers->len; i++) {
    GBytes *content = fk_plan_get_buffer (plan, i)->content;
    if (content && g_bytes_get_size (content) > 0) {
      g_checksum_update (
          checksum, g_bytes_get_data (content, NULL), (gssize) g_bytes_get_size (content));
    }
  }
  return g_strdup (g_checksum_get_string (checksum));
}

/* Tags matter where the chain would be other code with the file's. Both plans are made now, so the
 * planner that made the file plays no part. */
static gboolean check_tags (GKeyFile *keys, const FkPlan *plan, GError **error)
{
  gboolean are_other = FALSE;
  FkShape shapes[MAX_FRAMES];

  for (guint i = 0; i < fk_plan_count_frames (plan); i++) {
    shapes[i] = fk_plan_get_shape (plan, i);
    are_other |= read_tags (keys, plan, i, &shapes[i]);
  }
  if (!are_other)
    return TRUE;

  g_autoptr (FkPlan) other = fk_plan_new (plan->chain, shapes, plan->n_inputs,
      &shapes[plan->n_inputs], plan->n_outputs, plan->schedule, NULL);
  g_autofree char *ours = hash_plan (plan);
  g_autofree char *theirs = other ? hash_plan (other) : NULL;
  return g_strcmp0 (ours, theirs) == 0 || refuse_tags (plan, shapes, error);
}

gboolean fk_manifest_check_frames (GKeyFile *keys, const FkPlan *plan, GError **error)
{
  if (!check_count (keys, "input", plan->n_inputs, error) ||
      !check_count (keys, "output", plan->n_outputs, error))
    return FALSE;
  for (guint i = 0; i < fk_plan_count_frames (plan); i++) {
    if (!check_format (keys, plan, i, error))
      return FALSE;
  }
  return check_tags (keys, plan, error);
}
