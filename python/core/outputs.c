/* Tells Python which arrays a call needs, takes them, and tells what was written to them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "outputs.h"

#include "result.h"

/* A gray picture has no axis for its channel, where the chain asks for no tensor. */
static FkPyArrayShape describe (const FkPyCall *call, guint index, guint output)
{
  const FkShape *shape = fk_py_call_get_shape (call, index, output);
  FkPyArrayShape array = fk_py_result_describe (shape);

  if (call->outputs[output].is_open)
    array.sides[0] = (gint64) fk_py_call_count_rows (call, output);
  array.rank -= shape->layout == FK_LAYOUT_HWC && shape->channels == 1 &&
      fk_chain_get_traits (call->chain, output)->layout == FK_LAYOUT_VIDEO;
  return array;
}

static PyObject *new_entry (const FkPyArrayShape *array)
{
  PyObject *sides = PyTuple_New (array->rank);

  for (guint i = 0; sides && i < array->rank; i++)
    PyTuple_SetItem (sides, i, PyLong_FromLongLong (array->sides[i]));
  return Py_BuildValue ("(Ns)", sides, fk_type_get_name (array->type));
}

static gboolean have_same_row (const FkPyArrayShape *x, const FkPyArrayShape *y)
{
  return x->type == y->type && x->rank == y->rank &&
      memcmp (x->sides + 1, y->sides + 1, (x->rank - 1) * sizeof *x->sides) == 0;
}

/* The items of all pictures share one array, so they must be alike. */
static gboolean check_open_output (const FkPyCall *call, guint output)
{
  const FkPyArrayShape first = fk_py_result_describe (fk_py_call_get_shape (call, 0, output));

  for (guint i = 1; i < call->pictures->len; i++) {
    const FkPyArrayShape array = fk_py_result_describe (fk_py_call_get_shape (call, i, output));
    if (!have_same_row (&array, &first)) {
      return fk_py_fail (fk_py_error,
          "the items of picture %u are not like those of the first; give it a call of its own", i);
    }
  }
  return TRUE;
}

/* Equal neighbours are one object, which Python compares quickly. */
static PyObject *list_entries (const FkPyCall *call, guint output)
{
  gboolean is_open = call->outputs[output].is_open;
  guint count = is_open ? 1 : call->pictures->len;
  g_autoptr (PyObject) entries = PyList_New (count);
  FkPyArrayShape last = { 0 };
  PyObject *entry = NULL;

  if (!entries || (is_open && !check_open_output (call, output)))
    return NULL;
  for (guint i = 0; i < count; i++) {
    const FkPyArrayShape array = describe (call, i, output);
    gboolean repeats = entry && have_same_row (&array, &last) && array.sides[0] == last.sides[0];
    entry = repeats ? Py_NewRef (entry) : new_entry (&array);
    if (!entry)
      return NULL;
    PyList_SetItem (entries, i, entry);
    last = array;
  }
  return g_steal_pointer (&entries);
}

static PyObject *list_outputs (const FkPyCall *call, PyObject *(*make) (const FkPyCall *, guint))
{
  g_autoptr (PyObject) list = PyList_New (call->n_outputs);

  for (guint o = 0; list && o < call->n_outputs; o++) {
    PyObject *member = make (call, o);
    if (!member)
      return NULL;
    PyList_SetItem (list, o, member);
  }
  return g_steal_pointer (&list);
}

PyObject *fk_py_call_list_shapes (const FkPyCall *call)
{
  return list_outputs (call, list_entries);
}

/* Returns: the bytes that the pictures from @first to before @end need, if they have @type */
static gint64 count_bytes (const FkPyCall *call, guint output, guint first, guint end, FkType type)
{
  gint64 all = 0;

  for (guint i = first; i < (call->outputs[output].is_open ? 1 : end); i++) {
    const FkPyArrayShape array = describe (call, i, output);
    gint64 bytes = array.type == type ? fk_type_get_bytes (type) : 0;
    for (guint axis = 0; axis < array.rank; axis++)
      bytes *= array.sides[axis];
    if (bytes == 0)
      return -1;
    all += bytes;
  }
  return all;
}

/* The addresses from @start to before @end. */
typedef struct {
  gsize start, end;
} Span;

static Span *get_span (const GArray *spans, guint index)
{
  return &g_array_index (spans, Span, index);
}

static gint compare_starts (gconstpointer first, gconstpointer second)
{
  const Span *a = first, *b = second;
  return (a->start > b->start) - (a->start < b->start);
}

