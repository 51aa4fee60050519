/* Programs: their tiers, their lists of frames, and what they compile and keep.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <malloc.h>

#include "library.h"

#define IMAGENET "resize:short=40|crop:32x32|normalize:imagenet|write:chw"
#define PATIENCE (60 * G_TIME_SPAN_SECOND)

typedef struct {
  FkDevice *device; /* It counts only this test's work, and has no disk cache. */
  FkChain *chain;
  FkProgram *program;
} Fixture;

static Fixture *fixture_new (FkDevice *like, const char *text)
{
  const FkDeviceOptions options = { fk_device_get_backend (like), .cache_dir = "" };
  Fixture *fixture = g_new (Fixture, 1);

  fixture->device = fk_device_new (&options, NULL);
  fixture->chain = parse_chain (text);
  fixture->program = fk_program_new (fixture->chain, fixture->device);
  return fixture;
}

static void fixture_free (Fixture *fixture)
{
  fk_program_free (fixture->program);
  fk_chain_unref (fixture->chain);
  fk_device_unref (fixture->device);
  g_free (fixture);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Fixture, fixture_free)

static FkShape get_shape (const char *format, guint width, guint height)
{
  return (FkShape){ .format = fk_format_find (format), .width = width, .height = height };
}

static FkKernel *get_kernel (Fixture *fixture, FkTier least, const FkShape *shape)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = fk_program_get_kernel (fixture->program, least, shape, 1, NULL, 1, &error);

  g_assert_no_error (error);
  g_assert_cmpint (fk_kernel_get_tier (kernel), >=, least);
  return kernel;
}

static FkKernel *new_reference (const Fixture *fixture, const FkShape *shape)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel =
      fk_kernel_new (fixture->chain, get_portable_device (), shape, 1, NULL, 1, &error);

  g_assert_no_error (error);
  return kernel;
}

/* Returns: how many kernels were compiled, or would have been had no other test done that */
static guint64 count_builds (const Fixture *fixture)
{
  FkStats stats = get_stats (fixture->device);
  return stats.compiles + stats.cache_hits;
}

static Frame *new_input (const FkShape *shape, guint32 seed)
{
  Frame *frame = frame_new (shape, TIGHT);

  frame_randomise (frame, seed);
  return frame;
}

static Frame *run (FkKernel *kernel, const Frame *input)
{
  Frame *output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);
  g_autoptr (GError) error = NULL;

  fk_kernel_run (kernel, &input->frame, &output->frame, NULL, &error);
  g_assert_no_error (error);
  return output;
}

static void check_run (FkKernel *kernel, FkKernel *reference, const FkShape *shape, guint32 seed)
{
  g_autoptr (Frame) input = new_input (shape, seed);
  g_autoptr (Frame) got = run (kernel, input);
  g_autoptr (Frame) wanted = run (reference, input);

  g_assert_true (frame_has_same_rows (got, wanted));
  g_assert_true (frame_has_its_guards (got));
}

static void test_equal_bytes (FkDevice *device, gconstpointer unused)
{
  static const char *const cases[][2] = { { "RGB", IMAGENET },
    { "NV12", "letterbox:48x48|blur:7|gamma:2.2|write:hwc" } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Fixture) fixture = fixture_new (device, cases[i][1]);
    const FkShape shape = get_shape (cases[i][0], 131, 78);
    g_autoptr (FkKernel) reference = new_reference (fixture, &shape);
    for (FkTier tier = FK_TIER_INTERPRETED; tier <= FK_TIER_SPECIALISED; tier++) {
      g_autoptr (FkKernel) kernel = get_kernel (fixture, tier, &shape);
      g_assert_cmpuint (count_builds (fixture), ==, tier);
      g_assert_cmpint (fk_kernel_get_tier (kernel), ==, tier);
      check_run (kernel, reference, &shape, tier);
    }
  }
}

