/* A fake of NVIDIA's driver, with one GPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <string.h>

#include "fake-work.h"
#include "ir/tables.h"
#include "ir/tiling.h"

#define NOT_FOUND 500
#define NOT_READY 600

typedef struct {
  Queue *queue;
  GArray *capture; /* Work, while a graph is being recorded. */
} Stream;

typedef struct {
  Stream default_stream;
} Context;

/* A function's handle is the address of its entry. */
typedef struct {
  const FkPass *passes[256];
  char *code;
  GHashTable *globals; /* Global, by name. */
} Module;

typedef struct {
  char *log;
  gsize log_bytes;
  char cubin[8];
} Linker;

FakeCuda fake_cuda = { .architecture = 90, .driver_version = 13000, .nvrtc_version = 13000 };

static GMutex lock;
static Context *primary;
static guint n_primary_users;
static guint n_captures;

static gboolean is_spared (void)
{
  return fake_cuda.is_spared && fake_cuda.is_spared ();
}

static int count_call (void)
{
  if (is_spared ())
    return 0;
  fake_cuda.n_calls++;
  gboolean is_due = fake_cuda.fail_in > 0 && --fake_cuda.fail_in == 0;
  fake_cuda.is_broken |= is_due && fake_cuda.is_sticky;
  return is_due || fake_cuda.is_broken ? fake_cuda.failure : 0;
}

/* Begins a call that always works. Those that free are among them, so that leaks can be counted. */
#define CALL G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock)

/* Begins a call that returns at once if it is its turn to fail. */
#define FALLIBLE_CALL \
  CALL;               \
  if (count_call ())  \
  return fake_cuda.failure

int cuInit (guint flags)
{
  return 0;
}

int cuGetErrorName (int result, const char **name)
{
  *name = "CUDA_ERROR_OF_THE_FAKE";
  return 0;
}

int cuGetErrorString (int result, const char **words)
{
  *words = "the fake said no";
  return 0;
}

int cuDriverGetVersion (int *version)
{
  FALLIBLE_CALL;
  *version = fake_cuda.driver_version;
  return 0;
}

int cuDeviceGetCount (int *count)
{
  FALLIBLE_CALL;
  *count = 1;
  return 0;
}

int cuDeviceGet (int *gpu, int index)
{
  FALLIBLE_CALL;
  g_assert_cmpint (index, ==, 0);
  *gpu = 0;
  return 0;
}

int cuDeviceGetName (char *name, int bytes, int gpu)
{
  FALLIBLE_CALL;
  g_strlcpy (name, "Fake", bytes);
  return 0;
}

#define MULTIPROCESSORS 4
#define MOST_SHARED_BYTES 166912

int cuDeviceGetAttribute (int *value, int attribute, int gpu)
{
  FALLIBLE_CALL;
  if (attribute == FK_CU_ATTRIBUTE_MAJOR)
    *value = fake_cuda.architecture / 10;
  else if (attribute == FK_CU_ATTRIBUTE_MINOR)
    *value = fake_cuda.architecture % 10;
  else if (attribute == FK_CU_ATTRIBUTE_MULTIPROCESSORS)
    *value = MULTIPROCESSORS;
  else if (attribute == FK_CU_ATTRIBUTE_MOST_SHARED_BYTES)
    *value = MOST_SHARED_BYTES;
  else
    *value = attribute == FK_CU_ATTRIBUTE_UNIFIED_ADDRESSING;
  return 0;
}

static Context *context_new (void)
{
  Context *context = object_new (CONTEXT, sizeof (Context));
  context->default_stream.queue = queue_new ();
  return context;
}

static void context_free (Context *context)
{
  g_assert_false (context_has_objects (context));
  object_free (context, CONTEXT);
}

int cuDevicePrimaryCtxRetain (gpointer *context, int gpu)
{
  FALLIBLE_CALL;
  if (n_primary_users++ == 0)
    primary = context_new ();
  *context = primary;
  return 0;
}

int cuDevicePrimaryCtxRelease_v2 (int gpu)
{
  CALL;
  g_assert_cmpuint (n_primary_users, >, 0);
  if (--n_primary_users == 0)
    context_free (primary);
  return 0;
}

int cuDevicePrimaryCtxGetState (int gpu, guint *flags, int *is_active)
{
  CALL;
  *flags = 0;
  *is_active = n_primary_users > 0;
  return 0;
}

