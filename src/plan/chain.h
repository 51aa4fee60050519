/* A chain, bound to the op table.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

struct FkChain {
  GPtrArray *calls; /* FkCall. The first is a read and the last a write. */
  FkTraits traits;
  const char **live_names; /* Sorted, and ended by NULL. */
  char *folder;            /* Of the chain's file, if it has one. */
};
