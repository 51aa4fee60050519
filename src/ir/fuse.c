/* Makes one loop of several that have the same count and need nothing from each other.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "ir/optimise.h"
#include "plan/costs.h"

typedef struct {
  guint level;   /* How many loops in a row must end before the value is known. */
  FkValue loop;  /* The LOOP that the instruction belongs to, as its CARRYs and its END do. */
  FkValue first; /* Of a LOOP: the one that it is joined to, which may be itself. */
  guint n_carries;
} Place;

static gboolean is_inside (const FkIr *ir, const Place *places, FkValue v)
{
  return places[v].loop && ir->code[v].op != FK_OP_CARRY && ir->code[v].op != FK_OP_END;
}

/* Returns: whether any loops can be joined */
static gboolean find_levels (const FkIr *ir, Place *places)
{
  g_autofree FkValue *loops = fk_ir_find_loops (ir);
  guint n_loops = 0, depth = 0;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    Place *place = &places[v];

    depth += (in->op == FK_OP_LOOP) - (in->op == FK_OP_END);
    if (depth > 1)
      return FALSE;
    for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
      const Place *arg = &places[in->args[i]];
      place->level = MAX (place->level, arg->level + (ir->code[in->args[i]].op == FK_OP_END));
    }
    place->loop = in->op == FK_OP_END ? in->args[0] : loops[v];
    n_loops += in->op == FK_OP_LOOP;
    if (in->op == FK_OP_NEXT) {
      places[in->args[0]].loop = place->loop;
      places[place->loop].n_carries++;
    }
    if (place->loop)
      places[place->loop].level = MAX (places[place->loop].level, place->level);
  }
  return n_loops > 1;
}

/* Returns: how many different conditions the MERGEs of @ir have, counted up to two */
static guint count_conditions (const FkIr *ir)
{
  FkValue condition = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (in->op == FK_OP_MERGE && condition && in->args[0] != condition)
      return 2;
    condition = in->op == FK_OP_MERGE ? in->args[0] : condition;
  }
  return condition != 0;
}

/* A loop under a MERGE could no longer be skipped on its own. But loops that read their count from
 * the same place belong to one filter, and under a single condition they are skipped together. */
static gboolean may_join (const FkIr *ir, FkValue loop, guint n_conditions)
{
  return n_conditions == 0 ||
      (n_conditions == 1 && ir->code[ir->code[loop].args[0]].op != FK_OP_CONST);
}

/* Returns: whether any loops are joined */
static gboolean group_loops (const FkIr *ir, Place *places)
{
  guint n_conditions = count_conditions (ir);
  gboolean has_joined = FALSE;
  g_autoptr (GArray) firsts = g_array_new (FALSE, FALSE, sizeof (FkValue));

  for (FkValue v = 1; v < ir->length; v++) {
    Place *loop = &places[v];

    for (guint i = 0; loop->loop == v && !loop->first && i < firsts->len; i++) {
      FkValue first = g_array_index (firsts, FkValue, i);
      if (may_join (ir, v, n_conditions) && places[first].level == loop->level &&
          ir->code[first].args[0] == ir->code[v].args[0] &&
          places[first].n_carries + loop->n_carries <= FK_MOST_FUSED_CARRIES) {
        loop->first = first;
        has_joined = TRUE;
        places[first].n_carries += loop->n_carries;
      }
    }
    if (loop->loop == v && !loop->first) {
      loop->first = v;
      g_array_append_val (firsts, v);
    }
  }
  return has_joined;
}

/* Each level has what lies outside all loops, and then each group's CARRYs, body and ENDs. */
typedef struct {
  guint level, first, part, value;
} Rank;

static int compare_ranks (const void *left, const void *right)
{
  const guint *x = left, *y = right;

  for (guint i = 0; i < sizeof (Rank) / sizeof (guint); i++)
    if (x[i] != y[i])
      return x[i] < y[i] ? -1 : 1;
  return 0;
}

FkIr *fk_ir_fuse_loops (const FkIr *ir)
{
  g_autofree Place *places = g_new0 (Place, ir->length);
  if (!find_levels (ir, places) || !group_loops (ir, places))
    return NULL;

  g_autofree Rank *ranks = g_new0 (Rank, ir->length);
  for (FkValue v = 1; v < ir->length; v++) {
    const Place *unit = &places[places[v].loop ? places[v].loop : v];
    guint part = is_inside (ir, places, v) ? 1 : ir->code[v].op == FK_OP_END ? 2 : 0;
    ranks[v] = (Rank){ unit->level, unit->first, part, v };
  }
  qsort (ranks, ir->length, sizeof *ranks, compare_ranks);

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);
  FkValue end = 0;
  for (const Rank *rank = ranks + 1; rank < ranks + ir->length; rank++) {
    FkValue v = rank->value;

    if (places[v].loop == v && rank->first != v)
      map[v] = map[rank->first];
    else if (rank->part == 2 && rank[-1].part == 2)
      map[v] = end;
    else
      end = map[v] = fk_ir_copy (b, ir, v, map);
  }
  return fk_builder_finish (b);
}
