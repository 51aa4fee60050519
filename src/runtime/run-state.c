/* Decides what each run of a kernel computes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/run-state.h"

#include <string.h>

#include "plan/controls.h"
#include "plan/geometry.h"
#include "stage/words.h"

/* The regions that `rois` took from one frame. */
typedef struct {
  GArray *cutouts, *indices;
  guint first;   /* Of the next run's batch. */
  GError *error; /* This says why the first region was skipped that should have given an item. */
} Picked;

struct FkRunState {
  FkApplied *applied;
  const FkControls *controls;
  FkBatchRule batch;

  guint32 values[FK_MAX_VALUES];
  gboolean has_params;

  Picked picked;
  gboolean has_new_batch; /* The feed does not hold the next run's regions. */
  guint64 frames;         /* `history` has seen so many. */
  gboolean has_unsent;    /* It has kept a frame since its last result. */
  gboolean is_draining;   /* The next run only sends those frames. */
  guint state_bits;       /* These are the upper bits of FK_WORD_NEWEST. */

  /* These come from the options of the run that has begun. */
  guint skipped_outputs;
  gboolean is_partial;

  /* Of the last run. */
  GArray *last_cutouts, *last_indices;
  guint64 last_frames;
};

static gboolean has_rois (const FkRunState *state)
{
  return state->batch.picks_regions;
}

static GArray *new_cutouts (void)
{
  return g_array_new (FALSE, FALSE, sizeof (FkCutout));
}

FkRunState *fk_run_state_new (FkApplied *applied)
{
  FkRunState *state = g_new0 (FkRunState, 1);

  state->applied = applied;
  state->controls = &applied->context.controls;
  state->batch = fk_controls_get_batch_rule (state->controls);
  state->has_params = state->controls->lives->len == 0;
  if (!has_rois (state))
    return state;
  state->picked = (Picked){ new_cutouts (), g_array_new (FALSE, FALSE, sizeof (gint)) };
  state->last_cutouts = new_cutouts ();
  state->last_indices = g_array_new (FALSE, FALSE, sizeof (gint));
  return state;
}

void fk_run_state_free (FkRunState *state)
{
  g_clear_pointer (&state->picked.cutouts, g_array_unref);
  g_clear_pointer (&state->picked.indices, g_array_unref);
  g_clear_error (&state->picked.error);
  g_clear_pointer (&state->last_cutouts, g_array_unref);
  g_clear_pointer (&state->last_indices, g_array_unref);
  g_free (state);
}

gboolean fk_run_state_set_params (FkRunState *state, const FkParams *params, GError **error)
{
  guint32 words[FK_MAX_VALUES] = { 0 };

  if (!fk_controls_fill_lives (state->controls, params, words, error))
    return FALSE;
  /* Other geometry only tells where pixels come from, and no run needs it. */
  gboolean is_needed = state->controls->has_live_size;
  if (state->controls->has_live_geometry &&
      !fk_applied_update_geometry (state->applied, params, is_needed ? error : NULL) && is_needed)
    return FALSE;
  memcpy (state->values, words, sizeof words);
  state->has_params = TRUE;
  return TRUE;
}

void fk_run_state_unset_params (FkRunState *state)
{
  state->has_params = FALSE;
}

static gboolean has_history (const FkRunState *state)
{
  return state->batch.step > 0;
}

static void pick (FkRunState *state, const FkRegion *regions, guint n_regions)
{
  Picked *picked = &state->picked;

  g_array_set_size (picked->cutouts, 0);
  g_array_set_size (picked->indices, 0);
  g_clear_error (&picked->error);
  for (guint i = 0; i < n_regions; i++) {
    GError **error = picked->error ? NULL : &picked->error;
    FkCutout cutout;
    if (fk_controls_cut_region (state->controls, &regions[i], &cutout, error)) {
      g_array_append_val (picked->cutouts, cutout);
      g_array_append_val (picked->indices, i);
    }
  }
}

guint fk_run_state_set_regions (FkRunState *state, const FkRegion *regions, guint n_regions)
{
  Picked *picked = &state->picked;

  fk_controls_set_regions (state->controls, regions, n_regions);
  if (!has_rois (state))
    return 1;

  pick (state, regions, n_regions);
  picked->first = 0;
  state->has_new_batch = TRUE;
  return picked->cutouts->len > 0 ? (picked->cutouts->len - 1) / state->batch.items + 1 : 1;
}

gboolean fk_run_state_check_regions (const FkRunState *state, GError **error)
{
  if (state->picked.error)
    g_propagate_error (error, g_error_copy (state->picked.error));
  return !state->picked.error;
}

void fk_run_state_set_overlays (FkRunState *state, const FkOverlay *overlays, guint n_overlays)
{
  fk_controls_set_overlays (state->controls, overlays, n_overlays);
}

