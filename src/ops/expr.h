/* The expr op, for other ops that have a parameter "expression".
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* These two are the op's `check` and `apply`. The first op of a mix has no @source. */
gboolean fk_expr_check (const FkCall *call, FkTraits *traits, GError **error);
FkStage *fk_expr_apply (FkContext *context, const FkCall *call, FkStage *source, GError **error);

/* Notes that an op remembers the last frame, which it does because of @what. */
gboolean fk_traits_add_state (FkTraits *traits, const char *what, GError **error);

/* Returns: (nullable): the stage that keeps the source of the expression's @stage for `last` */
FkStage *fk_expr_get_last (const FkStage *stage);
