/* Reads caps into shapes and kinds of memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/kind.h"

#define FK_CAPS_VIDEO "video/x-raw"
#define FK_CAPS_BAYER "video/x-bayer"
#define FK_CAPS_TENSORS "other/tensors"
#define FK_CAPS_HDR_FIELDS "mastering-display-info", "content-light-level"

/* Reads the fixed @caps. @layout says what the dimensions of a tensor mean. */
gboolean fk_media_from_caps (FkMedia *media, const GstCaps *caps, FkLayout layout, GError **error);

/* Returns: the kind of memory that structure number @index of @caps names, else system memory */
const FkMemoryKind *fk_caps_get_memory_kind (const GstCaps *caps, guint index);

/* Returns: whether a structure of @caps names @feature, rather than merely not ruling it out */
gboolean fk_caps_name_feature (const GstCaps *caps, const char *feature);

/* Sets the size, frames, channels and items of @shape, by its layout, from a tensor's "dimensions".
 * Returns: whether @text is a list of positive numbers, those beyond the layout's rank all 1 */
gboolean fk_dimensions_parse (const char *text, FkShape *shape);
char *fk_dimensions_print (const FkShape *shape);

/* Returns: what a chain must write for an output with @media. Whoever gets caps with an unknown
 * transfer or primaries takes them for ordinary SDR, so those are not left open. */
FkShape fk_media_get_constraint (const FkMedia *media);

gboolean fk_shape_is_hdr (const FkShape *shape);
gboolean fk_shape_equal (const FkShape *a, const FkShape *b);

/* These two count buffers a second, of which alternate fields have two for each frame. The first
 * returns whether @caps have a frame rate. */
gboolean fk_caps_get_buffer_rate (const GstCaps *caps, gint *n, gint *d);
void fk_caps_set_buffer_rate (GstCaps *caps, gint n, gint d);
