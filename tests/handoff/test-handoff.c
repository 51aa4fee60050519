/* The hand-off library on buffers in system memory that the test makes itself.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dlpack.h"

#include <fkfuse/gst.h>
#include <string.h>

#define TENSOR "other/tensors,format=static,num_tensors=1,framerate=0/1,"
#define ONE_ITEM                                                         \
  "count=(uint)1,source=(uint)<0>,pts=(guint64)<0>,roi-index=(int)<-1>," \
  "source-width=(uint)<200>,source-height=(uint)<100>"

static FkTensor *new_tensor (const char *caps_text, GstBuffer *buffer, GError **error)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  g_autoptr (GstSample) sample = gst_sample_new (buffer, caps, NULL, NULL);

  return fk_tensor_new (sample, error);
}

static void assert_refusal (GError *error, FkError code, const char *part)
{
  g_assert_error (error, FK_ERROR, (int) code);
  if (!strstr (error->message, part))
    g_error ("\"%s\" lacks \"%s\"", error->message, part);
}

static void test_shape_is_outermost_first (void)
{
  static const struct {
    const char *caps;
    guint rank;
    gint64 shape[6];
  } cases[] = {
    { TENSOR "types=uint8,dimensions=5:4:3:2", 4, { 2, 3, 4, 5 } },
    { TENSOR "types=uint8,dimensions=5:4:6", 4, { 1, 6, 4, 5 } },
    { TENSOR "types=uint8,dimensions=(string)120", 4, { 1, 1, 1, 120 } },
    { TENSOR "types=uint8,dimensions=5:4:2:3:1", 5, { 1, 3, 2, 4, 5 } },
    { TENSOR "types=uint8,dimensions=5:4:6:1:1:1:1:1", 4, { 1, 6, 4, 5 } },
    { TENSOR "types=uint8,dimensions=5:4:6:1:0:0:0:0", 4, { 1, 6, 4, 5 } },
    { TENSOR "types=uint8,dimensions=5:4:2:3:1:0:0:0", 5, { 1, 3, 2, 4, 5 } },
    { TENSOR "types=uint8,dimensions=5:4:1:1:3:2:1:1", 6, { 2, 3, 1, 1, 4, 5 } },
  };
  static guint8 values[120];
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_wrapped_full (0, values, sizeof values, 0, sizeof values, NULL, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FkTensor) tensor = new_tensor (cases[i].caps, buffer, NULL);
    const FkTensorInfo *info = fk_tensor_get_info (tensor);

    g_assert_cmpmem (
        info->shape, info->rank * sizeof (gint64), cases[i].shape, cases[i].rank * sizeof (gint64));
    g_assert_true (info->data == values);
    g_assert_cmpuint (info->bytes, ==, sizeof values);
    g_assert_cmpint (info->memory, ==, FK_MEMORY_HOST);
    g_assert_null (info->stream);
    g_assert_true (fk_tensor_use_on_stream (tensor, NULL, NULL));
  }
}

static void test_bad_samples_are_refused (void)
{
  static const char *const cases[][2] = {
    { "video/x-raw,format=GRAY8,width=4,height=6", "write:chw" },
    { "ANY", "write:chw" },
    { TENSOR "types=uint8,dimensions=5:5:1:1", "24 bytes, but its caps say 25" },
    { TENSOR "types=uint8,dimensions=23:1:1:1", "24 bytes, but its caps say 23" },
    { TENSOR "types=float32,dimensions=4:6:1:1", "caps say 96" },
    { TENSOR "types=float64,dimensions=3:1:1:1", "float32" },
    { TENSOR "types=uint8", "dimensions" },
    { TENSOR "types=uint8,dimensions=24:0:1:1", "dimensions" },
    { TENSOR "types=uint8,dimensions=12:1:1:1:0:2", "dimensions" },
    { TENSOR "types=uint8,dimensions=-24:-1:1:1", "dimensions" },
    { TENSOR "types=uint8,dimensions=24::1", "dimensions" },
    { TENSOR "types=uint8,dimensions=24:2147483648:2147483648:4", "dimensions" },
    { TENSOR "types=uint8,dimensions=24:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1", "dimensions" },
    { "other/tensors,num_tensors=2,types=uint8,dimensions=(string)24:1", "num_tensors=1" },
    { "other/tensors,format=flexible,types=uint8,dimensions=(string)24:1", "static" },
  };
  g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (NULL, 24, NULL);
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_assert_null (new_tensor (cases[i][0], buffer, &error));
    assert_refusal (error, FK_ERROR_SHAPE, cases[i][1]);
    g_clear_error (&error);
  }
  g_assert_null (new_tensor (TENSOR "types=uint8,dimensions=(string)24:1", NULL, &error));
  assert_refusal (error, FK_ERROR_SHAPE, "no buffer");
  g_assert_cmpint (GST_MINI_OBJECT_REFCOUNT_VALUE (buffer), ==, 1);
}

static void test_exports_hold_the_buffer (void)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (NULL, 48, NULL);
  FkTensor *tensor = new_tensor (TENSOR "types=float16,dimensions=4:2:3:1", buffer, NULL);
  gconstpointer data = fk_tensor_get_info (tensor)->data;
  DLManagedTensorVersioned *versioned = fk_tensor_to_dlpack (tensor);
  DLManagedTensor *unversioned = fk_tensor_to_dlpack_unversioned (tensor);
  const DLTensor *views[] = { &versioned->dl_tensor, &unversioned->dl_tensor };
  const gint64 shape[] = { 1, 3, 2, 4 }, strides[] = { 24, 8, 4, 1 };

  fk_tensor_unref (tensor);
  g_assert_cmpuint (versioned->major, ==, 1);
  g_assert_cmpuint (versioned->flags, ==, DL_FLAG_READ_ONLY);
  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    g_assert_true (views[i]->data == data);
    g_assert_cmpint (views[i]->device_type, ==, DL_DEVICE_CPU);
    g_assert_cmpuint (views[i]->code, ==, DL_CODE_FLOAT);
    g_assert_cmpuint (views[i]->bits, ==, 16);
    g_assert_cmpmem (views[i]->shape, views[i]->ndim * sizeof (gint64), shape, sizeof shape);
    g_assert_cmpmem (views[i]->strides, sizeof strides, strides, sizeof strides);
  }

  versioned->deleter (versioned);
  g_assert_false (gst_buffer_is_writable (buffer));
  unversioned->deleter (unversioned);
  g_assert_true (gst_buffer_is_writable (buffer));
}

static void test_a_copy_lets_the_buffer_go (void)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_new_memdup ("abcd", 4);
  FkTensor *tensor = new_tensor (TENSOR "types=uint8,dimensions=(string)2:2", buffer, NULL);
  g_autoptr (FkTensor) copy = fk_tensor_copy_to_host (tensor, NULL);

  fk_tensor_unref (tensor);
  g_assert_cmpuint (gst_buffer_memset (buffer, 0, 0, 4), ==, 4);
  g_assert_cmpmem (fk_tensor_get_info (copy)->data, fk_tensor_get_info (copy)->bytes, "abcd", 4);
}

static gboolean copy_field (GQuark name, const GValue *value, gpointer meta)
{
  gst_structure_set_value (meta, g_quark_to_string (name), value);
  return TRUE;
}

static FkGeometry *new_geometry (const char *fields, GError **error)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  g_autofree char *text = g_strconcat ("meta,", fields, NULL);
  g_autoptr (GstStructure) parsed = gst_structure_from_string (text, NULL);
  GstCustomMeta *meta = gst_buffer_add_custom_meta (buffer, "FkGeometryMeta");

  G_GNUC_BEGIN_IGNORE_DEPRECATIONS;
  gst_structure_foreach (parsed, copy_field, gst_custom_meta_get_structure (meta));
  G_GNUC_END_IGNORE_DEPRECATIONS;
  return fk_geometry_new (buffer, error);
}

static void test_each_item_has_its_own_geometry (void)
{
  g_autoptr (FkGeometry) geometry = new_geometry (
      "count=(uint)2,source=(uint)<0,3>,pts=(guint64)<5,6000000000>,roi-index=(int)<-1,7>,"
      "source-width=(uint)<10,30>,source-height=(uint)<20,40>,buffer=(buffer)<00,0102>,"
      "to-source=(double)<1,0,0,0,1,0,0,0,1, 2,0,1,0,3,2,0.5,0,1>",
      NULL);
  const FkItemGeometry *item = fk_geometry_get_item (geometry, 1);
  double points[] = { 2, 4, 0, 0 };
  const double mapped[] = { 2.5, 7, 1, 2 };
  g_autoptr (GError) error = NULL;

  g_assert_cmpuint (fk_geometry_get_count (geometry), ==, 2);
  g_assert_cmpuint (item->source, ==, 3);
  g_assert_cmpuint (item->pts, ==, 6 * GST_SECOND);
  g_assert_cmpint (item->roi_index, ==, 7);
  g_assert_cmpuint (item->source_width, ==, 30);
  g_assert_cmpuint (item->source_height, ==, 40);
  g_assert_cmpuint (gst_buffer_get_size (item->buffer), ==, 2);
  g_assert_true (fk_geometry_map_points (geometry, 1, points, 2, NULL));
  g_assert_cmpmem (points, sizeof points, mapped, sizeof mapped);

  g_assert_null (fk_geometry_get_item (geometry, 2));
  g_assert_false (fk_geometry_map_points (geometry, 2, points, 2, &error));
  assert_refusal (error, FK_ERROR_ARGUMENT, "no item 2");
}

static void test_boxes_come_back_upright_and_clipped (void)
{
  /* A quarter turn clockwise, at half the size. */
  g_autoptr (FkGeometry) geometry =
      new_geometry (ONE_ITEM ",to-source=(double)<0,2,0,-2,0,100,0,0,1>", NULL);
  double boxes[] = { 10, 20, 30, 25, -5, 90, 10, 110 };
  double unclipped[] = { -5, 90, 10, 110 };
  const double want[] = { 40, 40, 50, 80, 180, 80, 200, 100 };
  const double want_unclipped[] = { 180, 80, 220, 110 };

  g_assert_true (fk_geometry_map_boxes (geometry, 0, boxes, 2, TRUE, NULL));
  g_assert_cmpmem (boxes, sizeof boxes, want, sizeof want);
  g_assert_true (fk_geometry_map_boxes (geometry, 0, unclipped, 1, FALSE, NULL));
  g_assert_cmpmem (unclipped, sizeof unclipped, want_unclipped, sizeof want_unclipped);
}

