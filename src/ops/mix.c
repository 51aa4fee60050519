/* Checks the names and the shapes of a mix's inputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/mix.h"

#include <string.h>

#include "ops/geometry.h"
#include "ops/restore.h"
#include "stage/channels.h"
#include "stage/light.h"
#include "stage/scratch.h"

gboolean fk_mix_parse_name (const char *word, guint *number, char *letter)
{
  if (!g_str_has_prefix (word, "in") || !g_ascii_isdigit (word[2]))
    return FALSE;

  char *rest;
  guint64 digits = g_ascii_strtoull (word + 2, &rest, 10);
  *number = (guint) MIN (digits, G_MAXUINT);
  *letter = *rest ? rest[1] : '\0';
  return !*rest || (*rest == '.' && rest[1] && strchr ("rgba", rest[1]) && !rest[2]);
}

/* Returns: (nullable): a word in @node for an input, its @number, that is not among @numbers */
static const char *find_absent (
    const FkNode *node, const guint *numbers, guint count, guint *number)
{
  const char *absent = NULL;
  char letter;

  if (node->kind == FK_NODE_WORD && fk_mix_parse_name (node->text, number, &letter)) {
    for (guint i = 0; i < count; i++)
      if (numbers[i] == *number)
        return NULL;
    return node->text;
  }
  for (guint i = 0; !absent && i < node->n_children; i++)
    absent = find_absent (node->children[i], numbers, count, number);
  return absent;
}

gboolean fk_mix_check_names (
    const FkCall *call, const guint *numbers, guint count, const char *prefix, GError **error)
{
  const GPtrArray *nodes = fk_call_get (call, "expression")->leaves;
  const char *absent = NULL;
  guint number = 0;

  for (guint i = 0; !absent && i < nodes->len; i++)
    absent = find_absent (nodes->pdata[i], numbers, count, &number);
  if (!absent)
    return TRUE;
  if (prefix) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "\"%s\" names an input that is not there; add %s%u, or use another", absent, prefix,
        number);
  }
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"%s\" names an input that is not there; only the first op of a mix has several, so use "
      "fkmix, or give fkc an --in for each",
      absent);
}

static gboolean differ_in_size (const FkPicture *one, const FkPicture *other)
{
  return one->size[0] != other->size[0] || one->size[1] != other->size[1];
}

/* @other is what has become of input number @index. */
static gboolean check_fit (
    const FkContext *context, guint index, const FkPicture *other, gint32 items, GError **error)
{
  const FkPicture *first = &context->mix.stages[0]->picture;
  const char *prefix = context->mix.prefix;
  guint number = context->mix.numbers[index];

  if (other->layers > 1) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "%s%u has %d channels, and a pixel has at most 4; give it the chain \"argmax\", or "
        "\"read:chw\" if that is its layout",
        prefix, number, other->layers);
  }
  if (differ_in_size (first, other)) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "%s%u is %dx%d, but %s%u is %dx%d; give one of them a chain such as resize:%dx%d, or let a "
        "model's result keep its FkGeometryMeta",
        prefix, context->mix.numbers[0], first->size[0], first->size[1], prefix, number,
        other->size[0], other->size[1], first->size[0], first->size[1]);
  }
  if (other->items != 1 && other->items != items) {
    return fk_fail (error, FK_ERROR_SHAPE,
        "%s%u is a batch of %d, and another input one of %d; give all the same count, or 1", prefix,
        number, other->items, items);
  }
  return TRUE;
}

FkStage *fk_mix_prepare (FkContext *context, FkStage **inputs, guint *channels, GError **error)
{
  gint32 items = 1;
  guint slots = 0;

  for (guint i = 0; i < context->mix.count; i++)
    items =
        MAX (items, context->mix.stages[i]->picture.items / context->mix.stages[i]->picture.layers);
  for (guint i = 0; i < context->mix.count; i++) {
    inputs[i] = context->mix.stages[i];
    if (context->mix.first[i].has_geometry &&
        differ_in_size (&inputs[0]->picture, &inputs[i]->picture))
      inputs[i] = fk_restore_input (context, i, inputs[i], inputs[0]);
    if (!check_fit (context, i, &inputs[i]->picture, items, error))
      return NULL;
    if (!inputs[0]->picture.interlaced)
      inputs[i] = fk_geometry_drop_fields (context, inputs[i]);
    inputs[i] = fk_stage_to_channels (inputs[i]);
    slots += inputs[i]->work.slots;
  }

  /* An input that is kept in memory takes a single slot. */
  for (guint i = 0; slots > FK_MAX_READ_SLOTS && i < context->mix.count; i++) {
    slots -= inputs[i]->work.slots - 1;
    inputs[i] = inputs[i]->work.slots > 1 ? fk_stage_keep (inputs[i]) : inputs[i];
  }
  /* A mask was not converted, so the result has the colours of the first input that is none. */
  for (guint i = 1; fk_picture_is_mask (&inputs[0]->picture) && i < context->mix.count; i++) {
    FkColorimetry tags = fk_picture_get_tags (&inputs[i]->picture);
    if (!fk_picture_is_mask (&inputs[i]->picture) && !fk_colorimetry_is_ordinary (tags))
      inputs[0] = fk_stage_retag (inputs[0], tags);
  }
  for (guint i = 1; !inputs[0]->picture.interlaced && i < context->mix.count; i++) {
    if (inputs[i]->picture.fields.are_lost && !inputs[0]->picture.fields.are_lost) {
      inputs[0] = fk_stage_relabel (inputs[0]);
      inputs[0]->picture.fields.are_lost = TRUE;
    }
  }
  /* Another input's alpha does not make the first one's a channel. */
  *channels = inputs[0]->picture.channels;
  for (guint i = 1; inputs[0]->picture.channels < 3 && i < context->mix.count; i++)
    *channels = MAX (*channels, inputs[i]->picture.channels);
  return inputs[0];
}
