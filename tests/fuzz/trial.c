/* Runs a chain in two ways, which must give the same bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trial.h"

#include <math.h>

#include "check.h"
#include "emit/c.h"
#include "emit/ptx.h"
#include "runtime/kernel-private.h"
#include "runtime/schedule.h"

#define MAX_FRAME_BYTES (64 << 10)
#define MAX_WORK 2e7 /* Instructions times blocks. */
#define LEAST_COLUMNS 16
#define MAX_REGIONS 5

static double estimate_work (const FkPass *pass)
{
  const FkIr *ir = pass->edge.ir;
  double per_block = 0, iterations = 1;

  for (const FkInstruction *at = ir->code; at < ir->code + ir->length; at++) {
    if (at->op == FK_OP_LOOP)
      iterations *= MAX (ir->facts[at->args[0]].high, 1);
    else if (at->op == FK_OP_END && ir->code[at->args[0]].op == FK_OP_LOOP)
      iterations /= MAX (ir->facts[ir->code[at->args[0]].args[0]].high, 1);
    per_block += iterations;
  }
  return per_block * MAX (pass->width, LEAST_COLUMNS) * pass->height * pass->items;
}

/* A general plan has no sizes to estimate by, so only its frames limit it. */
static gboolean is_quick (const FkKernel *kernel)
{
  double work = 0;

  for (guint i = 0; !kernel->binding && i < kernel->executor->plan->passes->len; i++)
    work += estimate_work (kernel->executor->plan->passes->pdata[i]);
  for (guint i = 0; i < kernel->applied->n_outputs; i++)
    if (fk_shape_get_bytes (&fk_kernel_get_result (kernel, i)->shape) > MAX_FRAME_BYTES)
      return FALSE;
  return work <= MAX_WORK;
}

/* Returns: NULL if the sandbox has no memory for it */
static FkKernel *compile (
    const Trial *trial, FkChain *chain, FkDevice *device, const FkSchedule *schedule)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = fk_kernel_new_scheduled (chain, device, trial->inputs, trial->n_inputs,
      trial->constraints, fk_chain_count_outputs (trial->chain), schedule, &error);

  if (!check_outcome (kernel != NULL, error) && error->code != FK_ERROR_DEVICE &&
      error->code != FK_ERROR_LIMIT)
    g_error ("a chain that passed its query gives no kernel: %s", error->message);
  return kernel;
}

static FkSchedule roll_schedule (Dice *dice)
{
  FkSchedule schedule = { .target = roll (dice, 2) ? FK_TARGET_CPU : FK_TARGET_GPU };

  schedule.cell_width = roll (dice, 5);
  schedule.cell_height = roll (dice, 3);
  schedule.scratch = roll (dice, 3);
  schedule.loops = roll (dice, 3);
  schedule.tables = roll (dice, 3);
  schedule.is_general = roll (dice, 3) == 1;
  return schedule;
}

/* The fastest back end takes longer to compile than all the rest of a trial, so it comes seldom. */
static FkDevice *roll_device (Dice *dice)
{
  static FkDevice *fastest;

  if (!fastest)
    fastest = fk_device_new (&(FkDeviceOptions){ .backend = "cpu", .cache_dir = "" }, NULL);
  return roll (dice, 16) == 1 && fastest ? fastest : get_portable_device ();
}

/* Plain C is only exported, and so is never general. */
static void emit (const FkPlan *plan, Dice *dice)
{
  guint way = roll (dice, 8);

  if (way == 1)
    g_free (fk_emit_ptx (plan->passes, 90));
  else if (way == 2)
    g_free (fk_emit_c (plan->passes, roll (dice, FK_DIALECT_C + !plan->general), NULL));
}

/* Key points, corners and matrices are parts of one list, which starts with a quadrilateral. */
static const FkRegionDetail *roll_detail (Dice *dice, FkRegionDetail *detail)
{
  static const double numbers[] = { 1, 0.5, 6, 1, 7, 5.25, 0, 4, 2, 3, 1, 0, 0, 0, 1, 0, 0, 0, 1,
    -9, 1e-300, 3, 1e9, 5, 1e300, 2, -1e38, NAN, 1, INFINITY, 0, 2, 4, 1, 3, 0.01, -0.1, 1 };
  const double *lists[3];

  for (guint i = 0; i < G_N_ELEMENTS (lists); i++)
    lists[i] = roll (dice, 2) ? numbers + roll (dice, G_N_ELEMENTS (numbers) - 9) : NULL;
  *detail = (FkRegionDetail){ lists[0], lists[0] ? 5 - roll (dice, 5) : 0,
    ROLL_FROM (dice, numbers) * 30, lists[1], lists[2] };
  return detail;
}

static void roll_overlays (Dice *dice, FkKernel *kernel)
{
  static const gint places[] = { 0, 1, 3, -2, 31, G_MAXINT, G_MININT };
  static const guint32 pixels[] = { 0xffff8000, 0x80123456, 0, 0x01ffffff, 0xfe00ff00, 0x7f0000ff };
  FkOverlay overlays[2] = { 0 };

  for (FkOverlay *overlay = overlays; overlay < overlays + G_N_ELEMENTS (overlays); overlay++) {
    overlay->x = ROLL_FROM (dice, places);
    overlay->y = ROLL_FROM (dice, places);
    overlay->width = 3 - roll (dice, 4);
    overlay->height = 2 - roll (dice, 3);
    overlay->pixels = pixels;
  }
  fk_kernel_set_overlays (kernel, overlays, G_N_ELEMENTS (overlays));
}

