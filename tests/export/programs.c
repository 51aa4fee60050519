/* Programs that are built from emitted source, and have neither the library nor NVRTC.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/cuda-device.h"
#include "export.h"

#define STRICT "-Wall -Wextra -Werror"

typedef struct {
  const char *name, *chain, *shape;
} Program;

static const Program programs[] = {
  { "several-passes",
      "resize:90x70,bicubic|abs|sqrt|blur:15|sharpen:@k|tap:small,(resize:20x10)|"
      "resize:52x36,lanczos|mul:0.7|add:0.3|write:chw",
      "NV12:162x91" },
  { "live-tables", "gamma:@k|mul:0.3|add:0.7|write", "RGBA:1282x362" },
  { "timed-tables", "expr:pow(v/255,@k+t)*255+n|write:I420", "RGB:65x49" },
  { "clock-terms",
      "expr:sin(x/9+t*@k*1e9)*v + (t*1e10/3+c)%1 + mix(t,n,0.1) - min(n,t,0.2) + smoothstep(0,1,t)|"
      "write:chw",
      "RGB:65x9" },
  { "statistics", "clahe:@k,3x2|autocontrast:2|expr:(v-mean(v))/std(v)|write:chw", "NV12:66x49" },
  { "crops", "crops:((1,1,9,9),(5,3,30,20)),size=8x8|expr:v*@k+0.1|write:hwc", "P010_10LE:48x32" },
};

static void point_at (FkFrame *frame, const FkShape *shape, guint8 *data)
{
  FkPlaneSize planes[FK_MAX_PLANES];

  for (guint p = 0, n = fk_shape_get_planes (shape, planes); p < n; p++) {
    frame->data[p] = data;
    data += planes[p].rows * planes[p].row_bytes;
  }
}

/* Writes the file "input". Returns: what user/main.c should make of it */
static GByteArray *prepare (TempDir *dir, const Program *program)
{
  g_autoptr (FkChain) chain = fk_chain_new (program->chain, NULL);
  guint n_outputs = fk_chain_count_outputs (chain);
  FkShape shape;
  g_assert_true (fk_shape_parse (program->shape, &shape, NULL));
  g_autoptr (FkKernel) kernel =
      fk_kernel_new (chain, get_portable_device (), &shape, 1, NULL, n_outputs, NULL);
  g_autoptr (FkParams) params = fk_params_new ();
  g_autofree guint8 *input = g_malloc (fk_shape_get_bytes (&shape));
  GByteArray *all = g_byte_array_new ();
  FkFrame from = { 0 }, to[2] = { 0 };
  gsize starts[3] = { 0 };

  for (gsize i = 0; i < fk_shape_get_bytes (&shape); i++)
    input[i] = (guint8) g_test_rand_int ();
  temp_dir_write (dir, "input", input, (gssize) fk_shape_get_bytes (&shape));
  point_at (&from, &shape, input);
  for (guint i = 0; i < n_outputs; i++)
    starts[i + 1] = starts[i] + fk_shape_get_bytes (&fk_kernel_get_result (kernel, i)->shape);
  g_byte_array_set_size (all, 4 * starts[n_outputs]);

  for (guint n = 0; n < 4; n++) {
    for (guint i = 0; i < n_outputs; i++)
      point_at (&to[i], &fk_kernel_get_result (kernel, i)->shape,
          all->data + n * starts[n_outputs] + starts[i]);
    fk_params_set (params, "k", &(double){ n < 2 ? 1.5 : 2.5 }, 1);
    g_assert_true (fk_kernel_set_params (kernel, params, NULL));
    g_assert_true (fk_kernel_run (kernel, &from, to, &(FkRunOptions){ NULL, n, n / 8.0 }, NULL));
  }
  return all;
}

static void emit (TempDir *dir, const Program *program, const char *target, const char *file)
{
  temp_dir_run (dir, 0, "\"$FKC\" emit '%s' --in %s --to %s --name look -o %s", program->chain,
      program->shape, target, file);
}

static void check_program (TempDir *dir, const Program *program, guint offset)
{
  g_autoptr (GByteArray) expected = prepare (dir, program);

  temp_dir_run (dir, 0, "./program %u <input >output", offset);
  g_autoptr (GBytes) output = temp_dir_read (dir, "output");
  const guint8 *got = g_bytes_get_data (output, NULL);
  g_assert_cmpuint (g_bytes_get_size (output), ==, expected->len);
  for (guint i = 0; i < expected->len; i++) {
    if (got[i] != expected->data[i]) {
      g_test_fail_printf ("at offset %u, byte %u of %u is %u, not %u", offset, i, expected->len,
          got[i], expected->data[i]);
      return;
    }
  }
}