int cuCtxCreate_v2 (gpointer *context, guint flags, int gpu)
{
  CALL;
  *context = context_new ();
  g_queue_push_head (get_context_stack (), *context);
  return 0;
}

int cuCtxDestroy_v2 (gpointer context)
{
  CALL;
  context_free (context);
  return 0;
}

int cuCtxPushCurrent_v2 (gpointer context)
{
  CALL;
  g_queue_push_head (get_context_stack (), object_check (context, CONTEXT));
  return 0;
}

int cuCtxPopCurrent_v2 (gpointer *context)
{
  if (context)
    *context = get_context ();
  g_assert_nonnull (g_queue_pop_head (get_context_stack ()));
  return 0;
}

int cuCtxGetCurrent (gpointer *context)
{
  *context = g_queue_peek_head (get_context_stack ());
  return 0;
}

int cuCtxGetDevice (int *gpu)
{
  FALLIBLE_CALL;
  object_check (get_context (), CONTEXT);
  *gpu = 0;
  return 0;
}

static int wait_for (const Mark *mark)
{
  g_assert_cmpuint (n_captures, ==, 0);
  object_check (get_context (), CONTEXT);
  fake_cuda.n_waits++;
  fake_cuda.n_context_waits += !mark;
  if (mark)
    finish_until (*mark);
  else
    finish_all ();
  return count_call ();
}

int cuCtxSynchronize (void)
{
  CALL;
  return wait_for (NULL);
}

int cuLinkCreate_v2 (guint n_options, int *options, gpointer *values, gpointer *handle)
{
  FALLIBLE_CALL;
  Linker *linker = *handle = object_new (LINKER, sizeof (Linker));
  for (guint i = 0; i < n_options; i++) {
    if (options[i] == FK_CU_JIT_ERROR_LOG)
      linker->log = values[i];
    else if (options[i] == FK_CU_JIT_ERROR_LOG_BYTES)
      linker->log_bytes = GPOINTER_TO_SIZE (values[i]);
  }
  return 0;
}

int cuLinkAddData_v2 (gpointer handle, int type, gpointer data, gsize bytes, const char *name,
    guint n_options, int *options, gpointer *values)
{
  FALLIBLE_CALL;
  Linker *linker = object_check (handle, LINKER);
  g_assert_cmpint (type, ==, FK_CU_JIT_INPUT_PTX);
  g_assert_cmpuint (bytes, ==, strlen (data) + 1);
  g_assert_nonnull (strstr (data, ".entry fk_pass_0"));

  fake_cuda.n_jit_calls++;
  g_strlcpy (fake_cuda.options, data, sizeof fake_cuda.options);
  g_strlcpy (linker->log, fake_cuda.jit_log ?: "", linker->log_bytes);
  return fake_cuda.jit_failure;
}

int cuLinkComplete (gpointer handle, gpointer *cubin, gsize *bytes)
{
  FALLIBLE_CALL;
  Linker *linker = object_check (handle, LINKER);
  *bytes = g_strlcpy (linker->cubin, "cubin", sizeof linker->cubin) + 1;
  *cubin = linker->cubin;
  return 0;
}

int cuLinkDestroy (gpointer linker)
{
  CALL;
  memset (object_check (linker, LINKER), 0, sizeof (Linker));
  object_free (linker, LINKER);
  return 0;
}

int cuModuleLoadDataEx (
    gpointer *handle, gconstpointer image, guint n_options, int *options, gpointer *values)
{
  FALLIBLE_CALL;
  if (fake_cuda.jit_failure) {
    g_assert_true (n_options == 2 && options[0] == FK_CU_JIT_ERROR_LOG);
    g_strlcpy (values[0], fake_cuda.jit_log ?: "", GPOINTER_TO_SIZE (values[1]));
    return fake_cuda.jit_failure;
  }
  Module *module = *handle = object_new (MODULE, sizeof (Module));
  module->code = g_strdup (image);
  module->globals = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_global);
  g_assert_cmpuint (fake_cuda.passes->len, <=, G_N_ELEMENTS (module->passes));
  for (guint i = 0; i < fake_cuda.passes->len; i++)
    module->passes[i] = fake_cuda.passes->pdata[i];
  g_strlcpy (fake_cuda.loaded, image, sizeof fake_cuda.loaded);
  fake_cuda.n_modules++;
  return 0;
}

