/* Tests of what a GPU gets only for frames of a real size, forced on small ones.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>
#include <math.h>

#include "check.h"
#include "ir/tables.h"
#include "ir/tiling.h"

#define BOTH_FRAMES 3

/* These have words of every size, whole and partial warps, tiles, and runs of bytes. */
static const Case loose_cases[] = {
  CASE ("", "NV12 1110x6", "RGB"),
  CASE ("", "P010_10LE 516x6", "NV12"),
  CASE ("flip:h", "RGBA 526x3", "RGBA"),
  CASE ("blur:9", "RGB 301x40", "RGB"),
  CASE ("box:15", "RGB 301x40", "RGB"),
  CASE ("resize:172x32,bicubic", "RGB 401x70", "BGRx"),
  CASE ("rotate:10", "RGB 75x41", "RGB"),
  CASE ("div:255|write:chw", "GRAY16_LE 259x6", NULL),
};
static const FkSchedule loose = { FK_TARGET_GPU, .cell_width = 8, .loose_frames = BOTH_FRAMES };

static void test_loose_frames (FkDevice *device, gconstpointer data)
{
  for (const Case *c = loose_cases; c < loose_cases + G_N_ELEMENTS (loose_cases); c++)
    check_against_cpu (device, c, &loose);
}

static void test_loose_frames_compile (void)
{
  for (const Case *c = loose_cases; c < loose_cases + 5; c++) {
    g_autoptr (FkPlan) plan = make_plan (c, &loose);
    const FkPass *pass = plan->passes->pdata[0];
    FkArguments odd = { 0 };

    for (guint s = 0; s < pass->n_slots; s++)
      odd.slots[s].address = pass->slots[s].buffer < 2;
    g_assert_true (fk_pass_is_aligned (pass, &pass->fast, &odd));
    compile_for_gpu (plan->passes);
  }
}

/* The widths allow runs of four, two and one. Some filters repeat the edge, and some are cut. */
static const Case band_cases[] = {
  CASE ("resize:58x37,bicubic", "RGB 100x83", NULL),
  CASE ("resize:61x40,lanczos|flip:h", "BGRx 134x57", NULL),
  CASE ("resize:70x44,area|crop:3,5,64,36", "GRAY8 101x90", NULL),
  CASE ("resize:90x64,bicubic,antialias=false", "GRAY16_LE 64x41", NULL),
  CASE ("resize:56x40", "NV12 152x94", "NV12"),
  CASE ("resize:52x36,bicubic|div:255|write:chw", "I420 90x100", NULL),
  CASE ("resize:56x40,bicubic", "UYVY 100x96 interlaced", NULL),
  CASE ("tonemap|resize:56x40", "P010_10LE 100x64 pq", "RGB"),
};
static const FkSchedule squares = { FK_TARGET_GPU, 4, 4 };

static void test_bands (FkDevice *device, gconstpointer data)
{
  for (const Case *c = band_cases; c < band_cases + G_N_ELEMENTS (band_cases); c++)
    check_against_cpu (device, c, &squares);
}

static guint count_sample_loads (const FkIr *ir)
{
  guint count = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    count += in->op == FK_OP_LOAD && in->slot != FK_SLOT_TABLES;
  return count;
}

/* Each result has 11 or 12 taps along either axis, and the four of a cell have 21 together. */
static void test_bands_share_loads (void)
{
  const Case c = CASE ("resize:1316x728,bicubic", "GRAY8 3840x2160", NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_GPU });
  const FkTiling *tiling = ((const FkPass *) plan->passes->pdata[0])->tiling;

  g_assert_cmpuint (tiling->n_phases, ==, 2);
  g_assert_cmpuint (tiling->passes[0]->cell_height, ==, 4);
  g_assert_cmpuint (count_sample_loads (tiling->passes[0]->fast.ir), <=, 24);
  g_assert_cmpuint (tiling->passes[1]->cell_width, ==, 4);
  g_assert_cmpuint (
      count_sample_loads (tiling->passes[1]->fast.ir), <=, 8 * tiling->passes[1]->cell_height);
}

static guint count_ops (const FkIr *ir, FkOpcode op)
{
  guint count = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    count += in->op == op;
  return count;
}

static guint count_ops_of_block (const Case *c, FkOpcode op)
{
  g_autoptr (FkPlan) plan = make_plan (c, &(FkSchedule){ FK_TARGET_GPU, .tiles = FK_CHOICE_NEVER });
  return count_ops (((const FkPass *) plan->passes->pdata[plan->passes->len - 1])->edge.ir, op);
}

/* The GPU adds integers, and the CPU floats. A tensor of the warp itself would show the rounded
 * weights. */
