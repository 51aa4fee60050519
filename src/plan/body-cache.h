/* Remembers a search's bodies, since most passes are the same from one candidate to the next.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * A body from here has not told the stages what it reads, and has not made its tables. So a draft
 * that has one serves only for estimates. */
#pragma once

#include "ir/pass.h"

typedef struct FkBodyCache FkBodyCache;

typedef struct {
  FkBody body; /* A fast body that gains nothing has no IR. */
  guint first_cell_x, end_cell_x, end_cell_y;
  gboolean could_have_margins, has_margins_by_rule;
} FkCachedBody;

FkBodyCache *fk_body_cache_new (void);
void fk_body_cache_free (FkBodyCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkBodyCache, fk_body_cache_free)

/* Adds a copy of @entry. @key is a hash of all that the body follows from. */
void fk_body_cache_add (FkBodyCache *cache, guint64 key, const FkCachedBody *entry);

/* Returns: whether @key is known. @entry then gets a copy, whose IR the caller owns. */
gboolean fk_body_cache_find (const FkBodyCache *cache, guint64 key, FkCachedBody *entry);
