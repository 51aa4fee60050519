/* Decides what each run of a plan computes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/course.h"

#include <string.h>

#include "ir/eval.h"
#include "ops/batch.h"
#include "ops/live.h"
#include "plan/apply.h"

/* The regions that `rois` took from one frame. */
typedef struct {
  GArray *rectangles, *indices;
  guint first; /* Of the next run's batch. */
} Picked;

struct FkCourse {
  FkPlan *plan;
  FkApplied *applied;
  const FkBatch *batch;
  gboolean *runs_pass, *needs_buffer;

  guint32 values[FK_MAX_VALUES];
  gboolean has_params, has_tables;

  Picked picked;
  gboolean has_new_batch; /* That the feed does not hold the next run's regions. */
  guint64 frames;         /* That `history` has seen. */

  /* Of the last run. */
  GArray *last_rectangles, *last_indices;
  guint64 last_frames;
};

static GArray *new_rectangles (void)
{
  return g_array_new (FALSE, FALSE, sizeof (FkRect));
}

FkCourse *fk_course_new (FkPlan *plan)
{
  FkCourse *course = g_new0 (FkCourse, 1);

  course->plan = plan;
  course->applied = plan->applied;
  course->batch = course->applied->context.batch;
  course->runs_pass = g_new0 (gboolean, plan->passes->len);
  course->needs_buffer = g_new0 (gboolean, plan->buffers->len);
  course->has_params = course->applied->context.lives->len == 0;
  course->picked = (Picked){ new_rectangles (), g_array_new (FALSE, FALSE, sizeof (gint)) };
  course->last_rectangles = new_rectangles ();
  course->last_indices = g_array_new (FALSE, FALSE, sizeof (gint));
  return course;
}

void fk_course_free (FkCourse *course)
{
  g_array_unref (course->picked.rectangles);
  g_array_unref (course->picked.indices);
  g_array_unref (course->last_rectangles);
  g_array_unref (course->last_indices);
  g_free (course->runs_pass);
  g_free (course->needs_buffer);
  g_free (course);
}

static void copy_pickings (FkContext *to, const FkContext *from)
{
  if (to->batch)
    to->batch->picking.expansion = from->batch->picking.expansion;
  for (guint i = 0; i < to->redactions->len; i++) {
    g_array_index (to->redactions, FkRedaction, i).picking.expansion =
        g_array_index (from->redactions, FkRedaction, i).picking.expansion;
  }
}

static void update_geometry (FkApplied *applied, const FkParams *params)
{
  g_autoptr (FkApplied) again = fk_chain_apply (applied->chain, applied->inputs, applied->n_inputs,
      applied->wishes, applied->n_outputs, &applied->context.graph->schedule, params, NULL);

  if (!again)
    return;
  copy_pickings (&applied->context, &again->context);
  for (guint i = 0; i < applied->n_outputs; i++) {
    FkOutput *output = &applied->outputs[i];
    output->picture = again->outputs[i].picture;
    output->result.is_projective = again->outputs[i].result.is_projective;
    memcpy (output->result.to_source, again->outputs[i].result.to_source,
        sizeof output->result.to_source);
  }
}

gboolean fk_course_set_params (FkCourse *course, const FkParams *params, GError **error)
{
  guint32 words[FK_MAX_VALUES] = { 0 };

  if (!fk_lives_fill (course->applied->context.lives, params, words, error))
    return FALSE;
  memcpy (course->values, words, sizeof words);
  course->has_params = TRUE;
  course->has_tables = FALSE;
  if (course->applied->context.has_live_geometry)
    update_geometry (course->applied, params);
  return TRUE;
}

static gboolean has_rois (const FkCourse *course)
{
  return course->batch && course->batch->regions && !course->batch->rectangles;
}

static gboolean has_history (const FkCourse *course)
{
  return course->batch && course->batch->step > 0;
}

static void pick (
    Picked *picked, const FkPicking *picking, const FkRegion *regions, guint n_regions)
{
  g_array_set_size (picked->rectangles, 0);
  g_array_set_size (picked->indices, 0);
  for (guint i = 0; i < n_regions; i++) {
    FkRect rectangle;
    if (fk_picking_clip (picking, &regions[i], &rectangle)) {
      g_array_append_val (picked->rectangles, rectangle);
      g_array_append_val (picked->indices, i);
    }
  }
}

guint fk_course_set_regions (FkCourse *course, const FkRegion *regions, guint n_regions)
{
  const GArray *redactions = course->applied->context.redactions;
  Picked *picked = &course->picked;

  for (guint i = 0; i < redactions->len; i++) {
    const FkRedaction *redaction = &g_array_index (redactions, FkRedaction, i);
    pick (picked, &redaction->picking, regions, n_regions);
    fk_mask_set (redaction->mask, (const FkRect *) (gpointer) picked->rectangles->data,
        picked->rectangles->len);
  }
  if (!has_rois (course))
    return 1;

  pick (picked, &course->batch->picking, regions, n_regions);
  picked->first = 0;
  course->has_new_batch = TRUE;
  return picked->rectangles->len > 0
      ? (picked->rectangles->len - 1) / (guint) course->batch->items + 1
      : 1;
}

static gboolean keeps_frame (const FkCourse *course)
{
  return has_history (course) && course->frames % course->batch->step == 0;
}

gboolean fk_course_will_write (const FkCourse *course, guint output)
{
  const FkTraits *traits = fk_chain_get_traits (course->applied->chain, output);

  if (traits->batching == FK_BATCHING_REGIONS)
    return course->picked.rectangles->len > 0 || traits->fills_empty;
  if (traits->batching == FK_BATCHING_HISTORY)
    return course->frames % traits->frames_per_result == 0;
  return course->picked.first == 0;
}

