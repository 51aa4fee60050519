/* Fits an element's chain to its pads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/setup.h"

/* Fits the chain to the pads: it reads their caps, drops those that have none, and makes the chain
 * to compile. Fails if the element can never run the chain, or cannot with these pads. */
gboolean fk_setup_bind (FkSetup *setup, GError **error);

/* Sets the shape of @input from its caps and its view. */
gboolean fk_setup_input_follow_view (FkSetupInput *input, GError **error);
