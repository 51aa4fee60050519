/* Reads the descriptions of arrays that NumPy, DLPack and Arrow give.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "view.h"

#include "dlpack.h"

#define DL_DEVICE_CUDA_HOST 3
#define DL_DEVICE_CUDA_MANAGED 13

#define NUMPY_NOT_SWAPPED 0x200
#define NUMPY_WRITEABLE 0x400

/* NumPy's __array_struct__. The buffer protocol is not in the stable ABI of Python 3.10. */
typedef struct {
  int two, rank;
  char kind;
  int item_bytes, flags;
  Py_intptr_t *sides, *strides_bytes;
  gpointer data;
} NumpyArray;

/* The start of Arrow's ArrowArray. */
typedef struct ArrowArray {
  gint64 length, null_count, offset, n_buffers, n_children;
  gpointer *buffers;
  struct ArrowArray **children;
} ArrowArray;

static gboolean set_type (FkPyView *view, const char *family, guint bits)
{
  char name[32];

  if (bits == 8 && g_str_equal (family, "uint")) {
    view->type = FK_TYPE_UCHAR;
    return TRUE;
  }
  g_snprintf (name, sizeof name, "%s%u", family, bits);
  return fk_type_find (name, &view->type) ||
      fk_py_fail (fk_py_needs_copy,
          "the array's type is none that a chain takes; convert it to uint8 or float32");
}

static gboolean set_rank (FkPyView *view, int rank)
{
  view->rank = (guint) rank;
  return view->rank <= FK_PY_MAX_RANK ||
      fk_py_fail (fk_py_error, "the array has %d axes; give a picture or a batch of them", rank);
}

static gboolean read_numpy (FkPyView *view, const NumpyArray *array)
{
  const char *family = array->kind == 'u' ? "uint"
      : array->kind == 'i'                ? "int"
      : array->kind == 'f'                ? "float"
                                          : "other";

  if (!set_rank (view, array->rank) ||
      !set_type (view, array->flags & NUMPY_NOT_SWAPPED ? family : "swapped",
          8 * (guint) array->item_bytes))
    return FALSE;
  view->data = array->data;
  view->is_read_only = !(array->flags & NUMPY_WRITEABLE);
  for (guint i = 0; i < view->rank; i++) {
    view->sides[i] = array->sides[i];
    view->strides_bytes[i] = array->strides_bytes[i];
  }
  return TRUE;
}

static gboolean read_dlpack (FkPyView *view, const DLTensor *tensor)
{
  static const char *const families[] = { "int", "uint", "float", "other", "bfloat" };
  gboolean is_known = tensor->code < G_N_ELEMENTS (families) && tensor->lanes == 1;

  if (tensor->device_type == DL_DEVICE_CUDA || tensor->device_type == DL_DEVICE_CUDA_MANAGED) {
    view->gpu = tensor->device_id;
  } else if (tensor->device_type != DL_DEVICE_CPU && tensor->device_type != DL_DEVICE_CUDA_HOST) {
    return fk_py_fail (fk_py_error,
        "the array is neither in system memory nor on an NVIDIA GPU; move it to the CPU");
  }
  if (!set_rank (view, tensor->ndim) ||
      !set_type (view, is_known ? families[tensor->code] : "other", tensor->bits))
    return FALSE;

  gint64 value_bytes = tensor->bits / 8, packed_bytes = value_bytes;
  view->data = (guint8 *) (GPOINTER_TO_SIZE (tensor->data) + (gsize) tensor->byte_offset);
  for (guint i = view->rank; i-- > 0;) {
    view->sides[i] = tensor->shape[i];
    view->strides_bytes[i] = tensor->strides ? tensor->strides[i] * value_bytes : packed_bytes;
    packed_bytes *= tensor->shape[i];
  }
  return TRUE;
}

/* Pillow gives one byte for each pixel, or a list of four. */
static gboolean read_arrow (FkPyView *view, const ArrowArray *array)
{
  const ArrowArray *bytes = array->n_children > 0 ? array->children[0] : array;

  view->data = bytes->buffers[1];
  view->rank = 1;
  view->sides[0] = bytes->length;
  view->strides_bytes[0] = 1;
  return TRUE;
}

static gboolean read_plane (FkPyView *view, PyObject *plane)
{
  unsigned long long address;
  long long stride_bytes;

  if (!PyArg_ParseTuple (plane, "KLi", &address, &stride_bytes, &view->gpu))
    return FALSE;
  view->data = (guint8 *) (gsize) address;
  view->strides_bytes[0] = stride_bytes;
  view->is_plane = TRUE;
  return TRUE;
}

static gboolean read_capsule (FkPyView *view, PyObject *capsule)
{
  const char *name = PyCapsule_GetName (capsule);
  gpointer content = PyCapsule_GetPointer (capsule, name);

  if (g_strcmp0 (name, "dltensor") == 0)
    return read_dlpack (view, &((DLManagedTensor *) content)->dl_tensor);
  if (g_strcmp0 (name, "arrow_array") == 0)
    return read_arrow (view, content);

  const DLManagedTensorVersioned *managed = content;
  if (g_strcmp0 (name, "dltensor_versioned") != 0 || managed->major != 1)
    return fk_py_fail (PyExc_TypeError, "the array does not export DLPack 1");
  view->is_read_only = (managed->flags & DL_FLAG_READ_ONLY) != 0;
  return read_dlpack (view, &managed->dl_tensor);
}

gboolean fk_py_view_init (FkPyView *view, PyObject *handle)
{
  static PyObject *attribute;

  *view = (FkPyView){ .type = FK_TYPE_UCHAR, .gpu = FK_PY_HOST };
  if (PyCapsule_CheckExact (handle))
    return read_capsule (view, handle);
  if (PyTuple_Check (handle))
    return read_plane (view, handle);

  if (!attribute && !(attribute = PyUnicode_InternFromString ("__array_struct__")))
    return FALSE;
  g_autoptr (PyObject) capsule = PyObject_GetAttr (handle, attribute);
  const NumpyArray *array = capsule ? PyCapsule_GetPointer (capsule, NULL) : NULL;
  return array && read_numpy (view, array);
}

gint64 fk_py_view_get_packed_bytes (const FkPyView *view, guint first)
{
  gint64 bytes = fk_type_get_bytes (view->type);

  for (guint i = view->rank; i-- > first;) {
    if (view->sides[i] > 1 && bytes > 0 && view->strides_bytes[i] != bytes)
      return -1;
    bytes *= view->sides[i];
  }
  return bytes;
}

char *fk_py_view_print_sides (const FkPyView *view)
{
  GString *text = g_string_new ("(");

  for (guint i = 0; i < view->rank; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", view->sides[i]);
  g_string_append (text, view->rank == 1 ? ",)" : ")");
  return g_string_free (text, FALSE);
}

gboolean fk_py_view_get_memory (const FkPyView *view, gint gpu, FkMemory *memory)
{
  *memory = view->gpu == FK_PY_HOST ? FK_MEMORY_HOST : FK_MEMORY_DEVICE;
  return view->gpu == FK_PY_HOST || view->gpu == gpu ||
      fk_py_fail (fk_py_error,
          "an array is on GPU %d, and the first one is not; move them all to one device",
          view->gpu);
}
