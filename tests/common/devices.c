/* Runs a test on every back end, and moves its data there.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "devices.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

#include "backend/nvrtc.h"
#include "backends.h"
#include "cuda-c.h"
#include "emit/c.h"
#include "emit/ptx.h"
#include "plain-c.h"
#include "runtime/device-private.h"

#define OLDEST_ARCHITECTURE 75

typedef struct {
  const char *backend;
  DeviceTest test;
  gconstpointer data;
} Entry;

void skip_for_lack (const GError *error)
{
  if (g_strcmp0 (g_getenv ("FK_REQUIRE_GPU"), "1") == 0 ||
      !g_error_matches (error, FK_ERROR, FK_ERROR_UNAVAILABLE))
    g_test_fail_printf ("%s", error->message);
  else
    g_test_skip (error->message);
}

/* Devices stay open, because a GPU takes long to start. */
static FkDevice *open_device (const char *backend, GError **error)
{
  static GHashTable *devices;
  if (!devices)
    devices = g_hash_table_new (g_str_hash, g_str_equal);

  FkDevice *device = g_hash_table_lookup (devices, backend);
  if (!device) {
    device = g_str_equal (backend, PLAIN_C) ? new_plain_c_device ()
        : g_str_equal (backend, CUDA_C)
        ? new_cuda_c_device (error)
        : fk_device_new (&(FkDeviceOptions){ .backend = backend, .cache_dir = "" }, error);
    g_hash_table_insert (devices, (gpointer) backend, device);
  }
  return device;
}

FkDevice *get_portable_device (void)
{
  return open_device ("cpu-portable", NULL);
}

gboolean is_compiled (FkDevice *device)
{
  return device->backend != &fk_backend_portable;
}

gboolean is_gpu (FkDevice *device)
{
  return device->backend->gpu != NULL;
}

static int is_nvrtc (struct dl_phdr_info *library, size_t size, void *unused)
{
  return strstr (library->dlpi_name, "libnvrtc") != NULL;
}

static void run_entry (gconstpointer data)
{
  const Entry *entry = data;
  g_autoptr (GError) error = NULL;
  FkDevice *device = open_device (entry->backend, &error);

  if (error)
    skip_for_lack (error);
  else if (!g_str_equal (fk_device_get_backend (device), entry->backend))
    g_test_skip (fk_device_get_description (device));
  else
    entry->test (device, entry->data);

  if (!is_backend_tested ("cuda") && !is_backend_tested (CUDA_C) &&
      dl_iterate_phdr (is_nvrtc, NULL))
    g_test_fail_printf ("NVRTC was loaded, though FK_TEST_BACKENDS leaves cuda out");
}

static void add_entry (const char *path, Entry entry)
{
  /* GLib would not free the data of the tests that a command line leaves out. */
  static GSList *entries;
  g_autofree char *full_path = g_strconcat (path, "/", entry.backend, NULL);

  entries = g_slist_prepend (entries, g_memdup2 (&entry, sizeof entry));
  if (is_backend_tested (entry.backend))
    g_test_add_data_func (full_path, entries->data, run_entry);
}

void add_device_test (const char *path, DeviceTest test, gconstpointer data)
{
  const char *backend;

  for (guint i = 0; (backend = fk_backend_get_name (i)); i++)
    add_entry (path, (Entry){ backend, test, data });
  add_entry (path, (Entry){ PLAIN_C, test, data });
  add_entry (path, (Entry){ CUDA_C, test, data });
}

static guint get_setting (const char *name, guint otherwise)
{
  const char *text = g_getenv (name);
  return text ? (guint) g_ascii_strtoull (text, NULL, 10) : otherwise;
}

guint count_rounds (guint n)
{
  return n * MAX (get_setting ("FK_TEST_LENGTH", 1), 1);
}

guint count_chains (guint n)
{
#ifdef __SANITIZE_ADDRESS__
  n = (n + 2) / 3;
#endif
  return count_rounds (n);
}

guint32 get_seed (guint round)
{
  return get_setting ("FK_TEST_SEED", 0) + round;
}

gpointer send_to_device (FkDevice *device, FkMemory memory, gconstpointer data, gsize bytes)
{
  g_autoptr (GError) error = NULL;
  const FkGpu *gpu = device->gpu;
  gpointer copy = fk_device_alloc (device, memory, bytes, &error);

  if (copy && (!gpu || memory != FK_MEMORY_DEVICE)) {
    memcpy (copy, data, bytes);
  } else if (copy && fk_gpu_enter (gpu, &error)) {
    fk_gpu_put (gpu, copy, data, bytes, &error);
    fk_gpu_leave (gpu);
  }
  g_assert_no_error (error);
  return copy;
}

static void download (FkDevice *device, gconstpointer copy, gpointer data, gsize bytes)
{
  g_autoptr (GError) error = NULL;
  const FkGpu *gpu = device->gpu;
  guint8 *pinned = fk_device_alloc (device, FK_MEMORY_PINNED, bytes, &error);

  if (pinned && fk_gpu_enter (gpu, &error)) {
    const FkCopy row = { pinned, bytes, copy, bytes, bytes, 1 };
    if (fk_gpu_copy (gpu, &row, NULL, &error) && fk_gpu_wait_stream (gpu, NULL, &error))
      memcpy (data, pinned, bytes);
    fk_gpu_leave (gpu);
  }
  g_assert_no_error (error);
  fk_device_free (device, FK_MEMORY_PINNED, pinned);
}

