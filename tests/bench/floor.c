/* The floor of a job: a plain copy or fill of the bytes that it must read and write.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/cuda-device.h"
#include "backend/nvrtc.h"
#include "rig.h"

#define THREADS 256
#define VECTOR_BYTES 16
#define FILL 0x5a

/* Each thread block reads its share of the input and writes its share of the output, so that reads
 * and writes mix as in a real kernel. The last branch keeps reads that no write needs. */
static const char source[] =
    "struct Copy { const uint4 *in; uint4 *out; unsigned reads, writes, n_in, n_out; };\n"
    "template <int N> __device__ void copy (const Copy &c) {\n"
    "  const unsigned fill = 0x5a5a5a5a;\n"
    "  uint4 v[N];\n"
    "  for (int k = 0; k < N; k++) {\n"
    "    unsigned t = k * 256 + threadIdx.x, i = blockIdx.x * c.reads + t;\n"
    "    v[k] = make_uint4 (fill, fill, fill, fill);\n"
    "    if (t < c.reads && i < c.n_in) v[k] = __ldg (c.in + i);\n"
    "  }\n"
    "  for (int k = 0; k < N; k++) {\n"
    "    unsigned t = k * 256 + threadIdx.x, i = blockIdx.x * c.writes + t;\n"
    "    if (t < c.writes && i < c.n_out) c.out[i] = v[k];\n"
    "    else if ((v[k].x ^ v[k].y) == 0x9e3779b9 && (v[k].z ^ v[k].w) == 0x7f4a7c15)\n"
    "      c.out[0] = v[k];\n"
    "  }\n"
    "}\n"
    "extern \"C\" __global__ void floor_1 (Copy c) { copy<1> (c); }\n"
    "extern \"C\" __global__ void floor_2 (Copy c) { copy<2> (c); }\n"
    "extern \"C\" __global__ void floor_4 (Copy c) { copy<4> (c); }\n";

/* Counts are of vectors. */
typedef struct {
  struct {
    gpointer in, out;
    guint reads, writes; /* Of one thread block. */
    guint n_in, n_out;
  } copy;
  gpointer function;
  guint n_blocks;
} GpuFloor;

static gpointer load_module (FkDevice *device)
{
  g_autoptr (GError) error = NULL;
  FkCudaDevice gpu;
  fk_cuda_device_probe (
      &gpu, &(FkDeviceOptions){ .cuda_context = fk_device_get_cuda_context (device) }, &error);
  g_assert_no_error (error);
  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (gpu.architecture, gpu.driver_version, &error);
  g_assert_no_error (error);
  g_autoptr (GBytes) code = fk_nvrtc_compile (nvrtc, source, &error);
  g_assert_no_error (error);

  gpointer module;
  CU (fk_cu.cuModuleLoadDataEx (&module, g_bytes_get_data (code, NULL), 0, NULL, NULL));
  return module;
}

static void launch (const Rig *rig, guint set, gpointer data)
{
  GpuFloor *floor = data;
  gpointer parameters[] = { &floor->copy };
  floor->copy.in = rig->inputs[set]->block;
  floor->copy.out = rig->outputs[set]->block;
  CU (fk_cu.cuLaunchKernel (
      floor->function, floor->n_blocks, 1, 1, THREADS, 1, 1, 0, rig->stream, parameters, NULL));
}

/* Returns: a thread block's share of @count, in whole cache lines */
static guint share (guint count, guint n_blocks)
{
  return ((count + n_blocks - 1) / n_blocks + 7) / 8 * 8;
}

static void check_gpu_floor (const Rig *rig, const GpuFloor *floor)
{
  Frame expected = *rig->job->blank;
  g_autofree guint8 *bytes = g_memdup2 (expected.block, expected.block_bytes);
  expected.block = bytes;

  for (gsize i = 0; i < floor->copy.n_out; i++) {
    gsize t = i % floor->copy.writes, from = i / floor->copy.writes * floor->copy.reads + t;
    if (t < floor->copy.reads && from < floor->copy.n_in)
      memcpy (bytes + i * VECTOR_BYTES, rig->job->input->block + from * VECTOR_BYTES, VECTOR_BYTES);
    else
      memset (bytes + i * VECTOR_BYTES, FILL, VECTOR_BYTES);
  }
  if (!mirror_equals (rig->outputs[0], &expected))
    g_error ("the floor's copy is wrong");
  mirror_write (rig->outputs[0], rig->job->blank);
}

static double time_gpu_floor (const Rig *rig, gsize read_bytes, gsize written_bytes)
{
  gpointer module = load_module (rig->device);
  GpuFloor floor = { .copy.n_in = read_bytes / VECTOR_BYTES,
    .copy.n_out = MAX (written_bytes / VECTOR_BYTES, 1) };
  double best = G_MAXDOUBLE;

  for (guint vectors = 1; vectors <= 4; vectors *= 2) {
    g_autofree char *name = g_strdup_printf ("floor_%u", vectors);
    CU (fk_cu.cuModuleGetFunction (&floor.function, module, name));
    floor.n_blocks = (MAX (floor.copy.n_in, floor.copy.n_out) - 1) / (THREADS * vectors) + 1;
    floor.copy.reads = share (floor.copy.n_in, floor.n_blocks);
    floor.copy.writes = share (floor.copy.n_out, floor.n_blocks);

    double time = rig_time (rig, launch, &floor);
    best = MIN (best, time);
    check_gpu_floor (rig, &floor);
  }
  CU (fk_cu.cuModuleUnload (module));
  return best;
}

/* What is read and not written is copied over the output again and again. */
static void copy_on_cpu (const Rig *rig, guint set, gpointer data)
{
  gsize read_bytes = *(gsize *) data;
  gsize written_bytes = fk_shape_get_bytes (&rig->job->blank->shape);
  guint8 *out = rig->outputs[set]->block;

  for (gsize at = 0; at < read_bytes; at += written_bytes)
    memcpy (out, rig->inputs[set]->block + at, MIN (written_bytes, read_bytes - at));
  if (written_bytes > read_bytes)
    memset (out + read_bytes, FILL, written_bytes - read_bytes);
}

double rig_time_floor (const Rig *rig, gsize read_bytes)
{
  double time = rig->stream
      ? time_gpu_floor (rig, read_bytes, fk_shape_get_bytes (&rig->job->blank->shape))
      : rig_time (rig, copy_on_cpu, &read_bytes);
  for (guint i = 0; i < rig->n_sets; i++)
    mirror_write (rig->outputs[i], rig->job->blank);
  return time;
}
