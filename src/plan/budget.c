/* Keeps the time that a GPU's compiler needs for a plan to some seconds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/budget.h"

#include "interpreter/thread-code.h"
#include "ir/integers.h"
#include "ir/tables.h"
#include "ir/tiling.h"
#include "plan/apply.h"
#include "plan/costs.h"

#define REGISTER_MULTIPLE 64

static gsize count_loads (const FkIr *ir)
{
  gsize count = 0;

  for (FkValue v = 1; ir && v < ir->length; v++)
    count += ir->code[v].op == FK_OP_LOAD;
  return count;
}

static gsize weigh_instructions (const FkIr *ir)
{
  static const guint8 costs[FK_N_OPCODES] = {
    [FK_OP_FSQRT] = FK_NVRTC_ROOT_COST,
    [FK_OP_FDIV] = FK_NVRTC_ROOT_COST,
    [FK_OP_FMIN] = FK_NVRTC_EXTREME_COST,
    [FK_OP_FMAX] = FK_NVRTC_EXTREME_COST,
  };
  gsize cost = 0;

  for (FkValue v = 1; ir && v < ir->length; v++)
    cost += costs[ir->code[v].op] ?: 1;
  return cost;
}

static gsize weigh (const FkIr *ir)
{
  gsize n_loads = count_loads (ir);
  return weigh_instructions (ir) +
      n_loads * MIN (n_loads / FK_NVRTC_LOADS_PER_SURCHARGE, FK_NVRTC_MOST_SURCHARGE);
}

static gsize get_cost (const FkPass *pass)
{
  gsize cost = FK_NVRTC_KERNEL_COST + weigh (pass->edge.ir) + weigh (pass->fast.ir);

  for (guint i = 0; pass->tiling && i + 1 < pass->tiling->n_phases; i++)
    cost += weigh (pass->tiling->passes[i]->edge.ir) + weigh (pass->tiling->passes[i]->fast.ir);
  return cost;
}

static void drop_fast_body (FkPass *pass)
{
  fk_ir_free (pass->fast.ir);
  pass->fast = (FkBody){ 0 };
  pass->cell_width = pass->cell_height = 1;
  pass->first_cell_x = pass->end_cell_x = pass->end_cell_y = 0;
}

/* Returns: what is left of the @cost of all @passes */
static gsize drop_fast_bodies (GPtrArray *passes, gsize cost, gsize budget)
{
  for (guint i = 0; i < passes->len; i++) {
    FkPass *pass = passes->pdata[i];
    if (pass->tiling)
      continue;
    if (pass->kernel == i && cost > budget) {
      cost -= get_cost (pass);
      drop_fast_body (pass);
      cost += get_cost (pass);
    } else if (!((const FkPass *) passes->pdata[pass->kernel])->fast.ir) {
      drop_fast_body (pass);
    }
  }
  return cost;
}

static void give_code (FkPass *pass, guint buffer, guint n_registers)
{
  pass->slots[pass->n_slots++] = pass->slots[FK_SLOT_TABLES];
  pass->slots[0] = (FkSlot){ buffer, 0 };
  pass->threads_x = FK_INTERPRETED_THREADS_X;
  pass->threads_y = FK_INTERPRETED_THREADS_Y;
  pass->interpreter_registers = n_registers;
  pass->loose_slots = pass->n_shared_tables = pass->persistent_blocks = 0;
}

static void interpret (FkPlan *plan, FkPass *pass)
{
  guint n_registers;
  GBytes *code = fk_thread_code_new (pass, &n_registers);
  if (!code)
    return;

  const FkBuffer buffer = { .role = FK_BUFFER_TABLE,
    .n_planes = 1,
    .planes = { { g_bytes_get_size (code), 1 } },
    .alignment = FK_WIDEST_ACCESS,
    .content = code };
  g_array_append_val (plan->buffers, buffer);
  give_code (pass, plan->buffers->len - 1, n_registers);
}

static gboolean needs_many_registers (const FkPass *pass)
{
  guint n_registers = 0;

  if (pass->edge.ir->length > FK_MOST_INTERPRETED_REGISTERS)
    g_bytes_unref (fk_thread_code_new (pass, &n_registers));
  return n_registers > FK_MOST_INTERPRETED_REGISTERS;
}

/* A tiled pass can only be compiled. One with many registers should be, if @budget allows.
 * Returns: what these cost, having marked them in @is_reserved */