/* Returns: a span for each plane of each picture, sorted, and none ending before an earlier one */
static GArray *list_inputs (const FkPyCall *call)
{
  GArray *spans = g_array_sized_new (FALSE, FALSE, sizeof (Span), call->pictures->len);
  FkPlaneSize planes[FK_MAX_PLANES];

  for (guint i = 0; i < call->pictures->len; i++) {
    const FkPyPicture *picture = &g_array_index (call->pictures, FkPyPicture, i);
    for (guint p = fk_shape_get_planes (&picture->shape, planes); p-- > 0;) {
      gsize start = GPOINTER_TO_SIZE (picture->frame.data[p]);
      const Span span = { start,
        start + (planes[p].rows - 1) * picture->frame.stride_bytes[p] + planes[p].row_bytes };
      g_array_append_val (spans, span);
    }
  }
  g_array_sort (spans, compare_starts);
  for (guint i = 1; i < spans->len; i++)
    get_span (spans, i)->end = MAX (get_span (spans, i)->end, get_span (spans, i - 1)->end);
  return spans;
}

/* The pictures of a call run in any order, so no result may lie in any of them. */
static gboolean overlaps (const GArray *inputs, gsize start, gsize bytes)
{
  guint n_before_end = 0;

  for (guint most = inputs->len; n_before_end < most;) {
    guint middle = (n_before_end + most) / 2;
    if (get_span (inputs, middle)->start < start + bytes)
      n_before_end = middle + 1;
    else
      most = middle;
  }
  return n_before_end > 0 && get_span (inputs, n_before_end - 1)->end > start;
}

/* Gives the array @handle to the pictures from @first to before @end. */
static gboolean place_array (FkPyCall *call, const GArray *inputs, guint number, PyObject *handle,
    guint first, guint end, gint gpu)
{
  FkPyOutput *output = &call->outputs[number];
  FkPyView view;
  FkMemory memory;

  if (!fk_py_view_init (&view, handle) || !fk_py_view_get_memory (&view, gpu, &memory))
    return FALSE;
  gint64 bytes = fk_py_view_get_packed_bytes (&view, 0);
  if (bytes < 0 || bytes != count_bytes (call, number, first, end, view.type)) {
    return fk_py_fail (fk_py_error,
        "out= is not a contiguous array of the result's type and size; see Chain.shapes()");
  }
  if (view.is_read_only)
    return fk_py_fail (fk_py_error, "out= is read-only; give an array that can be written");
  if (overlaps (inputs, GPOINTER_TO_SIZE (view.data), (gsize) bytes))
    return fk_py_fail (fk_py_error, "out= overlaps the input; give another array");

  output->rest = (FkFrame){ memory, { view.data } };
  output->rest_bytes = (gsize) bytes;
  for (guint i = first; !output->is_open && i < end; i++) {
    FkFrame *frame = &call->frames[(gsize) i * call->n_outputs + number];
    frame->memory = memory;
    view.data = fk_py_result_place (fk_py_call_get_shape (call, i, number), view.data, frame);
  }
  return TRUE;
}

gboolean fk_py_call_place_outputs (FkPyCall *call, PyObject *arrays, gint gpu)
{
  g_autoptr (GArray) inputs = list_inputs (call);
  guint count = call->pictures->len;

  call->frames = g_new0 (FkFrame, (gsize) count * call->n_outputs);
  for (guint o = 0; o < call->n_outputs; o++) {
    PyObject *handles = PyList_GetItem (arrays, o);
    if (!handles)
      return FALSE;
    guint step = PyList_Size (handles) == 1 ? count : 1;
    for (guint i = 0; i < count; i += step) {
      PyObject *handle = PyList_GetItem (handles, i);
      if (!handle || !place_array (call, inputs, o, handle, i, i + step, gpu))
        return FALSE;
    }
  }
  return TRUE;
}

static PyObject *new_item (const FkPyCall *call, guint output, const FkPyItem *written)
{
  const FkShape *source = &g_array_index (call->pictures, FkPyPicture, written->picture).shape;
  const double *m = written->item.to_source;
  PyObject *matrix = fk_kernel_get_result (call->kernels[written->picture], output)->is_projective
      ? Py_BuildValue ("((ddd)(ddd)(ddd))", m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8])
      : Py_NewRef (Py_None);

  return Py_BuildValue ("(Ii(II)(II)N)", written->picture, written->item.region, source->width,
      source->height, written->item.used_width, written->item.used_height, matrix);
}

static PyObject *list_items (const FkPyCall *call, guint output)
{
  const GArray *items = call->outputs[output].items;
  g_autoptr (PyObject) list = PyList_New (items ? items->len : 0);

  for (guint i = 0; list && items && i < items->len; i++) {
    PyObject *item = new_item (call, output, &g_array_index (items, FkPyItem, i));
    if (!item)
      return NULL;
    PyList_SetItem (list, i, item);
  }
  return Py_BuildValue ("(nO)", (Py_ssize_t) call->outputs[output].rows, list);
}

PyObject *fk_py_call_list_items (const FkPyCall *call)
{
  return list_outputs (call, list_items);
}
