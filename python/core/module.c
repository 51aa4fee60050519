/* The functions of fkfuse._core, which _core.pyi describes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capsule.h"
#include "inputs.h"
#include "outputs.h"

#include <dlfcn.h>

#define DEFINE_DESTRUCTOR(name, Type, free)       \
  static void name (PyObject *capsule)            \
  {                                               \
    free (PyCapsule_GetPointer (capsule, #Type)); \
  }

DEFINE_DESTRUCTOR (destroy_chain, FkChain, fk_chain_unref)
DEFINE_DESTRUCTOR (destroy_device, FkDevice, fk_device_unref)
DEFINE_DESTRUCTOR (destroy_program, FkProgram, fk_program_free)

static int to_chain (PyObject *capsule, gpointer chain)
{
  return (*(gpointer *) chain = PyCapsule_GetPointer (capsule, "FkChain")) != NULL;
}

static int to_device (PyObject *capsule, gpointer device)
{
  return (*(gpointer *) device = PyCapsule_GetPointer (capsule, "FkDevice")) != NULL;
}

static PyObject *raise_error (const GError *error)
{
  fk_py_raise (error);
  return NULL;
}

static PyObject *list_texts (const char *const *texts)
{
  g_autoptr (PyObject) list = PyList_New (0);

  for (; list && *texts; texts++) {
    g_autoptr (PyObject) text = PyUnicode_DecodeFSDefault (*texts);
    if (!text || PyList_Append (list, text) != 0)
      return NULL;
  }
  return g_steal_pointer (&list);
}

static PyObject *list_formats (PyObject *module, PyObject *unused)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (guint i = 0; fk_format_get (i); i++)
    if (fk_format_get_model (fk_format_get (i)) != FK_MODEL_BAYER)
      g_ptr_array_add (names, (gpointer) fk_format_get_name (fk_format_get (i)));
  g_ptr_array_add (names, NULL);
  return list_texts ((const char *const *) names->pdata);
}

static PyObject *list_traits (const FkChain *chain)
{
  g_autoptr (PyObject) list = PyList_New (0);

  for (guint o = 0; list && o < fk_chain_count_outputs (chain); o++) {
    const FkTraits *traits = fk_chain_get_traits (chain, o);
    g_autoptr (PyObject) row = Py_BuildValue ("(ziiiii)", fk_chain_get_tap_name (chain, o),
        traits->layout == FK_LAYOUT_VIDEO, traits->uses_regions,
        traits->batching == FK_BATCHING_REGIONS, traits->batching == FK_BATCHING_HISTORY,
        traits->measures);
    if (!row || PyList_Append (list, row) != 0)
      return NULL;
  }
  return g_steal_pointer (&list);
}

static PyObject *parse (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  const char *text;
  int is_path;

  if (!PyArg_ParseTuple (arguments, "yp", &text, &is_path))
    return NULL;
  PyThreadState *thread = PyEval_SaveThread ();
  FkChain *chain = (is_path ? fk_chain_new_from_file : fk_chain_new) (text, &error);
  PyEval_RestoreThread (thread);
  if (!chain)
    return raise_error (error);

  g_autofree char *canonical = fk_chain_print (chain);
  g_auto (GStrv) files = fk_chain_list_files (chain);
  return Py_BuildValue ("(NNNNN)", PyCapsule_New (chain, "FkChain", destroy_chain),
      PyUnicode_DecodeFSDefault (canonical), list_texts ((const char *const *) files),
      list_texts (fk_chain_get_live_names (chain)), list_traits (chain));
}

static PyObject *add_library_folder (PyObject *module, PyObject *path)
{
  const char *text = PyBytes_AsString (path);

  if (!text)
    return NULL;
  fk_backends_add_library_folder (text);
  return Py_NewRef (Py_None);
}

static PyObject *get_library_path (PyObject *module, PyObject *unused)
{
  Dl_info info = { .dli_fname = "" };

  dladdr ((gpointer) fk_chain_new, &info);
  return PyUnicode_DecodeFSDefault (info.dli_fname);
}

static PyObject *open_device (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  FkDeviceOptions options = { 0 };

  if (!PyArg_ParseTuple (
          arguments, "sII", &options.backend, &options.gpu_index, &options.n_threads))
    return NULL;
  PyThreadState *thread = PyEval_SaveThread ();
  FkDevice *device = fk_device_new (&options, &error);
  PyEval_RestoreThread (thread);
  if (!device)
    return raise_error (error);
  return Py_BuildValue ("(NssN)", PyCapsule_New (device, "FkDevice", destroy_device),
      fk_device_get_backend (device), fk_device_get_description (device),
      PyLong_FromVoidPtr (fk_device_get_cuda_context (device)));
}

static PyObject *get_stats (PyObject *module, PyObject *capsule)
{
  FkDevice *device;
  FkStats stats;

  if (!to_device (capsule, &device))
    return NULL;
  fk_device_get_stats (device, &stats);
  return Py_BuildValue ("{sKsKsKsKsK}", "runs", (unsigned long long) stats.runs, "launches",
      (unsigned long long) stats.launches, "compiles", (unsigned long long) stats.compiles,
      "uploads", (unsigned long long) stats.uploads, "downloads",
      (unsigned long long) stats.downloads);
}

static PyObject *new_program (PyObject *module, PyObject *arguments)
{
  FkChain *chain;
  FkDevice *device;

  if (!PyArg_ParseTuple (arguments, "O&O&", to_chain, &chain, to_device, &device))
    return NULL;
  return PyCapsule_New (fk_program_new (chain, device), "FkProgram", destroy_program);
}

static gboolean call_unlocked (gboolean (*step) (FkPyCall *, GError **), FkPyCall *call)
{
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = PyEval_SaveThread ();
  gboolean is_well = step (call, &error);

  PyEval_RestoreThread (thread);
  return is_well || fk_py_raise (error);
}

static void start_outputs (FkPyCall *call, gboolean wants_items)
{
  call->n_outputs = fk_chain_count_outputs (call->chain);
  for (guint o = 0; o < call->n_outputs; o++) {
    FkBatching batching = fk_chain_get_traits (call->chain, o)->batching;
    call->outputs[o].is_open = batching == FK_BATCHING_REGIONS || batching == FK_BATCHING_HISTORY;
    if (wants_items || call->outputs[o].is_open)
      call->outputs[o].items = g_array_new (FALSE, FALSE, sizeof (FkPyItem));
  }
}

static FkPyReading choose_reading (
    const FkChain *chain, const char *layout, gboolean prefers_chw, gint gpu)
{
  FkLayout named = fk_chain_get_input_layout (chain, 0);
  FkLayout given = layout && g_str_has_suffix (layout, "chw") ? FK_LAYOUT_CHW : FK_LAYOUT_HWC;

  return (FkPyReading){ layout ? given : named, prefers_chw ? FK_LAYOUT_CHW : FK_LAYOUT_HWC,
    layout && *layout == 't', named != FK_LAYOUT_VIDEO, gpu };
}

static PyObject *run (PyObject *module, PyObject *arguments)
{
  g_auto (FkPyCall) call = { 0 };
  PyObject *programs, *handles, *values, *boxes, *allocate;
  unsigned long long stream, frame_number;
  int prefers_chw, gpu, wants_items;
  const char *layout;

  if (!PyArg_ParseTuple (arguments, "O&OO!zpiKO!OpO(Kdpp)", to_chain, &call.chain, &programs,
          &PyList_Type, &handles, &layout, &prefers_chw, &gpu, &stream, &PyDict_Type, &values,
          &boxes, &wants_items, &allocate, &frame_number, &call.options.time_seconds, &call.starts,
          &call.ends))
    return NULL;
  call.options.stream = (gpointer) (gsize) stream;
  call.options.frame_number = frame_number;
  start_outputs (&call, wants_items);

  const FkPyReading reading = choose_reading (call.chain, layout, prefers_chw, gpu);
  if (!fk_py_call_read_pictures (&call, handles, &reading) ||
      !fk_py_call_read_values (&call, values) || !fk_py_call_read_boxes (&call, boxes) ||
      !fk_py_call_find_programs (&call, programs) ||
      !call_unlocked (fk_py_call_find_kernels, &call))
    return NULL;

  g_autoptr (PyObject) shapes = fk_py_call_list_shapes (&call);
  if (!shapes || allocate == Py_None)
    return g_steal_pointer (&shapes);
  g_autoptr (PyObject) arrays = PyObject_CallFunctionObjArgs (allocate, shapes, NULL);
  if (!arrays || !fk_py_call_place_outputs (&call, arrays, gpu) ||
      !call_unlocked (fk_py_call_run, &call))
    return NULL;
  return fk_py_call_list_items (&call);
}

static PyMethodDef functions[] = {
  { "list_formats", list_formats, METH_NOARGS },
  { "parse", parse, METH_VARARGS },
  { "add_library_folder", add_library_folder, METH_O },
  { "get_library_path", get_library_path, METH_NOARGS },
  { "wrap_dlpack", fk_py_wrap_dlpack, METH_VARARGS },
  { "open_device", open_device, METH_VARARGS },
  { "get_stats", get_stats, METH_O },
  { "new_program", new_program, METH_VARARGS },
  { "run", run, METH_VARARGS },
  { NULL },
};

static struct PyModuleDef definition = { PyModuleDef_HEAD_INIT, "fkfuse._core", NULL, -1,
  functions };

PyMODINIT_FUNC PyInit__core (void)
{
  g_autoptr (PyObject) module = PyModule_Create (&definition);

  fk_py_error = PyErr_NewExceptionWithDoc ("fkfuse.Error",
      "The chain, its input or the device is at fault. The message names the cause and the remedy.",
      PyExc_RuntimeError, NULL);
  fk_py_needs_copy = PyErr_NewException ("fkfuse._core.NeedsCopy", fk_py_error, NULL);
  if (!module || PyModule_AddObjectRef (module, "Error", fk_py_error) != 0 ||
      PyModule_AddObjectRef (module, "NeedsCopy", fk_py_needs_copy) != 0)
    return NULL;
  return g_steal_pointer (&module);
}
