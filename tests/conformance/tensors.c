/* Tests the tensors that only some models take: patches, quantised numbers, bfloat16 and int64.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "reference/reference.h"
#include "runner.h"

static const Case types[] = {
  CASE ("normalize:imagenet|write:chw,bfloat16", "RGB 70x3", NULL),
  CASE ("add:256|write:hwc,bfloat16", "GRAY8 256x4", NULL),
  CASE ("sub:128|mul:2.66e36|cvt:bfloat|write:chw,float", "GRAY8 256x4", NULL),
  CASE ("sub:128|sqrt|write:chw,bfloat16", "GRAY8 70x3", NULL),
  CASE ("sub:128|mul:2^25|write:chw,int64", "GRAY8 256x4", NULL),
  CASE ("sub:128|mul:2^57|write:hwc,long", "RGB 70x3", NULL),
  CASE ("sub:128|sqrt|cvt:long|write:chw", "GRAY8 70x3", NULL),
  CASE ("read:chw|resize:20x9,nearest|write:chw,float", "chw int64 37x5x1", NULL),
  { 0 },
};

static const Case quantised[] = {
  CASE ("normalize:imagenet|write:chw,int8,scale=0.0186,zero=-14", "RGB 70x3", NULL),
  CASE ("div:256|write:hwc,uint8,scale=2^-7,zero=101", "RGB 70x3", NULL),
  CASE ("write:hwc,int8,zero=-128", "BGRx 70x3", NULL),
  CASE ("gamma:2.2|write:chw,int16,scale=0.01", "NV12 70x6", NULL),
  CASE ("read:hwc,scale=0.25,zero=-3|write:chw", "hwc char 37x3x3", NULL),
  { 0 },
};

/* A float holds every class number exactly, and so must the way there and back. */
static void test_int64_keeps_whole_numbers (FkDevice *device, gconstpointer data)
{
  static const gint64 numbers[] = { 0, 1, -1, 20, 255, -100, 16777215, -16777215, G_MININT32,
    -(gint64) G_MININT32, G_GINT64_CONSTANT (3) << 31, G_GINT64_CONSTANT (-3) * (1 << 30),
    G_GINT64_CONSTANT (5) << 40, G_MININT64, G_MAXINT64, 7 };
  const Case c = CASE ("read:chw|write:hwc,int64", "chw int64 16x1x1", NULL);
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, ALIGNED);

  memcpy (frame_get_row (input, 0, 0), numbers, sizeof numbers);
  g_autoptr (Frame) output =
      run_on (kernel, device, input, ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
  g_assert_cmpmem (frame_get_row (output, 0, 0), sizeof numbers, numbers, sizeof numbers);
}

typedef struct {
  const char *input, *before, *type;
  guint size, merge, frames;
  gboolean is_interleaved;
  guint most;
} Patches;

/* Walks the dimensions in the order in which transformers' processors permute them. @planes is
 * the same batch as chw. */
static gboolean has_patch (
    const Patches *row, const Frame *output, const Frame *planes, guint item, guint patch)
{
  const FkShape *shape = &planes->shape;
  guint columns = shape->width / row->size, area = row->size * row->size;
  guint group = patch / (row->merge * row->merge), member = patch % (row->merge * row->merge);
  guint left = group % (columns / row->merge) * row->merge + member % row->merge;
  guint top = group / (columns / row->merge) * row->merge + member / row->merge;
  gsize bytes = fk_type_get_bytes (shape->type);
  const guint8 *got = frame_get_row (output, 0, (gsize) item * output->shape.patches + patch);
  static const guint8 zero[8];

  for (guint i = 0; i < shape->channels * row->frames * area; i++, got += bytes) {
    guint c = row->is_interleaved ? i % shape->channels : i / area / row->frames;
    guint rest = row->is_interleaved ? i / shape->channels : i % (area * row->frames);
    guint frame = strstr (row->before, "history")
        ? MIN (item * row->frames + rest / area, shape->items - 1)
        : item;
    guint x = left * row->size + rest % row->size, y = top * row->size + rest % area / row->size;
    if (memcmp (got,
            y < shape->height ? tensor_at (planes, frame * shape->channels + c, x, y) : zero,
            bytes) != 0)
      return FALSE;
  }
  return TRUE;
}

