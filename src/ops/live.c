/* Lays out live values in a launch's words, and fills those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/live.h"

#include "ir/eval.h"

gboolean fk_node_find_lives (const FkNode *node, GHashTable *names)
{
  gboolean is_live = node->kind == FK_NODE_LIVE;

  if (is_live && names)
    g_hash_table_add (names, node->text);
  for (guint i = 0; i < node->n_children; i++)
    is_live |= fk_node_find_lives (node->children[i], names);
  return is_live;
}

static const FkLive *find (const GArray *lives, const char *name, guint width)
{
  for (guint i = 0; i < lives->len; i++) {
    const FkLive *live = &g_array_index (lives, FkLive, i);
    if (live->width == width && g_str_equal (live->name, name))
      return live;
  }
  return NULL;
}

guint fk_lives_count_words (const GArray *lives)
{
  if (lives->len == 0)
    return FK_FIRST_LIVE_WORD;
  const FkLive *last = &g_array_index (lives, FkLive, lives->len - 1);
  return last->first_word + last->width;
}

/* Past the limit the chain is refused, so no more need be noted. */
void fk_context_bind (FkContext *context, const FkNode *node, guint width)
{
  guint used = fk_lives_count_words (context->controls.lives);

  if (node->kind == FK_NODE_LIVE && used <= FK_MAX_VALUES &&
      !find (context->controls.lives, node->text, width)) {
    const FkLive live = { node->text, width, used };
    g_array_append_val (context->controls.lives, live);
  }
  for (guint i = 0; i < node->n_children; i++)
    fk_context_bind (context, node->children[i], width);
}

guint fk_lives_find_word (const GArray *lives, const char *name, guint width, guint c)
{
  return find (lives, name, width)->first_word + MIN (c, width - 1);
}

gboolean fk_params_require (const FkParams *params, const char *name, GError **error)
{
  double numbers[4];

  if (fk_params_get (params, name, numbers) > 0)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "the live value \"@%s\" is not set; give it a number, as in params=\"%s=1\"", name, name);
}

gboolean fk_lives_fill (
    const GArray *lives, const FkParams *params, guint32 words[FK_MAX_VALUES], GError **error)
{
  for (guint i = 0; i < lives->len; i++) {
    const FkLive *live = &g_array_index (lives, FkLive, i);
    double numbers[4];
    guint count = fk_params_get (params, live->name, numbers);

    if (count == 0)
      return fk_params_require (params, live->name, error);
    if (count != 1 && live->width == 1) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "\"@%s\" has %u numbers where the chain needs one; give 1", live->name, count);
    }
    if (count != 1 && count != live->width) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "\"@%s\" has %u numbers for %u channels; give 1 for all, or %u", live->name, count,
          live->width, live->width);
    }
    for (guint c = 0; c < live->width; c++) {
      float number = (float) numbers[count == 1 ? 0 : c];
      if (!isfinite (number)) {
        return fk_fail (error, FK_ERROR_ARGUMENT,
            "\"@%s\" is not a finite float; give a number of at most 3e38", live->name);
      }
      words[live->first_word + c] = fk_as_bits (number);
    }
  }
  return TRUE;
}
