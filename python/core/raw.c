/* Finds the planes of a named format in the arrays that hold them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "raw.h"

/* A whole number of chroma rows in every format. */
#define ROW_GROUP 4

static gint64 count_bytes (const FkPyView *view)
{
  gint64 bytes = fk_type_get_bytes (view->type);

  for (guint i = 0; i < view->rank; i++)
    bytes *= view->sides[i];
  return bytes;
}

/* Bytes serve every format. Anything wider than its samples would be read as several of them. */
static gboolean check_type (const FkShape *shape, const FkPyView *view, guint number)
{
  gboolean is_deep = fk_format_get_depth (shape->format) != 8;

  if (view->type == FK_TYPE_UCHAR || view->type == FK_TYPE_CHAR ||
      (is_deep && (view->type == FK_TYPE_USHORT || view->type == FK_TYPE_SHORT)))
    return TRUE;
  return fk_py_fail (fk_py_error,
      "array %u of the frame is not of %s, as %s is; convert its numbers, or view its bytes as "
      "uint8",
      number, is_deep ? "uint16" : "uint8", fk_format_get_name (shape->format));
}

/* Planes of one size may be the first axis of an array, as they are in a chain's result. */
static gboolean stacks_planes (const FkShape *shape, const FkPyView *view)
{
  const FkShape block = { .format = shape->format, .width = ROW_GROUP, .height = ROW_GROUP };
  FkPlaneSize planes[FK_MAX_PLANES];
  guint count = shape->format ? fk_shape_get_planes (&block, planes) : 1;

  return count > 1 && view->rank == 3 && view->sides[0] == count &&
      fk_shape_get_bytes (&block) == count * planes[0].rows * planes[0].row_bytes;
}

/* An array with a column for each pixel has no padding, so each column must be one pixel. */
static gboolean check_columns (const FkShape *shape, const FkPyView *first, gsize row_bytes)
{
  if (first->rank < 2 || first->sides[1] != shape->width || stacks_planes (shape, first) ||
      count_bytes (first) == first->sides[0] * (gint64) row_bytes)
    return TRUE;

  g_autofree char *sides = fk_py_view_print_sides (first);
  return fk_py_fail (fk_py_error,
      "the frame's array is %s of shape %s, but %u pixels of %s have %zu bytes in a row; check "
      "format= and size=",
      fk_type_get_name (first->type), sides, shape->width, fk_format_get_name (shape->format),
      row_bytes);
}

/* Where one array holds several planes, they lie below each other in rows of the frame's width. */
static gboolean find_size (FkShape *shape, const FkPyView *first, gboolean holds_all)
{
  FkPlaneSize planes[FK_MAX_PLANES];

  if (first->rank < 2 || count_bytes (first) == 0) {
    return fk_py_fail (
        fk_py_error, "the frame's array does not tell its size; give size=(width, height)");
  }
  shape->width =
      (guint) MIN (first->sides[holds_all && stacks_planes (shape, first) ? 2 : 1], G_MAXINT);
  shape->height = ROW_GROUP;
  gint64 rows = first->sides[0];
  if (holds_all && fk_shape_get_planes (shape, planes) > 1)
    rows = count_bytes (first) * ROW_GROUP / (gint64) fk_shape_get_bytes (shape);
  shape->height = (guint) MIN (rows, G_MAXINT);
  return TRUE;
}

/* Returns: whether @view has the rows of the @count planes at @planes, with or without padding */
static gboolean has_rows (const FkPyView *view, const FkPlaneSize *planes, guint count)
{
  gint64 rows = 0;

  if (view->rank < 2 || view->sides[0] == 0)
    return FALSE;
  for (guint p = 0; p < count; p++) {
    rows += (gint64) planes[p].rows;
    if ((gint64) planes[p].row_bytes > count_bytes (view) / view->sides[0])
      return FALSE;
  }
  return rows == view->sides[0];
}

