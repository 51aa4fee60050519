/* Holds shapes against the limits, the chain and the caller's wishes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>

/* @role is "input" or "output". */
gboolean fk_shape_check_limits (const FkShape *shape, const char *role, GError **error);

/* @layout is the one that the chain reads. */
gboolean fk_shape_check_input (const FkShape *shape, FkLayout layout, GError **error);

gboolean fk_shape_has_wished_size (const FkShape *shape, const FkShape *wish);

/* Gives @shape the pixel aspect ratio of @wish unless it @keeps_par. */
gboolean fk_shape_meet_wish (
    FkShape *shape, const FkShape *wish, gboolean keeps_par, GError **error);
