/* Kernel files, through the library. The fake reads PTX's globals, and runs none of its code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/cuda-device.h"
#include "gpu.h"
#include "runtime/device-private.h"
#include "temp-dir.h"

#define TRIPLE "read:uchar4|cvt:float4|mul:3|write"

typedef struct {
  FkDevice *gpu;
  TempDir *dir;
  GPtrArray *plans; /* That the fake's modules stand for. */
  FkChain *chain;
  FkShape shape;
} Bench;

typedef struct {
  const char *name;
  void (*test) (Bench *bench);
  enum {
    ANYWHERE,
    ON_A_GPU,
    ON_THE_FAKE
  } place;
} Case;

static void use_chain (Bench *bench, const char *text, const char *shape)
{
  g_clear_pointer (&bench->chain, fk_chain_unref);
  bench->chain = fk_chain_new (text, NULL);
  g_assert_nonnull (bench->chain);
  g_assert_true (fk_shape_parse (shape, &bench->shape, NULL));
}

static void prepare_fake (Bench *bench, const FkShape *outputs)
{
  if (the_fake) {
    FkPlan *plan = fk_plan_new (bench->chain, &bench->shape, 1, outputs,
        fk_chain_count_outputs (bench->chain), &(FkSchedule){ FK_TARGET_GPU }, NULL);
    g_ptr_array_add (bench->plans, plan);
    the_fake->passes = plan->passes;
  }
}

static const char *emit (Bench *bench, const char *target)
{
  prepare_fake (bench, NULL);
  return temp_dir_emit (
      bench->dir, "kernel", bench->chain, &bench->shape, (FkEmitOptions){ target });
}

static FkKernel *try_file (Bench *bench, const char *path, GError **error)
{
  return fk_kernel_new_from_file (path, bench->chain, bench->gpu, &bench->shape, 1, NULL,
      fk_chain_count_outputs (bench->chain), error);
}

static FkKernel *load (Bench *bench, const char *path)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = try_file (bench, path, &error);
  g_assert_no_error (error);
  return kernel;
}

static void assert_refused (Bench *bench, const char *name, FkError code, const char *words)
{
  g_autoptr (GError) error = NULL;
  const char *path = temp_dir_find (bench->dir, name);

  g_assert_null (try_file (bench, path, &error));
  g_test_message ("%s", error->message);
  assert_says (error, (int) code, words);
  assert_says (error, (int) code, path);
}

static void set_k (FkKernel *kernel, double k)
{
  g_autoptr (FkParams) params = fk_params_new ();
  fk_params_set (params, "k", &k, 1);
  g_assert_true (fk_kernel_set_params (kernel, params, NULL));
}

static void run (FkKernel *kernel, const FkFrame *input, const FkFrame *output, guint frame_number)
{
  g_autoptr (GError) error = NULL;
  const FkRunOptions options = { .frame_number = frame_number, .time_seconds = frame_number / 8.0 };
  fk_kernel_run (kernel, input, output, &options, &error);
  g_assert_no_error (error);
}

/* Each run has another alignment, and every second one new values. */
static void compare_with_cpu (Bench *bench, const char *path)
{
  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu-portable" });
  g_autoptr (FkKernel) reference =
      fk_kernel_new (bench->chain, cpu, &bench->shape, 1, NULL, 1, NULL);
  g_autoptr (FkKernel) kernel = load (bench, path);
  const Placement placements[] = { ALIGNED, ASKEW, (Placement){ 4, 4, 4 }, TIGHT };

  g_assert_cmpuint (fk_kernel_get_n_passes (kernel), ==, 1);
  for (guint i = 0; i < G_N_ELEMENTS (placements); i++) {
    g_autoptr (Frame) input = frame_new (&bench->shape, placements[i]);
    g_autoptr (Frame) output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, placements[i]);
    frame_randomise (input, i);
    g_autoptr (Mirror) from =
        mirror_new (bench->gpu, i < 3 ? FK_MEMORY_DEVICE : FK_MEMORY_HOST, input);
    g_autoptr (Mirror) to = mirror_new (bench->gpu, from->frame.memory, output);
    if (i % 2 == 0) {
      set_k (kernel, 1.5 + i);
      set_k (reference, 1.5 + i);
    }
    run (kernel, &from->frame, &to->frame, i);
    run (reference, &input->frame, &output->frame, i);
    if (!mirror_equals (to, output))
      g_test_fail_printf ("run %u differs from the CPU's", i);
    if (the_fake) {
      const FkPass *last = the_fake->passes->pdata[the_fake->passes->len - 1];
      g_assert_cmpuint (the_fake->last_grid_x, ==,
          fk_pass_count_thread_blocks (last, the_fake->last_launched.aligned));
    }
  }
}