/* The values and the regions are given once, and the history reaches back across each swap. */
static void test_swaps (FkDevice *device, gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new (device, "gamma:@gamma|redact:pixelate|resize:24x16|history:3|write:chw");
  const FkShape shape = get_shape ("RGB", 64, 48), other = get_shape ("RGB", 66, 50);
  g_autoptr (FkKernel) kernel = get_kernel (fixture, FK_TIER_INTERPRETED, &shape);
  g_autoptr (FkKernel) reference = new_reference (fixture, &shape);
  g_autoptr (FkParams) params = fk_params_new ();
  const FkRegion region = { 5, 7, 30, 21 };

  fk_kernel_free (get_kernel (fixture, FK_TIER_INTERPRETED, &other));
  fk_params_set (params, "gamma", &(double){ 1.7 }, 1);
  for (guint i = 0; i < 2; i++) {
    g_assert_true (fk_kernel_set_params (i ? kernel : reference, params, NULL));
    fk_kernel_set_regions (i ? kernel : reference, &region, 1);
  }

  const FkResult *result = fk_kernel_get_result (kernel, 0);
  gint64 deadline = g_get_monotonic_time () + PATIENCE;
  for (guint frame = 0, n_specialised = 0; n_specialised < 3; frame++) {
    FkTier before = fk_kernel_get_tier (kernel);
    check_run (kernel, reference, &shape, frame);
    g_assert_cmpint (fk_kernel_get_tier (kernel), >=, before);
    n_specialised += fk_kernel_get_tier (kernel) == FK_TIER_SPECIALISED;
    g_assert_cmpint (g_get_monotonic_time (), <, deadline);
    g_usleep (2000);
  }
  g_assert_true (fk_kernel_get_result (kernel, 0) == result);
  g_assert_null (fk_kernel_get_warnings (kernel)[0]);
}

static void test_only_size (FkDevice *device, gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (device, "flip:h|mul:0.7");
  const FkShape shape = get_shape ("NV12", 64, 48);
  g_autoptr (FkKernel) kernel = get_kernel (fixture, FK_TIER_INTERPRETED, &shape);
  g_autoptr (FkKernel) reference = new_reference (fixture, &shape);

  for (gint64 deadline = g_get_monotonic_time () + PATIENCE;
       fk_kernel_get_tier (kernel) != FK_TIER_SPECIALISED; g_usleep (2000)) {
    check_run (kernel, reference, &shape, 1);
    g_assert_cmpint (g_get_monotonic_time (), <, deadline);
  }
  g_assert_cmpuint (count_builds (fixture), ==, 1);
}

/* Sizes from 41 up are all shrunk, so they need the same general code. */
static FkShape choose_photo (GRand *rand)
{
  return get_shape ("RGB", g_rand_int_range (rand, 41, 160), g_rand_int_range (rand, 41, 160));
}

static void test_passing_sizes (FkDevice *device, gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (device, IMAGENET);
  g_autoptr (GRand) rand = g_rand_new_with_seed (get_seed (0));

  for (guint i = 0; i < 300; i++) {
    const FkShape shape = choose_photo (rand);
    g_autoptr (FkKernel) kernel = get_kernel (fixture, FK_TIER_GENERAL, &shape);
    g_autoptr (Frame) input = frame_new (&shape, TIGHT);
    for (guint repeat = 0; repeat < 3; repeat++)
      frame_free (run (kernel, input));
    g_assert_cmpint (fk_kernel_get_tier (kernel), ==, FK_TIER_GENERAL);
  }
  g_assert_cmpuint (count_builds (fixture), <=, 4);
}

#define N_ITEMS 40

