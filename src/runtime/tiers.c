/* Decides which tier serves a kernel, and when a better one is worth its compile.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/tiers.h"

#include <string.h>

#include "plan/geometry.h"
#include "plan/interchange.h"

#include "plan/costs.h"

#define MOST_VARIANTS 16

/* The general code that serves every size of one variant. */
typedef struct {
  guint64 key;
  FkBuild *build;
  FkExecutor *executor;
  guint64 first_call, last_call; /* It was first wanted then, and last used. */
} Variant;

struct FkTieredKernel {
  FkTiers *tiers;
  FkKernel *kernel;
  Variant *variant;
  FkTier least;
  gboolean is_misfit[FK_TIER_SPECIALISED + 1]; /* It has tried that tier's code in vain. */
  FkBuild *build;                              /* This is for its own shapes. */
  FkExecutor *specialised;

  /* These tell of its use since the last pause. */
  guint n_calls;
  guint64 last_call;
  gboolean was_idle; /* Nobody has held it at some time since that call. */
  gint64 first_microseconds;
};

static void clear_variant (gpointer data)
{
  Variant *variant = data;

  g_clear_pointer (&variant->executor, fk_executor_unref);
  g_clear_pointer (&variant->build, fk_build_release);
}

static void unref_variant (gpointer variant)
{
  g_rc_box_release_full (variant, clear_variant);
}

void fk_tiers_init (FkTiers *tiers, FkDevice *device)
{
  *tiers = (FkTiers){ fk_device_ref (device), g_ptr_array_new_with_free_func (unref_variant) };
}

void fk_tiers_clear (FkTiers *tiers)
{
  g_ptr_array_unref (tiers->variants);
  g_clear_pointer (&tiers->warm_up, fk_build_release);
  fk_device_unref (tiers->device);
}

void fk_tiers_count_call (FkTiers *tiers)
{
  if (++tiers->n_calls % FK_LONGEST_IDLE_CALLS != 0)
    return;
  for (guint i = 0; i < tiers->variants->len; i++) {
    Variant *variant = tiers->variants->pdata[i];
    if (tiers->n_calls - variant->last_call > FK_LONGEST_IDLE_CALLS)
      g_clear_pointer (&variant->executor, fk_executor_unref);
  }
}

static FkSchedule get_schedule (const FkDevice *device, FkTier tier)
{
  return (FkSchedule){ device->gpu ? FK_TARGET_GPU : FK_TARGET_CPU,
    .is_general = tier == FK_TIER_GENERAL, .is_quick = tier == FK_TIER_INTERPRETED,
    .is_plain = tier == FK_TIER_INTERPRETED };
}

static gboolean is_worth_optimising (const FkKernel *kernel)
{
  const FkShape *shape = &fk_kernel_get_result (kernel, 0)->shape;
  guint64 pixels = (guint64) shape->width * shape->height * MAX (shape->items, 1);

  return !kernel->device->gpu &&
      pixels / kernel->device->n_threads >= FK_CPU_LEAST_OPTIMISED_PIXELS;
}

static FkBuild *get_build (const FkKernel *kernel, FkTier tier)
{
  FkSchedule schedule = get_schedule (kernel->device, tier);

  if (tier == FK_TIER_GENERAL)
    schedule = kernel->applied->context.graph->schedule;
  schedule.is_plain = schedule.is_plain && !is_worth_optimising (kernel);
  return fk_build_get (kernel->device, kernel->applied, &schedule);
}

static gpointer new_empty_chain (gpointer unused)
{
  return fk_chain_new (NULL, NULL);
}

/* Every quick plan loads the interpreter, so the least one will do. */
void fk_tiers_warm_up (FkTiers *tiers)
{
  static GOnce once = G_ONCE_INIT;
  if (!tiers->device->gpu || tiers->warm_up)
    return;

  const FkSchedule schedule = get_schedule (tiers->device, FK_TIER_INTERPRETED);
  const FkShape pixel = { .format = fk_format_find ("GRAY8"), .width = 1, .height = 1 };
  g_autoptr (FkApplied) applied = fk_chain_apply (
      g_once (&once, new_empty_chain, NULL), &pixel, 1, NULL, 1, &schedule, NULL, NULL);
  tiers->warm_up = fk_build_get (tiers->device, applied, &schedule);
  fk_build_start (tiers->warm_up);
}

/* Returns: (transfer none) (nullable): the variant of @key */
static Variant *look_up_variant (const FkTiers *tiers, guint64 key)
{
  for (guint i = 0; i < tiers->variants->len; i++) {
    if (((Variant *) tiers->variants->pdata[i])->key == key)
      return tiers->variants->pdata[i];
  }
  return NULL;
}