static void test_same_bytes (Bench *bench)
{
  static const char *const chains[][2] = {
    { "gamma:@k|mul:0.3|add:0.7|write", "RGBA:1282x362" },
    { "resize:100x60,antialias=false|mul:@k|write:chw", "P010_10LE:161x91" },
    { "expr:pow(v/255,1+t)*255+n+(t*1e10/3)%9|write", "RGB:64x48" },
    { "crops:((1,1,9,9),(5,3,30,20)),size=8x8|write:chw", "NV12:48x32" },
  };
  static const char *const targets[] = { "ptx", "cuda", "cubin", "fatbin" };

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    use_chain (bench, chains[i][0], chains[i][1]);
    for (guint t = 0; t < (the_fake ? 1 : G_N_ELEMENTS (targets)); t++) {
      g_test_message ("%s as %s", chains[i][0], targets[t]);
      compare_with_cpu (bench, emit (bench, targets[t]));
    }
  }
}

static void assert_multiplies (Bench *bench, const char *name, guint factor)
{
  g_autoptr (FkKernel) kernel = load (bench, temp_dir_find (bench->dir, name));
  g_autoptr (Frame) input = frame_new (&bench->shape, TIGHT);
  g_autoptr (Frame) output = frame_new (&bench->shape, TIGHT);

  g_test_message ("%s should multiply by %u", name, factor);
  frame_randomise (input, factor);
  run (kernel, &input->frame, &output->frame, 0);
  for (gsize i = 0; i < fk_shape_get_bytes (&bench->shape); i++)
    g_assert_cmpuint (
        frame_get_row (output, 0, 0)[i], ==, MIN (factor * frame_get_row (input, 0, 0)[i], 255));
}

static guint get_architecture (const Bench *bench)
{
  return ((const FkCudaDevice *) bench->gpu->handle)->architecture;
}

static void test_edited_ptx (Bench *bench)
{
  emit (bench, "ptx");
  assert_multiplies (bench, "kernel", 3);
  temp_dir_edit (bench->dir, "kernel", "0f40400000", "0f40a00000");
  assert_multiplies (bench, "kernel", 5);
  if (!has_program ("nvcc", TRUE))
    return;

  guint sm = get_architecture (bench);
  temp_dir_run (bench->dir, 0,
      "cp kernel k.ptx && nvcc -arch=sm_%u -cubin k.ptx -o cubin && "
      "nvcc -arch=sm_%u -fatbin -Xfatbin -compress-all k.ptx -o fatbin",
      sm, sm);
  assert_multiplies (bench, "cubin", 5);
  assert_multiplies (bench, "fatbin", 5);
}

static void test_edited_source (Bench *bench)
{
  emit (bench, "cuda");
  temp_dir_edit (bench->dir, "kernel", "3.0f", "7.0f");
  assert_multiplies (bench, "kernel", 7);
  if (!has_program ("nvcc", TRUE))
    return;

  temp_dir_run (
      bench->dir, 0, "nvcc -arch=sm_%u -fatbin -x cu kernel -o fatbin", get_architecture (bench));
  assert_multiplies (bench, "fatbin", 7);
}

