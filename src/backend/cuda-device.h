/* An NVIDIA GPU through the driver alone: all of a back end but its compiler.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/backend.h"

/* A back end's own device begins with this. */
typedef struct {
  int gpu;              /* CUdevice */
  guint architecture;   /* 90 for sm_90. */
  guint driver_version; /* 13000 for CUDA 13.0. */
  gpointer context;
  gboolean is_primary; /* That we have retained the context. */
  gpointer put_stream; /* Of our own, so that tables wait for nobody's kernels. */
} FkCudaDevice;

/* Finds the GPU and fills the first three fields. This makes no context, and needs no undoing. */
gboolean fk_cuda_device_probe (FkCudaDevice *self, const FkDeviceOptions *options, GError **error);
/* Fills the rest, and all @facts but the identity. */
gboolean fk_cuda_device_open (FkCudaDevice *self, FkDeviceFacts *facts, GError **error);
void fk_cuda_device_close (FkCudaDevice *self);

/* As in FkBackend. The code is a cubin, a fatbin, or PTX with its final zero. */
gpointer fk_cuda_load (gpointer device, GBytes *code, const GPtrArray *passes, GError **error);
void fk_cuda_unload (gpointer module);
gboolean fk_cuda_launch (gpointer device, gpointer module, const FkLaunch *launch, GError **error);

gboolean fk_cuda_push_context (gpointer context, GError **error);
void fk_cuda_pop_context (void);

extern const FkGpu fk_cuda_gpu;
