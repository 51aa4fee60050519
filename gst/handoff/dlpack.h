/* The memory layout of DLPack 1.0. Distributions' dlpack.h is too old to have the versioned tensor.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

enum {
  DL_DEVICE_CPU = 1,
  DL_DEVICE_CUDA = 2,
};

enum {
  DL_CODE_INT,
  DL_CODE_UINT,
  DL_CODE_FLOAT,
  DL_CODE_BFLOAT = 4,
};

enum {
  DL_FLAG_READ_ONLY = 1,
  DL_FLAG_IS_COPIED = 2,
};

typedef struct {
  gpointer data;
  gint32 device_type, device_id;
  gint32 ndim;
  guint8 code, bits;
  guint16 lanes;
  gint64 *shape;
  gint64 *strides; /* In values, not bytes. */
  guint64 byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
  DLTensor dl_tensor;
  gpointer manager_ctx;
  void (*deleter) (struct DLManagedTensor *self);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
  guint32 major, minor;
  gpointer manager_ctx;
  void (*deleter) (struct DLManagedTensorVersioned *self);
  guint64 flags;
  DLTensor dl_tensor;
} DLManagedTensorVersioned;
