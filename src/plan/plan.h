/* A plan: the passes that compute a chain, over numbered buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>

#include "ir/pass.h"
#include "ir/schedule.h"

typedef enum {
  FK_BUFFER_INPUT,
  FK_BUFFER_OUTPUT,
  FK_BUFFER_SCRATCH, /* Written by one pass and read by later ones, within a run. */
  FK_BUFFER_TABLE,   /* Only read. */
} FkBufferRole;

typedef struct {
  FkBufferRole role;
  guint n_planes;
  FkPlaneSize planes[FK_MAX_PLANES];
  /* An input or output that is accessed once, in wide runs: a GPU does that as fast across the
   * bus as it would copy it. */
  gboolean is_streamed;
  GBytes *content; /* A table's, which is one row. */
} FkBuffer;

typedef struct {
  GArray *buffers;   /* FkBuffer: the inputs in order, then the outputs, then the rest. */
  GPtrArray *passes; /* FkPass, in the order that they run. */
  GArray *results;   /* FkResult, one for each output. */
  GStrv warnings;
} FkPlan;

/* Takes the arguments of fk_chain_query(), and fails as it does. */
FkPlan *fk_plan_new (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *wishes, guint n_outputs, const FkSchedule *schedule, GError **error);
void fk_plan_free (FkPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkPlan, fk_plan_free)
