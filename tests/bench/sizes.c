/* bench-sizes: times what the library does for frames of many sizes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/fkfuse.h>
#include <math.h>
#include <stdio.h>

#include "mirror.h"

#define EXIT_MISSING 77
#define ROUNDS 7
#define NEW_SIZES 1000
#define N_CAMERAS 64
#define BATCHES_PER_ROUND 10

static double read_microseconds (void)
{
  return (double) g_get_monotonic_time ();
}

static FkKernel *get_kernel (FkProgram *program, const FkShape *shape)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = fk_program_get_kernel (program, FK_TIER_GENERAL, shape, 1, NULL, 1, &error);

  g_assert_no_error (error);
  g_assert_cmpint (fk_kernel_get_tier (kernel), ==, FK_TIER_GENERAL);
  return kernel;
}

/* Prints the time to get and to drop a kernel for a photo whose size is new. */
static void time_new_sizes (FkProgram *program)
{
  double best = INFINITY;

  for (guint round = 0; round < ROUNDS; round++) {
    double start = read_microseconds ();
    for (guint i = 0; i < NEW_SIZES; i++) {
      const FkShape shape = { .format = fk_format_find ("RGB"),
        .width = 300 + i * 37 % 700,
        .height = 300 + (i * 53 + round) % 500 };
      fk_kernel_free (get_kernel (program, &shape));
    }
    best = MIN (best, (read_microseconds () - start) / NEW_SIZES);
  }
  printf ("%.2f\n", best);
}

typedef struct {
  FkDevice *device;
  FkKernel *kernels[N_CAMERAS];
  FkFrame inputs[N_CAMERAS], outputs[N_CAMERAS];
  Mirror *mirrors[2][N_CAMERAS];
  gsize moved_bytes;
  guint8 *spare; /* The floor copies one half of this to the other. */
} Cameras;

static void run_batch (const Cameras *self)
{
  g_assert_true (
      fk_kernels_run (self->kernels, self->inputs, self->outputs, N_CAMERAS, NULL, NULL));
}

static void run_floor (const Cameras *self)
{
  gsize half = self->moved_bytes / 2;
  CU (fk_cu.cuMemcpyAsync (self->spare + half, self->spare, half, NULL));
}

static double time_on_gpu (const Cameras *self, void (*step) (const Cameras *))
{
  double best = INFINITY;

  for (guint round = 0; round < ROUNDS; round++) {
    double start = read_microseconds ();
    for (guint i = 0; i < BATCHES_PER_ROUND; i++)
      step (self);
    CU (fk_cu.cuCtxSynchronize ());
    best = MIN (best, (read_microseconds () - start) / BATCHES_PER_ROUND);
  }
  return best;
}

/* Returns: what the portable back end makes of @input */
static Frame *compute_expected (FkChain *chain, const Frame *input)
{
  g_autoptr (FkDevice) cpu = fk_device_new (&(FkDeviceOptions){ "cpu-portable" }, NULL);
  g_autoptr (FkKernel) kernel = fk_kernel_new (chain, cpu, &input->shape, 1, NULL, 1, NULL);
  Frame *output = frame_new (&fk_kernel_get_result (kernel, 0)->shape, TIGHT);

  g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, NULL, NULL));
  return output;
}

/* Prints the time of one batch in device memory, the host's part included, and that of its floor.
 */
static void time_cameras (FkProgram *program, FkChain *chain, FkDevice *device)
{
  static const char *const shapes[] = { "NV12:1920x1080", "NV12:1280x720", "NV12:2560x1440",
    "NV12:704x576" };
  g_autoptr (GPtrArray) expected = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  Cameras self = { device };

  fk_program_expect_lists (program, TRUE);
  for (guint kind = 0; kind < G_N_ELEMENTS (shapes); kind++) {
    FkShape shape;
    g_assert_true (fk_shape_parse (shapes[kind], &shape, NULL));
    g_autoptr (Frame) input = frame_new (&shape, ((Placement){ 0, 256, 0 }));
    frame_randomise (input, kind);
    g_ptr_array_add (expected, compute_expected (chain, input));
    g_autoptr (Frame) blank = frame_new (&((Frame *) expected->pdata[kind])->shape, TIGHT);
    for (guint i = kind; i < N_CAMERAS; i += G_N_ELEMENTS (shapes)) {
      self.kernels[i] = get_kernel (program, &shape);
      self.mirrors[0][i] = mirror_new (device, FK_MEMORY_DEVICE, input);
      self.mirrors[1][i] = mirror_new (device, FK_MEMORY_DEVICE, blank);
      self.inputs[i] = self.mirrors[0][i]->frame;
      self.outputs[i] = self.mirrors[1][i]->frame;
      self.moved_bytes += fk_shape_get_bytes (&shape) + fk_shape_get_bytes (&blank->shape);
    }
  }
  self.spare = fk_device_alloc (device, FK_MEMORY_DEVICE, self.moved_bytes, NULL);
  enter_device (device);
  double ours = time_on_gpu (&self, run_batch), floor = time_on_gpu (&self, run_floor);
  leave_device (device);

  for (guint i = 0; i < N_CAMERAS; i++) {
    g_assert_true (mirror_equals (self.mirrors[1][i], expected->pdata[i % expected->len]));
    fk_kernel_free (self.kernels[i]);
    mirror_free (self.mirrors[0][i]);
    mirror_free (self.mirrors[1][i]);
  }
  fk_device_free (device, FK_MEMORY_DEVICE, self.spare);
  printf ("%.2f\t%.2f\n", ours, floor);
}

int main (int argc, char **argv)
{
  gboolean has_cameras = argc == 4 && g_str_equal (argv[1], "cameras");
  if (!has_cameras && !(argc == 4 && g_str_equal (argv[1], "new"))) {
    g_printerr ("usage: bench-sizes new|cameras BACKEND CHAIN\n");
    return 2;
  }

  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new (argv[3], &error);
  g_autoptr (FkDevice) device =
      chain ? fk_device_new (&(FkDeviceOptions){ argv[2] }, &error) : NULL;
  if (!device || (has_cameras && !fk_device_get_cuda_context (device))) {
    g_printerr ("%s\n", error ? error->message : "the cameras need an NVIDIA GPU");
    return chain ? EXIT_MISSING : 2;
  }

  g_autoptr (FkProgram) program = fk_program_new (chain, device);
  printf ("# %s: %s\n", fk_device_get_backend (device), fk_device_get_description (device));
  if (has_cameras)
    time_cameras (program, chain, device);
  else
    time_new_sizes (program);
  return 0;
}