static gsize reserve (const GPtrArray *passes, gsize budget, gboolean *is_reserved)
{
  gsize cost = 0;

  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    is_reserved[i] = pass->tiling != NULL;
    cost += pass->kernel == i && is_reserved[i] ? get_cost (pass) : 0;
  }
  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    if (pass->kernel == i && !is_reserved[i] && cost + get_cost (pass) <= budget &&
        needs_many_registers (pass)) {
      is_reserved[i] = TRUE;
      cost += get_cost (pass);
    }
  }
  return cost;
}

/* One kernel serves all interpreted passes, so it has the registers of the one that needs most. */
static void interpret_past (FkPlan *plan, gsize budget, gsize left)
{
  g_autofree gboolean *is_reserved = g_new (gboolean, plan->passes->len);
  gsize reserved = reserve (plan->passes, budget, is_reserved);
  guint most = 0;

  left -= MIN (reserved, left);
  for (guint i = 0; i < plan->passes->len; i++) {
    FkPass *pass = plan->passes->pdata[i];
    const FkPass *first = plan->passes->pdata[pass->kernel];
    if (is_reserved[i])
      continue;
    if (first == pass && get_cost (pass) <= left)
      left -= get_cost (pass);
    else if (first == pass)
      interpret (plan, pass);
    else if (first->interpreter_registers)
      give_code (pass, first->slots[0].buffer, first->interpreter_registers);
    most = MAX (most, pass->interpreter_registers);
  }
  /* Rounded up, plans find each other's interpreter in the cache. */
  most = (guint) fk_ceil_div (most, REGISTER_MULTIPLE) * REGISTER_MULTIPLE;
  if (plan->schedule->is_quick)
    most = MAX (most, FK_QUICK_INTERPRETED_REGISTERS);
  for (guint i = 0; i < plan->passes->len; i++) {
    FkPass *pass = plan->passes->pdata[i];
    pass->interpreter_registers = pass->interpreter_registers ? most : 0;
  }
}

/* Returns: whether the edge bodies alone are too long, and loops over their taps might fix that */
static gboolean needs_loops (const FkPlan *plan)
{
  gsize n_kernels = 0, n_loads = 0, length = 0, cost = 0;

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    if (pass->kernel != i)
      continue;
    n_kernels++;
    cost += FK_NVRTC_KERNEL_COST + weigh (pass->edge.ir);
    length += FK_NVRTC_KERNEL_COST + weigh_instructions (pass->edge.ir);
    n_loads += count_loads (pass->edge.ir);
  }
  return cost > FK_NVRTC_BUDGET && n_kernels * FK_NVRTC_KERNEL_COST < FK_NVRTC_BUDGET / 2 &&
      n_loads > length / 10;
}

/* Takes @plan. */
static FkPlan *plan_with_loops (FkPlan *plan)
{
  const FkApplied *applied = plan->applied;
  FkSchedule schedule = applied->context.graph->schedule;

  schedule.loops = FK_CHOICE_ALWAYS;
  FkPlan *looped = fk_plan_new_sized (applied->chain, applied->inputs, applied->n_inputs,
      applied->constraints, applied->n_outputs, &schedule, applied->params, NULL);
  if (!looped)
    return plan;
  fk_plan_free (plan);
  return looped;
}

gboolean fk_plan_is_within_budget (const FkPlan *plan)
{
  gsize cost = 0;

  for (guint i = 0; i < plan->passes->len; i++)
    cost += get_cost (plan->passes->pdata[i]);
  return cost <= FK_NVRTC_BUDGET && !plan->schedule->is_interpreted;
}

FkPlan *fk_plan_keep_to_budget (FkPlan *plan)
{
  const FkSchedule schedule = plan->applied->context.graph->schedule;
  gsize cost = 0, budget = schedule.is_interpreted || schedule.is_quick ? 0 : FK_NVRTC_BUDGET;

  if (schedule.loops == FK_CHOICE_AUTO && needs_loops (plan))
    plan = plan_with_loops (plan);
  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    cost += pass->kernel == i ? get_cost (pass) : 0;
  }
  if (cost <= budget)
    return plan;

  cost = drop_fast_bodies (plan->passes, cost, budget);
  /* The more is interpreted anyway, the less a frame gains from the rest being compiled. */
  if (cost > budget)
    interpret_past (plan, budget, budget * budget / cost);
  if (cost > FK_NVRTC_BUDGET && !schedule.is_quick)
    plan->warnings[0] =
        "the chain would take a GPU's compiler too long, so it is interpreted, which "
        "is many times slower; for speed, split it over several elements";
  fk_passes_share_kernels (plan->passes);
  return plan;
}
