/* A fake of the HIP runtime, whose device memory is system memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "backend/gpu.h"
#include "backend/hip-runtime.h"
#include "fake.h"
#include "host-compiler.h"

#define INVALID_VALUE 1
#define OUT_OF_MEMORY 2
#define NO_DEVICE 100
#define INVALID_IMAGE 200
#define NOT_FOUND 500
#define MEMORY_BYTES (G_GUINT64_CONSTANT (1) << 32)

/* So that the compiler holds each definition against what the back end calls. */
#define X(name, parameters) int name parameters;
FK_HIP_FUNCTIONS (X)
#undef X

FakeHip fake_hip = { .n_gpus = 2, .architecture = "gfx90a:sramecc+:xnack-" };

typedef enum {
  DEVICE_BLOCK,
  PINNED_BLOCK,
  STREAM,
  EVENT,
  MODULE
} Kind;

/* A handle is the address of its object. */
typedef struct {
  Kind kind;
  int gpu;
  guint8 *data; /* A block's bytes, or a module's library. */
  gsize bytes;
  guint64 end;       /* Of a stream or an event: how much work must be done for it. */
  GSList *functions; /* Of a module. */
} Object;

typedef struct {
  Object *module;
  gpointer kernel;
} Function;

/* A launch or a copy. All streams share one queue, which is an order that HIP allows. */
typedef struct {
  const Function *function;
  gpointer arguments;
  guint sizes[6];
  gconstpointer frames; /* Only a general kernel reads this. */
  FkCopy copy;
} Work;

static GRecMutex lock;
static GList *objects;
static GQueue queue;
static guint64 n_done;
static Object null_stream;
static _Thread_local int current_gpu;

#define LOCK() G_GNUC_UNUSED g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&lock)

static int fail (int result)
{
  return fake_hip.last_error = result;
}

/* Returns: whether this is the call that is to fail, with the last error */
static gboolean must_fail (void)
{
  return fake_hip.fail_in > 0 && --fake_hip.fail_in == 0 && fail (fake_hip.failure);
}

static Object *object_new (Kind kind)
{
  objects = g_list_prepend (objects, g_memdup2 (&(Object){ kind, current_gpu }, sizeof (Object)));
  fake_hip.n_objects++;
  return objects->data;
}

static Object *check (gpointer handle, Kind kind)
{
  Object *object = handle;

  if (kind == STREAM && !handle)
    return &null_stream;
  g_assert_true (g_list_find (objects, handle) && object->kind == kind);
  g_assert_true (kind == PINNED_BLOCK || object->gpu == current_gpu);
  return object;
}

static int object_free (gpointer handle, Kind kind)
{
  LOCK ();
  g_assert_nonnull (handle);
  objects = g_list_remove (objects, check (handle, kind));
  fake_hip.n_objects--;
  g_free (handle);
  return 0;
}

/* Returns: (nullable): the block that holds all of a range */
static Object *find_block (gconstpointer data, gsize bytes)
{
  for (GList *link = objects; link; link = link->next) {
    Object *object = link->data;
    gsize offset = GPOINTER_TO_SIZE (data) - GPOINTER_TO_SIZE (object->data);
    if (offset < object->bytes && bytes <= object->bytes - offset)
      return check (object, object->kind);
  }
  return NULL;
}

static int add_work (gpointer stream, const Work *work)
{
  g_queue_push_tail (&queue, g_memdup2 (work, sizeof *work));
  check (stream, STREAM)->end = n_done + queue.length;
  return 0;
}

static void work_until (guint64 end)
{
  for (; n_done < end && queue.length > 0; n_done++) {
    g_autofree Work *work = g_queue_pop_head (&queue);
    const FkCopy *copy = &work->copy;

    if (work->function) {
      RunGrid *run = (RunGrid *) dlsym (work->function->module->data, RUN_GRID_SYMBOL);
      run (work->function->kernel, work->arguments, work->frames, work->sizes);
      g_free (work->arguments);
    }
    for (gsize y = 0; y < copy->rows; y++) {
      memcpy (copy->to + y * copy->to_stride_bytes, copy->from + y * copy->from_stride_bytes,
          copy->row_bytes);
    }
  }
}

