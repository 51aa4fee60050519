/* Paints the frames of one launch of fkmix on its canvas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"
#include "run/update.h"

/* @frames and @inputs have one for each pad. The rest is as for fk_composer_run(). */
gboolean fk_runner_compose (FkRunner *runner, FkInputFrame *const *frames, const FkMapping *inputs,
    const FkFrame *output, const FkFrame **canvas, const FkRunOptions *options, GError **error);

/* Gives @output the regions of the @frames just composed. @origin starts from the canvas. */
void fk_runner_carry_regions (
    FkRunner *runner, FkInputFrame *const *frames, FkFrameOrigin origin, GstBuffer *output);
