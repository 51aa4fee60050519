/* The readers behind fk_image_read().
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "file/image.h"

/* Both go on after the format's magic bytes, and stop after the header as fk_image_read() says. */
#define FK_MAGIC_BYTES 6
gboolean fk_npy_read (FkFile *file, gsize most_bytes, FkImage *image, GError **error);
gboolean fk_png_read (FkFile *file, gsize most_bytes, FkImage *image, GError **error);

/* Holds the size of @image against the limits, and makes room for its samples unless they
 * take more than @most_bytes. */
gboolean fk_image_allocate (FkImage *image, const FkFile *file, gsize most_bytes, GError **error);