/* Places the @count planes from number @first on in @view. */
static gboolean place_planes (
    FkPyPicture *picture, const FkPyView *view, const FkPlaneSize *planes, guint first, guint count)
{
  if (view->is_plane && count == 1) {
    picture->frame.data[first] = view->data;
    picture->frame.stride_bytes[first] = (gsize) view->strides_bytes[0];
    return TRUE;
  }

  gboolean is_by_rows = has_rows (view, planes + first, count);
  gint64 row_bytes = fk_py_view_get_packed_bytes (view, is_by_rows), needed_bytes = 0;
  gint64 stride_bytes = is_by_rows && view->sides[0] > 1 ? view->strides_bytes[0] : row_bytes;

  for (guint p = first; p < first + count; p++)
    needed_bytes += (gint64) (planes[p].row_bytes * planes[p].rows);
  if (!is_by_rows && count_bytes (view) != needed_bytes) {
    g_autofree char *name = fk_shape_print (&picture->shape);
    g_autofree char *sides = fk_py_view_print_sides (view);
    return fk_py_fail (fk_py_error,
        "array %u of the frame is %s of shape %s, but %s needs %" G_GINT64_FORMAT " bytes there; "
        "check format= and size=",
        first, fk_type_get_name (view->type), sides, name, needed_bytes);
  }
  if (row_bytes < 0 || stride_bytes < row_bytes) {
    return fk_py_fail (fk_py_needs_copy,
        "the frame cannot be read with these strides; give a contiguous copy of it");
  }

  guint8 *data = view->data;
  for (guint p = first; p < first + count; p++) {
    picture->frame.data[p] = data;
    picture->frame.stride_bytes[p] = is_by_rows ? (gsize) stride_bytes : planes[p].row_bytes;
    data += planes[p].rows * picture->frame.stride_bytes[p];
  }
  return TRUE;
}

static gboolean place_arrays (FkPyPicture *picture, const FkPyView *views, guint n_views)
{
  FkPlaneSize planes[FK_MAX_PLANES];
  FkShape *shape = &picture->shape;

  if (shape->layout == FK_LAYOUT_VIDEO && !shape->format)
    return fk_py_fail (fk_py_error, "the frame has no format; give one such as NV12");
  for (guint i = 0; shape->format && i < n_views; i++)
    if (!check_type (shape, &views[i], i))
      return FALSE;
  if (shape->width == 0 && !find_size (shape, views, n_views == 1))
    return FALSE;

  guint n_planes = fk_shape_get_planes (shape, planes);
  if (shape->format && !check_columns (shape, views, planes[0].row_bytes))
    return FALSE;
  if (n_views == 1)
    return place_planes (picture, views, planes, 0, n_planes);
  if (n_views != n_planes) {
    return fk_py_fail (fk_py_error,
        "the frame has %u arrays for %u planes; give one for each, or one for all", n_views,
        n_planes);
  }
  for (guint p = 0; p < n_planes; p++) {
    if (views[p].gpu != views[0].gpu)
      return fk_py_fail (fk_py_error, "the frame's planes lie apart; move them to one device");
    if (!place_planes (picture, &views[p], planes, p, 1))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_py_picture_init_raw (FkPyPicture *picture, PyObject *raw, gint gpu)
{
  g_autoptr (GError) error = NULL;
  FkPyView views[FK_MAX_PLANES];
  PyObject *handles;
  const char *text;

  *picture = (FkPyPicture){ .axes = FK_LAYOUT_HWC };
  if (!PyArg_ParseTuple (raw, "sO!", &text, &PyList_Type, &handles))
    return FALSE;
  if (!fk_shape_parse (text, &picture->shape, &error))
    return fk_py_raise (error);

  Py_ssize_t count = PyList_Size (handles);
  if (count < 1 || count > FK_MAX_PLANES)
    return fk_py_fail (fk_py_error, "the frame has %zd arrays; give 1 to %d", count, FK_MAX_PLANES);
  for (Py_ssize_t i = 0; i < count; i++) {
    if (!fk_py_view_init (&views[i], PyList_GetItem (handles, i)))
      return FALSE;
  }
  return fk_py_view_get_memory (views, gpu, &picture->frame.memory) &&
      place_arrays (picture, views, (guint) count);
}
