/* Runs the optimiser's passes over one body.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/trace.h"
#include "stage/sink.h"

/* This frees or keeps @ir, which @lowering has built for @sink. With @is_plain it is only placed.
 */
FkBody fk_optimise_body (FkIr *ir, const FkSink *sink, const FkLowering *lowering, FkTrace *trace,
    gboolean is_edge, gboolean is_plain);
