/* An NVIDIA GPU as the back ends "cuda" and "ptx" both open it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "backend/backend.h"

/* A back end's own device begins with this. */
typedef struct {
  FkGpu base;
  int gpu;              /* CUdevice */
  guint architecture;   /* 90 for sm_90. */
  guint driver_version; /* 13000 for CUDA 13.0. */
  gboolean is_primary;  /* We have retained the GPU's primary context. */
} FkCudaDevice;

/* Finds the GPU and tells its architecture and driver. This makes no context, and needs no undoing.
 */
gboolean fk_cuda_device_probe (FkCudaDevice *self, const FkDeviceOptions *options, GError **error);
/* Makes the context, and fills all of @facts but the identity. */
gboolean fk_cuda_device_open (FkCudaDevice *self, FkDeviceFacts *facts, GError **error);
void fk_cuda_device_close (FkCudaDevice *self);
