/* The fkmix element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-fkmix
 * @title: fkmix
 *
 * Runs an expression over several videos or tensors, and a chain on each side of it, as one kernel.
 *
 * |[
 * gst-launch-1.0 fkmix name=m 'ops="expr:abs(in0-in1)"' sink_1::ops=flip:h ! autovideosink \
 *     videotestsrc ! m.sink_0  videotestsrc ! m.sink_1
 * ]|
 */
#include "items.h"
#include "join.h"

enum {
  PAD_PROP_OPS = 1,
};

typedef GstFkJoinPad GstFkMixPad;
typedef GstFkJoinPadClass GstFkMixPadClass;
typedef GstFkJoin GstFkMix;
typedef GstFkJoinClass GstFkMixClass;

GType gst_fk_mix_pad_get_type (void);
G_DEFINE_TYPE (GstFkMixPad, gst_fk_mix_pad, GST_TYPE_FK_JOIN_PAD)
G_DEFINE_TYPE (GstFkMix, gst_fk_mix, GST_TYPE_FK_JOIN)

static void set_pad_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  g_autoptr (GstObject) mix = gst_object_get_parent (GST_OBJECT (object));
  if (!mix)
    return;
  FkRequest *request = fk_request_new ();
  request->chain_id = FK_PROP_OPS;
  request->chain_text = g_value_dup_string (value);
  request->pad = GST_PAD (object);
  fk_core_answer_request (&GST_FK_JOIN (mix)->core, request);
}

static void get_pad_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  g_autoptr (GstObject) mix = gst_object_get_parent (GST_OBJECT (object));
  gpointer guard = mix ?: (gpointer) object;
  GST_OBJECT_LOCK (guard);
  g_value_set_string (value, GST_FK_JOIN_PAD (object)->ops);
  GST_OBJECT_UNLOCK (guard);
}

static void gst_fk_mix_pad_class_init (GstFkMixPadClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  object_class->set_property = set_pad_property;
  object_class->get_property = get_pad_property;
  g_object_class_install_property (object_class, PAD_PROP_OPS,
      g_param_spec_string ("ops", "Ops",
          "The chain that this input goes through first, such as \"resize:640x360\"", NULL,
          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
}

static void gst_fk_mix_pad_init (GstFkMixPad *pad)
{
}

static gboolean check_chain (const FkChain *chain, GError **error)
{
  if (fk_chain_count_outputs (chain) == 1)
    return TRUE;
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
      "fkmix has one output, so its chains cannot have a tap; put the tap in an fkfuse before or "
      "after it");
  return FALSE;
}

static gboolean check_part (const FkChain *part, GError **error)
{
  const FkTraits *traits = fk_chain_get_traits (part, 0);
  if (traits->batching == FK_BATCHING_NONE && !traits->uses_regions)
    return check_chain (part, error);
  g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
      "a pad's chain cannot have rois, redact, crops, tiles or history; put that after the expr, "
      "or in an fkfuse in front of the pad");
  return FALSE;
}

static FkChain *new_mix (const FkSetup *setup, GError **error)
{
  guint count = setup->sources->len;
  g_autofree FkChain **parts = g_new (FkChain *, count);
  g_autofree guint *numbers = g_new (guint, count);
  for (guint i = 0; i < count; i++) {
    parts[i] = fk_setup_get_source (setup, i)->chain;
    numbers[i] = fk_setup_get_source (setup, i)->number;
    if (!check_part (parts[i], error)) {
      g_prefix_error (error, "sink_%u: ", numbers[i]);
      return NULL;
    }
  }
  return fk_chain_new_mix (setup->chain, parts, numbers, count, "sink_", error);
}