static void check_list (Fixture *fixture, const FkParams *params, FkMemory memory, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  g_autoptr (GPtrArray) frames = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  g_autoptr (GError) error = NULL;
  const FkShape result = parse_shape ("chw:32x24");
  FkProgramItem items[N_ITEMS] = { 0 };

  for (guint i = 0; i < N_ITEMS; i++) {
    /* Few sizes keep the reference cheap, and have kernels come more than once. */
    const FkShape shape =
        get_shape (i % 4 ? "RGB" : "NV12", 70 + 7 * g_rand_int_range (rand, 0, 4), 60);
    Frame *input = new_input (&shape, seed + i), *output = frame_new (&result, TIGHT);
    g_ptr_array_add (frames, input);
    g_ptr_array_add (frames, output);
    items[i] = (FkProgramItem){ shape, .input = input->frame, .output = output->frame };
    guint8 *copy = send_to_device (fixture->device, memory, input->block, input->block_bytes);
    items[i].input.memory = memory;
    for (guint p = 0; p < input->n_planes; p++)
      items[i].input.data[p] = copy + ((guint8 *) input->frame.data[p] - input->block);
  }
  fk_program_run (fixture->program, FK_TIER_GENERAL, items, N_ITEMS, params, NULL, &error);
  g_assert_no_error (error);

  g_autoptr (FkProgram) references = fk_program_new (fixture->chain, get_portable_device ());
  for (gsize i = 0; i < N_ITEMS; i++) {
    const Frame *input = frames->pdata[2 * i], *output = frames->pdata[2 * i + 1];
    g_autoptr (FkKernel) reference =
        fk_program_get_kernel (references, FK_TIER_SPECIALISED, &input->shape, 1, NULL, 1, NULL);
    g_assert_true (fk_kernel_set_params (reference, params, NULL));
    g_autoptr (Frame) wanted = run (reference, input);
    g_assert_true (frame_has_same_rows (output, wanted));
    g_assert_true (frame_has_its_guards (output));
    fetch_from_device (fixture->device, memory,
        (guint8 *) items[i].input.data[0] - ((guint8 *) input->frame.data[0] - input->block), NULL,
        0);
  }
}

static void test_lists (FkDevice *device, gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (device, "resize:32x24|gamma:@gamma|write:chw");
  g_autoptr (FkParams) params = fk_params_new ();
  guint n_passes = 0;

  fk_params_set (params, "gamma", &(double){ 1.4 }, 1);
  check_list (fixture, params, FK_MEMORY_HOST, 1);
  fk_params_set (params, "gamma", &(double){ 0.6 }, 1);
  check_list (fixture, params, FK_MEMORY_PINNED, 2);
  for (guint i = 0; i < 2; i++) {
    const FkShape shape = get_shape (i ? "RGB" : "NV12", 70, 60);
    g_autoptr (FkKernel) kernel = get_kernel (fixture, FK_TIER_GENERAL, &shape);
    n_passes += fk_kernel_get_n_passes (kernel);
  }

  FkStats before = get_stats (fixture->device);
  check_list (fixture, params, FK_MEMORY_DEVICE, 3);
  g_assert_cmpuint (get_stats (fixture->device).launches - before.launches, <=, n_passes);
  g_assert_cmpuint (get_stats (fixture->device).runs - before.runs, ==, N_ITEMS);
}

/* Adds an input, the interpreter's result for it, and an output to @frames. */
static FkProgramItem add_item (const Fixture *fixture, FkShape shape, GPtrArray *frames)
{
  g_autoptr (FkProgram) references = fk_program_new (fixture->chain, get_portable_device ());
  g_autoptr (FkKernel) reference =
      fk_program_get_kernel (references, FK_TIER_INTERPRETED, &shape, 1, NULL, 1, NULL);
  Frame *input = new_input (&shape, frames->len), *wanted = run (reference, input);
  Frame *output = frame_new (&wanted->shape, TIGHT);

  g_ptr_array_add (frames, input);
  g_ptr_array_add (frames, wanted);
  g_ptr_array_add (frames, output);
  return (FkProgramItem){ shape, .input = input->frame, .output = output->frame };
}

/* A GPU cuts the large frames into parts. The outputs' rows are aligned in some, and not in others.
 */
