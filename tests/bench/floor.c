/* The floor of a job: a plain copy or fill of the bytes that it must read and write.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "floor.h"

#include <string.h>

#include "backend/cuda-device.h"
#include "backend/nvrtc.h"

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

struct Floor {
  const Harness *harness;
  gpointer module;
  GHashTable *times; /* On a GPU, where they do not drift: by the bytes read and written. */
};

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

Floor *floor_new (const Harness *harness)
{
  Floor *floor = g_new (Floor, 1);
  *floor = (Floor){ harness, harness->stream ? load_module (harness->device) : NULL,
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free) };
  return floor;
}

void floor_free (Floor *floor)
{
  if (floor->module)
    CU (fk_cu.cuModuleUnload (floor->module));
  g_hash_table_unref (floor->times);
  g_free (floor);
}

static gboolean launch (const Harness *harness, guint set, gpointer data, GError **error)
{
  GpuFloor *floor = data;
  gpointer parameters[] = { &floor->copy };
  floor->copy.in = harness->inputs[set].data[0];
  floor->copy.out = harness->outputs[set].data[0];
  CU (fk_cu.cuLaunchKernel (
      floor->function, floor->n_blocks, 1, 1, THREADS, 1, 1, 0, harness->stream, parameters, NULL));
  return TRUE;
}

/* Returns: a thread block's share of @count, in whole cache lines */
static guint share (guint count, guint n_blocks)
{
  return ((count + n_blocks - 1) / n_blocks + 7) / 8 * 8;
}

static void check_gpu_floor (const Harness *harness, const GpuFloor *floor)
{
  guint8 fill[VECTOR_BYTES];
  memset (fill, FILL, sizeof fill);
  const guint8 *out = harness_fetch (harness);

  for (gsize i = 0, block = 0; i < floor->copy.n_out; block++) {
    for (gsize t = 0; t < floor->copy.writes && i < floor->copy.n_out; t++, i++) {
      gsize from = block * floor->copy.reads + t;
      gboolean is_copied = t < floor->copy.reads && from < floor->copy.n_in;
      const guint8 *expected = is_copied ? harness->source.data + from * VECTOR_BYTES : fill;
      if (memcmp (out + i * VECTOR_BYTES, expected, VECTOR_BYTES) != 0)
        g_error ("the floor's copy is wrong for %s", harness->job->name);
    }
  }
}

static double time_on_gpu (
    const Harness *harness, gpointer module, gsize read_bytes, gsize written_bytes)
{
  GpuFloor floor = { .copy.n_in = read_bytes / VECTOR_BYTES,
    .copy.n_out = MAX (written_bytes / VECTOR_BYTES, 1) };
  double best = G_MAXDOUBLE;

  for (guint vectors = 1; vectors <= 4; vectors *= 2) {
    g_autofree char *name = g_strdup_printf ("floor_%u", vectors);
    CU (fk_cu.cuModuleGetFunction (&floor.function, module, name));
    floor.n_blocks = (MAX (floor.copy.n_in, floor.copy.n_out) - 1) / (THREADS * vectors) + 1;
    floor.copy.reads = share (floor.copy.n_in, floor.n_blocks);
    floor.copy.writes = share (floor.copy.n_out, floor.n_blocks);

    double time = clock_time (harness, launch, &floor, NULL);
    if (time < best) {
      best = time;
      check_gpu_floor (harness, &floor);
    }
  }
  return best;
}

/* What is read and not written is copied over the output again and again. */
static gboolean copy_on_cpu (const Harness *harness, guint set, gpointer data, GError **error)
{
  gsize read_bytes = ((gsize *) data)[0], written_bytes = ((gsize *) data)[1];
  const guint8 *in = harness->inputs[set].data[0];
  guint8 *out = harness->outputs[set].data[0];

  for (gsize at = 0; at < read_bytes; at += written_bytes)
    memcpy (out, in + at, MIN (written_bytes, read_bytes - at));
  if (written_bytes > read_bytes)
    memset (out + read_bytes, FILL, written_bytes - read_bytes);
  return TRUE;
}

double floor_time (Floor *floor, gsize read_bytes, gsize written_bytes)
{
  if (!floor->module)
    return clock_time (floor->harness, copy_on_cpu, (gsize[]){ read_bytes, written_bytes }, NULL);

  g_autofree char *key = g_strdup_printf ("%zu %zu", read_bytes, written_bytes);
  const double *known = g_hash_table_lookup (floor->times, key);
  if (known)
    return *known;
  double time = time_on_gpu (floor->harness, floor->module, read_bytes, written_bytes);
  g_hash_table_insert (floor->times, g_steal_pointer (&key), g_memdup2 (&time, sizeof time));
  return time;
}
