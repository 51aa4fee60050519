/* Chooses the output caps of a setup.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/setup.h"

/* Gives each output of the bound @setup the best caps that its peer takes. It only asks the peers,
 * and so is safe from any thread that has @cache to itself. A kernel file is loaded into that,
 * since its own frames are the best. */
gboolean fk_setup_negotiate (FkSetup *setup, FkKernelCache *cache, GError **error);

/* Returns: whether a frame would come out of the negotiated @setup as it went in, and no tap has a
 * pad */
gboolean fk_setup_is_identity (const FkSetup *setup);
