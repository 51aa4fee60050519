/* What the readers of pictures share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/shape.h>
#include <string.h>

#include "file/formats.h"

gboolean fk_image_allocate (FkImage *image, const FkFile *file, gsize most_bytes, GError **error)
{
  if (image->width > FK_MAX_SIDE || image->height > FK_MAX_SIDE) {
    return fk_file_fail (file, error, FK_ERROR_LIMIT,
        "%ux%u is past the limit of %d for a side; give a smaller picture", image->width,
        image->height, FK_MAX_SIDE);
  }
  if (fk_image_get_bytes (image) / image->sample_bytes > FK_MAX_IMAGE_SAMPLES) {
    return fk_file_fail (file, error, FK_ERROR_LIMIT,
        "%ux%ux%u is past the limit of %u numbers in a file; give a smaller picture", image->width,
        image->height, image->channels, FK_MAX_IMAGE_SAMPLES);
  }
  if (fk_image_get_bytes (image) > most_bytes)
    return TRUE;
  image->samples = g_try_malloc0 (fk_image_get_bytes (image));
  return image->samples ||
      fk_file_fail (file, error, FK_ERROR_LIMIT,
          "there is not enough memory for %ux%u; give a smaller picture", image->width,
          image->height);
}

static gboolean read_any (FkFile *file, gsize most_bytes, FkImage *image, GError **error)
{
  char magic[FK_MAGIC_BYTES] = { 0 };

  if (fk_file_read (file, magic, sizeof magic) == 0)
    return fk_file_fail (file, error, FK_ERROR_FILE, "it is empty; give a PNG or a .npy file");
  if (memcmp (magic, "\x89PNG\r\n", sizeof magic) == 0)
    return fk_png_read (file, most_bytes, image, error);
  if (memcmp (magic, "\x93NUMPY", sizeof magic) == 0)
    return fk_npy_read (file, most_bytes, image, error);
  if (memcmp (magic, "PK", 2) == 0) {
    return fk_file_fail (file, error, FK_ERROR_FILE,
        "it is an archive, such as a .npz file; save the one array with numpy.save()");
  }
  return fk_file_fail (
      file, error, FK_ERROR_FILE, "it is not a PNG or a .npy file; convert it to one of those");
}

FkImage *fk_image_read (FkFile *file, gsize most_bytes, GError **error)
{
  g_autoptr (FkImage) image = g_new0 (FkImage, 1);
  return read_any (file, most_bytes, image, error) ? g_steal_pointer (&image) : NULL;
}

void fk_image_free (FkImage *image)
{
  g_free (image->samples);
  g_free (image);
}

double fk_image_get_sample (const FkImage *image, gsize index)
{
  if (image->sample_bytes == 1)
    return ((const guint8 *) image->samples)[index];
  if (image->sample_bytes == 2)
    return ((const guint16 *) image->samples)[index];
  return ((const float *) image->samples)[index];
}

FkImage fk_image_view_as (const FkImage *image, guint width, guint height)
{
  FkImage view = *image;

  if (!image->white && !image->is_planar && image->height <= 4 && image->width == height &&
      image->channels == width && (image->width != width || image->height != height)) {
    view.is_planar = TRUE;
    view.channels = image->height;
    view.height = height;
    view.width = width;
  }
  return view;
}
