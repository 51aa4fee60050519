/* The fkfuse element's request pads, and the taps that they stand for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "fuse-private.h"

#define PREFIX "src_"

static const char *get_tap_name (GstPad *pad)
{
  return GST_PAD_NAME (pad) + strlen (PREFIX);
}

/* Returns: (nullable): the request pads, or with @only_linked those that have a peer; NULL for none
 */
static GPtrArray *list_pads (GstFkFuse *self, gboolean only_linked)
{
  GPtrArray *pads = NULL;
  GST_OBJECT_LOCK (self);
  for (const GList *link = GST_ELEMENT (self)->srcpads; link; link = link->next) {
    if (link->data == self->parent.srcpad || (only_linked && !gst_pad_is_linked (link->data)))
      continue;
    pads = pads ?: g_ptr_array_new_with_free_func (gst_object_unref);
    g_ptr_array_add (pads, gst_object_ref (link->data));
  }
  GST_OBJECT_UNLOCK (self);
  return pads;
}

static guint count_pads (const GPtrArray *pads)
{
  return pads ? pads->len : 0;
}

guint fk_fuse_find_tap (const FkChain *chain, GstPad *pad)
{
  guint output = fk_chain_count_outputs (chain) - 1;
  while (output > 0 && !g_str_equal (fk_chain_get_tap_name (chain, output), get_tap_name (pad)))
    output--;
  return output;
}

static gboolean check_names (const FkChain *chain, const GPtrArray *pads, GError **error)
{
  for (guint i = 0; i < count_pads (pads); i++) {
    GstPad *pad = pads->pdata[i];
    if (fk_fuse_find_tap (chain, pad))
      continue;
    g_autoptr (GString) taps = g_string_new (NULL);
    for (guint output = 1; output < fk_chain_count_outputs (chain); output++) {
      g_string_append_printf (
          taps, "%s\"%s\"", output > 1 ? ", " : "", fk_chain_get_tap_name (chain, output));
    }
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "the pad %s has no tap: the chain has %s%s; add tap:%s to it, or release the pad",
        GST_PAD_NAME (pad), taps->len ? "only " : "none", taps->str, get_tap_name (pad));
    return FALSE;
  }
  return TRUE;
}

gboolean fk_fuse_check_taps (GstFkFuse *self, const FkChain *chain, GError **error)
{
  g_autoptr (GPtrArray) pads = list_pads (self, FALSE);
  return check_names (chain, pads, error);
}

void fk_pads_clear (FkPads *pads)
{
  for (guint i = 0; i < pads->count; i++)
    gst_object_unref (pads->pads[i]);
  pads->count = 0;
}

gboolean fk_fuse_select_taps (GstFkFuse *self, FkProgram *program, FkPads *pads, GError **error)
{
  g_autoptr (GPtrArray) linked = list_pads (self, TRUE);
  const FkChain *whole = fk_program_get_whole_chain (program);
  GstPad *by_output[FK_MAX_OUTPUTS] = { NULL };
  for (guint i = 0; i < count_pads (linked); i++)
    by_output[fk_fuse_find_tap (whole, linked->pdata[i])] = linked->pdata[i];
  by_output[0] = self->parent.srcpad;

  const char *names[FK_MAX_OUTPUTS + 1] = { NULL };
  pads->count = 0;
  for (guint output = 0; output < FK_MAX_OUTPUTS; output++) {
    if (!by_output[output])
      continue;
    names[pads->count] = fk_chain_get_tap_name (whole, output);
    pads->pads[pads->count++] = gst_object_ref (by_output[output]);
  }
  fk_program_keep_taps (program, names + 1);
  return check_names (whole, linked, error);
}

/* Makes the taps' outlets those of @pads. A pad that had one keeps it. */
static void replace_outlets (GstFkFuse *self, const FkPads *pads)
{
  FkOutlet old[FK_MAX_OUTPUTS];
  guint n_old = self->n_outlets;
  memcpy (old, self->outlets, sizeof old);
  for (guint i = 1; i < pads->count; i++) {
    guint k = 1;
    while (k < n_old && old[k].pad != pads->pads[i])
      k++;
    if (k < n_old) {
      self->outlets[i] = old[k];
      old[k] = (FkOutlet){ 0 };
    } else {
      self->outlets[i] = (FkOutlet){ .pad = gst_object_ref (pads->pads[i]), .is_discont = TRUE };
    }
  }
  self->n_outlets = pads->count;
  for (guint k = 1; k < n_old; k++)
    fk_outlet_clear (&old[k]);
  fk_fuse_forget_past (self);
}

static void mark_links (GstFkFuse *self)
{
  GST_OBJECT_LOCK (self);
  self->has_new_links = TRUE;
  GST_OBJECT_UNLOCK (self);
}

