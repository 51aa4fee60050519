/* The properties that the elements share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/properties.h"

#include "run/detectors.h"
#include "run/runner.h"

#define MAX_THREADS 1024

static GstStructure *new_stats (const FkRunner *runner)
{
  FkStats sum = fk_runner_sum_stats (runner);
  return gst_structure_new ("application/x-fkfuse-stats", "backend", G_TYPE_STRING,
      runner->backend_in_use, "tier", G_TYPE_STRING,
      runner->n_passes > 0 ? fk_tier_get_name (runner->tier) : "none", "frames", G_TYPE_UINT64,
      runner->n_frames, "launches", G_TYPE_UINT64, sum.launches, "passes", G_TYPE_UINT64,
      (guint64) runner->n_passes, "compiles", G_TYPE_UINT64, sum.compiles, "cache-hits",
      G_TYPE_UINT64, sum.cache_hits, "disk-hits", G_TYPE_UINT64, sum.disk_hits, "uploads",
      G_TYPE_UINT64, sum.uploads, "downloads", G_TYPE_UINT64, sum.downloads, "allocations",
      G_TYPE_UINT64, sum.allocations, NULL);
}

static void get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  const FkRunner *runner = fk_runner_get (object);
  const FkSettings *settings = &runner->settings;
  GST_OBJECT_LOCK (object);
  if (id < FK_PROP_STATS) {
    g_value_copy (&settings->values[id], value);
  } else if (id == FK_PROP_STATS) {
    g_value_take_boxed (value, new_stats (runner));
  } else if (id < FK_PROP_PARAMS) {
    g_value_set_string (value, settings->source.property == id ? settings->source.text : NULL);
  } else if (id == FK_PROP_PARAMS) {
    g_autofree char *text = fk_params_print (settings->params);
    g_value_set_string (value, *text ? text : NULL);
  } else {
    double numbers[4] = { 0 };
    fk_params_get (settings->params, fk_knob_get_name (id - FK_PROP_P0), numbers);
    g_value_set_double (value, numbers[0]);
  }
  GST_OBJECT_UNLOCK (object);
}

static void set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  FkRunner *runner = fk_runner_get (object);
  FkSettings *settings = &runner->settings;
  if (id >= FK_PROP_OPS) {
    fk_requests_add (&runner->changes.requests, id, value);
    /* Before the start, nothing has to change in one step. */
    g_autoptr (FkChain) running = fk_settings_get_chain (settings);
    if (!running)
      fk_changes_answer (&runner->changes, fk_requests_take_own (&runner->changes.requests));
    return;
  }
  GST_OBJECT_LOCK (object);
  settings->needs_setup |= id == FK_PROP_BACKGROUND && G_IS_VALUE (&settings->values[id]) &&
      g_value_get_enum (value) != g_value_get_enum (&settings->values[id]);
  g_value_unset (&settings->values[id]);
  g_value_copy (value, g_value_init (&settings->values[id], G_VALUE_TYPE (value)));
  settings->has_chosen_qos |= id == FK_PROP_QOS;
  settings->needs_device |= id <= FK_PROP_KERNEL;
  settings->needs_setup |= id == FK_PROP_BATCH_SIZE;
  GST_OBJECT_UNLOCK (object);
}

/* GObject calls this after the last property of one call, which ends that call's request. */
static void dispatch_properties_changed (GObject *object, guint n_specs, GParamSpec **specs)
{
  FkChanges *changes = &fk_runner_get (object)->changes;
  g_autoptr (GList) finished =
      fk_requests_take_announced (&changes->requests, object, n_specs, specs);
  for (GList *link = finished; link; link = link->next)
    fk_changes_answer (changes, link->data);
  GObjectClass *parent_class = g_type_class_peek (GST_TYPE_ELEMENT);
  parent_class->dispatch_properties_changed (object, n_specs, specs);
}

/* This is the signal through which fk_detect() reaches the element. */
static gboolean add_detector (GstElement *element, const char *name, GClosure *closure)
{
  FkSettings *settings = &fk_runner_get (element)->settings;
  GST_OBJECT_LOCK (element);
  gboolean is_stopped = !settings->chain && GST_STATE_TARGET (element) <= GST_STATE_READY;
  if (is_stopped)
    fk_detectors_add (settings->detectors, name, closure);
  GST_OBJECT_UNLOCK (element);
  return is_stopped;
}

static GType register_backgrounds (void)
{
  static const GEnumValue values[] = { { FK_BACKGROUND_CHECKER, "Checker pattern", "checker" },
    { FK_BACKGROUND_BLACK, "Black", "black" }, { FK_BACKGROUND_WHITE, "White", "white" },
    { FK_BACKGROUND_TRANSPARENT, "Transparent", "transparent" }, { 0 } };
  return g_enum_register_static ("GstFkMixBackground", values);
}

void fk_install_properties (GObjectClass *klass, FkElementKind kind)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
  const GParamFlags live = flags | GST_PARAM_MUTABLE_PLAYING;
  /* GObject sets these two kinds to their defaults, which fills the values of FkSettings. */
  const GParamFlags ready = flags | G_PARAM_CONSTRUCT | GST_PARAM_MUTABLE_READY;
  const GParamFlags plain = live | G_PARAM_CONSTRUCT;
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
        "Hold the input buffer in each output's FkGeometryMeta", FALSE, plain),
    [FK_PROP_POST_MESSAGES] = g_param_spec_boolean ("post-messages", "Post messages",
        "Post an fkfuse-measure message for each number that a measure op finds", FALSE, plain),
    [FK_PROP_STATS] = g_param_spec_boxed ("stats", "Statistics",
        "The back end and the tier in use, and counts of frames, launches, compiles and transfers",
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
  if (kind == FK_ELEMENT_BATCH) {
    specs[FK_PROP_BATCH_SIZE] = g_param_spec_uint ("batch-size", "Batch size",
        "The items of a tensor (0 = the number of pads when the first one is made)", 0,
        FK_MAX_ITEMS, 0, plain);
  } else if (kind == FK_ELEMENT_FUSE) {
    specs[FK_PROP_QOS] = g_param_spec_boolean ("qos", "QoS",
        "Drop the frames that would reach the sink too late; unless this is set, only in a chain "
        "from video to video that feeds no tap",
        TRUE, live);
  } else {
    specs[FK_PROP_BACKGROUND] = g_param_spec_enum ("background", "Background",
        "What shows where no pad of a composition does", register_backgrounds (),
        FK_BACKGROUND_CHECKER, plain | GST_PARAM_CONTROLLABLE);
  }
  if (kind != FK_ELEMENT_BATCH) {
    g_signal_new_class_handler ("add-detector", G_TYPE_FROM_CLASS (klass),
        G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (add_detector), NULL, NULL, NULL,
        G_TYPE_BOOLEAN, 2, G_TYPE_STRING, G_TYPE_CLOSURE);
  }
  klass->set_property = set_property;
  klass->get_property = get_property;
  klass->dispatch_properties_changed = dispatch_properties_changed;
  for (guint id = 0; id < FK_N_PROPS; id++) {
    if (specs[id])
      g_object_class_install_property (klass, id, specs[id]);
  }
}
