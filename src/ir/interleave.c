/* Orders instructions as a pipelined processor would issue them, oldest first. A long chain of
 * dependent ones then has its neighbours' instructions in its gaps, which a processor would
 * otherwise have to look too far ahead for. The users of a sample go before all others, so that it
 * does not wait in a register for each result in turn.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ir/optimise.h"
#include "plan/costs.h"

typedef struct {
  const FkIr *ir;
  guint *done_at; /* For each issued value, the cycle in which it may be used; else zero. */
  FkValue *next;  /* Links the values that wait, from entry zero on. */
  gboolean *is_sample;
  /* The operands that are samples make lists: entry v * FK_MAX_OPERANDS + i is operand i of v. */
  guint *first_use, *next_use;
  GArray *urgent;  /* FkValue: these wait, though a sample of theirs has been loaded. */
  FkValue barrier; /* Nothing from here on may be issued yet. */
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

static void find_samples (Issuer *self)
{
  const FkIr *ir = self->ir;
  g_autofree gboolean *has_samples = g_new0 (gboolean, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    gboolean unpacks = in->op == FK_OP_WORD || in->op == FK_OP_FIELD || in->op == FK_OP_FROM_BITS ||
        in->op == FK_OP_TO_FLOAT;

    self->is_sample[v] = (ir->facts[v].rate & FK_RATE_COLUMN) &&
        (in->op == FK_OP_LOAD || (unpacks && self->is_sample[in->args[0]]));
    has_samples[v] = self->is_sample[v];
    for (guint i = 0; in->op != FK_OP_LOAD && in->op != FK_OP_STORE && i < FK_MAX_OPERANDS; i++) {
      if (!has_samples[in->args[i]])
        continue;
      has_samples[v] = TRUE;
      self->next_use[v * FK_MAX_OPERANDS + i] = self->first_use[in->args[i]];
      self->first_use[in->args[i]] = v * FK_MAX_OPERANDS + i;
    }
  }
}

/* Returns: the oldest of the urgent values that are ready, or zero */
static FkValue choose_urgent (Issuer *self)
{
  FkValue best = self->barrier;

  for (guint i = MIN (self->urgent->len, FK_CPU_LOOKAHEAD); i-- > 0;) {
    FkValue v = g_array_index (self->urgent, FkValue, i);
    if (self->done_at[v])
      g_array_remove_index_fast (self->urgent, i);
    else if (v < best && get_ready_cycle (self, v) <= self->cycle)
      best = v;
  }
  return best < self->barrier ? best : 0;
}

/* Returns: the first value after @before that waits, or the length of the code */
static FkValue find_waiting (Issuer *self, FkValue before)
{
  while (self->next[before] < self->ir->length && self->done_at[self->next[before]])
    self->next[before] = self->next[self->next[before]];
  return self->next[before];
}

/* Takes the oldest that is ready, or else waits for the first to be. */
static FkValue choose_oldest (Issuer *self)
{
  FkValue v = find_waiting (self, 0), best = v;
  guint soonest = G_MAXUINT;

  for (guint i = 0; i < FK_CPU_LOOKAHEAD && soonest > self->cycle && v < self->barrier;
       i++, v = find_waiting (self, v)) {
    guint cycle =
        i > 0 && self->ir->code[v].op == FK_OP_STORE ? G_MAXUINT : get_ready_cycle (self, v);
    if (cycle < soonest) {
      soonest = cycle;
      best = v;
    }
  }
  if (soonest != G_MAXUINT)
    self->cycle = MAX (self->cycle, soonest);
  return best;
}

/* Sums take their samples from left to right, whichever way their results run.
 * Returns: the load that waits furthest to the left of @v in its row, or else @v */
static FkValue find_leftmost (Issuer *self, FkValue v)
{
  const FkInstruction *code = self->ir->code;
  FkValue other = v;

  for (guint i = 0; code[v].op == FK_OP_LOAD && i < FK_CPU_LOOKAHEAD && other < self->barrier;
       i++, other = find_waiting (self, other)) {
    if (code[other].op == FK_OP_LOAD && code[other].slot == code[v].slot &&
        code[other].imm < code[v].imm &&
        memcmp (code[other].args, code[v].args, sizeof code->args) == 0)
      v = other;
  }
  return v;
}

static void move_barrier (Issuer *self)
{
  do
    self->barrier++;
  while (self->barrier < self->ir->length && !is_barrier (self->ir->code[self->barrier].op));
}

FkIr *fk_ir_interleave (const FkIr *ir, guint latency)
{
  g_autofree guint *done_at = g_new0 (guint, ir->length), *first_use = g_new0 (guint, ir->length);
  g_autofree guint *next_use = g_new (guint, (gsize) ir->length * FK_MAX_OPERANDS);
  g_autofree FkValue *next = g_new (FkValue, ir->length), *order = g_new (FkValue, ir->length);
  g_autofree gboolean *is_sample = g_new0 (gboolean, ir->length);
  g_autoptr (GArray) urgent = g_array_new (FALSE, FALSE, sizeof (FkValue));
  Issuer self = { ir, done_at, next, is_sample, first_use, next_use, urgent };

  for (FkValue v = 0; v < ir->length; v++)
    next[v] = v + 1;
  find_samples (&self);
  move_barrier (&self);
  for (guint i = 0; i + 1 < ir->length; i++) {
    FkValue v = choose_urgent (&self) ?: find_leftmost (&self, choose_oldest (&self));
    gboolean takes_time = ir->code[v].type == FK_IR_F32 && (ir->facts[v].rate & FK_RATE_COLUMN);

    done_at[v] = self.cycle++ + (takes_time && !is_sample[v] ? latency : 1);
    order[i] = v;
    for (guint use = first_use[v]; use; use = next_use[use])
      if (get_ready_cycle (&self, use / FK_MAX_OPERANDS) != G_MAXUINT)
        g_array_append_val (urgent, (FkValue){ use / FK_MAX_OPERANDS });
    if (v == self.barrier)
      move_barrier (&self);
  }
  return fk_ir_reorder (ir, order, ir->length - 1);
}