static void test_driver_refuses (Bench *bench)
{
  emit (bench, "ptx");
  temp_dir_edit (bench->dir, "kernel", "ret;", "nonsense;");
  assert_refused (bench, "kernel", FK_ERROR_FILE, "nonsense");
  emit (bench, "cuda");
  temp_dir_edit (bench->dir, "kernel", "3.0f", "nonsense");
  assert_refused (bench, "kernel", FK_ERROR_COMPILE, "nonsense");

  const char *other = get_architecture (bench) / 10 == 8 ? "sm_90" : "sm_80";
  for (guint i = 0; i < 2; i++) {
    temp_dir_emit (bench->dir, "kernel", bench->chain, &bench->shape,
        (FkEmitOptions){ i ? "fatbin" : "cubin", other });
    assert_refused (bench, "kernel", FK_ERROR_FILE, "made for this GPU");
  }
  emit (bench, "cubin");
  assert_multiplies (bench, "kernel", 3);
}

static void test_log_is_passed_on (Bench *bench)
{
  emit (bench, "ptx");
  the_fake->jit_failure = 218;
  the_fake->jit_log = "line 7; error \xff";
  assert_refused (bench, "kernel", FK_ERROR_FILE, "line 7; error");
  assert_refused (bench, "kernel", FK_ERROR_FILE, "made for this GPU, sm_90");
  the_fake->jit_failure = 0;
  the_fake->jit_log = NULL;
}

static void test_other_frames (Bench *bench)
{
  use_chain (bench, "write:RGB", "NV12:64x48");
  const char *path = emit (bench, "ptx");

  use_chain (bench, "write:RGB", "NV21:64x48");
  assert_refused (bench, "kernel", FK_ERROR_SHAPE, "input 0 is NV12 64x48, but here that is NV21");
  use_chain (bench, "write:RGB", "NV12:64x46");
  assert_refused (bench, "kernel", FK_ERROR_SHAPE, "NV12 64x46");
  use_chain (bench, "write:RGBA", "NV12:64x48");
  assert_refused (bench, "kernel", FK_ERROR_SHAPE, "output 0 is RGB 64x48");
  use_chain (bench, "tap:more|write:RGB", "NV12:64x48");
  assert_refused (bench, "kernel", FK_ERROR_SHAPE, "the chain has 2");
  use_chain (bench, "write:RGB", "NV12:64x48,colorimetry=bt709");
  assert_refused (bench, "kernel", FK_ERROR_SHAPE, "with --in NV12:64x48,colorimetry=bt709");

  /* These tags are what the file took for granted, or play no part. */
  use_chain (bench, "write:RGB", "NV12:64x48,colorimetry=bt601,chroma-site=jpeg,par=2/1");
  compare_with_cpu (bench, path);
}

