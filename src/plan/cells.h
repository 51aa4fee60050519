/* How much of a pass one thread or one lane computes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

/* Returns: the most instructions that a fast body may have */
guint fk_graph_get_longest_body (const FkGraph *graph);
/* Returns: the same for the cell that @pass has now, which may be less */
guint fk_pass_get_longest_body (const FkPass *pass, const FkSink *sink, gboolean may_be_fused);

/* Returns: whether the cell of @pass could be made smaller */
gboolean fk_pass_halve_cell (FkPass *pass, const FkSink *sink);

/* Returns: whether the fast body of @pass would be better with a smaller cell */
gboolean fk_pass_has_oversized_cell (const FkPass *pass, const FkSink *sink, gboolean may_be_fused);

/* Sets the cell of @pass, whose edge body is built. */
void fk_pass_choose_cell (FkPass *pass, const FkSink *sink, const FkSchedule *schedule);

/* Sets the shape of a GPU's thread blocks, once the cells are known. @leaves_rows is FkWork's. */
void fk_pass_choose_threads (FkPass *pass, gboolean leaves_rows, const FkSchedule *schedule);
