/* General kernels: planned at one size and run at another, they give the specialised bytes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/apply.h"
#include "runner.h"
#include "runtime/kernel-private.h"

static FkApplied *apply (const FkChain *chain, const FkShape *input, const FkShape *constraint,
    const FkSchedule *schedule)
{
  return fk_chain_apply (chain, input, 1, constraint, 1, schedule, NULL, NULL);
}

/* Returns: an input of the variant of @applied, which has another size if one is found */
static FkShape find_other_input (const FkApplied *applied, const FkSchedule *schedule)
{
  static const guint growths[][2] = { { 97, 55 }, { 96, 72 }, { 12, 0 }, { 0, 8 } };

  for (guint i = 0; i < G_N_ELEMENTS (growths); i++) {
    FkShape input = applied->inputs[0];
    input.width += growths[i][0];
    input.height += growths[i][1];
    input.window.x += input.window.width ? growths[i][0] / 3 : 0;
    input.window.height += input.window.width ? growths[i][1] : 0;

    g_autoptr (FkApplied) other = apply (applied->chain, &input, applied->constraints, schedule);
    if (other && fk_applied_get_variant (other) == fk_applied_get_variant (applied))
      return input;
  }
  return applied->inputs[0];
}

/* A size that has slipped into the code shows here, even where these two have the same bytes. */
static void check_same_code (const Case *c, const FkPlan *plan)
{
  g_autoptr (FkPlan) own = make_plan (c, plan->schedule);
  g_autofree char *first = hash_passes (plan), *second = own ? hash_passes (own) : NULL;

  if (g_strcmp0 (first, second) != 0)
    fail_case (c, "the general code depends on the size");
}

static FkKernel *make_general_kernel (
    FkDevice *device, const Case *c, const FkSchedule *schedule, GError **error)
{
  g_autoptr (FkChain) chain = fk_chain_new (c->chain, NULL);
  FkShape input = parse_shape (c->input), constraint = parse_shape (c->output);
  g_autoptr (FkKernel) kernel =
      fk_kernel_new_unready (device, apply (chain, &input, &constraint, schedule));
  FkShape other = find_other_input (kernel->applied, schedule);
  g_autoptr (FkCode) code =
      fk_code_new (chain, device, &other, 1, &constraint, 1, schedule, NULL, error);
  g_autoptr (FkExecutor) executor = code ? fk_executor_new (code, NULL, error) : NULL;

  if (!executor || !fk_kernel_set_executor (kernel, executor, error) ||
      (c->params && !set_params (kernel, c->params, error)))
    return NULL;
  if (device == get_portable_device ())
    check_same_code (c, code->plan);
  return g_steal_pointer (&kernel);
}

static void check_scheduled (
    FkDevice *device, const Case *c, const FkSchedule *schedule, const Frame *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkKernel) kernel = make_general_kernel (device, c, schedule, &error);

  /* Only a GPU's compiler has a limit that ordinary chains reach. */
  if (!kernel && !(is_gpu (device) && g_error_matches (error, FK_ERROR, FK_ERROR_LIMIT)))
    fail_case (c, "%s", error->message);
  for (guint i = 0; kernel && i < 2; i++) {
    g_autoptr (Frame) input = make_input (c->input, i ? ASKEW : ALIGNED);
    g_autoptr (Frame) output =
        run_on (kernel, device, input, i ? ASKEW : ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);

    if (!have_same_bytes (output, expected))
      fail_case (c, "%s, the general kernel for a %s has other bytes", i ? "askew" : "aligned",
          schedule->target == FK_TARGET_GPU ? "GPU" : "CPU");
  }
}

void check_general (FkDevice *device, const Case *c, FkTarget target, const Frame *expected)
{
  check_scheduled (device, c, &(FkSchedule){ target, .is_general = TRUE }, expected);
}

