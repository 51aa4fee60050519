/* The inside of a tensor, shared by the files of the hand-off.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/gst.h>

struct FkTensor {
  FkTensorInfo info;
  GstBuffer *buffer;
  GstMapInfo map;
  gboolean is_copy;

  GMutex lock;
  GArray *consumers; /* The streams that use a tensor on a GPU; else NULL. */
};

/* If the tensor's buffer is in CUDA memory, fills in the GPU's part of its info.
 * Returns: the flags that map the buffer where it is */
GstMapFlags fk_tensor_locate (FkTensor *tensor);

/* Orders the buffer's next write after the work of the tensor's consumers, and forgets them. */
void fk_tensor_release_consumers (FkTensor *tensor);
