/* Exports a tensor as DLPack.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dlpack.h"
#include "tensor.h"

/* One allocation for all that a consumer is given. It starts with what the deleter gets. */
typedef struct {
  union {
    DLManagedTensor unversioned;
    DLManagedTensorVersioned versioned;
  };
  gint64 shape[FK_MAX_RANK], strides[FK_MAX_RANK];
} Export;

static const guint8 type_codes[] = {
  [FK_TYPE_UCHAR] = DL_CODE_UINT,
  [FK_TYPE_CHAR] = DL_CODE_INT,
  [FK_TYPE_USHORT] = DL_CODE_UINT,
  [FK_TYPE_SHORT] = DL_CODE_INT,
  [FK_TYPE_INT] = DL_CODE_INT,
  [FK_TYPE_HALF] = DL_CODE_FLOAT,
  [FK_TYPE_FLOAT] = DL_CODE_FLOAT,
  [FK_TYPE_BFLOAT] = DL_CODE_BFLOAT,
  [FK_TYPE_LONG] = DL_CODE_INT,
};

static DLTensor describe (const FkTensorInfo *info, Export *export)
{
  gint64 stride = 1;

  for (guint i = info->rank; i-- > 0;) {
    export->shape[i] = info->shape[i];
    export->strides[i] = stride;
    stride *= info->shape[i];
  }
  return (DLTensor){
    .data = (gpointer) info->data,
    .device_type = info->memory == FK_MEMORY_DEVICE ? DL_DEVICE_CUDA : DL_DEVICE_CPU,
    .device_id = (gint32) info->gpu_index,
    .ndim = (gint32) info->rank,
    .code = type_codes[info->type],
    .bits = 8 * fk_type_get_bytes (info->type),
    .lanes = 1,
    .shape = export->shape,
    .strides = export->strides,
  };
}

static void delete_versioned (DLManagedTensorVersioned *managed)
{
  fk_tensor_unref (managed->manager_ctx);
  g_free (managed);
}

DLManagedTensorVersioned *fk_tensor_to_dlpack (FkTensor *tensor)
{
  g_return_val_if_fail (tensor, NULL);

  Export *export = g_new (Export, 1);

  export->versioned = (DLManagedTensorVersioned){
    .major = 1,
    .manager_ctx = fk_tensor_ref (tensor),
    .deleter = delete_versioned,
    .flags = tensor->is_copy ? DL_FLAG_IS_COPIED : DL_FLAG_READ_ONLY,
    .dl_tensor = describe (&tensor->info, export),
  };
  return &export->versioned;
}

static void delete_unversioned (DLManagedTensor *managed)
{
  fk_tensor_unref (managed->manager_ctx);
  g_free (managed);
}

DLManagedTensor *fk_tensor_to_dlpack_unversioned (FkTensor *tensor)
{
  g_return_val_if_fail (tensor, NULL);

  Export *export = g_new (Export, 1);

  export->unversioned = (DLManagedTensor){
    .dl_tensor = describe (&tensor->info, export),
    .manager_ctx = fk_tensor_ref (tensor),
    .deleter = delete_unversioned,
  };
  return &export->unversioned;
}
