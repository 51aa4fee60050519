/* Copies of test frames in a device's memory, and the driver calls that only tests make.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/cuda-driver.h"
#include "frame.h"

/* clang-format off */
#define MORE_CUDA_FUNCTIONS(X)                                                                     \
  X (cuCtxCreate_v2, (gpointer *context, guint flags, int gpu))                                    \
  X (cuCtxDestroy_v2, (gpointer context))                                                          \
  X (cuCtxGetCurrent, (gpointer *context))                                                         \
  X (cuMemcpy, (gpointer to, gconstpointer from, gsize bytes))                                     \
  X (cuEventElapsedTime, (float *milliseconds, gpointer start, gpointer end))                      \
  X (cuStreamBeginCapture_v2, (gpointer stream, int mode))                                         \
  X (cuStreamEndCapture, (gpointer stream, gpointer *graph))                                       \
  X (cuGraphInstantiateWithFlags, (gpointer *executable, gpointer graph, guint64 flags))           \
  X (cuGraphLaunch, (gpointer executable, gpointer stream))                                        \
  X (cuGraphExecDestroy, (gpointer executable))                                                    \
  X (cuGraphDestroy, (gpointer graph))
/* clang-format on */

typedef struct {
#define X(name, parameters) int (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  MORE_CUDA_FUNCTIONS (X)
#undef X
} MoreCuda;

/* Returns: the functions, where a CUDA device has been made */
const MoreCuda *more_cuda (void);

/* Ends the program if a driver call fails. */
#define CU(call) check_driver_call (call, #call)
void check_driver_call (int result, const char *call);

/* Between these two, the context of @device is current, if it has one. */
void enter_device (FkDevice *device);
void leave_device (FkDevice *device);

/* Ends the capture on @stream. Returns: a CUgraphExec */
gpointer finish_graph (gpointer stream);

/* A frame's whole block, guard bytes included. */
typedef struct {
  FkDevice *device;
  FkFrame frame;
  guint8 *block;
} Mirror;

Mirror *mirror_new (FkDevice *device, FkMemory memory, const Frame *frame);
void mirror_free (Mirror *mirror);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Mirror, mirror_free)

/* These take a frame that lies as the first one did. For device memory they wait for the GPU. */
void mirror_write (Mirror *mirror, const Frame *frame);
gboolean mirror_equals (const Mirror *mirror, const Frame *frame);
