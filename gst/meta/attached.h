/* The metas by which a tensor rides on its frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

void fk_attached_register_meta (void);

/* Makes @buffer one whose metas may change, and copies no pixels for that where it can share them.
 */
void fk_buffer_open_for_metas (GstBuffer **buffer);

/* Gives the writable @buffer the tensors of @samples, which may be NULL for none, in place of any
 * that it has under @name. */
void fk_attached_set (GstBuffer *buffer, const char *name, const GPtrArray *samples);