int cuModuleUnload (gpointer handle)
{
  CALL;
  Module *module = object_check (handle, MODULE);
  g_hash_table_unref (module->globals);
  g_free (module->code);
  object_free (module, MODULE);
  fake_cuda.n_modules--;
  return 0;
}

int cuModuleGetFunction (gpointer *function, gpointer handle, const char *name)
{
  FALLIBLE_CALL;
  Module *module = object_check (handle, MODULE);
  g_autofree char *entry = g_strdup_printf (".entry %s ", name);
  if (strstr (module->code, ".entry") && !strstr (module->code, entry))
    return NOT_FOUND;
  g_assert_nonnull (strstr (name, "_pass_"));
  *function = (gpointer) &module->passes[strtoul (strrchr (name, '_') + 1, NULL, 10)];
  return 0;
}

int cuFuncSetAttribute (gpointer function, int attribute, int value)
{
  FALLIBLE_CALL;
  g_assert_true (is_in_block (function, sizeof (gpointer), MODULE));
  g_assert_cmpint (attribute, ==, FK_CU_KERNEL_MOST_DYNAMIC_SHARED_BYTES);
  g_assert_cmpint (value, <=, MOST_SHARED_BYTES);
  fake_cuda.allowed_shared_bytes = value;
  return 0;
}

int cuModuleGetGlobal_v2 (gpointer *data, gsize *bytes, gpointer handle, const char *name)
{
  FALLIBLE_CALL;
  Module *module = object_check (handle, MODULE);
  const Global *global = g_hash_table_lookup (module->globals, name);
  if (!global) {
    Global *placed = place_global (module->code, name);
    if (!placed)
      return NOT_FOUND;
    g_hash_table_insert (module->globals, g_strdup (name), placed);
    global = placed;
  }
  *data = global->data;
  *bytes = global->bytes;
  return 0;
}

static Stream *get_stream (gpointer handle)
{
  /* The legacy stream and the thread's own have the handles 1 and 2. */
  return GPOINTER_TO_SIZE (handle) > 2 ? object_check (handle, STREAM)
                                       : &((Context *) get_context ())->default_stream;
}

static int submit (gpointer handle, const Work *work)
{
  Stream *stream = get_stream (handle);
  if (stream->capture)
    g_array_append_vals (stream->capture, work, 1);
  else
    queue_add (stream->queue, work);
  return 0;
}

static void check_reach (gconstpointer data, gsize bytes)
{
  g_assert_true (
      is_in_block (data, bytes, DEVICE_BLOCK) || is_in_block (data, bytes, PINNED_BLOCK));
}

int cuLaunchKernel (gpointer function, guint grid_x, guint grid_y, guint grid_z, guint block_x,
    guint block_y, guint block_z, guint shared_bytes, gpointer stream, gpointer *parameters,
    gpointer *extra)
{
  FALLIBLE_CALL;
  g_assert_true (is_in_block (function, sizeof (gpointer), MODULE));
  const FkPass *launched = fake_cuda.get_launched_pass ? fake_cuda.get_launched_pass () : NULL;
  Work work = { .pass = launched ?: *(const FkPass **) function,
    .arguments = *(FkArguments *) parameters[0],
    .frames = grid_z };
  const FkPass *pass = work.pass;
  /* A general kernel may get its slots in device memory instead. */
  gconstpointer frame_slots = pass->is_general ? *(gconstpointer *) parameters[1] : NULL;
  guint n_slots = frame_slots ? 0 : grid_z * pass->n_slots;

  g_assert_true (grid_x > 0 && (pass->is_general || grid_y == pass->items) && grid_y <= 65535);
  g_assert_true (grid_z > 0 && grid_z <= 65535 && n_slots <= FK_MAX_SLOTS);
  if (frame_slots)
    check_reach (frame_slots, grid_z * fk_pass_count_slot_bytes (pass));
  g_assert_true (block_x == pass->threads_x && block_y == pass->threads_y && block_z == 1);
  g_assert_true (block_x * block_y > 0 && block_x * block_y <= 1024);
  for (guint s = 0; s < n_slots; s++) {
    /* A plan without tables has no memory for them, and a tile never has any. */
    gboolean may_lack_memory =
        s % pass->n_slots == (pass->interpreter_registers ? pass->n_slots - 1 : FK_SLOT_TABLES);
    for (guint i = 0; pass->tiling && i < pass->tiling->n_memories; i++)
      may_lack_memory |= pass->tiling->memories[i].slot == s % pass->n_slots;
    if (!may_lack_memory || work.arguments.slots[s].address)
      check_reach (GSIZE_TO_POINTER (work.arguments.slots[s].address), 1);
  }
  fake_cuda.last_launched = work.arguments;
  fake_cuda.last_frames = grid_z;
  fake_cuda.last_grid_x = grid_x;
  fake_cuda.last_shared_bytes = shared_bytes;
  return submit (stream, &work);
}

