/* Answers the queries that all three elements answer alike.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/runner.h"

/* Returns: whether the chain blends the overlays that come to @pad, or is not yet known */
gboolean fk_runner_takes_overlays (FkRunner *self, GstPad *pad);

/* Answers a query on @pad for the CUDA context, or for caps. Any caps that some chain could read
 * are let in, so that the element can say what is wrong with them. It is safe from any thread.
 * Returns: whether it has answered */
gboolean fk_runner_answer_query (FkRunner *self, GstPad *pad, GstQuery *query);

/* Answers the allocation query @query, which came to @pad. The element itself keeps up to
 * @n_queued of the pad's buffers at a time. Only the streaming thread calls it. */
gboolean fk_runner_propose_allocation (
    FkRunner *self, FkInputPad *pad, guint n_queued, GstQuery *query);

/* The same for frames that pass through while a kernel reads them. Downstream has answered @query
 * already, and only what that lacks is added. */
gboolean fk_runner_amend_allocation (FkRunner *self, FkInputPad *pad, GstQuery *query);

/* Returns: how many buffers of each pad keep-source holds. The caller holds the object lock. */
guint fk_runner_count_kept_sources (const FkRunner *self);

/* Gives upstream the buffers back that the GPU has read. With @drained, the histories of that pad
 * also replace theirs by copies. The streaming thread calls it for serialized queries and events.
 */
void fk_runner_release_buffers (FkRunner *self, const FkInputPad *drained);
