/* The live values that a chain uses, and where a launch carries each.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/params.h>

#include "ops/call.h"
#include "stage/words.h"

/* A name has words of its own for each number of channels that it is used with. */
typedef struct {
  const char *name;
  guint width, first_word;
} FkLive;

/* Makes room for the names in @node, which each stand for one number or for @width. */
void fk_context_bind (FkContext *context, const FkNode *node, guint width);

/* Returns: how many words the launch's values take */
guint fk_lives_count_words (const GArray *lives);

/* Returns: the word that holds channel @c of the bound @name */
guint fk_lives_find_word (const GArray *lives, const char *name, guint width, guint c);

/* Fills the words of @lives from @params, unless a name is missing there or does not fit. */
gboolean fk_lives_fill (
    const GArray *lives, const FkParams *params, guint32 words[FK_MAX_VALUES], GError **error);

gboolean fk_params_require (const FkParams *params, const char *name, GError **error);

/* Adds each live name in @node to the set @names, which may be NULL. Returns: whether it has any */
gboolean fk_node_find_lives (const FkNode *node, GHashTable *names);
