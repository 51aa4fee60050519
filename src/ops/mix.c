/* Checks the names and the shapes of a mix's inputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/mix.h"

#include <string.h>

#include "stage/channels.h"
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

static gboolean check_node (const FkNode *node, const guint *numbers, guint count, GError **error)
{
  guint number, i = 0;
  char letter;

  if (node->kind == FK_NODE_WORD && fk_mix_parse_name (node->text, &number, &letter)) {
    while (i < count && numbers[i] != number)
      i++;
    if (i == count) {
      fk_refuse (error,
          "\"%s\" names an input that is not there; only the first op of an fkmix with the pad "
          "sink_%u has it",
          node->text, number);
      return FALSE;
    }
  }
  for (i = 0; i < node->n_children; i++)
    if (!check_node (node->children[i], numbers, count, error))
      return FALSE;
  return TRUE;
}

gboolean fk_mix_check_names (const FkCall *call, const guint *numbers, guint count, GError **error)
{
  const GPtrArray *nodes = fk_call_get (call, "expression")->leaves;

  for (guint i = 0; i < nodes->len; i++)
    if (!check_node (nodes->pdata[i], numbers, count, error))
      return FALSE;
  return TRUE;
}

static gboolean check_fit (const FkContext *context, guint index, gint32 items, GError **error)
{
  const FkPicture *first = &context->mixed[0]->picture, *other = &context->mixed[index]->picture;
  guint number = context->mixed_numbers[index];

  if (other->layers > 1) {
    fk_refuse (error,
        "sink_%u has %d channels, and a pixel has at most 4; give its pad the chain \"argmax\", or "
        "\"read:chw\" if that is its layout",
        number, other->layers);
  } else if (other->size[0] != first->size[0] || other->size[1] != first->size[1]) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "sink_%u is %dx%d, but sink_%u is %dx%d; give one of them a chain such as resize:%dx%d",
        context->mixed_numbers[0], first->size[0], first->size[1], number, other->size[0],
        other->size[1], first->size[0], first->size[1]);
  } else if (other->items != 1 && other->items != items) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "sink_%u is a batch of %d, and another input one of %d; give all the same count, or 1",
        number, other->items, items);
  } else {
    return TRUE;
  }
  return FALSE;
}

FkStage *fk_mix_prepare (FkContext *context, FkStage **inputs, guint *channels, GError **error)
{
  gint32 items = 1;
  guint slots = 0;

  for (guint i = 0; i < context->n_mixed; i++)
    items = MAX (items, context->mixed[i]->picture.items / context->mixed[i]->picture.layers);
  for (guint i = 0; i < context->n_mixed; i++) {
    if (!check_fit (context, i, items, error))
      return NULL;
    inputs[i] = fk_stage_to_channels (context->mixed[i]);
    slots += inputs[i]->work.slots;
  }

  /* An input that is kept in memory takes a single slot. */
  for (guint i = 0; slots > FK_MAX_READ_SLOTS && i < context->n_mixed; i++) {
    slots -= inputs[i]->work.slots - 1;
    inputs[i] = inputs[i]->work.slots > 1 ? fk_stage_keep (inputs[i]) : inputs[i];
  }
  /* Another input's alpha does not make the first one's a channel. */
  *channels = inputs[0]->picture.channels;
  for (guint i = 1; inputs[0]->picture.channels < 3 && i < context->n_mixed; i++)
    *channels = MAX (*channels, inputs[i]->picture.channels);
  return inputs[0];
}
