/* The search for a GPU's schedule: a hill climb over decisions, by the estimate of their time.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * The rules that propose each decision see one stage, and not what reads it. They suit single ops,
 * and often miss by a factor of two where several meet. */
#pragma once

#include "plan/draft.h"

/* Takes @applied, which the result may replace. Only a plan for a GPU is searched, and only if its
 * schedule forces nothing and the gain could be worth the time.
 * Returns: the fastest draft that was found */
FkDraft fk_draft_search (FkApplied *applied);
