/* The first op of a mix that blends a layer into a canvas. No chain's text can name it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Returns: a call that lays the second input over the first, with its alpha times the number in the
 * text @alpha. The result is to be written in the first input's format. */
FkCall *fk_over_new_call (const char *alpha);
