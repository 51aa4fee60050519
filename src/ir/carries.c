/* Runs a loop on ranges in place of numbers, until it ends or they stop changing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/carries.h"

#include <math.h>

#include "ir/rewrite.h"
#include "plan/costs.h"

typedef struct {
  FkIr *ir;
  gboolean *follows; /* Whether a value depends on a variable. */
  FkFacts *now;      /* Of each CARRY: in this iteration, and once its loop has ended. */
  FkFacts *after;
  int steps_left;
} Walker;

static void copy_range (FkFacts *to, const FkFacts *from)
{
  to->low = from->low;
  to->high = from->high;
  to->may_be_nan = from->may_be_nan;
  to->may_be_minus_zero = from->may_be_minus_zero;
  to->grain = from->grain;
}

#define FOR_EACH_CARRY(carry, ir, loop) \
  for (FkValue carry = (loop) -1; (ir)->code[carry].op == FK_OP_CARRY; carry--)

static FkValue walk (Walker *w, FkValue first);

/* A CARRY's own facts gather those of all iterations. Returns: whether that was finished */
static gboolean iterate (Walker *w, FkValue loop)
{
  const FkIr *ir = w->ir;
  const FkFacts *count = &ir->facts[ir->code[loop].args[0]];

  FOR_EACH_CARRY (carry, ir, loop) {
    w->now[carry] = ir->facts[ir->code[carry].args[0]];
    w->after[carry] = (FkFacts){ .low = INFINITY, .high = -INFINITY };
    copy_range (&ir->facts[carry], &w->now[carry]);
  }
  for (gint64 done = 0; (double) done < count->high; done++) {
    gboolean grows = FALSE;
    if (w->steps_left < 0)
      return FALSE;
    FOR_EACH_CARRY (carry, ir, loop) {
      if ((double) done >= count->low)
        fk_facts_include (&w->after[carry], &w->now[carry]);
    }
    walk (w, loop + 1);
    FOR_EACH_CARRY (carry, ir, loop)
      grows |= fk_facts_include (&ir->facts[carry], &w->now[carry]);
    if (!grows) {
      /* What the iterations have held so far may yet lead to more when it is put together. */
      FOR_EACH_CARRY (carry, ir, loop)
        w->now[carry] = ir->facts[carry];
      walk (w, loop + 1);
      FOR_EACH_CARRY (carry, ir, loop)
        grows |= fk_facts_include (&ir->facts[carry], &w->now[carry]);
    }
    if (!grows)
      break;
  }
  FOR_EACH_CARRY (carry, ir, loop)
    fk_facts_include (&w->after[carry], &w->now[carry]);
  return TRUE;
}

/* Returns: the loop's END */
static FkValue walk_loop (Walker *w, FkValue loop)
{
  FkIr *ir = w->ir;
  gboolean is_bounded = iterate (w, loop);

  FOR_EACH_CARRY (carry, ir, loop) {
    if (!is_bounded) {
      w->after[carry] = fk_derive_facts (ir, &ir->code[carry], carry);
      copy_range (&ir->facts[carry], &w->after[carry]);
    }
    w->now[carry] = ir->facts[carry];
  }
  return walk (w, loop + 1);
}

/* Works out the facts from @first on. Returns: the END of the loop that it is in, if any */
static FkValue walk (Walker *w, FkValue first)
{
  FkIr *ir = w->ir;

  for (FkValue v = first; v < ir->length; v++, w->steps_left--) {
    const FkInstruction *in = &ir->code[v];
    FkValue x = in->args[0];

    if (in->op == FK_OP_LOOP) {
      v = walk_loop (w, v);
    } else if (in->op == FK_OP_END && ir->code[x].op == FK_OP_LOOP) {
      return v;
    } else if (in->op == FK_OP_CURRENT) {
      copy_range (&ir->facts[v], ir->code[in->args[1]].op == FK_OP_END ? &w->after[x] : &w->now[x]);
    } else if (in->op == FK_OP_NEXT) {
      w->now[x] = ir->facts[in->args[1]];
    } else if (w->follows[v] && fk_opcode_is_arithmetic (in->op)) {
      FkFacts facts = fk_derive_facts (ir, in, v);
      copy_range (&ir->facts[v], &facts);
    }
  }
  return ir->length;
}

void fk_ir_bound_carries (FkIr *ir)
{
  g_autofree gboolean *follows = g_new0 (gboolean, ir->length);
  g_autofree FkFacts *now = g_new0 (FkFacts, ir->length), *after = g_new0 (FkFacts, ir->length);

  for (FkValue v = 1; v < ir->length; v++)
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      follows[v] |= ir->code[v].op == FK_OP_CARRY || follows[ir->code[v].args[i]];
  walk (&(Walker){ ir, follows, now, after, FK_CARRY_RANGE_BUDGET }, 1);
}