const char *hipGetErrorString (int result)
{
  return "the fake said no";
}

int hipGetLastError (void)
{
  LOCK ();
  int result = fake_hip.last_error;
  fake_hip.last_error = 0;
  return result;
}

int hipGetDeviceCount (int *count)
{
  LOCK ();
  *count = fake_hip.n_gpus;
  return must_fail () ? fake_hip.failure : *count > 0 ? 0 : fail (NO_DEVICE);
}

int hipGetDevicePropertiesR0600 (FkHipProperties *properties, int gpu)
{
  LOCK ();
  g_assert_cmpuint (gpu, <, fake_hip.n_gpus);
  /* The size and the offsets are those of ROCm 6's header. */
  memset (properties, 0, 1472);
  g_strlcpy ((char *) properties, "Fake", 256);
  g_strlcpy ((char *) properties + 1160, fake_hip.architecture, 256);
  return must_fail () ? fake_hip.failure : 0;
}

int hipGetDevice (int *gpu)
{
  *gpu = current_gpu;
  return 0;
}

int hipSetDevice (int gpu)
{
  g_assert_cmpuint (gpu, <, fake_hip.n_gpus);
  current_gpu = gpu;
  return 0;
}

int hipDeviceSynchronize (void)
{
  LOCK ();
  work_until (G_MAXUINT64);
  return 0;
}

int hipModuleLoadData (gpointer *module, gconstpointer image)
{
  LOCK ();
  gsize bytes;
  if (must_fail ())
    return fake_hip.failure;

  memcpy (&bytes, image, SIZE_BYTES);
  gpointer library = load_on_host ((const char *) image + SIZE_BYTES, bytes);
  if (!library)
    return fail (INVALID_IMAGE);
  *module = object_new (MODULE);
  ((Object *) *module)->data = library;
  return 0;
}

int hipModuleUnload (gpointer module)
{
  LOCK ();
  for (GList *link = queue.head; link; link = link->next) {
    const Function *function = ((Work *) link->data)->function;
    g_assert_true (!function || function->module != module);
  }
  dlclose (check (module, MODULE)->data);
  g_slist_free_full (((Object *) module)->functions, g_free);
  return object_free (module, MODULE);
}

int hipModuleGetFunction (gpointer *function, gpointer module, const char *name)
{
  LOCK ();
  Object *object = check (module, MODULE);
  const Function found = { object, dlsym (object->data, name) };
  if (must_fail ())
    return fake_hip.failure;
  if (!found.kernel)
    return fail (NOT_FOUND);

  *function = g_memdup2 (&found, sizeof found);
  object->functions = g_slist_prepend (object->functions, *function);
  return 0;
}

int hipModuleLaunchKernel (gpointer function, guint grid_x, guint grid_y, guint grid_z,
    guint block_x, guint block_y, guint block_z, guint shared_bytes, gpointer stream,
    gpointer *parameters, gpointer *extra)
{
  LOCK ();
  const Object *module = check (((Function *) function)->module, MODULE);
  const guint *bytes = dlsym (module->data, ARGUMENT_BYTES_SYMBOL);
  guint threads = block_x * block_y * block_z;

  g_assert_true (grid_x > 0 && grid_y > 0 && grid_z > 0 && threads > 0 && threads <= 1024);
  if (must_fail ())
    return fake_hip.failure;
  fake_hip.launch_gpu = current_gpu;
  return add_work (stream,
      &(Work){ function, g_memdup2 (parameters[0], *bytes),
          { grid_x, grid_y, grid_z, block_x, block_y, block_z },
          *(gconstpointer *) parameters[1] });
}

static int allocate (gpointer *data, gsize bytes, Kind kind)
{
  LOCK ();
  if (must_fail ())
    return fake_hip.failure;
  if (bytes > MEMORY_BYTES || posix_memalign (data, 256, bytes) != 0)
    return fail (OUT_OF_MEMORY);

  Object *block = object_new (kind);
  block->data = memset (*data, 0xcd, bytes);
  block->bytes = bytes;
  return 0;
}

