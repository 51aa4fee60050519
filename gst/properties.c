/* The properties that the elements share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core.h"

#define MAX_THREADS 1024

void fk_core_install_properties (GObjectClass *klass)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
  const GParamFlags live = flags | GST_PARAM_MUTABLE_PLAYING;
  const GParamFlags ready = flags | GST_PARAM_MUTABLE_READY;
  GParamSpec *specs[FK_N_PROPS] = {
    [FK_PROP_OPS] = g_param_spec_string (
        "ops", "Ops", "The chain, such as \"resize:640x360|mul:2\"; replaces ops-file", NULL, live),
    [FK_PROP_OPS_FILE] = g_param_spec_string (
        "ops-file", "Ops file", "A file that holds the chain; replaces ops", NULL, live),
    [FK_PROP_BACKEND] = g_param_spec_string ("backend", "Back end",
        "Where kernels run: auto, cuda, ptx, hip, cpu or cpu-portable. Only auto and cpu fall back",
        "auto", ready),
    [FK_PROP_CUDA_DEVICE_ID] = g_param_spec_int (
        "cuda-device-id", "CUDA device", "The GPU to use (-1 = any)", -1, G_MAXINT, -1, ready),
    [FK_PROP_N_THREADS] = g_param_spec_uint ("n-threads", "Threads",
        "Threads for kernels and copies on the CPU (0 = one for each core)", 0, MAX_THREADS, 0,
        ready),
    [FK_PROP_CACHE_DIR] = g_param_spec_string ("cache-dir", "Cache folder",
        "Where compiled kernels are kept (unset = $FK_CACHE_DIR, else fkfuse in the user's cache "
        "folder; empty = nowhere)",
        NULL, ready),
    [FK_PROP_KERNEL] = g_param_spec_string ("kernel", "Kernel file",
        "A .cu, PTX, cubin or fatbin file of trusted code, usually fkc emit's, to run in place of "
        "the kernel of a chain of one pass",
        NULL, ready),
    [FK_PROP_KEEP_SOURCE] = g_param_spec_boolean ("keep-source", "Keep source",
        "Hold the input buffer in each output's FkGeometryMeta", FALSE, live),
    [FK_PROP_STATS] = g_param_spec_boxed ("stats", "Statistics",
        "The back end in use, and counts of frames, launches, compiles and transfers",
        GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
    [FK_PROP_PARAMS] = g_param_spec_string ("params", "Live values",
        "Values of the chain's @names, such as \"gain=1.5,mean=(0.4,0.5,0.6)\"; a set changes only "
        "the names that it lists",
        NULL, live),
  };
  for (guint i = 0; i < FK_N_KNOBS; i++) {
    const char *name = fk_knob_get_name (i);
    specs[FK_PROP_P0 + i] = g_param_spec_double (name, name,
        "The live value that the chain calls by this name, after an @", -G_MAXFLOAT, G_MAXFLOAT, 0,
        live | GST_PARAM_CONTROLLABLE);
  }
  for (guint id = FK_PROP_OPS; id < G_N_ELEMENTS (specs); id++)
    g_object_class_install_property (klass, id, specs[id]);
}

static void replace_string (char **string, const char *text)
{
  g_free (*string);
  *string = g_strdup (text);
}

/* Of ops and ops-file, the one that was last set to anything but NULL counts. */
static void set_chain_source (char **ops, char **ops_file, guint id, const char *text)
{
  replace_string (id == FK_PROP_OPS ? ops : ops_file, text);
  if (text)
    replace_string (id == FK_PROP_OPS ? ops_file : ops, NULL);
}

void fk_core_store_request (FkCore *core, const FkRequest *request)
{
  if (request->chain_id && !request->pad)
    set_chain_source (&core->ops, &core->ops_file, request->chain_id, request->chain_text);
  fk_params_update (core->params, request->params);
  core->has_new_params = TRUE;
}

FkParams *fk_core_copy_params (const FkCore *core)
{
  FkParams *params = fk_params_new ();
  for (guint i = 0; i < FK_N_KNOBS; i++)
    fk_params_set (params, fk_knob_get_name (i), &(double){ 0 }, 1);
  fk_params_update (params, core->params);
  return params;
}

static gboolean set_plain_property (FkCore *core, guint id, const GValue *value)
{
  switch (id) {
    case FK_PROP_KEEP_SOURCE:
      core->keep_source = g_value_get_boolean (value);
      return TRUE;
    case FK_PROP_BACKEND:
      replace_string (&core->backend, g_value_get_string (value) ?: "auto");
      break;
    case FK_PROP_CUDA_DEVICE_ID:
      core->gpu_id = g_value_get_int (value);
      break;
    case FK_PROP_N_THREADS:
      core->n_threads = g_value_get_uint (value);
      break;
    case FK_PROP_CACHE_DIR:
      replace_string (&core->cache_dir, g_value_get_string (value));
      break;
    case FK_PROP_KERNEL:
      replace_string (&core->kernel_file, g_value_get_string (value));
      break;
    default:
      return FALSE;
  }
  core->is_outdated = TRUE;
  return TRUE;
}

