/* Holds shapes against the limits, the chain and the caller's constraints.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>

/* Returns: whether every field is equal */
gboolean fk_shape_is_same (const FkShape *a, const FkShape *b);

/* @role is "input" or "output". */
gboolean fk_shape_check_limits (const FkShape *shape, const char *role, GError **error);

/* @layout is the one that the chain reads. */
gboolean fk_shape_check_input (const FkShape *shape, FkLayout layout, GError **error);

gboolean fk_shape_meets_size_constraint (const FkShape *shape, const FkShape *constraint);

/* Gives @shape the pixel aspect ratio of @constraint unless it @keeps_par. */
gboolean fk_shape_meet_constraint (
    FkShape *shape, const FkShape *constraint, gboolean keeps_par, GError **error);
