/* The fkfuse element's negotiation of caps and pools.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "choose.h"
#include "fuse-private.h"

static gboolean set_output_caps (
    FkOutput *output, const FkChain *chain, guint index, GstCaps *caps, GError **error)
{
  return fk_output_set_caps (output, caps, fk_chain_get_traits (chain, index)->layout, error);
}

/* Sets @input to the shape of @caps, as they are cropped in @cropped. */
static gboolean read_input (const FkChain *chain, GstCaps *caps, const FkShape *cropped,
    FkMedia *media, FkShape *input, GError **error)
{
  if (!fk_media_from_caps (media, caps, fk_chain_get_input_layout (chain, 0), error))
    return FALSE;
  *input = media->shape;
  if (cropped->window.width) {
    input->width = cropped->width;
    input->height = cropped->height;
    input->window = cropped->window;
  }
  return TRUE;
}

static GstCaps *choose_caps (const FkRoute *route, GstPad *pad, GstCaps *input_caps,
    const FkShape *cropped, FkShape *input, GError **error)
{
  FkMedia media;
  if (!read_input (route->chain, input_caps, cropped, &media, input, error))
    return NULL;
  GstCaps *caps = fk_route_choose_caps (route, pad, input_caps, input, error);
  input->interlaced = media.is_mixed ? cropped->interlaced : input->interlaced;
  if (!caps && route->output > 0)
    g_prefix_error (error, "%s: ", GST_PAD_NAME (pad));
  return caps;
}

/* Chooses the caps of @output, the output of @route, and adds its shape to @shapes, which has those
 * of the outputs before it. */
static gboolean choose_output (FkRoute route, GstPad *pad, GstCaps *input_caps,
    const FkShape *cropped, FkShape *input, FkOutput *output, FkShape *shapes, GError **error)
{
  route.chosen = shapes;
  g_autoptr (GstCaps) caps = choose_caps (&route, pad, input_caps, cropped, input, error);
  if (!caps || !set_output_caps (output, route.chain, route.output, caps, error))
    return FALSE;
  shapes[route.output] = output->media.shape;
  return TRUE;
}

static gboolean negotiate_taps (GstFkFuse *self, GError **error)
{
  FkRoute route = fk_route_make (fk_program_get_chain (self->program), self->core.engine);
  FkShape shapes[FK_MAX_OUTPUTS] = { self->outlets[0].output.media.shape }, input;
  for (route.output = 1; route.output < self->n_outlets; route.output++) {
    FkOutlet *outlet = &self->outlets[route.output];
    if (!choose_output (route, outlet->pad, self->input.caps, &self->shape, &input, &outlet->output,
            shapes, error))
      return FALSE;
    g_autoptr (GstCaps) current = gst_pad_get_current_caps (outlet->pad);
    outlet->is_announced =
        outlet->is_announced && current && gst_caps_is_equal (current, outlet->output.caps);
    outlet->needs_pool = TRUE;
    fk_outlet_announce (outlet, self->parent.sinkpad);
  }
  return TRUE;
}

static gboolean is_identity (
    const FkChain *chain, const FkMedia *from, const FkShape *input, const FkMedia *to)
{
  FkRect picture = fk_shape_get_picture (input);
  return fk_chain_get_traits (chain, 0)->is_identity && fk_chain_count_outputs (chain) == 1 &&
      from->is_cuda == to->is_cuda && fk_shape_equal (&from->shape, &to->shape) &&
      picture.width == to->shape.width && picture.height == to->shape.height;
}

FkKernel *fk_fuse_get_kernel (GstFkFuse *self, GError **error)
{
  FkShape shapes[FK_MAX_OUTPUTS];
  for (guint i = 0; i < self->n_outlets; i++)
    shapes[i] = self->outlets[i].output.media.shape;
  FkKernel *kernel =
      fk_program_get_kernel (self->program, self->core.engine, &self->shape, shapes, error);
  if (kernel)
    fk_reporter_warn (&self->core.reporter, fk_kernel_get_warnings (kernel));
  return kernel;
}

static void update_passthrough (GstFkFuse *self)
{
  gboolean passes = self->is_identity && !self->offered_metas;
  if (passes)
    fk_output_stop_pool (&self->outlets[0].output);
  gst_base_transform_set_passthrough (&self->parent, passes);
}

void fk_fuse_publish_geometry (GstFkFuse *self, const FkKernel *kernel)
{
  self->n_geometries = kernel ? self->n_outlets : 0;
  for (guint i = 0; i < self->n_geometries; i++) {
    self->geometries[i].pad = self->outlets[i].pad;
    memcpy (self->geometries[i].to_source, fk_kernel_get_result (kernel, i)->to_source,
        sizeof self->geometries[i].to_source);
  }
}

static gboolean configure (GstFkFuse *self, GstCaps *output_caps, GError **error)
{
  const FkChain *chain = fk_program_get_chain (self->program);
  FkOutput *output = &self->outlets[0].output;
  if (!set_output_caps (output, chain, 0, output_caps, error) || !negotiate_taps (self, error))
    return FALSE;

  self->is_identity = !self->core.engine->kernel_file &&
      is_identity (chain, &self->input.media, &self->shape, &output->media);
  FkKernel *kernel = self->is_identity ? NULL : fk_fuse_get_kernel (self, error);
  if (!kernel && !self->is_identity)
    return FALSE;
  fk_program_trim (self->program);
  update_passthrough (self);

  GST_OBJECT_LOCK (self);
  self->negotiated = self->shape;
  self->core.passes = kernel ? fk_kernel_get_n_passes (kernel) : 0;
  fk_fuse_publish_geometry (self, kernel);
  GST_OBJECT_UNLOCK (self);
  self->is_stale = FALSE;
  fk_reporter_recover (&self->core.reporter);
  return TRUE;
}

