/* Reads PNG files with libpng.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <png.h>
#include <string.h>

#include "file/formats.h"

/* What a file may hold besides its pixels. It ends an endless one. */
#define SPARE_BYTES (64 << 20)

typedef struct {
  FkFile *file;
  GError **error;
  gsize most_bytes; /* Of the samples. */
  gsize bytes_left;
} Reader;

static void on_error (png_structp png, const char *cause)
{
  const Reader *reader = png_get_error_ptr (png);
  fk_file_fail (
      reader->file, reader->error, FK_ERROR_FILE, "the PNG is broken (%s); save it again", cause);
  png_longjmp (png, 1);
}

static void on_warning (png_structp png, const char *cause)
{
}

static void on_read (png_structp png, png_bytep data, size_t bytes)
{
  Reader *reader = png_get_io_ptr (png);

  if (bytes > reader->bytes_left)
    png_error (png, "it is far longer than its pixels need");
  reader->bytes_left -= bytes;
  if (fk_file_read (reader->file, data, bytes) < bytes)
    png_error (png, "it is truncated");
}

static gboolean decode (png_structp png, png_infop info, Reader *reader, FkImage *image)
{
  png_set_read_fn (png, reader, on_read);
  png_set_sig_bytes (png, FK_MAGIC_BYTES);
  /* Our own limits have the better message. */
  png_set_user_limits (png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  /* Skips all chunks that do not make pixels. */
  png_set_keep_unknown_chunks (png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_set_crc_action (png, PNG_CRC_ERROR_QUIT, PNG_CRC_WARN_USE);
  png_read_info (png, info);

  png_byte type = png_get_color_type (png, info);
  gboolean has_alpha = (type & PNG_COLOR_MASK_ALPHA) || png_get_valid (png, info, PNG_INFO_tRNS);
  image->width = png_get_image_width (png, info);
  image->height = png_get_image_height (png, info);
  image->channels = (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
  image->sample_bytes = png_get_bit_depth (png, info) == 16 ? 2 : 1;
  image->white = image->sample_bytes == 2 ? G_MAXUINT16 : G_MAXUINT8;
  if (!fk_image_allocate (image, reader->file, reader->most_bytes, reader->error))
    return FALSE;
  if (!image->samples)
    return TRUE;
  reader->bytes_left += 2 * fk_image_get_bytes (image);

  png_set_expand (png);
  if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
    png_set_swap (png);
  int passes = png_set_interlace_handling (png);
  png_read_update_info (png, info);
  gsize row_bytes = fk_image_get_bytes (image) / image->height;
  if (png_get_rowbytes (png, info) != row_bytes)
    png_error (png, "its rows do not fit its header");

  for (int pass = 0; pass < passes; pass++)
    for (guint y = 0; y < image->height; y++)
      png_read_row (png, (png_bytep) image->samples + y * row_bytes, NULL);
  png_read_end (png, NULL);
  return TRUE;
}

/* libpng's errors jump back here. */
static gboolean try_to_decode (png_structp png, png_infop info, Reader *reader, FkImage *image)
{
  if (setjmp (png_jmpbuf (png)))
    return FALSE;
  return decode (png, info, reader, image);
}

/* Editors save masks as RGB, or with a palette. */
static void merge_equal_colours (FkImage *image)
{
  gsize bytes = image->sample_bytes, pixel_bytes = image->channels * bytes;
  guint8 *first = image->samples, *end = first + fk_image_get_bytes (image), *to = first;

  for (const guint8 *pixel = first; pixel < end; pixel += pixel_bytes)
    if (memcmp (pixel, pixel + bytes, 2 * bytes) != 0)
      return;
  for (const guint8 *pixel = first; pixel < end; pixel += pixel_bytes)
    for (gsize i = 2 * bytes; i < pixel_bytes; i++)
      *to++ = pixel[i];
  image->channels -= 2;
}

gboolean fk_png_read (FkFile *file, gsize most_bytes, FkImage *image, GError **error)
{
  Reader reader = { file, error, most_bytes, SPARE_BYTES };
  png_structp png = png_create_read_struct (PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning);
  png_infop info = png_create_info_struct (png);
  gboolean is_read = info
      ? try_to_decode (png, info, &reader, image)
      : fk_file_fail (file, error, FK_ERROR_FILE, "libpng does not start; check its version");

  png_destroy_read_struct (&png, &info, NULL);
  if (is_read && image->samples && image->channels >= 3)
    merge_equal_colours (image);
  return is_read;
}