/* Returns: (transfer full): the variant of @key, which may be new */
static Variant *find_variant (FkTiers *tiers, guint64 key)
{
  Variant *known = look_up_variant (tiers, key);

  if (known)
    return g_rc_box_acquire (known);
  if (tiers->variants->len == MOST_VARIANTS)
    g_ptr_array_remove_index (tiers->variants, 0);
  g_ptr_array_add (tiers->variants, g_rc_box_dup (sizeof (Variant), &(Variant){ key }));
  return g_rc_box_acquire (tiers->variants->pdata[tiers->variants->len - 1]);
}

static FkBuild *get_general_build (const FkTieredKernel *self)
{
  if (!self->variant->build)
    self->variant->build = get_build (self->kernel, FK_TIER_GENERAL);
  return self->variant->build;
}

/* No frame waits for what has failed, so the failure can only be a warning. */
static void give_up (FkTieredKernel *self, FkTier tier, const GError *error)
{
  char **warning = self->kernel->warnings;
  /* A chain that is past the limits of general code is still specialised. */
  gboolean is_expected =
      !error || (tier != FK_TIER_SPECIALISED && g_error_matches (error, FK_ERROR, FK_ERROR_LIMIT));

  self->is_misfit[tier] = TRUE;
  if (!is_expected && !*warning) {
    *warning = g_strdup_printf ("slower code goes on, because no %s code can be had: %s",
        fk_tier_get_name (tier), error->message);
  }
}

/* Moves the kernel to the code of @build, if that is ready and fits. It makes the @executor of that
 * code, unless there is one. Returns: whether it has moved */
static gboolean try_build (FkTieredKernel *self, FkTier tier, FkBuild *build, FkExecutor **executor)
{
  FkCode *code = fk_build_get_code (build);
  g_autoptr (GError) error = NULL;

  if (self->is_misfit[tier])
    return FALSE;
  if (!code) {
    if (fk_build_get_error (build))
      give_up (self, tier, fk_build_get_error (build));
    return FALSE;
  }
  if (!*executor)
    *executor = fk_executor_new (code, NULL, &error);
  if (*executor && fk_kernel_set_executor (self->kernel, *executor, &error))
    return TRUE;
  give_up (self, tier, error);
  return FALSE;
}

/* Variants that share an executor share their launches. Returns: (transfer full) (nullable): one
 * that can stand for that of @code */
static FkExecutor *find_twin_executor (const FkTiers *tiers, const FkCode *code)
{
  for (guint i = 0; code && i < tiers->variants->len; i++) {
    FkExecutor *other = ((Variant *) tiers->variants->pdata[i])->executor;
    if (other && other->code->module == code->module &&
        fk_plans_are_interchangeable (other->plan, code->plan))
      return fk_executor_ref (other);
  }
  return NULL;
}

static gboolean try_general (FkTieredKernel *self)
{
  if (!self->variant->executor)
    self->variant->executor =
        find_twin_executor (self->tiers, fk_build_get_code (get_general_build (self)));
  self->variant->last_call = self->tiers->n_calls;
  return try_build (self, FK_TIER_GENERAL, get_general_build (self), &self->variant->executor);
}

/* Makes code of @tier for the kernel's own shapes in this thread, and moves the kernel to it. */
static gboolean wait_for_own_code (FkTieredKernel *self, FkTier tier, GError **error)
{
  g_autoptr (FkBuild) build = get_build (self->kernel, tier);
  FkCode *code = fk_build_wait (build, error);
  g_autoptr (FkExecutor) executor = code ? fk_executor_new (code, NULL, error) : NULL;

  if (!executor || !fk_kernel_set_executor (self->kernel, executor, error))
    return FALSE;
  if (tier == FK_TIER_SPECIALISED) {
    g_clear_pointer (&self->build, fk_build_release);
    self->build = g_steal_pointer (&build);
    self->specialised = g_steal_pointer (&executor);
  }
  return TRUE;
}

static gboolean has_live_size (const FkTieredKernel *self)
{
  return self->kernel->applied->context.controls.has_live_size;
}

/* A zoom would else have to run on the interpreter, and compile again, once its pad splits blocks
 * of chroma or ceases to. A build that fails tells so to the first kernel that needs it. */
static void wait_for_other_variants (const FkTieredKernel *self)
{
  for (guint margin = 0; margin < 2; margin++) {
    g_autoptr (FkApplied) other = fk_applied_repeat_with_margin (self->kernel->applied, margin);
    if (!other)
      continue;
    Variant *variant = find_variant (self->tiers, fk_applied_get_variant (other));
    if (!variant->build)
      variant->build = fk_build_get (self->tiers->device, other, &other->context.graph->schedule);
    fk_build_wait (variant->build, NULL);
    unref_variant (variant);
  }
}

