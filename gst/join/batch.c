/* The fkbatch element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-fkbatch
 * @title: fkbatch
 *
 * Applies one chain to the frames of many streams, and writes them as the items of one tensor.
 *
 * |[
 * gst-launch-1.0 fkbatch name=b 'ops="letterbox:640x640|div:255|write:chw"' ! fakesink \
 *     videotestsrc ! b.  videotestsrc ! video/x-raw,width=1280,height=720 ! b.
 * ]|
 */
#include "geometry.h"
#include "join.h"

enum {
  PROP_BATCH_SIZE = FK_N_PROPS,
};

typedef struct {
  GstFkJoin parent;
  guint batch_size; /* Under the object lock. */
} GstFkBatch;

typedef GstFkJoinClass GstFkBatchClass;

G_DEFINE_TYPE (GstFkBatch, gst_fk_batch, GST_TYPE_FK_JOIN)

static gboolean check_chain (const FkChain *chain, GError **error)
{
  const FkTraits *traits = fk_chain_get_traits (chain, 0);
  const char *fault = NULL;
  if (fk_chain_count_outputs (chain) > 1) {
    fault = "fkbatch has one output, so its chain cannot have a tap; "
            "put the tap in an fkfuse in front of the pad";
  } else if (traits->batching == FK_BATCHING_HISTORY && traits->layout != FK_LAYOUT_CTHW) {
    fault = "fkbatch makes the batch, so history cannot make another; "
            "end the chain with write:cthw for a clip from each pad";
  } else if (traits->batching != FK_BATCHING_NONE && traits->batching != FK_BATCHING_HISTORY) {
    fault = "fkbatch makes the batch, so rois, crops or tiles cannot make another; "
            "run that chain in an fkfuse for each stream";
  } else if (traits->layout == FK_LAYOUT_VIDEO) {
    fault =
        "fkbatch writes a tensor, but the chain writes video; end it with write:chw or write:hwc";
  }
  if (fault)
    g_set_error_literal (error, FK_ERROR, FK_ERROR_ARGUMENT, fault);
  return !fault;
}

/* Sets @item to what the chain makes of @source when nothing is asked of it. */
static gboolean query_item (
    const FkSetup *setup, const FkSource *source, FkShape *item, GError **error)
{
  FkResult result;
  if (!fk_chain_query (setup->chain, &source->shape, 1, NULL, &result, 1, error)) {
    g_prefix_error (error, "sink_%u: ", source->number);
    return FALSE;
  }
  *item = result.shape;
  if (item->items > 1) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "sink_%u has a batch of %u already, and fkbatch takes one item from each pad; "
        "use fkfuse for it",
        source->number, item->items);
  }
  return item->items <= 1;
}

/* Checks that @source gives items like @wanted, which are those of @model. */
static gboolean check_item (const FkSetup *setup, const FkSource *source, const FkSource *model,
    const FkShape *wanted, GError **error)
{
  FkShape item;
  if (!query_item (setup, source, &item, error))
    return FALSE;
  if (fk_chain_get_traits (setup->chain, 0)->sizing != FK_SIZING_FREE &&
      (item.width != wanted->width || item.height != wanted->height)) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "sink_%u gives items of %ux%u, but sink_%u of %ux%u; "
        "give them one size with resize:WxH or letterbox:WxH",
        model->number, wanted->width, wanted->height, source->number, item.width, item.height);
    return FALSE;
  }
  if (item.channels != wanted->channels) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "sink_%u gives items of %u channels, but sink_%u of %u; "
        "start the chain with read:float3 or read:float1",
        model->number, wanted->channels, source->number, item.channels);
    return FALSE;
  }
  return TRUE;
}

/* Returns: the source by which the caps are chosen. CUDA memory is kept if any pad has it. */
static const FkSource *find_model (const FkSetup *setup)
{
  for (guint i = 0; i < setup->sources->len; i++) {
    if (fk_setup_get_source (setup, i)->input.media.is_cuda)
      return fk_setup_get_source (setup, i);
  }
  return fk_setup_get_source (setup, 0);
}

