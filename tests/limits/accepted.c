/* Chains, files and frames that are just within a limit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cost.h"
#include "ir/tiling.h"
#include "plan/budget.h"
#include "plan/costs.h"

#define GRAY 100
#define SMALL "RGB 32x32"

/* The chain must start within 10 s and 2 GiB, and make a tensor of @expected from a flat frame. */
static void check_flat (FkDevice *device, const char *chain, const char *input, double expected)
{
  const Case c = { chain, input, .params = "a=2" };
  double start = get_seconds ();
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  if (!kernel)
    return;
  check_cost (&c, start, 10, 2048);

  FkShape shape = parse_shape (input);
  g_autoptr (Frame) flat = frame_new (&shape, TIGHT);
  memset (flat->frame.data[0], GRAY, fk_shape_get_bytes (&shape));
  g_autoptr (Frame) result = run_on (kernel, device, flat, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
  const guint8 *numbers = result->frame.data[0];
  for (gsize at = 0; at < fk_shape_get_bytes (&result->shape); at += sizeof (float)) {
    float got;
    memcpy (&got, numbers + at, sizeof got);
    if (!(fabs (got - expected) <= 1e-4 * expected)) {
      fail_case (&c, "byte %zu starts %g, not %g", at, got, expected);
      return;
    }
  }
}

static void test_long_chains (FkDevice *device, gconstpointer data)
{
  static const struct {
    const char *ops;
    guint times;
    double expected;
  } rows[] = {
    { "add:1|", FK_MAX_OPS - 1, GRAY + FK_MAX_OPS - 1 },
    { "add:#|", 4000, GRAY + 4000 * 4001 / 2.0 },
    { "mul:@a|add:@a|div:2|abs|", 1000, GRAY + 1000 },
    { "flip:h|transpose|invert|swizzle:gbr|", 1000, GRAY },
    { "expr:v+(x<w)|", 4000, GRAY + 4000 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *chain = repeat ("", rows[i].ops, rows[i].times, "write:chw");
    check_flat (device, chain, SMALL, rows[i].expected);
  }
}

/* Thousands would take most of the limit under the sanitizers. */
static void test_many_filters (FkDevice *device, gconstpointer data)
{
  g_autofree char *chain = repeat ("", "median:3|add:1|", 250, "write:chw");
  g_autoptr (FkPlan) plan = make_plan (
      &(Case) CASE (chain, "RGB 1920x1080", NULL), &(FkSchedule){ .target = FK_TARGET_GPU });

  g_assert_null (((const FkPass *) plan->passes->pdata[0])->fast.ir);
  g_assert_nonnull (((const FkPass *) plan->passes->pdata[plan->passes->len - 1])->fast.ir);
  check_flat (device, chain, SMALL, GRAY + 250);
}

/* Compiled whole and as they are written, all but the first would take far too long. */
static void test_long_chains_compile (void)
{
  static const struct {
    const char *ops;
    guint times;
  } rows[] = { { "mul:1.#|", 4000 }, { "resize:#x99|", 4000 }, { "sqrt|add:#|", 2000 },
    /* A pass would hold each of these products in a register. */
    { "max:@a*1.#|", 3000 },
    /* These are few instructions, but hundreds of loads in each body. */
    { "pixelate:1#|", 12 },
    /* Each address is a nest of divisions, by any numbers and then by powers of two. */
    { "resize:2#x999,filter=nearest|", 40 },
    { "resize:1024x512,filter=nearest|resize:11#x60#,filter=nearest|", 40 } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *chain = repeat ("", rows[i].ops, rows[i].times, "");
    const Case c = CASE (chain, "NV12 1920x1080", NULL);
    double start = get_seconds ();
    g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ .target = FK_TARGET_GPU });

    plan = fk_plan_keep_to_budget (plan);
    compile_plan_for_gpu (plan->passes);
    check_cost (&c, start, 10, 2048);
  }
}

/* Returns: how many passes of @times different blurs a GPU compiles, and in @n_fast with cells */
static guint count_compiled_blurs (guint times, guint *n_fast)
{
  g_autofree char *chain = repeat ("", "blur:5,1.#1|", times, "");
  g_autoptr (FkPlan) plan = make_plan (&(Case) CASE (chain, "RGB 1920x1080", NULL),
      &(FkSchedule){ FK_TARGET_GPU, .tiles = FK_CHOICE_NEVER });
  guint n_compiled = 0;

  plan = fk_plan_keep_to_budget (plan);
  g_assert_cmpuint (plan->passes->len, ==, times);
  *n_fast = 0;
  for (guint i = 0; i < times; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    n_compiled += pass->interpreter_registers == 0;
    *n_fast += pass->fast.ir != NULL;
  }
  g_assert_cmpuint (plan->warnings[0] != NULL, ==, n_compiled < times);
  return n_compiled;
}