static void check_against_specialised (FkDevice *device, const Case *c)
{
  FkDevice *portable = get_portable_device ();
  g_autoptr (FkKernel) kernel = make_kernel (portable, c, NULL);
  if (!kernel)
    return;

  g_autoptr (Frame) input = make_input (c->input, ALIGNED);
  g_autoptr (Frame) expected =
      run_on (kernel, portable, input, ALIGNED, FK_MEMORY_HOST, FK_MEMORY_HOST);
  if (!is_gpu (device))
    check_general (device, c, FK_TARGET_CPU, expected);
  if (is_gpu (device) || device == portable)
    check_general (device, c, FK_TARGET_GPU, expected);
}

static void test_examples (FkDevice *device, gconstpointer data)
{
  for (guint i = 0; fk_op_get (i); i++) {
    const FkOpDescription *op = fk_op_get (i);
    g_autoptr (FkChain) chain = fk_chain_new (op->example, NULL);
    const char *format = op->example_format
        ?: i % 2 || device == get_portable_device () ? "NV12"
                                                     : "RGBA";
    g_autofree char *input = g_strconcat (format, " 150x49", NULL);
    const FkTraits *traits = fk_chain_get_traits (chain, 0);
    const FkShape shape = parse_shape (input);

    if (fk_chain_count_outputs (chain) == 1 && traits->batching != FK_BATCHING_REGIONS &&
        traits->frames_per_result == 1 &&
        fk_chain_query (chain, &shape, 1, NULL, &(FkResult){ 0 }, 1, NULL))
      check_against_specialised (device, &(Case) CASE (op->example, input, NULL));
  }
}

/* Code for lists keeps a resize and a pad that have nothing to do, before any op. */
static void test_idle_stages (FkDevice *device, gconstpointer data)
{
  static const FkSchedule schedule = { FK_TARGET_GPU, .is_general = TRUE, .is_for_lists = TRUE,
    .has_several_sizes = TRUE };
  g_autoptr (GRand) random = g_rand_new_with_seed (g_test_rand_int ());

  if (!is_gpu (device) && device != get_portable_device ())
    return;
  for (guint i = 0; fk_op_get (i); i += is_gpu (device) ? 12 : 1) {
    const char *resize = DRAW (random, "resize:66x50", "letterbox:66x50", "letterbox:66x70");
    const char *filter = DRAW (random, "|", "|", ",bicubic|", ",nearest|", ",area|", ",lanczos|");
    const char *write = DRAW (random, "|write:chw", "|write:chw", "|write:hwc,uchar", "");
    g_autofree char *text = g_strconcat (resize, filter, fk_op_get (i)->example, write, NULL);
    const Case c = CASE (text,
        DRAW (random, "NV12 66x50 mpeg2", "I420 66x50 jpeg full", "P010_10LE 66x50", "Y41B 66x50",
            "A420 66x50", "RGBA 66x50"),
        NULL);
    g_autoptr (FkChain) chain = fk_chain_new (text, NULL);
    const FkShape shape = parse_shape (c.input);

    if (!chain || fk_chain_get_traits (chain, 0)->batching != FK_BATCHING_NONE ||
        !fk_chain_query (chain, &shape, 1, NULL, &(FkResult){ 0 }, 1, NULL))
      continue;
    g_autoptr (Frame) input = make_input (c.input, ALIGNED);
    g_autoptr (Frame) expected = run_plainly (text, input, NULL, NULL);
    check_scheduled (device, &c, &schedule, expected);
  }
}

/* These are large enough for cells, for several tiles and for every loop over taps. */
static void test_ratios (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("resize:short=96|crop:80x80|div:255|write:chw", "RGB 517x301", NULL),
    CASE ("resize:20x9,lanczos|write:hwc,half", "RGB 701x333", NULL),
    CASE ("resize:301x77,bicubic", "RGBA 97x50", NULL),
    CASE ("resize:210x90", "NV12 700x400 window=33,21,415,203", NULL),
    CASE ("resize:210x90", "NV12 700x400 window=34,20,101,77", NULL),
    CASE ("resize:150x66,area", "P010_10LE 400x300 interlaced", NULL),
    CASE ("letterbox:160x160|div:255|write:chw", "NV12 480x270", NULL),
    CASE ("letterbox:160x160,antialias=true|write:chw", "I420 271x483", NULL),
    CASE ("resize:200x100,nearest|flip:hv", "YUY2 333x77", NULL),
    CASE ("read:chw|resize:90x40,bicubic|write:chw", "chw float 203x91x2", NULL),
    CASE ("blur:15|resize:scale=0.4|sharpen|write:NV12", "RGB 403x150", NULL),
    CASE ("box:31|dilate:9|median:3", "GRAY8 300x131", NULL),
    CASE ("expr:v*x/w+h/(y+h)|rotate:20,border=reflect", "RGB 200x100", NULL),
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    check_against_specialised (device, &cases[i]);
}

