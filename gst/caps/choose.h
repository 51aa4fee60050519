/* Chooses the caps of a source pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "caps/open.h"

/**
 * fk_path_choose_caps:
 * @pad: the source pad, whose peer is asked what it takes
 * @input_caps: fixed caps of the sink pad
 * @input: their shape, with the window of a crop meta
 * @error: why the chain cannot read the input, or cannot give what the peer takes
 *
 * Changes nothing and compiles nothing, so it is safe from any thread.
 *
 * Returns: (nullable): fixed caps that the peer accepts
 */
GstCaps *fk_path_choose_caps (
    const FkCapsPath *path, GstPad *pad, GstCaps *input_caps, const FkShape *input, GError **error);
