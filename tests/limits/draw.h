/* Draws chains that repeat one op, with arguments that make it costly.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>

typedef struct {
  char *start, *middle, *end; /* These are the arguments of repeat(). */
  const char *input;
  guint most_times; /* More would be past the limits on a chain's text. */
} Drawn;

/* Returns: a chain with @op that is accepted if its middle comes twice */
Drawn *draw_chain (const FkOpDescription *op, guint32 seed);
void drawn_free (Drawn *drawn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Drawn, drawn_free)

/* Returns: whether a query of shapes takes the chain with its middle so many @times */
gboolean drawn_is_accepted (const Drawn *drawn, guint times);
