/* Decisions: single choices of schedule, each of which a rule proposes and a search may overrule.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * A chain is applied and lowered anew for each set of decisions that is tried. So a decision is
 * known by the stage that it is about, in terms that no other decision changes. */
#pragma once

#include "stage/stage.h"

typedef enum {
  FK_DECISION_KEEP,       /* Whether a stage is kept, and not computed again for each reader. */
  FK_DECISION_INTERLEAVE, /* Whether the channels of a kept pixel lie side by side. */
  FK_DECISION_UNPACK,     /* Whether kept integers are stored as floats. */
  /* The others change only the pass that asks. */
  FK_DECISION_CELL_HEIGHT, /* These two count the blocks of a pass's cell. */
  FK_DECISION_CELL_WIDTH,
  FK_DECISION_MARGINS,   /* Whether a fast body leaves out the columns that need clamps. */
  FK_DECISION_THREADS_X, /* The width of a thread block that has no tile. */
  FK_N_DECISION_KINDS,
} FkDecisionKind;

typedef struct {
  FkDecisionKind kind;
  guint op;        /* The stage was made for the op of this number. */
  guint32 subject; /* This tells the op's stages apart, and their parts. */
  guint value;
  gboolean overrules; /* Otherwise the value is what the rule proposed when it was last asked. */
  gboolean is_asked;  /* Each question sets this, and the next. */
  guint pass;         /* So many passes had been made before the one that asked. */
} FkDecision;

typedef struct FkDecisions {
  GArray *all;      /* FkDecision, in the order that they first came up. */
  guint n_passes;   /* The planner counts here the passes that it has made. */
  double n_lowered; /* It adds up here the instructions that it lowers. */
} FkDecisions;

FkDecisions *fk_decisions_new (void);
FkDecisions *fk_decisions_copy (const FkDecisions *decisions);
void fk_decisions_free (FkDecisions *decisions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkDecisions, fk_decisions_free)

static inline FkDecision *fk_decisions_get (const FkDecisions *decisions, guint index)
{
  return &g_array_index (decisions->all, FkDecision, index);
}

/* Asks the schedule of @stage about the @part of it, which may be any number.
 * Returns: @by_rule, unless a decision overrules that */
guint fk_stage_decide (const FkStage *stage, FkDecisionKind kind, guint part, guint by_rule);

/* Returns: whether fk_stage_decide() would overrule its last argument */
gboolean fk_stage_is_overruled (const FkStage *stage, FkDecisionKind kind, guint part);