/* These flags let the compiler fuse, where the processor can. */
static void test_c (gconstpointer program)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  if (!has_program ("cc", FALSE))
    return;

  emit (dir, program, "c", "look.c");
  temp_dir_run (
      dir, 0, "cc -O2 -march=native " STRICT " -I. look.c \"$USER_FOLDER/main.c\" -lm -o program");
  check_program (dir, program, 0);
  check_program (dir, program, 1);
  g_assert_nonnull (
      strstr (temp_dir_run (dir, 1, "cc -ffast-math -E look.c >look.i"), "fast math"));
}

/* The launcher is CUDA's too, but for the names of what it calls. */
static void test_hip_on_the_cpu (gconstpointer program)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  if (!has_program ("c++", FALSE))
    return;

  emit (dir, program, "hip", "look.hip");
  temp_dir_run (dir, 0,
      "c++ -std=c++17 -ffp-contract=off -DWITH_HIP -I. -I\"$USER_FOLDER\" -x c++ look.hip "
      "\"$USER_FOLDER/main.c\" -o program");
  check_program (dir, program, 0);
  check_program (dir, program, 4);
}

static void build_with_nvcc (TempDir *dir, const Program *program, const char *flags)
{
  emit (dir, program, "cuda", "look.cu");
  temp_dir_run (dir, 0,
      "nvcc %s -Werror all-warnings -DWITH_CUDA -I. look.cu \"$USER_FOLDER/main.c\" -o program",
      flags);
}

static void test_cuda_on_a_gpu (gconstpointer program)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (GError) error = NULL;
  FkCudaDevice gpu;

  if (!fk_cuda_device_probe (&gpu, &(FkDeviceOptions){ 0 }, &error)) {
    skip_for_lack (error);
  } else if (has_program ("nvcc", TRUE)) {
    g_autofree char *flags = g_strdup_printf ("-arch=sm_%u", gpu.architecture);
    build_with_nvcc (dir, program, flags);
    check_program (dir, program, 0);
    check_program (dir, program, 4);
  }
}

/* Two kernel files define the same globals, and must link all the same. PTX's assembler may fuse
 * only what lacks a rounding mode. */
static void test_cuda_links (void)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  if (!has_program ("nvcc", TRUE))
    return;

  temp_dir_run (
      dir, 0, "\"$FKC\" emit 'mul:0.7|add:0.3|write:chw' --in RGB:8x8 --to cuda -o other.cu");
  build_with_nvcc (dir, &programs[1], "--keep other.cu");
  temp_dir_run (dir, 0, "grep -q mul.rn.f32 other.ptx && ! grep -E 'fma|(mul|add).f32' other.ptx");
  temp_dir_run (dir, 0, "ldd program >needs && ! grep -E 'fkfuse|nvrtc|glib' needs");
}

/* A user's build may flush denormals. Codes that are read as those would need a vast factor. */
static void test_lut_has_no_denormals (void)
{
  g_autoptr (TempDir) dir = temp_dir_new ();

  temp_dir_run (dir, 0,
      "(echo LUT_3D_SIZE 25; yes 0.1 0.2 0.3 | head -n 15624; echo 0.4 0.4 0.4) >look.cube");
  temp_dir_run (dir, 0, "\"$FKC\" emit \"lut:'look.cube'\" --in RGB:64x8 --to cuda -o look.cu");
  temp_dir_run (dir, 1, "grep -E 'e[+](2[5-9]|3[0-9])f' look.cu");
}

void add_program_tests (void)
{
  static const struct {
    const char *name;
    GTestDataFunc test;
  } ways[] = {
    { "c", test_c },
    { "hip-on-the-cpu", test_hip_on_the_cpu },
    { "cuda-on-a-gpu", test_cuda_on_a_gpu },
  };

  for (guint w = 0; w < G_N_ELEMENTS (ways); w++) {
    for (guint i = 0; i < G_N_ELEMENTS (programs); i++) {
      g_autofree char *path = g_strdup_printf ("/program/%s/%s", ways[w].name, programs[i].name);
      g_test_add_data_func (path, &programs[i], ways[w].test);
    }
  }
  g_test_add_func ("/program/cuda-links-and-is-not-contracted", test_cuda_links);
  g_test_add_func ("/program/lut-has-no-denormals", test_lut_has_no_denormals);
}