static void test_no_matrix_maps_nothing (void)
{
  g_autoptr (FkGeometry) geometry = new_geometry (ONE_ITEM, NULL);
  g_autoptr (GError) error = NULL;
  double box[] = { 1, 2, 3, 4 };

  g_assert_false (fk_geometry_get_item (geometry, 0)->is_projective);
  g_assert_false (fk_geometry_map_boxes (geometry, 0, box, 1, TRUE, &error));
  assert_refusal (error, FK_ERROR_ARGUMENT, "no matrix");
}

static void test_bad_metas_are_refused (void)
{
  static const char *const cases[] = {
    "source=(uint)<0>",
    ONE_ITEM ",count=(uint)2",
    ONE_ITEM ",count=(uint)4000000000",
    ONE_ITEM ",pts=(int)<0>",
    ONE_ITEM ",source=(uint)0",
  };
  g_autoptr (GstBuffer) bare = gst_buffer_new ();
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_assert_null (new_geometry (cases[i], &error));
    assert_refusal (error, FK_ERROR_SHAPE, "malformed");
    g_clear_error (&error);
  }
  g_assert_null (fk_geometry_new (bare, &error));
  assert_refusal (error, FK_ERROR_SHAPE, "has no FkGeometryMeta");
}

int main (int argc, char **argv)
{
  static const char *no_tags[] = { NULL };

  g_test_init (&argc, &argv, NULL);
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);
  gst_meta_register_custom ("FkGeometryMeta", no_tags, NULL, NULL, NULL);

  g_test_add_func ("/tensor/shape-is-outermost-first", test_shape_is_outermost_first);
  g_test_add_func ("/tensor/bad-samples-are-refused", test_bad_samples_are_refused);
  g_test_add_func ("/tensor/exports-hold-the-buffer", test_exports_hold_the_buffer);
  g_test_add_func ("/tensor/a-copy-lets-the-buffer-go", test_a_copy_lets_the_buffer_go);
  g_test_add_func ("/geometry/each-item-has-its-own", test_each_item_has_its_own_geometry);
  g_test_add_func (
      "/geometry/boxes-come-back-upright-and-clipped", test_boxes_come_back_upright_and_clipped);
  g_test_add_func ("/geometry/no-matrix-maps-nothing", test_no_matrix_maps_nothing);
  g_test_add_func ("/geometry/bad-metas-are-refused", test_bad_metas_are_refused);

  int status = g_test_run ();
  gst_deinit ();
  return status;
}