static void test_warps_of_bytes (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("rotate:17", "GRAY8 150x94", NULL),
    CASE ("rotate:17,fill=(250,3,77)", "NV12 150x94", NULL),
    CASE ("undistort:90,90,60,40,0.3,border=reflect101", "UYVY 130x77 full", "RGB"),
    CASE ("rotate:90|warp:(0.5,0,0, 0,0.5,0)", "BGR 64x40", "NV12"),
  };
  const Case resized_after = CASE ("rotate:17|resize:9x9,nearest|write:chw", "GRAY8 50x40", NULL);
  const Case resized_before = CASE ("resize:9x9,nearest|rotate:17|write:chw", "GRAY8 50x40", NULL);

  g_assert_cmpuint (count_ops_of_block (&cases[0], FK_OP_DOT_LOW), ==, 2);
  g_assert_cmpuint (count_ops_of_block (
                        &(Case) CASE ("rotate:17|write:chw", "GRAY8 150x94", NULL), FK_OP_DOT_LOW),
      ==, 0);
  g_assert_cmpuint (count_ops_of_block (&resized_after, FK_OP_DOT_LOW), ==, 2);
  g_assert_cmpuint (count_ops_of_block (&resized_before, FK_OP_DOT_LOW), ==, 0);
  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++)
    check_against_cpu (device, c, &(FkSchedule){ FK_TARGET_GPU });
}

/* A demosaic's pixels are kept with a spare fourth channel, so that each corner is one load. */
static void test_warp_of_wide_pixels (FkDevice *device, gconstpointer data)
{
  const Case c = CASE ("demosaic:bilinear|rotate:17", "rggb 150x94", "RGB");
  const FkSchedule schedule = { FK_TARGET_GPU, 2, 1, .tiles = FK_CHOICE_NEVER };
  g_autoptr (FkPlan) plan = make_plan (&c, &schedule);
  const FkPass *warp = plan->passes->pdata[plan->passes->len - 1];

  g_assert_cmpuint (count_sample_loads (warp->fast.ir), ==, 2 * 4);
  check_against_cpu (device, &c, &schedule);
}

/* Each axis measures its distance from the picture's middle to weigh the border. */
static void test_lens_without_border (void)
{
  const Case inward = CASE ("undistort:90,90,60,40,-0.3", "GRAY8 120x80", NULL);
  const Case outward = CASE ("undistort:90,90,60,40,0.3", "GRAY8 120x80", NULL);

  g_assert_cmpuint (count_ops_of_block (&inward, FK_OP_FABS), ==, 0);
  g_assert_cmpuint (count_ops_of_block (&outward, FK_OP_FABS), ==, 2);
}

/* The ratios are whole and odd, and the last cells are cut short. */
static void test_warped_bands (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("fisheye:70,70,60,72,0.05|resize:40x48", "NV12 120x144", NULL),
    CASE ("rotate:7|resize:50x43", "I420 90x100", "RGB"),
    CASE ("undistort:90,90,40,50,0.2|resize:33x27,area|div:255|write:chw", "RGB 80x101", NULL),
    CASE ("rotate:-20,border=reflect|resize:44x38,area", "GRAY16_LE 70x76", NULL),
  };

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++)
    check_against_cpu (device, c, &(FkSchedule){ FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS });
}

/* Eight rows of luma and four of chroma take 26 and 30 samples, of four loads each. */
static void test_warped_bands_share_samples (void)
{
  const Case c = CASE ("rotate:7|resize:640x360", "NV12 1920x1080", NULL);
  g_autoptr (FkPlan) plan =
      make_plan (&c, &(FkSchedule){ FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS });
  const FkTiling *tiling = ((const FkPass *) plan->passes->pdata[0])->tiling;

  g_assert_cmpuint (tiling->n_phases, ==, 2);
  g_assert_cmpuint (tiling->passes[0]->cell_height, ==, 4);
  g_assert_cmpuint (count_sample_loads (tiling->passes[0]->fast.ir), ==, 4 * (26 + 30));
}

/* The first and last rows load their weights, and all others have them in the code. */
static void test_repeated_weights (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("resize:20x80,lanczos", "RGB 40x160", NULL),
    CASE ("resize:24x160,bicubic", "NV12 36x240", NULL),
    CASE ("resize:64x96,bicubic,antialias=false", "GRAY8 32x48", NULL),
  };

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (FkPlan) plan =
        make_plan (c, &(FkSchedule){ FK_TARGET_GPU, 4, 4, .tiles = FK_CHOICE_NEVER });
    g_assert_cmpuint (count_ops (((FkPass *) plan->passes->pdata[0])->fast.ir, FK_OP_IF), ==, 1);
    check_against_cpu (device, c, &squares);
  }
}

