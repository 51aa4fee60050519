/* The buffers in which one job after another runs on a device.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "harness.h"

#include <string.h>

#include "backend/library.h"

#define ROTATED_BYTES (256 << 20)
#define BLANK 0xa5

static int (*fill_on_gpu) (gpointer data, guint8 value, gsize bytes, gpointer stream);

Harness *harness_new (FkDevice *device, gboolean uses_graph)
{
  Harness *harness = g_new0 (Harness, 1);
  harness->device = device;
  harness->input_sets.memory = harness->output_sets.memory = FK_MEMORY_DEVICE;
  if (!fk_device_get_cuda_context (device))
    return harness;

  static const FkSymbol symbols[] = { { "cuMemsetD8Async", 0 }, { NULL, 0 } };
  g_autoptr (GError) error = NULL;
  fk_library_bind ("libcuda.so.1", symbols, (gpointer) &fill_on_gpu, &error);
  g_assert_no_error (error);
  CU (fk_cu.cuStreamCreate (&harness->stream, FK_CU_STREAM_NON_BLOCKING));
  harness->source.memory = harness->fetched.memory = FK_MEMORY_PINNED;
  harness->uses_graph = uses_graph;
  return harness;
}

void harness_free (Harness *harness)
{
  Arena *arenas[] = { &harness->source, &harness->expected, &harness->fetched, &harness->input_sets,
    &harness->output_sets };
  for (guint i = 0; i < G_N_ELEMENTS (arenas); i++)
    fk_device_free (harness->device, arenas[i]->memory, arenas[i]->data);
  if (harness->stream)
    CU (fk_cu.cuStreamDestroy_v2 (harness->stream));
  g_free (harness);
}

/* Returns: whether the memory is new */
static gboolean reserve (const Harness *harness, Arena *arena, gsize bytes)
{
  if (bytes <= arena->bytes)
    return FALSE;
  g_autoptr (GError) error = NULL;
  fk_device_free (harness->device, arena->memory, arena->data);
  arena->data = fk_device_alloc (harness->device, arena->memory, bytes, &error);
  g_assert_no_error (error);
  arena->bytes = bytes;
  return TRUE;
}

static void copy (const Harness *harness, gpointer to, gconstpointer from, gsize bytes)
{
  if (harness->stream)
    CU (fk_cu.cuMemcpyAsync (to, from, bytes, harness->stream));
  else
    memcpy (to, from, bytes);
}

static void fill_with_noise (const Arena *arena)
{
  g_autoptr (GRand) random = g_rand_new ();
  for (gsize i = 0; i < arena->bytes / sizeof (guint32); i++)
    ((guint32 *) (gpointer) arena->data)[i] = g_rand_int (random);
}

/* Copies between a frame of @shape in @block and tightly packed @pixels. */
static void copy_rows (
    const Job *job, const FkShape *shape, guint8 *block, char *pixels, gboolean to_block)
{
  FkFrame frame;
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (shape, planes);
  job_place (job, shape, block, &frame);
  for (guint p = 0; p < n_planes; p++) {
    for (gsize y = 0; y < planes[p].rows; y++, pixels += planes[p].row_bytes) {
      char *row = (char *) frame.data[p] + y * frame.stride_bytes[p];
      memcpy (to_block ? row : pixels, to_block ? pixels : row, planes[p].row_bytes);
    }
  }
}

static gboolean load_pixels (const Harness *harness, const char *path, GError **error)
{
  g_autofree char *pixels = NULL;
  gsize bytes;
  if (!g_file_get_contents (path, &pixels, &bytes, error))
    return FALSE;
  if (bytes != fk_shape_get_bytes (&harness->job->input)) {
    g_set_error (error, FK_ERROR, FK_ERROR_FILE, "%s is not one tightly packed frame", path);
    return FALSE;
  }
  copy_rows (harness->job, &harness->job->input, harness->source.data, pixels, TRUE);
  return TRUE;
}

gboolean harness_save (
    const Harness *harness, const FkShape *shape, const char *path, GError **error)
{
  gsize bytes = fk_shape_get_bytes (shape);
  g_autofree char *pixels = g_malloc (bytes);
  copy_rows (harness->job, shape, harness->expected.data, pixels, FALSE);
  return g_file_set_contents (path, pixels, (gssize) bytes, error);
}

