/* Tests that `history` gives what a plain chain made of the right earlier frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "runner.h"

typedef struct {
  const char *input, *before, *after, *layout, *type;
  guint length, step, hop;
} Row;

/* A clip has, for each channel, that channel of each frame. */
static gboolean clip_has_frame (const Frame *clip, guint t, const Frame *single)
{
  const FkShape *shape = &clip->shape;

  for (gsize row = 0; row < (gsize) shape->channels * shape->height; row++) {
    gsize place = (row / shape->height * shape->frames + t) * shape->height + row % shape->height;
    if (memcmp (frame_get_row (clip, 0, place), frame_get_row (single, 0, row),
            single->planes[0].row_bytes) != 0)
      return FALSE;
  }
  return TRUE;
}

/* @results has those of all frames since the start, the run's own last. */
static void check_result (const Runner *runner, const Row *row, const GPtrArray *results)
{
  const Frame *output = runner->outputs[0];
  gboolean is_clip = output->shape.layout == FK_LAYOUT_CTHW;
  g_autofree FkItem *items = g_new (FkItem, row->length);
  guint now = results->len - 1;

  g_assert_cmpuint (is_clip ? output->shape.frames : output->shape.items, ==, row->length);
  g_assert_cmpuint (fk_kernel_get_items (runner->kernel, 0, items), ==, is_clip ? 1 : row->length);
  for (guint i = 0; i < row->length; i++) {
    guint age = MIN ((row->length - 1 - i) * row->step + now % row->step, now);
    const Frame *expected = results->pdata[now - age];

    if (is_clip ? !clip_has_frame (output, i, expected) : !item_equals (output, i, expected))
      fail_case (&runner->as_case, "at frame %u, place %u is not frame %u", now, i, now - age);
    if (!is_clip && (items[i].age != age || items[i].region != -1))
      fail_case (&runner->as_case, "at frame %u, item %u has the age %u", now, i, items[i].age);
  }
}

static void check_frames (Runner *runner, const Row *row, guint count)
{
  g_autoptr (GPtrArray) results = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  g_autofree char *plain = g_strdup_printf ("%s%swrite:%s,%s", row->before, row->after,
      g_str_equal (row->layout, "hwc") ? "hwc" : "chw", row->type);

  /* With a hop, the first result waits for all of its frames. */
  guint first = row->hop > 1 ? (row->length - 1) * row->step : 0;
  gboolean has_unsent = FALSE;
  for (guint now = 0; now < count && !g_test_failed (); now++) {
    frame_randomise (runner->inputs[0], get_seed (runner->n_runs));
    Frame *result = run_plainly (plain, runner->inputs[0], NULL, NULL);
    if (!result)
      return;
    g_ptr_array_add (results, result);

    guint launches = runner_run (runner);
    gboolean is_due = now >= first && (now - first) % (row->step * row->hop) == 0;
    has_unsent = !is_due && (has_unsent || now % row->step == 0);
    if ((runner->outputs[0] != NULL) != is_due)
      fail_case (&runner->as_case, "frame %u is wrongly sent or held back", now);
    else if (runner->outputs[0])
      check_result (runner, row, results);
    if ((launches > 0) != (now % row->step == 0))
      fail_case (&runner->as_case, "frame %u takes %u launches", now, launches);
  }

  if (g_test_failed ())
    return;
  g_assert_cmpint (fk_kernel_drain (runner->kernel), ==, has_unsent);
  if (has_unsent) {
    frame_randomise (runner->inputs[0], get_seed (runner->n_runs));
    runner_run (runner);
    check_result (runner, row, results);
    g_assert_false (fk_kernel_drain (runner->kernel));
  }
}

static void test_frames_come_oldest_first (FkDevice *device, gconstpointer data)
{
  static const Row rows[] = {
    { "RGB 9x5", "", "", "chw", "float", 4, 1, 1 },
    { "RGBA 16x4", "", "", "hwc", "uchar", 1, 1, 1 },
    { "GRAY8 33x3", "", "", "cthw", "uchar", 1, 2, 1 },
    { "NV12 40x22", "resize:16x8|normalize:clip|", "", "cthw", "float", 5, 2, 1 },
    { "I420 21x13", "letterbox:12x12|", "div:255|", "cthw", "half", 3, 1, 4 },
    { "BGRA 21x13", "cvt:float4|", "resize:8x8,bicubic|", "hwc", "float", 3, 3, 2 },
    { "RGBA64_LE 12x6", "blur:3|", "flip:v|blur:3|", "chw", "float", 2, 2, 2 },
    { "BGRA 12x6", "", "expr:v*a|", "cthw", "int", 3, 1, 1 },
    { "NV12 12x6", "flip:h|", "expr:v|balance:saturation=0.5|", "chw", "float", 3, 1, 1 },
    { "RGB 12x6", "redact|", "balance:hue=0.3|", "chw", "float", 3, 1, 1 },
    { "rggb 12x6", "", "gray|", "chw", "float", 3, 1, 1 },
    { "chw uchar 9x4x6", "read:chw|argmax|", "", "chw", "uchar", 3, 1, 2 },
    { "hwc short 9x4x2", "read:hwc|", "", "cthw", "short", 3, 1, 1 },
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (guint i = 0; i < (is_compiled (device) ? 1 : count_rounds (3)) * G_N_ELEMENTS (rows); i++) {
    const Row *row = &rows[i % G_N_ELEMENTS (rows)];
    g_autofree char *chain = g_strdup_printf ("%shistory:%u,step=%u,hop=%u|%swrite:%s,%s",
        row->before, row->length, row->step, row->hop, row->after, row->layout, row->type);
    FkSchedule schedule = draw_any_schedule (random, device);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { row->input } }, &schedule);
    if (!runner)
      continue;

    check_frames (runner, row, 2 * row->length * row->step + 3);
    fk_kernel_reset (runner->kernel);
    check_frames (runner, row, row->length * row->step + 1);
    fk_kernel_reset (runner->kernel);
    check_frames (runner, row, row->step + 1);
  }
}

/* The passes before `history` see a single item, and only one pass follows them. */
static void test_each_frame_is_computed_once (FkDevice *device, gconstpointer data)
{
  const Setup setup = { "resize:20x12,lanczos|blur:9|history:16,hop=2|write:cthw",
    { "NV12 64x48" } };
  g_autoptr (Runner) runner = runner_new (device, &setup, NULL);
  g_autoptr (FkPlan) plan =
      runner ? make_plan (&runner->as_case, &(FkSchedule){ .target = FK_TARGET_GPU }) : NULL;
  if (!plan)
    return;

  for (guint i = 0; i + 1 < plan->passes->len; i++)
    g_assert_cmpuint (((const FkPass *) plan->passes->pdata[i])->items, ==, 1);
  runner_run (runner);
  for (guint now = 1; now < 20; now++) {
    gboolean is_sent = now >= 15 && now % 2;
    g_assert_cmpuint (runner_run (runner), ==, fk_kernel_get_n_passes (runner->kernel) - !is_sent);
  }
}

void add_history_tests (void)
{
  add_device_test ("/history/frames-come-oldest-first", test_frames_come_oldest_first, NULL);
  add_device_test ("/history/each-frame-is-computed-once", test_each_frame_is_computed_once, NULL);
}