static int free_block (gpointer data, Kind kind)
{
  LOCK ();
  Object *block = find_block (data, 1);

  g_assert_true (block && block->data == data);
  hipDeviceSynchronize ();
  free (data);
  return object_free (block, kind);
}

int hipMalloc (gpointer *data, gsize bytes)
{
  return allocate (data, bytes, DEVICE_BLOCK);
}

int hipFree (gpointer data)
{
  return free_block (data, DEVICE_BLOCK);
}

int hipHostMalloc (gpointer *data, gsize bytes, guint flags)
{
  return allocate (data, bytes, PINNED_BLOCK);
}

int hipHostFree (gpointer data)
{
  return free_block (data, PINNED_BLOCK);
}

int hipHostGetDevicePointer (gpointer *mapped, gpointer data, guint flags)
{
  LOCK ();
  const Object *block = find_block (data, 1);

  *mapped = data;
  return must_fail ()                        ? fake_hip.failure
      : block && block->kind == PINNED_BLOCK ? 0
                                             : fail (INVALID_VALUE);
}

int hipMemcpy2DAsync (gpointer to, gsize to_pitch, gconstpointer from, gsize from_pitch,
    gsize row_bytes, gsize rows, int kind, gpointer stream)
{
  LOCK ();
  g_assert_true (rows > 0 && row_bytes <= to_pitch && row_bytes <= from_pitch);
  g_assert_nonnull (find_block (to, (rows - 1) * to_pitch + row_bytes));
  g_assert_true (kind == FK_HIP_MEMCPY_HOST_TO_DEVICE ||
      find_block (from, (rows - 1) * from_pitch + row_bytes));
  if (must_fail ())
    return fake_hip.failure;

  fake_hip.n_copies++;
  return add_work (stream, &(Work){ .copy = { to, to_pitch, from, from_pitch, row_bytes, rows } });
}

int hipMemcpyAsync (gpointer to, gconstpointer from, gsize bytes, int kind, gpointer stream)
{
  return hipMemcpy2DAsync (to, bytes, from, bytes, bytes, 1, kind, stream);
}

static int create (gpointer *handle, Kind kind)
{
  LOCK ();
  if (must_fail ())
    return fake_hip.failure;
  *handle = object_new (kind);
  return 0;
}

/* A wait that fails has waited too, as for a kernel that faults. */
static int wait_for (gpointer handle, Kind kind)
{
  LOCK ();
  work_until (check (handle, kind)->end);
  return must_fail () ? fake_hip.failure : 0;
}

int hipStreamCreateWithFlags (gpointer *stream, guint flags)
{
  return create (stream, STREAM);
}

int hipStreamDestroy (gpointer stream)
{
  return object_free (stream, STREAM);
}

int hipStreamSynchronize (gpointer stream)
{
  return wait_for (stream, STREAM);
}

int hipStreamIsCapturing (gpointer stream, int *status)
{
  LOCK ();
  check (stream, STREAM);
  *status = 0;
  return must_fail () ? fake_hip.failure : 0;
}

int hipStreamWaitEvent (gpointer stream, gpointer event, guint flags)
{
  LOCK ();
  Object *waiter = check (stream, STREAM);
  waiter->end = MAX (waiter->end, check (event, EVENT)->end);
  return must_fail () ? fake_hip.failure : 0;
}

int hipEventCreateWithFlags (gpointer *event, guint flags)
{
  return create (event, EVENT);
}

int hipEventDestroy (gpointer event)
{
  return object_free (event, EVENT);
}

int hipEventRecord (gpointer event, gpointer stream)
{
  LOCK ();
  check (event, EVENT)->end = check (stream, STREAM)->end;
  return must_fail () ? fake_hip.failure : 0;
}

int hipEventQuery (gpointer event)
{
  const int not_ready = 600;

  LOCK ();
  return check (event, EVENT)->end <= n_done ? 0 : not_ready;
}

int hipEventSynchronize (gpointer event)
{
  return wait_for (event, EVENT);
}
