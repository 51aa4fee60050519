/* The rules that choose the cell which one lane of a CPU computes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

/* @width and @height count pixels, and start as the smallest cell in which the chain's pattern
 * repeats. @edge is the body for one block. */
void fk_grow_cell_for_cpu (const FkSink *sink, const FkIr *edge, guint *width, guint *height);

/* Returns: whether all loads of @pass, once it is rerolled, are of neighbouring samples. If not,
 * each tap of a filter in it takes shuffles, and none is narrow. */
gboolean fk_pass_loads_rows_as_they_lie (const FkPass *pass);