void fetch_from_device (
    FkDevice *device, FkMemory memory, gpointer copy, gpointer data, gsize bytes)
{
  if (data && is_gpu (device) && memory == FK_MEMORY_DEVICE)
    download (device, copy, data, bytes);
  else if (data)
    memcpy (data, copy, bytes);
  fk_device_free (device, memory, copy);
}

static gsize get_offset (const Frame *frame, guint plane)
{
  return (gsize) ((guint8 *) frame->frame.data[plane] - frame->block);
}

static FkFrame *send_frames (FkDevice *device, const Frames *all)
{
  FkFrame *copies = g_new0 (FkFrame, all->count);

  for (guint i = 0; i < all->count; i++) {
    const Frame *frame = all->frames[i];
    if (!frame)
      continue;

    guint8 *block = send_to_device (device, all->memory, frame->block, frame->block_bytes);
    copies[i] = frame->frame;
    copies[i].memory = all->memory;
    for (guint p = 0; p < frame->n_planes; p++)
      copies[i].data[p] = block + get_offset (frame, p);
  }
  return copies;
}

static void fetch_frames (FkDevice *device, const Frames *all, FkFrame *copies, gboolean is_output)
{
  for (guint i = 0; i < all->count; i++) {
    const Frame *frame = all->frames[i];
    if (frame)
      fetch_from_device (device, all->memory, (guint8 *) copies[i].data[0] - get_offset (frame, 0),
          is_output ? frame->block : NULL, frame->block_bytes);
  }
}

void run_kernel_on_all (FkKernel *kernel, FkDevice *device, const Frames *inputs,
    const Frames *outputs, gboolean is_many)
{
  g_autoptr (GError) error = NULL;
  g_autofree FkFrame *from = send_frames (device, inputs), *to = send_frames (device, outputs);

  if (is_many)
    fk_kernel_run_many (kernel, from, to, inputs->count, NULL, &error);
  else
    fk_kernel_run (kernel, from, to, NULL, &error);
  g_assert_no_error (error);
  fetch_frames (device, outputs, to, TRUE);
  fetch_frames (device, inputs, from, FALSE);
}

void run_kernel (FkKernel *kernel, FkDevice *device, const Frame *input, FkMemory input_memory,
    Frame *output, FkMemory output_memory)
{
  run_kernel_on_all (kernel, device,
      &(Frames){ (Frame *const[]){ (Frame *) input }, 1, input_memory },
      &(Frames){ &output, 1, output_memory }, FALSE);
}

/* Returns: whether @passes were planned for a GPU that multiplies matrices */
static gboolean need_matrices (const GPtrArray *passes)
{
  for (guint i = 0; i < passes->len; i++)
    if (fk_pass_has (passes->pdata[i], FK_OP_PRODUCT, FK_AXIS_X, FK_AXIS_Y))
      return TRUE;
  return FALSE;
}

static void compile_with_nvrtc (const GPtrArray *passes)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkNvrtc) nvrtc =
      fk_nvrtc_new (need_matrices (passes) ? 80 : OLDEST_ARCHITECTURE, 0, &error);
  if (!nvrtc) {
    skip_for_lack (error);
    return;
  }

  g_autofree char *source = fk_emit_c (passes, FK_DIALECT_CUDA, NULL);
  g_autoptr (GBytes) code = fk_nvrtc_compile (nvrtc, source, &error);
  g_assert_no_error (error);
  g_assert_nonnull (code);
}

static char *find_ptxas (void)
{
  return g_find_program_in_path ("ptxas") ?: g_find_program_in_path ("/usr/local/cuda/bin/ptxas");
}

/* Any ptxas knows @target, and takes PTX that was written for an older @architecture. */
static void assemble_ptx (
    const char *ptxas, const GPtrArray *passes, guint architecture, const char *target)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *folder = g_dir_make_tmp ("fkfuse-XXXXXX", &error);
  g_assert_no_error (error);
  g_autofree char *path = g_build_filename (folder, "passes.ptx", NULL);
  g_autofree char *cubin = g_build_filename (folder, "passes.cubin", NULL);
  g_autofree char *ptx = fk_emit_ptx (passes, architecture);
  const char *command[] = { ptxas, "-O0", "-Werror", "-arch", target, "-o", cubin, path, NULL };
  g_autofree char *log = NULL;
  int status = 0;

  if (g_file_set_contents (path, ptx, -1, &error))
    g_spawn_sync (NULL, (char **) command, NULL, 0, NULL, NULL, NULL, &log, &status, &error);
  g_assert_no_error (error);
  if (status != 0)
    g_error ("%s refuses %s: %s", ptxas, path, log);
  g_assert_true (remove (path) == 0 && remove (cubin) == 0 && remove (folder) == 0);
}

void compile_with_ptxas (const GPtrArray *passes)
{
  g_autofree char *ptxas = find_ptxas ();
  if (!ptxas) {
    g_test_skip ("found no ptxas, which comes with the CUDA toolkit");
    return;
  }
  if (need_matrices (passes))
    assemble_ptx (ptxas, passes, 80, "sm_80");
  else
    assemble_ptx (ptxas, passes, FK_PTX_OLDEST_ARCHITECTURE, "sm_75");
  assemble_ptx (ptxas, passes, 90, "sm_90");
}

void compile_plan_for_gpu (const GPtrArray *passes)
{
  if (is_backend_tested ("cuda"))
    compile_with_nvrtc (passes);
  compile_with_ptxas (passes);
}

void compile_for_gpu (const GPtrArray *passes)
{
  /* They come from many plans, and one whose number is another's would be left out. */
  for (guint i = 0; i < passes->len; i++)
    ((FkPass *) passes->pdata[i])->kernel = i;
  compile_plan_for_gpu (passes);
}
