/* What an element keeps for each sink pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "mapping.h"

/* Start from zero bytes. Used by the pad's streaming thread. */
typedef struct {
  GstCaps *caps;
  FkMedia media;
  FkSpare spare;
} FkInput;

void fk_input_clear (FkInput *input);

/* @layout is what the chain reads. */
gboolean fk_input_set_caps (FkInput *input, GstCaps *caps, FkLayout layout, GError **error);

/* Sets @shape to that of @buffer: the caps', but for a crop meta and the flag of mixed video.
 * A @buffer of NULL stands for one with neither. */
gboolean fk_input_get_shape (
    const FkInput *input, GstBuffer *buffer, FkShape *shape, GError **error);

/* Answers an allocation query with a pool that a kernel on @stream reads fastest.
 * @n_held is how many buffers may be kept from it at a time. */
gboolean fk_input_propose_allocation (
    FkEngine *engine, FkLayout layout, FkCudaStream *stream, guint n_held, GstQuery *query);