/* No chain gives these frames unless it is asked to. */
static void test_own_frames (Bench *bench)
{
  static const char *const files[][3] = {
    { "resize:height=25,filter=nearest", "NV12:64x48", "NV12:33x25" },
    { "resize:height=25,filter=nearest|pad:2,2,2,2", "NV12:64x48", "NV12:37x29" },
    { "resize:filter=nearest", "RGBA:64x48", "RGBA:20x10,par=1/1" },
    { "resize:filter=nearest|write:chw", "RGBA:64x48", "chw:20x10" },
    { "tonemap", "P010_10LE:64x48,colorimetry=bt2100-pq", "P010_10LE" },
    { "write:NV12", "RGBA:64x48", "NV12,colorimetry=bt709,chroma-site=mpeg2" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    FkShape output;
    FkResult asked;
    use_chain (bench, files[i][0], files[i][1]);
    g_assert_true (fk_shape_parse (files[i][2], &output, NULL));
    g_assert_true (fk_chain_query (bench->chain, &bench->shape, 1, &output, &asked, 1, NULL));
    prepare_fake (bench, &output);
    const char *path = temp_dir_emit_for (
        bench->dir, "kernel", bench->chain, &bench->shape, &output, (FkEmitOptions){ "ptx" });

    g_autoptr (FkKernel) kernel = load (bench, path);
    g_autofree char *given = fk_shape_print (&fk_kernel_get_result (kernel, 0)->shape);
    g_autofree char *wanted = fk_shape_print (&asked.shape);
    g_assert_cmpstr (given, ==, wanted);
  }

  /* What the caller states is never overruled. */
  g_autoptr (GError) error = NULL;
  const FkShape stated = { .colorimetry.matrix = FK_MATRIX_BT601 };
  g_assert_null (fk_kernel_new_from_file (temp_dir_find (bench->dir, "kernel"), bench->chain,
      bench->gpu, &bench->shape, 1, &stated, 1, &error));
  assert_says (error, FK_ERROR_SHAPE, "other tags");
}

static void test_tags_follow_input (Bench *bench)
{
  use_chain (bench, "flip:h", "NV12:64x48");
  const char *path = emit (bench, "ptx");

  use_chain (bench, "flip:h", "NV12:64x48,colorimetry=bt709");
  g_autoptr (FkKernel) kernel = load (bench, path);
  g_assert_cmpint (fk_kernel_get_result (kernel, 0)->shape.colorimetry.matrix, ==, FK_MATRIX_BT709);
}

static void test_other_chains (Bench *bench)
{
  use_chain (bench, "mul:@k", "RGBA:64x48");
  emit (bench, "ptx");

  use_chain (bench, "mul:2", "RGBA:64x48");
  assert_refused (bench, "kernel", FK_ERROR_ARGUMENT, "\"@k\", which the chain does not have");
  use_chain (bench, "resize:640x480|median:5|rotate:@k|resize:64x48", "RGBA:64x48");
  assert_refused (bench, "kernel", FK_ERROR_ARGUMENT, "one pass");
  use_chain (bench, "redact|mul:@k", "RGBA:64x48");
  assert_refused (bench, "kernel", FK_ERROR_ARGUMENT, "redact");
  use_chain (bench, "mul:@k|history:2|write:chw", "RGBA:64x48");
  assert_refused (bench, "kernel", FK_ERROR_ARGUMENT, "history");
}

static void test_broken_files (Bench *bench)
{
  static const char *const edits[][3] = {
    { "fk_version = 1", "fk_version = 2", "unknown version 2" },
    { "fk_version", "other", "\"fk_version\"" },
    { "fk_manifest", "other", "\"fk_manifest\"" },
    { "fused_pass_0 ", "other ", "\"fused_pass_0\"" },
    { "98,108,111,99,107,61,", "98,108,111,99,120,61,", "\"block\" under [pass 0]" },
    { "91,99,104,97,105,110,93,", "", "manifest cannot be read" },
  };

  assert_refused (bench, "absent", FK_ERROR_FILE, "cannot read");
  for (guint i = 0; i < G_N_ELEMENTS (edits); i++) {
    emit (bench, "ptx");
    temp_dir_edit (bench->dir, "kernel", edits[i][0], edits[i][1]);
    assert_refused (bench, "kernel", FK_ERROR_FILE, edits[i][2]);
  }
  temp_dir_write (bench->dir, "kernel", "\177ELF\2\1", -1);
  assert_refused (bench, "kernel", FK_ERROR_FILE, "cut short");
}

static void test_source_needs_nvrtc (Bench *bench)
{
  g_autofree char *nvrtc = g_strdup (g_getenv ("FK_NVRTC"));

  g_setenv ("FK_NVRTC", "no-such-file", TRUE);
  compare_with_cpu (bench, emit (bench, "ptx"));
  emit (bench, "cuda");
  assert_refused (bench, "kernel", FK_ERROR_UNAVAILABLE, "CUDA C needs NVRTC");
  g_setenv ("FK_NVRTC", nvrtc, TRUE);
}

static void test_each_call_fails (Bench *bench)
{
  use_chain (bench, "gamma:@k", "RGBA:64x48");
  const char *path = emit (bench, "ptx");
  guint n_objects = the_fake->n_objects, n_errors = 0;

  the_fake->failure = 2;
  the_fake->is_sticky = FALSE;
  for (guint nth = 1; the_fake->fail_in == 0; nth++) {
    g_autoptr (GError) error = NULL;
    the_fake->fail_in = nth;
    fk_kernel_free (try_file (bench, path, &error));
    n_errors += error != NULL;
    g_assert_cmpuint (the_fake->n_objects, ==, n_objects);
  }
  the_fake->fail_in = 0;
  g_assert_cmpuint (n_errors, >, 8);
}

static guint8 compute_stored (guint8 input, guint sum)
{
  static const guint steps[] = { 7, 50, 110, 190 };
  return (guint8) (steps[input & 3] + sum);
}

/* What version-1.ptx does, with the offsets that it has in the argument block. */
static void run_stored (const FkPass *pass, const FkArguments *arguments, guint frames)
{
  struct {
    guint8 *data;
    gsize stride;
  } slots[3];
  float values[10];

  memcpy (slots, (const char *) arguments + 8, sizeof slots);
  memcpy (values, (const char *) arguments + 520, sizeof values);
  g_assert_cmpuint (the_fake->last_grid_x, ==, 3);
  for (gsize y = 0; y < 6; y++) {
    for (gsize x = 0; x < 40; x++) {
      gsize step = slots[2].data[y * slots[2].stride + x] & 3;
      slots[1].data[y * slots[1].stride + x] =
          slots[0].data[4 * step] + (guint) (values[0] + values[9]);
    }
  }
}

static void test_stored_file (Bench *bench)
{
  FkPass pass = { .items = 2, .threads_x = 16, .threads_y = 4, .n_slots = 3 };
  g_autoptr (GPtrArray) passes = g_ptr_array_new ();
  FakeCuda before = the_fake ? *the_fake : (FakeCuda){ 0 };

  g_ptr_array_add (passes, &pass);
  if (the_fake) {
    the_fake->passes = passes;
    the_fake->run_pass = run_stored;
  }
  use_chain (bench, "add:@k", "GRAY8:40x6");
  g_autoptr (FkKernel) kernel =
      load (bench, g_test_get_filename (G_TEST_BUILT, "version-1.ptx", NULL));
  g_autoptr (Frame) input = frame_new (&bench->shape, ASKEW);
  g_autoptr (Frame) output = frame_new (&bench->shape, ALIGNED);

  frame_randomise (input, 1);
  set_k (kernel, 20);
  run (kernel, &input->frame, &output->frame, 3);
  for (guint i = 0; i < 40 * 6; i++) {
    g_assert_cmpuint (frame_get_sample (output, 0, i % 40, i / 40), ==,
        compute_stored (frame_get_sample (input, 0, i % 40, i / 40), 23));
  }
  if (the_fake)
    the_fake->run_pass = before.run_pass;
}

static const Case cases[] = {
  { "gives-the-same-bytes", test_same_bytes },
  { "version-1-still-launches", test_stored_file },
  { "own-frames-are-the-default", test_own_frames },
  { "tags-follow-the-input", test_tags_follow_input },
  { "other-frames-are-refused", test_other_frames },
  { "other-chains-are-refused", test_other_chains },
  { "broken-files-are-refused", test_broken_files },
  { "edited-ptx-changes-the-picture", test_edited_ptx, ON_A_GPU },
  { "edited-source-changes-the-picture", test_edited_source, ON_A_GPU },
  { "mistakes-and-other-cards-are-refused", test_driver_refuses, ON_A_GPU },
  { "driver-log-is-passed-on", test_log_is_passed_on, ON_THE_FAKE },
  { "only-source-needs-nvrtc", test_source_needs_nvrtc, ON_THE_FAKE },
  { "each-failing-call-is-no-leak", test_each_call_fails, ON_THE_FAKE },
};

/* The test's path ends in the back end. */
static void run_case (gconstpointer data)
{
  const FkDeviceOptions options = { strrchr (g_test_get_path (), '/') + 1, .cache_dir = "" };
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) plans = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_plan_free);
  g_autoptr (FkDevice) gpu = fk_device_new (&options, &error);
  if (!gpu) {
    skip_for_want_of_gpu (error);
    return;
  }

  g_autoptr (TempDir) dir = temp_dir_new ();
  Bench bench = { gpu, dir, plans };
  use_chain (&bench, TRIPLE, "RGBA:1282x362");
  ((const Case *) data)->test (&bench);
  fk_chain_unref (bench.chain);
}

void add_file_tests (void)
{
  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    for (guint i = 0; c->place != (the_fake ? ON_A_GPU : ON_THE_FAKE) && i < 2; i++) {
      g_autofree char *path = g_strdup_printf ("/file/%s/%s", c->name, i ? "ptx" : "cuda");
      g_test_add_data_func (path, c, run_case);
    }
  }
}
