/* Copies of test frames in a device's memory, and the driver calls that only tests make.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mirror.h"

#include <string.h>

#include "backend/library.h"

static gpointer bind_functions (gpointer unused)
{
  static MoreCuda functions;
  static const FkSymbol symbols[] = {
#define X(name, parameters) { #name, offsetof (MoreCuda, name) },
    MORE_CUDA_FUNCTIONS (X)
#undef X
        { NULL, 0 },
  };
  g_autoptr (GError) error = NULL;
  fk_library_bind ("libcuda.so.1", symbols, &functions, &error);
  g_assert_no_error (error);
  return &functions;
}

const MoreCuda *more_cuda (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, bind_functions, NULL);
}

void check_driver_call (int result, const char *call)
{
  g_autoptr (GError) error = NULL;
  fk_cuda_check (result, call, &error);
  g_assert_no_error (error);
}

void enter_device (FkDevice *device)
{
  if (fk_device_get_cuda_context (device))
    CU (fk_cu.cuCtxPushCurrent_v2 (fk_device_get_cuda_context (device)));
}

void leave_device (FkDevice *device)
{
  gpointer context;
  if (fk_device_get_cuda_context (device))
    CU (fk_cu.cuCtxPopCurrent_v2 (&context));
}

gpointer finish_graph (gpointer stream)
{
  gpointer graph, executable;
  CU (more_cuda ()->cuStreamEndCapture (stream, &graph));
  CU (more_cuda ()->cuGraphInstantiateWithFlags (&executable, graph, 0));
  CU (more_cuda ()->cuGraphDestroy (graph));
  return executable;
}

static gboolean is_on_gpu (const Mirror *mirror)
{
  return mirror->frame.memory == FK_MEMORY_DEVICE && fk_device_get_cuda_context (mirror->device);
}

static void copy_across (const Mirror *mirror, gpointer to, gconstpointer from, gsize bytes)
{
  enter_device (mirror->device);
  CU (fk_cu.cuCtxSynchronize ());
  CU (more_cuda ()->cuMemcpy (to, from, bytes));
  CU (fk_cu.cuCtxSynchronize ());
  leave_device (mirror->device);
}

Mirror *mirror_new (FkDevice *device, FkMemory memory, const Frame *frame)
{
  g_autoptr (GError) error = NULL;
  Mirror *mirror = g_new (Mirror, 1);
  mirror->device = fk_device_ref (device);
  mirror->block = fk_device_alloc (device, memory, frame->block_bytes, &error);
  g_assert_no_error (error);
  g_assert_cmpuint (GPOINTER_TO_SIZE (mirror->block) % 256, ==, 0);

  mirror->frame = frame->frame;
  mirror->frame.memory = memory;
  for (guint p = 0; p < frame->n_planes; p++)
    mirror->frame.data[p] = mirror->block + ((guint8 *) frame->frame.data[p] - frame->block);
  mirror_write (mirror, frame);
  return mirror;
}

void mirror_free (Mirror *mirror)
{
  fk_device_free (mirror->device, mirror->frame.memory, mirror->block);
  fk_device_unref (mirror->device);
  g_free (mirror);
}

void mirror_write (Mirror *mirror, const Frame *frame)
{
  if (is_on_gpu (mirror))
    copy_across (mirror, mirror->block, frame->block, frame->block_bytes);
  else
    memcpy (mirror->block, frame->block, frame->block_bytes);
}

gboolean mirror_equals (const Mirror *mirror, const Frame *frame)
{
  if (!is_on_gpu (mirror))
    return memcmp (mirror->block, frame->block, frame->block_bytes) == 0;

  g_autofree guint8 *bytes = g_malloc (frame->block_bytes);
  copy_across (mirror, bytes, mirror->block, frame->block_bytes);
  return memcmp (bytes, frame->block, frame->block_bytes) == 0;
}
