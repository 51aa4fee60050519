/* Buffer pools for any kind of memory, on both sides of an allocation query.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/kind.h"

/* Completes @request from @answer, which downstream gave to an allocation query. The stream of
 * @request is a reference, and may be replaced.
 * Returns: (nullable): an active pool, which is downstream's if that one suits */
GstBufferPool *fk_pool_start (FkPoolRequest *request, GstQuery *answer);

/* Answers the allocation query @query with the pool that kernels read fastest, unless downstream
 * has given one. @n_held says how many of its buffers the element may keep at a time. */
void fk_pool_propose (const FkPoolRequest *request, guint n_held, GstQuery *query);
