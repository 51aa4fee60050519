/* Orders instructions as a pipelined processor would issue them, oldest first. A long chain of
 * dependent ones then has its neighbours' instructions in its gaps, which a processor would
 * otherwise have to look too far ahead for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/optimise.h"

#define LOOKAHEAD 1024

typedef struct {
  const FkIr *ir;
  guint *done_at; /* For each issued value, the cycle in which it may be used; else zero. */
  FkValue *next;  /* Links the values that wait, from entry zero on. */
  guint cycle;
} Issuer;

static guint get_ready_cycle (const Issuer *self, FkValue v)
{
  guint cycle = 0;
  for (guint i = 0; i < FK_MAX_OPERANDS && self->ir->code[v].args[i]; i++) {
    guint done_at = self->done_at[self->ir->code[v].args[i]];
    cycle = MAX (cycle, done_at ? done_at : G_MAXUINT);
  }
  return cycle;
}

static gboolean is_barrier (FkOpcode op)
{
  return op == FK_OP_CARRY || op == FK_OP_LOOP || op == FK_OP_CURRENT || op == FK_OP_NEXT ||
      op == FK_OP_IF || op == FK_OP_END;
}

/* Takes the oldest that is ready, or else waits for the first to be. Returns: the value in front */
static FkValue choose (Issuer *self)
{
  FkValue before = 0, best = 0;
  guint soonest = G_MAXUINT;

  for (guint i = 0; i < LOOKAHEAD && soonest > self->cycle; i++, before = self->next[before]) {
    FkValue v = self->next[before];
    if (v == self->ir->length || is_barrier (self->ir->code[v].op))
      break;

    guint cycle =
        i > 0 && self->ir->code[v].op == FK_OP_STORE ? G_MAXUINT : get_ready_cycle (self, v);
    if (cycle < soonest) {
      soonest = cycle;
      best = before;
    }
  }
  if (soonest != G_MAXUINT)
    self->cycle = MAX (self->cycle, soonest);
  return best;
}

FkIr *fk_ir_interleave (const FkIr *ir, guint latency)
{
  g_autofree guint *done_at = g_new0 (guint, ir->length);
  g_autofree FkValue *next = g_new (FkValue, ir->length), *order = g_new (FkValue, ir->length);
  Issuer self = { ir, done_at, next };

  for (FkValue v = 0; v < ir->length; v++)
    next[v] = v + 1;
  for (guint i = 0; i + 1 < ir->length; i++) {
    FkValue before = choose (&self), v = next[before];
    gboolean takes_time = ir->code[v].type == FK_IR_F32 && (ir->facts[v].rate & FK_RATE_COLUMN);

    next[before] = next[v];
    done_at[v] = self.cycle++ + (takes_time ? latency : 1);
    order[i] = v;
  }
  return fk_ir_reorder (ir, order, ir->length - 1);
}
