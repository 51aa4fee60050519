/* Fuzzes caps, as the element and the hand-off read them. The first line is dice, which choose the
 * chain. Each other is a field, NAME=VALUE, of the caps upstream or, after a ">", downstream.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>
#include <string.h>

#include "caps/choose.h"
#include "caps/parse.h"
#include "log.h"
#include "memory/registry.h"
#include "target.h"

#define MAX_BUFFER_BYTES (1 << 20)

static const char *const chains[] = { "read:chw|write:chw", "read:hwc|write:hwc,half", "read:chw",
  "read:hwc|resize", "read:chw|letterbox|write:hwc", "read:hwc|argmax|write:chw,uchar", "write:chw",
  "resize|write:hwc", "resize|history:2,step=3|write:cthw", "tiles:4x4|write:chw", "", "resize",
  "letterbox|transpose" };

static gpointer start (gpointer unused)
{
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);
  GST_DEBUG_CATEGORY_INIT (fk_debug, "fkfuse", 0, NULL);
  return NULL;
}

/* Strings come as they are, or as a list if they hold bars. */
static void set_strings (GstStructure *fields, const char *name, const char *text)
{
  g_auto (GStrv) items = g_strsplit (text, "|", 4);
  g_auto (GValue) list = G_VALUE_INIT;

  g_value_init (&list, GST_TYPE_LIST);
  for (char **item = items; *item; item++) {
    GValue value = G_VALUE_INIT;
    g_value_set_string (g_value_init (&value, G_TYPE_STRING), *item);
    gst_value_list_append_and_take_value (&list, &value);
  }
  if (g_strv_length (items) > 1)
    gst_structure_set_value (fields, name, &list);
  else
    gst_structure_set (fields, name, G_TYPE_STRING, text, NULL);
}

/* GStreamer's own parser of caps is not ours to fuzz. */
static void set_field (GstStructure *fields, const char *name, const char *text)
{
  static const char *const numbers[] = { "width", "height", "num_tensors", "dimensions", NULL };
  static const char *const fractions[] = { "framerate", "pixel-aspect-ratio", NULL };
  static const char *const strings[] = { "format", "types", "dimensions", NULL };
  char *end;
  gint64 first = g_ascii_strtoll (text, &end, 10);
  gint64 second = *end == '/' ? g_ascii_strtoll (end + 1, NULL, 10) : 1;

  first = CLAMP (first, -G_MAXINT, G_MAXINT);
  second = CLAMP (second, 1, G_MAXINT);
  if (g_strv_contains (numbers, name) && !*end)
    gst_structure_set (fields, name, G_TYPE_INT, (gint) first, NULL);
  else if (g_strv_contains (fractions, name))
    gst_structure_set (fields, name, GST_TYPE_FRACTION, (gint) first, (gint) second, NULL);
  else if (g_strv_contains (strings, name))
    set_strings (fields, name, text);
}

static GstCaps *read_caps (char **lines, const FkCapsPath *path, GstPadDirection direction)
{
  gboolean is_downstream = direction == GST_PAD_SRC;
  FkLayout layout = is_downstream ? fk_chain_get_traits (path->chain, 0)->layout
                                  : fk_chain_get_input_layout (path->chain, 0);
  GstCaps *caps =
      gst_caps_new_empty_simple (layout == FK_LAYOUT_VIDEO ? FK_CAPS_VIDEO : FK_CAPS_TENSORS);

  for (; *lines; lines++) {
    g_auto (GStrv) parts = g_strsplit (*lines + (**lines == '>'), "=", 2);
    if ((**lines == '>') == is_downstream && g_strv_length (parts) == 2)
      set_field (gst_caps_get_structure (caps, 0), parts[0], parts[1]);
  }
  return caps;
}

static gboolean answer (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS)
    return gst_pad_query_default (pad, parent, query);

  GstCaps *filter, *own = gst_pad_get_element_private (pad);
  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) result = gst_caps_intersect (own, filter ? filter : own);
  gst_query_set_caps_result (query, result);
  return TRUE;
}

static void hand_off (const GstCaps *caps, gsize bytes)
{
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_allocate (NULL, MIN (bytes, MAX_BUFFER_BYTES), NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (FkTensor) tensor = fk_tensor_new_from_buffer (buffer, caps, &error);
  if (!check_outcome (tensor != NULL, error))
    return;

  const FkTensorInfo *info = fk_tensor_get_info (tensor);
  double product = fk_type_get_bytes (info->type);
  for (guint i = 0; i < info->rank; i++)
    product *= (double) info->shape[i];
  g_assert_cmpfloat (product, ==, gst_buffer_get_size (buffer));
}

/* What is chosen must be caps that the chain can write. */
static void negotiate (const FkCapsPath *path, GstCaps *up, const FkShape *input, GstCaps *down)
{
  g_autoptr (GstPad) pad = gst_object_ref_sink (gst_pad_new ("src", GST_PAD_SRC));
  g_autoptr (GstPad) peer = gst_object_ref_sink (gst_pad_new ("sink", GST_PAD_SINK));
  g_autoptr (GError) error = NULL;

  gst_pad_set_element_private (peer, down);
  gst_pad_set_query_function (peer, answer);
  gst_pad_link_full (pad, peer, GST_PAD_LINK_CHECK_NOTHING);
  g_autoptr (GstCaps) chosen = fk_path_choose_caps (path, pad, up, input, &error);
  if (!check_outcome (chosen != NULL, error))
    return;

  FkMedia output;
  FkResult result;
  FkLayout layout = fk_chain_get_traits (path->chain, 0)->layout;
  g_assert_true (gst_caps_is_fixed (chosen) && gst_caps_can_intersect (chosen, down));
  gboolean is_read = fk_media_from_caps (&output, chosen, layout, &error);
  if (check_outcome (is_read, error)) {
    fk_path_query (path, input, &output.shape, &result, &error);
    g_assert_no_error (error);
    g_assert_cmpuint (fk_shape_get_bytes (&result.shape), <=, output.info.size);
  }
}

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  static GOnce once = G_ONCE_INIT;
  g_once (&once, start, NULL);

  Dice dice = take_dice (&data, &size);
  g_autoptr (FkChain) chain = fk_chain_new (ROLL_FROM (&dice, chains), NULL);
  g_autofree char *text = g_utf8_make_valid ((const char *) data, (gssize) size);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  const FkCapsPath path = { chain, fk_memory_get_kinds (NULL) };
  g_autoptr (GstCaps) up = read_caps (lines, &path, GST_PAD_SINK);
  g_autoptr (GstCaps) down = read_caps (lines, &path, GST_PAD_SRC);

  gst_caps_unref (fk_path_cross (&path, GST_PAD_SRC, up));
  gst_caps_unref (fk_path_cross (&path, GST_PAD_SINK, down));
  hand_off (up, 4);

  /* A pad refuses other caps before the element sees them. */
  g_autoptr (GstCaps) template = fk_caps_new_template (GST_PAD_SINK, path.kinds);
  if (!gst_caps_is_fixed (up) || !gst_caps_can_intersect (up, template))
    return 0;

  g_autoptr (GError) error = NULL;
  FkMedia input;
  gboolean is_read = fk_media_from_caps (&input, up, fk_chain_get_input_layout (chain, 0), &error);
  if (check_outcome (is_read, error)) {
    g_assert_cmpuint (fk_shape_get_bytes (&input.shape), <=, input.info.size);
    hand_off (up, input.info.size);
    negotiate (&path, up, &input.shape, down);
  }
  return 0;
}
