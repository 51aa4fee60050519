/* fkc formats and fkc backends.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdio.h>

#include "command.h"

static gboolean list_formats (char **words, GError **error)
{
  static const char *const models[] = { [FK_MODEL_RGB] = "RGB",
    [FK_MODEL_YUV] = "YUV",
    [FK_MODEL_GRAY] = "gray",
    [FK_MODEL_BAYER] = "Bayer" };
  const FkFormat *format;

  for (guint i = 0; (format = fk_format_get (i)); i++) {
    const FkShape shape = { .width = 1, .height = 1, .format = format };
    FkPlaneSize planes[FK_MAX_PLANES];
    guint n_planes = fk_shape_get_planes (&shape, planes);
    FkModel model = fk_format_get_model (format);

    printf ("%-18s%-6s%2u bits, %u plane%s%s%s\n", fk_format_get_name (format), models[model],
        fk_format_get_depth (format), n_planes, n_planes > 1 ? "s" : "",
        fk_format_has_alpha (format) ? ", alpha" : "",
        model == FK_MODEL_BAYER ? ", input only" : "");
  }
  printf ("\nTensors: chw, hwc and (output only) cthw and patches, of");
  for (FkType type = FK_TYPE_UCHAR; type < FK_N_TYPES; type++)
    printf (" %s", fk_type_get_name (type));
  printf ("\n");
  return TRUE;
}

static FkDevice *open_device (const char *backend, GError **error)
{
  return fk_device_new (&(FkDeviceOptions){ .backend = backend }, error);
}

static gboolean list_backends (char **words, GError **error)
{
  static const char *const aliases[] = { "auto", "cpu" };
  const char *name;

  for (guint i = 0; (name = fk_backend_get_name (i)); i++) {
    g_autoptr (GError) failure = NULL;
    g_autoptr (FkDevice) device = open_device (name, &failure);
    gboolean works = device && g_str_equal (fk_device_get_backend (device), name);

    printf ("%-14s%-5s%s\n", name, works ? "yes" : "no",
        device ? fk_device_get_description (device) : failure->message);
    if (g_str_equal (name, "hip"))
      printf (
          "%19sThis back end has not run on an AMD card, and \"auto\" does not choose it.\n", "");
  }

  printf ("\n");
  for (guint i = 0; i < G_N_ELEMENTS (aliases); i++) {
    g_autoptr (FkDevice) device = open_device (aliases[i], error);
    if (!device)
      return FALSE;
    printf ("\"%s\" chooses %s.\n", aliases[i], fk_device_get_backend (device));
  }
  return TRUE;
}

const FkcCommand fkc_formats = { "formats", "", "List the video formats and the tensor types",
  .run = list_formats };

const FkcCommand fkc_backends = { "backends", "",
  "Say which back ends work here, and why the others do not", .run = list_backends };