static gboolean plan (GstFkJoin *join, FkSetup *setup, const GPtrArray *known, GError **error)
{
  GST_OBJECT_LOCK (join);
  setup->items = ((GstFkBatch *) join)->batch_size ?: setup->items;
  GST_OBJECT_UNLOCK (join);
  setup->items = setup->items ?: MIN (setup->sources->len, FK_MAX_ITEMS);
  fk_setup_drop_unknown_sources (setup);
  if (setup->sources->len == 0)
    return TRUE;

  const FkSource *model = find_model (setup);
  FkRoute route = { setup->chain, .with_cuda = setup->engine->cuda != NULL, .items = setup->items };
  FkNeed need = { setup->chain, .n_sources = 1 };
  if (!query_item (setup, model, &need.output, error) ||
      !fk_setup_choose_caps (setup, &route, model, join->parent.srcpad, error))
    return FALSE;

  need.output = setup->media.shape;
  need.output.items = 1;
  need.is_private = need.output.layout == FK_LAYOUT_CTHW;
  for (guint i = 0; i < setup->sources->len; i++) {
    need.sources = fk_setup_get_source (setup, i);
    if (fk_setup_reuse_unit (setup, &need, known))
      continue;
    if (!check_item (setup, need.sources, model, &need.output, error))
      return FALSE;
    if (!fk_setup_compile_unit (setup, &need, error)) {
      g_prefix_error (error, "sink_%u: ", need.sources->number);
      return FALSE;
    }
  }
  return TRUE;
}

static FkKernel *get_kernel (const FkShare *share)
{
  return fk_unit_get_kernel (share->source->unit);
}

/* The frames that go into one tensor, and those that only go into their histories. */
typedef struct {
  const FkShare *shares;
  guint count;
  FkMapping *inputs;
  FkMapping output; /* All zero if there are no items. */
  gsize item_bytes;
} Load;