static void test_speed_goes_by_degrees (void)
{
  guint n_fast;

  g_assert_cmpuint (count_compiled_blurs (4, &n_fast), ==, 4);
  g_assert_cmpuint (n_fast, ==, 4);
  g_assert_cmpuint (count_compiled_blurs (16, &n_fast), ==, 16);
  g_assert_true (n_fast > 0 && n_fast < 16);
  g_assert_cmpuint (count_compiled_blurs (60, &n_fast), ==, 60);
  g_assert_cmpuint (count_compiled_blurs (200, &n_fast), <, 200 / 6);
  g_assert_cmpuint (n_fast, ==, 0);
}

static gsize count_instructions (const FkPass *pass)
{
  return pass->edge.ir->length + (pass->fast.ir ? pass->fast.ir->length : 0);
}

/* The passes that fill tables come first, and must leave room for the tiled pass after them. */
static void test_tiles_count (void)
{
  g_autofree char *tabled = repeat ("", "pow:@a*1.#|", 50, "");
  g_autofree char *chain = repeat (tabled, "swizzle:gbr|pow:1.#|", 20, "resize:8x8");
  g_autoptr (FkPlan) plan = make_plan (
      &(Case) CASE (chain, "RGBA 3840x2160", NULL), &(FkSchedule){ .target = FK_TARGET_GPU });
  gsize n_tiled = 0, n_compiled = 0;

  plan = fk_plan_keep_to_budget (plan);
  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    for (guint k = 0; pass->tiling && k < pass->tiling->n_phases; k++)
      n_tiled += count_instructions (pass->tiling->passes[k]);
    if (pass->kernel == i && !pass->tiling && !pass->interpreter_registers)
      n_compiled += count_instructions (pass);
  }
  g_assert_nonnull (plan->warnings[0]);
  g_assert_cmpuint (n_tiled, >, FK_NVRTC_BUDGET / 2);
  g_assert_cmpuint (n_tiled + n_compiled, <=, FK_NVRTC_BUDGET);
}

/* On a GPU some passes are compiled and most are not. */
static void test_many_kernels (FkDevice *device, gconstpointer data)
{
  g_autofree char *chain = repeat ("", "add:#|box:5|", 200, "write:chw");
  check_flat (device, chain, "RGB 8x8", GRAY + 200 * 201 / 2.0);
}

/* In YUV, each one's cover asks for all that went before in RGB. */
static void test_many_redactions (void)
{
  g_autofree char *chain = repeat ("redact:expand=@a|redact:expand=@b|", "redact|", 198, "");
  g_autoptr (FkPlan) plan = make_plan (
      &(Case) CASE (chain, "NV12 64x64", NULL), &(FkSchedule){ .target = FK_TARGET_CPU });
  guint n_masks = 0;

  for (guint i = 0; i < plan->buffers->len; i++)
    n_masks += fk_plan_get_buffer (plan, i)->role == FK_BUFFER_FEED;
  g_assert_cmpuint (n_masks, ==, 3);
  g_assert_cmpuint (plan->passes->len, <=, 200 * 5 * 2); /* Luma and chroma have their own. */
}

/* It is too long for a table, or for cells. */
static void test_vast_argument (FkDevice *device, gconstpointer data)
{
  g_autofree char *chain = repeat ("mul:max(", "@a^-#,", 1200, "0)|write:chw");
  check_flat (device, chain, "RGB 4x2", GRAY / 2.0);
}

static void test_largest_arguments (FkDevice *device, gconstpointer data)
{
  g_autofree char *longest = repeat ("write:chw", " ", FK_MAX_CHAIN_BYTES - 9, "");
  g_autofree char *closing = repeat ("2", ")", 64, "|write:chw");
  g_autofree char *deepest = repeat ("mul:", "(", 64, closing);
  g_autofree char *crops = repeat ("crops:(", "(0,0,#,2),", FK_MAX_ITEMS, "),size=2x2|write:chw");

  check_flat (device, longest, SMALL, GRAY);
  check_flat (device, deepest, SMALL, 2 * GRAY);
  check_flat (device, crops, SMALL, GRAY);
  check_flat (device, "tiles:1x1|write:chw", SMALL, GRAY);
  check_flat (device, "history:1024|write:chw", "RGB 4x2", GRAY);
  check_flat (device, "resize:32768x1|transpose|write:chw", SMALL, GRAY);
  check_flat (device, "box:255|pixelate:255|write:chw", SMALL, GRAY);
  check_flat (device, "mul:0|add:3.4028235e38|div:1e38|write:chw", SMALL, 3.4028235);
}

/* Returns: the path of a new .cube file whose @count entries are all a half */
static char *make_cube (const char *head, guint count)
{
  g_autofree char *text = repeat (head, "\n.5 .5 .5", count, "");
  char *path = NULL;

  g_close (g_file_open_tmp (NULL, &path, NULL), NULL);
  g_assert_true (g_file_set_contents (path, text, -1, NULL));
  return path;
}

/* If each op loaded the file anew, they would be past the limit for a chain's files. */
static void test_file_is_loaded_once (void)
{
  g_autofree char *path = make_cube ("LUT_1D_SIZE 65536", 65536);
  g_autofree char *op = g_strdup_printf ("lut:'%s'|", path);
  g_autofree char *chain = repeat ("", op, 800, "write:chw");

  check_flat (get_portable_device (), chain, SMALL, 127.5);
  g_unlink (path);
}

