/* Fits a composition to the pads of fkmix: each pad's size, and the canvas that they need.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/setup.h"

/* These are the steps of fk_setup_bind() before and after it has read the pads' caps. */
gboolean fk_layers_prepare (FkSetup *setup, GError **error);
gboolean fk_layers_bind (FkSetup *setup, GError **error);

/* Takes the pads' present placements. Returns: whether they now want a canvas of another size */
gboolean fk_layers_follow_pads (FkSetup *setup);

/* Sets the canvas of a bound @setup. Returns: (nullable): its caps, but for the frame rate */
GstCaps *fk_layers_choose_canvas (FkSetup *setup, GError **error);

gboolean fk_layers_fit_params (const FkSetup *setup, const FkParams *params, GError **error);

/* Returns: the layer of @input, without its frame */
FkLayer fk_setup_input_get_layer (const FkSetupInput *input);