/* A large GPU holds fewer thread blocks than there are such tiles. */
static const FkSchedule small_tiles = { FK_TARGET_GPU, 2, 2, 256, 1, .tiles = FK_CHOICE_ALWAYS,
  .tile_width = 2, .tile_height = 1, .limits = { 132 } };

static const struct {
  Case c;
  guint n_prefetches;
} prefetching[] = {
  { CASE ("resize:200x120,bicubic", "I420 400x242", NULL), 3 },
  { CASE ("crop:3,90,390,150|blur:9", "RGB 401x241", NULL), 1 },
  { CASE ("resize:200x120,bicubic|flip:v", "GRAY8 400x242", NULL), 0 },
  { CASE ("crop:0,0,200,242|blur:9", "GRAY8 400x242", NULL), 0 },
};

static void test_prefetches (FkDevice *device, gconstpointer data)
{
  for (guint i = 0; i < G_N_ELEMENTS (prefetching); i++)
    check_against_cpu (device, &prefetching[i].c, &small_tiles);
}

static void test_prefetches_follow_rows (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (prefetching); i++) {
    g_autoptr (FkPlan) plan = make_plan (&prefetching[i].c, &small_tiles);
    const FkTiling *tiling = ((const FkPass *) plan->passes->pdata[0])->tiling;

    g_assert_cmpuint (tiling->n_prefetches, ==, prefetching[i].n_prefetches);
    if (i == 1) {
      g_assert_cmpint (tiling->prefetches[0].rows.first, ==, 90);
      g_assert_cmpint (tiling->prefetches[0].rows.last, ==, 239);
      compile_for_gpu (plan->passes);
    }
  }
}

static void test_overlaid_memories (FkDevice *device, gconstpointer data)
{
  const Case c = CASE ("blur:7|resize:150x90,bicubic|blur:9", "RGB 200x140", NULL);
  const FkSchedule schedule = { FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS };
  g_autoptr (FkPlan) plan = make_plan (&c, &schedule);
  const FkTiling *tiling = ((const FkPass *) plan->passes->pdata[plan->passes->len - 1])->tiling;
  guint apart = 0;

  for (const FkTileMemory *m = tiling->memories; m < tiling->memories + tiling->n_memories; m++)
    apart += m->pitch_bytes * tiling->phases[m->writer].most_cells[1] * (guint) m->cell[1];
  g_assert_cmpuint (tiling->shared_bytes, <, apart);
  check_against_cpu (device, &c, &schedule);
}

#define POINTS 25

/* The three channels are noise over the whole range, a small change, and a constant; those fit
 * fields of bits. If @is_wild, all are such noise, and take digits. */
static double get_entry (guint i, guint c, gboolean is_wild)
{
  double noise = ((i + c) * 2654435761u >> 12) % 1001 / 1000.0;
  return c == 0 || is_wild ? noise
      : c == 1             ? (i / POINTS % POINTS) / (POINTS - 1.0) + noise / 10
                           : 0.25;
}

static double look_up (const guint rgb[3], guint c, gboolean is_wild)
{
  double sum = 0;

  for (guint corner = 0; corner < 8; corner++) {
    double weight = 1;
    guint index = 0;
    for (guint axis = 3; axis-- > 0;) {
      double place = rgb[axis] * (POINTS - 1) / 255.0, before = fmin (floor (place), POINTS - 2);
      weight *= corner >> axis & 1 ? place - before : before + 1 - place;
      index = index * POINTS + (guint) before + (corner >> axis & 1);
    }
    sum += weight * get_entry (index, c, is_wild);
  }
  return fmin (255 * sum, 255);
}

