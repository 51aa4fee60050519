/* Stands in for cuda-api.c in a build without libgstcuda.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda-api.h"

const char *fk_cuda_get_lack (void)
{
  return FK_GST_CUDA_LACKS;
}

const FkCudaApi *fk_cuda_get_api (void)
{
  return NULL;
}