/* Its one pixel that is not zero is the last, and is read after the file has gone. */
static void test_large_picture (void)
{
  static const char head[] = "\x93NUMPY\1\0\x40\0"
                             "{'descr': '<f4', 'fortran_order': False, 'shape': (3000, 3000)}\n";
  const FkShape shape = parse_shape ("GRAY8 8x8");
  const float last = 7;
  g_autofree char *path = NULL;
  int fd = g_file_open_tmp (NULL, &path, NULL);

  g_assert_true (write (fd, head, sizeof head - 1) > 0 &&
      pwrite (fd, &last, sizeof last, sizeof head - 1 + 4 * (3000 * 3000 - 1)) > 0);
  close (fd);
  g_autofree char *text = g_strdup_printf ("pad:3000x3000|add:'%s'|crop:2999,2999,1,1", path);
  g_autoptr (FkChain) chain = fk_chain_new (text, NULL);
  g_unlink (path);

  g_autoptr (FkKernel) kernel =
      fk_kernel_new (chain, get_portable_device (), &shape, 1, NULL, 1, NULL);
  guint8 input[8 * 8] = { 0 }, output = 0;
  g_assert_true (fk_kernel_run (
      kernel, &(FkFrame){ .data = { input } }, &(FkFrame){ .data = { &output } }, NULL, NULL));
  g_assert_cmpuint (output, ==, 7);
}

static void test_largest_cube (void)
{
  if (!g_getenv ("FK_TEST_SLOW")) {
    g_test_skip ("it reads 150 MB of text, so it needs FK_TEST_SLOW=1");
    return;
  }
  g_autofree char *path = make_cube ("LUT_3D_SIZE 256", 1 << 24);
  g_autofree char *chain = g_strdup_printf ("add:155|lut:'%s'|write:chw", path);

  check_flat (get_portable_device (), chain, SMALL, 127.5);
  g_unlink (path);
}

static void test_chain_from_a_pipe (void)
{
  g_autoptr (GError) error = NULL;
  int ends[2];

  g_assert_true (pipe (ends) == 0 && write (ends[1], "gray", 4) == 4);
  close (ends[1]);
  g_autofree char *path = g_strdup_printf ("/dev/fd/%d", ends[0]);
  g_autoptr (FkChain) chain = fk_chain_new_from_file (path, &error);
  g_assert_no_error (error);
  g_autofree char *text = fk_chain_print (chain);
  g_assert_cmpstr (text, ==, "gray");
  close (ends[0]);
}

/* Returns: address space, which takes memory only where it is touched */
static guint8 *reserve (gsize bytes)
{
  guint8 *start = mmap (
      NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

/* The input is 4 GiB, and the output's last row starts 4 GiB after its first. */
static void test_far_addresses (FkDevice *device, gconstpointer data)
{
  const Case c = CASE ("crop:32704,32765,64,3|invert", "RGBx 32768x32768", NULL);
  const gsize half = FK_MAX_BUFFER_BYTES / 2;
  g_autoptr (FkKernel) largest = make_kernel (device, &(Case) CASE ("abs", c.input, NULL), NULL);
  g_assert_cmpuint (fk_shape_get_bytes (&fk_kernel_get_result (largest, 0)->shape), ==, 2 * half);
  if (is_gpu (device))
    return;

  guint8 *input = reserve (5 * half), *output = input + 2 * half;
  if (!input) {
    g_test_skip ("there is too little address space");
    return;
  }
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  input[2 * half - 4] = GRAY;
  g_assert_true (fk_kernel_run (kernel, &(FkFrame){ .data = { input } },
      &(FkFrame){ .data = { output }, .stride_bytes = { half } }, NULL, NULL));
  g_assert_cmpuint (output[63 * 4], ==, 255);
  g_assert_cmpuint (output[2 * half + 63 * 4], ==, 255 - GRAY);
  munmap (input, 5 * half);
}

void add_accepted_tests (void)
{
  add_device_test ("/accepted/long-chains", test_long_chains, NULL);
  add_device_test ("/accepted/many-filters-are-planned-plainly", test_many_filters, NULL);
  add_device_test ("/accepted/largest-arguments", test_largest_arguments, NULL);
  add_device_test ("/accepted/far-addresses", test_far_addresses, NULL);
  add_device_test ("/accepted/many-kernels", test_many_kernels, NULL);
  add_device_test ("/accepted/vast-argument", test_vast_argument, NULL);
  g_test_add_func ("/accepted/long-chains-compile-for-gpu", test_long_chains_compile);
  g_test_add_func ("/accepted/many-redactions", test_many_redactions);
  g_test_add_func ("/accepted/speed-goes-by-degrees", test_speed_goes_by_degrees);
  g_test_add_func ("/accepted/tiles-count-toward-the-budget", test_tiles_count);
  g_test_add_func ("/accepted/large-picture-is-read-late", test_large_picture);
  g_test_add_func ("/accepted/file-is-loaded-once", test_file_is_loaded_once);
  g_test_add_func ("/accepted/chain-from-a-pipe", test_chain_from_a_pipe);
  g_test_add_func ("/accepted/largest-cube", test_largest_cube);
}
