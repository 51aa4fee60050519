/* The names of AMD's GPU architectures. hipRTC crashes on one that it does not know.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "chain/message.h"

/* @architecture is a processor, then any of its features, as in "gfx90a:sramecc+:xnack-". Fails
 * with FK_ERROR_ARGUMENT. */
gboolean fk_amd_check_architecture (const char *architecture, GError **error);