static guint roll_regions (
    Dice *dice, FkRegion regions[MAX_REGIONS], FkRegionDetail details[MAX_REGIONS])
{
  static const gint64 numbers[] = { 2, 0, 1, 3, 4, 5, 7, 8, 13, 40, -1, -5, G_MAXINT32, G_MININT32,
    G_MAXUINT32, G_MAXINT64, G_MININT64 };
  guint count = (roll (dice, MAX_REGIONS + 1) + 1) % (MAX_REGIONS + 1);

  for (FkRegion *region = regions; region < regions + count; region++) {
    region->x = ROLL_FROM (dice, numbers);
    region->y = ROLL_FROM (dice, numbers);
    region->width = ROLL_FROM (dice, numbers);
    region->height = ROLL_FROM (dice, numbers);
    region->label = roll (dice, 2) ? "a" : NULL;
    region->detail = roll (dice, 2) ? roll_detail (dice, &details[region - regions]) : NULL;
  }
  return count;
}

static void run_once (const Trial *trial, FkKernel *kernel, Placement placement, GPtrArray *results)
{
  g_autoptr (GPtrArray) sources = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  g_autoptr (GError) error = NULL;
  FkFrame inputs[FK_MAX_INPUTS], outputs[FK_MAX_OUTPUTS] = { 0 };
  guint first = results->len;

  for (guint i = 0; i < trial->n_inputs; i++) {
    Frame *source = frame_new (&trial->inputs[i], placement);
    frame_randomise (source, first + i);
    g_ptr_array_add (sources, source);
    inputs[i] = source->frame;
  }
  for (guint i = 0; i < fk_chain_count_outputs (trial->chain); i++) {
    if (!fk_kernel_will_write (kernel, i))
      continue;
    Frame *result = frame_new (&fk_kernel_get_result (kernel, i)->shape, placement);
    g_ptr_array_add (results, result);
    outputs[i] = result->frame;
  }

  const FkRunOptions options = { .frame_number = first, .time_seconds = 0.25 };
  fk_kernel_run (kernel, inputs, outputs, &options, &error);
  g_assert_no_error (error);
  for (guint i = first; i < results->len; i++)
    g_assert_true (frame_has_its_guards (results->pdata[i]));
}

/* Returns: all the frames (Frame) that @kernel writes, or NULL if it refuses the values */
static GPtrArray *run_stream (const Trial *trial, FkKernel *kernel, Placement placement, Dice dice)
{
  g_autoptr (GError) error = NULL;
  gboolean takes_values = !trial->params || fk_kernel_set_params (kernel, trial->params, &error);
  if (!check_outcome (takes_values, error))
    return NULL;

  GPtrArray *results = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  const FkTraits *traits = fk_chain_get_traits (trial->chain, 0);
  gboolean remembers = traits->batching == FK_BATCHING_HISTORY || traits->has_state;
  for (guint frame = 0; frame < (remembers ? 3 : 1); frame++) {
    FkRegion regions[MAX_REGIONS] = { 0 };
    FkRegionDetail details[MAX_REGIONS];
    guint n_regions = roll_regions (&dice, regions, details);
    roll_overlays (&dice, kernel);
    for (guint runs = fk_kernel_set_regions (kernel, regions, n_regions); runs > 0; runs--)
      run_once (trial, kernel, placement, results);
  }
  return results;
}

gboolean trial_run (const Trial *trial, Dice *dice)
{
  g_autoptr (GError) error = NULL;
  FkResult results[FK_MAX_OUTPUTS];
  gboolean fits = fk_chain_query (trial->chain, trial->inputs, trial->n_inputs, trial->constraints,
      results, fk_chain_count_outputs (trial->chain), &error);
  if (!check_outcome (fits, error))
    return FALSE;

  g_autoptr (FkKernel) plain =
      compile (trial, trial->chain, get_portable_device (), &(FkSchedule){ 0 });
  if (!plain || !is_quick (plain))
    return TRUE;
  FkSchedule schedule = roll_schedule (dice);
  g_autoptr (FkKernel) other =
      compile (trial, trial->twin ?: trial->chain, roll_device (dice), &schedule);
  if (!other || !is_quick (other))
    return TRUE;

  if (schedule.target == FK_TARGET_GPU)
    emit (other->executor->plan, dice);

  Placement placement = roll (dice, 2) ? ASKEW : ALIGNED;
  g_autoptr (GPtrArray) expected = run_stream (trial, plain, TIGHT, *dice);
  g_autoptr (GPtrArray) got = run_stream (trial, other, placement, *dice);
  g_assert_true (!expected == !got);
  if (!expected)
    return FALSE;
  g_assert_cmpuint (expected->len, ==, got->len);
  for (guint i = 0; i < got->len; i++)
    g_assert_true (have_same_bytes (expected->pdata[i], got->pdata[i]));
  return TRUE;
}

gboolean trial_run_text (const char *text, guint width, guint height, const FkParams *params)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (text, &error);
  g_assert_no_error (error);

  const Trial trial = { chain,
    { { .format = fk_format_find ("RGBA"), .width = width, .height = height } }, 1,
    .params = params };
  return trial_run (&trial, &(Dice){ 0 });
}
