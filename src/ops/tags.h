/* The names of colorimetries, as arguments of ops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Reads a colorimetry, or "linear". Tags that it leaves open are zero. */
gboolean fk_arg_get_tags (const FkArg *arg, FkColorimetry *tags, GError **error);