static int allocate (gpointer *data, gsize bytes, Kind kind)
{
  FALLIBLE_CALL;
  g_assert_cmpuint (n_captures, ==, 0);
  if (!is_spared () &&
      ((kind == DEVICE_BLOCK && fake_cuda.lacks_device_memory) ||
          (kind == PINNED_BLOCK && fake_cuda.lacks_pinned_memory)))
    return OUT_OF_MEMORY;
  *data = object_new (kind, bytes);
  return 0;
}

int cuMemGetInfo_v2 (gsize *free_bytes, gsize *total_bytes)
{
  CALL;
  *total_bytes = G_MAXUINT;
  *free_bytes = *total_bytes - count_bytes (DEVICE_BLOCK);
  return 0;
}

int cuMemAlloc_v2 (gpointer *data, gsize bytes)
{
  return allocate (data, bytes, DEVICE_BLOCK);
}

int cuMemHostAlloc (gpointer *data, gsize bytes, guint flags)
{
  g_assert_cmpuint (flags, ==, FK_CU_HOST_ALLOC_PORTABLE | FK_CU_HOST_ALLOC_DEVICEMAP);
  return allocate (data, bytes, PINNED_BLOCK);
}

static int release (gpointer handle, Kind kind)
{
  CALL;
  object_free (handle, kind);
  return 0;
}

int cuMemFree_v2 (gpointer data)
{
  return release (data, DEVICE_BLOCK);
}

int cuMemFreeHost (gpointer data)
{
  return release (data, PINNED_BLOCK);
}

int cuPointerGetAttributes (guint count, int *attributes, gpointer *values, gpointer data)
{
  FALLIBLE_CALL;
  gboolean is_pinned = is_in_block (data, 1, PINNED_BLOCK);
  for (guint i = 0; i < count; i++) {
    if (attributes[i] == FK_CU_POINTER_MEMORY_TYPE)
      *(guint *) values[i] = is_pinned ? FK_CU_MEMORY_HOST : 0;
    else
      *(gpointer *) values[i] = is_pinned ? data : NULL;
  }
  return 0;
}

static int submit_copy (const FkCuCopy *copy, gpointer stream)
{
  check_reach (copy->to.device, (copy->rows - 1) * copy->to.pitch + copy->row_bytes);
  fake_cuda.n_copies++;
  return submit (stream, &(Work){ .copy = *copy });
}

int cuMemcpyHtoDAsync_v2 (gpointer to, gconstpointer from, gsize bytes, gpointer stream)
{
  FALLIBLE_CALL;
  return submit_copy (&(FkCuCopy){ { .device = from }, { .device = to }, bytes, 1 }, stream);
}

/* The fake makes this a copy of one byte into each row. */
int cuMemsetD8Async (gpointer to, guchar value, gsize bytes, gpointer stream)
{
  FALLIBLE_CALL;
  static const guint8 zero;
  g_assert_cmpuint (value, ==, zero);
  return submit_copy (
      &(FkCuCopy){ { .device = (gpointer) &zero }, { .device = to, .pitch = 1 }, 1, bytes },
      stream);
}

int cuMemcpyDtoHAsync_v2 (gpointer to, gconstpointer from, gsize bytes, gpointer stream)
{
  FALLIBLE_CALL;
  check_reach (from, bytes);
  return submit (stream, &(Work){ .copy = { { .device = from }, { .device = to }, bytes, 1 } });
}

/* The driver takes pageable memory here too, but then it is slow and does not overlap. */
int cuMemcpyAsync (gpointer to, gconstpointer from, gsize bytes, gpointer stream)
{
  FALLIBLE_CALL;
  check_reach (from, bytes);
  return submit_copy (&(FkCuCopy){ { .device = from }, { .device = to }, bytes, 1 }, stream);
}

