/* The costliest chains that can be made of each op start in time, or are refused at once.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <malloc.h>

#include "cost.h"
#include "draw.h"
#include "plan/budget.h"
#include "plan/costs.h"

/* Untouched memory is not resident, so the allocator's own count is held to the limit too. */
static void check_start (FkDevice *device, const Drawn *drawn, guint times)
{
  g_autofree char *text = repeat (drawn->start, drawn->middle, times, drawn->end);
  const Case c = CASE (text, drawn->input, NULL);
  const FkShape input = parse_shape (c.input);
  double start = get_seconds ();
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (text, &error);
  guint n_outputs = chain ? fk_chain_count_outputs (chain) : 0;
  g_autoptr (FkKernel) kernel = NULL;
  g_autoptr (FkPlan) plan = NULL;

  if (chain && device)
    kernel = fk_kernel_new (chain, device, &input, 1, NULL, n_outputs, &error);
  else if (chain)
    plan = fk_plan_new (
        chain, &input, 1, NULL, n_outputs, &(FkSchedule){ .target = FK_TARGET_GPU }, &error);
  if (plan)
    plan = fk_plan_keep_to_budget (plan);

  g_test_message ("%s(%u times %s)%s from %s: %s", drawn->start, times, drawn->middle, drawn->end,
      drawn->input, kernel || plan ? "accepted" : error->message);
  /* A plan alone must leave a GPU's compiler its share of the time. */
  check_cost (&c, start, error ? 1 : device ? 10 : 6, 2048);
  for (guint i = 0; plan && i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    g_assert_cmpuint (pass->interpreter_registers, <=, FK_MOST_INTERPRETED_REGISTERS);
  }
  if (plan) {
    compile_plan_for_gpu (plan->passes);
    check_cost (&c, start, 10, 2048);
  }
  g_assert_cmpuint (mallinfo2 ().uordblks + mallinfo2 ().hblkhd, <=, G_GUINT64_CONSTANT (2) << 30);
  if (error) {
    g_assert_false (error->code == FK_ERROR_COMPILE || error->code == FK_ERROR_DEVICE);
    check_refusal_message (&c, error, "*");
  }
}

/* Returns: nearly the most repetitions that a query of shapes accepts */
static guint find_longest (const Drawn *drawn)
{
  guint accepted = 2, refused = drawn->most_times;

  if (drawn_is_accepted (drawn, refused))
    return refused;
  while (refused - accepted > accepted / 16 + 1) {
    guint middle = (accepted + refused) / 2;
    *(drawn_is_accepted (drawn, middle) ? &accepted : &refused) = middle;
  }
  return accepted;
}

/* Each case takes seconds, so only FK_TEST_SLOW goes through all the ops. */
static void test_worst_cases (FkDevice *device, gconstpointer unused)
{
  guint n_ops = 1;
  while (fk_op_get (n_ops))
    n_ops++;

  for (guint round = 0; round < count_rounds (g_getenv ("FK_TEST_SLOW") ? n_ops : 1); round++) {
    guint32 seed = get_seed (round);
    g_autoptr (Drawn) drawn = draw_chain (fk_op_get (seed % n_ops), seed);
    guint longest = find_longest (drawn);

    g_test_message ("seed %u", seed);
    check_start (device, drawn, longest);
    if (longest < drawn->most_times)
      check_start (device, drawn, drawn->most_times);
  }
}

static void test_worst_plans (void)
{
  test_worst_cases (NULL, NULL);
}

void add_worst_cases (void)
{
  add_device_test ("/worst/starts", test_worst_cases, NULL);
  g_test_add_func ("/worst/plans-for-a-gpu", test_worst_plans);
}
