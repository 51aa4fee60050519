/* Describes the items that a kernel's last run wrote.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "metas.h"
#include "past.h"

/* One output of a kernel's last run. */
typedef struct {
  const FkKernel *kernel;
  guint output;
  const FkTraits *traits;
  guint source; /* The number of the pad that the input came from. */
  FkPast *past; /* With `history`, the input's frames, this one included. */
} FkRun;

/* Does fk_metas_carry() with the result of @run, which @origin need not have, and adds an
 * FkGeometryMeta if one is due. */
void fk_items_carry (GstBuffer *output, FkOrigin origin, const FkRun *run, gboolean keep_source);