/* Each count of taps is dealt to the loops in its own way, and a narrow source leaves no room for
 * their padding. The sizes of one chain share their code. */
static void test_tap_counts (FkDevice *device, gconstpointer data)
{
  static const char *const kinds[][2] = { { "resize:70x13", "NV12" },
    { "resize:70x13,area|write:chw", "RGB" },
    { "read:chw|resize:70x13,bicubic|write:chw", "chw float" },
    { "letterbox:70x40|write:chw", "NV12" } };
  static const double ratios[] = { 0.07, 0.6, 1, 1.2, 1.5, 1.9, 2.4, 3, 3.3, 3.9, 4.4, 5.2, 7,
    13.5 };

  for (guint k = 0; k < G_N_ELEMENTS (kinds); k++) {
    for (guint i = 0; i < G_N_ELEMENTS (ratios); i++) {
      g_autofree char *input = g_strdup_printf ("%s %dx%d%s", kinds[k][1], (int) (70 * ratios[i]),
          (int) (13 * ratios[i]) + 1, g_str_has_prefix (kinds[k][1], "chw") ? "x1" : "");
      check_against_specialised (device, &(Case) CASE (kinds[k][0], input, NULL));
    }
  }
}

static guint count_variants (const char *text, const char *words, gboolean has_window)
{
  g_autoptr (FkChain) chain = fk_chain_new (text, NULL);
  g_autoptr (GHashTable) variants =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint i = 0; i < 500; i++) {
    FkShape input = parse_shape (words);
    const FkRect drawn = { (guint) g_rand_int_range (random, 0, 99),
      (guint) g_rand_int_range (random, 0, 99), (guint) g_rand_int_range (random, 50, 3000),
      (guint) g_rand_int_range (random, 50, 2000) };
    if (has_window)
      input.window = drawn;
    input.width = has_window ? input.width : drawn.width;
    input.height = has_window ? input.height : drawn.height;

    g_autoptr (FkApplied) applied =
        apply (chain, &input, NULL, &(FkSchedule){ .is_general = TRUE });
    guint64 variant = fk_applied_get_variant (applied);
    g_hash_table_add (variants, g_memdup2 (&variant, sizeof variant));
  }
  return g_hash_table_size (variants);
}

static void test_few_variants (void)
{
  g_assert_cmpuint (count_variants ("resize:224x224,bicubic|write:chw", "RGB 1x1", FALSE), ==, 1);
  g_assert_cmpuint (
      count_variants ("resize:short=256|crop:224x224|write:chw", "RGB 1x1", FALSE), <=, 2);
  g_assert_cmpuint (
      count_variants ("letterbox:640x640|write:chw", "NV12 1x1 tags=bt709 mpeg2", FALSE), <=, 2);
  g_assert_cmpuint (
      count_variants ("resize:1280x720", "NV12 3840x2160 tags=bt709 mpeg2", TRUE), ==, 1);
  g_assert_cmpuint (
      count_variants ("blur:9|gamma:2|write:RGB", "NV12 1x1 tags=bt709 mpeg2", FALSE), ==, 1);
}

void add_general_tests (void)
{
  add_device_test ("/general/examples", test_examples, NULL);
  add_device_test ("/general/idle-stages", test_idle_stages, NULL);
  add_device_test ("/general/ratios", test_ratios, NULL);
  add_device_test ("/general/tap-counts", test_tap_counts, NULL);
  g_test_add_func ("/general/variants-are-few", test_few_variants);
}