static void test_uneven_list (FkDevice *device, gconstpointer chain)
{
  static const guint sides[][2] = { { 16, 8 }, { 700, 410 }, { 33, 90 }, { 64, 64 }, { 1, 1 },
    { 333, 250 }, { 48, 9 } };
  g_autoptr (Fixture) fixture = fixture_new (device, chain);
  g_autoptr (GPtrArray) frames = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  FkProgramItem items[G_N_ELEMENTS (sides)];

  for (guint i = 0; i < G_N_ELEMENTS (sides); i++) {
    items[i] = add_item (fixture, get_shape ("RGB", sides[i][0], sides[i][1]), frames);
    const Frame *output = frames->pdata[frames->len - 1];
    guint8 *copy =
        send_to_device (fixture->device, FK_MEMORY_DEVICE, output->block, output->block_bytes);

    items[i].output.memory = FK_MEMORY_DEVICE;
    items[i].output.data[0] = copy + ((guint8 *) output->frame.data[0] - output->block);
  }
  g_assert_true (fk_program_run (
      fixture->program, FK_TIER_GENERAL, items, G_N_ELEMENTS (sides), NULL, NULL, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (sides); i++) {
    Frame *output = frames->pdata[3 * i + 2];
    fetch_from_device (fixture->device, FK_MEMORY_DEVICE,
        (guint8 *) items[i].output.data[0] - ((guint8 *) output->frame.data[0] - output->block),
        output->block, output->block_bytes);
    g_assert_true (frame_has_same_rows (output, frames->pdata[3 * i + 1]));
    g_assert_true (frame_has_its_guards (output));
  }
}

/* These have two matrices by default. One needs no resize, and one no pad either. */
static void test_cameras (FkDevice *device, gconstpointer chain)
{
  static const guint sides[][2] = { { 200, 600 }, { 90, 50 }, { 64, 36 }, { 64, 64 }, { 51, 700 } };
  g_autoptr (Fixture) fixture = fixture_new (device, chain);
  g_autoptr (GPtrArray) frames = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  FkProgramItem items[G_N_ELEMENTS (sides)];

  for (guint i = 0; i < G_N_ELEMENTS (sides); i++)
    items[i] = add_item (fixture, get_shape ("NV12", sides[i][0], sides[i][1]), frames);
  FkStats before = get_stats (fixture->device);
  g_assert_true (fk_program_run (
      fixture->program, FK_TIER_GENERAL, items, G_N_ELEMENTS (sides), NULL, NULL, NULL));
  g_assert_cmpuint (get_stats (fixture->device).launches - before.launches, ==, 1);
  for (gsize i = 0; i < G_N_ELEMENTS (sides); i++)
    g_assert_true (frame_has_same_rows (frames->pdata[3 * i + 2], frames->pdata[3 * i + 1]));
}

#define N_STREAMS 5

/* Stream 0 comes twice in each list, and so is out of step with the others. */
static void test_streams (FkDevice *device, gconstpointer text)
{
  g_autoptr (Fixture) fixture = fixture_new (device, text);
  FkKernel *kernels[N_STREAMS + 1], *references[N_STREAMS];
  FkShape shapes[N_STREAMS];

  for (guint i = 0; i < N_STREAMS; i++) {
    shapes[i] = get_shape ("RGB", 60 + i / 2 * 9, 44);
    kernels[i] = fk_program_get_stream_kernel (
        fixture->program, i, FK_TIER_GENERAL, &shapes[i], 1, NULL, 1, NULL);
    references[i] = new_reference (fixture, &shapes[i]);
  }
  kernels[N_STREAMS] = kernels[0];
  for (guint round = 0; round < 5; round++) {
    g_autoptr (GPtrArray) frames = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
    FkFrame inputs[N_STREAMS + 1], outputs[N_STREAMS + 1];
    for (guint i = 0; i <= N_STREAMS; i++) {
      guint stream = i % N_STREAMS;
      const FkRegion region = { 3 * stream + round, 2 * stream, 20, 11 + stream };
      Frame *input = new_input (&shapes[stream], 10 * round + i);
      Frame *output = frame_new (&fk_kernel_get_result (kernels[i], 0)->shape, TIGHT);
      fk_kernel_set_regions (kernels[i], &region, 1);
      fk_kernel_set_regions (references[stream], &region, 1);
      g_ptr_array_add (frames, output);
      g_ptr_array_add (frames, run (references[stream], input));
      g_ptr_array_add (frames, input);
      inputs[i] = input->frame;
      outputs[i] = output->frame;
    }

    guint64 before = get_stats (fixture->device).launches;
    g_assert_true (fk_kernels_run (kernels, inputs, outputs, N_STREAMS + 1, NULL, NULL));
    g_assert_cmpuint (get_stats (fixture->device).launches - before, <=,
        (guint64) 3 * fk_kernel_get_n_passes (kernels[0]));
    for (guint i = 0; i < frames->len; i += 3)
      g_assert_true (frame_has_same_rows (frames->pdata[i], frames->pdata[i + 1]));
  }
  for (guint i = 0; i < N_STREAMS; i++) {
    fk_kernel_free (kernels[i]);
    fk_kernel_free (references[i]);
  }
}

/* The second list's kernels are bound by several threads, and its last shape is refused. */
static void test_many_new_sizes (void)
{
  g_autoptr (FkDevice) device =
      fk_device_new (&(FkDeviceOptions){ "cpu-portable", .n_threads = 4, .cache_dir = "" }, NULL);
  g_autoptr (FkChain) chain = parse_chain ("crop:0,0,40,40|resize:9x7|write:chw");
  const Fixture fixture = { device, chain, fk_program_new (chain, device) };
  FkShape shapes[N_ITEMS + 1];
  FkKernel *kernels[N_ITEMS + 1];
  GError *error = NULL;

  for (guint round = 0; round < 2; round++) {
    for (guint i = 0; i <= N_ITEMS; i++)
      shapes[i] = get_shape ("RGB", i < N_ITEMS ? 41 + i : 8, 41 + round);
    g_assert_cmpuint (fk_program_get_kernels (fixture.program, FK_TIER_GENERAL, shapes, NULL,
                          N_ITEMS + 1, kernels, &error),
        ==, N_ITEMS);
    take_error (&error, FK_ERROR_ARGUMENT, "crop");
    for (guint i = 0; i < N_ITEMS; i++) {
      g_autoptr (FkKernel) reference = i % 8 ? NULL : new_reference (&fixture, &shapes[i]);
      if (reference)
        check_run (kernels[i], reference, &shapes[i], i);
      fk_kernel_free (kernels[i]);
    }
  }
  fk_program_free (fixture.program);
}

static void test_bad_item (void)
{
  g_autoptr (Fixture) fixture = fixture_new (get_portable_device (), "crop:0,0,40,40");
  const FkProgramItem items[] = { { get_shape ("RGB", 64, 48) }, { get_shape ("RGB", 8, 8) } };
  GError *error = NULL;

  g_assert_false (fk_program_run (fixture->program, FK_TIER_GENERAL, items, 2, NULL, NULL, &error));
  take_error (&error, FK_ERROR_ARGUMENT, "item 1: op 1");
  g_assert_cmpuint (get_stats (fixture->device).runs, ==, 0);
}

static void test_extreme_size_first (void)
{
  g_autoptr (Fixture) fixture = fixture_new (get_portable_device (), "history:1024|write:chw");
  const FkShape huge = get_shape ("GRAY8", 1000, 1000), small = get_shape ("GRAY8", 8, 8);
  GError *error = NULL;

  g_assert_null (
      fk_program_get_kernel (fixture->program, FK_TIER_GENERAL, &huge, 1, NULL, 1, &error));
  take_error (&error, FK_ERROR_LIMIT, "limit");
  g_autoptr (FkKernel) kernel = get_kernel (fixture, FK_TIER_GENERAL, &small);
  g_assert_cmpint (fk_kernel_get_tier (kernel), ==, FK_TIER_GENERAL);
}

static void test_held_kernel (void)
{
  g_autoptr (Fixture) fixture = fixture_new (get_portable_device (), "invert");
  const FkShape shape = get_shape ("GRAY8", 8, 8);
  g_autoptr (FkKernel) held = get_kernel (fixture, FK_TIER_GENERAL, &shape);
  g_autoptr (FkKernel) reference = new_reference (fixture, &shape);

  for (guint width = 9; width < 600; width++) {
    const FkShape other = get_shape ("GRAY8", width, 8);
    fk_kernel_free (get_kernel (fixture, FK_TIER_GENERAL, &other));
  }
  g_autoptr (FkKernel) again = get_kernel (fixture, FK_TIER_GENERAL, &shape);
  g_assert_true (again == held);
  g_clear_pointer (&fixture->program, fk_program_free);
  check_run (held, reference, &shape, 1);
}

static gsize count_heap_bytes (void)
{
  struct mallinfo2 heap = mallinfo2 ();
  return heap.uordblks + heap.hblkhd;
}

/* FK_TEST_LENGTH=25 makes it 100,000 sizes. Under a sanitizer the heap's count stands still, and
 * the check for leaks takes its place. */
static void test_flat_memory (FkDevice *device, gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (device, "resize:4x4|write:chw");
  const FkShape largest = get_shape ("GRAY8", 400, 400),
                result = parse_shape ("chw:4x4,channels=1");
  g_autoptr (Frame) input = frame_new (&largest, TIGHT);
  g_autoptr (Frame) output = frame_new (&result, TIGHT);
  guint count = count_rounds (4000);
  gsize settled_bytes = 0;
  guint64 settled_allocations = 0;

  for (guint i = 0; i < count; i++) {
    guint number = i * 7919 % (330 * 330);
    const FkProgramItem item = { get_shape ("GRAY8", 8 + number % 330, 8 + number / 330),
      .input = input->frame, .output = output->frame };
    g_assert_true (fk_program_run (fixture->program, FK_TIER_GENERAL, &item, 1, NULL, NULL, NULL));
    if (i == 1000) {
      settled_bytes = count_heap_bytes ();
      settled_allocations = get_stats (fixture->device).allocations;
    }
  }
  g_assert_cmpuint (count_heap_bytes (), <, settled_bytes + (256 << 10));
  g_assert_cmpuint (get_stats (fixture->device).allocations, <=, settled_allocations + 3);
}

static gpointer use_own_program (gpointer data)
{
  Fixture own = *(const Fixture *) data;
  own.program = fk_program_new (own.chain, own.device);
  const FkShape shape = get_shape ("RGB", 90, 70);
  g_autoptr (FkKernel) reference = new_reference (&own, &shape);

  for (FkTier tier = FK_TIER_INTERPRETED; tier <= FK_TIER_SPECIALISED; tier++) {
    g_autoptr (FkKernel) kernel = get_kernel (&own, tier, &shape);
    for (guint i = 0; i < 3; i++)
      check_run (kernel, reference, &shape, i);
  }
  fk_program_free (own.program);
  return NULL;
}

static void test_threads (FkDevice *device, gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (device, "resize:31x17|add:3");
  GThread *threads[4];

  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new (NULL, use_own_program, fixture);
  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
  g_assert_cmpuint (get_stats (fixture->device).compiles, <=, 2);
}

void add_program_tests (void)
{
  add_device_test ("/program/tiers-give-equal-bytes", test_equal_bytes, NULL);
  add_device_test ("/program/swaps-keep-values-regions-and-history", test_swaps, NULL);
  add_device_test ("/program/an-only-size-needs-one-compile", test_only_size, NULL);
  add_device_test ("/program/passing-sizes-are-not-compiled", test_passing_sizes, NULL);
  add_device_test ("/program/a-list-takes-one-launch-for-each-pass", test_lists, NULL);
  add_device_test ("/program/cameras-share-a-launch/letterbox", test_cameras,
      "letterbox:64x64|div:255|write:chw");
  add_device_test ("/program/cameras-share-a-launch/resize", test_cameras,
      "resize:64x36|normalize:imagenet|write:chw");
  add_device_test ("/program/an-uneven-list/pixels", test_uneven_list, "invert|write:RGBA");
  add_device_test ("/program/an-uneven-list/tiles", test_uneven_list, "resize:scale=0.7|write:chw");
  add_device_test (
      "/program/an-uneven-list/scratch", test_uneven_list, "resize:40x40,like=pillow|equalize");
  add_device_test ("/program/streams-keep-their-regions-and-history", test_streams,
      "redact:pixelate|resize:24x16|history:3|write:chw");
  add_device_test ("/program/streams-keep-their-state", test_streams,
      "redact:fill|resize:24x16|expr:v-prev|write:chw");
  add_device_test ("/program/memory-stays-flat", test_flat_memory, NULL);
  add_device_test ("/program/threads-share-their-code", test_threads, NULL);
  g_test_add_func ("/program/threads-bind-many-new-sizes", test_many_new_sizes);
  g_test_add_func ("/program/names-a-bad-item", test_bad_item);
  g_test_add_func ("/program/a-refused-size-spoils-no-other", test_extreme_size_first);
  g_test_add_func ("/program/a-held-kernel-lasts", test_held_kernel);
}