void fk_core_set_property (FkCore *core, guint id, const GValue *value, GParamSpec *spec)
{
  gboolean is_request = fk_requests_add (&core->requests, id, value);
  GST_OBJECT_LOCK (core->element);
  gboolean is_started = core->chain != NULL;
  gboolean is_known = is_request || set_plain_property (core, id, value);
  GST_OBJECT_UNLOCK (core->element);
  if (!is_known)
    G_OBJECT_WARN_INVALID_PROPERTY_ID (core->element, id, spec);
  /* Before the start, nothing has to change in one step. */
  if (is_request && !is_started)
    fk_core_answer_request (core, fk_requests_take_own (&core->requests));
}

FkStats fk_core_sum_stats (const FkCore *core)
{
  FkStats sum = { 0 };
  if (core->engine)
    fk_device_get_stats (core->engine->device, &sum);
  sum.launches += core->retired.launches;
  sum.compiles += core->retired.compiles;
  sum.cache_hits += core->retired.cache_hits;
  sum.disk_hits += core->retired.disk_hits;
  sum.uploads += core->retired.uploads;
  sum.downloads += core->retired.downloads;
  sum.allocations += core->retired.allocations;
  return sum;
}

static GstStructure *new_stats (const FkCore *core)
{
  FkStats sum = fk_core_sum_stats (core);
  const struct {
    const char *name;
    guint64 count;
  } counts[] = {
    { "frames", core->frames },
    { "launches", sum.launches },
    { "passes", core->passes },
    { "compiles", sum.compiles },
    { "cache-hits", sum.cache_hits },
    { "disk-hits", sum.disk_hits },
    { "uploads", sum.uploads },
    { "downloads", sum.downloads },
    { "allocations", sum.allocations },
  };
  GstStructure *stats = gst_structure_new (
      "application/x-fkfuse-stats", "backend", G_TYPE_STRING, core->backend_in_use, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (counts); i++)
    gst_structure_set (stats, counts[i].name, G_TYPE_UINT64, counts[i].count, NULL);
  return stats;
}

static gboolean get_property (FkCore *core, guint id, GValue *value)
{
  if (id >= FK_PROP_P0 && id < FK_N_PROPS) {
    double numbers[4] = { 0 };
    fk_params_get (core->params, fk_knob_get_name (id - FK_PROP_P0), numbers);
    g_value_set_double (value, numbers[0]);
    return TRUE;
  }
  switch (id) {
    case FK_PROP_PARAMS: {
      g_autofree char *text = fk_params_print (core->params);
      g_value_set_string (value, *text ? text : NULL);
      break;
    }
    case FK_PROP_OPS:
      g_value_set_string (value, core->ops);
      break;
    case FK_PROP_OPS_FILE:
      g_value_set_string (value, core->ops_file);
      break;
    case FK_PROP_BACKEND:
      g_value_set_string (value, core->backend);
      break;
    case FK_PROP_CUDA_DEVICE_ID:
      g_value_set_int (value, core->gpu_id);
      break;
    case FK_PROP_N_THREADS:
      g_value_set_uint (value, core->n_threads);
      break;
    case FK_PROP_CACHE_DIR:
      g_value_set_string (value, core->cache_dir);
      break;
    case FK_PROP_KERNEL:
      g_value_set_string (value, core->kernel_file);
      break;
    case FK_PROP_KEEP_SOURCE:
      g_value_set_boolean (value, core->keep_source);
      break;
    case FK_PROP_STATS:
      g_value_take_boxed (value, new_stats (core));
      break;
    default:
      return FALSE;
  }
  return TRUE;
}

void fk_core_get_property (FkCore *core, guint id, GValue *value, GParamSpec *spec)
{
  GST_OBJECT_LOCK (core->element);
  gboolean is_known = get_property (core, id, value);
  GST_OBJECT_UNLOCK (core->element);
  if (!is_known)
    G_OBJECT_WARN_INVALID_PROPERTY_ID (core->element, id, spec);
}

FkChain *fk_core_new_chain (FkCore *core, guint id, const char *text, GError **error)
{
  GST_OBJECT_LOCK (core->element);
  g_autofree char *ops = g_strdup (core->ops);
  g_autofree char *ops_file = g_strdup (core->ops_file);
  GST_OBJECT_UNLOCK (core->element);
  if (id == FK_PROP_OPS || id == FK_PROP_OPS_FILE)
    set_chain_source (&ops, &ops_file, id, text);
  return ops_file ? fk_chain_new_from_file (ops_file, error) : fk_chain_new (ops, error);
}