void fk_run_state_set_geometry (FkRunState *state, guint input, const FkInputGeometry *geometry)
{
  fk_controls_set_geometry (state->controls, input, geometry);
}

gboolean fk_run_state_will_keep (const FkRunState *state)
{
  return has_history (state) && !state->is_draining && state->frames % state->batch.step == 0;
}

/* With a hop, the first result waits until the ring is full. */
static gboolean sends_history (const FkRunState *state)
{
  if (!fk_run_state_will_keep (state))
    return state->is_draining;
  guint64 kept = state->frames / state->batch.step;
  guint64 first = state->batch.hop > 1 ? (guint64) state->batch.items - 1 : 0;
  return kept >= first && (kept - first) % state->batch.hop == 0;
}

/* Returns: whether the next runs store into the same place of their rings, and send alike */
static gboolean are_in_step (const FkRunState *a, const FkRunState *b)
{
  guint64 step = a->batch.step, period = step * (guint64) a->batch.items;

  return a->frames % period == b->frames % period &&
      MIN (a->frames, period) / step == MIN (b->frames, period) / step &&
      a->is_draining == b->is_draining && sends_history (a) == sends_history (b);
}

gboolean fk_run_state_runs_alike (const FkRunState *a, const FkRunState *b)
{
  return !has_rois (a) && (!has_history (a) || are_in_step (a, b)) &&
      (a->controls->lives->len == 0 || memcmp (a->values, b->values, sizeof a->values) == 0);
}

gboolean fk_run_state_has_same_half (const FkRunState *a, const FkRunState *b)
{
  return a->state_bits == b->state_bits;
}

gboolean fk_run_state_will_write (const FkRunState *state, guint output)
{
  const FkTraits *traits = fk_chain_get_traits (state->applied->chain, output);

  if (traits->batching == FK_BATCHING_REGIONS)
    return state->picked.cutouts->len > 0 || traits->fills_empty;
  if (traits->batching == FK_BATCHING_HISTORY)
    return sends_history (state);
  return state->picked.first == 0 && !state->is_draining;
}

gboolean fk_run_state_is_writing (const FkRunState *state, guint output)
{
  return !(state->skipped_outputs >> output & 1) && fk_run_state_will_write (state, output);
}

void fk_run_state_reset (FkRunState *state)
{
  state->frames = state->state_bits = 0;
  state->has_unsent = state->is_draining = FALSE;
}

/* The run that follows stands in the place of the last frame's. */
gboolean fk_run_state_drain (FkRunState *state)
{
  state->frames -= state->has_unsent && !state->is_draining;
  state->is_draining = state->has_unsent;
  return state->is_draining;
}

gboolean fk_run_state_reads_inputs (const FkRunState *state)
{
  return !state->is_draining;
}

/* The pass of a chain's only output may be the one that stores the state. */
gboolean fk_run_state_sees_frame (const FkRunState *state)
{
  return !state->is_draining && !(state->applied->n_outputs == 1 && state->skipped_outputs & 1);
}

guint fk_run_state_count_regions (const FkRunState *state)
{
  return state->last_cutouts ? state->last_cutouts->len : 0;
}

void fk_run_state_take_history (FkRunState *state, FkRunState *from)
{
  state->frames = from->frames;
  state->state_bits = from->state_bits;
  state->has_unsent = from->has_unsent;
  state->is_draining = from->is_draining;
  fk_run_state_reset (from);
}

/* Going backwards, a pass is needed if a buffer that it writes is. */
static void choose_passes (const FkRunState *state, FkPassChoice *choice)
{
  const FkPlan *plan = choice->plan;
  gboolean has_tables =
      choice->has_tables && memcmp (choice->table_values, state->values, sizeof state->values) == 0;

  for (guint i = 0; i < plan->buffers->len; i++) {
    const FkBuffer *buffer = fk_plan_get_buffer (plan, i);
    FkBufferRole role = buffer->role;
    choice->needs_buffer[i] = role == FK_BUFFER_OUTPUT
        ? fk_run_state_is_writing (state, i - plan->n_inputs)
        : buffer->alternates || role == FK_BUFFER_MEASURE ? fk_run_state_sees_frame (state)
        : role == FK_BUFFER_STATE                         ? fk_run_state_will_keep (state)
                                                          : role == FK_BUFFER_TABLE && !has_tables;
  }
  for (guint i = plan->passes->len; i-- > 0;) {
    const FkPass *pass = plan->passes->pdata[i];
    choice->runs_pass[i] = choice->needs_buffer[pass->target];
    for (guint s = 0; choice->runs_pass[i] && s < pass->n_slots; s++) {
      guint buffer = pass->slots[s].buffer;
      FkBufferRole role = g_array_index (plan->buffers, FkBuffer, buffer).role;
      choice->needs_buffer[buffer] |=
          role == FK_BUFFER_SCRATCH || (role == FK_BUFFER_TABLE && plan->setup_uses_clock);
    }
  }
}