static void check_patches (FkDevice *device, const Patches *row, const FkSchedule *schedule)
{
  g_autofree char *most = row->most ? g_strdup_printf (",max=%u", row->most) : g_strdup ("");
  g_autofree char *chain = g_strdup_printf (
      "%s|tap:planes,(write:chw,%s)|write:patches,%s,size=%u,merge=%u,frames=%u,order=%s%s",
      row->before, row->type, row->type, row->size, row->merge, row->frames,
      row->is_interleaved ? "hwc" : "chw", most);
  g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { row->input } }, schedule);

  for (guint run = 0; runner && run < 4; run++) {
    frame_randomise (runner->inputs[0], get_seed (run));
    runner_run (runner);

    const FkShape *shape = &runner->outputs[0]->shape, *planes = &runner->outputs[1]->shape;
    guint per_item = strstr (row->before, "history") ? row->frames : 1;
    g_assert_cmpuint (shape->items, ==, (planes->items + per_item - 1) / per_item);
    g_assert_cmpuint (
        shape->patches, ==, row->most ?: planes->width * planes->height / row->size / row->size);
    g_assert_cmpuint (
        shape->patch_values, ==, planes->channels * row->frames * row->size * row->size);
    for (guint i = 0; i < shape->items * shape->patches && !g_test_failed (); i++) {
      if (!has_patch (
              row, runner->outputs[0], runner->outputs[1], i / shape->patches, i % shape->patches))
        fail_case (&runner->as_case, "patch %u is wrong", i);
    }
  }
}

static void test_patches (FkDevice *device, gconstpointer data)
{
  static const Patches rows[] = {
    { "RGB 84x56", "normalize:clip", "float", 14, 2, 2 },
    { "NV12 50x34", "resize:48x32", "half", 16, 1, 1, TRUE, 9 },
    { "GRAY8 18x12", "invert", "uchar", 2, 3, 1 },
    { "BGRA 24x8", "cvt:float4|history:3", "float", 4, 1, 2 },
    { "RGB 24x8", "history:4|div:255", "bfloat", 4, 2, 2, TRUE },
    { "RGB 30x20", "tiles:10x10", "short", 5, 1, 3 },
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    FkSchedule schedule = draw_any_schedule (random, device);
    check_patches (device, &rows[i], NULL);
    if (!is_compiled (device))
      check_patches (device, &rows[i], &schedule);
  }
}

static void test_refusals (void)
{
  static const char *const rows[][2] = {
    { "write:patches", "*patches need a size*" },
    { "write:chw,merge=2", "*only patches take \"merge\"*" },
    { "write:patches,size=14,merge=2", "*64x48 are not both multiples of 28*resize:multiple=28*" },
    { "write:patches,size=16,max=11", "*has 12 patches, past the limit of 11*" },
    { "write:chw,scale=0.5", "*for a tensor of integers*" },
    { "write:uchar,zero=3", "*for a tensor of integers*" },
    { "write:chw,int8,zero=128", "*int8 cannot hold the zero point 128*-128 to 127*" },
    { "read:scale=2", "*only a tensor takes*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 64x48" } }, rows[i][1]);
}

void add_tensor_tests (void)
{
  add_cases ("/tensors/bfloat16-and-int64", types);
  add_cases ("/tensors/quantised", quantised);
  add_device_test ("/tensors/int64-keeps-whole-numbers", test_int64_keeps_whole_numbers, NULL);
  add_device_test ("/tensors/patches", test_patches, NULL);
  g_test_add_func ("/tensors/refusals", test_refusals);
}