static gboolean compute_expected (const Harness *harness, FkKernel *reference, GError **error)
{
  FkFrame input = { 0 }, output = { 0 };
  job_place (harness->job, &harness->job->input, harness->source.data, &input);
  job_place (
      harness->job, &fk_kernel_get_result (reference, 0)->shape, harness->expected.data, &output);
  memset (harness->expected.data, BLANK, harness->output_bytes);

  /* A history has to fill first. */
  for (gboolean has_written = FALSE; !has_written;) {
    has_written = fk_kernel_will_write (reference, 0);
    if (!fk_kernel_run (reference, &input, &output, NULL, error))
      return FALSE;
  }
  return TRUE;
}

static void fill_sets (Harness *harness, const FkShape *output)
{
  harness->n_sets = 1;
  if (harness->uses_graph)
    harness->n_sets =
        MIN (ROTATED_BYTES / (harness->input_bytes + harness->output_bytes) + 2, MAX_SETS);
  reserve (harness, &harness->input_sets, harness->n_sets * harness->input_bytes);
  reserve (harness, &harness->output_sets, harness->n_sets * harness->output_bytes);
  reserve (harness, &harness->fetched, harness->stream ? harness->output_bytes : 0);

  for (guint i = 0; i < harness->n_sets; i++) {
    guint8 *block = harness->input_sets.data + i * harness->input_bytes;
    harness->inputs[i].memory = harness->outputs[i].memory = FK_MEMORY_DEVICE;
    job_place (harness->job, &harness->job->input, block, &harness->inputs[i]);
    job_place (harness->job, output, harness->output_sets.data + i * harness->output_bytes,
        &harness->outputs[i]);
    copy (
        harness, block, i ? harness->input_sets.data : harness->source.data, harness->input_bytes);
  }
}

gboolean harness_load (
    Harness *harness, const Job *job, FkKernel *reference, const char *pixels, GError **error)
{
  const FkShape *output = &fk_kernel_get_result (reference, 0)->shape;
  harness_wait (harness);
  harness->job = job;
  harness->runs_per_result = fk_chain_get_traits (job->chain, 0)->frames_per_result;
  harness->input_bytes = job_place (job, &job->input, NULL, NULL);
  harness->output_bytes = job_place (job, output, NULL, NULL);
  reserve (harness, &harness->expected, harness->output_bytes);
  if (reserve (harness, &harness->source, harness->input_bytes))
    fill_with_noise (&harness->source);
  if (pixels && !load_pixels (harness, pixels, error))
    return FALSE;
  fill_sets (harness, output);
  return compute_expected (harness, reference, error);
}

gboolean harness_run (const Harness *harness, guint set, FkKernel *kernel, GError **error)
{
  const FkRunOptions options = { .stream = harness->stream };
  for (guint i = 0; i < harness->runs_per_result; i++) {
    if (!fk_kernel_run (kernel, &harness->inputs[set], &harness->outputs[set], &options, error))
      return FALSE;
  }
  return TRUE;
}

void harness_wait (const Harness *harness)
{
  if (harness->stream)
    CU (fk_cu.cuStreamSynchronize (harness->stream));
}

void harness_blank (const Harness *harness)
{
  gsize bytes = harness->n_sets * harness->output_bytes;
  if (harness->stream)
    CU (fill_on_gpu (harness->output_sets.data, BLANK, bytes, harness->stream));
  else
    memset (harness->output_sets.data, BLANK, bytes);
  harness_wait (harness);
}

const guint8 *harness_fetch (const Harness *harness)
{
  const guint8 *last = harness->outputs[harness->n_sets - 1].data[0];
  if (!harness->stream)
    return last;
  copy (harness, harness->fetched.data, last, harness->output_bytes);
  harness_wait (harness);
  return harness->fetched.data;
}

gboolean harness_check (const Harness *harness, GError **error)
{
  const guint8 *actual = harness_fetch (harness), *expected = harness->expected.data;
  if (memcmp (actual, expected, harness->output_bytes) == 0)
    return TRUE;

  gsize first = 0, count = 0;
  for (gsize i = 0; i < harness->output_bytes; i++) {
    if (actual[i] != expected[i] && count++ == 0)
      first = i;
  }
  g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
      "%zu of %zu bytes differ from the CPU's; byte %zu is %u, not %u (stride %zu, unwritten %u)",
      count, harness->output_bytes, first, actual[first], expected[first],
      harness->outputs[0].stride_bytes[0], BLANK);
  return FALSE;
}
