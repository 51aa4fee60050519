/* Flattening: a sink whose blocks are the single samples of an interleaved picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

/* Where all channels are treated alike, a GPU's thread can then take any run of whole words, and
 * need not take whole pixels of three bytes. @lowering is that of the pass, and has no builder yet.
 * Returns: (nullable): a sink that stores what @sink does, or NULL if its channels differ */
const FkSink *fk_sink_flatten (const FkSink *sink, const FkLowering *lowering);
