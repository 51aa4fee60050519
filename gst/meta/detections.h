/* A detector's results, on their way from a tensor to the metas of its frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

/* A detection is a GstStructure with the fields of an ROI meta's "detection" param, and with the
 * string "label", the guint "item", and "box": left, top, right and bottom. */

/* Takes @found, which lie in the tensor that the last run made of @origins, to the coordinates of
 * the whole buffer. There is one origin, or one for each of a batch's @n_surfaces. It removes those
 * of which nothing is in the picture, and those of items that are only padding. Fails if there is
 * no way back from the tensor. */
gboolean fk_detections_map (
    GPtrArray *found, const FkFrameOrigin *origins, guint n_surfaces, GError **error);

/* Returns: an empty buffer with those regions of @buffer that name @surface, or name none */
GstBuffer *fk_detections_select (GstBuffer *buffer, guint surface);

/* Gives the writable @buffer an ROI meta for each of the mapped detections @found, and an entry in
 * its analytics meta if the build has those. */
void fk_detections_write (const GPtrArray *found, GstBuffer *buffer);
