/* What an element keeps for each source pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine.h"
#include "media.h"

/* Start from zero bytes. Used by the pad's streaming thread. */
typedef struct {
  GstCaps *caps;
  FkMedia media;
  GstBufferPool *pool;
  FkCudaStream *stream; /* That of the pool's CUDA memory. */
  guint n_held;         /* How many buffers downstream says that it keeps. */
} FkOutput;

void fk_output_clear (FkOutput *output);

/* @layout is what the chain writes. */
gboolean fk_output_set_caps (FkOutput *output, GstCaps *caps, FkLayout layout, GError **error);

/* Starts a pool, by the answer that the peer of @pad gave to the allocation query @query. */
gboolean fk_output_start_pool (
    FkOutput *output, GstPad *pad, FkEngine *engine, GstQuery *query, GError **error);
void fk_output_stop_pool (FkOutput *output);

/* Returns: how many inputs keep-source holds for @output, downstream and for `history` */
guint fk_output_count_sources (const FkOutput *output, const FkTraits *traits);

/* Sets @error on any failure but a flush. */
GstFlowReturn fk_output_acquire (FkOutput *output, GstBuffer **buffer, GError **error);