static void resolve_side (FkCuCopySide *side)
{
  const guint8 *start = side->memory_type == FK_CU_MEMORY_HOST ? side->host : side->device;
  side->device = start + side->y * side->pitch + side->x_bytes;
}

int cuMemcpy2DAsync_v2 (const FkCuCopy *given, gpointer stream)
{
  FALLIBLE_CALL;
  FkCuCopy copy = *given;
  resolve_side (&copy.from);
  resolve_side (&copy.to);
  g_assert_true (copy.from.pitch >= copy.row_bytes && copy.to.pitch >= copy.row_bytes);
  if (copy.from.memory_type != FK_CU_MEMORY_HOST)
    check_reach (copy.from.device, (copy.rows - 1) * copy.from.pitch + copy.row_bytes);
  return fake_cuda.refuses_pitches ? FK_CU_ERROR_INVALID_VALUE : submit_copy (&copy, stream);
}

int cuMemcpy (gpointer to, gconstpointer from, gsize bytes)
{
  memcpy (to, from, bytes);
  return 0;
}

int cuStreamCreate (gpointer *stream, guint flags)
{
  FALLIBLE_CALL;
  *stream = object_new (STREAM, sizeof (Stream));
  get_stream (*stream)->queue = queue_new ();
  return 0;
}

int cuStreamDestroy_v2 (gpointer stream)
{
  return release (stream, STREAM);
}

int cuStreamQuery (gpointer stream)
{
  FALLIBLE_CALL;
  return is_reached (queue_get_end (get_stream (stream)->queue)) ? 0 : NOT_READY;
}

int cuStreamSynchronize (gpointer stream)
{
  CALL;
  Mark end = queue_get_end (get_stream (stream)->queue);
  return wait_for (&end);
}

int cuThreadExchangeStreamCaptureMode (int *mode)
{
  static _Thread_local int own;
  int before = own;
  own = *mode;
  *mode = before;
  return 0;
}

int cuStreamIsCapturing (gpointer stream, int *status)
{
  FALLIBLE_CALL;
  *status = get_stream (stream)->capture != NULL;
  return 0;
}

/* An event of ordinary work must not be mixed with a capture. */
int cuStreamWaitEvent (gpointer stream, gpointer event, guint flags)
{
  FALLIBLE_CALL;
  g_assert_null (get_stream (stream)->capture);
  return submit (stream, &(Work){ .after = *(Mark *) object_check (event, EVENT) });
}

int cuEventCreate (gpointer *event, guint flags)
{
  return allocate (event, sizeof (Mark), EVENT);
}

int cuEventDestroy_v2 (gpointer event)
{
  return release (event, EVENT);
}

int cuEventRecord (gpointer event, gpointer stream)
{
  FALLIBLE_CALL;
  g_assert_null (get_stream (stream)->capture);
  *(Mark *) object_check (event, EVENT) = queue_get_end (get_stream (stream)->queue);
  return 0;
}

int cuEventQuery (gpointer event)
{
  const int not_ready = 600;

  CALL;
  g_assert_cmpuint (n_captures, ==, 0);
  return is_reached (*(Mark *) object_check (event, EVENT)) ? 0 : not_ready;
}

int cuEventSynchronize (gpointer event)
{
  CALL;
  return wait_for (object_check (event, EVENT));
}

int cuStreamBeginCapture_v2 (gpointer stream, int mode)
{
  CALL;
  get_stream (stream)->capture = g_array_new (FALSE, FALSE, sizeof (Work));
  n_captures++;
  return 0;
}

int cuStreamEndCapture (gpointer stream, GArray **graph)
{
  CALL;
  *graph = g_steal_pointer (&get_stream (stream)->capture);
  n_captures--;
  return 0;
}

int cuGraphInstantiateWithFlags (GArray **executable, GArray *graph, guint64 flags)
{
  *executable = g_array_ref (graph);
  return 0;
}

int cuGraphLaunch (GArray *executable, gpointer stream)
{
  CALL;
  for (guint i = 0; i < executable->len; i++)
    submit (stream, &g_array_index (executable, Work, i));
  return 0;
}

int cuGraphDestroy (GArray *graph)
{
  g_array_unref (graph);
  return 0;
}

int cuGraphExecDestroy (GArray *executable)
{
  return cuGraphDestroy (executable);
}

int cuEventElapsedTime (float *milliseconds, gpointer start, gpointer end)
{
  return FK_CU_ERROR_INVALID_VALUE; /* The fake has no clock. */
}