gboolean fk_fuse_follow_taps (GstFkFuse *self, GError **error)
{
  g_auto (FkPads) pads = { 0 };
  gboolean are_known = fk_fuse_select_taps (self, self->program, &pads, error);
  gboolean are_same = pads.count == self->n_outlets;
  for (guint i = 1; are_same && i < pads.count; i++)
    are_same = pads.pads[i] == self->outlets[i].pad;
  if (!are_same) {
    replace_outlets (self, &pads);
    self->is_stale = TRUE;
  }
  if (!are_known)
    mark_links (self); /* So that the next buffer is refused too. */
  return are_known;
}

static gboolean forward_to_tap (GstFkFuse *self, GstPad *pad, GstEvent *event)
{
  GstEventType type = GST_EVENT_TYPE (event);
  for (guint i = 1; GST_EVENT_IS_SERIALIZED (event) && i < self->n_outlets; i++) {
    FkOutlet *outlet = &self->outlets[i];
    if (outlet->pad != pad || type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START)
      continue;
    fk_outlet_announce (outlet, self->parent.sinkpad);
    if (outlet->is_announced)
      return gst_pad_push_event (pad, gst_event_ref (event));
  }

  /* A pad without caps gets the sticky events with them, but must end even if it never does. */
  if (type == GST_EVENT_EOS) {
    GstEvent *start = gst_pad_get_sticky_event (self->parent.sinkpad, GST_EVENT_STREAM_START, 0);
    if (start)
      gst_pad_push_event (pad, start);
  } else if (GST_EVENT_IS_SERIALIZED (event) && type != GST_EVENT_FLUSH_STOP &&
      type != GST_EVENT_STREAM_START) {
    return FALSE;
  }
  return gst_pad_push_event (pad, gst_event_ref (event));
}

gboolean fk_fuse_forward_to_taps (GstFkFuse *self, GstEvent *event)
{
  g_autoptr (GPtrArray) pads = list_pads (self, FALSE);
  gboolean is_taken = FALSE;
  for (guint i = 0; i < count_pads (pads); i++)
    is_taken |= forward_to_tap (self, pads->pdata[i], event) && gst_pad_is_linked (pads->pdata[i]);
  return is_taken;
}

void fk_fuse_prefer_tap_caps (GstFkFuse *self, FkRoute route, GstCaps **caps)
{
  g_autoptr (GPtrArray) pads = list_pads (self, TRUE);
  for (guint i = 0; i < count_pads (pads); i++) {
    route.output = fk_fuse_find_tap (route.chain, pads->pdata[i]);
    if (route.output) {
      GstCaps *fitting = fk_route_query_caps (&route, self->parent.sinkpad, pads->pdata[i], *caps);
      *caps = gst_caps_merge (fitting, *caps);
    }
  }
}

static gboolean query_tap (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return fk_fuse_answer_query (GST_FK_FUSE (parent), pad, query) ||
      gst_pad_query_default (pad, parent, query);
}

static gboolean take_tap_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  return fk_fuse_send_upstream (GST_FK_FUSE (parent), pad, event);
}

static void note_link (GstPad *pad, GstPad *peer, gpointer unused)
{
  g_autoptr (GstObject) element = gst_pad_get_parent (pad);
  if (element)
    mark_links (GST_FK_FUSE (element));
}

static GstPad *request_new_pad (
    GstElement *element, GstPadTemplate *template, const char *name, const GstCaps *caps)
{
  if (!name || !g_str_has_prefix (name, PREFIX) || strchr (name, '%')) {
    GST_WARNING_OBJECT (element, "a request pad needs the name of a tap, as in src_preview");
    return NULL;
  }
  g_autoptr (GstPad) existing = gst_element_get_static_pad (element, name);
  if (existing)
    return NULL;
  GstPad *pad = gst_pad_new_from_template (template, name);
  gst_pad_set_query_function (pad, query_tap);
  gst_pad_set_event_function (pad, take_tap_event);
  g_signal_connect (pad, "linked", G_CALLBACK (note_link), NULL);
  g_signal_connect (pad, "unlinked", G_CALLBACK (note_link), NULL);
  if (gst_pad_is_active (GST_BASE_TRANSFORM_SRC_PAD (element)))
    gst_pad_set_active (pad, TRUE);
  return gst_element_add_pad (element, pad) ? pad : NULL;
}

/* The streaming thread has a reference of its own, and lets go at the next buffer. */
static void release_pad (GstElement *element, GstPad *pad)
{
  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, pad);
}

void fk_fuse_install_taps (GstElementClass *element_class)
{
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;
}