void fk_course_reset (FkCourse *course)
{
  course->frames = 0;
}

/* Going backwards, a pass is needed if a buffer that it writes is. */
static void choose_passes (FkCourse *course)
{
  const FkPlan *plan = course->plan;
  const FkApplied *applied = course->applied;

  for (guint i = 0; i < plan->buffers->len; i++) {
    FkBufferRole role = g_array_index (plan->buffers, FkBuffer, i).role;
    course->needs_buffer[i] = role == FK_BUFFER_OUTPUT
        ? fk_course_will_write (course, i - applied->n_inputs)
        : role == FK_BUFFER_STATE ? keeps_frame (course)
                                  : role == FK_BUFFER_TABLE && !course->has_tables;
  }
  for (guint i = plan->passes->len; i-- > 0;) {
    const FkPass *pass = plan->passes->pdata[i];
    course->runs_pass[i] = course->needs_buffer[pass->target];
    for (guint s = 0; course->runs_pass[i] && s < pass->n_slots; s++) {
      guint buffer = pass->slots[s].buffer;
      FkBufferRole role = g_array_index (plan->buffers, FkBuffer, buffer).role;
      course->needs_buffer[buffer] |=
          role == FK_BUFFER_SCRATCH || (role == FK_BUFFER_TABLE && plan->setup_uses_clock);
    }
  }
}

static void take_next_batch (FkCourse *course)
{
  const Picked *picked = &course->picked;
  guint count = MIN (picked->rectangles->len - picked->first, (guint) course->batch->items);

  g_array_set_size (course->last_rectangles, 0);
  g_array_set_size (course->last_indices, 0);
  if (count > 0) {
    g_array_append_vals (
        course->last_rectangles, &g_array_index (picked->rectangles, FkRect, picked->first), count);
    g_array_append_vals (
        course->last_indices, &g_array_index (picked->indices, gint, picked->first), count);
  }
  fk_regions_set (
      course->batch->regions, (const FkRect *) (gpointer) course->last_rectangles->data, count);
  course->has_new_batch = FALSE;
}

/* Returns: how many kept frames lie between the newest and the oldest of the ring */
static guint get_oldest_age (const FkBatch *batch, guint64 frames)
{
  return (guint) MIN (frames / batch->step, (guint64) batch->items - 1);
}

const gboolean *fk_course_begin_run (
    FkCourse *course, const FkRunOptions *options, FkArguments *arguments, GError **error)
{
  guint32 *values = arguments->values;

  if (!course->has_params) {
    return fk_refuse (error,
        "the chain's live values are not set; call fk_kernel_set_params() before the first run");
  }
  if (!course->has_tables)
    memcpy (values, course->values, sizeof course->values);
  values[FK_WORD_FRAME_NUMBER] = fk_as_bits (options ? (float) options->frame_number : 0);
  values[FK_WORD_TIME] = fk_as_bits (options ? (float) options->time_seconds : 0);

  if (course->has_new_batch)
    take_next_batch (course);
  values[FK_WORD_VALID_ITEMS] = course->last_rectangles->len;
  if (has_history (course)) {
    values[FK_WORD_NEWEST] =
        (guint32) (course->frames / course->batch->step % (guint) course->batch->items);
    values[FK_WORD_OLDEST_AGE] = get_oldest_age (course->batch, course->frames);
  }
  choose_passes (course);
  return course->runs_pass;
}

/* After a frame's last batch its regions stay, for a caller that sets none for the next. */
void fk_course_end_run (FkCourse *course)
{
  Picked *picked = &course->picked;

  course->has_tables = TRUE;
  course->last_frames = course->frames++;
  if (has_rois (course) && picked->rectangles->len > (guint) course->batch->items) {
    picked->first += (guint) course->batch->items;
    if (picked->first >= picked->rectangles->len)
      picked->first = 0;
    course->has_new_batch = TRUE;
  }
}

static void locate_item (const FkCourse *course, guint index, double to_frame[9])
{
  const FkBatch *batch = course->batch;

  if (batch->regions) {
    fk_regions_locate (batch->regions,
        batch->rectangles ? &batch->rectangles[index]
                          : &g_array_index (course->last_rectangles, FkRect, index),
        to_frame);
    return;
  }
  const double shift[9] = { 1, 0, fk_tiles_get_corner (&batch->tiles, (gint32) index, FK_AXIS_X), 0,
    1, fk_tiles_get_corner (&batch->tiles, (gint32) index, FK_AXIS_Y), 0, 0, 1 };
  memcpy (to_frame, shift, sizeof shift);
}

guint fk_course_get_items (const FkCourse *course, guint output, FkItem *items)
{
  const FkOutput *written = &course->applied->outputs[output];
  FkBatching batching = fk_chain_get_traits (course->applied->chain, output)->batching;
  guint count = batching == FK_BATCHING_REGIONS ? course->last_rectangles->len
                                                : MAX (written->result.shape.items, 1);

  for (guint i = 0; i < count; i++) {
    FkItem *item = &items[i];
    *item = (FkItem){ .region = -1 };
    memcpy (item->to_source, written->result.to_source, sizeof item->to_source);
    if (batching == FK_BATCHING_HISTORY) {
      item->age = MIN (count - 1 - i, get_oldest_age (course->batch, course->last_frames)) *
          course->batch->step;
    } else if (batching != FK_BATCHING_NONE) {
      double to_frame[9];
      item->region = batching == FK_BATCHING_REGIONS ? g_array_index (course->last_indices, gint, i)
                                                     : (gint) i;
      locate_item (course, i, to_frame);
      fk_picture_locate (&written->picture, to_frame, item->to_source);
    }
  }
  return count;
}