static void test_grid_in_one_word (FkDevice *device, gconstpointer data)
{
  gboolean is_wild = GPOINTER_TO_INT (data);
  g_autoptr (GString) text = g_string_new ("LUT_3D_SIZE " G_STRINGIFY (POINTS) "\n");
  g_autofree char *path = NULL;

  for (guint i = 0; i < 3 * POINTS * POINTS * POINTS; i++)
    g_string_append_printf (
        text, "%.6f%c", get_entry (i / 3, i % 3, is_wild), i % 3 < 2 ? ' ' : '\n');
  g_assert_true (g_close (g_file_open_tmp ("fkfuse-XXXXXX.cube", &path, NULL), NULL));
  g_assert_true (g_file_set_contents (path, text->str, -1, NULL));

  g_autofree char *chain = g_strdup_printf ("lut:'%s',trilinear", path);
  const Case c = CASE (chain, "RGB 4096x4", NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_GPU });
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, TIGHT);
  g_autoptr (Frame) output = run_on (kernel, device, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);

  g_autofree char *tetrahedral = g_strdup_printf ("lut:'%s'", path);
  check_case (device, &(Case){ tetrahedral, "RGB 512x4", NULL, 0.085 });
  check_case (device, &(Case){ tetrahedral, "RGB 512x4", "NV12", 0.085 });
  g_autofree char *dimmed = g_strconcat ("matrix:((0.5,0,0),(0,1,0),(0,0,1))|", tetrahedral, NULL);
  check_case (device, &(Case){ dimmed, "RGB 512x4", NULL, 0.085 });
  g_remove (path);
  g_assert_cmpuint (
      fk_plan_get_buffer (plan, 2)->planes[0].row_bytes, <, 5 * POINTS * POINTS * POINTS);
  for (guint i = 0; i < 4096 * 4; i++) {
    guint x = i % 4096, y = i / 4096, rgb[3];
    for (guint k = 0; k < 3; k++)
      rgb[k] = frame_get_sample (input, k, x, y);
    for (guint k = 0; k < 3; k++)
      g_assert_cmpfloat_with_epsilon (
          frame_get_sample (output, k, x, y), look_up (rgb, k, is_wild), 0.585);
  }
}

/* Only where the write would clamp next may the curve's input be clamped in its place. */
static const Case bright_curves[] = {
  { "matrix:((2,-1,0),(0,2,-1),(-1,0,2))|gamma:2.2", "RGB 64x8", NULL, 0.1 },
  { "matrix:((2,-1,0),(0,2,-1),(-1,0,2))|gamma:0.6", "RGB 64x8", "NV12", 0.1 },
  { "matrix:((2,-1,0),(0,2,-1),(-1,0,2))|gamma:2.2", "RGB 64x8", "GRAY8", 0.1 },
  { "matrix:((2,-1,0),(0,2,-1),(-1,0,2))|gamma:2.2|box:3", "RGB 64x8", NULL, 0.1 },
  { "matrix:((2,-1,0),(0,2,-1),(-1,0,2)),offset=(90,0,-900)|gamma:2", "P010_10LE 64x8", "RGB",
      0.1 },
  { "matrix:((2,-1,0),(0,2,-1),(-1,0,2))|tonemap", "P010_10LE 64x8 pq", "RGB", 0.1 },
  { 0 },
};

/* The matrix gives a white of 1, and the chroma filter's halves wait for the matrix to YUV. */
static void test_curve_between_matrices (void)
{
  const Case c =
      CASE ("matrix:((2,-1,0),(0,2,-1),(-1,0,2))|gamma:2.2|write:NV12", "RGB 640x480", NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_GPU, 1, 1 });
  const FkIr *ir = ((const FkPass *) plan->passes->pdata[0])->edge.ir;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    double constant = ir->facts[in->args[1]].low;
    g_assert_false (in->op == FK_OP_FMIN && constant != 1);
    g_assert_false (in->op == FK_OP_FMUL && constant == 0.5);
  }
}

void add_gpu_code_tests (void)
{
  add_device_test ("/gpu-code/loose-frames", test_loose_frames, NULL);
  g_test_add_func ("/gpu-code/loose-frames-compile", test_loose_frames_compile);
  add_device_test ("/gpu-code/bands", test_bands, NULL);
  g_test_add_func ("/gpu-code/bands-share-loads", test_bands_share_loads);
  add_device_test ("/gpu-code/warps-of-bytes", test_warps_of_bytes, NULL);
  add_device_test ("/gpu-code/warp-of-wide-pixels", test_warp_of_wide_pixels, NULL);
  g_test_add_func ("/gpu-code/lens-without-border", test_lens_without_border);
  add_device_test ("/gpu-code/warped-bands", test_warped_bands, NULL);
  g_test_add_func ("/gpu-code/warped-bands-share-samples", test_warped_bands_share_samples);
  add_device_test ("/gpu-code/repeated-weights", test_repeated_weights, NULL);
  add_device_test ("/gpu-code/prefetches", test_prefetches, NULL);
  g_test_add_func ("/gpu-code/prefetches-follow-rows", test_prefetches_follow_rows);
  add_device_test ("/gpu-code/overlaid-memories", test_overlaid_memories, NULL);
  add_cases ("/gpu-code/bright-curves", bright_curves);
  g_test_add_func ("/gpu-code/curve-between-matrices", test_curve_between_matrices);
  add_device_test ("/gpu-code/grid-in-fields", test_grid_in_one_word, GINT_TO_POINTER (FALSE));
  add_device_test ("/gpu-code/grid-in-digits", test_grid_in_one_word, GINT_TO_POINTER (TRUE));
}
