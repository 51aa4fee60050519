/* Finds decisions by what they are about.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/decisions.h"

FkDecisions *fk_decisions_new (void)
{
  FkDecisions *decisions = g_new0 (FkDecisions, 1);

  decisions->all = g_array_new (FALSE, FALSE, sizeof (FkDecision));
  return decisions;
}

FkDecisions *fk_decisions_copy (const FkDecisions *decisions)
{
  FkDecisions *copy = fk_decisions_new ();

  g_array_append_vals (copy->all, decisions->all->data, decisions->all->len);
  return copy;
}

void fk_decisions_free (FkDecisions *decisions)
{
  g_array_unref (decisions->all);
  g_free (decisions);
}

/* Stages that are alike in all of this share their decisions. */
static guint32 describe (const FkPicture *picture, guint part)
{
  const guint32 traits[] = { (guint32) picture->size[FK_AXIS_X], (guint32) picture->size[FK_AXIS_Y],
    picture->channels, picture->space };
  guint32 subject = part;

  for (guint i = 0; i < G_N_ELEMENTS (traits); i++)
    subject = subject * 65599 + traits[i];
  return subject;
}

/* Returns: (nullable): the decision, which is added if it is new; NULL if the schedule has none */
static FkDecision *find (const FkStage *stage, FkDecisionKind kind, guint part)
{
  const FkDecisions *decisions = stage->graph->schedule.decisions;
  if (!decisions)
    return NULL;

  const FkDecision wanted = { kind, stage->origin.number, describe (&stage->picture, part) };
  for (guint i = 0; i < decisions->all->len; i++) {
    FkDecision *known = fk_decisions_get (decisions, i);
    if (known->kind == kind && known->op == wanted.op && known->subject == wanted.subject)
      return known;
  }
  g_array_append_val (decisions->all, wanted);
  return fk_decisions_get (decisions, decisions->all->len - 1);
}

guint fk_stage_decide (const FkStage *stage, FkDecisionKind kind, guint part, guint by_rule)
{
  FkDecision *decision = find (stage, kind, part);
  if (!decision)
    return by_rule;

  decision->is_asked = TRUE;
  decision->pass = stage->graph->schedule.decisions->n_passes;
  if (!decision->overrules)
    decision->value = by_rule;
  return decision->value;
}

gboolean fk_stage_is_overruled (const FkStage *stage, FkDecisionKind kind, guint part)
{
  const FkDecision *decision = find (stage, kind, part);
  return decision && decision->overrules;
}