static gboolean move_up (FkTieredKernel *self, FkTier least, GError **error)
{
  if (self->specialised)
    return fk_kernel_set_executor (self->kernel, self->specialised, error);

  if (least == FK_TIER_GENERAL && !self->is_misfit[least]) {
    g_autoptr (GError) failure = NULL;
    if (!fk_build_wait (get_general_build (self), &failure) && failure->code != FK_ERROR_LIMIT) {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }
  }
  if (least < FK_TIER_SPECIALISED && try_general (self))
    return TRUE;
  gboolean is_interpreted = least == FK_TIER_INTERPRETED || has_live_size (self);
  return wait_for_own_code (
      self, is_interpreted ? FK_TIER_INTERPRETED : FK_TIER_SPECIALISED, error);
}

/* No frame waits for a variant that new values bring, so @least does not count here. */
gboolean fk_tiered_kernel_find_code (FkTieredKernel *self, GError **error)
{
  Variant *variant = find_variant (
      self->tiers, fk_applied_get_variant (fk_applied_get_sized (self->kernel->applied)));

  if (variant != self->variant)
    memset (self->is_misfit, 0, sizeof self->is_misfit);
  unref_variant (self->variant);
  self->variant = variant;
  return move_up (self, FK_TIER_INTERPRETED, error);
}

gboolean fk_tiered_kernel_raise (FkTieredKernel *self, FkTier least, GError **error)
{
  least = has_live_size (self) ? MIN (least, FK_TIER_GENERAL) : least;
  gboolean is_enough = self->kernel->executor && fk_kernel_get_tier (self->kernel) >= least;

  if (!is_enough && !move_up (self, least, error))
    return FALSE;
  if (has_live_size (self) && least > self->least)
    wait_for_other_variants (self);
  self->least = MAX (self->least, least);
  return TRUE;
}

gboolean fk_kernel_draft_init (FkKernelDraft *draft, const FkTiers *tiers, FkChain *chain,
    const FkShape *inputs, guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  FkSchedule schedule = get_schedule (tiers->device, FK_TIER_GENERAL);

  schedule.is_for_lists = tiers->expects_lists;
  schedule.has_several_sizes = tiers->expects_several_sizes;
  *draft = (FkKernelDraft){ fk_chain_apply (
      chain, inputs, n_inputs, outputs, n_outputs, &schedule, NULL, error) };
  if (draft->applied && !fk_effort_check_largest (&draft->applied->effort, error))
    fk_kernel_draft_clear (draft);
  if (!draft->applied)
    return FALSE;

  draft->variant = fk_applied_get_variant (draft->applied);
  const Variant *variant = look_up_variant (tiers, draft->variant);
  if (variant && variant->executor) {
    draft->code = fk_code_ref (variant->executor->code);
    draft->binding = fk_binding_new (draft->code->plan, draft->applied);
  }
  return TRUE;
}

void fk_kernel_draft_clear (FkKernelDraft *draft)
{
  g_clear_pointer (&draft->applied, fk_applied_free);
  g_clear_pointer (&draft->code, fk_code_unref);
  g_clear_pointer (&draft->binding, fk_binding_free);
}

/* If this fails, the ordinary way finds out why. */
static void use_drafted_binding (FkTieredKernel *self, FkKernelDraft *draft)
{
  FkExecutor *executor = self->variant->executor;

  if (draft->binding && executor && executor->code == draft->code) {
    self->variant->last_call = self->tiers->n_calls;
    fk_kernel_set_bound_executor (self->kernel, executor, g_steal_pointer (&draft->binding), NULL);
  }
}

FkTieredKernel *fk_tiered_kernel_new (
    FkTiers *tiers, FkKernelDraft *draft, FkTier least, GError **error)
{
  FkApplied *applied = g_steal_pointer (&draft->applied);
  FkTieredKernel *self = g_new (FkTieredKernel, 1);
  *self = (FkTieredKernel){ tiers, fk_kernel_new_unready (tiers->device, applied),
    find_variant (tiers, draft->variant) };
  use_drafted_binding (self, draft);
  if (fk_tiered_kernel_raise (self, least, error)) {
    tiers->n_kernels++;
    return self;
  }
  /* The variant's build was planned for these shapes, which must not spoil it for others. */
  if (!self->variant->executor)
    g_ptr_array_remove (tiers->variants, self->variant);
  fk_tiered_kernel_free (self);
  return NULL;
}

void fk_tiered_kernel_free (FkTieredKernel *self)
{
  self->kernel->owner = NULL;
  fk_kernel_free (self->kernel);
  g_clear_pointer (&self->specialised, fk_executor_unref);
  g_clear_pointer (&self->build, fk_build_release);
  unref_variant (self->variant);
  g_free (self);
}

FkKernel *fk_tiered_kernel_get (const FkTieredKernel *self)
{
  return self->kernel;
}