/* Caps queries are answered in fuse.c, so the base class calls this only to negotiate. */
static GstCaps *transform_caps (
    GstBaseTransform *base, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_return_val_if_fail (direction == GST_PAD_SINK && self->program, gst_caps_new_empty ());
  g_autoptr (GError) error = NULL;
  FkRoute route = fk_route_make (fk_program_get_chain (self->program), self->core.engine);
  FkShape input;
  GstCaps *chosen = choose_caps (&route, base->srcpad, caps, &self->shape, &input, &error);
  if (chosen)
    return chosen;
  if (!GST_PAD_IS_FLUSHING (base->srcpad))
    fk_reporter_fail (&self->core.reporter, error);
  return gst_caps_new_empty ();
}

static gboolean set_caps (GstBaseTransform *base, GstCaps *input_caps, GstCaps *output_caps)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GError) error = NULL;
  if (configure (self, output_caps, &error))
    return TRUE;
  self->is_stale = TRUE;
  fk_reporter_fail (&self->core.reporter, error);
  return FALSE;
}

/* The base class negotiates again when asked, but skips set_caps() if the caps come out equal. */
gboolean fk_fuse_renegotiate (GstFkFuse *self)
{
  GstBaseTransform *base = &self->parent;
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (base->srcpad);
  g_autoptr (GstCaps) chosen = transform_caps (base, GST_PAD_SINK, self->input.caps, NULL);
  gboolean was_identity = self->is_identity;
  if (gst_caps_is_empty (chosen) ||
      (current && gst_caps_is_equal (chosen, current) &&
          !set_caps (base, self->input.caps, current)))
    return FALSE;
  gst_base_transform_reconfigure_src (base);
  if (!gst_base_transform_reconfigure (base))
    return FALSE;
  if (self->is_identity != was_identity)
    gst_base_transform_reconfigure_sink (base);
  return TRUE;
}

static gboolean decide_allocation (GstBaseTransform *base, GstQuery *query)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GError) error = NULL;
  if (!fk_output_start_pool (
          &self->outlets[0].output, base->srcpad, self->core.engine, query, &error)) {
    fk_reporter_fail (&self->core.reporter, error);
    return FALSE;
  }
  /* The base class would stop the pool that it finds here at the next negotiation. */
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  return TRUE;
}

static guint count_kept_sources (GstFkFuse *self)
{
  const FkChain *chain = fk_program_get_chain (self->program);
  guint count = 0;
  for (guint i = 0; i < self->n_outlets; i++)
    count += fk_output_count_sources (&self->outlets[i].output, fk_chain_get_traits (chain, i));
  return count;
}

void fk_fuse_ask_for_sources (GstFkFuse *self)
{
  guint count = count_kept_sources (self);
  if (count > self->n_kept_sources) {
    self->n_kept_sources = count;
    gst_base_transform_reconfigure_sink (&self->parent);
  }
}

static gboolean propose_allocation (GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  self->offered_metas = !self->is_identity;
  update_passthrough (self);
  if (self->is_identity)
    return gst_pad_peer_query (base->srcpad, query);

  FkEngine *engine = self->core.engine;
  GST_OBJECT_LOCK (self);
  gboolean keep_source = self->core.keep_source;
  GST_OBJECT_UNLOCK (self);
  guint n_held = self->n_kept_sources = keep_source ? count_kept_sources (self) : 0;
  if (self->input.media.is_cuda)
    n_held += FK_LAUNCHER_HELD_BUFFERS;
  return fk_input_propose_allocation (engine, self->input.media.shape.layout,
      self->outlets[0].output.stream ?: engine->stream, n_held, query);
}

gboolean fk_fuse_get_input (GstFkFuse *self, const FkChain *chain, FkShape *input)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (self->parent.sinkpad);
  GST_OBJECT_LOCK (self);
  FkShape negotiated = self->negotiated;
  GST_OBJECT_UNLOCK (self);
  FkMedia media;
  return caps && read_input (chain, caps, &negotiated, &media, input, NULL);
}

FkProgram *fk_fuse_prepare_program (GstFkFuse *self, FkChain *chain, GError **error)
{
  g_autoptr (FkProgram) program = fk_program_new (chain);
  g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
  g_autoptr (GstCaps) input_caps = gst_pad_get_current_caps (self->parent.sinkpad);
  g_auto (FkPads) pads = { 0 };
  if (!fk_fuse_select_taps (self, program, &pads, error))
    return NULL;
  if (!engine || !input_caps)
    return g_steal_pointer (&program);
  GST_OBJECT_LOCK (self);
  FkShape negotiated = self->negotiated, input;
  GST_OBJECT_UNLOCK (self);

  FkRoute route = fk_route_make (fk_program_get_chain (program), engine);
  FkShape shapes[FK_MAX_OUTPUTS];
  for (route.output = 0; route.output < pads.count; route.output++) {
    FkOutput output = { 0 };
    gboolean fits = choose_output (
        route, pads.pads[route.output], input_caps, &negotiated, &input, &output, shapes, error);
    fk_output_clear (&output);
    if (!fits)
      return NULL;
  }
  if (!fk_program_get_kernel (program, engine, &input, shapes, error))
    return NULL;
  return g_steal_pointer (&program);
}

void fk_fuse_install_negotiation (GstBaseTransformClass *base_class)
{
  base_class->transform_caps = transform_caps;
  base_class->set_caps = set_caps;
  base_class->decide_allocation = decide_allocation;
  base_class->propose_allocation = propose_allocation;
}
