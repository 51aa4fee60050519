/* Reads the pictures, live values and boxes of a call.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inputs.h"

#include "raw.h"

/* All of a picture that decides how the chain must read and write it. */
typedef struct {
  FkLayout layout, axes;
  FkType type;
  gboolean has_alpha, is_turned;
} Form;

static gboolean is_gray (const FkShape *shape)
{
  return shape->format && fk_format_get_model (shape->format) == FK_MODEL_GRAY;
}

/* Gray pictures among coloured ones are read as colour, so that all fit into one batch. */
static void match_channels (GArray *all)
{
  FkPyPicture *pictures = (FkPyPicture *) (gpointer) all->data;
  gboolean has_colour = FALSE;

  for (guint i = 0; i < all->len; i++)
    has_colour |= pictures[i].shape.format && !is_gray (&pictures[i].shape);
  for (guint i = 0; has_colour && i < all->len; i++)
    if (is_gray (&pictures[i].shape))
      pictures[i].shape.channels = 3;
}

static gboolean add_pictures (GArray *pictures, PyObject *handle, const FkPyReading *reading)
{
  FkPyPicture picture;
  FkPyView view;

  if (!PyTuple_Check (handle))
    return fk_py_view_init (&view, handle) && fk_py_pictures_add (pictures, &view, reading);
  if (!fk_py_picture_init_raw (&picture, handle, reading->gpu))
    return FALSE;
  g_array_append_val (pictures, picture);
  return TRUE;
}

gboolean fk_py_call_read_pictures (FkPyCall *call, PyObject *handles, const FkPyReading *reading)
{
  Py_ssize_t count = PyList_Size (handles);

  call->pictures = g_array_sized_new (FALSE, FALSE, sizeof (FkPyPicture), (guint) count);
  for (Py_ssize_t i = 0; i < count; i++)
    if (!add_pictures (call->pictures, PyList_GetItem (handles, i), reading))
      return FALSE;
  match_channels (call->pictures);
  return count > 0 || fk_py_fail (fk_py_error, "the list is empty; give at least one picture");
}

static Form get_form (const FkPyPicture *picture)
{
  const FkShape *shape = &picture->shape;

  return (Form){ shape->layout, picture->axes, shape->format ? FK_TYPE_UCHAR : shape->type,
    shape->format ? fk_format_has_alpha (shape->format) : shape->channels == 4,
    shape->orientation != FK_ORIENTATION_ROTATE_0 };
}

static const char *name_layout (FkLayout layout)
{
  return layout == FK_LAYOUT_VIDEO ? NULL : layout == FK_LAYOUT_CHW ? "chw" : "hwc";
}

static FkProgram *find_program (PyObject *programs, const Form *form)
{
  g_autoptr (PyObject) key = Py_BuildValue ("(zssii)", name_layout (form->layout),
      name_layout (form->axes), fk_type_get_name (form->type), form->has_alpha, form->is_turned);
  g_autoptr (PyObject) capsule = key ? PyObject_GetItem (programs, key) : NULL;

  return capsule ? PyCapsule_GetPointer (capsule, "FkProgram") : NULL;
}

gboolean fk_py_call_find_programs (FkPyCall *call, PyObject *programs)
{
  Form last = { 0 };

  call->programs = g_new (FkProgram *, call->pictures->len);
  for (guint i = 0; i < call->pictures->len; i++) {
    const Form form = get_form (&g_array_index (call->pictures, FkPyPicture, i));
    gboolean repeats = i > 0 && memcmp (&form, &last, sizeof form) == 0;
    call->programs[i] = repeats ? call->programs[i - 1] : find_program (programs, &form);
    if (!call->programs[i])
      return FALSE;
    last = form;
  }
  return TRUE;
}

gboolean fk_py_call_read_values (FkPyCall *call, PyObject *values)
{
  const char *const *names = fk_chain_get_live_names (call->chain);

  call->params = *names ? fk_params_new () : NULL;
  for (; *names; names++) {
    PyObject *given = PyDict_GetItemString (values, *names);
    double numbers[4];
    if (!given) {
      return fk_py_fail (
          fk_py_error, "@%s has no value; give it in the call, as %s=1", *names, *names);
    }
    if (!PyArg_ParseTuple (given, "d|ddd", numbers, numbers + 1, numbers + 2, numbers + 3))
      return FALSE;
    fk_params_set (call->params, *names, numbers, (guint) PyTuple_Size (given));
  }
  return TRUE;
}

/* Returns: (nullable): the numbers in the @bytes at @data, if there are @least or more */
static const double *get_numbers (const char *data, Py_ssize_t bytes, gsize least)
{
  return (gsize) bytes >= least * sizeof (double) ? (gconstpointer) data : NULL;
}

static gboolean read_region (FkRegion *region, FkRegionDetail *detail, PyObject *tuple)
{
  long long x, y, width, height;
  const char *label, *data[3];
  Py_ssize_t bytes[3];
  double angle;

  if (!PyArg_ParseTuple (tuple, "LLLLzdz#z#z#", &x, &y, &width, &height, &label, &angle, &data[0],
          &bytes[0], &data[1], &bytes[1], &data[2], &bytes[2]))
    return FALSE;
  *detail = (FkRegionDetail){ get_numbers (data[0], bytes[0], 2),
    (guint) ((gsize) bytes[0] / (2 * sizeof (double))), angle, get_numbers (data[1], bytes[1], 8),
    get_numbers (data[2], bytes[2], 9) };
  gboolean has_detail = detail->points || angle != 0 || detail->corners || detail->to_source;
  *region = (FkRegion){ x, y, width, height, label, has_detail ? detail : NULL };
  return TRUE;
}

static gboolean read_regions (FkPyRegions *regions, PyObject *boxes)
{
  Py_ssize_t count = PyList_Size (boxes);

  if (count < 0)
    return FALSE;
  *regions = (FkPyRegions){ g_new (FkRegion, count), g_new (FkRegionDetail, count), (guint) count };
  for (Py_ssize_t i = 0; i < count; i++)
    if (!read_region (&regions->regions[i], &regions->details[i], PyList_GetItem (boxes, i)))
      return FALSE;
  return TRUE;
}

gboolean fk_py_call_read_boxes (FkPyCall *call, PyObject *boxes)
{
  if (boxes == Py_None)
    return TRUE;
  if (PyList_Size (boxes) != (Py_ssize_t) call->pictures->len) {
    return fk_py_fail (fk_py_error,
        "boxes= has %zd lists for %u pictures; give a list of boxes for each picture",
        PyList_Size (boxes), call->pictures->len);
  }

  call->regions = g_new0 (FkPyRegions, call->pictures->len);
  for (guint i = 0; i < call->pictures->len; i++)
    if (!read_regions (&call->regions[i], PyList_GetItem (boxes, i)))
      return FALSE;
  return TRUE;
}
