/* Stands for cuda.c in a build without libgstcuda, where every tensor is on the host.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor.h"

GstMapFlags fk_tensor_locate (FkTensor *tensor)
{
  return GST_MAP_READ;
}

gboolean fk_tensor_use_on_stream (FkTensor *tensor, gpointer stream, GError **error)
{
  g_return_val_if_fail (tensor, FALSE);

  return TRUE;
}

void fk_tensor_release_consumers (FkTensor *tensor)
{
}