static void take_next_batch (FkRunState *state)
{
  const Picked *picked = &state->picked;
  guint count = MIN (picked->cutouts->len - picked->first, state->batch.items);

  g_array_set_size (state->last_cutouts, 0);
  g_array_set_size (state->last_indices, 0);
  if (count > 0) {
    g_array_append_vals (
        state->last_cutouts, &g_array_index (picked->cutouts, FkCutout, picked->first), count);
    g_array_append_vals (
        state->last_indices, &g_array_index (picked->indices, gint, picked->first), count);
  }
  fk_controls_set_cutouts (
      state->controls, (const FkCutout *) (gpointer) state->last_cutouts->data, count);
  state->has_new_batch = FALSE;
}

/* Returns: how many kept frames lie between the newest and the oldest of the ring */
static guint get_oldest_age (const FkBatchRule *batch, guint64 frames)
{
  return (guint) MIN (frames / batch->step, (guint64) batch->items - 1);
}

gboolean fk_run_state_begin_run (FkRunState *state, const FkRunOptions *options,
    FkArguments *arguments, FkPassChoice *choice, GError **error)
{
  guint32 *values = arguments->values;

  if (!state->has_params) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the chain's live values are not set; call fk_kernel_set_params() before the first run");
  }
  memcpy (values, state->values, sizeof state->values);
  fk_controls_fill_clock (state->controls, options, values);

  if (state->has_new_batch)
    take_next_batch (state);
  values[FK_WORD_VALID_ITEMS] = fk_run_state_count_regions (state);
  values[FK_WORD_NEWEST] = state->state_bits;
  if (has_history (state)) {
    values[FK_WORD_NEWEST] |= (guint32) (state->frames / state->batch.step % state->batch.items);
    values[FK_WORD_OLDEST_AGE] = get_oldest_age (&state->batch, state->frames);
  }
  state->skipped_outputs = options ? options->skipped_outputs : 0;
  state->is_partial = options && options->is_partial;
  choose_passes (state, choice);
  return TRUE;
}

/* After a frame's last batch its regions stay, for a caller that sets none for the next. */
void fk_run_state_end_run (FkRunState *state, FkPassChoice *choice)
{
  Picked *picked = &state->picked;
  gboolean has_stored = fk_run_state_sees_frame (state) && !state->is_partial;

  choice->has_tables = TRUE;
  memcpy (choice->table_values, state->values, sizeof state->values);
  state->last_frames = state->frames;
  if (!state->is_partial) {
    state->has_unsent =
        !sends_history (state) && (state->has_unsent || fk_run_state_will_keep (state));
    state->is_draining = FALSE;
    state->frames++;
  }
  if (has_rois (state) && picked->cutouts->len > state->batch.items) {
    picked->first += state->batch.items;
    if (picked->first >= picked->cutouts->len)
      picked->first = 0;
    state->has_new_batch = TRUE;
  }
  if (has_stored && picked->first == 0)
    state->state_bits = (state->state_bits ^ 1u << FK_BIT_STATE_HALF) | 1u << FK_BIT_HAS_STATE;
}

static FkCutout get_cutout (const FkRunState *state, guint index)
{
  const FkCutout *own = fk_controls_get_own_cutouts (state->controls);

  return own ? own[index] : g_array_index (state->last_cutouts, FkCutout, index);
}

guint fk_run_state_get_items (const FkRunState *state, guint output, FkItem *items)
{
  const FkResult *result = &state->applied->outputs[output].result;
  FkBatching batching = fk_chain_get_traits (state->applied->chain, output)->batching;
  guint count =
      batching == FK_BATCHING_REGIONS ? state->last_cutouts->len : MAX (result->shape.items, 1);

  for (guint i = 0; i < count; i++) {
    FkItem *item = &items[i];
    *item = (FkItem){ .region = -1 };
    fk_applied_locate_item (state->applied, output, NULL, item);
    if (batching == FK_BATCHING_HISTORY) {
      /* An item of several frames has the age of its newest. */
      guint length = state->batch.items;
      guint newer = length - MIN ((i + 1) * MAX (result->shape.frames, 1), length);
      item->age =
          MIN (newer, get_oldest_age (&state->batch, state->last_frames)) * state->batch.step +
          (guint) (state->last_frames % state->batch.step);
    } else if (batching != FK_BATCHING_NONE) {
      const FkCutout cutout = get_cutout (state, i);
      item->region =
          batching == FK_BATCHING_REGIONS ? g_array_index (state->last_indices, gint, i) : (gint) i;
      fk_applied_locate_item (state->applied, output, &cutout, item);
    }
  }
  return count;
}