static void clear_load (Load *load)
{
  for (guint i = 0; i < load->count; i++)
    fk_mapping_clear (&load->inputs[i]);
  fk_mapping_clear (&load->output);
  g_free (load->inputs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Load, clear_load)

static FkFrame get_item_frame (const Load *load, guint index)
{
  FkFrame frame = load->output.frame;
  frame.data[0] = (guint8 *) frame.data[0] + index * load->item_bytes;
  return frame;
}

/* For a chain that has a history, or reads each frame's own regions. */
static gboolean run_singly (
    GstFkJoin *join, const Load *load, const FkRunOptions *options, GError **error)
{
  for (guint i = 0, next = 0; i < load->count; i++) {
    FkKernel *kernel = get_kernel (&load->shares[i]);
    fk_join_give_regions (join, &load->shares[i]);
    FkFrame item =
        fk_kernel_will_write (kernel, 0) ? get_item_frame (load, next++) : (FkFrame){ 0 };
    if (!fk_kernel_run (kernel, &load->inputs[i].frame, &item, options, error))
      return FALSE;
  }
  return TRUE;
}

/* Gives each kernel all of its frames at once. */
static gboolean run_groups (
    const Load *load, const FkSetup *setup, const FkRunOptions *options, GError **error)
{
  g_autofree FkFrame *inputs = g_new (FkFrame, load->count), *items = g_new (FkFrame, load->count);
  for (guint u = 0; u < setup->units->len; u++) {
    const FkUnit *unit = setup->units->pdata[u];
    guint count = 0;
    for (guint i = 0; i < load->count; i++) {
      if (load->shares[i].source->unit == unit) {
        inputs[count] = load->inputs[i].frame;
        items[count++] = get_item_frame (load, i);
      }
    }
    if (count > 0 &&
        !fk_kernel_run_many (fk_unit_get_kernel (unit), inputs, items, count, options, error))
      return FALSE;
  }
  return TRUE;
}

/* @output is NULL if @n_items is zero. */
static gboolean fill (GstFkJoin *join, const FkShare *shares, guint count, guint n_items,
    GstBuffer *output, GError **error)
{
  const FkMedia *media = &join->output.media;
  g_auto (Load) load = { shares, count, g_new0 (FkMapping, count),
    .item_bytes = media->info.size / media->shape.items };
  for (guint i = 0; i < count; i++) {
    if (!fk_join_map_share (join, &shares[i], &load.inputs[i], error))
      return FALSE;
  }
  if (output &&
      !fk_mapping_init (&load.output, output, media, &media->shape, join->core.engine, NULL, error))
    return FALSE;

  FkRunOptions options = join->clock;
  FkLauncher *launcher = join->core.launcher;
  gsize used = n_items * load.item_bytes;
  gboolean goes_singly = media->shape.layout == FK_LAYOUT_CTHW ||
      fk_chain_get_traits (join->setup->chain, 0)->uses_regions;
  if (!fk_launcher_begin (launcher, load.inputs, count, &load.output, 1, &options, error))
    return FALSE;
  if (goes_singly ? !run_singly (join, &load, &options, error)
                  : !run_groups (&load, join->setup, &options, error)) {
    fk_launcher_abandon (launcher);
    return FALSE;
  }
  return (!output ||
             fk_launcher_clear (launcher, &load.output, used, media->info.size - used, error)) &&
      fk_launcher_end (launcher, load.inputs, count, &load.output, 1, error);
}

static FkItemSource describe_item (const FkShare *share)
{
  const FkResult *result = fk_kernel_get_result (get_kernel (share), 0);
  FkRect picture = fk_shape_get_picture (&share->source->shape);
  return (FkItemSource){
    .source = share->source->number,
    .pts = GST_BUFFER_PTS (share->arrival->buffer),
    .buffer = share->arrival->buffer,
    .roi_index = -1,
    .width = picture.width,
    .height = picture.height,
    .to_source = result->is_projective ? result->to_source : NULL,
  };
}

static GstFlowReturn process (
    GstFkJoin *join, const FkRound *round, const FkShare *shares, guint count, GError **error)
{
  g_autofree FkItemSource *items = g_new (FkItemSource, count);
  GstFlowReturn flow = GST_FLOW_OK;
  /* More frames than the batch has items give more buffers. */
  for (guint first = 0, next = 0; flow == GST_FLOW_OK && first < count; first = next) {
    guint n_items = 0;
    for (; next < count; next++) {
      if (!fk_kernel_will_write (get_kernel (&shares[next]), 0))
        continue;
      if (n_items == join->setup->items)
        break;
      items[n_items++] = describe_item (&shares[next]);
    }

    g_autoptr (GstBuffer) output = NULL;
    if (n_items > 0 && (flow = fk_output_acquire (&join->output, &output, error)) != GST_FLOW_OK)
      return flow;
    if (!fill (join, shares + first, next - first, n_items, output, error))
      return GST_FLOW_ERROR;
    if (output) {
      fk_geometry_add_meta (output, items, n_items, join->keep_source);
      flow = fk_join_push (join, round, g_steal_pointer (&output));
    }
  }
  return flow;
}

static void set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  if (id != PROP_BATCH_SIZE) {
    fk_join_set_property (object, id, value, spec);
    return;
  }
  GST_OBJECT_LOCK (object);
  ((GstFkBatch *) object)->batch_size = g_value_get_uint (value);
  GST_FK_JOIN (object)->is_stale = TRUE;
  GST_OBJECT_UNLOCK (object);
}

static void get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  if (id != PROP_BATCH_SIZE) {
    fk_join_get_property (object, id, value, spec);
    return;
  }
  GST_OBJECT_LOCK (object);
  g_value_set_uint (value, ((GstFkBatch *) object)->batch_size);
  GST_OBJECT_UNLOCK (object);
}

static void gst_fk_batch_class_init (GstFkBatchClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property (object_class, PROP_BATCH_SIZE,
      g_param_spec_uint ("batch-size", "Batch size",
          "The items of a tensor (0 = the number of pads when the first one is made)", 0,
          FK_MAX_ITEMS, 0, G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));

  g_autoptr (GstCaps) all = fk_caps_new_template (GST_PAD_SRC, !fk_cuda_get_lack ());
  g_autoptr (GstCaps) tensors = gst_caps_from_string (FK_CAPS_TENSORS "(ANY)");
  fk_join_class_complete (klass, GST_TYPE_FK_JOIN_PAD,
      gst_caps_intersect_full (all, tensors, GST_CAPS_INTERSECT_FIRST));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Fused batch",
      "Muxer/Converter/Video", "Runs a chain of image ops on many streams, into one tensor",
      "The fkfuse project");
  klass->check_chain = check_chain;
  klass->plan = plan;
  klass->process = process;
}

static void gst_fk_batch_init (GstFkBatch *self)
{
}
