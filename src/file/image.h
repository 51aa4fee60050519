/* Pictures from PNG and .npy files.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "file/file.h"

/* Room for 8K with four channels. */
#define FK_MAX_IMAGE_SAMPLES (1u << 27)

typedef struct {
  guint width, height, channels;
  gboolean is_planar; /* Channel after channel, and not pixel after pixel. */
  /* A PNG's full scale. Its second or fourth channel is alpha. Zero for plain numbers. */
  guint white;
  guint sample_bytes; /* 1 and 2 are unsigned integers, and 4 is float. */
  gpointer samples;
} FkImage;

/* Tells the format by the content. A PNG's colours are taken as they are stored, and one whose
 * pixels are all gray has one channel for them. A picture of more than @most_bytes is only its
 * header, and has no samples. */
FkImage *fk_image_read (FkFile *file, gsize most_bytes, GError **error);
void fk_image_free (FkImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkImage, fk_image_free)

static inline gsize fk_image_get_bytes (const FkImage *image)
{
  return (gsize) image->width * image->height * image->channels * image->sample_bytes;
}

/* Returns: whether @image is an array of one number for each channel, which serves every pixel */
static inline gboolean fk_image_is_numbers (const FkImage *image)
{
  return !image->white && image->width == 1 && image->height == 1;
}

/* Returns: sample number @index of @image, as it is stored */
double fk_image_get_sample (const FkImage *image, gsize index);

/* An array whose first and last sides are both at most 4 can be read in two ways.
 * Returns: @image in the way that has this size, if one has. It shares the samples. */
FkImage fk_image_view_as (const FkImage *image, guint width, guint height);