gsize fk_tiered_kernel_count_bytes (const FkTieredKernel *self)
{
  const FkKernel *kernel = self->kernel;
  const FkPlan *plan = kernel->executor->plan;
  gboolean has_own_memory = self->specialised || !plan->schedule->is_general;
  gsize bytes = 0;

  for (guint i = 0; i < plan->buffers->len; i++) {
    FkBufferRole role = fk_plan_get_buffer (plan, i)->role;
    const FkPlaneSize *planes = fk_kernel_get_planes (kernel, i);
    /* A GPU may stage the inputs and outputs. */
    gboolean is_own = role == FK_BUFFER_STATE || role == FK_BUFFER_RECORD ||
        (has_own_memory && role != FK_BUFFER_TILE &&
            (i >= kernel->executor->n_ports || kernel->device->gpu));
    for (guint p = 0; is_own && p < fk_plan_get_buffer (plan, i)->n_planes; p++)
      bytes += planes[p].row_bytes * (fk_plan_get_buffer (plan, i)->held_rows[p] ?: planes[p].rows);
  }
  return bytes;
}

void fk_tiered_kernel_note_idle (FkTieredKernel *self)
{
  self->was_idle = TRUE;
}

/* Counts the current call. Returns: whether the kernel's shapes are worth a compile of their own */
static gboolean note_use (FkTieredKernel *self)
{
  guint64 pause = self->tiers->n_calls - self->last_call;
  gboolean has_paused = self->was_idle && pause > FK_LONGEST_PAUSE_CALLS;

  self->last_call = self->tiers->n_calls;
  self->was_idle = FALSE;
  if (self->n_calls == 0 || has_paused) {
    self->n_calls = 1;
    self->first_microseconds = g_get_monotonic_time ();
    return FALSE;
  }
  self->n_calls += pause > 0;
  /* A stream that has only ever had one size has no use for general code. */
  if (self->tiers->n_kernels == 1 && fk_kernel_get_tier (self->kernel) == FK_TIER_INTERPRETED)
    return self->n_calls > 1;
  return self->n_calls >= FK_PERSISTING_CALLS &&
      g_get_monotonic_time () - self->first_microseconds >= FK_PERSISTING_MICROSECONDS;
}

/* A variant that only passes by, such as the one size at which a zoom resamples nothing, is not
 * compiled. */
static void generalise (FkTieredKernel *self, gboolean is_worth_a_compile)
{
  Variant *variant = self->variant;

  if (self->kernel->executor == variant->executor || try_general (self) || !is_worth_a_compile ||
      self->is_misfit[FK_TIER_GENERAL])
    return;
  if (variant->first_call == 0)
    variant->first_call = self->tiers->n_calls;
  if (variant->first_call < self->tiers->n_calls)
    fk_build_start (get_general_build (self));
}

/* Has specialised code made for frames of any alignment. The kernel keeps its own meanwhile. */
static void loosen (FkTieredKernel *self)
{
  FkKernel *kernel = self->kernel;
  FkSchedule schedule = *self->specialised->plan->schedule;
  g_autoptr (FkExecutor) executor = NULL;

  if (kernel->keeps_code || !(kernel->loose_frames & ~schedule.loose_frames))
    return;
  schedule.loose_frames = kernel->loose_frames;
  FkBuild *build = fk_build_get (self->tiers->device, kernel->applied, &schedule);
  g_clear_pointer (&self->build, fk_build_release);
  fk_build_start (self->build = build);
  if (try_build (self, FK_TIER_SPECIALISED, build, &executor)) {
    kernel->retired = g_slist_prepend (kernel->retired, self->specialised);
    self->specialised = g_steal_pointer (&executor);
  }
  kernel->keeps_code = self->is_misfit[FK_TIER_SPECIALISED];
}

/* Returns: whether the kernel is on specialised code now */
static gboolean specialise (FkTieredKernel *self)
{
  if (self->kernel->executor == self->specialised) {
    loosen (self);
    return TRUE;
  }
  if (!self->build && !self->tiers->stays_general && note_use (self))
    self->build = get_build (self->kernel, FK_TIER_SPECIALISED);
  if (!self->build)
    return FALSE;
  fk_build_start (self->build);
  return try_build (self, FK_TIER_SPECIALISED, self->build, &self->specialised);
}

void fk_tiered_kernel_prepare_run (FkTieredKernel *self, gboolean is_in_list)
{
  /* On a GPU only general code takes a whole list in one launch. */
  gboolean wants_general = has_live_size (self) ||
      (is_in_list && self->tiers->device->gpu && self->kernel->executor->takes_lists &&
          self->least < FK_TIER_SPECIALISED && !self->is_misfit[FK_TIER_GENERAL]);

  if (wants_general || !specialise (self))
    generalise (self, wants_general || self->tiers->stays_general || self->tiers->n_kernels > 1);
  if (self->kernel->binding)
    self->variant->last_call = self->tiers->n_calls;
}