static gboolean plan (GstFkJoin *self, FkSetup *setup, const GPtrArray *known, GError **error)
{
  if (setup->sources->len == 0)
    return TRUE;
  g_autoptr (FkChain) mix = new_mix (setup, error);
  if (!mix)
    return FALSE;
  /* A pad that has had no frame is awaited only if the expression needs it. */
  if (fk_setup_drop_unknown_sources (setup)) {
    g_clear_pointer (&mix, fk_chain_unref);
    if (setup->sources->len == 0 || !(mix = new_mix (setup, NULL)))
      return TRUE;
  }

  FkShape inputs[FK_MAX_INPUTS];
  FkNeed need = { mix, fk_setup_get_source (setup, 0), setup->sources->len };
  for (guint i = 0; i < need.n_sources; i++) {
    inputs[i] = need.sources[i].shape;
    inputs[i].interlaced = need.sources[i].input.media.shape.interlaced;
  }
  FkRoute route = { mix, .with_cuda = setup->engine->cuda != NULL, .inputs = inputs,
    .n_inputs = need.n_sources };
  if (!fk_setup_choose_caps (setup, &route, need.sources, self->parent.srcpad, error))
    return FALSE;
  need.output = setup->media.shape;
  need.is_private = fk_chain_get_traits (mix, 0)->batching == FK_BATCHING_HISTORY;
  return fk_setup_reuse_unit (setup, &need, known) || fk_setup_compile_unit (setup, &need, error);
}

/* @output is NULL if the run writes nothing. */
static gboolean launch (
    GstFkJoin *self, const FkShare *shares, guint count, GstBuffer *output, GError **error)
{
  const FkMedia *media = &self->output.media;
  FkMapping inputs[FK_MAX_INPUTS];
  g_auto (FkMapping) target = { 0 };
  guint n_mapped = 0;
  while (n_mapped < count && fk_join_map_share (self, &shares[n_mapped], &inputs[n_mapped], error))
    n_mapped++;
  gboolean has_run = n_mapped == count &&
      (!output ||
          fk_mapping_init (
              &target, output, media, &media->shape, self->core.engine, NULL, error)) &&
      fk_launcher_run (self->core.launcher, fk_unit_get_kernel (shares->source->unit), inputs,
          count, &target, 1, self->clock, error);
  while (n_mapped > 0)
    fk_mapping_clear (&inputs[--n_mapped]);
  return has_run;
}

/* Gives @output, which the last run wrote, the metas of the first input. */
static void describe_output (GstFkJoin *self, const FkShare *first, GstBuffer *output)
{
  const FkSource *source = first->source;
  FkOrigin origin = { first->arrival->buffer, &source->input.media, &source->shape,
    &self->output.media };
  FkRun run = { fk_unit_get_kernel (source->unit), 0, fk_chain_get_traits (self->setup->chain, 0),
    source->number, fk_unit_get_past (source->unit) };
  fk_items_carry (output, origin, &run, self->keep_source);
  if (first->arrival->is_repeat)
    GST_BUFFER_FLAG_UNSET (output, GST_BUFFER_FLAG_DISCONT);
}

static GstFlowReturn process (
    GstFkJoin *join, const FkRound *round, const FkShare *shares, guint count, GError **error)
{
  FkBatching batching = fk_chain_get_traits (join->setup->chain, 0)->batching;
  FkUnit *unit = shares->source->unit;
  if (count < join->setup->sources->len)
    return fk_join_push_gap (join, round);
  if (batching == FK_BATCHING_HISTORY)
    fk_past_add (fk_unit_get_past (unit), shares->arrival->buffer, join->keep_source);

  GstFlowReturn flow = GST_FLOW_OK;
  for (guint left = fk_join_give_regions (join, shares); left > 0 && flow == GST_FLOW_OK; left--) {
    g_autoptr (GstBuffer) output = NULL;
    if (fk_kernel_will_write (fk_unit_get_kernel (unit), 0) &&
        (flow = fk_output_acquire (&join->output, &output, error)) != GST_FLOW_OK)
      return flow;
    if (!launch (join, shares, count, output, error))
      return GST_FLOW_ERROR;
    if (output) {
      describe_output (join, shares, output);
      flow = fk_join_push (join, round, g_steal_pointer (&output));
    } else if (batching == FK_BATCHING_REGIONS) {
      flow = fk_join_push_gap (join, round);
    }
  }
  return flow;
}

static void gst_fk_mix_class_init (GstFkMixClass *klass)
{
  G_OBJECT_CLASS (klass)->set_property = fk_join_set_property;
  G_OBJECT_CLASS (klass)->get_property = fk_join_get_property;
  fk_join_class_complete (klass, gst_fk_mix_pad_get_type (), NULL);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Fused mix",
      "Filter/Editor/Video/Compositor",
      "Runs an expression over several videos or tensors as one compiled kernel",
      "The fkfuse project");
  klass->repeats = TRUE;
  klass->check_chain = check_chain;
  klass->plan = plan;
  klass->process = process;
}

static void gst_fk_mix_init (GstFkMix *self)
{
}
