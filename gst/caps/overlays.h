/* The caps feature with which upstream attaches its overlays to frames, and does not blend them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

/* Returns: whether any output of @chain has `burn` */
gboolean fk_chain_burns (const FkChain *chain);

/* Returns: the raw video of @caps with the feature, and after that all of @caps */
GstCaps *fk_caps_offer_overlays (GstCaps *caps);

/* Returns: @caps without the feature */
GstCaps *fk_caps_drop_overlays (GstCaps *caps);
